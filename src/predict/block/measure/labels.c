/* Gathers blocks from what a user names, and writes them out with their timings. */
#include "predict/block/measure/labels.h"

#include <inttypes.h>

#include "base/math/random.h"
#include "base/syntax/csv_copy.h"
#include "predict/block/code/selection.h"
#include "predict/block/measure/generate.h"
#include "predict/block/x86/core/costs.h"
#include "predict/block/x86/decode.h"

const pw_outcome_text pw_outcome_texts[] = {
    [PW_BLOCK_MEASURED] = {"ok", ""},
    [PW_BLOCK_UNSTABLE] = {"unstable",
                           "its timings disagreed; other work may be sharing the core, so "
                           "try again, or raise --patience or --tolerance"},
    [PW_BLOCK_FAULTED] =
        {"faulted",
         "it crashed, touches too much memory, or has an instruction that this CPU lacks"},
    [PW_BLOCK_TIMED_OUT] = {"timed out", "it ran past the time limit; raise --time-limit"},
    [PW_BLOCK_FORBIDDEN] = {"forbidden", "it makes a system call"},
    [PW_BLOCK_INVALID] = {"invalid", "it is empty, undecodable or longer than 64 KiB"},
    [PW_BLOCK_NOT_TRIED] = {"not tried", "the measurement was interrupted"},
    [PW_BLOCK_SHARED] = {"shared", "the core was never seen to be free of other work, so the "
                                   "figure may be too high"},
};

static void add_block(pw_labels *labels, pw_harvested block)
{
    block.is_vector = pw_is_vector_block(block.code);
    pw_array_push(&labels->harvest.blocks, block);
    pw_array_push(&labels->blocks, block.code);
}

bool pw_labels_from_hex(pw_labels *labels, const char *text, pw_error *error)
{
    pw_block_code code;
    size_t offset = 0;
    if (!pw_parse_block_hex(text, &labels->harvest.storage, &code, error))
        return false;
    pw_block_status status = pw_check_block(code, &offset);
    if (status != PW_BLOCK_OK)
        return pw_fail_block(error, code, status, offset);
    add_block(labels, (pw_harvested){code, .source = ""});
    return true;
}

bool pw_labels_from_table(pw_labels *labels, const char *path, pw_error *error)
{
    pw_block_table *table = &labels->table;
    if (!pw_block_table_open(table, path, false, error))
        return false;
    for (size_t row = 0; row < table->count; row++) {
        size_t offset = 0;
        pw_block_status status = pw_check_block(table->blocks[row], &offset);
        if (status != PW_BLOCK_OK)
            pw_block_table_warn(table, row, status, offset);
        pw_array_push(&labels->blocks, table->blocks[row]);
    }
    return true;
}

bool pw_labels_from_code(pw_labels *labels, const char *path, const char *function, pw_error *error)
{
    pw_arena *storage = &labels->harvest.storage;
    pw_code_selection selection = {.path = path};
    bool ok = pw_select_code(&selection, function, error);
    pw_buffer joined = {0};
    PW_EACH (region, &selection.regions) {
        pw_join_region(region, &joined);
        pw_harvested block = {
            .code = {pw_arena_copy(storage, joined.bytes, joined.size), joined.size},
            .source =
                pw_arena_format(storage, "%s:0x%" PRIx64, path, region->parts.items[0].address),
            .is_loop = region->is_loop,
        };
        add_block(labels, block);
    }
    pw_buffer_free(&joined);
    pw_code_selection_free(&selection);
    return ok;
}

