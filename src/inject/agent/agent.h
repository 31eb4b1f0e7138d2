/* The state that the agent's files share. The agent lives in the user's process: it never prints,
 * exits, calls malloc() or takes a lock, and it leaves errno as it found it. It makes system calls
 * of its own only between pw_gate_enter() and pw_gate_leave(). */
#pragma once

#include "inject/agent/stacks.h"
#include "inject/channel/channel.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define PW_AGENT_EXPORT __attribute__((visibility("default")))
#define PW_AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The definition that the wrapper of `name` hides. */
#define PW_AGENT_NEXT(name) ((__typeof__(&(name)))pw_agent_next(PW_NEXT_##name))

/* Ignored by default, so one that is still pending at an exec does no harm. */
#define PW_SAMPLE_SIGNAL SIGURG

/* For a few seconds of waiting for another thread, in case a signal handler jumped out of the agent
 * there. */
#define PW_MOST_WAITING_TURNS (UINT64_C(1) << 32)

typedef enum pw_wrapped_function {
    PW_NEXT_pthread_create,
    PW_NEXT_thrd_create,
    PW_NEXT_sigaction,
    PW_NEXT_signal,
    PW_NEXT_sysv_signal,
    PW_NEXT_pthread_sigmask,
    PW_NEXT_sigprocmask,
    PW_NEXT_sigtimedwait,
    PW_NEXT_prctl,
    PW_NEXT_ptrace,
    PW_NEXT_syscall,
    PW_NEXT_setrlimit,
    PW_NEXT_prlimit,
    PW_NEXT_execve,
    PW_NEXT_execvp,
    PW_NEXT_execvpe,
    PW_NEXT_execveat,
    PW_NEXT_fexecve,
    PW_NEXT_posix_spawn,
    PW_NEXT_posix_spawnp,
    PW_NEXT_system,
    PW_NEXT_popen,
    PW_NEXT_timer_create,
    PW_NEXT_clone,
    PW_NEXT__Fork,
    PW_NEXT_wait,
    PW_NEXT_waitpid,
    PW_NEXT_wait3,
    PW_NEXT_wait4,
    PW_NEXT_waitid,
    PW_NEXT_dlopen,
    PW_NEXT_dlmopen,
    PW_NEXT_dlclose,
    PW_NEXT__exit,
    PW_WRAPPED_FUNCTIONS,
} pw_wrapped_function;

/* What kernel.c knows of a thread. */
typedef struct pw_kernel_watch {
    uint64_t all_ticks_ns;
    uint64_t user_ticks_ns;
    uint64_t faults;
    uint32_t heat; /* rises with ticks in the kernel, and falls with others */
    bool was_refused;
    _Atomic(void *) stack_pages;
} pw_kernel_watch;

/* How often a thread sleeps. */
typedef struct pw_sleep_watch {
    uint32_t ticks;
    uint64_t count;
    uint64_t counted_at_ns; /* 0 at first */
    bool is_often;          /* so that it has a timer in place of a perf event */
} pw_sleep_watch;

/* How a thread is being sampled. */
typedef struct pw_thread_sampler {
    _Atomic uint32_t kind; /* a pw_sampler; the thread that exits the process reads it too */
    /* The source. Whichever thread takes it out of here closes it. */
    _Atomic(void *) perf_page;
    _Atomic int timer_plus_one;
    uint64_t signal_ns;       /* the CPU time between its signals, roughly */
    uint64_t overspent_ns;    /* on walking stacks, beyond the allowance */
    uint32_t stride;          /* the signals that the next sample will stand for */
    _Atomic uint32_t skipped; /* of those, so far */
    bool in_first_period;
    uint32_t sample_count;
    _Atomic uint64_t accounted_cpu_ns;
    uint64_t kernel_ns;         /* CPU time that has been put down to the kernel */
    uint64_t next_tick_walk_ns; /* the CPU time from which a tick may walk the stack again */
    pw_kernel_watch kernel;
    pw_sleep_watch sleeps;
    char name[PW_THREAD_NAME_BYTES];
} pw_thread_sampler;

/* Never freed: when a thread ends, another takes its place. */
typedef struct pw_agent_thread {
    struct pw_agent_thread *next;
    _Atomic bool in_use;
    _Atomic int32_t tid;
    /* While the program believes that it blocks the sample signal: its mask. Otherwise 0. */
    uint64_t shown_mask;
    /* The outside sampler has it, until the recorder signals that it needs the agent. The threads
     * and processes that it starts take after it. */
    bool is_on_call;
    /* It is likely to end soon, so its first sample comes from a timer, which is cheap to set up.
     */
    bool is_one_of_many;
    /* Set while the thread writes its sample ring outside the handler, which then keeps off. */
    volatile sig_atomic_t busy;
    _Atomic uint32_t memory_holds; /* see pw_memory_hold() */
    pw_thread_sampler sampler;
    pw_ring_view samples;
    pw_stack_sender *sample_stacks;
    pw_stack_sender *captured_stacks;
    void *module_memory;      /* see api.h */
    bool has_alternate_stack; /* the kernel has the next one, in place of the one after */
    stack_t alternate_stack;
    stack_t program_stack;
    uint64_t stack_low;
    uint64_t stack_high;
    /* From the thread that creates this one. */
    bool inherits_event; /* of the outside sampler's */
    void *(*start)(void *);
    void *argument;
    size_t stack_bytes;
} pw_agent_thread;

