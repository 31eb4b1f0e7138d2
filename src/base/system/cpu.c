/* Asks CPUID, /proc and /sys about the processor. hwloc would load its plug-ins and wake GPU
 * drivers, which takes longer than the whole start of a recording may. */
#include "base/system/cpu.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/memory.h"
#include "base/system/system_files.h"
#include "base/text/strings.h"

#define CACHE_FOLDER PW_CPU_FOLDER "/cpu%d/cache/index%zu"

pw_cpu_signature pw_cpu_identify(void)
{
    pw_cpu_signature result = {0};
#ifdef __x86_64__
    unsigned vendor[3] = {0};
    unsigned signature = 0;
    unsigned unused[3];
    __cpuid(0, unused[0], vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    memcpy(result.vendor, vendor, sizeof vendor);
    result.family = signature >> 8 & 15;
    result.model = (signature >> 4 & 15) | (signature >> 12 & 0xf0);
    if (result.family == 15)
        result.family += signature >> 20 & 255;
#endif
    return result;
}

int pw_cpu_vector_bytes(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return 64;
    if (__builtin_cpu_supports("avx2"))
        return 32;
#endif
    return 16;
}

/* The number that starts a field, or 0. */
static int64_t field_number(const char *text, const char *key)
{
    char *field = pw_system_field(text, key);
    int64_t number = field ? strtoll(field, NULL, 10) : 0;
    free(field);
    return number;
}

pw_cpu pw_cpu_describe(void)
{
    /* Only the first processor's part is read, as the kernel is slow to write all of them. */
    char text[4096] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    pw_cpu cpu = {
        .threads = sysconf(_SC_NPROCESSORS_ONLN),
        .max_hz = 1000 * pw_system_integer(0, PW_CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq"),
        .present_hz = 1000000 * field_number(text, "cpu MHz"),
    };
    int64_t threads_in_socket = field_number(text, "siblings");
    if (threads_in_socket > 0)
        cpu.sockets = PW_MAX(cpu.threads / threads_in_socket, 1);
    cpu.cores = cpu.sockets * field_number(text, "cpu cores");
    char *name = pw_system_field(text, "model name");
    snprintf(cpu.name, sizeof cpu.name, "%s", name ? name : "");
    free(name);
    return cpu;
}

static int count_sharers(int cpu, size_t index)
{
    char *mask = pw_system_text(CACHE_FOLDER "/shared_cpu_map", cpu, index);
    int sharers = 0;
    for (char *rest = mask; rest;)
        sharers += __builtin_popcountl(strtoul(strsep(&rest, ","), NULL, 16));
    free(mask);
    return PW_MAX(sharers, 1);
}

pw_cpu_caches pw_cpu_list_caches(int cpu)
{
    pw_cpu_caches caches = {0};
    for (size_t index = 0; index < PW_COUNT_OF(caches.items); index++) {
        char *type = pw_system_text(CACHE_FOLDER "/type", cpu, index);
        if (!type)
            break;
        pw_cache_contents contents = PW_CACHE_INSTRUCTIONS;
        if (!pw_equal(type, "Instruction"))
            contents = pw_equal(type, "Data") ? PW_CACHE_DATA : PW_CACHE_UNIFIED;
        free(type);
        caches.items[caches.count++] = (pw_cpu_cache){
            .level = (int)pw_system_integer(0, CACHE_FOLDER "/level", cpu, index),
            .contents = contents,
            .bytes = 1024 * pw_system_integer(0, CACHE_FOLDER "/size", cpu, index),
            .sharers = count_sharers(cpu, index),
        };
    }
    return caches;
}

pw_cpu_cache pw_cpu_data_cache(int cpu, int level)
{
    pw_cpu_caches caches = pw_cpu_list_caches(cpu);
    for (size_t i = 0; i < caches.count; i++)
        if (caches.items[i].level == level && caches.items[i].contents != PW_CACHE_INSTRUCTIONS)
            return caches.items[i];
    return (pw_cpu_cache){.level = level, .sharers = 1};
}

void pw_add_listed_cpus(cpu_set_t *cpus, const char *list)
{
    while (*list) {
        char *end;
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        list = *end == ',' ? end + 1 : "";
    }
}
