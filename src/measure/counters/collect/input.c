/* Rewinds a file, or feeds each run from a spool and then from our own pipe. */
#include "measure/counters/collect/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/files/temporary.h"

void pw_input_open(pw_repeated_input *input)
{
    struct stat about = {0};
    fstat(STDIN_FILENO, &about);
    *input = (pw_repeated_input){.start = -1, .spool = -1};
    if (S_ISREG(about.st_mode))
        input->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (!S_ISFIFO(about.st_mode) && !S_ISSOCK(about.st_mode))
        return;
    input->spool = pw_open_nameless_file(pw_temporary_folder());
    input->failure = input->spool < 0 ? errno : 0;
}

/* Waits for `descriptor` to be ready. False once the run has ended, since something that the
 * program left running may hold its pipe open for ever. */
static bool await(const pw_repeated_input *input, int descriptor, short readiness)
{
    struct pollfd waits[] = {{descriptor, readiness, 0}, {input->stop, POLLIN, 0}};
    return poll(waits, 2, -1) > 0 && !waits[1].revents;
}

static bool spool_more(pw_repeated_input *input)
{
    char bytes[16384];
    ssize_t got = await(input, STDIN_FILENO, POLLIN) ? read(STDIN_FILENO, bytes, sizeof bytes) : 0;
    if (got > 0 && !pw_write_all(input->spool, bytes, (size_t)got))
        input->failure = errno;
    return got > 0 && !input->failure;
}

static void *feed(void *argument)
{
    pw_repeated_input *input = argument;
    char bytes[PIPE_BUF]; /* so much fits a writable pipe without waiting */
    for (off_t at = 0; await(input, input->ends[1], POLLOUT);) {
        ssize_t got = pread(input->spool, bytes, sizeof bytes, at);
        if (got < 0 || (got == 0 && !spool_more(input)) ||
            !pw_write_all(input->ends[1], bytes, (size_t)got))
            break;
        at += got;
    }
    close(input->ends[1]);
    return NULL;
}

int pw_input_begin_run(pw_repeated_input *input)
{
    if (input->start >= 0)
        lseek(STDIN_FILENO, input->start, SEEK_SET);
    if (input->spool < 0 || pipe2(input->ends, O_CLOEXEC) != 0)
        return 0;
    input->stop = eventfd(0, EFD_CLOEXEC);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    input->feeding = input->stop >= 0 && pthread_create(&input->feeder, NULL, feed, input) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (input->feeding)
        return input->ends[0];
    close(input->ends[0]);
    close(input->ends[1]);
    close(input->stop);
    return 0;
}

void pw_input_end_run(pw_repeated_input *input)
{
    if (!input->feeding)
        return;
    eventfd_write(input->stop, 1);
    pthread_join(input->feeder, NULL);
    close(input->stop);
    close(input->ends[0]);
    input->feeding = false;
}

bool pw_input_check(const pw_repeated_input *input, pw_error *error)
{
    errno = input->failure;
    return !input->failure ||
           pw_fail_errno(error,
                         "cannot keep standard input for the later runs in %s (TMPDIR "
                         "chooses the folder; or give the input as a file)",
                         pw_temporary_folder());
}

void pw_input_close(pw_repeated_input *input)
{
    if (input->spool >= 0)
        close(input->spool);
}
