/* Turns each of Perfetto's track events into a slice, an instant or a counter's value. */
#include <inttypes.h>

#include "base/containers/hash.h"
#include "base/text/strings.h"
#include "run/formats/encoding/names.h"
#include "run/formats/import/perfetto/perfetto.h"

enum {
    EVENT_DELTA_US = 1,
    EVENT_CATEGORY_NUMBER = 3,
    EVENT_ANNOTATION = 4,
    EVENT_LEGACY = 6,
    EVENT_TYPE = 9,
    EVENT_NAME_NUMBER = 10,
    EVENT_TRACK = 11,
    EVENT_ABSOLUTE_US = 16,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_COUNT = 30,
    EVENT_REAL_COUNT = 44,
    EVENT_FLOW = 47,
    EVENT_LAST_FLOW = 48
};
enum {
    LEGACY_NAME_NUMBER = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION_US = 3,
    LEGACY_ID = 6,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_PID = 18,
    LEGACY_TID = 19
};
enum {
    NOTE_NAME_NUMBER = 1,
    NOTE_BOOLEAN = 2,
    NOTE_UNSIGNED = 3,
    NOTE_INTEGER = 4,
    NOTE_REAL = 5,
    NOTE_TEXT = 6,
    NOTE_JSON = 9,
    NOTE_NAME = 10,
    NOTE_TEXT_NUMBER = 17
};

typedef struct event {
    char phase; /* as in Chrome's JSON */
    int64_t time_ns;
    int64_t duration_ns;
    const char *name;
    const char *category;
    uint64_t id; /* of an asynchronous event of the old kind */
    double count;
    pw_perfetto_track track;
} event;

/* The begin or the end of a slice that is on no thread. */
typedef struct pw_perfetto_half {
    uint64_t key;
    size_t order;
    pw_perfetto_track track;
    bool is_kernel;
    pw_slice slice; /* an end has no frame */
} half;