typedef struct pw_agent_state {
    bool attached;   /* to a recorder */
    bool has_signal; /* the sample signal's handler is the agent's */
    bool began_unfiltered;
    _Atomic bool stood_down; /* it leaves this process to be sampled from outside */
    _Atomic bool has_event_writers;
    _Atomic bool gave_up_sample_rings; /* as the gate shut: they may be unmapped */
    _Atomic bool gave_up_memory;       /* all that is not lasting, to make room for the program */
    pw_channel channel;
    pw_ring_owner owner;
    uint64_t identity;        /* of the agent's own module, whose frames are hidden */
    uint64_t hidden_identity; /* of another such module, or 0 */
    _Atomic bool paused;
    _Atomic uint32_t unloads_begun;
    _Atomic uint32_t unloads_ended;
    _Atomic(pw_agent_thread *) threads;
    _Atomic(void (*)(void)) exit_hook;
} pw_agent_state;

extern pw_agent_state pw_agent;
extern PW_AGENT_THREAD_LOCAL pw_agent_thread *pw_this_thread;

/* agent.c */
void *pw_agent_next(pw_wrapped_function function);
uint64_t pw_agent_clock_ns(clockid_t clock);
bool pw_agent_is_recording_at(uint64_t time_ns);
int32_t pw_agent_tid(void);
/* True in the child of a vfork(), which shares this memory, and in that of a raw clone(). */
bool pw_agent_is_borrowed(void);
bool pw_agent_is_own_process(void);
/* After a fork that runs no handlers: has the child stop writing to its parent's rings. */
void pw_agent_notice_raw_fork(void);
/* Whether the outside sampler works here. */
bool pw_agent_can_be_replaced(void);
/* Ends the sampling of every thread for good. Call it within the gate. */
void pw_agent_stand_down(void);
bool pw_agent_claim_ring(pw_ring_kind kind, pw_ring_view *writer);
/* A thread on call gets its sample ring only once it has something to send. */
bool pw_agent_need_sample_ring(pw_agent_thread *thread);
/* Has the agent sample this program from its start, whenever the recording runs it again. */
void pw_agent_remember_call(void);
void pw_agent_announce_modules(void); /* so that the recorder knows them by their identities */
/* Writes a record on the calling thread's sample ring, from outside the signal handler. */
void pw_agent_tell(pw_record_type type, const void *payload, uint32_t size);

/* agent.c: does what exit() would, for a process that is about to end in another way. */
void pw_agent_end_abruptly(void);

/* binding.c */
pw_image pw_agent_libc(void);
/* Call it before anything else. After a failure, as in an older glibc, wrappers only pass calls on.
 */
bool pw_agent_bind_to_libc(void);

/* gate.c */
typedef enum pw_errand {
    PW_ERRAND_LOCKING, /* the program's memory, mapping by mapping */
    PW_ERRAND_UNMAPPING,
    PW_ERRAND_PROBING, /* whether memory can be read */
    PW_ERRANDS
} pw_errand;

bool pw_gate_enter(void); /* false once the program may have a seccomp filter; it nests */
/* For rare work whose loss the program would notice. It goes on if only the clock is forbidden. */
bool pw_gate_enter_unless_filtered(void);
/* It also goes on under filters that allow all the system calls of the errand. */
bool pw_gate_enter_for(pw_errand errand);
/* For work that asks before each system call. The gate does not shut until it has left. */
void pw_gate_enter_anyway(void);
void pw_gate_leave(void);
void pw_gate_after_fork(void);
void pw_gate_shut(void);
void pw_gate_expect_filter(void); /* which may forbid anything */
/* Hears of a system call that the program is about to make. */
void pw_gate_watch_call(long number, long first, long second, long third);
/* Hears that such a call has succeeded. */
void pw_gate_note_success(long number, long first, long second, long third);
/* Asks the kernel about filters that no wrapper saw, before a call that they often forbid. */
void pw_gate_look_for_filter(void);

/* filter.c. False too where the answer depends on the call's arguments. */
struct sock_fprog;
bool pw_filter_allows(const struct sock_fprog *filter, long number);

/* memory.c */
/* Zeroed pages, or NULL. Outside the gate, use them and the rings only under pw_memory_hold(). */
void *pw_agent_map(size_t size);
void pw_agent_reserve_memory(void); /* from which that function takes once the gate is shut */
/* Pages that are never given up, and so need no hold. NULL once the gate is shut. */
void *pw_agent_map_lasting(size_t size);
/* Unmaps what only sampling needs. Call it once the gate is shut and no thread is within. */
void pw_agent_unmap_sample_memory(void);
/* The same for all that is not lasting. If events are lost by that, the user gets the warning. */
bool pw_agent_give_up_memory(const char *warning);
void pw_agent_clear(void *pages, size_t size);

