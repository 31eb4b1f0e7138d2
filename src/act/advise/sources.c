/* Reads a hot source file as its compiler did, as far as the debug data tells. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "act/advise/steps.h"
#include "act/compiler/language.h"
#include "base/containers/words.h"
#include "base/files/files.h"
#include "base/files/paths.h"
#include "base/system/process.h"
#include "base/text/escape.h"
#include "base/text/strings.h"
#include "run/analysis/source_text.h"
#include "run/symbols/debug/file.h"

enum {
    MOST_OTHER_UNITS = 200,
    MOST_FOUND_FLAGS = 200,
};

static pw_binary *open_module(const pw_run *run, const char *module)
{
    for (pw_id id = 1; module && id <= pw_run_about(run)->module_count; id++)
        if (pw_equal(pw_run_module(run, id)->path, module))
            return pw_binary_open_for(0, module, pw_run_module(run, id)->build_id);
    return NULL;
}

/* NULL if there is no such file. */
static const char *resolved(pw_advice *advice, const char *folder, const char *path)
{
    char *real =
        realpath(*path == '/' ? path : pw_advice_text(advice, "%s/%s", folder, path), NULL);
    const char *kept = real ? pw_advice_text(advice, "%s", real) : NULL;
    free(real);
    return kept;
}

static const char *text_of(Dwarf_Die *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(unit, name, &attribute));
    return text ? text : "";
}

static void add_header_folder(pw_advice *advice, const char *path, pw_words *flags)
{
    if (!path || pw_starts_with(path, "/usr/include") || pw_starts_with(path, "/usr/lib"))
        return;
    const char *flag = pw_advice_text(advice, "-idirafter%s", path);
    PW_EACH (known, flags)
        if (pw_equal(*known, flag))
            return;
    pw_array_push(flags, pw_advice_text(advice, "-iquote%s", path));
    pw_array_push(flags, flag);
}

/* The debug data keeps no -I, but it does list the folders that used headers came from. */
static void add_header_folders(pw_advice *advice, Dwarf_Die *unit, pw_words *flags)
{
    Dwarf_Files *files;
    const char *const *folders;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0 ||
        dwarf_getsrcdirs(files, &folders, &count) != 0)
        return;
    for (size_t i = 0; i < count && flags->count < MOST_FOUND_FLAGS; i++) {
        if (folders[i])
            add_header_folder(advice, resolved(advice, text_of(unit, DW_AT_comp_dir), folders[i]),
                              flags);
    }
}

static bool is_unit_of(pw_advice *advice, Dwarf_Die *unit, const char *path)
{
    const char *name = text_of(unit, DW_AT_name);
    return pw_equal(pw_base_name(name), pw_base_name(path)) &&
           pw_equal(resolved(advice, text_of(unit, DW_AT_comp_dir), name), path);
}

static bool includes(pw_advice *advice, Dwarf_Die *unit, const char *header)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(unit, &files, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        if (name && pw_equal(pw_base_name(name), pw_base_name(header)) &&
            pw_equal(resolved(advice, text_of(unit, DW_AT_comp_dir), name), header))
            return true;
    }
    return false;
}

/* The installed compiler that is nearest to the one that a producer names. */
static const char *compiler_of(pw_advice *advice, const char *producer)
{
    const char *clang = strstr(producer, "clang version ");
    bool is_fortran = pw_starts_with(producer, "GNU Fortran");
    if (!clang && !is_fortran && !pw_starts_with(producer, "GNU C"))
        return "";
    const char *family = clang ? "clang" : is_fortran ? "gfortran" : "gcc";
    const char *version = clang ? clang + strlen("clang version") : strchrnul(producer + 4, ' ');
    const char *exact = pw_advice_text(advice, "%s-%ld", family, strtol(version, NULL, 10));
    char *path = pw_find_program(exact);
    bool is_installed = path != NULL;
    free(path);
    return is_installed ? exact : family;
}

/* GCC's producer lists the flags, except those of the preprocessor. */
static void add_unit_flags(pw_advice *advice, Dwarf *debug, Dwarf_Die *own, pw_words *flags)
{
    const char *producer = text_of(own, DW_AT_producer);
    pw_array_push(flags, compiler_of(advice, producer));
    for (const char **word = pw_split_shell_words(&advice->findings.storage, producer); *word;
         word++)
        if (**word == '-')
            pw_array_push(flags, *word);
    add_header_folders(advice, own, flags);
    /* A header that this file includes but takes nothing from is listed only by other files. */
    Dwarf_CU *next = NULL;
    Dwarf_Die other;
    for (int i = 0;
         i < MOST_OTHER_UNITS && dwarf_get_units(debug, next, &next, NULL, NULL, &other, NULL) == 0;
         i++)
        add_header_folders(advice, &other, flags);
}

static void find_unit(pw_advice *advice, pw_binary *binary, pw_hot_source *source, pw_words *flags)
{
    if (binary)
        pw_binary_unpack(binary, ".debug_");
    Dwarf *debug = binary ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *next = NULL;
    Dwarf_Die unit;
    while (debug && dwarf_get_units(debug, next, &next, NULL, NULL, &unit, NULL) == 0) {
        bool is_own = is_unit_of(advice, &unit, source->path);
        if (!is_own && !includes(advice, &unit, source->path))
            continue;
        const char *folder = text_of(&unit, DW_AT_comp_dir);
        const char *name = text_of(&unit, DW_AT_name);
        source->build_folder = resolved(advice, ".", folder);
        if (pw_source_language_of(source->path) == PW_SOURCE_HEADER &&
            pw_source_language_of(name) == PW_SOURCE_CXX)
            source->includer = resolved(advice, folder, name);
        if (is_own || source->includer) {
            add_unit_flags(advice, debug, &unit, flags);
            break;
        }
    }
    dwarf_end(debug);
}

