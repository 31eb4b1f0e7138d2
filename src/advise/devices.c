/* Predicts each raised loop's time on this CPU with BLAS, and on each accelerator. */
#include <math.h>

#include "accel/device.h"
#include "advise/steps.h"
#include "base/strings.h"

/* How far work that was estimated from time may be from the truth: the block model assumes the
 * nearest cache, so it mostly overestimates. */
static const double LEAST_TRUE_WORK = 0.25;
static const double MOST_TRUE_WORK = 2;

/* Loading OpenBLAS and starting its threads, once a program. */
static const double BLAS_START_SECONDS = 0.005;

double pw_speedup_if(const pw_advice *advice, const pw_hot_loop *loop, double seconds)
{
    return advice->total_ns / fmax(advice->total_ns - loop->time_ns + seconds * 1e9, 1);
}

static double size_named(const pw_sized_operation *sized, const char *name)
{
    const pw_raised_kernel *kernel = &sized->operation->kernel;
    for (int i = 0; i < kernel->size_count; i++) {
        if (pw_equal(kernel->sizes[i].name, name))
            return fmax(round(sized->sizes[i]), 1);
    }
    return 1;
}

static bool work_of(const pw_sized_operation *sized, pw_work *work)
{
    const pw_raised_kernel *kernel = &sized->operation->kernel;
    pw_size sizes[] = {{"m", size_named(sized, "m")},
                       {"n", size_named(sized, "n")},
                       {"k", size_named(sized, "k")}};
    size_t count = pw_equal(kernel->kernel, "gemm") ? 3 : pw_equal(kernel->kernel, "gemv") ? 2 : 1;
    if (count == 1)
        sizes[0].value *= sizes[1].value;
    pw_dtype dtype;
    if (!pw_dtype_parse(kernel->dtype, &dtype, NULL) ||
        !pw_work_of(kernel->kernel, dtype, sizes, count, work, NULL))
        return false;
    work->calls = sized->calls * size_named(sized, "batch");
    return true;
}

static void add_calls(pw_prediction *sum, const pw_prediction *one, double calls)
{
    if (calls * one->seconds > sum->seconds)
        sum->bottleneck = one->bottleneck;
    sum->basis = PW_MAX(sum->basis, one->basis);
    sum->seconds += calls * one->seconds;
    sum->low_seconds += calls * one->low_seconds;
    sum->high_seconds += calls * one->high_seconds;
    sum->compute_seconds += calls * one->compute_seconds;
    sum->memory_seconds += calls * one->memory_seconds;
    sum->invocation_seconds += calls * one->invocation_seconds;
    sum->transfer_seconds += calls * one->transfer_seconds;
}

typedef PW_ARRAY(pw_work) work_list;

/* Adds nothing if the device cannot run the work. */
static void predict_on(pw_advice *advice, pw_hot_loop *loop, const work_list *works,
                       const pw_device *device, bool is_host)
{
    pw_prediction sum = {.fits = true};
    PW_EACH (work, works) {
        pw_prediction one;
        if (!pw_predict(device, work, is_host ? 0 : PW_PREDICT_TRANSFERS, &one, NULL) || !one.fits)
            return;
        add_calls(&sum, &one, work->calls);
    }
    if (is_host)
        add_calls(&sum,
                  &(pw_prediction){1, 1, 1, .invocation_seconds = 1,
                                   .bottleneck = PW_BOTTLENECK_INVOCATION},
                  BLAS_START_SECONDS);
    if (loop->size_origin != PW_SIZES_FROM_RERUN) {
        sum.low_seconds *= LEAST_TRUE_WORK;
        sum.high_seconds *= MOST_TRUE_WORK;
    }
    const char *name =
        is_host ? PW_HOST_DEVICE : pw_advice_text(advice, "%s", pw_device_name(device));
    pw_array_push(&loop->devices,
                  (pw_device_time){name, sum, pw_speedup_if(advice, loop, sum.seconds)});
}

static int quickest_first(const void *left, const void *right)
{
    const pw_device_time *a = left;
    const pw_device_time *b = right;
    int order = PW_COMPARE(a->time.seconds, b->time.seconds);
    return order ? order : strcmp(a->device, b->device);
}

static void predict_loop(pw_advice *advice, pw_hot_loop *loop, const pw_device *host,
                         const pw_device_list *others)
{
    work_list works = {0};
    bool is_modelled = true;
    PW_EACH (sized, &loop->work)
        is_modelled = is_modelled && work_of(sized, pw_array_add(&works));
    if (is_modelled)
        predict_on(advice, loop, &works, host, true);
    for (size_t i = 0; loop->devices.count && i < others->count; i++)
        predict_on(advice, loop, &works, others->items[i], false);
    if (loop->devices.count)
        pw_sort(loop->devices.items + 1, loop->devices.count - 1, sizeof(pw_device_time),
                quickest_first);
    pw_array_free(&works);
}

bool pw_predict_devices(pw_advice *advice, pw_error *error)
{
    bool has_work = false;
    PW_EACH (loop, &advice->loops)
        has_work |= loop->work.count > 0;
    if (!has_work)
        return true;
    pw_device_list others = {0};
    pw_device *host = pw_device_open(PW_HOST_DEVICE, error);
    bool opened = host && pw_open_shipped_devices(&others, error);
    PW_EACH (loop, &advice->loops) {
        if (opened && loop->work.count)
            predict_loop(advice, loop, host, &others);
    }
    pw_device_list_free(&others);
    if (host)
        pw_device_close(host);
    return opened;
}
