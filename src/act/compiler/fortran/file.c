/* Has the user's gfortran read a file, in a folder of its own. */
#include "act/compiler/fortran/fortran.h"
#include "base/files/files.h"
#include "base/files/output.h"
#include "base/text/strings.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static void read_flag(pw_fortran_file *file, const char *flag)
{
    static const char length[] = "-ffixed-line-length-";
    if (pw_matches_any(flag, LIST("-ffixed-form", "-ffree-form")))
        file->is_fixed_form = pw_equal(flag, "-ffixed-form");
    if (pw_matches_any(flag, LIST("-cpp", "-nocpp")))
        file->is_preprocessed = pw_equal(flag, "-cpp");
    if (pw_starts_with(flag, length)) {
        size_t columns = strtoul(flag + strlen(length), NULL, 10);
        file->line_length = columns > 6 ? columns : INT32_MAX;
    }
    if (pw_equal(flag, "-fdefault-integer-8") || pw_equal(flag, "-finteger-4-integer-8"))
        file->default_integer = PW_TYPE_INT64;
    if (pw_matches_any(flag, LIST("-fdefault-real-*", "-freal-8-*")))
        file->has_wide_doubles = true;
}

/* Folders are named from the root, and the one for modules is only read. */
static void move_flags(pw_c_source *source)
{
    static const char *const options[] = {"-I", "-J", "-isystem", "-iquote", "-idirafter"};
    pw_arena *arena = &source->arena;
    pw_c_flags *flags = &source->flags;
    pw_words moved = {0};
    const char *path = source->full_path;
    pw_array_push(&moved, pw_arena_format(arena, "-I%.*s", (int)(pw_base_name(path) - path), path));
    pw_array_push(&moved,
                  pw_arena_format(arena, "-I%s", pw_real_path_in(arena, flags->folder, ".")));
    for (size_t at = 0; at < flags->given.count; at++) {
        const char *flag = flags->given.items[at];
        read_flag(source->fortran, flag);
        for (size_t kind = 0; kind < PW_COUNT_OF(options); kind++) {
            if (!pw_starts_with(flag, options[kind]))
                continue;
            const char *folder = flag + strlen(options[kind]);
            if (!*folder && at + 1 < flags->given.count)
                folder = flags->given.items[++at];
            flag = pw_arena_format(arena, "-I%s", pw_real_path_in(arena, flags->folder, folder));
            break;
        }
        pw_array_push(&moved, flag);
    }
    pw_array_free(&flags->given);
    flags->given = moved;
    flags->folder = source->fortran->scratch;
}

static const char *write_copy(pw_c_source *source, const pw_buffer *text, pw_error *error)
{
    const char *path = pw_arena_format(&source->arena, "%s/%s", source->fortran->scratch,
                                       pw_base_name(source->full_path));
    return pw_output_write(path, text->bytes, text->size, error) ? path : NULL;
}

/* Says why there is no tree, in the compiler's own words if the file itself is at fault. */
static bool explain_failure(pw_c_source *source, char *complaint, pw_buffer *diagnostics,
                            pw_error *error)
{
    pw_buffer messages = {0};
    int status = pw_run_compiler(&source->flags, LIST("-fsyntax-only", "-w", source->full_path),
                                 NULL, &messages, &messages, NULL);
    if (status && diagnostics)
        pw_buffer_add(diagnostics, messages.bytes, messages.size);
    pw_buffer_free(&messages);
    if (status)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s does not compile; if it needs flags, or modules that are built first, "
                       "give the flags and -I after --",
                       source->path);
    const char *cause = strcasestr(complaint, "error");
    cause = cause ? cause : "it is not gfortran";
    return pw_fail(error, PW_ERROR_UNSUPPORTED, "%s did not print the syntax tree of %s: %.*s",
                   source->flags.compiler, source->path, (int)strcspn(cause, "\n"), cause);
}

static bool read_tree(pw_c_source *source, pw_buffer *diagnostics, pw_error *error)
{
    pw_buffer marked = {0};
    pw_buffer tree = {0};
    pw_buffer complaint = {0};
    bool has_room =
        pw_fortran_write_marked(source, &marked) ||
        pw_fail(error, PW_ERROR_UNSUPPORTED, "%s has too many statements", source->path);
    const char *path = has_room ? write_copy(source, &marked, error) : NULL;
    const char *const request[] = {"-fsyntax-only",
                                   "-w",
                                   "-fdump-fortran-original",
                                   "-fno-frontend-optimize",
                                   "-ffree-line-length-none",
                                   path,
                                   NULL};
    int status =
        path ? pw_run_compiler(&source->flags, request, NULL, &tree, &complaint, error) : -1;
    bool is_read = status == 0 && strstr(pw_buffer_text(&tree), "Namespace:");
    if (is_read)
        pw_fortran_read_tree(source, pw_arena_strdup(&source->arena, tree.bytes));
    else if (status == 0 && !source->fortran->marks.count)
        is_read = true;
    else if (status >= 0)
        explain_failure(source, pw_buffer_text(&complaint), diagnostics, error);
    pw_buffer_free(&marked);
    pw_buffer_free(&tree);
    pw_buffer_free(&complaint);
    return is_read;
}

