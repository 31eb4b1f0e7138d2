/* Imports a database of HPCToolkit 4 (meta.db, profile.db and trace.db), as its FORMATS.md lays it
 * out. Loops, lines and instructions count towards the function that holds them. */
#include <inttypes.h>
#include <math.h>

#include "base/containers/map.h"
#include "base/files/files.h"
#include "base/text/strings.h"
#include "run/formats/encoding/whole_file.h"
#include "run/formats/import/threads.h"

#define MAGIC "HPCTOOLKIT"
#define PROFILE_FOOTER "_prof.db"

enum {
    MAJOR_VERSION = 4,
    VERSION_OFFSET = 14
};

/* Where each file's header points at a section. */
enum {
    META_GENERAL = 0x18,
    META_KIND_NAMES = 0x28,
    META_METRICS = 0x38,
    META_CONTEXTS = 0x48,
    META_MODULES = 0x68,
    PROFILE_LIST = 0x18,
    TRACE_LIST = 0x18,
};

enum {
    HAS_FUNCTION = 1,
    HAS_SOURCE = 2,
    HAS_POINT = 4
};
enum {
    RELATION_LEXICAL = 0,
    RELATION_INLINED = 2,
    LEXICAL_FUNCTION = 0,
    SCOPE_EXECUTION = 2
};
enum {
    CONTEXT_BYTES = 0x20,
    VALUE_BYTES = 10,
    INDEX_BYTES = 12,
    TRACE_SAMPLE_BYTES = 12
};

/* A context of the database. Node 0 is the global one. */
typedef struct node {
    uint32_t parent;
    pw_id caller; /* the context from which its function was called */
    pw_id context;
    pw_frame frame;
    uint64_t children; /* their offset */
    uint64_t children_size;
} node;

/* An array of structs, whose size the file gives. */
typedef struct list {
    uint64_t start;
    uint64_t count;
    uint64_t stride;
} list;

typedef struct database {
    pw_import *import;
    pw_whole_file files[3];
    pw_bytes *meta, *profile, *trace;
    PW_ARRAY(pw_scaled_metric) metrics;
    pw_map metric_of_id; /* the id of its inclusive values */
    PW_ARRAY(node) nodes;
    pw_map node_of_id;
    PW_ARRAY(pw_id) threads; /* by profile */
} database;

/* A context's figures in one metric and profile. */
typedef struct balance {
    double inclusive;
    double of_children;
} balance;

static bool recognizes(const pw_probe *probe)
{
    return pw_probe_starts_with(probe, MAGIC);
}

static uint64_t pointer_at(pw_bytes *file, uint64_t offset)
{
    return pw_bytes_unsigned_at(file, offset, 8);
}

/* The text that the pointer at `offset` leads to; NULL for a null pointer. */
static const char *text_at(pw_bytes *file, uint64_t offset)
{
    uint64_t pointer = pointer_at(file, offset);
    pw_bytes rest = pw_bytes_from(file, pointer);
    const char *text = pointer ? pw_bytes_text(&rest) : NULL;
    file->failed |= pointer && !text;
    return text;
}

static list checked_list(pw_bytes *file, list items)
{
    file->failed |=
        items.count > 0 && (items.stride == 0 || items.start > pw_bytes_left(file) ||
                            items.count > (pw_bytes_left(file) - items.start) / items.stride);
    return file->failed ? (list){0} : items;
}

/* A section that starts with a pointer, a count of `count_width` bytes, and a one-byte stride. */
static list section_list(pw_bytes *file, uint64_t header_offset, size_t count_width)
{
    uint64_t section = pointer_at(file, header_offset);
    return checked_list(file, (list){pointer_at(file, section),
                                     pw_bytes_unsigned_at(file, section + 8, count_width),
                                     pw_bytes_unsigned_at(file, section + 8 + count_width, 1)});
}

