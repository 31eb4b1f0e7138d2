/* Finds names of the user's that raised code would trip over. The worst is a global that has the
 * name of a symbol in the BLAS: the dynamic linker then makes the BLAS use it in place of its own.
 */
#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "act/compiler/raise/raising.h"
#include "base/files/files.h"
#include "base/system/process.h"
#include "base/text/strings.h"
#include "run/symbols/elf_symbols.h"

typedef struct search {
    const pw_raising *raising;
    pw_c_source *source;
    pw_intern_table blas; /* its symbols; empty if it is not installed */
    const char *found;
    bool has_main;
} search;

static void add_symbols(Elf *elf, pw_intern_table *names)
{
    static const GElf_Word tables[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t at = 0; at < PW_COUNT_OF(tables); at++)
        for (pw_elf_symbols each = pw_elf_symbols_of(elf, tables[at]); pw_elf_symbols_next(&each);)
            if (*each.name != '_' && each.symbol.st_shndx != SHN_UNDEF &&
                GELF_ST_BIND(each.symbol.st_info) != STB_LOCAL)
                pw_intern(names, each.name);
    for (const Elf_Arsym *each = elf_getarsym(elf, NULL); each && each->as_name; each++)
        if (*each->as_name != '_')
            pw_intern(names, each->as_name);
}

/* Adds the names that an ELF file, or an archive of them, defines for other files. */
static void read_symbols(const char *path, pw_intern_table *names)
{
    int descriptor = pw_is_regular_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    add_symbols(elf, names);
    elf_end(elf);
    close(descriptor);
}

/* The compiler knows which file -lopenblas means. */
static void read_blas(search *state)
{
    const pw_c_flags *flags = &state->source->flags;
    const char *const command[] = {flags->compiler, "-print-file-name=libopenblas.so", NULL};
    pw_buffer path = {0};
    pw_buffer ignored = {0};
    pw_process_options options = {command, .folder = flags->folder, .output = &path,
                                  .errors = &ignored};
    if (pw_process_run(&options, &(pw_process_result){0}, NULL))
        read_symbols(pw_trim(pw_buffer_text(&path)), &state->blas);
    pw_buffer_free(&path);
    pw_buffer_free(&ignored);
}

/* Where there is no library to ask, any name in its style may be one. */
static bool is_symbol_of_blas(const search *state, const char *name)
{
    static const char *const styles[] = {
        "*blas_*",   "*blas",      "[sd]ge[mr]*_*", "[sd]sy[mr]*_*", "[sd]trm?_*",
        "[sd]dot_*", "[sd]axpy_*", "*_thread*",     "xerbla_",       NULL};
    if (!pw_intern_count(&state->blas))
        return pw_matches_any(name, styles);
    return pw_intern_find(&state->blas, name) != PW_NOT_INTERNED;
}

/* The BLAS does not go through its own interface to serve the new code. So a program may have its
 * own copy of that, as many do, except for the functions that the new code calls. */
static bool is_in_blas(const search *state, const char *name)
{
    static const char *const interface[] = {"cblas_*", "LAPACKE_*", "[sdczilx]*[a-z0-9]_", NULL};
    if (!is_symbol_of_blas(state, name))
        return false;
    bool matters = !pw_matches_any(name, interface);
    PW_EACH (nest, &state->raising->nests)
        matters |= nest->replacement && strstr(nest->replacement, name);
    return matters;
}

static enum CXChildVisitResult check_global(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    search *state = data;
    if (cursor.kind == CXCursor_LinkageSpec || cursor.kind == CXCursor_Namespace)
        return clang_Location_isInSystemHeader(clang_getCursorLocation(cursor))
                   ? CXChildVisit_Continue
                   : CXChildVisit_Recurse;
    bool defines =
        cursor.kind == CXCursor_VarDecl
            ? !clang_Cursor_hasVarDeclExternalStorage(cursor) || clang_isCursorDefinition(cursor)
            : clang_isCursorDefinition(cursor);
    if (!defines || clang_getCursorLinkage(cursor) != CXLinkage_External ||
        (cursor.kind != CXCursor_VarDecl && cursor.kind != CXCursor_FunctionDecl))
        return CXChildVisit_Continue;
    const char *name = pw_c_keep(state->source, clang_Cursor_getMangling(cursor));
    state->has_main |= pw_equal(name, "main");
    state->found = !state->found && is_in_blas(state, name) ? name : state->found;
    return CXChildVisit_Continue;
}

/* A branch that we did not read may be in the real build. Outside braces, a name that is followed
 * by anything but a prototype's brackets may be a definition. */
static void check_open_branches(search *state)
{
    const pw_c_token_list *tokens = &state->source->tokens;
    int depth = 0;
    for (size_t at = 0; at < tokens->count && !state->found; at++) {
        const pw_c_token *token = &tokens->items[at];
        depth += pw_equal(token->word, "{") - pw_equal(token->word, "}");
        if (depth || token->in_directive || !token->doubt || !is_in_blas(state, token->word))
            continue;
        size_t end = at;
        while (!strchr(";{", *pw_c_word(tokens, end)))
            end++;
        bool is_prototype = *pw_c_word(tokens, at + 1) == '(' && *pw_c_word(tokens, end) == ';';
        state->found = is_prototype ? NULL : token->word;
    }
}

