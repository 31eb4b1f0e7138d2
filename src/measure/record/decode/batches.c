/* Reads batches. Rings are emptied one after another, so a record may arrive a round before a
 * definition that another thread made earlier. Each batch's definitions are therefore read at
 * once, and the rest of it only after the next batch's definitions and captured stacks, or later
 * still if a JIT compiler's are expected. */
#include "base/system/parallel.h"
#include "inject/agent/api.h"
#include "measure/record/decode/autograd.h"
#include "measure/record/decode/jit.h"
#include "measure/record/decode/openmp.h"
#include "measure/record/hot_code.h"
#include "measure/record/waits/states.h"

/* Naming the first stacks takes a CPU for a tenth of a second or more, which a short program feels
 * if it needs that CPU or shares a core with it. So that waits this long. */
#define QUIET_START_NS UINT64_C(800000000)
#define LONG_QUIET_START_NS UINT64_C(3000000000) /* for a program that uses every CPU */
#define SPARE_CPUS 0.75

enum {
    FAMILY_MASK = 0xff00
};

static const size_t fixed_sizes[PW_RECORD_NOTICE + 1] = {
    [PW_RECORD_PROCESS] = sizeof(pw_process_record),
    [PW_RECORD_THREAD] = sizeof(pw_thread_record),
    [PW_RECORD_MODULE] = sizeof(pw_module_record),
    [PW_RECORD_CODE] = sizeof(pw_code_record),
    [PW_RECORD_JIT_RUNTIME] = sizeof(pw_jit_runtime_record),
    [PW_RECORD_JIT_CODE] = sizeof(pw_jit_record),
    [PW_RECORD_SAMPLE] = sizeof(pw_stack_record),
    [PW_RECORD_CAPTURE] = sizeof(pw_stack_record),
    [PW_RECORD_CPU_TIME] = sizeof(pw_cpu_time_record),
    [PW_RECORD_LAUNCH] = sizeof(pw_launch_record),
    [PW_RECORD_RESIDENT] = sizeof(pw_resident_record),
    [PW_RECORD_PAUSE] = sizeof(pw_pause_record),
};

static bool is_whole(const pw_record_header *header)
{
    return header->type >= PW_COUNT_OF(fixed_sizes) || header->size >= fixed_sizes[header->type];
}

static pw_stream_state *stream_of(pw_recording *recording, const pw_segment *segment)
{
    if (segment->stream == 0)
        return &recording->outside_stream;
    bool is_new;
    uint64_t *index = pw_map_slot(&recording->streams_by_number, segment->stream, &is_new);
    if (is_new) {
        while (*index < recording->streams.count && recording->streams.items[*index])
            ++*index;
        pw_array_resize(&recording->streams, PW_MAX(recording->streams.count, *index + 1));
        pw_stream_state *stream = PW_NEW(pw_stream_state, 1);
        stream->thread =
            pw_thread_in(recording, pw_image_of(recording, &segment->owner), segment->owner.tid);
        recording->streams.items[*index] = stream;
    }
    return recording->streams.items[*index];
}

static void free_stream(pw_stream_state *stream)
{
    pw_array_free(&stream->stack.levels);
    pw_buffer_free(&stream->pieces);
}

static void close_stream(pw_recording *recording, uint32_t number)
{
    pw_stream_state **place =
        &recording->streams.items[pw_map_get(&recording->streams_by_number, number, 0)];
    free_stream(*place);
    free(*place);
    *place = NULL;
    pw_map_remove(&recording->streams_by_number, number);
}

static bool is_in_generated_code(const pw_record_header *sample)
{
    const pw_code_location *end = (const void *)((const char *)(sample + 1) + sample->size);
    bool has_frames = sample->size >= sizeof(pw_stack_record) + sizeof *end;
    return has_frames && sample->size % sizeof end->owner == 0 && end[-1].owner == 0;
}

/* Other sources' records can come in floods, or refer to what ends with their process. */
static bool can_wait(uint16_t type)
{
    return type < PW_RECORD_FIRST_OF_SOURCES || (type & FAMILY_MASK) == PW_FAMILY_HEAP ||
           (type & FAMILY_MASK) == PW_FAMILY_WAITS;
}

