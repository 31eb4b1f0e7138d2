/* The stages of analysing a job, in the order in which job.c takes them. */
#pragma once

#include "run/analysis/gpu/job.h"

/* For each rank as it is read, which is then the last of the job's. */
void pw_add_breakdowns(pw_gpu_job *job, const pw_rank_trace *trace);
void pw_add_step_work(pw_gpu_job *job, const pw_rank_trace *trace);

/* Once all ranks have been read. */
void pw_match_collectives(pw_gpu_job *job);
void pw_total_collectives(pw_gpu_job *job);
void pw_find_stragglers(pw_gpu_job *job);
/* A part of that: gives each breakdown its waiting, and each step its straggler and delay. */
void pw_blame_waits(pw_gpu_job *job);

/* Once each rank has the part of its trace that the path is to cover. */
void pw_find_critical_path(pw_gpu_job *job);

/* ---- graph.c */

/* In the order that they take when their times are equal. */
typedef enum pw_node_kind {
    PW_NODE_END,    /* of an activity */
    PW_NODE_RESUME, /* of the host, after a wait */
    PW_NODE_HOST,   /* a launch, or the start of a wait */
    PW_NODE_START,  /* of an activity */
    PW_NODE_JOIN,   /* all ranks have started a collective */
} pw_node_kind;

enum {
    PW_MOST_CAUSES = 3
};

/* A moment. It comes a fixed time after the latest of its causes, and that time is its own. */
typedef struct pw_job_node {
    int64_t time_ns;                 /* on the comparable clock */
    uint32_t causes[PW_MOST_CAUSES]; /* nodes, from 1; for a join, see `joins` */
    uint32_t item;                   /* the index of its activity or wait */
    uint32_t rank;
    pw_node_kind kind;
} pw_job_node;

typedef struct pw_join_edge {
    uint32_t start; /* the node */
    uint32_t next;  /* the join's next edge, from 1. Its first is in the join's `item`. */
} pw_join_edge;

typedef struct pw_job_graph {
    PW_ARRAY(pw_job_node) nodes; /* node 0 is unused */
    PW_ARRAY(pw_join_edge) joins;
    PW_ARRAY(uint32_t) order; /* in which every node follows its causes */
} pw_job_graph;

pw_job_graph *pw_job_graph_create(const pw_gpu_job *job);
void pw_job_graph_destroy(pw_job_graph *graph);
