/* Tests of strict number parsing. */
#include "base/math/random.h"
#include "base/memory.h"
#include "base/text/format.h"
#include "base/text/number.h"
#include "support/test.h"

#define SPAN(text) text, strlen(text)

TEST(integers_are_whole_and_in_range)
{
    int64_t value = 0;
    assert_true(pw_parse_integer(SPAN("-9223372036854775808"), &value));
    assert_true(value == INT64_MIN);
    const char *refused[] = {"", "-", "9223372036854775808", "1.0", " 1", "1 ", "0x10", "1f"};
    for (size_t i = 0; i < PW_COUNT_OF(refused); i++)
        assert_false(pw_parse_integer(SPAN(refused[i]), &value));
    uint64_t bits = 0;
    assert_true(pw_parse_unsigned(SPAN("0xFFffffffffffffff"), &bits));
    assert_true(bits == UINT64_MAX);
    assert_false(pw_parse_hex(SPAN("10000000000000000"), &bits));
}

TEST(reals_read_back_exactly)
{
    pw_random random = {1};
    double value = 0;
    for (int i = 0; i < 2000; i++) {
        double original = pw_random_normal(&random) * (i % 2 ? 1e-30 : 1e9);
        assert_true(pw_parse_real(SPAN(pw_format_exact(original).text), &value));
        assert_true(value == original);
    }
    const char *refused[] = {"", ".", "1e", "nan", "inf", "1e999", "0x1p3", "1,5", "1.5.2"};
    for (size_t i = 0; i < PW_COUNT_OF(refused); i++)
        assert_false(pw_parse_real(SPAN(refused[i]), &value));
}

TEST(decimals_keep_every_digit)
{
    const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"1712195496004644.183", 1712195496004644183},
                 {"0.0005", 1},
                 {"0.00049", 0},
                 {"-1.5e3", -1500000},
                 {"0e999999999", 0},
                 {"5e-999999999", 0}};
    int64_t value = 0;
    for (size_t i = 0; i < PW_COUNT_OF(cases); i++) {
        assert_true(pw_parse_decimal(SPAN(cases[i].text), 3, &value));
        assert_int_equal(value, cases[i].value);
    }
    assert_false(pw_parse_decimal(SPAN("1e16"), 3, &value));
}

TEST(the_decimal_mark_is_found_or_called_ambiguous)
{
    assert_int_equal(pw_number_mark("1 234"), PW_MARK_NONE);
    assert_int_equal(pw_number_mark("0.123"), PW_MARK_POINT);
    assert_int_equal(pw_number_mark("1,234,567"), PW_MARK_POINT);
    assert_int_equal(pw_number_mark("12,34,567"), PW_MARK_POINT);
    assert_int_equal(pw_number_mark("12,34,56"), PW_MARK_NOT_A_NUMBER);
    assert_int_equal(pw_number_mark("1.234,5"), PW_MARK_COMMA);
    assert_int_equal(pw_number_mark("1,234"), PW_MARK_AMBIGUOUS);
    assert_int_equal(pw_number_mark("1,23,4"), PW_MARK_NOT_A_NUMBER);
    char plain[PW_NUMBER_TEXT_SIZE];
    assert_true(pw_number_normalize("\u22121\u202f234,\uff15", ',', plain));
    assert_string_equal(plain, "-1234.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_whole_and_in_range),
        cmocka_unit_test(reals_read_back_exactly),
        cmocka_unit_test(decimals_keep_every_digit),
        cmocka_unit_test(the_decimal_mark_is_found_or_called_ambiguous),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
