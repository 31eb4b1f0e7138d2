/* Counts any number of events in a program: plans the runs, makes them, and fuses them. */
#pragma once

#include "base/files/files.h"
#include "measure/counters/collect/collect.h"
#include "measure/counters/collect/input.h"
#include "measure/counters/fusion/fuse.h"

typedef enum pw_plan_stage {
    PW_STAGE_SURVEY,  /* runs that only find how events relate */
    PW_STAGE_FIRST,   /* the plan before anything has run */
    PW_STAGE_REVISED, /* the first run found regions or tasks, so the rest need links */
} pw_plan_stage;

typedef struct pw_session pw_session;

typedef struct pw_session_options {
    const char *const *command;
    const pw_event_list *events; /* checked */
    pw_merge_method method;
    size_t link_count;    /* 0 lets the planner choose */
    bool whole_program;   /* leave regions and tasks alone */
    bool replace_libgomp; /* run GCC's OpenMP programs on the runtime that shows their tasks */
    bool survey;          /* first count every pair together, to choose groups by */
    int output;           /* a descriptor for the program's standard output, or 0 for ours */
    void *context;
    /* Any of these may be NULL. */
    void (*show_plan)(const pw_session *session, const pw_plan *plan, pw_plan_stage stage);
    void (*run_ended)(const pw_session *session, const pw_profile *run);
} pw_session_options;

/* Start one with `options` set and all else zero. */
struct pw_session {
    pw_session_options options;
    pw_annotation_names names;
    pw_relations relations; /* what the caller puts here guides the plan */
    pw_plan plan;
    pw_profile profile;
    pw_path_list warnings; /* that belong with the figures; each has been through pw_warn */
    size_t runs;           /* made so far, survey runs included */
    int status;            /* of the first run that failed, or 0 */
    int signal;            /* that ended that run, or 0 */
    pw_signal_state signals;
    bool repeats_input;
    pw_repeated_input input;
};

/* The runs take over this process's signals for good, and relay them to the program.
 * Stops early, and succeeds, at an interruption. What was counted stays in `profile` whatever
 * happens. */
bool pw_session_count(pw_session *session, pw_error *error);

/* Makes `repeats` passes of runs in which every pair of events is counted together, and gives
 * each run to `take`, which may fail. */
bool pw_session_survey(pw_session *session, size_t repeats,
                       bool (*take)(pw_session *session, const pw_profile *run, pw_error *error),
                       pw_error *error);

/* Adds what a run that counted events together tells about them to `relations`. */
void pw_session_learn(pw_session *session, const pw_profile *run);

void pw_session_free(pw_session *session);
