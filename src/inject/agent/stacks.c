/* Turns walked stacks into records. */
#include "inject/agent/stacks.h"

#include "inject/agent/agent.h"
#include "inject/agent/debug_frames.h"
#include "inject/agent/languages/language.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

bool pw_send_record(pw_ring_view *ring, pw_record_type type, const void *payload, uint32_t size)
{
    void *place = pw_ring_reserve(ring, (pw_record_header){size, (uint16_t)type, 0});
    if (place != NULL) {
        memcpy(place, payload, size);
        pw_ring_commit(ring);
    }
    return place != NULL;
}

static char *write_hexadecimal(char *end, uint64_t number)
{
    do
        *--end = "0123456789abcdef"[number % 16];
    while (number /= 16);
    return end;
}

/* Asks the kernel which file the image's first segment maps. */
static ssize_t read_mapped_path(const pw_image *image, char *path)
{
    static const char folder[] = "/proc/self/map_files/";
    const Elf64_Phdr *first = image->segments;
    while (first < image->segments + image->segment_count - 1 && first->p_type != PT_LOAD)
        first++;
    uint64_t start = image->bias + first->p_vaddr;
    uint64_t last_byte = (start + first->p_filesz - 1) | (PW_PAGE_BYTES - 1);
    char link[sizeof folder + sizeof "ffffffffffffffff-ffffffffffffffff"] = "";
    char *text = write_hexadecimal(link + sizeof link - 1, last_byte + 1);
    *--text = '-';
    text = write_hexadecimal(text, start - start % PW_PAGE_BYTES) - strlen(folder);
    return readlink(memcpy(text, folder, strlen(folder)), path, PATH_MAX);
}

static char program_path[PATH_MAX];
static _Atomic size_t program_path_size; /* its store pairs with the load in write_path() */

void pw_remember_program_path(void)
{
    ssize_t size = readlink("/proc/self/exe", program_path, PATH_MAX);
    program_path_size = size > 0 ? (size_t)size : 0;
}

/* Writes an absolute path where it can, in less than 2 * PATH_MAX bytes, and returns its size. */
static size_t write_path(const pw_image *image, char *path, bool may_call)
{
    /* Where the loader was run as a command, it is what the kernel takes for the program. */
    const char *name = image->name;
    if (name[0] == '\0' && getauxval(AT_BASE) != 0) {
        memcpy(path, program_path, program_path_size);
        ssize_t size =
            may_call ? readlink("/proc/self/exe", path, PATH_MAX) : (ssize_t)program_path_size;
        if (size > 0)
            return (size_t)size;
    }
    name = name[0] != '\0' ? name : pw_memory_at(getauxval(AT_EXECFN));
    /* Such a name meant something only to this process, and only when it was loaded. */
    if ((name[0] != '/' && strncmp(name, "linux-vdso.", strlen("linux-vdso.")) != 0) ||
        strstr(name, "/fd/") != NULL) {
        ssize_t size = may_call ? read_mapped_path(image, path) : 0;
        if (size > 0)
            return (size_t)size;
    }
    size_t name_size = strnlen(name, PATH_MAX);
    size_t size = 0;
    if (may_call && name[0] != '/' && memchr(name, '/', name_size) != NULL) {
        long folder_size = syscall(SYS_getcwd, path, PATH_MAX);
        if (folder_size > 0) {
            size = (size_t)folder_size;
            path[size - 1] = '/';
        }
    }
    memcpy(path + size, name, name_size);
    return size + name_size;
}

bool pw_send_module(pw_ring_view *ring, const pw_image *image, uint64_t identity)
{
    /* The path is built in the ring, as a signal handler has no other room for it. */
    uint32_t most = sizeof(pw_module_record) + 2 * PATH_MAX;
    pw_module_record *record = pw_ring_reserve(ring, (pw_record_header){most, PW_RECORD_MODULE, 0});
    if (record == NULL)
        return false;
    *record = (pw_module_record){.identity = identity, .is_program = image->name[0] == '\0'};
    pw_bytes build_id = pw_image_note(image, "GNU", NT_GNU_BUILD_ID);
    if (!build_id.failed && build_id.end - build_id.next <= PW_BUILD_ID_BYTES) {
        record->build_id_size = (uint32_t)(build_id.end - build_id.next);
        memcpy(record->build_id, build_id.next, record->build_id_size);
    }
    bool may_call = pw_gate_enter();
    size_t path_size = write_path(image, record->path, may_call);
    if (may_call)
        pw_gate_leave();
    pw_ring_shrink(ring, record, (uint32_t)(sizeof *record + path_size));
    pw_ring_commit(ring);
    return true;
}

