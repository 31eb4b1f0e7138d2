/* Writes a job's figures for scripts and for the viewer, and says what its trace lacks. */
#include "run/analysis/gpu/job.h"

enum {
    MOST_PATH_TOTALS = 200
};

const char *pw_piece_kind_name(pw_piece_kind kind)
{
    static const char *const names[PW_PIECE_KIND_COUNT] = {
        "host", "launch", "kernel", "copy", "communication", "synchronization", "unknown"};
    return names[kind];
}

static void write_known(pw_json *json, const char *key, double value, bool is_known)
{
    if (is_known)
        pw_json_real(json, key, value);
    else
        pw_json_null(json, key);
}

void pw_write_breakdowns(const pw_gpu_job *job, pw_json *json, const char *key)
{
    static const char *const causes[PW_IDLE_CAUSE_COUNT] = {"idle_host", "idle_stream",
                                                            "idle_launch", "idle_unknown"};
    pw_json_begin_array(json, key);
    PW_EACH (row, &job->breakdowns) {
        pw_json_begin_object(json, NULL);
        pw_json_integer(json, "rank", job->ranks.items[row->rank].number);
        write_known(json, "gpu", (double)row->gpu, row->gpu != PW_NO_GPU);
        pw_json_real(json, "span", row->span_ns);
        pw_json_real(json, "compute", row->compute_ns);
        pw_json_real(json, "copies", row->copy_ns);
        pw_json_real(json, "communication", row->communication_ns);
        pw_json_real(json, "exposed_communication", row->exposed_ns);
        write_known(json, "communication_wait", row->peer_wait_ns, job->matches.count);
        pw_json_real(json, "idle", row->idle_ns);
        for (size_t cause = 0; cause < PW_IDLE_CAUSE_COUNT; cause++)
            pw_json_real(json, causes[cause], row->idle_by_cause_ns[cause]);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

static const char *name_of(const pw_gpu_job *job, uint32_t site)
{
    return pw_named_site(&job->sites, site) ? job->sites.list.items[site].name : NULL;
}

static void write_step(const pw_gpu_job *job, const pw_job_step *step, pw_json *json)
{
    bool has_straggler = step->straggler != PW_NO_RANK;
    write_known(json, "step", (double)step->number, step->number != PW_WHOLE_TRACE);
    pw_json_real(json, "time", step->time_ns);
    write_known(json, "straggler",
                has_straggler ? (double)job->ranks.items[step->straggler].number : 0,
                has_straggler);
    pw_json_real(json, "delay", step->delay_ns);
    pw_json_string(json, "function", name_of(job, step->cause));
    pw_json_string(json, "innermost", name_of(job, step->detail));
    pw_json_real(json, "excess", step->excess_ns);
    pw_json_begin_object(json, "critical_path");
    for (pw_piece_kind kind = 0; kind < PW_PIECE_KIND_COUNT; kind++)
        pw_json_real(json, pw_piece_kind_name(kind), step->path_ns[kind]);
    pw_json_end_object(json);
}

void pw_write_steps(const pw_gpu_job *job, pw_json *json, const char *key)
{
    pw_json_begin_array(json, key);
    PW_EACH (step, &job->steps) {
        pw_json_begin_object(json, NULL);
        write_step(job, step, json);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

void pw_write_collectives(const pw_gpu_job *job, pw_json *json, const char *key)
{
    pw_json_begin_array(json, key);
    PW_EACH (total, &job->collective_totals) {
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "name", total->kind);
        pw_json_string(json, "group", *total->group ? total->group : NULL);
        write_known(json, "bytes", total->bytes, total->bytes > 0);
        pw_json_real(json, "calls", total->count);
        pw_json_real(json, "matched", total->matched_count);
        write_known(json, "wait", total->wait_ns, total->matched_count > 0);
        pw_json_real(json, "transfer", total->transfer_ns);
        write_known(json, "bytes_per_second", total->bytes_per_second, total->bytes_per_second > 0);
        write_known(json, "bus_bytes_per_second", total->bus_bytes_per_second,
                    total->bus_bytes_per_second > 0);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}

void pw_write_path_totals(const pw_gpu_job *job, const pw_job_step *step, pw_json *json,
                          const char *key)
{
    pw_path_totals totals = {0};
    pw_total_path(job, step, &totals);
    pw_json_begin_array(json, key);
    for (size_t i = 0; i < PW_MIN(totals.count, MOST_PATH_TOTALS); i++) {
        const pw_path_total *total = &totals.items[i];
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "kind", pw_piece_kind_name(total->kind));
        pw_json_integer(json, "rank", job->ranks.items[total->rank].number);
        pw_json_string(json, "name", name_of(job, total->site));
        pw_json_string(json, "function", name_of(job, pw_users_site(&job->sites, total->site)));
        pw_json_real(json, "time", total->time_ns);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
    pw_array_free(&totals);
}

bool pw_is_mostly_matched(const pw_gpu_job *job)
{
    int64_t balance_ns = 0;
    PW_EACH (rank, &job->ranks)
        PW_EACH (one, &rank->collectives)
            balance_ns += (one->match ? 1 : -1) * (one->end_ns - one->start_ns);
    return balance_ns > 0;
}

const char *pw_steps_hint(const pw_gpu_job *job)
{
    return job->has_step_marks
               ? NULL
               : "No steps are marked. Call step() on PyTorch's profiler after each one, or put "
                 "each in an NVTX range named \"step\".";
}

const char *pw_collectives_hint(const pw_gpu_job *job)
{
    if (!job->collective_totals.count)
        return "There are no collectives. Those of NCCL and RCCL are in any trace of the GPU, and "
               "those of Gloo in the traces of PyTorch's profiler or of `record --wall`.";
    if (job->ranks.count == 1)
        return "Only one rank is here, so communication includes waiting for the others. Trace "
               "every rank into one folder, and give that folder.";
    if (job->matches.count && job->world_size > (int64_t)job->ranks.count)
        return "Some of the job's ranks are missing, and waiting for them counts as transfer. "
               "Trace every rank into one folder.";
    if (!pw_is_mostly_matched(job))
        return "Most of the ranks' collectives could not be matched, so waiting may count as "
               "transfer and a straggler may be missed. Trace the same steps on every rank with "
               "PyTorch's profiler.";
    return job->collective_totals.items[0].bytes > 0
               ? NULL
               : "Bandwidth needs the sizes of collectives. Trace with "
                 "torch.profiler.profile(record_shapes=True). For NCCL, `record` and Nsight "
                 "Systems have them too.";
}
