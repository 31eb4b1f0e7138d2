/* Follows a build's processes from exec to exec. A compiler is let go once it has been seen, so it
 * runs at full speed, and the calls that it makes itself are left alone. */
#include "act/experiment/compilers/watch.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "act/experiment/process/x86.h"
#include "base/files/files.h"
#include "base/system/clock.h"
#include "base/system/interrupts.h"

enum {
    TIME_CHECK_MS = 50,
    TRACE_OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                    PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL,
};

typedef struct watcher {
    const pw_compiler_changes *changes;
    pw_buffer *packed;
    pw_error *error;
} watcher;

static const char *read_process_link(pid_t process, const char *name, pw_arena *storage)
{
    char *target = PW_ARENA_NEW(storage, char, PATH_MAX);
    const char *link = pw_arena_format(storage, "/proc/%d/%s", process, name);
    return readlink(link, target, PATH_MAX - 1) > 0 ? target : "";
}

static const char **read_process_words(pid_t process, const char *name, pw_arena *storage)
{
    pw_buffer bytes = {0};
    pw_read_file(pw_arena_format(storage, "/proc/%d/%s", process, name), &bytes, NULL);
    const char *text = pw_buffer_text(&bytes);
    const char **words = PW_ARENA_NEW(storage, const char *, bytes.size + 1);
    for (size_t at = 0, count = 0; at < bytes.size; at += strlen(text + at) + 1)
        words[count++] = pw_arena_strdup(storage, text + at);
    pw_buffer_free(&bytes);
    return words;
}

static bool take_compiler_call(const watcher *watch, pid_t process, const char *program,
                               pw_arena *storage)
{
    const char **words = read_process_words(process, "cmdline", storage);
    if (!words[0]) /* It has just been killed. */
        return true;
    pw_observed_call call = {program, read_process_link(process, "cwd", storage)};
    pw_observed_call_set_arguments(&call, words, read_process_words(process, "environ", storage),
                                   storage);
    pw_observed_call_pack(&call, watch->packed);
    const char **changed = pw_change_compiler_call(&call, words, watch->changes, &program, storage);
    return !changed || pw_redirect_exec(process, program, changed) ||
           pw_fail_errno(watch->error, "cannot add flags to a call of %s", call.program);
}

static bool resume_after_exec(const watcher *watch, pid_t process)
{
    pw_arena storage = {0};
    const char *program = read_process_link(process, "exe", &storage);
    bool is_compiler = pw_is_compiler(program);
    bool resumed = !is_compiler || take_compiler_call(watch, process, program, &storage);
    if (resumed)
        ptrace(is_compiler ? PTRACE_DETACH : PTRACE_CONT, process, 0L, 0L);
    pw_arena_free(&storage);
    return resumed;
}

static bool resume(const watcher *watch, pid_t thread, int status)
{
    int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC)
        return resume_after_exec(watch, thread);
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
        ptrace(PTRACE_LISTEN, thread, 0L, 0L); /* Job control stopped it, and will continue it. */
    else
        ptrace(PTRACE_CONT, thread, 0L, event ? 0L : (long)WSTOPSIG(status));
    return true;
}

static bool follow(const watcher *watch, pid_t root, int64_t limit_ns, pw_outcome *outcome)
{
    int64_t start_ns = pw_now_ns();
    outcome->ending = PW_ENDED_AT_TIME_LIMIT;
    while (!pw_interruption() && (!limit_ns || outcome->elapsed_ns < limit_ns)) {
        int status = 0;
        pid_t thread = waitpid(-1, &status, WNOHANG | __WALL);
        if (thread <= 0) {
            poll(&(struct pollfd){pw_signal_descriptor(), POLLIN, 0}, 1, TIME_CHECK_MS);
            pw_take_signals();
        }
        outcome->elapsed_ns = pw_now_ns() - start_ns;
        if (thread > 0 && WIFSTOPPED(status)) {
            if (!resume(watch, thread, status))
                return false;
        } else if (thread == root) {
            outcome->ending = WIFSIGNALED(status) ? PW_ENDED_BY_SIGNAL : PW_ENDED_BY_EXIT;
            outcome->status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
            break;
        }
    }
    return true;
}

bool pw_watch_build(const pw_step *step, const pw_child_options *launch, pw_buffer *packed,
                    pw_outcome *outcome, pw_error *error)
{
    pw_child child;
    if (!pw_child_prepare(&child, launch, error))
        return false;
    if (ptrace(PTRACE_SEIZE, child.process, 0L, (long)TRACE_OPTIONS) != 0) {
        pw_error_set_errno(error, "cannot watch the build's compiler calls, which needs ptrace "
                                  "(kernel.yama.ptrace_scope at most 1, and no other tracer)");
        pw_child_cancel(&child);
        return false;
    }
    pw_child_release(&child);
    watcher watch = {step->compilers, packed, error};
    bool followed = follow(&watch, child.process, step->time_limit_ns, outcome);
    pw_child_signal(&child, SIGKILL);
    if (!pw_child_confirm_start(&child, &outcome->problem))
        outcome->ending = PW_ENDED_UNSTARTED;
    return followed;
}
