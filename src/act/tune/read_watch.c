/* Watches folders with inotify, for files that are closed after reading. */
#include "act/tune/read_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/containers/map.h"
#include "base/text/strings.h"

enum {
    MOST_FOLDERS = 2000, /* the user's other programs need watches too, and may have only 8,192 */
    MOST_ENTRIES_SEEN = 20000,
};

struct pw_read_watch {
    int descriptor;
    pw_path_list folders; /* by name */
    pw_map folder_of_watch;
};

static char *path_of(const char *base, const char *name)
{
    return name[0] == '/' ? pw_strdup(name) : pw_format("%s/%s", base, name);
}

/* A folder has one watch under all its names, so links cannot lead in circles. */
static void add_folder(pw_read_watch *watch, const char *path, const char *name)
{
    if (watch->folders.count == MOST_FOLDERS)
        return;
    int number = inotify_add_watch(watch->descriptor, path, IN_CLOSE_NOWRITE | IN_ONLYDIR);
    if (number < 0 || pw_map_find(&watch->folder_of_watch, (uint64_t)number))
        return;
    pw_map_put(&watch->folder_of_watch, (uint64_t)number, watch->folders.count);
    pw_array_push(&watch->folders, pw_strdup(name));
}

/* Returns how many entries the folder has. */
static size_t add_folders_in(pw_read_watch *watch, const char *base, const char *folder)
{
    char *path = path_of(base, folder);
    pw_path_list entries = {0};
    pw_list_folder(path, "", &entries, NULL);
    PW_EACH (entry, &entries) {
        char *name = path_of(folder, pw_base_name(*entry));
        add_folder(watch, *entry, name);
        free(name);
    }
    size_t count = entries.count;
    pw_path_list_free(&entries);
    free(path);
    return count;
}

pw_read_watch *pw_read_watch_create(const char *base, const pw_path_list *roots)
{
    pw_read_watch *watch = PW_NEW(pw_read_watch, 1);
    watch->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    PW_EACH (root, roots) {
        char *path = path_of(base, *root);
        add_folder(watch, path, *root);
        free(path);
    }
    for (size_t i = 0, seen = 0; i < watch->folders.count && seen < MOST_ENTRIES_SEEN; i++)
        seen += add_folders_in(watch, base, watch->folders.items[i]);
    return watch;
}

void pw_read_watch_take(pw_read_watch *watch, pw_path_list *names)
{
    _Alignas(struct inotify_event) char events[16 * 1024];
    for (ssize_t size; (size = read(watch->descriptor, events, sizeof events)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(events + at);
            const uint64_t *folder = pw_map_find(&watch->folder_of_watch, (uint64_t)event->wd);
            if (folder && event->mask == IN_CLOSE_NOWRITE)
                pw_array_push(names, path_of(watch->folders.items[*folder], event->name));
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

void pw_read_watch_destroy(pw_read_watch *watch)
{
    if (!watch)
        return;
    if (watch->descriptor >= 0)
        close(watch->descriptor);
    pw_path_list_free(&watch->folders);
    pw_map_free(&watch->folder_of_watch);
    free(watch);
}
