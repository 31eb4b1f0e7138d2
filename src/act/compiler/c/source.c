/* Parsing a file with libclang, and noting the names that it declares. */
#include "act/compiler/c/source.h"

#include "act/compiler/cxx/cxx.h"
#include "act/compiler/fortran/fortran.h"
#include "base/files/paths.h"
#include "base/text/strings.h"

/* Debian's clang has no omp.h unless libomp is installed, and GCC's does not parse. Since the code
 * is never run from here, declarations are enough. */
#define STAND_IN_FOLDER "/perfwright-stand-ins"
static const char omp_header[] =
    "#pragma once\n"
    "typedef struct { void *lock; } omp_lock_t, omp_nest_lock_t;\n"
    "typedef enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided } omp_sched_t;\n"
    "double omp_get_wtime(void), omp_get_wtick(void);\n"
    "#ifdef __cplusplus\n"
    "int omp_get_thread_num(), omp_get_num_threads(), omp_get_max_threads(), omp_get_num_procs();\n"
    "int omp_in_parallel(), omp_get_level(), omp_get_dynamic(), omp_test_lock(omp_lock_t *);\n"
    "void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int);\n"
    "void omp_set_max_active_levels(int), omp_set_schedule(omp_sched_t, int);\n"
    "void omp_init_lock(omp_lock_t *), omp_destroy_lock(omp_lock_t *);\n"
    "void omp_set_lock(omp_lock_t *), omp_unset_lock(omp_lock_t *);\n"
    "#endif\n";

const char *pw_c_keep(pw_c_source *source, CXString text)
{
    const char *bytes = clang_getCString(text);
    const char *copy = pw_arena_strdup(&source->arena, bytes ? bytes : "");
    clang_disposeString(text);
    return copy;
}

/* `text` takes the place of the file that is raised. */
static CXTranslationUnit parse(pw_c_source *source, const char *path, const pw_buffer *text,
                               unsigned options)
{
    /* Old C that GCC accepts is accepted here too. */
    static const char *const always[] = {"-w",
                                         "-Wno-implicit-function-declaration",
                                         "-Wno-implicit-int",
                                         "-Wno-int-conversion",
                                         "-Wno-incompatible-function-pointer-types",
                                         "-Wno-return-mismatch",
                                         "-Wno-c++11-narrowing",
                                         "-Wno-register",
                                         "-Wno-reserved-user-defined-literal",
                                         "-Wno-enum-constexpr-conversion",
                                         "-idirafter",
                                         STAND_IN_FOLDER};
    pw_words words = {0};
    if (path == source->unit_path)
        pw_array_push(&words, pw_c_language_flag(&source->flags));
    for (size_t at = 0; at < PW_COUNT_OF(always); at++)
        pw_array_push(&words, always[at]);
    if (source->skips_unused_templates)
        pw_array_push(&words, "-fdelayed-template-parsing");
    /* Through -Xclang, so that libclang leaves the process's own folder alone. */
    if (source->flags.folder) {
        pw_array_push(&words, "-Xclang");
        pw_array_push(
            &words, pw_arena_format(&source->arena, "-working-directory=%s", source->flags.folder));
    }
    PW_EACH (word, &source->flags.words)
        pw_array_push(&words, *word);
    char *own_headers = pw_prefix_path("include");
    pw_array_push(&words, pw_arena_format(&source->arena, "-idirafter%s", own_headers));
    free(own_headers);
    PW_ARRAY(struct CXUnsavedFile) files = {0};
    *pw_array_add(&files) =
        (struct CXUnsavedFile){source->full_path, text->size ? text->bytes : "", text->size};
    *pw_array_add(&files) =
        (struct CXUnsavedFile){STAND_IN_FOLDER "/omp.h", omp_header, sizeof omp_header - 1};
    PW_EACH (file, &source->files)
        if (file > source->files.items && (*file)->decided_text)
            *pw_array_add(&files) =
                (struct CXUnsavedFile){(*file)->path, (*file)->decided_text, (*file)->size};
    CXTranslationUnit unit = NULL;
    clang_parseTranslationUnit2(source->index, path, words.items, (int)words.count, files.items,
                                files.count, options, &unit);
    pw_array_free(&files);
    pw_array_free(&words);
    return unit;
}

