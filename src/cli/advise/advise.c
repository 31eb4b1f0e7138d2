/* perfwright advise: ranks what is worth changing, writes the patch, and proves it. */
#include "cli/advise/advise.h"

#include "base/files/files.h"
#include "base/files/output.h"
#include "base/text/patterns.h"
#include "base/text/strings.h"
#include "cli/framework/run_options.h"
#include "run/analysis/timelines.h"

static const double DEFAULT_TOLERANCE = 1e-4;

/* Any file of the project may be an input of its build. */
static bool holds_other_than_patch(const char *path)
{
    pw_buffer contents = {0};
    bool is_other = !pw_matches("*.@(patch|diff)", path) && pw_is_regular_file(path) &&
                    pw_read_file(path, &contents, NULL) && contents.size > 0 &&
                    !pw_starts_with(pw_buffer_text(&contents), "--- ");
    pw_buffer_free(&contents);
    return is_other;
}

static pw_advise_options read_options(const pw_arguments *arguments)
{
    bool verify = pw_option_given(arguments, "verify");
    pw_advise_options options = {
        .compiler_flags = arguments->rest_count ? (const char *const *)arguments->rest : NULL,
        .folder = pw_option_text(arguments, "folder", NULL),
        .build_command = pw_option_text(arguments, "build", NULL),
        .run_command = pw_option_text(arguments, "command", NULL),
        .input_path = pw_option_text(arguments, "input", NULL),
        .allows_network = pw_option_given(arguments, "network"),
        .measure_sizes = verify || pw_option_given(arguments, "measure-sizes"),
        .verify = verify,
        .parallel = pw_option_given(arguments, "parallel"),
        .tolerance = pw_option_real(arguments, "tolerance", DEFAULT_TOLERANCE, 0, 1),
    };
    if (options.measure_sizes && !options.build_command)
        pw_usage_error(arguments, "--%s needs your build command, as in --build make",
                       verify ? "verify" : "measure-sizes");
    if (options.folder && !pw_is_folder(options.folder))
        pw_usage_error(arguments, "%s is not a folder", options.folder);
    if (pw_option_given(arguments, "json") && pw_equal(pw_option_text(arguments, "patch", ""), "-"))
        pw_usage_error(arguments, "--json uses standard output; give --patch a file");
    const char *patch = pw_option_text(arguments, "patch", "");
    if (holds_other_than_patch(patch))
        pw_usage_error(arguments, "--patch would replace %s; name a new file, such as faster.patch",
                       patch);
    return options;
}

static void name_missing_parts(const pw_advice *advice)
{
    if (advice->lacks_raiser || advice->lacks_block_model)
        pw_notice("fewer rules apply without %s%s%s; the full archive or a full build has all",
                  advice->lacks_raiser ? "libclang (patches)" : "",
                  advice->lacks_raiser && advice->lacks_block_model ? " and " : "",
                  advice->lacks_block_model ? "the block model (machine code)" : "");
}

static const char *why_no_patch(const pw_advice *advice)
{
    PW_EACH (source, &advice->sources)
        if ((*source)->is_outside)
            return "no loop inside the folder is worth replacing";
    return advice->lacks_raiser ? "no source could be read" : "no loop is worth replacing";
}

static bool write_patch(const pw_advice *advice, const char *path, pw_error *error)
{
    PW_EACH (source, &advice->sources)
        if ((*source)->is_outside)
            pw_warn("%s is outside %s; give a --folder that holds both, from which --build is then "
                    "run, if you want its loops patched",
                    (*source)->path, advice->folder);
    if (!advice->patch.size) {
        pw_notice("%s, so no patch was written", why_no_patch(advice));
        return true;
    }
    if (!pw_output_write(path, advice->patch.bytes, advice->patch.size, error))
        return false;
    const pw_change *needs = &advice->patch_needs;
    pw_notice("apply %s with `patch -p1` in %s%s%s%s%s", pw_equal(path, "-") ? "this" : path,
              advice->folder, needs->flags ? ", and compile with " : "",
              needs->flags ? needs->flags : "", needs->link_flags ? ", and link with " : "",
              needs->link_flags ? needs->link_flags : "");
    return true;
}

