/* The reading side of a channel: empties its rings into batches, and frees those whose writers
 * have ended. */
#pragma once

#include "base/containers/map.h"
#include "measure/record/collect/batch.h"
#include "measure/record/collect/claims.h"

typedef struct pw_ring_reader {
    pw_slot *slot;
    pw_ring_view view;
    pw_segment segment; /* describes the stream; its `dropped` is the count so far */
} pw_ring_reader;

/* Zeroed but for `channel`, it is ready. */
typedef struct pw_ring_readers {
    pw_channel *channel;
    PW_ARRAY(pw_ring_reader) open; /* older programs first */
    pw_map known_slots;
    pw_map newest_images; /* by pid */
    pw_claims claims;
    uint32_t last_stream;
    bool is_busy; /* a ring filled fast in the last round */
} pw_ring_readers;

/* `check_writers` says to look for processes that died without closing their rings. */
void pw_rings_drain(pw_ring_readers *readers, pw_batch *batch, bool check_writers,
                    bool is_last_round);
void pw_rings_free(pw_ring_readers *readers);
