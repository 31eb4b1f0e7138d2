/* perfwright diff: what changed between two runs, or two groups of repeats. */
#include "run/analysis/compare/diff.h"

#include <math.h>

#include "base/text/format.h"
#include "base/text/strings.h"
#include "base/text/table.h"
#include "cli/diff_commands.h"
#include "cli/framework/foreign_files.h"
#include "cli/framework/run_options.h"
#include "explain/merge/folder.h"
#include "run/analysis/compare/gate.h"
#include "run/analysis/short_name.h"

enum {
    DEFAULT_ROWS = 15,
    FIGURES_WIDTH = 34,
    /* Whole paths in every row would make JSON grow with the square of the depth. */
    DEEPEST_WHOLE_PATH = 512,
    NAMES_IN_CUT_PATH = 8,
};

static const double DEFAULT_NOISE_PERCENT = 5;
/* Of the whole. A change within the noise, or a path in JSON, must reach this to be listed. */
static const double LEAST_LISTED_SHARE = 0.001;

static double change_of(const pw_change *change)
{
    return change->after - change->before;
}

static void write_change(pw_json *json, const char *key, const pw_change *change)
{
    pw_json_begin_object(json, key);
    pw_json_real(json, "before", change->before);
    pw_json_real(json, "after", change->after);
    pw_json_real(json, "change", change_of(change));
    pw_json_real(json, "relative_change", pw_relative_change(change));
    pw_json_real(json, "noise", change->noise);
    pw_json_real(json, "p_value", change->p_value);
    pw_json_boolean(json, "significant", change->significant);
    pw_json_end_object(json);
}

static void write_path(pw_json *json, const pw_call_paths *paths, uint32_t path)
{
    pw_json_integer(json, "id", path);
    pw_json_integer(json, "parent", pw_call_path_parent(paths, path));
    PW_ARRAY(const char *) names = {0};
    for (; path && names.count < DEEPEST_WHOLE_PATH; path = pw_call_path_parent(paths, path))
        pw_array_push(&names, pw_call_path_name(paths, path));
    if (path) {
        names.count = NAMES_IN_CUT_PATH;
        pw_array_push(&names, "...");
    }
    pw_json_begin_array(json, "path");
    while (names.count)
        pw_json_string(json, NULL, pw_array_pop(&names));
    pw_json_end_array(json);
    pw_array_free(&names);
}

static double least_listed(const pw_diff *diff)
{
    return LEAST_LISTED_SHARE * fmax(fabs(diff->whole.before), fabs(diff->whole.after));
}

static void write_gate(pw_json *json, const pw_gate *gate)
{
    pw_json_begin_object(json, "gate");
    pw_json_string(json, "verdict", pw_gate_verdict_names[gate->verdict]);
    pw_json_string(json, "reason", gate->reason);
    if (gate->verdict == PW_GATE_INCONCLUSIVE)
        pw_json_real(json, "repeats_needed", gate->repeats_needed);
    pw_json_end_object(json);
}

static void write_json(const pw_diff *diff, bool all, const pw_gate *gate)
{
    pw_json json = {.file = stdout};
    pw_json_begin_object(&json, NULL);
    pw_json_string(&json, "metric", diff->metric);
    pw_json_string(&json, "unit", diff->unit);
    pw_json_boolean(&json, "noise_is_assumed", diff->noise_is_assumed || diff->repeats_are_unknown);
    pw_json_boolean(&json, "threshold_exceeded", gate && gate->verdict == PW_GATE_EXCEEDED);
    if (gate)
        write_gate(&json, gate);
    write_change(&json, "total", &diff->whole);
    if (diff->has_elapsed)
        write_change(&json, "elapsed", &diff->elapsed);
    pw_json_begin_array(&json, "rows");
    PW_EACH (row, &diff->rows) {
        if (!all && fmax(fabs(row->total.before), fabs(row->total.after)) < least_listed(diff))
            continue;
        pw_json_begin_object(&json, NULL);
        pw_json_string(&json, "name", pw_call_path_name(&diff->paths, row->path));
        write_path(&json, &diff->paths, row->path);
        write_change(&json, "self", &row->self);
        write_change(&json, "total", &row->total);
        pw_json_end_object(&json);
    }
    pw_json_end_array(&json);
    pw_json_begin_array(&json, "differences");
    PW_EACH (difference, &diff->differences) {
        pw_json_begin_object(&json, NULL);
        pw_json_string(&json, "key", difference->key);
        pw_json_string(&json, "before", difference->values[0]);
        pw_json_string(&json, "after", difference->values[1]);
        pw_json_end_object(&json);
    }
    pw_json_end_array(&json);
    pw_json_end_object(&json);
    pw_json_finish(&json);
}

