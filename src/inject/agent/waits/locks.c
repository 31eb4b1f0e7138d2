/* Wraps the ways in which threads wait for one another. A lock that nobody waits for costs a look
 * at it and three stores. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "inject/agent/waits/waits.h"

/* Bits of glibc's `__kind` of a mutex. */
enum {
    KIND_BITS = 127,
    OWNER_IN_WORD = 16 | 32, /* robust, or priority-inheriting */
};

enum {
    WAITER_COUNT_BITS = 12,
};

/* Where this thread took its last lock. A function that ends by unlocking has usually left the
 * stack by then, through a tail call. */
typedef struct holding {
    const void *lock;
    const void *caller;
    const void *frame;
} holding;

static PW_WAITS_THREAD_LOCAL holding last_holding;

/* How many threads wait for the objects with each hash. A count that a cancelled thread leaves too
 * high only causes needless reports. The wrapped calls order these. */
static _Atomic uint32_t waiter_counts[1 << WAITER_COUNT_BITS];

static _Atomic uint32_t *waiter_count(const void *object)
{
    uint32_t hash = (uint32_t)(uintptr_t)object * UINT32_C(0x9e3779b1);
    return &waiter_counts[hash >> (32 - WAITER_COUNT_BITS)];
}

#define NOTE_HOLDING(lock)                                                                         \
    (last_holding = (holding){lock, __builtin_return_address(0), __builtin_dwarf_cfa()})

static const void *departed_acquirer(const void *lock, const void *frame)
{
    return last_holding.lock == lock && last_holding.frame < frame ? last_holding.caller : NULL;
}

static bool has_waiters(const void *object)
{
    return atomic_load(waiter_count(object)) != 0;
}

static uint64_t begin_wait(const void *object)
{
    atomic_fetch_add(waiter_count(object), 1);
    return pw_waits_now_ns();
}

static int end_wait(uint64_t start_ns, const void *function, pw_awaited awaited, const void *object,
                    int result)
{
    atomic_fetch_sub(waiter_count(object), 1);
    bool timed_out = (result == -1 && awaited != PW_AWAITS_BARRIER ? errno : result) == ETIMEDOUT;
    pw_waits_end_call(start_ns, function, awaited, (uintptr_t)object, timed_out);
    return result;
}

