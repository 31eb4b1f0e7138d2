/* Drives an import: finds the files, tells their format, and runs its importer on each. */
#include <sys/stat.h>

#include "base/files/files.h"
#include "base/files/protected_files.h"
#include "base/text/strings.h"
#include "run/formats/import/threads.h"
#include "run/formats/import/unread_formats.h"
#include "run/provenance/provenance.h"

#define UNKNOWN_FORMAT_ADVICE                                                                      \
    "if it is text in UTF-16, give --encoding; or name its format with --format, one "             \
    "of " PW_IMPORT_FORMATS

enum {
    MOST_NAMED_ENTRIES = 10
};

typedef struct import_plan {
    const pw_importer *importer; /* NULL until it is known */
    pw_path_list files;
    pw_path_list left_out; /* the other entries of folders */
} import_plan;

/* A file of a known format that is not read is PW_ERROR_UNSUPPORTED. */
static const pw_importer *detect_format(pw_stream *stream, pw_error *error)
{
    pw_probe probe;
    if (!pw_probe_take(&probe, stream, error))
        return NULL;
    const char *advice = pw_unread_format_advice(&probe);
    const pw_importer *const *importer = pw_importers;
    /* Chrome's importer takes any JSON that is left. */
    while (*importer && ((advice && ((*importer)->guessed || *importer == &pw_chrome_importer)) ||
                         !(*importer)->recognizes(&probe)))
        importer++;
    const char *name = pw_stream_name(stream);
    if (probe.size == 0 && pw_stream_truncated(stream))
        pw_error_set(error, PW_ERROR_INPUT,
                     "%s: the file is truncated inside its first compressed block, so nothing can "
                     "be read; copy or record it again",
                     name);
    else if (probe.size == 0)
        pw_error_set(error, PW_ERROR_INPUT, "%s: the file is empty; check that the tool finished",
                     name);
    else if (!*importer && advice)
        pw_error_set(error, PW_ERROR_UNSUPPORTED, "%s: cannot be imported; %s", name, advice);
    else if (!*importer)
        pw_error_set(error, PW_ERROR_INPUT, "%s: not a profile or trace of a known format; %s",
                     name, UNKNOWN_FORMAT_ADVICE);
    pw_probe_free(&probe);
    return *importer;
}

/* NULL for a folder's other contents, such as logs. `unread` receives the error of a profile whose
 * format is known but not read. */
static const pw_importer *format_of_entry(const char *path, pw_error *unread)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || pw_ends_with(path, ".old") ||
        pw_ends_with(path, ".pwr"))
        return NULL;
    pw_error error = {0};
    pw_stream *stream = pw_stream_open(path, NULL);
    const pw_importer *importer = stream ? detect_format(stream, &error) : NULL;
    pw_stream_close(stream);
    if (error.code == PW_ERROR_UNSUPPORTED && !(status.st_mode & S_IXUSR))
        *unread = error;
    return importer;
}

static int in_natural_order(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* TAU keeps each metric's files in a subfolder. */
static bool is_metric_folder(const char *path)
{
    return pw_starts_with(pw_base_name(path), "MULTI__") && pw_is_folder(path);
}

static bool list_entries(const char *folder, pw_path_list *entries, pw_error *error)
{
    if (!pw_list_folder(folder, "", entries, error))
        return false;
    for (size_t index = 0, count = entries->count; index < count; index++) {
        const char *path = entries->items[index];
        if (is_metric_folder(path) && !pw_list_folder(path, "", entries, error))
            return false;
    }
    pw_array_sort(entries, in_natural_order);
    return true;
}

static bool choose_folder_format(const char *folder, const pw_importer **formats, size_t count,
                                 import_plan *plan, pw_error *error)
{
    for (int guessed = 0; guessed < 2 && !plan->importer; guessed++) {
        for (size_t index = 0; index < count; index++) {
            if (!formats[index] || formats[index]->guessed != guessed)
                continue;
            if (plan->importer && plan->importer != formats[index])
                return pw_fail(
                    error, PW_ERROR_INPUT,
                    "%s: holds both %s and %s files; name a file, or choose with --format", folder,
                    plan->importer->name, formats[index]->name);
            plan->importer = formats[index];
        }
    }
    return true;
}

static bool plan_folder(const char *folder, import_plan *plan, pw_error *error)
{
    pw_path_list entries = {0};
    bool succeeded = list_entries(folder, &entries, error);
    const pw_importer **formats = PW_NEW(const pw_importer *, entries.count);
    pw_error unread = {0};
    for (size_t index = 0; index < entries.count; index++)
        formats[index] = format_of_entry(entries.items[index], &unread);
    succeeded = succeeded && choose_folder_format(folder, formats, entries.count, plan, error);
    size_t found = 0;
    for (size_t index = 0; succeeded && plan->importer && index < entries.count; index++) {
        const char *path = entries.items[index];
        if (formats[index] == plan->importer && !(found++ && plan->importer->reads_folder))
            pw_array_push(&plan->files, pw_strdup(path));
        else if (!plan->importer->has_companions && !is_metric_folder(path) &&
                 !pw_ends_with(path, ".pwr"))
            pw_array_push(&plan->left_out, pw_strdup(path));
    }
    if (succeeded && !found && unread.code)
        succeeded = pw_fail(error, unread.code, "%s", unread.message);
    if (succeeded && !found)
        succeeded = pw_fail(error, PW_ERROR_NOT_FOUND,
                            "%s: the folder holds no %s file; name the file or the folder that the "
                            "tool wrote",
                            folder, plan->importer ? plan->importer->name : "profile or trace");
    free(formats);
    pw_path_list_free(&entries);
    return succeeded;
}

static bool make_plan(const pw_import_options *options, import_plan *plan, pw_error *error)
{
    for (const pw_importer *const *importer = pw_importers; *importer; importer++)
        if (pw_equal((*importer)->name, options->format))
            plan->importer = *importer;
    if (options->format && !plan->importer)
        return pw_fail(error, PW_ERROR_USAGE, "unknown format '%s'; choose from %s",
                       options->format, PW_IMPORT_FORMATS);
    for (size_t index = 0; index < options->input_count; index++) {
        const char *input = options->inputs[index];
        if (!pw_is_folder(input))
            pw_array_push(&plan->files, pw_strdup(input));
        else if (!plan_folder(input, plan, error))
            return false;
    }
    PW_EACH (file, &plan->files)
        pw_protect_file(*file);
    return true;
}

static bool check_format(pw_import *import, import_plan *plan, pw_error *error)
{
    if (import->options->format)
        return true;
    const pw_importer *found = detect_format(import->stream, error);
    if (found && plan->importer && found != plan->importer)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: is in the format %s, and the others in %s; import each on its own, "
                       "then use `perfwright merge`",
                       import->name, found->name, plan->importer->name);
    plan->importer = found ? found : plan->importer;
    return found != NULL;
}

