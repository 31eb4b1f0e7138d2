/* Times a suite of kernels within a budget. Each case is timed in several rounds, far apart, and
 * keeps its best median: a neighbour's burst of work then spoils one round and not the result.
 * A sample during which a thread waited for its CPU never counts. */
#include "predict/accel/measure/measure.h"

#include <math.h>

#include "base/files/files.h"
#include "base/files/paths.h"
#include "base/ledger.h"
#include "base/math/statistics.h"
#include "base/syntax/csv.h"
#include "base/system/clock.h"
#include "base/system/progress.h"
#include "base/system/system_files.h"
#include "predict/accel/measure/host.h"
#include "predict/accel/measure/suite.h"

#define LEAST_BUFFER_BYTES 0x1p26
#define MOST_BUFFER_BYTES 0x1p30
#define MOST_SAMPLES 15
/* A call no longer than a few time slices may have lost one, so it is never timed just once. */
#define SHORT_SECONDS 0.008
#define LEAST_SAMPLES 3
#define MOST_EXTRA_TRIES 8 /* for those, once the time is up */
#define SHORTEST_SAMPLE_SECONDS 1e-4
#define SAMPLES_A_BUDGET 8
#define MOST_CALLS 100000
#define SECONDS_A_ROUND 10
#define MOST_ROUNDS 4
/* After this many sizes, a kernel's sizes stop at a call that takes this share of the budget. */
#define LEAST_CASES 8
#define SLOWEST_SHARE 0.004
#define MOST_WAITING_SHARE 0.1

typedef struct session {
    const pw_measure_options *options;
    const pw_backend *backend;
    void *state;
    pw_measurements *results;
    int64_t start_ns;
    pw_progress progress;
    PW_ARRAY(double) waited_seconds; /* by each thread, when it was last asked */
} session;

static double elapsed_seconds(const session *self)
{
    return (double)(pw_now_ns() - self->start_ns) / 1e9;
}

/* The longest that any thread has waited for a CPU since the last call; 0 if the kernel does not
 * say. A GPU's own clock does not depend on that. */
static double take_waiting_seconds(session *self)
{
    pw_path_list threads = {0};
    if (!self->options->on_gpu)
        pw_list_folder("/proc/self/task", "", &threads, NULL);
    pw_array_resize(&self->waited_seconds, threads.count);
    double longest = 0;
    for (size_t i = 0; i < threads.count; i++) {
        char *text = pw_system_text("%s/schedstat", threads.items[i]);
        const char *second = text ? strchr(text, ' ') : NULL;
        double seconds = second ? (double)strtoull(second, NULL, 10) / 1e9 : 0;
        longest = fmax(longest, seconds - self->waited_seconds.items[i]);
        self->waited_seconds.items[i] = seconds;
        free(text);
    }
    pw_path_list_free(&threads);
    return longest;
}

/* Shorter samples are likelier to fit between the turns of other work, so each spoilt one halves
 * the next. */
static bool time_case(session *self, pw_measurement *row, double budget, pw_error *error)
{
    double end = elapsed_seconds(self) + budget;
    double wanted_seconds = budget / SAMPLES_A_BUDGET;
    double seconds = 0;
    /* The first call warms the caches, and the second says how many calls make a sample. */
    if (!self->backend->prepare(self->state, &row->what, error) ||
        !self->backend->run(self->state, &row->what, 1, &seconds, error))
        return false;
    double samples[MOST_SAMPLES];
    size_t count = 0;
    double fastest = INFINITY;
    take_waiting_seconds(self);
    for (size_t calls = 1, tries = 1; count < MOST_SAMPLES; tries++) {
        if (!self->backend->run(self->state, &row->what, calls, &seconds, error))
            return false;
        fastest = fmax(fmin(fastest, seconds / (double)calls), 1e-9);
        double fitting = fmax(wanted_seconds, SHORTEST_SAMPLE_SECONDS) / fastest;
        size_t next_calls = (size_t)fmin(fmax(fitting, 1), MOST_CALLS);
        if (take_waiting_seconds(self) > MOST_WAITING_SHARE * seconds)
            wanted_seconds /= 2;
        else if (2 * calls > next_calls)
            samples[count++] = fmax(seconds / (double)calls, 1e-9);
        calls = next_calls;
        bool lacks_samples = fastest < SHORT_SECONDS && count < LEAST_SAMPLES;
        if (elapsed_seconds(self) + seconds >= end && (!lacks_samples || tries >= MOST_EXTRA_TRIES))
            break;
    }
    row->fastest_seconds = fastest;
    double median = count > 0 ? pw_median(samples, count) : 0;
    if (row->timing.seconds == 0 || (count > 0 && median < row->timing.seconds))
        row->timing.seconds = median;
    return true;
}

static bool is_stopped(const session *self)
{
    return self->options->stop && *self->options->stop;
}