static inline void pw_memory_release(pw_agent_thread *thread)
{
    /* Pairs with the load in wait_for_holds(). Only the thread itself changes the count. */
    uint32_t holds = atomic_load_explicit(&thread->memory_holds, memory_order_relaxed);
    atomic_store_explicit(&thread->memory_holds, holds - 1, memory_order_release);
}

/* Keeps the agent's memory mapped until pw_memory_release(). False once it has been given up, or if
 * the calling thread is NULL. It nests. */
static inline bool pw_memory_hold(pw_agent_thread *thread)
{
    if (thread == NULL)
        return false;
    uint32_t holds = atomic_load_explicit(&thread->memory_holds, memory_order_relaxed);
    atomic_store_explicit(&thread->memory_holds, holds + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* Memory is given up only after the gate has shut, which seals the channel. */
    if (!pw_agent.channel.is_sealed)
        return true;
    /* Pairs with the exchange in pw_agent_give_up_memory(). */
    atomic_thread_fence(memory_order_seq_cst);
    if (!pw_agent.gave_up_memory)
        return true;
    pw_memory_release(thread);
    return false;
}

/* threads.c */
bool pw_threads_start(bool is_on_call);
void pw_threads_after_fork(void);
pw_agent_thread *pw_thread_adopt(void); /* for a thread that the agent did not see start */

/* sampler.c */
void pw_sampler_start(pw_agent_thread *thread);
void pw_sampler_stop(pw_agent_thread *thread);
void pw_sampler_ignore(pw_agent_thread *thread); /* no sampler is to sample it */
/* Tells the recorder whether it may signal a thread that is on call. From any thread. */
void pw_sampler_accept_calls(const pw_agent_thread *thread, bool accepts);
void pw_sampler_take_over(pw_agent_thread *thread); /* as if the recorder had called on it */
void pw_sampler_take(const void *context, bool is_by_timer);
/* Sends, from the calling thread, the CPU time that `thread` has used since its last sample. */
void pw_sampler_settle(pw_agent_thread *thread);
void pw_sampler_skip_to_now(pw_agent_thread *thread);

/* source.c: what signals a thread. Call these within the gate. */
void pw_source_open_first(pw_agent_thread *thread);
/* Has a perf event signal once in so many periods from now. False if the thread is to have none. */
bool pw_source_reopen(pw_agent_thread *thread, uint32_t periods);
/* At a tick: whether the thread has begun or ceased to sleep often. It then needs a new source. */
bool pw_source_is_unsuited(pw_agent_thread *thread);
void pw_source_renew(pw_agent_thread *thread);
void pw_source_close(pw_agent_thread *thread); /* from any thread */
void pw_source_stop_ticks(void);               /* of all threads, for good */
void pw_source_discard_pending(const pw_agent_thread *thread);
bool pw_source_sent(const siginfo_t *info);

/* kernel.c. Call these within the gate. */
void pw_kernel_watch_start(pw_kernel_watch *watch);
void pw_kernel_watch_close(pw_kernel_watch *watch); /* from any thread */
/* At a timer's signal: the pw_stack_flags that say why the thread was in the kernel, or 0. */
uint32_t pw_kernel_cause(pw_kernel_watch *watch, const void *context);
/* At each tick: given privileges, sends the kernel's own stacks for that cause. */
void pw_kernel_follow(pw_agent_thread *thread, const void *context, uint32_t cause);

/* system_calls.c: the number that the program last gave to syscall() in this thread. */
extern PW_AGENT_THREAD_LOCAL long pw_last_general_call;
int pw_wrap_prctl(int option, long second, long third, long fourth, long fifth);
long pw_wrap_syscall(long number, long first, long second, long third, long fourth, long fifth,
                     long sixth);

/* libraries.c. Whether one that has not been examined yet may install a filter unseen. */
bool pw_libraries_may_filter(void);

/* signals/ */
bool pw_signals_start(void);
/* From now on, SIGHUP, SIGINT and SIGTERM call pw_agent_end_abruptly() if they end the process. */
void pw_signals_watch_endings(void);
void pw_signals_begin_thread(pw_agent_thread *thread);
void pw_signals_end_thread(pw_agent_thread *thread);
/* Makes the real mask what the program believes it to be, for a new program to inherit. */
void pw_signals_show_mask(bool show);
void pw_signals_stop_hiding_mask(void); /* after standing down; within the gate */

/* handover.c. Returns once the recorder samples that from outside, wherever the agent does not. */
void pw_agent_hand_over(pw_handover_scope scope);

/* exec.c */
void pw_exec_start(void);
/* Takes the recording's libraries out of a value of LD_PRELOAD, in place. Accepts NULL. */
void pw_exec_remove_preloads(char *list);

/* events.c */
void pw_events_end_thread(void);
void pw_events_after_fork(void);
/* The table of api.h, which pw_agent_find() looks up. */
PW_AGENT_EXPORT const struct pw_agent_api *pw_agent_get(uint32_t version);
