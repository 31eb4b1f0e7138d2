/* Looks in a program's or a library's code for system calls that no wrapper of the agent's would
 * see, and after which the agent would do harm. Each verdict is kept for the whole recording.
 *
 * They must be found in advance. Once a filter is in place, even asking the kernel whether there is
 * one, or returning from a signal, can kill the program. */
#pragma once

#include "inject/channel/channel.h"
#include "inject/unwind/image.h"

/* Whether a module of this process may install a seccomp filter. */
bool pw_image_may_filter(pw_channel_shared *channel, const pw_image *image);

/* Whether a static or Go program may start others where their loader would not find the agent.
 * `folder` and `path` are as for pw_reach_of(), and `identity` tells the file from all others. */
bool pw_file_may_change_root(pw_channel_shared *channel, uint64_t identity, int folder,
                             const char *path);
