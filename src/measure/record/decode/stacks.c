/* From stacks of code locations to calling contexts. */
#include "base/text/strings.h"
#include "inject/agent/mpi/records.h"
#include "inject/agent/waits/records.h"
#include "measure/record/decode/autograd.h"
#include "measure/record/decode/jit.h"
#include "measure/record/decode/python_lines.h"
#include "measure/record/recording.h"
#include "run/analysis/own_code.h"
#include "run/jit/names.h"
#include "run/symbols/binary.h"

static void add_owner(pw_recording *recording, uint64_t identity, pw_code_owner owner)
{
    pw_map_put(&recording->owners_by_identity, identity, recording->owners.count);
    pw_array_push(&recording->owners, owner);
}

static const pw_code_owner *find_owner(const pw_recording *recording, uint64_t identity)
{
    const uint64_t *index = pw_map_find(&recording->owners_by_identity, identity);
    return index ? &recording->owners.items[*index] : NULL;
}

const pw_code_module *pw_module_of_owner(const pw_recording *recording, uint64_t identity)
{
    const pw_code_owner *owner = find_owner(recording, identity);
    return owner ? owner->module : NULL;
}

static pw_code_module *open_module(pw_recording *recording, int pid, const pw_module_record *record,
                                   size_t size)
{
    char *path = pw_strndup(record->path, size - sizeof *record);
    size_t id_size = PW_MIN(record->build_id_size, PW_BUILD_ID_BYTES);
    char *build_id = pw_build_id_text((pw_bytes){record->build_id, record->build_id + id_size});
    bool is_vdso = pw_starts_with(path, "linux-vdso.");
    pw_code_module *module =
        pw_symbolizer_module(recording->symbolizer, is_vdso ? PW_VDSO_PATH : path, build_id, pid);
    free(build_id);
    free(path);
    return module;
}

void pw_define_module(pw_recording *recording, const pw_ring_owner *owner,
                      const pw_module_record *record, size_t size)
{
    char *path = pw_strndup(record->path, size - sizeof *record);
    bool is_dump = pw_jit_notice_file(recording, owner->pid, path);
    free(path);
    if (is_dump)
        return;
    const pw_code_owner *known = find_owner(recording, record->identity);
    pw_code_module *module = known ? known->module : NULL;
    if (!module) {
        module = open_module(recording, owner->in_other_namespace ? 0 : owner->pid, record, size);
        const char *name = pw_base_name(pw_code_module_path(module));
        bool is_hidden = pw_equal(name, PW_WAITS_MODULE) || pw_equal(name, PW_MPI_MODULE);
        add_owner(recording, record->identity, (pw_code_owner){module, is_hidden});
    }
    if (record->is_program && !recording->program)
        recording->program = module;
    if (record->is_program && owner->image != 0)
        pw_image_of(recording, owner)->program = pw_base_name(pw_code_module_path(module));
}

/* How each language's functions are shown (see inject/agent/languages/language.h). */
static const struct {
    pw_function_kind kind;
    const char *(*name)(const char *name, size_t name_size, const char *file, pw_arena *arena);
    int64_t (*line)(pw_bytes line_table, int64_t first_line, uint64_t position);
} languages[PW_LANGUAGES] = {
    [PW_LANGUAGE_PYTHON] = {PW_FUNCTION_PYTHON, pw_python_function_name, pw_python_line},
    [PW_LANGUAGE_PYTHON_3_10] = {PW_FUNCTION_PYTHON, pw_python_function_name, pw_python_3_10_line},
};

void pw_define_code(pw_recording *recording, const pw_code_record *record, size_t size)
{
    pw_bytes bytes = {record->bytes, (const uint8_t *)record + size};
    pw_bytes name = pw_bytes_take(&bytes, record->name_size);
    pw_bytes file = pw_bytes_take(&bytes, record->file_size);
    pw_bytes table = pw_bytes_take(&bytes, record->line_table_size);
    if (bytes.failed || record->language >= PW_LANGUAGES || find_owner(recording, record->identity))
        return;
    pw_code_owner owner = {.language = record->language, .first_line = record->first_line};
    owner.file = pw_arena_strndup(&recording->storage, (const char *)file.next, record->file_size);
    owner.line_table.next = pw_arena_copy(&recording->storage, table.next, record->line_table_size);
    owner.line_table.end = owner.line_table.next + record->line_table_size;
    const char *text = languages[owner.language].name((const char *)name.next, record->name_size,
                                                      owner.file, &recording->storage);
    pw_function function = {.kind = languages[owner.language].kind,
                            .name = text,
                            .file = owner.file,
                            .line = (uint32_t)record->first_line};
    owner.function = pw_writer_function(recording->writer, &function);
    add_owner(recording, record->identity, owner);
}

