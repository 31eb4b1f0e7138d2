/* perfwright report --by operator: PyTorch's operators by shape and type, and the peak of memory.
 */
#include "run/analysis/gpu/operators.h"
#include "base/text/strings.h"
#include "cli/report/report.h"
#include "predict/accel/trace/operators.h"
#include "run/analysis/short_name.h"

enum {
    KERNELS_SHOWN = 2,
    HOLDERS_SHOWN = 10,
    FIGURES_WIDTH = 46,
};

static pw_operator_cost cost_of(const char *name, pw_attributes arguments)
{
    pw_work work;
    pw_operator_result result = pw_operator_work(name, arguments, &work);
    if (result == PW_OPERATOR_FREE || result == PW_OPERATOR_UNKNOWN)
        return (pw_operator_cost){result == PW_OPERATOR_FREE ? PW_OPERATOR_IS_VIEW
                                                             : PW_OPERATOR_IS_UNKNOWN};
    double flops = pw_equal(work.kernel, "copy") ? 0 : work.aios * work.operations_per_aio;
    double bytes = result == PW_OPERATOR_UNTYPED ? 0 : work.bytes;
    return (pw_operator_cost){PW_OPERATOR_IS_MODELLED, flops * work.calls, bytes * work.calls};
}

/* 0 if unknown. */
static double rate_of(const pw_operators *all, const pw_operator_group *group, double amount)
{
    double seconds = pw_operator_seconds(all, group);
    return seconds > 0 ? amount * group->calls / seconds : 0;
}

static void write_known(pw_json *json, const char *key, double figure)
{
    if (figure > 0)
        pw_json_real(json, key, figure);
    else
        pw_json_null(json, key);
}

static void write_group(const pw_operators *all, const pw_operator_group *group, pw_json *json)
{
    pw_json_string(json, "name", group->name);
    pw_json_string(json, "shapes", *group->shapes ? group->shapes : NULL);
    pw_json_string(json, "types", *group->types ? group->types : NULL);
    write_known(json, "calls", group->calls);
    pw_json_real(json, "cpu_time", group->host_ns);
    pw_json_real(json, "gpu_time", group->gpu_ns);
    write_known(json, "flops_per_second", rate_of(all, group, group->cost.flops));
    write_known(json, "bytes_per_second", rate_of(all, group, group->cost.bytes));
    pw_json_real(json, "allocated_bytes", group->allocated_bytes);
    pw_json_real(json, "peak_bytes", group->peak_bytes);
    pw_json_begin_array(json, "kernels");
    PW_EACH (kernel, &group->kernels) {
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "name", kernel->name);
        pw_json_real(json, "launches", kernel->count);
        pw_json_real(json, "time", kernel->time_ns);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static void write_operators(const pw_operators *all, pw_json *json)
{
    pw_json_real(json, "peak_bytes", all->peak_bytes);
    pw_json_begin_array(json, "rows");
    PW_EACH (group, &all->groups) {
        pw_json_begin_object(json, NULL);
        write_group(all, group, json);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

/* The first input's type, and the shapes of the tensors: "float 512x256, 256x256". */
static void add_label(pw_table *table, const pw_operator_group *group)
{
    pw_buffer label = {0};
    const char *type = group->types + strspn(group->types, "[\", ");
    pw_buffer_printf(&label, "%s %.*s", group->name, (int)strcspn(type, "\"]"), type);
    const char *separator = " ";
    for (const char *at = group->shapes; *(at += strcspn(at, "0123456789"));) {
        size_t length = strspn(at, "0123456789");
        pw_buffer_printf(&label, "%s%.*s", separator, (int)length, at);
        at += length;
        separator = *at == ']' ? ", " : "x";
    }
    pw_table_text(table, pw_buffer_text(&label));
    pw_buffer_free(&label);
}

static void add_rate(pw_table *table, double rate, const char *unit)
{
    pw_table_text(table, rate > 0 ? pw_format_si(rate, unit).text : "");
}

static void add_kernel(pw_table *table, const pw_operator_kernel *kernel)
{
    pw_buffer name = {0};
    pw_add_short_name(&name, kernel->name, pw_report_name_width(FIGURES_WIDTH));
    pw_table_text(table, pw_format_duration(kernel->time_ns).text);
    pw_table_text(table, pw_format_count(kernel->count).text);
    pw_table_text(table, "");
    pw_table_text(table, "");
    pw_table_cell(table, "  %s", pw_buffer_text(&name));
    pw_buffer_free(&name);
}

static void print_operators(const pw_report *report, const pw_operators *all)
{
    const char *const headings[] = {all->has_kernels ? "GPU time" : "time", "calls", "arithmetic",
                                    "bandwidth"};
    pw_table table = {0};
    for (size_t i = 0; i < PW_COUNT_OF(headings); i++)
        pw_table_column(&table, headings[i], PW_ALIGN_RIGHT);
    pw_table_column(&table, all->has_kernels ? "operator, and its kernels" : "operator",
                    PW_ALIGN_SHRINK);
    double whole_seconds = 0;
    PW_EACH (group, &all->groups)
        whole_seconds += pw_operator_seconds(all, group);
    size_t count = 0;
    for (; count < all->groups.count && (!report->most_rows || count < report->most_rows);
         count++) {
        const pw_operator_group *group = &all->groups.items[count];
        if (pw_operator_seconds(all, group) < report->least_share * whole_seconds)
            break;
        pw_table_text(&table, pw_format_duration(pw_operator_seconds(all, group) * 1e9).text);
        pw_table_text(&table, group->calls ? pw_format_count(group->calls).text : "");
        add_rate(&table, rate_of(all, group, group->cost.flops), "FLOP/s");
        add_rate(&table, rate_of(all, group, group->cost.bytes), "B/s");
        add_label(&table, group);
        for (size_t i = 0; i < group->kernels.count && (!report->most_rows || i < KERNELS_SHOWN);
             i++)
            add_kernel(&table, &group->kernels.items[i]);
    }
    pw_table_print(&table, stdout);
    pw_table_free(&table);
    pw_report_print_omitted(all->groups.count - count);
}

static int largest_holder_first(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_operator_group *)right)->peak_bytes,
                      ((const pw_operator_group *)left)->peak_bytes);
}

