/* Reads who waited for whom from the contexts of waits. */
#include "run/analysis/waits/threads.h"

#include "base/text/strings.h"
#include "run/analysis/own_code.h"

static pw_id parent_of(const pw_run *run, pw_id context)
{
    return pw_run_context(run, context)->parent;
}

static const char *name_of(const pw_run *run, pw_id context)
{
    return context ? pw_run_context_function(run, context)->name : "";
}

static bool is_marker(const pw_run *run, pw_id context)
{
    return context && pw_run_context_function(run, context)->kind == PW_FUNCTION_MARKER;
}

/* Reads "[KIND: OBJECT]". */
static bool read_marker(const pw_run *run, pw_id context, pw_arena *arena, pw_wait_row *row)
{
    const char *name = name_of(run, context);
    for (pw_wait_kind kind = 0; is_marker(run, context) && kind < PW_WAIT_KINDS; kind++) {
        const char *start = pw_arena_format(arena, "[%s: ", pw_wait_kind_name(kind));
        if (pw_starts_with(name, start) && pw_ends_with(name, "]")) {
            row->kind = kind;
            name += strlen(start);
            row->object = pw_arena_strndup(arena, name, strlen(name) - 1);
            return true;
        }
    }
    return false;
}

static const char *stack_text(pw_stack_guide *guide, pw_id context, bool only_own, pw_arena *arena)
{
    pw_buffer text = {0};
    pw_add_stack_text(&text, guide, context, only_own);
    const char *kept = pw_arena_strdup(arena, pw_buffer_text(&text));
    pw_buffer_free(&text);
    return kept;
}

static void describe_meanwhile(pw_stack_guide *guide, pw_id context, pw_arena *arena,
                               pw_wait_row *row)
{
    const pw_run *run = pw_stack_guide_run(guide);
    row->activity = pw_wait_place_of(guide, context);
    const char *place = row->activity.function ? row->activity.function : "unknown code";
    const char *where =
        pw_equal(place, row->cause.function) ? "" : pw_arena_format(arena, " in %s", place);
    pw_wait_row own;
    row->doing = PW_DOING_WAITING;
    if (pw_equal(name_of(run, context), PW_MARKER_QUEUED)) {
        row->doing = PW_DOING_QUEUED;
        row->meanwhile = "waiting for a CPU";
    } else if (pw_starts_with(name_of(run, context), "[join: ")) {
        row->meanwhile = pw_arena_format(arena, "waiting%s for a thread or a child to end", where);
    } else if (!read_marker(run, context, arena, &own)) {
        row->doing = PW_DOING_RUNNING;
        row->meanwhile = pw_arena_format(arena, "running%s", where);
    } else if (own.kind == PW_WAIT_SLEEP) {
        row->meanwhile = pw_arena_format(arena, "sleeping%s", where);
    } else {
        row->meanwhile = pw_arena_format(arena, "waiting%s for %s%s", where,
                                         own.kind == PW_WAIT_LOCK ? "another " : "", own.object);
    }
}

/* The name of a Python frame's function if it is of the `threading` module, or NULL. */
static const char *threading_function(const pw_run *run, pw_id context)
{
    const char *file = context ? pw_run_context_function(run, context)->file : NULL;
    return file && pw_ends_with(file, "/threading.py") ? name_of(run, context) : NULL;
}

/* How MPI passes the time is its own affair, unless it is reading or writing the program's file. */
static bool is_inside_mpi(pw_stack_guide *guide, pw_id context)
{
    pw_id call = pw_landmarks_of(guide, context).mpi_call;
    return call && !strcasestr(name_of(pw_stack_guide_run(guide), call), "File_");
}

bool pw_describe_wait(pw_stack_guide *guide, pw_id context, pw_arena *arena, pw_wait_row *row)
{
    const pw_run *run = pw_stack_guide_run(guide);
    *row = (pw_wait_row){0};
    if (!read_marker(run, context, arena, row))
        return false;
    pw_id end = parent_of(run, context);
    pw_id waited_for = pw_landmarks_of(guide, end).waited_for;
    pw_id waiter = waited_for ? parent_of(run, waited_for) : end;
    if (is_inside_mpi(guide, waiter))
        return false;
    const char *in_threading = pw_equal(row->object, PW_OBJECT_PYTHON_LOCK)
                                   ? threading_function(run, pw_landmarks_of(guide, waiter).python)
                                   : NULL;
    if (in_threading && (strstr(in_threading, "join") || strstr(in_threading, "tstate_lock") ||
                         strstr(in_threading, "_shutdown")))
        return false;
    if (in_threading && strstr(in_threading, "wait"))
        row->object = PW_OBJECT_PYTHON_EVENT;
    row->waiter = pw_wait_place_of(guide, waiter);
    if (row->kind == PW_WAIT_IO || row->kind == PW_WAIT_SLEEP)
        row->cause = row->waiter;
    if (row->kind == PW_WAIT_IO && waiter &&
        pw_is_basic_library(pw_run_context_function(run, waiter)->module))
        row->meanwhile = pw_arena_format(arena, "in %s", name_of(run, waiter));
    if (!waited_for)
        return true;
    pw_id meanwhile = pw_landmarks_of(guide, end).meanwhile;
    pw_id cause = meanwhile ? parent_of(run, meanwhile) : end;
    row->cause = pw_wait_place_of(guide, cause);
    /* An OpenMP worker between regions is in none of the program's code. */
    if (row->kind == PW_WAIT_BARRIER && !row->waiter.is_own)
        row->waiter = row->cause;
    row->cause_stack = stack_text(guide, cause, row->cause.is_own, arena);
    if (meanwhile)
        describe_meanwhile(guide, end, arena, row);
    return true;
}

bool pw_wait_is_handover(const pw_wait_row *row)
{
    return pw_equal(row->object, PW_OBJECT_CONDITION) ||
           pw_equal(row->object, PW_OBJECT_SEMAPHORE) || pw_equal(row->object, PW_OBJECT_FUTEX) ||
           pw_equal(row->object, PW_OBJECT_PYTHON_EVENT);
}

bool pw_find_thread_waits(pw_run *run, const pw_selection *selection, pw_waits *waits,
                          pw_error *error)
{
    pw_id metric = pw_run_find_metric(run, PW_METRIC_WAIT_TIME);
    if (!metric)
        return true;
    double *times = pw_context_values(run, metric, selection, error);
    double *counts =
        times ? pw_context_values(run, pw_run_find_metric(run, PW_METRIC_WAITS), selection, error)
              : NULL;
    bool is_read = counts != NULL;
    pw_stack_guide *guide = pw_stack_guide_create(run);
    for (pw_id id = 1; is_read && id <= pw_run_about(run)->context_count; id++) {
        pw_arena arena = {0};
        pw_wait_row part;
        if (times[id] > 0 && pw_describe_wait(guide, id, &arena, &part)) {
            part.total_ns = times[id];
            part.count = (uint64_t)PW_MAX(counts[id], 0);
            pw_waits_add(waits, &part);
        }
        pw_arena_free(&arena);
    }
    pw_stack_guide_destroy(guide);
    free(counts);
    free(times);
    return is_read;
}