pw_id pw_marker_context(pw_recording *recording, pw_id parent, const char *name)
{
    pw_id frame = pw_writer_named_frame(recording->writer, PW_FUNCTION_MARKER, name);
    return pw_writer_context(recording->writer, parent, frame);
}

static pw_id language_context(pw_recording *recording, pw_id parent, const pw_code_owner *code,
                              uint64_t position)
{
    int64_t line = languages[code->language].line(code->line_table, code->first_line, position);
    pw_frame frame = {code->function, code->file, (uint32_t)PW_MAX(line, 0)};
    return pw_writer_context(recording->writer, parent, pw_writer_frame(recording->writer, &frame));
}

void pw_resolve_level(pw_recording *recording, pw_id parent, pw_stack_level *level)
{
    parent = pw_jit_context(recording, parent, level);
    bool is_done = level->jit.is_whole || pw_is_note(level->location.owner);
    const pw_code_owner *owner = is_done ? NULL : find_owner(recording, level->location.owner);
    level->module = owner ? owner->module : NULL;
    if (!owner) {
        level->context = is_done ? parent : pw_marker_context(recording, parent, PW_MARKER_UNKNOWN);
        return;
    }
    if (!owner->module) {
        level->context = language_context(recording, parent, owner, level->location.offset);
        return;
    }
    if (owner->is_hidden) {
        level->context = parent;
        return;
    }
    if (!pw_code_module_binary(owner->module))
        pw_recording_warn(
            recording, "%s was gone, had changed or is no ELF file, so its functions have no names",
            pw_code_module_path(owner->module));
    pw_frame_chain chain =
        pw_symbolize(recording->symbolizer, owner->module, level->location.offset);
    const char *problem = pw_code_module_take_problem(owner->module);
    if (problem)
        pw_recording_warn(recording, "%s", problem);
    level->frame = chain.frames[0];
    level->context = parent;
    for (size_t i = 0; i < chain.count; i++)
        level->context = pw_writer_context(recording->writer, level->context, chain.frames[i]);
}

/* The context from which `caller` left its module. If it called a function of its own, that one
 * ended with a jump, as `void pause(void) { usleep(9); }` does, and so has no frame on the stack.
 */
static pw_id context_of_exit(pw_recording *recording, const pw_stack_level *caller)
{
    const pw_code_owner *owner = find_owner(recording, caller->location.owner);
    if (!caller->module || !owner || owner->is_hidden)
        return caller->context;
    pw_id callee =
        pw_symbolize_callee(recording->symbolizer, owner->module, caller->location.offset);
    return callee ? pw_writer_context(recording->writer, caller->context, callee) : caller->context;
}

/* `python -X perf` calls each function through a stub, which would only repeat its name. */
static bool is_called_by_stub(const pw_recording *recording, const pw_stack_level *level)
{
    const pw_code_owner *owner =
        level[-1].location.owner == 0 ? find_owner(recording, level->location.owner) : NULL;
    return owner && !owner->module;
}

void pw_load_modules_of(pw_recording *recording, const pw_stack_record *record, size_t size)
{
    const pw_code_location *locations = (const pw_code_location *)(record + 1);
    for (size_t i = 0; i < (size - sizeof *record) / sizeof *locations; i++) {
        const pw_code_owner *owner = find_owner(recording, locations[i].owner);
        if (owner && owner->module && !owner->is_hidden)
            pw_code_module_load(recording->symbolizer, owner->module);
    }
}

