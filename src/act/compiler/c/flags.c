/* Finds the compiler's call, and keeps the flags that bear on what the text means. */
#include "act/compiler/c/flags.h"

#include <clang-c/CXCompilationDatabase.h>
#include <limits.h>
#include <unistd.h>

#include "base/files/files.h"
#include "base/files/protected_files.h"
#include "base/system/process.h"
#include "base/text/escape.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"

enum {
    DEEPEST_RESPONSE_FILE = 8
};

bool pw_matches_any(const char *word, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (pw_matches(*patterns, word))
            return true;
    return false;
}

const char *pw_real_path_in(pw_arena *arena, const char *folder, const char *path)
{
    char real[PATH_MAX];
    if (folder && *path != '/')
        path = pw_arena_format(arena, "%s/%s", folder, path);
    return pw_arena_strdup(arena, realpath(path, real) ? real : path);
}

const char *pw_named_path_in(pw_arena *arena, const char *folder, const char *path)
{
    char *parent = pw_folder_of(path);
    const char *real = pw_real_path_in(arena, folder, parent);
    free(parent);
    return pw_arena_format(arena, "%s/%s", pw_equal(real, "/") ? "" : real, pw_base_name(path));
}

bool pw_is_same_source(pw_arena *arena, const char *one, const char *other)
{
    return pw_equal(pw_real_path_in(arena, NULL, one), pw_real_path_in(arena, NULL, other));
}

static void note_input(pw_c_flags *flags, pw_arena *arena, const char *word)
{
    const char *named = pw_named_path_in(arena, flags->folder, word);
    if (pw_is_same_source(arena, named, flags->path))
        flags->path = named;
}

/* Where some words come from. */
typedef struct origin {
    bool is_trusted; /* the user gave them, or the build that the user asked for */
    int depth;       /* of response files */
} origin;

static const char *const kept_with_value[] = {
    "-[IDUJ]", "-include",  "-imacros",  "-isystem", "-iquote",       "-idirafter", "-iprefix",
    "-specs",  "-isysroot", "--sysroot", "-target",  "-iwithprefix*", NULL};

static void add_flags(pw_c_flags *flags, pw_arena *arena, const char *const *words, origin from);

static void add_response_file(pw_c_flags *flags, pw_arena *arena, const char *name, origin from)
{
    pw_buffer text = {0};
    if (from.depth++ < DEEPEST_RESPONSE_FILE &&
        pw_read_file(pw_real_path_in(arena, flags->folder, name), &text, NULL))
        add_flags(flags, arena, pw_split_shell_words(arena, pw_buffer_text(&text)), from);
    else
        flags->knows_flags = false;
    pw_buffer_free(&text);
}

/* The file is read without a flag that may matter, so its flags are no longer known. */
static void pass_over(pw_c_flags *flags, const char *flag)
{
    flags->knows_flags = false;
    flags->unused_flag = flag;
}

/* `value` is NULL for a flag of one word. */
static void keep_flag(pw_c_flags *flags, const char *flag, const char *value, origin from)
{
    if (!from.is_trusted && !pw_is_harmless_flag(flag, value)) {
        pass_over(flags, flag);
        return;
    }
    pw_array_push(&flags->given, flag);
    if (value)
        pw_array_push(&flags->given, value);
}

/* Takes what follows `-Wp,`. Its macros are defined after all others, so they stay in that form. */
static void add_preprocessor_flags(pw_c_flags *flags, pw_arena *arena, const char *list,
                                   origin from)
{
    char *rest = pw_arena_strdup(arena, list);
    for (const char *flag; (flag = strsep(&rest, ","));) {
        if (rest && pw_matches_any(flag, kept_with_value))
            flag = pw_arena_format(arena, "%s%s", flag, strsep(&rest, ","));
        if (pw_matches("-[DUI]?*", flag))
            keep_flag(flags, pw_arena_format(arena, "-Wp,%s", flag), NULL, from);
        else if (*flag == '-')
            add_flags(flags, arena, (const char *const[]){flag, NULL}, from);
    }
}

