/* Notes, unwind tables and exported symbols of loaded modules. */
#include "inject/unwind/image.h"

#include <string.h>

enum {
    HIDDEN_VERSION = 0x8000 /* of a symbol that is kept only for old programs */
};

uint64_t pw_identity_mix_bytes(uint64_t identity, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        size_t left = size - done;
        memcpy(&word, (const uint8_t *)bytes + done, left < sizeof word ? left : sizeof word);
        identity = pw_identity_mix(identity, word);
    }
    return pw_identity_mix(identity, size);
}

pw_bytes pw_notes_find(pw_bytes notes, size_t alignment, const char *owner, uint32_t type)
{
    const uint8_t *start = notes.next;
    size_t mask = alignment == 8 ? 7 : 3;
    while (pw_bytes_remain(&notes)) {
        uint64_t name_size = pw_bytes_unsigned(&notes, 4);
        uint64_t content_size = pw_bytes_unsigned(&notes, 4);
        uint64_t found_type = pw_bytes_unsigned(&notes, 4);
        pw_bytes name = pw_bytes_take(&notes, name_size);
        pw_bytes_take(&notes, (size_t)(start - notes.next) & mask);
        pw_bytes content = pw_bytes_take(&notes, content_size);
        if (!content.failed && found_type == type && name_size > strlen(owner) &&
            memcmp(name.next, owner, strlen(owner) + 1) == 0)
            return content;
        pw_bytes_take(&notes, (size_t)(start - notes.next) & mask);
    }
    return (pw_bytes){.failed = true};
}

pw_bytes pw_image_note(const pw_image *image, const char *owner, uint32_t type)
{
    pw_bytes note = {.failed = true};
    for (size_t i = 0; i < image->segment_count && note.failed; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_NOTE) {
            const uint8_t *start = pw_memory_at(image->bias + segment->p_vaddr);
            pw_bytes notes = {start, start + segment->p_filesz, false};
            note = pw_notes_find(notes, segment->p_align, owner, type);
        }
    }
    return note;
}

const Elf64_Phdr *pw_image_segment(const pw_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

void pw_image_table(const pw_image *image, pw_unwind_table *table)
{
    *table = (pw_unwind_table){0};
    const Elf64_Phdr *header = pw_image_segment(image, PT_GNU_EH_FRAME);
    pw_unwind_table found = {0};
    uint64_t section;
    if (header == NULL ||
        !pw_unwind_table_use_header(&found, pw_memory_at(image->bias + header->p_vaddr),
                                    header->p_memsz, header->p_vaddr, &section))
        return;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && section - segment->p_vaddr < segment->p_filesz) {
            found.bytes = pw_memory_at(image->bias + segment->p_vaddr);
            found.size = segment->p_filesz;
            found.address = segment->p_vaddr;
            *table = found;
        }
    }
}

/* 0 if there is no such entry. */
static uint64_t dynamic_value(const pw_image *image, int64_t tag)
{
    const Elf64_Phdr *segment = pw_image_segment(image, PT_DYNAMIC);
    if (segment == NULL)
        return 0;
    const Elf64_Dyn *entry = pw_memory_at(image->bias + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static const void *dynamic_table(const pw_image *image, int64_t tag)
{
    /* The loader relocates these entries unless they are read-only, as in the vDSO. */
    uint64_t address = dynamic_value(image, tag);
    return pw_memory_at(address != 0 && address < image->bias ? address + image->bias : address);
}

bool pw_image_needs(const pw_image *image, const char *prefix)
{
    const Elf64_Phdr *segment = pw_image_segment(image, PT_DYNAMIC);
    if (segment == NULL)
        return false;
    const char *names = dynamic_table(image, DT_STRTAB);
    const Elf64_Dyn *entry = pw_memory_at(image->bias + segment->p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(names + entry->d_un.d_val, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static void visit_relocations(const pw_image *image, bool includes_data, pw_import_visitor *visit,
                              void *data)
{
    static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = dynamic_table(image, DT_SYMTAB);
    const char *names = dynamic_table(image, DT_STRTAB);
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        const Elf64_Rela *entry = dynamic_table(image, tables[table][0]);
        size_t count = dynamic_value(image, tables[table][1]) / sizeof *entry;
        for (; count > 0; count--, entry++) {
            uint64_t type = ELF64_R_TYPE(entry->r_info);
            const char *name = names + symbols[ELF64_R_SYM(entry->r_info)].st_name;
            bool is_wanted = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
                             (includes_data && type == R_X86_64_64 && entry->r_addend == 0);
            if (is_wanted && !visit(name, image->bias + entry->r_offset, data))
                return;
        }
    }
}

void pw_image_visit_imports(const pw_image *image, pw_import_visitor *visit, void *data)
{
    visit_relocations(image, false, visit, data);
}

void pw_image_visit_references(const pw_image *image, pw_import_visitor *visit, void *data)
{
    visit_relocations(image, true, visit, data);
}

typedef struct import_search {
    const char *name;
    uint64_t slot;
} import_search;

static bool look_for_import(const char *name, uint64_t slot, void *data)
{
    import_search *search = data;
    search->slot = strcmp(name, search->name) == 0 ? slot : 0;
    return search->slot == 0;
}

uint64_t pw_image_import_slot(const pw_image *image, const char *name)
{
    import_search search = {name};
    pw_image_visit_imports(image, look_for_import, &search);
    return search.slot;
}

const Elf64_Sym *pw_image_symbol_entry(const pw_image *image, const char *name)
{
    const uint32_t *header = dynamic_table(image, DT_GNU_HASH);
    const Elf64_Sym *symbols = dynamic_table(image, DT_SYMTAB);
    const char *names = dynamic_table(image, DT_STRTAB);
    const Elf64_Versym *versions = dynamic_table(image, DT_VERSYM);
    if (header == NULL || symbols == NULL || names == NULL || header[0] == 0)
        return NULL;
    uint32_t bucket_count = header[0];
    uint32_t first_symbol = header[1];
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
    const uint32_t *chain = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter != '\0'; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t i = buckets[hash % bucket_count]; i != 0 && i >= first_symbol; i++) {
        bool is_outdated = versions != NULL && (versions[i] & HIDDEN_VERSION) != 0;
        if (symbols[i].st_shndx != SHN_UNDEF && !is_outdated &&
            pw_is_same_name(names + symbols[i].st_name, name))
            return &symbols[i];
        if ((chain[i - first_symbol] & 1U) != 0)
            break;
    }
    return NULL;
}

const void *pw_image_symbol(const pw_image *image, const char *name)
{
    const Elf64_Sym *symbol = pw_image_symbol_entry(image, name);
    return symbol != NULL ? pw_memory_at(image->bias + symbol->st_value) : NULL;
}

const void *pw_image_function(const pw_image *image, const char *name)
{
    const Elf64_Sym *symbol = pw_image_symbol_entry(image, name);
    if (symbol == NULL)
        return NULL;
    const void *address = pw_memory_at(image->bias + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) /* it picks one for this processor */
        return ((const void *(*)(void))address)();
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? address : NULL;
}
