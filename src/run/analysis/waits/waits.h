/* Who waited for whom in a run: the rows of `report --by wait`, of the viewer and of the rules. */
#pragma once

#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/syntax/json_writer.h"
#include "run/analysis/selection.h"

typedef enum pw_wait_kind {
    PW_WAIT_LOCK,
    PW_WAIT_MPI,
    PW_WAIT_BARRIER,
    PW_WAIT_GIL,
    PW_WAIT_IO,
    PW_WAIT_SLEEP,
    PW_WAIT_KINDS
} pw_wait_kind;

/* "lock", "mpi", "barrier", "gil", "io" or "sleep" */
const char *pw_wait_kind_name(pw_wait_kind kind);

/* `function` is NULL if the place is unknown. */
typedef struct pw_wait_place {
    const char *function;
    const char *file;
    uint32_t line;
    bool is_own; /* the function is the program's */
} pw_wait_place;

/* False for libraries, and for the entry point that every program has. */
bool pw_is_programs_function(const pw_function *function);

typedef enum pw_doing {
    PW_DOING_UNKNOWN,
    PW_DOING_RUNNING,
    PW_DOING_QUEUED, /* waiting for a CPU */
    PW_DOING_WAITING,
} pw_doing;

/* Waits that share a kind, an object, and the functions of the waiter and the cause. */
typedef struct pw_wait_row {
    pw_wait_kind kind;
    const char *object; /* such as "mutex", a file's name or "late sender in MPI_Recv" */
    pw_wait_place waiter;
    pw_wait_place cause;
    double total_ns; /* summed over threads */
    uint64_t count;
    double clock_ns; /* the part that held the program up; 0 unless a rule has worked it out */
    /* These two may be NULL. They, the rest and the lines are those of the commonest `meanwhile`.
     */
    const char *cause_stack; /* "main;flush;write", outermost first */
    const char *meanwhile;   /* what the cause was doing, such as "sleeping in usleep" */
    pw_doing doing;
    pw_wait_place activity; /* where it did that */
    double largest_part_ns;
} pw_wait_row;

/* A zeroed one is empty and ready. */
typedef struct pw_waits {
    PW_ARRAY(pw_wait_row) rows;
    pw_intern_table keys;
    pw_intern_table texts;
    pw_map parts_ns; /* by row and `meanwhile` */
} pw_waits;

/* Adds `part` to its row, copying its strings. */
void pw_waits_add(pw_waits *waits, const pw_wait_row *part);
/* Puts the largest row first. Nothing may be added afterwards. */
void pw_waits_sort(pw_waits *waits);
void pw_waits_free(pw_waits *waits);

/* Adds the waits of one mechanism. `run` may stand for a job's folder: see pw_visit_timelines().
 * The sources are listed in waits.c. */
typedef bool pw_wait_source(pw_run *run, const pw_selection *selection, pw_waits *waits,
                            pw_error *error);

/* Fills the empty `waits` from all sources, largest row first. Free it whatever the outcome. */
bool pw_find_waits(pw_run *run, const pw_selection *selection, pw_waits *waits, pw_error *error);

/* Writes the rows as the array `key`. */
void pw_write_waits(const pw_waits *waits, pw_json *json, const char *key);
