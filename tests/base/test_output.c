/* Output files, other programs, escaping, formatting and statistics. */
#include "support/test.h"

#include <math.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/files/output.h"
#include "base/math/statistics.h"
#include "base/system/process.h"
#include "base/text/escape.h"
#include "base/text/format.h"

static void expect_contents(const char *path, const char *expected)
{
    pw_buffer contents = {0};
    assert_true(pw_read_file(path, &contents, NULL));
    assert_string_equal(pw_buffer_text(&contents), expected);
    pw_buffer_free(&contents);
}

TEST(an_output_replaces_a_file_only_when_committed)
{
    const char *path = test_write_file("kept.txt", "old");
    pw_output output;
    require(pw_output_open(&output, path, NULL));
    fputs("half", output.file);
    pw_output_discard(&output);
    expect_contents(path, "old");
    assert_true(pw_output_write(path, "new", 3, NULL));
    expect_contents(path, "new");
}

TEST(a_full_disk_is_an_error)
{
    pw_error error;
    assert_false(pw_output_write("/dev/full", "x", 1, &error));
    assert_contains(error.message, "No space left");
}

TEST(a_program_gets_its_words_as_they_are)
{
    pw_buffer output = {0};
    pw_process_result result;
    pw_process_options options = {
        .arguments = (const char *[]){"sh", "-c", "echo \"$1$NAME\"; exit 3", "-", "$(x); ", NULL},
        .environment = (const char *[]){"NAME=set", NULL},
        .output = &output,
    };
    assert_true(pw_process_run(&options, &result, NULL));
    assert_int_equal(result.status, 3);
    assert_string_equal(pw_buffer_text(&output), "$(x); set\n");
    pw_buffer_free(&output);
}

TEST(a_program_that_hangs_or_is_missing_is_reported)
{
    pw_process_result result;
    pw_process_options options = {(const char *[]){"sleep", "500", NULL}, .time_limit_ns = 1000000};
    assert_true(pw_process_run(&options, &result, NULL));
    assert_true(result.timed_out);
    pw_error error;
    options = (pw_process_options){(const char *[]){"no-such-program", NULL}};
    assert_false(pw_process_run(&options, &result, &error));
    assert_int_equal(error.code, PW_ERROR_NOT_FOUND);
}

TEST(a_killed_program_leaves_no_temporary_file)
{
    pw_buffer path = {0};
    pw_process_options options = {
        (const char *[]){"sh", "-c", "printf %s $(mktemp); kill -KILL $$", NULL}, .output = &path};
    assert_true(pw_process_run(&options, &(pw_process_result){0}, NULL));
    assert_true(path.size > 0);
    assert_int_equal(access(pw_buffer_text(&path), F_OK), -1);
    pw_buffer_free(&path);
}

TEST(text_stays_text)
{
    pw_buffer out = {0};
    pw_escape_json(&out, "\"a\\\n\x01\xff");
    pw_escape_xml(&out, "<a&'>");
    pw_escape_terminal(&out, "\x1b[0m");
    pw_escape_shell(&out, "it's");
    assert_string_equal(pw_buffer_text(&out),
                        "\"\\\"a\\\\\\n\\u0001\xef\xbf\xbd\"&lt;a&amp;&#39;&gt;?[0m'it'\\''s'");
    pw_buffer_free(&out);
}

TEST(numbers_read_well)
{
    assert_string_equal(pw_format_duration(999.7e6).text, "1.00 s");
    assert_string_equal(pw_format_duration(7200e9).text, "7,200 s");
    assert_string_equal(pw_format_bytes(45e5).text, "4.50 MB");
    assert_string_equal(pw_format_count(-1234567).text, "-1,234,567");
    assert_string_equal(pw_format_exact(0.1).text, "0.1");
}

TEST(p_values_match_the_tables)
{
    assert_near(pw_median((double[]){9, 1, 4, 2}, 4), 3, 0);
    pw_statistic narrow = pw_mean_of((double[]){1, 2, 3, 4, 5}, 5);
    pw_statistic wide = pw_mean_of((double[]){2, 6, 10}, 3);
    assert_near(pw_margin_of(narrow, 0.95), 1.9632, 1e-4);
    assert_near(pw_difference_of(wide, narrow).freedom, 2.3821, 1e-4);
    assert_true(isnan(pw_margin_of(pw_difference_of(wide, pw_mean_of((double[]){1}, 1)), 0.95)));
    assert_near(pw_student_p_value(12.706, 1), 0.05, 1e-4);
    assert_near(pw_student_p_value(-2.776, 4), 0.05, 1e-4);
    assert_near(pw_student_p_value(0.683, 30), 0.5, 1e-3);
    assert_near(pw_student_p_value(2.576, INFINITY), 0.01, 1e-4);
    assert_near(pw_discovery_cutoff((double[]){0.5, 0.02, 0.03, 0.001}, 4, 0.05), 0.03, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_output_replaces_a_file_only_when_committed),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(a_program_gets_its_words_as_they_are),
        cmocka_unit_test(a_program_that_hangs_or_is_missing_is_reported),
        cmocka_unit_test(a_killed_program_leaves_no_temporary_file),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(numbers_read_well),
        cmocka_unit_test(p_values_match_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
