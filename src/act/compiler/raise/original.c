/* Wraps a nest's own text in a function that takes the data of its stand-alone program, so that
 * compiled code can be compared with what the user wrote. */
#include "act/compiler/raise/raising.h"
#include "base/files/files.h"
#include "base/files/output.h"
#include "base/system/process.h"
#include "base/text/strings.h"

enum {
    MOST_SIZES = 64
};

/* PW_SET works on const objects too, and refuses arrays and what is no object. */
static const char function_head[] =
    "\n#define PW_SET(x, value) { __typeof__((void)0, x) pw_copy = (__typeof__(pw_copy))(value); "
    "(void)sizeof(char[__builtin_types_compatible_p(__typeof__(x), __typeof__(pw_copy)) - 1]); "
    "__builtin_memcpy((void *)&(x), &pw_copy, sizeof pw_copy); }\n"
    "__attribute__((visibility(\"default\"))) int pw_original(void **pw_data)\n{\n"
    "static const long pw_sizes[] = {PW_SIZES 0};\n";

typedef struct wrapper {
    pw_ir *ir;
    pw_buffer settings; /* statements that give the nest's inputs their values */
    pw_buffer results;
    bool is_possible;
} wrapper;

/* Makes any structs that lie on the way to the object. */
static void set(wrapper *state, const char *object, const char *value)
{
    state->is_possible &= !strpbrk(object, "[*");
    for (const char *arrow = object; (arrow = strstr(arrow + 1, "->"));) {
        const char *pointer = pw_ir_format(state->ir, "%.*s", (int)(arrow - object), object);
        pw_buffer_printf(&state->settings, "if (!%s) PW_SET(%s, __builtin_calloc(1, sizeof *%s))\n",
                         pointer, pointer, pointer);
    }
    pw_buffer_printf(&state->settings, "PW_SET(%s, %s)\n", object, value);
}

static void set_tensor(wrapper *state, const pw_tensor *tensor, int position)
{
    const char *data = pw_ir_format(state->ir, "pw_data[%d]", position);
    const char *object = tensor->address;
    if (pw_starts_with(object, "(&"))
        object = pw_ir_format(state->ir, "%.*s", (int)strlen(object) - 3, object + 2);
    else if (tensor->role != PW_TENSOR_VARIABLE) {
        set(state, object, data);
        return;
    }
    const char *element = pw_ir_format(state->ir, "*(%s *)%s", pw_types[tensor->type].c_name, data);
    set(state, object, element);
    pw_buffer_printf(&state->results, "%s = %s;\n", element, object);
}

static bool is_set(wrapper *state, const pw_c_variable *variable)
{
    return strstr(pw_buffer_text(&state->settings),
                  pw_ir_format(state->ir, "PW_SET(%s,", variable->name)) != NULL;
}

/* An array that is given data becomes a pointer. Sizes come first, for the types that use them. */
static void declare_variables(wrapper *state, const pw_c_region *region, bool are_numbers,
                              pw_buffer *out)
{
    for (const pw_c_variable *variable = region->function->variables; variable;
         variable = variable->next) {
        const pw_c_type *type = variable->type;
        bool is_wanted = pw_c_region_uses(region, variable) || is_set(state, variable);
        if (!is_wanted || pw_c_region_contains(region, variable->declaration) ||
            are_numbers != (type->kind == PW_C_NUMBER))
            continue;
        bool is_pointer = type->element && (type->kind == PW_C_POINTER || is_set(state, variable));
        state->is_possible &= !is_pointer || is_set(state, variable);
        /* Without its const, or the compiler would take it to keep its first value. */
        const char *spelling = is_pointer ? type->element->spelling : type->spelling;
        spelling += pw_starts_with(spelling, "const ") ? strlen("const ") : 0;
        pw_buffer_printf(out, "__typeof__(%s) %s%s; __builtin_memset(&%s, 0, sizeof %s);\n",
                         spelling, is_pointer ? "*" : "", variable->name, variable->name,
                         variable->name);
        const char *setting = strstr(pw_buffer_text(&state->settings),
                                     pw_ir_format(state->ir, "PW_SET(%s,", variable->name));
        if (setting && are_numbers)
            pw_buffer_printf(out, "%.*s\n", (int)strcspn(setting, "\n"), setting);
    }
}

