/* The recorder's source for MPI: it has the tracer preloaded into ranks, and writes their calls as
 * slices, their messages as marks and arrows, and their totals as metrics and a table. */
#include "base/containers/hash.h"
#include "base/containers/intern.h"
#include "inject/agent/mpi/records.h"
#include "measure/record/source.h"
#include "run/analysis/mpi/calls.h"
#include "run/analysis/mpi/trace.h"
#include "run/store/value.h"

#define NAME(name, ...) "MPI_" #name,
static const char *const call_names[] = {PW_MPI_CALLS(NAME, NAME)};

typedef struct traced_thread {
    pw_origin origin;
    int64_t rank;
    pw_id calls;
    pw_id marks;
} traced_thread;

typedef struct site_key {
    pw_mpi_site site;
    uint64_t process;
} site_key;

typedef struct placed_mark {
    pw_mpi_mark mark;
    pw_id track;
    pw_mpi_arrow_end end;
} placed_mark;

typedef struct mpi_source {
    pw_recording *recording;
    pw_writer *writer;
    PW_ARRAY(traced_thread) threads;
    pw_map threads_by_process_and_tid;
    pw_map callers_by_stack;
    pw_intern_table sites;
    PW_ARRAY(pw_mpi_sums) sums; /* by site */
    pw_mpi_arrows arrows;
    PW_ARRAY(placed_mark) held_marks; /* until their ids come, in no order */
    pw_map held_marks_by_ticket;
    bool is_sampled;
} mpi_source;

static bool start(pw_recording *recording, void **result, pw_error *error)
{
    if (!pw_recording_preload_in_ranks(recording, PW_MPI_MODULE, error))
        return false;
    mpi_source *state = PW_NEW(mpi_source, 1);
    state->recording = recording;
    *result = state;
    return true;
}

static traced_thread *find_thread(const mpi_source *state, pw_id process, int64_t tid)
{
    const uint64_t *index =
        pw_map_find(&state->threads_by_process_and_tid, pw_map_pair(process, (uint32_t)tid));
    return index ? &state->threads.items[*index] : NULL;
}

static void add_thread(mpi_source *state, const pw_origin *origin, int64_t rank)
{
    state->writer = pw_recording_writer(state->recording);
    pw_recording_set_rank(state->recording, origin, rank);
    pw_map_put(&state->threads_by_process_and_tid,
               pw_map_pair(origin->process, (uint32_t)origin->tid), state->threads.count);
    pw_track calls = {origin->thread, PW_TRACK_SLICES, PW_TRACK_MPI_CALLS};
    pw_track marks = {origin->thread, PW_TRACK_SLICES, PW_TRACK_MPI_MARKS};
    traced_thread *added = pw_array_add(&state->threads);
    *added = (traced_thread){*origin, rank, pw_writer_add_track(state->writer, &calls)};
    added->marks = pw_writer_add_track(state->writer, &marks);
}

/* The program's side of a call, without the frames of Fortran's or Python's bindings. */
static pw_id caller_of(mpi_source *state, uint64_t stack_id)
{
    uint64_t *context = pw_map_slot(&state->callers_by_stack, stack_id, NULL);
    if (*context == 0)
        *context = pw_recording_context_outside(state->recording, stack_id, pw_is_mpi_module);
    return (pw_id)*context;
}

static pw_id frame_of(const mpi_source *state, uint32_t call)
{
    return pw_writer_named_frame(state->writer, PW_FUNCTION_SLICE, call_names[call]);
}

static int64_t run_time(const mpi_source *state, uint64_t monotonic_ns)
{
    return pw_recording_monotonic_to_ns(state->recording, monotonic_ns);
}

static pw_mpi_mark_kind mark_kind_of(const pw_mpi_step *step)
{
    switch (step->kind) {
    case PW_MPI_STEP_SEND:
        return step->begins ? PW_MPI_MARK_SEND : PW_MPI_MARK_SEND_COMPLETE;
    case PW_MPI_STEP_RECEIVE:
        return PW_MPI_MARK_RECEIVE;
    case PW_MPI_STEP_PROBE:
        return PW_MPI_MARK_PROBE;
    default:
        return PW_MPI_MARK_COLLECTIVE;
    }
}

static void write_mark(mpi_source *state, const placed_mark *placed)
{
    pw_mpi_write_mark(state->writer, placed->track, placed->end.time_ns, &placed->mark);
    pw_mpi_add_arrow_end(&state->arrows, state->writer, &placed->mark, placed->end);
}

/* It also serves as the id of a mark that never gets one, so it differs between ranks. */
static uint64_t key_of_ticket(const traced_thread *thread, uint64_t ticket)
{
    return pw_hash_integer(pw_map_pair(thread->origin.process, (uint32_t)thread->rank)) + ticket;
}

/* The receive's call may have been left out. */
static void add_late_id(mpi_source *state, const traced_thread *thread, const pw_mpi_late_id *late)
{
    uint64_t key = key_of_ticket(thread, late->ticket);
    uint64_t index = pw_map_get(&state->held_marks_by_ticket, key, UINT64_MAX);
    if (index == UINT64_MAX)
        return;
    placed_mark *held = &state->held_marks.items[index];
    placed_mark released = *held;
    *held = pw_array_pop(&state->held_marks);
    pw_map_put(&state->held_marks_by_ticket, held->mark.id, index);
    pw_map_remove(&state->held_marks_by_ticket, key);
    released.mark.id = late->id;
    write_mark(state, &released);
}

