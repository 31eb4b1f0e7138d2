/* A recording from start to end. Three threads share the work: the supervisor waits for the
 * program, the collector empties the rings, and this one names addresses and writes the run. */
#include "measure/record/record.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files/paths.h"
#include "base/system/clock.h"
#include "base/system/process.h"
#include "base/system/system_files.h"
#include "base/text/strings.h"
#include "inject/channel/reach.h"
#include "inject/channel/status.h"
#include "measure/record/hot_code.h"
#include "measure/record/output_path.h"
#include "measure/record/procfs.h"
#include "measure/record/recording.h"
#include "measure/record/supervisor.h"
#include "run/provenance/provenance.h"
#include "run/store/names.h"

#define LOADER_PATH "/lib64/ld-linux-x86-64.so.2" /* as the ABI fixes it */
#define FLUSH_INTERVAL_NS INT64_C(200000000)
/* With so few samples, the system's line tables and the kernel's symbols are not worth loading. */
#define FEW_PERIODS 5
#define DEFAULT_EVENT_RING_BYTES ((uint64_t)32 << 20)
#define SMALLEST_EVENT_RING_BYTES ((uint64_t)1 << 20)

typedef struct session {
    pw_recording recording;
    char *program; /* the executable, or with --pid its name */
    char *agent_path;
    char *run_path;
    pw_channel channel;
    pw_signal_state signals;
    pw_child child;
    pw_collector *collector;
    pw_supervisor supervisor;
    bool write_failed;
} session;

/* The recorder's times must be the kernel's, also if it runs under a library such as faketime. */
static void use_true_clock(void)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    if (libc)
        pw_read_clock = dlsym(libc, "clock_gettime");
}

/* Whoever waits for the program to close a pipe or a socket must not wait for the recorder too. The
 * recorder's own descriptors all close on exec. Their numbers stay taken, so that no file gets
 * them. */
