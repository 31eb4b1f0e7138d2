/* Finds the landmarks of a context from those of its parent. */
#include "run/analysis/waits/landmarks.h"

#include "base/containers/words.h"
#include "base/text/strings.h"
#include "run/analysis/mpi/trace.h"
#include "run/analysis/waits/markers.h"

enum {
    MOST_NAMES_IN_STACK = 256
};

typedef struct function_role {
    bool is_known;
    bool is_own;
    bool is_mpi;
} function_role;

struct pw_stack_guide {
    const pw_run *run;
    function_role *roles;    /* by function */
    pw_landmarks *landmarks; /* these two are by context */
    bool *is_known;
};

pw_stack_guide *pw_stack_guide_create(const pw_run *run)
{
    const pw_run_info *info = pw_run_about(run);
    pw_stack_guide *guide = PW_NEW(pw_stack_guide, 1);
    guide->run = run;
    guide->roles = PW_NEW(function_role, (size_t)info->function_count + 1);
    guide->landmarks = PW_NEW(pw_landmarks, (size_t)info->context_count + 1);
    guide->is_known = PW_NEW(bool, (size_t)info->context_count + 1);
    return guide;
}

void pw_stack_guide_destroy(pw_stack_guide *guide)
{
    if (!guide)
        return;
    free(guide->roles);
    free(guide->landmarks);
    free(guide->is_known);
    free(guide);
}

const pw_run *pw_stack_guide_run(const pw_stack_guide *guide)
{
    return guide->run;
}

static bool is_in_mpi(const pw_function *function)
{
    bool is_code = function->kind == PW_FUNCTION_NATIVE && function->module;
    return is_code ? pw_is_mpi_module(function->module) : pw_starts_with(function->name, "MPI_");
}

/* The parent's must be known. */
static void work_out(pw_stack_guide *guide, pw_id id)
{
    const pw_context *context = pw_run_context(guide->run, id);
    const pw_function *function = pw_run_context_function(guide->run, id);
    function_role *role = &guide->roles[pw_run_frame(guide->run, context->frame)->function];
    if (!role->is_known)
        *role = (function_role){true, pw_is_programs_function(function), is_in_mpi(function)};
    pw_landmarks found = guide->landmarks[context->parent];
    bool is_marker = function->kind == PW_FUNCTION_MARKER;
    if (role->is_mpi && !found.mpi_call)
        found.mpi_call = id;
    if (is_marker && pw_equal(function->name, PW_MARKER_WAITED_FOR)) {
        found.waited_for = id;
        found.code = found.own_code = 0;
    }
    if (is_marker && pw_equal(function->name, PW_MARKER_MEANWHILE))
        found.meanwhile = id;
    if (function->kind == PW_FUNCTION_PYTHON)
        found.python = id;
    if (function->kind == PW_FUNCTION_NATIVE || function->kind == PW_FUNCTION_PYTHON) {
        found.code = id;
        found.own_code = role->is_own ? id : found.own_code;
    }
    guide->landmarks[id] = found;
    guide->is_known[id] = true;
}

pw_landmarks pw_landmarks_of(pw_stack_guide *guide, pw_id context)
{
    PW_ARRAY(pw_id) unknown = {0};
    for (pw_id at = context; at && !guide->is_known[at];
         at = pw_run_context(guide->run, at)->parent)
        pw_array_push(&unknown, at);
    while (unknown.count)
        work_out(guide, pw_array_pop(&unknown));
    pw_array_free(&unknown);
    return guide->landmarks[context];
}

pw_wait_place pw_wait_place_of(pw_stack_guide *guide, pw_id context)
{
    pw_landmarks found = pw_landmarks_of(guide, context);
    pw_id place = found.own_code ? found.own_code : found.code;
    if (!place)
        return (pw_wait_place){0};
    const pw_frame *frame = pw_run_frame(guide->run, pw_run_context(guide->run, place)->frame);
    return (pw_wait_place){pw_run_function(guide->run, frame->function)->label, frame->file,
                           frame->line, found.own_code != 0};
}

void pw_add_stack_text(pw_buffer *text, pw_stack_guide *guide, pw_id context, bool only_own)
{
    pw_words names = {0};
    pw_landmarks found = pw_landmarks_of(guide, context);
    pw_id at = only_own ? found.own_code : context;
    while (at > found.waited_for && names.count < MOST_NAMES_IN_STACK) {
        pw_array_push(&names, pw_run_context_function(guide->run, at)->label);
        pw_id parent = pw_run_context(guide->run, at)->parent;
        at = only_own ? guide->landmarks[parent].own_code : parent;
    }
    if (at > found.waited_for)
        pw_array_push(&names, "...");
    while (names.count) {
        pw_buffer_add_text(text, pw_array_pop(&names));
        pw_buffer_add_text(text, names.count ? ";" : "");
    }
    pw_array_free(&names);
}
