/* A jump backwards is not always a loop: compilers put cold code after a function and jump back
 * from it. So a depth-first search finds the edges that close a cycle, and a loop's body is what
 * lies below its header in the search and can reach such an edge. */
#include "predict/block/code/loops.h"

#include "predict/block/x86/decode.h"

enum {
    NONE = PW_FLOW_NONE
};

typedef struct {
    uint32_t offset;
    uint32_t size;
    int64_t jump_offset;   /* or NONE */
    int32_t successors[2]; /* the next instruction and the jump's target, or NONE */
    int32_t first_jumper;  /* a list of the instructions that jump here */
    int32_t next_jumper;
    int32_t entered;     /* when the search came, from 1 */
    int32_t left;        /* the last `entered` below it */
    int32_t body_of;     /* the header whose body it was last put in */
    int32_t finish;      /* its place in `finished` */
    int32_t path_length; /* of the longest path from it, in instructions */
    int32_t path_next;
    uint8_t successors_tried;
    bool is_header;
    bool is_switch;
    bool is_padding;
} node;

typedef PW_ARRAY(int32_t) index_list;

typedef struct {
    const pw_span *function;
    PW_ARRAY(node) nodes;
    index_list body;
    index_list finished; /* the nodes in the order in which the search left them */
} flow_graph;

static void decode_nodes(flow_graph *graph)
{
    const pw_span *function = graph->function;
    for (size_t offset = 0; offset < function->size;) {
        node added = {(uint32_t)offset, 1, NONE, {NONE, NONE}, NONE, NONE, .body_of = NONE};
        pw_outline instruction;
        if (pw_outline_instruction(function->bytes + offset, function->size - offset,
                                   &instruction)) {
            added.size = (uint32_t)instruction.length;
            added.is_switch = instruction.is_switch;
            added.is_padding = instruction.is_padding;
            if (instruction.falls_through && offset + added.size < function->size)
                added.successors[0] = (int32_t)graph->nodes.count + 1;
            if (instruction.has_target && !instruction.is_call)
                added.jump_offset = (int64_t)offset + instruction.target_distance;
        }
        pw_array_push(&graph->nodes, added);
        offset += added.size;
    }
}

static int compare_offset(const void *key, const void *element)
{
    const node *at = element;
    int64_t offset = *(const int64_t *)key;
    return offset < at->offset ? -1 : offset >= at->offset + at->size;
}

static int32_t node_at(const flow_graph *graph, int64_t offset)
{
    const node *found =
        bsearch(&offset, graph->nodes.items, graph->nodes.count, sizeof(node), compare_offset);
    return found ? (int32_t)(found - graph->nodes.items) : NONE;
}

static void link_jump(flow_graph *graph, int32_t from, int32_t target)
{
    node *nodes = graph->nodes.items;
    nodes[from].successors[1] = target;
    nodes[from].next_jumper = nodes[target].first_jumper;
    nodes[target].first_jumper = from;
}

static void link_jumps(flow_graph *graph)
{
    const node *nodes = graph->nodes.items;
    for (int32_t i = 0; i < (int32_t)graph->nodes.count; i++) {
        int32_t target = nodes[i].jump_offset < 0 ? NONE : node_at(graph, nodes[i].jump_offset);
        if (target != NONE)
            link_jump(graph, i, target);
    }
}

/* The jump table is not in the code. But if a function has only one, it leads to all that nothing
 * else reaches. Those cases hang from a row of empty nodes, since a node has one jump. */
static void link_switch(flow_graph *graph)
{
    int32_t count = (int32_t)graph->nodes.count;
    int32_t jump = NONE;
    for (int32_t i = 0; i < count; i++) {
        if (graph->nodes.items[i].is_switch && jump != NONE)
            return;
        jump = graph->nodes.items[i].is_switch ? i : jump;
    }
    bool is_reached = true;
    for (int32_t i = 0; jump != NONE && i < count; i++) {
        node at = graph->nodes.items[i];
        is_reached |= at.first_jumper != NONE;
        if (!is_reached && !at.is_padding) {
            int32_t added = (int32_t)graph->nodes.count;
            pw_array_push(&graph->nodes, (node){(uint32_t)graph->function->size,
                                                0,
                                                NONE,
                                                {NONE, NONE},
                                                NONE,
                                                NONE,
                                                .body_of = NONE});
            link_jump(graph, added, i);
            if (added == count)
                link_jump(graph, jump, added);
            else
                graph->nodes.items[added - 1].successors[0] = added;
        }
        is_reached = at.successors[0] != NONE && (is_reached || !at.is_padding);
    }
}

