/* Fortran's types and variables as those of the loops level. An array is an array of arrays, with
 * its last subscript first, and its elements are counted from a(0, 0), whatever its lower bounds.
 */
#include <ctype.h>

#include "act/compiler/fortran/fortran.h"
#include "base/text/strings.h"

const pw_c_type *pw_fortran_number(pw_type type)
{
    static const pw_c_type types[PW_TYPE_COUNT] = {
        [PW_TYPE_INT32] = {PW_C_NUMBER, PW_TYPE_INT32, .spelling = "integer(4)"},
        [PW_TYPE_INT64] = {PW_C_NUMBER, PW_TYPE_INT64, .spelling = "integer(8)"},
        [PW_TYPE_FLOAT] = {PW_C_NUMBER, PW_TYPE_FLOAT, .spelling = "real(4)"},
        [PW_TYPE_DOUBLE] = {PW_C_NUMBER, PW_TYPE_DOUBLE, .spelling = "real(8)"},
    };
    return &types[type];
}

const pw_c_type *pw_fortran_other_type(void)
{
    static const pw_c_type type = {PW_C_OTHER_TYPE, .spelling = "of a statement"};
    return &type;
}

static bool has_any(const pw_fortran_symbol *symbol, const char *const *attributes)
{
    while (*attributes && !pw_fortran_has(symbol, *attributes))
        attributes++;
    return *attributes != NULL;
}

#define HAS_ANY(symbol, ...) has_any(symbol, (const char *const[]){__VA_ARGS__, NULL})

/* Whether some text of the tree names the symbol, as `scope:name`. */
static bool is_named_in(const char *text, const pw_fortran_symbol *symbol)
{
    size_t length = strlen(symbol->original);
    for (const char *at = text; (at = strstr(at, symbol->original)); at++)
        if (at > text && at[-1] == ':' && !isalnum((unsigned char)at[length]) && at[length] != '_')
            return true;
    return false;
}

static const pw_c_type *element_type(pw_arena *arena, const pw_fortran_symbol *symbol)
{
    static const char *const names[PW_TYPE_COUNT] = {[PW_TYPE_INT32] = "(INTEGER 4",
                                                     [PW_TYPE_INT64] = "(INTEGER 8",
                                                     [PW_TYPE_FLOAT] = "(REAL 4",
                                                     [PW_TYPE_DOUBLE] = "(REAL 8"};
    pw_c_type type = {pw_starts_with(symbol->type, "(LOGICAL") ? PW_C_BOOLEAN : PW_C_OTHER_TYPE,
                      .spelling = pw_fortran_lowered(arena, symbol->type)};
    for (pw_type number = 0; number < PW_TYPE_COUNT; number++)
        if (names[number] && pw_starts_with(symbol->type, names[number]))
            type = *pw_fortran_number(number);
    type.is_volatile = HAS_ANY(symbol, "VOLATILE", "ASYNCHRONOUS");
    bool is_real = type.kind == PW_C_NUMBER && pw_types[type.number].is_real;
    const char *oddity = NULL;
    if (is_named_in(symbol->scope->equivalences, symbol))
        oddity = "in an EQUIVALENCE";
    else if (HAS_ANY(symbol, "CRAY-POINTEE", "CODIMENSION", "SELECT-TYPE-TEMPORARY", "PARAMETER"))
        oddity = "and is a constant, a coarray, or another name for a variable";
    else if (!*symbol->shape && !is_real && HAS_ANY(symbol, "OPTIONAL", "POINTER", "ALLOCATABLE"))
        oddity = "and may be absent";
    else if (*symbol->shape && type.kind == PW_C_BOOLEAN)
        oddity = "array";
    if (oddity)
        type = (pw_c_type){PW_C_OTHER_TYPE,
                           .spelling = pw_arena_format(arena, "%s %s", type.spelling, oddity)};
    return pw_arena_copy(arena, &type, sizeof type);
}

/* Whether a procedure inside this one, or an ASSOCIATE, can reach a variable of this one. */
static bool is_reached(const pw_fortran_converter *converter, const pw_fortran_symbol *symbol)
{
    const pw_fortran_file *file = converter->source->fortran;
    for (const pw_fortran_symbol *own = converter->procedure->symbols; own; own = own->next)
        if (is_named_in(own->value, symbol)) /* a statement function */
            return true;
    PW_EACH_SCOPE (scope, converter->procedure) {
        if (scope == converter->procedure)
            continue;
        size_t end = scope->name ? scope->end_code : scope->first_code + 1;
        for (size_t at = scope->first_code; at < end; at++)
            if (is_named_in(file->lines.items[at].text, symbol))
                return true;
        for (const pw_fortran_symbol *own = scope->symbols; own; own = own->next)
            for (size_t at = own->first_line; at < own->end_line; at++)
                if (is_named_in(file->lines.items[at].text, symbol))
                    return true;
    }
    return false;
}

