/* Lists the files of the project around a source file. */
#include <fts.h>
#include <stdio.h>
#include <unistd.h>

#include "act/compiler/c/flags.h"
#include "base/files/files.h"
#include "base/text/strings.h"

enum {
    MOST_HEADERS_BETWEEN = 16
};

static bool holds_any(pw_arena *arena, const char *folder, const char *const *names)
{
    for (; *names; names++)
        if (access(pw_arena_format(arena, "%s/%s", folder, *names), F_OK) == 0)
            return true;
    return false;
}

/* The nearest folder above the file that is a checkout, or else the highest that has a build file.
 * NULL if there is neither. The home and temporary folders hold many projects, and are none. */
static const char *project_root(pw_arena *arena, const char *path)
{
    static const char *const checkouts[] = {".git", ".hg", ".svn", NULL};
    static const char *const build_files[] = {
        "Makefile",       "makefile",    "GNUmakefile", "configure",  "configure.ac",
        "CMakeLists.txt", "meson.build", "build.ninja", "SConstruct", NULL};
    const char *root = NULL;
    char *folder = pw_arena_strdup(arena, path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (pw_equal(folder, getenv("HOME")) || pw_equal(folder, pw_temporary_folder()))
            break;
        if (holds_any(arena, folder, checkouts))
            return folder;
        if (holds_any(arena, folder, build_files))
            root = pw_arena_strdup(arena, folder);
    }
    return root;
}

static bool is_linked(const char *name)
{
    static const char *const others[] = {"*.[sS]", "*.cu", NULL};
    pw_source_language language = pw_source_language_of(name);
    return language ? language != PW_SOURCE_HEADER : pw_matches_any(name, others);
}

static bool is_binary(const char *name)
{
    static const char *const kinds[] = {"*.[oa]", "*.so", "*.so.[0-9]*", NULL};
    return pw_matches_any(name, kinds);
}

static bool is_c_family(const char *name)
{
    pw_source_language language = pw_source_language_of(name);
    return language && language != PW_SOURCE_FORTRAN;
}

static void list_files(pw_arena *arena, const char *path, bool (*is_wanted)(const char *name),
                       pw_words *sources)
{
    const char *root = project_root(arena, path);
    char *start = root ? pw_strdup(root) : pw_folder_of(path);
    FTS *walk = fts_open((char *[]){start, NULL}, FTS_LOGICAL | FTS_XDEV | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_level > 0 && entry->fts_info == FTS_D && (!root || *entry->fts_name == '.'))
            fts_set(walk, entry, FTS_SKIP);
        else if (is_wanted(entry->fts_name))
            pw_array_push(sources, pw_named_path_in(arena, NULL, entry->fts_path));
    if (walk)
        fts_close(walk);
    free(start);
}

void pw_c_list_project(pw_arena *arena, const char *path, pw_words *sources)
{
    list_files(arena, path, is_linked, sources);
}

void pw_c_list_binaries(pw_arena *arena, const char *path, pw_words *binaries)
{
    list_files(arena, path, is_binary, binaries);
}

void pw_c_list_aliases(pw_arena *arena, const char *path, pw_words *aliases)
{
    pw_words files = {0};
    list_files(arena, path, is_linked, &files);
    PW_EACH (file, &files)
        if (!pw_equal(*file, path) && pw_is_same_source(arena, *file, path))
            pw_array_push(aliases, *file);
    pw_array_free(&files);
}

static bool includes(const char *path, const char *header)
{
    pw_buffer text = {0};
    bool is_found = false;
    pw_read_file(path, &text, NULL);
    for (char *rest = pw_buffer_text(&text), *line; !is_found && (line = strsep(&rest, "\n"));) {
        char name[1024];
        is_found = strstr(line, pw_base_name(header)) &&
                   sscanf(line, "%*[^\"<]%*c%1023[^\">]", name) == 1 && strchr(line, '#') &&
                   pw_equal(pw_base_name(name), pw_base_name(header));
    }
    pw_buffer_free(&text);
    return is_found;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void pw_c_list_includers(pw_arena *arena, const char *path, pw_words *includers)
{
    pw_words files = {0};
    pw_words included = {0};
    list_files(arena, path, is_c_family, &files);
    pw_array_sort(&files, by_name);
    pw_array_push(&included, path);
    for (size_t next = 0; next < PW_MIN(included.count, MOST_HEADERS_BETWEEN); next++) {
        PW_EACH (file, &files) {
            if (!*file || pw_equal(*file, path) || !includes(*file, included.items[next]))
                continue;
            pw_array_push(includers, *file);
            if (pw_source_language_of(*file) == PW_SOURCE_HEADER)
                pw_array_push(&included, *file);
            *file = NULL;
        }
    }
    pw_array_free(&included);
    pw_array_free(&files);
}

const char *pw_c_find_includer(pw_arena *arena, const char *header)
{
    pw_words includers = {0};
    const char *found = NULL;
    pw_c_list_includers(arena, header, &includers);
    PW_EACH (file, &includers)
        if (!found && pw_source_language_of(*file) == PW_SOURCE_CXX)
            found = *file;
    pw_array_free(&includers);
    return found;
}
