/* Compares each patched loop with the original inside the running program. That needs no
 * repeatable output, sees results that are never printed, and shows that the patch really ran. */
#include <math.h>

#include "act/advise/verify/rebuild.h"

/* Reordering a sum changes its last bits, so no stricter tolerance is applied to a loop. */
static const double LEAST_TOLERANCE = 1e-4;

/* What the `checked_replacement` of a nest calls: see act/compiler/backends/c.h. */
static const char DECLARATIONS[] =
    "struct perfwright_loop { double pw_number, pw_error, pw_scale; };\n"
    "struct perfwright_values {\n"
    "    struct perfwright_loop *pw_loop;\n"
    "    double *pw_items, pw_error, pw_scale;\n"
    "    unsigned long pw_count, pw_capacity, pw_taken;\n"
    "};\n"
    "static void perfwright_save(struct perfwright_values *, double);\n"
    "static double perfwright_take(struct perfwright_values *);\n"
    "static void perfwright_compare(struct perfwright_values *, double);\n"
    "static void perfwright_conclude(struct perfwright_values *);\n";

/* An element's error is relative to its own size or, if that is less, to the largest mean size that
 * the loop's results have had: a sum that cancels keeps the rounding of its terms. Numbers are
 * classed as finite (0), NaN or either infinity by their bits, since the program may be built with
 * -ffast-math. */
static const char DEFINITIONS[] =
    "static int perfwright_class(double pw_value)\n"
    "{\n"
    "    unsigned long long pw_bits;\n"
    "    __builtin_memcpy(&pw_bits, &pw_value, sizeof pw_bits);\n"
    "    if ((pw_bits >> 52 & 0x7ff) != 0x7ff)\n"
    "        return 0;\n"
    "    return pw_bits << 12 ? 1 : pw_bits >> 63 ? 2 : 3;\n"
    "}\n"
    "static void perfwright_save(struct perfwright_values *pw_v, double pw_value)\n"
    "{\n"
    "    if (pw_v->pw_count == pw_v->pw_capacity) {\n"
    "        pw_v->pw_capacity = 2 * pw_v->pw_capacity + 64;\n"
    "        pw_v->pw_items = (double *)__builtin_realloc(pw_v->pw_items, pw_v->pw_capacity * "
    "sizeof(double));\n"
    "        if (!pw_v->pw_items)\n"
    "            __builtin_abort();\n"
    "    }\n"
    "    pw_v->pw_items[pw_v->pw_count++] = pw_value;\n"
    "}\n"
    "static double perfwright_take(struct perfwright_values *pw_v)\n"
    "{\n"
    "    unsigned long pw_i, pw_half = pw_v->pw_count / 2;\n"
    "    for (pw_i = pw_half; pw_v->pw_taken == 0 && pw_i < pw_v->pw_count; pw_i++)\n"
    "        if (!perfwright_class(pw_v->pw_items[pw_i]))\n"
    "            pw_v->pw_scale += __builtin_fabs(pw_v->pw_items[pw_i]) / pw_half;\n"
    "    if (pw_v->pw_scale > pw_v->pw_loop->pw_scale)\n"
    "        pw_v->pw_loop->pw_scale = pw_v->pw_scale;\n"
    "    return pw_v->pw_items[pw_v->pw_taken++];\n"
    "}\n"
    "static void perfwright_compare(struct perfwright_values *pw_v, double pw_right)\n"
    "{\n"
    "    double pw_got = perfwright_take(pw_v), pw_size = __builtin_fabs(pw_right), pw_error = 0;\n"
    "    if (pw_size < pw_v->pw_loop->pw_scale)\n"
    "        pw_size = pw_v->pw_loop->pw_scale;\n"
    "    if (perfwright_class(pw_got) != perfwright_class(pw_right))\n"
    "        pw_error = 1e300;\n"
    "    else if (!perfwright_class(pw_got) && pw_got != pw_right)\n"
    "        pw_error = __builtin_fabs(pw_got - pw_right) / pw_size;\n"
    "    if (pw_error > pw_v->pw_error)\n"
    "        pw_v->pw_error = pw_error;\n"
    "}\n"
    "static void perfwright_conclude(struct perfwright_values *pw_v)\n"
    "{\n"
    "    double pw_row[2];\n"
    "    __builtin_free(pw_v->pw_items);\n"
    "    if (pw_v->pw_count == 0 || pw_v->pw_error <= pw_v->pw_loop->pw_error)\n"
    "        return;\n"
    "    pw_row[0] = pw_v->pw_loop->pw_number;\n"
    "    pw_row[1] = pw_v->pw_loop->pw_error = pw_v->pw_error;\n"
    "    perfwright_report(pw_row, sizeof pw_row);\n"
    "}\n";

