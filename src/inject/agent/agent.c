/* The agent's life in a process: start, fork and exit. */
#include "inject/agent/agent.h"
#include "inject/agent/jit/jit.h"
#include "inject/agent/languages/language.h"
#include "inject/agent/link/next.h"
#include "inject/channel/hazards.h"
#include "inject/channel/reach.h"
#include "inject/channel/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GO_BUILD_ID_NOTE = 4,
    SAME_CLOCK_NS = 1000 * 1000,
};

pw_agent_state pw_agent;

/* The kernel clears it in a forked child. So it is false in the child of a raw clone(), which no
 * handler has seen and whose rings are still its parent's. */
static bool *owns_rings;
static uint64_t program_identity;
/* In the child of a raw clone(), where libc still has the parent's. Otherwise 0. */
static PW_AGENT_THREAD_LOCAL int32_t cloned_tid;

static const char *const wrapped_names[PW_WRAPPED_FUNCTIONS] = {
    [PW_NEXT_pthread_create] = "pthread_create",
    [PW_NEXT_thrd_create] = "thrd_create",
    [PW_NEXT_sigaction] = "sigaction",
    [PW_NEXT_signal] = "signal",
    [PW_NEXT_sysv_signal] = "sysv_signal",
    [PW_NEXT_pthread_sigmask] = "pthread_sigmask",
    [PW_NEXT_sigprocmask] = "sigprocmask",
    [PW_NEXT_sigtimedwait] = "sigtimedwait",
    [PW_NEXT_prctl] = "prctl",
    [PW_NEXT_ptrace] = "ptrace",
    [PW_NEXT_syscall] = "syscall",
    [PW_NEXT_setrlimit] = "setrlimit",
    [PW_NEXT_prlimit] = "prlimit",
    [PW_NEXT_execve] = "execve",
    [PW_NEXT_execvp] = "execvp",
    [PW_NEXT_execvpe] = "execvpe",
    [PW_NEXT_execveat] = "execveat",
    [PW_NEXT_fexecve] = "fexecve",
    [PW_NEXT_posix_spawn] = "posix_spawn",
    [PW_NEXT_posix_spawnp] = "posix_spawnp",
    [PW_NEXT_system] = "system",
    [PW_NEXT_popen] = "popen",
    [PW_NEXT_timer_create] = "timer_create",
    [PW_NEXT_clone] = "clone",
    [PW_NEXT__Fork] = "_Fork",
    [PW_NEXT_wait] = "wait",
    [PW_NEXT_waitpid] = "waitpid",
    [PW_NEXT_wait3] = "wait3",
    [PW_NEXT_wait4] = "wait4",
    [PW_NEXT_waitid] = "waitid",
    [PW_NEXT_dlopen] = "dlopen",
    [PW_NEXT_dlmopen] = "dlmopen",
    [PW_NEXT_dlclose] = "dlclose",
    [PW_NEXT__exit] = "_exit",
};

void *pw_agent_next(pw_wrapped_function function)
{
    /* Filled at the start, since dlsym() is unsafe after vfork() and in signal handlers. Every
     * thread would store the same value, so no order is needed. */
    static _Atomic(void *) found[PW_WRAPPED_FUNCTIONS];
    void *address = atomic_load_explicit(&found[function], memory_order_relaxed);
    if (address == NULL) {
        address = pw_find_next(wrapped_names[function]);
        atomic_store_explicit(&found[function], address, memory_order_relaxed);
    }
    return address;
}

uint64_t pw_agent_clock_ns(clockid_t clock)
{
    /* Reading the coarse clock never takes a system call, or the cycle counter. */
    struct timespec now = {0};
    bool may_call = pw_gate_enter();
    clock_gettime(may_call ? clock : CLOCK_MONOTONIC_COARSE, &now);
    if (may_call)
        pw_gate_leave();
    return (uint64_t)now.tv_sec * UINT64_C(1000000000) + (uint64_t)now.tv_nsec;
}

