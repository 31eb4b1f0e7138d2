/* Gathers what the rules about GPUs share, and turns a shorter critical path into a speed-up. */
#include "act/advise/gpu.h"

#include <math.h>

#include "run/analysis/short_name.h"

enum {
    NAME_WIDTH = 70
};

/* Anything less would be printed as 1.00. */
static const double LEAST_SPEEDUP = 1.005;

static void take_means(pw_gpu_facts *gpu)
{
    const pw_gpu_job *job = &gpu->job;
    PW_EACH (row, &job->breakdowns)
        gpu->gpu_count += row->gpu != PW_NO_GPU;
    double count = (double)(gpu->gpu_count ? gpu->gpu_count : job->breakdowns.count);
    pw_breakdown *mean = &gpu->mean;
    PW_EACH (row, &job->breakdowns) {
        if (gpu->gpu_count && row->gpu == PW_NO_GPU)
            continue;
        mean->span_ns += row->span_ns / count;
        mean->communication_ns += row->communication_ns / count;
        mean->exposed_ns += row->exposed_ns / count;
        mean->peer_wait_ns += row->peer_wait_ns / count;
        mean->idle_ns += row->idle_ns / count;
        mean->short_gaps_ns += row->short_gaps_ns / count;
        for (size_t cause = 0; cause < PW_IDLE_CAUSE_COUNT; cause++)
            mean->idle_by_cause_ns[cause] += row->idle_by_cause_ns[cause] / count;
    }
    PW_EACH (site, &job->site_times)
        for (size_t kind = 0; count > 0 && kind < PW_SITE_TIME_COUNT; kind++)
            gpu->time.ns[kind] += site->ns[kind] / count;
}

bool pw_gpu_facts_gather(pw_gpu_facts *gpu, pw_advice *advice, pw_error *error)
{
    *gpu = (pw_gpu_facts){advice->run, advice};
    if (!pw_is_gpu_job(gpu->run))
        return true;
    if (!pw_gpu_job_analyse(&gpu->job, gpu->run, &PW_WHOLE_GPU_JOB, error))
        return false;
    take_means(gpu);
    advice->has_matched_collectives = gpu->job.matches.count > 0;
    return true;
}

void pw_gpu_facts_free(pw_gpu_facts *gpu)
{
    pw_gpu_job_free(&gpu->job);
}

/* A recording has the whole program, with its start-up. A trace has only a sample of its steps. */
static double program_ns(const pw_gpu_facts *gpu, double analysed_ns)
{
    const pw_run_info *about = pw_run_about(gpu->run);
    bool is_recorded = pw_attributes_find(about->provenance, "record.sampler") != NULL;
    return fmax(is_recorded ? (double)about->end_ns - (double)about->start_ns : 0, analysed_ns);
}

/* The time that the critical path covers or, if it is partial, stands for. */
static double analysed_ns(const pw_gpu_job *job)
{
    if (!job->is_path_partial)
        return job->path_ns;
    return (double)pw_array_last(&job->steps).end_ns - (double)job->steps.items[0].start_ns;
}

double pw_speedup_on_path(const pw_gpu_facts *gpu, const pw_what_if *change)
{
    const pw_gpu_job *job = &gpu->job;
    if (job->path_ns <= 0)
        return 0;
    double saved_ns = pw_path_saved_ns(job, change) / job->path_ns * analysed_ns(job);
    double whole_ns = program_ns(gpu, analysed_ns(job));
    return saved_ns < whole_ns ? whole_ns / (whole_ns - saved_ns) : 0;
}

double pw_speedup_within_cpus(const pw_gpu_facts *gpu, uint32_t removed_site)
{
    const pw_gpu_job *job = &gpu->job;
    double left_ns = 0;
    for (uint32_t site = 0; site < job->site_times.count; site++)
        if (!pw_site_is_within(&job->sites, site, removed_site))
            left_ns += job->site_times.items[site].ns[PW_TIME_CPU];
    return left_ns > 0 && job->cpus.count
               ? program_ns(gpu, analysed_ns(job)) * (double)job->cpus.count / left_ns
               : INFINITY;
}

static const char *keep_text(pw_gpu_facts *gpu, const char *text)
{
    return text ? pw_arena_strdup(&gpu->advice->findings.storage, text) : NULL;
}

void pw_add_gpu_finding(pw_gpu_facts *gpu, pw_finding finding, double time_ns, uint32_t place)
{
    double whole_ns = program_ns(gpu, fmax(analysed_ns(&gpu->job), 1));
    finding.share = fmin(time_ns / whole_ns, 1);
    finding.speedup = finding.speedup < LEAST_SPEEDUP ? 0 : finding.speedup;
    if (place) {
        const pw_site *site = &gpu->job.sites.list.items[place];
        finding.function = keep_text(gpu, site->name);
        finding.file = keep_text(gpu, site->file);
        finding.line = site->line;
    }
    pw_add_finding(gpu->advice, finding);
}

const char *pw_fitted_name(pw_gpu_facts *gpu, const char *name)
{
    pw_buffer fitted = {0};
    pw_add_short_name(&fitted, name, NAME_WIDTH);
    const char *kept = keep_text(gpu, pw_buffer_text(&fitted));
    pw_buffer_free(&fitted);
    return kept;
}

const char *pw_site_name(pw_gpu_facts *gpu, uint32_t site)
{
    return pw_fitted_name(gpu, gpu->job.sites.list.items[site].label);
}

uint32_t pw_place_of_site(const pw_gpu_facts *gpu, uint32_t site)
{
    uint32_t users = pw_users_site(&gpu->job.sites, site);
    return users ? users : pw_named_site(&gpu->job.sites, site);
}

pw_site_group pw_largest_group(const pw_gpu_facts *gpu, pw_site_time kind, bool by_place)
{
    const pw_gpu_job *job = &gpu->job;
    size_t name_count = pw_intern_count(&job->sites.texts);
    double *sums_ns = PW_NEW(double, name_count);
    pw_site_group *best = PW_NEW(pw_site_group, name_count);
    uint32_t winner = 0;
    for (uint32_t site = 1; site < job->site_times.count; site++) {
        double time_ns = job->site_times.items[site].ns[kind];
        uint32_t chosen = time_ns <= 0 ? 0 : by_place ? pw_place_of_site(gpu, site) : site;
        if (!chosen)
            continue;
        uint32_t name = job->sites.list.items[chosen].name_number;
        sums_ns[name] += time_ns;
        if (time_ns > best[name].time_ns)
            best[name] = (pw_site_group){chosen, time_ns};
        winner = sums_ns[name] > sums_ns[winner] ? name : winner;
    }
    pw_site_group result = {best[winner].site, sums_ns[winner] / (double)PW_MAX(gpu->gpu_count, 1)};
    free(sums_ns);
    free(best);
    return result;
}