/* The first word of a file that `counts`, or NULL. This spares most files the parser. */
static const char *find_mention(const search *state, const char *path,
                                bool (*counts)(const search *state, const char *word))
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    pw_buffer text = {0};
    const char *found = NULL;
    bool is_fortran = pw_source_language_of(path) == PW_SOURCE_FORTRAN;
    pw_read_file(path, &text, NULL);
    char *end = pw_buffer_text(&text) + text.size;
    for (char *word = text.bytes; word < end && !found; word += strlen(word) + 1) {
        word[strspn(word, letters)] = '\0';
        for (char *at = word; is_fortran && *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (*word && counts(state, word))
            found = pw_arena_strdup(&state->source->arena, word);
    }
    pw_buffer_free(&text);
    return found;
}

/* Other languages are not parsed, so any name that programs have no reason to call counts. */
static bool is_private_to_blas(const search *state, const char *name)
{
    static const char *const called[] = {"cblas_*", "openblas_*", "goto_*", "*_", NULL};
    return is_in_blas(state, name) && !pw_matches_any(name, called);
}

/* Two files that each have a `main` are two programs. */
static bool check_other_file(search *state, const char *path)
{
    if (pw_is_same_source(&state->source->arena, path, state->source->unit_path) ||
        !pw_is_regular_file(path))
        return false;
    if (!pw_ends_with(path, ".c")) {
        state->found = find_mention(state, path, is_private_to_blas);
        return state->found != NULL;
    }
    if (!find_mention(state, path, is_in_blas))
        return false;
    bool has_own_main = state->has_main;
    state->has_main = false;
    CXTranslationUnit unit = pw_c_parse_other(state->source, path);
    clang_visitChildren(clang_getTranslationUnitCursor(unit), check_global, state);
    clang_disposeTranslationUnit(unit);
    state->found = has_own_main && state->has_main ? NULL : state->found;
    state->has_main = has_own_main;
    return state->found != NULL;
}

/* A copy of the BLAS itself does no harm, and neither does an object of another program. */
static bool check_binary(search *state, const char *path)
{
    pw_intern_table names = {0};
    read_symbols(path, &names);
    bool is_apart = pw_intern_find(&names, "blas_memory_alloc") != PW_NOT_INTERNED ||
                    (state->has_main && pw_ends_with(path, ".o") &&
                     pw_intern_find(&names, "main") != PW_NOT_INTERNED);
    PW_EACH (name, &names.entries)
        if (!is_apart && !state->found && is_in_blas(state, name->bytes))
            state->found = pw_arena_strdup(&state->source->arena, name->bytes);
    pw_intern_free(&names);
    return state->found != NULL;
}

/* These two return the file that defines `state->found`, or NULL. */

static const char *check_binaries(search *state, const char *const *paths)
{
    while (*paths && !check_binary(state, *paths))
        paths++;
    return *paths;
}

static const char *check_project(search *state)
{
    pw_c_source *source = state->source;
    pw_words *paths = &source->flags.other_files;
    if (!paths->count)
        pw_c_list_project(&source->arena, source->full_path, paths);
    PW_EACH (path, paths)
        if (check_other_file(state, *path))
            return *path;
    pw_words binaries = {0};
    pw_c_list_binaries(&source->arena, source->full_path, &binaries);
    pw_array_push(&binaries, NULL);
    const char *found = check_binaries(state, binaries.items);
    pw_array_free(&binaries);
    return found;
}

const char *pw_check_blas_names(pw_raising *raising)
{
    pw_c_source *source = &raising->source;
    search state = {raising, source};
    read_blas(&state);
    if (source->fortran)
        state.found = find_mention(&state, source->full_path, is_private_to_blas);
    else
        clang_visitChildren(clang_getTranslationUnitCursor(source->unit), check_global, &state);
    check_open_branches(&state);
    const char *place = source->path;
    if (!state.found)
        place = raising->options.binaries ? check_binaries(&state, raising->options.binaries)
                                          : check_project(&state);
    pw_intern_free(&state.blas);
    if (!state.found)
        return NULL;
    return pw_arena_format(&source->arena,
                           "%s defines %s, which would take the place of the %s inside the BLAS; "
                           "rename it or make it static",
                           pw_base_name(place), state.found, state.found);
}

const char *pw_check_new_names(pw_raising *raising, const pw_nest *nest)
{
    static const char *const names[] = {"PW_APART", "PW_GAP", "malloc", "free", "pw_cublas"};
    for (size_t at = 0; at < PW_COUNT_OF(names); at++) {
        const pw_c_name *name = pw_c_find_name(&raising->source, names[at]);
        bool is_static = name->is_defined_function &&
                         clang_getCursorLinkage(name->definition) == CXLinkage_Internal;
        bool is_taken = pw_starts_with(names[at], "PW_") ? name->text != NULL : is_static;
        if (is_taken && strstr(nest->replacement, names[at]))
            return pw_arena_format(&raising->source.arena,
                                   "the raised code needs the name %s, which this file uses; "
                                   "rename it",
                                   names[at]);
    }
    return NULL;
}
