/* Turns threads' notes back into what the program meant: instances of regions and tasks, each
 * with its path, iteration and metadata, and the values of counters. */
#pragma once

#include "measure/annotations/names.h"

typedef struct pw_replay pw_replay;

/* One instance of a region, or one piece of a task. */
typedef struct pw_span {
    uint32_t thread; /* as pw_replay_add_thread numbered it */
    uint32_t path;
    uint32_t metadata;     /* the set in effect at its end */
    uint32_t own_metadata; /* one more than the set of it and the regions around it; 0 for none */
    uint32_t lane; /* from 1 in a coroutine; those with regions open at once have different lanes */
    bool has_iteration;
    bool overlaps; /* another, of its lane, of which neither holds the other, as in generators */
    bool finished; /* false for a task that goes on later, and for what was never ended */
    int64_t iteration;
    uint64_t task; /* the label of the task that it is, or is in; 0 for none */
    int64_t begin_ns;
    int64_t end_ns;
} pw_span;

/* Any function may be NULL. Counts come `count_total` at a time. */
typedef struct pw_replay_sink {
    void *context;
    size_t count_total;
    /* A thread's spans come in order of their ends, each with all that it counted. */
    void (*span)(void *context, const pw_span *span, const uint64_t *counts);
    /* What was counted in `path` itself, outside anything nested, in many small parts. */
    void (*own_counts)(void *context, uint32_t path, const uint64_t *counts);
    void (*counter)(void *context, uint32_t thread, uint32_t name, int64_t time_ns, double value);
    void (*metadata)(void *context, uint32_t thread, pw_datum datum);
} pw_replay_sink;

pw_replay *pw_replay_create(pw_annotation_names *names, pw_replay_sink sink);
void pw_replay_destroy(pw_replay *replay);

/* Threads are numbered from 0. Those with the same `process` share their metadata. */
uint32_t pw_replay_add_thread(pw_replay *replay, uint32_t process);

/* Takes a thread's next note, whose size has been checked. Its content is not trusted. */
void pw_replay_note(pw_replay *replay, uint32_t thread, const pw_note *note, int64_t time_ns);

/* The same for a PW_NOTE_WAIT, which becomes a region of its own inside those that are open. Only
 * for a sink with no counts. */
void pw_replay_wait(pw_replay *replay, uint32_t thread, const pw_note *note, int64_t begin_ns,
                    int64_t end_ns);

/* Passes on what ended by `until_ns`. One thread's metadata applies to another's regions, so
 * every thread's notes up to that time should have been given. */
void pw_replay_flush(pw_replay *replay, int64_t until_ns);

/* Ends what a thread left open, as when its program crashed. */
void pw_replay_end_thread(pw_replay *replay, uint32_t thread, int64_t time_ns);

/* Ends every thread and passes everything on. With `warn`, tells of unbalanced annotations. */
void pw_replay_finish(pw_replay *replay, int64_t time_ns, bool warn);
