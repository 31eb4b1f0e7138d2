/* Isolation by a mount namespace. Place number N keeps its changes in LAYER/N. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "act/experiment/process/keeper.h"
#include "act/experiment/sandbox/sandbox.h"
#include "base/files/files.h"
#include "base/text/strings.h"

/* Where the kernel does its own work for the overlays of one visit to the variant %s. */
#define WORK_FOLDER "%s-work"

static bool write_setting(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool written = file >= 0 && pw_write_all(file, text, strlen(text));
    if (file >= 0)
        close(file);
    return written;
}

/* We stay the same user, so the rights that the namespace gives end at the command's exec. */
static bool enter_user_namespace(void)
{
    char user[32];
    char group[32];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

static bool enter_namespaces(const void *state, pw_buffer *reply, pw_error *error)
{
    (void)reply;
    const pw_sandbox *sandbox = state;
    return ((!sandbox->needs_user_namespace || enter_user_namespace()) &&
            unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
            mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0) ||
           pw_fail_errno(error, "cannot make a mount namespace");
}

/* Paths are relative to the scratch folder, since an overlay may by now hide its full path. */
static bool mount_layer(const pw_visit *visit, size_t number, const char *lower_path, bool is_runs)
{
    const pw_sandbox *sandbox = visit->sandbox;
    const char *layer = is_runs ? visit->run : visit->variant;
    const pw_place *place = &sandbox->places.items[number];
    char *upper = pw_format("%s/%zu", layer, number);
    char *work = pw_format(WORK_FOLDER "/%s-%zu", visit->variant, layer, number);
    int lower = open(lower_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* `volatile` saves flushing the file system at the unmount, but also makes fsync free. */
    char *options =
        pw_format("lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,%sindex=off,"
                  "metacopy=off,%s",
                  lower, upper, work, is_runs && visit->keeps_flushes ? "" : "volatile,",
                  sandbox->needs_user_namespace ? "userxattr" : "redirect_dir=on");
    if (mkdir(upper, S_IRWXU) == 0)
        chmod(upper, place->mode);
    bool mounted = lower >= 0 && mkdir(work, S_IRWXU) == 0 &&
                   mount("overlay", place->path, "overlay", 0, options) == 0;
    if (lower >= 0)
        close(lower);
    free(options);
    free(work);
    free(upper);
    return mounted;
}

static bool mount_place(const pw_visit *visit, size_t number)
{
    const pw_place *place = &visit->sandbox->places.items[number];
    char *built = pw_format("%s/%zu", visit->variant, number);
    bool needs_variant = !visit->run || !pw_is_empty_folder(built);
    free(built);
    if (needs_variant && !mount_layer(visit, number, place->lower, false))
        return false;
    return !visit->run ||
           mount_layer(visit, number, needs_variant ? place->path : place->lower, true);
}

static bool make_writable(const char *mount_point)
{
    struct mount_attr change = {.attr_clr = MOUNT_ATTR_RDONLY};
    return mount_setattr(AT_FDCWD, mount_point, 0, &change, sizeof change) == 0;
}

static bool forbid_other_writes(const pw_sandbox *sandbox, const bool *is_mounted, pw_error *error)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &change, sizeof change) != 0)
        return pw_fail_errno(error, "cannot make the mounts read-only");
    make_writable("/proc"); /* Programs name their threads there. */
    for (size_t i = 0; i < sandbox->places.count; i++)
        if (is_mounted[i] && !make_writable(sandbox->places.items[i].path))
            return pw_fail_errno(error, "cannot write to the overlay on %s",
                                 sandbox->places.items[i].path);
    return true;
}

static bool enter(const pw_visit *visit, pw_error *error)
{
    const pw_sandbox *sandbox = visit->sandbox;
    if (!enter_namespaces(sandbox, NULL, error))
        return false;
    char work[NAME_MAX];
    snprintf(work, sizeof work, WORK_FOLDER, visit->variant);
    if (chdir(sandbox->scratch) != 0 || mkdir(work, S_IRWXU) != 0)
        return pw_fail_errno(error, "cannot use %s", sandbox->scratch);
    size_t last = sandbox->places.count - 1;
    bool *is_mounted = PW_NEW(bool, last + 1);
    for (size_t i = 0; i <= last; i++)
        is_mounted[i] = mount_place(visit, i);
    bool entered =
        (is_mounted[last] ||
         pw_fail_errno(error, "cannot cover %s with an overlay kept in %s (see TMPDIR)",
                       sandbox->places.items[last].path, pw_temporary_folder())) &&
        (sandbox->allows_network || (pw_leave_network(error) && pw_confine_signals(error))) &&
        forbid_other_writes(sandbox, is_mounted, error);
    free(is_mounted);
    return entered;
}

static void leave(const pw_visit *visit)
{
    char *work = pw_format("%s/" WORK_FOLDER, visit->sandbox->scratch, visit->variant);
    pw_remove_tree(work);
    free(work);
}

