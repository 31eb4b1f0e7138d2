/* Operators, constants and assignments. */
#include <ctype.h>
#include <inttypes.h>

#include "act/compiler/fortran/reader.h"
#include "base/text/number.h"
#include "base/text/strings.h"

enum {
    MOST_DEPTH = 100,
    MOST_STEPS = 2000,
    DIGITS_OF_A_FLOAT = 8,
    DIGITS_OF_A_DOUBLE = 16,
};

static const pw_c_type truth = {PW_C_BOOLEAN, .spelling = "logical"};

void pw_tree_refuse(pw_tree_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *problem = pw_vformat(format, arguments);
    va_end(arguments);
    reader->problem = pw_arena_strdup(&reader->converter->source->arena, problem);
    free(problem);
    longjmp(reader->escape, 1);
}

bool pw_tree_accept(pw_tree_reader *reader, const char *text)
{
    bool is_there = pw_starts_with(reader->at, text);
    reader->at += is_there ? strlen(text) : 0;
    return is_there;
}

void pw_tree_expect(pw_tree_reader *reader, const char *text)
{
    if (!pw_tree_accept(reader, text))
        pw_tree_refuse(reader, "an expression that is not on plain numbers");
}

const char *pw_tree_name(pw_tree_reader *reader)
{
    const char *start = reader->at;
    while (isalnum((unsigned char)*reader->at) || (*reader->at && strchr("_@.$", *reader->at)))
        reader->at++;
    return pw_arena_strndup(&reader->converter->source->arena, start, (size_t)(reader->at - start));
}

const char *pw_tree_spelling(pw_tree_reader *reader, const pw_c_node *node)
{
    pw_arena *arena = &reader->converter->source->arena;
    node = pw_c_without_casts(node);
    if (node->spelling)
        return node->spelling;
    if (node->kind == PW_C_REAL)
        return pw_arena_format(arena, "%g", node->real);
    return node->variable ? node->variable->name
                          : pw_arena_format(arena, "%" PRId64, node->integer);
}

static bool is_real(const pw_c_node *node)
{
    return node->type->kind == PW_C_NUMBER && pw_types[node->type->number].is_real;
}

pw_c_node *pw_tree_cast(pw_tree_reader *reader, pw_type type, pw_c_node *operand)
{
    if (operand->type->kind != PW_C_NUMBER)
        pw_tree_refuse(reader, "%s, which has the type %s", pw_tree_spelling(reader, operand),
                       operand->type->spelling);
    if (operand->kind == PW_C_INTEGER) {
        operand->kind = pw_types[type].is_real ? PW_C_REAL : PW_C_INTEGER;
        operand->real = (double)operand->integer;
        operand->type = pw_fortran_number(type);
    }
    if (operand->type->number == type)
        return operand;
    return pw_fortran_node(reader->converter, PW_C_CAST, NULL, pw_fortran_number(type), operand,
                           NULL);
}

pw_c_node *pw_tree_binary(pw_tree_reader *reader, const char *sign, pw_c_node *left,
                          pw_c_node *right)
{
    const pw_c_type *type = &truth;
    if (!strchr("&|", *sign)) {
        pw_type wider = PW_MAX(left->type->number, right->type->number);
        left = pw_tree_cast(reader, wider, left);
        right = pw_tree_cast(reader, wider, right);
        type = strchr("+-*/%", *sign) ? left->type : &truth;
    }
    pw_c_node *node = pw_fortran_node(reader->converter, PW_C_BINARY, sign, type, left, right);
    const char *word = *sign == '&' ? ".and." : *sign == '|' ? ".or." : *sign == '!' ? "/=" : sign;
    node->spelling =
        pw_arena_format(&reader->converter->source->arena, "%s %s %s",
                        pw_tree_spelling(reader, left), word, pw_tree_spelling(reader, right));
    return node;
}

