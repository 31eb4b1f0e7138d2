/* Keeps what a command writes away from the user's files.
 *
 * Changes are held in layers, each a folder in the scratch folder. A variant's layer holds its
 * edits and what its builds wrote. Each run has another layer above that, so all runs start alike.
 */
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include "base/containers/arena.h"
#include "base/containers/array.h"

typedef enum pw_file_kind {
    PW_FILE_WRITTEN,
    PW_FILE_LINKED,
    PW_FILE_REMOVED,
} pw_file_kind;

typedef struct pw_changed_file {
    const char *path; /* as the user knows it */
    pw_file_kind kind;
    const char *kept; /* where the written file can be read; or the link's target */
} pw_changed_file;

typedef struct pw_changed_files {
    PW_ARRAY(pw_changed_file) list; /* sorted by path */
    pw_arena storage;
} pw_changed_files;

/* A folder that an overlay covers. */
typedef struct pw_place {
    const char *path;
    const char *lower; /* what shows through: the folder itself, or a copy */
    mode_t mode;
} pw_place;

typedef struct pw_sandbox {
    const struct pw_isolation *isolation;
    const char *project; /* with no link in its path */
    const char *root;    /* where commands find the project */
    const char *setting; /* a variable that commands need, or NULL */
    bool allows_network; /* without it, no command can have another program write for it */
    char *scratch;
    pw_arena storage;
    PW_ARRAY(const char *) wanted; /* other folders in which commands are likely to write */

    PW_ARRAY(pw_place) places; /* the project lies in the last */
    bool needs_user_namespace;
} pw_sandbox;

/* One command's stay in the sandbox. */
typedef struct pw_visit {
    const pw_sandbox *sandbox;
    const char *variant; /* the layers' names */
    const char *run;     /* NULL to write to the variant's */
    bool keeps_flushes;  /* fsync must take its true time */
} pw_visit;

/* A way to isolate commands. */
typedef struct pw_isolation {
    /* Fails, saying why, if this way does not work here. */
    bool (*prepare)(pw_sandbox *sandbox, pw_error *error);
    bool (*fill_variant)(const pw_sandbox *sandbox, const char *variant, pw_error *error);
    /* Optional: called in our own process before the keeper starts. */
    bool (*arrive)(const pw_visit *visit, pw_error *error);
    /* Confines the calling process, which is a keeper, for good. */
    bool (*enter)(const pw_visit *visit, pw_error *error);
    /* Called in our own process once the keeper has ended, or the arrival has failed. */
    void (*leave)(const pw_visit *visit);
    void (*list_changes)(const pw_visit *visit, pw_changed_files *changes);
    const char *limits;            /* for a user whose command fails here and works elsewhere */
    bool allows_concurrent_visits; /* of different variants */
} pw_isolation;

/* overlay.c: a mount namespace in which overlays cover the folders that can be written, and all
 * else is read-only. Nothing is copied, and the project stays at its own path. */
extern const pw_isolation pw_overlay_isolation;
/* copy.c: a copy of the project at another path, outside which Landlock forbids writing. */
extern const pw_isolation pw_copy_isolation;

/* Takes the first way that works, given a zeroed sandbox with `project` and `wanted` filled in.
 * Close it whatever the outcome. */
bool pw_sandbox_open(pw_sandbox *sandbox, pw_error *error);
void pw_sandbox_close(pw_sandbox *sandbox);
/* The three parts of a visit: see pw_isolation. The second takes a pw_visit too. */
bool pw_sandbox_arrive(const pw_visit *visit, pw_error *error);
bool pw_sandbox_enter(const void *visit, pw_error *error);
void pw_sandbox_leave(const pw_visit *visit);
/* The full path of a layer, for the caller to free. */
char *pw_layer_path(const pw_sandbox *sandbox, const char *layer);
/* Text with the project's paths as commands must have them, and the reverse. */
const char *pw_sandbox_inward(const pw_sandbox *sandbox, const char *text, pw_arena *storage);
const char *pw_sandbox_outward(const pw_sandbox *sandbox, const char *text, pw_arena *storage);

/* NULL if there is none at that path. */
const pw_changed_file *pw_changed_file_at(const pw_changed_files *changes, const char *path);

/* The rest serves the ways of isolation. */

/* Whether `path` is `folder` or lies in it. */
bool pw_is_within(const char *folder, const char *path);
/* True too of a folder that is not there. */
bool pw_is_empty_folder(const char *path);
/* `to` must not exist. */
bool pw_copy_tree(const char *from, const char *to, pw_error *error);
/* The same for the project, unless it is plainly too large. */
bool pw_copy_project(const pw_sandbox *sandbox, const char *to, pw_error *error);
/* Notes the file at `kept` as the change to `path`, if it is a regular file or a link. */
void pw_note_change(pw_changed_files *changes, const char *path, const char *kept, mode_t mode);
void pw_note_removal(pw_changed_files *changes, const char *path);
void pw_sort_changes(pw_changed_files *changes);

/* places.c: fills `places`, and copies the project if an overlay cannot cover it as it is. */
bool pw_choose_places(pw_sandbox *sandbox, pw_error *error);
/* landlock.c: forbids this process and its children to signal any other, where the kernel can. The
 * caller must have the right to mount. */
bool pw_confine_signals(pw_error *error);
/* Forbids them to write outside `folder`, but to devices, and if `is_offline` to signal. */
bool pw_confine_writes(const char *folder, bool is_offline, pw_error *error);
/* calls.c: the same for modes, owners, times and sizes, which Landlock does not guard, and if
 * `is_offline` for connections. */
bool pw_confine_calls(const char *folder, bool is_offline, pw_error *error);

/* network.c: in a mount namespace, leaves this process a network with only its children on it. */
bool pw_leave_network(pw_error *error);
/* Where there are no namespaces: 0 if a run in `folder` may connect, or else its error. */
int pw_judge_connection(const struct sockaddr_un *address, const char *folder);