static const char *module_of(const pw_fortran_symbol *symbol, pw_arena *arena)
{
    const char *use = strstr(symbol->attributes, "USE-ASSOC(");
    return use ? pw_arena_strndup(arena, use, strcspn(use, ")")) : "";
}

/* A host or a module may lay out the same COMMON block under other names. */
static bool may_share_common(const pw_fortran_converter *converter, const pw_fortran_symbol *symbol)
{
    pw_arena *arena = &converter->source->arena;
    for (const pw_fortran_scope *scope = converter->scope;
         scope && pw_fortran_has(symbol, "IN-COMMON"); scope = scope->parent)
        for (const pw_fortran_symbol *other = scope->symbols; other; other = other->next)
            if (pw_fortran_has(other, "IN-COMMON") &&
                (scope != symbol->scope ||
                 !pw_equal(module_of(other, arena), module_of(symbol, arena))))
                return true;
    return false;
}

static pw_c_variable *find_variable(const pw_fortran_converter *converter, const char *name,
                                    const pw_fortran_scope *scope)
{
    pw_c_variable *variable = converter->function->variables;
    while (variable && !(pw_equal(variable->name, name) &&
                         converter->variable_scopes.items[variable->id] == scope))
        variable = variable->next;
    return variable;
}

pw_c_variable *pw_fortran_temporary(pw_fortran_converter *converter, const char *name,
                                    const pw_c_type *type)
{
    pw_c_function *function = converter->function;
    pw_c_variable *variable = PW_ARENA_NEW(&converter->source->arena, pw_c_variable, 1);
    *variable = (pw_c_variable){function->variables, function->variable_count++, name, type,
                                .is_local = true,    .is_automatic = true};
    function->variables = variable;
    pw_array_push(&converter->variable_scopes, NULL);
    return variable;
}

pw_c_variable *pw_fortran_inquiry(pw_fortran_converter *converter, const char *text, pw_type type)
{
    pw_c_variable *variable = find_variable(converter, text, NULL);
    return variable ? variable : pw_fortran_temporary(converter, text, pw_fortran_number(type));
}

/* The address of the element that is last in the dimensions that have a bit, and first in the rest.
 */
static const char *corner(pw_arena *arena, const pw_fortran_symbol *symbol, unsigned dimensions)
{
    const char *list = "";
    for (int at = 0; at < pw_fortran_rank(symbol); at++)
        list = pw_arena_format(arena, "%s%s%cbound(%s, %d)", list, at ? ", " : "",
                               dimensions >> at & 1 ? 'u' : 'l', symbol->name, at + 1);
    return pw_arena_format(arena, *list ? "loc(%s(%s))" : "loc(%s%s)", symbol->name, list);
}

/* gfortran takes every associate name to be contiguous, so there each dimension is tested. */
static const char *test_of_ascent(pw_arena *arena, const pw_fortran_symbol *symbol)
{
    if (!pw_fortran_has(symbol, "ASSOCIATE-VAR"))
        return pw_arena_format(arena, "is_contiguous(%s)", symbol->name);
    const char *test = "";
    for (int at = 0; at < pw_fortran_rank(symbol); at++)
        test = pw_arena_format(arena, "%s%s%s <= %s", test, at ? " .and. " : "",
                               corner(arena, symbol, 0), corner(arena, symbol, 1u << at));
    return test;
}

static bool has_small_rows(const pw_fortran_symbol *symbol)
{
    int64_t lower;
    int64_t upper;
    for (int at = 0; at < pw_fortran_rank(symbol) - 1; at++)
        if (!pw_fortran_bound(symbol, at, false, &lower) ||
            !pw_fortran_bound(symbol, at, true, &upper) || lower < upper - INT32_MAX + 1)
            return false;
    return true;
}

