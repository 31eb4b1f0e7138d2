/* Links each kernel or copy to the call that launched it.
 *
 * Most traces give both the same "correlation". On ROCm, rocprof and older versions of PyTorch only
 * draw a flow between them, so those slices wait for the end of the file and take the flow's id. */
#include "base/containers/hash.h"
#include "run/formats/import/chrome/chrome.h"

/* rocprof cuts its times to whole microseconds. */
enum {
    ROUNDING_NS = 1000
};

/* A slice, followed by its encoded attributes, or else one end of a flow. */
typedef struct waiting {
    pw_id track; /* 0 for a flow */
    pw_id frame;
    int64_t start_ns;
    int64_t duration_ns;
    int64_t latest_flow_ns;
    uint64_t link; /* of a flow */
    bool is_launched;
} waiting;

/* 0 if it is not a number. */
static uint64_t link_of(const pw_chrome_reader *reader, pw_json_span id)
{
    int64_t number = 0;
    if (!pw_json_decimal(&id, 0, &number))
        return 0;
    return (uint64_t)number + 1 + ((uint64_t)reader->import->file_index << 44);
}

static void keep(pw_chrome_reader *reader, const waiting *head, const pw_buffer *attributes)
{
    const pw_chrome_event *event = &reader->event;
    pw_buffer *record = &reader->record;
    record->size = 0;
    pw_buffer_add(record, head, sizeof *head);
    if (attributes)
        pw_buffer_add(record, attributes->bytes, attributes->size);
    if (!reader->unlinked)
        reader->unlinked = pw_grouper_create(reader->import->options->output);
    const int64_t thread[] = {event->pid, event->tid};
    pw_grouper_add(reader->unlinked, pw_hash_bytes(thread, sizeof thread), event->time_ns,
                   record->bytes, record->size);
}

void pw_chrome_add_launch(pw_chrome_reader *reader, pw_id track, pw_slice *slice, bool is_launched)
{
    uint64_t link = link_of(reader, pw_chrome_argument_value(reader, "correlation"));
    if (link) {
        /* On ROCm, some versions number the calls but not the kernels. */
        const pw_json_span *name = &reader->event.fields->name;
        reader->has_correlations |=
            is_launched || name->length < 3 || memcmp(name->text, "hip", 3) != 0;
        *(is_launched ? &slice->linked_from : &slice->link) = link;
        pw_writer_slice(reader->import->writer, track, slice);
        return;
    }
    /* PyTorch's flows leave at the start of a call, and rocprof's as late as its end. */
    int64_t latest_ns = reader->event.time_ns;
    if (reader->from_rocprof && !is_launched &&
        (__builtin_add_overflow(latest_ns, slice->duration_ns, &latest_ns) ||
         __builtin_add_overflow(latest_ns, ROUNDING_NS, &latest_ns)))
        latest_ns = INT64_MAX;
    keep(reader,
         &(waiting){track, slice->frame, slice->start_ns, slice->duration_ns, latest_ns,
                    .is_launched = is_launched},
         slice->encoded_attributes);
}

void pw_chrome_add_launch_flow(pw_chrome_reader *reader)
{
    if (!reader->has_correlations)
        keep(reader, &(waiting){.link = link_of(reader, pw_chrome_other_value(reader, "id"))},
             NULL);
}

static const waiting *head_of(const pw_grouped_record *record)
{
    return (const waiting *)record->bytes;
}

/* One thread's slices and flows pair up in order of time. */
static void write_thread(const pw_grouped_record *const *group, size_t count, void *data)
{
    pw_chrome_reader *reader = data;
    size_t flow = 0;
    for (size_t index = 0; index < count; index++) {
        const waiting *head = head_of(group[index]);
        if (!head->track)
            continue;
        reader->attributes.size = 0;
        pw_buffer_add(&reader->attributes, head + 1, group[index]->size - sizeof *head);
        pw_slice slice = {head->start_ns, head->duration_ns, head->frame,
                          .encoded_attributes = &reader->attributes};
        while (flow < count &&
               (head_of(group[flow])->track || group[flow]->order < group[index]->order))
            flow++;
        if (flow < count && group[flow]->order <= head->latest_flow_ns)
            *(head->is_launched ? &slice.linked_from : &slice.link) = head_of(group[flow++])->link;
        pw_writer_slice(reader->import->writer, head->track, &slice);
    }
}

bool pw_chrome_write_launches(pw_chrome_reader *reader, pw_error *error)
{
    return pw_grouper_visit(reader->unlinked, write_thread, reader, error);
}
