/* Reads NCCL's payloads by the schemas in the export, as their layout varies by version. */
#include "run/formats/import/gpu/nsys_nccl.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text/strings.h"
#include "run/store/ranges.h"

/* Before each payload. NVIDIA does not document it, so a blob whose sizes disagree is ignored. */
typedef struct payload_header {
    uint64_t domain;
    uint64_t schema;
    uint64_t payload_bytes;
    uint64_t whole_bytes;
} payload_header;

static uint64_t schema_key(pw_nsys_database *database, uint64_t schema)
{
    return pw_map_pair((uint32_t)pw_nsys_integer(database, "domainId", 0), (uint32_t)schema);
}

pw_nsys_nccl pw_nsys_nccl_start(pw_nsys_database *database)
{
    pw_nsys_nccl nccl = {0};
    for (pw_nsys_select(database, "NVTX_PAYLOAD_SCHEMA_ENTRIES", ""); pw_nsys_next(database);) {
        const char *name = pw_nsys_text(database, "name");
        uint64_t key = schema_key(database, (uint64_t)pw_nsys_integer(database, "schemaId", 0));
        uint64_t offset = (uint64_t)pw_nsys_integer(database, "offset", 0);
        if (offset == 0 && pw_nsys_integer(database, "idx", 0) > 0)
            continue;
        if (pw_equal(name, "Message size [bytes]"))
            pw_map_put(&nccl.size_offsets, key, offset);
        else if (pw_equal(name, "NCCL communicator ID"))
            pw_map_put(&nccl.communicator_offsets, key, offset);
    }
    return nccl;
}

void pw_nsys_nccl_free(pw_nsys_nccl *nccl)
{
    pw_map_free(&nccl->size_offsets);
    pw_map_free(&nccl->communicator_offsets);
}

/* 0 if the payload has no such field. */
static uint64_t read_field(const uint8_t *payload, uint64_t size, uint64_t offset)
{
    uint64_t value = 0;
    if (offset < size && size - offset >= sizeof value)
        memcpy(&value, payload + offset, sizeof value);
    return value;
}

size_t pw_nsys_nccl_read(pw_nsys_nccl *nccl, pw_nsys_database *database, pw_attribute *attributes)
{
    pw_bytes blob = pw_nsys_blob(database, "binaryData");
    payload_header header;
    if (pw_bytes_left(&blob) < sizeof header)
        return 0;
    memcpy(&header, blob.next, sizeof header);
    if (header.whole_bytes != pw_bytes_left(&blob) ||
        header.payload_bytes > header.whole_bytes - sizeof header)
        return 0;
    const uint8_t *payload = blob.next + sizeof header;
    uint64_t key = schema_key(database, header.schema);
    uint64_t bytes =
        read_field(payload, header.payload_bytes, pw_map_get(&nccl->size_offsets, key, UINT64_MAX));
    uint64_t communicator = read_field(payload, header.payload_bytes,
                                       pw_map_get(&nccl->communicator_offsets, key, UINT64_MAX));
    snprintf(nccl->group, sizeof nccl->group, "%" PRIx64, communicator);
    size_t count = 0;
    if (bytes)
        attributes[count++] = (pw_attribute){PW_RANGE_MESSAGE_BYTES, pw_integer((int64_t)bytes)};
    if (communicator)
        attributes[count++] = (pw_attribute){PW_RANGE_GROUP, pw_text_value(nccl->group)};
    return count;
}
