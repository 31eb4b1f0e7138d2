/* Flat views of a metric: by function, by source line, and by caller. */
#include "run/analysis/rows.h"

#include <string.h>

#include "base/containers/intern.h"
#include "base/text/strings.h"
#include "run/analysis/recursion.h"

/* Adds each node's value to the row that is its label. */
static void add_up(const pw_labelled_node *nodes, size_t count, const double *self, pw_rows *rows)
{
    uint32_t *same_above = pw_find_same_above(nodes, count);
    double *total = PW_NEW(double, count);
    for (size_t node = count; node-- > 1;) {
        total[node] += self[node];
        total[nodes[node].parent] += total[node];
        if (nodes[node].label == PW_NO_LABEL)
            continue;
        pw_row *row = &rows->items[nodes[node].label];
        row->self += self[node];
        row->total += same_above[node] ? 0 : total[node];
    }
    free(total);
    free(same_above);
}

typedef struct row_order {
    const pw_run *run;
    bool total_first;
} row_order;

static int compare_rows(const void *left, const void *right, void *data)
{
    const pw_row *a = left;
    const pw_row *b = right;
    const row_order *order = data;
    if (a->self != b->self && (!order->total_first || a->total == b->total))
        return PW_COMPARE(b->self, a->self);
    if (a->total != b->total && (order->total_first || a->self == 0))
        return PW_COMPARE(b->total, a->total);
    int by_name = strcmp(pw_run_function(order->run, a->function)->label,
                         pw_run_function(order->run, b->function)->label);
    return by_name ? by_name : PW_COMPARE(a->line, b->line);
}

static void tidy(pw_rows *rows, row_order order)
{
    size_t kept = 0;
    PW_EACH (row, rows)
        if (row->self != 0 || row->total != 0)
            rows->items[kept++] = *row;
    rows->count = kept;
    if (kept > 1)
        qsort_r(rows->items, kept, sizeof *rows->items, compare_rows, &order);
}

/* Row i is that of function i. */
static pw_rows empty_function_rows(const pw_run *run)
{
    pw_rows rows = {0};
    for (pw_id function = 0; function <= pw_run_about(run)->function_count; function++)
        pw_array_push(&rows, (pw_row){.function = function});
    return rows;
}

pw_rows pw_rows_by_function(const pw_tree *tree, const pw_tree_values *values)
{
    pw_rows rows = empty_function_rows(tree->run);
    pw_labelled_node *nodes = pw_label_by_function(&tree->nodes);
    add_up(nodes, tree->nodes.count, values->self, &rows);
    free(nodes);
    tidy(&rows, (row_order){tree->run, false});
    return rows;
}

/* Makes a row for each distinct function and line, or with `file` for each line of that file, and
 * returns the row of each frame. */
static uint32_t *rows_of_frames(const pw_tree *tree, const char *file, pw_rows *rows)
{
    pw_id frame_count = pw_run_about(tree->run)->frame_count;
    uint32_t *row_of_frame = PW_NEW(uint32_t, (size_t)frame_count + 1);
    pw_intern_table places = {0};
    for (pw_id id = 1; id <= frame_count; id++) {
        const pw_frame *frame = pw_run_frame(tree->run, id);
        pw_row row = {tree->representative[frame->function], frame->file, frame->line};
        if (file && !pw_equal(row.file, file)) {
            row_of_frame[id] = PW_NO_LABEL;
            continue;
        }
        /* A run holds each file's name once, so the pointer tells files apart. */
        uint64_t place[] = {file ? 0 : row.function, (uintptr_t)row.file, row.line};
        bool added;
        row_of_frame[id] = pw_intern_bytes(&places, place, sizeof place, &added);
        if (added)
            pw_array_push(rows, row);
    }
    pw_intern_free(&places);
    return row_of_frame;
}

pw_rows pw_rows_of_file(const pw_tree *tree, const double *context_values, const char *file)
{
    pw_rows rows = {0};
    pw_array_reserve(&rows, pw_run_about(tree->run)->frame_count);
    uint32_t *row_of_frame = rows_of_frames(tree, file, &rows);
    size_t count = (size_t)pw_run_about(tree->run)->context_count + 1;
    pw_labelled_node *nodes = PW_NEW(pw_labelled_node, count);
    for (pw_id id = 1; id < count; id++) {
        const pw_context *context = pw_run_context(tree->run, id);
        nodes[id] = (pw_labelled_node){context->parent, row_of_frame[context->frame]};
    }
    add_up(nodes, count, context_values, &rows);
    free(nodes);
    free(row_of_frame);
    tidy(&rows, (row_order){tree->run, false});
    return rows;
}

pw_rows pw_rows_by_line(const pw_tree *tree, const double *context_values)
{
    return pw_rows_of_file(tree, context_values, NULL);
}

static bool is_call_of(const pw_tree *tree, uint32_t node, pw_id function)
{
    return node && tree->nodes.items[node].function == tree->representative[function];
}

/* For each node, whether it or one above it is a call of the function. The caller frees it. */
static bool *find_inside(const pw_tree *tree, pw_id function)
{
    bool *is_inside = PW_NEW(bool, tree->nodes.count);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        is_inside[node] =
            is_inside[tree->nodes.items[node].parent] || is_call_of(tree, node, function);
    return is_inside;
}

/* The function that called the chain `path` where it starts in `node`; 0 if it does not. */
static pw_id caller_of_path(const pw_tree *tree, uint32_t node, const pw_id *path, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (!is_call_of(tree, node, path[i]))
            return 0;
        node = tree->nodes.items[node].parent;
    }
    return tree->nodes.items[node].function;
}

pw_rows pw_rows_of_callers(const pw_tree *tree, const pw_tree_values *values, const pw_id *path,
                           size_t length)
{
    pw_rows rows = empty_function_rows(tree->run);
    bool *is_inside = find_inside(tree, path[0]);
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        pw_id caller = caller_of_path(tree, node, path, length);
        if (!caller)
            continue;
        rows.items[caller].self += values->self[node];
        if (!is_inside[tree->nodes.items[node].parent])
            rows.items[caller].total += values->total[node];
    }
    free(is_inside);
    tidy(&rows, (row_order){tree->run, true});
    return rows;
}

pw_rows pw_rows_of_callees(const pw_tree *tree, const pw_tree_values *values, const pw_id *path,
                           size_t length)
{
    pw_rows rows = empty_function_rows(tree->run);
    bool *is_inside = find_inside(tree, path[0]);
    size_t *steps = PW_NEW(size_t, tree->nodes.count); /* of the path that lead to each node */
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t parent = tree->nodes.items[node].parent;
        size_t done = steps[parent];
        if (done == length) {
            pw_row *row = &rows.items[tree->nodes.items[node].function];
            row->self += values->self[node];
            row->total += values->total[node];
        } else if ((done || !is_inside[parent]) && is_call_of(tree, node, path[done])) {
            steps[node] = done + 1;
        }
    }
    free(steps);
    free(is_inside);
    tidy(&rows, (row_order){tree->run, true});
    return rows;
}
