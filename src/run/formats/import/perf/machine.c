/* The machine that perf watched: who had what mapped where, and so what an address is called. */
#include "run/formats/import/perf/machine.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

#include "base/containers/map.h"
#include "base/text/strings.h"
#include "inject/unwind/walk.h"
#include "run/jit/files.h"
#include "run/jit/frames.h"
#include "run/provenance/provenance.h"
#include "run/symbols/binary.h"
#include "run/symbols/symbol_list.h"
#include "run/symbols/symbolizer.h"

#define KERNEL_MODULE "[kernel.kallsyms]"

enum {
    LARGEST_STACK_COPY_BYTES = 65528, /* that perf accepts */
    LARGEST_FRAME_BYTES = 8 << 20,
};

/* A mapped file, opened when an address first falls in it. */
typedef struct object {
    char *build_id;
    bool is_no_file;  /* anonymous memory, a device or a pipe, which must not be opened */
    bool is_doubtful; /* nothing shows that the file here is the one that ran */
    pw_code_module *module;
    pw_binary *binary; /* the module's; NULL if it is not here */
} object;

typedef struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t object;
} mapping;

typedef struct process {
    int32_t pid;
    PW_ARRAY(mapping) mappings; /* a later one hides an earlier */
    uint64_t generation;
    bool has_read_jit_files;
    pw_jit_files jit_files;
    pw_code_map jit_code;
} process;

struct pw_perf_machine {
    pw_unwind_space space; /* first, so that the unwinder's calls lead back here */
    pw_import *import;
    pw_symbolizer *symbolizer;
    bool is_elsewhere;
    bool can_unwind;
    pw_intern_table paths;
    PW_ARRAY(object) objects; /* by path */
    pw_map process_of_pid;
    PW_ARRAY(process) processes;
    uint64_t generation;

    const char *kernel_anchor; /* until its symbols are loaded */
    uint64_t kernel_anchor_address;
    pw_symbol_list kernel;

    uint64_t time_ns;
    process *sampled;
    pw_jit_frames jit_frames;
    PW_ARRAY(pw_id) frames; /* innermost first */
    pw_walker walker;
    uint64_t walker_generation;
    pw_stack unwound;
    bool last_read_was_past_copy;
    uint64_t cut_stack_count;
    uint64_t small_copy_count; /* of those: a larger copy of the stack would have led further */
};

static uint32_t find_object(pw_perf_machine *machine, const char *path)
{
    uint32_t number = pw_intern(&machine->paths, path);
    pw_array_resize(&machine->objects, pw_intern_count(&machine->paths));
    return number;
}

static process *find_process(pw_perf_machine *machine, int32_t pid)
{
    bool added = false;
    uint64_t *index = pw_map_slot(&machine->process_of_pid, pid, &added);
    if (added) {
        *index = machine->processes.count;
        pw_array_push(&machine->processes, (process){pid, .generation = ++machine->generation});
    }
    return &machine->processes.items[*index];
}

void pw_perf_machine_set_host(pw_perf_machine *machine, const char *host)
{
    char *here = pw_host_name();
    machine->is_elsewhere = !pw_equal(here, host);
    free(here);
}

void pw_perf_machine_set_architecture(pw_perf_machine *machine, const char *architecture)
{
    machine->can_unwind = pw_equal(architecture, "x86_64");
}

void pw_perf_machine_set_time(pw_perf_machine *machine, uint64_t time_ns)
{
    machine->time_ns = time_ns;
}

void pw_perf_machine_add_build_id(pw_perf_machine *machine, const char *path, const uint8_t *bytes,
                                  size_t size)
{
    uint32_t number = find_object(machine, path);
    object *known = &machine->objects.items[number];
    if (!known->build_id)
        known->build_id = pw_build_id_text(pw_bytes_over(bytes, size));
}

void pw_perf_machine_map(pw_perf_machine *machine, int32_t pid, const char *path, uint64_t start,
                         uint64_t size, uint64_t offset)
{
    if (pw_starts_with(path, KERNEL_MODULE)) {
        machine->kernel_anchor = path + strlen(KERNEL_MODULE);
        machine->kernel_anchor_address = offset;
        return;
    }
    process *owner = find_process(machine, pid);
    if (pw_is_jitdump_path(path)) {
        owner->jit_files = (pw_jit_files){.dump_path = path, .dump_begun_ns = machine->time_ns};
        owner->has_read_jit_files = false;
    }
    pw_array_push(&owner->mappings,
                  (mapping){start, start + size, offset, find_object(machine, path)});
    owner->generation = ++machine->generation;
}

