/* Kernels with too few blocks to fill the GPU. */
#include "act/advise/gpu.h"

/* About what starting and ending a kernel takes, however many blocks it has. */
static const double FIXED_KERNEL_NS = 2000;

/* As if the rest of the kernel were spread over all multiprocessors. */
static double unfilled_share(const pw_piece *piece, void *unused)
{
    (void)unused;
    if (piece->kind != PW_PIECE_KERNEL)
        return 0;
    const pw_activity *kernel = piece->activity;
    double duration_ns = PW_MAX((double)(kernel->end_ns - kernel->start_ns), FIXED_KERNEL_NS);
    return (1 - kernel->fill) * (1 - FIXED_KERNEL_NS / duration_ns);
}

static void find(pw_gpu_facts *gpu)
{
    double time_ns = gpu->time.ns[PW_TIME_SMALL_GRIDS];
    double kernel_ns = gpu->time.ns[PW_TIME_KERNELS];
    if (time_ns < PW_NOTABLE_GPU_SHARE * kernel_ns || time_ns <= 0)
        return;
    pw_site_group worst = pw_largest_group(gpu, PW_TIME_SMALL_GRIDS, false);
    pw_finding finding = {
        "too_few_blocks",
        pw_advice_text(gpu->advice,
                       "%s of kernel time is in launches with fewer blocks than the GPU has "
                       "multiprocessors, most of all in %s (%s).",
                       pw_format_share(time_ns / kernel_ns).text, pw_site_name(gpu, worst.site),
                       pw_format_duration(worst.time_ns).text),
        "Split the work into more blocks, batch it, or run such kernels side by side on several "
        "streams.",
        .speedup = pw_speedup_on_path(gpu, &(pw_what_if){unfilled_share}),
    };
    pw_add_gpu_finding(gpu, finding, time_ns, pw_place_of_site(gpu, worst.site));
}

const pw_rule pw_rule_gpu_small_grids = {.for_gpu = find};