static void read_metrics(database *data)
{
    pw_bytes *meta = data->meta;
    list metrics = section_list(meta, META_METRICS, 4);
    uint64_t scope_stride = pw_bytes_unsigned_at(meta, pointer_at(meta, META_METRICS) + 0xd, 1);
    for (uint64_t index = 0; index < PW_MIN(metrics.count, UINT16_MAX); index++) {
        uint64_t metric = metrics.start + index * metrics.stride;
        list scopes =
            checked_list(meta, (list){pointer_at(meta, metric + 8),
                                      pw_bytes_unsigned_at(meta, metric + 0x18, 2), scope_stride});
        const char *label = text_at(meta, metric);
        char *name = pw_arena_strdup(&data->import->storage, label ? label : "");
        const char *unit = pw_split_unit(name);
        for (uint64_t scope = scopes.start; scopes.count-- > 0; scope += scopes.stride) {
            if (pw_bytes_unsigned_at(meta, pointer_at(meta, scope) + 8, 1) != SCOPE_EXECUTION)
                continue;
            pw_map_put(&data->metric_of_id, pw_bytes_unsigned_at(meta, scope + 8, 2),
                       data->metrics.count);
            pw_array_push(&data->metrics,
                          pw_import_metric(data->import, name, unit ? unit : "count"));
            break;
        }
    }
}

/* The path of the load module or source file at `offset`, which may be 0. */
static const char *path_of(pw_bytes *meta, uint64_t offset)
{
    return offset ? text_at(meta, offset + 8) : NULL;
}

static pw_id function_at(database *data, uint64_t function, const char *module, uint64_t address)
{
    pw_bytes *meta = data->meta;
    const char *name = function ? text_at(meta, function) : NULL;
    const char *file = function ? path_of(meta, pointer_at(meta, function + 0x18)) : NULL;
    if (function) {
        module = path_of(meta, pointer_at(meta, function + 8));
        address = pointer_at(meta, function + 0x10);
    }
    if (!name && module)
        name =
            pw_arena_format(&data->import->storage, "%s+0x%" PRIx64, pw_base_name(module), address);
    return pw_import_function(data->import, name ? name : PW_UNKNOWN_NAME, module, file);
}

static void add_node(database *data, uint64_t offset, node added)
{
    pw_writer *writer = data->import->writer;
    added.context = pw_writer_context(writer, added.caller, pw_writer_frame(writer, &added.frame));
    added.children_size = pointer_at(data->meta, offset);
    added.children = pointer_at(data->meta, offset + 8);
    bool is_new = false;
    *pw_map_slot(&data->node_of_id, pw_bytes_unsigned_at(data->meta, offset + 0x10, 4), &is_new) =
        data->nodes.count;
    data->meta->failed |= !is_new;
    pw_array_push(&data->nodes, added);
}

/* Adds the context at `offset`, and returns its size. */
static uint64_t read_context(database *data, uint32_t parent, uint64_t offset)
{
    pw_bytes fields = pw_bytes_from(data->meta, offset + 0x14);
    uint64_t flags = pw_bytes_unsigned(&fields, 1);
    uint64_t relation = pw_bytes_unsigned(&fields, 1);
    uint64_t lexical_type = pw_bytes_unsigned(&fields, 1);
    uint64_t size = CONTEXT_BYTES + 8 * pw_bytes_unsigned(&fields, 1);
    pw_bytes_take(&fields, 8);
    uint64_t function = flags & HAS_FUNCTION ? pw_bytes_unsigned(&fields, 8) : 0;
    const char *file =
        flags & HAS_SOURCE ? path_of(data->meta, pw_bytes_unsigned(&fields, 8)) : NULL;
    uint32_t line = flags & HAS_SOURCE ? (uint32_t)pw_bytes_unsigned(&fields, 8) : 0;
    const char *module =
        flags & HAS_POINT ? path_of(data->meta, pw_bytes_unsigned(&fields, 8)) : NULL;
    uint64_t address = flags & HAS_POINT ? pw_bytes_unsigned(&fields, 8) : 0;
    data->meta->failed |= fields.failed;

    node added = data->nodes.items[parent];
    added.parent = parent;
    if (relation != RELATION_LEXICAL || lexical_type == LEXICAL_FUNCTION) {
        added.caller = added.context;
        added.frame = (pw_frame){function_at(data, function, module, address),
                                 .inlined = relation == RELATION_INLINED};
    }
    if (file) {
        added.frame.file = file;
        added.frame.line = line;
    }
    add_node(data, offset, added);
    return size;
}

