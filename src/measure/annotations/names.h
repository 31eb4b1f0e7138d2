/* Numbers for the names, paths and sets of metadata that annotations mention. Several runs may
 * share one table, and then their numbers agree. A zeroed one is empty and ready. */
#pragma once

#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "inject/annotate/note.h"

#define PW_NO_PATH UINT32_MAX

/* A kind of region where it is nested, or a type of task. */
typedef struct pw_path {
    uint32_t parent; /* or PW_NO_PATH */
    uint32_t name;
    bool is_task;
    uint32_t depth; /* 0 with no parent; the table sets it */
} pw_path;

/* One item of metadata. It has no padding, since sets of them are compared as bytes. */
typedef struct pw_datum {
    uint32_t key;
    uint32_t kind; /* a pw_note_kind from PW_NOTE_INTEGER on */
    union {
        int64_t integer; /* also a boolean, or the number of a text */
        double real;
    };
} pw_datum;

typedef struct pw_annotation_names {
    pw_intern_table texts;
    PW_ARRAY(pw_path) paths;
    pw_map children;
    pw_intern_table metadata_sets; /* each an array of pw_datum */
    /* May be set: gives a type of task a readable name, for the table to free. */
    char *(*name_task)(const char *type);
    pw_map task_names;
} pw_annotation_names;

/* The number of the name to show for the type of task whose text has the number `type`. */
uint32_t pw_names_task(pw_annotation_names *names, uint32_t type);

uint32_t pw_names_path(pw_annotation_names *names, pw_path path);
/* "step/solve", for the caller to free. A very deep path is shortened to its end. */
char *pw_names_path_text(const pw_annotation_names *names, uint32_t path);
const pw_datum *pw_names_metadata(const pw_annotation_names *names, uint32_t set, size_t *count);
void pw_names_free(pw_annotation_names *names);

static inline const char *pw_names_text(const pw_annotation_names *names, uint32_t text)
{
    return pw_intern_text(&names->texts, text);
}
