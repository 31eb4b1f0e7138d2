/* Finds which operator owns each moment of each thread, and so each launch. */
#include <ctype.h>
#include <string.h>

#include "base/text/strings.h"
#include "run/analysis/gpu/operator_reader.h"
#include "run/store/names.h"
#include "run/store/ranges.h"
#include "run/store/value.h"

/* Under emit_nvtx, the shapes are in the range's text: "op_id = 7, sizes = [[2, 3], []]". */
static uint32_t shapes_of(pw_intern_table *texts, const pw_event *event)
{
    const char *sizes = strstr(pw_attributes_text(event->attributes, PW_RANGE_DETAILS), "sizes = ");
    if (!sizes)
        return pw_intern(texts, pw_attributes_text(event->attributes, "Input Dims"));
    sizes += strlen("sizes = ");
    const char *end = strstr(sizes, ", input_op_ids");
    return pw_intern_bytes(texts, sizes, end ? (size_t)(end - sizes) : strlen(sizes), NULL);
}

/* A range has shapes but no types, which leaves the bytes unknown. */
static pw_operator_cost cost_of(const pw_operator_reader *reader, const pw_operator_group *group,
                                const pw_event *event)
{
    if (!*pw_attributes_text(event->attributes, PW_RANGE_DETAILS))
        return reader->model(group->name, event->attributes);
    const pw_attribute shapes = {"Input Dims", pw_json_value(group->shapes)};
    return reader->model(group->name, (pw_attributes){&shapes, 1});
}

static uint32_t group_of(pw_operator_reader *reader, const char *name, const pw_event *event)
{
    pw_operators *operators = reader->operators;
    pw_intern_table *texts = &operators->texts;
    const uint32_t key[] = {pw_intern(texts, name), shapes_of(texts, event),
                            pw_intern(texts, pw_attributes_text(event->attributes, "Input type"))};
    uint32_t index = pw_intern_bytes(&reader->group_keys, key, sizeof key, NULL);
    if (index == operators->groups.count) {
        pw_operator_group group = {pw_intern_text(texts, key[0]), pw_intern_text(texts, key[1]),
                                   pw_intern_text(texts, key[2])};
        group.cost = cost_of(reader, &group, event);
        operators->has_shapes |= *group.shapes != '\0';
        pw_array_push(&operators->groups, group);
    }
    return index + 1;
}

static pw_operator_group *group_at(const pw_operator_reader *reader, uint32_t number)
{
    return &reader->operators->groups.items[number - 1];
}

static void add_host_times(const pw_operator_reader *reader, const pw_thread_owners *thread,
                           size_t first)
{
    const pw_ownership *changes = thread->changes.items;
    for (size_t i = first; i + 1 < thread->changes.count; i++)
        if (changes[i].owner)
            group_at(reader, changes[i].owner)->host_ns +=
                (double)(changes[i + 1].time_ns - changes[i].time_ns);
}

/* Calls with the same shapes can differ in work, as by a stride, so the group keeps the mean. */
static void count_call(const pw_operator_reader *reader, pw_operator_group *group,
                       const pw_event *event)
{
    if (group->calls++ == 0 || group->cost.kind != PW_OPERATOR_IS_MODELLED)
        return;
    pw_operator_cost cost = cost_of(reader, group, event);
    group->cost.flops += (cost.flops - group->cost.flops) / group->calls;
    group->cost.bytes += (cost.bytes - group->cost.bytes) / group->calls;
}

static void take_operator(pw_operator_reader *reader, pw_thread_owners *thread, const char *name,
                          const pw_event *event)
{
    uint32_t outer = pw_owners_advance(thread, event->start_ns);
    if (outer && group_at(reader, outer)->cost.kind == PW_OPERATOR_IS_MODELLED)
        return;
    uint32_t number = group_of(reader, name, event);
    if (outer && group_at(reader, number)->cost.kind == PW_OPERATOR_IS_VIEW)
        return;
    count_call(reader, group_at(reader, number), event);
    pw_owners_enter(thread, event, number);
}

