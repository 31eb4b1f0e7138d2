/* A rank that the others wait for in collectives, and the work that makes it late. */
#include <math.h>

#include "act/advise/gpu.h"

enum {
    MOST_STRAGGLERS = 3
};

/* Of the steps' time. */
static const double NOTABLE_DELAY_SHARE = 0.05;
/* In any job, chance makes some rank late by up to this much of a step, but not in most steps. */
static const double CHANCE_DELAY_SHARE = 0.2;
static const double MOST_STEPS_SHARE = 0.75;
/* One rank is named if it causes this much of the delay. Otherwise they take turns. */
static const double ONE_RANK_SHARE = 0.75;

/* The steps whose stragglers were late for the same reason. */
typedef struct straggling {
    const pw_job_step *worst;
    size_t step_count;
    double steps_ns;
    double delay_ns;
    double excess_ns;
    uint32_t rank; /* PW_NO_RANK if the ranks take turns */
} straggling;

typedef PW_ARRAY(straggling) straggling_list;

typedef struct remedy {
    const pw_gpu_job *job;
    const straggling *cause;
    double relief; /* the share of the rest of the host's work that goes too */
    pw_map shares; /* in parts per million, by rank and step */
} remedy;

static const double PARTS = 1e6;

static bool has_same_cause(const pw_job_step *a, const pw_job_step *b)
{
    return a->excess_ns > 0 && a->cause == b->cause && a->is_cause_on_gpu == b->is_cause_on_gpu;
}

/* 0 if the rank is slower everywhere, or in code that the trace does not show. */
static uint32_t place_of(const pw_gpu_job *job, const pw_job_step *step)
{
    return pw_named_site(&job->sites, step->cause);
}

static size_t step_of(const pw_gpu_job *job, const pw_piece *piece)
{
    bool has_launch = piece->activity && piece->activity->launch_ns != PW_NO_TIME;
    return pw_rank_step_at(&job->ranks.items[piece->rank],
                           has_launch ? piece->activity->launch_ns : piece->start_ns);
}

static bool is_in_step_of_cause(const remedy *state, const pw_piece *piece)
{
    const pw_job_rank *rank = &state->job->ranks.items[piece->rank];
    const pw_job_step *step =
        pw_find_job_step(state->job, rank->steps.items[step_of(state->job, piece)].number);
    return step && has_same_cause(step, state->cause->worst);
}

/* The late rank is taken to spend as long there as the median of the others. */
static double share_in_excess(const pw_piece *piece, void *data)
{
    remedy *state = data;
    const pw_job_step *worst = state->cause->worst;
    bool is_on_gpu = piece->kind == PW_PIECE_KERNEL || piece->kind == PW_PIECE_COPY;
    if ((worst->is_cause_on_gpu ? !is_on_gpu : piece->kind != PW_PIECE_HOST) ||
        (state->cause->rank != PW_NO_RANK && piece->rank != state->cause->rank) ||
        !pw_site_is_within(&state->job->sites, piece->site, worst->cause))
        return 0;
    size_t step = step_of(state->job, piece);
    bool added;
    uint64_t *share = pw_map_slot(&state->shares, pw_map_pair(piece->rank, (uint32_t)step), &added);
    if (added) {
        double own_ns;
        double excess_ns =
            pw_excess_ns(state->job, piece->rank, step, worst->cause, is_on_gpu, &own_ns);
        *share = excess_ns > 0 ? (uint64_t)(PARTS * excess_ns / own_ns) : 0;
    }
    return (double)*share / PARTS;
}

/* Ranks without GPUs can compete for processors. It shows when the late rank, which runs last and
 * alone, needs less time than the others for the work that they all do. Without its extra work it
 * would finish that much sooner than they, and leave them its processor. */
static double find_relief(const pw_gpu_job *job, const straggling *group)
{
    double lead_ns = 0;
    double common_ns = 0;
    PW_EACH (step, &job->steps) {
        if (!has_same_cause(step, group->worst))
            continue;
        lead_ns += step->lead_ns;
        common_ns += step->others_work_ns;
    }
    return lead_ns > 0 ? lead_ns / common_ns / (double)job->ranks.count : 0;
}

/* A function's extra work goes in every step. A cause with no name covers the whole step, so it
 * must not take the gain of the steps whose cause is known. */
static double share_removed(const pw_piece *piece, void *data)
{
    const remedy *state = data;
    bool has_name = place_of(state->job, state->cause->worst) != 0;
    double share = share_in_excess(piece, data);
    if (share > 0)
        return has_name || is_in_step_of_cause(state, piece) ? share : 0;
    bool is_relieved = state->relief > 0 && piece->kind == PW_PIECE_HOST;
    return is_relieved && is_in_step_of_cause(state, piece) ? state->relief : 0;
}

static void choose_rank(const pw_gpu_job *job, straggling *group)
{
    double *delay_ns = PW_NEW(double, job->ranks.count);
    group->rank = PW_NO_RANK;
    PW_EACH (step, &job->steps) {
        if (!has_same_cause(step, group->worst))
            continue;
        delay_ns[step->straggler] += step->delay_ns;
        if (delay_ns[step->straggler] >= ONE_RANK_SHARE * group->delay_ns)
            group->rank = step->straggler;
    }
    free(delay_ns);
}

