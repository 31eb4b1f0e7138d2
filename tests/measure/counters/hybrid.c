/* The test of whether a group fits, on a SIMULATED hybrid CPU: the linker replaces two functions.
 */
#include <errno.h>
#include <sched.h>

#include "measure/counters/collect/group.h"
#include "support/test.h"

static cpu_set_t cores_of_pmu;
static cpu_set_t allowed_when_opened;

bool list_cores(const char *root, const struct perf_event_attr *attributes,
                cpu_set_t *cpus) __asm__("__wrap_pw_pmu_cpus_of");
int refuse_to_open(struct perf_event_attr attributes, pid_t thread, int cpu,
                   int leader) __asm__("__wrap_pw_perf_open");

bool list_cores(const char *root, const struct perf_event_attr *attributes, cpu_set_t *cpus)
{
    (void)root, (void)attributes;
    *cpus = cores_of_pmu;
    return true;
}

int refuse_to_open(struct perf_event_attr attributes, pid_t thread, int cpu, int leader)
{
    (void)attributes, (void)thread, (void)cpu, (void)leader;
    sched_getaffinity(0, sizeof allowed_when_opened, &allowed_when_opened);
    errno = EINVAL;
    return -1;
}

TEST(a_group_is_tried_on_the_cores_of_its_pmu)
{
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    CPU_SET(sched_getcpu(), &cores_of_pmu);
    pw_event_list events = {0};
    pw_event_set set = {0};
    pw_array_resize(&events, 1);
    pw_array_push(&set, 0);
    assert_false(pw_group_fits(&events, &set, 1));
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&allowed_when_opened, &cores_of_pmu));
    assert_true(CPU_EQUAL(&after, &before));
    pw_array_free(&events);
    pw_array_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_group_is_tried_on_the_cores_of_its_pmu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
