/* Opens a file, raises its functions, and checks that the result still compiles. */
#include "act/compiler/raise/raising.h"
#include "base/files/files.h"
#include "base/files/protected_files.h"
#include "base/text/strings.h"
#include "base/text/suggest.h"

/* A C++ header is read through a file that includes it, which also instantiates its templates. */
static const char *unit_of(pw_c_source *source, const pw_raise_options *options)
{
    if (options->includer)
        return pw_named_path_in(&source->arena, NULL, options->includer);
    const char *found = pw_source_language_of(source->full_path) == PW_SOURCE_HEADER
                            ? pw_c_find_includer(&source->arena, source->full_path)
                            : NULL;
    return found ? found : source->full_path;
}

static bool open_source(pw_raising *raising, pw_error *error)
{
    const pw_raise_options *options = &raising->options;
    pw_c_source *source = &raising->source;
    source->path = pw_arena_strdup(&source->arena, options->path);
    if (pw_is_folder(options->path))
        return pw_fail(error, PW_ERROR_USAGE, "%s is a folder; name one source file",
                       options->path);
    if (!pw_read_file(options->path, &source->text, error))
        return false;
    pw_buffer_text(&source->text);
    source->full_path = pw_named_path_in(&source->arena, NULL, options->path);
    if (pw_ends_with(options->path, ".cu"))
        return pw_fail(error, PW_ERROR_UNSUPPORTED, "%s is CUDA; move its loops to a C++ file",
                       options->path);
    if (!pw_c_flags_find(&source->flags, &source->arena, unit_of(source, options), options, error))
        return false;
    source->unit_path = source->flags.path;
    if (pw_is_same_source(&source->arena, source->unit_path, source->full_path))
        source->full_path = source->unit_path;
    if (source->flags.language != PW_SOURCE_C &&
        (options->backend || options->target == PW_RAISE_CUBLAS))
        return pw_fail(error, PW_ERROR_UNSUPPORTED, "this target takes only C, and %s is not C",
                       options->path);
    return pw_c_source_open(source, options->diagnostics, error);
}

static bool comes_before(const pw_nest *a, const pw_nest *b)
{
    return a->line != b->line ? a->line < b->line : a->replacement && a->start < b->start;
}

/* Instantiations and lambdas are searched after what follows them. Nests of one line keep their
 * order. */
static void sort_nests(pw_raising *raising)
{
    pw_nest *nests = raising->nests.items;
    for (size_t next = 1; next < raising->nests.count; next++) {
        pw_nest moved = nests[next];
        size_t at = next;
        for (; at > 0 && comes_before(&moved, &nests[at - 1]); at--)
            nests[at] = nests[at - 1];
        nests[at] = moved;
    }
}

static bool search(pw_raising *raising, pw_error *error)
{
    const char *wanted = raising->options.function;
    pw_suggestion nearest = {.typed = wanted};
    bool is_found = !wanted;
    for (const pw_c_function *function = raising->source.functions; function;
         function = function->next) {
        if (wanted && !pw_equal(wanted, function->name)) {
            pw_suggestion_consider(&nearest, function->name);
            continue;
        }
        is_found = true;
        if (raising->options.target != PW_RAISE_LOOPS)
            pw_search_function(raising, function);
    }
    sort_nests(raising);
    return is_found ||
           pw_fail(error, PW_ERROR_NOT_FOUND, "%s defines no function '%s' with a loop%s",
                   raising->source.path, wanted, pw_suggestion_text(&nearest));
}

/* The last raised nest that starts at or before an offset of the new text; failing that, the first.
 */
static pw_nest *nest_to_blame(const pw_raising *raising, size_t offset)
{
    pw_nest *found = NULL;
    size_t growth = 0;
    PW_EACH (nest, &raising->nests) {
        if (!nest->replacement)
            continue;
        found = !found || nest->start + growth <= offset ? nest : found;
        growth += strlen(nest->replacement) - (nest->end - nest->start);
    }
    return found;
}

void pw_undo_nest(pw_nest *nest, const char *reason)
{
    *nest = (pw_nest){nest->function, nest->line, nest->last_line, reason, PW_REASON_TEXT};
}

static void undo_what_clashes(pw_raising *raising)
{
    const pw_raise_options *options = &raising->options;
    bool calls_blas = !options->backend && !options->strict && nest_to_blame(raising, 0);
    const char *blas_clash = calls_blas ? pw_check_blas_names(raising) : NULL;
    PW_EACH (nest, &raising->nests) {
        if (!nest->replacement)
            continue;
        const char *reason = blas_clash ? blas_clash : pw_check_new_names(raising, nest);
        if (reason)
            pw_undo_nest(nest, reason);
    }
}