static void read_contexts(database *data)
{
    pw_writer *writer = data->import->writer;
    pw_map_put(&data->node_of_id, 0, 0);
    pw_array_push(&data->nodes, (node){0});
    list entries = section_list(data->meta, META_CONTEXTS, 2);
    for (uint64_t entry = entries.start; entries.count-- > 0; entry += entries.stride) {
        const char *name = text_at(data->meta, entry + 0x18);
        pw_function function = {PW_FUNCTION_MARKER, pw_arena_format(&data->import->storage, "[%s]",
                                                                    name ? name : "entry")};
        add_node(data, entry, (node){.frame.function = pw_writer_function(writer, &function)});
    }
    for (uint32_t parent = 1; parent < data->nodes.count && !data->meta->failed; parent++) {
        uint64_t start = data->nodes.items[parent].children;
        uint64_t size = data->nodes.items[parent].children_size;
        for (uint64_t used = 0; used < size && !data->meta->failed;)
            used += read_context(data, parent, start + used);
    }
}

static pw_id read_identity(database *data, uint64_t tuple, int64_t profile_index)
{
    pw_bytes *file = data->profile;
    uint64_t kind_section = pointer_at(data->meta, META_KIND_NAMES);
    list ids = checked_list(file, (list){tuple + 8, pw_bytes_unsigned_at(file, tuple, 2), 16});
    pw_buffer name = {0};
    int64_t rank = -1;
    bool on_gpu = false;
    for (uint64_t id = ids.start; ids.count-- > 0; id += ids.stride) {
        uint64_t kind = pw_bytes_unsigned_at(file, id, 1);
        int64_t number = (int64_t)pw_bytes_unsigned_at(file, id + 4, 4);
        const char *kind_name =
            kind < pw_bytes_unsigned_at(data->meta, kind_section + 8, 1)
                ? text_at(data->meta, pointer_at(data->meta, kind_section) + 8 * kind)
                : NULL;
        rank = pw_equal(kind_name, "RANK") ? number : rank;
        on_gpu |= pw_equal(kind_name, "GPUSTREAM");
        pw_buffer_printf(&name, "%s%.40s %" PRId64, name.size ? " " : "",
                         kind_name ? kind_name : "ID", number);
    }
    int64_t pid = PW_MAX(rank, 0);
    pw_describe_process(data->import, pid)->rank = rank;
    pw_thread *thread = pw_describe_thread(data->import, pid, profile_index);
    thread->name = pw_arena_strdup(&data->import->storage, pw_buffer_text(&name));
    thread->kind = on_gpu ? PW_THREAD_GPU_STREAM : PW_THREAD_CPU;
    pw_buffer_free(&name);
    return pw_import_thread_id(data->import, pid, profile_index);
}

typedef struct ledger {
    pw_intern_table keys; /* a node and a metric */
    PW_ARRAY(balance) balances;
} ledger;

static balance *balance_of(ledger *book, uint32_t node_index, uint32_t metric)
{
    uint32_t number = pw_intern_bytes(&book->keys, (uint32_t[]){node_index, metric}, 8, NULL);
    pw_array_resize(&book->balances, pw_intern_count(&book->keys));
    return &book->balances.items[number];
}

static void enter_values(database *data, ledger *book, uint32_t node_index, list values)
{
    for (uint64_t offset = values.start; values.count-- > 0; offset += VALUE_BYTES) {
        pw_bytes pair = pw_bytes_from(data->profile, offset);
        const uint64_t *metric = pw_map_find(&data->metric_of_id, pw_bytes_unsigned(&pair, 2));
        if (!metric)
            continue;
        double value = pw_bytes_real(&pair);
        balance_of(book, node_index, *metric)->inclusive += value;
        if (node_index)
            balance_of(book, data->nodes.items[node_index].parent, *metric)->of_children += value;
    }
}

/* A context's own value is its inclusive value less its children's. That also covers instructions,
 * which have values but are not always in the tree. */