/* Unlike gettid(), it takes no system call: the id of a thread's clock holds that of the thread. */
int32_t pw_agent_tid(void)
{
    if (cloned_tid != 0)
        return cloned_tid;
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

bool pw_agent_is_recording_at(uint64_t time_ns)
{
    const pw_channel_settings *settings = &pw_agent.channel.shared->settings;
    /* A flag that guards no data. */
    return !atomic_load_explicit(&pw_agent.paused, memory_order_relaxed) &&
           time_ns >= settings->window_start_ns && time_ns < settings->window_end_ns;
}

bool pw_agent_is_borrowed(void)
{
    if (!pw_gate_enter())
        return false;
    bool is_borrowed = getpid() != pw_agent.owner.pid;
    pw_gate_leave();
    return is_borrowed;
}

bool pw_agent_is_own_process(void)
{
    return pw_agent.attached && !pw_agent_is_borrowed();
}

bool pw_agent_claim_ring(pw_ring_kind kind, pw_ring_view *writer)
{
    pw_ring_owner owner = pw_agent.owner;
    owner.tid = pw_agent_tid();
    /* When the gate shuts, the channel is sealed and needs it no more. */
    bool may_call = pw_gate_enter();
    bool claimed = pw_channel_claim(&pw_agent.channel, kind, owner, writer);
    if (may_call)
        pw_gate_leave();
    return claimed;
}

bool pw_agent_need_sample_ring(pw_agent_thread *thread)
{
    return thread->samples.ring != NULL || (thread->is_on_call && *owns_rings &&
                                            pw_agent_claim_ring(PW_RING_SAMPLES, &thread->samples));
}

/* A hint that guards no data. */
static _Atomic uint64_t *place_among_called_programs(void)
{
    return &pw_agent.channel.shared->called_programs[program_identity % PW_CHANNEL_CALLED_PROGRAMS];
}

void pw_agent_remember_call(void)
{
    *place_among_called_programs() = program_identity;
}

void pw_agent_tell(pw_record_type type, const void *payload, uint32_t size)
{
    pw_agent_thread *thread = pw_this_thread;
    if (thread == NULL || thread->busy || !*owns_rings)
        return;
    bool is_in_gate = pw_gate_enter();
    if (!is_in_gate && pw_agent.gave_up_sample_rings)
        return;
    thread->busy = 1;
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the handler's test of `busy` */
    if (pw_memory_hold(thread)) {
        if (pw_agent_need_sample_ring(thread))
            pw_send_record(&thread->samples, type, payload, size);
        pw_memory_release(thread);
    }
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = 0;
    if (is_in_gate)
        pw_gate_leave();
}

bool pw_agent_can_be_replaced(void)
{
    return pw_agent.channel.shared->settings.sampler != PW_SAMPLER_TIMER;
}

void pw_agent_stand_down(void)
{
    /* A raw clone() inherits no sources. The exchange pairs with the load after one is opened. */
    if (atomic_exchange(&pw_agent.stood_down, true))
        return;
    /* Pairs with the exchange that adds a thread to the list. */
    pw_agent_thread *threads = *owns_rings ? atomic_load(&pw_agent.threads) : NULL;
    for (pw_agent_thread *thread = threads; thread != NULL; thread = thread->next)
        pw_sampler_accept_calls(thread, false);
    pw_agent_hand_over(PW_HANDOVER_PROCESS);
    int saved_errno = errno;
    for (pw_agent_thread *thread = threads; thread != NULL; thread = thread->next) {
        pw_sampler_settle(thread);
        pw_source_close(thread);
        pw_channel_mark_sampling(&thread->samples, false, pw_agent_clock_ns(CLOCK_MONOTONIC));
    }
    errno = saved_errno;
}

static void begin_image(int32_t pid)
{
    *owns_rings = true;
    pw_agent.owner.pid = pid;
    pw_agent.owner.start_ns = pw_agent_clock_ns(CLOCK_MONOTONIC);
    /* Only hands out distinct numbers. */
    pw_agent.owner.image = atomic_fetch_add(&pw_agent.channel.shared->last_image, 1) + 1;
}

/* The kernel tells the recorder all about a program that is on call. */
static bool is_on_call(void)
{
    return pw_this_thread != NULL && pw_this_thread->is_on_call;
}

static void announce_process(int32_t parent_pid, bool forked, uint64_t cpu_ns)
{
    if (is_on_call())
        return;
    pw_process_record record = {.time_ns = pw_agent_clock_ns(CLOCK_MONOTONIC),
                                .cpu_ns = cpu_ns,
                                .parent_pid = parent_pid,
                                .forked = forked,
                                .paused = pw_agent.paused,
                                .declined = pw_agent.stood_down};
    pw_agent_tell(PW_RECORD_PROCESS, &record, sizeof record);
}

static int announce_module(struct dl_phdr_info *info, size_t size, void *thread)
{
    (void)size;
    pw_image image = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    uint64_t identity = pw_image_identity(&image);
    if (identity != pw_agent.identity)
        pw_send_module(&((pw_agent_thread *)thread)->samples, &image, identity);
    return 0;
}

void pw_agent_announce_modules(void)
{
    pw_agent_thread *thread = pw_this_thread;
    if (thread != NULL && !thread->busy && pw_gate_enter()) {
        thread->busy = 1;
        if (pw_agent_need_sample_ring(thread))
            dl_iterate_phdr(announce_module, thread);
        thread->busy = 0;
        pw_gate_leave();
    }
}

/* Provenance lists every library, sampled or not. */
static void announce_modules(void)
{
    if (!is_on_call())
        pw_agent_announce_modules();
}

static bool was_forked;

/* `otherwise` is the answer where there is no /proc. */
static bool is_in_other_namespace(bool otherwise)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return otherwise;
    return namespace.st_ino != pw_agent.channel.shared->settings.pid_namespace;
}

