/* perfwright report --by rank, step, collective and path: the views of a GPU or training job. */
#include "run/analysis/gpu/job.h"
#include "base/text/escape.h"
#include "cli/report/report.h"

#define UNTRACED "(code that is not traced)"

/* Anything less would be printed as 0.0%. */
static const double LEAST_SHOWN_SHARE = 0.0005;

typedef void job_view(const pw_report *report, const pw_gpu_job *job);

static void add_columns(pw_table *table, const char *const *headings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pw_table_column(table, headings[i], PW_ALIGN_RIGHT);
}

static void print_table(pw_table *table, size_t omitted)
{
    pw_table_print(table, stdout);
    pw_table_free(table);
    pw_report_print_omitted(omitted);
}

static size_t rows_shown(const pw_report *report, size_t count)
{
    return report->most_rows ? PW_MIN(count, report->most_rows) : count;
}

static void add_time(pw_table *table, double time_ns)
{
    pw_table_text(table, time_ns > 0 ? pw_format_duration(time_ns).text : "");
}

static const char *name_of(const pw_gpu_job *job, uint32_t site)
{
    return pw_named_site(&job->sites, site) ? job->sites.list.items[site].label : "";
}

/* ---- Ranks */

static void add_rank_cells(pw_table *table, const pw_gpu_job *job, const pw_breakdown *row)
{
    pw_table_cell(table, "%lld", (long long)job->ranks.items[row->rank].number);
    pw_table_text(table, row->gpu == PW_NO_GPU ? "-" : pw_format_count((double)row->gpu).text);
}

static void print_idle_causes(const pw_gpu_job *job, size_t count)
{
    static const char *const headings[] = {"rank",         "GPU",         "idle",   "host was late",
                                           "other stream", "launch gaps", "unknown"};
    double unknown_ns = 0;
    double idle_ns = 0;
    PW_EACH (row, &job->breakdowns) {
        unknown_ns += row->idle_by_cause_ns[PW_IDLE_UNKNOWN];
        idle_ns += row->idle_ns;
    }
    if (idle_ns <= 0)
        return;
    size_t omitted_causes = unknown_ns > 0 ? 0 : 1;
    pw_table table = {0};
    add_columns(&table, headings, PW_COUNT_OF(headings) - omitted_causes);
    for (size_t i = 0; i < count; i++) {
        const pw_breakdown *row = &job->breakdowns.items[i];
        add_rank_cells(&table, job, row);
        add_time(&table, row->idle_ns);
        for (size_t cause = 0; cause < PW_IDLE_CAUSE_COUNT - omitted_causes; cause++)
            add_time(&table, row->idle_by_cause_ns[cause]);
    }
    puts("\nWhy the GPUs were idle");
    print_table(&table, 0);
}

static void print_ranks(const pw_report *report, const pw_gpu_job *job)
{
    static const char *const headings[] = {
        "rank", "GPU", "span", "compute", "copies", "communication", "exposed", "waiting", "idle"};
    pw_table table = {0};
    add_columns(&table, headings, PW_COUNT_OF(headings));
    size_t count = rows_shown(report, job->breakdowns.count);
    for (size_t i = 0; i < count; i++) {
        const pw_breakdown *row = &job->breakdowns.items[i];
        add_rank_cells(&table, job, row);
        add_time(&table, row->span_ns);
        const double parts_ns[] = {row->compute_ns, row->copy_ns,      row->communication_ns,
                                   row->exposed_ns, row->peer_wait_ns, row->idle_ns};
        for (size_t part = 0; part < PW_COUNT_OF(parts_ns); part++)
            pw_report_add_share(&table, parts_ns[part], row->span_ns);
    }
    print_table(&table, job->breakdowns.count - count);
    print_idle_causes(job, count);
}

/* Collectives are matched among all ranks, so a choice of ranks only leaves rows out. */
static void keep_chosen_ranks(const pw_report *report, pw_gpu_job *job)
{
    const bool *threads = report->selection.threads;
    pw_map chosen = {0};
    for (pw_id id = 1; threads && id <= pw_run_about(report->run)->thread_count; id++) {
        int64_t rank = pw_run_process(report->run, pw_run_thread(report->run, id)->process)->rank;
        if (threads[id] && rank >= 0)
            pw_map_put(&chosen, (uint64_t)rank, true);
    }
    size_t kept = 0;
    PW_EACH (row, &job->breakdowns)
        if (!chosen.count || pw_map_find(&chosen, (uint64_t)job->ranks.items[row->rank].number))
            job->breakdowns.items[kept++] = *row;
    job->breakdowns.count = kept;
    pw_map_free(&chosen);
}

