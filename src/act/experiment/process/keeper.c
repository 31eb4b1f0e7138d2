/* Forks a keeper, and has it adopt and end the processes that its job leaves behind. */
#include "act/experiment/process/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/system/interrupts.h"

enum {
    READ_BYTES = 64 * 1024,
    INTERRUPTION_CHECK_MS = 100,
};

/* What a keeper sends before the job's reply. */
typedef struct report {
    bool succeeded;
    pw_error error;
} report;

/* /proc/PID/stat reads "PID (NAME) STATE PARENT ...", and a name may hold anything. */
static bool kill_if_child(const char *stat_path)
{
    pw_buffer text = {0};
    pw_read_file(stat_path, &text, NULL);
    const char *name_end = strrchr(pw_buffer_text(&text), ')');
    bool killed = name_end && strtol(name_end + strlen(") S"), NULL, 10) == getpid() &&
                  kill((pid_t)strtol(text.bytes, NULL, 10), SIGKILL) == 0;
    pw_buffer_free(&text);
    return killed;
}

static bool kill_children(void)
{
    glob_t found = {0};
    bool killed = false;
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        killed |= kill_if_child(found.gl_pathv[i]);
    globfree(&found);
    return killed;
}

/* The children of each process that dies become the keeper's, and die in the next round. */
static void end_descendants(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
        if (reaped > 0)
            continue;
        if (!kill_children())
            return;
        waitpid(-1, NULL, __WALL);
    }
}

/* Even where it was ignored. An interrupted parent may be sending it already, so it is held back
 * while it would be fatal. */
static void catch_termination(void)
{
    sigset_t termination;
    sigset_t before;
    sigemptyset(&termination);
    sigaddset(&termination, SIGTERM);
    sigprocmask(SIG_BLOCK, &termination, &before);
    signal(SIGTERM, SIG_DFL);
    pw_catch_interrupts();
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static _Noreturn void keep(pw_keeper_job *job, const void *state, pid_t parent, int channel)
{
    /* Its own session and name spare it from a signal that is meant for all of the command. */
    setsid();
    prctl(PR_SET_NAME, "pw-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    catch_termination();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    report result = {0};
    pw_buffer reply = {0};
    result.succeeded = getppid() == parent && job(state, &reply, &result.error);
    end_descendants();
    if (pw_write_all(channel, &result, sizeof result))
        pw_write_all(channel, reply.bytes, reply.size);
    _exit(0);
}

static void listen_to(pid_t keeper, int channel, pw_buffer *received)
{
    for (;;) {
        if (pw_interruption())
            kill(keeper, SIGTERM);
        if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, INTERRUPTION_CHECK_MS) <= 0)
            continue;
        char *room = pw_buffer_room(received, READ_BYTES);
        ssize_t size = TEMP_FAILURE_RETRY(read(channel, room, READ_BYTES));
        if (size <= 0)
            return;
        received->size += (size_t)size;
    }
}

static bool unpack(const pw_buffer *received, pw_buffer *reply, pw_error *error)
{
    report result;
    if (received->size < sizeof result)
        return pw_fail(error, PW_ERROR_SYSTEM, "the process that ran the command was killed");
    memcpy(&result, received->bytes, sizeof result);
    if (!result.succeeded)
        return pw_fail(error, result.error.code, "%s", result.error.message);
    if (reply)
        pw_buffer_add(reply, received->bytes + sizeof result, received->size - sizeof result);
    return true;
}

bool pw_keeper_start(pw_keeper *keeper, pw_keeper_job *job, const void *state, pw_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return pw_fail_errno(error, "cannot start a process");
    pid_t parent = getpid();
    *keeper = (pw_keeper){fork(), ends[0]};
    if (keeper->process == 0) {
        close(ends[0]);
        keep(job, state, parent, ends[1]);
    }
    bool started = keeper->process > 0 || pw_fail_errno(error, "cannot start a process");
    close(ends[1]);
    if (!started)
        close(ends[0]);
    return started;
}

bool pw_keeper_finish(const pw_keeper *keeper, pw_buffer *reply, pw_error *error)
{
    pw_buffer received = {0};
    listen_to(keeper->process, keeper->channel, &received);
    TEMP_FAILURE_RETRY(waitpid(keeper->process, NULL, 0));
    close(keeper->channel);
    bool succeeded = unpack(&received, reply, error);
    pw_buffer_free(&received);
    return succeeded;
}

bool pw_keeper_run(pw_keeper_job *job, const void *state, pw_buffer *reply, pw_error *error)
{
    pw_keeper keeper;
    return pw_keeper_start(&keeper, job, state, error) && pw_keeper_finish(&keeper, reply, error);
}
