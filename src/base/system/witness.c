/* The idle process that reports which signals reached it. */
#include "base/system/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_NAME "pw-witness"

/* Whoever signals the command by its name must not hit the witness, and so silence the signal. */
static void take_another_name(void)
{
    char command[4096];
    size_t size = 0;
    int descriptor = open("/proc/self/cmdline", O_RDONLY);
    for (ssize_t got; (got = read(descriptor, command, sizeof command)) > 0;)
        size += (size_t)got;
    close(descriptor);
    /* The arguments lie one after another, from the program's name. */
    if (size > sizeof WITNESS_NAME && strcmp(program_invocation_name, "") != 0) {
        memset(program_invocation_name, 0, size);
        memcpy(program_invocation_name, WITNESS_NAME, sizeof WITNESS_NAME);
    }
    prctl(PR_SET_NAME, WITNESS_NAME);
}

static _Noreturn void serve(int socket, const sigset_t *signals)
{
    /* It must hold no pipe open for whoever waits for the end of the output. */
    dup2(socket, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    take_another_name();
    char question;
    while (read(STDIN_FILENO, &question, 1) == 1) {
        unsigned seen[NSIG] = {0};
        for (int number; (number = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
            seen[number]++;
        send(STDIN_FILENO, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void pw_witness_start(pw_witness *witness, const sigset_t *signals)
{
    int ends[2];
    *witness = (pw_witness){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    int pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1], signals);
    }
    close(ends[1]);
    if (pid > 0)
        *witness = (pw_witness){pid, ends[0]};
    else
        close(ends[0]);
}

void pw_witness_ask(const pw_witness *witness, unsigned seen[NSIG])
{
    unsigned answer[NSIG];
    if (witness->pid != 0 && send(witness->socket, "", 1, MSG_NOSIGNAL) == 1 &&
        recv(witness->socket, &answer, sizeof answer, MSG_WAITALL) == sizeof answer)
        for (int number = 0; number < NSIG; number++)
            seen[number] += answer[number];
}

void pw_witness_stop(pw_witness *witness)
{
    if (witness->pid == 0)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    *witness = (pw_witness){0};
}
