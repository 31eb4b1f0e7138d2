/* Imports Chrome's JSON trace format, PyTorch's traces included: the file around the events. */
#include "run/formats/import/chrome/chrome.h"
#include "base/text/strings.h"
#include "run/analysis/run_list.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    EVENTS_BETWEEN_UPDATES = 8192,
    FRAME_SLOTS = 8192,
    CATEGORY_SLOTS = 256,
    PROVENANCE_DEPTH = 3,
    LONGEST_FACT = 1024
};

typedef struct trace_file {
    pw_chrome_reader reader;
    pw_json_stream json;
    int64_t rank;
    uint64_t lone_event_count;
    bool may_be_open; /* the format lets a bare array go without its closing bracket */
} trace_file;

static bool recognizes(const pw_probe *probe)
{
    pw_json_cursor cursor = {.at = probe->text};
    if (pw_json_enter(&cursor, '['))
        return strchr("{]", pw_json_peek(&cursor)) != NULL;
    return pw_json_enter(&cursor, '{') && strchr("\"}", pw_json_peek(&cursor));
}

static void read_stack_frames(trace_file *file)
{
    pw_json_span span;
    while (pw_json_stream_next_key(&file->json, &span)) {
        char *id = pw_strndup(span.text, span.length);
        if (pw_json_stream_scan(&file->json, &span))
            pw_chrome_add_stack_frame(&file->reader, id, &span);
        free(id);
    }
}

/* Records the scalars in `value` under keys such as "distributedInfo.rank". */
static void add_facts(pw_chrome_reader *reader, const char *key, const pw_json_span *value,
                      int depth)
{
    if (value->kind != PW_JSON_OBJECT && value->kind != PW_JSON_ARRAY) {
        if (value->kind != PW_JSON_NULL && value->length <= LONGEST_FACT)
            pw_import_provenance(reader->import, key, pw_chrome_text(reader, value));
        return;
    }
    pw_json_cursor cursor = pw_json_inside(value, PW_JSON_OBJECT);
    pw_json_span name;
    pw_json_span member;
    while (depth < PROVENANCE_DEPTH && pw_json_next_member(&cursor, &name, &member)) {
        char *path = pw_format("%s.%s", key, pw_chrome_text(reader, &name));
        if (!strcasestr(path, "environ") && !strcasestr(path, ".env"))
            add_facts(reader, path, &member, depth + 1);
        free(path);
    }
}

static void add_devices(pw_chrome_reader *reader, const pw_json_span *devices)
{
    pw_json_cursor cursor = pw_json_inside(devices, PW_JSON_ARRAY);
    pw_json_span device;
    for (unsigned index = 0; pw_json_next_value(&cursor, &device); index++) {
        char *key = pw_format("trace.deviceProperties.%u", index);
        add_facts(reader, key, &device, PROVENANCE_DEPTH - 1);
        free(key);
    }
}

static void add_property(trace_file *file, const char *key, const pw_json_span *value)
{
    pw_chrome_reader *reader = &file->reader;
    int64_t base_ns = 0;
    if (strcmp(key, "baseTimeNanoseconds") == 0 && pw_json_decimal(value, 0, &base_ns))
        pw_writer_realtime_offset(reader->import->writer, base_ns);
    if (strcmp(key, "distributedInfo") == 0) {
        pw_json_span rank = pw_json_member(value, "rank");
        pw_json_decimal(&rank, 0, &file->rank);
    }
    if (strcmp(key, "deviceProperties") == 0)
        add_devices(reader, value);
    if (strcmp(key, "schemaVersion") == 0 || strcmp(key, "deviceProperties") == 0)
        reader->from_kineto = true;
    char *path = pw_format("trace.%s", key);
    if (strncasecmp(key, "env", 3) != 0)
        add_facts(reader, path, value, 0);
    free(path);
}

static void read_members(trace_file *file)
{
    pw_json_stream *json = &file->json;
    pw_json_span span;
    while (pw_json_stream_next_key(json, &span)) {
        char *key = pw_strdup(pw_chrome_text(&file->reader, &span));
        bool are_samples = strcmp(key, "samples") == 0;
        if ((are_samples || strcmp(key, "traceEvents") == 0) && pw_json_stream_enter(json, '['))
            pw_chrome_read_events(&file->reader, json, are_samples);
        else if (strcmp(key, "stackFrames") == 0 && pw_json_stream_enter(json, '{'))
            read_stack_frames(file);
        else if (pw_json_stream_scan(json, &span))
            add_property(file, key, &span);
        free(key);
    }
}

typedef enum object_kind {
    TRACE,
    LONE_EVENT, /* as in a file that has one on each line */
    V8_PROFILE, /* as `node --cpu-prof` writes */
} object_kind;

/* Looks into the object at the cursor, without moving, as far as a member that tells what it is. */
static bool classify(pw_json_cursor *cursor, void *data)
{
    object_kind *kind = data;
    pw_json_cursor ahead = *cursor;
    pw_json_span key;
    pw_json_span value;
    pw_json_enter(&ahead, '{');
    while (*kind == TRACE && pw_json_next_key(&ahead, &key)) {
        pw_json_cursor list = ahead;
        bool lists_numbers =
            pw_json_enter(&list, '[') && isdigit((unsigned char)pw_json_peek(&list));
        if (pw_json_is(&key, "ph"))
            *kind = LONE_EVENT;
        else if (lists_numbers && pw_json_is(&key, "samples"))
            *kind = V8_PROFILE;
        else if (pw_json_is(&key, "traceEvents") || pw_json_is(&key, "samples") ||
                 pw_json_is(&key, "stackFrames") || !pw_json_scan(&ahead, &value))
            break;
    }
    if (ahead.problem)
        *cursor = ahead;
    return !ahead.problem;
}

