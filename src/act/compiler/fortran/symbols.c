/* The scopes and symbols of gfortran's tree, whose structure shows in its indentation. */
#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

/* Some constructs end on the line of their last statement. */
static void add_line(pw_fortran_file *file, char *text)
{
    static const char *const ends[] = {"  END DO", "  END WHERE", "  END FORALL"};
    pw_tree_line line = {0};
    if (isdigit((unsigned char)*text))
        line.label = (int)strtol(text, &text, 10);
    line.indent = line.label ? INT16_MAX : (int)strspn(text, " ");
    text = pw_trim(text);
    for (size_t at = 0; at < PW_COUNT_OF(ends); at++) {
        if (!pw_ends_with(text, ends[at]))
            continue;
        text[strlen(text) - strlen(ends[at])] = '\0';
        add_line(file, text);
        pw_array_last(&file->lines).label = line.label;
        pw_array_last(&file->lines).indent = line.indent;
        pw_array_push(&file->lines, (pw_tree_line){0, INT16_MAX, ends[at] + 2});
        return;
    }
    line.text = text;
    if (*text || line.label)
        pw_array_push(&file->lines, line);
}

static const char *after(const char *text, const char *prefix)
{
    return pw_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static const char *quoted(pw_arena *arena, const char *text, const char *before)
{
    const char *start = strstr(text, before);
    start = start ? start + strlen(before) : "";
    return pw_arena_strndup(arena, start, strcspn(start, "'"));
}

/* Returns the line after the entry. */
static size_t read_symbol(pw_c_source *source, pw_fortran_scope *scope, size_t first)
{
    const pw_fortran_file *file = source->fortran;
    const pw_tree_line *head = &file->lines.items[first];
    pw_fortran_symbol *symbol = PW_ARENA_NEW(&source->arena, pw_fortran_symbol, 1);
    *symbol = (pw_fortran_symbol){scope->symbols,
                                  scope,
                                  quoted(&source->arena, head->text, "symtree: '"),
                                  quoted(&source->arena, head->text, "symbol: '"),
                                  "",
                                  "",
                                  "",
                                  "",
                                  first};
    const struct {
        const char *prefix;
        const char **field;
    } fields[] = {{"type spec : ", &symbol->type},
                  {"attributes: ", &symbol->attributes},
                  {"Array spec:", &symbol->shape},
                  {"value: ", &symbol->value}};
    size_t at = first + 1;
    for (; at < file->lines.count && file->lines.items[at].indent > head->indent &&
           file->lines.items[at].indent != INT16_MAX;
         at++)
        for (size_t kind = 0; kind < PW_COUNT_OF(fields); kind++)
            if (!**fields[kind].field && after(file->lines.items[at].text, fields[kind].prefix))
                *fields[kind].field = after(file->lines.items[at].text, fields[kind].prefix);
    symbol->end_line = at;
    if (!strstr(head->text, "from namespace"))
        scope->symbols = symbol;
    return at;
}

static pw_fortran_scope *open_scope(pw_c_source *source, pw_fortran_scope *parent, int indent,
                                    size_t first)
{
    pw_fortran_scope *scope = PW_ARENA_NEW(&source->arena, pw_fortran_scope, 1);
    *scope = (pw_fortran_scope){source->fortran->scopes, parent, NULL, indent, NULL, "", first};
    for (pw_fortran_scope *outer = scope; outer; outer = outer->parent)
        outer->newest = scope;
    return source->fortran->scopes = scope;
}

static size_t read_line(pw_c_source *source, pw_fortran_scope **current, size_t at)
{
    const pw_tree_line *line = &source->fortran->lines.items[at];
    pw_fortran_scope *scope = *current;
    const char *text = line->text;
    if (after(text, "Namespace:")) {
        while (scope && (!scope->name || scope->indent >= line->indent))
            scope = scope->parent;
        *current = open_scope(source, scope, line->indent, 0);
        (*current)->name = "";
    } else if (!scope || after(text, "CONTAINS") || after(text, "-----")) {
        return at + 1;
    } else if (after(text, "procedure name = ")) {
        scope->name = after(text, "procedure name = ");
    } else if (after(text, "symtree: ")) {
        at = read_symbol(source, scope, at) - 1;
    } else if (after(text, "Equivalence:")) {
        scope->equivalences = pw_arena_format(&source->arena, "%s %s", scope->equivalences, text);
    } else if (pw_equal(text, "code:")) {
        scope->first_code = at + 1;
    } else if (pw_equal(text, "BLOCK") || after(text, "ASSOCIATE ")) {
        *current = open_scope(source, scope, line->indent, at);
    } else if ((pw_equal(text, "END BLOCK") || pw_equal(text, "END ASSOCIATE")) && !scope->name) {
        *current = scope->parent;
    }
    for (scope = *current; scope && scope->first_code; scope = scope->name ? NULL : scope->parent)
        scope->end_code = at + 1;
    return at + 1;
}

void pw_fortran_read_tree(pw_c_source *source, char *tree)
{
    for (char *line; (line = strsep(&tree, "\n"));)
        add_line(source->fortran, line);
    pw_fortran_scope *scope = NULL;
    for (size_t at = 0; at < source->fortran->lines.count;)
        at = read_line(source, &scope, at);
}

bool pw_fortran_has(const pw_fortran_symbol *symbol, const char *attribute)
{
    for (const char *at = symbol->attributes; (at = strstr(at, attribute)); at++)
        if (at > symbol->attributes && strchr(" (", at[-1]) && strchr(" ()", at[strlen(attribute)]))
            return true;
    return false;
}

/* Only the name of its hidden type tells that a polymorphic object is a pointer. */
bool pw_fortran_is_alias(const pw_fortran_symbol *symbol)
{
    return pw_fortran_has(symbol, "POINTER") || pw_fortran_has(symbol, "ASSOCIATE-VAR") ||
           pw_fortran_has(symbol, "SHARED") ||
           (pw_fortran_has(symbol, "TARGET") && pw_fortran_has(symbol, "DUMMY")) ||
           (after(symbol->type, "(CLASS ") && pw_ends_with(symbol->type, "p)"));
}

pw_fortran_symbol *pw_fortran_find(const pw_fortran_scope *scope, const char *name)
{
    for (; scope; scope = scope->parent)
        for (pw_fortran_symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
            if (pw_equal(symbol->name, name))
                return symbol;
    return NULL;
}

pw_fortran_symbol *pw_fortran_resolve(const pw_fortran_scope *scope, const char *owner,
                                      const char *name)
{
    pw_fortran_symbol *found = NULL;
    for (const pw_fortran_scope *each = scope; each; each = each->parent) {
        if (each->name && !pw_equal(each->name, owner))
            continue;
        for (pw_fortran_symbol *symbol = each->symbols; symbol; symbol = symbol->next) {
            if (!pw_equal(symbol->original, name))
                continue;
            if (found)
                return NULL;
            found = symbol;
        }
    }
    return found && *found->name != '@' && pw_fortran_find(scope, found->name) == found ? found
                                                                                        : NULL;
}

static const char *component_line(const pw_fortran_file *file, const pw_fortran_symbol *type,
                                  const char *start)
{
    for (size_t at = type->first_line; at < type->end_line; at++)
        if (after(file->lines.items[at].text, start))
            return after(file->lines.items[at].text, start);
    return NULL;
}

/* Types of one name may come from different modules, and must then agree. */
static const char *find_component(pw_c_source *source, const char *type, const char *name)
{
    const char *start = pw_arena_format(&source->arena, "(%s ", name);
    const char *found = NULL;
    for (const pw_fortran_scope *scope = source->fortran->scopes; scope; scope = scope->next) {
        for (const pw_fortran_symbol *symbol = scope->symbols; symbol; symbol = symbol->next) {
            if (strcasecmp(symbol->original, type) != 0 || !pw_fortran_has(symbol, "DERIVED"))
                continue;
            const char *line = component_line(source->fortran, symbol, start);
            if (!line || (found && !pw_equal(found, line)))
                return NULL;
            found = line;
        }
    }
    return found;
}

pw_fortran_symbol *pw_fortran_component(pw_c_source *source, const pw_fortran_symbol *holder,
                                        const char *name)
{
    pw_arena *arena = &source->arena;
    /* A polymorphic object is reached through a hidden component, which the tree may leave out. */
    if (after(holder->type, "(CLASS ") && !pw_equal(name, "_data"))
        holder = pw_fortran_component(source, holder, "_data");
    if (!holder)
        return NULL;
    const char *type = after(holder->type, "(DERIVED ");
    type = type ? type : after(holder->type, "(CLASS ");
    const char *line =
        type ? find_component(source, pw_arena_strndup(arena, type, strcspn(type, " )")), name)
             : NULL;
    if (!line || *holder->shape || !strchr(line, ')'))
        return NULL;
    const char *rest = strchr(line, ')') + 1;
    const char *shape = strstr(rest, "DIMENSION (");
    pw_fortran_symbol *symbol = pw_arena_copy(arena, holder, sizeof *holder);
    symbol->name = pw_equal(name, "_data") ? holder->name
                                           : pw_arena_format(arena, "%s%%%s", holder->name, name);
    symbol->type = pw_arena_strndup(arena, line, (size_t)(rest - line));
    symbol->shape = shape ? shape + strlen("DIMENSION ") : "";
    symbol->attributes = pw_arena_format(
        arena, "(COMPONENT%s%s%s%s%s)", pw_equal(name, "_data") ? "" : rest,
        pw_fortran_has(holder, "VOLATILE") || pw_fortran_has(holder, "ASYNCHRONOUS") ? " VOLATILE "
                                                                                     : "",
        pw_fortran_is_alias(holder) ? " SHARED " : "",
        pw_fortran_has(holder, "TARGET") ? " TARGET " : "",
        pw_fortran_has(holder, "PARAMETER") ? " PARAMETER " : "");
    return symbol;
}

int pw_fortran_rank(const pw_fortran_symbol *symbol)
{
    return *symbol->shape ? (int)strtol(symbol->shape + 1, NULL, 10) : 0;
}

/* A shape is written as in `(2 [0] AS_EXPLICIT 1 p:n 0 9 )`. */
bool pw_fortran_bound(const pw_fortran_symbol *symbol, int dimension, bool is_upper, int64_t *value)
{
    const char *at = strstr(symbol->shape, "AS_");
    for (int skipped = 0; at && *at && skipped <= 2 * dimension + is_upper; skipped++) {
        for (int depth = 0; *at && (depth || *at != ' '); at++)
            depth += (*at == '(') - (*at == ')');
        at += *at == ' ';
    }
    char *end = NULL;
    *value = at ? strtoll(at, &end, 10) : 0;
    return end > at && (*end == ' ' || *end == '_');
}
