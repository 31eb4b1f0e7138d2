/* What the wrappers of locks and of blocking calls share. Each calls the function that it hides
 * with the same arguments and keeps no lock of its own, so cancellation, signals and fork() work as
 * they do without it. docs/internals/waits.md explains the method. */
#pragma once

#include <stdatomic.h>

#include "inject/agent/link/next.h"
#include "inject/agent/waits/records.h"

#define PW_WAITS_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef struct pw_hidden_function {
    const char *name;
    _Atomic(void *) address;
} pw_hidden_function;

void *pw_find_hidden(pw_hidden_function *function);

static inline void *pw_hidden(pw_hidden_function *function)
{
    /* Every thread would store the same value, so no order is needed. */
    void *address = atomic_load_explicit(&function->address, memory_order_relaxed);
    return __builtin_expect(address != NULL, 1) ? address : pw_find_hidden(function);
}

/* Begins the definition of a wrapper, in which PW_NEXT(name) is the function that it hides. */
#define PW_WRAPPER(type, name, ...)                                                                \
    static pw_hidden_function hidden_##name                                                        \
        __attribute__((section("pw_hidden_functions"), used)) = {#name};                           \
    __attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name);           \
    type wrap_##name(__VA_ARGS__)

#define PW_NEXT(name) ((__typeof__(&wrap_##name))pw_hidden(&hidden_##name))
/* For the paths on which even saving a register shows. It is NULL in the earliest constructors. */
#define PW_NEXT_IF_FOUND(name)                                                                     \
    ((__typeof__(&wrap_##name))atomic_load_explicit(&hidden_##name.address, memory_order_relaxed))

/* These leave errno alone. */

/* 0 if this process is not being recorded. */
uint64_t pw_waits_now_ns(void);

/* Reports a call of `function` that has just returned, if the thread blocked in it. */
void pw_waits_end_call(uint64_t start_ns, const void *function, pw_awaited awaited, uint64_t object,
                       bool timed_out);

/* `acquirer` is a return address, or NULL. */
void pw_waits_report_release(uint64_t time_ns, const void *object, const void *acquirer);
