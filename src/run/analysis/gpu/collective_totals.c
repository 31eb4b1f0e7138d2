/* Adds up collectives by kind, size and group, with the bandwidth that they reached. */
#include "base/text/strings.h"
#include "run/analysis/gpu/stages.h"

typedef struct total_key {
    double bytes;
    uint32_t kind;
    uint32_t group;
} total_key;

typedef struct tally {
    uint32_t group_size;
    uint32_t rank_count;
    const pw_job_rank *last_rank;
} tally;

/* The part of the data that crosses each link of a ring. */
static double bus_factor(const char *kind, double ranks)
{
    if (pw_equal(kind, "allreduce"))
        return 2 * (ranks - 1) / ranks;
    return pw_starts_with(kind, "all") || pw_equal(kind, "reducescatter") ? (ranks - 1) / ranks : 1;
}

/* A message between CPUs lasts until its caller waits for it, however long ago it arrived. */
static void finish_total(const pw_gpu_job *job, pw_collective_total *total, const tally *seen)
{
    if (total->transfer_ns > 0 && (job->kernel_count || !pw_is_message(total->kind)))
        total->bytes_per_second = total->bytes * total->count / total->transfer_ns * 1e9;
    if (seen->group_size)
        total->bus_bytes_per_second =
            total->bytes_per_second * bus_factor(total->kind, seen->group_size);
    total->count /= seen->rank_count;
    total->matched_count /= seen->rank_count;
    total->wait_ns /= seen->rank_count;
    total->transfer_ns /= seen->rank_count;
}

static int longest_first(const void *left, const void *right)
{
    const pw_collective_total *a = left;
    const pw_collective_total *b = right;
    return PW_COMPARE(b->wait_ns + b->transfer_ns, a->wait_ns + a->transfer_ns);
}

void pw_total_collectives(pw_gpu_job *job)
{
    const pw_intern_table *texts = &job->sites.texts;
    pw_intern_table keys = {0};
    PW_ARRAY(tally) tallies = {0};
    PW_EACH (rank, &job->ranks) {
        PW_EACH (one, &rank->collectives) {
            total_key key = {one->bytes, one->kind, one->group};
            uint32_t index = pw_intern_bytes(&keys, &key, sizeof key, NULL);
            if (index >= tallies.count) {
                pw_array_resize(&tallies, index + 1);
                pw_array_push(&job->collective_totals,
                              (pw_collective_total){pw_intern_text(texts, one->kind),
                                                    pw_intern_text(texts, one->group), one->bytes});
            }
            tally *seen = &tallies.items[index];
            *seen = (tally){PW_MAX(seen->group_size, one->group_size),
                            seen->rank_count + (seen->last_rank != rank), rank};
            pw_collective_total *total = &job->collective_totals.items[index];
            total->count++;
            total->matched_count += one->match != 0;
            total->wait_ns += (double)one->wait_ns;
            total->transfer_ns += (double)(one->end_ns - one->start_ns - one->wait_ns);
        }
    }
    for (size_t i = 0; i < tallies.count; i++)
        finish_total(job, &job->collective_totals.items[i], &tallies.items[i]);
    pw_array_sort(&job->collective_totals, longest_first);
    pw_array_free(&tallies);
    pw_intern_free(&keys);
}
