/* For each step: the rank that the others waited for, and what it did that they did not. */
#include "base/containers/search.h"
#include "base/math/statistics.h"
#include "run/analysis/gpu/stages.h"

/* Of a step's time: a site with less is not kept. */
static const double LEAST_SITE_SHARE = 0.01;
/* The blame moves down to a callee that has this much of the excess. */
static const double EXPLAINING_SHARE = 0.75;
/* A cause accounts for at least this much of the delay. */
static const double LEAST_EXPLAINED_SHARE = 0.25;

size_t pw_rank_step_at(const pw_job_rank *rank, int64_t time_ns)
{
    const pw_step_mark *steps = rank->steps.items;
    return PW_COUNT_LEADING(i, rank->steps.count - 1, steps[i + 1].start_ns <= time_ns);
}

/* ---- Each rank's work in each step */

typedef struct site_sums {
    double own_ns[2]; /* on the host, and on the GPU */
    double total_ns[2];
    bool is_listed;
} site_sums;

typedef struct work_sums {
    const pw_sites *sites;
    site_sums *by_site;
    PW_ARRAY(uint32_t) listed;
} work_sums;

static site_sums *sums_of(work_sums *sums, uint32_t site)
{
    if (!sums->by_site[site].is_listed)
        pw_array_push(&sums->listed, site);
    sums->by_site[site].is_listed = true;
    return &sums->by_site[site];
}

/* Time in the calls of a communication library is no work that the user could remove. */
static void add_host(const pw_host_segment *segment, int64_t start_ns, int64_t end_ns, void *data)
{
    work_sums *sums = data;
    pw_site_role role = sums->sites->list.items[segment->site].role;
    if (!segment->is_waiting && role != PW_SITE_ISSUE && role != PW_SITE_HOST_COLLECTIVE)
        sums_of(sums, segment->site)->own_ns[0] += (double)(end_ns - start_ns);
}

static int compare_sites(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_site_work *)left)->site, ((const pw_site_work *)right)->site);
}

/* Moves the notable sums to the rank, and leaves them all 0. */
static void keep_work(pw_job_rank *rank, work_sums *sums, double least_ns)
{
    const pw_sites *sites = sums->sites;
    for (size_t i = 0, count = sums->listed.count; i < count; i++) {
        const site_sums *from = &sums->by_site[sums->listed.items[i]];
        for (uint32_t site = sums->listed.items[i];; site = sites->list.items[site].parent) {
            site_sums *outer = sums_of(sums, site);
            outer->total_ns[0] += from->own_ns[0];
            outer->total_ns[1] += from->own_ns[1];
            if (!site)
                break;
        }
    }
    size_t first = rank->work.count;
    PW_EACH (site, &sums->listed) {
        const double *total_ns = sums->by_site[*site].total_ns;
        if (PW_MAX(total_ns[0], total_ns[1]) >= least_ns)
            pw_array_push(&rank->work,
                          (pw_site_work){*site, (float)total_ns[0], (float)total_ns[1]});
        sums->by_site[*site] = (site_sums){0};
    }
    sums->listed.count = 0;
    if (rank->work.count > first)
        pw_sort(rank->work.items + first, rank->work.count - first, sizeof(pw_site_work),
                compare_sites);
    pw_array_push(&rank->work_starts, rank->work.count);
}

/* GPU work belongs to the step that launched it. Gives for each step its first activity, and in
 * `next` for each activity the one after it, all from 1. */
static uint32_t *chain_by_step(const pw_job_rank *rank, const pw_rank_trace *trace, uint32_t *next)
{
    uint32_t *first = PW_NEW(uint32_t, rank->steps.count);
    for (uint32_t i = 0; i < trace->activities.count; i++) {
        const pw_activity *activity = &trace->activities.items[i];
        if (activity->kind == PW_ACTIVITY_COLLECTIVE)
            continue;
        size_t step = pw_rank_step_at(
            rank, activity->launch_ns == PW_NO_TIME ? activity->start_ns : activity->launch_ns);
        next[i] = first[step];
        first[step] = i + 1;
    }
    return first;
}

