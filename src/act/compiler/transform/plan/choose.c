/* Tries the plans that an outline allows, and keeps the quickest. */
#include <math.h>

#include "act/compiler/transform/plan/plan.h"

/* The model is rough, so a smaller gain is doubtful. */
static const double LEAST_GAIN = 1.35;
/* For a plan to be preferred to a simpler one. */
static const double LEAST_FURTHER_GAIN = 1.2;
/* Compilers unroll shorter loops completely. */
static const double FEWEST_TRIPS = 12;

enum {
    MOST_CHOICES = 4
};

typedef struct contest {
    const pw_plan *original;
    pw_plan *best;
    double cycles_to_beat;
    bool met_dependence;
} contest;

static bool has_several_indices(const pw_piece *loop)
{
    return loop->body->loop && loop->body->loop->shares_header;
}

static void enter(contest *state, pw_plan *plan)
{
    if (pw_moves_pieces(plan) &&
        (plan->outline->has_loose_comments || pw_keeps_order_of_calls(plan)))
        return;
    if (pw_moves_pieces(plan) && !pw_keeps_dependences(plan)) {
        state->met_dependence = true;
        return;
    }
    pw_tune_loops(plan);
    if (plan->options->parallel)
        pw_share_loops(plan);
    /* Inner loops are tried by themselves, which makes smaller patches. */
    bool changes_root = pw_moves_pieces(plan) || plan->pieces->tuning ||
                        (has_several_indices(plan->pieces) && plan->steps);
    double cycles = pw_plan_cycles(plan);
    if (changes_root && cycles < state->cycles_to_beat) {
        *state->best = *plan;
        state->cycles_to_beat = cycles / (plan->options->takes_any_gain ? 1 : LEAST_FURTHER_GAIN);
    }
}

static void try_sinking(contest *state, const pw_piece *root)
{
    int loops = 0;
    for (const pw_piece *piece = root->body; piece; piece = piece->next)
        loops += piece->loop != NULL;
    for (int choice = 0; choice <= (loops > 1 ? PW_MIN(loops, MOST_CHOICES) : 0); choice++) {
        pw_plan plan = *state->original;
        if (pw_sink_loop(&plan, choice ? 1u << (choice - 1) : ~0u))
            enter(state, &plan);
    }
}

/* Statements that could be vectorised may share a loop with some that cannot. */
static void try_distributing(contest *state, const pw_piece *root)
{
    if (!pw_find_carried(state->original, root).has_cycle)
        return;
    int position = 1;
    for (const pw_piece *piece = root->body->next; piece && position <= MOST_CHOICES;
         piece = piece->next) {
        pw_plan plan = *state->original;
        if (pw_distribute_loop(&plan, position++))
            enter(state, &plan);
    }
}

/* `otherwise` is the reason, unless errno has ruled out some plans. */
static const char *blame_errno(const pw_plan *plan, const char *otherwise)
{
    bool matters = pw_keeps_order_of_calls(plan) || plan->options->parallel;
    for (const pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL))
        matters |= piece->statement && piece->statement->roots;
    if (!matters || !plan->habits->reads_errno)
        return otherwise;
    return "the program reads errno, which its calls to libm may set; if it does not need those "
           "errors, build with -fno-math-errno";
}

static const char *explain(const contest *state, const pw_piece *root)
{
    const pw_plan *plan = state->original;
    pw_ir *ir = plan->outline->ir;
    if (plan->outline->questions_left <= 0)
        return PW_TOO_COSTLY;
    if (!pw_piece_is_innermost(root) && plan->outline->has_loose_comments)
        return "a comment in it belongs to no statement, and would be lost if its loops moved";
    if (!pw_piece_is_innermost(root))
        return state->met_dependence
                   ? "another order of its loops could change the results"
                   : blame_errno(plan, "no other order of its loops would clearly gain");
    pw_carried carried = pw_find_carried(plan, root);
    if (pw_compiler_vectorises(plan, root, &carried))
        return "the compiler can vectorise it as it is";
    if (carried.obstacle)
        return pw_ir_format(ir, "its iterations must run in order, because of %s",
                            carried.obstacle->element.storage->text);
    return blame_errno(plan, "no transformation would clearly gain");
}

/* A short loop in the machine code may be that over a Fortran section, whose cost is known. */
static bool is_short(const pw_plan *plan, const pw_piece *root)
{
    bool is_seen_short = plan->options->runs_briefly;
    PW_EACH (each, &plan->outline->references)
        is_seen_short &= !(*each)->element.has_sections;
    return is_seen_short || pw_trip_count(plan, root, NULL) < FEWEST_TRIPS;
}

const char *pw_choose_plan(const pw_plan *original, pw_plan *best, double *gain)
{
    const pw_piece *root = original->outline->pieces;
    bool is_eager = original->options->takes_any_gain;
    if (!is_eager && is_short(original, root))
        return "it has too few iterations to gain";
    double cycles = pw_plan_cycles(original);
    contest state = {original, best, is_eager ? INFINITY : cycles / LEAST_GAIN};
    pw_plan plan = *original;
    if (root->next) {
        if (pw_fuse_loops(&plan))
            enter(&state, &plan);
    } else {
        plan.pieces = pw_piece_copy(original->outline->ir, root);
        pw_link_pieces(plan.pieces, NULL);
        if (pw_piece_is_innermost(root) || has_several_indices(root) || original->options->parallel)
            enter(&state, &plan);
        if (pw_piece_is_innermost(root))
            try_distributing(&state, root);
        else
            try_sinking(&state, root);
    }
    if (!best->pieces)
        return explain(&state, root);
    *gain = cycles / pw_plan_cycles(best);
    return NULL;
}