static void show_ranks(const pw_report *report, const pw_gpu_job *job)
{
    if (report->json)
        pw_write_breakdowns(job, report->json, "rows");
    else
        print_ranks(report, job);
    pw_report_hint(report, job->collective_totals.count ? pw_collectives_hint(job) : NULL);
}

/* ---- Steps and collectives */

static void print_steps(const pw_report *report, const pw_gpu_job *job)
{
    static const char *const headings[] = {"step", "time", "straggler", "others waited", "extra"};
    pw_table table = {0};
    add_columns(&table, headings, PW_COUNT_OF(headings));
    pw_table_column(&table, "what the straggler was doing", PW_ALIGN_SHRINK);
    size_t count = rows_shown(report, job->steps.count);
    for (size_t i = 0; i < count; i++) {
        const pw_job_step *step = &job->steps.items[i];
        pw_table_text(&table,
                      job->has_step_marks ? pw_format_exact((double)step->number).text : "all");
        add_time(&table, step->time_ns);
        if (step->straggler == PW_NO_RANK)
            pw_table_text(&table, "");
        else
            pw_table_cell(&table, "rank %lld", (long long)job->ranks.items[step->straggler].number);
        add_time(&table, step->delay_ns);
        add_time(&table, step->excess_ns);
        bool has_detail = name_of(job, step->detail) != name_of(job, step->cause);
        bool is_untraced = step->excess_ns > 0 && !*name_of(job, step->cause);
        pw_table_cell(&table, "%s%s%s", is_untraced ? UNTRACED : name_of(job, step->cause),
                      has_detail ? " > " : "", has_detail ? name_of(job, step->detail) : "");
    }
    print_table(&table, job->steps.count - count);
}

static void show_steps(const pw_report *report, const pw_gpu_job *job)
{
    if (report->json)
        pw_write_steps(job, report->json, "rows");
    else
        print_steps(report, job);
    const char *hint = pw_steps_hint(job);
    pw_report_hint(report, hint || pw_is_mostly_matched(job) ? hint : pw_collectives_hint(job));
}

static void add_rate(pw_table *table, double bytes_per_second)
{
    pw_table_text(table, bytes_per_second > 0 ? pw_format_si(bytes_per_second, "B/s").text : "");
}

static void print_collectives(const pw_report *report, const pw_gpu_job *job)
{
    static const char *const headings[] = {"calls",    "size",      "waiting",
                                           "transfer", "bandwidth", "bus bandwidth"};
    pw_table table = {0};
    add_columns(&table, headings, PW_COUNT_OF(headings));
    pw_table_column(&table, "collective", PW_ALIGN_SHRINK);
    size_t count = rows_shown(report, job->collective_totals.count);
    for (size_t i = 0; i < count; i++) {
        const pw_collective_total *total = &job->collective_totals.items[i];
        pw_table_text(&table, pw_format_count(total->count).text);
        pw_table_text(&table, total->bytes > 0 ? pw_format_bytes(total->bytes).text : "");
        add_time(&table, total->wait_ns);
        add_time(&table, total->transfer_ns);
        add_rate(&table, total->bytes_per_second);
        add_rate(&table, total->bus_bytes_per_second);
        pw_table_cell(&table, "%s%s%s", total->kind, *total->group ? ", group " : "", total->group);
    }
    print_table(&table, job->collective_totals.count - count);
}

static void show_collectives(const pw_report *report, const pw_gpu_job *job)
{
    if (report->json)
        pw_write_collectives(job, report->json, "rows");
    else if (job->collective_totals.count)
        print_collectives(report, job);
    pw_report_hint(report, pw_collectives_hint(job));
}

/* ---- The critical path */

static void print_path_by_kind(const pw_path_totals *totals, double whole_ns)
{
    double kind_ns[PW_PIECE_KIND_COUNT] = {0};
    PW_EACH (total, totals)
        kind_ns[total->kind] += total->time_ns;
    pw_buffer text = {0};
    pw_buffer_printf(&text, "The critical path takes %s", pw_format_duration(whole_ns).text);
    const char *separator = ": ";
    for (pw_piece_kind kind = 0; kind < PW_PIECE_KIND_COUNT; kind++) {
        if (kind_ns[kind] <= LEAST_SHOWN_SHARE * whole_ns)
            continue;
        pw_buffer_printf(&text, "%s%s %s", separator, pw_piece_kind_name(kind),
                         pw_format_share(kind_ns[kind] / whole_ns).text);
        separator = ", ";
    }
    pw_buffer_add_text(&text, ".");
    pw_print_wrapped(stdout, "", pw_buffer_text(&text));
    putchar('\n');
    pw_buffer_free(&text);
}

