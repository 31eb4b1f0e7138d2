/* Searches the code of a file. For static and Go programs, all of which can make any system call,
 * it finds the constants that select one, and follows the instructions from each to the kernel. */
#include "inject/channel/hazards.h"

#include "inject/channel/go_launcher.h"
#include "inject/unwind/instruction.h"
#include "inject/unwind/local.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_STEPS = 64,
    PIECE_BYTES = 2 << 20,
    GO_NOTE_WITHIN_BYTES = 4096,
    MOST_PROBES = 8,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_SET_EAX = 0xb8,
    OPCODE_CALL = 0xe8,
    OPCODE_SYSCALL = 0x105,
};

typedef struct system_call {
    uint32_t number;
    uint32_t option; /* its first argument, or 0 for any */
} system_call;

typedef bool piece_search(const pw_section *code, pw_bytes piece);

static bool moves_to_eax(const pw_instruction *step)
{
    return (step->opcode == OPCODE_LOAD && step->reg == 0) ||
           (step->opcode == OPCODE_STORE && step->base == 0 && !step->is_memory);
}

/* `at` is the offset after an instruction that ends with `constant`. */
static bool leads_to_call(pw_bytes code, uint64_t at, uint32_t constant, system_call call)
{
    bool has_number = constant == call.number;
    bool has_option = call.option == 0 || constant == call.option;
    bool is_other_call = false;
    for (int i = 0; i < MOST_STEPS; i++) {
        pw_instruction step = pw_instruction_decode(pw_bytes_from(&code, at));
        at += step.size;
        if (step.opcode == OPCODE_CALL || step.control == PW_CONTROL_JUMP) {
            at += (uint64_t)step.immediate;
        } else if (step.control == PW_CONTROL_NEXT) {
            has_number |= step.immediate == call.number;
            has_option |= step.immediate == call.option;
        } else if (step.control != PW_CONTROL_BRANCH) {
            return false;
        }
        if (step.opcode == OPCODE_SYSCALL && has_number && has_option && !is_other_call)
            return true;
        if (step.opcode == OPCODE_SET_EAX && step.base == 0)
            is_other_call = step.immediate != call.number;
        else if (moves_to_eax(&step))
            is_other_call = false;
    }
    return false;
}

static bool has_call_from(pw_bytes code, pw_bytes piece, uint32_t constant, system_call call)
{
    for (const uint8_t *at = piece.next;
         (at = memchr(at, (uint8_t)constant, (size_t)(piece.end - at))) != NULL; at++) {
        uint64_t end = (uint64_t)(at - code.next) + sizeof constant;
        if (end < pw_bytes_left(&code) && memcmp(at, &constant, sizeof constant) == 0 &&
            leads_to_call(code, end, constant, call))
            return true;
    }
    return false;
}

static bool has_call(const pw_section *code, pw_bytes piece, system_call call)
{
    return has_call_from(code->bytes, piece, call.number, call) ||
           (call.option != 0 && has_call_from(code->bytes, piece, call.option, call));
}

static bool installs_filter(const pw_section *code, pw_bytes piece)
{
    return has_call(code, piece, (system_call){SYS_seccomp}) ||
           has_call(code, piece, (system_call){SYS_prctl, PR_SET_SECCOMP});
}

static bool changes_root(const pw_section *code, pw_bytes piece)
{
    return has_call(code, piece, (system_call){SYS_chroot}) ||
           has_call(code, piece, (system_call){SYS_pivot_root});
}

static bool read_entry(pw_bytes file, uint64_t table, size_t index, void *entry, size_t size)
{
    pw_bytes bytes = pw_bytes_from(&file, table + index * size);
    return pw_bytes_left(&bytes) >= size && memcpy(entry, bytes.next, size);
}

static pw_section section_at(pw_bytes file, uint64_t offset, uint64_t size, uint64_t address)
{
    pw_section section = {pw_bytes_from(&file, offset), address};
    pw_bytes_limit(&section.bytes, size);
    return section;
}

/* Empty if there is none. */
static pw_section section_named(pw_bytes file, const char *name)
{
    const Elf64_Ehdr *header = (const void *)file.next;
    Elf64_Shdr names = {0};
    Elf64_Shdr each;
    read_entry(file, header->e_shoff, header->e_shstrndx, &names, sizeof names);
    for (size_t i = 0; i < header->e_shnum; i++) {
        if (!read_entry(file, header->e_shoff, i, &each, sizeof each))
            break;
        pw_bytes text = pw_bytes_from(&file, names.sh_offset + each.sh_name);
        if (pw_bytes_text(&text) && strcmp(pw_bytes_text(&text), name) == 0)
            return section_at(file, each.sh_offset, each.sh_size, each.sh_addr);
    }
    return (pw_section){0};
}

