/* A profile of this machine's CPU: what the system says of it, calibrated and cached. */
#include "predict/accel/measure/host.h"

#include <ctype.h>
#include <sched.h>
#include <unistd.h>

#include "base/system/cpu.h"
#include "base/system/parallel.h"
#include "base/text/strings.h"

#define QUICK_SECONDS 4
#define QUICK_KERNELS "copy,triad,dot,gemv,gemm"
/* Guesses, where the system does not say. */
#define USUAL_CLOCK_HZ 3e9
#define LEAST_CACHE_BYTES 8e6
#define CORE_BANDWIDTH 15e9
#define MOST_BANDWIDTH 200e9
#define MULTIPLY_ADD_PIPES 2

static double system_figure(int name)
{
    long value = sysconf(name);
    return value > 0 ? (double)value : 0;
}

static void fill_caches(pw_figures *figures, int cpu)
{
    pw_cpu_cache second = pw_cpu_data_cache(cpu, 2);
    pw_cpu_cache third = pw_cpu_data_cache(cpu, 3);
    double instances = PW_MAX(1, figures->cores / third.sharers);
    figures->core_cache_bytes = (double)second.bytes / second.sharers;
    figures->cache_bytes = PW_MAX((double)third.bytes * instances, LEAST_CACHE_BYTES);
}

static void fill_figures(pw_figures *figures)
{
    figures->cores = (double)pw_cpu_count();
    fill_caches(figures, PW_MAX(sched_getcpu(), 0));
    figures->memory_bytes = system_figure(_SC_PHYS_PAGES) * system_figure(_SC_PAGESIZE);
    figures->bandwidth = PW_MIN(figures->cores * CORE_BANDWIDTH, MOST_BANDWIDTH);
    figures->launch_seconds = 5e-7;
    figures->uncertainty = 3;
    const pw_dtype native[] = {PW_DTYPE_F64, PW_DTYPE_F32, PW_DTYPE_I32};
    for (size_t i = 0; i < PW_COUNT_OF(native); i++) {
        double lanes = (double)pw_cpu_vector_bytes() / pw_dtype_bytes(native[i]);
        figures->operations_per_cycle[native[i]] =
            lanes * (native[i] == PW_DTYPE_I32 ? 1 : 2 * MULTIPLY_ADD_PIPES);
    }
}

pw_device *pw_host_sheet(void)
{
    pw_cpu cpu = pw_cpu_describe();
    pw_device *device = pw_device_create("host");
    device->description = pw_arena_strdup(&device->storage, *cpu.name ? cpu.name : "CPU");
    for (const pw_device_kind *const *kind = pw_device_kinds; *kind; kind++)
        device->kind = pw_equal((*kind)->name, "cpu") ? *kind : device->kind;
    device->sources.data_sheet = "Cores, clock, caches and memory are as the system reports them.";
    device->sources.assumed =
        "Bandwidth, and peak rates from the vector width. Energy is not known.";
    int64_t clock_hz = cpu.max_hz > 0 ? cpu.max_hz : cpu.present_hz;
    device->figures.clock_hz = clock_hz > 0 ? (double)clock_hz : USUAL_CLOCK_HZ;
    fill_figures(&device->figures);
    return device;
}

/* NULL if the user has no cache folder. The name holds what would make the timings differ, since a
 * home folder may serve many machines. */
static char *cached_profile_path(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if ((!cache || !*cache) && (!home || !*home))
        return NULL;
    pw_device *sheet = pw_host_sheet();
    const char *blas_kernels = getenv("OPENBLAS_CORETYPE");
    char *key = pw_format("%.100s-%g-%g-%.20s", sheet->description, sheet->figures.cores,
                          (double)pw_cpu_vector_bytes(), blas_kernels ? blas_kernels : "native");
    pw_device_close(sheet);
    for (char *at = key; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower(*at) : '-';
    char *path = cache && *cache ? pw_format("%s/perfwright/host-%s.yaml", cache, key)
                                 : pw_format("%s/.cache/perfwright/host-%s.yaml", home, key);
    free(key);
    return path;
}

pw_device *pw_host_calibrate(const pw_measurements *results, pw_error *error)
{
    pw_timing_list timings = {0};
    PW_EACH (row, &results->rows)
        pw_array_push(&timings, row->timing);
    pw_device *sheet = pw_host_sheet();
    pw_device *device = pw_calibrate("host", sheet, timings.items, timings.count, error);
    pw_device_close(sheet);
    pw_array_free(&timings);
    return device;
}

bool pw_host_keep(const pw_device *device, pw_error *error)
{
    char *path = cached_profile_path();
    if (!path)
        return pw_fail(error, PW_ERROR_SYSTEM, "there is no cache folder; set XDG_CACHE_HOME");
    char *folder = pw_folder_of(path);
    bool kept = pw_make_folders(folder, error) && pw_device_save(device, path, error);
    free(folder);
    free(path);
    return kept;
}

pw_device *pw_host_device(pw_error *error)
{
    const char *chosen = getenv("PERFWRIGHT_HOST_PROFILE");
    if (chosen && *chosen)
        return pw_device_open_file(chosen, error);
    char *path = cached_profile_path();
    pw_device *device = path ? pw_device_open_file(path, NULL) : NULL;
    free(path);
    if (device)
        return device;

    pw_measure_options options = {.seconds = QUICK_SECONDS, .kernels = QUICK_KERNELS};
    pw_measurements results = {0};
    if (pw_measure_suite(&options, &results, error))
        device = pw_host_calibrate(&results, error);
    else if (results.disturbed_count > 0 && results.rows.count == 0)
        device = pw_host_sheet();
    pw_array_free(&results.rows);
    pw_error unkept = {0};
    if (device && results.disturbed_count == 0 && !pw_host_keep(device, &unkept))
        pw_warn("this CPU will be measured again next time: %s", unkept.message);
    return device;
}
