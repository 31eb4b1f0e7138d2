/* The runs that a server shows, and what has been worked out from them. */
#include "server/session.h"

#include "analysis/timeline/derived.h"

enum {
    OPEN_RUN_LIMIT = 3
};

static bool keep_derived_metric(const pw_result_row *row, void *data)
{
    pw_shown_run *shown = data;
    const pw_value *name = pw_attributes_find(row->cells, "name");
    const pw_value *expression = pw_attributes_find(row->cells, "expression");
    if (name && name->type == PW_VALUE_TEXT && expression && expression->type == PW_VALUE_TEXT)
        pw_array_push(&shown->derived_metrics,
                      (pw_derived_metric){pw_strdup(name->text), pw_strdup(expression->text)});
    return true;
}

void pw_shown_forget_values(pw_shown_run *shown)
{
    free(shown->values_question);
    free(shown->context_values);
    pw_tree_values_free(&shown->tree_values);
    shown->values_question = NULL;
    shown->context_values = NULL;
    shown->tree_values = (pw_tree_values){0};
}

static void close_run(pw_session_run *entry)
{
    pw_shown_run *shown = entry->shown;
    if (!shown)
        return;
    PW_EACH (metric, &shown->derived_metrics) {
        free(metric->name);
        free(metric->expression);
    }
    pw_array_free(&shown->derived_metrics);
    pw_shown_forget_values(shown);
    pw_variables_free(&shown->variables);
    pw_tree_free(&shown->tree);
    pw_run_close(shown->run);
    free(shown);
    entry->shown = NULL;
}

static void make_room(pw_session *session)
{
    pw_session_run *oldest = NULL;
    size_t open_count = 0;
    PW_EACH (entry, &session->runs) {
        if (!entry->shown)
            continue;
        open_count++;
        if (!oldest || entry->last_use < oldest->last_use)
            oldest = entry;
    }
    if (open_count >= OPEN_RUN_LIMIT)
        close_run(oldest);
}

pw_shown_run *pw_session_open(pw_session *session, size_t index, pw_error *error)
{
    pw_session_run *entry = &session->runs.items[index];
    entry->last_use = ++session->use_count;
    if (entry->shown)
        return entry->shown;
    make_room(session);
    pw_run *run = pw_run_open(entry->path, error);
    if (!run)
        return NULL;
    entry->shown = PW_NEW(pw_shown_run, 1);
    entry->shown->run = run;
    entry->shown->info = pw_run_about(run);
    if (!pw_run_visit_results(run, PW_RESULT_DERIVED_METRICS, keep_derived_metric, entry->shown,
                              error))
        close_run(entry);
    return entry->shown;
}

static bool allow_folders(pw_session *session, const pw_path_list *folders, pw_error *error)
{
    PW_EACH (folder, folders) {
        char *resolved = realpath(*folder, NULL);
        if (!resolved)
            return pw_fail_errno(error, "cannot use the source folder %s", *folder);
        pw_array_push(&session->source_folders, resolved);
        if (!pw_is_folder(resolved))
            return pw_fail(error, PW_ERROR_INPUT,
                           "%s is not a folder; give --source the folder that holds it", *folder);
    }
    return true;
}

/* The page starts with the first run, so damaged ones before it go to the end. */
static bool open_first_sound_run(pw_session *session, pw_error *error)
{
    pw_session_run *runs = session->runs.items;
    size_t count = session->runs.count;
    for (size_t tried = 0; tried < count; tried++) {
        if (pw_session_open(session, 0, error))
            return true;
        pw_session_run damaged = runs[0];
        memmove(runs, runs + 1, (count - 1) * sizeof *runs);
        runs[count - 1] = damaged;
    }
    return false;
}

pw_session *pw_session_create(const pw_path_list *runs, const pw_path_list *source_folders,
                              pw_error *error)
{
    pw_session *session = PW_NEW(pw_session, 1);
    PW_EACH (path, runs)
        pw_array_push(&session->runs, (pw_session_run){pw_strdup(*path)});
    if (allow_folders(session, source_folders, error) && open_first_sound_run(session, error))
        return session;
    pw_session_destroy(session);
    return NULL;
}

void pw_session_destroy(pw_session *session)
{
    if (!session)
        return;
    PW_EACH (entry, &session->runs) {
        close_run(entry);
        free(entry->path);
        free(entry->description);
    }
    pw_array_free(&session->runs);
    pw_path_list_free(&session->source_folders);
    free(session);
}

const pw_tree *pw_shown_tree(pw_shown_run *shown)
{
    if (!shown->tree.run)
        pw_tree_build(&shown->tree, shown->run);
    return &shown->tree;
}

const pw_variables *pw_shown_variables(pw_shown_run *shown, pw_error *error)
{
    if (shown->variables.list.count || pw_variables_of(shown->run, &shown->variables, error))
        return &shown->variables;
    pw_variables_free(&shown->variables);
    shown->variables = (pw_variables){0};
    return NULL;
}
