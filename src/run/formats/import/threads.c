/* Finds or adds processes, threads and tracks by the numbers that the source gives them. */
#include "run/formats/import/threads.h"

#include <inttypes.h>

#include "run/analysis/run_list.h"

static pw_import_process *find_process(pw_import *import, int64_t pid)
{
    pw_import_threads *known = &import->threads;
    bool added = false;
    uint32_t index = pw_intern_bytes(&known->process_keys, &pid, sizeof pid, &added);
    if (added) {
        const char *name = pw_arena_format(&import->storage, "process %" PRId64, pid);
        pw_array_add(&known->processes)->process = (pw_process){name, pid, NULL, -1};
    }
    return &known->processes.items[index];
}

static pw_import_thread *find_thread(pw_import *import, int64_t pid, int64_t tid)
{
    pw_import_threads *known = &import->threads;
    bool added = false;
    const int64_t key[] = {pid, tid};
    uint32_t index = pw_intern_bytes(&known->thread_keys, key, sizeof key, &added);
    if (added && tid == PW_PROCESS_WIDE) {
        pw_array_add(&known->threads)->thread = (pw_thread){0, PW_THREAD_OTHER, "process", 0};
    } else if (added) {
        const char *name = pw_arena_format(&import->storage, "thread %" PRId64, tid);
        pw_array_add(&known->threads)->thread = (pw_thread){0, PW_THREAD_CPU, name, tid};
    }
    return &known->threads.items[index];
}

pw_process *pw_describe_process(pw_import *import, int64_t pid)
{
    return &find_process(import, pid)->process;
}

pw_thread *pw_describe_thread(pw_import *import, int64_t pid, int64_t tid)
{
    return &find_thread(import, pid, tid)->thread;
}

pw_id pw_import_thread_id(pw_import *import, int64_t pid, int64_t tid)
{
    pw_import_thread *entry = find_thread(import, pid, tid);
    if (!entry->id) {
        pw_import_process *owner = find_process(import, pid);
        if (!owner->id)
            owner->id = pw_writer_add_process(import->writer, &owner->process);
        entry->thread.process = owner->id;
        entry->id = pw_writer_add_thread(import->writer, &entry->thread);
    }
    return entry->id;
}

pw_id pw_import_track(pw_import *import, const pw_track *track)
{
    pw_import_threads *known = &import->threads;
    const uint32_t key[] = {track->thread, track->kind, pw_intern(&import->seen, track->name)};
    bool added = false;
    uint32_t index = pw_intern_bytes(&known->track_keys, key, sizeof key, &added);
    if (added)
        pw_array_push(&known->tracks, pw_writer_add_track(import->writer, track));
    return known->tracks.items[index];
}

pw_id pw_import_role_track(pw_import *import, int64_t pid, int64_t tid, pw_slice_role role)
{
    static const struct {
        const char *name;
        const char *metric;
        const char *count_metric;
    } roles[PW_ROLE_COUNT] = {
        [PW_ROLE_CALL] = {"slices", PW_METRIC_TIME, PW_METRIC_CALLS},
        [PW_ROLE_KERNEL] = {"kernels", PW_METRIC_GPU_TIME, PW_METRIC_GPU_LAUNCHES},
        [PW_ROLE_TRANSFER] = {"transfers", PW_METRIC_GPU_TRANSFER_TIME, PW_METRIC_GPU_TRANSFERS},
        [PW_ROLE_INSTANT] = {PW_INSTANTS_TRACK},
        [PW_ROLE_ASYNC] = {PW_ASYNC_TRACK},
    };
    if (role == PW_ROLE_KERNEL || role == PW_ROLE_TRANSFER)
        pw_describe_thread(import, pid, tid)->kind = PW_THREAD_GPU_STREAM;
    pw_track track = {.thread = pw_import_thread_id(import, pid, tid),
                      .kind = role == PW_ROLE_CALL ? PW_TRACK_SLICES : PW_TRACK_SPANS,
                      .name = roles[role].name};
    if (roles[role].metric) {
        track.metric = pw_writer_metric(import->writer, roles[role].metric, "ns", NULL);
        track.count_metric =
            pw_writer_metric(import->writer, roles[role].count_metric, "count", NULL);
    }
    if (role == PW_ROLE_CALL)
        pw_writer_default_metric(import->writer, track.metric);
    return pw_import_track(import, &track);
}

void pw_import_rank_from_name(pw_import *import, size_t first_process)
{
    for (size_t i = first_process; i < import->threads.processes.count; i++) {
        pw_process *process = &import->threads.processes.items[i].process;
        if (process->rank < 0)
            process->rank = pw_rank_in_name(import->path);
    }
}

void pw_import_threads_finish(pw_import *import)
{
    pw_import_threads *known = &import->threads;
    PW_EACH (entry, &known->processes)
        if (entry->id)
            pw_writer_update_process(import->writer, entry->id, &entry->process);
    PW_EACH (entry, &known->threads)
        if (entry->id)
            pw_writer_update_thread(import->writer, entry->id, &entry->thread);
    pw_intern_free(&known->process_keys);
    pw_intern_free(&known->thread_keys);
    pw_intern_free(&known->track_keys);
    pw_array_free(&known->processes);
    pw_array_free(&known->threads);
    pw_array_free(&known->tracks);
    *known = (pw_import_threads){0};
}
