/* Looks up the function and the line that create an OpenMP task. */
#include "record/sources/tasks/sites.h"

#include <string.h>

#include "base/strings.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

/* Compilers move a region's code into a function of their own making. GCC's name for it starts
 * with the user's; Clang's says nothing. */
static char *creator_name(const char *symbol)
{
    if (!symbol || symbol[0] == '.')
        return pw_strdup("task");
    char *bare = pw_strndup(symbol, strcspn(symbol, "."));
    pw_demangled names = pw_demangle(bare);
    char *name = pw_strdup(names.name);
    pw_demangled_free(&names);
    free(bare);
    return name;
}

static pw_id write_frame(pw_writer *writer, const char *path, uint64_t address, const char *symbol,
                         const pw_source_place *place)
{
    const char *file = place && place->line ? place->file : NULL;
    const uint32_t line = file ? place->line : 0;
    const bool has_own_name = place && place->name && !strchr(place->name, '.');
    char *creator = creator_name(has_own_name ? place->name : symbol);
    char *name = file ? pw_format("%s (%s:%u)", creator, pw_base_name(file), line)
                      : pw_format("%s (%s+0x%zx)", creator, pw_base_name(path), (size_t)address);
    const pw_function type = {
        .kind = PW_FUNCTION_TASK, .name = name, .module = path, .file = file, .line = line};
    const pw_frame frame = {
        .function = pw_writer_function(writer, &type), .file = file, .line = line};
    free(name);
    free(creator);
    return pw_writer_frame(writer, &frame);
}

static pw_id look_up(pw_writer *writer, pw_binary *binary, const char *path, uint64_t address,
                     const char *debug_folder)
{
    char *debug_path = NULL;
    pw_debug_info *info = pw_debug_info_open(binary, path);
    pw_binary *debug_file =
        info ? NULL : pw_debug_file_open(binary, path, debug_folder, &debug_path);
    if (debug_file)
        info = pw_debug_info_open(debug_file, debug_path);
    pw_source_places places = {0};
    if (info)
        pw_debug_info_find(info, address, &places);
    pw_symbol_table symbols = {0};
    pw_symbol_table_load(&symbols, binary, debug_file);

    const pw_id frame = write_frame(writer, path, address, pw_symbol_table_find(&symbols, address),
                                    places.count ? &pw_array_last(&places) : NULL);
    pw_symbol_table_free(&symbols);
    pw_array_free(&places);
    if (info)
        pw_debug_info_close(info);
    if (debug_file)
        pw_binary_close(debug_file);
    free(debug_path);
    return frame;
}

pw_id pw_task_site_frame(pw_writer *writer, const char *site, int pid, const char *debug_folder)
{
    const char *plus = strrchr(site, '+');
    if (!plus)
        return pw_writer_named_frame(writer, PW_FUNCTION_TASK, site);
    const uint64_t address = strtoull(plus + 1, NULL, 16);
    char *path = pw_strndup(site, (size_t)(plus - site));
    pw_binary *binary = pw_binary_open_for(pid, path, NULL);
    const pw_id frame = binary ? look_up(writer, binary, path, address, debug_folder)
                               : write_frame(writer, path, address, NULL, NULL);
    if (binary)
        pw_binary_close(binary);
    free(path);
    return frame;
}