/* Reorders the groups. */
static void print_peak(const pw_report *report, pw_operators *all)
{
    printf("\nMemory peaks at %s", pw_format_bytes(all->peak_bytes).text);
    if (all->peak_gpu >= 0)
        printf(" on GPU %lld", (long long)all->peak_gpu);
    if (all->peak_rank >= 0)
        printf(" in rank %lld", (long long)all->peak_rank);
    puts(".");
    pw_array_sort(&all->groups, largest_holder_first);
    pw_table table = {0};
    pw_table_column(&table, "held", PW_ALIGN_RIGHT);
    pw_table_column(&table, "share", PW_ALIGN_RIGHT);
    pw_table_column(&table, "allocated by", PW_ALIGN_SHRINK);
    PW_EACH (group, &all->groups) {
        if (group->peak_bytes <= 0 ||
            (report->most_rows && group == all->groups.items + HOLDERS_SHOWN))
            break;
        pw_table_text(&table, pw_format_bytes(group->peak_bytes).text);
        pw_report_add_share(&table, group->peak_bytes, all->peak_bytes);
        add_label(&table, group);
    }
    if (all->earlier_bytes > 0) {
        pw_table_text(&table, pw_format_bytes(all->earlier_bytes).text);
        pw_report_add_share(&table, all->earlier_bytes, all->peak_bytes);
        pw_table_text(&table, "[before the trace, or outside operators]");
    }
    pw_table_print(&table, stdout);
    pw_table_free(&table);
}

static const char *hint_for(const pw_operators *all)
{
    if (!all->groups.count)
        return "There are no operators. Record a PyTorch program, or import a trace of "
               "torch.profiler.profile(record_shapes=True, profile_memory=True).";
    if (!all->has_shapes)
        return "Shapes and rates need a trace of torch.profiler.profile(record_shapes=True), or a "
               "recording under torch.autograd.profiler.emit_nvtx(record_shapes=True).";
    return all->peak_bytes > 0 ? NULL
                               : "The peak of memory by operator needs a trace of "
                                 "torch.profiler.profile(profile_memory=True).";
}

bool pw_report_operators(const pw_report *report, pw_error *error)
{
    pw_operators all;
    bool is_read = pw_operators_find(&all, report->run, &report->selection, cost_of, error);
    if (is_read && report->json)
        write_operators(&all, report->json);
    else if (is_read && all.groups.count)
        print_operators(report, &all);
    if (is_read && !report->json && all.peak_bytes > 0)
        print_peak(report, &all);
    if (is_read)
        pw_report_hint(report, hint_for(&all));
    pw_operators_free(&all);
    return is_read;
}
