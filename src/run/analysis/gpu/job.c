/* Reads a job one rank at a time, keeps a summary of each, and then sets the ranks side by side.
 *
 * Only the critical path needs all ranks' events at once. For a large job it covers as many steps
 * as fit in a fixed amount of memory, which are read a second time. */
#include <string.h>

#include "base/containers/hash.h"
#include "base/system/cpu.h"
#include "base/text/strings.h"
#include "run/analysis/compare/spread.h"
#include "run/analysis/gpu/stages.h"
#include "run/analysis/waits/markers.h"
#include "run/store/names.h"
#include "run/store/value.h"

enum {
    MOST_PATH_EVENTS = 2 * 1000 * 1000
};

typedef struct analysis {
    pw_gpu_job *job;
    pw_gpu_job_options options; /* in the second reading, its times are on the comparable clock */
    bool (*take_rank)(struct analysis *state, pw_trace_source *source, pw_error *error);
    size_t source_count;
    uint64_t event_count;
} analysis;

bool pw_is_gpu_job(const pw_run *run)
{
    if (pw_run_find_metric(run, PW_METRIC_GPU_TIME) ||
        pw_run_find_metric(run, PW_METRIC_GPU_TRANSFER_TIME))
        return true;
    bool has_waits = pw_run_find_metric(run, PW_METRIC_WAIT_TIME) != 0;
    for (pw_id id = 1; id <= pw_run_about(run)->function_count; id++) {
        const pw_function *function = pw_run_function(run, id);
        if (has_waits && pw_equal(function->name, PW_GLOO_LOOP))
            return true;
        if (function->kind != PW_FUNCTION_NATIVE && strchr(function->name, ':') &&
            pw_role_of(function) == PW_SITE_HOST_COLLECTIVE)
            return true;
    }
    return false;
}

typedef struct cpu_times {
    pw_site_times *by_site;
    const uint32_t *site_of_context;
} cpu_times;

static bool add_cpu_time(const pw_context_value *value, void *data)
{
    const cpu_times *times = data;
    times->by_site[times->site_of_context[value->context]].ns[PW_TIME_CPU] += value->value;
    return true;
}

static bool add_cpu_times(pw_gpu_job *job, pw_run *run, const uint32_t *site_of_context,
                          pw_error *error)
{
    pw_id metric = pw_run_find_metric(run, PW_METRIC_CPU_TIME);
    pw_array_resize(&job->site_times, job->sites.list.count);
    return !metric ||
           pw_run_visit_values(run, metric, add_cpu_time,
                               &(cpu_times){job->site_times.items, site_of_context}, error);
}

/* From a run's provenance, or from the row that a merged run has for each rank. */
static bool add_cpus(const pw_result_row *row, void *job)
{
    const char *host = pw_attributes_text(row->cells, PW_PROVENANCE_HOST);
    cpu_set_t cpus = {0};
    pw_add_listed_cpus(&cpus, pw_attributes_text(row->cells, "affinity.cpus"));
    for (int cpu = 0; *host && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            pw_map_put(&((pw_gpu_job *)job)->cpus,
                       pw_hash_bytes(host, strlen(host)) + (uint64_t)cpu, 1);
    return true;
}

static bool visit_timeline(const pw_timeline *timeline, void *data, pw_error *error)
{
    analysis *state = data;
    pw_rank_tracks_list ranks = {0};
    pw_find_rank_tracks(timeline, &ranks);
    uint32_t *site_of_context = pw_sites_add_run(&state->job->sites, timeline->run);
    bool is_second_reading = state->job->is_path_partial;
    bool is_read =
        is_second_reading || add_cpu_times(state->job, timeline->run, site_of_context, error);
    for (size_t i = 0; is_read && i < ranks.count; i++, state->source_count++) {
        pw_trace_source source = {timeline,        &ranks.items[i],        &state->job->sites,
                                  site_of_context, state->options.from_ns, state->options.to_ns};
        is_read = state->take_rank(state, &source, error);
    }
    free(site_of_context);
    pw_rank_tracks_list_free(&ranks);
    return is_read;
}

static const char *describe_process(const pw_trace_source *source)
{
    const pw_process *process = pw_run_process(source->timeline->run, source->tracks->process);
    bool adds_pid = process->pid > 0 && !pw_starts_with(process->name, "process ");
    char *text = adds_pid ? pw_format("%s (process %lld)", process->name, (long long)process->pid)
                          : pw_strdup(process->name);
    const char *kept = pw_intern_keep(&source->sites->texts, text);
    free(text);
    return kept;
}

/* Takes the trace's steps and collectives. */
static void add_rank(analysis *state, const pw_trace_source *source, pw_rank_trace *trace)
{
    pw_gpu_job *job = state->job;
    int64_t number = source->tracks->rank;
    pw_job_rank *rank = pw_array_add(&job->ranks);
    *rank = (pw_job_rank){.number = number >= 0 ? number : (int64_t)job->ranks.count - 1,
                          .process = number >= 0 ? NULL : describe_process(source),
                          .source = state->source_count,
                          .start_ns = trace->start_ns,
                          .end_ns = trace->end_ns,
                          .steps = trace->steps,
                          .collectives = trace->collectives};
    trace->steps = (pw_step_marks){0};
    trace->collectives = (pw_collectives){0};
    job->is_sampled |= trace->is_sampled;
    job->has_step_marks |= rank->steps.count > 0;
    if (!rank->steps.count)
        pw_array_push(&rank->steps, (pw_step_mark){PW_WHOLE_TRACE, rank->start_ns, rank->end_ns});
}

static bool summarise_rank(analysis *state, pw_trace_source *source, pw_error *error)
{
    pw_gpu_job *job = state->job;
    pw_rank_trace trace;
    bool is_read = pw_rank_trace_read(&trace, source, error);
    if (!is_read || (!trace.activities.count && !trace.steps.count)) {
        pw_rank_trace_free(&trace);
        return is_read;
    }
    add_rank(state, source, &trace);
    pw_array_last(&job->ranks).trace = trace;
    pw_add_breakdowns(job, &trace);
    pw_add_step_work(job, &trace);
    state->event_count += trace.event_count;
    if (state->event_count > MOST_PATH_EVENTS || !state->options.needs_path)
        PW_EACH (rank, &job->ranks)
            pw_rank_trace_free(&rank->trace);
    return true;
}

static bool read_rank_again(analysis *state, pw_trace_source *source, pw_error *error)
{
    PW_EACH (rank, &state->job->ranks) {
        if (rank->source != state->source_count)
            continue;
        source->from_ns -= rank->clock_offset_ns;
        source->to_ns -= rank->clock_offset_ns;
        return pw_rank_trace_read(&rank->trace, source, error);
    }
    return true;
}

/* Whole steps if any fit, and otherwise the start of one. */
static void choose_window(analysis *state)
{
    const pw_gpu_job *job = state->job;
    const pw_job_step *last = &pw_array_last(&job->steps);
    double share = (double)MOST_PATH_EVENTS / (double)state->event_count;
    const pw_job_step *first = pw_find_job_step(job, state->options.path_step);
    if (!first)
        first = &job->steps.items[(size_t)((1 - share) / 2 * (double)job->steps.count)];
    double length_ns = share * ((double)last->end_ns - (double)job->steps.items[0].start_ns);
    state->options.from_ns = first->start_ns;
    state->options.to_ns = first->start_ns + (int64_t)length_ns;
    for (const pw_job_step *step = first;
         step <= last && (double)step->end_ns - (double)first->start_ns <= length_ns; step++)
        state->options.to_ns = step->end_ns;
}

static int compare_ranks(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_job_rank *)left)->number, ((const pw_job_rank *)right)->number);
}

