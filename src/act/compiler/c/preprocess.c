/* Asks the user's own compiler how it reads a file: which macros it predefines, where it looks for
 * headers, and which lines survive its conditionals. libclang is then set up to match. */
#include <ctype.h>

#include "act/compiler/c/flags.h"
#include "base/files/files.h"
#include "base/files/paths.h"
#include "base/system/process.h"
#include "base/text/strings.h"

#define TIME_LIMIT_NS (INT64_C(60) * 1000 * 1000 * 1000)

/* System headers must still take libclang for what it is, or they would use extensions that only
 * the other compiler has. conditionals.c sees to tests of these macros in the user's own files. */
static const char *const own_identity[] = {
    "-undef",        "-D__GNUC__=4",         "-D__GNUC_MINOR__=2",  "-D__GNUC_PATCHLEVEL__=1",
    "-D__clang__=1", "-D__clang_major__=19", "-D__clang_minor__=1",
};
static const char *const identity_macros[] = {
    "__GNUC__", "__GNUC_MINOR__",   "__GNUC_PATCHLEVEL__", "__clang*",
    "__has_*",  "__STDCPP_*FLOAT*", "__SIZEOF_FLOAT80__",  NULL};

typedef struct reader {
    pw_c_flags *flags;
    pw_arena *arena;
    const char *name; /* of the current file */
    uint32_t file;
    uint32_t line;
    long standard; /* __STDC_VERSION__ */
    bool is_strict;
    bool is_lp64;
} reader;

/* Takes what follows `#define `. */
static void add_macro(reader *state, const char *definition)
{
    pw_c_flags *flags = state->flags;
    int head = (int)strcspn(definition, " ");
    const char *name = pw_arena_strndup(state->arena, definition, strcspn(definition, " ("));
    const char *value = definition + head + (definition[head] == ' ');
    if (!pw_matches_any(name, identity_macros))
        pw_array_push(&flags->words,
                      pw_arena_format(state->arena, "-D%.*s=%s", head, definition, value));
    if (pw_starts_with(name, "__GCC_ATOMIC_")) /* as libclang's stdatomic.h calls them */
        pw_array_push(&flags->words, pw_arena_format(state->arena, "-D__CLANG_%s=%s",
                                                     name + strlen("__GCC_"), value));
    if (pw_starts_with(state->name, "<command"))
        pw_array_push(&flags->command_macros, name);
    if (pw_equal(name, "__STDC_VERSION__"))
        state->standard = strtol(value, NULL, 10);
    if (pw_equal(name, "__cplusplus"))
        flags->cxx_standard = strtol(value, NULL, 10);
    if (pw_equal(name, "__CHAR_UNSIGNED__"))
        pw_array_push(&flags->words, "-funsigned-char");
    state->is_strict |= pw_equal(name, "__STRICT_ANSI__");
    state->is_lp64 |= pw_equal(name, "__LP64__");
}

/* Undoes the escapes of a string, in place, and ends it at its closing quote. */
static char *unquote(char *text)
{
    char *out = text;
    for (const char *at = text; *at && *at != '"'; at++) {
        if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else {
            at += *at == '\\' && at[1];
            *out++ = *at;
        }
    }
    *out = '\0';
    return text;
}

static void read_line(reader *state, char *line)
{
    pw_c_flags *flags = state->flags;
    if (pw_starts_with(line, "# ") && isdigit((unsigned char)line[2]) && strchr(line, '"')) {
        state->line = (uint32_t)strtoul(line + 2, NULL, 10);
        const char *name = unquote(strchr(line, '"') + 1);
        if (!pw_equal(name, state->name))
            state->file =
                pw_intern(&flags->files, pw_real_path_in(state->arena, flags->folder, name));
        state->name = name;
        return;
    }
    if (*state->name == '<' && pw_starts_with(line, "#define "))
        add_macro(state, line + strlen("#define "));
    else if (*state->name == '<' && pw_starts_with(line, "#undef "))
        pw_array_push(&flags->words,
                      pw_arena_format(state->arena, "-U%s", line + strlen("#undef ")));
    else if (*pw_trim(line))
        pw_map_put(&flags->live_lines, pw_map_pair(state->file, state->line), 1);
    state->line++;
}

static const char *cxx_year(long standard)
{
    static const struct {
        long last;
        const char *year;
    } standards[] = {
        {199711, "++98"}, {201103, "++11"}, {201402, "++14"}, {201703, "++17"}, {202002, "++20"}};
    for (size_t at = 0; at < PW_COUNT_OF(standards); at++)
        if (standard <= standards[at].last)
            return standards[at].year;
    return "++23";
}

static bool read_output(pw_c_flags *flags, pw_arena *arena, char *text, const char *path,
                        pw_error *error)
{
    reader state = {flags, arena, ""};
    for (char *line; (line = strsep(&text, "\n"));)
        read_line(&state, line);
    flags->is_c89 = !flags->cxx_standard && state.standard < 199901;
    const char *year = flags->cxx_standard       ? cxx_year(flags->cxx_standard)
                       : flags->is_c89           ? "89"
                       : state.standard < 201112 ? "99"
                       : state.standard < 202311 ? "17"
                                                 : "23";
    pw_array_push(&flags->words,
                  pw_arena_format(arena, "-std=%s%s", state.is_strict ? "c" : "gnu", year));
    return state.is_lp64 ||
           pw_fail(error, PW_ERROR_UNSUPPORTED,
                   "%s is compiled for a target whose pointers or long integers do not have 64 "
                   "bits, and only 64-bit targets can be raised",
                   path);
}

/* The compiler's private headers, such as stddef.h, give way to libclang's. What follows them in
 * the search list is the system's. */
