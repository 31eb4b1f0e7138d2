/* Event names become the attributes that perf would give the kernel. */
#include <stdio.h>

#include <linux/hw_breakpoint.h>

#include "base/files/files.h"
#include "base/files/paths.h"
#include "measure/counters/collect/group.h"
#include "measure/counters/events/catalog.h"
#include "support/test.h"

static pw_event_list parse(const char *text)
{
    pw_event_list events = {0};
    pw_error error = {0};
    if (!pw_events_parse(&events, text, &error))
        fail_msg("%s", error.message);
    return events;
}

static struct perf_event_attr encode(const char *name)
{
    pw_event_list events = parse(name);
    require(events.count == 1);
    assert_string_equal(events.items[0].name, name);
    struct perf_event_attr attributes = events.items[0].attributes;
    pw_events_free(&events);
    return attributes;
}

static void assert_refused(const char *text, const char *part)
{
    pw_event_list events = {0};
    pw_error error = {0};
    assert_false(pw_events_parse(&events, text, &error));
    assert_contains(error.message, part);
    pw_events_free(&events);
}

TEST(portable_names_have_the_kernels_numbers)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", 0, 0},
        {"Instructions", 0, 1},
        {"branch-misses", 0, 5},
        {"cs", 1, 3},
        {"faults", 1, 2},
        {"L1-dcache-loads", 3, 0},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"LLC-store-misses", 3, 0x10102},
        {"dTLB-prefetches", 3, 0x203},
        {"branch-load-misses", 3, 0x10005},
        {"l1i-read-miss", 3, 0x10001},
        {"r01c2", 4, 0x1c2},
    };
    for (size_t i = 0; i < PW_COUNT_OF(cases); i++) {
        assert_int_equal(encode(cases[i].name).type, cases[i].type);
        assert_int_equal(encode(cases[i].name).config, cases[i].config);
    }
}

TEST(modifiers_choose_privilege_levels)
{
    assert_true(encode("cycles:u").exclude_kernel);
    assert_false(encode("cycles:u").exclude_user);
    assert_true(encode("cycles:k").exclude_user);
    assert_false(encode("cycles:ukpp").exclude_kernel);
    assert_true(encode("mem:0x10:w:u").exclude_kernel);
}

TEST(breakpoints_have_perfs_defaults)
{
    assert_int_equal(encode("mem:0x1000").bp_type, HW_BREAKPOINT_RW);
    assert_int_equal(encode("mem:0x1000").bp_len, 4);
    assert_int_equal(encode("mem:4096/8:w").bp_addr, 0x1000);
    assert_int_equal(encode("mem:4096/8:w").bp_len, 8);
    assert_int_equal(encode("mem:0x1000:x").bp_len, sizeof(long));
    assert_refused("mem:counter:w", "mem:ADDRESS");
    assert_refused("mem:0x10:q", "mem:ADDRESS");
}

TEST(lists_expand_sets_and_groups_in_order)
{
    pw_event_list events = parse(" mem:0x8/8:w , {cs,faults}:u,,ipc,cycles,mem:0x10/2");
    const char *const names[] = {"mem:0x8/8:w",  "cs:u",   "faults:u",
                                 "instructions", "cycles", "mem:0x10/2"};
    require(events.count == PW_COUNT_OF(names));
    for (size_t i = 0; i < events.count; i++)
        assert_string_equal(events.items[i].name, names[i]);
    assert_int_equal(events.items[1].bundle, events.items[2].bundle);
    assert_int_not_equal(events.items[2].bundle, events.items[3].bundle);
    assert_true(events.items[3].optional);
    assert_false(events.items[4].optional);
    pw_events_free(&events);
}

TEST(terms_may_rename_any_event)
{
    pw_event_list events = parse("cycles/period=1000,name='a,b/c'/u,mem:0x8/8:w/name=total/,"
                                 "{software/r2,name=first/,cs/freq=9/}:kW,mem:0x10/2");
    const char *const names[] = {"a,b/c", "total", "first", "cs/freq=9/", "mem:0x10/2"};
    require(events.count == PW_COUNT_OF(names));
    for (size_t i = 0; i < events.count; i++)
        assert_string_equal(events.items[i].name, names[i]);
    assert_true(events.items[0].attributes.exclude_kernel);
    assert_int_equal(events.items[1].attributes.bp_len, 8);
    assert_int_equal(events.items[2].attributes.config, PERF_COUNT_SW_PAGE_FAULTS);
    assert_true(events.items[3].attributes.exclude_user);
    pw_events_free(&events);
    assert_refused("cycles/name='open/", "PMU/EVENT/");
    assert_refused("cycles/name=/", "PMU/EVENT/");
}

TEST(mistakes_are_named_with_the_nearest_names)
{
    assert_refused("cycles,instrutions",
                   "unknown event 'instrutions'; did you mean 'instructions'");
    assert_refused("L1-dcache-load-mises:u", "'L1-dcache-load-misses'");
    assert_refused("{cycles", "{EVENT,EVENT}");
    assert_refused("nopmu/event=1/", "no PMU named 'nopmu'");
}