void pw_add_step_work(pw_gpu_job *job, const pw_rank_trace *trace)
{
    pw_job_rank *rank = &pw_array_last(&job->ranks);
    work_sums sums = {&job->sites, PW_NEW(site_sums, job->sites.list.count)};
    uint32_t *next = PW_NEW(uint32_t, trace->activities.count + 1);
    uint32_t *first = chain_by_step(rank, trace, next);
    pw_array_push(&rank->work_starts, 0);
    for (size_t i = 0; i < rank->steps.count; i++) {
        const pw_step_mark *step = &rank->steps.items[i];
        int64_t end_ns = i + 1 < rank->steps.count ? step[1].start_ns : step->end_ns;
        pw_visit_host(trace, step->start_ns, end_ns, add_host, &sums);
        for (uint32_t at = first[i]; at; at = next[at - 1]) {
            const pw_activity *activity = &trace->activities.items[at - 1];
            sums_of(&sums, activity->site)->own_ns[1] +=
                (double)(activity->end_ns - activity->start_ns);
        }
        keep_work(rank, &sums, LEAST_SITE_SHARE * (double)(end_ns - step->start_ns));
    }
    free(first);
    free(next);
    free(sums.by_site);
    pw_array_free(&sums.listed);
}

/* ---- The ranks side by side */

/* The rank's step count if it lacks the step. */
static size_t index_of_step(const pw_job_rank *rank, int64_t number)
{
    const pw_step_marks *steps = &rank->steps;
    size_t index = PW_COUNT_LEADING(i, steps->count, steps->items[i].number < number);
    return index < steps->count && steps->items[index].number == number ? index : steps->count;
}

static double work_ns(const pw_job_rank *rank, size_t step_index, uint32_t site, bool on_gpu)
{
    size_t first = rank->work_starts.items[step_index];
    size_t count = rank->work_starts.items[step_index + 1] - first;
    size_t at = PW_COUNT_LEADING(i, count, rank->work.items[first + i].site < site);
    const pw_site_work *work = at < count ? &rank->work.items[first + at] : NULL;
    return !work || work->site != site ? 0 : on_gpu ? work->gpu_ns : work->host_ns;
}

double pw_excess_ns(const pw_gpu_job *job, uint32_t rank, size_t step_index, uint32_t site,
                    bool on_gpu, double *own_ns)
{
    const pw_job_rank *own = &job->ranks.items[rank];
    double *others_ns = PW_NEW(double, job->ranks.count);
    size_t count = 0;
    PW_EACH (other, &job->ranks) {
        size_t index = index_of_step(other, own->steps.items[step_index].number);
        if (other != own && index < other->steps.count)
            others_ns[count++] = work_ns(other, index, site, on_gpu);
    }
    *own_ns = work_ns(own, step_index, site, on_gpu);
    double excess_ns = count ? *own_ns - pw_median(others_ns, count) : 0;
    free(others_ns);
    return excess_ns;
}

/* The site by which the user knows the step's detail: their own code around it or, where the trace
 * does not tell that, the outermost call that the other ranks do not make. */
static uint32_t cause_around(const pw_gpu_job *job, const pw_job_step *step, size_t index,
                             bool on_gpu, double detail_ns)
{
    const pw_site *sites = job->sites.list.items;
    double own_ns;
    uint32_t users = pw_users_site(&job->sites, step->detail);
    if (users && pw_excess_ns(job, step->straggler, index, users, on_gpu, &own_ns) >=
                     EXPLAINING_SHARE * detail_ns)
        return users;
    uint32_t cause = step->detail;
    for (uint32_t outer = sites[cause].parent; outer && sites[outer].role != PW_SITE_STEP;
         outer = sites[outer].parent)
        if (pw_excess_ns(job, step->straggler, index, outer, on_gpu, &own_ns) >= own_ns)
            cause = outer;
    return cause;
}

