/* The perf_event_open system call, and the meaning of its errors. */
#include "base/system/perf_event.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system/system_files.h"

static bool is_fatal;

/* A seccomp filter may kill for the call, as systemd's do by default. So a child tries it, which
 * sends no SIGCHLD and leaves no core file. */
static void try_in_child(void)
{
    long child = prctl(PR_GET_SECCOMP) > 0 ? syscall(SYS_clone, 0, NULL, NULL, NULL, 0) : -1;
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
        syscall(SYS_exit_group, 0);
    }
    int status = 0;
    while (child > 0 && waitpid((pid_t)child, &status, __WALL) < 0 && errno == EINTR) {
    }
    is_fatal = status != 0;
}

int pw_perf_open(struct perf_event_attr attributes, int thread, int cpu, int leader)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_in_child);
    if (is_fatal) {
        errno = EPERM;
        return -1;
    }
    attributes.size = sizeof attributes;
    return (int)syscall(SYS_perf_event_open, &attributes, thread, cpu, leader,
                        PERF_FLAG_FD_CLOEXEC);
}

int pw_perf_try(struct perf_event_attr attributes)
{
    attributes.disabled = 1;
    int descriptor = pw_perf_open(attributes, 0, -1, -1);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return 0;
}

static char *explain_denial(const struct perf_event_attr *attributes, int refusal, char **fix)
{
    int needed = attributes->exclude_kernel ? 2 : 1;
    int paranoia = (int)pw_system_integer(needed, "/proc/sys/kernel/perf_event_paranoid");
    if (refusal != ENOSYS && paranoia > needed && geteuid() != 0) {
        *fix = pw_format("sudo sysctl kernel.perf_event_paranoid=%d", needed);
        return pw_format("kernel.perf_event_paranoid is %d", paranoia);
    }
    bool is_filtered = prctl(PR_GET_SECCOMP) > 0;
    if (refusal == ENOSYS && !is_filtered)
        return pw_strdup("this kernel has no perf events");
    *fix = pw_strdup("docker run --cap-add PERFMON ...");
    return pw_strdup(is_filtered
                         ? "a seccomp filter, such as a container's, refuses perf_event_open"
                         : "the system forbids it, as a container may");
}

static const char *explain_breakpoint(const struct perf_event_attr *attributes, int refusal)
{
    if (refusal == ENOSPC)
        return "every hardware breakpoint is in use, perhaps by a debugger";
    if (refusal != EINVAL && refusal != EOPNOTSUPP)
        return "this machine has no hardware breakpoints";
    if (attributes->bp_type == HW_BREAKPOINT_R)
        return "this processor cannot watch reads alone; use :rw";
    if (attributes->bp_type & HW_BREAKPOINT_X)
        return "an execution breakpoint takes no length, and neither r nor w";
    return "the length must be 1, 2, 4 or 8 bytes, and the address a multiple of it";
}

char *pw_perf_refusal_cause(const struct perf_event_attr *attributes, int refusal, char **fix)
{
    uint32_t type = attributes->type;
    *fix = NULL;
    if (refusal == EACCES || refusal == EPERM || refusal == ENOSYS)
        return explain_denial(attributes, refusal, fix);
    if (refusal == EMFILE || refusal == ENFILE) {
        *fix = pw_strdup("ulimit -n 65536");
        return pw_strdup("too many files are open");
    }
    if (type == PERF_TYPE_BREAKPOINT)
        return pw_strdup(explain_breakpoint(attributes, refusal));
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return pw_strdup("this processor or virtual machine has no such event");
    return pw_format("the kernel will not measure it for one program (%s)", strerror(refusal));
}

char *pw_perf_explain(const struct perf_event_attr *attributes, int refusal)
{
    char *fix;
    char *cause = pw_perf_refusal_cause(attributes, refusal, &fix);
    char *text = fix ? pw_format("%s; allow it with `%s`", cause, fix) : pw_strdup(cause);
    free(cause);
    free(fix);
    return text;
}

bool pw_fail_perf_refused(pw_error *error, const struct perf_event_attr *attributes, int refusal)
{
    char *text = pw_perf_explain(attributes, refusal);
    pw_error_set(error, PW_ERROR_SYSTEM, "%s", text);
    free(text);
    return false;
}