static void add_row(pw_table *table, const pw_diff *diff, const pw_diff_row *row)
{
    double change = change_of(&row->self);
    pw_table_text(table, pw_format_metric(row->self.before, diff->unit).text);
    pw_table_text(table, pw_format_metric(row->self.after, diff->unit).text);
    pw_table_cell(table, "%s%s%s", change > 0 ? "+" : "", pw_format_metric(change, diff->unit).text,
                  row->self.significant ? " *" : "  ");
    size_t width = pw_terminal_width(stdout);
    pw_buffer names = {0};
    for (uint32_t path = row->path; path && names.size < width;
         path = pw_call_path_parent(&diff->paths, path)) {
        pw_buffer_add_text(&names, names.size ? " < " : "");
        pw_add_short_name(&names, pw_call_path_name(&diff->paths, path),
                          width - PW_MIN(width / 2, FIGURES_WIDTH));
    }
    pw_table_text(table, pw_buffer_text(&names));
    pw_buffer_free(&names);
}

static void print_rows(const pw_diff *diff, size_t most_rows)
{
    pw_table table = {0};
    pw_table_column(&table, "before", PW_ALIGN_RIGHT);
    pw_table_column(&table, "after", PW_ALIGN_RIGHT);
    pw_table_column(&table, "change  ", PW_ALIGN_RIGHT);
    pw_table_column(&table, "self, in function < caller", PW_ALIGN_SHRINK);
    size_t shown = 0;
    PW_EACH (row, &diff->rows) {
        double size = fabs(change_of(&row->self));
        bool is_notable = row->self.significant || size >= least_listed(diff);
        if (size > 0 && (!most_rows || (is_notable && shown < most_rows))) {
            add_row(&table, diff, row);
            shown++;
        }
    }
    if (shown) {
        putchar('\n');
        pw_table_print(&table, stdout);
        puts("* marks a change that exceeds the noise.");
    }
    pw_table_free(&table);
}

static void print_differences(const pw_diff *diff)
{
    if (!diff->differences.count)
        return;
    pw_table table = {0};
    pw_table_column(&table, "what differs", PW_ALIGN_SHRINK);
    pw_table_column(&table, "before", PW_ALIGN_SHRINK);
    pw_table_column(&table, "after", PW_ALIGN_SHRINK);
    PW_EACH (difference, &diff->differences) {
        const char *const *values = difference->values;
        /* Long values, such as compiler flags, are shown from the word where they part. */
        size_t common = 0;
        for (size_t i = 0; values[0] && values[1] && values[0][i] && values[0][i] == values[1][i];
             i++)
            common = values[0][i] == ' ' && i > FIGURES_WIDTH / 2 ? i : common;
        pw_table_text(&table, difference->key);
        for (int side = 0; side < 2; side++)
            pw_table_cell(&table, "%s%s", common ? "…" : "",
                          values[side] ? values[side] + common : "(none)");
    }
    putchar('\n');
    pw_table_print(&table, stdout);
    pw_table_free(&table);
}

static void print_total(const char *name, const char *unit, const pw_change *total)
{
    char *line =
        pw_format("%s went from %s to %s (%+.1f%%), which %s.", name,
                  pw_format_metric(total->before, unit).text,
                  pw_format_metric(total->after, unit).text, 100 * pw_relative_change(total),
                  total->significant ? "exceeds the noise" : "is within the noise");
    pw_print_wrapped(stdout, "", line);
    free(line);
}

static void print_text(const pw_diff *diff, const pw_diff_options *options, size_t most_rows)
{
    print_total(diff->metric, diff->unit, &diff->whole);
    if (diff->has_elapsed)
        print_total(diff->elapsed_omits_queue ? "Elapsed time, less waits for a CPU,"
                                              : "Elapsed time",
                    "ns", &diff->elapsed);
    if (diff->flaw)
        pw_print_wrapped(stdout, "The runs are not alike: ", diff->flaw);
    if (diff->noise_is_assumed)
        printf(
            "With no repeats, noise is taken to be %g%% or more. Compare folders to measure it.\n",
            100 * options->single_run_noise);
    if (diff->repeats_are_unknown)
        puts("A file does not say how many repeats it has, so the noise may be overstated.");
    if (options->groups[0]->count > 1 || options->groups[1]->count > 1)
        printf("Figures are means of %zu and %zu runs.\n", options->groups[0]->count,
               options->groups[1]->count);
    print_rows(diff, most_rows);
    print_differences(diff);
}

/* The ranks of a job are one measurement and not repeats, so their sum takes their place. */
static bool merge_if_job(const char *name, pw_path_list *runs, pw_error *error)
{
    if (!pw_runs_are_one_job(runs, false))
        return true;
    pw_merged_folder job;
    bool is_merged = pw_merge_folder(name, runs, 1, &job, error);
    free(job.scratch); /* the folder goes when the command ends */
    pw_path_list_free(runs);
    pw_array_push(runs, job.path);
    return is_merged;
}