static void on_module(pw_local_space *local, const pw_image *image, uint64_t identity)
{
    pw_stack_sender *sender = (pw_stack_sender *)local;
    uint64_t *sent = pw_sent_owner(sender, identity);
    if (*sent == identity || identity == pw_agent.identity || identity == pw_agent.hidden_identity)
        return;
    if (!pw_send_module(sender->ring, image, identity)) {
        sender->lost_owner = true;
        return;
    }
    *sent = identity;
    if (pw_agent.channel.shared->settings.language_frames)
        pw_languages_notice_module(sender, image, identity);
}

pw_stack_sender *pw_stack_sender_prepare(pw_stack_sender **sender, uint64_t stack_low,
                                         uint64_t stack_high)
{
    if (*sender == NULL)
        *sender = pw_agent_map(sizeof **sender);
    if (*sender != NULL) {
        (*sender)->local.on_module = on_module;
        (*sender)->local.find_other_table = pw_debug_frames_find;
        (*sender)->local.thread_stack_low = stack_low;
        (*sender)->local.thread_stack_high = stack_high;
    }
    return *sender;
}

void pw_stack_sender_restart(pw_stack_sender *sender)
{
    if (sender == NULL)
        return;
    sender->last_count = 0;
    sender->language_stacks = 0;
    sender->recent_count = 0;
    sender->local.space.generation++; /* so that each module is found, and sent, again */
    memset(sender->sent_owners, 0, sizeof sender->sent_owners);
    if (sender->has_sent_stacks) {
        memset(sender->sent_stacks, 0, sizeof sender->sent_stacks);
        sender->has_sent_stacks = false;
    }
}

void pw_stack_sender_clear(pw_stack_sender *sender)
{
    if (sender != NULL)
        pw_agent_clear(sender, sizeof *sender);
}

static void skip_frames(pw_stack *stack, size_t count)
{
    count = count < stack->count ? count : stack->count;
    if (count > 0) {
        stack->count -= count;
        memmove(stack->frames, stack->frames + count, stack->count * sizeof *stack->frames);
        memmove(stack->stack_pointers, stack->stack_pointers + count,
                stack->count * sizeof *stack->stack_pointers);
    }
}

/* If the stack ended in code that its module has no table for, the module's file may have one.
 * Returns whether there are new tables, for which the walker has been emptied. */
static bool finds_new_tables(pw_stack_sender *sender)
{
    pw_walker *walker = &sender->walker;
    pw_code_location last = sender->stack.frames[sender->stack.count - 1];
    for (size_t i = 0; i < walker->module_count; i++) {
        const pw_unwind_module *module = &walker->modules[i].module;
        pw_unwind_function function;
        pw_image image;
        if (module->identity == last.owner &&
            !pw_unwind_table_find(&module->table, last.offset, &function) &&
            pw_local_image(module->start, &image) && pw_gate_enter()) {
            pw_debug_frames_read(&image, pw_local_image_path(&image));
            pw_gate_leave();
        }
    }
    if (sender->debug_frames_seen == pw_debug_frames_version())
        return false;
    sender->debug_frames_seen = pw_debug_frames_version();
    pw_walker_forget(walker);
    return true;
}

