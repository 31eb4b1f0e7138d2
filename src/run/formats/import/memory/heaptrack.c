/* Imports heaptrack's data files. Each line is a letter and hexadecimal numbers: it defines a
 * string, an address, a stack or a kind of allocation, or says that one is made or freed. */
#include <inttypes.h>

#include "base/files/files.h"
#include "base/text/number.h"
#include "base/text/strings.h"
#include "run/formats/import/threads.h"

enum {
    VERSION_WITH_LENGTHS = 3, /* from this one on, a string follows its length */
    NEWEST_VERSION = 3,
    MOST_INLINED = 256,
};

/* Its frames, outermost first. */
typedef struct code_address {
    size_t first_frame;
    size_t frame_count;
} code_address;

/* The allocations that have one size and one stack. */
typedef struct allocation_kind {
    uint64_t size;
    pw_id context;
    uint64_t made;
    uint64_t live;
    /* Copying every count at each new peak would be slow, so it is done at the kind's next change.
     */
    uint64_t live_at_peak;
    uint64_t peak_number;
} allocation_kind;

typedef struct heap_reader {
    pw_import *import;
    uint64_t version;
    char *rest; /* of the current line */
    bool is_malformed;
    bool has_footer;
    /* The file counts these three from 1. */
    PW_ARRAY(const char *) strings;
    PW_ARRAY(code_address) addresses;
    PW_ARRAY(pw_id) stacks;
    PW_ARRAY(pw_id) frames;
    PW_ARRAY(allocation_kind) kinds;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t peak_number;
    uint64_t peak_since_tick;
} heap_reader;

static bool recognizes(const pw_probe *probe)
{
    const char *text = probe->text;
    size_t length = strspn(text + (*text == 'v'), " 0123456789abcdef") + 1;
    return pw_starts_with(text, "v ") && length > 4 && text[length] == '\n' &&
           (strstr(text, "\nX ") || strstr(text, "\nI "));
}

/* The next number of the line, which must be below `limit`. */
static uint64_t next_below(heap_reader *reader, uint64_t limit)
{
    const char *word = reader->rest ? strsep(&reader->rest, " ") : "";
    uint64_t value = 0;
    bool fits = pw_parse_hex(word, strlen(word), &value) && value < limit;
    reader->is_malformed |= !fits;
    return fits ? value : 0;
}

static uint64_t next_number(heap_reader *reader)
{
    return next_below(reader, UINT64_MAX);
}

static const char *next_string(heap_reader *reader)
{
    return reader->strings.items[next_below(reader, reader->strings.count)];
}

static void read_string(heap_reader *reader)
{
    if (reader->version >= VERSION_WITH_LENGTHS)
        next_number(reader);
    pw_array_push(&reader->strings,
                  pw_arena_strdup(&reader->import->storage, reader->rest ? reader->rest : ""));
}

/* An address, its module, and then a function, file and line for each frame from the innermost. As
 * in heaptrack, an allocation belongs to the caller of `operator new`. Code with no symbol goes
 * by its module, since its address differs from one run to the next. */
static void read_address(heap_reader *reader)
{
    next_number(reader);
    const char *module = next_string(reader);
    pw_id frames[MOST_INLINED];
    size_t count = 0;
    do {
        const char *name = reader->rest ? next_string(reader) : NULL;
        pw_frame frame = {.file = reader->rest ? next_string(reader) : NULL};
        frame.line = reader->rest ? (uint32_t)next_number(reader) : 0;
        frame.inlined = reader->rest != NULL;
        if (!name || !*name)
            name = module ? pw_arena_format(&reader->import->storage, "[%s]", pw_base_name(module))
                          : PW_UNKNOWN_NAME;
        if (!pw_starts_with(name, "operator new") && count < MOST_INLINED)
            frames[count++] = pw_import_symbol(reader->import, name, module, frame);
    } while (reader->rest);
    pw_array_push(&reader->addresses, (code_address){reader->frames.count, count});
    while (count > 0)
        pw_array_push(&reader->frames, frames[--count]);
}

static void read_stack(heap_reader *reader)
{
    code_address leaf = reader->addresses.items[next_below(reader, reader->addresses.count)];
    pw_id context = reader->stacks.items[next_below(reader, reader->stacks.count)];
    for (size_t index = 0; index < leaf.frame_count; index++)
        context = pw_writer_context(reader->import->writer, context,
                                    reader->frames.items[leaf.first_frame + index]);
    pw_array_push(&reader->stacks, context);
}

static void read_kind(heap_reader *reader)
{
    allocation_kind kind = {.size = next_number(reader)};
    kind.context = reader->stacks.items[next_below(reader, reader->stacks.count)];
    pw_array_push(&reader->kinds, kind);
}

static void note_peak(const heap_reader *reader, allocation_kind *kind)
{
    if (kind->peak_number != reader->peak_number)
        kind->live_at_peak = kind->live;
    kind->peak_number = reader->peak_number;
}