pw_id pw_decode_stack(pw_recording *recording, pw_image_state *image, pw_last_stack *last,
                      const pw_stack_record *record, size_t size)
{
    size_t kept = PW_MIN(record->kept, last->levels.count);
    size_t added = (size - sizeof *record) / sizeof(pw_code_location);
    pw_array_resize(&last->levels, kept + added);
    const pw_code_location *locations = (const pw_code_location *)(record + 1);
    for (size_t i = 0; i < added; i++)
        last->levels.items[kept + i] = (pw_stack_level){.location = locations[i]};
    /* A captured stack has no time, and is of the newest code. */
    kept = pw_jit_name_levels(recording, image->pid, last, kept,
                              record->time_ns ? record->time_ns : UINT64_MAX);
    bool is_complete = (record->flags & PW_STACK_COMPLETE) != 0;
    pw_id root = is_complete ? 0 : pw_marker_context(recording, 0, PW_MARKER_INCOMPLETE);
    size_t first = root == last->root ? kept : 0;
    pw_id context = first == 0 ? root : last->levels.items[first - 1].context;
    for (size_t i = first; i < last->levels.count; i++) {
        pw_stack_level *level = &last->levels.items[i];
        if (i > 0 && level->location.owner != level[-1].location.owner &&
            pw_module_of_owner(recording, level->location.owner))
            context = context_of_exit(recording, level - 1);
        else if (i > 1 && is_called_by_stub(recording, level))
            context = level[-2].context;
        pw_resolve_level(recording, context, level);
        context = level->context;
    }
    last->root = root;
    return context;
}

void pw_define_capture(pw_recording *recording, pw_image_state *image, pw_last_stack *last,
                       const pw_stack_record *record, size_t size)
{
    pw_decode_stack(recording, image, last, record, size);
    if (pw_map_find(&recording->captures_by_id, record->value))
        return;
    size_t count = last->levels.count;
    pw_captured_stack captured = {.count = count, .root = last->root};
    captured.levels =
        pw_arena_copy(&recording->storage, last->levels.items, count * sizeof(pw_stack_level));
    pw_map_put(&recording->captures_by_id, record->value, recording->captures.count);
    pw_array_push(&recording->captures, captured);
}

pw_captured_stack pw_find_capture(pw_recording *recording, uint64_t stack_id)
{
    const uint64_t *index = pw_map_find(&recording->captures_by_id, stack_id);
    if (index)
        return recording->captures.items[*index];
    return (pw_captured_stack){.root = pw_marker_context(recording, 0, PW_MARKER_INCOMPLETE)};
}

static pw_id innermost_context(const pw_captured_stack *stack)
{
    return stack->count ? stack->levels[stack->count - 1].context : stack->root;
}

pw_id pw_recording_stack_context(pw_recording *recording, uint64_t stack_id)
{
    pw_captured_stack stack = pw_find_capture(recording, stack_id);
    return innermost_context(&stack);
}

pw_id pw_recording_script_context(pw_recording *recording, uint64_t stack_id)
{
    pw_captured_stack stack = pw_find_capture(recording, stack_id);
    for (size_t i = stack.count; i-- > 0;) {
        const pw_stack_level *level = &stack.levels[i];
        if (!level->module && level->location.owner)
            return level->context;
        if (!level->module || !pw_is_python_itself(pw_code_module_path(level->module)))
            break;
    }
    return innermost_context(&stack);
}

pw_id pw_recording_context_outside(pw_recording *recording, uint64_t stack_id,
                                   bool (*is_inside)(const char *module))
{
    pw_captured_stack stack = pw_find_capture(recording, stack_id);
    for (size_t i = stack.count; i-- > 0;) {
        const pw_stack_level *level = &stack.levels[i];
        if (!level->module || (!find_owner(recording, level->location.owner)->is_hidden &&
                               !is_inside(pw_code_module_path(level->module))))
            return context_of_exit(recording, level);
    }
    return stack.root;
}

pw_id pw_recording_caller_context(pw_recording *recording, const pw_origin *origin,
                                  const pw_driver_call *call)
{
    pw_captured_stack stack = pw_find_capture(recording, call->stack_id);
    for (; stack.count > 0; stack.count--) {
        const pw_stack_level *level = &stack.levels[stack.count - 1];
        if (!level->module ||
            !call->is_noise(pw_code_module_path(level->module),
                            pw_code_module_symbol(level->module, level->location.offset)))
            break;
    }
    const pw_autograd_event event = {origin, call->time_ns, stack.levels, stack.count};
    pw_autograd_note_call(recording, &event, call->labels, call->label_count);
    pw_id placed = pw_autograd_place(recording, &event);
    pw_id context = placed ? placed : innermost_context(&stack);
    for (size_t i = 0; i < call->label_count; i++)
        context = pw_writer_context(recording->writer, context, call->labels[i]);
    return context;
}
