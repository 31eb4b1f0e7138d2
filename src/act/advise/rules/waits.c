/* Finds the function that makes threads wait, in a run that was recorded with --wall. */
#include <math.h>

#include "act/advise/rule.h"
#include "base/system/cpu.h"
#include "base/text/strings.h"
#include "run/analysis/own_code.h"
#include "run/analysis/waits/threads.h"
#include "run/store/brief.h"
#include "run/store/value.h"

/* Of the elapsed time. */
static const double LEAST_SHARE = 0.1;
static const double SHORTEST_TOTAL_NS = 20e6;
/* A thread is one of the team if it has this share of the CPU time. */
static const double MEMBER_SHARE = 0.02;
/* Of a wait that cannot simply be removed: a rule of thumb. */
static const double REMOVABLE = 0.5;

typedef struct limits {
    double team_size;
    double cpus;
    double unloaded_share;  /* of the run: what would be left of it on a quiet machine */
    double spare_share;     /* of the CPUs' time, which no thread wanted */
    double overlap_gain_ns; /* if no thread waited for another */
    double idle_ns;         /* in which nothing ran */
} limits;

static double usable_cpus(const pw_run *run)
{
    cpu_set_t cpus = {0};
    pw_add_listed_cpus(&cpus, pw_attributes_text(pw_run_about(run)->provenance, "affinity.cpus"));
    return CPU_COUNT(&cpus) > 0 ? (double)CPU_COUNT(&cpus) : INFINITY;
}

static bool find_limits(const pw_advice *advice, limits *found, pw_error *error)
{
    pw_thread_values threads = {0};
    bool is_read = pw_values_by_thread(advice->run, pw_sampled_time_metric(advice->run),
                                       &PW_WHOLE_RUN, &threads, error);
    pw_id queued = pw_run_find_metric(advice->run, PW_METRIC_QUEUED_TIME);
    double queued_ns = 0;
    is_read = is_read && (!queued || pw_run_metric_total(advice->run, queued, &queued_ns, error));
    const pw_run_info *info = pw_run_about(advice->run);
    double run_ns = (double)info->end_ns - (double)info->start_ns;
    *found = (limits){.cpus = usable_cpus(advice->run),
                      .unloaded_share = fmin(advice->elapsed_ns / run_ns, 1),
                      .idle_ns = advice->elapsed_ns - advice->busy_ns};
    found->spare_share = 1 - (advice->total_ns + queued_ns) / (found->cpus * run_ns);
    double shortest_ns = advice->total_ns / found->cpus;
    PW_EACH (thread, &threads) {
        found->team_size += thread->value >= MEMBER_SHARE * advice->total_ns;
        shortest_ns = fmax(shortest_ns, thread->value);
    }
    found->team_size = fmax(found->team_size, 2);
    found->overlap_gain_ns = advice->elapsed_ns - shortest_ns;
    pw_array_free(&threads);
    return is_read;
}

/* ---- What to say. Each sets the topic, the words and the gain. */

typedef struct verdict {
    const char *topic;
    const char *summary;
    const char *advice;
    double saved_ns;
    bool is_rule_of_thumb;
} verdict;

static verdict judge_own_wait(pw_advice *advice, const pw_wait_row *row, const limits *limit)
{
    const char *time = pw_advice_text(advice, "%s", pw_format_duration(row->total_ns).text);
    const char *times = pw_advice_text(
        advice, "%s wait%s", pw_format_count((double)row->count).text, row->count == 1 ? "" : "s");
    verdict result = {.saved_ns = fmin(row->clock_ns, limit->idle_ns)};
    if (row->kind == PW_WAIT_SLEEP) {
        result.topic = "sleep";
        result.summary =
            pw_advice_text(advice, "%s sleeps for %s, in %s.", row->cause.function, time, times);
        result.advice = "If it is polling, block on the event itself, with a condition variable or "
                        "poll(). Otherwise shorten the sleep, or do other work meanwhile.";
        return result;
    }
    result.topic = "io_wait";
    result.summary = pw_advice_text(
        advice, "%s is blocked for %s, in %s, most of all for %s%s%s.", row->cause.function, time,
        times, row->object, row->meanwhile ? " " : "", row->meanwhile ? row->meanwhile : "");
    result.advice = pw_equal(row->object, PW_OBJECT_PIPE)
                        ? "The program at the other end sets the pace. Record the whole pipeline "
                          "to see why it is slow."
                    : row->count >= PW_FEWEST_SAMPLES
                        ? "Wait less often: put more in each request, write or commit, or keep "
                          "several under way at once. The gain is for no waiting at all."
                        : "Start it earlier, and do other work meanwhile. The gain is for no "
                          "waiting at all.";
    return result;
}