static void begin_child(int32_t tid_unknown_to_libc)
{
    int saved_errno = errno;
    cloned_tid = tid_unknown_to_libc;
    was_forked = true;
    int32_t parent_pid = pw_agent.owner.pid;
    begin_image(pw_agent_tid());
    pw_gate_after_fork();
    if (pw_gate_enter()) {
        /* An unknown parent may have entered a namespace by a raw clone(), as sandboxes do. */
        if (getppid() != parent_pid)
            pw_agent.owner.in_other_namespace = is_in_other_namespace(true);
        pw_gate_leave();
    }
    pw_events_after_fork();
    pw_threads_after_fork();
    announce_process(parent_pid, true, 0);
    errno = saved_errno;
}

static void after_fork_in_child(void)
{
    begin_child(0);
}

/* Samples are taken from outside there, so only events are worth the trouble. */
void pw_agent_notice_raw_fork(void)
{
    if (!pw_agent.has_event_writers || *owns_rings)
        return;
    bool may_call = pw_gate_enter();
    int32_t tid = may_call ? gettid() : 0;
    if (may_call)
        pw_gate_leave();
    begin_child(tid);
}

static char *find_variable(char **environment, const char *prefix)
{
    for (; environment != NULL && *environment != NULL; environment++)
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            return *environment + strlen(prefix);
    return NULL;
}

/* Go has its own use for the sample signal, and makes threads and stacks behind libc's back. */
static bool is_go_program(const pw_image *program)
{
    return !pw_image_note(program, "Go", GO_BUILD_ID_NOTE).failed;
}

/* Valgrind would report the agent's reads as the program's errors. */
static bool runs_under_valgrind(char **environment)
{
    const char *preloaded = find_variable(environment, "LD_PRELOAD=");
    return preloaded != NULL && strstr(preloaded, "/vgpreload_core-") != NULL;
}

/* In a time namespace, the agent's samples would have other times than the kernel's, and both would
 * count. Looking it up is slow, and needless while the clocks are as far apart as the recorder's.
 */
static bool has_other_clock(const pw_channel_settings *settings)
{
    uint64_t offset_ns = pw_agent_clock_ns(CLOCK_REALTIME) - pw_agent_clock_ns(CLOCK_MONOTONIC);
    struct stat namespace;
    return llabs((int64_t)offset_ns - settings->unix_offset_ns) > SAME_CLOCK_NS &&
           stat("/proc/self/ns/time", &namespace) == 0 &&
           namespace.st_ino != settings->time_namespace;
}

/* A tracer stops the program at each signal, and may show it to the user. One that holds the
 * recorder too, as a sandbox does, is borne where there is no other way to sample. */
static bool has_own_tracer(pw_own_status status, const pw_channel_settings *settings)
{
    return status.is_traced && (pw_agent_can_be_replaced() || !settings->recorder_is_traced);
}

/* Leaves the process to the outside sampler, as if the agent had never been loaded. */
static void keep_out(void)
{
    pw_channel_shared *shared = pw_agent.channel.shared;
    if (!shared->settings.outside_leads && shared->settings.sampler != PW_SAMPLER_NONE)
        pw_handover_ask(&shared->desk, (pw_handover_request){gettid(), PW_HANDOVER_PROCESS});
    pw_channel_detach(&pw_agent.channel);
}

/* From outside there are no interpreter's frames, and a thread in another namespace has an id that
 * the agent does not know. */
static bool can_begin_on_call(const pw_channel_settings *settings)
{
    return settings->outside_leads && !pw_agent.owner.in_other_namespace &&
           *place_among_called_programs() != program_identity &&
           !(settings->language_frames && pw_languages_are_loaded());
}

