/* Imports the samples of a Firefox Profiler file, as Firefox, the profiler's page and samply save
 * it. */
#include <math.h>

#include "base/text/strings.h"
#include "run/formats/import/profiles/firefox_stacks.h"
#include "run/formats/import/threads.h"

enum {
    LEVELS_TO_ROWS = 12
};

typedef struct firefox_reader {
    pw_import *import;
    pw_symbolizer *symbolizer;
    int64_t thread_count;
    size_t marker_count;
    bool has_samples;
    /* Of the current profile: */
    const char *cpu_unit;
    double start_ms;
} firefox_reader;

static bool recognizes(const pw_probe *probe)
{
    const char *text = probe->text;
    if (pw_json_starts_with_member(text, "traceEvents"))
        return false;
    if (pw_json_starts_with_member(text, "libs"))
        return strstr(text, "\"breakpadId\"") || strstr(text, "\"meta\"");
    return (pw_json_starts_with_member(text, "meta") && strstr(text, "\"interval\"")) ||
           (pw_json_starts_with_member(text, "profile") && strstr(text, "\"libs\""));
}

static int64_t id_in(const pw_json_span *thread, const char *key, int64_t otherwise)
{
    pw_json_span span = pw_json_member(thread, key);
    pw_json_decimal(&span, 0, &otherwise);
    return otherwise;
}

static pw_id describe_thread(firefox_reader *reader, const pw_json_span *thread)
{
    pw_import *import = reader->import;
    int64_t pid = id_in(thread, "pid", 0);
    int64_t tid = id_in(thread, "tid", -++reader->thread_count);
    const char *name = pw_json_text_in(thread, "name", &import->storage);
    const char *process = pw_json_text_in(thread, "processName", &import->storage);
    if (*name)
        pw_describe_thread(import, pid, tid)->name = name;
    if (*process)
        pw_describe_process(import, pid)->name = process;
    return pw_import_thread_id(import, pid, tid);
}

static pw_scaled_metric weight_metric(pw_import *import, const pw_json_span *samples)
{
    pw_json_span type = pw_json_member(samples, "weightType");
    if (pw_json_is(&type, "tracing-ms"))
        return pw_import_metric(import, PW_METRIC_TIME, "ms");
    if (pw_json_is(&type, "bytes"))
        return pw_import_metric(import, "bytes", "bytes");
    return pw_import_metric(import, PW_METRIC_SAMPLES, "count");
}

/* As in the profiler's call tree, a sample with no stack is left out. */
static void read_samples(firefox_reader *reader, const pw_json_span *thread,
                         const pw_firefox_contexts *contexts)
{
    pw_import *import = reader->import;
    pw_json_span samples = pw_json_member(thread, "samples");
    pw_firefox_column stacks = pw_firefox_column_in(&samples, "stack");
    pw_firefox_column times = pw_firefox_column_in(&samples, "time");
    pw_firefox_column steps = pw_firefox_column_in(&samples, "timeDeltas");
    pw_firefox_column weights = pw_firefox_column_in(&samples, "weight");
    pw_firefox_column cpu_times = pw_firefox_column_in(&samples, "threadCPUDelta");
    pw_scaled_metric metric = weight_metric(import, &samples);
    pw_track track = {describe_thread(reader, thread), PW_TRACK_SAMPLES, "samples", metric.id};
    double time_ms = 0;
    for (size_t index = 0; index < stacks.count; index++) {
        double row = (double)index;
        double stack = stacks.items[index];
        time_ms =
            steps.count ? time_ms + pw_firefox_cell(&steps, row) : pw_firefox_cell(&times, row);
        double weight = weights.count ? pw_firefox_cell(&weights, row) : 1;
        if (!(stack >= 0) || isnan(weight))
            continue;
        pw_id context = stack < (double)contexts->count ? contexts->items[(size_t)stack] : 0;
        context = context ? context : pw_import_no_stack(import);
        if (isnan(time_ms))
            pw_import_add_value(import, metric, context, track.thread, weight);
        else
            pw_writer_sample(import->writer, pw_import_track(import, &track),
                             llround((reader->start_ms + time_ms) * 1e6), context,
                             weight * metric.scale);
        if (cpu_times.count && pw_is_known_unit(reader->cpu_unit))
            pw_import_add_value(import,
                                pw_import_metric(import, PW_METRIC_CPU_TIME, reader->cpu_unit),
                                context, track.thread, pw_firefox_cell(&cpu_times, row));
        reader->has_samples = true;
    }
    pw_array_free(&stacks);
    pw_array_free(&times);
    pw_array_free(&steps);
    pw_array_free(&weights);
    pw_array_free(&cpu_times);
}

