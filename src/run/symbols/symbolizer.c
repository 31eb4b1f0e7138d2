/* Joins symbol tables, DWARF and unwind tables into named frames. */
#include "run/symbols/symbolizer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/containers/intern.h"
#include "base/containers/map.h"
#include "base/text/strings.h"
#include "run/store/names.h"
#include "run/symbols/debug/file.h"
#include "run/symbols/debug/info.h"
#include "run/symbols/debug/server.h"
#include "run/symbols/demangle.h"
#include "run/symbols/mapped_file.h"
#include "run/symbols/routines.h"
#include "run/symbols/symbol_table.h"

struct pw_code_module {
    char *path;
    char *build_id;
    char *compiler;
    pw_binary *binary; /* NULL if it was not found */
    bool loaded;
    pw_binary *debug_file;
    pw_symbol_table symbols;
    pw_debug_info *debug_info;
    bool has_damaged_symbols;
    char *problem; /* once it has been taken */
    pw_address_ranges routines;
    pw_map chains;  /* from an address to the start and the count of its frames */
    pw_map callees; /* from a call's address to its target, or 0 */
};

struct pw_symbolizer {
    pw_writer *writer;
    char *debug_folder;
    bool in_a_hurry;
    pw_intern_table module_keys;
    PW_ARRAY(pw_code_module *) modules; /* by the number of their key */
    PW_ARRAY(pw_id) frames;
    pw_source_places places;
    pw_intern_table symbols;
    PW_ARRAY(pw_demangled) names; /* by the number of their symbol */
};

pw_symbolizer *pw_symbolizer_create(pw_writer *writer, const char *debug_folder)
{
    pw_symbolizer *symbolizer = PW_NEW(pw_symbolizer, 1);
    symbolizer->writer = writer;
    symbolizer->debug_folder = debug_folder ? pw_strdup(debug_folder) : NULL;
    return symbolizer;
}

static void destroy_module(pw_code_module *module)
{
    pw_map_free(&module->chains);
    pw_array_free(&module->routines);
    free(module->problem);
    pw_map_free(&module->callees);
    pw_debug_info_close(module->debug_info);
    pw_symbol_table_free(&module->symbols);
    pw_binary_close(module->debug_file);
    pw_binary_close(module->binary);
    free(module->compiler);
    free(module->build_id);
    free(module->path);
    free(module);
}

void pw_symbolizer_destroy(pw_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    PW_EACH (module, &symbolizer->modules)
        destroy_module(*module);
    PW_EACH (names, &symbolizer->names)
        pw_demangled_free(names);
    pw_array_free(&symbolizer->modules);
    pw_array_free(&symbolizer->names);
    pw_array_free(&symbolizer->frames);
    pw_array_free(&symbolizer->places);
    pw_intern_free(&symbolizer->module_keys);
    pw_intern_free(&symbolizer->symbols);
    free(symbolizer->debug_folder);
    free(symbolizer);
}

void pw_symbolizer_hurry(pw_symbolizer *symbolizer)
{
    symbolizer->in_a_hurry = true;
}

static void describe_module(pw_symbolizer *symbolizer, const pw_code_module *module)
{
    if (symbolizer->writer)
        pw_writer_module(symbolizer->writer,
                         &(pw_module){module->path, module->build_id, module->compiler});
}

/* `perf record` keeps a copy of each file that it sampled. */
static pw_binary *open_copy(const char *build_id)
{
    const char *home = getenv("HOME");
    if (!build_id || !home)
        return pw_debug_server_open(build_id, PW_SERVED_EXECUTABLE);
    char *path = pw_format("%s/.debug/.build-id/%.2s/%s/elf", home, build_id, build_id + 2);
    pw_binary *binary = pw_binary_open_for(0, path, build_id);
    free(path);
    return binary ? binary : pw_debug_server_open(build_id, PW_SERVED_EXECUTABLE);
}

