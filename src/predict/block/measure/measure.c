/* Times blocks in spaced passes, and accepts a block once two undisturbed timings agree. On a core
 * that is never quiet, it makes do with timings from the lulls in the other work. */
#include <math.h>
#include <sched.h>

#include "base/ledger.h"
#include "base/system/clock.h"
#include "base/system/progress.h"
#include "predict/block/measure/passes.h"
#include "predict/block/measure/quietness.h"
#include "predict/block/measure/sandbox.h"
#include "predict/block/model/options.h"
#include "predict/block/x86/cycle_clock.h"
#include "predict/block/x86/host.h"

enum {
    GROUP_SIZE = 250,
    /* Timings of nothing, taken first, to learn what the probe takes on an undisturbed core. */
    SURVEY_TIMINGS = 40,
    SURVEY_PAUSE_NS = 2000000,
    LONGEST_PAUSE_NS = 40000000,
    /* Patience is earned by quiet timings, so that little is spent where waiting does not help. */
    EARNED_PATIENCE_NS = 5000000,
    MOST_TRIES_FOR_A_LULL = 16,
};

static const int64_t first_patience_ns = 3000000000;

typedef struct {
    size_t index;
    pw_block_needs needs;
    pw_passes passes;
    uint8_t vain_waits; /* for a quiet core; they leave the passes for the lulls */
    bool is_final;
} history;

typedef struct {
    const pw_block_code *blocks;
    size_t count;
    pw_block_measure_options options;
    pw_block_measurement *measurements;
    float *quiet_limits; /* that each block was judged by */
    PW_ARRAY(history) group;
    pw_sandbox *sandbox;
    bool uses_counter; /* at the start */
    pw_body body;
    pw_quietness quietness;
    bool earns_patience;
    int64_t pause_ns;
    cpu_set_t allowed_cpus;
    int cpu;
} session;

static void pause_for(int64_t duration_ns)
{
    nanosleep(&(struct timespec){.tv_nsec = duration_ns}, NULL);
}

