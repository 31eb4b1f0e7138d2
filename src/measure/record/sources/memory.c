/* The recorder's source for `record --memory`: it preloads the heap sampler, and gives each
 * process's records to a ledger. */
#include "base/containers/array.h"
#include "base/containers/map.h"
#include "measure/record/source.h"
#include "measure/record/sources/memory/ledger.h"

typedef struct memory_source {
    pw_recording *recording;
    PW_ARRAY(pw_heap_ledger *) ledgers; /* by process */
    pw_map contexts_by_stack;
    bool has_records;
} memory_source;

static bool start(pw_recording *recording, void **result, pw_error *error)
{
    if (!pw_recording_options(recording)->memory)
        return true;
    if (!pw_recording_preload_first(recording, "heap.so", error))
        return false;
    memory_source *state = PW_NEW(memory_source, 1);
    state->recording = recording;
    *result = state;
    return true;
}

static pw_id context_of(memory_source *state, uint64_t stack_id)
{
    uint64_t *context = pw_map_slot(&state->contexts_by_stack, stack_id, NULL);
    if (*context == 0)
        *context = pw_recording_script_context(state->recording, stack_id);
    return (pw_id)*context;
}

static void record(void *context, const pw_origin *origin, uint16_t type, const void *payload,
                   size_t size)
{
    memory_source *state = context;
    const pw_heap_record *sent = payload;
    bool allocates = type != PW_HEAP_FREE && type != PW_HEAP_UNMAP;
    if (!state || size != sizeof *sent || type > PW_HEAP_REMAP || (allocates && sent->size == 0))
        return;
    pw_array_resize(&state->ledgers, PW_MAX(state->ledgers.count, (size_t)origin->process + 1));
    pw_heap_ledger **ledger = &state->ledgers.items[origin->process];
    if (!*ledger)
        *ledger = pw_heap_ledger_create(
            pw_recording_writer(state->recording),
            pw_recording_add_process_counter(state->recording, origin, "Heap", "bytes"));
    pw_heap_event event = {.type = type,
                           .sequence = sent->sequence,
                           .time_ns = pw_recording_monotonic_to_ns(state->recording, sent->time_ns),
                           .address = sent->address,
                           .size = sent->size,
                           .weight = sent->weight,
                           .context = allocates ? context_of(state, sent->stack_id) : 0,
                           .thread = origin->thread};
    pw_heap_ledger_add(*ledger, &event);
    state->has_records = true;
}

static void end_round(void *context)
{
    memory_source *state = context;
    for (size_t i = 0; state && i < state->ledgers.count; i++)
        if (state->ledgers.items[i])
            pw_heap_ledger_end_round(state->ledgers.items[i]);
}

static void finish(void *context)
{
    memory_source *state = context;
    if (!state)
        return;
    pw_writer *writer = pw_recording_writer(state->recording);
    pw_writer_default_metric(writer, pw_declare_heap_metrics(writer));
    if (!state->has_records && pw_recording_has_ended(state->recording))
        pw_recording_warn(
            state->recording,
            "no allocations were seen; --memory does not see those of static programs, Go or musl, "
            "or of programs that check for leaks or may install a seccomp filter without libc");
    PW_EACH (ledger, &state->ledgers)
        if (*ledger)
            pw_heap_ledger_finish(*ledger);
    pw_array_free(&state->ledgers);
    pw_map_free(&state->contexts_by_stack);
    free(state);
}

const pw_source pw_source_memory = {.family = PW_FAMILY_HEAP,
                                    .start = start,
                                    .record = record,
                                    .end_round = end_round,
                                    .finish = finish};