static void read_definitions(pw_recording *recording, const pw_segment *segment)
{
    stream_of(recording, segment); /* so that programs are known in the order of their starts */
    size_t offset = 0;
    for (const pw_record_header *header; (header = pw_segment_next_record(segment, &offset));) {
        const void *payload = header + 1;
        recording->must_keep_up |= !can_wait(header->type);
        recording->has_kernel_stacks |= header->type == PW_RECORD_KERNEL_STACK;
        recording->samples_received += header->type == PW_RECORD_SAMPLE;
        if (header->type >= PW_RECORD_FIRST_OF_SOURCES)
            continue;
        if (!is_whole(header))
            recording->tally.damaged++;
        else if (header->type == PW_RECORD_SAMPLE || header->type == PW_RECORD_CAPTURE)
            recording->must_keep_up |= is_in_generated_code(header) && !pw_jit_delay_ns(recording);
        else if (header->type == PW_RECORD_MODULE)
            pw_define_module(recording, &segment->owner, payload, header->size);
        else if (header->type == PW_RECORD_CODE)
            pw_define_code(recording, payload, header->size);
        else if (header->type == PW_RECORD_JIT_RUNTIME)
            pw_define_jit_runtime(recording, segment->owner.pid, payload);
        else if (header->type == PW_RECORD_JIT_CODE)
            pw_define_jit_code(recording, segment->owner.pid, payload, header->size);
    }
    recording->tally.damaged += offset != segment->size;
}

static void read_captures(pw_recording *recording, const pw_segment *segment)
{
    size_t offset = 0;
    for (const pw_record_header *header; (header = pw_segment_next_record(segment, &offset));)
        if (header->type == PW_RECORD_CAPTURE && is_whole(header))
            pw_define_capture(recording, pw_image_of(recording, &segment->owner),
                              &stream_of(recording, segment)->stack, (const void *)(header + 1),
                              header->size);
}

/* A thread that is seen from outside belongs to whichever program its process runs by now. */
static pw_thread_state *thread_of(pw_recording *recording, const pw_segment *segment,
                                  const pw_stream_state *stream)
{
    return stream->thread ? stream->thread
                          : pw_thread_in(recording, pw_image_of(recording, &segment->owner),
                                         segment->owner.tid);
}

static void read_process(pw_recording *recording, const pw_segment *segment,
                         const pw_stream_state *stream, const pw_process_record *record)
{
    pw_begin_image(recording, &segment->owner, record);
    uint64_t pid = (uint64_t)segment->owner.pid;
    uint64_t before_ns = pw_map_get(&recording->cpu_ns_at_exec, pid, 0);
    pw_map_remove(&recording->cpu_ns_at_exec, pid);
    if (!stream->thread || record->forked)
        return;
    recording->tally.programs_with_agent++;
    bool is_sampled = !record->declined && !record->paused && recording->plan.event.is_clock &&
                      recording->plan.agent_sampler != PW_SAMPLER_NONE;
    if (is_sampled && record->cpu_ns > before_ns &&
        pw_plan_covers(&recording->plan, record->time_ns))
        pw_add_gap(recording, stream->thread, PW_GAP_LOADING, record->time_ns,
                   record->cpu_ns - before_ns);
}

static void read_thread(pw_recording *recording, const pw_segment *segment, pw_thread_state *thread,
                        const pw_thread_record *record)
{
    bool is_first = thread->name[0] == '\0';
    if (is_first && segment->stream != 0 && record->sampler != recording->plan.agent_sampler)
        recording->tally.threads_on_timer +=
            record->sampler == PW_SAMPLER_TIMER && !record->chose_timer;
    if (record->sampler == PW_SAMPLER_TIMER && record->routine != 0)
        pw_join_crew(recording, thread, record->routine);
    pw_name_thread(recording, thread, record->name);
}

static void read_cpu_time(pw_recording *recording, const pw_thread_state *sender,
                          const pw_cpu_time_record *record)
{
    pw_gap_kind kind = record->flags & PW_STACK_UNSAMPLED ? PW_GAP_UNSAMPLED : PW_GAP_KERNEL;
    if (kind == PW_GAP_UNSAMPLED && pw_is_paused_at(sender->image, record->time_ns))
        return;
    pw_thread_state *thread = pw_thread_in(recording, sender->image, record->tid);
    pw_add_skipped_time(recording, thread, record->time_ns, record->skipped_ns);
    if (thread->crew && kind != PW_GAP_UNSAMPLED)
        pw_add_crew_time(recording, thread, record->time_ns, record->cpu_ns);
    else
        pw_add_gap(recording, thread, kind, record->time_ns, record->cpu_ns);
}

/* A worker's stack hangs under the code that it works for. */
static pw_id place_sample(pw_recording *recording, pw_thread_state *thread,
                          const pw_last_stack *stack, uint64_t time_ns, pw_id context)
{
    const pw_autograd_event event = {&(pw_origin){.process = thread->image->id},
                                     pw_recording_monotonic_to_ns(recording, time_ns),
                                     stack->levels.items, stack->levels.count};
    pw_id placed = pw_autograd_place(recording, &event);
    return placed ? placed : pw_openmp_place_sample(recording, thread, stack, time_ns, context);
}

