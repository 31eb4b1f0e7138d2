/* Builds the generated code and its reference into a shared object, with the system's compilers. */
#include "act/compiler/backends/mlir.h"
#include "act/compiler/driver/compilation.h"
#include "base/containers/words.h"
#include "base/files/output.h"
#include "base/files/paths.h"
#include "base/system/process.h"
#include "base/text/strings.h"

static const char mlir_to_llvm[] =
    "--pass-pipeline=builtin.module(convert-linalg-to-loops,expand-strided-metadata,lower-affine,"
    "convert-math-to-llvm,convert-math-to-libm,convert-scf-to-cf,finalize-memref-to-llvm,"
    "convert-arith-to-llvm,convert-func-to-llvm,convert-cf-to-llvm,reconcile-unrealized-casts)";

static const char *argument_text(pw_ir *ir, const pw_tensor *tensor, size_t position)
{
    if (tensor->role == PW_TENSOR_VARIABLE)
        return pw_ir_format(ir, "*(%s *)data[%zu]", pw_types[tensor->type].c_name, position);
    return pw_ir_format(ir, "data[%zu]", position);
}

void pw_trial_write_entry(const pw_compiled_function *function, const char *name, bool takes_device,
                          pw_buffer *out)
{
    pw_ir *ir = function->program->ir;
    const char *list = takes_device ? "device" : "";
    for (size_t at = 0; at < function->arguments.count; at++)
        list =
            pw_ir_join(ir, list, ", ", argument_text(ir, function->arguments.items[at].tensor, at));
    pw_buffer_printf(out,
                     "int %s_entry(struct pw_crossbar *device, void **data) { return %s(%s); }\n",
                     name, name, list);
}

/* A memref is passed as two pointers, an offset, and a size and a stride for each dimension. The
 * code reads none of those numbers: they are in its types, or it casts the memref first. */
static void write_mlir_entry(const pw_compiled_function *function, pw_buffer *out)
{
    const pw_program *program = function->program;
    pw_ir *ir = program->ir;
    const char *types = "";
    const char *list = "";
    for (size_t at = 0; at < function->arguments.count; at++) {
        const pw_tensor *tensor = function->arguments.items[at].tensor;
        const char *argument = argument_text(ir, tensor, at);
        bool is_value = tensor->role == PW_TENSOR_VARIABLE;
        types = pw_ir_join(ir, types, ", ",
                           is_value ? pw_types[tensor->type].c_name : "void *, void *");
        list = pw_ir_join(ir, list, ", ",
                          is_value ? argument : pw_ir_join(ir, argument, ", ", argument));
        int rank = strchr(pw_mlir_argument_type(program, tensor), '?') ? 1 : tensor->rank;
        for (int number = 0; !is_value && number <= 2 * rank; number++) {
            types = pw_ir_join(ir, types, ", ", "long");
            list = pw_ir_join(ir, list, ", ", "0");
        }
    }
    pw_buffer_printf(out, "void %s(%s);\n", program->name, types);
    pw_buffer_printf(out, "int %s_entry(void *device, void **data) { %s(%s); return 0; }\n",
                     program->name, program->name, list);
}

/* The functions get names that cannot be taken for the C library's. */
static void write_sources(pw_compilation *compilation, pw_buffer *code, pw_buffer *harness)
{
    pw_compile_target target = compilation->target;
    pw_words names = {0};
    bool uses_cublas = false;
    pw_buffer_add_text(harness, "#include <math.h>\n#include <stdlib.h>\nstruct pw_crossbar;\n");
    PW_EACH (function, &compilation->functions) {
        pw_program *program = function->program;
        pw_array_push(&names, program->name);
        program->name = pw_ir_format(&compilation->ir, "pw_compiled_%zu", names.count - 1);
        uses_cublas |= pw_program_uses_cublas(program);
        if (target == PW_COMPILE_MLIR)
            write_mlir_entry(function, harness);
        else
            pw_trial_write_entry(function, program->name, target == PW_COMPILE_CROSSBAR, harness);
    }
    if (uses_cublas)
        pw_buffer_add_text(harness, "_Bool pw_has_gpu(void) { return pw_cublas(); }\n");
    pw_buffer_add_text(harness, pw_buffer_text(&compilation->reference));
    pw_compilation_write_functions(compilation, code);
    for (size_t at = 0; at < names.count; at++)
        compilation->functions.items[at].program->name = names.items[at];
    pw_array_free(&names);
}

