/* Carries the agent into every program that this one runs and that can take it, whatever
 * environment it is given, and hands the others over to the recorder.
 * This may run in the child of a vfork(), so it works on the stack and changes no state. */
#include "inject/agent/agent.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject/agent/mpi/launchers.h"
#include "inject/channel/reach.h"

#define PRELOAD "LD_PRELOAD="
#define RANK_PRELOAD PW_RANK_PRELOAD_VARIABLE "="

enum {
    MOST_CARRIED = 64
};

typedef enum launch_kind {
    BY_EXECVE,
    BY_EXECVPE,
    BY_EXECVEAT,
    BY_FEXECVE,
    BY_SPAWN,
    BY_SPAWN_ON_PATH,
} launch_kind;

typedef struct launch {
    launch_kind kind;
    const char *path;
    char *const *arguments;
    char *const *environment;
    int descriptor;
    int flags;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} launch;

static char *carried[MOST_CARRIED];
static size_t carried_count;
static const char *carried_preload = PRELOAD;
static const char *rank_preload = "";
static size_t most_export_bytes;

static size_t append_export(char *text, size_t size, const char *entry);

void pw_exec_start(void)
{
    char *entry = pw_agent.channel.shared->settings.environment;
    for (; *entry != '\0' && carried_count < MOST_CARRIED; entry += strlen(entry) + 1) {
        carried[carried_count++] = entry;
        if (strncmp(entry, PRELOAD, strlen(PRELOAD)) == 0)
            carried_preload = entry;
        if (strncmp(entry, RANK_PRELOAD, strlen(RANK_PRELOAD)) == 0)
            rank_preload = entry + strlen(RANK_PRELOAD);
        most_export_bytes = append_export(NULL, most_export_bytes, entry);
    }
}

/* The index of the variable that `entry` sets, or `count`. */
static size_t find_same_name(char *const *environment, size_t count, const char *entry)
{
    size_t name_size = strcspn(entry, "=") + 1;
    size_t i = 0;
    while (i < count && strncmp(environment[i], entry, name_size) != 0)
        i++;
    return i;
}

/* Takes libraries out of a list for LD_PRELOAD, in place. */
static void remove_preloads(char *list, const char *ours)
{
    for (char *found; *ours != '\0' && (found = strstr(list, ours)) != NULL;) {
        const char *rest = found + strlen(ours);
        if (found > list)
            found--;
        else if (*rest != '\0')
            rest++;
        memmove(found, rest, strlen(rest) + 1);
    }
}

void pw_exec_remove_preloads(char *list)
{
    if (list == NULL)
        return;
    remove_preloads(list, rank_preload);
    remove_preloads(list, carried_preload + strlen(PRELOAD));
}

/* The list has room for them. */
static void add_our_preloads(char *list)
{
    const char *ours = carried_preload + strlen(PRELOAD);
    if (pw_agent.channel.shared->settings.preloads_lead) {
        pw_exec_remove_preloads(list);
        size_t size = strlen(ours);
        memmove(list + size + 1, list, strlen(list) + 1);
        memcpy(list, ours, size);
        list[size] = list[size + 1] != '\0' ? ':' : '\0';
    } else if (strstr(list, ours) == NULL) {
        stpcpy(stpcpy(list + strlen(list), ":"), ours);
    }
}

static void announce_exec(void)
{
    if (pw_this_thread == NULL || pw_this_thread->is_on_call || !pw_agent_is_own_process() ||
        !pw_gate_enter())
        return;
    pw_sampler_settle(pw_this_thread);
    pw_launch_record record = {pw_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID), pw_agent.owner.pid};
    pw_agent_tell(PW_RECORD_LAUNCH, &record, sizeof record);
    pw_gate_leave();
}

static void mark_sampling(bool is_sampling)
{
    pw_agent_thread *thread = pw_agent_is_own_process() ? pw_this_thread : NULL;
    if (thread != NULL)
        pw_sampler_accept_calls(thread, is_sampling);
    if (thread != NULL && thread->sampler.kind != PW_SAMPLER_NONE)
        pw_channel_mark_sampling(&thread->samples, is_sampling, pw_agent_clock_ns(CLOCK_MONOTONIC));
}

/* In a sandbox the program cannot be looked at, and the recorder has taken over already. */
static pw_reach reach_of(const launch *request)
{
    if (!pw_gate_enter_unless_filtered())
        return PW_REACH_NONE;
    pw_channel_shared *channel = pw_agent.channel.shared;
    int saved_errno = errno;
    pw_reach reach;
    if (request->kind == BY_EXECVPE || request->kind == BY_SPAWN_ON_PATH)
        reach = pw_reach_on_path(channel, request->path);
    else if (request->kind == BY_EXECVEAT || request->kind == BY_FEXECVE)
        reach = pw_reach_of(channel, request->descriptor, request->path ? request->path : "");
    else
        reach = pw_reach_of(channel, AT_FDCWD, request->path);
    errno = saved_errno;
    pw_gate_leave();
    return reach;
}

