/* Finds the nodes of a tree that repeat something above them, in time linear in its size. */
#pragma once

#include "run/analysis/tree.h"

#define PW_NO_LABEL UINT32_MAX

/* Node 0 is the root, and its label is ignored. Labels are small numbers, or PW_NO_LABEL. */
typedef struct pw_labelled_node {
    uint32_t parent;
    uint32_t label;
} pw_labelled_node;

/* The caller frees it. */
pw_labelled_node *pw_label_by_function(const pw_tree_nodes *nodes);

/* For each node, the nearest one above it with the same label, or 0. The caller frees it. */
uint32_t *pw_find_same_above(const pw_labelled_node *nodes, size_t count);
/* The same where the labels are the functions. */
uint32_t *pw_find_outer_calls(const pw_tree_nodes *nodes);
