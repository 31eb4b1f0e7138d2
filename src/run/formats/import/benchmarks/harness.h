/* Reads the results of a benchmark harness, which writes them as either CSV or JSON. */
#pragma once

#include "run/formats/encoding/json_document.h"
#include "run/formats/import/tables/table.h"

typedef struct pw_harness {
    const char *results; /* completes the error "the file holds no" */
    const pw_table_layout *layout;
    /* `names` lasts from row to row. */
    bool (*add_row)(const pw_import_table *table, size_t row, pw_intern_table *names,
                    pw_error *error);
    int json_levels; /* as for pw_json_document_load */
    void (*add_json)(pw_import *import, const pw_json_span *root);
} pw_harness;

bool pw_read_harness(pw_import *import, const pw_harness *harness, pw_error *error);
