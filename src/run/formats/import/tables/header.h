/* Refuses a table whose first line is not the header of one table of measurements. */
#pragma once

#include "run/formats/import/tables/columns.h"

/* Fails if there are no rows, or if the first line holds values. */
bool pw_columns_check_header(const pw_columns *columns, pw_error *error);
/* The figures of a second table, to the right of the first, would get the first one's names. */
bool pw_columns_check_one_table(const pw_columns *columns, pw_error *error);