/* The program reports a loop's first call, and each that has a greater error than any before. */
typedef struct report_row {
    double loop;
    double error;
} report_row;

static void write_check(const pw_nest *nest, size_t number, const char *original, pw_buffer *out)
{
    (void)original;
    pw_buffer_printf(out,
                     "static struct perfwright_loop perfwright_loop = {%zu, -1};\n"
                     "struct perfwright_values perfwright_values = {&perfwright_loop};\n%s",
                     number, nest->checked_replacement);
}

static const char HOOK[] = "static struct perfwright_loop pw_loops[1024];\n"
                           "static __thread struct perfwright_values pw_v, pw_none;\n"
                           "struct perfwright_loop *pw_loop = &pw_loops[pw_number % 1024];\n"
                           "static char pw_is_known[1024];\n"
                           "if (pw_what == BEGIN && !pw_is_known[pw_number % 1024])\n"
                           "    pw_loop->pw_number = pw_number, pw_loop->pw_error = -1, "
                           "pw_is_known[pw_number % 1024] = 1;\n"
                           "if (pw_what == BEGIN) pw_v = pw_none;\n"
                           "pw_v.pw_loop = pw_loop;\n"
                           "if (pw_what == SAVE) perfwright_save(&pw_v, *pw_value);\n"
                           "if (pw_what == TAKE) *pw_value = perfwright_take(&pw_v);\n"
                           "if (pw_what == COMPARE) perfwright_compare(&pw_v, *pw_value);\n"
                           "if (pw_what == CONCLUDE) perfwright_conclude(&pw_v), pw_v = pw_none;\n";

static void write_fortran_check(const pw_hook_writer *writer, const pw_nest *nest,
                                const char *original)
{
    (void)original;
    pw_buffer_add_text(writer->out, nest->checked_replacement);
}

/* NaN if the nest's replacement never ran. Several hot loops may be one nest, as when inlined. */
static double worst_error(const pw_advice *advice, const pw_nest *nest, const pw_buffer *report)
{
    double worst = NAN;
    for (size_t at = 0; at + sizeof(report_row) <= report->size; at += sizeof(report_row)) {
        report_row row;
        memcpy(&row, report->bytes + at, sizeof row);
        if (row.loop >= 0 && row.loop < (double)advice->patched.count &&
            advice->patched.items[(size_t)row.loop].nest == nest)
            worst = fmax(worst, row.error);
    }
    return worst;
}

static void judge_loop(pw_advice *advice, const pw_placed_nest *loop, double error)
{
    pw_verification *result = &advice->verification;
    const char *place = pw_advice_text(
        advice, "%s:%d", pw_path_in_project(advice, loop->source->path), loop->nest->line);
    result->loop_error = fmax(result->loop_error, error);
    result->is_undecided = isnan(error);
    if (isnan(error))
        result->mismatch = pw_advice_text(
            advice,
            "the new code for the loop at %s never ran. If the program reads its standard input, "
            "give that with --input FILE. Otherwise check that --build makes the program that is "
            "run; or the patch's own tests keep the loop, as for arrays that overlap",
            place);
    else if (error > fmax(advice->options->tolerance, LEAST_TOLERANCE))
        result->mismatch = pw_advice_text(
            advice,
            "on the same data, the results of the loop at %s change by %.2g of their size, "
            "which is more than --tolerance",
            place, error);
}

bool pw_check_patched_loops(pw_advice *advice, pw_error *error)
{
    pw_verification *result = &advice->verification;
    pw_instrument check = {.what = "the program with checks on its patched loops",
                           .declarations = DECLARATIONS,
                           .definitions = DEFINITIONS,
                           .nests = &advice->patched,
                           .write = write_check,
                           .hook = HOOK,
                           .write_fortran = write_fortran_check,
                           .holds_patch = true};
    pw_buffer report = {0};
    pw_outcome outcome;
    bool ran = pw_collect_report(advice, &check, &report, &outcome, error);
    if (ran && outcome.ending != PW_ENDED_BY_EXIT) {
        char *ending = pw_outcome_text(&outcome);
        result->is_undecided = true;
        result->mismatch = pw_advice_text(advice, "%s %s", check.what, ending);
        free(ending);
    }
    PW_EACH (loop, &advice->patched)
        if (ran && !result->mismatch)
            judge_loop(advice, loop, worst_error(advice, loop->nest, &report));
    pw_buffer_free(&report);
    return ran;
}
