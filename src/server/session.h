/* The runs that a server shows. A few are open at a time, so a folder of thousands is cheap. */
#pragma once

#include "analysis/timeline/variables.h"
#include "analysis/tree.h"
#include "base/files.h"

typedef struct pw_derived_metric {
    char *name;
    char *expression;
} pw_derived_metric;

/* An open run, and what has been worked out from it. */
typedef struct pw_shown_run {
    pw_run *run;
    const pw_run_info *info;
    pw_tree tree;           /* see pw_shown_tree */
    pw_variables variables; /* see pw_shown_variables */
    PW_ARRAY(pw_derived_metric) derived_metrics;
    /* The answer to the last question about a metric, since a view asks several in a row. */
    char *values_question;
    double *context_values;
    pw_tree_values tree_values;
} pw_shown_run;

typedef struct pw_session_run {
    char *path;
    pw_shown_run *shown; /* NULL while closed */
    uint64_t last_use;
    char *description; /* its row in the table of runs, as JSON, once that was asked for */
} pw_session_run;

typedef struct pw_session {
    PW_ARRAY(pw_session_run) runs;
    pw_path_list source_folders; /* absolute, with no links in them */
    uint64_t use_count;
} pw_session;

/* Fails if a source folder does not exist or the first run does not open. */
pw_session *pw_session_create(const pw_path_list *runs, const pw_path_list *source_folders,
                              pw_error *error);
void pw_session_destroy(pw_session *session);

/* The run at `index`, which stays open at least until two others have been asked for. */
pw_shown_run *pw_session_open(pw_session *session, size_t index, pw_error *error);

/* These two are worked out on first use. */
const pw_tree *pw_shown_tree(pw_shown_run *shown);
const pw_variables *pw_shown_variables(pw_shown_run *shown, pw_error *error);
void pw_shown_forget_values(pw_shown_run *shown);
