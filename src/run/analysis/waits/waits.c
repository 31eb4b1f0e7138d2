/* Gathers the waits of all sources into one table. */
#include "run/analysis/waits/waits.h"

#include "base/text/strings.h"
#include "run/analysis/mpi/delays.h"
#include "run/analysis/own_code.h"
#include "run/analysis/waits/threads.h"

static pw_wait_source *const sources[] = {
    pw_find_thread_waits,
    pw_add_mpi_waits,
    NULL,
};

const char *pw_wait_kind_name(pw_wait_kind kind)
{
    static const char *const names[PW_WAIT_KINDS] = {"lock", "mpi", "barrier",
                                                     "gil",  "io",  "sleep"};
    return names[kind];
}

bool pw_is_programs_function(const pw_function *function)
{
    return pw_is_own_code(function) && !pw_equal(function->name, "_start");
}

static const char *keep(pw_waits *waits, const char *text)
{
    return pw_intern_keep(&waits->texts, text);
}

static pw_wait_place keep_place(pw_waits *waits, pw_wait_place place)
{
    return (pw_wait_place){keep(waits, place.function), keep(waits, place.file), place.line,
                           place.is_own};
}

void pw_waits_add(pw_waits *waits, const pw_wait_row *part)
{
    pw_wait_row kept = {.kind = part->kind,
                        .object = keep(waits, part->object),
                        .waiter = keep_place(waits, part->waiter),
                        .cause = keep_place(waits, part->cause),
                        .cause_stack = keep(waits, part->cause_stack),
                        .meanwhile = keep(waits, part->meanwhile),
                        .doing = part->doing,
                        .activity = keep_place(waits, part->activity)};
    const char *key[] = {pw_wait_kind_name(kept.kind), kept.object, kept.waiter.function,
                         kept.cause.function};
    bool is_new;
    uint32_t index = pw_intern_bytes(&waits->keys, key, sizeof key, &is_new);
    if (is_new)
        pw_array_push(&waits->rows, kept);
    pw_wait_row *row = &waits->rows.items[index];
    kept.total_ns = row->total_ns += part->total_ns;
    kept.count = row->count += part->count;
    kept.clock_ns = row->clock_ns += part->clock_ns;
    uint32_t meanwhile = pw_intern(&waits->texts, part->meanwhile ? part->meanwhile : "");
    uint64_t *part_ns = pw_map_slot(&waits->parts_ns, pw_map_pair(index, meanwhile), NULL);
    *part_ns += (uint64_t)PW_MIN(PW_MAX(part->total_ns, 0), 1e18);
    kept.largest_part_ns = (double)*part_ns;
    if (!kept.meanwhile == !row->meanwhile ? kept.largest_part_ns > row->largest_part_ns
                                           : !row->meanwhile)
        *row = kept;
}

void pw_waits_free(pw_waits *waits)
{
    pw_array_free(&waits->rows);
    pw_map_free(&waits->parts_ns);
    pw_intern_free(&waits->keys);
    pw_intern_free(&waits->texts);
}

static int largest_first(const void *left, const void *right)
{
    const pw_wait_row *a = left;
    const pw_wait_row *b = right;
    return PW_COMPARE(b->total_ns, a->total_ns);
}

void pw_waits_sort(pw_waits *waits)
{
    pw_array_sort(&waits->rows, largest_first);
}

bool pw_find_waits(pw_run *run, const pw_selection *selection, pw_waits *waits, pw_error *error)
{
    for (pw_wait_source *const *source = sources; *source; source++)
        if (!(*source)(run, selection, waits, error))
            return false;
    pw_waits_sort(waits);
    return true;
}

void pw_write_waits(const pw_waits *waits, pw_json *json, const char *key)
{
    pw_json_begin_array(json, key);
    PW_EACH (row, &waits->rows) {
        pw_json_begin_object(json, NULL);
        pw_json_string(json, "kind", pw_wait_kind_name(row->kind));
        pw_json_string(json, "waiter", row->waiter.function);
        pw_json_string(json, "cause", row->cause.function);
        pw_json_real(json, "total", row->total_ns);
        pw_json_integer(json, "count", (int64_t)row->count);
        pw_json_string(json, "object", row->object);
        pw_json_string(json, "waiter_file", row->waiter.file);
        pw_json_integer(json, "waiter_line", row->waiter.line);
        pw_json_string(json, "cause_file", row->cause.file);
        pw_json_integer(json, "cause_line", row->cause.line);
        pw_json_string(json, "cause_stack", row->cause_stack);
        pw_json_string(json, "meanwhile", row->meanwhile);
        pw_json_end_object(json);
    }
    pw_json_end_array(json);
}
