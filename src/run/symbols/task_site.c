/* Looks up the function and the line that create an OpenMP task. */
#include "run/symbols/task_site.h"

#include <string.h>

#include "base/text/strings.h"
#include "run/symbols/debug/file.h"
#include "run/symbols/debug/info.h"
#include "run/symbols/demangle.h"
#include "run/symbols/outlined.h"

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

static void describe(pw_task_site *site, uint64_t address, const char *symbol,
                     const pw_source_place *place)
{
    const bool has_own_name = place && place->name && !strchr(place->name, '.');
    char *creator = creator_name(has_own_name ? place->name : symbol);
    if (place && place->file && place->line) {
        site->file = pw_strdup(place->file);
        site->line = place->line;
        site->name = pw_format("%s (%s:%u)", creator, pw_base_name(site->file), site->line);
    } else {
        site->name =
            pw_format("%s (%s+0x%zx)", creator, pw_base_name(site->module), (size_t)address);
    }
    free(creator);
}

static bool is_from_gcc(const pw_debug_info *info)
{
    const char *compiler = pw_debug_info_compiler(info);
    return compiler && pw_starts_with(compiler, "GNU ");
}

static void look_up(pw_task_site *site, pw_binary *binary, uint64_t address,
                    const char *debug_folder)
{
    char *debug_path = NULL;
    pw_debug_info *info = pw_debug_info_open(binary, site->module, site->module);
    pw_binary *debug_file =
        info ? NULL : pw_debug_file_open(binary, site->module, debug_folder, &debug_path);
    if (debug_file)
        info = pw_debug_info_open(debug_file, debug_path, site->module);
    pw_source_places places = {0};
    if (info)
        pw_debug_info_find(info, address, &places);
    pw_symbol_table symbols = {0};
    pw_symbol_table_load(&symbols, binary, debug_file);
    const uint64_t body = places.count ? pw_outlined_body(binary, &symbols, address) : 0;
    if (body)
        pw_debug_info_opening_line(info, body, &pw_array_last(&places));
    else if (places.count && is_from_gcc(info))
        pw_array_last(&places).line = 0; /* the call has the line of some code nearby */

    describe(site, address, pw_symbol_table_find(&symbols, address),
             places.count ? &pw_array_last(&places) : NULL);
    pw_symbol_table_free(&symbols);
    pw_array_free(&places);
    pw_debug_info_close(info);
    pw_binary_close(debug_file);
    free(debug_path);
}

pw_task_site pw_task_site_find(const char *type, int pid, const char *debug_folder)
{
    const char *plus = strrchr(type, '+');
    if (!plus || !pw_starts_with(plus, "+0x"))
        return (pw_task_site){.name = pw_strdup(type)};
    const uint64_t address = strtoull(plus + 1, NULL, 16);
    pw_task_site site = {.module = pw_strndup(type, (size_t)(plus - type))};
    pw_binary *binary = pw_binary_open_for(pid, site.module, NULL);
    if (binary)
        look_up(&site, binary, address, debug_folder);
    else
        describe(&site, address, NULL, NULL);
    pw_binary_close(binary);
    return site;
}

pw_id pw_task_site_frame(pw_writer *writer, const pw_task_site *site)
{
    const pw_function type = {.kind = PW_FUNCTION_TASK,
                              .name = site->name,
                              .module = site->module,
                              .file = site->file,
                              .line = site->line};
    const pw_frame frame = {pw_writer_function(writer, &type), site->file, site->line};
    return pw_writer_frame(writer, &frame);
}

void pw_task_site_free(pw_task_site *site)
{
    free(site->name);
    free(site->module);
    free(site->file);
}
