/* Chooses the regions of a file to transform. A region is preferred to those inside it only if it
 * gains clearly more than they do together, or if it starts threads, which it does less often. */
#include "act/compiler/transform/proposal.h"
#include "base/text/strings.h"

static const double LEAST_FURTHER_GAIN = 1.2;

enum {
    MOST_FUSED = 6
};

typedef struct search {
    pw_raising *raising;
    const pw_transform_options *options;
    pw_compiler_habits habits;
    int first_line; /* only regions that reach into these lines; 0 for all */
    int last_line;
    const pw_proposal_list *models; /* in another reading of a file: what the first confirmed */
    const pw_c_function *function;
    pw_proposal_list chosen;
    pw_proposal_list confirmed; /* for the instantiations that were searched before */
    PW_ARRAY(pw_nest) left;
} search;

static bool is_wanted(const search *state, const pw_c_region *region)
{
    pw_nest nest = pw_locate_nest(&state->raising->source, region);
    return !state->first_line ||
           (nest.line <= state->last_line && state->first_line <= nest.last_line);
}

/* Whether a proposal beats those that were chosen inside its region, from `first` on. */
static bool beats(const search *state, const pw_proposal *proposal, size_t first)
{
    const pw_plan *original = &proposal->original;
    double before = pw_plan_cycles(original);
    double theirs = before;
    for (size_t at = first; at < state->chosen.count; at++) {
        const pw_proposal *inner = state->chosen.items[at];
        for (const pw_piece *piece = original->pieces; piece; piece = pw_next_piece(piece, NULL))
            for (const pw_piece *own = inner->outline.pieces; own && piece->loop; own = own->next)
                if (own->loop->whole.start == piece->loop->whole.start)
                    theirs -= pw_piece_cycles(original, piece) * (1 - 1 / inner->gain);
    }
    double margin = pw_took_step(&proposal->plan, PW_STEP_PARALLEL) ? 1 / LEAST_FURTHER_GAIN
                                                                    : LEAST_FURTHER_GAIN;
    return first == state->chosen.count || state->options->takes_any_gain ||
           before / proposal->gain * margin < theirs;
}

/* What was confirmed for another instantiation in some of the same text; or NULL. */
static pw_proposal *find_overlap(const search *state, const pw_proposal *proposal)
{
    PW_EACH (other, &state->confirmed)
        if ((*other)->extent.start < proposal->extent.end &&
            proposal->extent.start < (*other)->extent.end)
            return *other;
    return NULL;
}

static const pw_proposal *find_model(const search *state, const pw_c_region *region)
{
    PW_EACH (first, state->models)
        for (const pw_proposal *model = *first; model; model = model->other_instance)
            if (model->region.statements[0]->start == region->statements[0]->start &&
                model->region.count == region->count &&
                pw_equal(model->region.function->instance_test, region->function->instance_test))
                return model;
    return NULL;
}

/* The new code must be right for every build of the file, but need not be the best for each. So it
 * is planned for the first one's optimiser, and the compiler is asked only whether it compiles. */
static pw_proposal *imitate(const search *state, const pw_c_region *region,
                            const pw_proposal *model)
{
    pw_compiler_habits habits = model->habits;
    habits.sets_errno |= state->habits.sets_errno;
    pw_proposal *proposal = pw_proposal_create(state->raising, region, state->options, &habits);
    proposal->needs_this_cpu = model->needs_this_cpu;
    proposal->needs_vectoriser = model->needs_vectoriser;
    proposal->options.takes_any_gain = true;
    return proposal;
}

/* Returns why the region was not chosen, or NULL. */
static const char *try_region(search *state, const pw_c_region *region, size_t first_inside)
{
    const pw_proposal *model = state->models ? find_model(state, region) : NULL;
    if (state->models && !model)
        return "it is not rewritten for the file's first build";
    pw_proposal *proposal =
        model ? imitate(state, region, model)
              : pw_proposal_create(state->raising, region, state->options, &state->habits);
    const char *reason = proposal->reason;
    const pw_proposal *other = reason ? NULL : find_overlap(state, proposal);
    if (other && (other->extent.start != proposal->extent.start ||
                  other->extent.end != proposal->extent.end))
        reason = "other loops of the same nest are rewritten for another instantiation";
    if (!reason && !beats(state, proposal, first_inside))
        reason = "the loops inside it gain as much by themselves";
    if (reason) {
        reason = pw_arena_strdup(&state->raising->source.arena, reason);
        pw_proposal_destroy(proposal);
        return reason;
    }
    while (state->chosen.count > first_inside)
        pw_proposal_destroy(pw_array_pop(&state->chosen));
    pw_array_push(&state->chosen, proposal);
    return NULL;
}

static void leave(search *state, const pw_c_region *region, const char *reason)
{
    pw_nest nest = pw_locate_nest(&state->raising->source, region);
    pw_arena *arena = &state->raising->source.arena;
    const char *instance = region->function->instance;
    nest.reason = instance ? pw_arena_format(arena, "with %s: %s", instance, reason)
                           : pw_arena_strdup(arena, reason);
    nest.start = region->statements[0]->start;
    pw_array_push(&state->left, nest);
}

static void visit(search *state, pw_c_node *const *place);

