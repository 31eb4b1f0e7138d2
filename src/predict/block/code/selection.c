/* Finds functions by name, regions by their markers, and loops. */
#include "predict/block/code/selection.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text/strings.h"
#include "base/text/suggest.h"
#include "predict/block/code/inlined.h"
#include "predict/block/code/loops.h"
#include "run/symbols/demangle.h"

/* IACA's markers, in the forms for GCC and for Visual C++. */
static const struct {
    const char *begin;
    const char *end;
    size_t size;
} byte_markers[] = {
    {"\xbb\x6f\0\0\0\x64\x67\x90", "\xbb\xde\0\0\0\x64\x67\x90", 8},
    {"\x65\xc6\x04\x25\x6f\0\0\0\x6f", "\x65\xc6\x04\x25\xde\0\0\0\xde", 9},
};

/* `name` also answers for the compiler's clones and for name<int>. */
static bool begins_with_name(const char *text, const char *name)
{
    return pw_starts_with(text, name) && strchr(".@<", text[strlen(name)]);
}

/* A function's cold part does not answer for it. */
static bool answers_to(const char *symbol, const char *name)
{
    if (strcmp(symbol, name) == 0)
        return true;
    if (strstr(symbol, ".cold"))
        return false;
    pw_demangled names = pw_demangle(symbol);
    bool matches = pw_equal(names.full_name, name) || begins_with_name(names.name, name);
    pw_demangled_free(&names);
    return matches;
}

/* GNU Fortran writes name_, or __module_MOD_name, in lower case. */
static bool is_fortran_name(const char *symbol, const char *name)
{
    const char *in_module = strstr(symbol, "_MOD_");
    size_t length = strlen(name);
    if (in_module)
        return strcasecmp(in_module + strlen("_MOD_"), name) == 0;
    return strncasecmp(symbol, name, length) == 0 && pw_equal(symbol + length, "_");
}

/* As the source has it: without its namespaces, classes or module. */
static bool answers_to_short_name(const char *symbol, const char *name)
{
    if (strstr(symbol, ".cold"))
        return false;
    pw_demangled names = pw_demangle(symbol);
    bool matches = is_fortran_name(symbol, name);
    size_t depth = 0;
    for (const char *at = names.name; *at && !matches; at++) {
        depth += (*at == '<') - (*at == '>' && depth > 0);
        matches = depth == 0 && pw_starts_with(at, "::") && begins_with_name(at + 2, name);
    }
    pw_demangled_free(&names);
    return matches;
}

static bool answers_to_any_name(const char *symbol, const char *name)
{
    return answers_to(symbol, name) || answers_to_short_name(symbol, name);
}

static int compare_to_span(const void *bytes, const pw_span *span)
{
    return (uintptr_t)bytes < (uintptr_t)span->bytes
               ? -1
               : (uintptr_t)bytes - (uintptr_t)span->bytes >= span->size;
}

/* A symbol with no size runs to the end of its section; its function knows better. */
static pw_span extent_of(const pw_code_image *image, pw_span symbol)
{
    PW_EACH (function, &image->functions) {
        if (compare_to_span(symbol.bytes, function) == 0) {
            size_t rest = function->size - (size_t)(symbol.bytes - function->bytes);
            symbol.size = PW_MIN(symbol.size, rest);
        }
    }
    return symbol;
}

static void find_functions(const pw_code_image *image, const char *name, pw_name_test *test,
                           pw_span_list *found)
{
    PW_EACH (symbol, &image->symbols) {
        if (!test(symbol->name, name))
            continue;
        bool is_new = true;
        PW_EACH (known, found)
            is_new &= known->bytes != symbol->bytes;
        if (is_new)
            pw_array_push(found, extent_of(image, *symbol));
    }
}

static bool fail_unknown_function(const pw_code_selection *selection, const char *name,
                                  bool lacks_debug_data, pw_error *error)
{
    pw_suggestion nearest = {.typed = name};
    PW_EACH (symbol, &selection->image.symbols) {
        pw_demangled names = pw_demangle(symbol->name);
        pw_suggestion_consider(&nearest, names.name);
        pw_demangled_free(&names);
    }
    return pw_fail(error, PW_ERROR_NOT_FOUND, "%s: there is no function '%s'%s", selection->path,
                   name,
                   nearest.best[0] || !lacks_debug_data
                       ? pw_suggestion_text(&nearest)
                       : "; no debug data could be read from this file to say if it was inlined");
}

static bool select_function(pw_code_selection *selection, const char *name, pw_error *error)
{
    pw_span_list found = {0};
    find_functions(&selection->image, name, answers_to, &found);
    if (found.count == 0)
        find_functions(&selection->image, name, answers_to_short_name, &found);
    PW_EACH (function, &found) {
        if (function->is_indirect)
            pw_warn("%s: '%s' only picks one of several versions when the program starts; name a "
                    "version, or give an address in it",
                    selection->path, name);
        pw_find_innermost_loops(function, &selection->regions);
    }
    bool has_loops = selection->regions.count > 0;
    PW_EACH (function, &found)
        if (!has_loops)
            pw_add_region(&selection->regions, function->name, *function);
    bool lacks_debug_data = found.count == 0 && pw_is_binary_file(selection->path) &&
                            !pw_select_inlined(selection, name, answers_to_any_name);
    pw_array_free(&found);
    return selection->regions.count > 0 ||
           fail_unknown_function(selection, name, lacks_debug_data, error);
}