static double real_of(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_annotation(pw_perfetto_reader *reader, const pw_perfetto_sequence *sequence,
                           pw_bytes message)
{
    pw_attribute note = {0};
    for (pw_protobuf_field field; pw_protobuf_next(&message, &field);) {
        if (field.number == NOTE_NAME_NUMBER)
            note.key =
                pw_perfetto_string_of(reader, sequence, PW_PERFETTO_ANNOTATION_NAME, field.integer);
        else if (field.number == NOTE_NAME)
            note.key = pw_name_from_bytes(field.bytes, &reader->scratch);
        else if (field.number >= NOTE_BOOLEAN && field.number <= NOTE_INTEGER)
            note.value = pw_integer((int64_t)field.integer);
        else if (field.number == NOTE_REAL)
            note.value = pw_real(real_of(field.integer));
        else if (field.number == NOTE_TEXT || field.number == NOTE_JSON)
            note.value = pw_text_value(pw_name_from_bytes(field.bytes, &reader->scratch));
        else if (field.number == NOTE_TEXT_NUMBER)
            note.value = pw_text_value(pw_perfetto_string_of(
                reader, sequence, PW_PERFETTO_ANNOTATION_VALUE, field.integer));
    }
    if (note.key && note.value.type != PW_VALUE_NULL)
        pw_array_push(&reader->attributes, note);
    else
        reader->unread_argument_count++;
}

static void read_legacy(const pw_perfetto_reader *reader, const pw_perfetto_sequence *sequence,
                        pw_bytes message, event *read)
{
    for (pw_protobuf_field field; pw_protobuf_next(&message, &field);)
        if (field.number == LEGACY_NAME_NUMBER)
            read->name =
                pw_perfetto_string_of(reader, sequence, PW_PERFETTO_EVENT_NAME, field.integer);
        else if (field.number == LEGACY_PHASE && !read->phase)
            read->phase = (char)field.integer;
        else if (field.number == LEGACY_DURATION_US)
            read->duration_ns = (int64_t)(field.integer * 1000);
        else if (field.number == LEGACY_ID || field.number == LEGACY_GLOBAL_ID)
            read->id = field.integer;
        else if (field.number == LEGACY_LOCAL_ID)
            read->id = field.integer ^ pw_hash_integer((uint64_t)read->track.pid);
        else if (field.number == LEGACY_PID)
            read->track.pid = (int32_t)field.integer;
        else if (field.number == LEGACY_TID)
            read->track.tid = (int32_t)field.integer;
}

static event read_event(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence, int64_t time_ns,
                        pw_bytes message)
{
    event read = {.time_ns = time_ns};
    pw_protobuf_field uuid = {.integer = sequence->default_track};
    pw_bytes legacy = {0};
    for (pw_protobuf_field field; pw_protobuf_next(&message, &field);) {
        uint64_t value = field.integer;
        if (field.number == EVENT_TYPE && value < sizeof " BEIC" - 1)
            read.phase = "\0BEIC"[value];
        else if (field.number == EVENT_TRACK)
            uuid = field;
        else if (field.number == EVENT_NAME_NUMBER)
            read.name = pw_perfetto_string_of(reader, sequence, PW_PERFETTO_EVENT_NAME, value);
        else if (field.number == EVENT_NAME)
            read.name = pw_name_from_bytes(field.bytes, &reader->scratch);
        else if (field.number == EVENT_CATEGORY_NUMBER)
            read.category = pw_perfetto_string_of(reader, sequence, PW_PERFETTO_CATEGORY, value);
        else if (field.number == EVENT_CATEGORY)
            read.category = pw_name_from_bytes(field.bytes, &reader->scratch);
        else if (field.number == EVENT_ANNOTATION)
            add_annotation(reader, sequence, field.bytes);
        else if (field.number == EVENT_COUNT || field.number == EVENT_REAL_COUNT)
            read.count = field.number == EVENT_COUNT ? (double)(int64_t)value : real_of(value);
        else if (field.number == EVENT_DELTA_US)
            read.time_ns = (int64_t)((sequence->last_us += value) * 1000);
        else if (field.number == EVENT_ABSOLUTE_US)
            read.time_ns = (int64_t)(value * 1000);
        else if (field.number == EVENT_LEGACY)
            legacy = field.bytes;
    }
    bool is_on_own_thread = !uuid.number && !uuid.integer && sequence->thread.is_thread;
    read.track = is_on_own_thread ? sequence->thread : pw_perfetto_find_track(reader, uuid.integer);
    read_legacy(reader, sequence, legacy, &read);
    if (read.category)
        pw_array_push(&reader->attributes, (pw_attribute){"cat", pw_text_value(read.category)});
    return read;
}

static pw_slice slice_of(const pw_perfetto_reader *reader, const event *read, pw_function_kind kind)
{
    const char *name = read->name && *read->name ? read->name : PW_UNKNOWN_NAME;
    return (pw_slice){read->time_ns, read->duration_ns,
                      pw_writer_named_frame(reader->import->writer, kind, name),
                      .attributes = {reader->attributes.items, reader->attributes.count}};
}

static pw_attributes keep_attributes(pw_perfetto_reader *reader)
{
    pw_arena *storage = &reader->import->storage;
    pw_attribute *kept = PW_ARENA_NEW(storage, pw_attribute, reader->attributes.count);
    for (size_t index = 0; index < reader->attributes.count; index++) {
        kept[index] = reader->attributes.items[index];
        kept[index].key = pw_intern_keep(&reader->strings, kept[index].key);
        if (kept[index].value.type == PW_VALUE_TEXT)
            kept[index].value.text = pw_arena_strdup(storage, kept[index].value.text);
    }
    return (pw_attributes){kept, reader->attributes.count};
}

static void add_half(pw_perfetto_reader *reader, const event *read, uint64_t key, bool begins)
{
    /* rocprofv3 gives each queue of a GPU a track. */
    half added = {key,
                  reader->halves.count,
                  read->track,
                  pw_equal(read->category, "kernel_dispatch"),
                  {read->time_ns}};
    if (begins) {
        added.slice =
            slice_of(reader, read, added.is_kernel ? PW_FUNCTION_GPU_KERNEL : PW_FUNCTION_SLICE);
        added.slice.attributes = keep_attributes(reader);
    }
    pw_array_push(&reader->halves, added);
}

static void add_counter(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence,
                        const event *read)
{
    const pw_perfetto_track *counter = &read->track;
    double value = read->count * (counter->multiplier ? counter->multiplier : 1);
    if (counter->is_incremental) {
        uint64_t *last = pw_map_slot(&sequence->counters, counter->uuid, NULL);
        value += real_of(*last);
        memcpy(last, &value, sizeof value);
    }
    const char *name = counter->name
                           ? counter->name
                           : pw_arena_format(&reader->scratch, "counter %" PRIx64, counter->uuid);
    pw_track track = {pw_import_thread_id(reader->import, counter->pid, counter->tid),
                      PW_TRACK_COUNTER, name, .unit = counter->unit};
    pw_writer_counter(reader->import->writer, pw_import_track(reader->import, &track),
                      read->time_ns, value);
}

static void add_flows(pw_perfetto_reader *reader, pw_bytes message, pw_id track, int64_t time_ns)
{
    for (pw_protobuf_field field; pw_protobuf_next(&message, &field);)
        if (!field.delimited && (field.number == EVENT_FLOW || field.number == EVENT_LAST_FLOW))
            pw_flows_add(&reader->flow_points, reader->import, field.integer,
                         (pw_flow_point){time_ns, track,
                                         field.number == EVENT_FLOW ? PW_FLOW_PASS : PW_FLOW_END});
}

static void add_in_place(pw_perfetto_reader *reader, const event *read, pw_bytes message)
{
    pw_writer *writer = reader->import->writer;
    bool is_instant = !strchr("BEX", read->phase);
    pw_id track = pw_import_role_track(reader->import, read->track.pid, read->track.tid,
                                       is_instant ? PW_ROLE_INSTANT : PW_ROLE_CALL);
    reader->has_thread_slices |= !is_instant;
    if (read->phase == 'E') {
        pw_writer_end(writer, track, read->time_ns,
                      (pw_attributes){reader->attributes.items, reader->attributes.count});
    } else {
        pw_slice slice = slice_of(reader, read, PW_FUNCTION_SLICE);
        (read->phase == 'B' ? pw_writer_begin : pw_writer_slice)(writer, track, &slice);
    }
    add_flows(reader, message, track, read->time_ns);
}

void pw_perfetto_add_event(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence,
                           int64_t time_ns, pw_bytes message)
{
    reader->attributes.count = 0;
    event read = read_event(reader, sequence, time_ns, message);
    if (!read.phase)
        return;
    const char *scope = read.category ? read.category : "";
    bool is_old_counter = read.phase == 'C' && !pw_protobuf_find(message, EVENT_TYPE).integer;
    reader->event_count++;
    if (strchr("beSF", read.phase))
        add_half(reader, &read, pw_hash_bytes(scope, strlen(scope)) ^ read.id,
                 strchr("bS", read.phase));
    else if (strchr("BE", read.phase) && !read.track.is_thread)
        add_half(reader, &read, read.track.uuid, read.phase == 'B');
    else if (strchr("BEXIiRn", read.phase))
        add_in_place(reader, &read, message);
    else if (read.phase == 'C' && !is_old_counter)
        add_counter(reader, sequence, &read);
    else
        reader->other_count += read.phase != 'M';
}

static int by_key_and_time(const void *left, const void *right)
{
    const half *a = left;
    const half *b = right;
    if (a->key != b->key)
        return PW_COMPARE(a->key, b->key);
    int order = PW_COMPARE(a->slice.start_ns, b->slice.start_ns);
    return order ? order : PW_COMPARE(a->order, b->order);
}

static pw_id track_of_half(pw_perfetto_reader *reader, const half *begin)
{
    const pw_perfetto_track *track = &begin->track;
    if (track->is_thread || (reader->has_thread_slices && !begin->is_kernel))
        return pw_import_role_track(reader->import, track->pid, PW_PROCESS_WIDE, PW_ROLE_ASYNC);
    int64_t tid = -(int64_t)pw_map_get(&reader->track_numbers, track->uuid, track->uuid >> 2) - 1;
    if (track->name)
        pw_describe_thread(reader->import, track->pid, tid)->name = track->name;
    return pw_import_role_track(reader->import, track->pid, tid,
                                begin->is_kernel ? PW_ROLE_KERNEL : PW_ROLE_CALL);
}

void pw_perfetto_write_halves(pw_perfetto_reader *reader)
{
    pw_array_sort(&reader->halves, by_key_and_time);
    PW_ARRAY(half *) open = {0};
    uint64_t unmatched = 0;
    PW_EACH (each, &reader->halves) {
        if (open.count > 0 && pw_array_last(&open)->key != each->key) {
            unmatched += open.count;
            open.count = 0;
        }
        if (each->slice.frame) {
            pw_array_push(&open, each);
        } else if (open.count > 0) {
            half *begin = pw_array_pop(&open);
            begin->slice.duration_ns =
                (int64_t)((uint64_t)each->slice.start_ns - (uint64_t)begin->slice.start_ns);
            pw_writer_slice(reader->import->writer, track_of_half(reader, begin), &begin->slice);
        }
    }
    if (unmatched + open.count > 0)
        pw_writer_note(reader->import->writer,
                       "Slices outside threads that never end were left out: %" PRIu64 ".",
                       unmatched + open.count);
    pw_array_free(&open);
    pw_array_free(&reader->halves);
}
