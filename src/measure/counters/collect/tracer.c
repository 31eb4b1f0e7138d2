/* The use of ptrace: seize, follow new threads, pass signals through, and let go. */
#include "measure/counters/collect/tracer.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/clock.h"

/* A thread in uninterruptible sleep, such as the parent in a vfork, cannot stop. It runs nothing
 * meanwhile and stops when it wakes, so there is no need to wait for it for long. */
enum {
    STOP_PATIENCE_NS = 500 * 1000 * 1000
};

struct pw_wait_report {
    pid_t thread;
    int status;
};

typedef PW_ARRAY(pid_t) id_list;

/* The bare system call, since the C library's wrapper wants its numbers as pointers. */
static bool trace(int request, pid_t thread, long data)
{
    return syscall(SYS_ptrace, request, thread, 0, data) == 0;
}

static void list_numbered(const char *folder, id_list *ids)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id > 0)
            pw_array_push(ids, (pid_t)id);
    }
    if (listing)
        closedir(listing);
}

static void list_threads(pid_t process, id_list *threads)
{
    char folder[64];
    snprintf(folder, sizeof folder, "/proc/%d/task", process);
    list_numbered(folder, threads);
}

static pid_t parent_of(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    pw_buffer text = {0};
    const char *name_end =
        pw_read_file(path, &text, NULL) ? strrchr(pw_buffer_text(&text), ')') : NULL;
    pid_t parent = name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
    pw_buffer_free(&text);
    return parent;
}

static void list_tree_threads(pid_t root, id_list *threads)
{
    id_list processes = {0};
    list_numbered("/proc", &processes);
    pw_map parents = {0};
    PW_EACH (process, &processes)
        pw_map_put(&parents, (uint64_t)*process, (uint64_t)parent_of(*process));
    PW_EACH (process, &processes) {
        uint64_t ancestor = (uint64_t)*process;
        for (size_t steps = 0; ancestor && ancestor != (uint64_t)root && steps < 1000; steps++)
            ancestor = pw_map_get(&parents, ancestor, 0);
        if (ancestor == (uint64_t)root)
            list_threads(*process, threads);
    }
    pw_map_free(&parents);
    pw_array_free(&processes);
}

/* Waits for the thread's next report, up to a deadline. */
static bool await(pid_t thread, int64_t deadline_ns, int *status)
{
    pid_t reported = 0;
    while ((reported = waitpid(thread, status, __WALL | WNOHANG)) == 0 && pw_now_ns() < deadline_ns)
        usleep(100);
    return reported == thread;
}

static bool seize_thread(pw_tracer *tracer, pid_t thread)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (!trace(PTRACE_SEIZE, thread, options))
        return false;
    trace(PTRACE_INTERRUPT, thread, 0);
    pw_map_put(&tracer->threads, (uint64_t)thread, false);
    return true;
}

static void await_stop(pw_tracer *tracer, pid_t thread, int64_t deadline_ns)
{
    int status = 0;
    if (await(thread, deadline_ns, &status))
        pw_array_push(&tracer->postponed, (struct pw_wait_report){thread, status});
}

/* Returns how many were new. */
static size_t seize_tree_once(pw_tracer *tracer, pid_t root)
{
    id_list threads = {0};
    list_tree_threads(root, &threads);
    size_t seized = 0;
    PW_EACH (thread, &threads)
        if (!pw_map_find(&tracer->threads, (uint64_t)*thread) && seize_thread(tracer, *thread))
            threads.items[seized++] = *thread;
    int64_t deadline_ns = pw_now_ns() + STOP_PATIENCE_NS;
    for (size_t i = 0; i < seized; i++)
        await_stop(tracer, threads.items[i], deadline_ns);
    pw_array_free(&threads);
    return seized;
}

static void announce(pw_tracer *tracer, pid_t thread)
{
    uint64_t *announced = pw_map_slot(&tracer->threads, (uint64_t)thread, NULL);
    if (!*announced) {
        *announced = true;
        tracer->thread_begins(tracer->context, thread);
    }
}

bool pw_tracer_seize(pw_tracer *tracer, pid_t root, void (*while_stopped)(void *context))
{
    if (!seize_thread(tracer, root))
        return false;
    await_stop(tracer, root, pw_now_ns() + STOP_PATIENCE_NS);
    while (seize_tree_once(tracer, root) > 0)
        continue;
    while_stopped(tracer->context);
    pw_map_entry entry;
    for (size_t at = 0; pw_map_next(&tracer->threads, &at, &entry);) {
        *pw_map_find(&tracer->threads, entry.key) = true;
        tracer->thread_begins(tracer->context, (pid_t)entry.key);
    }
    return true;
}

/* The signal that a stopped thread was about to receive, or 0 if the stop was only for us. */
static int pending_signal(int status)
{
    return status >> 16 ? 0 : WSTOPSIG(status);
}

/* The signal that has stopped the thread's whole process, or 0. */
static int job_control_signal(int status)
{
    return status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP ? WSTOPSIG(status) : 0;
}

static void deal_with(pw_tracer *tracer, struct pw_wait_report report)
{
    if (!WIFSTOPPED(report.status)) {
        if (pw_map_remove(&tracer->threads, (uint64_t)report.thread))
            tracer->thread_ends(tracer->context, report.thread);
        return;
    }
    announce(tracer, report.thread);
    if (job_control_signal(report.status))
        trace(PTRACE_LISTEN, report.thread, 0);
    else
        trace(PTRACE_CONT, report.thread, pending_signal(report.status));
}

static bool next_report(pw_tracer *tracer, pid_t root, struct pw_wait_report *report)
{
    if (tracer->postponed.count > 0) {
        *report = pw_array_pop(&tracer->postponed);
        return true;
    }
    report->thread = waitpid(tracer->threads.count ? -1 : root, &report->status, __WALL | WNOHANG);
    return report->thread > 0;
}

bool pw_tracer_reap(pw_tracer *tracer, pid_t root, int *status)
{
    bool ended = false;
    for (struct pw_wait_report report; next_report(tracer, root, &report);) {
        deal_with(tracer, report);
        if (report.thread == root)
            tracer->root_stop = job_control_signal(report.status);
        if (report.thread == root && !WIFSTOPPED(report.status)) {
            *status = report.status;
            ended = true;
        }
    }
    return ended;
}

void pw_tracer_release(pw_tracer *tracer, pid_t process)
{
    id_list threads = {0};
    pw_map_entry entry;
    for (size_t at = 0; pw_map_next(&tracer->threads, &at, &entry);) {
        pid_t thread = (pid_t)entry.key;
        if ((!process || tgkill(process, thread, 0) == 0) && trace(PTRACE_INTERRUPT, thread, 0))
            pw_array_push(&threads, thread);
    }
    int64_t deadline_ns = pw_now_ns() + STOP_PATIENCE_NS;
    PW_EACH (thread, &threads) {
        int status = 0;
        if (!await(*thread, deadline_ns, &status))
            continue;
        if (WIFSTOPPED(status) && trace(PTRACE_DETACH, *thread, pending_signal(status)))
            pw_map_remove(&tracer->threads, (uint64_t)*thread);
        else
            pw_array_push(&tracer->postponed, (struct pw_wait_report){*thread, status});
    }
    pw_array_free(&threads);
}

void pw_tracer_free(pw_tracer *tracer)
{
    pw_map_free(&tracer->threads);
    pw_array_free(&tracer->postponed);
}
