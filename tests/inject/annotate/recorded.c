/* What annotations become in a run, under `record` and under `count`. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system/process.h"
#include "base/text/strings.h"
#include "run/store/value.h"
#include "support/test.h"

typedef struct outcome {
    pw_run *run;
    pw_buffer lines; /* one for each slice and each counter's value */
    pw_buffer errors;
    double cpu_ns;
} outcome;

static bool list_event(const pw_event *event, void *data)
{
    outcome *result = data;
    const pw_track *track = pw_run_track(result->run, event->track);
    if (track->kind == PW_TRACK_COUNTER && !pw_equal(track->unit, "bytes")) /* not the recorder's */
        pw_buffer_printf(&result->lines, "%s is %g\n", track->name, event->value);
    if (track->kind != PW_TRACK_SLICES)
        return true;
    pw_id parent = pw_run_context(result->run, event->context)->parent;
    assert_int_equal(event->nested, parent != 0); /* or its time would count twice */
    pw_buffer_printf(&result->lines, "%s/%s",
                     parent ? pw_run_context_function(result->run, parent)->name : "",
                     pw_run_context_function(result->run, event->context)->name);
    for (size_t i = 0; i < event->attributes.count; i++) {
        const pw_attribute *each = &event->attributes.items[i];
        pw_short_text scratch;
        if (!pw_equal(each->key, "label") && !pw_starts_with(each->key, "faults"))
            pw_buffer_printf(&result->lines, " %s=%s", each->key,
                             pw_value_text(&each->value, &scratch));
    }
    pw_buffer_add_char(&result->lines, '\n');
    return true;
}

static bool add_time(const pw_context_value *value, void *data)
{
    *(double *)data += value->value;
    return true;
}

static void skip_without_perf_events(void)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .exclude_kernel = 1};
    int descriptor = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (descriptor < 0)
        skip();
    close(descriptor);
}

static outcome observe(const char *command, const char *option, const char *mode)
{
    if (pw_equal(command, "count"))
        skip_without_perf_events();
    const char *path = test_scratch_path("run.pwr");
    const char *arguments[] = {PERFWRIGHT_PATH, command, option, "--force", "-o", path, "--",
                               CALLS_PATH,      mode,    NULL};
    outcome result = {0};
    pw_buffer output = {0};
    pw_process_result ended;
    require(pw_process_run(
        &(pw_process_options){arguments, .output = &output, .errors = &result.errors}, &ended,
        NULL));
    bool listened = pw_starts_with(pw_buffer_text(&output), "1\n");
    pw_buffer_free(&output);
    assert_int_equal(ended.status, 0);
    assert_true(listened);
    result.run = pw_run_open(path, NULL);
    require(result.run);
    for (pw_id track = 1; track <= pw_run_about(result.run)->track_count; track++)
        pw_run_visit_events(result.run, track, INT64_MIN, INT64_MAX, list_event, &result, NULL);
    pw_id metric = pw_run_find_metric(result.run, "cpu_time");
    if (metric)
        pw_run_visit_values(result.run, metric, add_time, &result.cpu_ns, NULL);
    return result;
}

static void forget(outcome *result)
{
    pw_run_close(result->run);
    pw_buffer_free(&result->lines);
    pw_buffer_free(&result->errors);
}

static void check_steps(outcome result)
{
    const char *lines = pw_buffer_text(&result.lines);
    assert_contains(lines, "step/solve0 iteration=10 solver=c'g\" tolerance=0.5 last=false "
                           "metadata.iteration=7\n");
    assert_contains(lines, "step/solve1 iteration=11 solver=c'g\" tolerance=0.25 last=false");
    assert_contains(lines, "/step iteration=12 solver=c'g\" tolerance=0.125 last=true");
    assert_contains(lines, "/worker solver=c'g\" tolerance=0.5 last=false\n");
    assert_contains(lines, "/worker solver=c'g\" tolerance=0.25 last=false");
    assert_contains(lines, "\n/handler solver=c'g\" last=true");
    assert_contains(lines, "residual is 0\nresidual is 1\nresidual is 2\n");
    pw_attributes metadata = pw_run_about(result.run)->metadata;
    assert_non_null(pw_attributes_find(metadata, "solver"));
    assert_null(pw_attributes_find(metadata, "tolerance"));
    forget(&result);
}