static void read_macros(pw_c_source *source)
{
    pw_buffer output = {0};
    pw_run_compiler(&source->flags, LIST("-E", "-dD", "-w", source->full_path), NULL, &output,
                    &output, NULL);
    /* This preprocessor pastes tokens with an empty comment. */
    source->uses_line_numbers =
        strstr(source->text.bytes, "__LINE__") || strstr(source->text.bytes, "/**/");
    for (char *rest = pw_buffer_text(&output), *line; (line = strsep(&rest, "\n"));) {
        if (!pw_starts_with(line, "#define "))
            continue;
        const char *definition =
            pw_arena_strdup(&source->arena, pw_trim(line + strlen("#define ")));
        pw_array_push(&source->fortran->macros, definition);
        source->uses_line_numbers |= strstr(definition, "__LINE__") != NULL;
    }
    pw_buffer_free(&output);
}

static void take_names(pw_c_source *source, const char *text)
{
    for (const char *word; (word = pw_fortran_next_word(&source->arena, &text));)
        pw_c_add_name(source, pw_fortran_lowered(&source->arena, word));
}

/* New code must avoid every name that the old could mean. */
static void take_all_names(pw_c_source *source)
{
    pw_fortran_file *file = source->fortran;
    PW_EACH (statement, &file->statements)
        take_names(source, statement->text);
    PW_EACH (macro, &file->macros)
        take_names(source, *macro);
    for (const pw_fortran_scope *scope = file->scopes; scope; scope = scope->next)
        for (const pw_fortran_symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
            pw_c_add_name(source, symbol->name);
}

static int by_place(const void *a, const void *b)
{
    return PW_COMPARE((*(pw_c_function *const *)a)->body->start,
                      (*(pw_c_function *const *)b)->body->start);
}

static void convert_procedures(pw_c_source *source)
{
    const char *text = source->text.bytes;
    bool is_known = source->flags.knows_flags;
    bool has_choices = source->fortran->is_preprocessed && strstr(text, "#");
    PW_ARRAY(pw_c_function *) functions = {0};
    for (pw_fortran_scope *scope = source->fortran->scopes; scope; scope = scope->next) {
        pw_c_function *function = scope->name ? pw_fortran_convert(source, scope) : NULL;
        if (!function)
            continue;
        function->may_hide_code |= !is_known && (strstr(text, "!$ ") || strcasestr(text, "\nc$ "));
        if (!is_known && has_choices)
            function->obstacle = "its file is preprocessed, and the flags are not known; give the "
                                 "build's compiler and flags after --, as in `-- gfortran -O2`";
        pw_array_push(&functions, function);
    }
    pw_array_sort(&functions, by_place);
    while (functions.count) {
        pw_c_function *function = pw_array_pop(&functions);
        function->next = source->functions;
        source->functions = function;
    }
    pw_array_free(&functions);
}

bool pw_fortran_open(pw_c_source *source, pw_buffer *diagnostics, pw_error *error)
{
    const char *path = source->full_path;
    pw_fortran_file *file = source->fortran = PW_ARENA_NEW(&source->arena, pw_fortran_file, 1);
    *file = (pw_fortran_file){pw_make_scratch_folder(error),
                              !pw_matches_any(path, LIST("*.[fF][09][0358]")),
                              pw_matches_any(strrchr(path, '.'), LIST(".F*", ".fpp")), 72,
                              .default_integer = PW_TYPE_INT32};
    if (!file->scratch)
        return false;
    move_flags(source);
    pw_fortran_split(source);
    if (!read_tree(source, diagnostics, error))
        return false;
    if (file->is_preprocessed)
        read_macros(source);
    take_all_names(source);
    convert_procedures(source);
    return true;
}

void pw_fortran_close(pw_c_source *source)
{
    pw_fortran_file *file = source->fortran;
    if (file->scratch)
        pw_remove_tree(file->scratch);
    free(file->scratch);
    pw_array_free(&file->statements);
    pw_array_free(&file->macros);
    pw_array_free(&file->lines);
    pw_map_free(&file->marks);
}

const char *pw_fortran_check(pw_c_source *source, const pw_buffer *text, size_t *offset)
{
    const char *path = write_copy(source, text, NULL);
    pw_buffer messages = {0};
    const char *const request[] = {"-fsyntax-only", "-w", "-fdiagnostics-plain-output", path, NULL};
    const char *message = NULL;
    *offset = 0;
    if (!path || pw_run_compiler(&source->flags, request, NULL, &messages, &messages, NULL)) {
        const char *place = path ? strstr(pw_buffer_text(&messages), path) : NULL;
        const char *error = strstr(pw_buffer_text(&messages), "Error: ");
        error = error ? error + strlen("Error: ") : "the compiler failed";
        message = pw_arena_strndup(&source->arena, error, strcspn(error, "\n"));
        for (long line = place ? strtol(place + strlen(path) + 1, NULL, 10) : 1;
             line > 1 && *offset < text->size; ++*offset)
            line -= text->bytes[*offset] == '\n';
    }
    pw_buffer_free(&messages);
    return message;
}
