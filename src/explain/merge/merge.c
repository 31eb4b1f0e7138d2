/* Merges runs one after another, renumbering each one's metrics, frames and contexts. */
#include "base/system/progress.h"
#include "base/text/strings.h"
#include "explain/merge/state.h"
#include "run/analysis/run_list.h"
#include "run/analysis/timelines.h"
#include "run/store/brief.h"

enum {
    OPENED_TOGETHER = 8
};

static bool map_metrics(pw_merger_state *state, pw_merge_input *input, pw_error *error)
{
    input->metrics = PW_NEW(pw_id, (size_t)input->info->metric_count + 1);
    for (pw_id id = 1; id <= input->info->metric_count; id++) {
        const pw_metric *metric = pw_run_metric(input->run, id);
        pw_id merged =
            pw_writer_metric(state->writer, metric->name, metric->unit, metric->description);
        if (merged > state->metrics.count)
            pw_array_add(&state->metrics)->unit = pw_arena_strdup(&state->storage, metric->unit);
        const char *unit = state->metrics.items[merged - 1].unit;
        if (!pw_equal(unit, metric->unit))
            return pw_fail(error, PW_ERROR_INPUT, "%s has '%s' in %s, but the runs before it in %s",
                           input->info->path, metric->name, metric->unit, unit);
        input->metrics[id] = merged;
    }
    if (!state->inputs_done)
        pw_writer_default_metric(state->writer, input->metrics[input->info->default_metric]);
    return true;
}

static void map_frames(pw_writer *writer, pw_merge_input *input)
{
    for (pw_id id = 1; id <= input->info->module_count; id++)
        pw_writer_module(writer, pw_run_module(input->run, id));
    pw_id *functions = PW_NEW(pw_id, (size_t)input->info->function_count + 1);
    for (pw_id id = 1; id <= input->info->function_count; id++)
        functions[id] = pw_writer_function(writer, pw_run_function(input->run, id));
    input->frames = PW_NEW(pw_id, (size_t)input->info->frame_count + 1);
    for (pw_id id = 1; id <= input->info->frame_count; id++) {
        pw_frame frame = *pw_run_frame(input->run, id);
        frame.function = functions[frame.function];
        input->frames[id] = pw_writer_frame(writer, &frame);
    }
    free(functions);
}

static void map_contexts(pw_merger_state *state, pw_merge_input *input)
{
    input->contexts = PW_NEW(pw_id, (size_t)input->info->context_count + 1);
    for (pw_id id = 1; id <= input->info->context_count; id++) {
        const pw_context *context = pw_run_context(input->run, id);
        pw_id parent = input->contexts[context->parent];
        pw_id merged = pw_writer_context(state->writer, parent, input->frames[context->frame]);
        input->contexts[id] = merged;
        if (merged < state->path_of_context.count)
            continue;
        uint32_t path = pw_call_path_of(&state->paths, state->path_of_context.items[parent],
                                        pw_run_context_function(input->run, id));
        pw_array_push(&state->path_of_context, path);
        if (path == state->first_context_of_path.count)
            pw_array_push(&state->first_context_of_path, merged);
    }
}

static void align_clock(pw_merger_state *state, pw_merge_input *input)
{
    const pw_run_info *info = input->info;
    if (!state->inputs_done) {
        state->first_clock = (pw_run_info){.start_ns = info->start_ns,
                                           .realtime_offset_ns = info->realtime_offset_ns};
        pw_writer_realtime_offset(state->writer, info->realtime_offset_ns);
    }
    input->shift_ns = pw_clock_shift_ns(info, &state->first_clock, state->options->align_starts);
    if (state->clock_corrections_ns)
        input->shift_ns += state->clock_corrections_ns[state->inputs_done];
    pw_writer_time_span(state->writer, info->start_ns + input->shift_ns,
                        info->end_ns + input->shift_ns);
}

