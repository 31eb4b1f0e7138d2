/* Looks among an executable's imports for GCC's calls that make tasks. */
#include "counters/gomp.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/process.h"
#include "base/strings.h"

static bool imports_tasks(Elf *file, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
        return false;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file, header.sh_link, symbol.st_name);
        if (name && symbol.st_shndx == SHN_UNDEF && pw_starts_with(name, "GOMP_task"))
            return true;
    }
    return false;
}

bool pw_program_has_gomp_tasks(const char *program)
{
    char *path = pw_find_program(program);
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    free(path);
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *file = elf_begin(descriptor, ELF_C_READ, NULL);
    bool found = false;
    for (Elf_Scn *section = NULL; file && !found && (section = elf_nextscn(file, section));)
        found = imports_tasks(file, section);
    elf_end(file);
    close(descriptor);
    return found;
}