/* The first round leaves the sizes that would take too long untimed. */
static bool run_round(session *self, double end_seconds, bool is_first, pw_error *error)
{
    pw_measurement *rows = self->results->rows.items;
    size_t count = self->results->rows.count;
    double slowest = self->options->seconds * SLOWEST_SHARE;
    for (size_t i = 0, place = 0; i < count && !is_stopped(self); i++) {
        place =
            i > 0 && pw_same_kernel(&rows[i].timing.work, &rows[i - 1].timing.work) ? place + 1 : 0;
        if (is_first && place >= LEAST_CASES) {
            /* One slow timing may be noise, but two are not. */
            double last = fmin(rows[i - 1].fastest_seconds, 2 * rows[i - 2].fastest_seconds);
            if (last == 0 || last > slowest)
                continue;
        }
        double budget = fmax(0, end_seconds - elapsed_seconds(self)) / (double)(count - i);
        if (!time_case(self, &rows[i], budget, error))
            return false;
        pw_progress_update(&self->progress, fmin(elapsed_seconds(self), self->options->seconds));
    }
    return true;
}

/* Until the last round is over, a row that was only ever disturbed stays for another try. */
static void drop_untimed(pw_measurements *results, bool is_over)
{
    size_t kept = 0;
    PW_EACH (row, &results->rows) {
        bool was_tried = row->fastest_seconds > 0;
        if (row->timing.seconds > 0 || (was_tried && !is_over))
            results->rows.items[kept++] = *row;
        else
            results->disturbed_count += was_tried;
    }
    results->rows.count = kept;
}

static bool report_disturbance(const pw_measurements *results, pw_error *error)
{
    if (results->disturbed_count > 0 && results->rows.count == 0)
        return pw_fail(error, PW_ERROR_SYSTEM,
                       "other work kept every timing waiting for a CPU; measure again when the "
                       "machine is idle");
    if (results->disturbed_count > 0)
        pw_warn("%zu of %zu timings are left out, because other work kept them waiting for a CPU; "
                "measure again when the machine is idle",
                results->disturbed_count, results->disturbed_count + results->rows.count);
    return true;
}

static bool run_rounds(session *self, pw_error *error)
{
    double seconds = self->options->seconds;
    int rounds = (int)fmin(2 + seconds / SECONDS_A_ROUND, MOST_ROUNDS);
    self->progress = pw_progress_begin("Timing kernels", seconds);
    bool timed = true;
    for (int round = 0; timed && round < rounds && (round == 0 || elapsed_seconds(self) < seconds);
         round++) {
        timed = run_round(self, seconds * (round + 1) / rounds, round == 0, error);
        drop_untimed(self->results, false);
    }
    pw_progress_end(&self->progress);
    pw_array_free(&self->waited_seconds);
    self->results->is_complete = timed && !is_stopped(self);
    return timed;
}

/* Several times the cache, so that the largest sizes show the memory's own speed. */
static size_t host_buffer_bytes(void)
{
    pw_device *sheet = pw_host_sheet();
    double bytes = fmax(LEAST_BUFFER_BYTES, 4 * sheet->figures.cache_bytes);
    bytes = fmin(bytes, fmin(MOST_BUFFER_BYTES, sheet->figures.memory_bytes / 16));
    pw_device_close(sheet);
    return (size_t)bytes;
}

bool pw_measure_suite(const pw_measure_options *options, pw_measurements *results, pw_error *error)
{
    if (!pw_suite_check(options->kernels, error))
        return false;
    session self = {.options = options, .results = results, .start_ns = pw_now_ns()};
    self.backend =
        pw_module_symbol(options->on_gpu ? "accel-cuda" : "accel-cpu", PW_BACKEND_SYMBOL, error);
    if (!self.backend)
        return options->on_gpu &&
               pw_fail_within(error, "timing a GPU needs a build with nvcc and cuBLAS: ");
    results->device.buffer_bytes = host_buffer_bytes();
    self.state =
        pw_hold(self.backend->open(options->choice, &results->device, error), self.backend->close);
    if (!self.state)
        return false;
    results->threads = options->on_gpu ? 0 : options->choice;
    bool measured =
        pw_suite_list(self.backend, options->kernels, results, error) && run_rounds(&self, error);
    drop_untimed(results, true);
    pw_let_go(self.state);
    self.backend->close(self.state);
    return measured && report_disturbance(results, error);
}

void pw_measurements_write(const pw_measurements *results, FILE *file)
{
    if (!results->is_complete)
        fputs("# Incomplete: the measurement ended early\n", file);
    fprintf(file, "device,kernel,dtype,batch,m,n,k,seconds%s\n", results->threads ? ",units" : "");
    pw_csv_writer writer = {.file = file};
    PW_EACH (row, &results->rows) {
        const pw_case *what = &row->what;
        pw_csv_write_text(&writer, results->device.name);
        /* The histogram's n is its number of bins. */
        size_t n = strcmp(what->kernel, "histogram") == 0 ? 256 : what->n;
        fprintf(file, ",%s,%s,1,%zu,%zu,%zu,%.5g", what->kernel, pw_dtype_name(what->dtype),
                what->m, n, what->k, row->timing.seconds);
        if (results->threads)
            pw_csv_write_integer(&writer, results->threads);
        pw_csv_end_row(&writer);
    }
}