static void read_values(database *data, uint64_t profile, pw_id thread)
{
    pw_bytes *file = data->profile;
    list values = checked_list(
        file, (list){pointer_at(file, profile + 8), pointer_at(file, profile), VALUE_BYTES});
    list contexts =
        checked_list(file, (list){pointer_at(file, profile + 0x18),
                                  pw_bytes_unsigned_at(file, profile + 0x10, 4), INDEX_BYTES});
    ledger book = {0};
    for (uint64_t entry = contexts.start; contexts.count-- > 0 && !file->failed;
         entry += INDEX_BYTES) {
        uint64_t first = pointer_at(file, entry + 4);
        uint64_t end = contexts.count ? pointer_at(file, entry + INDEX_BYTES + 4) : values.count;
        const uint64_t *known =
            pw_map_find(&data->node_of_id, pw_bytes_unsigned_at(file, entry, 4));
        file->failed |= first > end || end > values.count;
        if (known && !file->failed)
            enter_values(data, &book, *known,
                         (list){values.start + first * VALUE_BYTES, end - first});
    }
    for (uint32_t number = 0; number < book.balances.count; number++) {
        const uint32_t *key = (const uint32_t *)pw_intern_text(&book.keys, number);
        balance figures = book.balances.items[number];
        double own = figures.inclusive - figures.of_children;
        if (figures.inclusive == 0 || fabs(own) <= fabs(figures.inclusive) * 1e-11)
            continue;
        pw_id context =
            key[0] ? data->nodes.items[key[0]].context : pw_import_no_stack(data->import);
        pw_import_add_value(data->import, data->metrics.items[key[1]], context, thread, own);
    }
    pw_intern_free(&book.keys);
    pw_array_free(&book.balances);
}

static bool lacks_footer(const pw_bytes *file)
{
    size_t size = strlen(PROFILE_FOOTER);
    return pw_bytes_left(file) < size || memcmp(file->end - size, PROFILE_FOOTER, size) != 0;
}

/* A truncated file keeps the profiles that are whole, if there are any. */
static void read_profiles(database *data)
{
    pw_bytes *file = data->profile;
    list profiles = section_list(file, PROFILE_LIST, 4);
    bool is_truncated = lacks_footer(file);
    uint64_t whole_count = 0;
    uint64_t lost_count = 0;
    pw_array_resize(&data->threads, profiles.count);
    for (uint64_t index = 1; index < profiles.count && !file->failed; index++) {
        uint64_t profile = profiles.start + index * profiles.stride;
        bool is_summary =
            profiles.stride > 0x28 && (pw_bytes_unsigned_at(file, profile + 0x28, 4) & 1);
        if (is_summary)
            continue;
        pw_id thread = read_identity(data, pointer_at(file, profile + 0x20), (int64_t)index);
        data->threads.items[index] = file->failed ? 0 : thread;
        read_values(data, profile, thread);
        *(file->failed ? &lost_count : &whole_count) += 1;
        file->failed &= !is_truncated;
    }
    file->failed |= lost_count > 0 && whole_count == 0;
    if (lost_count == 0 || file->failed || data->meta->failed)
        return;
    pw_import_truncated(data->import);
    pw_import_caveat(data->import,
                     "profile.db has lost the values of %" PRIu64 " of %" PRIu64 " threads",
                     lost_count, lost_count + whole_count);
}

/* The profiles have the sums, so these samples add to no metric. Each lasts until the next. */
static void read_trace_line(database *data, pw_id thread, pw_bytes samples)
{
    pw_writer *writer = data->import->writer;
    pw_id track = pw_import_track(data->import, &(pw_track){thread, PW_TRACK_SAMPLES, "trace"});
    pw_id idle = pw_writer_context(
        writer, 0, pw_writer_named_frame(writer, PW_FUNCTION_MARKER, "[no activity]"));
    while (pw_bytes_left(&samples) >= TRACE_SAMPLE_BYTES) {
        uint64_t time_ns = pw_bytes_unsigned(&samples, 8);
        uint64_t index = pw_map_get(&data->node_of_id, pw_bytes_unsigned(&samples, 4), 0);
        uint64_t next_ns =
            pw_bytes_left(&samples) >= TRACE_SAMPLE_BYTES ? pointer_at(&samples, 0) : time_ns;
        pw_writer_sample(writer, track, (int64_t)time_ns,
                         index ? data->nodes.items[index].context : idle,
                         next_ns > time_ns ? (double)(next_ns - time_ns) : 0);
    }
}