static bool read_file(pw_import *import, import_plan *plan, pw_error *error)
{
    import->file_count = plan->files.count;
    import->path = plan->files.items[import->file_index];
    import->stream = pw_stream_open(import->path, error);
    if (!import->stream)
        return false;
    import->name = pw_stream_name(import->stream);
    import->progress = pw_progress_begin("importing", (double)pw_stream_size(import->stream));
    import->is_truncated = import->lacks_line_end = false;
    bool succeeded = check_format(import, plan, error) && plan->importer->read(import, error);
    pw_progress_end(&import->progress);
    if (succeeded && import->lacks_line_end && !import->is_truncated)
        pw_warn("%s: the last line has no line end, so the file may be cut short; check its last "
                "figure",
                import->name);
    if (succeeded && !plan->importer->shares_threads) {
        pw_import_rank_from_name(import, 0);
        pw_import_threads_finish(import);
    }
    pw_stream_close(import->stream);
    return succeeded;
}

static void describe_source(pw_import *import, const import_plan *plan)
{
    const pw_import_options *options = import->options;
    pw_buffer sources = {0};
    for (size_t index = 0; index < options->input_count; index++)
        pw_buffer_printf(&sources, "%s%s", index ? " " : "", options->inputs[index]);
    pw_writer_provenance(import->writer, PW_PROVENANCE_SOURCE,
                         pw_text_value(pw_buffer_text(&sources)));
    pw_writer_provenance(import->writer, PW_PROVENANCE_FORMAT, pw_text_value(plan->importer->name));
    if (options->is_temporary)
        pw_writer_provenance(import->writer, PW_PROVENANCE_STANDS_FOR,
                             pw_text_value(options->inputs[0]));
    pw_buffer_free(&sources);
}

/* Most such entries are logs, but one may be a rank's empty trace, or data of another kind. */
static void warn_of_left_out(pw_import *import, const import_plan *plan)
{
    size_t count = plan->left_out.count;
    if (count == 0)
        return;
    pw_buffer names = {0};
    for (size_t index = 0; index < PW_MIN(count, MOST_NAMED_ENTRIES); index++)
        pw_buffer_printf(&names, "%s%s", index ? ", " : "",
                         pw_base_name(plan->left_out.items[index]));
    if (count > MOST_NAMED_ENTRIES)
        pw_buffer_printf(&names, " and %zu more", count - MOST_NAMED_ENTRIES);
    import->name = "the folder";
    pw_import_caveat(import, "these entries are not read as %s, and were left out: %s",
                     plan->importer->name, pw_buffer_text(&names));
    pw_buffer_free(&names);
}

static bool follow_plan(const pw_import_options *options, import_plan *plan, pw_error *error)
{
    pw_writer_options destination = {options->output, "import", .replace = options->replace};
    pw_import import = {.options = options, .writer = pw_writer_create(&destination, error)};
    if (!import.writer)
        return false;
    bool succeeded = true;
    for (size_t index = 0; succeeded && index < options->metadata_count; index++)
        succeeded = pw_metadata_add(import.writer, options->metadata[index], error);
    for (; succeeded && import.file_index < plan->files.count; import.file_index++)
        succeeded = read_file(&import, plan, error) && pw_writer_flush(import.writer, error);
    if (import.state)
        plan->importer->finish(&import);
    pw_import_threads_finish(&import);
    pw_intern_free(&import.seen);
    pw_arena_free(&import.storage);
    if (!succeeded || !plan->importer) {
        pw_writer_discard(import.writer);
        return false;
    }
    warn_of_left_out(&import, plan);
    describe_source(&import, plan);
    return pw_writer_finish(import.writer, error);
}

bool pw_import_run(const pw_import_options *options, pw_error *error)
{
    pw_error unwanted;
    error = error ? error : &unwanted;
    if (options->input_count == 0)
        return pw_fail(error, PW_ERROR_USAGE, "nothing to import; name a file or a folder");
    import_plan plan = {0};
    bool succeeded = make_plan(options, &plan, error) && follow_plan(options, &plan, error);
    pw_path_list_free(&plan.files);
    pw_path_list_free(&plan.left_out);
    return succeeded;
}