static void read_lone_event(trace_file *file)
{
    pw_chrome_read_lone_event(&file->reader, &file->json, ++file->lone_event_count);
    if (file->lone_event_count % EVENTS_BETWEEN_UPDATES == 0)
        pw_import_show_progress(file->reader.import);
}

static void read_object(trace_file *file)
{
    pw_json_stream *json = &file->json;
    object_kind kind = TRACE;
    pw_json_span profile;
    if (!pw_json_stream_read(json, classify, &kind))
        return;
    if (kind == LONE_EVENT)
        read_lone_event(file);
    else if (kind == V8_PROFILE && pw_json_stream_scan(json, &profile))
        pw_chrome_add_profile(&file->reader, &profile);
    else if (pw_json_stream_enter(json, '{'))
        read_members(file);
}

/* Reads every trace in the file: `cat` of two is a trace too. */
static bool read_documents(trace_file *file, pw_error *error)
{
    pw_json_stream *json = &file->json;
    pw_import *import = file->reader.import;
    bool unfinished = false;
    while (pw_json_stream_peek(json)) {
        file->may_be_open = pw_json_stream_enter(json, '[');
        if (file->may_be_open)
            pw_chrome_read_events(&file->reader, json, false);
        else if (pw_json_stream_peek(json) == '{')
            read_object(file);
        else if (!file->lone_event_count || !pw_json_stream_enter(json, ','))
            return pw_fail(error, PW_ERROR_INPUT,
                           "%s:%" PRIu64 ": text that is not part of the trace; remove it",
                           import->name, pw_json_stream_line(json));
        unfinished = json->ended;
    }
    if (json->failed)
        return false;
    if (file->reader.event_count == 0)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: %s; a trace has a \"traceEvents\" array, or is one, of objects with "
                       "\"ph\" and \"ts\"",
                       import->name,
                       unfinished ? "the file is truncated before its first event"
                                  : "this JSON holds no trace events");
    if (pw_text_truncated(json->text) || (unfinished && (json->cut || !file->may_be_open)))
        pw_import_truncated(import);
    else if (unfinished)
        pw_import_caveat(import,
                         "the array of events is not closed, so the trace may be truncated");
    return true;
}

static void describe_processes(trace_file *file)
{
    pw_chrome_reader *reader = &file->reader;
    pw_map_entry entry;
    for (size_t at = 0; pw_map_next(&reader->process_labels, &at, &entry);) {
        pw_process *process = pw_describe_process(reader->import, (int64_t)entry.key);
        process->name = pw_arena_format(&reader->import->storage, "%s (%s)", process->name,
                                        pw_intern_text(&reader->named_ids, (uint32_t)entry.value));
    }
    pw_import *import = reader->import;
    bool is_told_by_file =
        import->file_count > 1 && file->rank < 0 && pw_rank_in_name(import->path) < 0;
    PW_EACH (known, &import->threads.processes) {
        known->process.rank = file->rank;
        if (is_told_by_file)
            known->process.name = pw_arena_format(&import->storage, "%s in %s", known->process.name,
                                                  pw_base_name(import->path));
    }
}

static void report_oddities(const pw_chrome_reader *reader)
{
    if (reader->untimed_count)
        pw_import_caveat(reader->import, "events left out for lack of \"ph\" or \"ts\": %" PRIu64,
                         reader->untimed_count);
    if (reader->endless_count)
        pw_import_caveat(reader->import, "complete events with no \"dur\", given 0: %" PRIu64,
                         reader->endless_count);
    if (reader->unsupported_count)
        pw_import_caveat(reader->import,
                         "events of other phases, such as memory dumps, left out: %" PRIu64,
                         reader->unsupported_count);
}

static void free_reader(pw_chrome_reader *reader)
{
    pw_buffer_free(&reader->strings);
    pw_buffer_free(&reader->attributes);
    pw_chrome_attribute_cache_free(&reader->attribute_cache);
    pw_intern_free(&reader->named_ids);
    pw_map_free(&reader->tracks);
    pw_map_free(&reader->frames);
    pw_map_free(&reader->categories);
    pw_map_free(&reader->process_labels);
    pw_grouper_destroy(reader->flow_points);
    pw_grouper_destroy(reader->async_halves);
    pw_grouper_destroy(reader->unlinked);
    pw_buffer_free(&reader->record);
    pw_chrome_samples_free(&reader->samples);
}

static bool read_chrome(pw_import *import, pw_error *error)
{
    pw_text *text = pw_text_open_stream(import->stream, PW_TEXT_FROM_TOOL);
    trace_file file = {{import}, {text, error}, .rank = -1};
    file.reader.frames = pw_map_with_capacity(FRAME_SLOTS);
    file.reader.categories = pw_map_with_capacity(CATEGORY_SLOTS);
    file.reader.attribute_cache = pw_chrome_attribute_cache_start();
    bool succeeded = read_documents(&file, error) &&
                     pw_chrome_write_async_spans(&file.reader, error) &&
                     pw_chrome_write_launches(&file.reader, error) &&
                     pw_flows_write(file.reader.flow_points, import, error);
    if (succeeded) {
        pw_chrome_write_samples(&file.reader);
        describe_processes(&file);
        report_oddities(&file.reader);
    }
    free_reader(&file.reader);
    pw_json_stream_free(&file.json);
    pw_text_close(text);
    return succeeded;
}

const pw_importer pw_chrome_importer = {"chrome", recognizes, read_chrome};
