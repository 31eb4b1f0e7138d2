/* Replays notes: a stack of open regions for each thread, and a queue of what has ended. */
#include "measure/annotations/replay.h"

#include <string.h>

#include "measure/annotations/metadata.h"

typedef PW_ARRAY(uint64_t) count_list;

typedef struct open_span {
    pw_span span;
    int64_t coroutine;
    uint32_t depth;
    uint8_t pause_phase;
} open_span;

typedef struct thread_state {
    uint32_t process; /* an index into `processes` */
    pw_metadata_scope metadata;
    PW_ARRAY(open_span) regions;
    count_list region_counts; /* the readings at each open region's beginning */
    int64_t coroutine;
    bool in_task;
    open_span task;
    count_list task_counts;
    count_list latest_counts;
    uint8_t pause_phase;
    int64_t latest_ns;
} thread_state;

/* A span that has ended, or a change of metadata at `span.end_ns` in `span.thread`. */
typedef struct happening {
    pw_span span;
    pw_datum change; /* of kind 0 for a span */
    size_t order;
    size_t counts_at;
} happening;

struct pw_replay {
    pw_annotation_names *names;
    pw_replay_sink sink;
    PW_ARRAY(thread_state) threads;
    PW_ARRAY(pw_metadata_scope) processes;
    pw_map process_indices;
    PW_ARRAY(happening) queue;
    count_list queue_counts;
    count_list scratch;
    size_t next_order;
    bool order_matters; /* between threads, for what is in the queue */
    bool has_cut_text;
    size_t stray_ends;
    size_t left_open;
    uint32_t first_left_open;
};

pw_replay *pw_replay_create(pw_annotation_names *names, pw_replay_sink sink)
{
    pw_replay *replay = PW_NEW(pw_replay, 1);
    replay->names = names;
    replay->sink = sink;
    pw_array_resize(&replay->scratch, sink.count_total);
    return replay;
}

void pw_replay_destroy(pw_replay *replay)
{
    if (!replay)
        return;
    PW_EACH (thread, &replay->threads) {
        pw_array_free(&thread->metadata.values);
        pw_array_free(&thread->regions);
        pw_array_free(&thread->region_counts);
        pw_array_free(&thread->task_counts);
        pw_array_free(&thread->latest_counts);
    }
    PW_EACH (process, &replay->processes)
        pw_array_free(&process->values);
    pw_array_free(&replay->threads);
    pw_array_free(&replay->processes);
    pw_map_free(&replay->process_indices);
    pw_array_free(&replay->queue);
    pw_array_free(&replay->queue_counts);
    pw_array_free(&replay->scratch);
    free(replay);
}

uint32_t pw_replay_add_thread(pw_replay *replay, uint32_t process)
{
    bool added = false;
    uint64_t *index = pw_map_slot(&replay->process_indices, process, &added);
    if (added) {
        *index = replay->processes.count;
        pw_array_push(&replay->processes, (pw_metadata_scope){0});
    }
    thread_state *thread = pw_array_add(&replay->threads);
    thread->process = (uint32_t)*index;
    thread->latest_ns = INT64_MIN;
    pw_array_resize(&thread->latest_counts, replay->sink.count_total);
    return (uint32_t)replay->threads.count - 1;
}

static void append_counts(count_list *list, const count_list *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        pw_array_push(list, counts->items[i]);
}

/* A region that was open before the current task began does not contain it: the same task may
 * run on another thread next time. */
static const open_span *innermost(const thread_state *thread)
{
    const open_span *region = NULL;
    for (size_t i = thread->regions.count; !region && i-- > 0;)
        if (thread->regions.items[i].coroutine == thread->coroutine)
            region = &thread->regions.items[i];
    if (thread->in_task && (!region || region->span.task != thread->task.span.task))
        return &thread->task;
    return region;
}

static void take_reading(pw_replay *replay, thread_state *thread, const uint64_t *counts)
{
    for (size_t i = 0; i < replay->sink.count_total; i++) {
        replay->scratch.items[i] = counts[i] - thread->latest_counts.items[i];
        thread->latest_counts.items[i] = counts[i];
    }
    const open_span *current = innermost(thread);
    if (current && replay->sink.own_counts)
        replay->sink.own_counts(replay->sink.context, current->span.path, replay->scratch.items);
}

