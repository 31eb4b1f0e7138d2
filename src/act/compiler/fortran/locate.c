/* Finds the lines of a region, checks that other code may take their place, and lists what the
 * compiler has folded into constants, which the new code must find unchanged. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "act/compiler/backends/fortran.h"
#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct locator {
    pw_c_source *source;
    pw_arena *arena;
    const pw_c_region *region;
    pw_c_extent *extent;
} locator;

/* The line at an offset, in lower case and with no blanks, if it is a directive; otherwise "". */
static const char *directive_at(const locator *state, size_t offset)
{
    const char *line = state->source->text.bytes + offset;
    char *text = pw_arena_strndup(state->arena, line, strcspn(line, "\r\n"));
    char *out = text;
    for (const char *at = text; *at; at++)
        if (!isspace((unsigned char)*at))
            *out++ = (char)tolower((unsigned char)*at);
    *out = '\0';
    if (state->source->fortran->is_fixed_form && *line && strchr("cC*", *line))
        *text = '!';
    bool is_debugging = state->source->fortran->is_fixed_form && (*line == 'd' || *line == 'D');
    return is_debugging || pw_matches_any(text, LIST("#*", "!$*", "!gcc$*", "!dir$*", "!dec$*"))
               ? text
               : "";
}

static bool is_hint(const char *directive)
{
    return pw_matches_any(directive, LIST("!$ompsimd*", "!$ompparalleldo*", "!$ompendsimd*",
                                          "!$ompendparalleldo*", "!gcc$*", "!dir$*", "!dec$*"));
}

/* The start of the first directive between a statement and the one before it; or its own line. */
static size_t directives_above(const locator *state, size_t statement, const char **all)
{
    const pw_fortran_statement *statements = state->source->fortran->statements.items;
    const char *text = state->source->text.bytes;
    size_t own = pw_line_start(text, statements[statement].start);
    size_t first = own;
    *all = "";
    for (size_t at = statement ? statements[statement - 1].end : 0; at < own; at++) {
        const char *directive = text[at] == '\n' && at + 1 < own ? directive_at(state, at + 1) : "";
        if (!*directive ||
            pw_matches_any(directive, LIST("!$ompend*", "!$accend*", "!$ompbarrier*")) ||
            (*directive == '#' && first == own))
            continue;
        first = PW_MIN(first, at + 1);
        *all = pw_arena_format(state->arena, "%s%s\n", *all, directive);
    }
    return first;
}

static const char *take_in_directives(const locator *state, size_t first)
{
    const char *text = state->source->text.bytes;
    pw_c_extent *extent = state->extent;
    const char *above;
    extent->start = directives_above(state, first, &above);
    if (*above && !is_hint(above))
        return "a directive shares it among threads or sends it to a device; use `parallel do`, or "
               "remove the directive and let BLAS use the threads";
    size_t next = extent->end + strspn(text + extent->end, " \t\r\n");
    if (pw_matches_any(directive_at(state, pw_line_start(text, next)),
                       LIST("!$ompendsimd*", "!$ompendparalleldo*")) &&
        strstr(above, "!$omp"))
        extent->end = next + strcspn(text + next, "\r\n");
    bool continues = false;
    for (size_t at = extent->start; at < extent->end; at += strcspn(text + at, "\n") + 1) {
        const char *directive = directive_at(state, at);
        continues = pw_starts_with(directive, "!$omp") &&
                    (continues || is_hint(directive) ||
                     (extent->is_parallel && strchr("&+", directive[5])));
        if (*directive && !is_hint(directive) && !continues)
            return "it holds a directive or a conditional line; move that outside";
        extent->is_parallel |= pw_starts_with(directive, "!$omp");
        continues &= pw_ends_with(directive, "&");
    }
    return NULL;
}

