/* Imports perf.data, as a file or as it comes through a pipe: finds its records and replays them.
 */
#include "run/formats/import/perf/data.h"

#include <inttypes.h>

#include "run/formats/encoding/whole_file.h"

/* Records that perf itself adds to the kernel's. */
enum {
    RECORD_ATTRIBUTE = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
};

/* Offsets in the file's header. */
enum {
    HEADER_SIZE = 8,
    HEADER_ATTRIBUTE_SIZE = 16,
    HEADER_ATTRIBUTES = 24,
    HEADER_DATA = 40,
    HEADER_FEATURES = 72,
};

enum {
    PIPE_HEADER_BYTES = 16,
    SECTION_BYTES = 16,
    UPDATE_NAME = 2,
    FEATURE_DIRECTORY = 24,
    MISC_MMAP_BUILD_ID = 1 << 14
};

typedef struct timed_record {
    uint64_t time;
    size_t position;
    pw_perf_record record;
} timed_record;

typedef struct data_reader {
    pw_perf_file file;
    PW_ARRAY(timed_record) records;
    pw_buffer compressed;
    PW_ARRAY(pw_whole_file) parts; /* hold the records that are not in the file as they stand */
    bool has_part_files;
    bool has_hardware_trace;
    uint64_t lost_count;
    uint64_t lost_sample_count;
    bool truncated;
} data_reader;

static bool recognizes(const pw_probe *probe)
{
    return pw_probe_starts_with(probe, "PERFILE2") || pw_probe_starts_with(probe, "2ELIFREP");
}

/* The part of the file that the offset and size at `place` describe. */
static pw_bytes section_at(const pw_bytes *whole, pw_bytes place)
{
    pw_bytes rest = pw_bytes_from(whole, pw_bytes_unsigned(&place, 8));
    pw_bytes section = pw_bytes_take(&rest, pw_bytes_unsigned(&place, 8));
    section.failed |= place.failed;
    return section;
}

/* Acts at once on what describes the file, and keeps what happened for later, in order of time. */
static void sort_record(data_reader *reader, pw_perf_record record, pw_bytes *following)
{
    pw_perf_file *file = &reader->file;
    pw_bytes *body = &record.body;
    if (record.type == RECORD_ATTRIBUTE) {
        pw_perf_add_event(file, body);
        pw_perf_add_ids(file, *body);
    } else if (record.type == RECORD_FEATURE) {
        uint64_t feature = pw_bytes_unsigned(body, 8);
        pw_perf_read_feature(file, feature, *body);
    } else if (record.type == RECORD_EVENT_UPDATE && pw_bytes_unsigned(body, 8) == UPDATE_NAME) {
        uint64_t id = pw_bytes_unsigned(body, 8);
        pw_perf_name_event(file, id, pw_bytes_text(body));
    } else if (record.type == RECORD_BUILD_ID) {
        pw_perf_read_build_id(file, record);
    } else if (record.type == RECORD_TRACING_DATA || record.type == RECORD_AUXTRACE) {
        pw_bytes_take(following, pw_bytes_unsigned(body, record.type == RECORD_AUXTRACE ? 8 : 4));
        reader->has_hardware_trace |= record.type == RECORD_AUXTRACE;
    } else if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED_ALIGNED) {
        if (record.type == RECORD_COMPRESSED_ALIGNED)
            *body = pw_bytes_take(body, pw_bytes_unsigned(body, 8));
        pw_buffer_add(&reader->compressed, body->next, pw_bytes_left(body));
    } else if (record.type == PERF_RECORD_LOST) {
        reader->lost_count += pw_bytes_unsigned_at(body, 8, 8);
    } else if (record.type == PERF_RECORD_LOST_SAMPLES) {
        reader->lost_sample_count += pw_bytes_unsigned(body, 8);
    } else if (record.type <= PERF_RECORD_MMAP2) {
        pw_array_push(&reader->records, (timed_record){0, reader->records.count, record});
    }
}

static void sort_records(data_reader *reader, pw_bytes records)
{
    for (pw_perf_record record;
         pw_bytes_left(&records) > 0 && pw_perf_next_record(&records, &record);)
        sort_record(reader, record, &records);
    reader->truncated |= records.failed;
}

static bool add_part(data_reader *reader, const char *path, pw_stream *stream, bool big_endian,
                     pw_error *error)
{
    pw_whole_file *part = pw_array_add(&reader->parts);
    if (!pw_whole_file_load(part, path, stream, 4 * PW_IMPORT_SIZE_LIMIT, error))
        return false;
    part->contents.big_endian = big_endian;
    sort_records(reader, part->contents);
    return true;
}