/* Beside binaries, at most two thirds of the blocks are experiments and an eighth are mixes. */
static bool gather(pw_harvest *harvest, const pw_path_list *binaries,
                   const pw_harvest_options *options, pw_error *error)
{
    size_t count = options->block_count;
    bool is_alone = binaries->count == 0;
    if (options->includes_generated &&
        !pw_generate_blocks(harvest, is_alone ? count : 2 * count / 3, is_alone ? count : count / 8,
                            options->seed, error))
        return false;
    harvest->blocks.count = PW_MIN(harvest->blocks.count, count);
    if (options->includes_generated && options->includes_system)
        pw_compile_vector_loops(harvest, count / 8, options->seed);
    pw_harvest_blocks(harvest, binaries, count - harvest->blocks.count, options->seed);
    size_t first = 0;
    while (first < harvest->blocks.count &&
           pw_experiment_named(pw_harvested_kind(&harvest->blocks.items[first])) !=
               PW_EXPERIMENT_COUNT)
        first++;
    if (options->includes_generated)
        pw_random_shuffle(&(pw_random){options->seed}, harvest->blocks.items + first,
                          harvest->blocks.count - first, sizeof *harvest->blocks.items);
    return true;
}

bool pw_labels_from_binaries(pw_labels *labels, const pw_harvest_options *options, pw_error *error)
{
    pw_path_list binaries = {0};
    if (options->includes_system)
        pw_list_system_binaries(options->seed, &binaries);
    bool ok = true;
    for (size_t i = 0; ok && i < options->path_count; i++)
        ok = pw_list_binaries(options->paths[i], &binaries, error);
    ok = ok && gather(&labels->harvest, &binaries, options, error);
    PW_EACH (block, &labels->harvest.blocks) {
        block->source = pw_arena_strdup(&labels->harvest.storage, block->source);
        pw_array_push(&labels->blocks, block->code);
    }
    pw_path_list_free(&binaries);
    return ok && (labels->blocks.count > 0 ||
                  pw_fail(error, PW_ERROR_NOT_FOUND,
                          "found no blocks; name x86-64 programs, libraries or folders of them"));
}

bool pw_labels_measure(pw_labels *labels, const pw_block_measure_options *options, pw_error *error)
{
    pw_host_cpu_identity(labels->cpu);
    labels->results = PW_NEW(pw_block_measurement, labels->blocks.count);
    return pw_block_measure(labels->blocks.items, labels->blocks.count, options, labels->results,
                            error);
}

void pw_labels_write(const pw_labels *labels, FILE *file)
{
    const char *const added[] = {"hex",    "source", "kind", labels->results ? "cycles" : NULL,
                                 "status", "cpu",    NULL};
    pw_csv_writer writer = {.file = file};
    pw_row_copier copier = {0};
    if (labels->table.csv) {
        copier = pw_start_copying(labels->table.csv, "hex", added + 3, &writer);
    } else {
        for (size_t i = 0; added[i]; i++)
            pw_csv_write_text(&writer, added[i]);
        pw_csv_end_row(&writer);
    }
    pw_buffer hex = {0};
    for (size_t i = 0; i < labels->blocks.count; i++) {
        pw_copy_row(&copier, i, &writer);
        if (!labels->table.csv) {
            hex.size = 0;
            pw_format_block_hex(labels->blocks.items[i], &hex);
            pw_csv_write_text(&writer, pw_buffer_text(&hex));
            pw_csv_write_text(&writer, labels->harvest.blocks.items[i].source);
            pw_csv_write_text(&writer, pw_harvested_kind(&labels->harvest.blocks.items[i]));
        }
        if (labels->results) {
            pw_csv_write_real(&writer, pw_round_cycles(labels->results[i].cycles));
            pw_csv_write_text(&writer, pw_outcome_texts[labels->results[i].outcome].name);
            pw_csv_write_text(&writer, labels->cpu);
        }
        pw_csv_end_row(&writer);
    }
    pw_buffer_free(&hex);
    pw_array_free(&copier.columns);
}

void pw_labels_free(pw_labels *labels)
{
    if (labels->table.csv)
        pw_block_table_close(&labels->table);
    pw_harvest_free(&labels->harvest);
    pw_array_free(&labels->blocks);
    free(labels->results);
}
