/* Moves code that uses GCC's OpenMP runtime to LLVM's, by rewriting its table of imports. Other
 * code is left alone, and so is code that libomp would break.
 *
 * The files that are loaded together share one fate, so that they share one runtime. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "inject/agent/api.h"
#include "inject/agent/link/next.h"
#include "inject/agent/link/redirect.h"
#include "inject/agent/openmp/guard/adapters.h"
#include "inject/agent/openmp/guard/calls.h"
#include "inject/agent/openmp/guard/stand_in.h"

typedef struct inspection {
    size_t file_count;
    size_t loads; /* since the process began */
    size_t first_new;
    pw_image libgomp; /* each has no name unless it is loaded */
    pw_image libomp;

    /* Of one walk over the new files. */
    size_t index;
    pw_image file;
    void (*visit)(struct inspection *state, const char *name, uint64_t slot);

    bool has_calls;
    const char *obstacle;
} inspection;

static pw_image image_of(const struct dl_phdr_info *info)
{
    return (pw_image){info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
}

/* Runtimes are known by what they define, since Python packages bring renamed copies, and some
 * distributions give libomp the name of libgomp. */
static int survey_file(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    inspection *state = data;
    state->file_count++;
    state->loads = info->dlpi_adds;
    pw_image file = image_of(info);
    if (!pw_image_symbol(&file, "GOMP_barrier"))
        return 0;
    if (!pw_image_symbol(&file, "__kmpc_fork_call"))
        state->libgomp = file;
    else if (!state->libomp.name)
        state->libomp = file;
    return 0;
}

static inspection survey(void)
{
    inspection state = {0};
    dl_iterate_phdr(survey_file, &state);
    return state;
}

/* Some libraries of Intel's leave it to the program to load their runtime. */
static bool is_built_for_libomp(const pw_image *file)
{
    return pw_image_needs(file, "libomp") || pw_image_needs(file, "libiomp") ||
           pw_image_import_slot(file, "__kmpc_fork_call") != 0;
}

static bool visit_reference(const char *name, uint64_t slot, void *data)
{
    inspection *state = data;
    if (pw_is_openmp_call(name) && pw_image_function(&state->libgomp, name) &&
        !pw_image_symbol(&state->file, name) && *(void *const *)pw_memory_at(slot) != NULL)
        state->visit(state, name, slot);
    return true;
}

static int visit_file(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    inspection *state = data;
    state->file = image_of(info);
    if (state->index++ >= state->first_new && !is_built_for_libomp(&state->file))
        pw_image_visit_references(&state->file, visit_reference, state);
    return 0;
}

/* Visits each call that a new file makes to libgomp. */
static void visit_calls(inspection *state, void (*visit)(inspection *, const char *, uint64_t))
{
    state->index = 0;
    state->visit = visit;
    dl_iterate_phdr(visit_file, state);
}

static void note_call(inspection *state, const char *name, uint64_t slot)
{
    (void)name, (void)slot;
    state->has_calls = true;
}

static void look_for_obstacle(inspection *state, const char *name, uint64_t slot)
{
    (void)slot;
    if (pw_openmp_call_needs_libgomp(name) || !pw_image_function(&state->libomp, name))
        state->obstacle = name;
}

static void move_call(inspection *state, const char *name, uint64_t slot)
{
    const void *function = pw_task_adapter(&state->libomp, name);
    function = function ? function : pw_loop_adapter(&state->libomp, name);
    pw_redirect(&state->file, slot, function ? function : pw_image_function(&state->libomp, name));
}

/* It stays outside the global scope, where it would hide a libomp that the program loads later. */
static pw_image load_libomp(void)
{
    static const char *const names[] = {PW_LIBOMP_NAMES};
    void *library = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    dlerror(); /* the program must not find an error that is not its own */
    pw_image libomp = survey().libomp;
    if (libomp.name)
        pw_prepare_stand_in(&libomp);
    return libomp;
}

static void warn_of(const char *obstacle)
{
    const pw_agent_api *agent = pw_agent_find();
    char message[512];
    snprintf(message, sizeof message, PW_GOMP_KEPT_WARNING, obstacle);
    if (agent)
        agent->warn(message);
}

/* The loader's lock is held whenever this runs. New files are at the end of the loader's list. */
__attribute__((constructor)) static void inspect_new_files(void)
{
    static size_t inspected_loads;
    static bool is_libgomp_kept; /* then later files may be called in its teams */
    if (pw_has_older_libc() || is_libgomp_kept)
        return;
    inspection state = survey();
    size_t new_count = state.loads - inspected_loads;
    inspected_loads = state.loads;
    state.first_new = state.file_count > new_count ? state.file_count - new_count : 0;
    if (state.libgomp.name)
        visit_calls(&state, note_call);
    if (state.has_calls && !state.libomp.name)
        state.libomp = load_libomp();
    if (!state.has_calls || !state.libomp.name)
        return;
    visit_calls(&state, look_for_obstacle);
    is_libgomp_kept = state.obstacle != NULL;
    if (is_libgomp_kept)
        warn_of(state.obstacle);
    else
        visit_calls(&state, move_call);
}

/* Every file's start-up code calls gprof's hook, if one exists, just before its constructors. So
 * this hears of each dlopen() in time. The agent starts even before libc, which is too early. */
__attribute__((visibility("default"))) void on_file_start(void) __asm__("__gmon_start__");

void on_file_start(void)
{
    if (environ)
        inspect_new_files();
}