pw_code_module *pw_symbolizer_module(pw_symbolizer *symbolizer, const char *path,
                                     const char *build_id, int pid)
{
    char *real_path = path[0] == '/' ? realpath(path, NULL) : NULL;
    real_path = real_path ? real_path : pw_strdup(path);
    if (pw_ends_with(real_path, PW_DELETED_SUFFIX))
        real_path[strlen(real_path) - strlen(PW_DELETED_SUFFIX)] = '\0';
    char *key = pw_format("%s %s", build_id ? build_id : "", real_path);
    uint32_t number = pw_intern(&symbolizer->module_keys, key);
    free(key);
    if (number < symbolizer->modules.count) {
        free(real_path);
        return symbolizer->modules.items[number];
    }
    pw_code_module *module = PW_NEW(pw_code_module, 1);
    module->path = real_path;
    module->binary = pid == PW_NO_FILE_HERE ? NULL : pw_binary_open_for(pid, path, build_id);
    module->binary = module->binary ? module->binary : open_copy(build_id);
    if (build_id)
        module->build_id = pw_strdup(build_id);
    else if (module->binary)
        module->build_id = pw_build_id_text(module->binary->build_id);
    pw_array_push(&symbolizer->modules, module);
    describe_module(symbolizer, module);
    return module;
}

const char *pw_code_module_path(const pw_code_module *module)
{
    return module->path;
}

pw_binary *pw_code_module_binary(const pw_code_module *module)
{
    return module->binary;
}

const char *pw_code_module_take_problem(pw_code_module *module)
{
    const char *cause = module->debug_info ? pw_debug_info_problem(module->debug_info) : NULL;
    cause = module->has_damaged_symbols ? "its MiniDebugInfo is damaged" : cause;
    if (!cause || module->problem)
        return NULL;
    module->problem = pw_format(PW_NOTE_UNREAD_DEBUG_DATA "%s: %s", module->path, cause);
    return module->problem;
}

const char *pw_code_module_compiler(const pw_code_module *module)
{
    return module->compiler;
}

const char *pw_code_module_symbol(const pw_code_module *module, uint64_t address)
{
    return pw_symbol_table_find(&module->symbols, address);
}

static pw_address_range function_bounds(pw_code_module *module, uint64_t address)
{
    pw_unwind_function function;
    if (!module->binary)
        return (pw_address_range){address, address};
    const pw_address_range *symbol = pw_ranges_find(&module->symbols.ranges, address);
    if (symbol && !pw_unwind_table_find(pw_binary_table(module->binary), address, &function))
        return *symbol;
    return pw_routine_at(module->binary, &module->routines, address);
}

uint64_t pw_code_module_function_start(pw_code_module *module, uint64_t address)
{
    return function_bounds(module, address).start;
}

uint64_t pw_code_module_address(const pw_code_module *module, uint64_t file_offset)
{
    uint64_t address = file_offset;
    if (module->binary)
        pw_binary_address_of(module->binary, file_offset, &address);
    return address;
}

/* With no debug data, .comment still names the compiler; the last entry is the most specific. */
static char *find_compiler(const pw_code_module *module)
{
    const char *compiler = module->debug_info ? pw_debug_info_compiler(module->debug_info) : NULL;
    if (compiler)
        return pw_strdup(compiler);
    pw_bytes comments = pw_binary_section_bytes(module->binary, ".comment");
    char *last = NULL;
    while (pw_bytes_remain(&comments)) {
        const char *text = (const char *)comments.next;
        size_t size = strnlen(text, pw_bytes_left(&comments));
        free(last);
        last = pw_strndup(text, size);
        pw_bytes_take(&comments, size + 1);
    }
    return last;
}

static void find_debug_file(pw_symbolizer *symbolizer, pw_code_module *module)
{
    char *path = NULL;
    pw_binary *file =
        pw_debug_file_open(module->binary, module->path, symbolizer->debug_folder, &path);
    file = file ? file : pw_debug_server_open(module->build_id, PW_SERVED_DEBUG_FILE);
    if (!file && pw_elf_section(module->binary->elf, ".gnu_debugdata")) {
        file = pw_mini_debug_file_open(module->binary);
        module->has_damaged_symbols = !file;
    }
    if (file && !(symbolizer->in_a_hurry && path && pw_starts_with(path, PW_SYSTEM_DEBUG_FOLDER))) {
        module->debug_info = pw_debug_info_open(file, path, module->path);
        pw_binary_use_debug_frame(module->binary, file);
    }
    module->debug_file = file;
    free(path);
}

void pw_code_module_load(pw_symbolizer *symbolizer, pw_code_module *module)
{
    if (!module->binary || module->loaded)
        return;
    module->loaded = true;
    module->debug_info = pw_debug_info_open(module->binary, module->path, module->path);
    if (!module->debug_info)
        find_debug_file(symbolizer, module);
    pw_symbol_table_load(&module->symbols, module->binary, module->debug_file);
    module->compiler = find_compiler(module);
    describe_module(symbolizer, module);
}