static bool add_operand(const char *operand, pw_path_list *group, pw_error *error)
{
    pw_path_list runs = {0};
    bool added = pw_list_or_import(operand, &runs, error) && merge_if_job(operand, &runs, error);
    PW_EACH (run, &runs)
        pw_array_push(group, *run);
    pw_array_free(&runs);
    return added;
}

static bool list_groups(const pw_arguments *arguments, pw_path_list groups[2], pw_error *error)
{
    size_t count = arguments->operands.count;
    if (!arguments->rest_count && count != 2)
        pw_usage_error(arguments, "give two runs or folders, or two lists with -- between them");
    bool listed = true;
    for (size_t i = 0; listed && i < count; i++)
        listed = add_operand(arguments->operands.items[i], &groups[arguments->rest_count ? 0 : i],
                             error);
    for (int i = 0; listed && i < arguments->rest_count; i++)
        listed = add_operand(arguments->rest[i], &groups[1], error);
    return listed && merge_if_job("the first job", &groups[0], error) &&
           merge_if_job("the second job", &groups[1], error);
}

static int show(const pw_arguments *arguments, const pw_diff_options *options, const pw_diff *diff,
                double threshold_percent)
{
    bool all = pw_option_given(arguments, "all");
    bool has_gate = isfinite(threshold_percent);
    pw_gate gate = pw_gate_judge(diff, threshold_percent / 100);
    if (pw_option_given(arguments, "json"))
        write_json(diff, all, has_gate ? &gate : NULL);
    else
        print_text(
            diff, options,
            (size_t)pw_option_integer(arguments, "limit", all ? 0 : DEFAULT_ROWS, 0, INT_MAX));
    fflush(stdout);
    if (has_gate && gate.verdict != PW_GATE_PASSED)
        pw_notice("%s", gate.reason);
    free(gate.reason);
    return has_gate && pw_gate_fails(&gate) ? PW_EXIT_FAILURE : PW_EXIT_SUCCESS;
}

static int run_diff(const pw_arguments *arguments)
{
    if (pw_option_given(arguments, "commands"))
        return pw_diff_commands(arguments);
    pw_path_list groups[2] = {0};
    pw_diff_options options = {
        .groups = {&groups[0], &groups[1]},
        .metric = pw_option_text(arguments, "metric", NULL),
        .function = pw_option_text(arguments, "function", NULL),
        .with_native_frames = pw_option_given(arguments, "native"),
        .is_folded = !pw_option_given(arguments, "json"),
        .single_run_noise = pw_option_real(arguments, "noise", DEFAULT_NOISE_PERCENT, 0, 100) / 100,
    };
    double threshold_percent = pw_option_real(arguments, "threshold", INFINITY, 0, 1e9);
    pw_error error;
    pw_diff diff = {0};
    int status = list_groups(arguments, groups, &error) && pw_diff_runs(&options, &diff, &error)
                     ? show(arguments, &options, &diff, threshold_percent)
                     : pw_report_failure(&error);
    pw_diff_free(&diff);
    pw_path_list_free(&groups[0]);
    pw_path_list_free(&groups[1]);
    return status;
}

const pw_command pw_command_diff = {
    .name = "diff",
    .usage = "[OPTIONS] BEFORE AFTER",
    .description =
        "Compares two runs by calling context, says which changes exceed the noise, and shows what "
        "differs in their provenance.\n"
        "BEFORE and AFTER may be folders of repeats, or lists of runs with -- between them. With "
        "repeats the noise is measured, and small changes can be told apart.\n"
        "With --commands they are shell commands, which are run in turn until it is clear which is "
        "the quicker.",
    .example =
        "perfwright diff old.pwr new.pwr\nperfwright diff --threshold 5 baseline/ candidate/\n"
        "perfwright diff --commands './old input' './new input'",
    .options =
        (const pw_option[]){
            {"metric", 'm', "NAME", "what to compare [the first run's default]"},
            {"function", 'f', "NAME", "only this function or region and what it calls"},
            {"native", 0, NULL, "for a Python program, every frame and not only its own functions"},
            {"threshold", 0, "PERCENT",
             "exit with status 1 if the total or the elapsed time grew by more, beyond the noise, "
             "or if a run is incomplete or ended differently"},
            {"noise", 0, "PERCENT",
             "how much times vary between runs, where there are no repeats [5]; with --commands, "
             "the difference that counts as none [2]"},
            {"commands", 0, NULL, "BEFORE and AFTER are commands to run and time"},
            {"time", 0, "TIME", "with --commands, give up after this long [2m]"},
            {"limit", 'n', "ROWS", "show this many rows [15]"},
            {"all", 'a', NULL, "show every row"},
            PW_JSON_OPTION,
            {0},
        },
    .minimum_operands = 1,
    .maximum_operands = PW_ANY_NUMBER,
    .rest = PW_REST_WORDS,
    .run = run_diff,
};