static const pw_span *find_label(const pw_code_image *image, const char *format, size_t number)
{
    char name[64];
    snprintf(name, sizeof name, format, number);
    PW_EACH (symbol, &image->symbols)
        if (strcmp(symbol->name, name) == 0)
            return symbol;
    return NULL;
}

/* A label's span runs to the end of its section, and one at the very end has none. */
static bool select_comment_regions(pw_code_selection *selection, pw_error *error)
{
    for (size_t i = 0; i < selection->markers.markers.count; i++) {
        const pw_comment_marker *marker = &selection->markers.markers.items[i];
        const pw_span *begin = find_label(&selection->image, PW_MARKER_BEGIN_LABEL, i);
        const pw_span *end = find_label(&selection->image, PW_MARKER_END_LABEL, i);
        if (!begin ||
            (end && (end->bytes == begin->bytes || compare_to_span(end->bytes, begin) != 0)))
            return pw_fail(error, PW_ERROR_INPUT,
                           "%s:%zu: the marked region holds no instructions. If the compiler moved "
                           "them, remove the markers and name the function instead",
                           selection->path, marker->line);
        pw_span code = *begin;
        code.size = end ? (size_t)(end->bytes - begin->bytes) : begin->size;
        pw_add_region(&selection->regions, marker->name, code)->is_marked = true;
    }
    return true;
}

static bool select_byte_regions(pw_code_selection *selection, const pw_span *section, size_t form,
                                pw_error *error)
{
    size_t size = byte_markers[form].size;
    const uint8_t *limit = section->bytes + section->size;
    const uint8_t *at = section->bytes;
    while ((at = memmem(at, (size_t)(limit - at), byte_markers[form].begin, size))) {
        at += size;
        uint64_t address = section->address + (uint64_t)(at - section->bytes);
        const uint8_t *end = memmem(at, (size_t)(limit - at), byte_markers[form].end, size);
        if (!end)
            return pw_fail(error, PW_ERROR_INPUT,
                           "%s: IACA's start marker before 0x%" PRIx64
                           " has no end marker after it; "
                           "add one, or name the function instead",
                           selection->path, address);
        pw_span code = {.bytes = at, .size = (size_t)(end - at), .address = address};
        pw_add_region(&selection->regions, NULL, code)->is_marked = true;
        at = end;
    }
    return true;
}

static bool select_marked(pw_code_selection *selection, pw_error *error)
{
    bool ok = select_comment_regions(selection, error);
    PW_EACH (section, &selection->image.sections)
        for (size_t form = 0; ok && form < PW_COUNT_OF(byte_markers); form++)
            ok = select_byte_regions(selection, section, form, error);
    return ok;
}

static void select_everything(pw_code_selection *selection)
{
    const pw_code_image *image = &selection->image;
    const pw_span_list *spans = image->functions.count > 0 ? &image->functions : &image->sections;
    PW_EACH (span, spans)
        pw_find_innermost_loops(span, &selection->regions);
    bool has_loops = selection->regions.count > 0;
    PW_EACH (span, spans)
        if (!has_loops)
            pw_add_region(&selection->regions, span->name, *span);
}

bool pw_select_code(pw_code_selection *selection, const char *function, pw_error *error)
{
    selection->is_open =
        pw_is_binary_file(selection->path)
            ? pw_code_image_open(&selection->image, selection->path, error)
            : pw_assemble(selection->path, &selection->image, &selection->markers, error);
    if (!selection->is_open)
        return false;
    if (function ? !select_function(selection, function, error) : !select_marked(selection, error))
        return false;
    if (selection->regions.count == 0)
        select_everything(selection);
    PW_EACH (region, &selection->regions)
        pw_keep_longest_path(region);
    return true;
}

static const pw_span *span_at(const pw_span_list *spans, uint64_t address)
{
    PW_EACH (span, spans)
        if (address - span->address < span->size)
            return span;
    return NULL;
}

bool pw_select_loop_at(pw_code_selection *selection, uint64_t address, pw_error *error)
{
    selection->is_open = pw_code_image_open(&selection->image, selection->path, error);
    if (!selection->is_open)
        return false;
    const pw_span *code = span_at(&selection->image.functions, address);
    code = code ? code : span_at(&selection->image.sections, address);
    if (code && pw_find_loop_at(code, address, &selection->regions))
        return true;
    return pw_fail(error, PW_ERROR_NOT_FOUND, "%s: the address 0x%" PRIx64 " is %s",
                   selection->path, address, code ? "in no loop" : "not in its code");
}

void pw_code_selection_free(pw_code_selection *selection)
{
    pw_region_list_free(&selection->regions);
    pw_comment_markers_free(&selection->markers);
    if (selection->is_open)
        pw_code_image_close(&selection->image);
}
