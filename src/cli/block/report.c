/* Prints explained blocks. */
#include <inttypes.h>
#include <math.h>

#include "base/syntax/json_writer.h"
#include "base/text/escape.h"
#include "base/text/table.h"
#include "cli/block/block.h"
#include "predict/block/code/block_table.h"

static const double MOST_ABOVE_PREDICTION = 1.5;
static const double LEAST_GAIN = 1.05;

static const char *note_for(const pw_block_instruction *instruction)
{
    if (instruction->is_unseen)
        return "never seen";
    if (instruction->is_ignored)
        return instruction->cycles > 0 ? "taken jump" : "not counted";
    return instruction->is_on_chain ? "chain" : "";
}

static const char *extent_of(const pw_block_report *report)
{
    if (report->has_inner_loops)
        return "for one pass over its own instructions";
    if (report->has_calls)
        return "an iteration, without its calls,";
    return report->has_branches ? "along its longest path" : "an iteration";
}

static void print_heading(const pw_block_report *report, const char *cpu, FILE *file)
{
    pw_buffer line = {0};
    if (report->name) {
        pw_escape_terminal(&line, report->name);
        pw_buffer_add_text(&line, ", ");
    }
    if (report->is_loop)
        pw_buffer_printf(&line, "loop at 0x%" PRIx64, report->address);
    else
        pw_buffer_add_text(&line, report->is_marked ? "marked region" : "block");
    pw_buffer_printf(&line, ": %.2f cycles %s on ", report->cycles, extent_of(report));
    pw_escape_terminal(&line, cpu);
    pw_buffer_printf(&line, ", %zu instruction%s", report->instruction_count,
                     report->instruction_count == 1 ? "" : "s");
    if (report->is_vectorized)
        pw_buffer_printf(&line, ", vectorised (%u bits)", report->vector_bits);
    else if (report->is_loop)
        pw_buffer_add_text(&line, ", not vectorised");
    if (!isnan(report->interval.low))
        pw_buffer_printf(&line, "\nIt very probably takes between %.2f and %.2f cycles.",
                         report->interval.low, report->interval.high);
    fprintf(file, "%s\n\n", pw_buffer_text(&line));
    pw_buffer_free(&line);
}

/* The most that removing the bottleneck could gain: the time would fall to the next bound. */
static double gain_of(const pw_block_report *report)
{
    return fmax(report->cycles, report->bottleneck.cycles) / report->next_bottleneck.cycles;
}

static void print_bottleneck(const pw_block_report *report, FILE *file)
{
    const pw_block_bound *first = &report->bottleneck;
    const pw_block_bound *next = &report->next_bottleneck;
    if (!first->resource)
        return;
    pw_buffer text = {0};
    pw_buffer_printf(&text, "The bottleneck is %s, which alone would take %.1f cycles.",
                     pw_block_resource_phrase(first->resource), first->cycles);
    if (first->cycles > MOST_ABOVE_PREDICTION * report->cycles)
        pw_buffer_add_text(&text, " So the prediction is probably too low.");
    if (next->resource && gain_of(report) < LEAST_GAIN)
        pw_buffer_printf(&text, " Removing it would gain nothing, since %s would take as long.",
                         pw_block_resource_phrase(next->resource));
    else if (next->resource)
        pw_buffer_printf(&text,
                         " Removing it would gain up to %.1fx; the next limit is %s, at %.1f.",
                         gain_of(report), pw_block_resource_phrase(next->resource), next->cycles);
    fputc('\n', file);
    pw_print_wrapped(file, "", pw_buffer_text(&text));
    pw_buffer_free(&text);
}

