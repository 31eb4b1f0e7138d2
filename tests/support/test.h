/* What every cmocka test includes: cmocka itself, scratch files and paths to data. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* Opens a test function. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Like assert_true, in a form that tells the static analyser that a failure does not return. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

#define assert_contains(text, part) test_check_contains(text, part, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance)                                                    \
    test_check_near(value, expected, tolerance, __FILE__, __LINE__)

void test_check_contains(const char *text, const char *part, const char *file, int line);
void test_check_near(double value, double expected, double tolerance, const char *file, int line);

/* The strings that these return last until the program ends. */

/* A path in a folder that is removed when the program ends. */
const char *test_scratch_path(const char *name);
/* Writes a file in that folder and returns its path. */
const char *test_write_bytes(const char *name, const void *bytes, size_t size);
const char *test_write_file(const char *name, const char *text);
/* A path in the source tree. */
const char *test_source_path(const char *relative);
/* A path under ../shared/data. Where it is absent, skips the test and says so. */
const char *test_shared_path(const char *relative);
