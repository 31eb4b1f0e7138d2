/* An executable or a library on disk, mapped for reading. */
#pragma once

#include <gelf.h>

#include "base/containers/array.h"
#include "inject/unwind/table.h"

#define PW_VDSO_PATH "[vdso]"

typedef struct pw_binary {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    bool is_32_bit;
    Elf64_Phdr *segments; /* in this form for a 32-bit file too */
    size_t segment_count;
    uint64_t entry;
    pw_bytes build_id;       /* `failed` if there is none */
    PW_ARRAY(void *) blocks; /* that it owns */
    bool has_table;
    pw_unwind_table table;
    pw_unwind_table debug_table; /* which comes after that one */
} pw_binary;

/* NULL unless it is an ELF file. PW_VDSO_PATH opens this kernel's vDSO. No descriptor stays
 * open. */
pw_binary *pw_binary_open(const char *path);

/* The same for a file in memory, which it takes over. */
pw_binary *pw_binary_from_bytes(void *bytes, size_t size);

/* Closes `binary`, which may be NULL, and gives NULL if it has another build id than one given. */
pw_binary *pw_binary_keep_if_built_as(pw_binary *binary, const char *build_id);

/* Opens what the process `pid` knows as `path`, though it be in a container or deleted since. With
 * a `build_id` (in hexadecimal), no other file will do. `pid` may be 0. */
pw_binary *pw_binary_open_for(int pid, const char *path, const char *build_id);
void pw_binary_close(pw_binary *binary);

/* In hexadecimal, for the caller to free; NULL if there are no bytes. */
char *pw_build_id_text(pw_bytes build_id);

/* Turns the offset of code in the file into its address as the file numbers it. */
bool pw_binary_address_of(const pw_binary *binary, uint64_t file_offset, uint64_t *address);
/* What the file has from `address` to the end of its segment. */
pw_bytes pw_binary_bytes_at(const pw_binary *binary, uint64_t address);
bool pw_binary_read(const pw_binary *binary, uint64_t address, void *buffer, size_t size);

/* NULL if the file has no such section, or not its contents. */
Elf_Scn *pw_elf_section(Elf *elf, const char *name);
/* All zeros for a NULL section. */
GElf_Shdr pw_section_header(Elf_Scn *section);
/* A section's contents, decompressed; `failed` if there are none. */
pw_bytes pw_binary_section_bytes(const pw_binary *binary, const char *name);

/* Makes libelf, and so libdw, see other contents in a section. They must outlast the file. */
void pw_section_set_bytes(Elf_Scn *section, pw_bytes bytes);
/* Decompresses the sections whose names start with `prefix`, faster than libelf does. */
void pw_binary_unpack(pw_binary *binary, const char *prefix);
/* Whether a section is in zstd's format, which libelf may not know. */
bool pw_binary_needs_unpacking(const pw_binary *binary);

/* From .eh_frame and .debug_frame. It is empty if there is neither. */
const pw_unwind_table *pw_binary_table(pw_binary *binary);
/* Adds the .debug_frame of its debug file, which must stay open. */
void pw_binary_use_debug_frame(pw_binary *binary, pw_binary *debug_file);

bool pw_binary_is_static(const pw_binary *binary);
bool pw_binary_is_go(const pw_binary *binary);
