/* Adds every call to its site's totals, and chooses the calls that are sent one by one.
 *
 * At first all are. After that, a call is sent if it is long, comes soon after a long call or a
 * long pause, or falls in a window. Windows open in all ranks together, so that both ends of a
 * message are kept: at round Unix times, and at round numbers of a series of messages or
 * collectives, on which ranks agree whatever their clocks say. What counts as long, and the gaps
 * between windows, double with each CALLS_A_LEVEL that are sent, so a run grows with the logarithm
 * of its length. */
#include <string.h>
#include <unistd.h>

#include "base/containers/hash.h"
#include "base/containers/map.h"
#include "inject/agent/mpi/tracer.h"

enum {
    CALLS_A_LEVEL = 1 << 15,
    CALLS_A_WINDOW = 1 << 10,
    CALLS_AFTER_LONG = 64,
    LONG_SHIFT = 17, /* of nanoseconds, to which the level is added */
    WINDOW_SHIFT = 22,
    SERIES_SHIFT = 12, /* of a number in a series */
    MOST_STEPS = 4096,
    MOST_SITES = 1 << 16,
    TOTALS_INTERVAL_NS = 250 * 1000 * 1000,
    /* Polls that are no further apart than this, on average, have no work between them. */
    SPIN_GAP_NS = 300,
};

typedef struct site_total {
    pw_mpi_total_record record;
    uint64_t skipped_ns;
} site_total;

static PW_ARRAY(site_total) totals;
static pw_map totals_by_site;
static uint64_t next_totals_ns;

static uint64_t unix_offset_ns;
static uint64_t sent_count;
static uint64_t window;
static unsigned left_in_window;

static PW_MPI_THREAD_LOCAL struct {
    int64_t tid;
    uint64_t last_end_ns;
    unsigned left_after_long;
    uint64_t spin_start_ns; /* of the vain polls just before; 0 if there were none */
    uint64_t spin_deadline_ns;
} thread;

void pw_mpi_start_output(void)
{
    unix_offset_ns = pw_mpi_agent->clock_ns(CLOCK_REALTIME) - pw_mpi_now_ns();
}

void pw_mpi_send_totals(void)
{
    PW_EACH (total, &totals) {
        pw_mpi_sums *sums = &total->record.sums;
        if (sums->calls || sums->bytes || sums->sent_messages)
            pw_mpi_agent->send(PW_MPI_RECORD_TOTAL, &total->record, sizeof total->record);
        *sums = (pw_mpi_sums){0};
    }
    if (totals.count > MOST_SITES) {
        totals.count = 0;
        pw_map_clear(&totals_by_site);
    }
}

static site_total *total_of(pw_mpi_site site)
{
    uint64_t key = pw_hash_integer(site.stack_id + (uint64_t)site.tid) ^
                   pw_map_pair(site.call, (uint32_t)site.peer);
    bool is_new;
    uint64_t *index = pw_map_slot(&totals_by_site, key, &is_new);
    if (is_new) {
        *index = totals.count;
        pw_array_push(&totals, (site_total){{site}});
    }
    return &totals.items[*index];
}

/* A message counts where it is sent and where it is received. The call's own time goes to the peer
 * of its messages, if they have only one. */
static site_total *add_to_totals(const pw_mpi_invocation *call, const pw_mpi_steps *steps,
                                 pw_mpi_site site)
{
    site_total *total = NULL;
    bool has_one_peer = true;
    PW_EACH (step, steps) {
        if (step->kind == PW_MPI_STEP_COLLECTIVE)
            continue;
        if (total == NULL || step->peer != site.peer) {
            has_one_peer = total == NULL;
            site.peer = step->peer;
            total = total_of(site);
        }
        bool sends = step->kind == PW_MPI_STEP_SEND && step->begins;
        total->record.sums.sent_messages += sends;
        total->record.sums.sent_bytes += sends ? step->bytes : 0;
        total->record.sums.bytes += sends || step->kind == PW_MPI_STEP_RECEIVE ? step->bytes : 0;
    }
    site.peer = PW_MPI_NO_PEER;
    total = total != NULL && has_one_peer ? total : total_of(site);
    total->record.sums.calls++;
    total->record.sums.time_ns += call->end_ns - call->start_ns;
    total->record.sums.bytes += call->bytes;
    return total;
}

