/* Runs another program to its end. */
#include "base/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers/words.h"
#include "base/files/files.h"
#include "base/ledger.h"
#include "base/system/child.h"
#include "base/system/clock.h"

enum {
    READ_BYTES = 64 * 1024,
    POLL_MS_WITHOUT_PIDFD = 2,
    LONGEST_POLL_MS = 1000,
};

static bool ends_before(pid_t child, int64_t deadline_ns)
{
    struct pollfd ending = {.fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN};
    int64_t longest_ms = ending.fd < 0 ? POLL_MS_WITHOUT_PIDFD : LONGEST_POLL_MS;
    while (!pw_child_has_ended(child) && pw_now_ns() < deadline_ns) {
        int64_t left_ms = (deadline_ns - pw_now_ns()) / 1000000;
        poll(&ending, 1, (int)PW_MIN(PW_MAX(left_ms, 1), longest_ms));
    }
    if (ending.fd >= 0)
        close(ending.fd);
    return pw_child_has_ended(child);
}

static void wait_for(pid_t child, int64_t started_ns, int64_t limit_ns, pw_process_result *result)
{
    result->timed_out = limit_ns && !ends_before(child, started_ns + limit_ns);
    if (result->timed_out) {
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    result->elapsed_ns = pw_now_ns() - started_ns;
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Output is captured in memory files, which unlike pipes never fill up or outlive the program. */
static int open_capture(void)
{
    int descriptor = pw_hold_descriptor(memfd_create("captured", MFD_CLOEXEC));
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    return descriptor;
}

static void collect(int descriptor, pw_buffer *contents)
{
    if (descriptor < 0)
        return;
    ssize_t size;
    for (off_t offset = 0;
         (size = pread(descriptor, pw_buffer_room(contents, READ_BYTES), READ_BYTES, offset)) > 0;
         offset += size)
        contents->size += (size_t)size;
    close(descriptor);
}

static bool run_to_end(const pw_child_options *options, int64_t limit_ns, pw_process_result *result,
                       pw_error *error)
{
    pw_child child;
    if (!pw_child_prepare(&child, options, error))
        return false;
    int64_t started_ns = pw_now_ns();
    pw_child_release(&child);
    wait_for(child.process, started_ns, limit_ns, result);
    return pw_child_confirm_start(&child, error);
}

static bool run_and_capture(const pw_process_options *options, pw_process_result *result,
                            pw_error *error)
{
    const char *input_path = options->input_path ? options->input_path : "/dev/null";
    int input = pw_hold_descriptor(open(input_path, O_RDONLY | O_CLOEXEC));
    if (input < 0)
        return pw_fail_errno(error, "cannot run %s: cannot read %s", options->arguments[0],
                             input_path);
    bool shares_output = options->errors == options->output;
    int output = options->output ? open_capture() : -1;
    int errors = options->errors && !shares_output ? open_capture() : -1;
    pw_child_options child = {.arguments = options->arguments,
                              .environment = options->environment,
                              .folder = options->folder,
                              .descriptors = {input, output, shares_output ? output : errors},
                              .isolated = options->time_limit_ns != 0};
    bool started = run_to_end(&child, options->time_limit_ns, result, error);
    close(input);
    collect(output, options->output);
    collect(errors, options->errors);
    return started;
}

bool pw_process_run(const pw_process_options *options, pw_process_result *result, pw_error *error)
{
    *result = (pw_process_result){0};
    char *scratch = options->makes_no_files ? NULL : pw_make_scratch_folder(NULL);
    if (!scratch)
        return run_and_capture(options, result, error);
    char *setting = pw_format("TMPDIR=%s", scratch);
    pw_words environment = {0};
    pw_add_words(&environment, options->environment);
    pw_array_push(&environment, setting);
    pw_array_push(&environment, NULL);
    pw_process_options confined = *options;
    confined.environment = environment.items;
    bool started = run_and_capture(&confined, result, error);
    pw_array_free(&environment);
    free(setting);
    pw_remove_tree(scratch);
    free(scratch);
    return started;
}

static bool is_program(const char *path)
{
    return access(path, X_OK) == 0 && !pw_is_folder(path);
}

char *pw_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? pw_strdup(name) : NULL;
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/usr/local/bin:/usr/bin:/bin";
    for (;;) {
        int length = (int)strcspn(folders, ":");
        char *path = pw_format("%.*s/%s", length ? length : 1, length ? folders : ".", name);
        if (is_program(path))
            return path;
        free(path);
        if (!folders[length])
            return NULL;
        folders += length + 1;
    }
}

char *pw_require_program(const char *command, pw_error *error)
{
    if (!strchr(command, '/')) {
        char *path = pw_find_program(command);
        if (!path && access(command, X_OK) == 0 && !pw_is_folder(command))
            pw_error_set(error, PW_ERROR_NOT_FOUND, "%s: command not found; did you mean ./%s?",
                         command, command);
        else if (!path)
            pw_error_set(error, PW_ERROR_NOT_FOUND, "%s: command not found on PATH", command);
        return path;
    }
    errno = EISDIR;
    if (!pw_is_folder(command) && access(command, X_OK) == 0)
        return pw_strdup(command);
    int cause = errno;
    const char *fix = cause == EACCES
                          ? "make it executable with `chmod +x`, or name its interpreter"
                          : "check the path of the program";
    pw_error_set(error, cause == ENOENT ? PW_ERROR_NOT_FOUND : PW_ERROR_SYSTEM,
                 "cannot run %s: %s; %s", command, strerror(cause), fix);
    return NULL;
}
