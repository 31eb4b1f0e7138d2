/* Tells before an exec whether the agent can work in the new program. The recorder asks this of the
 * command, and the agent of every program that is started later. */
#pragma once

#include "inject/channel/channel.h"

typedef enum pw_reach {
    PW_REACH_INSIDE,  /* the program will load the agent, or will not start at all */
    PW_REACH_THROUGH, /* it is static: it ignores the agent, but may pass it on to others */
    PW_REACH_NONE,    /* the agent would not load, would find no recorder, or would do harm */
} pw_reach;

/* `folder` and `path` are as for openat(); an empty path means the file open as `folder`. This
 * changes no private memory but the stack and errno, so the child of a vfork() may call it. */
pw_reach pw_reach_of(pw_channel_shared *channel, int folder, const char *path);

/* The same for a name that execvp() would look up. */
pw_reach pw_reach_on_path(pw_channel_shared *channel, const char *name);

/* A number that tells one build of the dynamic loader from another; 0 if there is no such file. */
uint64_t pw_loader_identity(const char *path);

/* Whether sampling by the agent would use up much of that limit on pending signals or on data. */
bool pw_is_tight_limit(int resource, uint64_t limit);
bool pw_has_tight_limit(int resource); /* the same for this process's own */