/* Each loop is tried together with the run of loops before it, as long as they fuse. */
static void visit_children(search *state, const pw_c_node *node)
{
    pw_c_region run = {state->function, node->children, 0};
    size_t chosen_before_run = state->chosen.count;
    size_t left_before_run = state->left.count;
    for (int at = 0; at < node->count; at++) {
        size_t chosen_before = state->chosen.count;
        size_t left_before = state->left.count;
        visit(state, &node->children[at]);
        bool is_loop = node->kind == PW_C_BLOCK && node->children[at]->kind == PW_C_LOOP;
        run.count++;
        if (is_loop && run.count > 1 && run.count <= MOST_FUSED && is_wanted(state, &run) &&
            !try_region(state, &run, chosen_before_run)) {
            state->left.count = left_before_run;
            continue;
        }
        run = (pw_c_region){state->function, node->children + at + !is_loop, is_loop};
        chosen_before_run = is_loop ? chosen_before : state->chosen.count;
        left_before_run = is_loop ? left_before : state->left.count;
    }
}

static void visit(search *state, pw_c_node *const *place)
{
    pw_c_region region = {state->function, place, 1};
    size_t first_chosen = state->chosen.count;
    size_t first_left = state->left.count;
    bool is_loop =
        pw_c_is_loop(*place) && !((*place)->is_synthetic && state->raising->source.fortran);
    if (is_loop && !is_wanted(state, &region))
        return;
    visit_children(state, *place);
    if (!is_loop)
        return;
    const char *reason = (*place)->kind == PW_C_LOOP ? try_region(state, &region, first_chosen)
                                                     : "it is not a counted loop";
    if (reason)
        leave(state, &region, reason);
    else
        state->left.count = first_left;
}

static int in_source_order(const void *left, const void *right)
{
    return PW_COMPARE((*(pw_nest *const *)left)->start, (*(pw_nest *const *)right)->start);
}

/* An earlier search may have transformed some of the same loops. */
static bool is_new(const pw_raising *raising, const pw_nest *nest)
{
    PW_EACH (other, &raising->transformed)
        if ((*other)->transformation && nest->start < (*other)->end &&
            (*other)->start < PW_MAX(nest->end, nest->start + 1))
            return false;
    return true;
}

static void keep(pw_raising *raising, const pw_nest *nest)
{
    if (is_new(raising, nest))
        pw_array_push(&raising->transformed,
                      pw_arena_copy(&raising->source.arena, nest, sizeof *nest));
}

/* From 0 among the instantiations of one template; 0 for any other function. */
static int instance_number(const pw_raising *raising, const pw_c_function *function)
{
    int number = 0;
    for (const pw_c_function *other = raising->source.functions;
         function->instance_test && other != function; other = other->next)
        number += other->body->start == function->body->start;
    return number;
}

static int by_extent(const void *left, const void *right)
{
    return PW_COMPARE((*(pw_proposal *const *)left)->extent.start,
                      (*(pw_proposal *const *)right)->extent.start);
}

static void accept(search *state, pw_proposal *proposal)
{
    pw_proposal *last = find_overlap(state, proposal);
    while (last && last->other_instance)
        last = last->other_instance;
    if (last)
        last->other_instance = proposal;
    else
        pw_array_push(&state->confirmed, proposal);
}

/* Takes one instantiation of each template, since the compiler can be asked about only one new text
 * for a loop at a time. Returns whether any has more. */
static bool search_instances(search *state, int number)
{
    pw_raising *raising = state->raising;
    bool has_more = false;
    for (state->function = raising->source.functions; state->function;
         state->function = state->function->next) {
        int own = instance_number(raising, state->function);
        has_more |= own > number;
        if (own == number && (!raising->options.function ||
                              pw_equal(raising->options.function, state->function->name)))
            visit(state, &state->function->body);
    }
    pw_array_sort(&state->chosen, by_extent);
    pw_confirm_proposals(raising, &state->chosen);
    PW_EACH (each, &state->chosen) {
        if ((*each)->reason) {
            leave(state, &(*each)->region, (*each)->reason);
            pw_proposal_destroy(*each);
        } else {
            accept(state, *each);
        }
    }
    state->chosen.count = 0;
    return has_more;
}

static void search_reading(search state)
{
    pw_raising *raising = state.raising;
    state.habits = pw_habits_of(&raising->source.flags);
    for (int number = 0; search_instances(&state, number);)
        number++;
    PW_EACH (other, &raising->other_readings)
        if ((*other)->is_read)
            search_reading((search){*other, state.options, .first_line = state.first_line,
                                    state.last_line, &state.confirmed});
    PW_EACH (each, &state.confirmed) {
        pw_nest nest = pw_locate_nest(&raising->source, &(*each)->region);
        pw_describe_proposal(*each, &nest);
        keep(raising, &nest);
        pw_proposal_destroy(*each);
    }
    PW_EACH (nest, &state.left)
        keep(raising, nest);
    pw_array_sort(&raising->transformed, in_source_order);
    pw_array_free(&state.chosen);
    pw_array_free(&state.confirmed);
    pw_array_free(&state.left);
}

void pw_raising_transform(pw_raising *raising, int first_line, int last_line,
                          const pw_transform_options *options)
{
    search_reading((search){raising, options, .first_line = first_line, last_line});
    pw_undo_disputed_nests(raising);
}

pw_nest *pw_raising_transformed(const pw_raising *raising, size_t position)
{
    return position < raising->transformed.count ? raising->transformed.items[position] : NULL;
}