static const char *check_outer_loops(const locator *state)
{
    const pw_c_node *last = pw_c_region_last(state->region);
    for (const pw_c_node *outer = last->parent; outer; outer = outer->parent) {
        if (outer->kind != PW_C_LOOP || outer->is_synthetic)
            continue;
        state->extent->shares_end |= outer->end == last->end;
        const char *above;
        directives_above(state, pw_fortran_statement_at(state->source->fortran, outer->start),
                         &above);
        if (pw_matches_any(
                above, LIST("*collapse*", "*ordered*", "*tile*", "*$acc*", "*target*", "*simd*")))
            return "a directive on an outer loop may govern this one too; remove it";
    }
    return NULL;
}

static void assume(const locator *state, const char *condition)
{
    const char **known = &state->extent->premise;
    if (!*known)
        *known = condition;
    else if (!strstr(*known, condition))
        *known = pw_arena_format(state->arena, "%s .and. %s", *known, condition);
}

/* A block between the procedure and the region may declare it too. */
static const pw_fortran_symbol *find_symbol(const locator *state, const char *name)
{
    const pw_fortran_scope *procedure = state->region->function->origin;
    PW_EACH_SCOPE (scope, procedure) {
        const pw_fortran_scope *outer = scope;
        while (!outer->name)
            outer = outer->parent;
        const pw_fortran_symbol *symbol = outer == procedure ? pw_fortran_find(scope, name) : NULL;
        if (symbol && (pw_fortran_has(symbol, "PARAMETER") || scope == procedure))
            return symbol;
    }
    return NULL;
}

/* Takes the text after `size`, `lbound` or `ubound`. */
static void assume_bounds(const locator *state, const char *text, bool asks_lower)
{
    const pw_fortran_symbol *array = NULL;
    for (const char *word;
         (*text == (array ? '%' : '(')) && (word = pw_fortran_next_word(state->arena, &text));) {
        word = pw_fortran_lowered(state->arena, word);
        array = array ? pw_fortran_component(state->source, array, word) : find_symbol(state, word);
        if (!array)
            return;
    }
    for (int at = 0; array && at < pw_fortran_rank(array); at++) {
        int64_t lower;
        int64_t upper;
        bool has_upper = pw_fortran_bound(array, at, true, &upper);
        if (pw_fortran_bound(array, at, false, &lower) && (asks_lower || has_upper))
            assume(state, pw_arena_format(state->arena, "lbound(%s, %d) == %" PRId64, array->name,
                                          at + 1, lower));
        if (has_upper)
            assume(state, pw_arena_format(state->arena, "ubound(%s, %d) == %" PRId64, array->name,
                                          at + 1, upper));
    }
}

/* Its value if the word is a macro; otherwise NULL. */
static const char *macro_value(const locator *state, const char *word)
{
    const char *value = pw_matches_any(word, LIST("__LINE__", "__COUNTER__")) ? "" : NULL;
    size_t length = strlen(word);
    PW_EACH (macro, &state->source->fortran->macros)
        if (pw_starts_with(*macro, word) && strchr(" (", (*macro)[length]))
            value = value ? "" : *macro + length + ((*macro)[length] == ' ');
    return value;
}

static const char *check_word(const locator *state, const char *word, const char *rest,
                              bool is_bound)
{
    const char *value = macro_value(state, word);
    if (value && (!*value || strspn(value, "0123456789") != strlen(value)))
        return pw_arena_format(state->arena, "it uses the macro %s, which is not a plain number",
                               word);
    const char *name = pw_fortran_lowered(state->arena, word);
    const pw_fortran_symbol *symbol = find_symbol(state, name);
    bool is_constant = symbol && pw_fortran_has(symbol, "PARAMETER");
    /* Where a scalar is in the way, the new code fails to compile. An array could pass for a call.
     */
    if (pw_fortran_needs_intrinsic(name) && symbol && *symbol->shape &&
        (is_constant || pw_fortran_has(symbol, "VARIABLE")))
        return pw_arena_format(
            state->arena,
            "the new code may need the intrinsic %s, which a variable hides; rename that", name);
    if (pw_matches_any(name, LIST("size", "[lu]bound")))
        assume_bounds(state, rest, *name == 'l');
    if (is_constant &&
        (*symbol->shape || !pw_matches_any(symbol->type, LIST("(INTEGER*", "(REAL*", "(LOGICAL*"))))
        return pw_arena_format(state->arena, "the constant %s is not a single number", name);
    if (!is_bound && (value || is_constant))
        assume(state, pw_arena_format(state->arena,
                                      value || *symbol->value != '.' ? "%s == %s" : "(%s .eqv. %s)",
                                      word, value ? value : symbol->value));
    return NULL;
}