static void find_memory(pw_arena *arena, const pw_fortran_symbol *symbol, pw_c_variable *variable,
                        int bytes)
{
    const char *name = symbol->name;
    const char *mark = strrchr(name, '%');
    if (mark && !pw_fortran_has(symbol, "POINTER"))
        variable->record = pw_arena_strndup(arena, name, (size_t)(mark - name));
    if (!strstr(symbol->shape, "AS_ASSUMED_SIZE")) {
        variable->addresses[0] = corner(arena, symbol, 0);
        variable->addresses[1] = corner(arena, symbol, ~0u);
    }
    if (!variable->type->element)
        return;
    variable->is_always_there =
        !mark && !HAS_ANY(symbol, "OPTIONAL", "POINTER", "ALLOCATABLE", "ASSOCIATE-VAR");
    variable->has_small_rows = has_small_rows(symbol);
    const char **next = variable->preconditions;
    bool is_alias = HAS_ANY(symbol, "POINTER", "ASSOCIATE-VAR");
    if (pw_fortran_has(symbol, "OPTIONAL"))
        *next++ = pw_arena_format(arena, "present(%s)", name);
    if (is_alias || strstr(symbol->shape, "AS_ASSUMED_SHAPE"))
        *next++ = variable->ascent = test_of_ascent(arena, symbol);
    /* `is_contiguous` is true of a pointer to one component of an array of records. */
    if (is_alias)
        *next++ = pw_arena_format(arena, "%s - %s == %d * (size(%s, kind=8) - 1)",
                                  variable->addresses[1], variable->addresses[0], bytes, name);
}

pw_c_variable *pw_fortran_variable(pw_fortran_converter *converter, const pw_fortran_symbol *symbol)
{
    pw_arena *arena = &converter->source->arena;
    const pw_c_type *type = element_type(arena, symbol);
    bool is_flag = type->kind == PW_C_BOOLEAN;
    const char *name =
        is_flag ? pw_arena_format(arena, "merge(1, 0, %s)", symbol->name) : symbol->name;
    pw_c_variable *variable = find_variable(converter, name, symbol->scope);
    if (variable)
        return variable;
    variable = pw_fortran_temporary(converter, name, type);
    pw_array_last(&converter->variable_scopes) = symbol->scope;
    for (int at = 0; at < pw_fortran_rank(symbol); at++) {
        pw_c_type array = {PW_C_ARRAY, .spelling = type->spelling, .element = variable->type,
                           .count = -1};
        variable->type = pw_arena_copy(arena, &array, sizeof array);
    }
    find_memory(arena, symbol, variable, pw_types[type->number].bytes);
    bool is_own = symbol->scope == converter->procedure || !symbol->scope->name;
    bool is_reachable = is_own && is_reached(converter, symbol);
    variable->is_alias = pw_fortran_is_alias(symbol) || may_share_common(converter, symbol);
    variable->may_overlap =
        variable->is_alias || HAS_ANY(symbol, "DUMMY", "COMPONENT", "USE-ASSOC", "IN-COMMON");
    variable->is_local = variable->is_automatic =
        is_own && !is_reachable && !variable->may_overlap &&
        !HAS_ANY(symbol, "TARGET", "IN-NAMELIST", "RESULT", "FUNCTION", "THREADPRIVATE");
    bool is_associated = false;
    PW_EACH_SCOPE (each, converter->procedure)
        is_associated |=
            !each->name &&
            is_named_in(converter->source->fortran->lines.items[each->first_code].text, symbol);
    variable->is_address_taken =
        is_associated || pw_fortran_is_alias(symbol) || pw_fortran_has(symbol, "TARGET");
    return variable;
}

bool pw_fortran_is_plain(const pw_c_variable *variable)
{
    return !variable->may_overlap && !variable->is_address_taken;
}

pw_c_node *pw_fortran_new_node(pw_fortran_converter *converter, pw_c_kind kind,
                               const pw_c_type *type, int count)
{
    pw_arena *arena = &converter->source->arena;
    const pw_fortran_statement *place = converter->place;
    pw_c_node *node = PW_ARENA_NEW(arena, pw_c_node, 1);
    *node = (pw_c_node){kind, type, .count = count,
                        .children = PW_ARENA_NEW(arena, pw_c_node *, count + 1)};
    if (place) {
        node->line = place->line;
        node->start = place->start;
        node->end = place->end;
    }
    return node;
}

