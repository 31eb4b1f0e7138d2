/* A plan is a new tree of an outline's pieces. Transformations only propose trees; one check, in
 * order.c, decides whether a tree keeps every dependence, and cost.c whether it is quicker. */
#pragma once

#include "act/compiler/transform/outline/outline.h"
#include "act/compiler/transform/transform.h"

/* What the user's compiler does by itself, with the user's flags. */
typedef struct pw_compiler_habits {
    bool optimises;
    bool vectorises;
    bool reorders_sums;
    bool sets_errno;
    bool reads_errno; /* the program may, so calls to libm must leave in it what they did */
    bool obeys_simd;
    bool obeys_parallel;
    bool has_wide_vectors;
    /* What trials have shown of these loops. */
    bool fails_with_directive;
    bool cannot_vectorise;
} pw_compiler_habits;

/* A variable that stands for some terms throughout an innermost loop. */
typedef struct pw_temporary {
    struct pw_temporary *next;
    const pw_operand_term *term;
    pw_reduction reduction; /* if it is an accumulator, which is stored after the loop */
    bool may_stay;          /* an extreme that is stored only if it has changed */
    bool is_reloaded;       /* after the loop's split */
    const char *name;       /* the writer chooses it */
} pw_temporary;

typedef struct pw_loop_tuning {
    pw_temporary *temporaries;
    pw_temporary **stands_for; /* by the position of the term in the outline; or NULL */
    const pw_poly *split;      /* the loop is cut in two after this iteration; or NULL */
    bool needs_entry_test;     /* the loop may be empty, and must then not touch the terms */
    bool is_simd;
    bool is_parallel;
    const pw_poly *spare_work; /* threads pay only if this is >= 0; NULL if they always do */
} pw_loop_tuning;

/* A register that becomes an array, with an element for each iteration of a tile. */
typedef struct pw_expansion {
    struct pw_expansion *next;
    const pw_reference *reference; /* one of those to it */
    bool is_declared_inside;
    const char *name; /* the writer chooses it */
} pw_expansion;

/* The elements from `first` up to `end` of a storage, or of each of some rows of a table. Both are
 * NULL if it has no subscripts, or for the whole of rows that are vectors. */
typedef struct pw_storage_range {
    const pw_storage *storage;
    const pw_poly *first;
    const pw_poly *end;
    const pw_poly *first_row;
    const pw_poly *end_row;
} pw_storage_range;

typedef PW_ARRAY(pw_storage_range) pw_range_list;

typedef struct pw_range_pair {
    pw_storage_range sides[2];
} pw_range_pair;

/* What must hold for a plan to be right, in the order in which it must be tested. */
typedef struct pw_plan_guard {
    pw_system conditions;
    PW_ARRAY(pw_range_pair) apart;
    PW_ARRAY(const pw_reference *) numbers; /* accumulators that must not start as NaN */
    /* These take a loop each. */
    pw_range_list ascending;            /* tables in which each row must end before the next */
    PW_ARRAY(pw_range_pair) rows_apart; /* the first is a table; if both are, both ascend */
} pw_plan_guard;

typedef struct pw_plan {
    pw_outline *outline;
    const pw_transform_options *options;
    const pw_compiler_habits *habits;
    pw_piece *pieces;
    pw_expansion *expansions;
    unsigned steps; /* a bit for each pw_loop_step */
    bool reorders_sums;
    bool needs_plain_roots; /* sqrt must not set errno */
} pw_plan;

/* What the iterations of one loop hand to later ones. */
typedef struct pw_carried {
    const pw_reference *obstacle; /* through which they must stay in order; or NULL */
    bool has_cycle;               /* and which would stop a compiler from vectorising them too */
    bool reduces;
    bool sums_reals;
    bool compares_reals;
    double chain_cycles; /* for which each iteration waits for the one before */
} pw_carried;

/* choose.c */

/* The quickest legal plan; its `pieces` are NULL if none gains. `original` holds the outline's own
 * pieces. Returns why there is none, or NULL. */
const char *pw_choose_plan(const pw_plan *original, pw_plan *best, double *gain);

/* order.c */

/* Whether the plan's order keeps every dependence. It may set `reorders_sums`. */
bool pw_keeps_dependences(pw_plan *plan);
pw_carried pw_find_carried(const pw_plan *plan, const pw_piece *loop);
/* Whether some iteration of the loop can write the element that `read` reaches. If `unless_at` is
 * set, the iteration with that counter is left out. */