static bool read_thread(pw_operator_reader *reader, pw_id track, pw_error *error)
{
    pw_run *run = reader->timeline->run;
    pw_thread_owners *thread = &reader->owners[pw_run_track(run, track)->thread];
    size_t first = thread->changes.count;
    pw_event_cursor *cursor = pw_event_cursor_open(run, track, PW_ALL_LANES, &reader->filter, true);
    for (const pw_event *event; (event = pw_event_cursor_next(cursor));) {
        const pw_function *function = pw_run_context_function(run, event->context);
        if (pw_is_operator(function, event))
            take_operator(reader, thread, function->name, event);
    }
    pw_owners_advance(thread, INT64_MAX);
    add_host_times(reader, thread, first);
    return pw_event_cursor_close(cursor, error);
}

/* The operator of a frame of PyTorch's dispatcher, such as "at::_ops::add__Tensor::call" for the
 * overload "Tensor" of aten::add_. 0 for any other frame. */
static uint32_t group_of_frame(pw_operator_reader *reader, const char *function)
{
    if (!pw_starts_with(function, "at::_ops::") || !pw_ends_with(function, "::call"))
        return 0;
    const char *start = function + strlen("at::_ops::");
    int length = 0;
    while (start[length] != ':' &&
           !(start[length] == '_' && isupper((unsigned char)start[length + 1])))
        length++;
    char *name = pw_format("aten::%.*s", length, start);
    uint32_t number = group_of(reader, name, &(pw_event){0});
    free(name);
    return number;
}

/* For each context of a run, the innermost operator on its native stack. */
static uint32_t *find_stack_owners(pw_operator_reader *reader)
{
    const pw_run *run = reader->timeline->run;
    pw_id count = pw_run_about(run)->context_count;
    uint32_t *owners = PW_NEW(uint32_t, (size_t)count + 1);
    for (pw_id id = 1; id <= count; id++) {
        uint32_t outer = owners[pw_run_context(run, id)->parent];
        uint32_t own = group_of_frame(reader, pw_run_context_function(run, id)->name);
        bool is_view = own && group_at(reader, own)->cost.kind == PW_OPERATOR_IS_VIEW;
        owners[id] = own && !(outer && is_view) ? own : outer;
    }
    return owners;
}

/* Samples give the time of operators that no range covers, but not their calls. */
static bool read_samples(pw_operator_reader *reader, pw_id track, pw_error *error)
{
    pw_run *run = reader->timeline->run;
    pw_event_cursor *cursor =
        pw_event_cursor_open(run, track, PW_ALL_LANES, &reader->filter, false);
    for (const pw_event *event; (event = pw_event_cursor_next(cursor));) {
        uint32_t owner = reader->stack_owners[event->context];
        if (owner && !pw_owners_at(reader->owners, run, track, event->start_ns))
            group_at(reader, owner)->host_ns += event->value;
    }
    return pw_event_cursor_close(cursor, error);
}

bool pw_operator_reader_wants(const pw_operator_reader *reader, pw_id track)
{
    /* The threads that a selection chooses are those of the run that stands for the whole job. */
    return reader->timeline->rank >= 0 ||
           pw_selection_has_track(reader->selection, reader->timeline->run, track);
}

static void add_kernel(pw_operators *operators, pw_operator_group *group, const char *name,
                       double time_ns)
{
    name = pw_intern_keep(&operators->texts, name);
    size_t at = 0;
    while (at < group->kernels.count && group->kernels.items[at].name != name)
        at++;
    if (at == group->kernels.count)
        pw_array_push(&group->kernels, (pw_operator_kernel){name});
    group->kernels.items[at].count++;
    group->kernels.items[at].time_ns += time_ns;
    group->gpu_ns += time_ns;
    operators->has_kernels = true;
}