static bool is_in_section(const pw_binary *binary, const char *name, uint64_t address)
{
    GElf_Shdr header = pw_section_header(pw_elf_section(binary->elf, name));
    return address - header.sh_addr < header.sh_size;
}

static bool is_in_plt(const pw_binary *binary, uint64_t address)
{
    return is_in_section(binary, ".plt", address) || is_in_section(binary, ".plt.sec", address) ||
           is_in_section(binary, ".plt.got", address);
}

static char *name_by_address(pw_code_module *module, uint64_t address)
{
    const char *file = pw_base_name(module->path);
    if (!module->binary)
        return pw_format("%s+0x%" PRIx64, file, address);
    if (is_in_plt(module->binary, address))
        return pw_format("%s@plt", file);
    return pw_format("%s+0x%" PRIx64, file, function_bounds(module, address).start);
}

static const pw_demangled *demangle(pw_symbolizer *symbolizer, const char *symbol)
{
    uint32_t number = pw_intern(&symbolizer->symbols, symbol);
    if (number == symbolizer->names.count)
        pw_array_push(&symbolizer->names, pw_demangle(symbol));
    return &symbolizer->names.items[number];
}

static void add_frame(pw_symbolizer *symbolizer, const pw_code_module *module, uint64_t address,
                      const pw_source_place *place, const char *symbol)
{
    /* A function must look the same inlined and not, and only a mangled name in the debug data
     * gives both its parameters. */
    const pw_demangled *names = demangle(symbolizer, symbol);
    pw_function function = {.kind = PW_FUNCTION_NATIVE,
                            .name = names->name,
                            .full_name =
                                place->name && !place->is_mangled ? NULL : names->full_name,
                            .module = module->path,
                            .file = place->defining_file,
                            .line = place->defining_line};
    pw_frame frame = {.function = pw_writer_function(symbolizer->writer, &function),
                      .file = place->file,
                      .line = place->line,
                      .address = address,
                      .inlined = place != symbolizer->places.items};
    pw_array_push(&symbolizer->frames, pw_writer_frame(symbolizer->writer, &frame));
}

/* Whether `inner` is the body of `outer`, which the compiler split off and inlined again. */
static bool is_same_function(const pw_source_place *outer, const pw_source_place *inner)
{
    return outer->name && pw_equal(outer->name, inner->name) &&
           outer->line == outer->defining_line && outer->defining_line == inner->defining_line;
}

/* Leaves at least one place in the symbolizer's list. */
static pw_source_places *find_places(pw_symbolizer *symbolizer, pw_code_module *module,
                                     uint64_t address)
{
    pw_source_places *places = &symbolizer->places;
    pw_code_module_load(symbolizer, module);
    places->count = 0;
    if (module->debug_info)
        pw_debug_info_find(module->debug_info, address, places);
    if (places->count == 0)
        pw_array_push(places, (pw_source_place){0});
    if (places->count > 1 && is_same_function(&places->items[0], &places->items[1]))
        memmove(places->items, places->items + 1, --places->count * sizeof *places->items);
    return places;
}

/* The compiler nests the body of an OpenMP construct in its routine, and names it after the
 * routine's symbol: "heat::MAIN__._omp_fn.0". */
static char *fortran_source_name(const char *name)
{
    const char *suffix = strstr(name, "._omp_");
    const char *scope = strrchr(name, ':');
    if (suffix && scope && scope > name)
        return pw_format("%.*s%s", (int)(scope - 1 - name), name, suffix);
    return pw_strdup(name);
}

/* Fortran adds an underscore to the name of a routine outside any module. */
static bool is_fortran_external(const char *symbol)
{
    size_t size = strlen(symbol);
    return size > 1 && islower((unsigned char)*symbol) && symbol[size - 1] == '_' &&
           size == strspn(symbol, "abcdefghijklmnopqrstuvwxyz0123456789_");
}

/* What the function that was emitted at `address` is called, before demangling. */
static char *emitted_name(pw_code_module *module, uint64_t address, const pw_source_place *place)
{
    const char *symbol = pw_symbol_table_find(&module->symbols, address);
    if (place->name && place->is_fortran)
        return fortran_source_name(place->name);
    if (symbol && !place->name && module->symbols.has_fortran && is_fortran_external(symbol))
        return pw_strndup(symbol, strlen(symbol) - 1);
    symbol = symbol ? symbol : place->name;
    return symbol ? pw_strdup(symbol) : name_by_address(module, address);
}

