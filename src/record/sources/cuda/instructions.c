/* Gives a sampled instruction its frames: its device function, and the calls inlined there. */
#include "record/sources/cuda/state.h"

void pw_gpu_add_binary(pw_gpu_source *source, const pw_cuda_binary *binary, size_t size)
{
    bool added = false;
    uint64_t *index = pw_map_slot(&source->binaries_by_checksum, binary->checksum, &added);
    if (!added)
        return;
    *index = source->binaries.count;
    pw_array_push(&source->binaries, pw_gpu_binary_open(binary->bytes, size - sizeof *binary));
}

/* CUPTI's own answer, which has no inlined calls, serves where the binary gives none. */
static pw_gpu_lines lines_of(const pw_gpu_source *source, const pw_cuda_instruction *instruction)
{
    const char *symbol = pw_gpu_text(source, instruction->function, "[unknown]");
    const uint64_t *index = pw_map_find(&source->binaries_by_checksum, instruction->binary);
    pw_gpu_lines lines = {0};
    if (index)
        lines = pw_gpu_binary_lines(source->binaries.items[*index], symbol, instruction->offset);
    if (lines.count == 0)
        pw_array_push(&lines, (pw_gpu_line){symbol, pw_gpu_text(source, instruction->file, NULL),
                                            instruction->line});
    return lines;
}

static void add_frames(pw_gpu_source *source, const pw_cuda_instruction *instruction)
{
    pw_gpu_lines lines = lines_of(source, instruction);
    for (size_t count = lines.count; count > 0; count--) {
        const pw_gpu_line *line = &lines.items[count - 1];
        pw_frame frame = {pw_gpu_function(source, PW_FUNCTION_GPU_CODE, line->symbol), line->file,
                          line->line, count == 1 ? instruction->offset : 0, count < lines.count};
        pw_array_push(&source->instruction_frames, frame);
    }
    pw_array_push(&source->instruction_frames, (pw_frame){0});
    pw_array_free(&lines);
}

pw_id pw_gpu_stall_context(pw_gpu_source *source, pw_id kernel,
                           const pw_cuda_instruction *instruction, const char *stall)
{
    bool added = false;
    uint64_t *first = pw_map_slot(&source->frames_by_instruction, instruction->key, &added);
    if (added) {
        *first = source->instruction_frames.count;
        add_frames(source, instruction);
    }
    pw_writer *writer = source->writer;
    pw_id context = kernel;
    const pw_frame *frame = &source->instruction_frames.items[*first];
    for (; frame->function; frame++)
        context = pw_writer_context(writer, context, pw_writer_frame(writer, frame));
    pw_frame stalled = {pw_writer_function(writer, &(pw_function){PW_FUNCTION_STALL, stall}),
                        frame[-1].file, frame[-1].line};
    return pw_writer_context(writer, context, pw_writer_frame(writer, &stalled));
}
