/* perfwright export: writes a run in another tool's format. */
#include <unistd.h>

#include "base/output.h"
#include "base/same_file.h"
#include "cli/command.h"
#include "formats/formats.h"

static bool export_to(pw_run *run, const pw_arguments *arguments, pw_error *error)
{
    pw_output output = {0};
    bool succeeded = pw_output_open(&output, pw_option_text(arguments, "output", NULL), error) &&
                     pw_export_run(run, pw_option_required(arguments, "to"),
                                   pw_option_text(arguments, "metric", NULL), output.file, error) &&
                     pw_output_commit(&output, error);
    pw_output_discard(&output);
    return succeeded;
}

static int run_export(const pw_arguments *arguments)
{
    const char *format = pw_option_required(arguments, "to");
    const char *output = pw_option_text(arguments, "output", NULL);
    const char *path = arguments->operands.items[0];
    if (!output && pw_export_is_binary(format) && isatty(STDOUT_FILENO))
        pw_usage_error(arguments, "%s is not text; name a file with -o", format);
    if (output && pw_is_same_file(path, output))
        pw_usage_error(arguments, "-o names the run itself; choose another file");
    pw_error error = {0};
    pw_run *run = pw_run_open(path, &error);
    if (!run)
        return pw_report_failure(&error);
    if (pw_run_about(run)->incomplete_reason)
        pw_warn("%s is incomplete: %s", path, pw_run_about(run)->incomplete_reason);
    bool succeeded = export_to(run, arguments, &error);
    pw_run_close(run);
    return succeeded ? PW_EXIT_SUCCESS : pw_report_failure(&error);
}

const pw_command pw_command_export = {
    .name = "export",
    .usage = "RUN --to FORMAT [OPTIONS]",
    .description =
        "folded is a line for each stack, for flame-graph tools. pprof holds every "
        "metric, for `go tool pprof`. chrome is the timeline, for Perfetto. csv is a row "
        "for each calling context, for spreadsheets. json is the whole profile, for "
        "scripts. svg is a flame graph.",
    .example = "perfwright export app.pwr --to svg -o app.svg\n"
               "perfwright export app.pwr --to folded --metric gpu_time",
    .options =
        (const pw_option[]){
            {"to", 0, PW_EXPORT_FORMATS, "the format to write"},
            {"metric", 'm', "NAME", "the metric to write [the run's own; samples for folded]"},
            {"output", 'o', "FILE", "the file to write [standard output]"},
            {0},
        },
    .minimum_operands = 1,
    .maximum_operands = 1,
    .run = run_export,
};