static int call_libc(const launch *request, char *const *environment)
{
    switch (request->kind) {
    case BY_EXECVE:
        return PW_AGENT_NEXT(execve)(request->path, request->arguments, environment);
    case BY_EXECVPE:
        /* A library behind the agent may wrap only the usual one of the two, as fakechroot does. */
        if (environment == environ)
            return PW_AGENT_NEXT(execvp)(request->path, request->arguments);
        return PW_AGENT_NEXT(execvpe)(request->path, request->arguments, environment);
    case BY_EXECVEAT:
        return PW_AGENT_NEXT(execveat)(request->descriptor, request->path, request->arguments,
                                       environment, request->flags);
    case BY_FEXECVE:
        return PW_AGENT_NEXT(fexecve)(request->descriptor, request->arguments, environment);
    default:
        return (request->kind == BY_SPAWN ? PW_AGENT_NEXT(posix_spawn)
                                          : PW_AGENT_NEXT(posix_spawnp))(
            request->pid, request->path, request->actions, request->attributes, request->arguments,
            environment);
    }
}

static int run_with(const launch *request, char *const *environment, pw_reach reach)
{
    bool replaces = request->kind != BY_SPAWN && request->kind != BY_SPAWN_ON_PATH;
    if (reach != PW_REACH_INSIDE)
        pw_agent_hand_over(PW_HANDOVER_EXEC);
    if (replaces) {
        announce_exec();
        mark_sampling(false);
    }
    pw_signals_show_mask(true);
    int result = call_libc(request, environment);
    pw_signals_show_mask(false);
    if (replaces)
        mark_sampling(true);
    return result;
}

/* ldd has the loader list a program's libraries, among which the agent must not be. */
static bool only_lists_libraries(char *const *environment, size_t count)
{
    return find_same_name(environment, count, "LD_TRACE_LOADED_OBJECTS=") < count;
}

static int run(launch request)
{
    if (!pw_agent.attached)
        return call_libc(&request, request.environment);
    size_t given = 0;
    while (request.environment != NULL && request.environment[given] != NULL)
        given++;
    bool keeps_out =
        pw_agent.channel.shared->stopped || only_lists_libraries(request.environment, given);
    pw_reach reach = keeps_out ? PW_REACH_NONE : reach_of(&request);
    bool carries = reach != PW_REACH_NONE;
    char **environment = alloca((given + carried_count + 1) * sizeof *environment);
    size_t count = 0;
    for (; count < given; count++)
        environment[count] = request.environment[count];
    for (size_t i = 0; carries && i < carried_count; i++)
        if (find_same_name(environment, given, carried[i]) == given)
            environment[count++] = carried[i];
    environment[count] = NULL;
    bool is_changed = count > given;
    size_t preload = find_same_name(environment, count, PRELOAD);
    if (preload < count) {
        char *entry = alloca(strlen(environment[preload]) + strlen(carried_preload) +
                             strlen(rank_preload) + sizeof "::");
        strcpy(entry, environment[preload]);
        if (carries)
            add_our_preloads(entry + strlen(PRELOAD));
        else
            pw_exec_remove_preloads(entry + strlen(PRELOAD));
        if (carries && strstr(entry, rank_preload) == NULL &&
            pw_is_environment_of_rank(environment))
            stpcpy(stpcpy(entry + strlen(entry), ":"), rank_preload);
        is_changed |= strcmp(environment[preload], entry) != 0;
        environment[preload] = entry;
    }
    return run_with(&request, is_changed ? environment : request.environment, reach);
}

static int run_path(launch_kind kind, const char *path, char *const *arguments,
                    char *const *environment)
{
    return run(
        (launch){.kind = kind, .path = path, .arguments = arguments, .environment = environment});
}

static int run_list(launch_kind kind, const char *path, const char *first, va_list *rest,
                    bool ends_with_environment)
{
    va_list counted;
    va_copy(counted, *rest);
    size_t count = 0;
    for (const char *next = first; next != NULL; next = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(*rest, char *);
    return run_path(kind, path, arguments,
                    ends_with_environment ? va_arg(*rest, char **) : environ);
}

PW_AGENT_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return run_path(BY_EXECVE, path, arguments, environment);
}

PW_AGENT_EXPORT int execv(const char *path, char *const arguments[])
{
    return run_path(BY_EXECVE, path, arguments, environ);
}

PW_AGENT_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return run_path(BY_EXECVPE, file, arguments, environment);
}

