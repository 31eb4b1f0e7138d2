/* Serves the probe, and feeds its notes to a replay. */
#include "measure/counters/collect/logs.h"

#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/text/strings.h"

/* The logs of threads that have ended are closed after this many more have been opened. */
enum {
    SWEEP_INTERVAL = 64
};

struct pw_logs {
    int listener;
    int waiter;         /* an epoll descriptor for the listener and the connections */
    pw_map connections; /* that have yet to send their request */
    char *variable;
    bool multiplexed;
    pw_profile_builder builder;
    pw_replay *replay;
    PW_ARRAY(pw_probe_log *) logs; /* as the profile's threads are numbered; NULL once closed */
    pw_map numbers;                /* from the id of a thread with an open log */
    pw_buffer notes;
    double *overheads; /* what the probe added to each event's total */
    pw_error refusal;  /* the first reason why a thread could not be served */
};

static bool wait_for(const pw_logs *logs, int descriptor)
{
    struct epoll_event interest = {.events = EPOLLIN, .data.fd = descriptor};
    return epoll_ctl(logs->waiter, EPOLL_CTL_ADD, descriptor, &interest) == 0;
}

/* The kernel picks an unused abstract name. Anyone may connect, so peers are checked. */
static bool start_listening(pw_logs *logs)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    logs->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    logs->waiter = epoll_create1(EPOLL_CLOEXEC);
    if (logs->listener < 0 ||
        bind(logs->listener, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        getsockname(logs->listener, (struct sockaddr *)&address, &size) != 0 ||
        listen(logs->listener, SOMAXCONN) != 0 || !wait_for(logs, logs->listener))
        return false;
    logs->variable = pw_format("%s=%s", PW_PROBE_SOCKET_VARIABLE, address.sun_path + 1);
    return true;
}

pw_logs *pw_logs_create(pw_annotation_names *names, const pw_event_set *set, bool multiplexed,
                        pw_profile *profile, pw_error *error)
{
    pw_logs *logs = PW_NEW(pw_logs, 1);
    logs->multiplexed = multiplexed;
    logs->overheads = PW_NEW(double, set->count);
    logs->builder = (pw_profile_builder){.profile = profile, .names = names, .events = set};
    logs->replay = pw_replay_create(names, pw_builder_sink(&logs->builder));
    if (start_listening(logs))
        return logs;
    pw_error_set_errno(error, "cannot make a socket for the program's annotations");
    pw_logs_finish(logs, false);
    return NULL;
}

const char *pw_logs_variable(const pw_logs *logs)
{
    return logs->variable;
}

int pw_logs_descriptor(const pw_logs *logs)
{
    return logs->waiter;
}

/* Works on a copy, since the program can write to the log at any time. With `meters`, the thread
 * has just written a note and is waiting for us to fill in its counts. */
static void drain(pw_logs *logs, uint32_t number, pw_meters *meters)
{
    pw_probe_log *log = logs->logs.items[number];
    /* Pairs with the release in the probe's listener_commit. */
    size_t used = atomic_load_explicit(&log->used_bytes, memory_order_acquire);
    logs->notes.size = 0;
    pw_buffer_add(&logs->notes, log->notes, PW_MIN(used, sizeof log->notes));
    for (size_t at = 0, size = 0; at < logs->notes.size; at += size) {
        pw_note *note = (pw_note *)(logs->notes.bytes + at);
        size = pw_note_checked_size(note, logs->notes.size - at);
        if (size == 0)
            break;
        if (logs->multiplexed && note->count_total == logs->builder.events->count + 1) {
            if (!meters)
                break;
            pw_meters_estimate(meters, logs->builder.profile->threads.items[number].thread_id,
                               (uint64_t *)(note + 1));
        }
        pw_replay_note(logs->replay, number, note, (int64_t)(note->time & INT64_MAX));
    }
}

static void close_log(pw_logs *logs, uint32_t number)
{
    drain(logs, number, NULL);
    const pw_event_set *events = logs->builder.events;
    for (size_t i = 0; i < events->count; i++)
        logs->overheads[i] += (double)logs->logs.items[number]->overheads[i + 1].total;
    if (logs->logs.items[number]->lost_counters)
        pw_error_set(&logs->refusal, PW_ERROR_SYSTEM, "a thread could no longer read its counters");
    munmap(logs->logs.items[number], sizeof(pw_probe_log));
    logs->logs.items[number] = NULL;
    pw_map_remove(&logs->numbers, (uint64_t)logs->builder.profile->threads.items[number].thread_id);
}

static void close_ended_logs(pw_logs *logs, pw_meters *meters)
{
    for (uint32_t number = 0; number < logs->logs.count; number++) {
        const pw_profile_thread *thread = &logs->builder.profile->threads.items[number];
        if (logs->logs.items[number] && tgkill(thread->process_id, thread->thread_id, 0) != 0) {
            close_log(logs, number);
            pw_replay_end_thread(logs->replay, number, 0);
            pw_meters_forget_thread(meters, thread->thread_id);
        }
    }
}

static void add_thread(pw_logs *logs, pid_t process, pid_t thread, pw_probe_log *log)
{
    const uint64_t *before_exec = pw_map_find(&logs->numbers, (uint64_t)thread);
    if (before_exec)
        close_log(logs, (uint32_t)*before_exec);
    pw_profile_thread about = {.process_id = process, .thread_id = thread};
    char *path = pw_format("/proc/%d/task/%d/comm", process, thread);
    pw_buffer name = {0};
    pw_read_file(path, &name, NULL);
    snprintf(about.name, sizeof about.name, "%s", pw_trim(pw_buffer_text(&name)));
    pw_buffer_free(&name);
    free(path);
    pw_array_push(&logs->builder.profile->threads, about);
    pw_array_push(&logs->logs, log);
    pw_map_put(&logs->numbers, (uint64_t)thread,
               pw_replay_add_thread(logs->replay, (uint32_t)process));
}

