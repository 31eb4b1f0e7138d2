/* perfwright compile: from ONNX, tensor notation or C to BLAS, cuBLAS, MLIR or crossbars. */
#include "act/compiler/raise/raise.h"
#include "base/files/output.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "cli/command.h"
#include "cli/compile/network.h"
#include "cli/compile/report.h"
#include "cli/framework/diagnostics.h"

typedef PW_ARRAY(char *) word_list;

/* The comma-separated items of an option that may also be repeated. */
static word_list items_of(const pw_arguments *arguments, const char *option, pw_arena *arena)
{
    word_list items = {0};
    const char *text;
    for (size_t at = 0; (text = pw_option_at(arguments, option, at)); at++)
        for (char *rest = pw_arena_strdup(arena, text); rest;)
            pw_array_push(&items, pw_trim(strsep(&rest, ",")));
    return items;
}

static void read_shape(const pw_arguments *arguments, pw_compilation *compilation)
{
    word_list items = items_of(arguments, "shape", &compilation->ir.arena);
    PW_EACH (item, &items) {
        char *number = *item;
        pw_given_size size = {pw_trim(strsep(&number, "="))};
        number = number ? pw_trim(number) : NULL;
        if (!number || !*size.name || !pw_parse_integer(number, strlen(number), &size.value) ||
            size.value < 0 || size.value > INT32_MAX)
            pw_usage_error(arguments,
                           "--shape needs a whole number below 2^31 for '%s', as in M=256,N=64",
                           size.name);
        PW_EACH (earlier, &compilation->known.sizes)
            if (pw_equal(earlier->name, size.name))
                pw_usage_error(arguments, "--shape gives '%s' twice", size.name);
        pw_array_push(&compilation->known.sizes, size);
    }
    pw_array_free(&items);
}

static void check_pass(const pw_arguments *arguments, pw_compilation *compilation, const char *name)
{
    const char *known = "";
    const char *pass;
    for (size_t at = 0; (pass = pw_compile_pass_name(compilation->target, at)); at++) {
        if (pw_equal(pass, name))
            return;
        known = pw_ir_join(&compilation->ir, known, ", ", pass);
    }
    pw_usage_error(arguments, "this target has no pass '%s'; choose from %s", name, known);
}

static void read_passes(const pw_arguments *arguments, pw_compilation *compilation)
{
    word_list names = items_of(arguments, "disable", &compilation->ir.arena);
    PW_EACH (name, &names) {
        check_pass(arguments, compilation, *name);
        pw_array_push(&compilation->disabled, *name);
    }
    pw_array_free(&names);
    names = items_of(arguments, "print-after", &compilation->ir.arena);
    PW_EACH (name, &names) {
        if (!pw_equal(*name, "all") && !pw_equal(*name, "input"))
            check_pass(arguments, compilation, *name);
        pw_array_push(&compilation->to_print, *name);
    }
    pw_array_free(&names);
}

static void read_constants(const pw_arguments *arguments, pw_compilation *compilation)
{
    word_list names = items_of(arguments, "constant", &compilation->ir.arena);
    PW_EACH (name, &names)
        pw_array_push(&compilation->constants, (pw_constant_name){*name});
    pw_array_free(&names);
}

static void check_usage(const pw_arguments *arguments, const pw_compilation *compilation)
{
    static const struct {
        const char *name;
        bool needs_run;
        bool needs_crossbar;
    } needs[] = {{"device", false, true},
                 {"offload", false, true},
                 {"noise", true, true},
                 {"read-noise", true, true},
                 {"clip", true, true},
                 {"trace", true, true},
                 {"constant", false, true},
                 {"tiles", false, true},
                 {"converter-bits", true, true},
                 {"labels", true, true},
                 {"svg", true, true},
                 {"input", true},
                 {"save", true},
                 {"seed", true},
                 {"tolerance", true}};
    pw_compile_target target = compilation->target;
    for (size_t at = 0; at < PW_COUNT_OF(needs); at++) {
        if (!pw_option_given(arguments, needs[at].name))
            continue;
        if (needs[at].needs_run && !compilation->will_run)
            pw_usage_error(arguments, "--%s needs --run", needs[at].name);
        if (needs[at].needs_crossbar && target != PW_COMPILE_CROSSBAR)
            pw_usage_error(arguments, "--%s needs --target crossbar", needs[at].name);
    }
    if (compilation->function && pw_is_onnx_file(compilation->path))
        pw_usage_error(arguments, "a model is one function, named after its file; leave out -f");
    if (compilation->labels_path && !pw_option_given(arguments, "input"))
        pw_usage_error(arguments, "--labels needs the data that they label, as --input");
    if (pw_option_given(arguments, "json") &&
        pw_equal(pw_option_text(arguments, "output", ""), "-"))
        pw_usage_error(arguments, "--json uses standard output; give -o a file");
}

