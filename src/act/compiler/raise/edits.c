/* Applies the replacements to the file's text, or writes them as a unified diff. */
#include "act/compiler/backends/c.h"
#include "act/compiler/raise/raising.h"
#include "base/text/strings.h"

enum {
    CONTEXT_LINES = 3
};

typedef struct edit {
    size_t start;
    size_t end;
    const char *text;
} edit;

typedef struct edit_list {
    PW_ARRAY(edit) edits;
    pw_buffer preamble;
} edit_list;

/* After the directives that open the file, wherever no #if but an include guard is open. */
static size_t cxx_preamble_offset(const pw_c_source *source, size_t offset)
{
    const pw_c_token_list *tokens = &source->tokens;
    bool is_guarded = pw_equal(pw_c_directive(tokens, 0), "ifndef") &&
                      pw_c_directive_end(tokens, pw_c_branch_end(tokens, 0)) == tokens->count;
    int nesting = -is_guarded;
    for (size_t at = 0, end; at < tokens->count && tokens->items[at].starts_directive; at = end) {
        end = pw_c_directive_end(tokens, at);
        nesting += pw_c_nesting(tokens, at);
        const char *rest = source->text.bytes + tokens->items[end - 1].end;
        size_t length = strcspn(rest, "\n");
        if (!nesting && rest[length] && !memmem(rest, length, "/*", 2))
            offset = (size_t)(rest - source->text.bytes) + length + 1 + (rest[length + 1] == '\n');
    }
    return offset;
}

/* Before everything, except macros such as _GNU_SOURCE, which must precede the first header. */
static size_t preamble_offset(const pw_c_source *source)
{
    const char *text = source->text.bytes;
    size_t offset = source->text.size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (source->flags.language == PW_SOURCE_CXX)
        return cxx_preamble_offset(source, offset);
    bool has_feature_macro = false;
    int nesting = 0;
    PW_EACH (token, &source->tokens) {
        const char *word = text + token->start;
        size_t length = token->end - token->start;
        if (token->starts_directive || !token->in_directive) {
            offset = has_feature_macro && !nesting ? token->start : offset;
            has_feature_macro &= nesting > 0;
        }
        if (!token->in_directive)
            break;
        if (token > source->tokens.items && token[-1].starts_directive)
            nesting += (strncmp(word, "if", 2) == 0) - (strncmp(word, "endif", 5) == 0);
        has_feature_macro |= length > 7 && memcmp(word + length - 7, "_SOURCE", 7) == 0;
    }
    return offset;
}

void pw_raising_keep_original(pw_raising *raising, size_t position)
{
    raising->nests.items[position].replacement = NULL;
}

static int by_start(const void *left, const void *right)
{
    return PW_COMPARE(((const edit *)left)->start, ((const edit *)right)->start);
}

static void add_nest(edit_list *list, const pw_nest *nest, const pw_nest *only)
{
    if (nest->replacement && (!only || nest == only))
        pw_array_push(&list->edits, (edit){nest->start, nest->end, nest->replacement});
}

static void write_prototypes(const pw_raising *raising, const pw_nest *only, pw_buffer *out)
{
    pw_buffer lines = {0};
    PW_EACH (nest, &raising->nests) {
        bool is_written = nest->replacement && (!only || nest == only);
        for (const pw_attempt *each = is_written ? nest->attempt : NULL; each;
             each = each->other_instance)
            for (int at = 0; at < each->version_count; at++)
                pw_cxx_add_prototypes(each->versions[at]->ir, each->versions[at], &lines);
    }
    if (lines.size)
        pw_buffer_printf(out, "namespace " PW_BLAS_NAMESPACE " {\n%s}\n\n", pw_buffer_text(&lines));
    pw_buffer_free(&lines);
}

void pw_raising_write_preamble(const pw_raising *raising, const pw_nest *only, pw_buffer *out)
{
    const pw_raise_backend *backend = raising->options.backend;
    bool needs_preamble = false;
    PW_EACH (nest, &raising->nests)
        needs_preamble |= nest->replacement && (!only || nest == only) &&
                          (backend || strstr(nest->replacement, "pw_cublas()"));
    if (needs_preamble && backend)
        pw_buffer_add_text(out, backend->preamble);
    else if (needs_preamble)
        pw_c_write_cublas_preamble(&(pw_c_writer){.out = out});
    if (raising->source.flags.language == PW_SOURCE_CXX)
        write_prototypes(raising, only, out);
}