static void queue_span(pw_replay *replay, const thread_state *thread, open_span open,
                       const count_list *begin_counts, bool finished)
{
    if (open.pause_phase % 2 == 1 && open.pause_phase == thread->pause_phase)
        return;
    open.span.end_ns = thread->latest_ns;
    open.span.finished = finished;
    pw_array_push(&replay->queue, (happening){.span = open.span,
                                              .order = replay->next_order++,
                                              .counts_at = replay->queue_counts.count});
    size_t first = begin_counts->count - replay->sink.count_total;
    for (size_t i = 0; i < replay->sink.count_total; i++)
        pw_array_push(&replay->queue_counts,
                      thread->latest_counts.items[i] - begin_counts->items[first + i]);
}

static void end_region(pw_replay *replay, thread_state *thread, bool finished)
{
    queue_span(replay, thread, pw_array_pop(&thread->regions), &thread->region_counts, finished);
    thread->region_counts.count -= replay->sink.count_total;
}

/* A region at `depth` or deeper cannot be open any more, so its end was lost. */
static void end_lost_regions(pw_replay *replay, thread_state *thread, unsigned depth)
{
    while (thread->regions.count && pw_array_last(&thread->regions).depth >= depth)
        end_region(replay, thread, false);
}

/* Ends the region at `depth`. Those inside it stay open, one level further out. */
static void end_outer_region(pw_replay *replay, thread_state *thread, unsigned depth)
{
    open_span *regions = thread->regions.items;
    uint64_t *counts = thread->region_counts.items;
    size_t width = replay->sink.count_total;
    size_t first_inner = thread->regions.count;
    for (; first_inner > 0 && regions[first_inner - 1].depth > depth; first_inner--)
        regions[first_inner - 1].depth--;
    if (first_inner == 0 || regions[first_inner - 1].depth != depth)
        return;
    for (size_t i = first_inner; i < thread->regions.count; i++) {
        if (regions[i - 1].coroutine == regions[i].coroutine)
            regions[i - 1].span.overlaps = regions[i].span.overlaps = true;
        open_span ending = regions[i - 1];
        regions[i - 1] = regions[i];
        regions[i] = ending;
        for (size_t at = i * width; at < (i + 1) * width; at++) {
            uint64_t count = counts[at - width];
            counts[at - width] = counts[at];
            counts[at] = count;
        }
    }
    end_region(replay, thread, true);
}

static void end_task(pw_replay *replay, thread_state *thread, bool finished)
{
    if (thread->in_task)
        queue_span(replay, thread, thread->task, &thread->task_counts, finished);
    thread->in_task = false;
    replay->order_matters |= !finished;
}

static uint32_t intern_characters(pw_replay *replay, const pw_note *note, size_t skip, size_t bytes)
{
    const char *text = (const char *)note + pw_note_size(note->count_total, 0) + skip;
    replay->has_cut_text |= bytes + 3 >= PW_NOTE_TEXT_LIMIT; /* it is cut between characters */
    return pw_intern_bytes(&replay->names->texts, text, strnlen(text, bytes), NULL);
}

static uint32_t name_of(pw_replay *replay, const pw_note *note)
{
    return intern_characters(replay, note, 0, note->name_bytes);
}

static uint32_t free_lane(const thread_state *thread)
{
    size_t lane_count = thread->regions.count + 2;
    bool *is_taken = PW_NEW(bool, lane_count);
    PW_EACH (region, &thread->regions)
        if (region->span.lane < lane_count)
            is_taken[region->span.lane] = true;
    uint32_t lane = 1;
    while (is_taken[lane])
        lane++;
    free(is_taken);
    return lane;
}

static open_span begin_span(pw_replay *replay, uint32_t number, const pw_note *note, uint32_t name,
                            const open_span *parent)
{
    const thread_state *thread = &replay->threads.items[number];
    open_span open = {
        .coroutine = thread->coroutine, .depth = note->depth, .pause_phase = note->pause_phase};
    if (parent)
        open.span = parent->span;
    else if (thread->coroutine)
        open.span.lane = free_lane(thread);
    pw_path path = {parent ? parent->span.path : PW_NO_PATH, name, note->kind == PW_NOTE_TASK};
    if (path.is_task)
        path.name = pw_names_task(replay->names, path.name);
    open.span.path = pw_names_path(replay->names, path);
    open.span.thread = number;
    open.span.overlaps = false;
    open.span.begin_ns = thread->latest_ns;
    if (note->kind == PW_NOTE_TASK)
        open.span.task = (uint64_t)note->integer;
    if (note->kind == PW_NOTE_ITERATION) {
        open.span.has_iteration = true;
        open.span.iteration = note->integer;
    }
    return open;
}

