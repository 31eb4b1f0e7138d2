/* The recorder's source for annotations: notes in, slices and counters out. */
#include "base/files/paths.h"
#include "base/system/clock.h"
#include "inject/agent/api.h"
#include "inject/annotate/tool.h"
#include "measure/annotations/slices.h"
#include "measure/record/source.h"

typedef struct annotations {
    pw_recording *recording;
    pw_annotation_names names;
    pw_slice_writer slices;
    pw_replay *replay;
    pw_map numbers;          /* from the run's threads to the replay's */
    PW_ARRAY(pw_id) threads; /* the reverse */
    int64_t latest_ns;       /* of any note so far */
    int64_t settled_ns;      /* the same, a round ago: every earlier note has come */
} annotations;

static void take_span(void *context, const pw_span *span, const uint64_t *counts)
{
    (void)counts;
    annotations *state = context;
    int64_t middle_ns = span->begin_ns + (span->end_ns - span->begin_ns) / 2;
    if (pw_recording_in_window(state->recording, span->begin_ns) ||
        pw_recording_in_window(state->recording, middle_ns) ||
        pw_recording_in_window(state->recording, span->end_ns))
        pw_slices_span(&state->slices, state->threads.items[span->thread], span,
                       (pw_attributes){0});
}

static void take_counter(void *context, uint32_t thread, uint32_t name, int64_t time_ns,
                         double value)
{
    annotations *state = context;
    if (pw_recording_in_window(state->recording, time_ns))
        pw_slices_counter(&state->slices, state->threads.items[thread], name, time_ns, value);
}

static void take_metadata(void *context, uint32_t thread, pw_datum datum)
{
    (void)thread;
    annotations *state = context;
    pw_slices_metadata(&state->slices, datum);
}

static bool start(pw_recording *recording, void **result, pw_error *error)
{
    (void)error;
    annotations *state = PW_NEW(annotations, 1);
    state->recording = recording;
    state->slices.names = &state->names;
    state->latest_ns = state->settled_ns = INT64_MIN;
    state->replay = pw_replay_create(&state->names, (pw_replay_sink){.context = state,
                                                                     .span = take_span,
                                                                     .counter = take_counter,
                                                                     .metadata = take_metadata});
    char *tool = pw_module_path("annotations.so");
    pw_recording_set_variable(recording, PW_ANNOTATE_TOOL_VARIABLE, tool);
    free(tool);
    if (pw_recording_options(recording)->start_paused)
        pw_recording_set_variable(recording, PW_ANNOTATE_PAUSED_VARIABLE, "1");
    *result = state;
    return true;
}

static void record(void *context, const pw_origin *origin, uint16_t type, const void *payload,
                   size_t size)
{
    (void)type;
    annotations *state = context;
    const pw_note *note = payload;
    if (pw_note_checked_size(note, size) == 0)
        return;
    bool added = false;
    uint64_t *number = pw_map_slot(&state->numbers, origin->thread, &added);
    if (added) {
        state->slices.writer = pw_recording_writer(state->recording);
        *number = pw_replay_add_thread(state->replay, origin->process);
        pw_array_push(&state->threads, origin->thread);
    }
    int64_t time_ns =
        note->time ? pw_recording_ticks_to_ns(state->recording, note->time) : INT64_MIN;
    state->latest_ns = PW_MAX(state->latest_ns, time_ns);
    if (note->kind == PW_NOTE_WAIT)
        pw_replay_wait(state->replay, (uint32_t)*number, note,
                       pw_recording_ticks_to_ns(state->recording, (uint64_t)note->integer),
                       time_ns);
    else
        pw_replay_note(state->replay, (uint32_t)*number, note, time_ns);
}

static void end_round(void *context)
{
    annotations *state = context;
    pw_replay_flush(state->replay, state->settled_ns);
    state->settled_ns = state->latest_ns;
}

static void finish(void *context)
{
    annotations *state = context;
    if (state->threads.count > 0)
        pw_replay_finish(state->replay,
                         pw_recording_monotonic_to_ns(state->recording, (uint64_t)pw_now_ns()),
                         true);
    pw_slices_finish(&state->slices);
    pw_replay_destroy(state->replay);
    pw_names_free(&state->names);
    pw_map_free(&state->numbers);
    pw_array_free(&state->threads);
    free(state);
}

const pw_source pw_source_annotations = {.family = PW_FAMILY_ANNOTATIONS,
                                         .start = start,
                                         .record = record,
                                         .end_round = end_round,
                                         .finish = finish};
