/* Finds or adds processes, threads and tracks by the numbers that the source gives them. */
#pragma once

#include "run/formats/import/importer.h"

/* The thread that holds tracks belonging to a whole process. */
#define PW_PROCESS_WIDE INT64_MIN

typedef struct pw_import_process {
    pw_process process;
    pw_id id; /* 0 until it is used */
} pw_import_process;

typedef struct pw_import_thread {
    pw_thread thread;
    pw_id id; /* 0 until it is used */
} pw_import_thread;

/* These describe one without adding it to the run. Change the result at any time until the file has
 * been read, with strings that last as long. The pointer lasts until the next call in this file. */
pw_process *pw_describe_process(pw_import *import, int64_t pid);
pw_thread *pw_describe_thread(pw_import *import, int64_t pid, int64_t tid);

pw_id pw_import_thread_id(pw_import *import, int64_t pid, int64_t tid);
/* A track is known by its thread, kind and name. */
pw_id pw_import_track(pw_import *import, const pw_track *track);

/* What a thread's slices are. Each role has its own track, and adds to its own metrics. */
typedef enum pw_slice_role {
    PW_ROLE_CALL,
    PW_ROLE_KERNEL,
    PW_ROLE_TRANSFER,
    PW_ROLE_INSTANT,
    PW_ROLE_ASYNC,
    PW_ROLE_COUNT,
} pw_slice_role;

#define PW_INSTANTS_TRACK "instants"
#define PW_ASYNC_TRACK "async"

pw_id pw_import_role_track(pw_import *import, int64_t pid, int64_t tid, pw_slice_role role);

/* Gives the processes from that index on the rank in the file's name, unless they have one. */
void pw_import_rank_from_name(pw_import *import, size_t first_process);

/* Writes the final descriptions, and forgets the source's numbers. */
void pw_import_threads_finish(pw_import *import);