static void take_boundary(pw_replay *replay, uint32_t number, const pw_note *note)
{
    thread_state *thread = &replay->threads.items[number];
    if (replay->sink.count_total > 0)
        take_reading(replay, thread, (const uint64_t *)(note + 1));
    if (note->kind == PW_NOTE_TASK_END) {
        end_task(replay, thread, note->integer != 0);
    } else if (note->kind == PW_NOTE_TASK) {
        thread->task = begin_span(replay, number, note, name_of(replay, note), NULL);
        thread->in_task = true;
        thread->task_counts.count = 0;
        append_counts(&thread->task_counts, &thread->latest_counts);
    } else if (note->kind == PW_NOTE_END) {
        end_lost_regions(replay, thread, note->depth + 1U);
        end_outer_region(replay, thread, note->depth - (unsigned)note->integer);
    } else if (note->kind != PW_NOTE_TRIAL && note->depth < PW_NOTE_DEPTH_LIMIT) {
        end_lost_regions(replay, thread, note->depth);
        pw_array_push(&thread->regions,
                      begin_span(replay, number, note, name_of(replay, note), innermost(thread)));
        append_counts(&thread->region_counts, &thread->latest_counts);
    }
}

static pw_datum datum_of(pw_replay *replay, const pw_note *note)
{
    pw_datum datum = {.key = name_of(replay, note),
                      .kind = note->kind & ~PW_NOTE_OF_REGION,
                      .integer = note->integer};
    if (datum.kind == PW_NOTE_TEXT)
        datum.integer = intern_characters(replay, note, note->name_bytes, pw_note_text_bytes(note));
    return datum;
}

static void take_region_metadata(pw_replay *replay, thread_state *thread, const pw_note *note)
{
    pw_datum datum = datum_of(replay, note);
    if (!thread->regions.count || pw_array_last(&thread->regions).depth + 1 != note->depth ||
        datum.kind < PW_NOTE_INTEGER || datum.kind > PW_NOTE_TEXT)
        return;
    uint32_t *own = &pw_array_last(&thread->regions).span.own_metadata;
    size_t count = 0;
    const pw_datum *known = *own ? pw_names_metadata(replay->names, *own - 1, &count) : NULL;
    *own = 1 + pw_metadata_with(replay->names, known, count, &datum, 1);
}

static void take_metadata(pw_replay *replay, uint32_t number, const pw_note *note)
{
    pw_datum datum = datum_of(replay, note);
    pw_span when = {.thread = number, .end_ns = replay->threads.items[number].latest_ns};
    pw_array_push(&replay->queue,
                  (happening){.span = when, .change = datum, .order = replay->next_order++});
    replay->order_matters = true;
}

void pw_replay_note(pw_replay *replay, uint32_t thread, const pw_note *note, int64_t time_ns)
{
    thread_state *state = &replay->threads.items[thread];
    state->latest_ns = PW_MAX(state->latest_ns, time_ns);
    state->pause_phase = note->pause_phase;
    if (pw_note_is_boundary(note->kind)) {
        if (note->count_total == replay->sink.count_total)
            take_boundary(replay, thread, note);
    } else if (note->kind == PW_NOTE_STRAY_END) {
        replay->stray_ends++;
    } else if (note->kind == PW_NOTE_COROUTINE) {
        state->coroutine = note->integer;
    } else if (note->kind == PW_NOTE_COUNTER) {
        uint32_t name = name_of(replay, note);
        if (replay->sink.counter && note->pause_phase % 2 == 0)
            replay->sink.counter(replay->sink.context, thread, name, state->latest_ns, note->real);
    } else if (note->kind >= PW_NOTE_INTEGER && note->kind <= PW_NOTE_CLEAR) {
        take_metadata(replay, thread, note);
    } else if (note->kind & PW_NOTE_OF_REGION) {
        take_region_metadata(replay, state, note);
    }
}

