/* Gives libomp an environment of its own, and keeps it from /dev/shm and from leak checkers. */
#include "inject/agent/openmp/guard/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/agent/link/redirect.h"

enum {
    MOST_SETTINGS = 128
};

static char *settings[MOST_SETTINGS + 1];
static size_t setting_count;

static const char *value_of(const char *entry, const char *name)
{
    size_t size = strlen(name);
    return strncmp(entry, name, size) == 0 && entry[size] == '=' ? entry + size + 1 : NULL;
}

/* Numbers of at least `least`, with one of `separators` or a blank between each two. */
static bool is_number_list(const char *text, long least, const char *separators)
{
    for (;;) {
        text += strspn(text, " \t");
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || strtol(text, NULL, 10) < least)
            return false;
        text += digits;
        size_t blanks = strspn(text, " \t");
        if (text[blanks] == '\0')
            return true;
        if (strchr(separators, text[blanks]) != NULL)
            text += blanks + 1;
        else if (strchr(separators, ' ') == NULL)
            return false;
    }
}

/* libgomp ignores a list that it cannot read, such as an empty one, where libomp aborts. */
static bool suits_libomp(const char *entry)
{
    const char *threads = value_of(entry, "OMP_NUM_THREADS");
    const char *cpus = value_of(entry, "GOMP_CPU_AFFINITY");
    if (threads || cpus)
        return threads ? is_number_list(threads, 1, ",") : is_number_list(cpus, 0, ",-: ");
    bool was_obeyed = value_of(entry, "OMP_DISPLAY_ENV") != NULL;
    const char *prefix = entry + (*entry == 'G');
    return !was_obeyed && (strncmp(prefix, "OMP_", 4) == 0 || strncmp(prefix, "KMP_", 4) == 0);
}

static void add_setting(const char *entry)
{
    char *copy = setting_count < MOST_SETTINGS ? strdup(entry) : NULL;
    if (copy)
        settings[setting_count++] = copy;
}

static void add_libgomp_defaults(void)
{
    if (!getenv("KMP_WARNINGS"))
        add_setting("KMP_WARNINGS=0");
    if (!getenv("OMP_SCHEDULE"))
        add_setting("OMP_SCHEDULE=dynamic,1");
    struct rlimit stack;
    if (getenv("OMP_STACKSIZE") || getrlimit(RLIMIT_STACK, &stack) != 0 ||
        stack.rlim_cur == RLIM_INFINITY)
        return;
    char entry[64];
    snprintf(entry, sizeof entry, "OMP_STACKSIZE=%luB", stack.rlim_cur);
    add_setting(entry);
}

/* Each libomp notes its presence in /dev/shm. It aborts if it cannot, or if another copy's note is
 * there, and a process that is killed or calls exec leaves the note behind. */
static int open_private_memory(const char *name, int flags, mode_t mode)
{
    (void)mode;
    if (flags & O_CREAT)
        return (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);
    errno = ENOENT;
    return -1;
}

__attribute__((weak, visibility("default"))) void
excuse_from_leak_check(void *block) __asm__("__lsan_ignore_object");

/* libomp has leaks, for which a sanitized program must not fail. */
static void *allocate_unchecked(size_t size)
{
    void *block = malloc(size);
    excuse_from_leak_check(block);
    return block;
}

static bool replace_import(const char *name, uint64_t slot, void *libomp)
{
    static char **own_environment = settings;
    if (strcmp(name, "environ") == 0)
        pw_redirect(libomp, slot, (const void *)&own_environment);
    else if (strcmp(name, "shm_open") == 0)
        pw_redirect(libomp, slot, (const void *)open_private_memory);
    else if (strcmp(name, "malloc") == 0 && excuse_from_leak_check != NULL)
        pw_redirect(libomp, slot, (const void *)allocate_unchecked);
    return true;
}

void pw_prepare_stand_in(const pw_image *libomp)
{
    /* libgomp reads the variables as it is loaded, so later changes must not count. */
    add_libgomp_defaults();
    for (char **entry = environ; *entry != NULL; entry++)
        if (suits_libomp(*entry))
            add_setting(*entry);
    pw_image_visit_imports(libomp, replace_import, (void *)libomp);
}