CXTranslationUnit pw_c_parse_other(pw_c_source *source, const char *path)
{
    if (source->flags.language == PW_SOURCE_C)
        return parse(source, path, &source->text, CXTranslationUnit_KeepGoing);
    /* The flags of another language would not suit it. */
    source->index = source->index ? source->index : clang_createIndex(0, 0);
    return clang_parseTranslationUnit(source->index, path, (const char *[]){"-w"}, 1, NULL, 0,
                                      CXTranslationUnit_KeepGoing);
}

static void describe(pw_c_source *source, CXDiagnostic diagnostic, pw_buffer *out)
{
    CXFile file;
    unsigned column;
    unsigned offset;
    clang_getFileLocation(clang_getDiagnosticLocation(diagnostic), &file, NULL, &column, &offset);
    const char *text = pw_c_keep(
        source, clang_formatDiagnostic(diagnostic, clang_defaultDiagnosticDisplayOptions()));
    bool is_ours = pw_starts_with(text, source->full_path);
    pw_buffer_printf(out, "%s%s\n", is_ours ? source->path : "",
                     text + (is_ours ? strlen(source->full_path) : 0));
    size_t size = 0;
    const char *contents = file ? clang_getFileContents(source->unit, file, &size) : NULL;
    if (contents && offset <= size && column >= 1 && column - 1 <= offset && column < 200) {
        const char *line = contents + offset - (column - 1);
        pw_buffer_printf(out, "%.*s\n", (int)PW_MIN(strcspn(line, "\r\n"), 240), line);
        for (unsigned at = 0; at + 1 < column; at++)
            pw_buffer_add_char(out, line[at] == '\t' ? '\t' : ' ');
        pw_buffer_add_text(out, "^\n");
    }
    CXDiagnosticSet notes = clang_getChildDiagnostics(diagnostic);
    for (unsigned at = 0; at < clang_getNumDiagnosticsInSet(notes); at++)
        describe(source, clang_getDiagnosticInSet(notes, at), out);
}

static int count_errors(pw_c_source *source, pw_buffer *diagnostics)
{
    int count = 0;
    for (unsigned at = 0; at < clang_getNumDiagnostics(source->unit); at++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(source->unit, at);
        bool is_error = clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error;
        count += is_error;
        if (is_error && diagnostics)
            describe(source, diagnostic, diagnostics);
        clang_disposeDiagnostic(diagnostic);
    }
    return count;
}

const char *pw_c_source_check(pw_c_source *source, const pw_buffer *text, size_t *offset)
{
    if (source->fortran)
        return pw_fortran_check(source, text, offset);
    CXTranslationUnit unit = parse(source, source->unit_path, text, CXTranslationUnit_None);
    const char *message = unit ? NULL : "clang could not read it";
    *offset = 0;
    for (unsigned at = 0; !message && at < clang_getNumDiagnostics(unit); at++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(unit, at);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
            unsigned place;
            clang_getExpansionLocation(clang_getDiagnosticLocation(diagnostic), NULL, NULL, NULL,
                                       &place);
            *offset = place;
            message = pw_c_keep(source, clang_getDiagnosticSpelling(diagnostic));
        }
        clang_disposeDiagnostic(diagnostic);
    }
    clang_disposeTranslationUnit(unit);
    return message;
}

pw_c_name *pw_c_add_name(pw_c_source *source, const char *name)
{
    uint32_t number = pw_intern(&source->identifiers, name);
    pw_array_resize(&source->names, pw_intern_count(&source->identifiers));
    source->names.items[number].text = pw_intern_text(&source->identifiers, number);
    return &source->names.items[number];
}

static pw_c_name *add_name(pw_c_source *source, CXCursor cursor)
{
    CXString spelling = clang_getCursorSpelling(cursor);
    pw_c_name *name = pw_c_add_name(source, clang_getCString(spelling));
    clang_disposeString(spelling);
    return name;
}

