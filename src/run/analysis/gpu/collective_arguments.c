/* A collective's kind, size and group, from what PyTorch's profiler or NCCL says of it. */
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/containers/search.h"
#include "base/syntax/json_scan.h"
#include "base/text/strings.h"
#include "run/analysis/gpu/reading.h"
#include "run/store/ranges.h"

enum {
    LONGEST_NAME = 128
};

typedef struct pw_label {
    pw_collective about; /* with the times of the label itself */
    bool is_described;   /* in full, by PyTorch's record_param_comms */
    uint32_t call_kind;  /* of NCCL's last call in it that has a size */
    bool has_mixed_calls;
    double sent_bytes;
    double received_bytes;
    size_t launched_count;
} pw_label;

static uint32_t kind_of_name(pw_sites *sites, const char *name)
{
    /* A kind comes before those whose names are part of its own. */
    static const char *const kinds[] = {"allreduce", "allgather", "reducescatter", "alltoall",
                                        "broadcast", "barrier",   "sendrecv",      "reduce",
                                        "gather",    "scatter",   "send",          "recv"};
    char letters[LONGEST_NAME] = "";
    for (size_t length = 0; *name && *name != '(' && length + 1 < sizeof letters; name++)
        if (isalpha((unsigned char)*name))
            letters[length++] = (char)tolower((unsigned char)*name);
    for (size_t i = 0; i < PW_COUNT_OF(kinds); i++)
        if (strstr(letters, kinds[i]))
            return pw_intern(&sites->texts, kinds[i]);
    return pw_intern(&sites->texts, "other");
}

/* Operators' arguments have C++'s names for types, and collectives' have PyTorch's. */
static double bytes_of_type(const char *name)
{
    static const struct {
        const char *part;
        double bytes;
    } types[] = {{"float8", 1}, {"char", 1},   {"byte", 1},  {"bool", 1},
                 {"half", 2},   {"bfloat", 2}, {"short", 2}, {"double", 8},
                 {"long", 8},   {"float", 4},  {"int", 4}};
    for (size_t i = 0; i < PW_COUNT_OF(types); i++)
        if (strcasestr(name, types[i].part))
            return types[i].bytes;
    return 0;
}

static double number_of(const pw_event *event, const char *key)
{
    return fmax(pw_event_number(event, key), 0);
}

static double bytes_of_inputs(const pw_event *event)
{
    pw_json_span shapes;
    pw_json_cursor cursor = {.at = pw_attributes_text(event->attributes, "Input Dims")};
    if (!pw_json_scan(&cursor, &shapes))
        return 0;
    double elements = 0;
    pw_json_cursor tensors = pw_json_inside(&shapes, PW_JSON_ARRAY);
    for (pw_json_span shape; pw_json_next_value(&tensors, &shape);) {
        double count = 1;
        pw_json_cursor sides = pw_json_inside(&shape, PW_JSON_ARRAY);
        int64_t length;
        for (pw_json_span side; pw_json_next_value(&sides, &side);)
            count *= pw_json_decimal(&side, 0, &length) ? (double)length : 0;
        elements += count;
    }
    return elements * bytes_of_type(pw_attributes_text(event->attributes, "Input type"));
}

/* Fills what is still unknown from one of a collective's events. */
static void read_arguments(pw_collective *collective, const pw_trace_source *source,
                           const pw_event *event)
{
    pw_sites *sites = source->sites;
    const char *name = pw_attributes_text(event->attributes, PW_COLLECTIVE_NAME_KEY);
    if (*name || !collective->kind)
        collective->kind =
            kind_of_name(sites, *name ? name : pw_site_of_event(source, event)->name);
    const char *group = pw_attributes_text(event->attributes, PW_RANGE_GROUP);
    if (*group)
        collective->group = pw_intern(&sites->texts, group);
    double size = number_of(event, "Group size");
    if (size > 0)
        collective->group_size = (uint32_t)fmin(size, INT32_MAX);
    double peer = fmax(pw_event_number(event, "Dst Rank"), pw_event_number(event, "Src Rank"));
    if (peer >= 0)
        collective->peer = (uint32_t)fmin(peer, INT32_MAX) + 1;
    double bytes = fmax(number_of(event, "In msg nelems"), number_of(event, "Out msg nelems")) *
                   bytes_of_type(pw_attributes_text(event->attributes, "dtype"));
    /* What an all-gather moves is its output, which the shapes of its inputs do not tell. */
    const char *kind = pw_intern_text(&sites->texts, collective->kind);
    if (!bytes && !pw_equal(kind, "allgather"))
        bytes = bytes_of_inputs(event);
    collective->bytes = bytes > 0 ? bytes : collective->bytes;
}

