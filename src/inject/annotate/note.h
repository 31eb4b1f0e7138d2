/* A note is one annotation call as it travels from the program to Perfwright. The modules that
 * write notes ship with the code that reads them, so this layout is not a public format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PW_NOTE_TEXT_LIMIT = 100000, /* Two such texts fit any tool's buffer. */
    /* No stack is this deep. It bounds the memory for a loop that never ends its regions. */
    PW_NOTE_DEPTH_LIMIT = 1000000
};

typedef enum pw_note_kind {
    PW_NOTE_REGION = 1,
    PW_NOTE_ITERATION, /* `integer` is the index. */
    PW_NOTE_END,       /* `integer` is how many regions inside it stay open. */
    PW_NOTE_TASK,      /* One piece of a task begins; `integer` is its stable label. */
    PW_NOTE_TASK_END,  /* `integer` is 0 if the task is only suspended. */
    PW_NOTE_TRIAL,     /* Made only to measure what a note costs. */
    PW_NOTE_WAIT,      /* The thread has waited for room since the time in `integer`. */
    PW_NOTE_STRAY_END, /* An end with nothing open. */
    PW_NOTE_COROUTINE, /* `integer` is the one whose regions follow. */
    PW_NOTE_COUNTER,
    PW_NOTE_INTEGER,
    PW_NOTE_REAL,
    PW_NOTE_BOOLEAN,
    PW_NOTE_TEXT, /* `integer` is the length of the text. */
    PW_NOTE_CLEAR,
    PW_NOTE_OF_REGION = 0x80 /* Added to a kind of value, for the innermost open region. */
} pw_note_kind;

/* Followed by `count_total` 64-bit counter readings, the name, and the text, none terminated;
 * then by padding up to a multiple of eight bytes. */
typedef struct pw_note {
    uint64_t kind : 8;
    uint64_t pause_phase : 8;  /* Goes up at each pause and each resume, so it is odd in a pause. */
    uint64_t count_total : 11; /* Zero except under `count`. */
    uint64_t name_bytes : 17;
    uint64_t depth : 20; /* Open regions around this one: lets a reader recover from lost notes. */
    uint64_t time;       /* In the writer's clock; 0 for a note that needs none. */
    union {
        int64_t integer;
        double real;
    };
} pw_note;

static inline size_t pw_note_size(size_t count_total, size_t characters)
{
    return sizeof(pw_note) + count_total * sizeof(uint64_t) + ((characters + 7) & ~(size_t)7);
}

static inline size_t pw_note_text_bytes(const pw_note *note)
{
    return (note->kind & ~PW_NOTE_OF_REGION) == PW_NOTE_TEXT ? (uint32_t)note->integer : 0;
}

/* Whether notes of this kind begin or end something, and so carry counter readings. */
static inline bool pw_note_is_boundary(pw_note_kind kind)
{
    return kind >= PW_NOTE_REGION && kind <= PW_NOTE_TRIAL;
}

/* The size of the note at `note`, or 0 if it does not fit `available` bytes. */
static inline size_t pw_note_checked_size(const pw_note *note, size_t available)
{
    if (available < sizeof *note)
        return 0;
    size_t size =
        pw_note_size(note->count_total, (size_t)note->name_bytes + pw_note_text_bytes(note));
    return size <= available ? size : 0;
}