/* Whether a flag that is not kept is known to leave the meaning of the text alone. */
static bool is_irrelevant(const char *word)
{
    static const char *const irrelevant[] = {"-[cCEHpPrsSvw]",
                                             "-[fglLMoQRx]*",
                                             "--",
                                             "-pg",
                                             "-cpp=*",
                                             "-pipe",
                                             "-pedantic*",
                                             "-pie",
                                             "-no-pie",
                                             "-shared*",
                                             "-static*",
                                             "-rdynamic",
                                             "-nostdlib",
                                             "-nostartfiles",
                                             "-nodefaultlibs",
                                             "-save-temps*",
                                             "-no-canonical-prefixes",
                                             "--param=*",
                                             "--coverage",
                                             "--driver-mode=*",
                                             "-Xclang",
                                             "-Xpreprocessor",
                                             "-include-pch",
                                             "-dumpbase*",
                                             "-dumpdir",
                                             "-[zuT]",
                                             NULL};
    return pw_matches_any(word, irrelevant);
}

/* Flags that name the inputs, write files or load plug-ins are left out. */
static void add_flags(pw_c_flags *flags, pw_arena *arena, const char *const *words, origin from)
{
    static const char *const dropped_with_value[] = {"-[oxLl]",    "-M[FTQJ]",    "-mllvm",
                                                     "--param",    "-Xlinker",    "-Xassembler",
                                                     "-imultilib", "-imultiarch", NULL};
    static const char *const kept[] = {
        "-[IDUOfim]*", "-std=*",     "--std=*",  "-ansi",    "-nostdinc",  "-undef",
        "--sysroot=*", "--target=*", "-specs=*", "-pthread", "-trigraphs", "-qopenmp",
        "-stdlib=*",   "-J*",        "-cpp",     "-nocpp",   NULL};
    static const char *const dropped[] = {"-f*plugin*",
                                          "-fdump*",
                                          "-f*time-*",
                                          "-fopt-info*",
                                          "-f*profile*",
                                          "-f*module*",
                                          "-fsave-*",
                                          "-fdeps-*",
                                          "-fpch-*",
                                          "-fdiagnostics*",
                                          "-fpreprocessed",
                                          "-fdirectives-*",
                                          "-f*-only",
                                          "-include-pch",
                                          "-fproc-stat*",
                                          "-fuse-ld=*",
                                          "-f*-map=*",
                                          "-fcompare-debug*",
                                          "-frandom-seed=*",
                                          "-fcrash-*",
                                          "-fpre-include=*",
                                          "-fc-prototypes*",
                                          NULL};
    for (; *words; words++) {
        const char *word = *words;
        if (*word == '@') {
            add_response_file(flags, arena, word + 1, from);
        } else if (pw_starts_with(word, "-Wp,")) {
            add_preprocessor_flags(flags, arena, word + strlen("-Wp,"), from);
        } else if (pw_starts_with(word, "-W")) {
            pw_array_push(&flags->warnings,
                          word + strlen(pw_starts_with(word, "-Werror=") ? "-Werror=" : "-W"));
        } else if (pw_matches_any(word, dropped_with_value) && words[1]) {
            if (pw_equal(word, "-x") && pw_equal(words[1], "c++"))
                flags->language = PW_SOURCE_CXX;
            words++;
        } else if (pw_matches_any(word, kept_with_value) && words[1]) {
            /* CMake hands its precompiled header's text to clang with -Xclang before each word. */
            words += pw_starts_with(words[1], "-X") && words[2] ? 2 : 1;
            keep_flag(flags, word, *words, from);
        } else if (pw_matches_any(word, kept) && !pw_matches_any(word, dropped)) {
            keep_flag(flags, word, NULL, from);
        } else if (*word != '-') {
            note_input(flags, arena, word);
        } else if (!is_irrelevant(word)) {
            pass_over(flags, word);
        }
        if (pw_equal(word, "-xc++"))
            flags->language = PW_SOURCE_CXX;
        flags->wraps |= pw_equal(word, "-fwrapv") || pw_equal(word, "-fno-strict-overflow");
    }
}

/* Takes flags, perhaps after the name of a compiler. */
static void add_command(pw_c_flags *flags, pw_arena *arena, const char *const *words,
                        bool is_trusted)
{
    static const char *const launchers[] = {"ccache", "sccache", "distcc", "icecc", NULL};
    static const char *const not_compilers[] = {"[-@]*", "*.[coa]", "", NULL};
    while (*words && pw_matches_any(pw_base_name(*words), launchers))
        words++;
    if (*words && !pw_matches_any(*words, not_compilers)) {
        flags->compiler = *words++;
        flags->knows_compiler = is_trusted || pw_is_installed_compiler(arena, flags->compiler);
    }
    add_flags(flags, arena, words, (origin){is_trusted});
}