/* A constant of the default kind has no suffix. Its digits tell how wide a real one is. */
static pw_c_node *read_number(pw_tree_reader *reader)
{
    char *end;
    int64_t whole = strtoll(reader->at, &end, 10);
    size_t digits = *end == '.' ? strspn(end + 1, "0123456789") : 0;
    pw_c_node *node = pw_fortran_integer(
        reader->converter, reader->converter->source->fortran->default_integer, whole);
    if (digits) {
        node->kind = PW_C_REAL;
        node->type =
            pw_fortran_number(digits == DIGITS_OF_A_FLOAT ? PW_TYPE_FLOAT : PW_TYPE_DOUBLE);
        node->real = digits == DIGITS_OF_A_FLOAT ? pw_read_float(reader->at, &end)
                                                 : pw_read_real(reader->at, &end);
    }
    long kind = *end == '_' ? strtol(end + 1, &end, 10) : 0;
    if ((digits && digits != DIGITS_OF_A_FLOAT && digits != DIGITS_OF_A_DOUBLE) ||
        end == reader->at || (kind && kind != 4 && kind != 8))
        pw_tree_refuse(reader, "a constant of an unusual kind");
    if (!digits && kind)
        node->type = pw_fortran_number(kind == 8 ? PW_TYPE_INT64 : PW_TYPE_INT32);
    reader->at = end;
    return node;
}

static pw_c_node *prefixed(pw_tree_reader *reader, const char *sign, const char *format)
{
    pw_c_node *operand = pw_tree_expression(reader);
    pw_c_node *node =
        pw_fortran_node(reader->converter, PW_C_PREFIX, sign, operand->type, operand, NULL);
    node->spelling = pw_arena_format(&reader->converter->source->arena, format,
                                     pw_tree_spelling(reader, operand));
    return node;
}

static pw_c_node *read_power(pw_tree_reader *reader)
{
    const char *start = reader->at;
    pw_c_node *left = pw_tree_expression(reader);
    reader->at = start;
    pw_c_node *right = pw_tree_expression(reader);
    pw_tree_expect(reader, " ");
    pw_c_node *power = pw_tree_expression(reader);
    if (power->kind == PW_C_INTEGER && power->integer == 2)
        return pw_tree_binary(reader, "*", left, right);
    pw_c_node *node = pw_tree_binary(reader, "*", left, power);
    node->kind = PW_C_CALL;
    node->sign = NULL;
    node->name = "pow";
    node->spelling =
        pw_arena_format(&reader->converter->source->arena, "%s**%s", pw_tree_spelling(reader, left),
                        pw_tree_spelling(reader, power));
    return node;
}

static pw_c_node *read_operation(pw_tree_reader *reader)
{
    static const char *const signs[][2] = {
        {"+ ", "+"}, {"- ", "-"},   {"* ", "*"},   {"/ ", "/"},   {"< ", "<"},    {"<= ", "<="},
        {"> ", ">"}, {">= ", ">="}, {"== ", "=="}, {"/= ", "!="}, {"AND ", "&&"}, {"OR ", "||"}};
    if (pw_tree_accept(reader, "parens ")) {
        pw_c_node *node = pw_tree_expression(reader);
        node->spelling = pw_arena_format(&reader->converter->source->arena, "(%s)",
                                         pw_tree_spelling(reader, node));
        return node;
    }
    if (pw_tree_accept(reader, "U+ "))
        return pw_tree_expression(reader);
    if (pw_tree_accept(reader, "U- "))
        return prefixed(reader, "-", "-%s");
    if (pw_tree_accept(reader, "NOT "))
        return prefixed(reader, "!", ".not. %s");
    if (pw_tree_accept(reader, "** "))
        return read_power(reader);
    for (size_t at = 0; at < PW_COUNT_OF(signs); at++) {
        if (!pw_tree_accept(reader, signs[at][0]))
            continue;
        pw_c_node *left = pw_tree_expression(reader);
        pw_tree_expect(reader, " ");
        return pw_tree_binary(reader, signs[at][1], left, pw_tree_expression(reader));
    }
    pw_tree_refuse(reader,
                   "a complex number, a list of values, or an operator that is not arithmetic");
}

