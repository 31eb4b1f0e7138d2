/* Reads the MPI calls of a job's ranks, one file and one stretch of time at once. */
#include <string.h>

#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "run/analysis/mpi/job.h"
#include "run/analysis/timelines.h"

#define RUNTIMES "@([[]*|ld-*|lib@(c|m|stdc++|gcc_s|gfortran|gomp|omp).so*)"

/* Calls this near to a stretch are read too, since they may be the other end of one inside it. */
static const int64_t MARGIN_NS = INT64_C(100) * 1000 * 1000;
/* Ranks leave MPI_Init together. A host that disagrees by more than this has a wrong clock. */
static const int64_t MOST_INIT_SPREAD_NS = INT64_C(1000) * 1000 * 1000;

static pw_run *open_file(const pw_mpi_job *job, size_t file, pw_error *error)
{
    return job->run ? job->run : pw_run_open(job->paths[file], error);
}

static void close_file(const pw_mpi_job *job, pw_run *run)
{
    if (!job->run)
        pw_run_close(run);
}

const char *pw_mpi_keep_text(pw_mpi_job *job, const char *text)
{
    return pw_intern_keep(&job->texts, text);
}

/* An installed program, such as LAMMPS, may be no more than a call to its own installed library.
 * Returns the innermost context in such a library, or 0. */
static pw_id find_installed_code(pw_stack_guide *guide, pw_id context)
{
    const pw_run *run = pw_stack_guide_run(guide);
    pw_landmarks found = pw_landmarks_of(guide, context);
    const pw_function *own = pw_run_context_function(run, found.own_code);
    if ((own && !pw_matches("/usr/bin/*", own->module)) || found.python > found.own_code)
        return 0;
    for (; context; context = pw_run_context(run, context)->parent) {
        const pw_function *function = pw_run_context_function(run, context);
        if (function->kind == PW_FUNCTION_NATIVE && function->module &&
            !pw_matches(RUNTIMES, pw_base_name(function->module)))
            break;
    }
    return context;
}

static pw_wait_place place_of(pw_stack_guide *guide, pw_id context)
{
    const pw_run *run = pw_stack_guide_run(guide);
    pw_id installed = find_installed_code(guide, context);
    if (installed) {
        const pw_frame *frame = pw_run_frame(run, pw_run_context(run, installed)->frame);
        return (pw_wait_place){pw_run_function(run, frame->function)->name, frame->file,
                               frame->line};
    }
    pw_wait_place place = pw_wait_place_of(guide, context);
    const pw_function *region = pw_run_context_function(run, context);
    if (!place.function && region && region->kind != PW_FUNCTION_MARKER)
        place = (pw_wait_place){region->name, region->file, region->line};
    return place;
}

uint32_t pw_mpi_caller_of(pw_mpi_job *job, pw_stack_guide *guide, pw_id context)
{
    const pw_run *run = pw_stack_guide_run(guide);
    pw_mpi_caller caller;
    memset(&caller, 0, sizeof caller);
    pw_id call = pw_landmarks_of(guide, context).mpi_call;
    if (call) {
        caller.call = pw_run_context_function(run, call)->name;
        context = pw_run_context(run, call)->parent;
    }
    pw_wait_place place = place_of(guide, context);
    caller.call = pw_mpi_keep_text(job, caller.call);
    caller.place.function = pw_mpi_keep_text(job, place.function);
    caller.place.file = pw_mpi_keep_text(job, place.file);
    caller.place.line = place.line;
    caller.place.is_own = place.is_own;
    caller.site = pw_intern_bytes(&job->sites, &caller.place, sizeof caller.place, NULL);
    return pw_intern_bytes(&job->callers, &caller, sizeof caller, NULL);
}

/* ---- Who takes part */

typedef struct survey {
    pw_run_info first_clock;
    pw_map file_of_rank;
    bool repeats_rank;
    PW_ARRAY(int64_t) host_shifts_ns;
    int64_t first_init_ns;
} survey;

typedef struct init_search {
    const pw_run *run;
    int64_t end_ns;
    bool is_found;
} init_search;

static bool note_init(const pw_event *event, void *data)
{
    init_search *search = data;
    const pw_function *function = pw_run_context_function(search->run, event->context);
    search->is_found = function && pw_starts_with(function->name, "MPI_Init");
    search->end_ns = event->start_ns + event->duration_ns;
    return false;
}

