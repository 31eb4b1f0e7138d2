/* Address indexes over libdw. Its own searches scan a whole unit for each address, and need
 * .debug_aranges, which Clang leaves out. */
#include "run/symbols/debug/info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/containers/buffer.h"
#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/containers/search.h"
#include "base/text/strings.h"
#include "run/symbols/debug/package.h"
#include "run/symbols/debug/server.h"
#include "run/symbols/ranges.h"

#define DAMAGED "it is damaged, or in a format that this version does not know"

/* Of scopes and blocks, which are searched by recursion. Inlined calls have no limit. */
enum {
    MOST_NESTING = 256
};

typedef struct unit {
    Dwarf_Die root;  /* has the line table */
    Dwarf_Die split; /* has the functions: the root again, or that of a .dwo file */
    pw_package_unit packaged;
    Dwarf_Addr base;     /* what the ranges of a packaged unit lack */
    const char *problem; /* why it has no functions */
    bool indexed;
    pw_address_ranges ranges;
    PW_ARRAY(Dwarf_Die) functions;
} unit;

struct pw_debug_info {
    Dwarf *dwarf;
    int descriptor;
    pw_binary *package;
    pw_binary *supplement; /* if it came from a server */
    Dwarf *supplement_dwarf;
    const char *problem;
    PW_ARRAY(unit) units;
    pw_address_ranges ranges;
    pw_intern_table strings;
    pw_map scopes; /* from a function's DIE to its scope's name, where it has no mangled name */
    pw_map paths;  /* from libdw's name for a file to ours */
    const char *compiler;
};

static const char *keep(pw_debug_info *info, char *text)
{
    uint32_t number = pw_intern(&info->strings, text);
    free(text);
    return pw_intern_text(&info->strings, number);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

/* A zeroed one, with its DIE and its unit's `base`, comes before the first range. */
typedef struct range_walk {
    Dwarf_Die *die;
    Dwarf_Addr missing_base;
    ptrdiff_t position;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
} range_walk;

static bool next_range(range_walk *walk)
{
    walk->position = dwarf_ranges(walk->die, walk->position, &walk->base, &walk->start, &walk->end);
    if (walk->missing_base && walk->base == 0 && dwarf_hasattr(walk->die, DW_AT_ranges)) {
        walk->start += walk->missing_base;
        walk->end += walk->missing_base;
    }
    return walk->position > 0;
}

/* Returns the bytes added. Code that the linker discarded is left at address 0. */
static uint64_t add_ranges(pw_address_ranges *ranges, range_walk walk, uint64_t value)
{
    uint64_t bytes = 0;
    while (next_range(&walk)) {
        if (walk.start > 1 && walk.end > walk.start) {
            pw_array_push(ranges, (pw_address_range){walk.start, walk.end, value});
            bytes += walk.end - walk.start;
        }
    }
    return bytes;
}

static bool holds(range_walk walk, uint64_t address)
{
    while (next_range(&walk))
        if (address >= walk.start && address < walk.end)
            return true;
    return false;
}

static void find_in_package(pw_debug_info *info, const pw_binary *binary, unit *skeleton)
{
    if (info->package)
        skeleton->packaged =
            pw_package_unit_open(info->package, binary, &skeleton->root, &skeleton->split);
    if (skeleton->packaged.dwarf) {
        dwarf_lowpc(&skeleton->root, &skeleton->base);
        return;
    }
    skeleton->split = skeleton->root;
    skeleton->problem = "it was split into .dwo files or a .dwp file, which are missing, damaged "
                        "or of another build";
}

static void list_units(pw_debug_info *info, const pw_binary *binary)
{
    pw_map bytes_by_compiler = {0};
    uint64_t most_bytes = 0;
    unit found = {0};
    uint8_t type;
    int status;
    for (Dwarf_CU *next = NULL; (status = dwarf_get_units(info->dwarf, next, &next, NULL, &type,
                                                          &found.root, &found.split)) == 0;
         found = (unit){0}) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (type == DW_UT_compile)
            found.split = found.root;
        else if (!found.split.addr)
            find_in_package(info, binary, &found);
        if (dwarf_tag(&found.root) == DW_TAG_invalid)
            info->problem = DAMAGED;
        uint64_t bytes = add_ranges(&info->ranges, (range_walk){&found.root}, info->units.count);
        pw_array_push(&info->units, found);
        const char *compiler = text_of(&found.split, DW_AT_producer);
        if (!compiler)
            continue;
        uint64_t *total =
            pw_map_slot(&bytes_by_compiler, pw_intern(&info->strings, compiler), NULL);
        *total += bytes;
        if (*total >= most_bytes) {
            most_bytes = *total;
            info->compiler = compiler;
        }
    }
    if (status < 0 || info->units.count == 0)
        info->problem = DAMAGED;
    pw_ranges_sort(&info->ranges);
    pw_map_free(&bytes_by_compiler);
}