static pw_compile_target target_of(const pw_arguments *arguments)
{
    const char *target = pw_option_required(arguments, "target");
    if (pw_equal(target, "crossbar"))
        return PW_COMPILE_CROSSBAR;
    if (pw_equal(target, "mlir"))
        return PW_COMPILE_MLIR;
    return pw_equal(target, "cublas") ? PW_COMPILE_CUBLAS : PW_COMPILE_BLAS;
}

static bool read_inputs(const pw_arguments *arguments, pw_compilation *compilation, pw_error *error)
{
    const char *text;
    for (size_t at = 0; (text = pw_option_at(arguments, "input", at)); at++) {
        char *source = pw_arena_strdup(&compilation->ir.arena, text);
        bool is_unnamed = !strchr(text, '=') && pw_is_onnx_file(compilation->path);
        const char *name = is_unnamed ? "" : strsep(&source, "=");
        if (!source)
            pw_usage_error(arguments, "--input takes a name and a file or number, as in A=a.npy");
        if (!pw_compilation_add_input(compilation, name, source, error))
            return false;
    }
    return true;
}

static bool write_and_run(const pw_arguments *arguments, pw_compilation *compilation,
                          pw_buffer *code, pw_error *error)
{
    const char *path = pw_option_text(arguments, "output", NULL);
    const char *folder = pw_option_text(arguments, "save", NULL);
    const char *picture = pw_option_text(arguments, "svg", NULL);
    bool is_json = pw_option_given(arguments, "json");
    bool will_run = compilation->will_run;
    if (compilation->raising)
        pw_raising_protect_sources(compilation->raising);
    if (compilation->rewriting)
        pw_raising_protect_sources(compilation->rewriting);
    pw_trial_result result = {0};
    if (will_run && (!pw_trial_execute(compilation, &result, error) ||
                     (picture && !pw_draw_network(compilation, &result, picture, error)) ||
                     (folder && !pw_trial_save(compilation, folder, error))))
        return false;
    if (will_run)
        pw_trial_compare(compilation, &result);
    const pw_crossbar_options *device = &compilation->device;
    bool may_differ = result.is_quantized || device->clips || device->cell_noise > 0 ||
                      device->read_noise > 0 || device->converter_bits;
    bool is_sound = !will_run || result.matches || may_differ;
    if (compilation->wants_code)
        pw_compilation_write(compilation, code);
    if (is_sound && (path || !(is_json || will_run)) &&
        !pw_output_write(path, code->bytes, code->size, error))
        return false;
    if (is_json)
        pw_print_compilation_json(compilation, will_run ? &result : NULL,
                                  path || will_run ? NULL : pw_buffer_text(code));
    else
        pw_print_compilation(compilation, will_run ? &result : NULL);
    return is_sound || pw_fail(error, PW_ERROR_INPUT, "the results differ from the reference");
}