static void add_host(survey *state, pw_run *run, const pw_mpi_party *party)
{
    init_search init = {run};
    pw_run_visit_events(run, party->tracks.calls, INT64_MIN, INT64_MAX, note_init, &init, NULL);
    if (party->host == 0)
        state->first_init_ns = init.is_found ? init.end_ns + party->shift_ns : INT64_MIN;
    bool can_tell = init.is_found && state->first_init_ns != INT64_MIN;
    int64_t behind_ns = can_tell ? state->first_init_ns - (init.end_ns + party->shift_ns) : 0;
    pw_array_push(&state->host_shifts_ns, llabs(behind_ns) > MOST_INIT_SPREAD_NS ? behind_ns : 0);
}

static void survey_file(pw_mpi_job *job, survey *state, pw_run *run, size_t file)
{
    const pw_run_info *info = pw_run_about(run);
    if (file == 0)
        state->first_clock = *info;
    pw_mpi_threads threads = pw_mpi_find_threads(run);
    PW_EACH (thread, &threads) {
        const pw_process *process =
            pw_run_process(run, pw_run_thread(run, thread->thread)->process);
        pw_mpi_party party = {.tracks = *thread,
                              .file = file,
                              .rank = process->rank,
                              .host = pw_intern(&job->hosts, process->host ? process->host : ""),
                              .shift_ns = pw_clock_shift_ns(info, &state->first_clock, false),
                              .is_chosen = true};
        if (party.host == state->host_shifts_ns.count)
            add_host(state, run, &party);
        party.host_shift_ns = state->host_shifts_ns.items[party.host];
        party.shift_ns += party.host_shift_ns;
        pw_array_push(&job->parties, party);
        job->event_count += pw_run_track(run, thread->calls)->event_count +
                            pw_run_track(run, thread->marks)->event_count;
        uint64_t *owner = pw_map_slot(&state->file_of_rank, (uint64_t)party.rank, NULL);
        state->repeats_rank |= *owner && *owner != file + 1;
        *owner = file + 1;
    }
    pw_array_free(&threads);
}

bool pw_mpi_find_parties(pw_mpi_job *job, pw_error *error)
{
    survey state = {0};
    bool is_read = true;
    for (size_t file = 0; is_read && file < job->file_count; file++) {
        pw_run *run = open_file(job, file, error);
        is_read = run != NULL;
        if (run)
            survey_file(job, &state, run, file);
        close_file(job, run);
    }
    job->rank_count = (int64_t)state.file_of_rank.count;
    if (state.repeats_rank || job->rank_count < 2)
        job->parties.count = 0;
    pw_map_free(&state.file_of_rank);
    pw_array_free(&state.host_shifts_ns);
    return is_read;
}

bool pw_mpi_visit_parties(pw_mpi_job *job,
                          bool (*visit)(pw_mpi_job *job, pw_run *run, uint32_t party, void *data,
                                        pw_error *error),
                          void *data, pw_error *error)
{
    bool visited = true;
    for (uint32_t party = 0; visited && party < job->parties.count;) {
        size_t file = job->parties.items[party].file;
        pw_run *run = open_file(job, file, error);
        visited = run != NULL;
        for (; visited && party < job->parties.count && job->parties.items[party].file == file;
             party++)
            visited = visit(job, run, party, data, error);
        close_file(job, run);
    }
    return visited;
}

typedef PW_ARRAY(int64_t) time_list;

static bool note_time(const pw_event *event, void *times)
{
    pw_array_push((time_list *)times, event->start_ns);
    return true;
}

bool pw_mpi_find_cuts(pw_mpi_job *job, int64_t *cuts_ns, size_t count, pw_error *error)
{
    if (count < 2)
        return true;
    const pw_mpi_party *first = job->parties.items;
    time_list times = {0};
    pw_run *run = open_file(job, first->file, error);
    bool is_read = run && pw_run_visit_events(run, first->tracks.calls, INT64_MIN, INT64_MAX,
                                              note_time, &times, error);
    close_file(job, run);
    for (size_t i = 1; i < count; i++)
        cuts_ns[i - 1] = times.count ? times.items[i * times.count / count] + first->shift_ns : 0;
    pw_array_free(&times);
    return is_read;
}

/* ---- Their calls */

typedef struct reader {
    pw_mpi_job *job;
    pw_run *run;
    uint32_t party;
    int64_t shift_ns;
    pw_map callers; /* by context */
    size_t next_slice;
    pw_stack_guide *guide;
} reader;