static void add_frames(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address)
{
    const pw_source_places *places = find_places(symbolizer, module, address);
    pw_source_place *emitted = &places->items[0];
    if (!emitted->defining_file)
        emitted->defining_file = pw_symbol_table_file_of_namesake(&module->symbols, address);
    char *name = emitted_name(module, address, emitted);
    add_frame(symbolizer, module, address, emitted, name);
    free(name);
    for (size_t i = 1; i < places->count; i++) {
        const pw_source_place *place = &places->items[i];
        add_frame(symbolizer, module, address, place, place->name ? place->name : "[inlined]");
    }
}

pw_frame_chain pw_symbolize(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address)
{
    uint64_t chain = pw_map_get(&module->chains, address, 0);
    if (chain == 0) {
        uint32_t first = (uint32_t)symbolizer->frames.count;
        add_frames(symbolizer, module, address);
        chain = pw_map_pair(first, (uint32_t)symbolizer->frames.count - first);
        pw_map_put(&module->chains, address, chain);
    }
    return (pw_frame_chain){symbolizer->frames.items + (chain >> 32), (uint32_t)chain};
}

/* Where the instruction that ends with the byte at `address` calls, if it is a direct call to a
 * function of the module itself; otherwise 0. */
static uint64_t direct_callee(pw_code_module *module, uint64_t address)
{
    uint64_t target = module->binary ? pw_direct_call_target(module->binary, address) : 0;
    if (!target)
        return 0;
    pw_unwind_function function;
    bool is_function = pw_unwind_table_find(pw_binary_table(module->binary), target, &function) &&
                       function.start == target && !is_in_plt(module->binary, target);
    return is_function ? target : 0;
}

pw_id pw_symbolize_callee(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address)
{
    bool is_new;
    uint64_t *callee = pw_map_slot(&module->callees, address, &is_new);
    if (is_new)
        *callee = direct_callee(module, address);
    return *callee ? pw_symbolize(symbolizer, module, *callee).frames[0] : 0;
}

static uint32_t add_code_place(pw_function_code *code, pw_intern_table *keys, pw_code_place place)
{
    /* The names are the symbolizer's, which has one copy of each. */
    const uint64_t key[] = {place.caller, (uintptr_t)place.function, (uintptr_t)place.file,
                            place.line};
    uint32_t number = pw_intern_bytes(keys, key, sizeof key, NULL);
    if (number == code->places.count) {
        place.function = pw_arena_strdup(&code->storage, place.function);
        place.file = place.file ? pw_arena_strdup(&code->storage, place.file) : NULL;
        pw_array_push(&code->places, place);
    }
    return number;
}

static void add_code_lines(pw_symbolizer *symbolizer, pw_code_module *module,
                           pw_function_code *code)
{
    char *emitted =
        emitted_name(module, code->address, find_places(symbolizer, module, code->address)->items);
    const char *name = demangle(symbolizer, emitted)->name;
    free(emitted);
    pw_intern_table keys = {0};
    add_code_place(code, &keys, (pw_code_place){.function = name});
    for (uint64_t at = code->address; module->debug_info && pw_function_code_holds(code, at);
         at = pw_debug_info_next_line(module->debug_info, at)) {
        const pw_source_places *places = find_places(symbolizer, module, at);
        uint32_t last = 0;
        PW_EACH (place, places) {
            const char *inlined = place->name ? place->name : "[inlined]";
            const char *function = last ? demangle(symbolizer, inlined)->name : name;
            if (place->file || places->count > 1)
                last = add_code_place(code, &keys,
                                      (pw_code_place){last, function, place->file, place->line});
        }
        if (!code->lines.count || pw_array_last(&code->lines).place != last)
            pw_array_push(&code->lines, (pw_code_line){(uint32_t)(at - code->address), last});
    }
    pw_intern_free(&keys);
}

bool pw_symbolizer_read_code(pw_symbolizer *symbolizer, pw_code_module *module, uint64_t address,
                             pw_function_code *code)
{
    pw_code_module_load(symbolizer, module);
    pw_address_range function = function_bounds(module, address);
    size_t size = function.end - function.start;
    if (size == 0 || size > PW_LARGEST_FUNCTION_BYTES || module->binary->is_32_bit)
        return false;
    uint8_t *bytes = PW_ARENA_NEW(&code->storage, uint8_t, size);
    if (!pw_binary_read(module->binary, function.start, bytes, size))
        return false;
    code->module = pw_arena_strdup(&code->storage, module->path);
    code->address = function.start;
    code->bytes = bytes;
    code->size = size;
    add_code_lines(symbolizer, module, code);
    return true;
}
