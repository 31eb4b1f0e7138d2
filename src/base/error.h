/* Filling in errors, and passing warnings to whoever shows them. */
#pragma once

#include <stdbool.h>

#include "perfwright/error.h"

#define PW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void pw_error_set(pw_error *error, pw_error_code code, const char *format, ...) PW_PRINTF(3);
/* Appends ": " and the text of errno, and picks the code from errno. */
void pw_error_set_errno(pw_error *error, const char *format, ...) PW_PRINTF(2);
/* Puts text, such as "FILE:LINE: ", before the message that `error` holds. */
void pw_error_add_prefix(pw_error *error, const char *format, ...) PW_PRINTF(2);

static inline bool pw_failed(void)
{
    return false;
}

/* The same three as expressions whose value is false: `return pw_fail(error, ...);` */
#define pw_fail(...) (pw_error_set(__VA_ARGS__), pw_failed())
#define pw_fail_errno(...) (pw_error_set_errno(__VA_ARGS__), pw_failed())
#define pw_fail_within(...) (pw_error_add_prefix(__VA_ARGS__), pw_failed())

/* Tells the user of something that does not stop the work. Without a handler it is dropped. */
void pw_warn(const char *format, ...) PW_PRINTF(1);
void pw_set_warning_handler(void (*handler)(const char *message));
