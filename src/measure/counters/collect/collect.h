/* Runs a program once and counts one group of events in it. */
#pragma once

#include "base/system/child.h"
#include "measure/counters/fusion/plan.h"

typedef struct pw_collect_options {
    /* With `signals`, from pw_relay_take_signals(), the program gets those that this process gets.
     * Without, an interruption kills it. */
    pw_child_options launch;
    const pw_event_list *events;
    const pw_event_set *set;    /* what to count; may be empty */
    const pw_plan *turns;       /* NULL, or groups of `set` to multiplex */
    pw_annotation_names *names; /* NULL leaves regions and tasks alone */
    bool tasks;                 /* with `names`: tasks too */
    bool replace_libgomp;       /* with `tasks`: preload the OpenMP runtime that shows them */
    bool warn;                  /* of what would be the same in every run */
    int64_t time_limit_ns;      /* 0 for none */
} pw_collect_options;

typedef struct pw_collect_result {
    pw_profile profile; /* for the caller to free, even after a failure */
    int status;         /* the exit status, or 128 plus `signal` */
    int signal;         /* that ended the program, or 0 */
    bool timed_out;
    bool started;
} pw_collect_result;

/* Fails if the program could not be started or counted. */
bool pw_collect(const pw_collect_options *options, pw_collect_result *result, pw_error *error);
