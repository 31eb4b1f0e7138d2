/* Turns each Chrome trace event into what it means: a slice, a counter's value, a name. */
#include <strings.h>

#include "base/containers/hash.h"
#include "base/text/strings.h"
#include "run/formats/import/chrome/chrome.h"

enum {
    NANOSECOND_DIGITS = 3
};

/* What PyTorch's profiler means by a category. */
typedef struct category {
    const char *name;
    pw_function_kind kind;
    pw_slice_role role; /* PW_ROLE_ASYNC: shown on a track of its own, and added to no metric */
    bool launches;
} category;

static const category plain_category = {"", PW_FUNCTION_SLICE, PW_ROLE_CALL};
static const category launch_category = {"", PW_FUNCTION_SLICE, PW_ROLE_CALL, true};
static const category kernel_category = {"", PW_FUNCTION_GPU_KERNEL, PW_ROLE_KERNEL};
static const category transfer_category = {"", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER};
static const category wait_category = {"waits", PW_FUNCTION_SLICE, PW_ROLE_ASYNC};
/* Clang's -ftime-trace ends with a slice for each name, as long as all of that name together. */
static const category clang_totals = {"totals", PW_FUNCTION_SLICE, PW_ROLE_ASYNC};
static const category kineto_categories[] = {
    {"kernel", PW_FUNCTION_GPU_KERNEL, PW_ROLE_KERNEL},
    {"mtia_ccp_events", PW_FUNCTION_GPU_KERNEL, PW_ROLE_KERNEL},
    {"gpu_memcpy", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"gpu_memset", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"memcpy", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"memset", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"cuda_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"cuda_driver", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"xpu_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"xpu_driver", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"mtia_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"mlu_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"gcu_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"gcu_driver", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"musa_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"glow_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"privateuse1_runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"privateuse1_driver", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"mlu_memcpy", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"mlu_memset", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"gcu_memcpy", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"gcu_memset", PW_FUNCTION_GPU_TRANSFER, PW_ROLE_TRANSFER},
    {"mlu_user_annotation", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"gcu_user_annotation", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"mtia_insight", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"xpu_sync", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"gcu_sync", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"runtime", PW_FUNCTION_SLICE, PW_ROLE_CALL, true},
    {"user_annotation", PW_FUNCTION_REGION, PW_ROLE_CALL},
    {"python_function", PW_FUNCTION_PYTHON, PW_ROLE_CALL},
    {"gpu_user_annotation", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"cuda_sync", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"cuda_event", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"cuda_profiler_range", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"overhead", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
    {"Trace", PW_FUNCTION_SLICE, PW_ROLE_ASYNC},
};

static bool has_kineto_arguments(const pw_chrome_reader *reader)
{
    return pw_chrome_argument_value(reader, "correlation").length > 0 ||
           pw_chrome_argument_value(reader, "External id").length > 0 ||
           pw_chrome_argument_value(reader, "stream").length > 0 ||
           pw_chrome_argument_value(reader, "Op count").length > 0;
}

static bool name_starts_with(const pw_chrome_reader *reader, const char *prefix)
{
    const pw_json_span *name = &reader->event.fields->name;
    return name->length >= strlen(prefix) && memcmp(name->text, prefix, strlen(prefix)) == 0;
}

static bool may_launch(const pw_json_span *call)
{
    static const char *const parts[] = {"Launch", "Memcpy", "Memset", "dispatch", "async_copy"};
    for (size_t i = 0; call->length > 0 && i < PW_COUNT_OF(parts); i++)
        if (memmem(call->text, call->length, parts[i], strlen(parts[i])))
            return true;
    return false;
}

/* rocprof writes no categories. It gives each GPU a process, and the copies another. */
static const category *rocprof_category(pw_chrome_reader *reader)
{
    const char *process = pw_describe_process(reader->import, reader->event.pid)->name;
    if (pw_starts_with(process, "COPY"))
        return &transfer_category;
    if (!pw_starts_with(process, "GPU"))
        return may_launch(&reader->event.fields->name) ? &launch_category : &plain_category;
    if (name_starts_with(reader, "CopyHostTo") || name_starts_with(reader, "CopyDeviceTo") ||
        name_starts_with(reader, "FillBuffer"))
        return &transfer_category;
    bool waits =
        pw_json_is(&reader->event.fields->name, "Marker") || name_starts_with(reader, "<barrier");
    return waits ? &wait_category : &kernel_category;
}

/* Its position in `kineto_categories`, from 1, or 0. */
static size_t find_kineto_category(const pw_json_span *name)
{
    for (size_t index = 0; index < PW_COUNT_OF(kineto_categories); index++)
        if (strlen(kineto_categories[index].name) == name->length &&
            strncasecmp(kineto_categories[index].name, name->text, name->length) == 0)
            return index + 1;
    return 0;
}

static const category *find_category(pw_chrome_reader *reader)
{
    if (reader->from_rocprof)
        return rocprof_category(reader);
    if (reader->event.fields->category.length == 0) {
        bool is_total = reader->event.fields->argument_count > 0 &&
                        pw_chrome_argument_value(reader, "avg ms").length > 0;
        return is_total ? &clang_totals : &plain_category;
    }
    const pw_json_span *name = &reader->event.fields->category;
    bool added = false;
    uint64_t *position = pw_map_slot(&reader->categories, pw_json_padded_hash(name, 0), &added);
    if (added)
        *position = find_kineto_category(name);
    if (!*position)
        return &plain_category;
    reader->from_kineto = reader->from_kineto || has_kineto_arguments(reader);
    return reader->from_kineto ? &kineto_categories[*position - 1] : &plain_category;
}

static const char *keep_text(pw_chrome_reader *reader, const pw_json_span *span)
{
    return pw_arena_strdup(&reader->import->storage, pw_chrome_text(reader, span));
}

/* Where a pid or tid is itself a name, it names its process or thread until an event does. */
static void apply_named_ids(pw_chrome_reader *reader, int64_t tid)
{
    const pw_chrome_event *event = &reader->event;
    pw_process *process = pw_describe_process(reader->import, event->pid);
    if (event->pid < 0 && event->fields->pid.kind == PW_JSON_STRING &&
        strncmp(process->name, "process -", 9) == 0)
        process->name = keep_text(reader, &event->fields->pid);
    pw_thread *thread = pw_describe_thread(reader->import, event->pid, tid);
    if (event->fields->tid.kind == PW_JSON_STRING && strncmp(thread->name, "thread -", 8) == 0)
        thread->name = keep_text(reader, &event->fields->tid);
}

static __attribute__((noinline)) pw_id find_track(pw_chrome_reader *reader, int64_t tid,
                                                  pw_slice_role role)
{
    const int64_t key[] = {reader->event.pid, tid, role};
    uint64_t *track = pw_map_slot(&reader->tracks, pw_hash_bytes(key, sizeof key), NULL);
    if (!*track) {
        apply_named_ids(reader, tid);
        *track = pw_import_role_track(reader->import, reader->event.pid, tid, role);
    }
    return (pw_id)*track;
}

inline pw_id pw_chrome_track(pw_chrome_reader *reader, int64_t tid, pw_slice_role role)
{
    int64_t pid = reader->event.pid;
    uint64_t place = ((uint64_t)pid * 61 + (uint64_t)tid + (uint64_t)role * 37);
    pw_chrome_recent_track *recent = &reader->recent_tracks[place % PW_CHROME_RECENT_TRACKS];
    if (!recent->track || recent->pid != pid || recent->tid != tid || recent->role != role)
        *recent = (pw_chrome_recent_track){pid, tid, role, find_track(reader, tid, role)};
    return recent->track;
}

pw_id pw_chrome_frame(pw_chrome_reader *reader, const pw_json_span *name, pw_function_kind kind)
{
    uint64_t *frame = pw_map_slot(&reader->frames, pw_json_padded_hash(name, kind + 1), NULL);
    if (!*frame)
        *frame =
            pw_writer_named_frame(reader->import->writer, kind,
                                  name->length ? pw_chrome_text(reader, name) : PW_UNKNOWN_NAME);
    return (pw_id)*frame;
}

static pw_id category_track(pw_chrome_reader *reader, const category *meaning)
{
    const pw_chrome_event *event = &reader->event;
    reader->has_calls = reader->has_calls || meaning->role == PW_ROLE_CALL;
    if (meaning->role != PW_ROLE_ASYNC)
        return pw_chrome_track(reader, event->tid, meaning->role);
    apply_named_ids(reader, event->tid);
    pw_id thread = pw_import_thread_id(reader->import, event->pid, event->tid);
    return pw_import_track(reader->import, &(pw_track){thread, PW_TRACK_SPANS, meaning->name});
}

static void add_flow_point(pw_chrome_reader *reader, uint64_t id, pw_id track, char phase)
{
    pw_flow_step step = phase == 's' ? PW_FLOW_START : phase == 't' ? PW_FLOW_PASS : PW_FLOW_END;
    pw_flows_add(&reader->flow_points, reader->import, id,
                 (pw_flow_point){reader->event.time_ns, track, step});
}

static void bind_flows(pw_chrome_reader *reader, pw_id track)
{
    if (reader->event.fields->other_count == 0)
        return;
    pw_json_span bind_id = pw_chrome_other_value(reader, "bind_id");
    pw_json_span flow_in = pw_chrome_other_value(reader, "flow_in");
    pw_json_span flow_out = pw_chrome_other_value(reader, "flow_out");
    bool arrives = pw_json_is(&flow_in, "true");
    bool leaves = pw_json_is(&flow_out, "true");
    if (bind_id.length == 0 || (!arrives && !leaves))
        return;
    uint64_t id = pw_hash_bytes(bind_id.text, bind_id.length);
    add_flow_point(reader, id, track, !arrives ? 's' : leaves ? 't' : 'f');
}

static bool fail_number(const char *key, const pw_json_span *span, pw_error *error)
{
    return pw_fail(error, PW_ERROR_INPUT,
                   "\"%s\" is '%.*s'; it should be a number of microseconds below 9e15", key,
                   (int)PW_MIN(span->length, 40), span->text);
}

PW_JSON_INLINE bool read_time(const pw_json_span *span, int64_t *time_ns)
{
    return pw_json_padded_decimal(span, NANOSECOND_DIGITS, time_ns) ||
           pw_json_decimal(span, NANOSECOND_DIGITS, time_ns);
}

/* rocprof cuts "ts" and "dur" to whole microseconds, and has the exact times in the arguments. Some
 * versions count "ts" from the start of the trace. */
static void refine_rocprof_times(pw_chrome_reader *reader, pw_slice *slice)
{
    pw_json_span begin = pw_chrome_argument_value(reader, "BeginNs");
    pw_json_span end = pw_chrome_argument_value(reader, "EndNs");
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    if (!pw_json_decimal(&begin, 0, &begin_ns) || !pw_json_decimal(&end, 0, &end_ns) ||
        slice->start_ns < 0 || begin_ns < slice->start_ns || end_ns < begin_ns)
        return;
    if (!reader->has_rocprof_origin)
        reader->rocprof_origin_ns = (begin_ns - slice->start_ns) / 1000 * 1000;
    reader->has_rocprof_origin = true;
    slice->start_ns = begin_ns - reader->rocprof_origin_ns;
    slice->duration_ns = end_ns - begin_ns;
}

static bool add_slice(pw_chrome_reader *reader, bool complete, pw_error *error)
{
    const pw_json_span *duration = &reader->event.fields->duration;
    const category *meaning = complete ? find_category(reader) : &plain_category;
    pw_slice slice = {reader->event.time_ns,
                      .frame = pw_chrome_frame(reader, &reader->event.fields->name, meaning->kind)};
    if (duration->length > 0 && !read_time(duration, &slice.duration_ns))
        return fail_number("dur", duration, error);
    if (reader->from_rocprof && complete)
        refine_rocprof_times(reader, &slice);
    reader->endless_count += complete && (duration->length == 0 || slice.duration_ns < 0);
    pw_id track = category_track(reader, meaning);
    bind_flows(reader, track);
    slice.encoded_attributes = pw_chrome_attributes(reader);
    if (meaning->role == PW_ROLE_TRANSFER)
        reader->last_transfer_ns = reader->event.time_ns;
    if (meaning->launches || meaning->role == PW_ROLE_KERNEL || meaning->role == PW_ROLE_TRANSFER)
        pw_chrome_add_launch(reader, track, &slice, !meaning->launches);
    else
        (complete ? pw_writer_slice : pw_writer_begin)(reader->import->writer, track, &slice);
    return true;
}

static void add_end(pw_chrome_reader *reader)
{
    pw_id track = pw_chrome_track(reader, reader->event.tid, PW_ROLE_CALL);
    pw_writer_encoded_end(reader->import->writer, track, reader->event.time_ns,
                          pw_chrome_attributes(reader));
}

/* Each of PyTorch's memory events says how much of a device's memory is then in use. */
static void add_memory_counters(pw_chrome_reader *reader)
{
    static const char *const totals[][2] = {{"Total Allocated", "allocated"},
                                            {"Total Reserved", "reserved"}};
    pw_json_span span = pw_chrome_argument_value(reader, "Device Id");
    int64_t gpu = -1;
    pw_json_decimal(&span, 0, &gpu);
    pw_id thread = pw_import_thread_id(reader->import, reader->event.pid, PW_PROCESS_WIDE);
    /* Only a GPU's allocator keeps a reserve. */
    for (size_t index = 0; index < (gpu < 0 ? 1 : PW_COUNT_OF(totals)); index++) {
        span = pw_chrome_argument_value(reader, totals[index][0]);
        int64_t bytes = 0;
        if (!pw_json_decimal(&span, 0, &bytes))
            continue;
        char *name = gpu < 0 ? pw_format("CPU memory %s", totals[index][1])
                             : pw_format("GPU %lld memory %s", (long long)gpu, totals[index][1]);
        pw_id track = pw_import_track(reader->import,
                                      &(pw_track){thread, PW_TRACK_COUNTER, name, .unit = "bytes"});
        pw_writer_counter(reader->import->writer, track, reader->event.time_ns, (double)bytes);
        free(name);
    }
}

static void add_instant(pw_chrome_reader *reader)
{
    if (pw_json_is(&reader->event.fields->name, "[memory]"))
        add_memory_counters(reader);
    pw_json_span scope = pw_chrome_other_value(reader, "s");
    bool wide = pw_json_is(&scope, "p") || pw_json_is(&scope, "g");
    pw_id track =
        pw_chrome_track(reader, wide ? PW_PROCESS_WIDE : reader->event.tid, PW_ROLE_INSTANT);
    pw_slice slice = {reader->event.time_ns,
                      .frame =
                          pw_chrome_frame(reader, &reader->event.fields->name, PW_FUNCTION_SLICE)};
    slice.encoded_attributes = pw_chrome_attributes(reader);
    pw_writer_slice(reader->import->writer, track, &slice);
}

static void add_counters(pw_chrome_reader *reader)
{
    const pw_chrome_event *event = &reader->event;
    apply_named_ids(reader, PW_PROCESS_WIDE);
    pw_id thread = pw_import_thread_id(reader->import, event->pid, PW_PROCESS_WIDE);
    pw_json_span id = pw_chrome_other_value(reader, "id");
    for (size_t i = 0; i < event->fields->argument_count; i++) {
        const pw_chrome_member *series = &event->arguments[i];
        double value = 0;
        if (!pw_parse_real(series->value.text, series->value.length, &value))
            continue;
        pw_chrome_text(reader, &event->fields->name);
        const pw_json_span *parts[] = {&id, &series->key};
        for (size_t index = 0; index < PW_COUNT_OF(parts); index++) {
            if (parts[index]->length == 0 || pw_json_is(parts[index], "value"))
                continue;
            reader->strings.bytes[reader->strings.size - 1] = ' ';
            pw_json_append(parts[index], &reader->strings);
        }
        pw_track counter = {thread, PW_TRACK_COUNTER, reader->strings.bytes};
        pw_id track = pw_import_track(reader->import, &counter);
        pw_writer_counter(reader->import->writer, track, event->time_ns, value);
    }
}

static void add_flow(pw_chrome_reader *reader, char phase)
{
    const pw_chrome_event *event = &reader->event;
    bool to_gpu = pw_json_is(&event->fields->category, "ac2g") ||
                  pw_json_is(&event->fields->category, "async_gpu") || reader->from_rocprof;
    if (to_gpu) {
        pw_chrome_add_launch_flow(reader);
        return;
    }
    bool on_gpu =
        pw_describe_thread(reader->import, event->pid, event->tid)->kind == PW_THREAD_GPU_STREAM;
    /* A stream's copies have a track of their own, and a flow follows the slice that it ends at. */
    pw_slice_role on_stream =
        event->time_ns == reader->last_transfer_ns ? PW_ROLE_TRANSFER : PW_ROLE_KERNEL;
    pw_id track = pw_chrome_track(reader, event->tid, on_gpu ? on_stream : PW_ROLE_CALL);
    add_flow_point(reader, pw_json_padded_hash(&event->fields->name, pw_chrome_id(reader)), track,
                   phase);
}

static void add_metadata(pw_chrome_reader *reader)
{
    const pw_chrome_event *event = &reader->event;
    pw_json_span name = pw_chrome_argument_value(reader, "name");
    pw_json_span labels = pw_chrome_argument_value(reader, "labels");
    if (name.length > 0 && pw_json_is(&event->fields->name, "thread_name"))
        pw_describe_thread(reader->import, event->pid, event->tid)->name = keep_text(reader, &name);
    if (name.length > 0 && pw_json_is(&event->fields->name, "process_name"))
        pw_describe_process(reader->import, event->pid)->name = keep_text(reader, &name);
    /* With no calls traced, rocprof is known by a member that the format does not have. */
    bool names_gpu = name.length > 3 && pw_starts_with(name.text, "GPU");
    reader->from_rocprof |= pw_json_is(&name, "CPU HIP API") || pw_json_is(&name, "CPU HSA API") ||
                            (names_gpu && pw_chrome_other_value(reader, "sort_index").length > 0);
    if (labels.length > 0 && pw_json_is(&event->fields->name, "process_labels"))
        pw_map_put(&reader->process_labels, event->pid,
                   pw_intern(&reader->named_ids, pw_chrome_text(reader, &labels)));
}

static __attribute__((noinline)) void add_other(pw_chrome_reader *reader, char phase)
{
    if (phase == 'E')
        add_end(reader);
    else if (phase == 'C')
        add_counters(reader);
    else if (strchr("stf", phase))
        add_flow(reader, phase);
    else if (strchr("beSF", phase))
        pw_chrome_add_async_half(reader, phase == 'b' || phase == 'S');
    else if (phase == 'P' && pw_chrome_other_value(reader, "sf").length > 0)
        pw_chrome_add_sample(reader);
    else if (phase == 'P' && pw_chrome_argument_value(reader, "data").kind == PW_JSON_OBJECT)
        pw_chrome_add_profile_chunk(reader);
    else if (strchr("iIRnTpPNODc", phase))
        add_instant(reader);
    else
        reader->unsupported_count++;
}

/* Ids are short and of one length, which suits a plain loop. */
static inline int64_t read_id(pw_chrome_reader *reader, const pw_json_span *span)
{
    const size_t most_digits = 18;
    if (span->length > most_digits)
        return pw_chrome_number(reader, span);
    int64_t id = 0;
    for (size_t i = 0; i < span->length; i++) {
        unsigned digit = (unsigned char)span->text[i] - (unsigned)'0';
        if (digit > 9)
            return pw_chrome_number(reader, span);
        id = id * 10 + digit;
    }
    return id;
}

bool pw_chrome_add_event(pw_chrome_reader *reader, pw_error *error)
{
    pw_chrome_event *event = &reader->event;
    if (event->fields->phase.length == 0) {
        /* Some writers close the array with an empty object. */
        reader->untimed_count += event->fields->name.length + event->fields->time.length > 0;
        return true;
    }
    char phase = *event->fields->phase.text;
    event->pid = read_id(reader, &event->fields->pid);
    event->tid = read_id(reader, &event->fields->tid);
    if (phase != 'M' && event->fields->time.length == 0) {
        reader->untimed_count++;
        return true;
    }
    reader->event_count++;
    if (phase == 'M') {
        add_metadata(reader);
        return true;
    }
    if (!read_time(&event->fields->time, &event->time_ns))
        return fail_number("ts", &event->fields->time, error);
    if (phase == 'X' || phase == 'B')
        return add_slice(reader, phase == 'X', error);
    add_other(reader, phase);
    return true;
}
