/* Pairs the halves of Chrome's async events, which may lie anywhere in the file, into spans. */
#include "base/containers/hash.h"
#include "run/formats/import/chrome/chrome.h"

/* How far down the open spans of one id an end looks for its name. */
enum {
    SEARCH_DEPTH = 64
};

/* Followed by the encoded attributes. */
typedef struct half {
    pw_id track; /* 0 for an end */
    pw_id frame;
} half;

typedef struct joiner {
    pw_chrome_reader *reader;
    PW_ARRAY(const pw_grouped_record *) open;
    uint64_t stray_count;
} joiner;

void pw_chrome_add_async_half(pw_chrome_reader *reader, bool begins)
{
    const pw_chrome_event *event = &reader->event;
    half head = {begins ? pw_chrome_track(reader, PW_PROCESS_WIDE, PW_ROLE_ASYNC) : 0,
                 pw_chrome_frame(reader, &reader->event.fields->name, PW_FUNCTION_SLICE)};
    pw_buffer *record = &reader->record;
    record->size = 0;
    pw_buffer_add(record, &head, sizeof head);
    const pw_buffer *attributes = pw_chrome_attributes(reader);
    pw_buffer_add(record, attributes->bytes, attributes->size);
    /* A plain id is often an address, so it belongs to its process. The old phases do not nest, and
     * their names tell them apart. */
    uint64_t key = pw_chrome_id(reader);
    if (pw_chrome_other_value(reader, "id2").length == 0)
        key = pw_hash_integer(key ^ (uint64_t)event->pid);
    if (strchr("SF", *event->fields->phase.text))
        key = pw_hash_integer(key ^ head.frame);
    if (!reader->async_halves)
        reader->async_halves = pw_grouper_create(reader->import->options->output);
    pw_grouper_add(reader->async_halves, key, event->time_ns, record->bytes, record->size);
}

static const half *head_of(const pw_grouped_record *record)
{
    return (const half *)record->bytes;
}

static void add_attributes(pw_chrome_reader *reader, const pw_grouped_record *record)
{
    pw_buffer_add(&reader->attributes, record->bytes + sizeof(half), record->size - sizeof(half));
}

/* With no `end`, the span lasts to the end of the run. */
static void write_span(pw_chrome_reader *reader, const pw_grouped_record *begin,
                       const pw_grouped_record *end)
{
    reader->attributes.size = 0;
    add_attributes(reader, begin);
    pw_slice slice = {begin->order, .frame = head_of(begin)->frame};
    if (end) {
        add_attributes(reader, end);
        __builtin_sub_overflow(end->order, begin->order, &slice.duration_ns);
    }
    slice.encoded_attributes = &reader->attributes;
    (end ? pw_writer_slice : pw_writer_begin)(reader->import->writer, head_of(begin)->track,
                                              &slice);
}

static void close_span(joiner *join, const pw_grouped_record *end)
{
    size_t count = join->open.count;
    size_t match = count - 1;
    for (size_t depth = 1; depth <= PW_MIN(count, SEARCH_DEPTH); depth++) {
        if (head_of(join->open.items[count - depth])->frame == head_of(end)->frame) {
            match = count - depth;
            break;
        }
    }
    write_span(join->reader, join->open.items[match], end);
    memmove(join->open.items + match, join->open.items + match + 1,
            (--join->open.count - match) * sizeof *join->open.items);
}

static void join_group(const pw_grouped_record *const *group, size_t count, void *data)
{
    joiner *join = data;
    for (size_t index = 0; index < count; index++)
        if (head_of(group[index])->track)
            pw_array_push(&join->open, group[index]);
        else if (join->open.count > 0)
            close_span(join, group[index]);
        else
            join->stray_count++;
    while (join->open.count > 0)
        write_span(join->reader, pw_array_pop(&join->open), NULL);
}

bool pw_chrome_write_async_spans(pw_chrome_reader *reader, pw_error *error)
{
    joiner join = {reader};
    bool succeeded = pw_grouper_visit(reader->async_halves, join_group, &join, error);
    if (join.stray_count)
        pw_writer_note(reader->import->writer, "Async ends with no begin, left out: %s.",
                       pw_format_count((double)join.stray_count).text);
    pw_array_free(&join.open);
    return succeeded;
}