static const char *keep(pw_arena *arena, CXString text)
{
    const char *copy = pw_arena_strdup(arena, clang_getCString(text));
    clang_disposeString(text);
    return copy;
}

static void add_entry(pw_c_flags *flags, pw_arena *arena, CXCompileCommand command)
{
    unsigned count = clang_CompileCommand_getNumArgs(command);
    const char **words = PW_ARENA_NEW(arena, const char *, count + 1);
    for (unsigned at = 0; at < count; at++)
        words[at] = keep(arena, clang_CompileCommand_getArg(command, at));
    flags->folder = keep(arena, clang_CompileCommand_getDirectory(command));
    add_command(flags, arena, words, false);
}

static void read_entries(pw_c_flags *flags, pw_arena *arena, CXCompilationDatabase database,
                         const char *path)
{
    CXCompileCommands all = clang_CompilationDatabase_getAllCompileCommands(database);
    int call_count = 0;
    for (unsigned at = 0; at < clang_CompileCommands_getSize(all); at++) {
        CXCompileCommand command = clang_CompileCommands_getCommand(all, at);
        const char *file =
            pw_real_path_in(arena, keep(arena, clang_CompileCommand_getDirectory(command)),
                            keep(arena, clang_CompileCommand_getFilename(command)));
        if (!pw_equal(file, path)) {
            pw_array_push(&flags->other_files, file);
        } else if (call_count++ == flags->call_number) {
            flags->knows_flags = true;
            add_entry(flags, arena, command);
        }
    }
    flags->has_next_call = call_count > flags->call_number + 1;
    clang_CompileCommands_dispose(all);
}

static bool read_database(pw_c_flags *flags, pw_arena *arena, const char *folder, const char *path,
                          pw_error *error)
{
    CXCompilationDatabase_Error status;
    CXCompilationDatabase database = clang_CompilationDatabase_fromDirectory(folder, &status);
    if (status != CXCompilationDatabase_NoError)
        return pw_fail(error, PW_ERROR_INPUT,
                       "cannot read %s/compile_commands.json; mend it, or give the flags after --",
                       folder);
    pw_protect_file(pw_arena_format(arena, "%s/compile_commands.json", folder));
    read_entries(flags, arena, database, path);
    if (!flags->compiler) {
        /* libclang borrows the command of a similar file, which may at least find the headers. */
        CXCompileCommands similar = clang_CompilationDatabase_getCompileCommands(database, path);
        if (clang_CompileCommands_getSize(similar) > 0)
            add_entry(flags, arena, clang_CompileCommands_getCommand(similar, 0));
        clang_CompileCommands_dispose(similar);
    }
    clang_CompilationDatabase_dispose(database);
    return true;
}

static bool has_database(pw_arena *arena, const char *folder)
{
    return access(pw_arena_format(arena, "%s/compile_commands.json", folder), F_OK) == 0;
}

static const char *search_upwards(pw_arena *arena, const char *path)
{
    char *folder = pw_arena_strdup(arena, path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        const char *build = pw_arena_format(arena, "%s/build", folder);
        if (has_database(arena, folder))
            return *folder ? folder : "/";
        if (has_database(arena, build))
            return build;
    }
    return NULL;
}

static bool find_database(pw_arena *arena, const char *path, const pw_raise_options *options,
                          const char **folder, pw_error *error)
{
    *folder = options->database;
    if (!options->database) {
        const char *built_in = options->partial_call.folder;
        if (!options->flags)
            *folder =
                built_in && has_database(arena, built_in) ? built_in : search_upwards(arena, path);
        return true;
    }
    if (pw_equal(pw_base_name(options->database), "compile_commands.json")) {
        char *parent = pw_folder_of(options->database);
        *folder = pw_arena_strdup(arena, parent);
        free(parent);
    }
    return has_database(arena, *folder) ||
           pw_fail(error, PW_ERROR_NOT_FOUND,
                   "%s is not a file named compile_commands.json, or a folder that holds one",
                   options->database);
}

/* The variable that may name a language's compiler, the usual one, and the usual one for MPI. */
static const struct {
    const char *variable;
    const char *usual;
    const char *for_mpi;
} compilers[] = {
    [PW_SOURCE_C] = {"CC", "cc", "mpicc"},
    [PW_SOURCE_CXX] = {"CXX", "c++", "mpicxx"},
    [PW_SOURCE_FORTRAN] = {"FC", "gfortran", "mpif90"},
};

