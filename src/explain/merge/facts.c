/* What a merged run says of itself: what its inputs have in common, and a row for each rank. */
#include <inttypes.h>
#include <math.h>

#include "base/text/strings.h"
#include "explain/merge/state.h"
#include "run/analysis/compare/spread.h"
#include "run/symbols/function_code.h"

enum {
    MOST_NOTES = 8
};

/* Provenance that is expected to differ, and so goes in each rank's row. */
static const char *const rank_keys[] = {
    PW_PROVENANCE_HOST,        "affinity.cpus",           "affinity.nodes",     "affinity.gpus",
    PW_PROVENANCE_EXIT_STATUS, PW_PROVENANCE_EXIT_SIGNAL, PW_PROVENANCE_CRASHES};

/* Provenance that counts for the whole job even if only one rank has it. */
static const struct {
    const char *key;
    bool is_summed; /* or else the highest is kept */
} combined_keys[] = {
    {PW_PROVENANCE_EXIT_STATUS, false}, {PW_PROVENANCE_EXIT_SIGNAL, false},
    {PW_PROVENANCE_CROWDING, false},    {PW_PROVENANCE_CRASHES, true},
    {PW_PROVENANCE_FAILED_RANKS, true},
};

static bool same_value(const pw_value *a, const pw_value *b)
{
    pw_short_text scratch[2];
    return b && a->type == b->type &&
           pw_equal(pw_value_text(a, &scratch[0]), pw_value_text(b, &scratch[1]));
}

static void keep_common(pw_merger_state *state, pw_common_items *common, pw_attributes items)
{
    for (size_t i = 0; !state->inputs_done && i < items.count; i++) {
        pw_attribute copy = {pw_arena_strdup(&state->storage, items.items[i].key),
                             items.items[i].value};
        if (copy.value.type == PW_VALUE_TEXT)
            copy.value.text = pw_arena_strdup(&state->storage, copy.value.text);
        pw_array_push(common, copy);
    }
    size_t kept = 0;
    PW_EACH (item, common) {
        /* Ranks start moments apart; the first one's date stands for the job. */
        if (same_value(&item->value, pw_attributes_find(items, item->key)) ||
            pw_equal(item->key, PW_PROVENANCE_DATE))
            common->items[kept++] = *item;
    }
    common->count = kept;
}

static void combine(pw_common_items *combined, pw_attribute item, bool is_summed)
{
    PW_EACH (known, combined) {
        if (!pw_equal(known->key, item.key))
            continue;
        double before = pw_value_number(&known->value);
        double added = pw_value_number(&item.value);
        if (is_summed)
            known->value = pw_integer(llround(before + added));
        else if (fabs(added) > fabs(before))
            known->value = item.value;
        return;
    }
    pw_array_push(combined, item);
}

static void combine_provenance(pw_merger_state *state, const pw_merge_input *input)
{
    pw_attributes provenance = input->info->provenance;
    for (size_t i = 0; i < PW_COUNT_OF(combined_keys); i++) {
        const pw_value *value = pw_attributes_find(provenance, combined_keys[i].key);
        if (value && (value->type == PW_VALUE_INTEGER || value->type == PW_VALUE_REAL))
            combine(&state->combined, (pw_attribute){combined_keys[i].key, *value},
                    combined_keys[i].is_summed);
    }
    double status = pw_value_number(pw_attributes_find(provenance, PW_PROVENANCE_EXIT_STATUS));
    if (!input->is_merged && fabs(status) > 0)
        combine(&state->combined, (pw_attribute){PW_PROVENANCE_FAILED_RANKS, pw_integer(1)}, true);
}

static void add_rank_row(pw_merger_state *state, pw_attributes cells)
{
    pw_writer_result_row(state->writer, PW_RESULT_RANKS, cells);
    state->rank_count++;
    state->incomplete_count += pw_value_number(pw_attributes_find(cells, "complete")) == 0;
}

static bool copy_rank_row(const pw_result_row *row, void *data)
{
    add_rank_row(data, row->cells);
    return true;
}

/* A run of one rank may hold several processes; an imported one may hold several ranks. */
static void find_ranks(pw_merge_input *input)
{
    const pw_run_info *info = input->info;
    pw_map index_of_rank = {0};
    input->rank_of_thread = PW_NEW(uint32_t, (size_t)info->thread_count + 1);
    for (pw_id id = 1; id <= info->thread_count; id++) {
        int64_t rank = pw_run_process(input->run, pw_run_thread(input->run, id)->process)->rank;
        if (rank < 0)
            continue;
        bool added;
        uint64_t *index = pw_map_slot(&index_of_rank, (uint64_t)rank, &added);
        if (added) {
            *index = input->ranks.count;
            pw_array_push(&input->ranks, rank);
        }
        input->rank_of_thread[id] = (uint32_t)*index;
    }
    pw_map_free(&index_of_rank);
    if (!input->ranks.count)
        pw_array_push(&input->ranks, input->number);
}

