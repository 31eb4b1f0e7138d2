/* The runs of a query, opened when needed. */
#include "query/run_set.h"

#include <sys/resource.h>

#include "store/brief.h"

enum {
    MOST_KEPT_RUNS = 2000,
    MOST_KEPT_SIZE = 2000000,
    SPARE_DESCRIPTORS = 64,
};

struct pw_run_slot {
    pw_run *run;
    size_t borrowers;
    size_t size;
    bool is_kept;
    bool was_opened;
};

void pw_run_set_init(pw_run_set *set, const pw_path_list *paths)
{
    *set = (pw_run_set){0};
    PW_EACH (path, paths)
        pw_intern(&set->paths, *path);
    pw_array_resize(&set->slots, pw_intern_count(&set->paths));
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > SPARE_DESCRIPTORS)
        set->room = PW_MIN(limit.rlim_cur - SPARE_DESCRIPTORS, MOST_KEPT_RUNS);
}

static bool open_slot(pw_run_set *set, struct pw_run_slot *slot, const char *path, pw_error *error)
{
    slot->run = pw_run_open_brief(path, error);
    if (!slot->run)
        return false;
    const char *reason = pw_run_about(slot->run)->incomplete_reason;
    if (reason && !slot->was_opened)
        pw_warn("%s is incomplete: %s", path, reason);
    slot->was_opened = true;
    slot->is_kept = set->room > 0;
    set->room -= slot->is_kept;
    return true;
}

static void weigh(pw_run_set *set, struct pw_run_slot *slot)
{
    const pw_run_info *info = pw_run_about(slot->run);
    size_t size = (size_t)info->context_count + info->frame_count + info->track_count;
    if (!slot->is_kept || size == slot->size)
        return;
    slot->is_kept = set->kept_size + size <= MOST_KEPT_SIZE;
    if (slot->is_kept) {
        slot->size = size;
        set->kept_size += size;
    }
}

static void close_if_idle(struct pw_run_slot *slot)
{
    if (!slot->is_kept && !slot->borrowers) {
        pw_run_close(slot->run);
        slot->run = NULL;
    }
}

pw_run *pw_run_set_borrow(pw_run_set *set, uint32_t number, bool whole, pw_error *error)
{
    struct pw_run_slot *slot = &set->slots.items[number];
    if (number != set->latest)
        close_if_idle(&set->slots.items[set->latest]);
    set->latest = number;
    if (!slot->run && !open_slot(set, slot, pw_intern_text(&set->paths, number), error))
        return NULL;
    if (whole && !pw_run_load(slot->run, error))
        return NULL;
    weigh(set, slot);
    slot->borrowers++;
    return slot->run;
}

void pw_run_set_give_back(pw_run_set *set, uint32_t number)
{
    set->slots.items[number].borrowers--;
    if (number != set->latest)
        close_if_idle(&set->slots.items[number]);
}

void pw_run_set_free(pw_run_set *set)
{
    PW_EACH (slot, &set->slots)
        pw_run_close(slot->run);
    pw_array_free(&set->slots);
    pw_intern_free(&set->paths);
}
