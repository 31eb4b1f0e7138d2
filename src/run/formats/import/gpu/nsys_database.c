/* Reads the tables of an Nsight Systems export, in which every table and column is optional. */
#include "run/formats/import/gpu/nsys_database.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/text/strings.h"

static bool copy_stream(pw_stream *stream, const char *path, pw_error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool succeeded = descriptor >= 0 || pw_fail_errno(error, "cannot write %s", path);
    char block[64 * 1024];
    for (size_t count = sizeof block; succeeded && count == sizeof block;)
        succeeded =
            pw_stream_read(stream, block, sizeof block, &count, error) &&
            (pw_write_all(descriptor, block, count) ||
             pw_fail_errno(error, "cannot unpack into %s (TMPDIR chooses the folder)", path));
    if (descriptor >= 0)
        close(descriptor);
    return succeeded;
}

/* Opened as immutable, the file is never locked or changed, and gets no journal beside it. */
static char *uri_of(const char *path)
{
    pw_buffer uri = {0};
    pw_buffer_add_text(&uri, "file:");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        pw_buffer_printf(&uri, "%%%02x", *at);
    pw_buffer_add_text(&uri, "?immutable=1");
    return pw_buffer_take(&uri);
}

/* Views and virtual tables run code of the file's choosing, so only plain tables count. */
static int has_table(pw_nsys_database *database, const char *table)
{
    sqlite3_stmt *query = NULL;
    int status =
        sqlite3_prepare_v2(database->connection,
                           "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
                           "AND name = ?",
                           -1, &query, NULL);
    if (status == SQLITE_OK) {
        sqlite3_bind_text(query, 1, table, -1, SQLITE_STATIC);
        status = sqlite3_step(query);
    }
    sqlite3_finalize(query);
    return status;
}

bool pw_nsys_open(pw_nsys_database *database, pw_import *import, pw_error *error)
{
    *database = (pw_nsys_database){import};
    const char *path = import->path;
    if (pw_stream_compressed(import->stream) || !pw_stream_size(import->stream) ||
        pw_equal(path, "-")) {
        if (!(database->scratch_folder = pw_make_scratch_folder(error)))
            return false;
        path = pw_arena_format(&import->storage, "%s/report.sqlite", database->scratch_folder);
        if (!copy_stream(import->stream, path, error))
            return false;
    }
    char *uri = uri_of(path);
    int status =
        sqlite3_open_v2(uri, &database->connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    free(uri);
    if (status == SQLITE_OK) {
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        /* This lets SQLite read a file that is shorter than its header says. */
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
        status = has_table(database, "StringIds");
    }
    if (status == SQLITE_DONE)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: an SQLite file, but not one from `nsys export`: it has no table "
                       "StringIds; if it is rocprofv3's, convert it with "
                       "`rocpd convert -i FILE --output-format csv`",
                       import->name);
    if (status != SQLITE_ROW)
        return pw_fail(error, PW_ERROR_INPUT, "%s: truncated or damaged (%s); export it again",
                       import->name, sqlite3_errstr(status));
    sqlite3_prepare_v2(database->connection, "SELECT value FROM StringIds WHERE id = ?", -1,
                       &database->string_lookup, NULL);
    return true;
}

void pw_nsys_close(pw_nsys_database *database)
{
    sqlite3_finalize(database->row);
    sqlite3_finalize(database->string_lookup);
    sqlite3_close(database->connection);
    pw_map_free(&database->string_numbers);
    pw_intern_free(&database->columns);
    if (database->scratch_folder)
        pw_remove_tree(database->scratch_folder);
    free(database->scratch_folder);
}

bool pw_nsys_select(pw_nsys_database *database, const char *table, const char *order)
{
    sqlite3_finalize(database->row);
    database->row = NULL;
    pw_intern_free(&database->columns);
    if (has_table(database, table) != SQLITE_ROW)
        return false;
    char *query = pw_format("SELECT * FROM %s %s", table, order);
    sqlite3_prepare_v2(database->connection, query, -1, &database->row, NULL);
    free(query);
    for (int column = 0; column < sqlite3_column_count(database->row); column++)
        pw_intern(&database->columns, sqlite3_column_name(database->row, column));
    return database->row != NULL;
}

bool pw_nsys_next(pw_nsys_database *database)
{
    int status = database->row ? sqlite3_step(database->row) : SQLITE_DONE;
    database->damaged |= status != SQLITE_ROW && status != SQLITE_DONE;
    return status == SQLITE_ROW;
}

pw_value pw_nsys_value(pw_nsys_database *database, const char *column)
{
    uint32_t index = pw_intern_find(&database->columns, column);
    switch (index == PW_NOT_INTERNED ? SQLITE_NULL
                                     : sqlite3_column_type(database->row, (int)index)) {
    case SQLITE_INTEGER:
        return pw_integer(sqlite3_column_int64(database->row, (int)index));
    case SQLITE_FLOAT:
        return pw_real(sqlite3_column_double(database->row, (int)index));
    case SQLITE_TEXT:
        return pw_text_value((const char *)sqlite3_column_text(database->row, (int)index));
    default:
        return pw_text_value(NULL);
    }
}

int64_t pw_nsys_integer(pw_nsys_database *database, const char *column, int64_t otherwise)
{
    pw_value value = pw_nsys_value(database, column);
    return value.type == PW_VALUE_INTEGER ? value.integer : otherwise;
}

pw_bytes pw_nsys_blob(pw_nsys_database *database, const char *column)
{
    uint32_t index = pw_intern_find(&database->columns, column);
    if (index == PW_NOT_INTERNED || sqlite3_column_type(database->row, (int)index) != SQLITE_BLOB)
        return (pw_bytes){0};
    const void *bytes = sqlite3_column_blob(database->row, (int)index);
    return pw_bytes_over(bytes, (size_t)sqlite3_column_bytes(database->row, (int)index));
}

const char *pw_nsys_text(pw_nsys_database *database, const char *column)
{
    pw_value value = pw_nsys_value(database, column);
    if (value.type != PW_VALUE_INTEGER)
        return value.type == PW_VALUE_TEXT ? value.text : NULL;
    bool added = false;
    uint64_t *number = pw_map_slot(&database->string_numbers, value.integer, &added);
    sqlite3_stmt *lookup = database->string_lookup;
    if (added) {
        bool found = lookup && sqlite3_bind_int64(lookup, 1, value.integer) == SQLITE_OK &&
                     sqlite3_step(lookup) == SQLITE_ROW && sqlite3_column_text(lookup, 0);
        *number =
            found ? pw_intern(&database->import->seen, (const char *)sqlite3_column_text(lookup, 0))
                  : PW_NOT_INTERNED;
        sqlite3_reset(lookup);
    }
    return *number == PW_NOT_INTERNED ? NULL : pw_intern_text(&database->import->seen, *number);
}
