/* Variables, their components and elements, and sections. */
#include "act/compiler/fortran/reader.h"
#include "base/text/strings.h"

const pw_fortran_symbol *pw_tree_symbol(pw_tree_reader *reader, const char *owner)
{
    const char *name = pw_tree_name(reader);
    const pw_fortran_symbol *symbol = pw_fortran_resolve(reader->converter->scope, owner, name);
    while (symbol && pw_tree_accept(reader, " % ")) {
        name = pw_tree_name(reader);
        symbol = pw_fortran_component(reader->converter->source, symbol, name);
    }
    if (!symbol || pw_fortran_rank(symbol) < 0 || pw_fortran_rank(symbol) > PW_C_MAX_DIMENSIONS)
        pw_tree_refuse(reader, "%s, whose declaration is unusual or ambiguous", name);
    return symbol;
}

pw_c_node *pw_tree_inquiry(pw_tree_reader *reader, const char *function,
                           const pw_fortran_symbol *array, int dimension, pw_type type)
{
    pw_fortran_converter *converter = reader->converter;
    pw_arena *arena = &converter->source->arena;
    bool is_default = type == converter->source->fortran->default_integer;
    const char *text = pw_arena_format(
        arena, "%s(%s%s%s)", function, array->name,
        dimension ? pw_arena_format(arena, ", %d", dimension) : "",
        is_default ? "" : pw_arena_format(arena, ", kind=%d", pw_types[type].bytes));
    pw_c_variable *inquiry = pw_fortran_inquiry(converter, text, type);
    inquiry->has_value = *function != 's' &&
                         pw_fortran_bound(array, dimension - 1, *function == 'u', &inquiry->value);
    return pw_fortran_use(converter, inquiry);
}

pw_c_node *pw_close_section_loop(pw_tree_reader *reader, const pw_section_loop *loop,
                                 pw_c_node *body)
{
    pw_fortran_converter *converter = reader->converter;
    const pw_c_type *type = loop->counter->type;
    pw_c_node *node = pw_fortran_new_node(converter, PW_C_LOOP, type, 4);
    node->is_synthetic = node->is_section = true;
    node->children[0] = pw_fortran_node(converter, PW_C_DECLARE, NULL, type,
                                        pw_fortran_integer(converter, type->number, 0), NULL);
    node->children[0]->variable = loop->counter;
    loop->counter->declaration = node->children[0];
    node->children[1] =
        pw_tree_binary(reader, "<", pw_fortran_use(converter, loop->counter), loop->extent);
    node->children[2] = pw_fortran_node(converter, PW_C_POSTFIX, "++", type,
                                        pw_fortran_use(converter, loop->counter), NULL);
    node->children[3] = body;
    return node;
}

static pw_c_node *read_scalar(pw_tree_reader *reader)
{
    pw_section_loop *section = reader->section;
    reader->section = NULL;
    pw_c_node *node = pw_tree_expression(reader);
    reader->section = section;
    if (node->type->kind != PW_C_NUMBER || pw_types[node->type->number].is_real)
        pw_tree_refuse(reader, "the subscript %s, which is not a plain integer",
                       pw_tree_spelling(reader, node));
    return node;
}

static pw_c_node *bound_of(pw_tree_reader *reader, const pw_fortran_symbol *array, int dimension,
                           const char *function)
{
    return pw_tree_inquiry(reader, function, array, dimension + 1,
                           reader->converter->source->fortran->default_integer);
}

/* The bound that is written at `text`, or else the array's own. */
static pw_c_node *read_bound(pw_tree_reader *reader, const char *text,
                             const pw_fortran_symbol *array, int dimension, const char *function)
{
    const char *resume = reader->at;
    reader->at = text;
    pw_c_node *node = text ? read_scalar(reader) : bound_of(reader, array, dimension, function);
    reader->at = resume;
    return pw_tree_cast(reader, PW_TYPE_INT64, node);
}

static void give_up_exactness(pw_tree_reader *reader, pw_c_node *section, const char *format,
                              const pw_fortran_symbol *array)
{
    section->name = pw_arena_format(&reader->converter->source->arena, format, array->name);
    section->children[2] = pw_fortran_integer(reader->converter, PW_TYPE_INT64, 1);
}

static void open_section_loop(pw_tree_reader *reader, const pw_fortran_symbol *array, int dimension,
                              const char *first, const char *last)
{
    pw_fortran_converter *converter = reader->converter;
    pw_section_loop *loop = reader->section;
    loop->counter = pw_fortran_temporary(converter, "element", pw_fortran_number(PW_TYPE_INT64));
    if (!first && !last)
        loop->extent = bound_of(reader, array, dimension, "size");
    else
        loop->extent = pw_tree_binary(
            reader, "+",
            pw_tree_binary(reader, "-", read_bound(reader, last, array, dimension, "ubound"),
                           read_bound(reader, first, array, dimension, "lbound")),
            pw_fortran_integer(converter, PW_TYPE_INT64, 1));
}