/* A poll that succeeds after a spin of vain ones is taken to have started with the first. */
static uint64_t start_with_spin(const pw_mpi_invocation *call, bool is_vain_poll)
{
    const pw_mpi_signature *signature = &pw_mpi_signatures[call->call];
    bool goes_on = thread.spin_start_ns != 0 && (signature->flag || signature->done_count) &&
                   call->start_ns <= thread.spin_deadline_ns;
    uint64_t start_ns = goes_on ? thread.spin_start_ns : call->start_ns;
    thread.spin_deadline_ns =
        (goes_on ? thread.spin_deadline_ns + call->end_ns - call->start_ns : call->end_ns) +
        SPIN_GAP_NS;
    thread.spin_start_ns = is_vain_poll ? start_ns : 0;
    return start_ns;
}

static unsigned present_level(void)
{
    return (unsigned)PW_MIN(sent_count / CALLS_A_LEVEL, 32);
}

void pw_mpi_reach_number(uint64_t number)
{
    if (((number + 1) & ((UINT64_C(1) << (SERIES_SHIFT + present_level())) - 1)) == 0)
        left_in_window = CALLS_A_WINDOW;
}

/* Sets `is_sampled` where it gives true. */
static bool should_send(pw_mpi_call_record *record)
{
    unsigned level = present_level();
    uint64_t long_ns = level ? UINT64_C(1) << (LONG_SHIFT + level) : 0;
    bool is_long = record->end_ns - record->start_ns >= long_ns;
    if (is_long || record->start_ns - thread.last_end_ns >= long_ns)
        thread.left_after_long = CALLS_AFTER_LONG;
    thread.last_end_ns = record->end_ns;
    uint64_t present_window = (record->end_ns + unix_offset_ns) >> (WINDOW_SHIFT + level)
                                                                       << (WINDOW_SHIFT + level);
    if (present_window > window) {
        window = present_window;
        left_in_window = CALLS_A_WINDOW;
    }
    if (left_in_window == 0 && thread.left_after_long == 0 && record->call != PW_MPI_CALL_Finalize)
        return false;
    left_in_window -= left_in_window > 0;
    thread.left_after_long -= thread.left_after_long > 0;
    record->is_sampled = !is_long;
    return true;
}

static bool send_call(const pw_mpi_call_record *record, const pw_mpi_steps *steps)
{
    size_t size = PW_MIN(steps->count, MOST_STEPS) * sizeof(pw_mpi_step);
    pw_mpi_call_record *place =
        pw_mpi_agent->reserve(PW_MPI_RECORD_CALL, (uint32_t)(sizeof *record + size));
    /* A call with many messages is as large as many calls. */
    sent_count += PW_MAX(steps->count, 1);
    if (place == NULL)
        return false;
    *place = *record;
    if (size != 0)
        memcpy(place->steps, steps->items, size);
    pw_mpi_agent->commit();
    return true;
}

void pw_mpi_report_call(const pw_mpi_invocation *call, const pw_mpi_steps *steps, bool is_vain_poll,
                        uint64_t stack_id)
{
    if (thread.tid == 0) {
        thread.tid = gettid();
        pw_mpi_agent->send(PW_MPI_RECORD_RANK, &(int64_t){pw_mpi.rank}, sizeof(int64_t));
    }
    if (!pw_mpi_agent->is_recording())
        return;
    site_total *total =
        add_to_totals(call, steps, (pw_mpi_site){stack_id, call->call, .tid = thread.tid});
    pw_mpi_call_record record = {.start_ns = start_with_spin(call, is_vain_poll),
                                 .end_ns = call->end_ns,
                                 .stack_id = stack_id,
                                 .bytes = call->bytes,
                                 .call = call->call};
    if (!is_vain_poll) {
        bool is_wanted = should_send(&record);
        record.skipped_ns = record.is_sampled ? total->skipped_ns : 0;
        if (is_wanted && send_call(&record, steps))
            total->skipped_ns -= record.skipped_ns;
        else
            total->skipped_ns += record.end_ns - record.start_ns;
    }
    if (call->end_ns >= next_totals_ns) {
        next_totals_ns = call->end_ns + TOTALS_INTERVAL_NS;
        pw_mpi_send_totals();
    }
}