/* The tool dwz moves what several files share into a supplementary one. */
static void find_supplement(pw_debug_info *info)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);
    if (id_size <= 0 || dwarf_getalt(info->dwarf))
        return;
    char *build_id = pw_build_id_text(pw_bytes_over(id, (size_t)id_size));
    info->supplement = pw_debug_server_open(build_id, PW_SERVED_DEBUG_FILE);
    free(build_id);
    if (info->supplement) {
        pw_binary_unpack(info->supplement, ".debug_");
        info->supplement_dwarf = dwarf_begin_elf(info->supplement->elf, DWARF_C_READ, NULL);
    }
    if (info->supplement_dwarf)
        dwarf_setalt(info->dwarf, info->supplement_dwarf);
    else
        info->problem = keep(info, pw_format("part of it is in %s, which is missing", name));
}

static void open_package(pw_debug_info *info, const char *module)
{
    char *path = pw_format("%s.dwp", module);
    info->package = pw_binary_open(path);
    if (info->package)
        pw_binary_unpack(info->package, ".debug_");
    free(path);
}

pw_debug_info *pw_debug_info_open(pw_binary *binary, const char *path, const char *module)
{
    if (!pw_elf_section(binary->elf, ".debug_info") && !pw_elf_section(binary->elf, ".zdebug_info"))
        return NULL;
    /* libdw looks for supplementary and split files beside a descriptor, and only so. */
    pw_debug_info *info = PW_NEW(pw_debug_info, 1);
    bool has_companions = pw_elf_section(binary->elf, ".gnu_debugaltlink") ||
                          pw_elf_section(binary->elf, ".debug_addr");
    bool opens_anew = has_companions && path && !pw_binary_needs_unpacking(binary);
    info->descriptor = opens_anew ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (info->descriptor < 0)
        pw_binary_unpack(binary, ".debug_");
    info->dwarf = info->descriptor >= 0 ? dwarf_begin(info->descriptor, DWARF_C_READ)
                                        : dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
    if (!info->dwarf) {
        info->problem = DAMAGED;
        return info;
    }
    find_supplement(info);
    open_package(info, module);
    list_units(info, binary);
    return info;
}

void pw_debug_info_close(pw_debug_info *info)
{
    if (!info)
        return;
    PW_EACH (each, &info->units) {
        pw_array_free(&each->ranges);
        pw_array_free(&each->functions);
        pw_package_unit_close(&each->packaged);
    }
    pw_array_free(&info->units);
    pw_array_free(&info->ranges);
    pw_intern_free(&info->strings);
    pw_map_free(&info->scopes);
    pw_map_free(&info->paths);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement_dwarf);
    pw_binary_close(info->supplement);
    pw_binary_close(info->package);
    if (info->descriptor >= 0)
        close(info->descriptor);
    free(info);
}

const char *pw_debug_info_problem(const pw_debug_info *info)
{
    return info->problem;
}

const char *pw_debug_info_compiler(const pw_debug_info *info)
{
    return info->compiler;
}

static const char *mangled_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    name = name ? name : text_of(die, DW_AT_MIPS_linkage_name);
    /* In C this attribute is an assembler's alias, such as __GI_memcpy. */
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : NULL;
}

