/* The gate that the agent passes before any system call of its own. It shuts for good before the
 * program installs a seccomp filter, so the agent need not know what the filter allows. */
#include "inject/agent/agent.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    MOST_SANDBOXED_RINGS = 32 /* in one bank, since a sandbox may limit the address space too */
};

static _Atomic bool is_shut;
static _Atomic uint32_t filters_tried;
static _Atomic uint32_t filters_that_allow[PW_ERRANDS];
static _Atomic uint32_t entries;
static PW_AGENT_THREAD_LOCAL uint32_t own_entries;

void pw_gate_enter_anyway(void)
{
    atomic_fetch_add(&entries, 1); /* pairs with the load in pw_gate_shut() */
    own_entries++;
}

bool pw_gate_enter(void)
{
    pw_gate_enter_anyway();
    /* Pairs with the store in pw_gate_shut(): one side sees the other. */
    if (!atomic_load(&is_shut))
        return true;
    pw_gate_leave();
    return false;
}

void pw_gate_leave(void)
{
    own_entries--;
    atomic_fetch_sub(&entries, 1); /* pairs with the load in pw_gate_shut() */
}

void pw_gate_after_fork(void)
{
    entries = own_entries;
}

/* Returns whether every thread has left. The filter may apply to all of them, and sleeping would be
 * a system call. */
static bool wait_for_other_threads(void)
{
    for (uint64_t turn = 0; turn < PW_MOST_WAITING_TURNS; turn++)
        if (atomic_load(&entries) <= own_entries)
            return own_entries == 0;
    return false;
}

void pw_gate_shut(void)
{
    bool was_open = pw_gate_enter();
    if (was_open) {
        pw_agent_stand_down();
        pw_signals_stop_hiding_mask();
        pw_agent.gave_up_sample_rings = !pw_agent.has_event_writers; /* published below */
        for (int kind = 0; pw_agent.has_event_writers && kind < PW_RING_KINDS; kind++)
            pw_channel_attach_banks(&pw_agent.channel, kind, MOST_SANDBOXED_RINGS);
        if (pw_agent.has_event_writers) {
            pw_agent_reserve_memory();
            pw_remember_program_path();
        }
        pw_channel_seal(&pw_agent.channel);
        pw_ring_stop_populating();
        atomic_store(&is_shut, true); /* pairs with the load in pw_gate_enter() */
        pw_gate_leave();
    }
    if (wait_for_other_threads() && was_open && pw_agent.gave_up_sample_rings)
        pw_agent_unmap_sample_memory();
}

void pw_gate_expect_filter(void)
{
    filters_tried++;
    pw_local_allow_probes(false);
    pw_gate_shut();
}

/* libseccomp finds out what the kernel supports by making requests that are invalid. */
static bool is_valid_request(long operation, long flags, long filter)
{
    return (operation == SECCOMP_SET_MODE_STRICT && flags == 0) ||
           (operation == SECCOMP_SET_MODE_FILTER && filter != 0);
}

/* With the cycle counter forbidden, reading the precise clock would crash the program. */
static bool forbids_cycle_counter(int option, long mode)
{
    return option == PR_SET_TSC && (int)mode == PR_TSC_SIGSEGV;
}

void pw_gate_watch_call(long number, long first, long second, long third)
{
    if (!pw_agent.attached)
        return;
    int request = (int)first; /* the upper half of a variadic int is undefined */
    if ((number == SYS_prctl && request == PR_SET_SECCOMP) ||
        (number == SYS_seccomp && is_valid_request(request, (int)second, third)))
        pw_gate_expect_filter();
    else if (number == SYS_prctl && forbids_cycle_counter(request, second))
        pw_gate_shut();
}

static bool allows_errand(const struct sock_fprog *filter, pw_errand errand)
{
    static const struct {
        pw_errand errand;
        long number;
    } calls[] = {{PW_ERRAND_LOCKING, SYS_openat},   {PW_ERRAND_LOCKING, SYS_read},
                 {PW_ERRAND_LOCKING, SYS_close},    {PW_ERRAND_LOCKING, SYS_mlock2},
                 {PW_ERRAND_LOCKING, SYS_munlock},  {PW_ERRAND_LOCKING, SYS_prlimit64},
                 {PW_ERRAND_UNMAPPING, SYS_munmap}, {PW_ERRAND_PROBING, SYS_rt_sigprocmask}};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (calls[i].errand == errand && !pw_filter_allows(filter, calls[i].number))
            return false;
    return true;
}

static bool filters_allow(pw_errand errand)
{
    /* These pair with the increments before and after a filter is installed. */
    uint32_t harmless = atomic_load(&filters_that_allow[errand]);
    return harmless > 0 && harmless == atomic_load(&filters_tried);
}

void pw_gate_note_success(long number, long first, long second, long third)
{
    bool is_filter =
        (number == SYS_seccomp && (int)first == SECCOMP_SET_MODE_FILTER) ||
        (number == SYS_prctl && (int)first == PR_SET_SECCOMP && (int)second == SECCOMP_MODE_FILTER);
    if (!is_filter || !pw_agent.attached)
        return;
    for (int errand = 0; errand < PW_ERRANDS; errand++)
        filters_that_allow[errand] += allows_errand(pw_memory_at((uint64_t)third), errand);
    pw_local_allow_probes(filters_allow(PW_ERRAND_PROBING));
}

static bool has_unseen_filter(void)
{
    return pw_agent.began_unfiltered && syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

void pw_gate_look_for_filter(void)
{
    if (!pw_gate_enter())
        return;
    bool is_filtered = has_unseen_filter();
    pw_gate_leave();
    if (is_filtered)
        pw_gate_expect_filter();
}

bool pw_gate_enter_unless_filtered(void)
{
    pw_gate_enter_anyway();
    /* The load pairs with the increment in pw_gate_expect_filter(). */
    if (atomic_load(&filters_tried) == 0 && !has_unseen_filter())
        return true;
    pw_gate_leave();
    return false;
}

bool pw_gate_enter_for(pw_errand errand)
{
    pw_gate_enter_anyway();
    if (filters_allow(errand))
        return true;
    pw_gate_leave();
    return pw_gate_enter_unless_filtered();
}
