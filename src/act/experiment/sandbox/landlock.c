/* Forbids writes and signals with Landlock, which needs no privilege and no namespace. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "act/experiment/sandbox/sandbox.h"

enum {
    VERSION_WITH_RENAMES = 2, /* before it, no file can be moved to another folder */
    VERSION_WITH_TRUNCATION = 3,
    VERSION_WITH_SCOPES = 6,
    ACCESS_TRUNCATE = 1 << 14, /* these two are newer than the headers of Debian 12 */
    SCOPE_SIGNAL = 1 << 1,
    ACCESS_CHANGE = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                    LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                    LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
                    LANDLOCK_ACCESS_FS_REFER,
};

/* The kernel's struct landlock_ruleset_attr. Older kernels accept it if what they lack is zero. */
typedef struct restrictions {
    uint64_t file_access;
    uint64_t network_access;
    uint64_t scopes;
} restrictions;

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

static bool allow(int rules, const char *path, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd < 0)
        return false;
    bool added = syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return added;
}

/* Such as /dev/null and GPUs. All of /dev would take in the files of /dev/shm. */
static void allow_devices(int rules)
{
    glob_t found = {0};
    glob("/dev/{*,dri/*,infiniband/*}", GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) == 0 && S_ISCHR(status.st_mode))
            allow(rules, found.gl_pathv[i], LANDLOCK_ACCESS_FS_WRITE_FILE);
    }
    globfree(&found);
    allow(rules, "/dev/pts", LANDLOCK_ACCESS_FS_WRITE_FILE);
    allow(rules, "/proc", LANDLOCK_ACCESS_FS_WRITE_FILE);
}

bool pw_confine_writes(const char *folder, bool is_offline, pw_error *error)
{
    long version = landlock_version();
    if (version < 0)
        return pw_fail_errno(error, "cannot use Landlock");
    if (version < VERSION_WITH_RENAMES)
        return pw_fail(error, PW_ERROR_UNSUPPORTED, "this kernel's Landlock is too old");
    restrictions guarded = {
        ACCESS_CHANGE | (version >= VERSION_WITH_TRUNCATION ? ACCESS_TRUNCATE : 0),
        .scopes = is_offline && version >= VERSION_WITH_SCOPES ? SCOPE_SIGNAL : 0};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &guarded, sizeof guarded, 0);
    if (rules < 0)
        return pw_fail_errno(error, "cannot use Landlock");
    allow_devices(rules);
    bool confined = (allow(rules, folder, guarded.file_access) &&
                     prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                     syscall(SYS_landlock_restrict_self, rules, 0) == 0) ||
                    pw_fail_errno(error, "cannot use Landlock");
    close(rules);
    return confined;
}

bool pw_confine_signals(pw_error *error)
{
    if (landlock_version() < VERSION_WITH_SCOPES)
        return true;
    restrictions guarded = {.scopes = SCOPE_SIGNAL};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &guarded, sizeof guarded, 0);
    if (rules < 0)
        return pw_fail_errno(error, "cannot use Landlock");
    bool confined = syscall(SYS_landlock_restrict_self, rules, 0) == 0 ||
                    pw_fail_errno(error, "cannot use Landlock");
    close(rules);
    return confined;
}