static void search_from(flow_graph *graph, int32_t root, int32_t *clock, index_list *path)
{
    node *nodes = graph->nodes.items;
    nodes[root].entered = ++*clock;
    pw_array_push(path, root);
    while (path->count > 0) {
        node *at = &nodes[pw_array_last(path)];
        if (at->successors_tried == 2) {
            at->left = *clock;
            at->finish = (int32_t)graph->finished.count;
            pw_array_push(&graph->finished, pw_array_pop(path));
            continue;
        }
        int32_t next = at->successors[at->successors_tried++];
        if (next != NONE && nodes[next].entered == 0) {
            nodes[next].entered = ++*clock;
            pw_array_push(path, next);
        } else if (next != NONE && nodes[next].left == 0) {
            nodes[next].is_header = true;
        }
    }
}

static void build(flow_graph *graph, const pw_span *function)
{
    *graph = (flow_graph){.function = function};
    decode_nodes(graph);
    link_jumps(graph);
    link_switch(graph);
    /* What is still not reached is searched from where it starts. */
    index_list path = {0};
    int32_t clock = 0;
    for (int32_t i = 0; i < (int32_t)graph->nodes.count; i++)
        if (graph->nodes.items[i].entered == 0)
            search_from(graph, i, &clock, &path);
    pw_array_free(&path);
}

static void add_to_body(flow_graph *graph, int32_t header, int32_t index)
{
    const node *top = &graph->nodes.items[header];
    node *at = &graph->nodes.items[index];
    if (at->body_of != header && at->entered >= top->entered && at->entered <= top->left) {
        at->body_of = header;
        pw_array_push(&graph->body, index);
    }
}

/* Returns false, with the body unfinished, if `wants_innermost` and the loop holds another. */
static bool collect_body(flow_graph *graph, int32_t header, bool wants_innermost)
{
    const node *nodes = graph->nodes.items;
    graph->body.count = 0;
    add_to_body(graph, header, header);
    for (size_t done = 0; done < graph->body.count; done++) {
        int32_t index = graph->body.items[done];
        if (wants_innermost && index != header && nodes[index].is_header)
            return false;
        if (index > 0 && nodes[index - 1].successors[0] == index)
            add_to_body(graph, header, index - 1);
        for (int32_t from = nodes[index].first_jumper; from != NONE; from = nodes[from].next_jumper)
            add_to_body(graph, header, from);
    }
    return true;
}