/* Returns its descriptor, or -1. */
static int open_log(pw_logs *logs, pid_t process, pid_t thread, pw_error *error)
{
    int file = memfd_create("perfwright-notes", MFD_CLOEXEC);
    pw_probe_log *log = MAP_FAILED;
    if (file >= 0 && ftruncate(file, sizeof *log) == 0)
        log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (log == MAP_FAILED) {
        pw_error_set_errno(error, "cannot make a log for thread %d", thread);
        if (file >= 0)
            close(file);
        return -1;
    }
    size_t events = logs->builder.events->count;
    log->count_total = events ? (uint32_t)events + 1 : 0;
    log->multiplexed = logs->multiplexed;
    add_thread(logs, process, thread, log);
    return file;
}

static void reply(int connection, const int *descriptors, size_t count)
{
    char byte = 0;
    struct iovec vector = {&byte, 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    if (count > 0) {
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
        struct cmsghdr *header = (struct cmsghdr *)control;
        *header = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), descriptors, count * sizeof(int));
    }
    sendmsg(connection, &message, MSG_NOSIGNAL);
}

static void attach(pw_logs *logs, pw_meters *meters, int connection, pid_t process, pid_t thread)
{
    if (logs->logs.count % SWEEP_INTERVAL == SWEEP_INTERVAL - 1)
        close_ended_logs(logs, meters);
    pw_error *refusal = logs->refusal.code ? NULL : &logs->refusal;
    bool counting = logs->builder.events->count > 0;
    int group = counting ? pw_meters_for_thread(meters, thread, refusal) : 0;
    int log = group >= 0 ? open_log(logs, process, thread, refusal) : -1;
    if (log >= 0) {
        /* With nothing to count the probe never reads its second descriptor. */
        reply(connection, (int[]){log, counting ? group : log}, 2);
        close(log);
    }
}

static void answer(pw_logs *logs, pw_meters *meters, int connection, pid_t process,
                   pw_probe_request request)
{
    pid_t thread = (pid_t)request.thread_id;
    const uint64_t *number = pw_map_find(&logs->numbers, request.thread_id);
    if (request.kind == PW_PROBE_ATTACH) {
        attach(logs, meters, connection, process, thread);
        return;
    }
    if (request.kind == PW_PROBE_REOPEN) {
        int group = pw_meters_descriptor(meters, thread);
        reply(connection, &group, group >= 0);
        return;
    }
    if (request.kind == PW_PROBE_DRAIN && number) {
        drain(logs, (uint32_t)*number, meters);
        /* Pairs with the acquire in pw_probe_link_drain. */
        atomic_store_explicit(&logs->logs.items[*number]->used_bytes, 0, memory_order_release);
    }
    if (request.kind == PW_PROBE_GOODBYE)
        pw_tracer_release(pw_meters_tracer(meters), process);
    reply(connection, NULL, 0);
}

static void serve_connection(pw_logs *logs, pw_meters *meters, int connection)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    pw_probe_request request = {0};
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.uid == geteuid() && recv(connection, &request, sizeof request, 0) == sizeof request &&
        tgkill(peer.pid, (pid_t)request.thread_id, 0) == 0)
        answer(logs, meters, connection, peer.pid, request);
    pw_map_remove(&logs->connections, (uint64_t)connection);
    close(connection);
}

/* Never blocks: a thread may be stopped between connecting and sending. */
void pw_logs_serve(pw_logs *logs, pw_meters *meters)
{
    struct epoll_event ready;
    if (epoll_wait(logs->waiter, &ready, 1, 0) != 1)
        return;
    if (ready.data.fd != logs->listener) {
        serve_connection(logs, meters, ready.data.fd);
        return;
    }
    int connection = accept4(logs->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection >= 0 && wait_for(logs, connection))
        pw_map_put(&logs->connections, (uint64_t)connection, 0);
    else if (connection >= 0)
        close(connection);
}

static void stop_listening(pw_logs *logs)
{
    pw_map_entry connection;
    for (size_t at = 0; pw_map_next(&logs->connections, &at, &connection);)
        close((int)connection.key);
    pw_map_free(&logs->connections);
    if (logs->listener >= 0)
        close(logs->listener);
    if (logs->waiter >= 0)
        close(logs->waiter);
}

void pw_logs_finish(pw_logs *logs, bool warn)
{
    if (!logs)
        return;
    for (uint32_t number = 0; number < logs->logs.count; number++)
        if (logs->logs.items[number])
            close_log(logs, number);
    for (size_t i = 0; i < logs->builder.events->count; i++) {
        pw_column *column = &logs->builder.profile->columns.items[logs->builder.events->items[i]];
        column->total -= PW_MIN(logs->overheads[i], column->total);
    }
    pw_replay_finish(logs->replay, logs->builder.profile->end_ns, warn);
    pw_builder_finish(&logs->builder);
    if (logs->refusal.code)
        pw_warn("some regions or tasks were not counted: %s", logs->refusal.message);
    stop_listening(logs);
    pw_replay_destroy(logs->replay);
    pw_array_free(&logs->logs);
    pw_map_free(&logs->numbers);
    pw_buffer_free(&logs->notes);
    free(logs->overheads);
    free(logs->variable);
    free(logs);
}
