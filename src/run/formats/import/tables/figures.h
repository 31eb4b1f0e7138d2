/* Reads the numbers in a table's cells, with their units. */
#pragma once

#include "run/formats/import/tables/columns.h"

/* Whether it is a number, perhaps with a unit. */
bool pw_is_figure_text(const char *cell);
/* The seconds of a cell that is written in hours, minutes and seconds, or NaN. */
double pw_column_seconds(const pw_column *column, const char *cell);

/* Reads a figure. Its unit is the one written after it, or else its column's or its row's; NULL if
 * there is none. */
bool pw_columns_figure(const pw_columns *columns, size_t row, size_t column, double *value,
                       const char **unit, pw_error *error);