static int longest_first(const void *left, const void *right)
{
    return PW_COMPARE(((const straggling *)right)->delay_ns, ((const straggling *)left)->delay_ns);
}

static void group_steps(const pw_gpu_job *job, straggling_list *groups)
{
    PW_EACH (step, &job->steps) {
        if (step->excess_ns <= 0)
            continue;
        size_t at = 0;
        while (at < groups->count && !has_same_cause(step, groups->items[at].worst))
            at++;
        if (at == groups->count)
            pw_array_push(groups, (straggling){step});
        straggling *group = &groups->items[at];
        group->worst = step->delay_ns > group->worst->delay_ns ? step : group->worst;
        group->step_count++;
        group->steps_ns += step->time_ns;
        group->delay_ns += step->delay_ns;
        group->excess_ns += step->excess_ns;
    }
    pw_array_sort(groups, longest_first);
}

static const char *describe_place(pw_gpu_facts *gpu, const pw_job_step *step)
{
    const pw_site *sites = gpu->job.sites.list.items;
    if (!place_of(&gpu->job, step))
        return step->is_cause_on_gpu ? "in its kernels as a whole"
                                     : "in code that the trace does not name";
    if (sites[step->detail].name == sites[step->cause].name)
        return pw_advice_text(gpu->advice, "in %s", pw_site_name(gpu, step->cause));
    return pw_advice_text(gpu->advice, "in %s (mostly in %s)", pw_site_name(gpu, step->cause),
                          pw_site_name(gpu, step->detail));
}

static const char *name_rank(pw_gpu_facts *gpu, uint32_t index)
{
    if (index == PW_NO_RANK)
        return "one rank or another";
    const pw_job_rank *rank = &gpu->job.ranks.items[index];
    return rank->process ? rank->process
                         : pw_advice_text(gpu->advice, "rank %lld", (long long)rank->number);
}

static const char *summarise(pw_gpu_facts *gpu, const straggling *group)
{
    const pw_gpu_job *job = &gpu->job;
    pw_advice *advice = gpu->advice;
    const char *who = name_rank(gpu, group->rank);
    const char *when = job->has_step_marks ? pw_advice_text(advice, " in %zu of %zu steps",
                                                            group->step_count, job->steps.count)
                                           : "";
    return pw_advice_text(
        advice, "The other ranks wait %s for %s%s. %s spends %s more than they do %s.",
        pw_format_duration(group->delay_ns).text, who, when,
        group->rank == PW_NO_RANK ? "The late one" : "It",
        pw_format_duration(group->excess_ns).text, describe_place(gpu, group->worst));
}

static const char *advice_for(const pw_gpu_facts *gpu, const pw_job_step *step)
{
    if (place_of(&gpu->job, step))
        return "Remove that work, share it among the ranks, or do it in the background.";
    return step->is_cause_on_gpu
               ? "Check that the ranks get batches of equal cost, and that no GPU is throttled."
               : "Check that the ranks get batches of equal cost and CPUs of their own. To name "
                 "the code, trace with with_stack=True or put it in a record_function range.";
}

/* A straggler that sleeps leaves its CPU to the others, and no event shows that they would miss it.
 * Ranks with GPUs are not limited so: they spin while they wait, which the remedy also removes. */
static void limit_to_cpus(pw_gpu_facts *gpu, const straggling *group, pw_finding *finding)
{
    if (gpu->gpu_count)
        return;
    finding->speedup = fmin(finding->speedup, pw_speedup_within_cpus(gpu, group->worst->cause));
    if (!gpu->job.cpus.count)
        finding->advice = pw_advice_text(
            gpu->advice, "%s If the ranks outnumber the cores, the gain may be less.",
            finding->advice);
}

static bool may_be_chance(const pw_gpu_job *job, const straggling *group)
{
    bool is_steady = group->rank != PW_NO_RANK &&
                     (double)group->step_count >= MOST_STEPS_SHARE * (double)job->steps.count;
    return !is_steady && group->delay_ns < CHANCE_DELAY_SHARE * group->steps_ns;
}

static void find(pw_gpu_facts *gpu)
{
    const pw_gpu_job *job = &gpu->job;
    double steps_ns = 0;
    PW_EACH (step, &job->steps)
        steps_ns += step->time_ns;
    straggling_list groups = {0};
    group_steps(job, &groups);
    for (size_t i = 0; i < PW_MIN(groups.count, MOST_STRAGGLERS); i++) {
        straggling *group = &groups.items[i];
        choose_rank(job, group);
        if (group->delay_ns < NOTABLE_DELAY_SHARE * steps_ns || may_be_chance(job, group))
            continue;
        remedy state = {job, group, gpu->gpu_count ? 0 : find_relief(job, group)};
        pw_finding finding = {"straggler", summarise(gpu, group), advice_for(gpu, group->worst),
                              .speedup =
                                  pw_speedup_on_path(gpu, &(pw_what_if){share_removed, &state})};
        pw_map_free(&state.shares);
        limit_to_cpus(gpu, group, &finding);
        pw_add_gpu_finding(gpu, finding, group->delay_ns, place_of(job, group->worst));
    }
    pw_array_free(&groups);
}

const pw_rule pw_rule_straggler = {.for_job = find};
