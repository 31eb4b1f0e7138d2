/* Keeps a command from other programs. A database would carry out a run's requests again in every
 * trial, and a build server would write to the user's files. */
#include <errno.h>
#include <glob.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "act/experiment/sandbox/sandbox.h"
#include "base/files/files.h"
#include "base/text/strings.h"

/* The C library asks the first three for the names of users, and CUDA needs the last. */
static bool only_answers(const char *socket_path)
{
    static const char *const services[] = {"/nscd/", "/sss/", "/systemd/userdb/", "/nvidia"};
    for (size_t i = 0; i < PW_COUNT_OF(services); i++)
        if (strstr(socket_path, services[i]))
            return true;
    return false;
}

static void hide_socket(const char *path)
{
    struct stat status;
    if (!only_answers(path) && stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        mount("/dev/null", path, NULL, MS_BIND, NULL);
}

/* A socket with a path can be reached from any network namespace. The kernel's list lacks those
 * that a container has been given from outside. */
static void hide_sockets(void)
{
    pw_buffer table = {0};
    pw_read_file("/proc/self/net/unix", &table, NULL);
    for (char *rest = pw_buffer_text(&table), *line; (line = strsep(&rest, "\n"));) {
        const char *path = strstr(line, " /");
        if (path)
            hide_socket(path + 1);
    }
    pw_buffer_free(&table);
    glob_t given = {0};
    glob("/run/{,*/}*.sock", GLOB_BRACE | GLOB_NOSORT, NULL, &given);
    for (size_t i = 0; i < given.gl_pathc; i++)
        hide_socket(given.gl_pathv[i]);
    globfree(&given);
}

static bool start_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0)
        return false;
    bool started = ioctl(control, SIOCSIFFLAGS, &request) == 0;
    close(control);
    return started;
}

bool pw_leave_network(pw_error *error)
{
    hide_sockets();
    return (unshare(CLONE_NEWNET) == 0 && start_loopback()) ||
           pw_fail_errno(error, "cannot make a network namespace");
}

int pw_judge_connection(const struct sockaddr_un *address, const char *folder)
{
    if (address->sun_family == AF_INET || address->sun_family == AF_INET6)
        return ENETUNREACH;
    const char *path = address->sun_path;
    bool is_outside = address->sun_family == AF_UNIX && *path == '/' && !pw_is_within(folder, path);
    return is_outside && !only_answers(path) ? ECONNREFUSED : 0;
}