static void let_go_of_inherited_pipes(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    pw_id_list descriptors = {0};
    pw_list_descriptors(getpid(), &descriptors);
    PW_EACH (descriptor, &descriptors) {
        struct stat status;
        if (*descriptor != STDERR_FILENO && fcntl(*descriptor, F_GETFD) == 0 &&
            fstat(*descriptor, &status) == 0 &&
            (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            dup2(nothing, *descriptor);
    }
    pw_array_free(&descriptors);
    close(nothing);
}

static bool find_program(session *state, pw_error *error)
{
    const pw_record_options *options = state->recording.options;
    if (options->pid == 0) {
        state->program = pw_require_program(options->command[0], error);
        return state->program != NULL;
    }
    state->program = pw_system_text("/proc/%d/comm", options->pid);
    return (state->program && pw_process_is_running(options->pid)) ||
           pw_fail(error, PW_ERROR_NOT_FOUND, "there is no running process %d", options->pid);
}

static void describe_run(pw_recording *recording)
{
    const pw_record_options *options = recording->options;
    const pw_sampling_plan *plan = &recording->plan;
    pw_writer *writer = recording->writer;
    if (options->pid != 0) {
        pw_provenance_gather_running(writer, options->pid);
        pw_writer_provenance(writer, "record.pid", pw_integer(options->pid));
    } else {
        pw_provenance_gather(writer, options->command);
    }
    for (const char *const *item = options->metadata; item && *item; item++)
        pw_metadata_add(writer, *item, NULL);
    const char *sampler = plan->starts_outside                      ? "outside"
                          : plan->outside_leads                     ? "auto"
                          : plan->agent_sampler == PW_SAMPLER_TIMER ? "timer"
                                                                    : "perf";
    pw_writer_provenance(writer, "record.sampler", pw_text_value(sampler));
    if (plan->event_name) {
        pw_writer_provenance(writer, "record.event", pw_text_value(plan->event_name));
        pw_writer_provenance(writer, "record.period", pw_integer((int64_t)plan->event.period));
    } else {
        pw_writer_provenance(writer, "record.frequency_hz", pw_integer(options->frequency_hz));
    }
    pw_declare_metrics(recording);
}

static bool create_run(session *state, pw_error *error)
{
    pw_recording *recording = &state->recording;
    const pw_record_options *options = recording->options;
    pw_job_place place = pw_job_place_here();
    state->run_path = pw_output_path(options->output, state->program, place, error);
    if (!state->run_path)
        return false;
    pw_writer_options file = {state->run_path, "record", .measurement = true,
                              .replace = options->replace};
    recording->writer = pw_writer_create(&file, error);
    if (!recording->writer && error && error->code == PW_ERROR_EXISTS && !options->replace)
        return pw_fail(error, PW_ERROR_EXISTS,
                       "%s exists already; choose another name with -o, or replace it with --force",
                       state->run_path);
    if (!recording->writer)
        return false;
    recording->symbolizer = pw_symbolizer_create(recording->writer, options->debug_folder);
    recording->host = pw_host_name();
    recording->rank = place.rank;
    return true;
}

static bool preload_agent(session *state, pw_error *error)
{
    pw_environment *environment = &state->recording.environment;
    state->agent_path = pw_environment_preload_module(environment, "agent.so", error);
    if (!state->agent_path)
        return false;
    char *folder = pw_folder_of(state->agent_path);
    char *loadable = pw_loadable_path(folder);
    pw_channel_settings *settings = &state->channel.shared->settings;
    snprintf(settings->agent_path, sizeof settings->agent_path, "%s/x86_64/agent.so", loadable);
    settings->loader = pw_loader_identity(LOADER_PATH);
    free(loadable);
    free(folder);
    char *options = pw_asan_options_for_modules();
    pw_environment_set(environment, "ASAN_OPTIONS", options);
    free(options);
    return true;
}

static bool open_channel(session *state, pw_error *error)
{
    pw_recording *recording = &state->recording;
    const pw_record_options *options = recording->options;
    uint64_t ring_bytes = SMALLEST_EVENT_RING_BYTES;
    while (ring_bytes < (options->event_buffer_bytes ? (uint64_t)options->event_buffer_bytes
                                                     : DEFAULT_EVENT_RING_BYTES))
        ring_bytes *= 2;
    char address[PW_CHANNEL_ADDRESS_BYTES];
    if (!pw_channel_create(&state->channel, ring_bytes, address))
        return pw_fail_errno(error, "cannot make shared memory; `ipcs -l` shows its limits");
    pw_environment_set(&recording->environment, PW_CHANNEL_VARIABLE, address);
    pw_channel_settings *settings = &state->channel.shared->settings;
    settings->sampler = recording->plan.agent_sampler;
    settings->start_paused = options->start_paused;
    settings->language_frames = !options->native_only;
    settings->ticks_are_cycles = recording->plan.ticks_are_cycles;
    settings->has_kernel_ticks = recording->plan.has_kernel_ticks;
    settings->sees_kernel = recording->plan.sees_kernel;
    settings->event = recording->plan.event;
    settings->pid_namespace = pw_namespace_id("pid");
    settings->time_namespace = pw_namespace_id("time");
    settings->recorder_pid = getpid();
    settings->recorder_is_traced = pw_read_own_status().is_traced;
    if (!preload_agent(state, error) || !pw_sources_start(recording, error))
        return false;
    settings->preloads_lead = recording->environment.preloads_lead;
    return pw_environment_pack(&recording->environment, settings->environment,
                               sizeof settings->environment, error);
}

static bool fork_program(session *state, pw_error *error)
{
    pw_reach reach = pw_reach_of(state->channel.shared, AT_FDCWD, state->program);
    state->recording.plan.starts_outside |= reach != PW_REACH_INSIDE;
    if (reach == PW_REACH_NONE)
        pw_environment_drop_preloads(&state->recording.environment);
    const char **environment = pw_environment_list(&state->recording.environment);
    pw_child_options options = {.arguments = state->recording.options->command,
                                .environment = environment,
                                .signals = &state->signals};
    bool forked = pw_child_prepare(&state->child, &options, error);
    free(environment);
    if (forked) {
        let_go_of_inherited_pipes();
        pw_relay_begin(&state->supervisor.relay, state->child.process);
    }
    return forked;
}

static bool release_program(session *state, pw_error *error)
{
    pw_child_release(&state->child);
    if (pw_child_confirm_start(&state->child, error))
        return true;
    waitpid(state->child.process, NULL, 0);
    return false;
}

/* A program that cannot be sampled is still run, unless that way of sampling was asked for. */
static bool follow_first_process(session *state, int pid, pw_error *error)
{
    pw_recording *recording = &state->recording;
    pw_error cause;
    if (recording->options->pid != 0)
        return pw_collector_attach(state->collector, pid, error);
    pw_sampling_plan *plan = &recording->plan;
    /* This comes first, since the buffers for leading may take all the memory that can be locked.
     */
    bool is_followed = pw_collector_add_command(state->collector, pid, &cause);
    plan->outside_leads = plan->outside_leads && pw_collector_lead(state->collector, pid);
    state->channel.shared->settings.outside_leads = plan->outside_leads;
    if (is_followed)
        return true;
    if (recording->plan.agent_sampler == PW_SAMPLER_NONE)
        return pw_fail(error, cause.code, "%s", cause.message);
    pw_recording_warn(recording, "%s cannot be sampled here: %s", pw_base_name(state->program),
                      cause.message);
    return true;
}

static void start_clocks(session *state)
{
    pw_recording *recording = &state->recording;
    const pw_record_options *options = recording->options;
    pw_sampling_plan *plan = &recording->plan;
    pw_tick_anchor anchor = pw_tick_anchor_now(plan->ticks_are_cycles);
    int64_t offset_ns = pw_unix_offset_ns();
    pw_writer_realtime_offset(recording->writer, (int64_t)anchor.monotonic_ns + offset_ns);
    pw_tick_scale_add(&recording->ticks, anchor);
    recording->start_ns = anchor.monotonic_ns;
    uint64_t opens_ns = recording->start_ns + (uint64_t)options->delay_ns;
    if (options->delay_ns > 0 || options->pid != 0)
        plan->window_start_ns = opens_ns;
    if (options->duration_ns > 0)
        plan->window_end_ns = opens_ns + (uint64_t)options->duration_ns;
    if (state->channel.shared) {
        state->channel.shared->settings.unix_offset_ns = offset_ns;
        state->channel.shared->settings.window_start_ns = plan->window_start_ns;
        state->channel.shared->settings.window_end_ns = plan->window_end_ns;
    }
}

static bool start(session *state, pw_error *error)
{
    pw_recording *recording = &state->recording;
    const pw_record_options *options = recording->options;
    bool launches = options->pid == 0;
    if (!find_program(state, error) ||
        !pw_plan_sampling(&recording->plan, options, launches ? state->program : NULL, error))
        return false;
    pw_supervisor_take_signals(launches, &state->signals);
    if (!create_run(state, error) ||
        (launches && (!open_channel(state, error) || !fork_program(state, error))))
        return false;
    int pid = launches ? state->child.process : options->pid;
    state->collector =
        pw_collector_create(&recording->plan, launches ? &state->channel : NULL, state->agent_path);
    if (!follow_first_process(state, pid, error))
        return false;
    describe_run(recording);
    start_clocks(state);
    state->supervisor.pid = pid;
    state->supervisor.is_child = launches;
    state->supervisor.window_end_ns = recording->plan.window_end_ns;
    state->supervisor.collector = state->collector;
    /* A run that is being replaced stays until the program has really started. */
    return (options->replace || pw_writer_flush(recording->writer, error)) &&
           pw_collector_start(state->collector, error) &&
           (!launches || release_program(state, error)) &&
           pw_supervisor_start(&state->supervisor, error);
}

static void note_time_span(pw_recording *recording, int64_t now_ns)
{
    uint64_t end_ns = PW_MIN((uint64_t)now_ns, recording->plan.window_end_ns);
    int64_t length_ns = pw_recording_monotonic_to_ns(recording, end_ns);
    pw_writer_time_span(recording->writer, PW_MIN(recording->options->delay_ns, length_ns),
                        length_ns);
}

static void flush(session *state)
{
    pw_error error;
    note_time_span(&state->recording, (int64_t)state->recording.held_batch->anchor.monotonic_ns);
    if (!state->write_failed && !pw_writer_flush(state->recording.writer, &error)) {
        pw_warn("%s; the program goes on, and the run is incomplete", error.message);
        state->write_failed = true;
    }
}

static bool used_next_to_nothing(const session *state)
{
    const pw_sampling_plan *plan = &state->recording.plan;
    return plan->event.is_clock && !plan->wall &&
           pw_collector_findings(state->collector)->cpu_ns < FEW_PERIODS * plan->event.period;
}

static void decode_until_end(session *state)
{
    pw_recording *recording = &state->recording;
    int64_t flushed_ns = 0;
    for (pw_batch *batch; (batch = pw_collector_take(state->collector));) {
        pw_decode_batch(recording, batch);
        if (pw_now_ns() - flushed_ns >= FLUSH_INTERVAL_NS) {
            flush(state);
            flushed_ns = pw_now_ns();
        }
    }
    /* Tells the processes that outlive the program to stop sampling. It guards no data. */
    if (state->channel.shared)
        atomic_store(&state->channel.shared->stopped, 1);
    if (used_next_to_nothing(state)) {
        pw_symbolizer_hurry(recording->symbolizer);
        recording->has_kernel_symbols = true;
    }
    pw_decode_batch(recording, NULL);
}

static void describe_end(session *state)
{
    pw_writer *writer = state->recording.writer;
    int status = state->supervisor.wait_status;
    note_time_span(&state->recording, state->supervisor.end_ns);
    pw_writer_provenance(writer, PW_PROVENANCE_QUEUED, pw_integer(state->supervisor.queued_ns));
    pw_usage_save(&state->supervisor.usage,
                  state->supervisor.end_ns - (int64_t)state->recording.start_ns, writer);
    if (WIFSIGNALED(status)) {
        const char *name = sigabbrev_np(WTERMSIG(status));
        char *reason = name ? pw_format("the program was killed by SIG%s", name)
                            : pw_format("the program was killed by signal %d", WTERMSIG(status));
        pw_writer_mark_incomplete(writer, reason);
        pw_writer_provenance(writer, "exit_signal", pw_integer(WTERMSIG(status)));
        free(reason);
    } else if (state->supervisor.is_child) {
        pw_writer_provenance(writer, "exit_status", pw_integer(WEXITSTATUS(status)));
    }
}

static void finish(session *state, pw_record_result *result)
{
    pw_recording *recording = &state->recording;
    pw_supervisor_join(&state->supervisor);
    recording->ended_ns = (uint64_t)state->supervisor.end_ns;
    const pw_watch_findings *findings = pw_collector_findings(state->collector);
    pw_add_fork_and_exit_time(recording, findings);
    pw_sources_finish(recording);
    pw_hot_code_save(recording);
    pw_summarize(recording, &state->channel);
    char *shortfall = pw_note_shortfall(recording, findings);
    describe_end(state);
    pw_error error;
    *result =
        (pw_record_result){.path = pw_strdup(state->run_path),
                           .wait_status = state->supervisor.wait_status,
                           .saved = pw_writer_finish(recording->writer, &error),
                           .shortfall = shortfall,
                           .rank = recording->rank,
                           .samples = recording->tally.samples,
                           .elapsed_ns = state->supervisor.end_ns - (int64_t)recording->start_ns};
    recording->writer = NULL;
    if (!result->saved && !state->write_failed)
        pw_warn("%s; what was written is kept as an incomplete run", error.message);
}

static void destroy(session *state)
{
    pw_recording *recording = &state->recording;
    pw_supervisor_join(&state->supervisor);
    pw_child_cancel(&state->child);
    pw_collector_destroy(state->collector);
    pw_sources_finish(recording);
    pw_writer_discard(recording->writer);
    pw_channel_detach(&state->channel);
    pw_decode_free(recording);
    pw_symbolizer_destroy(recording->symbolizer);
    pw_environment_free(&recording->environment);
    pw_intern_free(&recording->warnings);
    free(recording->host);
    free(state->run_path);
    free(state->agent_path);
    free(state->program);
    free(state);
}

bool pw_record(const pw_record_options *options, pw_record_result *result, pw_error *error)
{
    session *state = PW_NEW(session, 1);
    state->recording.options = options;
    use_true_clock();
    bool started = start(state, error);
    if (started) {
        decode_until_end(state);
        finish(state, result);
    }
    destroy(state);
    return started;
}
