/* fork and exec, with a gate between them. */
#include "base/system/child.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers/words.h"

enum {
    GRACE_US = 100 * 1000
};

static struct rlimit original_descriptor_limit;

void pw_raise_descriptor_limit(void)
{
    struct rlimit *original = &original_descriptor_limit;
    if (original->rlim_max == 0 && getrlimit(RLIMIT_NOFILE, original) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){original->rlim_max, original->rlim_max});
}

static bool is_overridden(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

static pw_words child_environment(const char *const *changes)
{
    pw_words variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!is_overridden(*variable, changes))
            pw_array_push(&variables, *variable);
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            pw_array_push(&variables, *changes);
    pw_array_push(&variables, NULL);
    return variables;
}

static bool set_up_child(const pw_child_options *options)
{
    if (options->isolated) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    for (int target = 0; target < 3; target++)
        if (options->descriptors[target] > 0 && dup2(options->descriptors[target], target) < 0)
            return false;
    if (original_descriptor_limit.rlim_max != 0)
        setrlimit(RLIMIT_NOFILE, &original_descriptor_limit);
    return !options->folder || chdir(options->folder) == 0;
}

/* The parent may have threads, so this allocates nothing. */
static _Noreturn void run_child(const pw_child_options *options, const pw_words *environment,
                                int gate)
{
    int cause = set_up_child(options) ? 0 : errno;
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1 && cause == 0) {
        if (options->signals) {
            sigaction(SIGCHLD, &options->signals->child_action, NULL);
            sigprocmask(SIG_SETMASK, &options->signals->mask, NULL);
        }
        environ = (char **)environment->items;
        execvp(options->arguments[0], (char *const *)options->arguments);
        cause = errno;
    }
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(127);
}

bool pw_child_prepare(pw_child *child, const pw_child_options *options, pw_error *error)
{
    const char *name = options->arguments[0];
    int ends[2];
    *child = (pw_child){0};
    pw_words environment = child_environment(options->environment);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        pw_error_set_errno(error, "cannot start %s", name);
        pw_array_free(&environment);
        return false;
    }
    pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        run_child(options, &environment, ends[1]);
    }
    if (process < 0) {
        pw_error_set_errno(error, "cannot start %s", name);
        close(ends[0]);
    } else {
        *child = (pw_child){process, options->isolated, ends[0], name};
        if (options->isolated)
            setpgid(process, process);
    }
    close(ends[1]);
    pw_array_free(&environment);
    return process > 0;
}

void pw_child_release(const pw_child *child)
{
    send(child->gate, "", 1, MSG_NOSIGNAL);
}

bool pw_child_confirm_start(pw_child *child, pw_error *error)
{
    int cause = 0;
    ssize_t size = TEMP_FAILURE_RETRY(recv(child->gate, &cause, sizeof cause, MSG_WAITALL));
    close(child->gate);
    child->gate = -1;
    if (size != sizeof cause)
        return true;
    if (cause == ENOENT && strchr(child->name, '/') && access(child->name, X_OK) == 0)
        return pw_fail(error, PW_ERROR_NOT_FOUND,
                       "cannot run %s: the interpreter or loader that it names does not exist",
                       child->name);
    errno = cause;
    return pw_fail_errno(error, "cannot run %s", child->name);
}

void pw_child_cancel(pw_child *child)
{
    if (child->process == 0 || child->gate < 0)
        return;
    kill(child->process, SIGKILL);
    close(child->gate);
    TEMP_FAILURE_RETRY(waitpid(child->process, NULL, 0));
    *child = (pw_child){0};
}

bool pw_child_has_ended(pid_t process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

void pw_child_signal(const pw_child *child, int signal_number)
{
    if (signal_number == SIGKILL && child->isolated && !pw_child_has_ended(child->process)) {
        kill(-child->process, SIGTERM);
        usleep(GRACE_US);
    }
    kill(child->isolated ? -child->process : child->process, signal_number);
}