void pw_perf_machine_fork(pw_perf_machine *machine, int32_t parent, int32_t child)
{
    find_process(machine, parent);
    process *copy = find_process(machine, child);
    copy->mappings.count = 0;
    copy->generation = ++machine->generation;
    const process *original = find_process(machine, parent);
    PW_EACH (inherited, &original->mappings)
        pw_array_push(&copy->mappings, *inherited);
}

static bool is_newer_than_recording(const pw_perf_machine *machine, const char *path)
{
    struct stat file;
    struct stat recording;
    return stat(path, &file) == 0 && stat(machine->import->path, &recording) == 0 &&
           S_ISREG(recording.st_mode) && file.st_mtime > recording.st_mtime;
}

static void open_object(pw_perf_machine *machine, object *opened, const char *path)
{
    struct stat status;
    opened->is_no_file =
        !pw_equal(path, PW_VDSO_PATH) && (*path != '/' || pw_starts_with(path, "//anon") ||
                                          (stat(path, &status) == 0 && !S_ISREG(status.st_mode)));
    if (opened->is_no_file)
        return;
    opened->is_doubtful =
        !opened->build_id && (machine->is_elsewhere || is_newer_than_recording(machine, path));
    opened->module = pw_symbolizer_module(machine->symbolizer, path, opened->build_id,
                                          opened->is_doubtful ? PW_NO_FILE_HERE : 0);
    opened->binary = pw_code_module_binary(opened->module);
    /* Its debug file may hold its unwind table. */
    pw_code_module_load(machine->symbolizer, opened->module);
}

/* The mapping of a file that holds `address` in the sampled process, or NULL. */
static const mapping *find_mapping(pw_perf_machine *machine, uint64_t address)
{
    for (size_t index = machine->sampled->mappings.count; index-- > 0;) {
        const mapping *found = &machine->sampled->mappings.items[index];
        if (address < found->start || address >= found->end)
            continue;
        object *mapped = &machine->objects.items[found->object];
        const char *path = pw_intern_text(&machine->paths, found->object);
        if (!mapped->module && !mapped->is_no_file)
            open_object(machine, mapped, path);
        return mapped->is_no_file ? NULL : found;
    }
    return NULL;
}

static uint64_t address_in_file(const pw_perf_machine *machine, const mapping *mapped,
                                uint64_t address)
{
    return pw_code_module_address(machine->objects.items[mapped->object].module,
                                  address - mapped->start + mapped->offset);
}

static bool find_unwind_module(pw_unwind_space *space, uint64_t address, pw_unwind_module *module)
{
    pw_perf_machine *machine = (pw_perf_machine *)space;
    const mapping *mapped = find_mapping(machine, address);
    if (!mapped)
        return false;
    pw_binary *binary = machine->objects.items[mapped->object].binary;
    *module = (pw_unwind_module){mapped->object + 1, mapped->start, mapped->end,
                                 address - address_in_file(machine, mapped, address)};
    if (binary) {
        module->entry = binary->entry;
        module->table = *pw_binary_table(binary);
    }
    return true;
}

static bool read_code(pw_unwind_space *space, uint64_t address, void *buffer, size_t size)
{
    pw_perf_machine *machine = (pw_perf_machine *)space;
    const mapping *mapped = find_mapping(machine, address);
    machine->last_read_was_past_copy = !mapped && address - space->stack_high < LARGEST_FRAME_BYTES;
    const pw_binary *binary = mapped ? machine->objects.items[mapped->object].binary : NULL;
    return binary &&
           pw_binary_read(binary, address_in_file(machine, mapped, address), buffer, size);
}

pw_perf_machine *pw_perf_machine_create(pw_import *import)
{
    pw_perf_machine *machine = PW_NEW(pw_perf_machine, 1);
    machine->space = (pw_unwind_space){.read = read_code, .find_module = find_unwind_module};
    machine->import = import;
    machine->symbolizer = pw_symbolizer_create(import->writer, NULL);
    machine->can_unwind = true;
    return machine;
}

