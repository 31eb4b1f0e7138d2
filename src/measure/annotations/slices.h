/* Writes annotations into a run: spans as slices, counters as tracks, and the metadata that never
 * changed as the run's own. */
#pragma once

#include "measure/annotations/replay.h"
#include "run/store/writer.h"

/* Attributes of a slice besides the program's metadata. */
#define PW_ATTRIBUTE_ITERATION "iteration"
#define PW_ATTRIBUTE_LABEL "label"

/* Start one with `writer` and `names` set and all else zero. */
typedef struct pw_slice_writer {
    pw_writer *writer;
    const pw_annotation_names *names;
    PW_ARRAY(struct pw_path_ids) paths;
    pw_map span_tracks;
    pw_map counter_tracks;
    PW_ARRAY(pw_datum) constants; /* of kind PW_NOTE_CLEAR once a key has changed */
    pw_map constant_indices;
    PW_ARRAY(pw_attribute) attributes;
    pw_intern_table renamed_keys;
} pw_slice_writer;

pw_id pw_slices_context(pw_slice_writer *slices, uint32_t path);
/* `thread` is the run's. `extra` attributes come before the metadata. */
void pw_slices_span(pw_slice_writer *slices, pw_id thread, const pw_span *span,
                    pw_attributes extra);
void pw_slices_counter(pw_slice_writer *slices, pw_id thread, uint32_t name, int64_t time_ns,
                       double value);
void pw_slices_metadata(pw_slice_writer *slices, pw_datum datum);
/* Writes the metadata that had only ever one value, and frees the rest. */
void pw_slices_finish(pw_slice_writer *slices);
