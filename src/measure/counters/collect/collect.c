/* One counted run: launch, serve the program until it ends, and read the counters. */
#include "measure/counters/collect/collect.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/files/paths.h"
#include "base/system/clock.h"
#include "base/system/interrupts.h"
#include "base/system/relay.h"
#include "inject/annotate/tool.h"
#include "measure/counters/collect/logs.h"
#include "measure/task_launch/environment.h"
#include "measure/task_launch/gomp.h"

typedef struct collection {
    const pw_collect_options *options;
    pw_collect_result *result;
    pw_path_list environment;
    pw_child child;
    pw_meters *meters;
    pw_logs *logs;
    int64_t next_turn_ns;
    pw_relay relay;
    int signals; /* a descriptor that is readable when one has come */
} collection;

static void set_variable(void *environment, const char *name, const char *value)
{
    pw_array_push((pw_path_list *)environment, pw_format("%s=%s", name, value));
}

static void replace_libgomp(collection *run, const char *libomp)
{
    const char *program = run->options->launch.arguments[0];
    char *obstacle = libomp ? pw_program_needs_libgomp_for(program, libomp) : NULL;
    const char *preloaded = getenv("LD_PRELOAD");
    if (libomp && !obstacle) {
        char *replacement = pw_libgomp_replacement();
        pw_array_push(&run->environment, pw_format("LD_PRELOAD=%s%s%s", preloaded ? preloaded : "",
                                                   preloaded ? ":" : "", replacement));
        free(replacement);
    }
    if (run->options->warn && obstacle)
        pw_warn(PW_GOMP_KEPT_WARNING, obstacle);
    else if (run->options->warn)
        pw_warn(libomp ? "GCC's OpenMP runtime shows no tasks, so the program runs on LLVM's; "
                         "--whole-program leaves it on its own"
                       : "GCC's OpenMP runtime shows no tasks; install LLVM's (libomp-dev) to "
                         "count them");
    free(obstacle);
}

static void follow_tasks(collection *run, const char *probe)
{
    char *libomp = pw_task_tool_environment(probe, set_variable, &run->environment);
    if (run->options->replace_libgomp)
        replace_libgomp(run, libomp);
    free(libomp);
    char *options = pw_asan_options_for_modules();
    set_variable(&run->environment, "ASAN_OPTIONS", options);
    free(options);
}

/* The probe is not preloaded: the annotation library and the task runtimes load it themselves, so
 * any other program runs exactly as it would under perf. */
static void make_environment(collection *run)
{
    for (const char *const *each = run->options->launch.environment; each && *each; each++)
        pw_array_push(&run->environment, pw_strdup(*each));
    if (run->logs) {
        char *probe = pw_module_path("count-probe.so");
        pw_array_push(&run->environment, pw_strdup(pw_logs_variable(run->logs)));
        set_variable(&run->environment, PW_ANNOTATE_TOOL_VARIABLE, probe);
        if (run->options->tasks)
            follow_tasks(run, probe);
        free(probe);
    }
    pw_array_push(&run->environment, NULL);
}

/* Does what is due, and returns the time until more is. */
static int64_t keep_time(collection *run)
{
    int64_t now_ns = pw_now_ns();
    int64_t wake_ns = now_ns + 1000000000;
    if (run->options->time_limit_ns && !run->result->timed_out) {
        int64_t deadline_ns = run->result->profile.start_ns + run->options->time_limit_ns;
        run->result->timed_out = now_ns >= deadline_ns;
        if (run->result->timed_out)
            pw_child_signal(&run->child, SIGKILL);
        else
            wake_ns = PW_MIN(wake_ns, deadline_ns);
    }
    if (run->options->turns) {
        if (now_ns >= run->next_turn_ns) {
            pw_meters_turn(run->meters);
            run->next_turn_ns = pw_now_ns() + PW_TURN_NS;
        }
        wake_ns = PW_MIN(wake_ns, run->next_turn_ns);
    }
    return wake_ns - now_ns;
}

