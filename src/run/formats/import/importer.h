/* What an importer is, and what all importers share. */
#pragma once

#include "base/containers/intern.h"
#include "base/system/progress.h"
#include "base/text/text.h"
#include "run/formats/formats.h"
#include "run/store/writer.h"

/* For formats that are read into memory whole. */
#define PW_IMPORT_SIZE_LIMIT ((size_t)2 << 30)
#define PW_IMPORT_DEPTH_LIMIT 100000
#define PW_IMPORT_METRIC_LIMIT 1024
/* The frame of a measurement that the source gave no stack. */
#define PW_MARKER_NO_STACK "[no stack]"
#define PW_UNKNOWN_NAME "[unknown]"

/* The start of a file, after any decompression. */
typedef struct pw_probe {
    const uint8_t *bytes;
    size_t size;
    const char *text; /* the same as text, as far as it is text */
    bool whole;       /* the file has no more */
} pw_probe;

/* Processes, threads and tracks by the source's own numbers. See threads.h. */
typedef struct pw_import_threads {
    pw_intern_table process_keys;
    PW_ARRAY(struct pw_import_process) processes;
    pw_intern_table thread_keys;
    PW_ARRAY(struct pw_import_thread) threads;
    pw_intern_table track_keys;
    PW_ARRAY(pw_id) tracks;
} pw_import_threads;

/* An import in progress. */
typedef struct pw_import {
    const pw_import_options *options;
    pw_writer *writer;
    const char *path; /* of the file being read */
    const char *name; /* the same, for messages */
    pw_stream *stream;
    size_t file_index;
    size_t file_count;
    bool is_truncated;   /* the file being read surely is */
    bool lacks_line_end; /* it was cut inside its last line, or only saved without the line end */
    void *state;         /* the importer's own, from one file to the next */
    pw_import_threads threads;
    pw_intern_table seen; /* for an importer to remember things from one file to the next */
    pw_arena storage;     /* lasts for the whole import */
    pw_progress progress;
} pw_import;

typedef struct pw_importer {
    const char *name;
    bool (*recognizes)(const pw_probe *probe);
    bool (*read)(pw_import *import, pw_error *error);
    bool guessed;        /* has no sure sign, so in a folder it yields to any format that has */
    bool reads_folder;   /* finds the rest of its folder from any one file */
    bool has_companions; /* a folder's other entries belong to its files */
    bool shares_threads; /* the same numbers mean the same thread in every file */
    /* If `read` has set the import's state: writes what waited for the last file, and frees it. */
    void (*finish)(pw_import *import);
} pw_importer;

extern const pw_importer pw_cali_importer, pw_caliper_importer, pw_callgrind_importer,
    pw_chrome_importer, pw_cprofile_importer, pw_csv_importer, pw_cube_importer,
    pw_firefox_importer, pw_folded_importer, pw_folded_diff_importer, pw_google_benchmark_importer,
    pw_heaptrack_importer, pw_hpctoolkit_importer, pw_hyperfine_importer, pw_json_importer,
    pw_massif_importer, pw_ncu_importer, pw_nsys_importer, pw_otf2_importer, pw_perf_data_importer,
    pw_perf_script_importer, pw_perf_stat_importer, pw_perfetto_importer, pw_pprof_importer,
    pw_rocprof_importer, pw_speedscope_importer, pw_tau_importer;
/* Ends with NULL. */
extern const pw_importer *const pw_importers[];

/* Looks at the start of a stream without reading it. */
bool pw_probe_take(pw_probe *probe, pw_stream *stream, pw_error *error);
void pw_probe_free(pw_probe *probe);
bool pw_probe_starts_with(const pw_probe *probe, const char *magic);

/* Passes each line to `read_line`, and puts the file and line before its errors. A file that is cut
 * short loses its last line, with a warning; a last line that has no line end and fails counts so.
 */
bool pw_import_lines(pw_import *import, bool (*read_line)(void *reader, pw_line *, pw_error *),
                     void *reader, pw_error *error);
void pw_import_show_progress(pw_import *import);

/* Warns, and keeps the same words in the run. */
void pw_import_caveat(pw_import *import, const char *format, ...) PW_PRINTF(2);
/* Warns that the file is cut short, and marks the run incomplete. */
void pw_import_truncated(pw_import *import);
/* Records a fact about the source, unless it is empty, with any secret in it removed. */
void pw_import_provenance(pw_import *import, const char *key, const char *text);
/* Records Unix time as the run's date. */
void pw_import_date(pw_import *import, int64_t unix_ns);

/* A metric, and what to multiply the source's figures by. */
typedef struct pw_scaled_metric {
    pw_id id;
    double scale;
    bool is_time;
} pw_scaled_metric;

/* Times become nanoseconds and sizes bytes. A NULL `unit` is the user's, or else "unknown". */
pw_scaled_metric pw_import_metric(pw_import *import, const char *name, const char *unit);
/* A change of unit leaves no trace of binary rounding: 0.007 s is 7,000,000 ns. */
double pw_scale_value(pw_scaled_metric metric, double value);
void pw_import_add_value(pw_import *import, pw_scaled_metric metric, pw_id context, pw_id thread,
                         double value);
/* Cuts a unit such as that of "time (ms)" or "time [ms]" off `label`, and returns it or NULL. */
const char *pw_split_unit(char *label);
/* Whether `word` names a unit of time or size. */
bool pw_is_known_unit(const char *word);
/* Nanoseconds or bytes in one `word`; 1 for any other unit. */
double pw_unit_scale(const char *word);

/* "ns" or "bytes" for a unit of time or size; `word` for any other. */
const char *pw_base_unit(const char *word);
/* Whether `word` is in `list`, whose words each stand between spaces. `list` may be NULL. */
bool pw_is_listed(const char *list, const char *word);

/* The function of a native symbol, demangled. `module` and `file` may be NULL. */
pw_id pw_import_function(pw_import *import, const char *symbol, const char *module,
                         const char *file);
/* Completes `frame` with that function, and returns its number. */
pw_id pw_import_symbol(pw_import *import, const char *symbol, const char *module, pw_frame frame);
/* The context of a function that has only a name, called from `parent`. */
pw_id pw_import_named(pw_import *import, pw_id parent, pw_function_kind kind, const char *name);
/* The context of a measurement that has no stack. */
pw_id pw_import_no_stack(pw_import *import);
