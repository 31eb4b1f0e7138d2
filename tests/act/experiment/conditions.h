/* Puts the test's own process, for good, under the conditions of other machines. */
#pragma once

#include <stdbool.h>

/* Root becomes the user `nobody`. Anyone else stays who they are. */
bool become_ordinary_user(void);
/* Makes a system call fail with EPERM, as a container does. */
bool refuse_system_call(int number);
/* Whether a child process could make a mount namespace and mount in it. */
bool has_namespaces(void);
bool has_landlock(void);
bool has_landlock_for_signals(void);
