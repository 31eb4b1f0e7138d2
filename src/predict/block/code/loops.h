/* Finds a function's loops from its control flow, with no markers. */
#pragma once

#include "predict/block/x86/binary/region.h"

/* Appends the loops that hold no other loop, in order of address. Here and below, a loop that
 * branches is its longest path. */
void pw_find_innermost_loops(const pw_span *function, pw_region_list *loops);

/* Appends the smallest loop that holds `address`, or returns false if none does. */
bool pw_find_loop_at(const pw_span *function, uint64_t address, pw_region_list *loops);

/* Cuts other code that branches down to its longest path too. */
void pw_keep_longest_path(pw_region *region);

enum {
    PW_FLOW_NONE = -1
};

/* An instruction. Empty nodes after the last one join a jump table to its cases. */
typedef struct {
    uint32_t offset;
    uint32_t size;
    int32_t successors[2]; /* the next instruction, and the jump's target */
    int32_t loop;          /* the innermost that holds it */
    bool is_jumped_to;
} pw_flow_node;

typedef struct {
    int32_t header; /* the node at which it is entered */
    int32_t parent;
} pw_flow_loop;

typedef struct {
    PW_ARRAY(pw_flow_node) nodes; /* by address */
    PW_ARRAY(pw_flow_loop) loops; /* each before the one around it */
    PW_ARRAY(int32_t)
    order; /* each node comes after its successors, but for those that it jumps back to */
} pw_loop_nests;

void pw_find_loop_nests(const pw_span *function, pw_loop_nests *nests);
void pw_loop_nests_free(pw_loop_nests *nests);
