/* A piece of code to explain: one run of bytes, or the several that make up a loop. */
#pragma once

#include "base/containers/buffer.h"
#include "predict/block/x86/binary/image.h"

typedef struct {
    const char *name; /* or NULL; borrowed */
    pw_span_list parts;
    bool is_loop;
    bool is_marked;
    bool has_inner_loops;
} pw_region;

typedef PW_ARRAY(pw_region) pw_region_list;

static inline pw_region *pw_add_region(pw_region_list *regions, const char *name, pw_span code)
{
    pw_region *region = pw_array_add(regions);
    region->name = name;
    pw_array_push(&region->parts, code);
    return region;
}

/* Replaces the contents of `joined` with the region's bytes. */
static inline void pw_join_region(const pw_region *region, pw_buffer *joined)
{
    joined->size = 0;
    PW_EACH (part, &region->parts)
        pw_buffer_add(joined, part->bytes, part->size);
}

static inline void pw_region_list_free(pw_region_list *regions)
{
    PW_EACH (region, regions)
        pw_array_free(&region->parts);
    pw_array_free(regions);
}