/* Makes in `upper` the folders that lead from a place down to `folder`, with their modes. */
static void mirror_folders(const char *upper, const pw_place *place, const char *folder)
{
    size_t start = strlen(place->path);
    for (const char *end = folder + start;; end = strchrnul(end + 1, '/')) {
        char *real = pw_strndup(folder, (size_t)(end - folder));
        char *mirror = pw_format("%s%s", upper, real + start);
        struct stat status;
        if (stat(real, &status) == 0 && mkdir(mirror, S_IRWXU) == 0)
            chmod(mirror, (status.st_mode & ALLPERMS) | S_IRWXU);
        free(mirror);
        free(real);
        if (!*end)
            return;
    }
}

/* Before its first write to a folder, an overlay copies that folder and those above it. In a user
 * namespace it cannot copy one that belongs to another user, so those are made beforehand. */
static bool fill_variant(const pw_sandbox *sandbox, const char *variant, pw_error *error)
{
    (void)error;
    for (size_t i = 0; sandbox->needs_user_namespace && i < sandbox->places.count; i++) {
        const pw_place *place = &sandbox->places.items[i];
        char *upper = pw_format("%s/%s/%zu", sandbox->scratch, variant, i);
        if (pw_is_within(place->path, sandbox->project))
            mirror_folders(upper, place, sandbox->project);
        PW_EACH (folder, &sandbox->wanted)
            if (pw_is_within(place->path, *folder))
                mirror_folders(upper, place, *folder);
        free(upper);
    }
    return true;
}

static void list_place(const pw_place *place, char *upper, pw_changed_files *changes)
{
    FTS *walk = fts_open((char *[]){upper, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        char *path = pw_format("%s%s", place->path, entry->fts_path + strlen(upper));
        if (entry->fts_info == FTS_D)
            chmod(entry->fts_path, S_IRWXU);
        else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            pw_note_change(changes, path, entry->fts_path, entry->fts_statp->st_mode);
        else if (entry->fts_info == FTS_DEFAULT && S_ISCHR(entry->fts_statp->st_mode))
            pw_note_removal(changes, path); /* An overlay marks a removal with a device. */
        free(path);
    }
    if (walk)
        fts_close(walk);
}

static void list_changes(const pw_visit *visit, pw_changed_files *changes)
{
    const pw_sandbox *sandbox = visit->sandbox;
    for (size_t i = 0; i < sandbox->places.count; i++) {
        char *upper = pw_format("%s/%s/%zu", sandbox->scratch, visit->run, i);
        list_place(&sandbox->places.items[i], upper, changes);
        free(upper);
    }
}

static bool rehearse(const void *state, pw_buffer *reply, pw_error *error)
{
    (void)reply;
    const pw_visit *visit = state;
    if (!pw_sandbox_enter(visit, error))
        return false;
    char *folder = pw_format("%s/perfwright-XXXXXX", visit->sandbox->project);
    bool works = mkdtemp(folder) || errno == EACCES ||
                 pw_fail_errno(error, "cannot write to an overlay on %s", visit->sandbox->project);
    free(folder);
    return works;
}

/* Without extended attributes an overlay is mounted all the same, but cannot make a removed folder
 * anew. */
static bool keeps_attributes(const pw_sandbox *sandbox, pw_error *error)
{
    const char *name = sandbox->needs_user_namespace ? "user.perfwright" : "trusted.perfwright";
    return setxattr(sandbox->scratch, name, "", 0, 0) == 0 ||
           pw_fail_errno(error, "cannot keep an overlay in %s (set TMPDIR to a local disk)",
                         pw_temporary_folder());
}

static bool prepare(pw_sandbox *sandbox, pw_error *error)
{
    /* Root needs no user namespace, and would lose its rights to others' files in one. */
    if (!keeps_attributes(sandbox, NULL) || !pw_keeper_run(enter_namespaces, sandbox, NULL, NULL)) {
        sandbox->needs_user_namespace = true;
        if (!pw_keeper_run(enter_namespaces, sandbox, NULL, error))
            return false;
    }
    pw_visit visit = {sandbox, "rehearsal", "rehearsal-run"};
    char *variant = pw_layer_path(sandbox, visit.variant);
    char *run = pw_layer_path(sandbox, visit.run);
    bool works = keeps_attributes(sandbox, error) && pw_choose_places(sandbox, error) &&
                 pw_make_folders(variant, error) && pw_make_folders(run, error) &&
                 fill_variant(sandbox, visit.variant, error) &&
                 pw_keeper_run(rehearse, &visit, NULL, error);
    leave(&visit);
    free(run);
    free(variant);
    return works;
}

const pw_isolation pw_overlay_isolation = {
    prepare,
    fill_variant,
    NULL,
    enter,
    leave,
    list_changes,
    .limits = "It ran in a sandbox, where the system's folders are read-only and some that belong "
              "to other users cannot be written. Only with --network can it reach the network or "
              "other programs, such as a database.",
    .allows_concurrent_visits = true,
};
