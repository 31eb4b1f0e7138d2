/* Stands in for MPI's functions, and passes each call on to what the program would have reached.
 *
 * Both MPI_NAME and PMPI_NAME are wrapped, because Fortran's bindings and a program's own tools
 * call either. Only the outermost call of a thread is traced. */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "inject/agent/link/next.h"
#include "inject/agent/mpi/tracer.h"

enum {
    SMALL_SCRATCH_BYTES = 1024,
    ERROR_OTHER = 15, /* an error in both interfaces */
};

#define SIGNATURE(name, ...) {__VA_ARGS__},
const pw_mpi_signature pw_mpi_signatures[] = {PW_MPI_CALLS(SIGNATURE, SIGNATURE)};

const pw_agent_api *pw_mpi_agent;

/* One exported function. */
typedef struct entry {
    const char *name;
    const char *small_name; /* for one with large counts: the same with int counts */
    pw_mpi_call call;
    _Atomic(pw_mpi_function *) next; /* it guards no data */
    bool lacks_large_counts;
} entry;

/* Of the process that is traced; 0 before MPI_Init and after MPI_Finalize. A program's threads
 * call MPI only in between, so MPI's own rules order all uses of what it guards. */
static _Atomic pid_t traced_pid;
static atomic_flag is_locked;
static PW_MPI_THREAD_LOCAL bool is_inside;

static void lock(void)
{
    /* Pairs with the release in unlock(). */
    while (pw_mpi.has_threads &&
           atomic_flag_test_and_set_explicit(&is_locked, memory_order_acquire))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear_explicit(&is_locked, memory_order_release);
}

/* A program that finds MPI_Send_c here will call it, even if its library is too old to have it. */
static __attribute__((noinline)) pw_mpi_function *find_next(entry *wrapped)
{
    int saved_errno = errno;
    void *symbol = pw_mpi_find_symbol(wrapped->name);
    wrapped->lacks_large_counts = symbol == NULL && wrapped->small_name != NULL;
    if (wrapped->lacks_large_counts)
        symbol = pw_mpi_find_symbol(wrapped->small_name);
    errno = saved_errno;
    wrapped->next = (pw_mpi_function *)symbol;
    return (pw_mpi_function *)symbol;
}

