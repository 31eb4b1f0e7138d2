/* Opens ELF files, and finds their segments, sections and unwind tables. */
#include "run/symbols/binary.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/containers/buffer.h"
#include "base/text/strings.h"
#include "inject/unwind/image.h"
#include "inject/unwind/x86_64.h"
#include "run/symbols/mapped_file.h"

enum {
    GO_BUILD_ID_NOTE = 4,
    COMPRESSED_BY_ZSTD = 2,
};

static pw_bytes segment_bytes(const pw_binary *binary, const Elf64_Phdr *segment)
{
    pw_bytes file = {binary->bytes, binary->bytes + binary->size, false};
    pw_bytes_take(&file, segment->p_offset);
    return pw_bytes_take(&file, segment->p_filesz);
}

static const Elf64_Phdr *find_segment(const pw_binary *binary, uint32_t type)
{
    for (size_t i = 0; i < binary->segment_count; i++)
        if (binary->segments[i].p_type == type)
            return &binary->segments[i];
    return NULL;
}

static const Elf64_Phdr *segment_holding(const pw_binary *binary, uint64_t address)
{
    for (size_t i = 0; i < binary->segment_count; i++) {
        const Elf64_Phdr *segment = &binary->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

/* A debug file's segments describe the original, so there only the section will do. */
static pw_bytes find_note(const pw_binary *binary, const char *section, const char *owner,
                          uint32_t type)
{
    pw_bytes note = pw_notes_find(pw_binary_section_bytes(binary, section), 4, owner, type);
    for (size_t i = 0; i < binary->segment_count && note.failed; i++) {
        const Elf64_Phdr *segment = &binary->segments[i];
        if (segment->p_type == PT_NOTE)
            note = pw_notes_find(segment_bytes(binary, segment), segment->p_align, owner, type);
    }
    return note;
}

static Elf *open_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (elf)
        elf_cntl(elf, ELF_C_FDREAD);
    close(descriptor);
    return elf;
}

static void read_segments(pw_binary *binary)
{
    size_t count = 0;
    if (elf_getphdrnum(binary->elf, &count) != 0)
        return;
    binary->segments = PW_NEW(Elf64_Phdr, count);
    for (size_t i = 0; i < count && gelf_getphdr(binary->elf, (int)i, &binary->segments[i]); i++)
        binary->segment_count++;
}

static pw_binary *from_elf(Elf *elf, void *own_bytes)
{
    pw_binary *binary = PW_NEW(pw_binary, 1);
    binary->elf = elf;
    pw_array_push(&binary->blocks, own_bytes);
    GElf_Ehdr storage;
    const GElf_Ehdr *header = binary->elf ? gelf_getehdr(binary->elf, &storage) : NULL;
    if (header)
        binary->bytes = (const uint8_t *)elf_rawfile(binary->elf, &binary->size);
    if (!binary->bytes || !header) {
        pw_binary_close(binary);
        return NULL;
    }
    binary->entry = header->e_entry;
    binary->is_32_bit = header->e_ident[EI_CLASS] == ELFCLASS32;
    read_segments(binary);
    binary->build_id = find_note(binary, ".note.gnu.build-id", "GNU", NT_GNU_BUILD_ID);
    return binary;
}

pw_binary *pw_binary_from_bytes(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    return from_elf(elf_memory(bytes, size), bytes);
}

static pw_binary *open_vdso(void)
{
    const Elf64_Ehdr *header = pw_memory_at(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return pw_binary_from_bytes(memcpy(pw_alloc(size, 1), header, size), size);
}

pw_binary *pw_binary_open(const char *path)
{
    elf_version(EV_CURRENT);
    return pw_equal(path, PW_VDSO_PATH) ? open_vdso() : from_elf(open_file(path), NULL);
}

pw_binary *pw_binary_keep_if_built_as(pw_binary *binary, const char *build_id)
{
    char *found = binary ? pw_build_id_text(binary->build_id) : NULL;
    if (build_id && !pw_equal(found, build_id)) {
        pw_binary_close(binary);
        binary = NULL;
    }
    free(found);
    return binary;
}

static pw_binary *open_matching(char *path, const char *build_id)
{
    pw_binary *binary = pw_binary_keep_if_built_as(pw_binary_open(path), build_id);
    free(path);
    return binary;
}

pw_binary *pw_binary_open_for(int pid, const char *path, const char *build_id)
{
    pw_binary *binary = NULL;
    if (pid != 0 && path[0] == '/')
        binary = open_matching(pw_format("/proc/%d/root%s", pid, path), build_id);
    if (!binary)
        binary = open_matching(pw_strdup(path), build_id);
    if (!binary && pid != 0) {
        char *link = pw_format("/proc/%d/exe", pid);
        char target[4096] = "";
        if (readlink(link, target, sizeof target - 1) > 0 && pw_starts_with(target, path))
            binary = open_matching(pw_strdup(link), build_id);
        free(link);
    }
    return binary || pid == 0 ? binary : pw_mapped_file_open(pid, path, build_id);
}

void pw_binary_close(pw_binary *binary)
{
    if (!binary)
        return;
    elf_end(binary->elf);
    free(binary->segments);
    PW_EACH (block, &binary->blocks)
        free(*block);
    pw_array_free(&binary->blocks);
    free(binary);
}

char *pw_build_id_text(pw_bytes build_id)
{
    if (!pw_bytes_remain(&build_id))
        return NULL;
    pw_buffer text = {0};
    while (pw_bytes_remain(&build_id))
        pw_buffer_printf(&text, "%02x", (unsigned)pw_bytes_unsigned(&build_id, 1));
    return pw_buffer_take(&text);
}

bool pw_binary_address_of(const pw_binary *binary, uint64_t file_offset, uint64_t *address)
{
    /* A mapping starts at a page, which may be a little before its segment. */
    for (size_t i = 0; i < binary->segment_count; i++) {
        const Elf64_Phdr *segment = &binary->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0 &&
            file_offset >= segment->p_offset / PW_PAGE_BYTES * PW_PAGE_BYTES &&
            file_offset < segment->p_offset + segment->p_filesz) {
            *address = file_offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

pw_bytes pw_binary_bytes_at(const pw_binary *binary, uint64_t address)
{
    const Elf64_Phdr *segment = segment_holding(binary, address);
    if (!segment)
        return (pw_bytes){.failed = true};
    pw_bytes bytes = segment_bytes(binary, segment);
    return pw_bytes_from(&bytes, address - segment->p_vaddr);
}

bool pw_binary_read(const pw_binary *binary, uint64_t address, void *buffer, size_t size)
{
    pw_bytes bytes = pw_binary_bytes_at(binary, address);
    bytes = pw_bytes_take(&bytes, size);
    if (!bytes.failed)
        memcpy(buffer, bytes.next, size);
    return !bytes.failed;
}

GElf_Shdr pw_section_header(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) ? header : (GElf_Shdr){0};
}

Elf_Scn *pw_elf_section(Elf *elf, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header = pw_section_header(section);
        if (header.sh_type != SHT_NOBITS && pw_equal(elf_strptr(elf, names, header.sh_name), name))
            return section;
    }
    return NULL;
}

pw_bytes pw_binary_section_bytes(const pw_binary *binary, const char *name)
{
    Elf_Scn *section = pw_elf_section(binary->elf, name);
    if (section && (pw_section_header(section).sh_flags & SHF_COMPRESSED) != 0 &&
        elf_compress(section, 0, 0) != 1)
        section = NULL;
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    if (!data || !data->d_buf)
        return (pw_bytes){.failed = true};
    const uint8_t *start = data->d_buf;
    return (pw_bytes){start, start + data->d_size, false};
}

void pw_section_set_bytes(Elf_Scn *section, pw_bytes bytes)
{
    Elf_Data *views[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    for (size_t i = 0; i < PW_COUNT_OF(views) && views[i]; i++) {
        views[i]->d_buf = (void *)bytes.next;
        views[i]->d_size = pw_bytes_left(&bytes);
    }
}

static bool decompress(uint32_t method, pw_bytes packed, void *plain, size_t size)
{
    if (method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(plain, size, packed.next, pw_bytes_left(&packed)) == size;
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool is_whole = state && method == ELFCOMPRESS_ZLIB &&
                    libdeflate_zlib_decompress(state, packed.next, pw_bytes_left(&packed), plain,
                                               size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_whole;
}

/* Zeroed for a section that is not compressed. */
static GElf_Chdr packing_of(Elf_Scn *section)
{
    GElf_Chdr format;
    bool is_packed = pw_section_header(section).sh_flags & SHF_COMPRESSED;
    return is_packed && gelf_getchdr(section, &format) ? format : (GElf_Chdr){0};
}

static void unpack_section(pw_binary *binary, Elf_Scn *section)
{
    GElf_Shdr header = pw_section_header(section);
    GElf_Chdr format = packing_of(section);
    if (!format.ch_type)
        return;
    pw_bytes file = pw_bytes_over(binary->bytes, binary->size);
    pw_bytes packed = pw_bytes_from(&file, header.sh_offset);
    pw_bytes_limit(&packed, header.sh_size);
    pw_bytes_take(&packed, gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT));
    void *plain = malloc(format.ch_size); /* a damaged size must not end the program */
    if (!plain || !decompress(format.ch_type, packed, plain, format.ch_size)) {
        free(plain);
        return;
    }
    pw_array_push(&binary->blocks, plain);
    pw_section_set_bytes(section, pw_bytes_over(plain, format.ch_size));
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

void pw_binary_unpack(pw_binary *binary, const char *prefix)
{
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        const char *name = elf_strptr(binary->elf, names, pw_section_header(section).sh_name);
        if (name && pw_starts_with(name, prefix))
            unpack_section(binary, section);
    }
}

bool pw_binary_needs_unpacking(const pw_binary *binary)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (packing_of(section).ch_type == COMPRESSED_BY_ZSTD)
            return true;
    return false;
}

static bool use_header(pw_binary *binary)
{
    const Elf64_Phdr *segment = find_segment(binary, PT_GNU_EH_FRAME);
    pw_bytes bytes = segment ? segment_bytes(binary, segment) : (pw_bytes){.failed = true};
    pw_unwind_table table = {0};
    uint64_t section;
    if (bytes.failed || !pw_unwind_table_use_header(&table, bytes.next, segment->p_filesz,
                                                    segment->p_vaddr, &section))
        return false;
    segment = segment_holding(binary, section);
    if (!segment || segment_bytes(binary, segment).failed)
        return false;
    table.bytes = segment_bytes(binary, segment).next;
    table.size = segment->p_filesz;
    table.address = segment->p_vaddr;
    binary->table = table;
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    return PW_COMPARE(((const pw_unwind_index_entry *)left)->function,
                      ((const pw_unwind_index_entry *)right)->function);
}

static pw_unwind_table index_section(pw_binary *binary, const char *name)
{
    pw_binary_unpack(binary, name);
    pw_bytes bytes = pw_binary_section_bytes(binary, name);
    if (bytes.failed)
        return (pw_unwind_table){0};
    pw_unwind_table table = {.bytes = bytes.next,
                             .size = pw_bytes_left(&bytes),
                             .address =
                                 pw_section_header(pw_elf_section(binary->elf, name)).sh_addr,
                             .is_debug_frame = pw_equal(name, ".debug_frame")};
    table.index_count = pw_unwind_table_list(&table, NULL, 0);
    pw_unwind_index_entry *index = PW_NEW(pw_unwind_index_entry, table.index_count);
    pw_array_push(&binary->blocks, index);
    pw_unwind_table_list(&table, index, table.index_count);
    pw_sort(index, table.index_count, sizeof *index, compare_entries);
    table.index = index;
    return table;
}

const pw_unwind_table *pw_binary_table(pw_binary *binary)
{
    /* The unwinder reads the tables of x86-64 only. */
    if (!binary->has_table && !binary->is_32_bit) {
        if (!use_header(binary))
            binary->table = index_section(binary, ".eh_frame");
        binary->debug_table = index_section(binary, ".debug_frame");
        binary->table.next = &binary->debug_table;
    }
    binary->has_table = true;
    return &binary->table;
}

void pw_binary_use_debug_frame(pw_binary *binary, pw_binary *debug_file)
{
    if (pw_binary_table(binary)->next && binary->debug_table.index_count == 0)
        binary->debug_table = index_section(debug_file, ".debug_frame");
}

bool pw_binary_is_static(const pw_binary *binary)
{
    return !find_segment(binary, PT_INTERP);
}

bool pw_binary_is_go(const pw_binary *binary)
{
    return !find_note(binary, ".note.go.buildid", "Go", GO_BUILD_ID_NOTE).failed;
}
