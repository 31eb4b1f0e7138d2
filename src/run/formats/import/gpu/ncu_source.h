/* Reads the source page of Nsight Compute's CSV. */
#pragma once

#include "run/formats/import/tables/table.h"

extern const pw_table_layout pw_ncu_source_layout;

/* A number as ncu prints it in any locale, where a mark before three digits groups them. */
bool pw_read_ncu_count(const char *cell, double *count);
bool pw_read_ncu_source(pw_import *import, pw_error *error);
