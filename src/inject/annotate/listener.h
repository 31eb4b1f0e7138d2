/* The half of an annotation tool that all tools share: it turns calls into notes.
 *
 * It is a header so that the hot path inlines. A tool includes it in one file and defines the
 * three functions declared below; `listener_table` is then its table. */
#pragma once

#include "inject/annotate/note.h"
#include "inject/annotate/tool.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

/* Returns room for a note with this many characters and sets `count_total`, or returns null. */
static inline pw_note *listener_reserve(pw_note_kind kind, size_t characters, size_t *count_total);
/* Stamps the note with the time, and publishes it. */
static inline void listener_commit(pw_note *note);
static void listener_set_paused(bool paused);

static __thread __attribute__((tls_model("initial-exec"))) uint32_t listener_depth;
/* Orders nothing else, so every access is relaxed. */
static _Atomic uint8_t listener_pause_phase;

/* The bytes of `text` that fit a note, without splitting a UTF-8 character. */
static inline size_t listener_text_bytes(const char *text)
{
    size_t bytes = text ? strnlen(text, PW_NOTE_TEXT_LIMIT) : 0;
    if (bytes == PW_NOTE_TEXT_LIMIT)
        while (bytes > PW_NOTE_TEXT_LIMIT - 3 && ((unsigned char)text[bytes] & 0xc0) == 0x80)
            bytes--;
    return bytes;
}

/* GCC turns a memcpy of a length it knows to be small into `rep movs`, which takes several times
 * as long as the C library's; hiding the length prevents that. */
static inline void listener_copy(char *to, const char *from, size_t bytes)
{
    if (bytes > 0) {
        __asm__("" : "+r"(bytes));
        memcpy(to, from, bytes);
    }
}

__attribute__((always_inline)) static inline void
listener_write(pw_note_kind kind, const char *name, const char *text, int64_t value)
{
    size_t name_bytes = listener_text_bytes(name);
    size_t text_bytes = listener_text_bytes(text);
    size_t count_total = 0;
    pw_note *note = listener_reserve(kind, name_bytes + text_bytes, &count_total);
    if (!note)
        return;
    *note = (pw_note){
        .kind = kind,
        .pause_phase = atomic_load_explicit(&listener_pause_phase, memory_order_relaxed),
        .count_total = count_total,
        .name_bytes = name_bytes,
        .depth = listener_depth,
        .integer = (kind & ~PW_NOTE_OF_REGION) == PW_NOTE_TEXT ? (int64_t)text_bytes : value};
    char *characters = (char *)note + pw_note_size(count_total, 0);
    listener_copy(characters, name, name_bytes);
    listener_copy(characters + name_bytes, text, text_bytes);
    listener_commit(note);
}

__attribute__((always_inline)) static inline void listener_begin(pw_note_kind kind,
                                                                 const char *name, int64_t value)
{
    if (listener_depth < PW_NOTE_DEPTH_LIMIT)
        listener_write(kind, name, NULL, value);
    listener_depth++;
}

static void listener_region_begin(const char *name)
{
    listener_begin(PW_NOTE_REGION, name, 0);
}

static void listener_iteration_begin(const char *name, int64_t index)
{
    listener_begin(PW_NOTE_ITERATION, name, index);
}

static inline void listener_end_outer(unsigned left_open)
{
    if (listener_depth <= left_open)
        listener_write(PW_NOTE_STRAY_END, NULL, NULL, 0);
    else if (--listener_depth - left_open < PW_NOTE_DEPTH_LIMIT)
        listener_write(PW_NOTE_END, NULL, NULL, left_open);
}

static void listener_end(void)
{
    listener_end_outer(0);
}

static void listener_coroutine(uint64_t id)
{
    listener_write(PW_NOTE_COROUTINE, NULL, NULL, (int64_t)id);
}

static int64_t listener_bits(double value)
{
    return (pw_note){.real = value}.integer;
}

static void listener_counter(const char *name, double value)
{
    listener_write(PW_NOTE_COUNTER, name, NULL, listener_bits(value));
}

static void listener_integer(const char *key, int64_t value)
{
    listener_write(PW_NOTE_INTEGER, key, NULL, value);
}

static void listener_real(const char *key, double value)
{
    listener_write(PW_NOTE_REAL, key, NULL, listener_bits(value));
}

static void listener_boolean(const char *key, int value)
{
    listener_write(PW_NOTE_BOOLEAN, key, NULL, value != 0);
}

static void listener_text(const char *key, const char *value)
{
    listener_write(PW_NOTE_TEXT, key, value, 0);
}

static void listener_clear(const char *key)
{
    listener_write(PW_NOTE_CLEAR, key, NULL, 0);
}

static void listener_region_set(const char *key, const pw_annotate_value *value)
{
    static const pw_note_kind kinds[] = {[PW_ANNOTATE_INTEGER] = PW_NOTE_INTEGER,
                                         [PW_ANNOTATE_REAL] = PW_NOTE_REAL,
                                         [PW_ANNOTATE_BOOLEAN] = PW_NOTE_BOOLEAN,
                                         [PW_ANNOTATE_TEXT] = PW_NOTE_TEXT};
    if ((unsigned)value->type <= PW_ANNOTATE_TEXT)
        listener_write(kinds[value->type] | PW_NOTE_OF_REGION, key,
                       value->type == PW_ANNOTATE_TEXT ? value->text : NULL,
                       value->type == PW_ANNOTATE_REAL ? listener_bits(value->real)
                                                       : value->integer);
}

static void listener_switch(bool paused)
{
    uint8_t phase = atomic_load_explicit(&listener_pause_phase, memory_order_relaxed);
    if ((phase & 1) != paused &&
        atomic_compare_exchange_strong_explicit(&listener_pause_phase, &phase, (uint8_t)(phase + 1),
                                                memory_order_relaxed, memory_order_relaxed))
        listener_set_paused(paused);
}

static void listener_pause(void)
{
    listener_switch(true);
}

static void listener_resume(void)
{
    listener_switch(false);
}

static const pw_annotate_tool listener_table = {
    .size = sizeof listener_table,
    .region_begin = listener_region_begin,
    .iteration_begin = listener_iteration_begin,
    .end = listener_end,
    .counter = listener_counter,
    .metadata_integer = listener_integer,
    .metadata_real = listener_real,
    .metadata_boolean = listener_boolean,
    .metadata_text = listener_text,
    .metadata_clear = listener_clear,
    .pause = listener_pause,
    .resume = listener_resume,
    .region_set = listener_region_set,
    .end_outer = listener_end_outer,
    .coroutine = listener_coroutine,
};