static int run(const pw_arguments *arguments)
{
    pw_compilation compilation = {
        .path = arguments->operands.items[0],
        .function = pw_option_text(arguments, "function", NULL),
        .flags = arguments->rest_count ? (const char *const *)arguments->rest : NULL,
        .target = target_of(arguments),
        .offloads_only_gains = pw_equal(pw_option_text(arguments, "offload", "all"), "auto"),
        .will_run = pw_option_given(arguments, "run"),
        .wants_code = !pw_option_given(arguments, "run") || pw_option_given(arguments, "output"),
        .device = {.size = sizeof compilation.device,
                   .device = pw_option_text(arguments, "device", NULL),
                   .run_path = pw_option_text(arguments, "trace", NULL),
                   .cell_noise = pw_option_real(arguments, "noise", 0, 0, 1),
                   .read_noise = pw_option_real(arguments, "read-noise", 0, 0, 1000),
                   .seed = (uint64_t)pw_option_integer(arguments, "seed", 1, 0, INT64_MAX),
                   .clips = pw_option_given(arguments, "clip"),
                   .converter_bits = (long)pw_option_integer(arguments, "converter-bits", 0, 1, 32),
                   .tiles =
                       (long)pw_option_integer(arguments, "tiles", 0, 1, PW_CROSSBAR_MOST_TILES)},
        .labels_path = pw_option_text(arguments, "labels", NULL),
        .tolerance = pw_option_real(arguments, "tolerance", -1, 0, 1e6),
    };
    check_usage(arguments, &compilation);
    read_shape(arguments, &compilation);
    read_passes(arguments, &compilation);
    read_constants(arguments, &compilation);
    pw_error error;
    pw_buffer code = {0};
    bool succeeded = pw_check_file_kind(compilation.path, &error) &&
                     read_inputs(arguments, &compilation, &error) &&
                     pw_compilation_read(&compilation, &error) &&
                     (!compilation.will_run || pw_trial_prepare(&compilation, &error)) &&
                     pw_compilation_lower(&compilation, &error);
    pw_print_diagnostics(&compilation.printed);
    succeeded = succeeded && write_and_run(arguments, &compilation, &code, &error);
    pw_buffer_free(&code);
    pw_compilation_free(&compilation);
    return succeeded ? PW_EXIT_SUCCESS : pw_report_failure(&error);
}

static const pw_option compile_options[] = {
    {"target", 0, "blas|cublas|crossbar|mlir",
     "what to write: C on one of three libraries, or MLIR"},
    {"output", 'o', "FILE", "write the code to this file [standard output, unless it is run]"},
    {"shape", 0, "M=256,...", "fix these sizes; the others become parameters"},
    {"function", 'f', "NAME", "compile only this definition or function"},
    {"disable", 0, "PASS,...", "leave out passes, such as interchange or unroll"},
    {"print-after", 0, "PASS,...", "show the IR after these passes, as input, or after all"},
    {"device", 0, "PROFILE", "the crossbar's profile, by name or as a YAML file [crossbar]"},
    {"tiles", 0, "N", "the number of tiles, in place of the profile's"},
    {"constant", 0, "NAME,...", "parameters that never change, to keep in the tiles [guessed]"},
    {"offload", 0, "all|auto", "offload all that can be, or only what would be faster [all]"},
    {"run", 0, NULL, "build and run the code, and compare it with plain loops"},
    {"input", 0, "NAME=FILE.npy", "data for a parameter, or one number; may be repeated [random]"},
    {"labels", 0, "FILE.npy", "the class of each input: report accuracy against noise and bits"},
    {"svg", 0, "FILE", "draw that accuracy and the cost of each layer"},
    {"save", 0, "FOLDER", "write each output there as NAME.npy"},
    {"tolerance", 0, "SHARE",
     "the relative error that still matches [0.05 if quantised, 0 for integers]"},
    {"seed", 0, "N", "for random inputs and noise [1]"},
    {"noise", 0, "SHARE", "the deviation of each written cell, as a share of its range [0]"},
    {"read-noise", 0, "STEPS", "the deviation of each reading, in steps of the converter [0]"},
    {"converter-bits", 0, "N", "round each reading of a column to so many bits [exact]"},
    {"clip", 0, NULL, "saturate readings at the converter's width"},
    {"trace", 0, "RUN", "write a run for `view`, with one track a tile"},
    {"force", 0, NULL, "let --trace replace a run that exists"},
    PW_ENCODING_OPTION,
    PW_JSON_OPTION,
    {0},
};

const pw_command pw_command_compile = {
    .name = "compile",
    .usage = "FILE --target TARGET [OPTIONS] [-- COMPILER_FLAGS]",
    .description =
        "Compiles an ONNX model, or each definition in Tensor Comprehensions notation, to a "
        "function. A file that "
        "ends in .c comes back whole, with its tensor loops replaced.\n"
        "For memristive crossbars it writes C against perfwright/crossbar.h. With --run a "
        "simulator runs that code and counts its writes, time and energy. The weights of a network "
        "are written once, and stay in the tiles.",
    .example = "perfwright compile net.onnx --target crossbar --run --input x.npy --labels y.npy\n"
               "perfwright compile mm.tc --target crossbar --shape M=256,N=256,K=256 --run\n"
               "perfwright compile layer.c --target crossbar -o layer_crossbar.c",
    .options = compile_options,
    .minimum_operands = 1,
    .maximum_operands = 1,
    .rest = PW_REST_WORDS,
    .run = run,
};