static void take_signals(collection *run)
{
    if (run->relay.program != 0) {
        pw_relay_pass_on(&run->relay, &(struct timespec){0});
        return;
    }
    pw_take_signals();
    if (pw_interruption())
        pw_child_signal(&run->child, SIGKILL);
}

static int serve_until_end(collection *run)
{
    struct pollfd waits[] = {{run->signals, POLLIN, 0},
                             {run->logs ? pw_logs_descriptor(run->logs) : -1, POLLIN, 0}};
    int status = 0;
    pw_tracer *tracer = pw_meters_tracer(run->meters);
    while (!pw_tracer_reap(tracer, run->child.process, &status)) {
        bool is_traced = pw_map_find(&tracer->threads, (uint64_t)run->child.process) != NULL;
        if (run->relay.program != 0)
            pw_relay_stop_with_program(&run->relay, is_traced ? &tracer->root_stop : NULL);
        int64_t wait_ns = keep_time(run);
        struct timespec timeout = {wait_ns / 1000000000, wait_ns % 1000000000};
        if (ppoll(waits, PW_COUNT_OF(waits), &timeout, NULL) <= 0)
            continue;
        if (waits[0].revents)
            take_signals(run);
        if (waits[1].revents)
            pw_logs_serve(run->logs, run->meters);
    }
    return status;
}

static bool read_totals(collection *run, pw_error *error)
{
    const pw_event_set *set = run->options->set;
    double *totals = PW_NEW(double, set->count);
    bool read = pw_meters_totals(run->meters, totals, error);
    for (size_t i = 0; read && i < set->count; i++) {
        run->result->profile.columns.items[set->items[i]].counted = true;
        run->result->profile.columns.items[set->items[i]].total = totals[i];
    }
    free(totals);
    return read;
}

static bool run_to_end(collection *run, pw_error *error)
{
    pw_collect_result *result = run->result;
    result->profile.start_ns = pw_now_ns();
    pw_child_release(&run->child);
    int status = serve_until_end(run);
    result->profile.end_ns = pw_now_ns();
    if (run->child.isolated)
        pw_child_signal(&run->child, SIGKILL);
    pw_tracer_release(pw_meters_tracer(run->meters), 0);
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    result->started = pw_child_confirm_start(&run->child, error);
    return result->started && read_totals(run, error);
}

static bool start_and_run(collection *run, pw_error *error)
{
    const pw_collect_options *options = run->options;
    make_environment(run);
    pw_child_options launch = options->launch;
    launch.environment = (const char *const *)run->environment.items;
    sigset_t all;
    sigfillset(&all);
    run->signals = launch.signals ? signalfd(-1, &all, SFD_CLOEXEC) : pw_signal_descriptor();
    if (run->signals < 0)
        return pw_fail_errno(error, "cannot start %s", launch.arguments[0]);
    if (!pw_child_prepare(&run->child, &launch, error))
        return false;
    if (launch.signals)
        pw_relay_begin(&run->relay, run->child.process);
    bool was_confined = false;
    pid_t process = run->child.process;
    if (pw_group_confine(NULL, options->events, options->set, process, &was_confined, error))
        run->meters =
            pw_meters_create(options->events, options->set, options->turns, process, error);
    if (run->meters && was_confined && options->warn)
        pw_warn("this processor has several kinds of core, so the program runs only on the kind "
                "that counts these events");
    if (run->meters)
        return run_to_end(run, error);
    pw_child_cancel(&run->child);
    return false;
}

bool pw_collect(const pw_collect_options *options, pw_collect_result *result, pw_error *error)
{
    *result = (pw_collect_result){0};
    pw_array_resize(&result->profile.columns, options->events->count);
    collection run = {.options = options, .result = result};
    if (options->names) {
        run.logs = pw_logs_create(options->names, options->set, options->turns != NULL,
                                  &result->profile, error);
        if (!run.logs)
            return false;
    }
    bool collected = start_and_run(&run, error);
    pw_relay_end(&run.relay);
    if (options->launch.signals && run.signals >= 0)
        close(run.signals);
    pw_logs_finish(run.logs, options->warn);
    pw_meters_destroy(run.meters);
    pw_path_list_free(&run.environment);
    return collected;
}
