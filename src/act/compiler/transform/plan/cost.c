/* A rough model of cycles. It only ranks plans and rules out small gains, so it errs towards what
 * the compiler and the cache would manage unaided. */
#include <math.h>

#include "act/compiler/transform/plan/plan.h"

static const double UNKNOWN_TRIPS = 500;
static const double OPERATION = 0.35;
static const double DIVISION = 4;
static const double ROOT = 5;
static const double CALL = 25;
static const double NEAR_ACCESS = 0.5;
static const double CACHED_STRIDE = 1;
static const double FAR_STRIDE = 4;
static const double TRIPS_THAT_STAY_CACHED = 64;
static const double LOOP_ENTRY = 3;
static const double VECTOR_LOOP_ENTRY = 15;
static const double STREAMED_BYTES_A_CYCLE = 4;
static const double CACHE_BYTES = 32e6;
static const double THREAD_GAIN = 1.8;

/* Compilers test this many pairs of arrays for overlap, and give up on more. */
enum {
    MOST_PAIRS_A_COMPILER_TESTS = 8
};

double pw_trip_count(const pw_plan *plan, const pw_piece *loop, bool *is_known)
{
    bool knows = true;
    const pw_poly *count = pw_poly_subtract(plan->outline->ir, loop->upper, loop->lower);
    double trips = pw_typical_value(plan->outline, count, &knows);
    trips = knows ? fmax(trips, 1) : UNKNOWN_TRIPS;
    if (is_known)
        *is_known &= knows;
    if (loop->tile)
        return fmax(trips / loop->tile, 1);
    return loop->in_tile ? fmin(trips, loop->in_tile->tile) : trips;
}

bool pw_is_strided(const pw_plan *plan, const pw_reference *reference, const pw_symbol *counter)
{
    const pw_element *element = &reference->written;
    int last = element->rank - 1;
    while (last > 0 && element->members[last])
        last--;
    for (int at = 0; at <= last; at++) {
        if (element->members[at])
            continue;
        if (!element->subscripts[at])
            return true;
        int64_t step;
        const pw_poly *slope =
            pw_poly_coefficient(plan->outline->ir, element->subscripts[at], counter);
        if (!pw_poly_is_constant(slope, &step) || llabs(step) > (at == last ? 4 : 0))
            return true;
    }
    return false;
}

static int calls_in(const pw_plan *plan, const pw_piece *loop, const pw_loop_statement *statement)
{
    int count = 0;
    PW_EACH (term, &plan->outline->terms)
        count += term->statement == statement && !term->reference &&
                 !(loop && pw_temporary_at(plan, loop, term->position));
    return count;
}

double pw_statement_latency(const pw_plan *plan, const pw_loop_statement *statement)
{
    return 3 * PW_MIN(statement->operations, 2) + 12 * PW_MIN(statement->divisions, 1) +
           15 * PW_MIN(statement->roots, 1) + CALL * PW_MIN(calls_in(plan, NULL, statement), 1);
}

static bool is_in_memory(const pw_plan *plan, const pw_piece *loop, const pw_reference *reference)
{
    return !reference->element.storage->is_register && !reference->is_fixed &&
           pw_piece_makes(loop, reference) && !pw_temporary_at(plan, loop, reference->position);
}

bool pw_suits_vectors(const pw_plan *plan, const pw_piece *loop)
{
    for (const pw_piece *piece = loop->body; piece; piece = piece->next)
        if (piece->statement->is_scalar_only || calls_in(plan, loop, piece->statement) ||
            (piece->statement->roots && plan->habits->reads_errno))
            return false;
    PW_EACH (each, &plan->outline->references)
        if (is_in_memory(plan, loop, *each) &&
            pw_is_strided(plan, *each, loop->loop->counter->symbol))
            return false;
    return !plan->habits->cannot_vectorise;
}

static bool is_first_of(const pw_plan *plan, const pw_piece *piece, pw_reference *const *reference,
                        bool by_element)
{
    for (pw_reference *const *other = plan->outline->references.items; other < reference; other++)
        if ((by_element ? pw_same_element(&(*other)->element, &(*reference)->element) &&
                              (*other)->is_write == (*reference)->is_write
                        : (*other)->element.storage == (*reference)->element.storage) &&
            is_in_memory(plan, piece, *other))
            return false;
    return true;
}

/* A compiler's test at run time takes in too much of one array to tell its rows apart. */
static bool are_other_rows(const pw_plan *plan, const pw_element *a, const pw_element *b)
{
    for (int at = 0; a->storage == b->storage && at < PW_MIN(a->rank, b->rank); at++)
        if (a->subscripts[at] && b->subscripts[at] &&
            !pw_poly_is_constant(
                pw_poly_subtract(plan->outline->ir, a->subscripts[at], b->subscripts[at]), NULL))
            return true;
    return false;
}

static int pairs_to_test(const pw_plan *plan, const pw_piece *loop)
{
    int count = 0;
    PW_EACH (write, &plan->outline->references) {
        if (!(*write)->is_write || !is_in_memory(plan, loop, *write))
            continue;
        PW_EACH (other, &plan->outline->references) {
            if (!plan->habits->fails_with_directive && is_in_memory(plan, loop, *other) &&
                are_other_rows(plan, &(*write)->element, &(*other)->element))
                return MOST_PAIRS_A_COMPILER_TESTS + 1;
            if (!pw_piece_makes(loop, *other) || !pw_may_overlap(plan->outline, *write, *other))
                continue;
            if ((*other)->is_fixed)
                return MOST_PAIRS_A_COMPILER_TESTS + 1;
            count += is_in_memory(plan, loop, *other) && is_first_of(plan, loop, other, false);
        }
    }
    return count;
}

