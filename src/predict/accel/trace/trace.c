/* Reads the operators of a PyTorch trace, and gives each the kernels that it launched.
 *
 * Operators nest: aten::linear calls aten::addmm. The outermost one that is modelled stands for all
 * inside it. */
#include "predict/accel/trace/trace.h"

#include <math.h>

#include "base/containers/intervals.h"
#include "base/text/strings.h"
#include "predict/accel/trace/footprint.h"
#include "predict/accel/trace/kernels.h"
#include "predict/accel/trace/operators.h"
#include "run/analysis/gpu/launches.h"
#include "run/analysis/gpu/sites.h"
#include "run/analysis/timeline/scope.h"
#include "run/store/value.h"

/* One call of an operator, with the kernels and the modelled operators inside it. */
typedef struct operator_call {
    uint32_t signature;
    double own_seconds; /* on the CPU */
    double kernels;
    double crowded_kernels;
    double kernel_seconds[PW_LIMIT_COUNT];
    uint32_t untyped; /* from 1: a signature that has its work, but awaits a kernel's type */
} operator_call;

typedef struct reader {
    pw_run *run;
    pw_trace *trace;
    PW_ARRAY(operator_call) calls;
    pw_thread_owners *owners;  /* which are calls */
    pw_footprint *footprints;  /* by process */
    pw_intervals *collectives; /* by process */
    pw_intern_table keys;      /* that number the signatures */
    PW_ARRAY(pw_traced_operator) signatures;
    pw_map call_of_id; /* by "External id" */
    bool has_launches;
    size_t with_shapes;
    /* Of the track that is being read. */
    pw_thread_owners *thread;
    int64_t backward_until_ns;
    pw_footprint *footprint;
} reader;

static bool external_id(const pw_event *event, uint64_t *id)
{
    const pw_value *value = pw_attributes_find(event->attributes, "External id");
    value = value ? value : pw_attributes_find(event->attributes, "external id");
    if (value && value->type == PW_VALUE_INTEGER)
        *id = (uint64_t)value->integer;
    return value && value->type == PW_VALUE_INTEGER;
}

static const char *keep_text(pw_trace *trace, const char *text)
{
    uint32_t number = pw_intern(&trace->texts, text);
    return pw_intern_text(&trace->texts, number);
}

/* Calls that have the same name, shapes and work share a signature. `work` may be NULL. */
static uint32_t signature_of(reader *self, const char *name, const char *shapes,
                             const pw_work *work)
{
    const pw_work *known = work ? work : &(pw_work){0};
    char *key = pw_format("%s %s %s %d %a %a", name, shapes, known->kernel, (int)known->dtype,
                          known->aios, known->bytes);
    uint32_t number = pw_intern(&self->keys, key);
    free(key);
    if (number == self->signatures.count)
        pw_array_push(&self->signatures,
                      (pw_traced_operator){keep_text(self->trace, name),
                                           keep_text(self->trace, shapes),
                                           .is_modelled = work != NULL, .work = *known});
    return number;
}

static operator_call *call_at(const reader *self, uint32_t number)
{
    return number ? &self->calls.items[number - 1] : NULL;
}

/* Returns the call's number, from 1. */
static uint32_t add_call(reader *self, const char *name, const pw_event *event)
{
    pw_work work;
    pw_operator_result result = pw_operator_work(name, event->attributes, &work);
    bool is_modelled = result == PW_OPERATOR_WORK;
    if (is_modelled && event->start_ns >= self->backward_until_ns)
        pw_footprint_add_forward(self->footprint, &work);
    const char *shapes = pw_operator_shapes(event->attributes);
    operator_call call = {is_modelled ? signature_of(self, name, shapes, &work)
                                      : signature_of(self, name, "", NULL),
                          result == PW_OPERATOR_FREE ? 0 : event->value / 1e9};
    if (result == PW_OPERATOR_UNTYPED)
        call.untyped = signature_of(self, name, shapes, &work) + 1;
    pw_array_push(&self->calls, call);
    return (uint32_t)self->calls.count;
}

static void take_type_from_kernel(reader *self, operator_call *call, const char *kernel)
{
    pw_traced_operator typed = self->signatures.items[call->untyped - 1];
    pw_dtype dtype;
    if (pw_kernel_list_type(kernel, &dtype) && pw_operator_set_type(&typed.work, dtype))
        call->signature = signature_of(self, typed.name, typed.shapes, &typed.work);
}

static bool visit_operator(const pw_event *event, void *data)
{
    reader *self = data;
    const pw_function *function = pw_run_context_function(self->run, event->context);
    if (!function)
        return true;
    pw_footprint_add_event(self->footprint, function->name, event->attributes);
    if (pw_starts_with(function->name, "autograd::engine"))
        self->backward_until_ns =
            PW_MAX(self->backward_until_ns, event->start_ns + event->duration_ns);
    if (!pw_is_operator(function, event))
        return true;
    self->with_shapes += pw_operator_has_shapes(event->attributes);
    uint32_t number = pw_owners_advance(self->thread, event->start_ns);
    operator_call *outer = call_at(self, number);
    if (outer && self->signatures.items[outer->signature].is_modelled) {
        outer->own_seconds += event->value / 1e9;
    } else {
        number = add_call(self, function->name, event);
        pw_owners_enter(self->thread, event, number);
    }
    uint64_t id = 0;
    if (external_id(event, &id))
        pw_map_put(&self->call_of_id, id, number);
    return true;
}