static void read_sampler_record(pw_recording *recording, const pw_segment *segment,
                                pw_stream_state *stream, const pw_record_header *header)
{
    const void *payload = header + 1;
    if (header->type == PW_RECORD_NOTICE) {
        pw_recording_warn(recording, "%.*s", (int)header->size, (const char *)payload);
        return;
    }
    if (header->type == PW_RECORD_PROCESS) {
        read_process(recording, segment, stream, payload);
        return;
    }
    if (header->type == PW_RECORD_RESIDENT) {
        pw_note_resident_memory(recording, segment->owner.pid, payload);
        return;
    }
    pw_thread_state *thread = thread_of(recording, segment, stream);
    if (header->type == PW_RECORD_SAMPLE) {
        const pw_stack_record *sample = payload;
        if (segment->stream == 0 && pw_is_paused_at(thread->image, sample->time_ns)) {
            thread->kernel.has_fresh_stacks = false;
            return;
        }
        pw_id context =
            pw_decode_stack(recording, thread->image, &stream->stack, sample, header->size);
        context = place_sample(recording, thread, &stream->stack, sample->time_ns, context);
        if (sample->flags & PW_STACK_BLOCKED) {
            pw_states_add_glimpsed_stack(recording, thread, &stream->stack, context);
            return;
        }
        thread->openmp =
            pw_openmp_state_of(recording, stream->stack.levels.items, stream->stack.levels.count);
        pw_add_sample(recording, thread, sample,
                      pw_openmp_mark_wait(recording, thread->openmp, context));
        pw_hot_code_add_sample(recording, thread, sample, &stream->stack);
    } else if (header->type == PW_RECORD_KERNEL_STACK) {
        pw_add_kernel_stack(recording, thread, payload, header->size / sizeof(uint64_t));
    } else if (header->type == PW_RECORD_THREAD) {
        read_thread(recording, segment, thread, payload);
    } else if (header->type == PW_RECORD_OWN_THREAD_NAME) {
        pw_give_thread_own_name(recording, thread, payload, header->size);
    } else if (header->type == PW_RECORD_CPU_TIME) {
        read_cpu_time(recording, thread, payload);
    } else if (header->type == PW_RECORD_PAUSE) {
        pw_array_push(&thread->image->pauses, *(const pw_pause_record *)payload);
        recording->tally.was_paused = true;
    } else if (header->type == PW_RECORD_LAUNCH) {
        const pw_launch_record *launch = payload;
        if (launch->cpu_ns != 0)
            pw_map_put(&recording->cpu_ns_at_exec, (uint64_t)launch->pid, launch->cpu_ns);
    }
}

static void deliver(pw_recording *recording, pw_thread_state *thread, uint16_t type,
                    const void *payload, size_t size)
{
    PW_EACH (running, &recording->sources) {
        if (running->source->family == (type & FAMILY_MASK) && running->source->record)
            running->source->record(running->state, pw_origin_of(recording, thread), type, payload,
                                    size);
    }
}

static void read_source_record(pw_recording *recording, pw_stream_state *stream,
                               const pw_record_header *header)
{
    if (header->flags == 0) {
        deliver(recording, stream->thread, header->type, header + 1, header->size);
        return;
    }
    if ((header->flags & PW_RECORD_CONTINUED) == 0)
        stream->pieces.size = 0;
    pw_buffer_add(&stream->pieces, header + 1, header->size);
    if ((header->flags & PW_RECORD_CONTINUES) == 0) {
        deliver(recording, stream->thread, header->type, stream->pieces.bytes, stream->pieces.size);
        pw_buffer_free(&stream->pieces);
    }
}

/* Waits are seen from the moment of an exec, before any sampler has announced the program. */
static bool is_premature(const pw_recording *recording, const pw_segment *segment,
                         const pw_record_header *header)
{
    bool is_of_wait = (header->type & FAMILY_MASK) == PW_FAMILY_WAITS ||
                      header->type == PW_RECORD_SAMPLE || header->type == PW_RECORD_THREAD;
    return recording->plan.wall && is_of_wait && segment->owner.image == 0 &&
           !pw_map_find(&recording->images_by_pid, (uint64_t)segment->owner.pid);
}

static void read_events(pw_recording *recording, const pw_segment *segment)
{
    pw_stream_state *stream = stream_of(recording, segment);
    size_t offset = 0;
    recording->tally.dropped[segment->kind % PW_RING_KINDS] += segment->dropped;
    for (const pw_record_header *header; (header = pw_segment_next_record(segment, &offset));) {
        if (is_premature(recording, segment, header))
            continue;
        if ((header->type & FAMILY_MASK) == PW_FAMILY_WAITS)
            pw_states_read(recording, thread_of(recording, segment, stream), header);
        else if (header->type >= PW_RECORD_FIRST_OF_SOURCES)
            read_source_record(recording, stream, header);
        else if (is_whole(header) && header->type != PW_RECORD_MODULE)
            read_sampler_record(recording, segment, stream, header);
    }
    if (segment->is_last)
        close_stream(recording, segment->stream);
}

