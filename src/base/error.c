/* Filling in errors, and passing warnings to whoever shows them. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*warning_handler)(const char *message);

static void append(pw_error *error, const char *text)
{
    size_t length = strlen(error->message);
    size_t added = strnlen(text, sizeof error->message - 1 - length);
    memcpy(error->message + length, text, added);
    error->message[length + added] = '\0';
}

/* Formats aside first, since an argument may be the message that is being replaced. */
static void set_message(pw_error *error, const char *format, va_list arguments)
{
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
}

static pw_error_code code_of_errno(int number)
{
    switch (number) {
    case ENOENT:
        return PW_ERROR_NOT_FOUND;
    case EEXIST:
        return PW_ERROR_EXISTS;
    case ENOMEM:
        return PW_ERROR_MEMORY;
    default:
        return PW_ERROR_SYSTEM;
    }
}

void pw_error_set(pw_error *error, pw_error_code code, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, format, arguments);
    va_end(arguments);
    error->code = code;
}

void pw_error_set_errno(pw_error *error, const char *format, ...)
{
    int number = errno;
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, format, arguments);
    va_end(arguments);
    append(error, ": ");
    append(error, strerror(number));
    error->code = code_of_errno(number);
    errno = number;
}

void pw_error_add_prefix(pw_error *error, const char *format, ...)
{
    if (!error)
        return;
    pw_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    set_message(error, format, arguments);
    va_end(arguments);
    append(error, cause.message);
}

void pw_warn(const char *format, ...)
{
    if (!warning_handler)
        return;
    pw_error warning;
    va_list arguments;
    va_start(arguments, format);
    set_message(&warning, format, arguments);
    va_end(arguments);
    warning_handler(warning.message);
}

void pw_set_warning_handler(void (*handler)(const char *message))
{
    warning_handler = handler;
}