static const char *usual_compiler(pw_source_language language, const char *path)
{
    pw_buffer text = {0};
    pw_read_file(path, &text, NULL);
    const char *bytes = pw_buffer_text(&text);
    bool uses_mpi = strstr(bytes, "<mpi.h>") || strstr(bytes, "\"mpi.h\"") ||
                    strstr(bytes, "mpif.h") || strcasestr(bytes, "use mpi");
    char *wrapper = uses_mpi ? pw_find_program(compilers[language].for_mpi) : NULL;
    const char *name = wrapper ? compilers[language].for_mpi : compilers[language].usual;
    free(wrapper);
    pw_buffer_free(&text);
    return name;
}

static pw_source_language language_by_name(const char *path)
{
    pw_source_language language = pw_source_language_of(path);
    if (language == PW_SOURCE_HEADER)
        return pw_ends_with(path, ".h") ? PW_SOURCE_C : PW_SOURCE_CXX;
    return language ? language : PW_SOURCE_C;
}

static void take_call(pw_c_flags *flags, pw_arena *arena, const pw_c_call *call, bool is_whole)
{
    flags->given.count = 0;
    flags->folder = call->folder ? pw_arena_strdup(arena, call->folder) : NULL;
    flags->knows_flags = is_whole;
    add_command(flags, arena, call->arguments, is_whole);
}

static bool find_call(pw_c_flags *flags, pw_arena *arena, const char *path,
                      const pw_raise_options *options, pw_error *error)
{
    pw_c_call call;
    if (options->observed_call &&
        options->observed_call(options->state, path, flags->call_number, &call)) {
        take_call(flags, arena, &call, true);
        flags->has_next_call =
            options->observed_call(options->state, path, flags->call_number + 1, &call);
        return true;
    }
    const char *folder;
    if (!find_database(arena, flags->path, options, &folder, error) ||
        (folder && !read_database(flags, arena, folder, path, error)))
        return false;
    if (options->partial_call.arguments && !flags->knows_flags)
        take_call(flags, arena, &options->partial_call, false);
    return true;
}

static const char *identity_of(const pw_c_flags *flags, pw_arena *arena)
{
    pw_buffer text = {0};
    pw_buffer_printf(&text, "%s\n%s\n%d", flags->compiler, flags->folder ? flags->folder : "",
                     flags->knows_flags);
    pw_buffer_add(&text, flags->path, (size_t)(pw_base_name(flags->path) - flags->path));
    PW_EACH (word, &flags->given)
        pw_buffer_printf(&text, "\n%s", *word);
    const char *identity = pw_arena_strdup(arena, pw_buffer_text(&text));
    pw_buffer_free(&text);
    return identity;
}

bool pw_c_flags_find(pw_c_flags *flags, pw_arena *arena, const char *path,
                     const pw_raise_options *options, pw_error *error)
{
    flags->language = language_by_name(path);
    flags->path = path;
    if (!find_call(flags, arena, pw_real_path_in(arena, NULL, path), options, error))
        return false;
    const char *from_environment = getenv(compilers[flags->language].variable);
    if (!flags->compiler && from_environment)
        add_command(flags, arena, pw_split_shell_words(arena, from_environment), true);
    if (options->flags) {
        flags->knows_flags = !flags->unused_flag;
        add_command(flags, arena, options->flags, true);
    }
    if (flags->compiler && !flags->knows_compiler) {
        pw_warn("%s is not an installed compiler, so it was not run, and %s is read with %s; "
                "if you trust it, name it after --",
                flags->compiler, pw_base_name(path), compilers[flags->language].usual);
        flags->knows_flags = false; /* a wrapper may add its own */
    }
    flags->compiler =
        flags->knows_compiler ? flags->compiler : usual_compiler(flags->language, path);
    static const char *const cxx_drivers[] = {"*++*", "*cxx*", "mpiCC", NULL};
    if (flags->language == PW_SOURCE_C &&
        pw_matches_any(pw_base_name(flags->compiler), cxx_drivers))
        flags->language = PW_SOURCE_CXX;
    flags->identity = identity_of(flags, arena);
    return true;
}

void pw_c_flags_free(pw_c_flags *flags)
{
    pw_array_free(&flags->given);
    pw_array_free(&flags->warnings);
    pw_array_free(&flags->other_files);
    pw_array_free(&flags->words);
    pw_array_free(&flags->command_macros);
    pw_intern_free(&flags->files);
    pw_map_free(&flags->live_lines);
}
