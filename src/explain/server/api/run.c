/* Answers about a run as a whole: who ran, what was measured, and what is notable. */
#include "base/containers/intern.h"
#include "base/text/strings.h"
#include "explain/server/routes.h"
#include "run/analysis/gpu/job.h"
#include "run/analysis/mpi/calls.h"
#include "run/analysis/own_code.h"
#include "run/analysis/timeline/boxes.h"
#include "run/store/brief.h"
#include "run/store/names.h"
#include "run/store/value.h"

enum {
    FEW_NAMES = 12
};

static void add_processes(pw_json *json, const pw_run *run)
{
    pw_json_begin_array(json, "processes");
    for (pw_id id = 1; id <= pw_run_about(run)->process_count; id++) {
        const pw_process *process = pw_run_process(run, id);
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "name", process->name);
        pw_json_integer(json, "pid", process->pid);
        pw_json_string(json, "host", process->host);
        pw_json_integer(json, "rank", process->rank);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

/* Adds each thread's time at work, by the best measure of it that the run has. */
static bool find_busy_times(pw_request *request, double *busy_ns)
{
    pw_run *run = request->run;
    pw_id on_cpu = pw_sampled_time_metric(run);
    const pw_id metrics[] = {on_cpu ? on_cpu : pw_run_find_metric(run, PW_METRIC_TIME),
                             pw_run_find_metric(run, PW_METRIC_GPU_TIME)};
    bool read = true;
    for (size_t i = 0; read && i < PW_COUNT_OF(metrics); i++) {
        pw_thread_values rows = {0};
        read = pw_values_by_thread(run, metrics[i], &PW_WHOLE_RUN, &rows, &request->error);
        PW_EACH (row, &rows)
            busy_ns[row->thread] += row->value;
        pw_array_free(&rows);
    }
    return read;
}

static bool add_threads(pw_request *request)
{
    pw_json *json = &request->json;
    const pw_run *run = request->run;
    double *busy_ns =
        PW_ARENA_NEW(&request->arena, double, (size_t)pw_run_about(run)->thread_count + 1);
    if (!find_busy_times(request, busy_ns))
        return false;
    pw_json_begin_array(json, "threads");
    for (pw_id id = 1; id <= pw_run_about(run)->thread_count; id++) {
        const pw_thread *thread = pw_run_thread(run, id);
        pw_json_begin_object(json, NULL);
        pw_json_integer(json, "process", thread->process);
        pw_json_string(json, "kind", pw_thread_kind_name(thread->kind));
        pw_json_string(json, "name", thread->name);
        pw_json_integer(json, "tid", thread->tid);
        pw_json_real(json, "busy", busy_ns[id]);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
    return true;
}

static void add_tracks(pw_json *json, const pw_run *run)
{
    pw_json_begin_array(json, "tracks");
    for (pw_id id = 1; id <= pw_run_about(run)->track_count; id++) {
        const pw_track *track = pw_run_track(run, id);
        pw_json_begin_object(json, NULL);
        pw_json_integer(json, "id", id);
        pw_json_integer(json, "thread", track->thread);
        pw_json_string(json, "kind", pw_track_kind_name(track->kind));
        pw_json_string(json, "name", track->name);
        pw_json_string(json, "unit", track->unit);
        pw_json_integer(json, "events", (int64_t)track->event_count);
        pw_json_integer(json, "lanes", track->lane_count);
        pw_json_integer(json, "flows", (int64_t)track->flow_count);
        if (pw_track_has_waits(run, track))
            pw_json_boolean(json, "has_waits", true);
        if (pw_track_lists_waits(run, track))
            pw_json_boolean(json, "lists_waits", true);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static bool add_metrics(pw_run *run, pw_json *json, pw_error *error)
{
    const pw_run_info *info = pw_run_about(run);
    bool read = true;
    pw_json_begin_array(json, "metrics");
    for (pw_id id = 1; read && id <= info->metric_count; id++) {
        const pw_metric *metric = pw_run_metric(run, id);
        double total = 0;
        read = pw_run_metric_total(run, id, &total, error);
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "name", metric->name);
        pw_json_string(json, "unit", metric->unit);
        pw_json_string(json, "description", metric->description);
        pw_json_real(json, "total", total);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
    return read;
}

/* Leaves out what a temporary run stands for, which its path already says. */
static void add_provenance(pw_json *json, pw_attributes provenance)
{
    PW_ARRAY(pw_attribute) shown = {0};
    PW_EACH (fact, &provenance)
        if (!pw_equal(fact->key, PW_PROVENANCE_STANDS_FOR))
            pw_array_push(&shown, *fact);
    pw_reply_attributes(json, "provenance", (pw_attributes){shown.items, shown.count});
    pw_array_free(&shown);
}

static void add_identity(pw_json *json, const char *path, const pw_run_info *info)
{
    pw_json_string(json, "path", path);
    pw_json_string(json, "origin", info->origin);
    pw_json_string(json, "incomplete", info->incomplete_reason);
    pw_json_integer(json, "duration", info->end_ns - info->start_ns);
    add_provenance(json, info->provenance);
    pw_reply_attributes(json, "metadata", info->metadata);
}

static bool keep_result_name(const pw_result_row *row, void *data)
{
    pw_intern(data, row->result);
    return true;
}

static bool add_result_names(pw_request *request)
{
    pw_intern_table names = {0};
    bool read = pw_run_visit_results(request->run, NULL, keep_result_name, &names, &request->error);
    pw_json_begin_array(&request->json, "results");
    PW_EACH (name, &names.entries)
        pw_json_string(&request->json, NULL, name->bytes);
    pw_json_end_array(&request->json);
    pw_intern_free(&names);
    return read;
}

/* The first few names of a kind, to which the page gives colours that are far apart. */
static void add_names_of_kind(pw_json *json, const char *key, const pw_run *run,
                              pw_function_kind kind)
{
    pw_json_begin_array(json, key);
    size_t count = 0;
    for (pw_id id = 1; id <= pw_run_about(run)->function_count && count < FEW_NAMES; id++) {
        const pw_function *function = pw_run_function(run, id);
        if (function->kind == kind) {
            pw_json_string(json, NULL, function->label);
            count++;
        }
    }
    pw_json_end_array(json);
}

/* In a fixed order, from which the page takes their colours. */
static void add_libraries(pw_request *request)
{
    pw_intern_table names = {0};
    for (pw_id id = 1; id <= request->shown->info->function_count; id++) {
        const char *library = pw_library_of(pw_run_function(request->run, id), &request->arena);
        if (library)
            pw_intern(&names, library);
    }
    pw_json_begin_array(&request->json, "libraries");
    PW_EACH (name, &names.entries)
        pw_json_string(&request->json, NULL, name->bytes);
    pw_json_end_array(&request->json);
    pw_intern_free(&names);
}

bool pw_answer_run(pw_request *request)
{
    pw_json *json = &request->json;
    const pw_run_info *info = request->shown->info;
    add_identity(json, info->path, info);
    pw_json_string(json, "edition", pw_request_edition(request));
    pw_json_boolean(json, "has_stacks", info->metric_count && info->context_count);
    pw_json_boolean(json, "is_gpu_job", pw_is_gpu_job(request->run));
    pw_json_boolean(json, "is_mpi_job", pw_has_mpi_totals(request->run));
    pw_json_boolean(json, "is_python", request->shown->python_run != NULL);
    pw_json_begin_array(json, "paths");
    PW_EACH (entry, &request->session->runs)
        pw_json_string(json, NULL, entry->path);
    pw_json_end_array(json);
    pw_json_begin_array(json, "notes");
    for (size_t i = 0; i < info->note_count; i++)
        pw_json_string(json, NULL, info->notes[i]);
    pw_json_end_array(json);
    pw_json_begin_array(json, "metric_names");
    for (pw_id id = 1; id <= info->metric_count; id++)
        pw_json_string(json, NULL, pw_run_metric(request->run, id)->name);
    pw_json_end_array(json);
    pw_json_integer(json, "default_metric", info->default_metric);
    add_names_of_kind(json, "task_names", request->run, PW_FUNCTION_TASK);
    add_names_of_kind(json, "region_names", request->run, PW_FUNCTION_REGION);
    add_processes(json, request->run);
    add_libraries(request);
    add_tracks(json, request->run);
    return add_threads(request) && add_result_names(request);
}

bool pw_answer_metrics(pw_request *request)
{
    return add_metrics(request->run, &request->json, &request->error);
}

bool pw_answer_findings(pw_request *request)
{
    return request->write_findings(request->run, &request->json, &request->error);
}

/* A run that does not open gets a row that says why. */
static char *describe(const char *path)
{
    pw_json json = {0};
    pw_error error = {0};
    pw_json_begin_object(&json, NULL);
    pw_run *run = pw_run_open_brief(path, &error);
    if (run && add_metrics(run, &json, &error)) {
        add_identity(&json, path, pw_run_about(run));
    } else {
        pw_json_string(&json, "path", path);
        pw_json_string(&json, "error", error.message);
    }
    pw_json_end_object(&json);
    pw_run_close(run);
    return pw_buffer_take(&json.buffer);
}

bool pw_answer_runs(pw_request *request)
{
    pw_json_begin_array(&request->json, "runs");
    PW_EACH (entry, &request->session->runs) {
        if (!entry->description)
            entry->description = describe(entry->path);
        pw_json_raw(&request->json, NULL, entry->description);
    }
    pw_json_end_array(&request->json);
    return true;
}
