/* What all importers share: reading lines, caveats, provenance, units and symbols. */
#include "run/formats/import/importer.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <time.h>

#include "base/text/strings.h"
#include "run/symbols/demangle.h"

enum {
    LINES_BETWEEN_UPDATES = 4096,
    PROBE_SIZE = 256 * 1024,
};

bool pw_probe_take(pw_probe *probe, pw_stream *stream, pw_error *error)
{
    *probe = (pw_probe){0};
    if (!pw_stream_peek(stream, PROBE_SIZE, &probe->bytes, &probe->size, error))
        return false;
    probe->text = pw_text_preview(probe->bytes, probe->size);
    probe->whole = probe->size < PROBE_SIZE;
    return true;
}

void pw_probe_free(pw_probe *probe)
{
    free((char *)probe->text);
}

bool pw_probe_starts_with(const pw_probe *probe, const char *magic)
{
    return probe->size >= strlen(magic) && memcmp(probe->bytes, magic, strlen(magic)) == 0;
}

void pw_import_show_progress(pw_import *import)
{
    pw_progress_update(&import->progress, (double)pw_stream_position(import->stream));
}

bool pw_import_lines(pw_import *import, bool (*read_line)(void *reader, pw_line *, pw_error *),
                     void *reader, pw_error *error)
{
    pw_text *text = pw_text_open_stream(import->stream, PW_TEXT_FROM_TOOL);
    pw_line line;
    bool succeeded = true;
    bool cut = false;
    while (succeeded && (succeeded = pw_text_read_line(text, &line, error)) && line.text) {
        if (line.number % LINES_BETWEEN_UPDATES == 0)
            pw_import_show_progress(import);
        import->lacks_line_end = !line.terminated;
        if ((!line.terminated && pw_text_truncated(text)) || read_line(reader, &line, error))
            continue;
        cut = !line.terminated && line.number > 1 && error->code == PW_ERROR_INPUT;
        succeeded = cut || pw_fail_within(error, "%s:%" PRIu64 ": ", import->name, line.number);
    }
    if (succeeded && (cut || pw_text_truncated(text)))
        pw_import_truncated(import);
    pw_text_close(text);
    return succeeded;
}

void pw_import_caveat(pw_import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = pw_vformat(format, arguments);
    va_end(arguments);
    pw_warn("%s: %s", import->name, message);
    pw_writer_note(import->writer, "%s: %s.", pw_base_name(import->name), message);
    free(message);
}

void pw_import_truncated(pw_import *import)
{
    char *reason = pw_format("%s is truncated", pw_base_name(import->name));
    if (!import->is_truncated)
        pw_warn("%s: the file is truncated; importing what it holds", import->name);
    import->is_truncated = true;
    pw_writer_mark_incomplete(import->writer, reason);
    free(reason);
}

void pw_import_provenance(pw_import *import, const char *key, const char *text)
{
    if (text && *text)
        pw_writer_provenance(import->writer, key, pw_value_parse(text));
}

void pw_import_date(pw_import *import, int64_t unix_ns)
{
    time_t seconds = unix_ns / 1000000000;
    struct tm parts;
    char date[32];
    if (seconds > 0 && gmtime_r(&seconds, &parts) && strftime(date, sizeof date, "%FT%TZ", &parts))
        pw_import_provenance(import, PW_PROVENANCE_DATE, date);
}

static const struct known_unit {
    const char *spellings; /* each between spaces */
    const char *unit;
    double scale;
} known_units[] = {
    {" psec picosecond picoseconds ", "ns", 1e-3},
    {" ns nsec nsecs nsecond nanosecond nanoseconds ", "ns", 1},
    {" us \u00b5s \u03bcs usec usecs usecond microsecond microseconds ", "ns", 1e3},
    {" ms msec msecs msecond millis millisecond milliseconds ", "ns", 1e6},
    {" s sec secs second seconds ", "ns", 1e9},
    {" minute minutes ", "ns", 60e9},
    {" hour hours ", "ns", 3600e9},
    {" byte bytes ", "bytes", 1},
    {" kB kbyte kbytes kilobytes ", "bytes", 1e3},
    {" MB mbyte mbytes megabytes ", "bytes", 1e6},
    {" GB gbyte gbytes gigabytes ", "bytes", 1e9},
    {" TB tbyte tbytes terabytes ", "bytes", 1e12},
    {" KiB ", "bytes", 0x1p10},
    {" MiB ", "bytes", 0x1p20},
    {" GiB ", "bytes", 0x1p30},
};