static void read_segments(pw_recording *recording, const pw_batch *batch,
                          void (*read)(pw_recording *recording, const pw_segment *segment))
{
    size_t offset = 0;
    for (const pw_segment *segment; (segment = pw_batch_next_segment(batch, &offset));)
        read(recording, segment);
}

static void need_captures(pw_recording *recording, pw_batch *batch)
{
    if (!batch || batch->has_read_captures)
        return;
    read_segments(recording, batch, read_captures);
    batch->has_read_captures = true;
}

static void read_oldest_batch(pw_recording *recording)
{
    pw_batch *oldest = recording->held_batch;
    need_captures(recording, oldest);
    need_captures(recording, oldest->next);
    read_segments(recording, oldest, read_events);
    PW_EACH (running, &recording->sources)
        if (running->source->end_round)
            running->source->end_round(running->state);
    pw_states_settle(recording, recording->held_batch->anchor.monotonic_ns);
    recording->held_batch = oldest->next;
    pw_batch_destroy(oldest);
}

static void load_sampled_modules(pw_recording *recording, const pw_segment *segment)
{
    size_t offset = 0;
    for (const pw_record_header *header; (header = pw_segment_next_record(segment, &offset));)
        if (header->type == PW_RECORD_SAMPLE && is_whole(header))
            pw_load_modules_of(recording, (const void *)(header + 1), header->size);
}

static void load_symbols(size_t part, void *data)
{
    pw_recording *recording = data;
    if (part == 0)
        pw_symbol_list_load_kernel(&recording->kernel_symbols, NULL, 0);
    else
        for (const pw_batch *batch = recording->held_batch; batch; batch = batch->next)
            read_segments(recording, batch, load_sampled_modules);
}

static uint64_t quiet_start_ns(const pw_recording *recording, uint64_t now_ns)
{
    double busy_cpus = (double)(recording->samples_received * recording->plan.event.period) /
                       (double)(now_ns - recording->start_ns);
    bool has_spare_cpu =
        !recording->plan.event.is_clock || busy_cpus + SPARE_CPUS < (double)pw_cpu_count();
    return has_spare_cpu ? QUIET_START_NS : LONG_QUIET_START_NS;
}

void pw_decode_batch(pw_recording *recording, pw_batch *batch)
{
    uint64_t due_ns = UINT64_MAX;
    if (batch) {
        pw_tick_scale_add(&recording->ticks, batch->anchor);
        read_segments(recording, batch, read_definitions);
        pw_batch **end = &recording->held_batch;
        while (*end)
            end = &(*end)->next;
        batch->next = NULL;
        *end = batch;
        due_ns = batch->anchor.monotonic_ns - pw_jit_delay_ns(recording);
        if (!recording->must_keep_up &&
            due_ns < recording->start_ns + quiet_start_ns(recording, batch->anchor.monotonic_ns))
            due_ns = 0;
    } else if (recording->has_kernel_stacks && !recording->has_kernel_symbols) {
        /* After a short program the user waits for both parts, of a tenth of a second each. */
        pw_for_each_in_parallel(2, load_symbols, recording);
        recording->has_kernel_symbols = true;
    }
    pw_jit_follow_files(recording);
    while (recording->held_batch != batch && recording->held_batch->anchor.monotonic_ns <= due_ns)
        read_oldest_batch(recording);
    if (!batch) {
        pw_jit_warn_of_unnamed_code(recording);
        pw_states_settle(recording, UINT64_MAX);
    }
}

void pw_decode_free(pw_recording *recording)
{
    PW_EACH (stream, &recording->streams) {
        if (*stream)
            free_stream(*stream);
        free(*stream);
    }
    free_stream(&recording->outside_stream);
    pw_threads_free(recording);
    pw_array_free(&recording->streams);
    pw_array_free(&recording->owners);
    pw_array_free(&recording->captures);
    pw_map_free(&recording->streams_by_number);
    pw_map_free(&recording->owners_by_identity);
    pw_map_free(&recording->captures_by_id);
    pw_openmp_regions_free(recording->openmp_regions);
    pw_symbol_list_free(&recording->kernel_symbols);
    pw_hot_code_destroy(recording->hot_code);
    pw_jit_free(recording->jit);
    pw_autograd_free(recording->autograd);
    pw_map_free(&recording->crews);
    pw_map_free(&recording->cpu_ns_at_exec);
    pw_arena_free(&recording->storage);
}
