/* Each request is one word, which the thread sets and the recorder clears. */
#include "inject/channel/handover.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)

enum {
    SCOPES = 4 /* a thread id has 22 bits at most, which leaves room for the scope */
};

/* False if the time ran out. */
static bool await_change(_Atomic uint32_t *word, uint32_t value, int64_t timeout_ns)
{
    struct timespec timeout = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
    return syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0) == 0 || errno == EAGAIN ||
           errno == EINTR;
}

static void wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void pw_sleep_unseen(int64_t duration_ns)
{
    _Atomic uint32_t never_changed = 0;
    await_change(&never_changed, 0, duration_ns);
}

void pw_handover_ring(pw_handover_desk *desk)
{
    atomic_fetch_add(&desk->bell, 1); /* pairs with the load in pw_handover_listen() */
    wake(&desk->bell);
}

void pw_handover_listen(pw_handover_desk *desk, uint32_t *heard, int64_t timeout_ns)
{
    await_change(&desk->bell, *heard, timeout_ns);
    *heard = atomic_load(&desk->bell);
    atomic_store(&desk->is_unattended, 0); /* a flag that guards no data */
}

static _Atomic uint32_t *place_request(pw_handover_desk *desk, uint32_t word)
{
    for (unsigned i = 0; i < PW_HANDOVER_REQUESTS; i++) {
        uint32_t free_word = 0;
        /* Pairs with the load in pw_handover_next(). */
        if (atomic_compare_exchange_strong(&desk->requests[i], &free_word, word))
            return &desk->requests[i];
    }
    return NULL;
}

void pw_handover_ask(pw_handover_desk *desk, pw_handover_request request)
{
    enum {
        WAITS = 100 /* a signal cuts one short, so their number bounds the whole */
    };
    uint32_t word = (uint32_t)request.tid * SCOPES + request.scope;
    _Atomic uint32_t *place = place_request(desk, word);
    if (place == NULL)
        return;
    pw_handover_ring(desk);
    for (int i = 0; i < WAITS && !atomic_load(&desk->is_unattended); i++) {
        if (atomic_load(place) != word) /* pairs with the store in pw_handover_answer() */
            return;
        await_change(place, word, SECOND_NS / WAITS);
    }
    atomic_store(&desk->is_unattended, 1);
}

bool pw_handover_next(pw_handover_desk *desk, unsigned *position, pw_handover_request *request)
{
    for (; *position < PW_HANDOVER_REQUESTS; ++*position) {
        uint32_t word = atomic_load(&desk->requests[*position]);
        *request = (pw_handover_request){(int32_t)(word / SCOPES), word % SCOPES};
        if (word != 0)
            return true;
    }
    return false;
}

void pw_handover_answer(pw_handover_desk *desk, unsigned *position)
{
    _Atomic uint32_t *place = &desk->requests[(*position)++];
    atomic_store(place, 0);
    wake(place);
}