static void read_search_list(pw_c_flags *flags, pw_arena *arena, char *report)
{
    static const char *const private_folders[] = {"*/lib*/gcc*/*/include", "*/clang/*/include",
                                                  NULL};
    const char *option = NULL;
    for (char *line; (line = strsep(&report, "\n"));) {
        if (pw_starts_with(line, "Target: "))
            pw_array_push(&flags->words,
                          pw_arena_format(arena, "--target=%s", line + strlen("Target: ")));
        if (*line != ' ') {
            option = !pw_starts_with(line, "#include ") ? NULL
                     : strchr(line, '<')                ? "-I"
                                                        : "-iquote";
        } else if (option) {
            const char *folder = pw_real_path_in(arena, flags->folder, line + 1);
            if (pw_matches_any(folder, private_folders))
                option = "-idirafter";
            else if (strstr(folder, "/c++/") && strstr(folder, "/include/") &&
                     pw_equal(option, "-I"))
                pw_array_push(&flags->words, pw_arena_format(arena, "-isystem%s", folder));
            else
                pw_array_push(&flags->words, pw_arena_format(arena, "%s%s", option, folder));
        }
    }
}

/* The flags whose effect does not show in macros or folders. */
static void add_language_flags(pw_c_flags *flags, pw_arena *arena)
{
    static const char *const with_value[] = {"-include", "-imacros", NULL};
    static const char *const plain[] = {
        "-include?*",      "-imacros?*",           "-f*short-enums",
        "-fshort-wchar",   "-fpack-struct*",       "-fms-extensions",
        "-fgnu89-inline",  "-ffreestanding",       "-trigraphs",
        "-mlong-double-*", "-mms-bitfields",       "-fno-rtti",
        "-f*char8_t",      "-fsized-deallocation", NULL};
    PW_EACH (word, &flags->given) {
        bool has_value = word > flags->given.items && pw_matches_any(word[-1], with_value);
        if (has_value || pw_matches_any(*word, with_value) || pw_matches_any(*word, plain))
            pw_array_push(&flags->words, *word);
        /* clang ignores GCC's flag, and has the same under OpenCL's name. */
        if (pw_equal(*word, "-fsingle-precision-constant") && !flags->is_clang)
            pw_array_push(&flags->words, "-Xclang=-cl-single-precision-constant");
    }
    for (size_t at = 0; at < PW_COUNT_OF(own_identity); at++)
        pw_array_push(&flags->words, own_identity[at]);
    pw_array_push(&flags->words, "-nostdlibinc");
    if (flags->language == PW_SOURCE_CXX)
        pw_array_push(&flags->words, "-nostdinc++");
    /* The libclang of an archive cannot find its own headers unless told. */
    char *folder = pw_module_path("clang");
    if (pw_is_folder(folder))
        pw_array_push(&flags->words, pw_arena_format(arena, "-resource-dir=%s", folder));
    free(folder);
}

/* The compiler's messages, without the report that -v adds. */
static void add_complaints(const char *report, pw_buffer *diagnostics)
{
    static const char end[] = "End of search list.\n";
    const char *found = strstr(report, end);
    const char *refusal = strstr(report, "error: ");
    if (found)
        pw_buffer_add_text(diagnostics, found + strlen(end));
    else if (refusal)
        pw_buffer_printf(diagnostics, "%.*s\n", (int)strcspn(refusal, "\n"), refusal);
}

const char *pw_c_language_flag(const pw_c_flags *flags)
{
    if (flags->language == PW_SOURCE_FORTRAN)
        return "-xnone";
    return flags->language == PW_SOURCE_CXX ? "-xc++" : "-xc";
}

int pw_run_compiler(const pw_c_flags *flags, const char *const *request, const char *folder,
                    pw_buffer *output, pw_buffer *errors, pw_error *error)
{
    pw_words command = {0};
    pw_array_push(&command, flags->compiler);
    PW_EACH (word, &flags->given)
        pw_array_push(&command, *word);
    pw_add_words(&command, request);
    pw_array_push(&command, NULL);
    static const char *const environment[] = {"LC_ALL=C", "DEPENDENCIES_OUTPUT", NULL};
    pw_process_options options = {.arguments = command.items,
                                  .environment = environment,
                                  .folder = folder ? folder : flags->folder,
                                  .output = output,
                                  .errors = errors,
                                  .time_limit_ns = TIME_LIMIT_NS};
    pw_process_result result;
    bool has_run = pw_process_run(&options, &result, error);
    pw_array_free(&command);
    return has_run ? result.status : -1;
}

bool pw_c_preprocess(pw_c_flags *flags, pw_arena *arena, const char *path, pw_buffer *diagnostics,
                     pw_error *error)
{
    const char *const request[] = {"-E", "-dD", "-dI", "-v", "-w", pw_c_language_flag(flags),
                                   path, NULL};
    pw_buffer output = {0};
    pw_buffer report = {0};
    int status = pw_run_compiler(flags, request, NULL, &output, &report, error);
    bool succeeded =
        status >= 0 ||
        pw_fail_within(error, "%s is read with its compiler, which you can name after --: ", path);
    if (succeeded && status) {
        if (diagnostics)
            add_complaints(pw_buffer_text(&report), diagnostics);
        succeeded = pw_fail(error, PW_ERROR_INPUT,
                            "%s does not compile with %s; give its compiler and flags after --",
                            path, flags->compiler);
    }
    if (succeeded) {
        flags->is_clang = strstr(pw_buffer_text(&report), "clang -cc1") != NULL;
        add_language_flags(flags, arena);
        read_search_list(flags, arena, pw_buffer_text(&report));
        succeeded = read_output(flags, arena, pw_buffer_text(&output), path, error);
    }
    pw_buffer_free(&output);
    pw_buffer_free(&report);
    return succeeded;
}
