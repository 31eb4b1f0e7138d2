/* The views of a report that are flat lists: functions, kernels, threads and provenance. */
#include "base/text/strings.h"
#include "cli/report/report.h"
#include "run/analysis/short_name.h"
#include "run/store/names.h"
#include "run/store/value.h"

enum {
    FIGURES_WIDTH = 35,
    WIDEST_MODULE = 14,
    NARROWEST_WITH_MODULE = 100,
};

typedef struct flat_view {
    const pw_report *report;
    pw_rows rows;
    double whole;
    const char *count_name; /* "calls" or "launches"; NULL for neither */
    double *counts;         /* by function */
} flat_view;

static void write_json(const flat_view *view)
{
    pw_json *json = view->report->json;
    pw_json_begin_array(json, "rows");
    PW_EACH (row, &view->rows) {
        pw_json_begin_object(json, NULL);
        pw_report_json_function(view->report, row->function);
        pw_json_real(json, "self", row->self);
        pw_json_real(json, "total", row->total);
        if (view->report->native_values)
            pw_row_write_native(row, json);
        if (view->count_name)
            pw_json_real(json, view->count_name, view->counts[row->function]);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void add_row(const flat_view *view, const pw_row *row, pw_table *table, size_t name_width)
{
    const pw_report *report = view->report;
    pw_report_add_value(report, table, row->self, view->whole);
    pw_report_add_native(report, table, row->native_self, row->self);
    if (view->count_name) {
        double count = view->counts[row->function];
        pw_table_text(table, count ? pw_format_count(count).text : "");
        pw_table_text(table, count ? pw_report_value(report, 0, row->self / count).text : "");
    } else {
        pw_report_add_value(report, table, row->total, view->whole);
    }
    pw_buffer name = {0};
    pw_add_short_name(&name, pw_run_function(report->run, row->function)->label, name_width);
    pw_table_text(table, pw_buffer_text(&name));
    pw_buffer_free(&name);
}

/* Modules are shown where they take no room from the names. */
static bool has_room_for_modules(const flat_view *view, size_t shown)
{
    size_t widest = 0;
    bool has_module = false;
    for (size_t i = 0; i < shown; i++) {
        const pw_function *function =
            pw_run_function(view->report->run, view->rows.items[i].function);
        widest = PW_MAX(widest, pw_text_width(function->label));
        has_module |= function->module != NULL;
    }
    size_t width = pw_terminal_width(stdout);
    return has_module &&
           (width >= NARROWEST_WITH_MODULE || FIGURES_WIDTH + widest + WIDEST_MODULE <= width);
}

static void print_text(const flat_view *view)
{
    size_t shown = pw_report_rows_shown(view->report, &view->rows, view->whole);
    bool with_modules = has_room_for_modules(view, shown);
    pw_table table = {0};
    pw_table_column(&table, view->count_name ? "total" : "self", PW_ALIGN_RIGHT);
    pw_table_column(&table, "share", PW_ALIGN_RIGHT);
    pw_report_native_column(view->report, &table);
    pw_table_column(&table, view->count_name ? view->count_name : "total", PW_ALIGN_RIGHT);
    pw_table_column(&table, view->count_name ? "mean" : "share", PW_ALIGN_RIGHT);
    pw_table_column(&table, view->count_name ? "kernel" : "function", PW_ALIGN_SHRINK);
    if (with_modules)
        pw_table_column(&table, "module", PW_ALIGN_SHRINK);
    size_t name_width = pw_report_name_width(FIGURES_WIDTH + (with_modules ? WIDEST_MODULE : 0));
    for (size_t i = 0; i < shown; i++) {
        add_row(view, &view->rows.items[i], &table, name_width);
        const char *module =
            pw_run_function(view->report->run, view->rows.items[i].function)->module;
        if (with_modules)
            pw_table_text(&table, module ? pw_base_name(module) : "");
    }
    if (view->rows.count)
        pw_table_print(&table, stdout);
    else
        puts(view->count_name ? "No GPU kernel was timed here." : "Nothing was measured here.");
    pw_report_print_omitted(view->rows.count - shown);
    pw_table_free(&table);
}

static bool count_by_function(flat_view *view, const pw_tree *tree, const char *metric,
                              pw_error *error)
{
    double *by_node;
    if (!pw_report_counts(view->report, tree, metric, &by_node, error))
        return false;
    view->count_name = pw_equal(metric, PW_METRIC_GPU_LAUNCHES) ? "launches" : "calls";
    view->counts = PW_NEW(double, (size_t)pw_run_about(tree->run)->function_count + 1);
    for (size_t node = 1; node < tree->nodes.count; node++)
        view->counts[tree->nodes.items[node].function] += by_node[node];
    free(by_node);
    return true;
}

bool pw_report_flat_rows(const pw_report *report, const pw_tree *tree, const char *count_metric,
                         pw_error *error)
{
    flat_view view = {.report = report};
    if (count_metric && !count_by_function(&view, tree, count_metric, error))
        return false;
    pw_tree_values values = pw_tree_measure(tree, report->context_values[0]);
    view.rows = pw_rows_by_function(tree, &values);
    view.whole = values.total[0];
    if (report->native_values) {
        pw_tree_values native = pw_tree_measure(tree, report->native_values);
        pw_rows_take_native(&view.rows, pw_rows_by_function(tree, &native));
        pw_tree_values_free(&native);
    }
    if (report->json)
        write_json(&view);
    else
        print_text(&view);
    pw_array_free(&view.rows);
    pw_tree_values_free(&values);
    free(view.counts);
    return true;
}

bool pw_report_functions(const pw_report *report, pw_error *error)
{
    pw_tree tree;
    pw_tree_build_below(&tree, report->run, report->function);
    bool shown = pw_report_flat_rows(report, &tree, NULL, error);
    pw_tree_free(&tree);
    return shown;
}

bool pw_report_kernels(const pw_report *report, pw_error *error)
{
    pw_tree tree;
    pw_tree_build_of_kinds(&tree, report->run, 1U << PW_FUNCTION_GPU_KERNEL);
    bool shown = pw_report_flat_rows(report, &tree, PW_METRIC_GPU_LAUNCHES, error);
    pw_tree_free(&tree);
    return shown;
}

static void show_thread(const pw_report *report, const pw_thread_value *row, double whole,
                        pw_table *table)
{
    const pw_thread *thread = pw_run_thread(report->run, row->thread);
    const pw_process *process = pw_run_process(report->run, thread->process);
    if (!report->json) {
        pw_report_add_value(report, table, row->value, whole);
        pw_table_cell(table, "%s (%lld)", thread->name, (long long)thread->tid);
        pw_table_cell(table, "%s (%lld)", process->name, (long long)process->pid);
        return;
    }
    pw_json_begin_object(report->json, NULL);
    pw_json_string(report->json, "name", thread->name);
    pw_json_integer(report->json, "tid", thread->tid);
    pw_json_string(report->json, "process", process->name);
    pw_json_integer(report->json, "pid", process->pid);
    pw_json_real(report->json, "self", row->value);
    pw_json_real(report->json, "total", row->value);
    pw_json_end_object(report->json);
}

bool pw_report_threads(const pw_report *report, pw_error *error)
{
    pw_thread_values rows = {0};
    if (!pw_values_by_thread(report->run, report->metrics[0], &report->selection, &rows, error))
        return false;
    double whole = 0;
    PW_EACH (row, &rows)
        whole += row->value;
    pw_table table = {0};
    pw_table_column(&table, "total", PW_ALIGN_RIGHT);
    pw_table_column(&table, "share", PW_ALIGN_RIGHT);
    pw_table_column(&table, "thread", PW_ALIGN_SHRINK);
    pw_table_column(&table, "process", PW_ALIGN_SHRINK);
    size_t shown =
        report->json || !report->most_rows ? rows.count : PW_MIN(rows.count, report->most_rows);
    if (report->json)
        pw_json_begin_array(report->json, "rows");
    for (size_t i = 0; i < shown; i++)
        show_thread(report, &rows.items[i], whole, &table);
    if (report->json)
        pw_json_end_array(report->json);
    else
        pw_table_print(&table, stdout);
    pw_report_print_omitted(rows.count - shown);
    pw_table_free(&table);
    pw_array_free(&rows);
    return true;
}

static void print_attributes(const char *title, pw_attributes attributes)
{
    if (attributes.count)
        printf("%s\n", title);
    pw_table table = {0};
    pw_table_column(&table, "", PW_ALIGN_LEFT);
    pw_table_column(&table, "", PW_ALIGN_LEFT);
    for (size_t i = 0; i < attributes.count; i++) {
        pw_short_text scratch;
        pw_table_cell(&table, "  %s", attributes.items[i].key);
        pw_table_text(&table, pw_value_text(&attributes.items[i].value, &scratch));
    }
    pw_table_print(&table, stdout);
    pw_table_free(&table);
}

static void show_module(const pw_report *report, const pw_module *module)
{
    if (report->json) {
        pw_json_begin_object(report->json, NULL);
        pw_json_string(report->json, "path", module->path);
        pw_json_string(report->json, "build_id", module->build_id);
        pw_json_string(report->json, "compiler", module->compiler);
        pw_json_end_object(report->json);
        return;
    }
    pw_print_wrapped(stdout, "  ", module->path);
    if (module->build_id)
        pw_print_wrapped(stdout, "    build id  ", module->build_id);
    if (module->compiler)
        pw_print_wrapped(stdout, "    compiler  ", module->compiler);
}

bool pw_report_provenance(const pw_report *report, pw_error *error)
{
    (void)error;
    const pw_run_info *info = pw_run_about(report->run);
    if (report->json) {
        pw_json_add_attributes(report->json, "metadata", info->metadata);
        pw_json_add_attributes(report->json, "provenance", info->provenance);
        pw_json_begin_array(report->json, "modules");
    } else {
        print_attributes("Metadata", info->metadata);
        print_attributes("Provenance", info->provenance);
        if (info->module_count)
            puts("Executables and libraries");
    }
    for (pw_id id = 1; id <= info->module_count; id++)
        show_module(report, pw_run_module(report->run, id));
    if (report->json)
        pw_json_end_array(report->json);
    return true;
}