/* A send or a receive has only two ranks, so its kind and group would pair it with the wrong ones.
 */
static void add_call(pw_label *label, const pw_trace_source *source, const pw_event *event)
{
    const char *name = pw_site_of_event(source, event)->name;
    double bytes = number_of(event, PW_RANGE_MESSAGE_BYTES);
    bool sends = pw_equal(name, "ncclSend");
    bool is_exchange = sends || pw_equal(name, "ncclRecv");
    if (is_exchange) {
        *(sends ? &label->sent_bytes : &label->received_bytes) += bytes;
    } else {
        read_arguments(&label->about, source, event);
        label->about.message_bytes += bytes;
    }
    if (bytes > 0) {
        uint32_t kind = kind_of_name(source->sites, is_exchange ? "sendrecv" : name);
        label->has_mixed_calls |= label->call_kind && label->call_kind != kind;
        label->call_kind = kind;
    }
}

/* NCCL's own ranges join PyTorch's label around them. Its grouped calls make one label, since the
 * end of the group launches their kernels. */
static void add_label(pw_labels *labels, const pw_trace_source *source, const pw_event *event)
{
    const char *name = pw_site_of_event(source, event)->name;
    bool describes = pw_equal(name, PW_COLLECTIVE_RECORD);
    if (describes && !*pw_attributes_text(event->attributes, PW_COLLECTIVE_NAME_KEY))
        return;
    int64_t start_ns = event->start_ns + source->timeline->shift_ns;
    pw_label *label = labels->list.count ? &pw_array_last(&labels->list) : NULL;
    bool is_inside = label && (labels->open_groups || start_ns < label->about.end_ns);
    if (!is_inside || describes || (pw_starts_with(name, "nccl:") && !label->is_described)) {
        label = pw_array_add(&labels->list);
        *label = (pw_label){{start_ns, start_ns}};
    }
    label->about.end_ns = PW_MAX(label->about.end_ns, start_ns + event->duration_ns);
    if (pw_equal(name, "ncclGroupStart"))
        labels->open_groups++;
    else if (pw_equal(name, "ncclGroupEnd"))
        labels->open_groups -= labels->open_groups > 0;
    else if (!label->is_described)
        add_call(label, source, event);
    label->is_described |= describes;
}

bool pw_read_labels(pw_labels *labels, const pw_trace_source *source, pw_error *error)
{
    bool *contexts = pw_contexts_in_roles(source, 1U << PW_SITE_LABEL);
    if (!contexts)
        return true;
    pw_event_merge merge = {0};
    PW_EACH (id, &source->tracks->threads)
        pw_event_merge_add(&merge, source, *id, contexts, true);
    for (const pw_event_reader *next; (next = pw_event_merge_next(&merge));)
        add_label(labels, source, next->event);
    free(contexts);
    return pw_event_merge_close(&merge, error);
}

/* Calls of several kinds have no one size. A gather's or scatter's waits for the number of ranks.
 */
static pw_collective settle_size(const pw_label *label, const pw_sites *sites)
{
    pw_collective about = label->about;
    const char *kind = pw_intern_text(&sites->texts, label->call_kind);
    if (label->has_mixed_calls)
        about.bytes = about.message_bytes = 0;
    else if (pw_ends_with(kind, "reduce") || pw_equal(kind, "broadcast"))
        about.bytes = about.message_bytes;
    else if (pw_equal(kind, "sendrecv"))
        about.bytes = fmax(label->sent_bytes, label->received_bytes);
    return about;
}

pw_collective pw_describe_collective(pw_labels *labels, const pw_trace_source *source,
                                     const pw_event *event, int64_t launch_ns)
{
    pw_label *list = labels->list.items;
    size_t number = PW_COUNT_LEADING(i, labels->list.count, list[i].about.start_ns <= launch_ns);
    if (number && launch_ns > list[number - 1].about.end_ns)
        number = 0;
    pw_collective collective =
        number ? settle_size(&list[number - 1], source->sites) : (pw_collective){0};
    read_arguments(&collective, source, event);
    if (number_of(event, "In msg nelems") > 0)
        number = 0;
    if (number)
        list[number - 1].launched_count++;
    pw_array_push(&labels->sized_by, number);
    return collective;
}

void pw_finish_labels(pw_labels *labels, pw_collectives *collectives)
{
    for (size_t i = 0; i < collectives->count; i++) {
        size_t number = labels->sized_by.items[i];
        double count = number ? (double)labels->list.items[number - 1].launched_count : 1;
        collectives->items[i].bytes /= count;
        collectives->items[i].message_bytes /= count;
    }
    pw_array_free(&labels->list);
    pw_array_free(&labels->sized_by);
}
