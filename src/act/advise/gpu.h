/* The facts that the rules about GPUs and training jobs read. They are gathered once for all. */
#pragma once

#include "act/advise/rule.h"
#include "run/analysis/gpu/job.h"

#define PW_NOTABLE_GPU_SHARE 0.2

struct pw_gpu_facts {
    pw_run *run;
    pw_advice *advice;
    pw_gpu_job job;
    size_t gpu_count;
    pw_breakdown mean;  /* over the GPUs, or over the ranks of a job that has none */
    pw_site_times time; /* of all sites together, and likewise the mean */
};

/* Free the facts whatever the result. */
bool pw_gpu_facts_gather(pw_gpu_facts *gpu, pw_advice *advice, pw_error *error);
void pw_gpu_facts_free(pw_gpu_facts *gpu);

/* Of the whole program, if the change were made. */
double pw_speedup_on_path(const pw_gpu_facts *gpu, const pw_what_if *change);
/* The most that the program can gain without the work in a site, since its CPUs still have to do
 * all the rest. Infinite if they are unknown. */
double pw_speedup_within_cpus(const pw_gpu_facts *gpu, uint32_t removed_site);
/* Adds a finding that concerns `time_ns` of each GPU, at the site `place` unless that is 0. */
void pw_add_gpu_finding(pw_gpu_facts *gpu, pw_finding finding, double time_ns, uint32_t place);
/* A name of any length, cut to fit in a sentence. */
const char *pw_fitted_name(pw_gpu_facts *gpu, const char *name);
const char *pw_site_name(pw_gpu_facts *gpu, uint32_t site);

typedef struct pw_site_group {
    uint32_t site; /* the one of them that has the most */
    double time_ns;
} pw_site_group;

/* The user's code that a site is in, or else the site itself. */
uint32_t pw_place_of_site(const pw_gpu_facts *gpu, uint32_t site);
/* Of the sites that share a name, or with `by_place` whose places do, those with the most time. */
pw_site_group pw_largest_group(const pw_gpu_facts *gpu, pw_site_time kind, bool by_place);
