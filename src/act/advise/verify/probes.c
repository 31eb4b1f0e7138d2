/* Measures the raised loops' sizes: builds the program with a probe before each, and runs it once.
 */
#include <stdio.h>

#include "act/advise/verify/rebuild.h"

static const char PROBE_DECLARATION[] =
    "static void perfwright_probe(int, int, double, double, double, double);\n";

/* The probe counts the calls at each size. Past 128 sizes, a call counts as the nearest in work if
 * that is within a quarter, so that a loop which runs late still finds rows for its own sizes. */
static const char PROBE_DEFINITION[] =
    "static double perfwright_seen[512][8];\n"
    "static int perfwright_count, perfwright_lock;\n"
    "static void perfwright_probe(int pw_loop, int pw_op, double pw_a, double pw_b, double pw_c, "
    "double pw_d)\n"
    "{\n"
    "    double pw_work = pw_a * pw_b * pw_c * pw_d, pw_best = 0, *pw_row = 0;\n"
    "    int pw_i;\n"
    "    while (__sync_lock_test_and_set(&perfwright_lock, 1)) {}\n"
    "    for (pw_i = 0; pw_i < perfwright_count && !(pw_row && pw_best == 0); pw_i++) {\n"
    "        double *pw_at = perfwright_seen[pw_i];\n"
    "        double pw_gap = __builtin_fabs(pw_at[7] - pw_work) + (pw_at[2] != pw_a) + (pw_at[3] "
    "!= pw_b);\n"
    "        if (pw_at[0] == pw_loop && pw_at[1] == pw_op && (!pw_row || pw_gap < pw_best))\n"
    "            pw_row = pw_at, pw_best = pw_gap;\n"
    "    }\n"
    "    pw_i = !pw_row ? 512 : pw_best > pw_work / 4 ? 480 : 128;\n"
    "    if ((!pw_row || pw_best != 0) && perfwright_count < pw_i) {\n"
    "        pw_row = perfwright_seen[perfwright_count++];\n"
    "        pw_row[0] = pw_loop, pw_row[1] = pw_op, pw_row[7] = pw_work;\n"
    "        pw_row[2] = pw_a, pw_row[3] = pw_b, pw_row[4] = pw_c, pw_row[5] = pw_d;\n"
    "    }\n"
    "    if (pw_row)\n"
    "        pw_row[6]++;\n"
    "    __sync_lock_release(&perfwright_lock);\n"
    "}\n"
    "__attribute__((destructor)) static void perfwright_report_sizes(void)\n"
    "{\n"
    "    perfwright_report(perfwright_seen, perfwright_count * sizeof *perfwright_seen);\n"
    "}\n";

/* A row of `perfwright_seen`. */
typedef struct probe_row {
    double loop;
    double operation;
    double sizes[PW_SIZES_A_KERNEL];
    double calls;
    double work;
} probe_row;

static void write_probes(const pw_nest *nest, size_t loop_number, const char *original,
                         pw_buffer *out)
{
    for (int at = 0; at < nest->operation_count; at++) {
        const pw_raised_kernel *kernel = &nest->operations[at].kernel;
        pw_buffer_printf(out, "perfwright_probe(%zu, %d", loop_number, at);
        for (int i = 0; i < PW_SIZES_A_KERNEL; i++)
            pw_buffer_printf(out, ", (double)(%s)",
                             i < kernel->size_count ? kernel->sizes[i].expression : "1");
        pw_buffer_add_text(out, ");\n");
    }
    pw_buffer_add_text(out, original);
}

static const char HOOK[] =
    "static __thread double pw_s[4];\n"
    "static __thread unsigned pw_count;\n"
    "if (pw_what == SIZE) pw_s[pw_count++ % 4] = *pw_value;\n"
    "if (pw_what == OPERATION)\n"
    "    perfwright_probe(pw_number, (int)*pw_value, pw_s[0], pw_s[1], pw_s[2], pw_s[3]);\n";

static void write_fortran_probes(const pw_hook_writer *writer, const pw_nest *nest,
                                 const char *original)
{
    for (int at = 0; at < nest->operation_count; at++) {
        const pw_raised_kernel *kernel = &nest->operations[at].kernel;
        for (int i = 0; i < PW_SIZES_A_KERNEL; i++)
            pw_write_hook(writer, PW_HOOK_SIZE,
                          i < kernel->size_count ? kernel->sizes[i].expression : "1");
        char number[16];
        snprintf(number, sizeof number, "%d", at);
        pw_write_hook(writer, PW_HOOK_OPERATION, number);
    }
    pw_buffer_add_text(writer->out, original);
}

static void take_row(pw_advice *advice, const probe_row *row)
{
    if (!(row->loop >= 0 && row->loop < (double)advice->loops.count && row->work > 0))
        return;
    pw_hot_loop *loop = &advice->loops.items[(size_t)row->loop];
    if (!pw_loop_is_raised(loop) ||
        !(row->operation >= 0 && row->operation < loop->nest->operation_count))
        return;
    pw_sized_operation sized = {&loop->nest->operations[(int)row->operation], .calls = row->calls};
    memcpy(sized.sizes, row->sizes, sizeof sized.sizes);
    pw_array_push(&loop->work, sized);
    loop->size_origin = PW_SIZES_FROM_RERUN;
}

bool pw_measure_sizes(pw_advice *advice, pw_error *error)
{
    pw_placed_nests nests = {0};
    PW_EACH (loop, &advice->loops)
        pw_array_push(&nests,
                      (pw_placed_nest){loop->source, pw_loop_is_raised(loop) ? loop->nest : NULL});
    pw_instrument probes = {"the program with probes for its sizes",
                            PROBE_DECLARATION,
                            PROBE_DEFINITION,
                            &nests,
                            write_probes,
                            HOOK,
                            write_fortran_probes};
    pw_buffer report = {0};
    pw_outcome outcome;
    bool ran = pw_collect_report(advice, &probes, &report, &outcome, error);
    if (ran && !report.size) {
        char *ending = pw_outcome_text(&outcome);
        pw_warn("the rerun %s and reported no sizes, so they are estimated: does the program need "
                "--input, or does --build not make it?",
                ending);
        free(ending);
    }
    for (size_t at = 0; at + sizeof(probe_row) <= report.size; at += sizeof(probe_row)) {
        probe_row row;
        memcpy(&row, report.bytes + at, sizeof row);
        take_row(advice, &row);
    }
    pw_array_free(&nests);
    pw_buffer_free(&report);
    return ran;
}
