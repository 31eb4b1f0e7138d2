/* Imports the track events of a Perfetto trace: a protocol buffer that is a list of packets. */
#include "run/formats/import/perfetto/perfetto.h"

#include <inttypes.h>
#include <zlib.h>

#include "run/formats/encoding/whole_file.h"

enum {
    TRACE_PACKET = 1
};
enum {
    PACKET_FTRACE = 1,
    PACKET_CLOCKS = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_STRINGS = 12,
    PACKET_FLAGS = 13,
    PACKET_CONFIGURATION = 33,
    PACKET_CLEARED = 41,
    PACKET_AFTER_LOSS = 42,
    PACKET_PROCESS = 43,
    PACKET_THREAD = 44,
    PACKET_COMPRESSED = 50,
    PACKET_CLOCK = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
    PACKET_STACK_SAMPLE = 66,
    PACKET_FIELD_COUNT
};
enum {
    FLAG_CLEARED = 1,
    FLAG_NEEDS_STATE = 2
};
enum {
    DEFAULTS_EVENT = 11,
    DEFAULTS_TRACK = 11,
    THREAD_REFERENCE_US = 6,
    BOOT_CLOCK = 6
};
enum {
    FIRST_INFLATED_SIZE = 1 << 20,
    LARGEST_INFLATED_SIZE = 256 << 20
};

/* The fields of a packet by their numbers; one that is absent has the number 0. */
typedef pw_protobuf_field packet_fields[PACKET_FIELD_COUNT];
typedef void packet_visitor(pw_perfetto_reader *reader, const packet_fields fields);

static bool split_packet(pw_bytes packet, packet_fields fields)
{
    memset(fields, 0, sizeof(packet_fields));
    for (pw_protobuf_field field; pw_protobuf_next(&packet, &field);)
        if (field.number < PACKET_FIELD_COUNT)
            fields[field.number] = field;
    return !packet.failed;
}

/* A pprof profile starts with the same field, but soon has others. */
static bool recognizes(const pw_probe *probe)
{
    pw_bytes trace = pw_bytes_over(probe->bytes, probe->size);
    bool has_sign = false;
    packet_fields fields;
    for (pw_protobuf_field packet; pw_protobuf_next(&trace, &packet);) {
        if (packet.number != TRACE_PACKET || !split_packet(packet.bytes, fields))
            return false;
        has_sign |= fields[PACKET_SEQUENCE].integer || fields[PACKET_TRACK].delimited ||
                    fields[PACKET_EVENT].delimited || fields[PACKET_COMPRESSED].delimited ||
                    fields[PACKET_CLOCKS].delimited || fields[PACKET_CONFIGURATION].delimited;
    }
    return has_sign;
}

static pw_perfetto_sequence *find_sequence(pw_perfetto_reader *reader, uint32_t id)
{
    bool added = false;
    uint64_t *number = pw_map_slot(&reader->sequence_numbers, id, &added);
    if (added) {
        *number = reader->sequences.count;
        pw_array_push(&reader->sequences, (pw_perfetto_sequence){.default_clock = BOOT_CLOCK});
    }
    return &reader->sequences.items[*number];
}

/* A track may be described, and two clocks compared, after the events that need it. */
static void survey_packet(pw_perfetto_reader *reader, const packet_fields fields)
{
    if (fields[PACKET_TRACK].number)
        pw_perfetto_add_track(reader, fields[PACKET_TRACK].bytes);
    if (fields[PACKET_PROCESS].number)
        pw_perfetto_describe_process(reader, fields[PACKET_PROCESS].bytes, &(pw_perfetto_track){0});
    if (fields[PACKET_CLOCKS].number)
        pw_perfetto_add_clocks(reader, (uint32_t)fields[PACKET_SEQUENCE].integer,
                               fields[PACKET_CLOCKS].bytes);
}

static void update_sequence(pw_perfetto_reader *reader, pw_perfetto_sequence *sequence,
                            const packet_fields fields)
{
    sequence->is_intact &= !fields[PACKET_AFTER_LOSS].integer;
    if (fields[PACKET_CLEARED].integer || (fields[PACKET_FLAGS].integer & FLAG_CLEARED)) {
        sequence->is_intact = true;
        sequence->default_clock = BOOT_CLOCK;
        sequence->default_track = 0;
        pw_map_clear(&sequence->strings);
        pw_map_clear(&sequence->counters);
    }
    if (fields[PACKET_DEFAULTS].number) {
        pw_bytes defaults = fields[PACKET_DEFAULTS].bytes;
        uint64_t clock = pw_protobuf_find(defaults, PACKET_CLOCK).integer;
        sequence->default_clock = clock ? clock : BOOT_CLOCK;
        sequence->default_track =
            pw_protobuf_find(pw_protobuf_find(defaults, DEFAULTS_EVENT).bytes, DEFAULTS_TRACK)
                .integer;
    }
    if (fields[PACKET_THREAD].number) {
        pw_perfetto_describe_thread(reader, fields[PACKET_THREAD].bytes, &sequence->thread);
        sequence->last_us =
            pw_protobuf_find(fields[PACKET_THREAD].bytes, THREAD_REFERENCE_US).integer;
    }
    pw_perfetto_add_strings(reader, sequence, fields[PACKET_STRINGS].bytes);
}