static pw_c_node *read_any(pw_tree_reader *reader)
{
    if (pw_tree_accept(reader, "(")) {
        pw_c_node *node = read_operation(reader);
        pw_tree_expect(reader, ")");
        return node;
    }
    if (isdigit((unsigned char)reader->at[*reader->at == '-']))
        return read_number(reader);
    const char *name = pw_tree_name(reader);
    if (pw_equal(name, ".true.") || pw_equal(name, ".false.")) {
        pw_c_node *node = pw_fortran_integer(reader->converter, PW_TYPE_INT32, name[1] == 't');
        node->type = &truth;
        return node;
    }
    if (pw_tree_accept(reader, "[[(") || (pw_equal(name, "size") && pw_tree_accept(reader, "[(")))
        return pw_tree_intrinsic(reader, name);
    if (*reader->at == '[')
        pw_tree_refuse(reader, "a call to %s", name);
    pw_tree_expect(reader, ":");
    return pw_tree_reference(reader, name);
}

pw_c_node *pw_tree_expression(pw_tree_reader *reader)
{
    if (++reader->depth > MOST_DEPTH || ++reader->steps > MOST_STEPS)
        pw_tree_refuse(reader, "an expression that is too long to analyse");
    pw_c_node *node = read_any(reader);
    reader->depth--;
    return node;
}

static pw_c_node *read_store(pw_tree_reader *reader)
{
    pw_fortran_converter *converter = reader->converter;
    pw_section_loop loop = {0};
    const char *start = reader->at;
    reader->section = &loop;
    pw_c_node *target = pw_tree_expression(reader);
    const pw_c_node *array = target;
    while (array->kind == PW_C_SUBSCRIPT)
        array = array->children[0];
    if (array->variable && target->type->kind != PW_C_NUMBER)
        pw_tree_refuse(reader, "an assignment to %s, which has the type %s",
                       pw_tree_spelling(reader, target), target->type->spelling);
    if (!array->variable ||
        (target == array && !is_real(target) && !pw_fortran_is_plain(array->variable)))
        pw_tree_refuse(reader, "an assignment to %s, which is not a real or a local integer",
                       pw_tree_spelling(reader, target));
    reader->target = loop.extent ? array->variable : NULL;
    reader->target_section = loop.section;
    reader->target_text = start;
    reader->target_length = (size_t)(reader->at - start);
    reader->section = loop.extent ? &loop : NULL;
    reader->takes_sums = true;
    pw_tree_expect(reader, " ");
    pw_c_node *value = pw_tree_cast(reader, target->type->number, pw_tree_expression(reader));
    if (*reader->at)
        pw_tree_expect(reader, "\n");
    pw_c_node *node = pw_fortran_node(converter, PW_C_ASSIGN, "", target->type, target, value);
    node = loop.extent ? pw_close_section_loop(reader, &loop, node) : node;
    return reader->before
               ? pw_fortran_node(converter, PW_C_BLOCK, NULL, node->type, reader->before, node)
               : node;
}

static pw_c_node *attempt(pw_tree_reader *reader, pw_c_node *(*read)(pw_tree_reader *))
{
    if (setjmp(reader->escape))
        return NULL;
    return read(reader);
}

pw_c_node *pw_fortran_read_expression(pw_fortran_converter *converter, const char **text,
                                      const char **problem)
{
    pw_tree_reader reader = {converter, *text};
    pw_c_node *node = attempt(&reader, pw_tree_expression);
    *text = reader.at;
    *problem = node ? *problem : reader.problem;
    return node;
}

pw_c_node *pw_fortran_read_assignment(pw_fortran_converter *converter, const char *text)
{
    pw_tree_reader reader = {converter, text};
    pw_c_node *node = attempt(&reader, read_store);
    return node ? node : pw_fortran_unknown(converter, reader.problem, text);
}