const pw_c_name *pw_c_find_name(const pw_c_source *source, const char *name)
{
    static const pw_c_name unknown;
    uint32_t number = pw_intern_find(&source->identifiers, name);
    return number == PW_NOT_INTERNED ? &unknown : &source->names.items[number];
}

typedef struct survey {
    pw_c_source *source;
    int position;
    PW_ARRAY(CXCursor) definitions;
    PW_ARRAY(int) positions;
} survey;

static enum CXChildVisitResult note_declaration(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    survey *state = data;
    pw_c_source *source = state->source;
    pw_c_macro place = {cursor};
    if (clang_isPreprocessing(cursor.kind) || cursor.kind == CXCursor_FunctionDecl) {
        CXSourceRange range = clang_getCursorExtent(cursor);
        clang_getExpansionLocation(clang_getRangeStart(range), &place.file, NULL, NULL,
                                   &place.start);
        clang_getExpansionLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &place.end);
    }
    bool is_here = place.file && clang_File_isEqual(place.file, source->file);
    if (cursor.kind == CXCursor_MacroDefinition) {
        pw_c_name *name = add_name(source, cursor);
        place.previous = name->macro;
        pw_array_push(&source->macros, place);
        name->macro = (int)source->macros.count;
    } else if (cursor.kind == CXCursor_MacroExpansion && is_here) {
        pw_map_put(&source->expansions, place.start, place.end);
    } else if (clang_isDeclaration(cursor.kind) && cursor.kind != CXCursor_FieldDecl) {
        pw_c_name *name = add_name(source, cursor);
        state->position++;
        name->position = name->position ? name->position : state->position;
        bool defines = cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor);
        name->is_variable |= cursor.kind == CXCursor_VarDecl;
        name->is_defined_function |= defines;
        name->definition = defines ? cursor : name->definition;
        if (defines && is_here) {
            pw_array_push(&state->definitions, cursor);
            pw_array_push(&state->positions, state->position);
        }
    }
    return cursor.kind == CXCursor_EnumDecl ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

static void read_declarations(pw_c_source *source)
{
    survey state = {source};
    clang_visitChildren(clang_getTranslationUnitCursor(source->unit), note_declaration, &state);
    if (source->flags.language == PW_SOURCE_CXX) {
        state.definitions.count = 0;
        pw_cxx_read_functions(source);
    }
    pw_c_function **link = &source->functions;
    for (size_t at = 0; at < state.definitions.count; at++) {
        *link =
            pw_c_convert_function(source, state.definitions.items[at], state.definitions.items[at]);
        if (*link) {
            (*link)->position = state.positions.items[at];
            link = &(*link)->next;
        }
    }
    pw_array_free(&state.definitions);
    pw_array_free(&state.positions);
}

static void note_inclusion(CXFile file, CXSourceLocation *stack, unsigned depth,
                           CXClientData wanted)
{
    (void)stack;
    (void)depth;
    if (clang_File_isEqual(file, *(CXFile *)wanted))
        *(CXFile *)wanted = NULL;
}

static bool is_included(pw_c_source *source)
{
    CXFile wanted = clang_getFile(source->unit, source->full_path);
    bool is_known = wanted != NULL;
    clang_getInclusions(source->unit, note_inclusion, &wanted);
    return is_known && !wanted;
}

/* Each round may bring in new headers, with conditionals of their own. */
static bool parse_as_compiler_would(pw_c_source *source)
{
    pw_buffer text = source->text;
    while (true) {
        if (source->unit)
            clang_disposeTranslationUnit(source->unit);
        source->unit =
            parse(source, source->unit_path, &text,
                  CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing);
        if (!source->unit || !is_included(source))
            return false;
        pw_c_read_files(source);
        if (!pw_c_decide_conditionals(source))
            return true;
        char *decided = source->files.items[0]->decided_text;
        text.bytes = decided ? decided : text.bytes;
    }
}

static bool compiler_accepts(pw_c_source *source, const char *flag, pw_buffer *messages)
{
    const char *const request[] = {"-fsyntax-only",   "-w", pw_c_language_flag(&source->flags),
                                   source->unit_path, flag, NULL};
    return pw_run_compiler(&source->flags, request, NULL, messages, messages, NULL) == 0;
}

