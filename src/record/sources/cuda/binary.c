/* Reads a cubin's line table with libdw. Every function's code starts at address 0 there, so each
 * section is first given addresses of its own. */
#include "record/sources/cuda/binary.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/strings.h"

#define NO_CALLER SIZE_MAX

enum {
    SECTION_SHIFT = 32
};

typedef struct row {
    uint64_t address;
    pw_gpu_line place; /* with a symbol only if it is inlined */
    size_t caller;     /* an earlier row */
    bool ends_sequence;
} row;

struct pw_gpu_binary {
    char *bytes;
    Elf *elf;
    Dwarf *dwarf;
    Elf_Data *symbols;
    pw_map bases; /* by section */
    pw_intern_table function_names;
    PW_ARRAY(uint64_t) function_addresses; /* by their names' numbers */
    PW_ARRAY(row) rows;                    /* by address */
};

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, header) &&
            pw_equal(elf_strptr(elf, names, header->sh_name), name))
            return section;
    }
    return NULL;
}

static Elf_Data *section_data(Elf *elf, const char *name)
{
    return elf_getdata(find_section(elf, name, &(GElf_Shdr){0}), NULL);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info};
    return true;
}

/* A section's base grows with its place in the table, so libdw's sorting keeps the rows' order. */
static void relocate(pw_gpu_binary *binary, Elf_Data *table, Elf_Data *relocations)
{
    GElf_Rela relocation;
    for (int i = 0; relocations && read_relocation(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        uint64_t address;
        if (!gelf_getsym(binary->symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
            GELF_ST_TYPE(symbol.st_info) != STT_FUNC || table->d_size < sizeof address ||
            relocation.r_offset > table->d_size - sizeof address)
            continue;
        uint64_t *base = pw_map_slot(&binary->bases, symbol.st_shndx, NULL);
        *base = *base ? *base : (relocation.r_offset + 1) << SECTION_SHIFT;
        char *place = (char *)table->d_buf + relocation.r_offset;
        memcpy(&address, place, sizeof address);
        address = relocations->d_type == ELF_T_RELA ? (uint64_t)relocation.r_addend : address;
        address += *base + symbol.st_value;
        memcpy(place, &address, sizeof address);
    }
}

static void read_functions(pw_gpu_binary *binary, size_t names)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(binary->symbols, i, &symbol); i++) {
        const char *name = elf_strptr(binary->elf, names, symbol.st_name);
        uint64_t base = pw_map_get(&binary->bases, symbol.st_shndx, 0);
        if (name && base && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            pw_intern(&binary->function_names, name) == binary->function_addresses.count)
            pw_array_push(&binary->function_addresses, base + symbol.st_value);
    }
}

/* nvcc numbers a row's caller within its sequence, but libdw takes the number as the table's. */
static void read_rows(pw_gpu_binary *binary, Dwarf_Lines *lines, size_t count)
{
    pw_map numbers = {0};
    size_t sequence_start = binary->rows.count;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        pw_map_put(&numbers, (uintptr_t)line, i);
        row read = {.place.file = dwarf_linesrc(line, NULL, NULL), .caller = NO_CALLER};
        int number = 0;
        dwarf_lineno(line, &number);
        dwarf_lineaddr(line, &read.address);
        dwarf_lineendsequence(line, &read.ends_sequence);
        read.place.line = (uint32_t)number;
        const uint64_t *caller = pw_map_find(&numbers, (uintptr_t)dwarf_linecontext(lines, line));
        if (caller && sequence_start + *caller < binary->rows.count) {
            read.caller = sequence_start + *caller;
            read.place.symbol = dwarf_linefunctionname(binary->dwarf, line);
        }
        pw_array_push(&binary->rows, read);
        sequence_start = read.ends_sequence ? binary->rows.count : sequence_start;
    }
    pw_map_free(&numbers);
}

pw_gpu_binary *pw_gpu_binary_open(const void *bytes, size_t size)
{
    pw_gpu_binary *binary = PW_NEW(pw_gpu_binary, 1);
    binary->bytes = memcpy(PW_NEW(char, size + 1), bytes, size);
    elf_version(EV_CURRENT);
    binary->elf = elf_memory(binary->bytes, size);
    GElf_Shdr symbols = {0};
    binary->symbols = elf_getdata(find_section(binary->elf, ".symtab", &symbols), NULL);
    Elf_Data *table = section_data(binary->elf, ".debug_line");
    if (!binary->symbols || !table || !table->d_buf)
        return binary;
    relocate(binary, table, section_data(binary->elf, ".rel.debug_line"));
    relocate(binary, table, section_data(binary->elf, ".rela.debug_line"));
    read_functions(binary, symbols.sh_link);
    binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    for (Dwarf_Off at = 0;
         dwarf_next_lines(binary->dwarf, at, &at, &unit, NULL, NULL, &lines, &count) == 0;)
        read_rows(binary, lines, count);
    return binary;
}

void pw_gpu_binary_close(pw_gpu_binary *binary)
{
    dwarf_end(binary->dwarf);
    elf_end(binary->elf);
    free(binary->bytes);
    pw_map_free(&binary->bases);
    pw_intern_free(&binary->function_names);
    pw_array_free(&binary->function_addresses);
    pw_array_free(&binary->rows);
    free(binary);
}

static size_t count_rows_up_to(const pw_gpu_binary *binary, uint64_t address)
{
    size_t low = 0;
    size_t high = binary->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (binary->rows.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pw_gpu_lines pw_gpu_binary_lines(const pw_gpu_binary *binary, const char *symbol, uint64_t offset)
{
    pw_gpu_lines lines = {0};
    uint32_t function = pw_intern_find(&binary->function_names, symbol);
    if (function == PW_NOT_INTERNED)
        return lines;
    size_t count = count_rows_up_to(binary, binary->function_addresses.items[function] + offset);
    if (count == 0 || binary->rows.items[count - 1].ends_sequence)
        return lines;
    for (size_t at = count - 1; at != NO_CALLER; at = binary->rows.items[at].caller) {
        pw_gpu_line place = binary->rows.items[at].place;
        place.symbol = place.symbol ? place.symbol : symbol;
        pw_array_push(&lines, place);
    }
    return lines;
}
