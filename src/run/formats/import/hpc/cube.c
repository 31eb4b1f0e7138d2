/* Imports the .cubex files of Score-P and Scalasca: a tar archive of anchor.xml and, for each
 * metric, an index of call paths and their values on every thread. */
#include <inttypes.h>
#include <zlib.h>

#include "base/text/strings.h"
#include "run/formats/encoding/whole_file.h"
#include "run/formats/import/hpc/cube_anchor.h"

enum {
    TAR_BLOCK = 512,
    TAR_NAME_SIZE = 100,
    TAR_SIZE_AT = 124,
    TAR_SIZE_DIGITS = 12,
    TAR_MAGIC_AT = 257,
    VALUE_SIZE = 8,
    DENSE_INDEX = 0,
};

typedef struct cube_reader {
    pw_import *import;
    pw_bytes archive;
    pw_cube_anchor anchor;
    bool is_truncated;
    bool has_values;
} cube_reader;

static bool recognizes(const pw_probe *probe)
{
    if (probe->size < TAR_BLOCK || memcmp(probe->bytes + TAR_MAGIC_AT, "ustar", 5) != 0)
        return false;
    return memmem(probe->bytes, probe->size, "CUBEX.", 6) ||
           memmem(probe->bytes, probe->size, "anchor.xml", 10);
}

/* The member's bytes, as many as are there, or `failed`. Some versions of Cube write wrong
 * checksums, which libraries for tar refuse. */
static pw_bytes find_member(cube_reader *reader, const char *wanted)
{
    pw_bytes rest = reader->archive;
    while (pw_bytes_remain(&rest) && *rest.next) {
        const char *header = (const char *)pw_bytes_take(&rest, TAR_BLOCK).next;
        reader->is_truncated |= rest.failed;
        if (rest.failed)
            break;
        char name[TAR_NAME_SIZE + 1] = "";
        char digits[TAR_SIZE_DIGITS + 1] = "";
        memcpy(name, header, TAR_NAME_SIZE);
        memcpy(digits, header + TAR_SIZE_AT, TAR_SIZE_DIGITS);
        uint64_t size = strtoull(digits, NULL, 8);
        pw_bytes member = rest;
        pw_bytes_limit(&member, size);
        reader->is_truncated |= pw_bytes_take(&rest, size).failed;
        pw_bytes_take(&rest, -size % TAR_BLOCK);
        if (pw_equal(pw_base_name(name), wanted))
            return member;
    }
    /* A whole archive ends with blocks of zeros. Without them, the member may have been lost. */
    reader->is_truncated |= !pw_bytes_remain(&rest);
    return (pw_bytes){.failed = true};
}

static pw_bytes metric_member(cube_reader *reader, const pw_cube_metric *metric, const char *suffix)
{
    char name[48];
    snprintf(name, sizeof name, "%" PRId64 ".%s", metric->id, suffix);
    return find_member(reader, name);
}

static bool take_magic(pw_bytes *bytes, const char *magic)
{
    bool found =
        pw_bytes_left(bytes) >= strlen(magic) && memcmp(bytes->next, magic, strlen(magic)) == 0;
    pw_bytes_take(bytes, found ? strlen(magic) : 0);
    return found;
}

/* The node at each position that an index may name. Exclusive metrics count depth first. Inclusive
 * ones count all children of a node together, taking the nodes depth first. */
static size_t *order_nodes(const pw_cube_anchor *anchor, bool is_inclusive)
{
    const pw_cube_node *nodes = anchor->nodes.items;
    size_t *order = PW_NEW(size_t, anchor->nodes.count);
    size_t count = 0;
    for (size_t index = 0; index < anchor->nodes.count; index++) {
        if (!is_inclusive || nodes[index].parent == PW_CUBE_NO_NODE)
            order[count++] = index;
        for (size_t child = nodes[index].first_child; is_inclusive && child != PW_CUBE_NO_NODE;
             child = nodes[child].next_sibling)
            order[count++] = child;
    }
    return order;
}

/* Each row is compressed alone, after a table whose entries end with the compressed size. */
static void inflate_rows(pw_bytes packed, size_t row_size, pw_buffer *rows)
{
    uint64_t count = pw_bytes_unsigned(&packed, 8);
    pw_bytes table = pw_bytes_take(&packed, PW_MIN(count, UINT32_MAX) * 3 * sizeof(uint64_t));
    while (pw_bytes_remain(&table) && rows->size < PW_IMPORT_SIZE_LIMIT) {
        pw_bytes_take(&table, 2 * sizeof(uint64_t));
        pw_bytes row = pw_bytes_take(&packed, pw_bytes_unsigned(&table, 8));
        uLongf size = row_size;
        if (!pw_bytes_remain(&row))
            continue;
        if (uncompress((Bytef *)pw_buffer_room(rows, row_size), &size, row.next,
                       pw_bytes_left(&row)) != Z_OK)
            return;
        rows->size += size;
    }
}