static void gather_edits(const pw_raising *raising, const pw_nest *only, edit_list *list)
{
    pw_raising_write_preamble(raising, only, &list->preamble);
    if (list->preamble.size) {
        size_t offset = preamble_offset(&raising->source);
        unsigned line = pw_c_line_to_keep(&raising->source, offset, SIZE_MAX);
        if (line)
            pw_buffer_printf(&list->preamble, "#line %u\n", line);
        pw_array_push(&list->edits, (edit){offset, offset, pw_buffer_text(&list->preamble)});
    }
    PW_EACH (nest, &raising->nests)
        add_nest(list, nest, only);
    PW_EACH (nest, &raising->transformed)
        add_nest(list, *nest, only && only->transformation ? NULL : only);
    pw_array_sort(&list->edits, by_start);
}

/* The text from `start` to `end`, with some edits that lie within it made. */
static void apply(const char *text, size_t start, size_t end, const edit *edits, size_t count,
                  pw_buffer *out)
{
    for (size_t at = 0; at < count; at++) {
        pw_buffer_add(out, text + start, edits[at].start - start);
        pw_buffer_add_text(out, edits[at].text);
        start = edits[at].end;
    }
    pw_buffer_add(out, text + start, end - start);
}

static void write_edited(const pw_raising *raising, const char *text, const pw_nest *only,
                         pw_buffer *out)
{
    edit_list list = {0};
    gather_edits(raising, only, &list);
    apply(text, 0, raising->source.text.size, list.edits.items, list.edits.count, out);
    pw_array_free(&list.edits);
    pw_buffer_free(&list.preamble);
}

void pw_raising_write_source(const pw_raising *raising, const pw_nest *only, pw_buffer *out)
{
    write_edited(raising, raising->source.text.bytes, only, out);
}

void pw_raising_write_as_parsed(const pw_raising *raising, pw_buffer *out)
{
    const pw_c_source *source = &raising->source;
    const char *decided = source->files.count ? source->files.items[0]->decided_text : NULL;
    write_edited(raising, decided ? decided : source->text.bytes, NULL, out);
}

/* The start of the line that is `lines` above the one that holds `offset`. */
static size_t lines_back(const pw_buffer *text, size_t offset, int lines)
{
    while (offset > 0 && (text->bytes[offset - 1] != '\n' || lines-- > 0))
        offset--;
    return offset;
}

/* Just past the next `lines` line ends. */
static size_t lines_on(const pw_buffer *text, size_t offset, int lines)
{
    while (offset < text->size && lines > 0)
        lines -= text->bytes[offset++] == '\n';
    return offset;
}

/* Appends each line after a mark, and returns how many there were. */
static int add_lines(pw_buffer *out, char mark, const char *text, size_t size)
{
    int count = 0;
    for (size_t at = 0; at < size; at++) {
        if (at == 0 || text[at - 1] == '\n') {
            pw_buffer_add_char(out, mark);
            count++;
        }
        pw_buffer_add_char(out, text[at]);
    }
    if (size && text[size - 1] != '\n')
        pw_buffer_add_text(out, "\n\\ No newline at end of file\n");
    return count;
}

typedef struct hunk {
    pw_buffer body;
    size_t position; /* in the old text, up to which the body goes */
    int old_count;
    int new_count;
} hunk;

static void add_context(hunk *part, const pw_buffer *text, size_t end)
{
    int count = add_lines(&part->body, ' ', text->bytes + part->position, end - part->position);
    part->old_count += count;
    part->new_count += count;
    part->position = end;
}

typedef PW_ARRAY(size_t) offset_list;

/* Where each line starts, and then `end`. */
static offset_list lines_of(const pw_buffer *text, size_t start, size_t end)
{
    offset_list starts = {0};
    for (; start < end; start = lines_on(text, start, 1))
        pw_array_push(&starts, start);
    pw_array_push(&starts, end);
    return starts;
}

