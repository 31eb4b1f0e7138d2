/* The table of names, paths and sets of metadata. */
#include "measure/annotations/names.h"

#include "base/containers/buffer.h"

enum {
    MOST_SPELLED_DEPTH = 1024,
    NAMES_OF_A_DEEPER_PATH = 8,
};

/* A backslash keeps the region "a/b" apart from "b" inside "a". */
static void spell_path(const pw_annotation_names *names, uint32_t number, uint32_t name_count,
                       pw_buffer *text)
{
    pw_path path = names->paths.items[number];
    if (path.parent != PW_NO_PATH) {
        if (name_count > 1)
            spell_path(names, path.parent, name_count - 1, text);
        pw_buffer_add_text(text, name_count > 1 ? "/" : ".../");
    }
    if (path.is_task)
        pw_buffer_add_text(text, "task:");
    for (const char *next = pw_names_text(names, path.name); *next; next++) {
        if (!path.is_task && (*next == '/' || *next == '\\'))
            pw_buffer_add_char(text, '\\');
        pw_buffer_add_char(text, *next);
    }
}

char *pw_names_path_text(const pw_annotation_names *names, uint32_t path)
{
    bool is_deep = names->paths.items[path].depth >= MOST_SPELLED_DEPTH;
    pw_buffer text = {0};
    spell_path(names, path, is_deep ? NAMES_OF_A_DEEPER_PATH : MOST_SPELLED_DEPTH, &text);
    return pw_buffer_take(&text);
}

uint32_t pw_names_path(pw_annotation_names *names, pw_path path)
{
    bool added = false;
    uint64_t key = pw_map_pair(path.parent, path.name << 1 | path.is_task);
    uint64_t *slot = pw_map_slot(&names->children, key, &added);
    if (added) {
        path.depth = path.parent == PW_NO_PATH ? 0 : names->paths.items[path.parent].depth + 1;
        *slot = names->paths.count;
        pw_array_push(&names->paths, path);
    }
    return (uint32_t)*slot;
}

uint32_t pw_names_task(pw_annotation_names *names, uint32_t type)
{
    if (!names->name_task)
        return type;
    bool added = false;
    uint64_t *slot = pw_map_slot(&names->task_names, type, &added);
    if (added) {
        char *name = names->name_task(pw_names_text(names, type));
        *slot = pw_intern(&names->texts, name);
        free(name);
    }
    return (uint32_t)*slot;
}

const pw_datum *pw_names_metadata(const pw_annotation_names *names, uint32_t set, size_t *count)
{
    const pw_interned *entry = &names->metadata_sets.entries.items[set];
    *count = entry->size / sizeof(pw_datum);
    return (const pw_datum *)entry->bytes;
}

void pw_names_free(pw_annotation_names *names)
{
    pw_intern_free(&names->texts);
    pw_array_free(&names->paths);
    pw_map_free(&names->children);
    pw_map_free(&names->task_names);
    pw_intern_free(&names->metadata_sets);
}
