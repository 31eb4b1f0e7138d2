/* The counters on one run of a program: at first one group that all its threads inherit, and
 * then, as needed, a group for each thread. */
#pragma once

#include "measure/counters/collect/multiplex.h"
#include "measure/counters/collect/tracer.h"

typedef struct pw_meters pw_meters;

/* Attaches to `root`, which is about to exec. With `turns`, which are then multiplexed, `set`
 * holds all the events. All arguments must outlive the meters. */
pw_meters *pw_meters_create(const pw_event_list *events, const pw_event_set *set,
                            const pw_plan *turns, pid_t root, pw_error *error);
void pw_meters_destroy(pw_meters *meters);

pw_tracer *pw_meters_tracer(pw_meters *meters);

/* A descriptor that reads as the thread's own counts. It stays the meters'. On failure returns -1
 * and fills `error`. Call pw_tracer_reap afterwards. */
int pw_meters_for_thread(pw_meters *meters, pid_t thread, pw_error *error);
/* The same descriptor again, or -1. */
int pw_meters_descriptor(const pw_meters *meters, pid_t thread);
/* Says that a thread which had a descriptor has ended. */
void pw_meters_forget_thread(pw_meters *meters, pid_t thread);

/* When multiplexing: gives each thread's next group its turn. */
void pw_meters_turn(pw_meters *meters);
/* When multiplexing: the thread's CPU time, and then its estimates in the order of `set`. */
void pw_meters_estimate(pw_meters *meters, pid_t thread, uint64_t *counts);

/* Once the program has ended: the totals in the order of `set`. */
bool pw_meters_totals(pw_meters *meters, double *totals, pw_error *error);