pw_c_node *pw_fortran_node(pw_fortran_converter *converter, pw_c_kind kind, const char *sign,
                           const pw_c_type *type, pw_c_node *first, pw_c_node *second)
{
    pw_c_node *node =
        pw_fortran_new_node(converter, kind, type, (first != NULL) + (second != NULL));
    node->sign = sign;
    node->children[0] = first;
    if (second)
        node->children[1] = second;
    return node;
}

pw_c_node *pw_fortran_use(pw_fortran_converter *converter, pw_c_variable *variable)
{
    pw_c_node *node = pw_fortran_new_node(converter, PW_C_VARIABLE, variable->type, 0);
    node->variable = variable;
    return node;
}

pw_c_node *pw_fortran_integer(pw_fortran_converter *converter, pw_type type, int64_t value)
{
    pw_c_node *node = pw_fortran_new_node(converter, PW_C_INTEGER, pw_fortran_number(type), 0);
    node->integer = value;
    return node;
}

/* A call may change its arguments, so what is known of an integer must not be relied on. */
static pw_c_node *perhaps_changed(pw_fortran_converter *converter, pw_c_node *use)
{
    bool is_integer = use->type->kind == PW_C_NUMBER && !pw_types[use->type->number].is_real;
    return is_integer ? pw_fortran_node(converter, PW_C_POSTFIX, "++", use->type, use, NULL) : use;
}

pw_c_node *pw_fortran_unknown(pw_fortran_converter *converter, const char *what, const char *text)
{
    /* The tree leaves out the types in a statement, as in `allocate(character(n) :: text)`. */
    pw_arena *arena = &converter->source->arena;
    if (converter->place && strstr(converter->place->text, "::"))
        text = pw_arena_format(arena, "%s %s", text,
                               pw_fortran_lowered(arena, converter->place->text));
    PW_ARRAY(pw_c_node *) uses = {0};
    for (const char *word; (word = pw_fortran_next_word(arena, &text));)
        for (const pw_fortran_scope *scope = converter->scope; scope; scope = scope->parent)
            for (const pw_fortran_symbol *each = scope->symbols; each; each = each->next)
                if (!*each->shape && pw_equal(each->original, word) &&
                    pw_fortran_has(each, "VARIABLE"))
                    pw_array_push(&uses,
                                  pw_fortran_use(converter, pw_fortran_variable(converter, each)));
    pw_c_node *node =
        pw_fortran_new_node(converter, PW_C_OTHER, pw_fortran_other_type(), (int)uses.count);
    node->name = what;
    for (size_t at = 0; at < uses.count; at++)
        node->children[at] = perhaps_changed(converter, uses.items[at]);
    pw_array_free(&uses);
    return node;
}

static bool is_typed_implicitly(const pw_fortran_scope *procedure, const char *name)
{
    PW_EACH_SCOPE (scope, procedure) {
        const pw_fortran_symbol *symbol = pw_fortran_find(scope, name);
        if (symbol && pw_fortran_has(symbol, "IMPLICIT-TYPE") && !*symbol->shape &&
            !pw_fortran_has(symbol, "DUMMY"))
            return true;
    }
    return false;
}

/* It only counts the region's loops, or code that no patch touches names it first. */
static bool needs_no_claim(const pw_c_region *region, const pw_c_variable *variable)
{
    for (const pw_c_node *use = variable->uses; use; use = use->next_use) {
        const pw_c_node *loop = use->parent;
        while (loop && loop->kind != PW_C_LOOP)
            loop = loop->parent;
        if (!loop && use->number < region->statements[0]->number)
            return true;
        bool counts = loop && pw_c_region_contains(region, loop) &&
                      loop->children[0] == use->parent && loop->children[0]->children[0] == use;
        if (counts && !pw_c_is_live_after(region, variable))
            return true;
    }
    return false;
}

/* gfortran takes an undeclared variable that it first meets inside a BLOCK to be that block's own.
 */
const char *pw_fortran_claim_variables(pw_c_source *source, const pw_c_region *region)
{
    const char *list = NULL;
    for (const pw_c_variable *each = region->function->variables; each; each = each->next)
        if (pw_c_region_uses(region, each) && !pw_c_region_contains(region, each->declaration) &&
            is_typed_implicitly(region->function->origin, each->name) &&
            !needs_no_claim(region, each))
            list = pw_arena_format(&source->arena, "%s%skind(%s)", list ? list : "",
                                   list ? " + " : "", each->name);
    return list ? pw_arena_format(&source->arena, "if (%s < 0) continue", list) : NULL;
}