/* Children inherit the CPU. Another may have its core to itself when this one has not. */
static void move_to_next_cpu(session *self)
{
    if (CPU_COUNT(&self->allowed_cpus) == 0)
        return;
    do
        self->cpu = (self->cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(self->cpu, &self->allowed_cpus));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(self->cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static bool is_stopped(const session *self)
{
    return self->options.stop && *self->options.stop;
}

static bool time_once(session *self, pw_block_needs *needs, double quiet_probe_cycles,
                      pw_timing *timing, pw_error *error)
{
    if (!pw_sandbox_time(self->sandbox, &self->body, needs, quiet_probe_cycles, timing, error))
        return false;
    if (timing->outcome == PW_BLOCK_MEASURED)
        pw_quietness_note(&self->quietness, timing);
    return true;
}

static bool survey(session *self, pw_error *error)
{
    pw_block_needs needs = {0};
    pw_body_prepare(&self->body, pw_no_operation);
    for (int i = 0; i < SURVEY_TIMINGS; i++) {
        pw_timing timing;
        if (!time_once(self, &needs, 0, &timing, error))
            return false;
        pause_for(SURVEY_PAUSE_NS);
        move_to_next_cpu(self);
    }
    return true;
}

static bool is_quiet(const session *self, const pw_timing *timing)
{
    return timing->steady.probe_cycles <= pw_quiet_limit(&self->quietness);
}

static bool is_in_lull(const session *self, const pw_timing *timing)
{
    return timing->quickest.probe_cycles <= pw_lull_limit(&self->quietness);
}

/* Disturbance lasts from microseconds to minutes, so the pauses grow while it does. */
static bool time_when_quiet(session *self, history *block, pw_timing *timing, pw_error *error)
{
    for (;;) {
        int64_t start_ns = pw_now_ns();
        if (!time_once(self, &block->needs, pw_quiet_limit(&self->quietness), timing, error))
            return false;
        if (timing->outcome != PW_BLOCK_MEASURED)
            return true;
        if (is_quiet(self, timing)) {
            self->pause_ns = 0;
            return true;
        }
        move_to_next_cpu(self);
        pause_for(self->pause_ns);
        self->pause_ns += self->pause_ns / 4 + 20000;
        self->options.patience_ns -= pw_now_ns() - start_ns;
        /* The block itself may be what upsets the probe, so others get their turn. */
        if (self->options.patience_ns <= 0 || self->pause_ns > LONGEST_PAUSE_NS ||
            is_stopped(self)) {
            self->pause_ns /= 2;
            timing->outcome = PW_BLOCK_UNSTABLE;
            return true;
        }
    }
}

static bool time_in_lull(session *self, history *block, pw_timing *timing, pw_error *error)
{
    for (int i = 0; i < MOST_TRIES_FOR_A_LULL && !is_stopped(self); i++) {
        if (!time_once(self, &block->needs, 0, timing, error))
            return false;
        if (timing->outcome != PW_BLOCK_MEASURED || is_quiet(self, timing) ||
            is_in_lull(self, timing))
            return true;
        move_to_next_cpu(self);
    }
    timing->outcome = PW_BLOCK_UNSTABLE;
    return true;
}

/* Brings a block's measurement up to date, and says whether it needs another timing. */
static bool needs_timing(session *self, history *block)
{
    if (block->is_final)
        return false;
    pw_passes_drop_disturbed(&block->passes, &self->quietness);
    self->measurements[block->index] = pw_passes_judge(&block->passes, &self->options);
    self->quiet_limits[block->index] = (float)pw_quiet_limit(&self->quietness);
    return self->measurements[block->index].outcome == PW_BLOCK_NOT_TRIED;
}

static void keep_timing(session *self, history *block, const pw_timing *timing)
{
    bool is_shared = !is_quiet(self, timing);
    block->passes.timings[block->passes.timing_count++] =
        (pw_pass){is_shared ? timing->quickest : timing->steady, is_shared};
    if (!is_shared && self->earns_patience)
        self->options.patience_ns += EARNED_PATIENCE_NS;
}

static bool time_block(session *self, history *block, pw_error *error)
{
    pw_timing timing = {.outcome = PW_BLOCK_INVALID};
    bool can_wait = self->options.patience_ns > 0 && block->vain_waits < self->options.pass_count;
    if (pw_body_prepare(&self->body, self->blocks[block->index]) &&
        !(can_wait ? time_when_quiet : time_in_lull)(self, block, &timing, error))
        return false;
    if (timing.outcome == PW_BLOCK_MEASURED) {
        keep_timing(self, block, &timing);
    } else if (timing.outcome == PW_BLOCK_UNSTABLE) {
        block->vain_waits += can_wait;
        block->passes.failed_count += !can_wait;
    } else {
        block->is_final = true;
        self->measurements[block->index] = (pw_block_measurement){NAN, timing.outcome};
    }
    return true;
}

/* Passes go over a group at a time, so that an interrupted run leaves finished blocks. */
static bool finish_group(session *self, pw_error *error)
{
    for (bool has_work = true; has_work;) {
        has_work = false;
        PW_EACH (block, &self->group) {
            if (!needs_timing(self, block) || is_stopped(self))
                continue;
            has_work = true;
            if (!time_block(self, block, error))
                return false;
        }
        pause_for(SURVEY_PAUSE_NS);
    }
    self->group.count = 0;
    return true;
}

/* A block is timed again if the core has since proved quicker than it seemed at the time. */
static bool is_due(const session *self, size_t index)
{
    pw_block_outcome outcome = self->measurements[index].outcome;
    bool was_timed = outcome == PW_BLOCK_MEASURED || outcome == PW_BLOCK_UNSTABLE;
    double limit = pw_quiet_limit(&self->quietness) * PW_PROBE_MARGIN;
    return outcome == PW_BLOCK_NOT_TRIED || (was_timed && self->quiet_limits[index] > limit);
}

static bool time_due_blocks(session *self, const char *label, pw_error *error)
{
    bool ok = true;
    pw_progress progress = pw_progress_begin(label, (double)self->count);
    for (size_t i = 0; ok && i < self->count && !is_stopped(self); i++) {
        if (is_due(self, i))
            pw_array_push(&self->group, (history){.index = i});
        if (self->group.count == GROUP_SIZE || i + 1 == self->count) {
            ok = finish_group(self, error);
            pw_progress_update(&progress, (double)i + 1);
        }
    }
    pw_progress_end(&progress);
    return ok;
}

/* A counter may be missing on one kind of core, or be too slow to read in a virtual machine. So it
 * must show, on each CPU in turn, that a dependent addition takes a cycle. */
static bool is_clock_sound(session *self)
{
    pw_block_needs needs = {0};
    pw_body_prepare(&self->body, pw_dependent_addition);
    int count = PW_MAX(CPU_COUNT(&self->allowed_cpus), SURVEY_TIMINGS);
    int steady_count = 0;
    int right_count = 0;
    for (int i = 0; i < count; i++) {
        pw_timing timing;
        move_to_next_cpu(self);
        if (!pw_sandbox_time(self->sandbox, &self->body, &needs, 0, &timing, NULL))
            return false;
        bool is_steady =
            timing.outcome == PW_BLOCK_MEASURED && isfinite(timing.steady.probe_cycles);
        steady_count += is_steady;
        right_count += is_steady && fabs(timing.steady.cycles - 1) < 0.03;
    }
    return 2 * right_count > steady_count;
}

/* An early end leaves no time to repeat the timings that have proved to be disturbed. */
static void withdraw_due_blocks(session *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (is_due(self, i))
            self->measurements[i] = (pw_block_measurement){NAN, PW_BLOCK_NOT_TRIED};
}

/* Without the core's width, nothing tells a core that is always shared from a quiet one. */
static void doubt_all_blocks(session *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->measurements[i].outcome == PW_BLOCK_MEASURED)
            self->measurements[i].outcome = PW_BLOCK_SHARED;
}

static bool measure_all(void *argument, pw_error *error)
{
    session *self = argument;
    self->sandbox = pw_sandbox_create(self->uses_counter, self->options.time_limit_ns, error);
    if (!self->sandbox)
        return false;
    self->quiet_limits = PW_NEW(float, self->count);
    unsigned width = pw_core_issue_width(pw_cpu_identify());
    self->quietness.known_cycles = width > 0 ? (double)PW_PROBE_COPIES / width : 0;
    if (self->uses_counter && self->options.clock == PW_BLOCK_CLOCK_BEST && !is_clock_sound(self))
        pw_sandbox_use_timestamps(self->sandbox);
    bool ok = survey(self, error) && time_due_blocks(self, "measuring", error) &&
              time_due_blocks(self, "measuring again", error);
    if (is_stopped(self))
        withdraw_due_blocks(self);
    if (width == 0)
        doubt_all_blocks(self);
    pw_sandbox_destroy(self->sandbox);
    pw_body_free(&self->body);
    pw_quietness_free(&self->quietness);
    pw_array_free(&self->group);
    free(self->quiet_limits);
    return ok;
}

static bool choose_clock(pw_block_clock wanted, bool *uses_counter, pw_error *error)
{
    pw_cycle_clock clock = {0};
    *uses_counter = wanted != PW_BLOCK_CLOCK_TIMESTAMP && pw_cycle_clock_open_counter(&clock);
    pw_cycle_clock_close(&clock);
    if (*uses_counter || wanted != PW_BLOCK_CLOCK_COUNTER)
        return true;
    pw_error_set_errno(error, "cannot read the hardware's cycle counter, which needs a CPU that "
                              "shows it and kernel.perf_event_paranoid at most 2");
    if (error)
        error->code = PW_ERROR_UNSUPPORTED;
    return false;
}

static void fill_defaults(pw_block_measure_options *options)
{
    options->pass_count = options->pass_count ? options->pass_count : 8;
    options->pass_count = PW_MAX(PW_MIN(options->pass_count, PW_MAX_PASSES), 2);
    if (!(options->tolerance > 0))
        options->tolerance = 0.03;
    if (options->time_limit_ns <= 0)
        options->time_limit_ns = 1000000000;
    if (options->patience_ns == 0)
        options->patience_ns = first_patience_ns;
}

bool pw_block_measure(const pw_block_code *blocks, size_t count,
                      const pw_block_measure_options *options, pw_block_measurement *measurements,
                      pw_error *error)
{
    session self = {.blocks = blocks, .count = count, .measurements = measurements};
    pw_copy_options(&self.options, sizeof self.options, options);
    self.earns_patience = self.options.patience_ns == 0;
    fill_defaults(&self.options);
    for (size_t i = 0; i < count; i++)
        measurements[i] = (pw_block_measurement){NAN, PW_BLOCK_NOT_TRIED};
    if (!choose_clock(self.options.clock, &self.uses_counter, error))
        return false;
    bool knows_cpus = sched_getaffinity(0, sizeof self.allowed_cpus, &self.allowed_cpus) == 0;
    bool ok = pw_attempt(measure_all, &self, error);
    if (knows_cpus)
        sched_setaffinity(0, sizeof self.allowed_cpus, &self.allowed_cpus);
    return ok;
}
