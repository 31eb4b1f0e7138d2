/* Works out what each column of a user's table holds, from its heading and its cells. */
#pragma once

#include "run/formats/import/tables/table.h"

typedef enum pw_column_role {
    PW_COLUMN_LABEL,
    PW_COLUMN_FIGURE,     /* adds up */
    PW_COLUMN_STATISTIC,  /* a minimum, a percentage, an inclusive total: kept, but not added up */
    PW_COLUMN_IDENTIFIER, /* an id, an index, a date: kept, but never added up */
    PW_COLUMN_NAME,
    PW_COLUMN_STACK,
    PW_COLUMN_METRIC,
    PW_COLUMN_UNIT,
    PW_COLUMN_RANK,
    PW_COLUMN_THREAD,
    PW_COLUMN_START,
    PW_COLUMN_END,
    PW_COLUMN_ROLE_COUNT,
} pw_column_role;

typedef struct pw_column {
    const char *key;   /* the heading in lower case, with underscores: "time_ms" */
    const char *name;  /* the same without the unit: "time" */
    const char *words; /* the name, with CamelCase split too */
    const char *unit;  /* NULL unless the heading, or a row of units, has one */
    pw_column_role role;
    bool numeric;
} pw_column;

typedef struct pw_columns {
    const pw_import_table *table;
    pw_column *items;
    size_t count;
    size_t first_row;                     /* 1 below a row of units */
    size_t of_role[PW_COLUMN_ROLE_COUNT]; /* the first that has each, or PW_CSV_NO_COLUMN */
    size_t main_figure; /* PW_CSV_NO_COLUMN where it is the time from the start to the end */
} pw_columns;

bool pw_columns_assign(pw_columns *columns, const pw_import_table *table, pw_error *error);

static inline const char *pw_role_cell(const pw_columns *columns, size_t row, pw_column_role role)
{
    return pw_csv_cell(columns->table->csv, row, columns->of_role[role]);
}
