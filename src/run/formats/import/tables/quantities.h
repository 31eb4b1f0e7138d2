/* Reads cells that hold more than a number: "12.5 ms", "1m10.5s" or "0:01:10". */
#pragma once

#include "base/text/number.h"

/* The usual name of a unit as a cell writes it, such as "minutes" for "min" or "ns" for "ns/op".
 * Any other text comes back as it is. */
const char *pw_unit_of_cell(const char *text);

/* The unit at the end of a cell such as "12.5 ms" or "12.5 ± 0.3 ms", and "" for "12.5 ± 0.3".
 * `number` receives the first number. NULL for any other cell. */
const char *pw_split_quantity(const char *cell, char number[PW_NUMBER_TEXT_SIZE]);

/* The seconds of a cell such as "1m10.5s" or "1h 2m", or NaN. */
double pw_seconds_of_parts(const char *cell);

/* The seconds of "H:MM:SS", "M:SS.FF" or Slurm's "D-HH:MM:SS", or NaN. "1:10" could be either of
 * the first two, so it is neither. */
double pw_seconds_of_clock(const char *cell);