/* The last defence against names and macros that mean something else where the new code stands. */
static void undo_what_does_not_compile(pw_raising *raising)
{
    while (raising->options.target == PW_RAISE_BLAS && nest_to_blame(raising, 0)) {
        pw_buffer text = {0};
        size_t offset;
        pw_raising_write_as_parsed(raising, &text);
        pw_buffer preamble = {0};
        pw_raising_write_preamble(raising, NULL, &preamble);
        const char *message = pw_c_source_check(&raising->source, &text, &offset);
        offset -= PW_MIN(offset, preamble.size);
        pw_buffer_free(&preamble);
        pw_buffer_free(&text);
        if (!message)
            return;
        if (raising->source.fortran && strstr(message, "'loc'"))
            message = "it needs the intrinsic LOC, which -std hides; add -fall-intrinsics";
        pw_undo_nest(nest_to_blame(raising, offset),
                     pw_arena_format(&raising->source.arena,
                                     "the raised code would not compile here: %s", message));
    }
}

/* With no other nests, the transformed ones take their place. */
static void transform(pw_raising *raising)
{
    const pw_raise_options *options = &raising->options;
    pw_transform_options wishes = {options->strict, options->parallel,
                                   .takes_any_gain = options->minimum_work == 1};
    pw_raising_transform(raising, options->line, options->line, &wishes);
    PW_EACH (nest, &raising->transformed)
        pw_array_push(&raising->nests, **nest);
    raising->transformed.count = 0;
}

pw_raising *pw_read_raising(const pw_raise_options *options, int call_number, pw_error *error)
{
    pw_raising *raising = PW_NEW(pw_raising, 1);
    raising->options = *options;
    raising->source.flags.call_number = call_number;
    if (!options->tactics)
        raising->options.tactics = &raising->own_tactics;
    raising->is_read = (options->tactics || pw_tactics_add_shipped(&raising->own_tactics, error)) &&
                       open_source(raising, error) && search(raising, error);
    if (!raising->is_read)
        return raising;
    undo_what_clashes(raising);
    undo_what_does_not_compile(raising);
    return raising;
}

pw_raising *pw_raise_file(const pw_raise_options *options, pw_error *error)
{
    pw_raising *raising = pw_read_raising(options, 0, error);
    if (!raising->is_read) {
        pw_raising_destroy(raising);
        return NULL;
    }
    if (raising->source.functions && options->target != PW_RAISE_TENSORS)
        pw_add_other_readings(raising);
    pw_undo_disputed_nests(raising);
    if (options->target == PW_RAISE_LOOPS)
        transform(raising);
    return raising;
}

void pw_raising_destroy(pw_raising *raising)
{
    if (!raising)
        return;
    PW_EACH (other, &raising->other_readings)
        pw_raising_destroy(*other);
    pw_array_free(&raising->other_readings);
    PW_EACH (attempt, &raising->attempts)
        pw_attempt_destroy(*attempt);
    pw_array_free(&raising->attempts);
    pw_array_free(&raising->nests);
    pw_array_free(&raising->transformed);
    pw_tactics_free(&raising->own_tactics);
    pw_c_source_close(&raising->source);
    free(raising);
}

const char *pw_raising_header(const pw_raising *raising, size_t position)
{
    PW_EACH (file, &raising->source.files)
        if ((*file)->has_loops && (*file)->includer && position-- == 0)
            return (*file)->path;
    return NULL;
}

size_t pw_raising_nest_count(const pw_raising *raising)
{
    return raising->nests.count;
}

const pw_nest *pw_raising_nest(const pw_raising *raising, size_t position)
{
    return &raising->nests.items[position];
}

const pw_nest *pw_raising_nest_at_line(const pw_raising *raising, int line)
{
    const pw_nest *found = NULL;
    PW_EACH (nest, &raising->nests)
        if (nest->line <= line && line <= nest->last_line && (!found || found->reason))
            found = nest;
    return found;
}

bool pw_raising_write_workload(const pw_raising *raising, const pw_nest *only, pw_buffer *out,
                               pw_error *error)
{
    pw_nest_list nests = {0};
    PW_EACH (nest, &raising->nests)
        if (nest->workload && (!only || nest == only))
            pw_array_push(&nests, nest);
    bool has_any = nests.count > 0;
    if (has_any)
        pw_write_workload(&nests, pw_base_name(raising->source.path), out);
    pw_array_free(&nests);
    return has_any || pw_fail(error, PW_ERROR_NOT_FOUND,
                              "nothing in %s was raised, so there is no kernel to describe",
                              raising->source.path);
}

void pw_raising_protect_sources(const pw_raising *raising)
{
    pw_protect_file(raising->source.full_path);
    PW_EACH (file, &raising->source.files)
        pw_protect_file((*file)->path);
}