TEST(pmu_terms_fill_the_bits_that_the_format_names)
{
    assert_true(pw_make_folders(test_scratch_path("pmus/cpu/format"), NULL));
    assert_true(pw_make_folders(test_scratch_path("pmus/cpu/events"), NULL));
    test_write_file("pmus/cpu/type", "4\n");
    test_write_file("pmus/cpu/format/event", "config:0-7,32-35\n");
    test_write_file("pmus/cpu/format/umask", "config:8-15\n");
    test_write_file("pmus/cpu/format/inv", "config:23\n");
    test_write_file("pmus/cpu/events/stalls", "event=0x1a9,umask=0x02\n");
    const char *root = test_scratch_path("pmus");
    struct perf_event_attr attributes = {0};
    assert_true(pw_pmu_encode(root, "cpu", "stalls,inv,config1=7", &attributes, NULL));
    assert_int_equal(attributes.type, 4);
    assert_int_equal(attributes.config, 0x1008002a9);
    assert_int_equal(attributes.config1, 7);
    assert_true(pw_make_folders(test_scratch_path("pmus/cpu_atom"), NULL));
    test_write_file("pmus/cpu_atom/type", "10\n");
    assert_true(pw_pmu_encode(root, "cpu_atom", "branch-misses", &attributes, NULL));
    assert_int_equal(attributes.type, PERF_TYPE_HARDWARE);
    assert_int_equal(attributes.config, 0xa00000005);
    cpu_set_t cores;
    assert_false(pw_pmu_cpus_of(root, &attributes, &cores));
    test_write_file("pmus/cpu/cpus", "0-3\n");
    test_write_file("pmus/cpu_atom/cpus", "4-5,9\n");
    assert_true(pw_pmu_cpus_of(root, &attributes, &cores));
    assert_true(CPU_COUNT(&cores) == 3 && CPU_ISSET(9, &cores));
    assert_true(pw_pmu_cpus_of(root, &(struct perf_event_attr){PERF_TYPE_HARDWARE}, &cores));
    assert_true(CPU_COUNT(&cores) == 4 && CPU_ISSET(0, &cores));
    pw_error error = {0};
    assert_false(pw_pmu_encode(root, "cpu", "umask=0x100", &attributes, &error));
    assert_contains(error.message, "too many bits");
}

/* The hybrid processor is simulated: its counting kind of core is the one that this test is on. */
TEST(a_program_is_kept_on_the_cores_that_count_its_events)
{
    assert_true(pw_make_folders(test_scratch_path("hybrid/cpu_core"), NULL));
    test_write_file("hybrid/cpu_core/type", "4\n");
    const char *root = test_scratch_path("hybrid");
    pw_event_list events = {&(pw_perf_event){.attributes.type = PERF_TYPE_HARDWARE}, 1};
    pw_event_set set = {&(size_t){0}, 1};
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    char cpu[16];
    snprintf(cpu, sizeof cpu, "%d\n", sched_getcpu());
    test_write_file("hybrid/cpu_core/cpus", cpu);
    bool was_confined;
    assert_true(pw_group_confine(root, &events, &set, 0, &was_confined, NULL));
    sched_getaffinity(0, sizeof after, &after);
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(CPU_COUNT(&after), 1);
    assert_int_equal(was_confined, CPU_COUNT(&before) > 1);
    test_write_file("hybrid/cpu_core/cpus", "1023\n");
    assert_false(pw_group_confine(root, &events, &set, 0, &was_confined, NULL));
}

#ifdef __x86_64__
TEST(native_names_come_from_libpfm4)
{
    char *module = pw_module_path("native-events.so");
    bool was_built = pw_is_regular_file(module);
    free(module);
    if (!was_built)
        skip();
    assert_int_equal(encode("MEM_LOAD_RETIRED:L3_MISS").config & 0xffff, 0x20d1);
    assert_true(encode("skl::MEM_LOAD_RETIRED.L3_MISS:u").exclude_kernel);
    assert_false(encode("MEM_LOAD_RETIRED:L3_MISS").exclude_kernel);
    assert_refused("MEM_LOAD_RETIRED:L9_MISS", "cannot use the event");
    assert_refused("MEM_LOAD_RETIRD:L3_MISS", "MEM_LOAD_RETIRED:L3_MISS' or");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(portable_names_have_the_kernels_numbers),
        cmocka_unit_test(modifiers_choose_privilege_levels),
        cmocka_unit_test(breakpoints_have_perfs_defaults),
        cmocka_unit_test(lists_expand_sets_and_groups_in_order),
        cmocka_unit_test(terms_may_rename_any_event),
        cmocka_unit_test(mistakes_are_named_with_the_nearest_names),
        cmocka_unit_test(pmu_terms_fill_the_bits_that_the_format_names),
        cmocka_unit_test(a_program_is_kept_on_the_cores_that_count_its_events),
#ifdef __x86_64__
        cmocka_unit_test(native_names_come_from_libpfm4),
#endif
    };
    /* Has libpfm4 describe a Skylake, whatever this machine is. */
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