/* Replaces the step's cause with one in the straggler's step at `index`, if that is larger. */
static void look_for_cause(const pw_gpu_job *job, pw_job_step *step, size_t index, bool on_gpu)
{
    const pw_job_rank *rank = &job->ranks.items[step->straggler];
    size_t first = rank->work_starts.items[index];
    size_t count = rank->work_starts.items[index + 1] - first;
    double *excess_ns = PW_NEW(double, count + 1);
    double largest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        double own_ns;
        uint32_t site = rank->work.items[first + i].site;
        excess_ns[i] = pw_excess_ns(job, step->straggler, index, site, on_gpu, &own_ns);
        largest_ns = PW_MAX(largest_ns, excess_ns[i]);
    }
    if (largest_ns > step->excess_ns && largest_ns >= LEAST_EXPLAINED_SHARE * step->delay_ns) {
        /* Callees come after their callers, so the last that explains it is the most specific. */
        size_t found = count - 1;
        while (excess_ns[found] < EXPLAINING_SHARE * largest_ns)
            found--;
        step->detail = rank->work.items[first + found].site;
        double own_ns;
        step->cause = cause_around(job, step, index, on_gpu, excess_ns[found]);
        step->excess_ns = pw_excess_ns(job, step->straggler, index, step->cause, on_gpu, &own_ns);
        step->is_cause_on_gpu = on_gpu;
        double whole_excess_ns = pw_excess_ns(job, step->straggler, index, 0, on_gpu, &own_ns);
        step->others_work_ns = own_ns - whole_excess_ns;
        step->lead_ns = step->excess_ns - whole_excess_ns;
    }
    free(excess_ns);
}

/* Extra GPU work comes first, since it also keeps the host busy or blocked. What a rank does after
 * one step's last collective delays the next step's first. */
static void find_cause(const pw_gpu_job *job, pw_job_step *step)
{
    size_t index = index_of_step(&job->ranks.items[step->straggler], step->number);
    for (size_t back = 0; back <= PW_MIN(index, 1); back++)
        for (int on_gpu = 1; on_gpu >= 0; on_gpu--)
            if (step->excess_ns < step->delay_ns / 2)
                look_for_cause(job, step, index - back, on_gpu);
}

static int compare_steps(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_job_step *)left)->number, ((const pw_job_step *)right)->number);
}

static void list_steps(pw_gpu_job *job)
{
    pw_map known = {0};
    PW_EACH (rank, &job->ranks) {
        PW_EACH (mark, &rank->steps) {
            if (job->has_step_marks && mark->number == PW_WHOLE_TRACE)
                continue;
            bool added;
            uint64_t *index = pw_map_slot(&known, (uint64_t)mark->number, &added);
            if (added) {
                *index = job->steps.count;
                pw_array_push(&job->steps, (pw_job_step){mark->number, INT64_MIN, INT64_MIN,
                                                         .straggler = PW_NO_RANK});
            }
            pw_job_step *step = &job->steps.items[*index];
            step->start_ns = PW_MAX(step->start_ns, mark->start_ns + rank->clock_offset_ns);
            step->end_ns = PW_MAX(step->end_ns, mark->end_ns + rank->clock_offset_ns);
            step->time_ns = PW_MAX(step->time_ns, (double)(mark->end_ns - mark->start_ns));
        }
    }
    pw_map_free(&known);
    pw_array_sort(&job->steps, compare_steps);
    for (size_t i = 1; i < job->steps.count; i++)
        job->steps.items[i - 1].end_ns = job->steps.items[i].start_ns;
}

const pw_job_step *pw_find_job_step(const pw_gpu_job *job, int64_t number)
{
    size_t index = PW_COUNT_LEADING(i, job->steps.count, job->steps.items[i].number < number);
    bool is_there = index < job->steps.count && job->steps.items[index].number == number;
    return is_there ? &job->steps.items[index] : NULL;
}

void pw_find_stragglers(pw_gpu_job *job)
{
    list_steps(job);
    pw_blame_waits(job);
    PW_EACH (step, &job->steps)
        if (step->straggler != PW_NO_RANK)
            find_cause(job, step);
}