static void read_packet(pw_perfetto_reader *reader, const packet_fields fields)
{
    uint32_t id = (uint32_t)fields[PACKET_SEQUENCE].integer;
    pw_perfetto_sequence *sequence = find_sequence(reader, id);
    update_sequence(reader, sequence, fields);
    reader->other_count += fields[PACKET_FTRACE].number || fields[PACKET_STACK_SAMPLE].number;
    if (fields[PACKET_CLOCKS].number) {
        pw_perfetto_add_clocks(reader, id, fields[PACKET_CLOCKS].bytes);
        return;
    }
    uint64_t clock =
        fields[PACKET_CLOCK].number ? fields[PACKET_CLOCK].integer : sequence->default_clock;
    int64_t time_ns = pw_perfetto_time(reader, id, clock, fields[PACKET_TIMESTAMP].integer);
    if (!fields[PACKET_EVENT].number)
        return;
    if (!sequence->is_intact && (fields[PACKET_FLAGS].integer & FLAG_NEEDS_STATE))
        reader->lost_count++;
    else
        pw_perfetto_add_event(reader, sequence, time_ns, fields[PACKET_EVENT].bytes);
}

static bool inflate_packets(pw_bytes packed, pw_buffer *packets)
{
    int status = Z_BUF_ERROR;
    for (size_t room = FIRST_INFLATED_SIZE; status == Z_BUF_ERROR && room <= LARGEST_INFLATED_SIZE;
         room *= 4) {
        uLongf size = room;
        status = uncompress((Bytef *)pw_buffer_room(packets, room), &size, packed.next,
                            pw_bytes_left(&packed));
        packets->size = status == Z_OK ? size : 0;
    }
    return status == Z_OK;
}

/* Returns whether every packet was whole. */
static bool visit_packets(pw_perfetto_reader *reader, pw_bytes trace, packet_visitor *visit,
                          bool is_inner)
{
    bool is_whole = true;
    packet_fields fields;
    for (pw_protobuf_field packet; pw_protobuf_next(&trace, &packet);) {
        if (!split_packet(packet.bytes, fields)) {
            is_whole = false;
        } else if (fields[PACKET_COMPRESSED].delimited && !is_inner) {
            pw_buffer inner = {0};
            is_whole &= inflate_packets(fields[PACKET_COMPRESSED].bytes, &inner) &&
                        visit_packets(reader, pw_bytes_over(inner.bytes, inner.size), visit, true);
            pw_buffer_free(&inner);
        } else {
            visit(reader, fields);
        }
        pw_arena_free(&reader->scratch);
    }
    return is_whole && !trace.failed;
}

static bool read_trace(pw_perfetto_reader *reader, pw_bytes trace, pw_error *error)
{
    pw_import *import = reader->import;
    visit_packets(reader, trace, survey_packet, false);
    bool is_whole = visit_packets(reader, trace, read_packet, false);
    pw_perfetto_write_halves(reader);
    if (reader->event_count == 0)
        return pw_fail(error, PW_ERROR_INPUT, "%s: %s", import->name,
                       is_whole ? "this Perfetto trace has no track events; convert it with "
                                  "`traceconv json`, or its stack samples with `traceconv profile`"
                                : "the file is truncated before its first event; copy it again");
    if (!is_whole || pw_stream_truncated(import->stream))
        pw_import_truncated(import);
    if (reader->lost_count)
        pw_import_caveat(import, "events left out because packets before them were lost: %" PRIu64,
                         reader->lost_count);
    if (reader->other_count)
        pw_import_caveat(import, "packets of other kinds, such as the kernel's, left out: %" PRIu64,
                         reader->other_count);
    if (reader->unread_argument_count)
        pw_import_caveat(import, "nested arguments and pointers, which are not read: %" PRIu64,
                         reader->unread_argument_count);
    return pw_flows_write(reader->flow_points, import, error);
}

static bool read_perfetto(pw_import *import, pw_error *error)
{
    pw_whole_file file;
    pw_perfetto_reader reader = {import};
    bool succeeded =
        pw_whole_file_load(&file, import->path, import->stream, PW_IMPORT_SIZE_LIMIT, error) &&
        read_trace(&reader, file.contents, error);
    PW_EACH (sequence, &reader.sequences) {
        pw_map_free(&sequence->strings);
        pw_map_free(&sequence->counters);
    }
    pw_intern_free(&reader.strings);
    pw_map_free(&reader.track_numbers);
    pw_array_free(&reader.tracks);
    pw_map_free(&reader.sequence_numbers);
    pw_array_free(&reader.sequences);
    pw_map_free(&reader.clock_numbers);
    pw_array_free(&reader.clocks);
    pw_array_free(&reader.attributes);
    pw_grouper_destroy(reader.flow_points);
    pw_whole_file_free(&file);
    return succeeded;
}

const pw_importer pw_perfetto_importer = {"perfetto", recognizes, read_perfetto};
