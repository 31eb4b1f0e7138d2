/* The files that make up the program being tuned. */
#include "act/tune/program_files.h"

#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "act/tune/variables.h"
#include "base/files/protected_files.h"
#include "base/files/same_file.h"
#include "base/system/clock.h"
#include "base/system/process.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"

enum {
    MOST_ENTRIES_SEEN = 20000,    /* in folders, nearest first */
    LARGEST_FILE_READ = 16 << 20, /* a larger one is known by its size and date */
    MOST_VALUES_FOLLOWED = 64,
};

static const char CODE_NAMES[] =
    "@(*.@(c|h|cc|cpp|cxx|hh|hpp|hxx|inc|inl|cu|cuh|cl|hip|f|for|f77|f90|f95|f03|f08|s|asm|rs|go|"
    "zig|java|kt|scala|cs|swift|py|pyx|js|mjs|ts|rb|pl|lua|jl|r|php|sh|bash|mk|cmake)|makefile|"
    "gnumakefile|cmakelists.txt|meson.build|cargo.toml|go.mod)";
static const char LIBRARY_NAMES[] = "*.@(so|so.*|jar)";
static const char RESULT_NAMES[] = "*.@(pwr|best.yaml)";
static const char OTHER_PEOPLES_FOLDERS[] = "@(node_modules|site-packages|CMakeFiles)";

/* What a survey has yet to look through. */
typedef struct survey {
    pw_program_files *program;
    pw_intern_table folders; /* by name, in the order of the visits */
    pw_path_list variables;
    pw_path_list watched; /* the folders in which trials may read */
    bool is_in_run_command;
} survey;

static bool has_name(const char *path, const char *pattern)
{
    return pw_matches_any_case(pattern, pw_base_name(path));
}

/* For the caller to free; NULL for a program that is not on PATH. */
static char *locate(const pw_program_files *program, const char *name)
{
    if (!strchr(name, '/') && !pw_equal(name, "."))
        return pw_find_program(name);
    return name[0] == '/' ? pw_strdup(name) : pw_format("%s/%s", program->spec->folder, name);
}

/* The status of a file that does not exist is all zero. */
static struct stat status_of(const pw_program_files *program, const char *name)
{
    struct stat status;
    char *path = locate(program, name);
    if (!path || stat(path, &status) != 0)
        status = (struct stat){0};
    free(path);
    return status;
}

/* Of the names in it. */
static const char *digest_of_folder(pw_program_files *program, const char *name)
{
    char *path = locate(program, name);
    pw_path_list entries = {0};
    pw_list_folder(path, "", &entries, NULL);
    uint64_t mark = 0;
    PW_EACH (entry, &entries)
        mark = crc32_z(mark, (const Bytef *)pw_base_name(*entry), strlen(pw_base_name(*entry)) + 1);
    pw_path_list_free(&entries);
    free(path);
    return pw_arena_format(&program->storage, "folder-%" PRIx64, mark);
}

