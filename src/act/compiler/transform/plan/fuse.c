/* Makes one loop of adjacent ones that count alike. Loops inside them stay as they are. */
#include "act/compiler/transform/plan/plan.h"
#include "base/text/strings.h"

static bool count_alike(const pw_counted_loop *a, const pw_counted_loop *b)
{
    return a->counter == b->counter && a->descending == b->descending && !a->skips && !b->skips &&
           pw_poly_equal(a->lower, b->lower) && pw_poly_equal(a->upper, b->upper);
}

/* The bodies will share a scope, so a name that one declares must mean nothing else in another. */
static bool names_clash(const pw_outline *outline)
{
    PW_EACH (declared, &outline->references) {
        if (!(*declared)->is_declaration || (*declared)->loop->parent)
            continue;
        const pw_storage *storage = (*declared)->element.storage;
        for (const pw_storage *other = outline->storages; other; other = other->next)
            if (other != storage && other->is_register && pw_equal(other->text, storage->text))
                return true;
    }
    return false;
}

bool pw_fuse_loops(pw_plan *plan)
{
    const pw_outline *outline = plan->outline;
    pw_piece *fused = plan->pieces = pw_piece_copy(outline->ir, outline->pieces);
    fused->is_intact = false;
    pw_piece **end = &fused->body;
    for (const pw_piece *next = outline->pieces->next; next; next = next->next) {
        if (!count_alike(fused->loop, next->loop))
            return false;
        while (*end)
            end = &(*end)->next;
        *end = pw_piece_copy(outline->ir, next)->body;
        (*end)->fused = next->loop;
    }
    pw_link_pieces(fused, NULL);
    pw_take_step(plan, PW_STEP_FUSION);
    return !names_clash(outline);
}