static bool add_input(pw_merger_state *state, pw_run *run, pw_error *error)
{
    pw_merge_input input = {
        .run = run,
        .number = (int64_t)(state->options->first_number + state->inputs_done),
    };
    input.info = pw_run_about(input.run);
    if (state->options->folder && pw_rank_in_name(input.info->path) >= 0)
        input.number = pw_rank_in_name(input.info->path);
    align_clock(state, &input);
    map_frames(state->writer, &input);
    map_contexts(state, &input);
    bool added = map_metrics(state, &input, error) && pw_merge_facts(state, &input, error) &&
                 (!state->keeps_timeline || pw_merge_timeline(state, &input, error)) &&
                 pw_merge_values(state, &input, error) && pw_merge_mpi(state, &input, error);
    state->inputs_done++;
    pw_array_free(&input.ranks);
    free(input.rank_of_thread);
    free(input.metrics);
    free(input.frames);
    free(input.contexts);
    free(input.threads);
    free(input.tracks);
    return added;
}

static bool add_inputs(pw_merger_state *state, pw_error *error)
{
    const pw_merge_options *options = state->options;
    pw_progress progress = pw_progress_begin("Merging", (double)options->input_count);
    bool added = true;
    while (added && state->inputs_done < options->input_count) {
        pw_run *runs[OPENED_TOGETHER];
        size_t count = PW_MIN(options->input_count - state->inputs_done, OPENED_TOGETHER);
        added = pw_runs_open((const char *const *)options->inputs + state->inputs_done, count, true,
                             runs, error);
        for (size_t i = 0; i < count; i++) {
            added = added && add_input(state, runs[i], error);
            pw_run_close(runs[i]);
        }
        pw_progress_update(&progress, (double)state->inputs_done);
    }
    pw_progress_end(&progress);
    return added;
}

static bool has_few_events(const pw_merge_options *options)
{
    uint64_t most_events = options->most_events ? options->most_events : PW_MERGE_FEW_EVENTS;
    uint64_t event_count = 0;
    for (size_t i = 0; i < options->input_count && event_count <= most_events; i++) {
        pw_run *run = pw_run_open(options->inputs[i], NULL);
        for (pw_id track = 1; run && track <= pw_run_about(run)->track_count; track++)
            event_count += pw_run_track(run, track)->event_count;
        pw_run_close(run);
    }
    return event_count <= most_events;
}

static void free_state(pw_merger_state *state)
{
    PW_EACH (metric, &state->metrics) {
        pw_array_free(&metric->sums);
        pw_array_free(&metric->tallies);
    }
    pw_array_free(&state->metrics);
    pw_call_paths_free(&state->paths);
    pw_array_free(&state->path_of_context);
    pw_array_free(&state->first_context_of_path);
    pw_array_free(&state->rank_totals);
    pw_array_free(&state->provenance);
    pw_array_free(&state->metadata);
    pw_array_free(&state->combined);
    pw_intern_free(&state->notes);
    pw_intern_free(&state->code_keys);
    pw_arena_free(&state->storage);
    free(state->clock_corrections_ns);
    pw_mpi_arrows_free(&state->arrows);
}

bool pw_merge(const pw_merge_options *options, pw_error *error)
{
    pw_merger_state state = {.options = options};
    state.writer = pw_writer_create(&(pw_writer_options){.path = options->output,
                                                         .origin = PW_ORIGIN_MERGE,
                                                         .replace = options->replace,
                                                         .events_add_nothing = true},
                                    error);
    if (!state.writer)
        return false;
    state.keeps_timeline = options->detail == PW_MERGE_TIMELINE ||
                           (options->detail == PW_MERGE_BY_SIZE &&
                            options->input_count <= PW_MERGE_FEW_RUNS && has_few_events(options));
    state.paths = pw_call_paths_create();
    pw_array_push(&state.path_of_context, 0);
    pw_array_push(&state.first_context_of_path, 0);

    bool added = pw_merge_mpi_clocks(&state, error) && add_inputs(&state, error) &&
                 pw_merge_conclude_mpi(&state, error);
    if (added) {
        pw_merge_conclude_values(&state);
        pw_merge_conclude_facts(&state);
    }
    free_state(&state);
    if (added)
        return pw_writer_finish(state.writer, error);
    pw_writer_discard(state.writer);
    return false;
}