static size_t count_markers(const pw_json_span *thread)
{
    pw_json_span markers = pw_json_member(thread, "markers");
    pw_json_span rows = pw_json_member(&markers, "data");
    return pw_json_element_count(&rows);
}

/* Newer versions keep the strings, and the newest the stacks too, for all threads together. */
static void read_threads(firefox_reader *reader, const pw_json_span *profile)
{
    pw_json_span common = pw_json_member(profile, "shared");
    pw_firefox_shared shared = {reader->import, reader->symbolizer,
                                pw_json_list_in(profile, "libs"),
                                pw_json_list_in(&common, "stringArray")};
    pw_firefox_contexts common_contexts = pw_firefox_stacks(&shared, &common);
    pw_json_list threads = pw_json_list_in(profile, "threads");
    PW_EACH (thread, &threads) {
        pw_firefox_contexts own = pw_firefox_stacks(&shared, thread);
        read_samples(reader, thread, own.count ? &own : &common_contexts);
        reader->marker_count += count_markers(thread);
        pw_array_free(&own);
    }
    pw_array_free(&threads);
    pw_array_free(&common_contexts);
    pw_array_free(&shared.libraries);
    pw_array_free(&shared.strings);
}

/* Gecko nests a profile for each child process, with times from that process's own start. */
static void read_profile(firefox_reader *reader, const pw_json_span *profile, double first_start_ms)
{
    pw_json_span meta = pw_json_member(profile, "meta");
    pw_json_span units = pw_json_member(&meta, "sampleUnits");
    double start_ms = pw_json_number_in(&meta, "startTime");
    first_start_ms = isnan(first_start_ms) ? start_ms : first_start_ms;
    reader->start_ms = isnan(start_ms) ? 0 : start_ms - first_start_ms;
    reader->cpu_unit = pw_json_text_in(&units, "threadCPUDelta", &reader->import->storage);
    read_threads(reader, profile);
    pw_json_list children = pw_json_list_in(profile, "processes");
    PW_EACH (child, &children)
        read_profile(reader, child, first_start_ms);
    pw_array_free(&children);
}

static bool read_firefox(pw_import *import, pw_error *error)
{
    pw_json_document document;
    firefox_reader reader = {import, pw_symbolizer_create(import->writer, NULL)};
    bool succeeded = pw_json_document_load(&document, import->stream, LEVELS_TO_ROWS, error);
    if (succeeded) {
        pw_json_span wrapped = pw_json_member(&document.root, "profile");
        read_profile(&reader, wrapped.kind ? &wrapped : &document.root, NAN);
    }
    if (succeeded && !reader.has_samples)
        succeeded = pw_fail(error, PW_ERROR_INPUT, "%s: %s; record again", import->name,
                            document.truncated ? "the file is truncated before its first sample"
                                               : "this Firefox Profiler file holds no samples");
    if (succeeded && document.truncated)
        pw_import_truncated(import);
    if (succeeded && reader.marker_count)
        pw_import_caveat(import, "markers, which are not read: %zu", reader.marker_count);
    pw_symbolizer_destroy(reader.symbolizer);
    pw_json_document_free(&document);
    return succeeded;
}

const pw_importer pw_firefox_importer = {"firefox", recognizes, read_firefox};
