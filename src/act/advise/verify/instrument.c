/* Builds and runs the program with code added at its raised loops. */
#include <math.h>

#include "act/advise/verify/rebuild.h"
#include "act/compiler/language.h"
#include "base/files/files.h"
#include "base/text/strings.h"

#define ONCE(name) "#ifndef PERFWRIGHT_" name "\n#define PERFWRIGHT_" name "\n"
#define REPORT_VARIABLE "PERFWRIGHT_REPORT_FILE"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The added code can be slow beside a small loop. */
static const double TIME_LIMIT_FACTOR = 100;
static const double LEAST_TIME_LIMIT_S = 60;

/* A header of the C library may clash with the user's names, such as a macro `abs`, so what is
 * needed of it is declared here under other names. */
static const char REPORTING[] =
    "extern const char *perfwright_getenv(const char *) __asm__(\"getenv\");\n"
    "extern void *perfwright_fopen(const char *, const char *) __asm__(\"fopen\");\n"
    "extern unsigned long perfwright_fwrite(const void *, unsigned long, unsigned long, void *)\n"
    "    __asm__(\"fwrite\");\n"
    "extern int perfwright_fclose(void *) __asm__(\"fclose\");\n"
    "static void perfwright_report(const void *pw_rows, unsigned long pw_bytes)\n"
    "{\n"
    "    const char *pw_path = perfwright_getenv(\"" REPORT_VARIABLE "\");\n"
    "    void *pw_file = pw_path ? perfwright_fopen(pw_path, \"ab\") : 0;\n"
    "    if (!pw_file)\n"
    "        return;\n"
    "    perfwright_fwrite(pw_rows, 1, pw_bytes, pw_file);\n"
    "    perfwright_fclose(pw_file);\n"
    "}\n";

static int line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t at = 0; at < offset; at++)
        line += text[at] == '\n';
    return line;
}

/* The first nest of the source to instrument that starts at `offset` or later; or NULL. */
static const pw_placed_nest *next_nest(const pw_instrument *instrument, const pw_hot_source *source,
                                       size_t offset)
{
    const pw_placed_nest *next = NULL;
    PW_EACH (each, instrument->nests)
        if (each->source == source && each->nest && each->nest->start >= offset &&
            (!next || each->nest->start < next->nest->start))
            next = each;
    return next;
}

static void write_instrumented(pw_advice *advice, const pw_instrument *instrument,
                               const pw_hot_source *source, pw_buffer *original, pw_buffer *out)
{
    const char *text = pw_buffer_text(original);
    size_t done = pw_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    /* A header and a file that includes it may both have loops. */
    pw_buffer_printf(out, ONCE("DECLARED") "%s#endif\n", instrument->declarations);
    advice->raiser->pw_raising_write_preamble(source->raising, NULL, out);
    pw_buffer_add_text(out, "#line 1\n");
    for (const pw_placed_nest *loop;
         (loop = next_nest(instrument, source, done)) && loop->nest->end <= original->size;
         done = loop->nest->end) {
        const pw_nest *nest = loop->nest;
        const char *loops =
            pw_advice_text(advice, "%.*s", (int)(nest->end - nest->start), text + nest->start);
        pw_buffer_add(out, text + done, nest->start - done);
        pw_buffer_add_text(out, "\n{\n");
        instrument->write(nest, (size_t)(loop - instrument->nests->items), loops, out);
        pw_buffer_printf(out, "\n}\n#line %d\n", line_at(text, nest->end));
    }
    pw_buffer_add(out, text + done, original->size - done);
    pw_buffer_printf(out, "\n" ONCE("DEFINED") "%s%s#endif\n", REPORTING, instrument->definitions);
}

void pw_write_hook(const pw_hook_writer *writer, pw_hook hook, const char *value)
{
    writer->advice->raiser->pw_raising_write_hook(writer->source->raising, hook, value,
                                                  writer->out);
}

static void write_hooked(pw_advice *advice, const pw_instrument *instrument,
                         const pw_hot_source *source, pw_buffer *original, pw_buffer *out)
{
    const char *text = pw_buffer_text(original);
    pw_hook_writer writer = {advice, source, out};
    size_t done = 0;
    for (const pw_placed_nest *loop;
         (loop = next_nest(instrument, source, done)) && loop->nest->end <= original->size;
         done = loop->nest->end) {
        const pw_nest *nest = loop->nest;
        pw_buffer_printf(out, "%.*s\n", (int)(nest->start - done), text + done);
        pw_write_hook(&writer, PW_HOOK_BEGIN,
                      pw_advice_text(advice, "%td", loop - instrument->nests->items));
        instrument->write_fortran(
            &writer, nest,
            pw_advice_text(advice, "%.*s", (int)(nest->end - nest->start), text + nest->start));
        pw_buffer_add_char(out, '\n');
    }
    pw_buffer_add(out, text + done, original->size - done);
}

