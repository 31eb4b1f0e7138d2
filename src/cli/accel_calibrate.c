/* perfwright accel calibrate: fits a device profile to timings. */
#include <math.h>

#include "accel/calibrate.h"
#include "accel/evaluate.h"
#include "base/strings.h"
#include "cli/accel.h"

#define FEW_ROWS 4

static double interval_of(const pw_device *device, const pw_work *kernel)
{
    const pw_calibration *own =
        pw_device_find(device, kernel->kernel, kernel->dtype, kernel->pattern);
    return own ? expm1(own->tuning.spread) : NAN;
}

static void print_text(const pw_device *device, const pw_score_list *scores)
{
    pw_table table = {0};
    pw_table_column(&table, "Kernel", PW_ALIGN_SHRINK);
    pw_table_column(&table, "Pattern", PW_ALIGN_LEFT);
    pw_accel_number_columns(
        &table, (const char *[]){"Type", "Rows", "Error on these rows", "90% interval", NULL});
    PW_EACH (score, scores) {
        pw_table_text(&table, score->kernel.kernel);
        pw_table_text(&table, pw_pattern_names[score->kernel.pattern]);
        pw_table_text(&table, pw_dtype_name(score->kernel.dtype));
        pw_table_cell(&table, "%zu", score->rows);
        pw_table_text(&table, pw_format_share(score->error).text);
        pw_table_cell(&table, "±%s", pw_format_share(interval_of(device, &score->kernel)).text);
    }
    pw_table_print(&table, stdout);
    pw_table_free(&table);
}

static void print_json(const pw_device *device, const pw_score_list *scores)
{
    pw_json json = {.file = stdout};
    pw_json_begin_object(&json, NULL);
    pw_json_string(&json, "device", device->name);
    pw_json_begin_array(&json, "kernels");
    PW_EACH (score, scores) {
        pw_json_begin_object(&json, NULL);
        pw_json_string(&json, "kernel", score->kernel.kernel);
        pw_json_string(&json, "pattern", pw_pattern_names[score->kernel.pattern]);
        pw_json_string(&json, "dtype", pw_dtype_name(score->kernel.dtype));
        pw_json_integer(&json, "rows", (int64_t)score->rows);
        pw_json_real(&json, "fitted_error", score->error);
        pw_json_real(&json, "interval", interval_of(device, &score->kernel));
        pw_json_end_object(&json);
    }
    pw_json_end_array(&json);
    pw_json_end_object(&json);
    pw_json_finish(&json);
}

static bool learn_from_sibling(const pw_arguments *arguments, pw_device *device, pw_error *error)
{
    const char *name = pw_option_text(arguments, "like", NULL);
    if (!name)
        return true;
    if (device->is_estimated)
        return pw_fail(error, PW_ERROR_USAGE,
                       "--like compares two data sheets; give this device's with --base, "
                       "or --base %s if they are the same",
                       name);
    pw_device *sibling = pw_device_open(name, error);
    if (!sibling)
        return false;
    pw_notice("Carried %zu kernels over from %s", pw_transfer_kernels(device, sibling),
              sibling->name);
    pw_device_close(sibling);
    return true;
}

static bool finish(const pw_arguments *arguments, pw_device *device, pw_device_timings *set,
                   pw_error *error)
{
    const char *path = pw_option_required(arguments, "output");
    pw_score_list scores = {0};
    bool saved = learn_from_sibling(arguments, device, error) &&
                 pw_evaluate_profile(set, device, &scores, error) &&
                 pw_device_save(device, path, error);
    if (saved && !pw_equal(path, "-")) {
        (pw_option_given(arguments, "json") ? print_json : print_text)(device, &scores);
        PW_EACH (score, &scores) {
            if (score->rows < FEW_ROWS && score->kernel.bytes > 0)
                pw_warn("%s has %zu timing%s; time it at more sizes for a narrower interval",
                        score->kernel.kernel, score->rows, score->rows == 1 ? "" : "s");
        }
        pw_notice("Wrote %s", path);
    }
    pw_array_free(&scores);
    return saved;
}

static bool calibrate(const pw_arguments *arguments, pw_device_timings *set, pw_error *error)
{
    pw_device *base = NULL;
    if (!pw_accel_open_base(arguments, set->device, &base, error))
        return false;
    if (base)
        pw_notice("Starting from the figures of %s (--base none uses the timings alone)",
                  base->name);
    pw_timings_use_clock(set, base);
    const char *name = pw_option_text(arguments, "name", set->device);
    pw_device *device = pw_calibrate(name, base, set->timings.items, set->timings.count, error);
    bool calibrated = device && finish(arguments, device, set, error);
    pw_device_close(device);
    pw_device_close(base);
    return calibrated;
}

static int run(const pw_arguments *arguments)
{
    pw_option_required(arguments, "output");
    pw_error error = {0};
    pw_timing_sets sets = {0};
    pw_device_timings *set = NULL;
    bool calibrated =
        pw_accel_read_timings(arguments, true, &sets, &error) &&
        (set = pw_timings_choose(&sets, pw_option_text(arguments, "device", NULL), &error)) &&
        calibrate(arguments, set, &error);
    pw_timing_sets_free(&sets);
    return calibrated ? PW_EXIT_SUCCESS : pw_report_failure(&error);
}

const pw_command pw_accel_calibrate = {
    .name = "calibrate",
    .summary = "Fit a device profile to timings",
    .usage = "[OPTIONS] TIMINGS.csv... -o DEVICE.yaml",
    .description = "Needs nothing but the timings: a few dozen for each kernel, at sizes from the "
                   "smallest to the largest that matter. A row has kernel, dtype and seconds, with "
                   "either a known kernel's sizes (batch, m, n, k) or aios and bytes.",
    .example = "perfwright accel measure -o timings.csv\n"
               "perfwright accel calibrate timings.csv -o mine.yaml",
    .options =
        (const pw_option[]){
            {"output", 'o', "DEVICE.yaml", "where to write the profile"},
            {"device", 'd', "NAME", "whose rows to use, where there are several devices"},
            {"name", 0, "NAME", "the name in the profile [that in the timings]"},
            {"base", 0, "NAME_OR_FILE",
             "a profile to take the data sheet from, or none [the shipped one of the same name]"},
            {"like", 0, "NAME_OR_FILE", "a similar device, to carry over the kernels not timed"},
            {"column", 0, "NAME", "the column that holds the times [seconds]"},
            PW_ACCEL_KERNELS_OPTION,
            PW_JSON_OPTION,
            {0},
        },
    .minimum_operands = 1,
    .maximum_operands = PW_ANY_NUMBER,
    .run = run,
};