static int compare_indices(const void *left, const void *right)
{
    return PW_COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* The search leaves a node after all its successors, except those that it jumps back to. */
static void measure_paths(flow_graph *graph, int32_t header)
{
    node *nodes = graph->nodes.items;
    PW_EACH (index, &graph->body)
        *index = nodes[*index].finish;
    pw_array_sort(&graph->body, compare_indices);
    PW_EACH (finish, &graph->body) {
        node *at = &nodes[graph->finished.items[*finish]];
        int32_t longest = 0;
        at->path_next = NONE;
        for (size_t i = 0; i < PW_COUNT_OF(at->successors); i++) {
            int32_t next = at->successors[i];
            if (next != NONE && nodes[next].body_of == header && nodes[next].finish < *finish &&
                nodes[next].path_length > longest) {
                longest = nodes[next].path_length;
                at->path_next = next;
            }
        }
        at->path_length = longest + (at->size > 0);
    }
}

/* No iteration runs both sides of a branch, so their sum would be the time of nothing. */
static void keep_longest_path(flow_graph *graph, int32_t header)
{
    measure_paths(graph, header);
    graph->body.count = 0;
    for (int32_t at = header; at != NONE; at = graph->nodes.items[at].path_next)
        pw_array_push(&graph->body, at);
}

static size_t count_headers(const flow_graph *graph)
{
    size_t count = 0;
    PW_EACH (index, &graph->body)
        count += graph->nodes.items[*index].is_header;
    return count;
}

static void add_parts(flow_graph *graph, pw_region *region)
{
    index_list *body = &graph->body;
    pw_array_sort(body, compare_indices);
    for (size_t i = 0; i < body->count; i++) {
        const node *at = &graph->nodes.items[body->items[i]];
        if (at->size == 0)
            break;
        if (i == 0 || body->items[i] != body->items[i - 1] + 1)
            pw_array_push(&region->parts,
                          (pw_span){.bytes = graph->function->bytes + at->offset,
                                    .address = graph->function->address + at->offset});
        pw_array_last(&region->parts).size += at->size;
    }
}

static void append_loop(flow_graph *graph, int32_t header, pw_region_list *loops)
{
    pw_region loop = {.name = graph->function->name,
                      .is_loop = true,
                      .has_inner_loops = count_headers(graph) > 1};
    keep_longest_path(graph, header);
    add_parts(graph, &loop);
    pw_array_push(loops, loop);
}

static void free_graph(flow_graph *graph)
{
    pw_array_free(&graph->nodes);
    pw_array_free(&graph->body);
    pw_array_free(&graph->finished);
}

void pw_find_innermost_loops(const pw_span *function, pw_region_list *loops)
{
    flow_graph graph;
    build(&graph, function);
    for (int32_t i = 0; i < (int32_t)graph.nodes.count; i++)
        if (graph.nodes.items[i].is_header && collect_body(&graph, i, true))
            append_loop(&graph, i, loops);
    free_graph(&graph);
}

void pw_keep_longest_path(pw_region *region)
{
    if (region->is_loop || region->parts.count != 1)
        return;
    const pw_span code = region->parts.items[0];
    flow_graph graph;
    build(&graph, &code);
    bool has_jumps = false;
    bool ends_loop = false;
    for (int32_t i = 0; i < (int32_t)graph.nodes.count; i++) {
        const node *at = &graph.nodes.items[i];
        add_to_body(&graph, 0, i);
        has_jumps |= at->successors[1] != NONE;
        ends_loop = at->successors[1] != NONE && at->successors[1] <= i;
    }
    if (has_jumps) {
        region->has_inner_loops = count_headers(&graph) > ends_loop;
        region->parts.count = 0;
        keep_longest_path(&graph, 0);
        add_parts(&graph, region);
    }
    free_graph(&graph);
}

static void add_nest_loop(const flow_graph *graph, int32_t header, pw_loop_nests *nests)
{
    int32_t number = (int32_t)nests->loops.count;
    pw_array_push(&nests->loops, (pw_flow_loop){header, NONE});
    PW_EACH (index, &graph->body) {
        int32_t *outermost = &nests->nodes.items[*index].loop;
        while (*outermost != NONE && *outermost != number)
            outermost = &nests->loops.items[*outermost].parent;
        *outermost = number;
    }
}

void pw_find_loop_nests(const pw_span *function, pw_loop_nests *nests)
{
    flow_graph graph;
    build(&graph, function);
    *nests = (pw_loop_nests){0};
    PW_EACH (at, &graph.nodes)
        pw_array_push(&nests->nodes, (pw_flow_node){at->offset,
                                                    at->size,
                                                    {at->successors[0], at->successors[1]},
                                                    NONE,
                                                    at->first_jumper != NONE});
    /* The search leaves an inner loop's header before that of any loop around it. */
    PW_EACH (index, &graph.finished) {
        pw_array_push(&nests->order, *index);
        if (graph.nodes.items[*index].is_header && collect_body(&graph, *index, false))
            add_nest_loop(&graph, *index, nests);
    }
    free_graph(&graph);
}

void pw_loop_nests_free(pw_loop_nests *nests)
{
    pw_array_free(&nests->nodes);
    pw_array_free(&nests->loops);
    pw_array_free(&nests->order);
}

bool pw_find_loop_at(const pw_span *function, uint64_t address, pw_region_list *loops)
{
    flow_graph graph;
    build(&graph, function);
    int32_t wanted = node_at(&graph, (int64_t)(address - function->address));
    bool is_found = false;
    for (size_t i = 0; wanted != NONE && !is_found && i < graph.finished.count; i++) {
        int32_t header = graph.finished.items[i];
        is_found = graph.nodes.items[header].is_header && collect_body(&graph, header, false) &&
                   graph.nodes.items[wanted].body_of == header;
        if (is_found)
            append_loop(&graph, header, loops);
    }
    free_graph(&graph);
    return is_found;
}