TEST(record_ties_metadata_to_each_phase)
{
    check_steps(observe("record", "--quiet", "steps"));
}

TEST(count_does_too)
{
    check_steps(observe("count", "--event=faults", "steps"));
}

TEST(a_pause_leaves_out_regions_and_samples)
{
    const char *const options[] = {"--quiet", "--paused"};
    for (size_t i = 0; i < PW_COUNT_OF(options); i++) {
        outcome result = observe("record", options[i], "pause");
        assert_string_equal(pw_buffer_text(&result.lines), "/all\nall/step iteration=3\n");
        assert_in_range(result.cpu_ns / 1e6, 20, 150);
        forget(&result);
    }
}

TEST(a_full_buffer_loses_nothing_and_its_wait_is_set_apart)
{
    outcome result = observe("record", "--buffer=1", "flood");
    const char *lines = pw_buffer_text(&result.lines);
    size_t regions = 0;
    for (const char *next = lines; *next; next++)
        regions += next[0] == '\n' && next[-1] == 'n';
    assert_int_equal(regions, 20000);
    assert_true(strstr(lines, "/[waiting for the recorder]\n") != NULL);
    forget(&result);
}

static const char *const tools[][2] = {{"record", "--quiet"}, {"count", "--event=faults"}};

TEST(long_names_and_texts_are_whole)
{
    for (size_t i = 0; i < PW_COUNT_OF(tools); i++) {
        outcome result = observe(tools[i][0], tools[i][1], "long");
        assert_contains(pw_buffer_text(&result.lines), "n<int> query=qq");
        assert_contains(pw_buffer_text(&result.lines), "n<float> query=qq");
        assert_contains(pw_buffer_text(&result.lines), "qq!\n");
        forget(&result);
    }
}

static bool add_self(const pw_context_value *value, void *data)
{
    assert_true(value->value >= 0);
    return add_time(value, data);
}

TEST(regions_deeper_than_a_track_are_in_the_totals)
{
    outcome result = observe("record", "--quiet", "deep");
    double calls = 0;
    double time_ns = 0;
    pw_run *run = result.run;
    pw_run_visit_values(run, pw_run_find_metric(run, "calls"), add_self, &calls, NULL);
    pw_run_visit_values(run, pw_run_find_metric(run, "time"), add_self, &time_ns, NULL);
    assert_int_equal(calls, 10500);
    forget(&result);
}

TEST(unbalanced_calls_get_a_warning_and_lose_nothing)
{
    outcome result = observe("record", "--quiet", "unbalanced");
    assert_contains(pw_buffer_text(&result.errors), "never ended, among them 'open'");
    assert_contains(pw_buffer_text(&result.errors), "when none was open");
    assert_contains(pw_buffer_text(&result.errors), "cut to 100000 bytes");
    assert_contains(pw_buffer_text(&result.lines), "xxx\n/open unfinished=1\n");
    forget(&result);
}

TEST(with_no_tool_or_a_missing_one_the_calls_do_nothing)
{
    const char *const variables[] = {"PERFWRIGHT_ANNOTATE_TOOL", "PERFWRIGHT_ANNOTATE_TOOL=/none"};
    const char *const programs[] = {CALLS_PATH, DISABLED_CALLS_PATH};
    for (size_t i = 0; i < 4; i++) {
        pw_buffer output = {0};
        pw_process_result ended;
        pw_process_options options = {(const char *[]){programs[i / 2], NULL},
                                      (const char *[]){variables[i % 2], NULL}, .output = &output,
                                      .errors = &output};
        assert_true(pw_process_run(&options, &ended, NULL));
        assert_string_equal(pw_buffer_text(&output), "0\n");
        pw_buffer_free(&output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(record_ties_metadata_to_each_phase),
        cmocka_unit_test(count_does_too),
        cmocka_unit_test(a_pause_leaves_out_regions_and_samples),
        cmocka_unit_test(a_full_buffer_loses_nothing_and_its_wait_is_set_apart),
        cmocka_unit_test(long_names_and_texts_are_whole),
        cmocka_unit_test(regions_deeper_than_a_track_are_in_the_totals),
        cmocka_unit_test(unbalanced_calls_get_a_warning_and_lose_nothing),
        cmocka_unit_test(with_no_tool_or_a_missing_one_the_calls_do_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
