/* What the parts of the Perfetto importer share. Numbers of fields are those of Perfetto's
 * protos/perfetto/trace. */
#pragma once

#include "base/containers/map.h"
#include "run/formats/encoding/protobuf.h"
#include "run/formats/import/flows.h"
#include "run/formats/import/threads.h"

typedef struct pw_perfetto_track {
    uint64_t uuid;
    uint64_t parent;
    const char *name; /* NULL if it has none */
    int64_t pid;
    int64_t tid;
    bool is_process;
    bool is_thread;
    /* Of a counter: */
    const char *unit;
    double multiplier;
    bool is_incremental;
} pw_perfetto_track;

typedef struct pw_perfetto_clock {
    int64_t offset_ns; /* to the run's clock */
    uint64_t unit_ns;
    bool is_incremental;
    uint64_t last;
} pw_perfetto_clock;

/* The kinds of string that a sequence numbers, by their field in InternedData. */
typedef enum pw_perfetto_string {
    PW_PERFETTO_CATEGORY = 1,
    PW_PERFETTO_EVENT_NAME = 2,
    PW_PERFETTO_ANNOTATION_NAME = 3,
    PW_PERFETTO_ANNOTATION_VALUE = 29,
} pw_perfetto_string;

/* The packets of one writer, which build on each other. */
typedef struct pw_perfetto_sequence {
    bool is_intact; /* no packet has been lost since it last started afresh */
    uint64_t default_clock;
    uint64_t default_track;
    pw_map strings;  /* by kind and number, in the reader's `strings` */
    pw_map counters; /* the last value of each incremental one */
    /* As old writers give them: */
    pw_perfetto_track thread;
    uint64_t last_us;
} pw_perfetto_sequence;

typedef struct pw_perfetto_reader {
    pw_import *import;
    pw_intern_table strings;
    pw_arena scratch; /* for the current packet */
    pw_map track_numbers;
    PW_ARRAY(pw_perfetto_track) tracks;
    pw_map sequence_numbers;
    PW_ARRAY(pw_perfetto_sequence) sequences;
    pw_map clock_numbers; /* by sequence, or 0 for all, and id */
    PW_ARRAY(pw_perfetto_clock) clocks;
    /* Without slices on threads, each other track counts as a thread. */
    bool has_thread_slices;
    PW_ARRAY(struct pw_perfetto_half) halves;
    PW_ARRAY(pw_attribute) attributes;
    pw_grouper *flow_points;
    uint64_t event_count;
    uint64_t lost_count;
    uint64_t other_count;
    uint64_t unread_argument_count;
} pw_perfetto_reader;

/* ---- state.c */

void pw_perfetto_add_track(pw_perfetto_reader *reader, pw_bytes descriptor);
/* A copy, with the process and thread of those above it. An unknown track has only its uuid. */
pw_perfetto_track pw_perfetto_find_track(const pw_perfetto_reader *reader, uint64_t uuid);
void pw_perfetto_describe_thread(pw_perfetto_reader *reader, pw_bytes descriptor,
                                 pw_perfetto_track *track);
void pw_perfetto_describe_process(pw_perfetto_reader *reader, pw_bytes descriptor,
                                  pw_perfetto_track *track);
void pw_perfetto_add_clocks(pw_perfetto_reader *reader, uint32_t sequence, pw_bytes snapshot);
int64_t pw_perfetto_time(pw_perfetto_reader *reader, uint32_t sequence, uint64_t clock,
                         uint64_t timestamp);
void pw_perfetto_add_strings(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence,
                             pw_bytes interned);
/* NULL if the sequence has no such string. */
const char *pw_perfetto_string_of(const pw_perfetto_reader *reader,
                                  const pw_perfetto_sequence *sequence, pw_perfetto_string kind,
                                  uint64_t number);

/* ---- events.c */

void pw_perfetto_add_event(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence,
                           int64_t time_ns, pw_bytes message);
/* Joins the begins and ends of the slices that are on no thread. */
void pw_perfetto_write_halves(pw_perfetto_reader *reader);