static void read_change(heap_reader *reader, bool allocates)
{
    uint64_t index = next_below(reader, reader->kinds.count);
    if (reader->is_malformed || (!allocates && reader->kinds.items[index].live == 0))
        return;
    allocation_kind *kind = &reader->kinds.items[index];
    note_peak(reader, kind);
    kind->made += allocates;
    kind->live = allocates ? kind->live + 1 : kind->live - 1;
    reader->live_bytes =
        allocates ? reader->live_bytes + kind->size : reader->live_bytes - kind->size;
    reader->peak_since_tick = PW_MAX(reader->peak_since_tick, reader->live_bytes);
    if (reader->live_bytes > reader->peak_bytes) {
        reader->peak_bytes = reader->live_bytes;
        reader->peak_number++;
    }
}

static void add_tick(heap_reader *reader, int64_t time_ns)
{
    pw_import *import = reader->import;
    pw_track heap = {pw_import_thread_id(import, 0, PW_PROCESS_WIDE), PW_TRACK_COUNTER, "heap",
                     .unit = "bytes"};
    pw_writer_counter(import->writer, pw_import_track(import, &heap), time_ns,
                      (double)reader->peak_since_tick);
    reader->peak_since_tick = reader->live_bytes;
}

static bool read_version(heap_reader *reader, pw_error *error)
{
    next_number(reader);
    reader->version = reader->rest ? next_number(reader) : 0;
    return (reader->version > 0 && reader->version <= NEWEST_VERSION) ||
           pw_fail(error, PW_ERROR_UNSUPPORTED,
                   "heaptrack's file format %" PRIu64 " is not read, only 1 to %d; convert it with "
                   "`heaptrack_print -F out.folded`",
                   reader->version, NEWEST_VERSION);
}

static bool read_line(void *data, pw_line *line, pw_error *error)
{
    heap_reader *reader = data;
    char letter = *line->text;
    reader->has_footer |= pw_starts_with(line->text, "# strings:");
    if (line->length < 2 || !line->terminated)
        return true;
    reader->rest = line->text + 2;
    if (letter == 'v')
        return read_version(reader, error);
    if (letter == 'm')
        return pw_fail(error, PW_ERROR_UNSUPPORTED,
                       "this is heaptrack's raw output; pass it through `heaptrack_interpret`");
    if (letter == '+' || letter == '-')
        read_change(reader, letter == '+');
    else if (letter == 's')
        read_string(reader);
    else if (letter == 'i')
        read_address(reader);
    else if (letter == 't')
        read_stack(reader);
    else if (letter == 'a')
        read_kind(reader);
    else if (letter == 'c')
        add_tick(reader, (int64_t)next_below(reader, INT64_MAX / 1000000) * 1000000);
    else if (letter == 'X')
        pw_import_provenance(reader->import, PW_PROVENANCE_COMMAND, reader->rest);
    return !reader->is_malformed ||
           pw_fail(error, PW_ERROR_INPUT,
                   "a number is missing, or names something that is not defined; record again");
}

static void write_totals(heap_reader *reader)
{
    pw_import *import = reader->import;
    pw_scaled_metric allocated = pw_import_metric(import, PW_METRIC_ALLOCATED_BYTES, "bytes");
    pw_scaled_metric allocations = pw_import_metric(import, PW_METRIC_ALLOCATIONS, "count");
    pw_scaled_metric peak = pw_import_metric(import, PW_METRIC_PEAK_BYTES, "bytes");
    pw_scaled_metric leaked = pw_import_metric(import, PW_METRIC_LEAKED_BYTES, "bytes");
    PW_EACH (kind, &reader->kinds) {
        note_peak(reader, kind);
        pw_id context = kind->context ? kind->context : pw_import_no_stack(import);
        double size = (double)kind->size;
        pw_import_add_value(import, allocated, context, 0, size * (double)kind->made);
        pw_import_add_value(import, allocations, context, 0, (double)kind->made);
        pw_import_add_value(import, peak, context, 0, size * (double)kind->live_at_peak);
        pw_import_add_value(import, leaked, context, 0, size * (double)kind->live);
    }
}

static bool read_heaptrack(pw_import *import, pw_error *error)
{
    heap_reader reader = {import};
    pw_array_resize(&reader.strings, 1);
    pw_array_resize(&reader.addresses, 1);
    pw_array_resize(&reader.stacks, 1);
    add_tick(&reader, 0); /* the file's first tick comes well after the start */
    bool succeeded = pw_import_lines(import, read_line, &reader, error);
    if (succeeded && reader.kinds.count == 0)
        succeeded =
            pw_fail(error, PW_ERROR_INPUT,
                    "%s: holds no allocations; check that heaptrack finished", import->name);
    if (succeeded)
        write_totals(&reader);
    if (succeeded && !reader.has_footer)
        pw_import_truncated(import);
    pw_array_free(&reader.strings);
    pw_array_free(&reader.addresses);
    pw_array_free(&reader.stacks);
    pw_array_free(&reader.frames);
    pw_array_free(&reader.kinds);
    return succeeded;
}

const pw_importer pw_heaptrack_importer = {"heaptrack", recognizes, read_heaptrack};