void pw_perf_machine_destroy(pw_perf_machine *machine)
{
    PW_EACH (known, &machine->objects)
        free(known->build_id);
    PW_EACH (known, &machine->processes) {
        pw_array_free(&known->mappings);
        pw_code_map_free(&known->jit_code);
    }
    pw_symbolizer_destroy(machine->symbolizer);
    pw_intern_free(&machine->paths);
    pw_array_free(&machine->objects);
    pw_map_free(&machine->process_of_pid);
    pw_array_free(&machine->processes);
    pw_symbol_list_free(&machine->kernel);
    pw_array_free(&machine->frames);
    pw_array_free(&machine->jit_frames);
    free(machine);
}

/* Adds a marker, unless the last frame is that marker already. */
static void add_marker(pw_perf_machine *machine, const char *name)
{
    pw_id frame = pw_writer_named_frame(machine->import->writer, PW_FUNCTION_MARKER, name);
    if (machine->frames.count == 0 || pw_array_last(&machine->frames) != frame)
        pw_array_push(&machine->frames, frame);
}

static void add_kernel_address(pw_perf_machine *machine, uint64_t address)
{
    if (machine->kernel_anchor && !machine->is_elsewhere && machine->kernel.names.count == 0)
        pw_symbol_list_load_kernel(&machine->kernel, machine->kernel_anchor,
                                   machine->kernel_anchor_address);
    machine->kernel_anchor = NULL;
    const char *symbol = pw_symbol_list_find(&machine->kernel, address);
    if (symbol)
        pw_array_push(&machine->frames,
                      pw_import_symbol(machine->import, symbol, KERNEL_MODULE, (pw_frame){0}));
    else
        add_marker(machine, PW_MARKER_KERNEL);
}

static void add_code(pw_perf_machine *machine, uint32_t number, uint64_t address)
{
    pw_frame_chain chain =
        pw_symbolize(machine->symbolizer, machine->objects.items[number].module, address);
    while (chain.count > 0)
        pw_array_push(&machine->frames, chain.frames[--chain.count]);
}

/* `place` is in the file numbered `owner` less one, or else at an address. */
static void add_user_frame(pw_perf_machine *machine, pw_code_location place, pw_jit_frame frame)
{
    process *sampled = machine->sampled;
    frame.time_ns = machine->time_ns;
    frame.address = place.owner ? 0 : place.offset;
    if (!sampled->has_read_jit_files && !machine->is_elsewhere && (frame.address || frame.caller)) {
        pw_jit_files_read(&sampled->jit_files, sampled->pid, 0, &sampled->jit_code);
        sampled->has_read_jit_files = true;
    }
    bool is_named = pw_jit_name_frame(&sampled->jit_code, machine->import->writer, &frame,
                                      &machine->jit_frames);
    if (place.owner)
        add_code(machine, (uint32_t)place.owner - 1, place.offset);
    else if (!is_named)
        add_marker(machine, PW_UNKNOWN_NAME);
    while (machine->jit_frames.count > 0)
        pw_array_push(&machine->frames, pw_array_pop(&machine->jit_frames));
}

static void add_user_address(pw_perf_machine *machine, uint64_t address)
{
    const mapping *mapped = find_mapping(machine, address);
    pw_code_location place = {0, address};
    if (mapped)
        place = (pw_code_location){mapped->object + 1, address_in_file(machine, mapped, address)};
    add_user_frame(machine, place, (pw_jit_frame){0});
}

static void add_chain(pw_perf_machine *machine, pw_bytes chain, bool in_kernel)
{
    bool is_caller = false;
    while (pw_bytes_left(&chain) > 0) {
        uint64_t address = pw_bytes_unsigned(&chain, 8);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            in_kernel = address != (uint64_t)PERF_CONTEXT_USER &&
                        address != (uint64_t)PERF_CONTEXT_GUEST_USER;
        else if (address)
            (in_kernel ? add_kernel_address : add_user_address)(machine, address - is_caller);
        is_caller = address < (uint64_t)PERF_CONTEXT_MAX;
    }
}

