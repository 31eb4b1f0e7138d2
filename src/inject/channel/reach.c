/* Looks at a program's file, and at the user, root and IPC namespace that it would have. Files are
 * read by bare system calls, since libc's wrappers can act on a pending cancellation. */
#include "inject/channel/reach.h"

#include "inject/channel/hazards.h"
#include "inject/unwind/image.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Both are the kernel's own limits. */
enum {
    MOST_NESTED_SCRIPTS = 5,
    FIRST_LINE_BYTES = 256,
};

/* Below these, a program would miss the timer and the megabyte that each of its threads is given.
 */
enum {
    LEAST_PENDING_SIGNALS = 256,
    LEAST_DATA_BYTES = 128 << 20,
};

typedef union file_start {
    Elf64_Ehdr elf;
    char text[FIRST_LINE_BYTES + 1];
} file_start;

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, file, bytes, size, offset) > 0;
}

static uint64_t loader_identity(const struct stat *status)
{
    return (uint64_t)status->st_mtime << 32 ^ (uint64_t)status->st_size;
}

uint64_t pw_loader_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? loader_identity(&status) : 0;
}

static uint64_t file_identity(const struct stat *status)
{
    return pw_identity_mix_bytes(status->st_ino, &status->st_ctim, sizeof status->st_ctim);
}

static bool has_library_name(int file, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry;
    for (uint64_t at = 0;
         at < dynamic->p_filesz && read_at(file, &entry, sizeof entry, dynamic->p_offset + at);
         at += sizeof entry)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

/* The agent needs the C library that it was built for, and that comes with the loader. */
static pw_reach reach_of_elf(pw_channel_shared *channel, int file, const struct stat *status,
                             const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
        return PW_REACH_NONE;
    char loader[FIRST_LINE_BYTES + 1] = "";
    bool is_loader = false; /* which is run by its name, with the program as an argument */
    for (size_t i = 0; i < header->e_phnum && loader[0] == '\0'; i++) {
        Elf64_Phdr segment = {0};
        read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
        if (segment.p_type == PT_INTERP)
            read_at(file, loader, FIRST_LINE_BYTES, segment.p_offset);
        else if (segment.p_type == PT_DYNAMIC)
            is_loader = has_library_name(file, &segment);
    }
    if (loader[0] != '\0')
        return pw_loader_identity(loader) == channel->settings.loader ? PW_REACH_INSIDE
                                                                      : PW_REACH_NONE;
    if (is_loader && loader_identity(status) != channel->settings.loader)
        return PW_REACH_NONE;
    return pw_file_may_change_root(channel, file_identity(status), file, "") ? PW_REACH_NONE
                                                                             : PW_REACH_THROUGH;
}

static bool changes_identity(const struct stat *program)
{
    return ((program->st_mode & S_ISUID) != 0 && program->st_uid != getuid()) ||
           ((program->st_mode & S_ISGID) != 0 && program->st_gid != getgid());
}

/* The channel belongs to one user in one IPC namespace, and the agent's file to one root. */
static bool has_left_recorder(const pw_channel_settings *settings)
{
    struct shmid_ds channel;
    return shmctl(settings->segment, IPC_STAT, &channel) != 0 ||
           channel.shm_segsz != sizeof(pw_channel_shared) || channel.shm_perm.uid != geteuid() ||
           access(settings->agent_path, R_OK) != 0;
}

bool pw_is_tight_limit(int resource, uint64_t limit)
{
    /* With a limit of 0 there is nothing to take, and some sandboxes give that for no limit. */
    return limit > 0 && ((resource == RLIMIT_SIGPENDING && limit < LEAST_PENDING_SIGNALS) ||
                         (resource == RLIMIT_DATA && limit < LEAST_DATA_BYTES));
}

bool pw_has_tight_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && pw_is_tight_limit(resource, limit.rlim_cur);
}

static pw_reach reach_of(pw_channel_shared *channel, int folder, const char *path, int scripts_left)
{
    struct stat status;
    if (fstatat(folder, path, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode))
        return PW_REACH_INSIDE;
    if (changes_identity(&status) || has_left_recorder(&channel->settings) ||
        !pw_channel_fits_address_space() || pw_has_tight_limit(RLIMIT_DATA))
        return PW_REACH_NONE;
    int file = *path ? (int)syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC) : folder;
    file_start start = {.text = ""};
    pw_reach reach = PW_REACH_INSIDE;
    if (!read_at(file, start.text, FIRST_LINE_BYTES, 0))
        reach = PW_REACH_NONE;
    else if (memcmp(start.text, ELFMAG, SELFMAG) == 0)
        reach = reach_of_elf(channel, file, &status, &start.elf);
    if (*path && file >= 0)
        syscall(SYS_close, file);
    if (scripts_left == 0 || strncmp(start.text, "#!", 2) != 0)
        return reach;
    char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return reach_of(channel, AT_FDCWD, interpreter, scripts_left - 1);
}

pw_reach pw_reach_of(pw_channel_shared *channel, int folder, const char *path)
{
    return reach_of(channel, folder, path, MOST_NESTED_SCRIPTS);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

pw_reach pw_reach_on_path(pw_channel_shared *channel, const char *name)
{
    if (strchr(name, '/'))
        return pw_reach_of(channel, AT_FDCWD, name);
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        size_t size = strcspn(folder, ":");
        if (size + strlen(name) < PATH_MAX) {
            char path[size + strlen(name) + 2];
            stpcpy(stpcpy(mempcpy(path, folder, size), size > 0 ? "/" : ""), name);
            if (is_program(path))
                return pw_reach_of(channel, AT_FDCWD, path);
        }
        folder += size;
        if (*folder == '\0')
            return PW_REACH_INSIDE;
    }
}