const char *pw_wrap_original(pw_attempt *attempt, const pw_program *program)
{
    pw_c_source *source = &attempt->raising->source;
    wrapper state = {&attempt->ir};
    pw_c_extent extent = {0};
    state.is_possible =
        source->flags.language == PW_SOURCE_C && !pw_c_locate(source, &attempt->region, &extent);
    const pw_symbol *sizes[MOST_SIZES];
    int count = PW_MIN(pw_program_symbols(program, sizes, MOST_SIZES), MOST_SIZES);
    for (int at = 0; at < count; at++) {
        const char *name = sizes[at]->name;
        set(&state, name + (pw_starts_with(name, "(long)") ? strlen("(long)") : 0),
            pw_ir_format(state.ir, "pw_sizes[%d]", at));
    }
    int position = 0;
    for (const pw_tensor *tensor = program->tensors; tensor; tensor = tensor->next)
        if (tensor->role != PW_TENSOR_TEMPORARY)
            set_tensor(&state, tensor, position++);
    for (const pw_ir_condition *test = program->conditions; test; test = test->next)
        if (test->text)
            pw_buffer_printf(&state.settings, "if (!(%s)) return -1;\n", test->text);

    const char *text = source->text.bytes;
    int split = (int)attempt->region.function->body->end;
    pw_buffer out = {0};
    pw_buffer_printf(&out, "%.*s%s", split, text, function_head);
    declare_variables(&state, &attempt->region, true, &out);
    declare_variables(&state, &attempt->region, false, &out);
    pw_buffer_printf(&out, "%s#line %d\n%.*s\n%sreturn 0;\n}\n%s", pw_buffer_text(&state.settings),
                     (int)source->tokens.items[pw_c_token_at(&source->tokens, extent.start)].line,
                     (int)(extent.end - extent.start), text + extent.start,
                     pw_buffer_text(&state.results), text + split);
    const char *result = pw_ir_format(state.ir, "%s", pw_buffer_text(&out));
    pw_buffer_free(&out);
    pw_buffer_free(&state.settings);
    pw_buffer_free(&state.results);
    return state.is_possible ? result : NULL;
}

bool pw_raising_build_original(pw_raising *raising, const pw_nest *nest, const char *sizes,
                               const char *library)
{
    pw_c_source *source = &raising->source;
    const char *path = pw_arena_format(&source->arena, "%s.c", library);
    char *folder = pw_folder_of(source->full_path);
    /* The rest of the file is dropped by the linker, so none of it runs. */
    const char *const own[] = {"-w",
                               "-shared",
                               "-fPIC",
                               "-fwrapv",
                               "-ffp-contract=off",
                               "-fno-sanitize=all",
                               "-fvisibility=hidden",
                               "-ffunction-sections",
                               "-fdata-sections",
                               "-Wl,--gc-sections",
                               "-Dconstructor=unused",
                               "-D__constructor__=unused",
                               pw_arena_format(&source->arena, "-DPW_SIZES=%s", sizes),
                               "-o",
                               library,
                               path,
                               "-lm",
                               NULL};
    pw_words command = {0};
    pw_array_push(&command, source->flags.compiler);
    pw_array_push(&command, pw_arena_format(&source->arena, "-iquote%s", folder));
    PW_EACH (word, &source->flags.given)
        pw_array_push(&command, *word);
    for (size_t at = 0; at < PW_COUNT_OF(own); at++)
        pw_array_push(&command, own[at]);
    pw_buffer ignored = {0};
    pw_process_options options = {command.items, .folder = source->flags.folder, .output = &ignored,
                                  .errors = &ignored};
    pw_process_result result;
    bool is_built = nest->original &&
                    pw_output_write(path, nest->original, strlen(nest->original), NULL) &&
                    pw_process_run(&options, &result, NULL) && !result.status;
    pw_buffer_free(&ignored);
    pw_array_free(&command);
    free(folder);
    return is_built;
}
