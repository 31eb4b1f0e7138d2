/* The probe's requests to the counting process. It needs only libc, and never prints or exits. */
#include "inject/probe/link.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Our descriptors move up here, so that the program's own get the numbers they always get. */
enum {
    HIGH_DESCRIPTOR = 512,
    REPLY_DESCRIPTORS = 2
};

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_bytes;
static pthread_key_t thread_key;
static __thread __attribute__((tls_model("initial-exec"))) pw_probe_thread current;

static bool receive_reply(int connection, int descriptors[REPLY_DESCRIPTORS])
{
    char byte = 0;
    struct iovec vector = {&byte, 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(REPLY_DESCRIPTORS * sizeof(int))];
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) != 1)
        return false;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && descriptors)
        memcpy(descriptors, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return true;
}

static bool ask(pw_probe_request_kind kind, int descriptors[REPLY_DESCRIPTORS])
{
    /* These calls are cancellation points, and an annotation must not be one. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pw_probe_request request = {kind, (uint32_t)gettid()};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool answered =
        connection >= 0 &&
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, address_bytes)) == 0 &&
        TEMP_FAILURE_RETRY(send(connection, &request, sizeof request, MSG_NOSIGNAL)) > 0 &&
        receive_reply(connection, descriptors);
    if (connection >= 0)
        close(connection);
    pthread_setcancelstate(cancel_state, NULL);
    return answered;
}

static int move_high(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (moved < 0)
        return descriptor;
    close(descriptor);
    return moved;
}

/* Lets a tracer go before the leak checker of a sanitised program attaches its own. */
static void say_goodbye(void)
{
    ask(PW_PROBE_GOODBYE, NULL);
}

/* Not done at the start: handlers from before main() run among the destructors, too late. */
static void arrange_goodbye(void)
{
    (void)atexit(say_goodbye);
}

static bool attach(void)
{
    int descriptors[REPLY_DESCRIPTORS] = {-1, -1};
    if (!ask(PW_PROBE_ATTACH, descriptors) || descriptors[0] < 0)
        return false;
    void *log = MAP_FAILED;
    if (descriptors[1] >= 0) {
        /* Populated now, so that logging causes no page faults inside a region. */
        log = mmap(NULL, sizeof(pw_probe_log), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                   descriptors[0], 0);
        if (log == MAP_FAILED)
            close(descriptors[1]);
    }
    close(descriptors[0]);
    if (log == MAP_FAILED)
        return false;
    current.log = log;
    current.group = move_high(descriptors[1]);
    pthread_setspecific(thread_key, &current);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arrange_goodbye);
    return true;
}

static void detach(void)
{
    if (current.log) {
        munmap(current.log, sizeof(pw_probe_log));
        close(current.group);
    }
    current = (pw_probe_thread){0};
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    detach();
    current.refused = true;
}

static void start_once(void)
{
    const char *name = secure_getenv(PW_PROBE_SOCKET_VARIABLE);
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= sizeof address.sun_path ||
        pthread_key_create(&thread_key, on_thread_exit) != 0)
        return;
    memcpy(address.sun_path + 1, name, length);
    address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    pthread_atfork(NULL, NULL, detach);
}

bool pw_probe_link_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return address_bytes > 0;
}

pw_probe_thread *pw_probe_link_thread(void)
{
    if (!current.log && !current.refused) {
        int saved_errno = errno;
        current.refused = !attach();
        errno = saved_errno;
    }
    return current.refused ? NULL : &current;
}

bool pw_probe_link_drain(void)
{
    int saved_errno = errno;
    /* Pairs with the counting process's release store, which empties the log. */
    bool drained = ask(PW_PROBE_DRAIN, NULL) &&
                   atomic_load_explicit(&current.log->used_bytes, memory_order_acquire) == 0;
    current.refused = !drained;
    errno = saved_errno;
    return drained;
}

bool pw_probe_link_reopen(void)
{
    int saved_errno = errno;
    int descriptors[REPLY_DESCRIPTORS] = {-1, -1};
    bool reopened = ask(PW_PROBE_REOPEN, descriptors) && descriptors[0] >= 0;
    if (reopened)
        current.group = move_high(descriptors[0]);
    errno = saved_errno;
    return reopened;
}