bool pw_compiler_vectorises(const pw_plan *plan, const pw_piece *loop, const pw_carried *carried)
{
    const pw_compiler_habits *habits = plan->habits;
    if (!habits->vectorises || carried->has_cycle || !pw_suits_vectors(plan, loop) ||
        ((carried->sums_reals || carried->compares_reals) && !habits->reorders_sums))
        return false;
    for (const pw_piece *piece = loop->body; piece; piece = piece->next)
        if (piece->statement->roots && habits->sets_errno)
            return false;
    return pairs_to_test(plan, loop) <= MOST_PAIRS_A_COMPILER_TESTS;
}

bool pw_counts_on_vectors(const pw_plan *plan)
{
    for (const pw_piece *piece = plan->pieces; piece; piece = pw_next_piece(piece, NULL)) {
        if (!pw_piece_is_innermost(piece))
            continue;
        pw_carried carried = pw_find_carried(plan, piece);
        if ((piece->tuning && piece->tuning->is_simd) ||
            pw_compiler_vectorises(plan, piece, &carried))
            return true;
    }
    return false;
}

static double vector_gain(const pw_plan *plan, const pw_piece *loop)
{
    int bytes = 4;
    bool has_gaps = false;
    PW_EACH (each, &plan->outline->references) {
        const pw_element *element = &(*each)->element;
        if (!pw_piece_makes(loop, *each) || (*each)->is_fixed || element->storage->is_index)
            continue;
        bytes = PW_MAX(bytes, pw_types[(*each)->type].bytes);
        has_gaps |= element->rank && element->members[element->rank - 1] &&
                    pw_element_varies(element, loop->loop->counter->symbol);
    }
    double gain = (bytes == 8 ? 1.7 : 3) * (plan->habits->has_wide_vectors ? 1.8 : 1);
    return has_gaps ? fmax(1, gain / 1.4) : gain;
}

static double access_cycles(const pw_plan *plan, const pw_piece *loop, double trips)
{
    const pw_symbol *counter = loop->loop->counter->symbol;
    double stride = trips <= TRIPS_THAT_STAY_CACHED ? CACHED_STRIDE : FAR_STRIDE;
    double cycles = 0;
    PW_EACH (each, &plan->outline->references) {
        if (pw_piece_makes(loop, *each) && pw_expansion_of(plan, *each))
            cycles += NEAR_ACCESS / 2;
        if (!is_in_memory(plan, loop, *each) || !is_first_of(plan, loop, each, true))
            continue;
        if (pw_is_strided(plan, *each, counter))
            cycles += stride;
        else if (pw_element_varies(&(*each)->element, counter))
            cycles += NEAR_ACCESS;
    }
    return cycles;
}

static double innermost_cycles(const pw_plan *plan, const pw_piece *loop)
{
    double trips = pw_trip_count(plan, loop, NULL);
    double cycles = access_cycles(plan, loop, trips);
    for (const pw_piece *piece = loop->body; piece; piece = piece->next)
        cycles += OPERATION * piece->statement->operations +
                  DIVISION * piece->statement->divisions + ROOT * piece->statement->roots +
                  CALL * calls_in(plan, loop, piece->statement);
    pw_carried carried = pw_find_carried(plan, loop);
    cycles = fmax(fmax(cycles, carried.chain_cycles), 1);
    bool is_simd = loop->tuning && loop->tuning->is_simd;
    if (!is_simd && !pw_compiler_vectorises(plan, loop, &carried))
        return LOOP_ENTRY + trips * cycles;
    return VECTOR_LOOP_ENTRY + trips * cycles / vector_gain(plan, loop);
}

static double executions(const pw_plan *plan, const pw_piece *piece, bool *is_known)
{
    double count = 1;
    for (piece = piece->parent; piece; piece = piece->parent)
        count *= pw_trip_count(plan, piece, is_known);
    return count;
}

double pw_piece_cycles(const pw_plan *plan, const pw_piece *piece)
{
    if (piece->statement)
        return executions(plan, piece, NULL) * (1 + pw_statement_latency(plan, piece->statement));
    double cycles = 0;
    if (pw_piece_is_innermost(piece))
        cycles = executions(plan, piece, NULL) * innermost_cycles(plan, piece);
    else
        for (const pw_piece *inner = piece->body; inner; inner = inner->next)
            cycles += pw_piece_cycles(plan, inner);
    return piece->tuning && piece->tuning->is_parallel ? cycles / THREAD_GAIN : cycles;
}

/* Of the arrays that a nest goes through once. */
static double streamed_bytes(const pw_plan *plan, const pw_piece *root, bool *is_known)
{
    double bytes = 0;
    PW_EACH (each, &plan->outline->references) {
        bool streams = is_in_memory(plan, root, *each) && is_first_of(plan, root, each, false);
        for (const pw_counted_loop *loop = (*each)->loop; loop; loop = loop->parent)
            streams &= pw_element_varies(&(*each)->element, loop->counter->symbol);
        if (streams)
            bytes += pw_types[(*each)->type].bytes *
                     executions(plan, pw_find_statement(root, (*each)->statement), is_known);
    }
    return bytes;
}

double pw_plan_cycles(const pw_plan *plan)
{
    double cycles = 0;
    for (const pw_piece *root = plan->pieces; root; root = root->next) {
        bool is_known = true;
        double bytes = streamed_bytes(plan, root, &is_known);
        cycles += pw_piece_cycles(plan, root);
        if (plan->options->waits_for_memory || (is_known && bytes > CACHE_BYTES))
            cycles += bytes / STREAMED_BYTES_A_CYCLE;
    }
    return cycles;
}