static inline int pass_on(entry *wrapped, const pw_word *a)
{
    pw_mpi_function *next = wrapped->next;
    next = next != NULL ? next : find_next(wrapped);
    if (next == NULL ||
        (wrapped->lacks_large_counts && a[pw_mpi_signatures[wrapped->call].count] > INT_MAX))
        return ERROR_OTHER;
    return next(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

static inline void report(pw_mpi_invocation *call, bool succeeded)
{
    static pw_mpi_steps steps;
    int saved_errno = errno;
    uint64_t stack_id = pw_mpi_agent->capture_stack(0);
    lock();
    steps.count = 0;
    bool is_vain_poll = succeeded && !pw_mpi_find_steps(call, &steps);
    pw_mpi_report_call(call, &steps, is_vain_poll, stack_id);
    unlock();
    errno = saved_errno;
}

/* Also for a program that leaves without MPI_Finalize. */
__attribute__((destructor)) static void stop_tracing(void)
{
    if (traced_pid != getpid() || is_inside)
        return;
    traced_pid = 0;
    lock();
    pw_mpi_send_totals();
    unlock();
}

static __attribute__((noinline)) int initialise(entry *wrapped, pw_mpi_invocation *call)
{
    pw_mpi_agent = pw_has_older_libc() ? NULL : pw_agent_find();
    if (pw_mpi_agent == NULL)
        return pass_on(wrapped, call->arguments);
    call->start_ns = pw_mpi_now_ns();
    is_inside = true;
    int result = pass_on(wrapped, call->arguments);
    call->end_ns = pw_mpi_now_ns();
    if (result == 0 && pw_mpi_recognise_library()) {
        pw_mpi_start_output();
        report(call, true);
        traced_pid = getpid();
    } else if (result == 0 && pw_mpi_find_symbol("PMPI_Init") != NULL) { /* not a serial stub */
        pw_mpi_agent->warn("MPI calls are not traced, because the program's MPI library is neither "
                           "Open MPI nor compatible with MPICH");
    }
    is_inside = false;
    return result;
}

/* The tracer needs the handles as they were before the call, and the statuses even where the
 * program ignores them. Bad arguments are left for the library to report. */
static int trace(entry *wrapped, pw_mpi_invocation *call)
{
    const pw_mpi_signature *signature = &pw_mpi_signatures[call->call];
    pw_word *arguments = call->arguments;
    int count = signature->handle_count ? (int)arguments[signature->handle_count] : 1;
    if (count < 0 || (signature->handles && arguments[signature->handles] == 0))
        return pass_on(wrapped, arguments);
    bool lends_status = signature->status && arguments[signature->status] == pw_mpi.status_ignore;
    size_t handles_size = signature->handles ? (size_t)count * pw_mpi.handle_size : 0;
    size_t statuses_size = lends_status ? (size_t)PW_MAX(count, 1) * pw_mpi.status_size : 0;
    _Alignas(pw_word) char small[SMALL_SCRATCH_BYTES];
    size_t size = statuses_size + handles_size;
    char *scratch = size <= sizeof small ? small : malloc(size);
    if (scratch == NULL)
        return pass_on(wrapped, arguments);
    if (lends_status)
        arguments[signature->status] = (pw_word)scratch;
    if (signature->handles)
        call->given_handles = memcpy(scratch + statuses_size,
                                     pw_mpi_pointer(arguments[signature->handles]), handles_size);
    is_inside = true;
    call->start_ns = pw_mpi_now_ns();
    int result = pass_on(wrapped, arguments);
    call->end_ns = pw_mpi_now_ns();
    report(call, result == 0);
    is_inside = false;
    if (scratch != small)
        free(scratch);
    if (signature->action == PW_MPI_FINALIZE)
        stop_tracing();
    return result;
}

static __attribute__((noinline)) int enter(entry *wrapped, pw_mpi_invocation *call)
{
    if (is_inside)
        return pass_on(wrapped, call->arguments);
    if (traced_pid != 0)
        return trace(wrapped, call);
    bool initialises = pw_mpi_signatures[call->call].action == PW_MPI_INIT;
    return initialises ? initialise(wrapped, call) : pass_on(wrapped, call->arguments);
}

/* Reading more arguments than a function has is harmless: they are words of the caller's frame. */
#define WRAP(symbol, small_symbol, number)                                                         \
    __attribute__((visibility("default"))) pw_mpi_function symbol;                                 \
    int symbol(pw_word a, pw_word b, pw_word c, pw_word d, pw_word e, pw_word f, pw_word g,        \
               pw_word h, pw_word i, pw_word j, pw_word k, pw_word l)                              \
    {                                                                                              \
        static entry wrapped = {#symbol, small_symbol, number};                                    \
        return enter(&wrapped, &(pw_mpi_invocation){{0, a, b, c, d, e, f, g, h, i, j, k, l},       \
                                                    number,                                        \
                                                    wrapped.small_name != NULL});                  \
    }
#define WRAP_BOTH(name, ...)                                                                       \
    WRAP(MPI_##name, NULL, PW_MPI_CALL_##name)                                                     \
    WRAP(PMPI_##name, NULL, PW_MPI_CALL_##name)
#define WRAP_WITH_LARGE(name, ...)                                                                 \
    WRAP_BOTH(name)                                                                                \
    WRAP(MPI_##name##_c, "MPI_" #name, PW_MPI_CALL_##name)                                         \
    WRAP(PMPI_##name##_c, "PMPI_" #name, PW_MPI_CALL_##name)

PW_MPI_CALLS(WRAP_BOTH, WRAP_WITH_LARGE)