static const char *digest_of(pw_program_files *program, const char *name)
{
    if (name[0] == '$')
        return pw_digest_variables(name, &program->storage);
    struct stat status = status_of(program, name);
    if (S_ISDIR(status.st_mode))
        return digest_of_folder(program, name);
    if (!S_ISREG(status.st_mode))
        return "absent";
    char *path = locate(program, name);
    pw_buffer contents = {0};
    bool is_read = status.st_size <= LARGEST_FILE_READ && pw_read_file(path, &contents, NULL);
    uint64_t mark =
        is_read ? crc32_z(0, (const Bytef *)contents.bytes, contents.size)
                : (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    pw_buffer_free(&contents);
    free(path);
    return pw_arena_format(&program->storage, "%jd-%" PRIx64, (intmax_t)status.st_size, mark);
}

static pw_program_file *add_file(pw_program_files *program, const char *name)
{
    bool added;
    uint32_t number = pw_intern_bytes(&program->names, name, strlen(name), &added);
    if (added)
        pw_array_push(&program->files,
                      (pw_program_file){.name = pw_intern_text(&program->names, number),
                                        .digest = digest_of(program, name),
                                        .is_code = has_name(name, CODE_NAMES),
                                        .changed = status_of(program, name).st_ctim});
    return &program->files.items[number];
}

/* Whether the folder is mostly about other things than the program, as /tmp and the home are. */
static bool is_shared(const pw_program_files *program, const char *folder)
{
    char *path = locate(program, folder);
    const char *home = getenv("HOME");
    bool is_shared = (status_of(program, folder).st_mode & S_ISVTX) || pw_is_same_file(path, "/") ||
                     (home && pw_is_same_file(path, home));
    free(path);
    return is_shared;
}

/* The run may read all that is in a folder that it is given, so a new file there is a change. */
static void add_named_folder(survey *state, const char *name)
{
    if (name[0] != '/')
        pw_intern(&state->folders, name);
    char *path = locate(state->program, name);
    if (!pw_is_same_file(path, state->program->spec->folder) && !is_shared(state->program, name)) {
        pw_array_push(&state->watched, pw_strdup(name));
        if (state->is_in_run_command)
            add_file(state->program, name);
    }
    free(path);
}

static void add_variables_of_script(survey *state, const char *path)
{
    pw_buffer script = {0};
    if (has_name(path, "*.@(sh|bash)") && pw_read_file(path, &script, NULL))
        pw_list_variables_in(pw_buffer_text(&script), &state->variables);
    pw_buffer_free(&script);
}

static void add_named_file(survey *state, const char *word)
{
    bool is_placed = word[0] == '/' || pw_starts_with(word, "./");
    char *name = pw_format("%s%s", is_placed ? "" : "./", word);
    mode_t mode = status_of(state->program, name).st_mode;
    bool is_system = pw_starts_with(name, "/proc/") || pw_starts_with(name, "/sys/") ||
                     pw_starts_with(name, "/dev/");
    if (S_ISREG(mode) && !is_system) {
        char *path = locate(state->program, name);
        pw_protect_file(path);
        add_variables_of_script(state, path);
        free(path);
        char *folder = pw_folder_of(name);
        if (add_file(state->program, name)->is_code)
            pw_intern(&state->folders, folder);
        if (!is_shared(state->program, folder))
            pw_array_push(&state->watched, pw_strdup(folder));
        free(folder);
    } else if (S_ISDIR(mode) && !is_system) {
        add_named_folder(state, name);
    }
    free(name);
}

/* A pattern for a shell, such as data/day-*.csv, stands for its folder. */
static void cut_to_folder_of_pattern(char *word)
{
    char *wildcard = strpbrk(word, "*?");
    char *slash = wildcard ? memrchr(word, '/', (size_t)(wildcard - word)) : NULL;
    if (slash)
        *slash = '\0';
}

/* A word may hold files as in --input=FILE or -IFOLDER, or be a script for a shell. */
static void add_word(survey *state, const char *word)
{
    add_named_file(state, word);
    pw_list_variables_in(word, &state->variables);
    char *copy = pw_strdup(word);
    for (char *rest = copy; rest;) {
        char *part = strsep(&rest, "=,: \t\n<;&|()'\"");
        cut_to_folder_of_pattern(part);
        add_named_file(state, pw_starts_with(part, "-I") ? part + strlen("-I") : part);
    }
    free(copy);
}

static void add_command(survey *state, const pw_template *command, const pw_level *levels)
{
    pw_path_list words = {0};
    pw_template_expand(command, &state->program->spec->space, levels, &words);
    const char *first = words.items[0];
    if (first && S_ISREG(status_of(state->program, first).st_mode) && !strchr(first, '/'))
        add_file(state->program, first);
    state->is_in_run_command = command == &state->program->spec->run;
    for (char **word = words.items; *word; word++)
        add_word(state, *word);
    pw_path_list_free(&words);
}

static void add_commands(survey *state, const pw_level *levels)
{
    const pw_spec *spec = state->program->spec;
    PW_EACH (command, &spec->build)
        add_command(state, command, levels);
    add_command(state, &spec->run, levels);
    add_command(state, &spec->check, levels);
    add_command(state, &spec->environment, levels);
}

/* Returns how many entries the folder has. Links to folders are not followed. */
static size_t add_folder(survey *state, const char *folder)
{
    char *path = folder[0] == '/' ? pw_strdup(folder)
                                  : pw_format("%s/%s", state->program->spec->folder, folder);
    pw_path_list entries = {0};
    pw_list_folder(path, "", &entries, NULL);
    PW_EACH (entry, &entries) {
        char *name =
            pw_format("%s%s%s", folder, pw_ends_with(folder, "/") ? "" : "/", pw_base_name(*entry));
        struct stat status;
        if (lstat(*entry, &status) == 0 && S_ISDIR(status.st_mode)) {
            if (!has_name(name, OTHER_PEOPLES_FOLDERS))
                pw_intern(&state->folders, name);
        } else if (pw_is_regular_file(*entry) && !pw_ends_with(name, ".pwr") &&
                   !pw_ends_with(name, ".yaml") &&
                   (has_name(name, CODE_NAMES) || has_name(name, LIBRARY_NAMES) ||
                    access(*entry, X_OK) == 0)) {
            add_file(state->program, name);
        }
        free(name);
    }
    size_t count = entries.count;
    pw_path_list_free(&entries);
    free(path);
    return count;
}

/* Programs, libraries and modules are found through PATH, LD_LIBRARY_PATH, PYTHONPATH and others.
 */
static void add_search_paths(survey *state)
{
    for (char **variable = environ; *variable; variable++) {
        char *copy = pw_strdup(*variable);
        char *rest = copy;
        bool is_search_path = pw_ends_with(strsep(&rest, "="), "PATH");
        for (const char *folder; is_search_path && (folder = strsep(&rest, ":"));)
            if (folder[0] == '/' && !is_shared(state->program, folder))
                pw_array_push(&state->watched, pw_strdup(folder));
        free(copy);
    }
}

static void start_watching(survey *state)
{
    pw_program_files *program = state->program;
    if (!is_shared(program, "./.."))
        pw_array_push(&state->watched, pw_strdup(".."));
    add_search_paths(state);
    program->watch = pw_read_watch_create(program->spec->folder, &state->watched);
}

void pw_program_files_survey(pw_program_files *program)
{
    survey state = {program};
    program->start_ns = pw_clock_ns(CLOCK_REALTIME);
    pw_intern(&state.folders, ".");
    pw_array_push(&state.watched, pw_strdup("."));
    const pw_space *space = &program->spec->space;
    pw_level levels[PW_PARAMETER_LIMIT];
    pw_space_baseline(space, levels);
    add_commands(&state, levels);
    /* A text value may choose the program or its input. */
    for (size_t i = 0; i < space->parameters.count; i++) {
        const pw_parameter *parameter = &space->parameters.items[i];
        pw_level count = parameter->kind == PW_PARAMETER_TEXT ? parameter->count : 0;
        for (levels[i] = 0; levels[i] < PW_MIN(count, MOST_VALUES_FOLLOWED); levels[i]++)
            add_commands(&state, levels);
        levels[i] = parameter->baseline;
    }
    size_t seen = 0;
    for (uint32_t i = 0; i < pw_intern_count(&state.folders) && seen < MOST_ENTRIES_SEEN; i++)
        seen += add_folder(&state, pw_intern_text(&state.folders, i));
    pw_list_runtime_variables(&state.variables);
    PW_EACH (name, &state.variables)
        add_file(program, *name);
    pw_path_list_free(&state.variables);
    start_watching(&state);
    pw_path_list_free(&state.watched);
    pw_intern_free(&state.folders);
}

typedef struct comparison {
    pw_program_files *program;
    PW_ARRAY(const char *) digests; /* as they were, by file; NULL for one that was not watched */
} comparison;

static bool take_earlier_file(const pw_result_row *row, void *data)
{
    comparison *state = data;
    pw_program_files *program = state->program;
    pw_short_text scratch;
    pw_program_file *file =
        add_file(program, pw_value_text(pw_attributes_find(row->cells, "file"), &scratch));
    const char *digest = pw_value_text(pw_attributes_find(row->cells, "digest"), &scratch);
    pw_array_resize(&state->digests, program->files.count);
    state->digests.items[file - program->files.items] = pw_arena_strdup(&program->storage, digest);
    if (!*digest)
        file->digest = NULL;
    return true;
}

/* For a run that lists no files. */
static const char *find_newer_file(const pw_program_files *program, const char *run_path)
{
    struct stat run;
    if (stat(run_path, &run) != 0)
        return NULL;
    PW_EACH (file, &program->files)
        if (status_of(program, file->name).st_mtime > run.st_mtime)
            return file->name;
    return NULL;
}

const char *pw_program_files_find_change(pw_program_files *program, pw_run *earlier)
{
    comparison state = {program};
    pw_run_visit_results(earlier, PW_RESULT_PROGRAM, take_earlier_file, &state, NULL);
    const char *changed =
        state.digests.count ? NULL : find_newer_file(program, pw_run_about(earlier)->path);
    for (size_t i = 0; !changed && i < state.digests.count; i++) {
        const pw_program_file *file = &program->files.items[i];
        if (file->digest && state.digests.items[i] &&
            !pw_equal(file->digest, state.digests.items[i]))
            changed = file->name;
    }
    pw_array_free(&state.digests);
    return changed;
}

static bool was_written(const pw_program_files *program, const pw_program_file *file)
{
    struct timespec now = status_of(program, file->name).st_ctim;
    return now.tv_sec != file->changed.tv_sec || now.tv_nsec != file->changed.tv_nsec;
}

/* Python reads a module's cached form, and only looks at the date of its source. For the caller to
 * free. */
static char *source_of(const char *name)
{
    const char *cache = strstr(name, "/__pycache__/");
    if (!cache)
        return pw_strdup(name);
    const char *module = pw_base_name(name);
    return pw_format("%.*s/%.*s.py", (int)(cache - name), name, (int)strcspn(module, "."), module);
}

/* A program that was found on PATH goes by its bare name, so that another in its place counts. */
static const char *name_to_keep(const char *name, const char *path)
{
    char *on_path = name[0] == '/' ? pw_find_program(pw_base_name(name)) : NULL;
    bool is_on_path = on_path && pw_is_same_file(on_path, path);
    free(on_path);
    return is_on_path ? pw_base_name(name) : name;
}

static void add_read_file(pw_program_files *program, const char *name)
{
    char *path = locate(program, name);
    bool is_spec = program->spec->path && pw_is_same_file(path, program->spec->path);
    if (!is_spec && !has_name(name, RESULT_NAMES) && pw_is_regular_file(path)) {
        pw_program_file *file = add_file(program, name_to_keep(name, path));
        if (file->changed.tv_sec * INT64_C(1000000000) + file->changed.tv_nsec > program->start_ns)
            file->digest = NULL;
        else
            pw_protect_file(path);
    }
    free(path);
}

/* The user's other programs read files too. So after the first trial, a file counts only once it
 * has been read during two. */
static void add_read_files(pw_program_files *program)
{
    pw_path_list names = {0};
    pw_read_watch_take(program->watch, &names);
    uint32_t earlier_count = pw_intern_count(&program->read_once);
    PW_EACH (each, &names) {
        char *name = source_of(*each);
        bool is_new = pw_intern_find(&program->names, name) == PW_NOT_INTERNED;
        if (is_new && (!program->has_run || pw_intern(&program->read_once, name) < earlier_count))
            add_read_file(program, name);
        free(name);
    }
    pw_path_list_free(&names);
}

/* A later row for a file overrides an earlier one. */
void pw_program_files_save(pw_program_files *program, pw_writer *writer)
{
    add_read_files(program);
    PW_EACH (file, &program->files) {
        bool may_be_output = !program->has_run || !file->is_code;
        if (file->digest && may_be_output && was_written(program, file)) {
            file->digest = NULL;
            file->is_saved = false;
        }
        pw_attribute cells[] = {{"file", pw_text_value(file->name)},
                                {"digest", pw_text_value(file->digest)}};
        if (!file->is_saved)
            pw_writer_result_row(writer, PW_RESULT_PROGRAM,
                                 (pw_attributes){cells, PW_COUNT_OF(cells)});
        file->is_saved = true;
    }
    program->has_run = true;
}

void pw_program_files_free(pw_program_files *program)
{
    pw_read_watch_destroy(program->watch);
    pw_intern_free(&program->read_once);
    pw_intern_free(&program->names);
    pw_array_free(&program->files);
    pw_arena_free(&program->storage);
}