static bool is_hooked(const pw_instrument *instrument, const pw_hot_source *source)
{
    return pw_source_language_of(source->path) == PW_SOURCE_FORTRAN &&
           next_nest(instrument, source, 0);
}

/* Whichever compiler links the program compiles this file too, as C or as C++. */
static bool link_hook(pw_advice *advice, const pw_instrument *instrument, pw_variant *variant,
                      pw_compiler_changes *changes, pw_error *error)
{
    const char *path = pw_advice_text(advice, "%s/.perfwright-hook.c", advice->folder);
    const char *text =
        pw_advice_text(advice,
                       "%s%s%sstatic __thread int pw_number;\n"
                       "#ifdef __cplusplus\nextern \"C\"\n#endif\n"
                       "__attribute__((weak)) void perfwright_hook(int pw_what, double *pw_value)\n"
                       "{\nenum { BEGIN = %d, SAVE, TAKE, COMPARE, CONCLUDE, SIZE, OPERATION };\n"
                       "if (pw_what == BEGIN) pw_number = (int)*pw_value;\n{\n%s}\n}\n",
                       instrument->declarations, REPORTING, instrument->definitions, PW_HOOK_BEGIN,
                       instrument->hook);
    size_t count = 0;
    while (changes->link_flags && changes->link_flags[count])
        count++;
    const char **flags = PW_ARENA_NEW(&advice->findings.storage, const char *, count + 3);
    for (size_t at = 0; at < count; at++)
        flags[at] = changes->link_flags[at];
    flags[count] = "-fPIC";
    flags[count + 1] = path;
    changes->link_flags = flags;
    return pw_variant_write(variant, path, text, strlen(text), error);
}

static bool instrument_source(pw_advice *advice, const pw_instrument *instrument,
                              const pw_hot_source *source, pw_variant *variant, pw_error *error)
{
    if (!pw_path_in_project(advice, source->path) || !next_nest(instrument, source, 0))
        return true;
    pw_buffer original = {0};
    pw_buffer changed = {0};
    bool written = pw_read_file(source->path, &original, error);
    if (written) {
        (is_hooked(instrument, source) ? write_hooked : write_instrumented)(
            advice, instrument, source, &original, &changed);
        written = pw_write_hot_source(variant, source, &changed, error);
    }
    pw_buffer_free(&changed);
    pw_buffer_free(&original);
    return written;
}

static const char *report_path(pw_advice *advice)
{
    return pw_advice_text(advice, "%s/.perfwright-report", advice->folder);
}

/* There is none until the original has been timed. */
static int64_t time_limit_ns(const pw_advice *advice)
{
    double seconds = advice->verification.gain.baseline_seconds;
    return advice->verification.is_done
               ? (int64_t)(fmax(LEAST_TIME_LIMIT_S, TIME_LIMIT_FACTOR * seconds) * 1e9)
               : 0;
}

pw_execution *pw_run_instrumented(pw_advice *advice, const pw_instrument *instrument,
                                  pw_error *error)
{
    pw_variant *variant = pw_variant_create(advice->experiment, error);
    bool is_ready = variant != NULL;
    PW_EACH (source, &advice->sources)
        is_ready = is_ready && instrument_source(advice, instrument, *source, variant, error);
    /* The added code must not fail a build that has -Werror. */
    pw_compiler_changes changes = {(const char *[]){"-w", NULL}};
    if (instrument->holds_patch)
        changes = pw_changes_for_patch(advice, "-w");
    bool needs_hook = false;
    PW_EACH (source, &advice->sources)
        needs_hook |= is_hooked(instrument, *source);
    is_ready = is_ready && (!needs_hook || link_hook(advice, instrument, variant, &changes, error));
    is_ready = is_ready && pw_rebuild(advice, variant, changes, instrument->what, error);
    const char *environment[] = {pw_advice_text(advice, REPORT_VARIABLE "=%s", report_path(advice)),
                                 NULL};
    pw_execution_settings settings = {NULL, environment, time_limit_ns(advice)};
    pw_execution *execution = is_ready ? pw_variant_run(variant, &settings, error) : NULL;
    pw_variant_destroy(variant);
    return execution;
}

bool pw_collect_report(pw_advice *advice, const pw_instrument *instrument, pw_buffer *report,
                       pw_outcome *outcome, pw_error *error)
{
    pw_execution *execution = pw_run_instrumented(advice, instrument, error);
    if (!execution)
        return false;
    *outcome = execution->outcome;
    const pw_changed_file *file = pw_changed_file_at(&execution->files, report_path(advice));
    bool is_read = !file || pw_read_file(file->kept, report, error);
    pw_execution_destroy(execution);
    return is_read;
}
