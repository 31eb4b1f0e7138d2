/* Reads what is to be compiled: tensor notation or C, and data for its parameters. */
#include "base/number.h"
#include "base/strings.h"
#include "base/text.h"
#include "compiler/driver/compilation.h"
#include "compiler/raise/raise.h"

enum {
    LARGEST_SOURCE = 1 << 20,
    MOST_SIZES = 64
};

bool pw_compilation_add_input(pw_compilation *compilation, const char *name, const char *source,
                              pw_error *error)
{
    pw_arena *arena = &compilation->ir.arena;
    pw_compile_input input = {name, source};
    double number;
    PW_EACH (earlier, &compilation->inputs)
        if (pw_equal(earlier->name, name))
            return pw_fail(error, PW_ERROR_USAGE, "--input gives '%s' twice", name);
    if (pw_parse_real(source, strlen(source), &number))
        input.array = (pw_npy){PW_TYPE_DOUBLE, .count = 1,
                               .elements = pw_arena_copy(arena, &number, sizeof number)};
    else if (!pw_npy_read(source, arena, &input.array, error))
        return false;
    pw_given_shape shape = {name, input.array.rank};
    memcpy(shape.extents, input.array.extents, sizeof shape.extents);
    pw_array_push(&compilation->known.shapes, shape);
    pw_array_push(&compilation->inputs, input);
    return true;
}

static bool read_notation(pw_compilation *compilation, pw_program_list *programs, pw_error *error)
{
    char *text = pw_text_read_file(compilation->path, LARGEST_SOURCE, NULL, error);
    bool is_read =
        text && pw_notation_parse(&compilation->ir, compilation->path, text, compilation->function,
                                  &compilation->known, programs, error);
    free(text);
    return is_read;
}

#ifdef PW_HAS_RAISE
static void bind_sizes(pw_program *program, pw_known_sizes *known)
{
    const pw_symbol *sizes[MOST_SIZES];
    int count = pw_program_symbols(program, sizes, MOST_SIZES);
    for (int at = 0; at < PW_MIN(count, MOST_SIZES); at++) {
        const int64_t *value = pw_known_size(known, sizes[at]->name);
        for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next)
            for (int dimension = 0; !value && dimension < tensor->rank; dimension++)
                if (pw_poly_as_symbol(tensor->extents[dimension]) == sizes[at])
                    value = pw_known_extent(known, tensor->name, dimension);
        if (value)
            pw_program_bind(program, sizes[at], *value);
    }
}

static bool is_only_nest(const pw_raising *raising, const pw_nest *nest)
{
    for (size_t at = 0; at < pw_raising_nest_count(raising); at++) {
        const pw_nest *other = pw_raising_nest(raising, at);
        if (other != nest && pw_equal(other->function, nest->function))
            return false;
    }
    return !pw_equal(nest->function, "main");
}

static bool read_c(pw_compilation *compilation, pw_program_list *programs, pw_error *error)
{
    pw_raise_options options = {.path = compilation->path,
                                .flags = compilation->flags,
                                .target = PW_RAISE_TENSORS,
                                .function = compilation->function,
                                .diagnostics = &compilation->printed};
    pw_raising *raising = compilation->raising = pw_raise_file(&options, error);
    if (!raising)
        return false;
    for (size_t at = 0; at < pw_raising_nest_count(raising); at++) {
        const pw_nest *nest = pw_raising_nest(raising, at);
        if (nest->reason) {
            pw_warn("%s:%d: this loop is left out: %s", compilation->path, nest->line,
                    nest->reason);
            continue;
        }
        pw_program *program = nest->program;
        program->name = is_only_nest(raising, nest)
                            ? nest->function
                            : pw_ir_format(program->ir, "%s_%d", nest->function, nest->line);
        PW_EACH (earlier, programs)
            if (pw_equal((*earlier)->name, program->name))
                program->name = pw_ir_format(program->ir, "%s_%zu", program->name, at);
        bind_sizes(program, &compilation->known);
        pw_array_push(programs, program);
    }
    return programs->count ||
           pw_fail(error, PW_ERROR_NOT_FOUND, "%s has no loops that are tensor operations",
                   compilation->path);
}
#else
static bool read_c(pw_compilation *compilation, pw_program_list *programs, pw_error *error)
{
    (void)programs;
    return pw_fail(error, PW_ERROR_UNSUPPORTED,
                   "%s: this build cannot read C, for want of libclang or isl", compilation->path);
}
#endif

bool pw_compilation_read(pw_compilation *compilation, pw_error *error)
{
    pw_program_list programs = {0};
    bool is_read = pw_ends_with(compilation->path, ".c")
                       ? read_c(compilation, &programs, error)
                       : read_notation(compilation, &programs, error);
    PW_EACH (program, &programs)
        pw_array_push(&compilation->functions, (pw_compiled_function){*program});
    pw_array_free(&programs);
    PW_EACH (size, &compilation->known.sizes)
        if (is_read && !size->is_used)
            pw_warn("--shape gives '%s', which is not a size of %s", size->name, compilation->path);
    return is_read;
}

void pw_compilation_free(pw_compilation *compilation)
{
    PW_EACH (function, &compilation->functions) {
        pw_trial_release(function);
        pw_array_free(&function->lowering.products);
    }
#ifdef PW_HAS_RAISE
    pw_raising_destroy(compilation->raising);
#endif
    pw_array_free(&compilation->functions);
    pw_array_free(&compilation->inputs);
    pw_array_free(&compilation->disabled);
    pw_array_free(&compilation->to_print);
    pw_array_free(&compilation->known.sizes);
    pw_array_free(&compilation->known.shapes);
    pw_buffer_free(&compilation->reference);
    pw_buffer_free(&compilation->printed);
    pw_tactics_free(&compilation->tactics);
    pw_ir_free(&compilation->ir);
}