/* Gives each node its row of `data`, and returns whether all were there. */
static bool find_rows(const cube_reader *reader, const pw_cube_metric *metric, pw_bytes index,
                      pw_bytes data, pw_bytes *rows)
{
    const pw_cube_anchor *anchor = &reader->anchor;
    size_t *order = order_nodes(anchor, metric->is_inclusive);
    pw_bytes_take(&index, 2); /* the version */
    bool is_dense = pw_bytes_unsigned(&index, 1) == DENSE_INDEX;
    uint64_t count = is_dense ? anchor->nodes.count : pw_bytes_unsigned(&index, 4);
    for (uint64_t row = 0; row < count && !data.failed; row++) {
        uint64_t position = is_dense ? row : pw_bytes_unsigned(&index, 4);
        data.failed = index.failed || position >= anchor->nodes.count;
        if (!data.failed)
            rows[order[position]] = pw_bytes_take(&data, anchor->threads.count * VALUE_SIZE);
    }
    free(order);
    return !data.failed;
}

static double next_value(pw_bytes *row, const pw_cube_metric *metric)
{
    /* An unsigned counter that ran backwards has wrapped round, so all are read as signed. */
    return strstr(metric->type, "INT") ? (double)pw_bytes_signed(row, VALUE_SIZE)
                                       : pw_bytes_real(row);
}

static void write_values(cube_reader *reader, const pw_cube_metric *metric, const pw_bytes *rows)
{
    const pw_cube_anchor *anchor = &reader->anchor;
    bool is_count = !*metric->unit || pw_is_listed(" occ # ", metric->unit);
    pw_scaled_metric scaled =
        pw_import_metric(reader->import, metric->name, is_count ? "count" : metric->unit);
    if (pw_equal(metric->name, PW_METRIC_TIME))
        pw_writer_default_metric(reader->import->writer, scaled.id);
    double *own = PW_NEW(double, anchor->threads.count);
    for (size_t index = 0; index < anchor->nodes.count; index++) {
        const pw_cube_node *node = &anchor->nodes.items[index];
        pw_bytes row = rows[index];
        if (!pw_bytes_remain(&row))
            continue;
        for (size_t thread = 0; thread < anchor->threads.count; thread++)
            own[thread] = next_value(&row, metric);
        for (size_t child = node->first_child; metric->is_inclusive && child != PW_CUBE_NO_NODE;
             child = anchor->nodes.items[child].next_sibling) {
            row = rows[child];
            for (size_t thread = 0; pw_bytes_remain(&row); thread++)
                own[thread] -= next_value(&row, metric);
        }
        for (size_t thread = 0; thread < anchor->threads.count; thread++)
            pw_import_add_value(reader->import, scaled, node->context,
                                anchor->threads.items[thread], own[thread]);
        reader->has_values = true;
    }
    free(own);
}

static void read_metric(cube_reader *reader, const pw_cube_metric *metric)
{
    pw_bytes index = metric_member(reader, metric, "index");
    pw_bytes data = metric_member(reader, metric, "data");
    if (!take_magic(&index, "CUBEX.INDEX") || strstr(metric->type, "MIN") ||
        strstr(metric->type, "MAX"))
        return;
    if (!pw_is_listed(" DOUBLE FLOAT INTEGER INT64 UINT64 ", metric->type)) {
        pw_import_caveat(reader->import, "the metric %s, of type %s, was left out", metric->name,
                         metric->type);
        return;
    }
    data.big_endian = index.big_endian = pw_bytes_unsigned(&index, 4) != 1;
    pw_buffer inflated = {0};
    if (take_magic(&data, "ZCUBEX.DATA")) {
        inflate_rows(data, reader->anchor.threads.count * VALUE_SIZE, &inflated);
        data = pw_bytes_over(inflated.bytes, inflated.size);
        data.big_endian = index.big_endian;
    } else if (!take_magic(&data, "CUBEX.DATA")) {
        data.failed = true;
    }
    pw_bytes *rows = PW_NEW(pw_bytes, reader->anchor.nodes.count);
    reader->is_truncated |= !find_rows(reader, metric, index, data, rows);
    write_values(reader, metric, rows);
    free(rows);
    pw_buffer_free(&inflated);
}

static bool read_archive(cube_reader *reader, pw_error *error)
{
    pw_bytes xml = find_member(reader, "anchor.xml");
    if (xml.failed || reader->is_truncated)
        return pw_fail(error, PW_ERROR_INPUT,
                       "the archive is truncated before the end of anchor.xml, without which its "
                       "values have no names; copy the file again");
    if (!pw_cube_read_anchor(reader->import, xml, &reader->anchor, error))
        return false;
    if (reader->anchor.metrics.count > PW_IMPORT_METRIC_LIMIT)
        return pw_fail(error, PW_ERROR_LIMIT, "more than the limit of %d metrics",
                       PW_IMPORT_METRIC_LIMIT);
    PW_EACH (metric, &reader->anchor.metrics)
        read_metric(reader, metric);
    if (reader->has_values && reader->is_truncated)
        pw_import_truncated(reader->import);
    return reader->has_values ||
           pw_fail(error, PW_ERROR_INPUT,
                   "the archive holds no values; check that Score-P finished");
}

static bool read_cube(pw_import *import, pw_error *error)
{
    pw_whole_file file;
    bool loaded =
        pw_whole_file_load(&file, import->path, import->stream, PW_IMPORT_SIZE_LIMIT, error);
    cube_reader reader = {import, file.contents};
    bool succeeded =
        loaded && (read_archive(&reader, error) || pw_fail_within(error, "%s: ", import->name));
    pw_cube_anchor_free(&reader.anchor);
    pw_whole_file_free(&file);
    return succeeded;
}

const pw_importer pw_cube_importer = {"cube", recognizes, read_cube};