static void describe_rank(pw_merger_state *state, const pw_merge_input *input, int64_t rank)
{
    const pw_run_info *info = input->info;
    /* Not `info->path`, which for a temporary import is the other tool's file. */
    const char *path = state->options->inputs[state->inputs_done];
    PW_ARRAY(pw_attribute) cells = {0};
    pw_array_push(&cells, (pw_attribute){"rank", pw_integer(rank)});
    pw_array_push(&cells, (pw_attribute){"run", pw_text_value(path)});
    for (size_t i = 0; i < PW_COUNT_OF(rank_keys); i++) {
        const pw_value *value = pw_attributes_find(info->provenance, rank_keys[i]);
        if (value)
            pw_array_push(&cells, (pw_attribute){rank_keys[i], *value});
    }
    if (info->realtime_offset_ns)
        pw_array_push(
            &cells,
            (pw_attribute){"start_unix_ns", pw_integer(info->start_ns + info->realtime_offset_ns)});
    pw_array_push(&cells, (pw_attribute){"duration_ns", pw_integer(info->end_ns - info->start_ns)});
    pw_array_push(&cells, (pw_attribute){"complete", pw_integer(!info->incomplete_reason)});
    add_rank_row(state, (pw_attributes){cells.items, cells.count});
    pw_array_free(&cells);
}

static bool is_new_code(pw_merger_state *state, const char *module, const char *part)
{
    bool is_new;
    char *key = pw_format("%s\n%s", module, part);
    pw_intern_bytes(&state->code_keys, key, strlen(key), &is_new);
    free(key);
    return is_new;
}

/* Each function's code is taken from the first rank that has it. */
static bool copy_code_row(const pw_result_row *row, void *data)
{
    pw_merger_state *state = data;
    pw_short_text scratch[2];
    if (is_new_code(state, pw_value_text(pw_attributes_find(row->cells, "module"), &scratch[0]),
                    pw_value_text(pw_attributes_find(row->cells, "address"), &scratch[1])))
        pw_writer_result_row(state->writer, PW_RESULT_MACHINE_CODE, row->cells);
    return true;
}

/* Frames know a module by its path alone, so two builds at one path can have no code. */
static bool merge_code(pw_merger_state *state, const pw_merge_input *input, pw_error *error)
{
    for (pw_id id = 1; id <= input->info->module_count; id++) {
        const pw_module *module = pw_run_module(input->run, id);
        bool is_new_path = is_new_code(state, module->path, "path");
        if (is_new_code(state, module->path, module->build_id ? module->build_id : "") &&
            !is_new_path && is_new_code(state, module->path, "0"))
            pw_writer_result_row(
                state->writer, PW_RESULT_MACHINE_CODE,
                (pw_attributes){(pw_attribute[]){{"module", pw_text_value(module->path)},
                                                 {"address", pw_integer(0)}},
                                2});
    }
    return pw_run_visit_results(input->run, PW_RESULT_MACHINE_CODE, copy_code_row, state, error);
}

bool pw_merge_facts(pw_merger_state *state, pw_merge_input *input, pw_error *error)
{
    const pw_run_info *info = input->info;
    keep_common(state, &state->provenance, info->provenance);
    keep_common(state, &state->metadata, info->metadata);
    for (size_t i = 0; i < info->note_count && pw_intern_count(&state->notes) < MOST_NOTES; i++)
        pw_intern(&state->notes, info->notes[i]);

    if (!merge_code(state, input, error))
        return false;
    input->is_merged = pw_equal(info->origin, PW_ORIGIN_MERGE);
    combine_provenance(state, input);
    if (input->is_merged)
        return pw_run_visit_results(input->run, PW_RESULT_RANKS, copy_rank_row, state, error);
    find_ranks(input);
    PW_EACH (rank, &input->ranks)
        describe_rank(state, input, *rank);
    return true;
}

void pw_merge_conclude_facts(pw_merger_state *state)
{
    pw_writer *writer = state->writer;
    PW_EACH (item, &state->provenance)
        pw_writer_provenance(writer, item->key, item->value);
    /* These replace any that the ranks have in common. */
    PW_EACH (item, &state->combined)
        pw_writer_provenance(writer, item->key, item->value);
    PW_EACH (item, &state->metadata)
        pw_writer_metadata(writer, item->key, item->value);
    pw_writer_provenance(writer, PW_PROVENANCE_RANKS, pw_integer((int64_t)state->rank_count));
    if (state->options->folder)
        pw_writer_provenance(writer, PW_PROVENANCE_FOLDER, pw_text_value(state->options->folder));
    for (uint32_t i = 0; i < pw_intern_count(&state->notes); i++)
        pw_writer_note(writer, "%s", pw_intern_text(&state->notes, i));
    if (state->incomplete_count)
        pw_writer_mark_incomplete(
            writer,
            pw_arena_format(&state->storage, "%" PRIu64 " of its %" PRIu64 " ranks did not finish",
                            state->incomplete_count, state->rank_count));
}
