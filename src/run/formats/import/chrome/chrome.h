/* What the parts of the Chrome trace importer share. */
#pragma once

#include "base/containers/map.h"
#include "run/formats/encoding/json_stream.h"
#include "run/formats/import/chrome/scan.h"
#include "run/formats/import/flows.h"
#include "run/formats/import/threads.h"

typedef struct pw_chrome_event {
    const pw_chrome_fields *fields;
    const pw_chrome_member *arguments;
    const pw_chrome_member *others;
    int64_t pid;
    int64_t tid;
    int64_t time_ns;
} pw_chrome_event;

/* Stack samples wait for the end of the file, since their frames may come after them. */
typedef struct pw_chrome_samples {
    pw_intern_table node_keys;
    PW_ARRAY(struct pw_chrome_node) nodes;
    PW_ARRAY(struct pw_chrome_sample) samples;
    PW_ARRAY(struct pw_chrome_chunk) chunks;
} pw_chrome_samples;

/* Nearly every event has the track of a recent one. This cache has one place for each, and so is
 * quicker than the map behind it. */
#define PW_CHROME_RECENT_TRACKS 256

typedef struct pw_chrome_recent_track {
    int64_t pid;
    int64_t tid;
    pw_slice_role role;
    pw_id track;
} pw_chrome_recent_track;

/* Traces repeat their arguments millions of times, so the writer's encoding of each is kept. */
typedef struct pw_chrome_attribute_cache {
    pw_map keys;   /* their numbers, by a hash of the text */
    pw_map places; /* offsets and sizes in `encoded`, by a hash of key and value */
    pw_buffer encoded;
} pw_chrome_attribute_cache;

typedef struct pw_chrome_reader {
    pw_import *import;
    pw_chrome_event event;
    bool from_kineto; /* PyTorch's profiler wrote the file, so categories have its meanings */
    bool from_rocprof;
    bool has_rocprof_origin;
    int64_t rocprof_origin_ns; /* on the clock of its arguments, where "ts" is 0 */
    bool has_correlations;     /* so the flows from launches to kernels add nothing */
    bool has_calls;
    int64_t last_transfer_ns; /* the start of the latest copy that was read */
    uint64_t event_number;    /* of the current event in its array, from 1 */
    uint64_t event_count;
    uint64_t untimed_count;
    uint64_t endless_count;
    uint64_t unsupported_count;

    pw_buffer strings;    /* of the current event */
    pw_buffer attributes; /* the same, as the writer encodes them */
    pw_chrome_attribute_cache attribute_cache;
    pw_intern_table named_ids; /* pids and tids that are not numbers */
    pw_map tracks;             /* by a hash of pid, tid and role */
    pw_map frames;             /* by a hash of kind and name */
    pw_map categories;         /* what PyTorch would mean by each, by a hash of its name */
    pw_map process_labels;
    pw_grouper *flow_points;
    pw_grouper *async_halves;
    pw_grouper *unlinked; /* launches and kernels that have no correlation, and their flows */
    pw_buffer record;     /* for a grouper */
    pw_chrome_samples samples;
    pw_chrome_recent_track recent_tracks[PW_CHROME_RECENT_TRACKS];
} pw_chrome_reader;

/* ---- batches.c. These leave a failure in the stream. */

/* Adds the events of the array that was just entered. Those of "samples" have no phase. */
void pw_chrome_read_events(pw_chrome_reader *reader, pw_json_stream *json, bool are_samples);
void pw_chrome_read_lone_event(pw_chrome_reader *reader, pw_json_stream *json, uint64_t number);

/* ---- fields.c */

/* The current event's argument `key`. */
pw_json_span pw_chrome_argument_value(const pw_chrome_reader *reader, const char *key);
/* Its member `key`, for one that pw_chrome_fields lacks. */
pw_json_span pw_chrome_other_value(const pw_chrome_reader *reader, const char *key);
/* The text lasts until the next call of any function here. */
const char *pw_chrome_text(pw_chrome_reader *reader, const pw_json_span *span);
/* A pid or tid. One that is a name gets a negative number. */
int64_t pw_chrome_number(pw_chrome_reader *reader, const pw_json_span *span);
/* A hash of the current event's id, with its category, its scope and, if local, its process. */
uint64_t pw_chrome_id(const pw_chrome_reader *reader);

/* ---- attributes.c */

pw_chrome_attribute_cache pw_chrome_attribute_cache_start(void);
void pw_chrome_attribute_cache_free(pw_chrome_attribute_cache *cache);
/* The current event's category and arguments, encoded for the writer, until the next call. */
const pw_buffer *pw_chrome_attributes(pw_chrome_reader *reader);

/* ---- events.c */

bool pw_chrome_add_event(pw_chrome_reader *reader, pw_error *error);
pw_id pw_chrome_track(pw_chrome_reader *reader, int64_t tid, pw_slice_role role);
pw_id pw_chrome_frame(pw_chrome_reader *reader, const pw_json_span *name, pw_function_kind kind);

/* ---- launches.c */

/* The current event: a call that may launch work or, with `is_launched`, such work. */
void pw_chrome_add_launch(pw_chrome_reader *reader, pw_id track, pw_slice *slice, bool is_launched);
/* The current event, one end of a flow from a launch. */
void pw_chrome_add_launch_flow(pw_chrome_reader *reader);
bool pw_chrome_write_launches(pw_chrome_reader *reader, pw_error *error);

/* ---- async.c */

void pw_chrome_add_async_half(pw_chrome_reader *reader, bool begins);
bool pw_chrome_write_async_spans(pw_chrome_reader *reader, pw_error *error);

/* ---- samples.c */

void pw_chrome_add_stack_frame(pw_chrome_reader *reader, const char *id, const pw_json_span *frame);
/* The current event, which names a stack frame. */
void pw_chrome_add_sample(pw_chrome_reader *reader);
/* The current event, a "Profile" or "ProfileChunk" of V8's profiler. */
void pw_chrome_add_profile_chunk(pw_chrome_reader *reader);
/* A whole profile of V8's, which names no process or thread. */
void pw_chrome_add_profile(pw_chrome_reader *reader, const pw_json_span *profile);
void pw_chrome_write_samples(pw_chrome_reader *reader);
void pw_chrome_samples_free(pw_chrome_samples *samples);