/* Takes what follows a section's colon. `first` is the text before that, or NULL. */
static pw_c_node *read_section(pw_tree_reader *reader, const pw_fortran_symbol *array,
                               int dimension, const char *first, bool is_only)
{
    pw_fortran_converter *converter = reader->converter;
    pw_section_loop *loop = reader->section;
    if (!loop)
        pw_tree_refuse(reader, "a section of %s that is not assigned or summed", array->name);
    const char *last = strchr(" ):", *reader->at) ? NULL : reader->at;
    if (last)
        read_scalar(reader);
    pw_c_node *node =
        pw_fortran_new_node(converter, PW_C_OTHER, pw_fortran_number(PW_TYPE_INT64), 3);
    if (!loop->section) {
        loop->section = node;
        open_section_loop(reader, array, dimension, first, last);
    }
    node->is_section = true;
    node->spelling = ":";
    node->children[0] = read_bound(reader, first, array, dimension, "lbound");
    node->children[1] = read_bound(reader, last, array, dimension, "ubound");
    node->children[2] =
        pw_tree_binary(reader, "+", read_bound(reader, first, array, dimension, "lbound"),
                       pw_fortran_use(converter, loop->counter));
    if (!is_only)
        give_up_exactness(reader, node, "a section of %s that has several dimensions", array);
    if (pw_tree_accept(reader, ":")) {
        give_up_exactness(reader, node, "a section of %s that has a stride", array);
        node->children[2] = read_scalar(reader);
    }
    return node;
}

static void read_subscripts(pw_tree_reader *reader, const pw_fortran_symbol *array,
                            pw_c_node **subscripts)
{
    pw_tree_expect(reader, "(");
    bool is_whole = pw_tree_accept(reader, "FULL");
    /* Assigning to a whole allocatable array may allocate it anew. */
    if (is_whole && !reader->takes_sums && pw_fortran_has(array, "ALLOCATABLE"))
        pw_tree_refuse(reader, "an operation on the whole of %s", array->name);
    for (int at = 0, sections = 0; at < pw_fortran_rank(array); at++) {
        if (at && !is_whole)
            pw_tree_expect(reader, " , ");
        const char *first = is_whole || *reader->at == ':' ? NULL : reader->at;
        subscripts[at] = first ? read_scalar(reader) : NULL;
        if (is_whole || pw_tree_accept(reader, ":"))
            subscripts[at] = read_section(reader, array, at, first, !sections++);
    }
    pw_tree_expect(reader, ")");
    if (pw_starts_with(reader->at, " % "))
        pw_tree_refuse(reader, "a component of an element of %s", array->name);
}

static pw_c_node *note_mention(pw_tree_reader *reader, const pw_fortran_symbol *symbol,
                               const char *position, pw_c_node *node)
{
    pw_fortran_converter *converter = reader->converter;
    if (converter->place)
        pw_array_push(&converter->mentions,
                      (pw_fortran_mention){converter->place, symbol->name, position, node});
    bool is_real = pw_types[node->type->number].is_real;
    node->type_name = pw_arena_format(&converter->source->arena, "%s(kind(%s))",
                                      is_real ? "real" : "integer", symbol->name);
    return node;
}

pw_c_node *pw_tree_reference(pw_tree_reader *reader, const char *owner)
{
    pw_arena *arena = &reader->converter->source->arena;
    const char *start = reader->at - strlen(owner) - 1;
    const pw_fortran_symbol *symbol = pw_tree_symbol(reader, owner);
    pw_c_variable *variable = pw_fortran_variable(reader->converter, symbol);
    pw_c_node *node = pw_fortran_use(reader->converter, variable);
    pw_c_node *subscripts[PW_C_MAX_DIMENSIONS];
    int rank = pw_fortran_rank(symbol);
    node->spelling = symbol->name;
    if (!rank)
        return note_mention(reader, symbol, start, node);
    read_subscripts(reader, symbol, subscripts);
    if (variable == reader->target && !reader->target_section->name &&
        ((size_t)(reader->at - start) != reader->target_length ||
         strncmp(start, reader->target_text, reader->target_length) != 0))
        give_up_exactness(reader, reader->target_section,
                          "an assignment to a section of %s from another part of it", symbol);
    const char *list = "";
    for (int at = rank; at-- > 0;) {
        node = pw_fortran_node(reader->converter, PW_C_SUBSCRIPT, NULL, node->type->element, node,
                               subscripts[at]);
        list = pw_arena_format(arena, "%s%s%s", pw_tree_spelling(reader, subscripts[at]),
                               *list ? ", " : "", list);
    }
    node->spelling = pw_arena_format(arena, "%s(%s)", symbol->name, list);
    return note_mention(reader, symbol, start, node);
}
