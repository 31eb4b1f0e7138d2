/* Counts the children that crashed. Only their parent is told, and a shell may not pass that on, as
 * from the start of a pipeline. */
#include "inject/agent/agent.h"

#include <sys/resource.h>
#include <sys/wait.h>

static void note_fatal_signal(int number)
{
    bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
                    number == SIGABRT || number == SIGSYS || number == SIGTRAP;
    if (is_crash && pw_agent.attached)
        pw_agent.channel.shared->crashed_children++; /* a statistic: it orders nothing */
}

/* `status` is NULL if the parent takes no interest. */
static pid_t note_status(pid_t child, const int *status)
{
    if (child > 0 && status != NULL && WIFSIGNALED(*status))
        note_fatal_signal(WTERMSIG(*status));
    return child;
}

PW_AGENT_EXPORT pid_t wait(int *stat_loc)
{
    return note_status(PW_AGENT_NEXT(wait)(stat_loc), stat_loc);
}

PW_AGENT_EXPORT pid_t waitpid(pid_t pid, int *stat_loc, int options)
{
    return note_status(PW_AGENT_NEXT(waitpid)(pid, stat_loc, options), stat_loc);
}

PW_AGENT_EXPORT pid_t wait3(int *stat_loc, int options, struct rusage *usage)
{
    return note_status(PW_AGENT_NEXT(wait3)(stat_loc, options, usage), stat_loc);
}

PW_AGENT_EXPORT pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
    return note_status(PW_AGENT_NEXT(wait4)(pid, stat_loc, options, usage), stat_loc);
}

PW_AGENT_EXPORT int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options)
{
    int result = PW_AGENT_NEXT(waitid)(idtype, id, infop, options);
    if (result == 0 && infop != NULL && (options & WNOWAIT) == 0 &&
        (infop->si_code == CLD_KILLED || infop->si_code == CLD_DUMPED))
        note_fatal_signal(infop->si_status);
    return result;
}