void pw_replay_wait(pw_replay *replay, uint32_t thread, const pw_note *note, int64_t begin_ns,
                    int64_t end_ns)
{
    thread_state *state = &replay->threads.items[thread];
    const open_span *region = innermost(state);
    if (!region)
        return;
    state->latest_ns = PW_MAX(state->latest_ns, begin_ns);
    state->pause_phase = note->pause_phase;
    uint32_t name = pw_intern(&replay->names->texts, "[waiting for the recorder]");
    open_span wait = begin_span(replay, thread, note, name, region);
    state->latest_ns = PW_MAX(state->latest_ns, end_ns);
    queue_span(replay, state, wait, &state->latest_counts, true);
}

static int compare_happenings(const void *left, const void *right)
{
    const happening *a = left;
    const happening *b = right;
    int by_time = PW_COMPARE(a->span.end_ns, b->span.end_ns);
    return by_time ? by_time : PW_COMPARE(a->order, b->order);
}

static void add_own_metadata(pw_annotation_names *names, pw_span *span)
{
    size_t shared_count = 0;
    size_t own_count = 0;
    const pw_datum *shared = pw_names_metadata(names, span->metadata, &shared_count);
    const pw_datum *own = pw_names_metadata(names, span->own_metadata - 1, &own_count);
    span->metadata = shared_count ? pw_metadata_with(names, shared, shared_count, own, own_count)
                                  : span->own_metadata - 1;
}

static void pass_on(pw_replay *replay, happening *next)
{
    const pw_replay_sink *sink = &replay->sink;
    thread_state *thread = &replay->threads.items[next->span.thread];
    pw_metadata_scope *process = &replay->processes.items[thread->process];
    if (next->change.kind) {
        pw_metadata_change(process, &thread->metadata, next->change);
        if (sink->metadata)
            sink->metadata(sink->context, next->span.thread, next->change);
    } else if (sink->span) {
        next->span.metadata = pw_metadata_in_effect(replay->names, process, &thread->metadata);
        if (next->span.own_metadata)
            add_own_metadata(replay->names, &next->span);
        sink->span(sink->context, &next->span,
                   sink->count_total ? replay->queue_counts.items + next->counts_at : NULL);
    }
}

void pw_replay_flush(pw_replay *replay, int64_t until_ns)
{
    if (replay->order_matters)
        pw_array_sort(&replay->queue, compare_happenings);
    replay->order_matters = false;
    size_t kept = 0;
    PW_EACH (next, &replay->queue) {
        if (next->span.end_ns <= until_ns) {
            pass_on(replay, next);
        } else {
            replay->order_matters |= next->change.kind || !next->span.finished;
            replay->queue.items[kept++] = *next;
        }
    }
    replay->queue.count = kept;
    if (kept == 0)
        replay->queue_counts.count = 0;
}

void pw_replay_end_thread(pw_replay *replay, uint32_t thread, int64_t time_ns)
{
    thread_state *state = &replay->threads.items[thread];
    state->latest_ns = PW_MAX(state->latest_ns, time_ns);
    if (state->regions.count && replay->left_open == 0)
        replay->first_left_open = pw_array_last(&state->regions).span.path;
    replay->left_open += state->regions.count;
    end_lost_regions(replay, state, 0);
    if (state->in_task)
        end_task(replay, state, false);
}

void pw_replay_finish(pw_replay *replay, int64_t time_ns, bool warn)
{
    for (uint32_t thread = 0; thread < replay->threads.count; thread++)
        pw_replay_end_thread(replay, thread, time_ns);
    pw_replay_flush(replay, INT64_MAX);
    if (warn && replay->left_open) {
        char *path = pw_names_path_text(replay->names, replay->first_left_open);
        pw_warn("%zu of the program's regions never ended, among them '%s'; they are kept, "
                "marked unfinished",
                replay->left_open, path);
        free(path);
    }
    if (warn && replay->has_cut_text)
        pw_warn("the program's names and texts were cut to %d bytes", PW_NOTE_TEXT_LIMIT);
    if (warn && replay->stray_ends)
        pw_warn("%zu calls ended a region when none was open in their thread; a region must end "
                "once, in the thread that began it",
                replay->stray_ends);
}
