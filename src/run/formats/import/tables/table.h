/* What the importers of tables share: loading one, and reading its figures. */
#pragma once

#include "base/syntax/csv.h"
#include "run/formats/import/importer.h"

/* How to find a tool's table among the other things that it prints. */
typedef struct pw_table_layout {
    /* Any one set of headings marks the header, as in {"Name,Calls", NULL}. */
    const char *const *headers;
    /* A column whose commas the tool may leave unquoted, by its possible headings; may be NULL. */
    const char *loose_column;
} pw_table_layout;

typedef struct pw_import_table {
    pw_import *import;
    pw_csv *csv;
    bool is_cut;
    bool ends_inside_line;   /* so its last cell may be cut, or the line may only lack its end */
    bool groups_with_commas; /* a tool wrote it with commas, so "1,234" is over a thousand */
} pw_import_table;

bool pw_table_is_header(const char *line, const pw_table_layout *layout);
/* Whether one of the probe's lines is such a header. */
bool pw_table_has_header(const pw_probe *probe, const pw_table_layout *layout);
/* The same for the file that is about to be read. */
bool pw_table_lies_ahead(pw_import *import, const pw_table_layout *layout);

/* `layout` is NULL for a user's own table. Names are put in Unicode's composed form. */
bool pw_table_load(pw_import_table *table, pw_import *import, const pw_table_layout *layout,
                   pw_error *error);
/* Warns if the table was cut and has been read. Returns `succeeded`. */
bool pw_table_close(pw_import_table *table, bool succeeded);

/* The first column that has one of the comma-separated headings, or PW_CSV_NO_COLUMN. */
size_t pw_table_find(const pw_import_table *table, const char *headings);
/* Whether the row is the header again, as in files that were joined. */
bool pw_table_repeats_header(const pw_import_table *table, size_t row);
/* Whether the row was added to a tool's table: the header again, or a spreadsheet's total. */
bool pw_table_is_addition(const pw_import_table *table, size_t row);
bool pw_table_number(const pw_import_table *table, size_t row, size_t column, double *value,
                     pw_error *error);
/* Adds the row to the saved result "measurements". */
void pw_table_save_row(const pw_import_table *table, size_t row);