PW_AGENT_EXPORT int execvp(const char *file, char *const arguments[])
{
    return run_path(BY_EXECVPE, file, arguments, environ);
}

/* The three forms that take their arguments as a list differ in two choices. */
#define DEFINE_LIST_EXEC(name, kind, ends_with_environment)                                        \
    PW_AGENT_EXPORT int name(const char *path, const char *first, ...)                             \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = run_list(kind, path, first, &rest, ends_with_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_EXEC(execl, BY_EXECVE, false)
DEFINE_LIST_EXEC(execle, BY_EXECVE, true)
DEFINE_LIST_EXEC(execlp, BY_EXECVPE, false)

PW_AGENT_EXPORT int execveat(int folder, const char *path, char *const arguments[],
                             char *const environment[], int flags)
{
    return run((launch){.kind = BY_EXECVEAT,
                        .path = path,
                        .arguments = arguments,
                        .environment = environment,
                        .descriptor = folder,
                        .flags = flags});
}

PW_AGENT_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    return run((launch){.kind = BY_FEXECVE,
                        .arguments = arguments,
                        .environment = environment,
                        .descriptor = descriptor});
}

PW_AGENT_EXPORT int posix_spawn(pid_t *pid, const char *path,
                                const posix_spawn_file_actions_t *actions,
                                const posix_spawnattr_t *attributes, char *const arguments[],
                                char *const environment[])
{
    return run((launch){BY_SPAWN, path, arguments, environment, -1, 0, pid, actions, attributes});
}

PW_AGENT_EXPORT int posix_spawnp(pid_t *pid, const char *file,
                                 const posix_spawn_file_actions_t *actions,
                                 const posix_spawnattr_t *attributes, char *const arguments[],
                                 char *const environment[])
{
    return run(
        (launch){BY_SPAWN_ON_PATH, file, arguments, environment, -1, 0, pid, actions, attributes});
}

/* Appends to `text` unless it is NULL, and returns the new size. */
static size_t append(char *text, size_t size, const char *part, size_t part_size)
{
    if (text != NULL)
        memcpy(text + size, part, part_size);
    return size + part_size;
}

static size_t append_text(char *text, size_t size, const char *part)
{
    return append(text, size, part, strlen(part));
}

static size_t append_export(char *text, size_t size, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    size = append_text(text, size, "export ");
    size = append(text, size, entry, (size_t)(value - entry));
    size = append_text(text, size,
                       entry == carried_preload ? "\"${LD_PRELOAD:+$LD_PRELOAD:}\"'" : "'");
    for (; *value != '\0'; value++)
        size = *value == '\'' ? append_text(text, size, "'\\''") : append(text, size, value, 1);
    return append_text(text, size, "'; ");
}

/* system() and popen() pass on `environ`, which other threads may be using. So where it has lost
 * the agent's variables, the shell is told to set them. With NULL, only measures the text. */
static size_t write_exports(char *text)
{
    char *const *present = environ != NULL ? environ : (char *[]){NULL};
    size_t count = 0;
    size_t size = 0;
    while (present[count] != NULL)
        count++;
    for (size_t i = 0; i < carried_count && !pw_agent.channel.shared->stopped; i++) {
        size_t found = find_same_name(present, count, carried[i]);
        if (found == count || (carried[i] == carried_preload &&
                               strstr(present[found], carried_preload + strlen(PRELOAD)) == NULL))
            size = append_export(text, size, carried[i]);
    }
    return size;
}

/* Whether the shell needs exports. Where it cannot take the agent, as after chroot(), `environ`
 * itself must lose it. */
static bool prepare_shell(void)
{
    if (!pw_agent.attached)
        return false;
    pw_reach reach = reach_of(&(launch){.kind = BY_SPAWN, .path = _PATH_BSHELL});
    if (reach != PW_REACH_INSIDE)
        pw_agent_hand_over(PW_HANDOVER_EXEC);
    if (reach == PW_REACH_NONE)
        pw_exec_remove_preloads(getenv("LD_PRELOAD"));
    return reach != PW_REACH_NONE && write_exports(NULL) > 0;
}

/* A macro, since the text must live in the caller's frame. */
#define WITH_EXPORTS(command)                                                                      \
    ((command) == NULL || !prepare_shell()                                                         \
         ? (command)                                                                               \
         : join_exports(alloca(most_export_bytes + strlen(command) + 1), command))

static const char *join_exports(char *text, const char *command)
{
    append(text, write_exports(text), command, strlen(command) + 1);
    return text;
}

PW_AGENT_EXPORT int system(const char *command)
{
    return PW_AGENT_NEXT(system)(WITH_EXPORTS(command));
}

PW_AGENT_EXPORT FILE *popen(const char *command, const char *mode)
{
    return PW_AGENT_NEXT(popen)(WITH_EXPORTS(command), mode);
}
