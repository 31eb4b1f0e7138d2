/* Guesses the role of each column of a table, from its heading and its cells. */
#pragma once

#include "run/formats/import/tables/columns.h"

/* Fills in `first_row`, `items` and `of_role`. */
void pw_columns_guess_roles(pw_columns *columns);
/* Brings `of_role` up to date after roles have changed. */
void pw_columns_index_roles(pw_columns *columns);