static bool run_tool(const char *const *arguments, pw_error *error)
{
    pw_buffer messages = {0};
    pw_process_options options = {arguments, .output = &messages, .errors = &messages};
    pw_process_result result;
    bool succeeded =
        (pw_process_run(&options, &result, error) ||
         pw_fail_within(error, "--run needs the program %s: ", arguments[0])) &&
        (!result.status || pw_fail(error, PW_ERROR_SYSTEM, "%s could not build the program: %s",
                                   arguments[0], pw_buffer_text(&messages)));
    pw_buffer_free(&messages);
    return succeeded;
}

/* MLIR's runner makes an object file of the whole module, once it has something to run. */
static bool build_mlir(pw_ir *ir, pw_buffer *code, const char *object, pw_error *error)
{
    const char *source = pw_ir_format(ir, "%s.mlir", object);
    const char *lowered = pw_ir_format(ir, "%s.llvm.mlir", object);
    const char *const lower[] = {"mlir-opt-19", mlir_to_llvm, source, "-o", lowered, NULL};
    const char *const compile[] = {"mlir-cpu-runner-19",
                                   "-O1",
                                   "-e=pw_nothing",
                                   "--entry-point-result=void",
                                   "--dump-object-file",
                                   "--object-filename",
                                   object,
                                   lowered,
                                   NULL};
    pw_buffer_add_text(code, "func.func @pw_nothing() { return }\n");
    return pw_output_write(source, code->bytes, code->size, error) && run_tool(lower, error) &&
           run_tool(compile, error);
}

static void add_libraries(pw_compilation *compilation, pw_words *command)
{
    pw_ir *ir = &compilation->ir;
    if (compilation->target == PW_COMPILE_CUBLAS) {
        const char *toolkit = getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda";
        const char *libraries = pw_ir_format(ir, "%s/lib64", toolkit);
        pw_add_words(command, (const char *[]){"-I", pw_ir_format(ir, "%s/include", toolkit), "-L",
                                               libraries, "-Xlinker", "-rpath", "-Xlinker",
                                               libraries, "-lcublas", "-lcudart", NULL});
    }
    if (compilation->target == PW_COMPILE_BLAS || compilation->target == PW_COMPILE_CUBLAS)
        pw_array_push(command, "-lopenblas");
    pw_array_push(command, "-lm");
}

static bool link_library(pw_compilation *compilation, const pw_buffer *text, const char *object,
                         const char *library, pw_error *error)
{
    const char *source = pw_ir_format(&compilation->ir, "%s.c", library);
    char *headers = pw_prefix_path("include");
    pw_words command = {0};
    pw_add_words(&command, (const char *[]){"cc", "-std=c11", "-O1", "-fwrapv", "-ffp-contract=off",
                                            "-w", "-shared", "-fPIC", "-I", headers, "-o", library,
                                            source, object, NULL});
    add_libraries(compilation, &command);
    pw_array_push(&command, NULL);
    bool is_built =
        pw_output_write(source, text->bytes, text->size, error) && run_tool(command.items, error);
    pw_array_free(&command);
    free(headers);
    return is_built;
}

bool pw_trial_build(pw_compilation *compilation, const char *library, pw_error *error)
{
    pw_buffer code = {0};
    pw_buffer harness = {0};
    write_sources(compilation, &code, &harness);
    pw_compilation_build_originals(compilation, library);
    bool is_built;
    if (compilation->target == PW_COMPILE_MLIR) {
        const char *object = pw_ir_format(&compilation->ir, "%s.o", library);
        is_built = build_mlir(&compilation->ir, &code, object, error) &&
                   link_library(compilation, &harness, object, library, error);
    } else {
        pw_buffer_add(&code, harness.bytes, harness.size);
        is_built = link_library(compilation, &code, NULL, library, error);
    }
    pw_buffer_free(&code);
    pw_buffer_free(&harness);
    return is_built;
}
