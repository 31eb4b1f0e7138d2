/* Finds the program's MPI library, and knows the binary interfaces of Open MPI and of MPICH, which
 * Intel MPI, MVAPICH and Cray MPICH share. */
#include <link.h>
#include <string.h>

#include "inject/agent/link/next.h"
#include "inject/agent/mpi/tracer.h"

enum {
    THREAD_MULTIPLE = 3
};

typedef struct open_mpi_status {
    int source;
    int tag;
    int error;
    int is_cancelled;
    size_t bytes;
} open_mpi_status;

typedef struct mpich_status {
    uint32_t low_bytes;
    uint32_t high_bytes_and_cancelled;
    int source;
    int tag;
    int error;
} mpich_status;

pw_mpi_library pw_mpi;

static struct {
    int (*Query_thread)(int *);
    int (*Type_size_x)(pw_word, int64_t *);
    int (*Comm_rank)(pw_word, int *);
    int (*Comm_size)(pw_word, int *);
    int (*Comm_test_inter)(pw_word, int *);
    int (*Comm_group)(pw_word, pw_word *);
    int (*Comm_remote_group)(pw_word, pw_word *);
    int (*Group_size)(pw_word, int *);
    int (*Group_translate_ranks)(pw_word, int, const int *, pw_word, int *);
    int (*Group_free)(pw_word *);
} library;

typedef PW_ARRAY(char *) path_list;

static int note_path(struct dl_phdr_info *object, size_t size, void *paths)
{
    (void)size;
    if (object->dlpi_name[0] != '\0')
        pw_array_push((path_list *)paths, pw_strdup(object->dlpi_name));
    return 0;
}

static const char *path_of(const void *address)
{
    Dl_info info;
    return address != NULL && dladdr(address, &info) ? info.dli_fname : "";
}

/* Looks in a loaded library and those that it needs. One that has the symbol stays loaded. */
static void *find_from(const char *path, const char *name)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = handle != NULL ? dlsym(handle, name) : NULL;
    if (symbol != NULL && strcmp(path_of(symbol), path_of(&library)) != 0)
        return symbol;
    if (handle != NULL)
        dlclose(handle);
    return NULL;
}

void *pw_mpi_find_symbol(const char *name)
{
    void *symbol = pw_find_next(name);
    if (symbol != NULL || pw_has_older_libc())
        return symbol;
    /* What dlopen() loaded with RTLD_LOCAL, as Python does, is beyond that search. */
    path_list paths = {0};
    dl_iterate_phdr(note_path, &paths);
    PW_EACH (path, &paths) {
        symbol = symbol != NULL ? symbol : find_from(*path, name);
        free(*path);
    }
    pw_array_free(&paths);
    dlerror(); /* the program must not find an error that is not its own */
    return symbol;
}

/* A program may hold its own copy of a library's variable, which is then the one in use. */
static pw_word find_variable(const char *path, const char *name)
{
    void *original = find_from(path, name);
    void *copy = original != NULL ? dlsym(RTLD_DEFAULT, name) : NULL;
    return (pw_word)(copy != NULL ? copy : original);
}

static bool find_interface(const char *path)
{
    pw_mpi = (pw_mpi_library){.is_open_mpi = true,
                              .handle_size = sizeof(pw_word),
                              .status_size = sizeof(open_mpi_status),
                              .world = find_variable(path, "ompi_mpi_comm_world"),
                              .no_communicator = find_variable(path, "ompi_mpi_comm_null"),
                              .in_place = 1};
    if (pw_mpi.world != 0)
        return true;
    pw_mpi = (pw_mpi_library){.handle_size = sizeof(int),
                              .status_size = sizeof(mpich_status),
                              .world = 0x44000000,
                              .no_communicator = 0x04000000,
                              .status_ignore = 1,
                              .in_place = UINTPTR_MAX};
    return find_from(path, "MPIR_Dup_fn") != NULL;
}

bool pw_mpi_recognise_library(void)
{
    const char *path = path_of(pw_mpi_find_symbol("PMPI_Init"));
#define FIND(name) (*(void **)&library.name = find_from(path, "PMPI_" #name))
    bool is_known = *path != '\0' && find_interface(path) && FIND(Query_thread) &&
                    FIND(Type_size_x) && FIND(Comm_rank) && FIND(Comm_size) &&
                    FIND(Comm_test_inter) && FIND(Comm_group) && FIND(Comm_remote_group) &&
                    FIND(Group_size) && FIND(Group_translate_ranks) && FIND(Group_free);
    dlerror();
    if (!is_known)
        return false;
    int level = THREAD_MULTIPLE;
    library.Query_thread(&level);
    pw_mpi.has_threads = level == THREAD_MULTIPLE;
    library.Comm_rank(pw_mpi.world, &pw_mpi.rank);
    return true;
}

pw_mpi_status pw_mpi_status_at(const void *statuses, size_t index)
{
    if (pw_mpi.is_open_mpi) {
        const open_mpi_status *status = (const open_mpi_status *)statuses + index;
        return (pw_mpi_status){status->source, status->tag, status->bytes, status->is_cancelled};
    }
    const mpich_status *status = (const mpich_status *)statuses + index;
    uint64_t high = status->high_bytes_and_cancelled;
    return (pw_mpi_status){status->source, status->tag, high >> 1 << 32 | status->low_bytes,
                           high & 1};
}

uint64_t pw_mpi_bytes_of(int64_t count, pw_word type)
{
    int64_t size = 0;
    if (count > 0)
        library.Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

int pw_mpi_size_of(pw_word communicator)
{
    int size = 0;
    library.Comm_size(communicator, &size);
    return size;
}

bool pw_mpi_is_intercommunicator(pw_word communicator)
{
    int is_inter = 0;
    library.Comm_test_inter(communicator, &is_inter);
    return is_inter;
}

int *pw_mpi_members_of(pw_word communicator, bool remote, int *count)
{
    pw_word group = 0;
    pw_word world = 0;
    (remote ? library.Comm_remote_group : library.Comm_group)(communicator, &group);
    library.Comm_group(pw_mpi.world, &world);
    library.Group_size(group, count);
    int *ranks = PW_NEW(int, (size_t)*count);
    int *members = PW_NEW(int, (size_t)*count);
    for (int i = 0; i < *count; i++)
        ranks[i] = i;
    library.Group_translate_ranks(group, *count, ranks, world, members);
    library.Group_free(&group);
    library.Group_free(&world);
    free(ranks);
    return members;
}