static bool is_same_line(const pw_buffer *a, const size_t *in_a, const pw_buffer *b,
                         const size_t *in_b)
{
    size_t size = in_a[1] - *in_a;
    return size == in_b[1] - *in_b && !memcmp(a->bytes + *in_a, b->bytes + *in_b, size);
}

/* Turns the lines up to `end` into `changed`, keeping their longest common subsequence. */
static void add_difference(hunk *part, const pw_buffer *text, size_t end, const pw_buffer *changed)
{
    offset_list old = lines_of(text, part->position, end);
    offset_list new = lines_of(changed, 0, changed->size);
    size_t width = new.count;
    int *common = PW_NEW(int, (old.count * width)); /* from an old line and a new line onwards */
    for (size_t i = old.count - 1; i-- > 0;)
        for (size_t j = width - 1; j-- > 0;) {
            int *here = &common[i * width + j];
            *here = is_same_line(text, old.items + i, changed, new.items + j)
                        ? here[width + 1] + 1
                        : PW_MAX(here[1], here[width]);
        }
    for (size_t i = 0, j = 0; i + 1 < old.count || j + 1 < width;) {
        bool has_old = i + 1 < old.count;
        const int *here = &common[i * width + j];
        if (has_old && j + 1 < width && is_same_line(text, old.items + i, changed, new.items + j)) {
            add_context(part, text, old.items[++i]);
            j++;
        } else if (has_old && here[width] == *here) {
            size_t size = old.items[++i] - part->position;
            part->old_count += add_lines(&part->body, '-', text->bytes + part->position, size);
            part->position += size;
        } else {
            size_t start = new.items[j++];
            part->new_count +=
                add_lines(&part->body, '+', changed->bytes + start, new.items[j] - start);
        }
    }
    free(common);
    pw_array_free(&old);
    pw_array_free(&new);
}

/* Adds the lines that the next edit changes, with any others on them. Returns the edit after those.
 */
static const edit *add_change(hunk *part, const pw_buffer *text, const edit *first, const edit *end)
{
    const edit *next = first + 1;
    while (next < end && next->start < lines_on(text, next[-1].end, 1))
        next++;
    add_context(part, text, lines_back(text, first->start, 0));
    size_t last = lines_on(text, next[-1].end, 1);
    pw_buffer changed = {0};
    apply(text->bytes, part->position, last, first, next - first, &changed);
    add_difference(part, text, last, &changed);
    pw_buffer_free(&changed);
    return next;
}

static void write_hunks(const pw_buffer *text, const edit *next, const edit *end, pw_buffer *out)
{
    int growth = 0;
    while (next < end) {
        hunk part = {.position = lines_back(text, next->start, CONTEXT_LINES)};
        int line = 1;
        for (size_t at = 0; at < part.position; at++)
            line += text->bytes[at] == '\n';
        do
            next = add_change(&part, text, next, end);
        while (next < end && lines_back(text, next->start, 2 * CONTEXT_LINES) <= part.position);
        add_context(&part, text, lines_on(text, part.position, CONTEXT_LINES));
        pw_buffer_printf(out, "@@ -%d,%d +%d,%d @@\n", line, part.old_count, line + growth,
                         part.new_count);
        pw_buffer_add(out, part.body.bytes, part.body.size);
        growth += part.new_count - part.old_count;
        pw_buffer_free(&part.body);
    }
}

void pw_raising_write_diff(const pw_raising *raising, const pw_nest *only, const char *path,
                           pw_buffer *out)
{
    edit_list list = {0};
    gather_edits(raising, only, &list);
    if (list.edits.count) {
        while (pw_starts_with(path, "./") || *path == '/')
            path += *path == '/' ? 1 : 2;
        /* A tab tells patch where a name with spaces ends. */
        const char *end = strchr(path, ' ') ? "\t" : "";
        pw_buffer_printf(out, "--- a/%s%s\n+++ b/%s%s\n", path, end, path, end);
        write_hunks(&raising->source.text, list.edits.items, list.edits.items + list.edits.count,
                    out);
    }
    pw_array_free(&list.edits);
    pw_buffer_free(&list.preamble);
}