/* NULL if the event is no kernel. */
static const pw_function *kernel_of(const reader *self, const pw_event *event)
{
    const pw_function *function = pw_run_context_function(self->run, event->context);
    return function && function->kind == PW_FUNCTION_GPU_KERNEL ? function : NULL;
}

static pw_intervals *collectives_beside(const reader *self, const pw_event *event)
{
    pw_id thread = pw_run_track(self->run, event->track)->thread;
    return &self->collectives[pw_run_thread(self->run, thread)->process];
}

static bool visit_collective(const pw_event *event, void *data)
{
    const pw_function *function = kernel_of(data, event);
    if (function && pw_is_collective_kernel(function->name))
        pw_intervals_add(collectives_beside(data, event), event->start_ns,
                         event->start_ns + event->duration_ns);
    return true;
}

static bool is_crowded(const reader *self, const pw_event *event)
{
    const pw_intervals *collectives = collectives_beside(self, event);
    int64_t time_ns = event->start_ns;
    return collectives->count > 0 && collectives->items[0].start_ns <= time_ns &&
           time_ns < pw_array_last(collectives).end_ns &&
           pw_intervals_gap_ns(collectives, time_ns, time_ns + 1) == 0;
}

static void visit_kernel(const pw_event *event, bool has_launch, uint32_t number, void *data)
{
    reader *self = data;
    self->has_launches |= has_launch;
    const pw_function *function = kernel_of(self, event);
    if (!function)
        return;
    self->trace->is_on_gpu = true;
    /* Older traces number kernels and operators apart, so ids serve only where no launch does. */
    uint64_t id = 0;
    if (!self->has_launches && external_id(event, &id))
        number = (uint32_t)pw_map_get(&self->call_of_id, id, 0);
    if (number == 0)
        pw_array_push(&self->calls, (operator_call){signature_of(self, function->name, "", NULL)});
    operator_call *call = number ? call_at(self, number) : &pw_array_last(&self->calls);
    call->kernels++;
    call->crowded_kernels += is_crowded(self, event);
    double seconds = (double)event->duration_ns / 1e9;
    const char *name = function->full_name ? function->full_name : function->name;
    call->kernel_seconds[pw_kernel_limit_of(name, event->attributes, seconds)] += seconds;
    if (call->untyped)
        take_type_from_kernel(self, call, name);
}

static bool read_operators(reader *self, pw_error *error)
{
    for (pw_id id = 1; id <= pw_run_about(self->run)->track_count; id++) {
        const pw_track *track = pw_run_track(self->run, id);
        const pw_thread *thread = pw_run_thread(self->run, track->thread);
        if (!pw_track_has_slices(track) || !thread || thread->kind == PW_THREAD_GPU_STREAM)
            continue;
        self->thread = &self->owners[track->thread];
        self->backward_until_ns = INT64_MIN;
        self->footprint = &self->footprints[thread->process];
        if (!pw_run_visit_events(self->run, id, INT64_MIN, INT64_MAX, visit_operator, self, error))
            return false;
        pw_owners_advance(self->thread, INT64_MAX);
    }
    return true;
}

static bool may_have_kernels(const reader *self, pw_id id)
{
    const pw_track *track = pw_run_track(self->run, id);
    const pw_thread *thread = pw_run_thread(self->run, track->thread);
    return pw_track_has_slices(track) && thread && thread->kind != PW_THREAD_CPU;
}

static bool read_collectives(reader *self, pw_error *error)
{
    for (pw_id id = 1; id <= pw_run_about(self->run)->track_count; id++)
        if (may_have_kernels(self, id) && !pw_run_visit_events(self->run, id, INT64_MIN, INT64_MAX,
                                                               visit_collective, self, error))
            return false;
    for (pw_id id = 0; id <= pw_run_about(self->run)->process_count; id++)
        pw_intervals_merge(&self->collectives[id]);
    return true;
}

static bool read_kernels(reader *self, pw_error *error)
{
    for (pw_id id = 1; id <= pw_run_about(self->run)->track_count; id++)
        if (may_have_kernels(self, id) &&
            !pw_visit_launched(self->owners, self->run, id, true, visit_kernel, self, error))
            return false;
    return true;
}