static void index_function(pw_debug_info *info, unit *owner, Dwarf_Die *die, pw_buffer *scope)
{
    if (add_ranges(&owner->ranges, (range_walk){die, owner->base}, owner->functions.count) > 0)
        pw_array_push(&owner->functions, *die);
    if (scope->size > 0 && dwarf_hasattr(die, DW_AT_name) && !mangled_name(die))
        pw_map_put(&info->scopes, (uintptr_t)die->addr,
                   pw_intern(&info->strings, pw_buffer_text(scope)));
}

static void index_children(pw_debug_info *info, unit *owner, Dwarf_Die *parent, pw_buffer *scope,
                           int depth)
{
    Dwarf_Die die;
    size_t scope_size = scope->size;
    if (depth > MOST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        bool is_type =
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
        if (tag == DW_TAG_subprogram)
            index_function(info, owner, &die, scope);
        else if (!is_type && tag != DW_TAG_namespace && tag != DW_TAG_module &&
                 tag != DW_TAG_lexical_block)
            continue;
        if (!dwarf_haschildren(&die) || (!is_type && dwarf_hasattr(&die, DW_AT_declaration)))
            continue;
        const char *name = dwarf_diename(&die);
        const char *no_name = is_type ? "{lambda}" : "(anonymous namespace)";
        if (name || is_type || tag == DW_TAG_namespace)
            pw_buffer_printf(scope, "%s::", name ? name : no_name);
        index_children(info, owner, &die, scope, depth + 1);
        scope->size = scope_size;
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *qualified_name(pw_debug_info *info, Dwarf_Die *function)
{
    const char *name = dwarf_diename(function);
    Dwarf_Die die = *function;
    for (int hop = 0; name && hop < 4; hop++) {
        const uint64_t *scope = pw_map_find(&info->scopes, (uintptr_t)die.addr);
        if (scope)
            return keep(info, pw_format("%s%s", pw_intern_text(&info->strings, *scope), name));
        Dwarf_Attribute link;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    }
    return name;
}

static const char *absolute_path(pw_debug_info *info, Dwarf_Die *root, const char *path)
{
    if (!path)
        return NULL;
    bool is_new;
    uint64_t *number = pw_map_slot(&info->paths, (uintptr_t)path, &is_new);
    if (is_new) {
        const char *folder = text_of(root, DW_AT_comp_dir);
        bool joins = path[0] != '/' && folder && folder[0] == '/';
        char *joined = joins ? pw_format("%s/%s", folder, path) : pw_strdup(path);
        /* Only the file system can say what ".." means. */
        char *plain = joined[0] == '/' && strstr(joined, "./") ? realpath(joined, NULL) : NULL;
        *number = pw_intern(&info->strings, plain ? plain : joined);
        free(plain);
        free(joined);
    }
    return pw_intern_text(&info->strings, *number);
}

/* A file's number belongs to the unit that holds the attribute, which may not be the DIE's own. */
static const char *file_of(pw_debug_info *info, const unit *owner, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die root;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &root, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5))
        return NULL;
    root = owner->packaged.dwarf ? owner->root : root;
    if (dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return NULL;
    return absolute_path(info, &root, dwarf_filesrc(files, index, NULL, NULL));
}

static bool is_fortran(unit *owner)
{
    int language = dwarf_srclang(&owner->split);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static pw_source_place describe(pw_debug_info *info, unit *owner, Dwarf_Die *function)
{
    const char *mangled = mangled_name(function);
    return (pw_source_place){.name = mangled ? mangled : qualified_name(info, function),
                             .is_mangled = mangled != NULL,
                             .is_fortran = is_fortran(owner),
                             .defining_file = file_of(info, owner, function, DW_AT_decl_file),
                             .defining_line = number_of(function, DW_AT_decl_line)};
}

/* Moves `*scope` to its inlined call that holds the address, looking through blocks. */
static bool enter_inlined_call(const unit *owner, Dwarf_Die *scope, uint64_t address, int depth)
{
    Dwarf_Die die;
    if (depth > MOST_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        Dwarf_Die inner = die;
        bool is_call =
            tag == DW_TAG_inlined_subroutine && holds((range_walk){&die, owner->base}, address);
        /* A block's own ranges are at times missing, or narrower than its calls'. */
        if (is_call || (tag == DW_TAG_lexical_block &&
                        enter_inlined_call(owner, &inner, address, depth + 1))) {
            *scope = inner;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static void add_functions(pw_debug_info *info, unit *owner, uint64_t address,
                          pw_source_places *places)
{
    if (!owner->indexed) {
        pw_buffer scope = {0};
        index_children(info, owner, &owner->split, &scope, 0);
        pw_ranges_sort(&owner->ranges);
        pw_buffer_free(&scope);
        owner->indexed = true;
    }
    const pw_address_range *range = pw_ranges_find(&owner->ranges, address);
    if (!range) {
        pw_array_push(places, (pw_source_place){0});
        return;
    }
    Dwarf_Die scope = owner->functions.items[range->value];
    pw_array_push(places, describe(info, owner, &scope));
    while (enter_inlined_call(owner, &scope, address, 0)) {
        pw_array_last(places).file = file_of(info, owner, &scope, DW_AT_call_file);
        pw_array_last(places).line = number_of(&scope, DW_AT_call_line);
        pw_array_push(places, describe(info, owner, &scope));
    }
}

void pw_debug_info_find(pw_debug_info *info, uint64_t address, pw_source_places *places)
{
    places->count = 0;
    const pw_address_range *range = pw_ranges_find(&info->ranges, address);
    if (!range)
        return;
    unit *owner = &info->units.items[range->value];
    add_functions(info, owner, address, places);
    Dwarf_Line *line = dwarf_getsrc_die(&owner->root, address);
    Dwarf_Lines *lines;
    size_t count;
    if (!line && dwarf_hasattr(&owner->root, DW_AT_stmt_list) &&
        dwarf_getsrclines(&owner->root, &lines, &count) != 0)
        owner->problem = DAMAGED;
    info->problem = info->problem ? info->problem : owner->problem;
    int number;
    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        pw_array_last(places).file =
            absolute_path(info, &owner->root, dwarf_linesrc(line, NULL, NULL));
        pw_array_last(places).line = (uint32_t)number;
    }
}

void pw_debug_info_opening_line(pw_debug_info *info, uint64_t entry, pw_source_place *place)
{
    const pw_address_range *range = pw_ranges_find(&info->ranges, entry);
    Dwarf_Die *root = range ? &info->units.items[range->value].root : NULL;
    Dwarf_Lines *lines;
    size_t count;
    if (!root || dwarf_getsrclines(root, &lines, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool begins;
        bool ends;
        int number;
        if (dwarf_lineaddr(line, &address) == 0 && address == entry &&
            dwarf_linebeginstatement(line, &begins) == 0 && begins &&
            dwarf_lineendsequence(line, &ends) == 0 && !ends && dwarf_lineno(line, &number) == 0) {
            place->file = absolute_path(info, root, dwarf_linesrc(line, NULL, NULL));
            place->line = (uint32_t)number;
            return;
        }
    }
}

static Dwarf_Addr address_of_line(Dwarf_Lines *lines, size_t index)
{
    Dwarf_Addr address;
    return dwarf_lineaddr(dwarf_onesrcline(lines, index), &address) == 0 ? address : UINT64_MAX;
}

uint64_t pw_debug_info_next_line(pw_debug_info *info, uint64_t address)
{
    const pw_address_range *range = pw_ranges_find(&info->ranges, address);
    Dwarf_Lines *lines;
    size_t count;
    if (!range || dwarf_getsrclines(&info->units.items[range->value].root, &lines, &count) != 0)
        return UINT64_MAX;
    return address_of_line(lines, PW_COUNT_LEADING(i, count, address_of_line(lines, i) <= address));
}