static void add_mark(mpi_source *state, const traced_thread *thread, const pw_slice *call,
                     const pw_mpi_step *step)
{
    pw_mpi_mark mark = {.kind = mark_kind_of(step),
                        .id = step->id,
                        .ready_ns = run_time(state, step->ready_ns),
                        .peer = step->peer,
                        .tag = step->tag,
                        .bytes = (int64_t)step->bytes,
                        .holds_all = step->holds_all};
    int64_t time_ns = call->start_ns;
    if (mark.kind != PW_MPI_MARK_SEND)
        time_ns += PW_MAX(call->duration_ns - 1, 0);
    placed_mark placed = {mark, thread->marks, {thread->calls, time_ns, thread->origin.process}};
    if (!step->has_ticket) {
        write_mark(state, &placed);
        return;
    }
    placed.mark.id = key_of_ticket(thread, step->id);
    pw_map_put(&state->held_marks_by_ticket, placed.mark.id, state->held_marks.count);
    pw_array_push(&state->held_marks, placed);
}

static void add_call(mpi_source *state, const traced_thread *thread, const pw_mpi_call_record *call,
                     size_t step_count)
{
    pw_slice slice = {run_time(state, call->start_ns),
                      run_time(state, call->end_ns) - run_time(state, call->start_ns),
                      frame_of(state, call->call), caller_of(state, call->stack_id)};
    uint64_t bytes = call->bytes;
    int32_t peer = PW_MPI_NO_PEER;
    for (size_t i = 0; i < step_count; i++) {
        const pw_mpi_step *step = &call->steps[i];
        add_mark(state, thread, &slice, step);
        if (step->kind != PW_MPI_STEP_COLLECTIVE) {
            bytes += step->bytes;
            peer = i == 0 || peer == step->peer ? step->peer : PW_MPI_NO_PEER;
        }
    }
    pw_attribute items[3];
    size_t count = 0;
    if (bytes)
        items[count++] = (pw_attribute){"bytes", pw_integer((int64_t)bytes)};
    if (peer != PW_MPI_NO_PEER)
        items[count++] = (pw_attribute){"peer", pw_integer(peer)};
    if (call->is_sampled)
        items[count++] = (pw_attribute){PW_MPI_KEY_SKIPPED, pw_integer((int64_t)call->skipped_ns)};
    slice.attributes = (pw_attributes){items, count};
    pw_writer_slice(state->writer, thread->calls, &slice);
    state->is_sampled |= call->skipped_ns > 0;
}

static void add_total(mpi_source *state, pw_id process, const pw_mpi_total_record *total)
{
    site_key key = {total->site, process};
    uint32_t site = pw_intern_bytes(&state->sites, &key, sizeof key, NULL);
    pw_array_resize(&state->sums, pw_intern_count(&state->sites));
    pw_mpi_sums *sums = &state->sums.items[site];
    sums->calls += total->sums.calls;
    sums->time_ns += total->sums.time_ns;
    sums->bytes += total->sums.bytes;
    sums->sent_messages += total->sums.sent_messages;
    sums->sent_bytes += total->sums.sent_bytes;
}

static void record(void *context, const pw_origin *origin, uint16_t type, const void *payload,
                   size_t size)
{
    mpi_source *state = context;
    const traced_thread *thread = find_thread(state, origin->process, origin->tid);
    const pw_mpi_call_record *call = payload;
    const pw_mpi_total_record *total = payload;
    if (type == PW_MPI_RECORD_RANK && size == sizeof(int64_t) && !thread)
        add_thread(state, origin, *(const int64_t *)payload);
    else if (type == PW_MPI_RECORD_CALL && size >= sizeof *call && thread &&
             call->call < PW_MPI_CALL_COUNT)
        add_call(state, thread, call, (size - sizeof *call) / sizeof *call->steps);
    else if (type == PW_MPI_RECORD_TOTAL && size == sizeof *total &&
             total->site.call < PW_MPI_CALL_COUNT)
        add_total(state, origin->process, total);
    else if (type == PW_MPI_RECORD_LATE_ID && size == sizeof(pw_mpi_late_id) && thread)
        add_late_id(state, thread, payload);
}

static void write_total(mpi_source *state, const site_key *key, const pw_mpi_sums *sums)
{
    const traced_thread *thread = find_thread(state, (pw_id)key->process, key->site.tid);
    if (!thread)
        return;
    pw_id context = pw_writer_context(state->writer, caller_of(state, key->site.stack_id),
                                      frame_of(state, key->site.call));
    pw_mpi_write_total(state->writer, context, thread->origin.thread,
                       &(pw_mpi_total){.call = call_names[key->site.call],
                                       .rank = thread->rank,
                                       .peer = key->site.peer,
                                       .calls = (double)sums->calls,
                                       .time_ns = (double)sums->time_ns,
                                       .bytes = (double)sums->bytes,
                                       .sent_messages = (double)sums->sent_messages,
                                       .sent_bytes = (double)sums->sent_bytes});
}

static void finish(void *context)
{
    mpi_source *state = context;
    PW_EACH (held, &state->held_marks)
        write_mark(state, held);
    for (uint32_t site = 0; site < state->sums.count; site++)
        write_total(state, (const site_key *)pw_intern_text(&state->sites, site),
                    &state->sums.items[site]);
    if (state->is_sampled)
        pw_writer_note(
            state->writer,
            "There were too many MPI calls to keep each one. Their totals are exact; the "
            "timeline has the long ones and a sample of the rest, from which short waits "
            "are estimated.");
    pw_array_free(&state->threads);
    pw_map_free(&state->threads_by_process_and_tid);
    pw_map_free(&state->callers_by_stack);
    pw_intern_free(&state->sites);
    pw_array_free(&state->sums);
    pw_mpi_arrows_free(&state->arrows);
    pw_array_free(&state->held_marks);
    pw_map_free(&state->held_marks_by_ticket);
    free(state);
}

const pw_source pw_source_mpi = {
    .family = PW_FAMILY_MPI, .start = start, .record = record, .finish = finish};