/* The end of a wrapper that may have to wait for `object`, its first argument. */
#define RETURN_AFTER_WAIT(name, awaited, object, ...)                                              \
    uint64_t start_ns = begin_wait(object);                                                        \
    int result = PW_NEXT(name)(object, ##__VA_ARGS__);                                             \
    return end_wait(start_ns, (void *)PW_NEXT(name), awaited, object, result)

/* The report comes after the call, so that it keeps nobody waiting. The object may be gone by then.
 */
static __attribute__((noinline)) int release(void *object, pw_hidden_function *function,
                                             const void *frame)
{
    uint64_t time_ns = pw_waits_now_ns();
    int result = ((int (*)(void *))pw_hidden(function))(object);
    pw_waits_report_release(time_ns, object, departed_acquirer(object, frame));
    return result;
}

#define WRAP_RELEASE(name, type, is_awaited)                                                       \
    PW_WRAPPER(int, name, __typeof__(type) *object)                                                \
    {                                                                                              \
        __auto_type next = PW_NEXT_IF_FOUND(name);                                                 \
        if (__builtin_expect(is_awaited(object) || next == NULL, 0))                               \
            return release(object, &hidden_##name, __builtin_dwarf_cfa());                         \
        return next(object);                                                                       \
    }

/* ---- Mutexes. The lock word is only a hint here, so no order is needed. */

static inline unsigned word_of(const pthread_mutex_t *mutex)
{
    return (unsigned)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

static inline bool has_sleepers(const pthread_mutex_t *mutex)
{
    unsigned word = word_of(mutex);
    return __builtin_expect(word > 1, 0) &&
           (word > INT_MAX || !(mutex->__data.__kind & OWNER_IN_WORD)) &&
           mutex->__data.__count <= 1;
}

PW_WRAPPER(int, pthread_mutex_trylock, pthread_mutex_t *mutex)
{
    NOTE_HOLDING(mutex);
    return PW_NEXT(pthread_mutex_trylock)(mutex);
}

static int lock_taken_mutex(pthread_mutex_t *mutex);

PW_WRAPPER(int, pthread_mutex_lock, pthread_mutex_t *mutex)
{
    NOTE_HOLDING(mutex);
    __auto_type next = PW_NEXT_IF_FOUND(pthread_mutex_lock);
    if (__builtin_expect(word_of(mutex) != 0 || next == NULL, 0))
        return lock_taken_mutex(mutex);
    return next(mutex);
}

static __attribute__((noinline)) int lock_taken_mutex(pthread_mutex_t *mutex)
{
    if ((mutex->__data.__kind & KIND_BITS) == PTHREAD_MUTEX_RECURSIVE &&
        PW_NEXT(pthread_mutex_trylock)(mutex) == 0)
        return 0;
    RETURN_AFTER_WAIT(pthread_mutex_lock, PW_AWAITS_MUTEX, mutex);
}

PW_WRAPPER(int, pthread_mutex_timedlock, pthread_mutex_t *mutex, const struct timespec *until)
{
    NOTE_HOLDING(mutex);
    RETURN_AFTER_WAIT(pthread_mutex_timedlock, PW_AWAITS_MUTEX, mutex, until);
}

PW_WRAPPER(int, pthread_mutex_clocklock, pthread_mutex_t *mutex, clockid_t clock,
           const struct timespec *until)
{
    NOTE_HOLDING(mutex);
    RETURN_AFTER_WAIT(pthread_mutex_clocklock, PW_AWAITS_MUTEX, mutex, clock, until);
}

WRAP_RELEASE(pthread_mutex_unlock, pthread_mutex_t, has_sleepers)

/* ---- Read-write locks */

#define WRAP_RWLOCK(mode)                                                                          \
    PW_WRAPPER(int, pthread_rwlock_try##mode, pthread_rwlock_t *lock)                              \
    {                                                                                              \
        NOTE_HOLDING(lock);                                                                        \
        return PW_NEXT(pthread_rwlock_try##mode)(lock);                                            \
    }                                                                                              \
    PW_WRAPPER(int, pthread_rwlock_##mode, pthread_rwlock_t *lock)                                 \
    {                                                                                              \
        NOTE_HOLDING(lock);                                                                        \
        if (PW_NEXT(pthread_rwlock_try##mode)(lock) == 0)                                          \
            return 0;                                                                              \
        RETURN_AFTER_WAIT(pthread_rwlock_##mode, PW_AWAITS_RWLOCK, lock);                          \
    }                                                                                              \
    PW_WRAPPER(int, pthread_rwlock_timed##mode, pthread_rwlock_t *lock,                            \
               const struct timespec *until)                                                       \
    {                                                                                              \
        NOTE_HOLDING(lock);                                                                        \
        RETURN_AFTER_WAIT(pthread_rwlock_timed##mode, PW_AWAITS_RWLOCK, lock, until);              \
    }                                                                                              \
    PW_WRAPPER(int, pthread_rwlock_clock##mode, pthread_rwlock_t *lock, clockid_t clock,           \
               const struct timespec *until)                                                       \
    {                                                                                              \
        NOTE_HOLDING(lock);                                                                        \
        RETURN_AFTER_WAIT(pthread_rwlock_clock##mode, PW_AWAITS_RWLOCK, lock, clock, until);       \
    }

WRAP_RWLOCK(rdlock)
WRAP_RWLOCK(wrlock)
WRAP_RELEASE(pthread_rwlock_unlock, pthread_rwlock_t, has_waiters)

/* ---- Condition variables. Waiting for one releases its mutex. */

static void note_release_of(const pthread_mutex_t *mutex)
{
    if (has_sleepers(mutex))
        pw_waits_report_release(pw_waits_now_ns(), mutex, NULL);
}

PW_WRAPPER(int, pthread_cond_wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    note_release_of(mutex);
    RETURN_AFTER_WAIT(pthread_cond_wait, PW_AWAITS_CONDITION, condition, mutex);
}

PW_WRAPPER(int, pthread_cond_timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
           const struct timespec *until)
{
    note_release_of(mutex);
    RETURN_AFTER_WAIT(pthread_cond_timedwait, PW_AWAITS_CONDITION, condition, mutex, until);
}

PW_WRAPPER(int, pthread_cond_clockwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
           clockid_t clock, const struct timespec *until)
{
    note_release_of(mutex);
    RETURN_AFTER_WAIT(pthread_cond_clockwait, PW_AWAITS_CONDITION, condition, mutex, clock, until);
}

WRAP_RELEASE(pthread_cond_signal, pthread_cond_t, has_waiters)
WRAP_RELEASE(pthread_cond_broadcast, pthread_cond_t, has_waiters)

/* ---- Semaphores, barriers and threads */

static bool is_free(sem_t *semaphore)
{
    int value = 0;
    return pw_has_older_libc() || (sem_getvalue(semaphore, &value) == 0 && value > 0);
}

PW_WRAPPER(int, sem_wait, sem_t *semaphore)
{
    NOTE_HOLDING(semaphore);
    if (is_free(semaphore))
        return PW_NEXT(sem_wait)(semaphore);
    RETURN_AFTER_WAIT(sem_wait, PW_AWAITS_SEMAPHORE, semaphore);
}

PW_WRAPPER(int, sem_timedwait, sem_t *semaphore, const struct timespec *until)
{
    NOTE_HOLDING(semaphore);
    RETURN_AFTER_WAIT(sem_timedwait, PW_AWAITS_SEMAPHORE, semaphore, until);
}

PW_WRAPPER(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    NOTE_HOLDING(semaphore);
    RETURN_AFTER_WAIT(sem_clockwait, PW_AWAITS_SEMAPHORE, semaphore, clock, until);
}

WRAP_RELEASE(sem_post, sem_t, has_waiters)

/* The thread that arrives last is the one that is told so, and it releases the others. */
PW_WRAPPER(int, pthread_barrier_wait, pthread_barrier_t *barrier)
{
    uint64_t start_ns = begin_wait(barrier);
    int result = PW_NEXT(pthread_barrier_wait)(barrier);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD)
        pw_waits_report_release(start_ns, barrier, NULL);
    return end_wait(start_ns, (void *)PW_NEXT(pthread_barrier_wait), PW_AWAITS_BARRIER, barrier,
                    result);
}

PW_WRAPPER(int, pthread_join, pthread_t thread, void **value)
{
    /* The id of a thread's clock holds that of the thread. libc refuses a null handle itself. */
    clockid_t clock = -1;
    if (thread != 0 && !pw_has_older_libc())
        pthread_getcpuclockid(thread, &clock);
    uint64_t start_ns = pw_waits_now_ns();
    int result = PW_NEXT(pthread_join)(thread, value);
    pw_waits_end_call(start_ns, (void *)PW_NEXT(pthread_join), PW_AWAITS_THREAD,
                      ~(uint32_t)(clock >> 3), false);
    return result;
}

/* ---- Futexes, of which the locks of Rust and the futures and latches of C++ are made */

static long use_futex(long number, long word, long operation, long value, long limit, long other,
                      long mask);

/* It ends in tail calls, as clone and vfork need. */
PW_WRAPPER(long, syscall, long number, long first, long second, long third, long fourth, long fifth,
           long sixth)
{
    return (number == SYS_futex ? use_futex : PW_NEXT(syscall))(number, first, second, third,
                                                                fourth, fifth, sixth);
}

static long use_futex(long number, long word, long operation, long value, long limit, long other,
                      long mask)
{
    const void *object = (const void *)word; // NOLINT(performance-no-int-to-ptr)
    int command = (int)operation & FUTEX_CMD_MASK;
    bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    bool wakes = (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) && has_waiters(object);
    uint64_t start_ns = waits ? begin_wait(object) : wakes ? pw_waits_now_ns() : 0;
    long result = PW_NEXT(syscall)(number, word, operation, value, limit, other, mask);
    if (waits)
        end_wait(start_ns, (void *)PW_NEXT(syscall), pw_awaited_by_futex((uint32_t)value), object,
                 (int)result);
    else if (wakes)
        pw_waits_report_release(start_ns, object, NULL);
    return result;
}