static void read_debug_data(pw_advice *advice, const char *module, pw_hot_source *source,
                            pw_words *flags)
{
    pw_binary *binary = open_module(advice->run, module);
    if (!binary)
        return;
    find_unit(advice, binary, source, flags);
    char *path = NULL;
    pw_binary *separate =
        source->build_folder ? NULL : pw_debug_file_open(binary, module, NULL, &path);
    find_unit(advice, separate, source, flags);
    if (separate)
        pw_binary_close(separate);
    free(path);
    pw_binary_close(binary);
}

/* The module that holds the loop, and the run's others that are not the system's. */
static pw_words own_binaries(const pw_run *run, const char *module)
{
    pw_words paths = {0};
    for (pw_id id = 1; id <= pw_run_about(run)->module_count; id++) {
        const char *path = pw_run_module(run, id)->path;
        if (pw_equal(path, module) ||
            !(pw_starts_with(path, "/usr/") || pw_starts_with(path, "/lib")))
            pw_array_push(&paths, path);
    }
    pw_array_push(&paths, NULL);
    return paths;
}

/* The compiler is named by its path, since the build may have had a PATH of its own. */
static pw_c_call as_observed(pw_advice *advice, const pw_observed_call *observed)
{
    size_t count = 1;
    while (observed->arguments[count])
        count++;
    const char **arguments = pw_arena_copy(&advice->findings.storage, observed->arguments,
                                           (count + 1) * sizeof *arguments);
    arguments[0] = observed->program;
    return (pw_c_call){arguments, observed->folder};
}

static bool find_observed_call(void *state, const char *path, int position, pw_c_call *call)
{
    pw_advice *advice = state;
    PW_EACH (observed, &advice->build.calls.list) {
        if (pw_observed_call_reads(observed, path) && position-- == 0) {
            *call = as_observed(advice, observed);
            return true;
        }
    }
    return false;
}

/* `flags` are what the debug data tells of the compiler's call, for a file that no build was seen
 * to compile. */
static void raise_source(pw_advice *advice, pw_hot_source *source, const char *module,
                         pw_words *flags)
{
    bool has_debug_data = flags->count > 0;
    pw_array_push(flags, NULL);
    pw_words binaries = own_binaries(advice->run, module);
    pw_buffer diagnostics = {0};
    pw_raise_options options = {
        .path = source->named_path,
        .includer = source->includer,
        .observed_call = find_observed_call,
        .state = advice,
        .partial_call = {has_debug_data ? flags->items : NULL, source->build_folder},
        .flags = advice->options->compiler_flags,
        .binaries = binaries.items,
        .diagnostics = &diagnostics,
        .writes_checks = advice->options->verify};
    source->was_read = true;
    pw_error error;
    source->raising = advice->raiser->pw_raise_file(&options, &error);
    if (!source->raising) {
        const char *cause = diagnostics.size ? pw_buffer_text(&diagnostics) : error.message;
        const char *what = error.code == PW_ERROR_UNSUPPORTED && diagnostics.size
                               ? "clang, with which loops are read, does not accept its file"
                               : "its file does not compile without its flags, which go after --";
        if (source->build_folder && !has_debug_data)
            what = "its file is included by another, and does not compile by itself";
        source->reason =
            pw_advice_text(advice, "%s (%.*s)", what, (int)strcspn(cause, "\n"), cause);
    }
    pw_buffer_free(&diagnostics);
    pw_array_free(&binaries);
}

static const char *why_unusable(const pw_run *run, const char *path)
{
    if (!pw_is_regular_file(path))
        return "its source file is not on this machine";
    pw_source_language language = pw_source_language_of(path);
    if (!language)
        return "only loops in C, C++ and Fortran are rewritten";
    if (language == PW_SOURCE_HEADER && pw_starts_with(path, "/usr/"))
        return "it is in one of the system's headers";
    if (pw_source_has_changed(run, path))
        return "its source file has changed since the run; record again";
    return NULL;
}

static void pass_warning_on(const char *message)
{
    pw_warn("%s", message);
}

static bool load_raiser(pw_advice *advice)
{
    if (advice->raiser || advice->lacks_raiser)
        return !advice->lacks_raiser;
    advice->raiser = pw_module_symbol("advise-raiser", "pw_functions", NULL);
    advice->lacks_raiser = !advice->raiser;
    if (advice->raiser) {
        advice->raiser->pw_set_warning_handler(pass_warning_on);
        advice->raiser->pw_set_out_of_memory_handler(pw_out_of_memory);
    }
    return !advice->lacks_raiser;
}

pw_hot_source *pw_advice_source(pw_advice *advice, const char *path, const char *module)
{
    const char *named_path = path;
    const char *real = resolved(advice, ".", path);
    path = real ? real : path;
    PW_EACH (known, &advice->sources)
        if (pw_equal((*known)->path, path))
            return *known;
    pw_hot_source *source = PW_ARENA_NEW(&advice->findings.storage, pw_hot_source, 1);
    pw_array_push(&advice->sources, source);
    source->path = path;
    source->named_path = named_path;
    source->reason = why_unusable(advice->run, path);
    bool can_be_raised = !source->reason && load_raiser(advice);
    pw_words flags = {0};
    if (can_be_raised || advice->options->build_command)
        read_debug_data(advice, module, source, &flags);
    if (can_be_raised && pw_source_language_of(path) == PW_SOURCE_HEADER && !source->includer)
        source->reason = "it is in a header that no C++ file of the program includes";
    else if (can_be_raised)
        raise_source(advice, source, module, &flags);
    pw_array_free(&flags);
    return source;
}
