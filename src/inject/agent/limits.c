/* A program that lowers its own limits has not allowed for the agent's buffers and timers. Where
 * they would take much of what is left, they are given up, and the process is sampled from outside.
 */
#include "inject/agent/agent.h"
#include "inject/channel/reach.h"

#include <errno.h>
#include <sys/resource.h>

static void fit_within(int resource, uint64_t limit)
{
    bool is_tight =
        resource == RLIMIT_AS
            ? !pw_fits_address_limit(pw_channel_attached_bytes(&pw_agent.channel), limit)
            : pw_is_tight_limit(resource, limit);
    if (!is_tight || !pw_agent_is_own_process())
        return;
    int saved_errno = errno;
    if (resource != RLIMIT_SIGPENDING) {
        pw_gate_shut();
        pw_agent_give_up_memory(
            "a process limited its address space or data, which left no room for the "
            "profiler's memory; its later allocations, frees, waits and "
            "annotations are not in the run");
    } else if (pw_gate_enter()) {
        pw_agent_stand_down();
        pw_gate_leave();
    }
    errno = saved_errno;
}

PW_AGENT_EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    int result = PW_AGENT_NEXT(setrlimit)(resource, limit);
    if (result == 0)
        fit_within(resource, limit->rlim_cur);
    return result;
}

PW_AGENT_EXPORT int prlimit(pid_t pid, __rlimit_resource_t resource, const struct rlimit *limit,
                            struct rlimit *old)
{
    /* Only the kernel may be the first to read `limit`, unless it is about to write over it. */
    struct rlimit copy;
    if (limit != NULL && limit == old)
        limit = memcpy(&copy, limit, sizeof copy);
    int result = PW_AGENT_NEXT(prlimit)(pid, resource, limit, old);
    if (result == 0 && limit != NULL && (pid == 0 || pid == pw_agent.owner.pid))
        fit_within(resource, limit->rlim_cur);
    return result;
}

/* The names in a program that is built for large files. The types are the same. */
PW_AGENT_EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
    __attribute__((alias("setrlimit")));
PW_AGENT_EXPORT int prlimit64(pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *limit,
                              struct rlimit64 *old) __attribute__((alias("prlimit")));
