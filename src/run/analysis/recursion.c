/* Walks a tree depth first, and keeps the innermost node of each label on the present path. */
#include "run/analysis/recursion.h"

#include "base/memory.h"

pw_labelled_node *pw_label_by_function(const pw_tree_nodes *nodes)
{
    pw_labelled_node *labelled = PW_NEW(pw_labelled_node, nodes->count);
    for (size_t id = 1; id < nodes->count; id++)
        labelled[id] = (pw_labelled_node){nodes->items[id].parent, nodes->items[id].function};
    return labelled;
}

uint32_t *pw_find_same_above(const pw_labelled_node *nodes, size_t count)
{
    uint32_t *first_child = PW_NEW(uint32_t, count);
    uint32_t *next_sibling = PW_NEW(uint32_t, count);
    size_t label_count = 0;
    for (uint32_t node = 1; node < count; node++) {
        next_sibling[node] = first_child[nodes[node].parent];
        first_child[nodes[node].parent] = node;
        if (nodes[node].label != PW_NO_LABEL)
            label_count = PW_MAX(label_count, (size_t)nodes[node].label + 1);
    }
    uint32_t *innermost = PW_NEW(uint32_t, label_count);
    uint32_t *same_above = PW_NEW(uint32_t, count);
    for (uint32_t at = first_child[0], next; at; at = next) {
        if (nodes[at].label != PW_NO_LABEL) {
            same_above[at] = innermost[nodes[at].label];
            innermost[nodes[at].label] = at;
        }
        for (next = first_child[at]; at && !next; at = nodes[at].parent) {
            if (nodes[at].label != PW_NO_LABEL)
                innermost[nodes[at].label] = same_above[at];
            next = next_sibling[at];
        }
    }
    free(innermost);
    free(next_sibling);
    free(first_child);
    return same_above;
}

uint32_t *pw_find_outer_calls(const pw_tree_nodes *nodes)
{
    pw_labelled_node *labelled = pw_label_by_function(nodes);
    uint32_t *same_above = pw_find_same_above(labelled, nodes->count);
    free(labelled);
    return same_above;
}