/* Adds a call to the row of its signature. Those that ran on tensor cores have a row apart. */
static void add_to_row(reader *self, const operator_call *call, pw_map *rows)
{
    pw_trace *trace = self->trace;
    double seconds = trace->is_on_gpu ? 0 : call->own_seconds;
    for (size_t limit = 0; limit < PW_LIMIT_COUNT; limit++)
        seconds += call->kernel_seconds[limit];
    if (seconds <= 0)
        return;
    const pw_traced_operator *signature = &self->signatures.items[call->signature];
    bool is_tf32 = call->kernel_seconds[PW_LIMIT_TF32_UNITS] > 0;
    bool uses_tensor_cores = is_tf32 || call->kernel_seconds[PW_LIMIT_16_BIT_UNITS] > 0;
    bool is_new = false;
    uint64_t *index = pw_map_slot(
        rows, pw_map_pair(call->signature, uses_tensor_cores && signature->is_modelled), &is_new);
    if (is_new) {
        *index = trace->operators.count;
        pw_array_push(&trace->operators, *signature);
    }
    pw_traced_operator *row = &trace->operators.items[*index];
    row->uses_tensor_cores |= uses_tensor_cores;
    if (is_tf32 && row->work.dtype == PW_DTYPE_F32 && row->work.pattern == PW_PATTERN_PRODUCT)
        row->work.dtype = PW_DTYPE_TF32;
    row->work.calls = ++row->calls * signature->work.calls;
    row->work.resident = true; /* a model's tensors live on the device */
    row->kernels += call->kernels;
    row->crowded_kernels += call->crowded_kernels;
    row->seconds += seconds;
    for (size_t limit = 0; limit < PW_LIMIT_COUNT; limit++)
        row->limited_seconds[limit] += call->kernel_seconds[limit];
    trace->seconds += seconds;
    trace->modelled_seconds += row->is_modelled ? seconds : 0;
}

static int longest_first(const void *left, const void *right)
{
    const pw_traced_operator *a = left;
    const pw_traced_operator *b = right;
    int order =
        a->seconds != b->seconds ? PW_COMPARE(b->seconds, a->seconds) : strcmp(a->name, b->name);
    return order ? order : strcmp(a->shapes, b->shapes);
}

static double provenance_number(const reader *self, const char *key)
{
    const pw_value *value = pw_attributes_find(pw_run_about(self->run)->provenance, key);
    return value && value->type == PW_VALUE_INTEGER ? (double)value->integer : 0;
}

static void describe_device(const reader *self)
{
    pw_trace *trace = self->trace;
    const char *name =
        pw_attributes_text(pw_run_about(self->run)->provenance, "trace.deviceProperties.0.name");
    trace->device = keep_text(trace, trace->is_on_gpu ? name : "");
    trace->device_cores = provenance_number(self, "trace.deviceProperties.0.numSms");
    trace->device_bytes = provenance_number(self, "trace.deviceProperties.0.totalGlobalMem");
}

static void find_footprint(reader *self)
{
    pw_trace *trace = self->trace;
    for (pw_id id = 0; id <= pw_run_about(self->run)->process_count; id++) {
        trace->is_footprint_measured |= self->footprints[id].measured_bytes > 0;
        trace->footprint_bytes =
            fmax(trace->footprint_bytes, pw_footprint_finish(&self->footprints[id]));
    }
    /* It did fit where it ran. */
    if (*trace->device && trace->device_bytes > 0)
        trace->footprint_bytes = fmin(trace->footprint_bytes, trace->device_bytes);
}

static bool read_run(reader *self, const char *path, pw_error *error)
{
    pw_trace *trace = self->trace;
    bool is_read =
        read_operators(self, error) && read_collectives(self, error) && read_kernels(self, error);
    describe_device(self);
    find_footprint(self);
    if (!is_read)
        return false;
    pw_map rows = {0};
    PW_EACH (call, &self->calls)
        add_to_row(self, call, &rows);
    pw_map_free(&rows);
    pw_array_sort(&trace->operators, longest_first);
    if (self->with_shapes == 0 && !trace->is_on_gpu)
        return pw_fail(error, PW_ERROR_INPUT, "%s has no GPU kernels, and " PW_TRACE_LACKS_SHAPES,
                       path);
    trace->has_shapes = self->with_shapes > 0;
    return trace->seconds > 0 ||
           pw_fail(error, PW_ERROR_INPUT, "%s: no operator took any time", path);
}

bool pw_trace_read(const char *run_path, pw_trace *trace, pw_error *error)
{
    reader self = {.run = pw_run_open(run_path, error), .trace = trace};
    if (!self.run)
        return false;
    self.owners = pw_owners_create(self.run);
    size_t processes = pw_run_about(self.run)->process_count + 1;
    self.footprints = PW_NEW(pw_footprint, processes);
    self.collectives = PW_NEW(pw_intervals, processes);
    bool is_read = read_run(&self, run_path, error);
    for (size_t i = 0; i < processes; i++)
        pw_array_free(&self.collectives[i]);
    free(self.collectives);
    pw_owners_destroy(self.owners, self.run);
    free(self.footprints);
    pw_array_free(&self.calls);
    pw_array_free(&self.signatures);
    pw_intern_free(&self.keys);
    pw_map_free(&self.call_of_id);
    pw_run_close(self.run);
    return is_read;
}

void pw_trace_free(pw_trace *trace)
{
    pw_array_free(&trace->operators);
    pw_intern_free(&trace->texts);
}

const char *pw_trace_measure(const pw_trace *trace)
{
    return trace->is_on_gpu ? "GPU kernel time" : "operator time";
}