static bool walk(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                 unsigned skip)
{
    /* Both pair with the increments around dlclose(). */
    uint32_t ended = atomic_load(&pw_agent.unloads_ended);
    if (atomic_load(&pw_agent.unloads_begun) != sender->unloads_seen || sender->lost_owner) {
        sender->local.space.generation++;
        sender->unloads_seen = ended;
        sender->recent_count = 0;
    }
    sender->ring = ring;
    sender->lost_owner = false;
    pw_local_space_begin(&sender->local, registers->value[PW_REGISTER_SP]);
    pw_registers start = *registers;
    pw_walk_stack(&sender->walker, &sender->local.space, registers, &sender->stack);
    if (!sender->stack.complete && finds_new_tables(sender))
        pw_walk_stack(&sender->walker, &sender->local.space, &start, &sender->stack);
    pw_stack_remove_owner(&sender->stack, pw_agent.identity);
    if (pw_agent.hidden_identity != 0)
        pw_stack_remove_owner(&sender->stack, pw_agent.hidden_identity);
    skip_frames(&sender->stack, skip);
    sender->was_in_runtime = pw_languages_merge_frames(sender);
    return !sender->lost_owner;
}

static bool send_stack(pw_stack_sender *sender, pw_record_type type, pw_stack_record record)
{
    const pw_stack *stack = &sender->stack;
    size_t kept = 0;
    while (kept < stack->count && kept < sender->last_count &&
           memcmp(&sender->last_frames[kept], &stack->frames[stack->count - 1 - kept],
                  sizeof(pw_code_location)) == 0)
        kept++;
    size_t size = sizeof record + (stack->count - kept) * sizeof(pw_code_location);
    pw_stack_record *place =
        pw_ring_reserve(sender->ring, (pw_record_header){(uint32_t)size, (uint16_t)type, 0});
    if (place == NULL)
        return false;
    record.kept = (uint32_t)kept;
    record.flags |= stack->complete ? PW_STACK_COMPLETE : 0;
    *place = record;
    for (size_t i = kept; i < stack->count; i++) {
        sender->last_frames[i] = stack->frames[stack->count - 1 - i];
        ((pw_code_location *)(place + 1))[i - kept] = sender->last_frames[i];
    }
    sender->last_count = stack->count;
    pw_ring_commit(sender->ring);
    return true;
}

bool pw_send_sample(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                    pw_stack_record record)
{
    sender->interrupted = true;
    memcpy(record.registers, registers->value, sizeof record.registers);
    return walk(sender, ring, registers, 0) && send_stack(sender, PW_RECORD_SAMPLE, record);
}

static uint64_t find_recent(const pw_stack_sender *sender, const pw_registers *registers,
                            unsigned skip)
{
    /* Pairs with the increment before dlclose(). */
    if (atomic_load(&pw_agent.unloads_begun) != sender->unloads_seen)
        return 0;
    for (size_t i = 0; i < sender->recent_count && i < PW_RECENT_CAPTURES; i++) {
        const pw_recent_capture *recent = &sender->recent[i];
        if (recent->skip == skip && pw_trail_matches(&recent->trail, registers))
            return recent->id;
    }
    return 0;
}

static uint64_t walk_and_send(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                              unsigned skip)
{
    if (!walk(sender, ring, registers, skip))
        return 0;
    const pw_stack *stack = &sender->stack;
    uint64_t id = pw_identity_mix(0, stack->complete);
    for (size_t i = 0; i < stack->count; i++)
        id = pw_identity_mix(id, stack->frames[i].owner + stack->frames[i].offset);
    uint64_t *sent = &sender->sent_stacks[id % PW_SENT_STACKS];
    if (*sent != id) {
        if (!send_stack(sender, PW_RECORD_CAPTURE, (pw_stack_record){.value = id}))
            return 0;
        *sent = id;
        sender->has_sent_stacks = true;
    }
    return id;
}

uint64_t pw_send_capture(pw_stack_sender *sender, pw_ring_view *ring, pw_registers *registers,
                         unsigned skip)
{
    uint64_t id = find_recent(sender, registers, skip);
    if (id != 0)
        return id;
    sender->local.is_own_call = true;
    pw_gate_enter_anyway();
    pw_recent_capture *next = &sender->recent[sender->recent_count % PW_RECENT_CAPTURES];
    next->trail.is_whole = false;
    sender->walker.trail = sender->was_in_runtime ? NULL : &next->trail;
    id = walk_and_send(sender, ring, registers, skip);
    pw_gate_leave();
    next->id = id;
    next->skip = skip;
    next->trail.is_whole &= id != 0 && sender->stack.complete && !sender->was_in_runtime;
    sender->recent_count += next->trail.is_whole;
    return id;
}