static bool load_registers(const pw_perf_stack *stack, pw_registers *registers)
{
    if ((stack->register_mask & PW_PERF_REGISTER_MASK) != PW_PERF_REGISTER_MASK)
        return false;
    uint64_t values[PW_PERF_REGISTER_COUNT];
    pw_bytes saved = stack->registers;
    for (size_t bit = 0, count = 0; bit < 64; bit++) {
        uint64_t value = stack->register_mask >> bit & 1 ? pw_bytes_unsigned(&saved, 8) : 0;
        if (PW_PERF_REGISTER_MASK >> bit & 1)
            values[count++] = value;
    }
    pw_registers_from_perf(registers, values);
    return true;
}

/* Returns whether the stack reached its thread's entry. */
static bool unwind(pw_perf_machine *machine, const pw_perf_stack *stack)
{
    pw_registers registers;
    if (!machine->can_unwind || !load_registers(stack, &registers))
        return false;
    if (machine->walker_generation != machine->sampled->generation)
        memset(&machine->walker, 0, sizeof machine->walker);
    machine->walker_generation = machine->sampled->generation;
    machine->space.stack = stack->memory.next;
    machine->space.stack_low = registers.value[PW_REGISTER_SP];
    machine->space.stack_high = machine->space.stack_low + pw_bytes_left(&stack->memory);
    machine->last_read_was_past_copy = false;
    pw_walk_stack(&machine->walker, &machine->space, &registers, &machine->unwound);
    machine->small_copy_count += !machine->unwound.complete && machine->last_read_was_past_copy &&
                                 pw_bytes_left(&stack->memory) <= LARGEST_STACK_COPY_BYTES / 2;
    const pw_code_location *next = machine->unwound.frames;
    for (const pw_code_location *end = next + machine->unwound.count; next < end;) {
        pw_code_location place = *next++;
        size_t repeats = 1;
        for (; next < end && pw_is_same_location(*next, place); next++)
            repeats++;
        pw_jit_frame notes = {0};
        while (next < end && pw_is_note(next->owner))
            pw_jit_frame_add_note(&notes, *next++);
        while (repeats-- > 0)
            add_user_frame(machine, place, notes);
    }
    return machine->unwound.complete;
}

pw_id pw_perf_machine_context(pw_perf_machine *machine, int32_t pid, const pw_perf_stack *stack)
{
    machine->sampled = find_process(machine, pid);
    add_chain(machine, stack->chain, stack->in_kernel);
    if (machine->frames.count == 0 && stack->in_kernel)
        add_kernel_address(machine, stack->address);
    bool cut = pw_bytes_left(&stack->memory) > 0 && !unwind(machine, stack);
    if (machine->frames.count == 0 && stack->address)
        add_user_address(machine, stack->address);
    if (cut)
        add_marker(machine, PW_MARKER_INCOMPLETE);
    machine->cut_stack_count += cut;
    pw_id context = 0;
    while (machine->frames.count > 0)
        context =
            pw_writer_context(machine->import->writer, context, pw_array_pop(&machine->frames));
    return context;
}

void pw_perf_machine_report(pw_perf_machine *machine)
{
    const char *example = NULL;
    size_t missing = 0;
    size_t doubtful = 0;
    PW_EACH (known, &machine->objects) {
        if (known->module && !known->binary && !known->is_doubtful && !missing++)
            example = pw_code_module_path(known->module);
        const char *problem = known->module ? pw_code_module_take_problem(known->module) : NULL;
        if (problem)
            pw_import_caveat(machine->import, "%s", problem);
        doubtful += known->is_doubtful;
    }
    if (missing)
        pw_import_caveat(machine->import,
                         "binaries that are not here in the build that ran: %zu, such as %s; their "
                         "code is named by address. For names, import where it was recorded",
                         missing, example);
    if (doubtful)
        pw_import_caveat(machine->import,
                         "binaries that have no build id in it, and %s: %zu; their code is named "
                         "by address. For names, use `perf record --buildid-mmap`",
                         machine->is_elsewhere ? "ran on another host" : "have changed since",
                         doubtful);
    if (machine->small_copy_count > machine->cut_stack_count / 2)
        pw_import_caveat(machine->import,
                         "%" PRIu64 " stacks are incomplete, mostly because perf copied too little "
                         "of them; record with --call-graph dwarf,%d",
                         machine->cut_stack_count, LARGEST_STACK_COPY_BYTES);
    else if (machine->cut_stack_count)
        pw_import_caveat(machine->import, "stacks that could not be unwound to their end: %" PRIu64,
                         machine->cut_stack_count);
}