static int compare_rows(const void *left, const void *right)
{
    const pw_breakdown *a = left;
    const pw_breakdown *b = right;
    return a->rank != b->rank ? PW_COMPARE(a->rank, b->rank) : PW_COMPARE(a->gpu, b->gpu);
}

/* Files come in the order of their names, in which rank 10 is before rank 2. */
static void sort_ranks(pw_gpu_job *job)
{
    PW_EACH (row, &job->breakdowns)
        row->rank = (uint32_t)job->ranks.items[row->rank].source;
    pw_array_sort(&job->ranks, compare_ranks);
    pw_map index_of_source = {0};
    for (size_t i = 0; i < job->ranks.count; i++)
        pw_map_put(&index_of_source, job->ranks.items[i].source, i);
    PW_EACH (row, &job->breakdowns)
        row->rank = (uint32_t)pw_map_get(&index_of_source, row->rank, 0);
    pw_array_sort(&job->breakdowns, compare_rows);
    pw_map_free(&index_of_source);
}

static int64_t world_size_of(const pw_run *run)
{
    static const char *const keys[] = {"trace.distributedInfo.world_size", "job.size"};
    for (size_t i = 0; i < PW_COUNT_OF(keys); i++) {
        pw_short_text scratch;
        const pw_value *size = pw_attributes_find(pw_run_about(run)->provenance, keys[i]);
        if (size)
            return strtoll(pw_value_text(size, &scratch), NULL, 10);
    }
    return 0;
}

bool pw_gpu_job_analyse(pw_gpu_job *job, pw_run *run, const pw_gpu_job_options *options,
                        pw_error *error)
{
    *job = (pw_gpu_job){.world_size = world_size_of(run)};
    analysis state = {job, *options, summarise_rank};
    add_cpus(&(pw_result_row){.cells = pw_run_about(run)->provenance}, job);
    if (!pw_run_visit_results(run, PW_RESULT_RANKS, add_cpus, job, error) ||
        !pw_visit_timelines(run, visit_timeline, &state, error))
        return false;
    sort_ranks(job);
    pw_match_collectives(job);
    pw_total_collectives(job);
    pw_find_stragglers(job);
    if (!options->needs_path || !job->ranks.count)
        return true;
    job->is_path_partial = state.event_count > MOST_PATH_EVENTS;
    if (job->is_path_partial) {
        choose_window(&state);
        state.take_rank = read_rank_again;
        state.source_count = 0;
        if (!pw_visit_timelines(run, visit_timeline, &state, error))
            return false;
    }
    pw_find_critical_path(job);
    return true;
}

void pw_gpu_job_free(pw_gpu_job *job)
{
    PW_EACH (rank, &job->ranks) {
        pw_array_free(&rank->steps);
        pw_array_free(&rank->collectives);
        pw_array_free(&rank->work);
        pw_array_free(&rank->work_starts);
        pw_rank_trace_free(&rank->trace);
    }
    pw_array_free(&job->ranks);
    pw_array_free(&job->breakdowns);
    pw_array_free(&job->site_times);
    pw_map_free(&job->cpus);
    pw_array_free(&job->steps);
    pw_array_free(&job->matches);
    pw_array_free(&job->collective_totals);
    pw_array_free(&job->path);
    pw_job_graph_destroy(job->graph);
    pw_sites_free(&job->sites);
}
