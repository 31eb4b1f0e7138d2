/* Isolation where namespaces are refused. Each layer holds a whole copy of the project, which is
 * moved to the sandbox's root for a visit, so that all variants see the same paths. */
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "act/experiment/process/keeper.h"
#include "act/experiment/sandbox/relocate.h"
#include "act/experiment/sandbox/sandbox.h"
#include "base/files/files.h"

#define ORIGINAL_LAYER "original"
#define TEMPORARY_FOLDER "tmp"

static char *copy_in(const pw_sandbox *sandbox, const char *layer)
{
    return pw_format("%s/%s/project", sandbox->scratch, layer);
}

static bool confine(const void *state, pw_buffer *reply, pw_error *error)
{
    (void)reply;
    const pw_visit *visit = state;
    const char *scratch = visit->sandbox->scratch;
    bool is_offline = !visit->sandbox->allows_network;
    return pw_confine_writes(scratch, is_offline, error) &&
           pw_confine_calls(scratch, is_offline, error);
}

static bool prepare(pw_sandbox *sandbox, pw_error *error)
{
    const char *scratch = sandbox->scratch;
    sandbox->root = pw_arena_format(&sandbox->storage, "%s/project", scratch);
    sandbox->setting = pw_arena_format(&sandbox->storage, "TMPDIR=%s/" TEMPORARY_FOLDER, scratch);
    if (!pw_keeper_run(confine, &(pw_visit){sandbox}, NULL, error)) {
        error->code = PW_ERROR_UNSUPPORTED;
        return false;
    }
    char *layer = pw_layer_path(sandbox, ORIGINAL_LAYER);
    char *original = copy_in(sandbox, ORIGINAL_LAYER);
    bool prepared =
        pw_make_folders(layer, error) && pw_copy_project(sandbox, sandbox->root, error) &&
        pw_relocate_copy(&(pw_relocation){sandbox->project, sandbox->root}, error) &&
        (rename(sandbox->root, original) == 0 || pw_fail_errno(error, "cannot make %s", original));
    free(original);
    free(layer);
    return prepared;
}

static bool fill_variant(const pw_sandbox *sandbox, const char *variant, pw_error *error)
{
    char *original = copy_in(sandbox, ORIGINAL_LAYER);
    char *copy = copy_in(sandbox, variant);
    bool filled = pw_copy_tree(original, copy, error);
    free(copy);
    free(original);
    return filled;
}

static bool arrive(const pw_visit *visit, pw_error *error)
{
    const pw_sandbox *sandbox = visit->sandbox;
    char *variant = copy_in(sandbox, visit->variant);
    char *temporary = pw_layer_path(sandbox, TEMPORARY_FOLDER);
    bool is_ready = visit->run ? pw_copy_tree(variant, sandbox->root, error)
                               : rename(variant, sandbox->root) == 0 ||
                                     pw_fail_errno(error, "cannot move %s", variant);
    is_ready = is_ready && pw_make_folders(temporary, error);
    free(temporary);
    free(variant);
    return is_ready;
}

static bool enter(const pw_visit *visit, pw_error *error)
{
    return confine(visit, NULL, error);
}

static void leave(const pw_visit *visit)
{
    char *copy = copy_in(visit->sandbox, visit->run ? visit->run : visit->variant);
    char *temporary = pw_layer_path(visit->sandbox, TEMPORARY_FOLDER);
    if (rename(visit->sandbox->root, copy) != 0)
        pw_remove_tree(visit->sandbox->root);
    pw_remove_tree(temporary);
    free(temporary);
    free(copy);
}

/* A copy keeps times to the nanosecond, so any write shows. */
static bool is_unchanged(const struct stat *before, const struct stat *after)
{
    return before->st_mode == after->st_mode && before->st_size == after->st_size &&
           before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

/* Looks for each file of one copy in the other: first for removals, then for the rest. */
static void compare_copies(const pw_sandbox *sandbox, char *walked, const char *other,
                           bool walks_earlier, pw_changed_files *changes)
{
    FTS *walk = fts_open((char *[]){walked, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
            continue;
        const char *rest = entry->fts_path + strlen(walked);
        char *path = pw_format("%s%s", sandbox->project, rest);
        char *twin = pw_format("%s%s", other, rest);
        struct stat status;
        bool has_twin = lstat(twin, &status) == 0;
        if (walks_earlier && !has_twin)
            pw_note_removal(changes, path);
        else if (!walks_earlier && (!has_twin || !is_unchanged(&status, entry->fts_statp)))
            pw_note_change(changes, path, entry->fts_path, entry->fts_statp->st_mode);
        else if (!walks_earlier)
            remove(entry->fts_path); /* Only the changes need room from now on. */
        free(twin);
        free(path);
    }
    if (walk)
        fts_close(walk);
}

static void list_changes(const pw_visit *visit, pw_changed_files *changes)
{
    char *before = copy_in(visit->sandbox, visit->variant);
    char *after = copy_in(visit->sandbox, visit->run);
    compare_copies(visit->sandbox, before, after, true, changes);
    compare_copies(visit->sandbox, after, before, false, changes);
    free(after);
    free(before);
}

const pw_isolation pw_copy_isolation = {
    prepare,
    fill_variant,
    arrive,
    enter,
    leave,
    list_changes,
    .limits =
        "Overlays are not available here, so it ran in a copy of the project, and could write "
        "only there and in TMPDIR. Only with --network can it connect to anything.",
};
