/* Reads the tables of an Nsight Systems export, in which every table and column is optional. */
#pragma once

#include <sqlite3.h>

#include "base/containers/bytes.h"
#include "base/containers/map.h"
#include "run/formats/import/importer.h"

typedef struct pw_nsys_database {
    pw_import *import;
    sqlite3 *connection;
    char *scratch_folder; /* holds a copy of a compressed or piped file */
    sqlite3_stmt *string_lookup;
    pw_map string_numbers; /* in the import's `seen` */
    sqlite3_stmt *row;
    pw_intern_table columns; /* of `row` */
    bool damaged;            /* some rows could not be read */
} pw_nsys_database;

/* Close it whatever the result. */
bool pw_nsys_open(pw_nsys_database *database, pw_import *import, pw_error *error);
void pw_nsys_close(pw_nsys_database *database);

/* Starts on a table's rows; false if there is no such table. `order` is SQL, or "". */
bool pw_nsys_select(pw_nsys_database *database, const char *table, const char *order);
bool pw_nsys_next(pw_nsys_database *database);

/* A cell of the current row, which is null where the column is absent. */
pw_value pw_nsys_value(pw_nsys_database *database, const char *column);
int64_t pw_nsys_integer(pw_nsys_database *database, const char *column, int64_t otherwise);
/* The bytes of a blob, until the next row; none for any other cell. */
pw_bytes pw_nsys_blob(pw_nsys_database *database, const char *column);
/* A cell's text, or the entry of StringIds that it numbers; NULL for neither. The first lasts until
 * the next row, the second for the whole import. */
const char *pw_nsys_text(pw_nsys_database *database, const char *column);