static bool deliver(const pw_arguments *arguments, const pw_advice *advice, pw_error *error)
{
    const char *patch_path = pw_option_text(arguments, "patch", NULL);
    if (pw_option_given(arguments, "json"))
        pw_print_advice_json(advice);
    else if (!pw_equal(patch_path, "-"))
        pw_print_advice(advice, pw_option_given(arguments, "all"));
    fflush(stdout);
    name_missing_parts(advice);
    pw_error why;
    bool saves = !pw_option_given(arguments, "no-save") && !pw_run_is_temporary(advice->run);
    if (saves && !pw_advice_save(advice, &why))
        pw_warn("the viewer will not show this advice: %s", why.message);
    if (advice->options->verify && !advice->patch.size && !patch_path)
        pw_notice("%s, so there was nothing to verify", why_no_patch(advice));
    if (advice->verification.mismatch)
        return pw_fail(error, PW_ERROR_INPUT, "the patch %s%s: %s",
                       advice->verification.is_undecided ? "is not verified" : "failed its check",
                       patch_path ? ", and was not written" : "", advice->verification.mismatch);
    return !patch_path || write_patch(advice, patch_path, error);
}

static int run_advise(const pw_arguments *arguments)
{
    pw_advise_options options = read_options(arguments);
    pw_error error;
    pw_advice advice = {0};
    pw_run *run = pw_open_job_operand(arguments, false, &error);
    if (run && options.measure_sizes)
        pw_notice("building in a sandbox with `%s`, and running `%s`", options.build_command,
                  options.run_command ? options.run_command : pw_run_subject(run));
    bool advised =
        run && pw_advise(run, &options, &advice, &error) && deliver(arguments, &advice, &error);
    pw_advice_free(&advice);
    pw_run_close(run);
    return advised ? PW_EXIT_SUCCESS : pw_report_failure(&error);
}

const pw_command pw_command_advise = {
    .name = "advise",
    .usage = "[OPTIONS] [RUN] [-- COMPILER_FLAGS]",
    .description =
        "Ranks what is worth changing by the gain to the whole program. For each hot loop it gives "
        "what limits it, what it raises to, and its time with BLAS and on accelerators. With no "
        "RUN it takes the newest in this folder.\n"
        "Nothing is built unless you give --build, which lets it ask the compiler why a loop is "
        "not "
        "vectorised. --measure-sizes and --verify also run the command that the run recorded. All "
        "that happens in a sandbox that keeps your files as they are.",
    .example = "perfwright advise app.pwr --patch faster.patch\n"
               "perfwright advise app.pwr --verify --build make",
    .options =
        (const pw_option[]){
            {"patch", 0, "FILE", "write the change, for `patch -p1` where the program was built"},
            {"parallel", 0, NULL, "let the patch share loops among OpenMP threads"},
            {"measure-sizes", 0, NULL,
             "count the loops' sizes in a rerun, rather than estimate them"},
            {"verify", 0, NULL, "also build the patch, compare the results and measure the gain"},
            {"build", 0, "COMMAND", "the shell command that builds the program, in its folder"},
            {"command", 0, "COMMAND", "run this, in that folder [the recorded command]"},
            {"input", 0, "FILE", "give it this standard input, or with - all of ours [none]"},
            {"network", 0, NULL, "let builds and runs reach the network and other programs"},
            {"folder", 0, "FOLDER", "the project's [where the program was built]"},
            {"tolerance", 0, "RATIO", "by which printed reals may differ [0.0001]"},
            {"no-save", 0, NULL, "do not save the advice in the run, where the viewer shows it"},
            {"all", 'a', NULL, "show every finding and device"},
            PW_ENCODING_OPTION,
            PW_JSON_OPTION,
            {0},
        },
    .maximum_operands = 1,
    .rest = PW_REST_WORDS,
    .run = run_advise,
};
