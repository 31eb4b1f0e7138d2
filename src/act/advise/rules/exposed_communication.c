/* Collectives whose transfers are not hidden behind computation. */
#include "act/advise/gpu.h"

/* Of the span. */
static const double NOTABLE_EXPOSED_SHARE = 0.1;

static double if_communication(const pw_piece *piece, void *unused)
{
    (void)unused;
    return piece->kind == PW_PIECE_COMMUNICATION;
}

static const pw_collective_total *find_largest(const pw_gpu_facts *gpu)
{
    const pw_collective_total *largest = gpu->job.collective_totals.items;
    PW_EACH (total, &gpu->job.collective_totals)
        largest = total->transfer_ns > largest->transfer_ns ? total : largest;
    return largest;
}

static const char *describe_largest(pw_gpu_facts *gpu)
{
    const pw_collective_total *largest = find_largest(gpu);
    if (largest->bytes <= 0)
        return largest->kind;
    return pw_advice_text(gpu->advice, "%s of %s, at %s", largest->kind,
                          pw_format_bytes(largest->bytes).text,
                          pw_format_si(largest->bytes_per_second, "B/s").text);
}

static bool has_all_ranks(const pw_gpu_job *job)
{
    return job->ranks.count > 1 && job->world_size <= (int64_t)job->ranks.count;
}

static const char *describe_waiting(pw_gpu_facts *gpu)
{
    const pw_gpu_job *job = &gpu->job;
    if (!has_all_ranks(job))
        return "Some of that may be waiting for ranks that are not in this trace.";
    double wait_ns = PW_MIN(gpu->mean.peer_wait_ns, gpu->mean.exposed_ns);
    if (wait_ns <= 0)
        return "None of that is waiting for other ranks.";
    return pw_advice_text(gpu->advice, "Up to %s of that is waiting for other ranks.",
                          pw_format_duration(wait_ns).text);
}

static void find(pw_gpu_facts *gpu)
{
    const pw_gpu_job *job = &gpu->job;
    const pw_breakdown *mean = &gpu->mean;
    /* Unmatched collectives may be all waiting, which no faster transfer would shorten. */
    if (mean->exposed_ns <= 0 || (has_all_ranks(job) && !pw_is_mostly_matched(job)))
        return;
    /* On a CPU, the time of a send or a receive includes any untraced work before its wait(). */
    if (!gpu->gpu_count && pw_is_message(find_largest(gpu)->kind))
        return;
    double speedup = pw_speedup_on_path(gpu, &(pw_what_if){if_communication});
    /* Time that goes to waiting for a straggler is that rule's matter. */
    bool is_long = mean->exposed_ns - mean->peer_wait_ns > NOTABLE_EXPOSED_SHARE * mean->span_ns;
    if (speedup < PW_WORTHWHILE_SPEEDUP && !is_long)
        return;
    pw_finding finding = {
        "exposed_communication",
        pw_advice_text(gpu->advice,
                       "For %s, %s of %s time, only communication runs. %s The longest transfers "
                       "are those of %s.",
                       pw_format_duration(mean->exposed_ns).text,
                       pw_format_share(mean->exposed_ns / mean->span_ns).text,
                       job->breakdowns.count > 1 ? "a rank's" : "the", describe_waiting(gpu),
                       describe_largest(gpu)),
        speedup < PW_WORTHWHILE_SPEEDUP
            ? "Faster transfers would gain little, because other work sets the pace. `report --by "
              "path` shows that work."
            : "Overlap collectives with computation (async_op=True, prefetching, or smaller "
              "gradient buckets), or send less: accumulate gradients, or use a narrower type.",
        .speedup = speedup,
    };
    pw_add_gpu_finding(gpu, finding, mean->exposed_ns, 0);
}

const pw_rule pw_rule_exposed_communication = {.for_job = find};
