/* Runs the original program with its loops slowed down. A time that it prints may be the same in
 * every ordinary run, and would then look like a result that the patch has changed. */
#include "act/advise/verify/rebuild.h"

static const char DECLARATIONS[] = "static double perfwright_clock(void);\n"
                                   "static void perfwright_delay(double);\n";

/* A loop takes three times as long, in CPU time and so on every other clock too. */
static const char DEFINITIONS[] = "extern long perfwright_ticks(void) __asm__(\"clock\");\n"
                                  "static double perfwright_clock(void)\n"
                                  "{\n"
                                  "    return (double)perfwright_ticks();\n"
                                  "}\n"
                                  "static void perfwright_delay(double pw_start)\n"
                                  "{\n"
                                  "    double pw_end = 3 * perfwright_clock() - 2 * pw_start;\n"
                                  "    while (perfwright_clock() < pw_end) {}\n"
                                  "}\n";

static void write_delay(const pw_nest *nest, size_t number, const char *original, pw_buffer *out)
{
    (void)nest;
    (void)number;
    pw_buffer_printf(out,
                     "double perfwright_start = perfwright_clock();\n{\n%s\n}\n"
                     "perfwright_delay(perfwright_start);",
                     original);
}

static const char HOOK[] = "static __thread double pw_start;\n"
                           "if (pw_what == BEGIN) pw_start = perfwright_clock();\n"
                           "else perfwright_delay(pw_start);\n";

static void write_fortran_delay(const pw_hook_writer *writer, const pw_nest *nest,
                                const char *original)
{
    (void)nest;
    pw_buffer_printf(writer->out, "%s\n", original);
    pw_write_hook(writer, PW_HOOK_CONCLUDE, "0");
}

bool pw_add_delayed_run(pw_advice *advice, pw_entrant *original, pw_error *error)
{
    pw_instrument delay = {"the program with its loops slowed down",
                           DECLARATIONS,
                           DEFINITIONS,
                           &advice->patched,
                           write_delay,
                           HOOK,
                           write_fortran_delay};
    pw_execution *execution = pw_run_instrumented(advice, &delay, error);
    if (!execution)
        return false;
    if (pw_end_alike(&execution->outcome, &original->executions.items[0]->outcome))
        pw_array_push(&original->executions, execution);
    else
        pw_execution_destroy(execution);
    return true;
}