static void start(const char *address, char **environment)
{
    /* A filter that was inherited over exec may forbid anything that the loader did not need. */
    pw_own_status status = pw_read_own_status();
    if (status.filters != pw_channel_filters(address))
        return;
    pw_agent.began_unfiltered = status.filters == 0;
    owns_rings =
        mmap(NULL, PW_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (owns_rings == MAP_FAILED || !pw_channel_attach(&pw_agent.channel, address))
        return;
    pw_exec_start();
    pw_image program = {.name = ""};
    pw_local_image(getauxval(AT_ENTRY), &program);
    program_identity = pw_image_identity(&program);
    bool is_go = is_go_program(&program);
    bool can_filter = pw_libraries_may_filter();
    /* No wrapper will look at the programs that it starts, perhaps in another root. */
    if (can_filter || (is_go && pw_file_may_change_root(pw_agent.channel.shared, program_identity,
                                                        AT_FDCWD, pw_local_image_path(&program))))
        pw_exec_remove_preloads(find_variable(environment, "LD_PRELOAD="));
    if (can_filter || has_other_clock(&pw_agent.channel.shared->settings)) {
        keep_out();
        return;
    }
    madvise(owns_rings, PW_PAGE_BYTES, MADV_WIPEONFORK);
    const pw_channel_settings *settings = &pw_agent.channel.shared->settings;
    pw_image own;
    if (pw_local_image((uintptr_t)start, &own))
        pw_agent.identity = pw_image_identity(&own);
    /* /proc is slow, and only a recent kernel lets the outside sampler lead. */
    pw_agent.owner.in_other_namespace = settings->outside_leads
                                            ? pw_agent.channel.hides_creator
                                            : is_in_other_namespace(getppid() <= 1);
    pw_agent.paused = settings->start_paused != 0;
    begin_image(getpid());
    pw_agent.stood_down =
        is_go || has_own_tracer(status, settings) || pw_has_tight_limit(RLIMIT_SIGPENDING);
    uint64_t cpu_ns = pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pw_agent.has_signal =
        settings->sampler != PW_SAMPLER_NONE && !pw_agent.stood_down && pw_signals_start();
    pw_agent.attached = pw_threads_start(can_begin_on_call(settings));
    if (pw_agent.attached) {
        pthread_atfork(NULL, NULL, after_fork_in_child);
        announce_process(getppid(), false, cpu_ns);
        announce_modules();
        pw_jit_start();
    }
    if (!pw_agent.has_signal && !settings->outside_leads)
        pw_agent_hand_over(PW_HANDOVER_PROCESS);
}

/* The library is linked to start before all others, so that their constructors are sampled. libc
 * has not set `environ` yet. */
__attribute__((constructor)) static void on_load(int count, char **arguments, char **environment)
{
    (void)count;
    (void)arguments;
    int saved_errno = errno;
    bool is_bound = pw_agent_bind_to_libc();
    for (int function = 0; function < PW_WRAPPED_FUNCTIONS; function++)
        pw_agent_next(function);
    const char *address = find_variable(environment, PW_CHANNEL_VARIABLE "=");
    if (is_bound && address != NULL && !runs_under_valgrind(environment))
        start(address, environment);
    errno = saved_errno;
}

/* Rings stay open, since other threads and later destructors may write until the very end. */
static void settle_all_threads(void)
{
    /* Pairs with the exchange that adds a thread to the list. */
    for (pw_agent_thread *thread = atomic_load(&pw_agent.threads); thread != NULL;
         thread = thread->next)
        pw_sampler_settle(thread);
}

/* Without that the agent makes no system call at the exit, which an unseen filter might punish. */
static bool has_work_at_exit(void)
{
    bool has_work = atomic_load(&pw_agent.exit_hook) != NULL; /* pairs with on_immediate_exit() */
    /* Pairs with the exchange that adds a thread to the list. */
    for (pw_agent_thread *thread = atomic_load(&pw_agent.threads); thread != NULL;
         thread = thread->next)
        has_work |= thread->in_use && !thread->is_on_call;
    return has_work && pw_agent_is_own_process();
}

__attribute__((destructor)) static void on_unload(void)
{
    if (has_work_at_exit()) {
        /* In a forked child, the loader's lock may belong to a thread that no longer exists. */
        if (!was_forked)
            announce_modules();
        settle_all_threads();
    }
}

void pw_agent_end_abruptly(void)
{
    if (has_work_at_exit()) {
        void (*hook)(void) = atomic_load(&pw_agent.exit_hook); /* pairs with on_immediate_exit() */
        if (hook != NULL)
            hook();
        settle_all_threads();
    }
}

PW_AGENT_EXPORT void _exit(int status) /* NOLINT(bugprone-reserved-identifier) */
{
    pw_agent_end_abruptly();
    PW_AGENT_NEXT(_exit)(status);
    __builtin_unreachable();
}

PW_AGENT_EXPORT int dlclose(void *handle)
{
    /* Both pair with the loads in the walk's preparation, which distrusts cached modules from
     * the first until after the second. */
    atomic_fetch_add(&pw_agent.unloads_begun, 1);
    int result = PW_AGENT_NEXT(dlclose)(handle);
    atomic_fetch_add(&pw_agent.unloads_ended, 1);
    return result;
}