/* `perf record -z` writes one zstd stream in pieces, and never ends it. */
static bool unpack_records(data_reader *reader, bool big_endian, pw_error *error)
{
    if (reader->compressed.size == 0)
        return true;
    pw_stream *stream = pw_stream_open_memory(reader->file.import->name, reader->compressed.bytes,
                                              reader->compressed.size, error);
    bool succeeded = stream && add_part(reader, "-", stream, big_endian, error);
    pw_stream_close(stream);
    reader->compressed.size = 0;
    return succeeded;
}

/* `perf record --threads` writes a folder, with each thread's records in data.0, data.1, ... */
static bool read_part_files(data_reader *reader, bool big_endian, pw_error *error)
{
    pw_import *import = reader->file.import;
    for (unsigned index = 0; reader->has_part_files; index++) {
        const char *path = pw_arena_format(&import->storage, "%s.%u", import->path, index);
        pw_error failure = {0};
        pw_stream *stream = pw_stream_open(path, &failure);
        if (!stream)
            return failure.code == PW_ERROR_NOT_FOUND ||
                   pw_fail(error, failure.code, "%s", failure.message);
        bool succeeded = add_part(reader, path, stream, big_endian, error) &&
                         unpack_records(reader, big_endian, error);
        pw_stream_close(stream);
        if (!succeeded)
            return false;
    }
    return true;
}

static void read_features(data_reader *reader, pw_bytes *whole, pw_bytes table)
{
    uint64_t present = pw_bytes_unsigned_at(whole, HEADER_FEATURES, 8);
    reader->has_part_files = present >> FEATURE_DIRECTORY & 1;
    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(present >> feature & 1))
            continue;
        pw_bytes section = section_at(whole, pw_bytes_take(&table, SECTION_BYTES));
        reader->truncated |= section.failed;
        pw_perf_read_feature(&reader->file, feature, section);
    }
}

static void read_sections(data_reader *reader, pw_bytes whole)
{
    uint64_t entry_size = pw_bytes_unsigned_at(&whole, HEADER_ATTRIBUTE_SIZE, 8);
    pw_bytes attributes = section_at(&whole, pw_bytes_from(&whole, HEADER_ATTRIBUTES));
    while (entry_size >= PERF_ATTR_SIZE_VER0 + SECTION_BYTES &&
           pw_bytes_left(&attributes) >= entry_size &&
           reader->file.events.count < PW_IMPORT_METRIC_LIMIT) {
        pw_bytes entry = pw_bytes_take(&attributes, entry_size);
        pw_bytes ids = section_at(&whole, pw_bytes_from(&entry, entry_size - SECTION_BYTES));
        pw_perf_add_event(&reader->file, &entry);
        pw_perf_add_ids(&reader->file, ids);
    }
    pw_bytes rest = pw_bytes_from(&whole, pw_bytes_unsigned_at(&whole, HEADER_DATA, 8));
    uint64_t size = pw_bytes_unsigned_at(&whole, HEADER_DATA + 8, 8);
    /* The size stays 0 in the file of a perf that was killed. */
    reader->truncated = size == 0 || size > pw_bytes_left(&rest);
    if (reader->truncated) {
        sort_records(reader, rest);
        return;
    }
    pw_bytes records = pw_bytes_take(&rest, size);
    read_features(reader, &whole, rest);
    sort_records(reader, records);
}

static void replay_mapping(pw_perf_file *file, pw_perf_record record)
{
    pw_bytes *body = &record.body;
    int32_t pid = (int32_t)pw_bytes_unsigned(body, 4);
    pw_bytes_take(body, 4);
    uint64_t start = pw_bytes_unsigned(body, 8);
    uint64_t size = pw_bytes_unsigned(body, 8);
    uint64_t offset = pw_bytes_unsigned(body, 8);
    /* A device and an inode, or else a build id after its size; then the protection and flags. */
    pw_bytes identity = pw_bytes_take(body, record.type == PERF_RECORD_MMAP2 ? 32 : 0);
    const char *path = pw_bytes_text(body);
    if (!path || (record.misc & PERF_RECORD_MISC_MMAP_DATA))
        return;
    if (pw_bytes_left(&identity) > 0 && (record.misc & MISC_MMAP_BUILD_ID))
        pw_perf_machine_add_build_id(file->machine, path, identity.next + 4,
                                     PW_MIN(identity.next[0], 20));
    pw_perf_machine_map(file->machine, pid, path, start, size, offset);
}

