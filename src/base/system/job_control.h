/* Job control for a command that stands between the shell and a program. The shell waits for that
 * command, so it would never learn that the program has stopped. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool pw_has_terminal(void);

/* Stops this process by the signal that has stopped `child`, and returns once either has been
 * continued. A SIGCONT that came of the child's going on seems to be from this process itself. The
 * caller must pass on any other, unless the child got it too. */
void pw_stop_with_child(pid_t child, int number);
