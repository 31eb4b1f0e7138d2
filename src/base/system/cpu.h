/* What this machine's processor is, and which caches it has. What the system does not tell is 0 or
 * empty. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

#define PW_CPU_FOLDER "/sys/devices/system/cpu"

/* The design of the core, as CPUID gives it. */
typedef struct pw_cpu_signature {
    char vendor[16]; /* "AuthenticAMD" */
    unsigned family;
    unsigned model;
} pw_cpu_signature;

pw_cpu_signature pw_cpu_identify(void);

/* The width of the widest vector registers that programs may use. */
int pw_cpu_vector_bytes(void);

typedef struct pw_cpu {
    char name[128];  /* "AMD EPYC 9B45" */
    int64_t threads; /* online, in all sockets */
    int64_t sockets;
    int64_t cores;
    int64_t max_hz;
    int64_t present_hz;
} pw_cpu;

pw_cpu pw_cpu_describe(void);

/* Adds the CPUs of a list such as "0-7,16". */
void pw_add_listed_cpus(cpu_set_t *cpus, const char *list);

typedef enum pw_cache_contents {
    PW_CACHE_DATA,
    PW_CACHE_INSTRUCTIONS,
    PW_CACHE_UNIFIED,
} pw_cache_contents;

typedef struct pw_cpu_cache {
    int level; /* from 1 */
    pw_cache_contents contents;
    int64_t bytes;
    int sharers; /* the hardware threads that use it, at least 1 */
} pw_cpu_cache;

typedef struct pw_cpu_caches {
    pw_cpu_cache items[8];
    size_t count;
} pw_cpu_caches;

/* The caches of the hardware thread numbered `cpu`, nearest first. */
pw_cpu_caches pw_cpu_list_caches(int cpu);

/* The one of them that holds data at `level`. */
pw_cpu_cache pw_cpu_data_cache(int cpu, int level);