static void read_traces(database *data)
{
    pw_bytes *file = data->trace;
    list traces = section_list(file, TRACE_LIST, 4);
    bool cut = file->failed;
    for (uint64_t trace = traces.start; traces.count-- > 0; trace += traces.stride) {
        uint64_t profile = pw_bytes_unsigned_at(file, trace, 4);
        uint64_t start = pointer_at(file, trace + 8);
        uint64_t size = pointer_at(file, trace + 0x10) - start;
        pw_bytes samples = pw_bytes_from(file, start);
        cut |= size > pw_bytes_left(&samples);
        pw_bytes_limit(&samples, size);
        if (profile < data->threads.count && data->threads.items[profile])
            read_trace_line(data, data->threads.items[profile], samples);
    }
    if (cut)
        pw_import_truncated(data->import);
}

static void read_about(database *data)
{
    pw_bytes *meta = data->meta;
    pw_import_provenance(data->import, "hpctoolkit.title",
                         text_at(meta, pointer_at(meta, META_GENERAL)));
    list modules = section_list(meta, META_MODULES, 4);
    for (uint64_t module = modules.start; modules.count-- > 0; module += modules.stride)
        pw_writer_module(data->import->writer, &(pw_module){path_of(meta, module)});
}

static bool load_part(pw_whole_file *file, const char *path, const char *signature, pw_error *error)
{
    pw_stream *stream = pw_stream_open(path, error);
    bool loaded = stream && pw_whole_file_load(file, path, stream, PW_IMPORT_SIZE_LIMIT, error);
    pw_stream_close(stream);
    if (!loaded)
        return pw_fail_within(error, "a database needs both meta.db and profile.db: ");
    const pw_bytes *contents = &file->contents;
    if (pw_bytes_left(contents) <= VERSION_OFFSET ||
        memcmp(contents->next, signature, VERSION_OFFSET) != 0)
        return pw_fail(error, PW_ERROR_INPUT, "%s: does not start with %s; run `hpcprof` again",
                       path, signature);
    return contents->next[VERSION_OFFSET] == MAJOR_VERSION ||
           pw_fail(error, PW_ERROR_UNSUPPORTED,
                   "%s: the format is version %d, and only %d can be read", path,
                   contents->next[VERSION_OFFSET], MAJOR_VERSION);
}

static bool read_database(database *data, const char *folder, pw_error *error)
{
    pw_arena *storage = &data->import->storage;
    if (!load_part(&data->files[0], pw_arena_format(storage, "%s/meta.db", folder), MAGIC "meta",
                   error) ||
        !load_part(&data->files[1], pw_arena_format(storage, "%s/profile.db", folder), MAGIC "prof",
                   error))
        return false;
    read_about(data);
    read_metrics(data);
    read_contexts(data);
    read_profiles(data);
    if (data->meta->failed || data->profile->failed)
        return pw_fail(
            error, PW_ERROR_INPUT,
            "%s/%s: truncated or damaged: it points outside itself; copy it or run `hpcprof` again",
            folder, data->meta->failed ? "meta.db" : "profile.db");
    pw_error absent = {0};
    if (load_part(&data->files[2], pw_arena_format(storage, "%s/trace.db", folder), MAGIC "trce",
                  &absent))
        read_traces(data);
    else if (absent.code != PW_ERROR_NOT_FOUND)
        pw_import_caveat(data->import, "trace.db cannot be read, so there is no timeline");
    return true;
}

static bool read_hpctoolkit(pw_import *import, pw_error *error)
{
    database data = {import};
    data.meta = &data.files[0].contents;
    data.profile = &data.files[1].contents;
    data.trace = &data.files[2].contents;
    char *folder = pw_folder_of(import->path);
    import->name = pw_arena_strdup(&import->storage, folder);
    bool succeeded = read_database(&data, folder, error);
    free(folder);
    for (size_t index = 0; index < PW_COUNT_OF(data.files); index++)
        pw_whole_file_free(&data.files[index]);
    pw_array_free(&data.metrics);
    pw_map_free(&data.metric_of_id);
    pw_array_free(&data.nodes);
    pw_map_free(&data.node_of_id);
    pw_array_free(&data.threads);
    return succeeded;
}

const pw_importer pw_hpctoolkit_importer = {"hpctoolkit", recognizes, read_hpctoolkit,
                                            .reads_folder = true, .has_companions = true};
