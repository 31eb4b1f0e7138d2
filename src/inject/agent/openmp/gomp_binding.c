/* Asks libgomp for its places, by its own handle, since libomp has the same functions. */
#include "inject/agent/openmp/gomp_binding.h"

#include <dlfcn.h>
#include <sched.h>

typedef struct gomp_places {
    int (*count)(void);
    int (*cpu_count)(int place);
    void (*list_cpus)(int place, int *cpus);
} gomp_places;

static void add_place(const gomp_places *places, int place, cpu_set_t *set)
{
    int cpus[CPU_SETSIZE];
    const int count = places->cpu_count(place);
    if (count > CPU_SETSIZE)
        return;
    places->list_cpus(place, cpus);
    for (int i = 0; i < count; i++)
        CPU_SET(cpus[i], set);
}

static void widen(const gomp_places *places)
{
    cpu_set_t current;
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    add_place(places, 0, &wanted);
    /* Any other set is the program's own choice. */
    if (sched_getaffinity(0, sizeof current, &current) != 0 || !CPU_EQUAL(&current, &wanted))
        return;
    for (int place = 1; place < places->count(); place++)
        add_place(places, place, &wanted);
    sched_setaffinity(0, sizeof wanted, &wanted);
}

void pw_openmp_undo_gomp_binding(void)
{
    void *gomp = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!gomp)
        return;
    /* Some distributions give libomp that name too, and it must not be called while it starts. */
    const gomp_places places = {
        dlsym(gomp, "__kmpc_fork_call") ? NULL : dlsym(gomp, "omp_get_num_places"),
        dlsym(gomp, "omp_get_place_num_procs"), dlsym(gomp, "omp_get_place_proc_ids")};
    if (places.count && places.cpu_count && places.list_cpus && places.count() > 0)
        widen(&places);
    dlclose(gomp);
}