static bool search_pieces(pw_bytes file, pw_section code, const pw_unwind_table *table,
                          piece_search *search)
{
    code.table = table;
    for (uint64_t offset = 0; offset < pw_bytes_left(&code.bytes); offset += PIECE_BYTES) {
        /* The pages would count in the program's peak memory. */
        if (offset > 0)
            madvise((void *)file.next, pw_bytes_left(&file), MADV_DONTNEED);
        pw_bytes piece = pw_bytes_from(&code.bytes, offset);
        pw_bytes_limit(&piece, PIECE_BYTES);
        if (search(&code, piece))
            return true;
    }
    return false;
}

/* A segment of code may hold constants too, so it serves only where sections have been stripped. */
static bool search_code(pw_bytes file, const pw_unwind_table *table, piece_search *search)
{
    const Elf64_Ehdr *header = (const void *)file.next;
    Elf64_Shdr section;
    Elf64_Phdr segment;
    bool has_sections = false;
    for (size_t i = 0; i < header->e_shnum; i++) {
        if (!read_entry(file, header->e_shoff, i, &section, sizeof section) ||
            (section.sh_flags & SHF_EXECINSTR) == 0)
            continue;
        has_sections = true;
        pw_section code = section_at(file, section.sh_offset, section.sh_size, section.sh_addr);
        if (search_pieces(file, code, table, search))
            return true;
    }
    for (size_t i = 0; i < header->e_phnum && !has_sections; i++) {
        if (!read_entry(file, header->e_phoff, i, &segment, sizeof segment) ||
            segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0)
            continue;
        pw_section code = section_at(file, segment.p_offset, segment.p_filesz, segment.p_vaddr);
        if (search_pieces(file, code, table, search))
            return true;
    }
    return false;
}

static bool is_go(pw_bytes file)
{
    static const char note[] = "\4\0\0\0Go\0"; /* the type and owner of its build id */
    pw_bytes_limit(&file, GO_NOTE_WITHIN_BYTES);
    return memmem(file.next, pw_bytes_left(&file), note, sizeof note) != NULL;
}

static bool may_filter(pw_bytes file, const pw_image *image)
{
    pw_unwind_table table;
    pw_image_table(image, &table);
    return search_code(file, &table, is_go(file) ? installs_filter : pw_code_may_filter);
}

static bool may_change_root(pw_bytes file)
{
    return is_go(file)
               ? pw_go_may_change_root(section_named(file, ".text"), section_named(file, ".rodata"),
                                       section_named(file, ".gopclntab"))
               : search_code(file, NULL, changes_root);
}

/* With an image the hazard is a filter, and without one a new root. */
static bool search(int folder, const char *path, const pw_image *image)
{
    int file = *path ? (int)syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC) : folder;
    struct stat status;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (*path && file >= 0)
        syscall(SYS_close, file);
    if (bytes == MAP_FAILED)
        return false;
    pw_bytes contents = pw_bytes_over(bytes, size);
    bool is_found = image ? may_filter(contents, image) : may_change_root(contents);
    munmap(bytes, size);
    return is_found;
}

static bool has_hazard(pw_channel_shared *channel, uint64_t identity, int folder, const char *path,
                       const pw_image *image)
{
    /* A verdict is the identity with the answer in its lowest bit. It guards no data. */
    _Atomic uint64_t *place;
    uint64_t verdict = 1;
    identity = pw_identity_mix(identity, image != NULL);
    for (uint64_t probe = 0; probe < MOST_PROBES && verdict != 0; probe++) {
        place = &channel->verdicts[(identity + probe) % PW_CHANNEL_VERDICTS];
        verdict = *place;
        if ((verdict | 1) == (identity | 1))
            return (verdict & 1) != 0;
    }
    bool is_found = search(folder, path, image);
    *place = (identity & ~UINT64_C(1)) | is_found;
    return is_found;
}

bool pw_image_may_filter(pw_channel_shared *channel, const pw_image *image)
{
    return has_hazard(channel, pw_image_identity(image), AT_FDCWD, pw_local_image_path(image),
                      image);
}

bool pw_file_may_change_root(pw_channel_shared *channel, uint64_t identity, int folder,
                             const char *path)
{
    return has_hazard(channel, identity, folder, path, NULL);
}
