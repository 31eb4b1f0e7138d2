/* Tells the Go programs that start others in the ordinary way from those that may first change the
 * root or the user. */
#pragma once

#include "inject/channel/raw_calls.h"

/* Takes the program's .text, .rodata and .gopclntab. In doubt it says yes. */
bool pw_go_may_change_root(pw_section code, pw_section constants, pw_section functions);