static bool read_call(const pw_event *event, void *data)
{
    reader *state = data;
    bool is_new;
    uint64_t *caller = pw_map_slot(&state->callers, event->context, &is_new);
    if (is_new)
        *caller = pw_mpi_caller_of(state->job, state->guide, event->context);
    if (!pw_mpi_caller_at(state->job, (uint32_t)*caller)->call)
        return true;
    const pw_value *skipped = pw_attributes_find(event->attributes, PW_MPI_KEY_SKIPPED);
    int64_t start_ns = event->start_ns + state->shift_ns;
    pw_array_push(
        &state->job->slices,
        (pw_mpi_slice){start_ns, start_ns + event->duration_ns,
                       skipped && skipped->type == PW_VALUE_INTEGER ? skipped->integer : -1,
                       state->party, (uint32_t)*caller});
    return true;
}

static bool read_mark(const pw_event *event, void *data)
{
    reader *state = data;
    pw_mpi_job *job = state->job;
    int64_t time_ns = event->start_ns + state->shift_ns;
    while (job->slices.items[state->next_slice].end_ns < time_ns)
        state->next_slice++;
    pw_mpi_mark mark = pw_mpi_read_mark(state->run, event);
    if (mark.kind != PW_MPI_MARK_KINDS && job->slices.items[state->next_slice].start_ns <= time_ns)
        pw_array_push(&job->parts,
                      (pw_mpi_part){mark.id, mark.ready_ns + state->shift_ns,
                                    (uint32_t)state->next_slice,
                                    mark.kind == PW_MPI_MARK_COLLECTIVE ? (uint32_t)mark.peer : 2,
                                    (uint8_t)mark.kind, mark.holds_all});
    return true;
}

static bool read_party(pw_mpi_job *job, pw_run *run, uint32_t number, void *data, pw_error *error)
{
    (void)data;
    const pw_mpi_party *party = &job->parties.items[number];
    reader state = {job,
                    run,
                    number,
                    party->shift_ns,
                    .next_slice = job->slices.count,
                    .guide = pw_stack_guide_create(run)};
    int64_t from_ns =
        job->from_ns == INT64_MIN ? INT64_MIN : job->from_ns - MARGIN_NS - state.shift_ns;
    int64_t to_ns = job->to_ns == INT64_MAX ? INT64_MAX : job->to_ns + MARGIN_NS - state.shift_ns;
    bool is_read =
        pw_run_visit_events(run, party->tracks.calls, from_ns, to_ns, read_call, &state, error);
    pw_map_free(&state.callers);
    pw_stack_guide_destroy(state.guide);
    if (!is_read || state.next_slice == job->slices.count)
        return is_read;
    return pw_run_visit_events(
        run, party->tracks.marks, job->slices.items[state.next_slice].start_ns - state.shift_ns,
        pw_array_last(&job->slices).end_ns - state.shift_ns + 1, read_mark, &state, error);
}

static int compare_parts(const void *left, const void *right)
{
    const pw_mpi_part *a = left;
    const pw_mpi_part *b = right;
    return a->id != b->id ? PW_COMPARE(a->id, b->id) : PW_COMPARE(a->ready_ns, b->ready_ns);
}

void pw_mpi_sort_parts(pw_mpi_job *job)
{
    pw_array_sort(&job->parts, compare_parts);
}

size_t pw_mpi_end_of_parts(const pw_mpi_job *job, size_t first)
{
    size_t end = first + 1;
    while (end < job->parts.count && job->parts.items[end].id == job->parts.items[first].id)
        end++;
    return end;
}

bool pw_mpi_read_stretch(pw_mpi_job *job, pw_error *error)
{
    job->slices.count = job->parts.count = 0;
    bool is_read = pw_mpi_visit_parties(job, read_party, NULL, error);
    pw_mpi_sort_parts(job);
    return is_read;
}

void pw_mpi_job_free(pw_mpi_job *job)
{
    pw_array_free(&job->parties);
    pw_intern_free(&job->hosts);
    pw_intern_free(&job->texts);
    pw_intern_free(&job->callers);
    pw_intern_free(&job->sites);
    pw_array_free(&job->host_offsets_ns);
    pw_array_free(&job->slices);
    pw_array_free(&job->parts);
    pw_array_free(&job->groups);
    pw_array_free(&job->approaches);
    pw_map_free(&job->main_groups);
}