static void take_launched(const pw_event *event, bool has_launch, uint32_t group, void *data)
{
    pw_operator_reader *reader = data;
    const pw_function *function = pw_run_context_function(reader->timeline->run, event->context);
    group = has_launch && group ? group : reader->stack_owners[event->context];
    if (group && function)
        add_kernel(reader->operators, group_at(reader, group), function->label,
                   (double)event->duration_ns);
}

static bool read_tracks(pw_operator_reader *reader, pw_error *error)
{
    pw_run *run = reader->timeline->run;
    pw_id count = pw_run_about(run)->track_count;
    for (pw_id id = 1; id <= count; id++)
        if (pw_run_track(run, id)->kind == PW_TRACK_SLICES &&
            pw_operator_reader_wants(reader, id) && !read_thread(reader, id, error))
            return false;
    for (pw_id id = 1; id <= count; id++) {
        const pw_metric *metric = pw_run_metric(run, pw_run_track(run, id)->metric);
        bool is_on_gpu = metric && (pw_equal(metric->name, PW_METRIC_GPU_TIME) ||
                                    pw_equal(metric->name, PW_METRIC_GPU_TRANSFER_TIME));
        if (is_on_gpu &&
            !pw_visit_launched(reader->owners, run, id, false, take_launched, reader, error))
            return false;
        bool has_samples = metric && pw_equal(metric->name, PW_METRIC_CPU_TIME) &&
                           pw_run_track(run, id)->kind == PW_TRACK_SAMPLES;
        if (has_samples && pw_operator_reader_wants(reader, id) && !read_samples(reader, id, error))
            return false;
    }
    return pw_read_operator_memory(reader, error);
}

static bool read_timeline(const pw_timeline *timeline, void *data, pw_error *error)
{
    pw_operator_reader *reader = data;
    reader->timeline = timeline;
    reader->filter = reader->selection->events;
    if (reader->filter.from_ns != INT64_MIN)
        reader->filter.from_ns -= timeline->shift_ns;
    if (reader->filter.to_ns != INT64_MAX)
        reader->filter.to_ns -= timeline->shift_ns;
    reader->owners = pw_owners_create(timeline->run);
    reader->stack_owners = find_stack_owners(reader);
    bool is_read = read_tracks(reader, error);
    free(reader->stack_owners);
    pw_owners_destroy(reader->owners, timeline->run);
    return is_read;
}

static int compare_kernels(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_operator_kernel *)right)->time_ns,
                      ((const pw_operator_kernel *)left)->time_ns);
}

static int compare_groups(const void *left, const void *right)
{
    const pw_operator_group *a = left;
    const pw_operator_group *b = right;
    return a->gpu_ns != b->gpu_ns ? PW_COMPARE(b->gpu_ns, a->gpu_ns)
                                  : PW_COMPARE(b->host_ns, a->host_ns);
}

bool pw_operators_find(pw_operators *operators, pw_run *run, const pw_selection *selection,
                       pw_operator_model *model, pw_error *error)
{
    *operators = (pw_operators){.peak_gpu = -1};
    pw_operator_reader reader = {operators, selection, model};
    bool is_read = pw_visit_timelines(run, read_timeline, &reader, error);
    pw_intern_free(&reader.group_keys);
    size_t kept = 0;
    PW_EACH (group, &operators->groups) {
        pw_array_sort(&group->kernels, compare_kernels);
        if (group->calls > 0 || group->host_ns > 0 || group->kernels.count)
            operators->groups.items[kept++] = *group;
    }
    operators->groups.count = kept;
    pw_array_sort(&operators->groups, compare_groups);
    return is_read;
}

void pw_operators_free(pw_operators *operators)
{
    PW_EACH (group, &operators->groups)
        pw_array_free(&group->kernels);
    pw_array_free(&operators->groups);
    pw_intern_free(&operators->texts);
}