/* While one thread is late all the others wait, and they could have shared its work. */
static verdict judge_barrier(pw_advice *advice, const pw_wait_row *row, const limits *limit)
{
    bool is_serial = pw_equal(row->object, PW_OBJECT_OPENMP_REGION);
    double late_ns =
        fmin(row->total_ns * limit->unloaded_share / (limit->team_size - 1), advice->elapsed_ns);
    verdict result = {is_serial ? "serial_section" : "thread_imbalance",
                      .saved_ns = late_ns * (1 - 1 / fmin(limit->team_size, limit->cpus))};
    result.summary = pw_advice_text(
        advice,
        is_serial ? "OpenMP's threads wait %s in all while %s runs outside any parallel region."
                  : "Threads wait %s in all at a barrier, for one that is still in %s.",
        pw_format_duration(row->total_ns).text, row->cause.function);
    result.advice =
        is_serial
            ? "Share this work among the threads too. The gain is for sharing all of it evenly."
            : "Hand the work out in smaller pieces as threads become free, as "
              "OpenMP's schedule(dynamic) does.";
    return result;
}

static const char *lock_advice(const pw_wait_row *row)
{
    if (row->kind == PW_WAIT_GIL)
        return "Only one thread runs Python code at a time. Use processes, as ProcessPoolExecutor "
               "does, or move this work into native code that releases the GIL.";
    if (row->doing == PW_DOING_WAITING)
        return "Release the lock before that wait, and take it again afterwards.";
    return "Do less while holding the lock, or give each thread data of its own and combine the "
           "results at the end.";
}

static const char *waiter_of(const pw_wait_row *row)
{
    return row->waiter.function ? row->waiter.function : "another thread";
}

/* A second thread halves the work, and so at least halves the wait, if there is a CPU for it. */
static verdict judge_producer(pw_advice *advice, const pw_wait_row *row, const limits *limit)
{
    return (verdict){
        "slow_producer",
        pw_advice_text(advice, "%s is at work while %s waits %s for a signal from %s.",
                       row->activity.function ? row->activity.function : "A thread", waiter_of(row),
                       pw_format_duration(row->total_ns).text, row->cause.function),
        "The waiting thread can go no faster than this one. Speed it up, or share its work. The "
        "gain is for sharing it with one more thread.",
        fmin(row->clock_ns * limit->unloaded_share / 2, limit->spare_share * advice->elapsed_ns)};
}

static verdict judge_lock(pw_advice *advice, const pw_wait_row *row, const limits *limit)
{
    const char *time = pw_advice_text(advice, "%s", pw_format_duration(row->total_ns).text);
    const char *meanwhile = row->meanwhile ? pw_advice_text(advice, ", %s", row->meanwhile) : "";
    verdict result = {row->kind == PW_WAIT_GIL ? "gil" : "lock_contention",
                      .advice = lock_advice(row),
                      .saved_ns = fmin(row->clock_ns, limit->overlap_gain_ns)};
    if (row->kind == PW_WAIT_GIL)
        result.summary =
            pw_advice_text(advice, "%s holds Python's GIL while other threads wait %s for it.",
                           row->cause.function, time);
    else
        result.summary =
            pw_advice_text(advice, "%s holds a %s%s, while %s waits %s for it.",
                           row->cause.function, row->object, meanwhile, waiter_of(row), time);
    /* Where the end is set by the clock, as in a server, waiting costs throughput instead. */
    if (result.saved_ns < LEAST_SHARE * advice->elapsed_ns) {
        double room_ns = fmax(limit->overlap_gain_ns, limit->spare_share * advice->elapsed_ns);
        result.saved_ns = REMOVABLE * fmin(row->total_ns / limit->team_size, room_ns);
        result.is_rule_of_thumb = true;
    }
    return result;
}

static bool is_own_wait(const pw_wait_row *row)
{
    return row->kind == PW_WAIT_IO || row->kind == PW_WAIT_SLEEP;
}

/* A wait that makes a rank late or keeps a lock has its finding, which says whom it holds up. */
static bool holds_others_up(const pw_advice *advice, const pw_wait_row *row)
{
    PW_EACH (other, &advice->findings.list)
        if ((pw_equal(other->topic, "late_rank") || pw_equal(other->topic, "lock_contention")) &&
            pw_predicted_speedup(other) && pw_equal(other->function, row->cause.function))
            return true;
    return false;
}

/* The samples alone can show the same imbalance, less exactly. */
static void drop_same_finding(pw_finding_list *list, const pw_finding *finding)
{
    size_t kept = 0;
    PW_EACH (other, list)
        if (!pw_equal(other->topic, finding->topic) ||
            !pw_equal(other->function, finding->function))
            list->items[kept++] = *other;
    list->count = kept;
}

