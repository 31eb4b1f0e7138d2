/* Prints what was raised, and why the rest was not. */
#include "cli/raise/report.h"

#include "base/syntax/json_writer.h"
#include "base/text/strings.h"
#include "cli/command.h"

/* The name of a tensor program that no tactic has been tried on. */
static const char generic_name[] = "generic";

static void print_transformation(const pw_nest *nest, const char *path)
{
    const char *flags = nest->transformation->flags;
    pw_notice("%s:%d: %s: rewritten to %s%s%s", path, nest->line, nest->function,
              nest->transformation->summary, flags ? "; build with " : "", flags ? flags : "");
}

/* As do the instantiations of a template, and loops that share a line. */
static bool says_the_same(const pw_nest *a, const pw_nest *b)
{
    return a->line == b->line && a->reason && pw_equal(a->reason, b->reason);
}

void pw_print_raising(const pw_raising *raising, const pw_raise_options *options)
{
    size_t total = pw_raising_nest_count(raising);
    size_t raised = 0;
    bool reorders_sums = false;
    for (size_t at = 0; at < total; at++) {
        const pw_nest *nest = pw_raising_nest(raising, at);
        if (at && says_the_same(pw_raising_nest(raising, at - 1), nest))
            continue;
        pw_buffer names = {0};
        for (int operation = 0; operation < nest->operation_count; operation++)
            pw_buffer_printf(&names, "%s%s", operation ? ", " : "",
                             nest->operations[operation].operation);
        if (nest->reason)
            pw_notice("%s:%d: %s: left: %s", options->path, nest->line, nest->function,
                      nest->reason);
        else if (nest->transformation)
            print_transformation(nest, options->path);
        else
            pw_notice("%s:%d: %s: raised to %s", options->path, nest->line, nest->function,
                      names.size ? pw_buffer_text(&names) : "tensor operations");
        pw_buffer_free(&names);
        raised += !nest->reason;
        reorders_sums |= nest->reorders_sums;
    }
    if (!total)
        pw_notice("%s has no loop%s", options->path, options->line ? " around that line" : "");
    else
        pw_notice("Raised %zu of %zu loop nests.%s", raised, total,
                  reorders_sums
                      ? " Sums may be reassociated, so rounding may differ; --strict forbids that."
                      : "");
}

static void write_place(pw_json *json, const pw_nest *nest)
{
    pw_json_begin_object(json, NULL);
    pw_json_string(json, "function", nest->function);
    pw_json_integer(json, "line", nest->line);
    pw_json_integer(json, "last_line", nest->last_line);
}

static void write_kernel(pw_json *json, const pw_raised_kernel *kernel)
{
    pw_json_begin_object(json, "kernel");
    pw_json_string(json, "kernel", kernel->kernel);
    pw_json_string(json, "dtype", kernel->dtype);
    pw_json_begin_object(json, "sizes");
    for (int at = 0; at < kernel->size_count; at++)
        pw_json_string(json, kernel->sizes[at].name, kernel->sizes[at].expression);
    pw_json_end_object(json);
    pw_json_begin_object(json, "values");
    for (int at = 0; at < kernel->size_count; at++)
        if (kernel->sizes[at].is_known)
            pw_json_integer(json, kernel->sizes[at].name, kernel->sizes[at].value);
    pw_json_end_object(json);
    pw_json_end_object(json);
}

static void write_raised(pw_json *json, const pw_raising *raising, const pw_nest *nest,
                         const char *path)
{
    pw_buffer patch = {0};
    pw_raising_write_diff(raising, nest, path, &patch);
    for (int at = 0; at < nest->operation_count; at++) {
        const pw_raised_operation *operation = &nest->operations[at];
        write_place(json, nest);
        pw_json_string(json, "operation", operation->operation);
        pw_json_string(json, "call", operation->function);
        pw_json_integer(json, "statement_line", operation->line);
        pw_json_boolean(json, "reassociates", nest->reorders_sums);
        write_kernel(json, &operation->kernel);
        pw_json_string(json, "patch", pw_buffer_text(&patch));
        pw_json_end_object(json);
    }
    for (int at = 0; nest->transformation && at < nest->transformation->step_count; at++) {
        write_place(json, nest);
        pw_json_string(json, "operation", nest->transformation->steps[at]);
        pw_json_boolean(json, "reassociates", nest->reorders_sums);
        pw_json_string(json, "flags", nest->transformation->flags);
        pw_json_string(json, "patch", pw_buffer_text(&patch));
        pw_json_end_object(json);
    }
    if (!nest->operation_count && !nest->transformation) {
        write_place(json, nest);
        pw_json_string(json, "operation", generic_name);
        pw_json_end_object(json);
    }
    pw_buffer_free(&patch);
}

void pw_print_raising_json(const pw_raising *raising, const char *path)
{
    pw_json json = {.file = stdout};
    size_t total = pw_raising_nest_count(raising);
    pw_json_begin_object(&json, NULL);
    pw_json_begin_array(&json, "raised");
    for (size_t at = 0; at < total; at++)
        if (!pw_raising_nest(raising, at)->reason)
            write_raised(&json, raising, pw_raising_nest(raising, at), path);
    pw_json_end_array(&json);
    pw_json_begin_array(&json, "left");
    for (size_t at = 0; at < total; at++) {
        const pw_nest *nest = pw_raising_nest(raising, at);
        if (!nest->reason)
            continue;
        write_place(&json, nest);
        pw_json_string(&json, "reason", nest->reason);
        pw_json_end_object(&json);
    }
    pw_json_end_array(&json);
    pw_json_end_object(&json);
    pw_json_finish(&json);
}