bool pw_can_overwrite(const pw_plan *plan, const pw_piece *loop, const pw_reference *write,
                      const pw_reference *read, const pw_poly *unless_at);

/* cost.c */

double pw_trip_count(const pw_plan *plan, const pw_piece *loop, bool *is_known);
bool pw_is_strided(const pw_plan *plan, const pw_reference *reference, const pw_symbol *counter);
double pw_statement_latency(const pw_plan *plan, const pw_loop_statement *statement);
/* Whether nothing but dependences and overlap keeps an innermost loop from being vectorised. */
bool pw_suits_vectors(const pw_plan *plan, const pw_piece *loop);
bool pw_compiler_vectorises(const pw_plan *plan, const pw_piece *loop, const pw_carried *carried);
bool pw_counts_on_vectors(const pw_plan *plan);
/* Of all the executions of a piece. */
double pw_piece_cycles(const pw_plan *plan, const pw_piece *piece);
double pw_plan_cycles(const pw_plan *plan);

/* sink.c and fuse.c: each gives a plan new pieces, or fails. Neither checks dependences. */

/* Moves the outermost loop inside those of its inner loops that `chosen` has a bit for. */
bool pw_sink_loop(pw_plan *plan, unsigned chosen);
/* Splits an innermost loop before the statement at `position`. */
bool pw_distribute_loop(pw_plan *plan, int position);
bool pw_fuse_loops(pw_plan *plan);
const pw_expansion *pw_expansion_of(const pw_plan *plan, const pw_reference *reference);
/* Whether the loop's header can be rewritten for these bounds. */
bool pw_header_can_take(const pw_outline *outline, const pw_counted_loop *loop,
                        const pw_poly *lower, const pw_poly *upper);

/* temporaries.c */

/* Fills in the temporaries and the split of an innermost loop's tuning. */
void pw_choose_temporaries(const pw_plan *plan, pw_piece *loop);
/* The temporary that stands for the expression at a position, or for one around it; or NULL. */
const pw_temporary *pw_temporary_at(const pw_plan *plan, const pw_piece *loop, int position);
/* Whether the reference is made inside the piece. */
bool pw_piece_makes(const pw_piece *piece, const pw_reference *reference);

/* tune.c */

/* Gives each innermost loop the temporaries and the directive that make it quicker. */
void pw_tune_loops(pw_plan *plan);
/* Shares the outermost loops among threads. Returns whether any could be. */
bool pw_share_loops(pw_plan *plan);

/* ranges.c: adds one range for all that is touched of the storage, or else one for each reference,
 * and the conditions under which they are right. Fails if they cannot be found. */
bool pw_find_ranges(pw_outline *outline, const pw_storage *storage, pw_range_list *ranges,
                    pw_system *conditions);

/* guard.c: returns why the plan cannot be guarded, or NULL. Free the guard either way. */
const char *pw_find_guard(const pw_plan *plan, pw_plan_guard *guard);
void pw_plan_guard_free(pw_plan_guard *guard);

static inline bool pw_tests_rows(const pw_plan_guard *guard)
{
    return guard->ascending.count || guard->rows_apart.count;
}

static inline bool pw_has_tests(const pw_plan_guard *guard)
{
    return guard->conditions.count || guard->apart.count || guard->numbers.count ||
           pw_tests_rows(guard);
}

/* Whether another order of its calls could leave another error in `errno`, to be read. */
static inline bool pw_keeps_order_of_calls(const pw_plan *plan)
{
    return plan->habits->reads_errno && plan->outline->may_set_edom &&
           plan->outline->may_set_erange;
}

static inline void pw_take_step(pw_plan *plan, pw_loop_step step)
{
    plan->steps |= 1u << step;
}

static inline bool pw_took_step(const pw_plan *plan, pw_loop_step step)
{
    return plan->steps >> step & 1;
}

static inline bool pw_has_directive(const pw_piece *loop)
{
    return loop->tuning && (loop->tuning->is_simd || loop->tuning->is_parallel);
}

static inline bool pw_moves_pieces(const pw_plan *plan)
{
    return pw_took_step(plan, PW_STEP_INTERCHANGE) || pw_took_step(plan, PW_STEP_DISTRIBUTION) ||
           pw_took_step(plan, PW_STEP_FUSION);
}