/* GCC checks less than clang does in a template that nothing instantiates, so old libraries have
 * errors there. Parsing templates late changes what names they see, so it serves only as a check.
 */
static bool errs_only_in_unused_templates(pw_c_source *source)
{
    pw_buffer messages = {0};
    size_t offset;
    const char *decided = source->files.items[0]->decided_text;
    pw_buffer text = source->text;
    text.bytes = decided ? (char *)decided : text.bytes;
    source->skips_unused_templates = source->flags.language == PW_SOURCE_CXX;
    bool is_so = source->skips_unused_templates && !pw_c_source_check(source, &text, &offset) &&
                 compiler_accepts(source, "-fno-permissive", &messages);
    pw_buffer_free(&messages);
    return is_so;
}

/* The user's own compiler has the first word on what is wrong. */
static bool refuse(pw_c_source *source, int errors, pw_buffer *diagnostics, pw_error *error)
{
    pw_buffer messages = {0};
    bool compiles = compiler_accepts(source, NULL, &messages);
    if (compiles)
        count_errors(source, diagnostics);
    else if (diagnostics)
        pw_buffer_add(diagnostics, messages.bytes, messages.size);
    pw_buffer_free(&messages);
    if (compiles)
        return pw_fail(error, PW_ERROR_UNSUPPORTED,
                       "%s accepts %s, but clang, with which its loops are read, finds %d error%s",
                       source->flags.compiler, source->path, errors, errors == 1 ? "" : "s");
    return pw_fail(error, PW_ERROR_INPUT,
                   "%s does not compile; if it needs -I or -D flags, give them after --",
                   source->path);
}

/* One text cannot be replaced to suit two functions, unless a test tells them apart. */
static void refuse_shared_texts(pw_c_source *source)
{
    for (pw_c_function *one = source->functions; one; one = one->next)
        for (const pw_c_function *other = source->functions; other; other = other->next)
            if (!one->obstacle && other != one && other->body->start == one->body->start &&
                pw_equal(other->instance_test, one->instance_test))
                one->obstacle = "a macro or a second #include makes several functions of its text";
}

bool pw_c_source_open(pw_c_source *source, pw_buffer *diagnostics, pw_error *error)
{
    if (source->flags.language == PW_SOURCE_FORTRAN)
        return pw_fortran_open(source, diagnostics, error);
    if (!pw_c_preprocess(&source->flags, &source->arena, source->unit_path, diagnostics, error))
        return false;
    source->index = clang_createIndex(source->flags.language == PW_SOURCE_CXX, 0);
    if (!parse_as_compiler_would(source))
        return source->unit
                   ? pw_fail(error, PW_ERROR_INPUT, "%s does not include %s", source->unit_path,
                             source->path)
                   : pw_fail(error, PW_ERROR_INPUT,
                             "clang could not start on %s; check the compiler flags", source->path);
    int errors = count_errors(source, NULL);
    if (errors && !errs_only_in_unused_templates(source))
        return refuse(source, errors, diagnostics, error);
    read_declarations(source);
    refuse_shared_texts(source);
    pw_c_mark_doubts(source);
    for (pw_c_function *function = source->functions; function; function = function->next) {
        function->may_hide_code |= pw_c_may_hide_code(source, function);
        pw_c_find_mentions(source, function);
    }
    pw_c_find_line_uses(source);
    return true;
}

void pw_c_source_close(pw_c_source *source)
{
    if (source->fortran)
        pw_fortran_close(source);
    if (source->unit)
        clang_disposeTranslationUnit(source->unit);
    if (source->index)
        clang_disposeIndex(source->index);
    pw_c_flags_free(&source->flags);
    PW_EACH (file, &source->files)
        pw_array_free(&(*file)->tokens);
    pw_array_free(&source->files);
    pw_array_free(&source->macros);
    pw_array_free(&source->methods);
    pw_array_free(&source->line_uses);
    pw_array_free(&source->names);
    pw_map_free(&source->expansions);
    pw_intern_free(&source->identifiers);
    pw_buffer_free(&source->text);
    pw_arena_free(&source->arena);
}
