/* From spans and counters to the run's tracks. */
#include "measure/annotations/slices.h"

#include <math.h>

#include "run/store/task_names.h"

struct pw_path_ids {
    pw_id frame;
    pw_id context;
};

/* Parents are numbered before their children, so one pass in order makes every context. */
static struct pw_path_ids path_ids(pw_slice_writer *slices, uint32_t number)
{
    while (slices->paths.count <= number) {
        const pw_path *path = &slices->names->paths.items[slices->paths.count];
        pw_id frame = pw_writer_named_frame(slices->writer,
                                            path->is_task ? PW_FUNCTION_TASK : PW_FUNCTION_REGION,
                                            pw_names_text(slices->names, path->name));
        pw_id parent = path->parent == PW_NO_PATH ? 0 : slices->paths.items[path->parent].context;
        pw_array_push(&slices->paths, (struct pw_path_ids){
                                          frame, pw_writer_context(slices->writer, parent, frame)});
    }
    return slices->paths.items[number];
}

pw_id pw_slices_context(pw_slice_writer *slices, uint32_t path)
{
    return path_ids(slices, path).context;
}

static pw_id span_track(pw_slice_writer *slices, pw_id thread, const pw_span *span)
{
    static const char *const names[] = {"Regions", "Tasks", "Overlapping regions",
                                        "Regions of coroutines"};
    uint32_t which = span->overlaps ? 2 : span->lane ? 2U + span->lane : span->task != 0;
    uint64_t *track = pw_map_slot(&slices->span_tracks, pw_map_pair(thread, which), NULL);
    if (*track == 0) {
        pw_writer *writer = slices->writer;
        *track = pw_writer_add_track(
            writer,
            &(pw_track){.thread = thread,
                        .kind = span->overlaps ? PW_TRACK_SPANS : PW_TRACK_SLICES,
                        .name = names[PW_MIN(which, 3)],
                        .metric = pw_writer_metric(writer, PW_METRIC_TIME, "ns", NULL),
                        .count_metric = pw_writer_metric(writer, PW_METRIC_CALLS, "count", NULL)});
    }
    return (pw_id)*track;
}

static pw_value datum_value(const pw_slice_writer *slices, pw_datum datum)
{
    if (datum.kind == PW_NOTE_TEXT)
        return pw_text_value(pw_names_text(slices->names, (uint32_t)datum.integer));
    if (datum.kind == PW_NOTE_REAL)
        return pw_real(datum.real);
    return pw_integer(datum.integer);
}

static const char *free_key(pw_slice_writer *slices, const char *key, size_t own_count)
{
    if (!pw_attributes_find((pw_attributes){slices->attributes.items, own_count}, key))
        return key;
    char *renamed = pw_format("metadata.%s", key);
    uint32_t number = pw_intern(&slices->renamed_keys, renamed);
    free(renamed);
    return pw_intern_text(&slices->renamed_keys, number);
}

static pw_attributes gather_attributes(pw_slice_writer *slices, const pw_span *span,
                                       pw_attributes extra)
{
    slices->attributes.count = 0;
    if (span->has_iteration)
        pw_array_push(&slices->attributes,
                      (pw_attribute){PW_ATTRIBUTE_ITERATION, pw_integer(span->iteration)});
    if (!span->finished)
        pw_array_push(&slices->attributes, (pw_attribute){PW_ATTRIBUTE_UNFINISHED, pw_integer(1)});
    for (size_t i = 0; i < extra.count; i++)
        pw_array_push(&slices->attributes, extra.items[i]);
    size_t own_count = slices->attributes.count;
    size_t count = 0;
    const pw_datum *data = pw_names_metadata(slices->names, span->metadata, &count);
    for (size_t i = 0; i < count; i++) {
        const char *key = free_key(slices, pw_names_text(slices->names, data[i].key), own_count);
        pw_value value = data[i].kind == PW_NOTE_BOOLEAN
                             ? pw_json_value(data[i].integer ? "true" : "false")
                             : datum_value(slices, data[i]);
        pw_array_push(&slices->attributes, (pw_attribute){key, value});
    }
    return (pw_attributes){slices->attributes.items, slices->attributes.count};
}

/* For a span that is nested more deeply than a track can be, this adds what its slice would. */
static void add_to_totals(pw_slice_writer *slices, pw_id thread, const pw_span *span)
{
    pw_writer *writer = slices->writer;
    pw_id time = pw_writer_metric(writer, PW_METRIC_TIME, "ns", NULL);
    pw_id calls = pw_writer_metric(writer, PW_METRIC_CALLS, "count", NULL);
    pw_id context = pw_slices_context(slices, span->path);
    pw_id parent = pw_slices_context(slices, slices->names->paths.items[span->path].parent);
    double duration_ns = (double)(span->end_ns - span->begin_ns);
    pw_writer_add_value(writer, calls, context, thread, 1);
    pw_writer_add_value(writer, time, context, thread, duration_ns);
    pw_writer_add_value(writer, time, parent, thread, -duration_ns);
}

void pw_slices_span(pw_slice_writer *slices, pw_id thread, const pw_span *span, pw_attributes extra)
{
    if (slices->names->paths.items[span->path].depth >= PW_LANE_LIMIT && !span->overlaps) {
        add_to_totals(slices, thread, span);
        return;
    }
    pw_slice slice = {.start_ns = span->begin_ns,
                      .duration_ns = span->end_ns - span->begin_ns,
                      .frame = path_ids(slices, span->path).frame,
                      .attributes = gather_attributes(slices, span, extra)};
    pw_writer_slice(slices->writer, span_track(slices, thread, span), &slice);
}

void pw_slices_counter(pw_slice_writer *slices, pw_id thread, uint32_t name, int64_t time_ns,
                       double value)
{
    uint64_t *track = pw_map_slot(&slices->counter_tracks, pw_map_pair(thread, name), NULL);
    if (*track == 0)
        *track = pw_writer_add_track(slices->writer,
                                     &(pw_track){.thread = thread,
                                                 .kind = PW_TRACK_COUNTER,
                                                 .name = pw_names_text(slices->names, name)});
    if (isfinite(value))
        pw_writer_counter(slices->writer, (pw_id)*track, time_ns, value);
}

void pw_slices_metadata(pw_slice_writer *slices, pw_datum datum)
{
    bool added = false;
    uint64_t *index = pw_map_slot(&slices->constant_indices, datum.key, &added);
    if (added) {
        *index = slices->constants.count;
        pw_array_push(&slices->constants, datum);
    }
    pw_datum *first = &slices->constants.items[*index];
    if (first->kind != datum.kind || first->integer != datum.integer)
        first->kind = PW_NOTE_CLEAR;
}

void pw_slices_finish(pw_slice_writer *slices)
{
    PW_EACH (datum, &slices->constants) {
        if (datum->kind != PW_NOTE_CLEAR)
            pw_writer_metadata(slices->writer, pw_names_text(slices->names, datum->key),
                               datum_value(slices, *datum));
    }
    pw_array_free(&slices->paths);
    pw_map_free(&slices->span_tracks);
    pw_map_free(&slices->counter_tracks);
    pw_array_free(&slices->constants);
    pw_map_free(&slices->constant_indices);
    pw_array_free(&slices->attributes);
    pw_intern_free(&slices->renamed_keys);
}