static void judge(pw_advice *advice, const pw_wait_row *row, const limits *limit)
{
    bool is_own = is_own_wait(row);
    bool is_sampled = row->kind == PW_WAIT_BARRIER || pw_equal(row->object, PW_OBJECT_OPENMP_LOCK);
    bool is_handover = pw_wait_is_handover(row);
    if ((is_own && holds_others_up(advice, row)) ||
        row->total_ns < fmax(SHORTEST_TOTAL_NS, LEAST_SHARE * advice->elapsed_ns) ||
        (is_sampled && !pw_is_well_sampled(advice, row->total_ns)))
        return;
    verdict result = is_own                         ? judge_own_wait(advice, row, limit)
                     : row->kind == PW_WAIT_BARRIER ? judge_barrier(advice, row, limit)
                     : is_handover                  ? judge_producer(advice, row, limit)
                                                    : judge_lock(advice, row, limit);
    double speedup =
        pw_speedup_by_saving(advice, fmin(result.saved_ns, 0.999 * advice->elapsed_ns));
    if (speedup < PW_WORTHWHILE_SPEEDUP)
        return;
    pw_wait_place place = is_handover && row->activity.function ? row->activity : row->cause;
    double lost_ns = result.is_rule_of_thumb ? row->total_ns / limit->team_size : result.saved_ns;
    pw_finding finding = {result.topic,
                          result.summary,
                          result.advice,
                          .share = fmin(lost_ns / advice->elapsed_ns, 1),
                          .speedup = speedup,
                          .is_rule_of_thumb = result.is_rule_of_thumb,
                          .function = pw_advice_text(advice, "%s", place.function),
                          .file = place.file ? pw_advice_text(advice, "%s", place.file) : NULL,
                          .line = place.line};
    drop_same_finding(&advice->findings.list, &finding);
    pw_add_finding(advice, finding);
}

/* ---- Gathering */

/* Makes one row for each cause, which names its largest waiter and object. */
static void join_rows(pw_waits *waits)
{
    pw_waits_sort(waits);
    pw_intern_table keys = {0};
    size_t kept = 0;
    PW_EACH (row, &waits->rows) {
        bool is_apart = row->kind == PW_WAIT_BARRIER || pw_wait_is_handover(row);
        const char *key[] = {pw_wait_kind_name(row->kind), row->cause.function,
                             is_apart ? row->object : NULL};
        bool is_new;
        pw_wait_row *first = &waits->rows.items[pw_intern_bytes(&keys, key, sizeof key, &is_new)];
        if (is_new) {
            waits->rows.items[kept++] = *row;
            continue;
        }
        first->total_ns += row->total_ns;
        first->clock_ns += row->clock_ns;
        first->count += row->count;
    }
    waits->rows.count = kept;
    pw_intern_free(&keys);
}

/* A wait for a thread that had no CPU is the fault of the machine's load. A producer that was
 * itself waiting, and the other end of a pipe, are judged by what they did. An event loop waits
 * whenever it has nothing to do, so its waits say nothing of what is slow. */
static bool has_deeper_cause(const pw_run *run, const pw_wait_row *part)
{
    return part->doing == PW_DOING_QUEUED || pw_equal(part->object, PW_OBJECT_EVENTS) ||
           (part->doing == PW_DOING_WAITING && pw_wait_is_handover(part)) ||
           (pw_equal(part->object, PW_OBJECT_PIPE) && pw_run_about(run)->process_count > 1);
}

static void add_part(const pw_run *run, pw_stack_guide *guide, pw_id context,
                     const double *const figures[3], pw_waits *waits)
{
    pw_arena arena = {0};
    pw_wait_row part;
    if (pw_describe_wait(guide, context, &arena, &part) && part.cause.is_own &&
        !has_deeper_cause(run, &part)) {
        part.total_ns = figures[0][context];
        part.count = (uint64_t)fmax(figures[1][context], 0);
        part.clock_ns = figures[2][context];
        pw_waits_add(waits, &part);
    }
    pw_arena_free(&arena);
}

static bool find(pw_advice *advice, pw_error *error)
{
    pw_run *run = advice->run;
    pw_id metric = pw_run_find_metric(run, PW_METRIC_WAIT_TIME);
    if (!metric || advice->elapsed_ns <= 0)
        return true;
    double *times = pw_context_values(run, metric, NULL, error);
    double *counts =
        times ? pw_context_values(run, pw_run_find_metric(run, PW_METRIC_WAITS), NULL, error)
              : NULL;
    double *clock_times = counts ? pw_wait_clock_times(run, error) : NULL;
    limits limit = {0};
    bool is_read = clock_times && find_limits(advice, &limit, error);
    pw_waits waits = {0};
    pw_stack_guide *guide = pw_stack_guide_create(run);
    for (pw_id id = 1; is_read && id <= pw_run_about(run)->context_count; id++)
        if (times[id] > 0)
            add_part(run, guide, id, (const double *[]){times, counts, clock_times}, &waits);
    pw_stack_guide_destroy(guide);
    join_rows(&waits);
    PW_EACH (row, &waits.rows)
        if (!is_own_wait(row))
            judge(advice, row, &limit);
    PW_EACH (row, &waits.rows)
        if (is_own_wait(row))
            judge(advice, row, &limit);
    pw_waits_free(&waits);
    free(clock_times);
    free(counts);
    free(times);
    return is_read;
}

const pw_rule pw_rule_waits = {.for_run = find};
