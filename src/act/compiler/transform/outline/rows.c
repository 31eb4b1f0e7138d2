/* Recovers the rows of flat arrays, and of tables. Any way to write an offset as `row * length +
 * column` will do, provided that every column lies between 0 and the length, which becomes an
 * assumption. */
#include "act/compiler/transform/outline/outline.h"
#include "base/text/strings.h"

/* The greatest step that a counter takes through the subscript, if it is not a number. */
static const pw_poly *longer_row(pw_outline *outline, const pw_poly *offset, const pw_poly *best)
{
    for (const pw_outline_integer *each = outline->integers; each; each = each->next) {
        if (!each->symbol->is_index)
            continue;
        const pw_poly *step = pw_poly_coefficient(outline->ir, offset, each->symbol);
        if (pw_poly_is_constant(step, NULL) || pw_poly_index_degree(step) > 0)
            continue;
        step = pw_poly_times(outline->ir, step, pw_poly_looks_negative(step) ? -1 : 1);
        if (!best || step->terms[0].degree > best->terms[0].degree ||
            (step->terms[0].degree == best->terms[0].degree &&
             step->terms[0].coefficient < best->terms[0].coefficient))
            best = step;
    }
    return best;
}

static bool is_linear(const pw_poly *poly)
{
    return !poly->count || poly->terms[0].degree <= 1;
}

/* Products that all references share, and that the loops do not change, cancel as they are. */
static const pw_poly *row_length(pw_outline *outline, const pw_storage *storage, int level)
{
    const pw_poly *length = NULL;
    const pw_poly *first = NULL;
    bool is_needed = false;
    bool is_written = false;
    PW_EACH (each, &outline->references) {
        const pw_element *element = &(*each)->element;
        if (element->storage != storage)
            continue;
        if (element->rank != level + 1 || !element->subscripts[level])
            return NULL;
        const pw_poly *offset = element->subscripts[level];
        first = first ? first : offset;
        length = longer_row(outline, offset, length);
        is_written |= (*each)->is_write;
        is_needed |= !is_linear(pw_poly_subtract(outline->ir, offset, first));
        for (const pw_counted_loop *loop = (*each)->loop; loop; loop = loop->parent)
            is_needed |= !pw_poly_is_constant(
                pw_poly_coefficient(outline->ir, offset, loop->counter->symbol), NULL);
    }
    return is_needed && is_written ? length : NULL;
}

static const pw_poly *divide(pw_ir *ir, const pw_poly *offset, const pw_poly *length,
                             const pw_poly **column)
{
    const pw_poly *row = pw_poly_divide(ir, offset, length, column);
    bool has_positive_part = false;
    for (int at = 0; at < (*column)->count; at++)
        has_positive_part |= (*column)->terms[at].coefficient > 0;
    if (has_positive_part || !(*column)->count)
        return row;
    /* As in a[i * n + n - 1 - j]. */
    *column = pw_poly_add(ir, *column, length);
    return pw_poly_plus(ir, row, -1);
}

static bool columns_fit(pw_outline *outline, const pw_storage *storage, int level,
                        const pw_poly *length)
{
    pw_ir *ir = outline->ir;
    size_t kept = outline->assumptions.count;
    pw_system conditions = {0};
    bool fits = true;
    PW_EACH (each, &outline->references) {
        if ((*each)->element.storage != storage)
            continue;
        const pw_poly *column;
        divide(ir, (*each)->element.subscripts[level], length, &column);
        const pw_poly *sides[] = {column,
                                  pw_poly_subtract(ir, length, pw_poly_plus(ir, column, 1))};
        for (size_t side = 0; fits && side < PW_COUNT_OF(sides); side++) {
            fits = pw_require_in_loop(outline, (*each)->loop, sides[side], &conditions);
            pw_array_push(&outline->assumptions, (pw_assumption){(*each)->loop, sides[side]});
        }
    }
    if (!fits || !conditions.count)
        outline->assumptions.count = kept;
    pw_array_free(&conditions);
    return fits;
}

void pw_recover_rows(pw_outline *outline)
{
    for (const pw_storage *storage = outline->storages; storage; storage = storage->next) {
        for (int level = 0; level + 1 < PW_MOST_SUBSCRIPTS; level++) {
            const pw_poly *length = row_length(outline, storage, level);
            if (!length || !columns_fit(outline, storage, level, length))
                break;
            PW_EACH (each, &outline->references) {
                pw_element *element = &(*each)->element;
                if (element->storage != storage)
                    continue;
                const pw_poly **subscripts = element->subscripts + level;
                subscripts[0] = divide(outline->ir, subscripts[0], length, &subscripts[1]);
                element->rank++;
            }
        }
    }
}

static void move_to_table(pw_reference *reference, pw_storage *table)
{
    const pw_element *own = &reference->written;
    pw_element element = {table, own->rank + 1, {own->storage->row}, .row_length = own->row_length};
    memcpy(element.subscripts + 1, own->subscripts, own->rank * sizeof *own->subscripts);
    memcpy(element.members + 1, own->members, own->rank * sizeof *own->members);
    reference->element = reference->written = element;
}

void pw_join_tables(pw_outline *outline)
{
    for (pw_storage *table = outline->storages; table; table = table->next)
        PW_EACH (each, &outline->references)
            if (table->is_table && pw_equal((*each)->written.storage->table, table->text) &&
                (*each)->written.rank < PW_MOST_SUBSCRIPTS)
                move_to_table(*each, table);
}