static void replay_task(pw_perf_file *file, pw_perf_record record)
{
    pw_bytes *body = &record.body;
    int32_t pid = (int32_t)pw_bytes_unsigned(body, 4);
    int32_t second = (int32_t)pw_bytes_unsigned(body, 4);
    if (record.type == PERF_RECORD_COMM) {
        const char *command = pw_bytes_text(body);
        if (command)
            pw_map_put(&file->commands, second, pw_intern(&file->import->seen, command));
        return;
    }
    int32_t tid = (int32_t)pw_bytes_unsigned(body, 4);
    const uint64_t *inherited = pw_map_find(&file->commands, (int32_t)pw_bytes_unsigned(body, 4));
    if (inherited)
        pw_map_put(&file->commands, tid, *inherited);
    if (pid != second && !(record.misc & PERF_RECORD_MISC_FORK_EXEC))
        pw_perf_machine_fork(file->machine, second, pid);
}

static int by_time(const void *left, const void *right)
{
    const timed_record *a = left;
    const timed_record *b = right;
    return a->time != b->time ? PW_COMPARE(a->time, b->time) : PW_COMPARE(a->position, b->position);
}

/* Each CPU has its own buffer, so a sample may be written before the mapping that it needs. */
static void replay(data_reader *reader)
{
    pw_perf_file *file = &reader->file;
    PW_EACH (entry, &reader->records)
        entry->time = pw_perf_record_time(file, &entry->record);
    pw_array_sort(&reader->records, by_time);
    file->import->progress.total = (double)reader->records.count;
    PW_EACH (entry, &reader->records) {
        uint32_t type = entry->record.type;
        pw_perf_machine_set_time(file->machine, entry->time);
        if (type == PERF_RECORD_SAMPLE)
            pw_perf_read_sample(file, &entry->record);
        else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
            replay_mapping(file, entry->record);
        else if (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK)
            replay_task(file, entry->record);
        pw_progress_update(&file->import->progress, (double)(entry - reader->records.items));
    }
}

static bool read_contents(data_reader *reader, pw_bytes whole, pw_error *error)
{
    pw_import *import = reader->file.import;
    whole.big_endian = pw_bytes_left(&whole) > 0 && whole.next[0] == '2';
    if (pw_bytes_unsigned_at(&whole, HEADER_SIZE, 8) == PIPE_HEADER_BYTES)
        sort_records(reader, pw_bytes_from(&whole, PIPE_HEADER_BYTES));
    else
        read_sections(reader, whole);
    if (!unpack_records(reader, whole.big_endian, error) ||
        !read_part_files(reader, whole.big_endian, error))
        return false;
    if (reader->file.events.count == 0)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: not a whole perf.data: its list of events is missing; record it again",
                       import->name);
    replay(reader);
    if (reader->file.sample_count == 0)
        return pw_fail(error, PW_ERROR_INPUT,
                       "%s: no samples%s; record for longer with `perf record`", import->name,
                       reader->truncated ? " before the place where it is truncated" : "");
    if (reader->truncated || pw_stream_truncated(import->stream))
        pw_import_truncated(import);
    if (reader->lost_count || reader->lost_sample_count)
        pw_import_caveat(import, "samples that perf lost: %" PRIu64,
                         PW_MAX(reader->lost_count, reader->lost_sample_count));
    if (reader->file.malformed_count)
        pw_import_caveat(import, "malformed samples left out: %" PRIu64,
                         reader->file.malformed_count);
    bool has_branches = reader->has_hardware_trace;
    PW_EACH (event, &reader->file.events)
        has_branches |= (event->sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
    if (has_branches)
        pw_import_caveat(import, "its branch stacks or hardware traces are not read");
    pw_perf_machine_report(reader->file.machine);
    return true;
}

static bool read_perf_data(pw_import *import, pw_error *error)
{
    pw_whole_file whole;
    data_reader reader = {{import, .machine = pw_perf_machine_create(import)}};
    bool succeeded =
        pw_whole_file_load(&whole, import->path, import->stream, PW_IMPORT_SIZE_LIMIT, error) &&
        read_contents(&reader, whole.contents, error);
    pw_perf_machine_destroy(reader.file.machine);
    pw_array_free(&reader.file.events);
    pw_map_free(&reader.file.event_of_id);
    pw_map_free(&reader.file.last_counts);
    pw_map_free(&reader.file.commands);
    pw_array_free(&reader.records);
    pw_buffer_free(&reader.compressed);
    PW_EACH (part, &reader.parts)
        pw_whole_file_free(part);
    pw_array_free(&reader.parts);
    pw_whole_file_free(&whole);
    return succeeded;
}

const pw_importer pw_perf_data_importer = {"perf-data", recognizes, read_perf_data};