static const struct known_unit *find_unit(const char *word)
{
    char padded[32];
    if (strchr(word, ' ') || snprintf(padded, sizeof padded, " %s ", word) >= (int)sizeof padded)
        return NULL;
    for (size_t index = 0; index < PW_COUNT_OF(known_units); index++)
        if (strcasestr(known_units[index].spellings, padded))
            return &known_units[index];
    return NULL;
}

bool pw_is_known_unit(const char *word)
{
    return find_unit(word) != NULL;
}

double pw_unit_scale(const char *word)
{
    const struct known_unit *known = find_unit(word);
    return known ? known->scale : 1;
}

const char *pw_base_unit(const char *word)
{
    const struct known_unit *known = find_unit(word);
    return known ? known->unit : word;
}

bool pw_is_listed(const char *list, const char *word)
{
    const char *found = list && *word && !strchr(word, ' ') ? strstr(list, word) : NULL;
    while (found && (found[-1] != ' ' || found[strlen(word)] != ' '))
        found = strstr(found + 1, word);
    return found != NULL;
}

pw_scaled_metric pw_import_metric(pw_import *import, const char *name, const char *unit)
{
    if (!unit || !*unit)
        unit = import->options->unit ? import->options->unit : "unknown";
    const struct known_unit *known = find_unit(unit);
    unit = known ? known->unit : unit;
    pw_id id = pw_writer_metric(import->writer, *name ? name : "value", unit, NULL);
    return (pw_scaled_metric){id, known ? known->scale : 1, pw_equal(unit, "ns")};
}

double pw_scale_value(pw_scaled_metric metric, double value)
{
    double scaled = value * metric.scale;
    return metric.scale != 1 && fabs(scaled - round(scaled)) < 1e-3 ? round(scaled) : scaled;
}

void pw_import_add_value(pw_import *import, pw_scaled_metric metric, pw_id context, pw_id thread,
                         double value)
{
    double scaled = pw_scale_value(metric, value);
    if (scaled != 0 && isfinite(scaled))
        pw_writer_add_value(import->writer, metric.id, context, thread, scaled);
}

const char *pw_split_unit(char *label)
{
    size_t length = strlen(label);
    if (length == 0 || (label[length - 1] != ')' && label[length - 1] != ']'))
        return NULL;
    char *opener = strrchr(label, label[length - 1] == ')' ? '(' : '[');
    if (!opener || opener == label)
        return NULL;
    char closer = label[length - 1];
    label[length - 1] = '\0';
    if (!pw_is_known_unit(opener + 1)) {
        label[length - 1] = closer;
        return NULL;
    }
    *opener = '\0';
    pw_trim(label);
    return opener + 1;
}

pw_id pw_import_function(pw_import *import, const char *symbol, const char *module,
                         const char *file)
{
    /* Any other name stays exactly as the source tool shows it. */
    bool mangled = pw_starts_with(symbol, "_Z") || pw_starts_with(symbol, "_R");
    pw_demangled names = mangled ? pw_demangle(symbol) : (pw_demangled){0};
    pw_function function = {PW_FUNCTION_NATIVE, mangled ? names.name : symbol, names.full_name,
                            module, file};
    pw_id id = pw_writer_function(import->writer, &function);
    pw_demangled_free(&names);
    return id;
}

pw_id pw_import_symbol(pw_import *import, const char *symbol, const char *module, pw_frame frame)
{
    frame.function = pw_import_function(import, symbol, module, frame.file);
    return pw_writer_frame(import->writer, &frame);
}

pw_id pw_import_named(pw_import *import, pw_id parent, pw_function_kind kind, const char *name)
{
    pw_id frame = pw_writer_named_frame(import->writer, kind, *name ? name : PW_UNKNOWN_NAME);
    return pw_writer_context(import->writer, parent, frame);
}

pw_id pw_import_no_stack(pw_import *import)
{
    return pw_import_named(import, 0, PW_FUNCTION_MARKER, PW_MARKER_NO_STACK);
}
