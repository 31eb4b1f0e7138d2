/* Names that every writer and reader of runs must agree on. */
#pragma once

#include "perfwright/run.h"

/* Metrics, with their units. A source with other figures names them as its own tool does. */
#define PW_METRIC_CPU_TIME "cpu_time"         /* ns: sampled time on a CPU, the kernel's included */
#define PW_METRIC_SAMPLES "samples"           /* count: CPU samples, or sample equivalents */
#define PW_METRIC_WALL_TIME "wall_time"       /* ns: sampled time, running or blocked */
#define PW_METRIC_BLOCKED_TIME "blocked_time" /* ns: the blocked part of that */
#define PW_METRIC_TIME "time"                 /* ns: self time of slices, regions and tasks */
#define PW_METRIC_CALLS "calls"               /* count: how many of those */
#define PW_METRIC_GPU_TIME "gpu_time"         /* ns: GPU kernels only */
#define PW_METRIC_GPU_LAUNCHES "gpu_launches" /* count: GPU kernels */
#define PW_METRIC_GPU_TRANSFER_TIME "gpu_transfer_time" /* ns: copies and sets */
#define PW_METRIC_GPU_TRANSFERS "gpu_transfers"         /* count: copies and sets */
#define PW_METRIC_GPU_SAMPLES "gpu_samples"             /* count: PC samples inside kernels */
#define PW_METRIC_ALLOCATED_BYTES "allocated_bytes"     /* bytes */
#define PW_METRIC_ALLOCATIONS "allocations"             /* count */
#define PW_METRIC_PEAK_BYTES "peak_bytes"               /* bytes: live at the process's peak */
#define PW_METRIC_LEAKED_BYTES "leaked_bytes"           /* bytes: live at its exit */
#define PW_METRIC_TEMPORARY_BYTES "temporary_bytes"     /* bytes: freed soon after allocation */
#define PW_METRIC_TEMPORARY_ALLOCATIONS "temporary_allocations" /* count: likewise */

/* The saved result of an imported benchmark: a row for each `name` and `metric`, with the `mean`
 * that the run holds and, where they are known, its `standard_error` and how many `repeats`. A
 * source that gives only their spread has `standard_deviation` and `least_repeats` in their place.
 */
#define PW_RESULT_BENCHMARKS "benchmarks"

/* Functions of the kind PW_FUNCTION_MARKER. */
#define PW_MARKER_KERNEL "[kernel]"
#define PW_MARKER_PAGE_FAULT "[page fault]"        /* beneath [kernel] */
#define PW_MARKER_SYSTEM_CALL_START "[system call" /* likewise; then " NAME]", or "]" */
#define PW_MARKER_INCOMPLETE "[incomplete]"

/* The words by which a note says that a module has debug data, but none that can be used. */
#define PW_NOTE_UNREAD_DEBUG_DATA "cannot read the debug data of "
/* The words by which a note says that processes outlived the command. */
#define PW_NOTE_LEFT_RUNNING "running, whose later work is not in the run"

/* Provenance that listings and reports show. */
#define PW_PROVENANCE_COMMAND "command" /* as one would type it */
#define PW_PROVENANCE_HOST "host"
#define PW_PROVENANCE_DATE "date"                /* ISO 8601, in UTC */
#define PW_PROVENANCE_CROWDING "cpu.crowding"    /* other tasks ready to run at the start, a CPU */
#define PW_PROVENANCE_SOURCE "source"            /* of an import: the file */
#define PW_PROVENANCE_FORMAT "format"            /* of an import */
#define PW_PROVENANCE_QUEUED "record.queued_ns"  /* the main thread's time waiting for a CPU */
#define PW_PROVENANCE_CRASHES "crashed_children" /* absent if none did */
#define PW_PROVENANCE_EXIT_STATUS "exit_status"
#define PW_PROVENANCE_EXIT_SIGNAL "exit_signal"
#define PW_PROVENANCE_JOB_SIZE "job.size"         /* in ranks */
#define PW_PROVENANCE_FAILED_RANKS "failed_ranks" /* of a merged run; absent if none */
#define PW_PROVENANCE_RANKS "ranks"               /* of a merged run: how many it holds */
/* Of a merged run that lasts only for one command: the folder that it stands for. */
#define PW_PROVENANCE_FOLDER "merge.folder"
/* Of an import that lasts only for one command: what was imported. */
#define PW_PROVENANCE_STANDS_FOR "import.stands_for"

/* Provenance on what the command and all that it waited for used. */
#define PW_USAGE_PREFIX "usage."
#define PW_USAGE_KEY_PEAK_RESIDENT PW_USAGE_PREFIX "peak_resident_bytes" /* of one process */
#define PW_USAGE_KEY_MINOR_FAULTS PW_USAGE_PREFIX "minor_faults"
#define PW_USAGE_KEY_MAJOR_FAULTS PW_USAGE_PREFIX "major_faults"
#define PW_USAGE_KEY_VOLUNTARY_SWITCHES PW_USAGE_PREFIX "voluntary_switches"
#define PW_USAGE_KEY_INVOLUNTARY_SWITCHES PW_USAGE_PREFIX "involuntary_switches"
#define PW_USAGE_KEY_READ PW_USAGE_PREFIX "read_bytes"
#define PW_USAGE_KEY_WRITTEN PW_USAGE_PREFIX "written_bytes"

#define PW_ORIGIN_MERGE "merge"

/* The words for kinds, as stored and as shown: "native", "gpu_kernel", "samples", ... */
const char *pw_function_kind_name(pw_function_kind kind);
const char *pw_thread_kind_name(pw_thread_kind kind);
const char *pw_track_kind_name(pw_track_kind kind);

/* The reverse; -1 for an unknown word. */
int pw_function_kind_of(const char *name);
int pw_thread_kind_of(const char *name);
int pw_track_kind_of(const char *name);