static void print_report(const pw_block_report *report, const char *cpu, FILE *file)
{
    print_heading(report, cpu, file);
    pw_table table = {0};
    pw_table_column(&table, "Cycles", PW_ALIGN_RIGHT);
    pw_table_column(&table, "Share", PW_ALIGN_RIGHT);
    pw_table_column(&table, "Address", PW_ALIGN_RIGHT);
    pw_table_column(&table, "Instruction", PW_ALIGN_LEFT);
    pw_table_column(&table, "Note", PW_ALIGN_LEFT);
    for (size_t i = 0; i < report->instruction_count; i++) {
        const pw_block_instruction *instruction = report->instructions[i];
        pw_table_cell(&table, "%.2f", instruction->cycles);
        pw_table_cell(&table, "%.0f%%", 100 * instruction->cycles / report->cycles);
        pw_table_cell(&table, "%" PRIx64, instruction->address);
        pw_table_text(&table, instruction->text);
        pw_table_text(&table, note_for(instruction));
    }
    pw_table_print(&table, file);
    pw_table_free(&table);
    print_bottleneck(report, file);
    if (report->has_branches)
        fputs("\nThe code branches. This is the path with the most instructions.\n", file);
    if (report->has_calls || report->has_inner_loops)
        fprintf(file, "\nIts whole time depends on %s, and is not predicted.\n",
                report->has_calls ? "the functions that it calls" : "the trips of its inner loops");
    if (report->is_marked && !report->is_vectorized && report->scalar_float_count > 0)
        fputs("\nMarkers inside a loop stop compilers from vectorising it. To see the loop as it\n"
              "would be, remove them and use --function.\n",
              file);
}

void pw_print_block_reports(const pw_block_report *reports, const char *cpu, FILE *file)
{
    for (const pw_block_report *report = reports; report; report = report->next) {
        print_report(report, cpu, file);
        if (report->next)
            fputc('\n', file);
    }
}

static void write_instruction(pw_json *json, const pw_block_instruction *instruction)
{
    pw_buffer hex = {0};
    pw_format_block_hex((pw_block_code){instruction->bytes, instruction->size}, &hex);
    pw_json_begin_object(json, NULL);
    pw_json_integer(json, "address", (int64_t)instruction->address);
    pw_json_string(json, "hex", pw_buffer_text(&hex));
    pw_json_string(json, "text", instruction->text);
    pw_json_real(json, "cycles", pw_round_cycles(instruction->cycles));
    pw_json_boolean(json, "on_chain", instruction->is_on_chain);
    pw_json_boolean(json, "unseen", instruction->is_unseen);
    pw_json_boolean(json, "ignored", instruction->is_ignored);
    pw_json_end_object(json);
    pw_buffer_free(&hex);
}

static void write_bottleneck(pw_json *json, const pw_block_report *report)
{
    const pw_block_bound *first = &report->bottleneck;
    const pw_block_bound *next = &report->next_bottleneck;
    if (!first->resource) {
        pw_json_null(json, "bottleneck");
        return;
    }
    pw_json_begin_object(json, "bottleneck");
    pw_json_string(json, "resource", pw_block_resource_name(first->resource));
    pw_json_real(json, "cycles", pw_round_cycles(first->cycles));
    pw_json_string(json, "next_resource", pw_block_resource_name(next->resource));
    pw_json_real(json, "gain", pw_round_cycles(gain_of(report)));
    pw_json_end_object(json);
}

static void write_report(pw_json *json, const pw_block_report *report)
{
    pw_json_begin_object(json, NULL);
    pw_json_string(json, "name", report->name);
    pw_json_integer(json, "address", (int64_t)report->address);
    pw_json_real(json, "predicted_cycles", pw_round_cycles(report->cycles));
    pw_json_real(json, "low_cycles", pw_round_cycles(report->interval.low));
    pw_json_real(json, "high_cycles", pw_round_cycles(report->interval.high));
    pw_json_boolean(json, "loop", report->is_loop);
    pw_json_boolean(json, "marked", report->is_marked);
    pw_json_boolean(json, "branches", report->has_branches);
    pw_json_boolean(json, "calls", report->has_calls);
    pw_json_boolean(json, "inner_loops", report->has_inner_loops);
    pw_json_boolean(json, "vectorized", report->is_vectorized);
    pw_json_integer(json, "vector_bits", report->vector_bits);
    write_bottleneck(json, report);
    pw_json_begin_array(json, "instructions");
    for (size_t i = 0; i < report->instruction_count; i++)
        write_instruction(json, report->instructions[i]);
    pw_json_end_array(json);
    pw_json_end_object(json);
}

void pw_print_block_reports_json(const pw_block_report *reports, const pw_block_model *model,
                                 FILE *file)
{
    pw_json json = {.file = file};
    pw_json_begin_object(&json, NULL);
    pw_json_string(&json, "cpu", pw_block_model_name(model));
    pw_json_boolean(&json, "matches_host", pw_block_model_matches_host(model));
    pw_json_begin_array(&json, "blocks");
    for (const pw_block_report *report = reports; report; report = report->next)
        write_report(&json, report);
    pw_json_end_array(&json);
    pw_json_end_object(&json);
    pw_json_finish(&json);
}