static void print_path(const pw_report *report, const pw_gpu_job *job, const pw_job_step *step)
{
    static const char *const headings[] = {"time", "share", "rank"};
    pw_path_totals totals = {0};
    pw_total_path(job, step, &totals);
    double whole_ns = 0;
    PW_EACH (total, &totals)
        whole_ns += total->time_ns;
    print_path_by_kind(&totals, whole_ns);
    pw_table table = {0};
    add_columns(&table, headings, PW_COUNT_OF(headings));
    pw_table_column(&table, "kind", PW_ALIGN_LEFT);
    pw_table_column(&table, "what", PW_ALIGN_SHRINK);
    size_t count = 0;
    for (; count < rows_shown(report, totals.count); count++) {
        const pw_path_total *total = &totals.items[count];
        if (total->time_ns < report->least_share * whole_ns)
            break;
        add_time(&table, total->time_ns);
        pw_report_add_share(&table, total->time_ns, whole_ns);
        pw_table_cell(&table, "%lld", (long long)job->ranks.items[total->rank].number);
        pw_table_text(&table, pw_piece_kind_name(total->kind));
        const char *caller = name_of(job, pw_users_site(&job->sites, total->site));
        bool has_caller = *caller && caller != name_of(job, total->site);
        bool is_untraced = total->kind == PW_PIECE_HOST && !total->site;
        pw_table_cell(&table, "%s%s%s", has_caller ? caller : "", has_caller ? " > " : "",
                      is_untraced ? UNTRACED : name_of(job, total->site));
    }
    print_table(&table, totals.count - count);
    pw_array_free(&totals);
}

static void show_path(const pw_report *report, const pw_gpu_job *job)
{
    const pw_job_step *step = report->step >= 0 ? pw_find_job_step(job, report->step) : NULL;
    if (report->json)
        pw_write_path_totals(job, step, report->json, "rows");
    else
        print_path(report, job, step);
    bool is_sample = job->is_path_partial && !step;
    pw_report_hint(report, is_sample
                               ? "The job is large, so this is the path through the middle of "
                                 "it. --step chooses any step."
                               : pw_steps_hint(job));
}

/* ---- What they share */

static bool check_step(const pw_report *report, const pw_gpu_job *job, pw_error *error)
{
    if (report->step < 0 || pw_find_job_step(job, report->step))
        return true;
    return pw_fail(error, PW_ERROR_NOT_FOUND, "%s has no step %lld; --by step lists them",
                   pw_run_about(report->run)->path, (long long)report->step);
}

static void explain_numbers(const pw_report *report, const pw_gpu_job *job)
{
    pw_buffer text = {0};
    for (size_t i = 0; i < rows_shown(report, job->ranks.count); i++) {
        const pw_job_rank *rank = &job->ranks.items[i];
        if (!rank->process)
            continue;
        pw_buffer_printf(&text, "%s %lld is ", text.size ? "," : "The run gives no ranks. Here",
                         (long long)rank->number);
        pw_escape_terminal(&text, rank->process);
    }
    if (text.size) {
        pw_buffer_add_text(&text, ".");
        pw_print_wrapped(stdout, "", pw_buffer_text(&text));
    }
    pw_buffer_free(&text);
}

static bool show(const pw_report *report, job_view *view, pw_error *error)
{
    const pw_event_filter *events = &report->selection.events;
    bool needs_path = view == show_path || (view == show_steps && report->json);
    pw_gpu_job_options options = {events->from_ns, events->to_ns, needs_path, report->step};
    pw_gpu_job job;
    bool is_read =
        pw_gpu_job_analyse(&job, report->run, &options, error) && check_step(report, &job, error);
    keep_chosen_ranks(report, &job);
    if (is_read && job.ranks.count) {
        view(report, &job);
        if (!report->json && job.ranks.count > 1 && view != show_collectives)
            explain_numbers(report, &job);
    } else if (is_read) {
        if (report->json)
            pw_write_breakdowns(&job, report->json, "rows");
        pw_report_hint(report, "The timeline has no GPU work, collectives or steps. Record a CUDA "
                               "program, record a PyTorch job on CPUs with --wall, or import "
                               "traces of PyTorch's profiler or Nsight Systems.");
    }
    pw_gpu_job_free(&job);
    return is_read;
}

bool pw_report_ranks(const pw_report *report, pw_error *error)
{
    return show(report, show_ranks, error);
}

bool pw_report_steps(const pw_report *report, pw_error *error)
{
    return show(report, show_steps, error);
}

bool pw_report_collectives(const pw_report *report, pw_error *error)
{
    return show(report, show_collectives, error);
}

bool pw_report_path(const pw_report *report, pw_error *error)
{
    return show(report, show_path, error);
}