static bool is_named_bound(const locator *state, const pw_fortran_statement *statement,
                           const char *word, const char *rest)
{
    const pw_c_region *region = state->region;
    const char *before = rest - strlen(word) - 1;
    int depth = 0;
    for (const char *at = statement->text; at <= before; at++)
        depth += (*at == '(') - (*at == ')');
    bool is_header = false;
    for (int at = region->statements[0]->number; at <= pw_c_region_last(region)->last_number;
         at++) {
        const pw_c_node *node = region->function->nodes[at];
        is_header |=
            node->kind == PW_C_LOOP && !node->is_synthetic && node->start == statement->start;
    }
    return is_header && before >= statement->text && !depth && strchr("=,", *before) &&
           (!*rest || *rest == ',');
}

static const char *check_statement(const locator *state, const pw_fortran_statement *statement)
{
    const char *rest = statement->text;
    if (pw_matches_any(pw_fortran_lowered(state->arena, rest), LIST("include[\"']*")))
        return "it holds an INCLUDE; move that outside";
    if ((statement->mark || statement->label) && !statement->is_seen)
        return "its statements could not all be matched with the compiler's";
    for (const char *word; (word = pw_fortran_next_word(state->arena, &rest));) {
        bool is_component =
            rest - strlen(word) > statement->text && rest[-1 - (ptrdiff_t)strlen(word)] == '%';
        const char *problem =
            is_component && !macro_value(state, word)
                ? NULL
                : check_word(state, word, rest, is_named_bound(state, statement, word, rest));
        if (problem)
            return problem;
    }
    return NULL;
}

/* Flags such as -fdefault-real-8 change what a constant rounds to. */
static void assume_kinds(const locator *state)
{
    const pw_c_region *region = state->region;
    for (int at = region->statements[0]->number; at <= pw_c_region_last(region)->last_number;
         at++) {
        const pw_c_node *node = region->function->nodes[at];
        if (node->kind == PW_C_REAL && node->real != floor(node->real) &&
            !state->source->flags.knows_flags)
            assume(state, "kind(1.0) == 4");
    }
}

const char *pw_fortran_locate(pw_c_source *source, const pw_c_region *region, pw_c_extent *extent)
{
    const pw_fortran_file *file = source->fortran;
    const pw_c_node *loop = region->statements[0];
    locator state = {source, &source->arena, region, extent};
    size_t first = pw_fortran_statement_at(file, loop->start);
    size_t last = pw_fortran_statement_at(file, pw_c_region_last(region)->end - 1);
    *extent = (pw_c_extent){0};
    for (int at = 0; at < region->count; at++)
        if (region->statements[at]->is_synthetic)
            return "it is not a DO of this file";
    if (last <= first || last >= file->statements.count ||
        !pw_matches_any(pw_fortran_lowered(state.arena, file->statements.items[first].text),
                        LIST("do*=*", "*:do*=*")) ||
        !(file->statements.items[last].label ||
          !strncasecmp(file->statements.items[last].text, "enddo", 5)))
        return "its text could not be matched with what the compiler read";
    if (!file->statements.items[first].starts_line || !file->statements.items[last].ends_line)
        return "it shares a line with another statement; give it lines of its own";
    extent->end = file->statements.items[last].end;
    extent->end += strcspn(source->text.bytes + extent->end, "\r\n");
    const char *problem = check_outer_loops(&state);
    problem = problem ? problem : take_in_directives(&state, first);
    for (size_t at = first; !problem && at <= last; at++)
        problem = check_statement(&state, &file->statements.items[at]);
    assume_kinds(&state);
    return problem;
}
