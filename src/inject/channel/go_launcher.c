/* Go's library holds the call of chroot in every program that can start another, and makes it if a
 * field of syscall.SysProcAttr is set. So this looks for code that makes such a structure and sets
 * that field, and for functions whose names tell of other ways. */
#include "inject/channel/go_launcher.h"

#include "inject/unwind/instruction.h"

enum {
    /* In the header of the table of functions, since Go 1.18. */
    OLDEST_MAGIC = 0xf0,
    NEWEST_MAGIC = 0xf1,
    NAMES_START_OFFSET = 32,
    NAMES_END_OFFSET = 40,
    /* In the description of a structure that has a name. Its fields come right after it. */
    FIELDS_POINTER_OFFSET = 56,
    TYPE_BYTES = 96,
    /* In a SysProcAttr. */
    ROOT_LENGTH_OFFSET = 8,
    CREDENTIAL_OFFSET = 16,
    LOAD_ADDRESS_BYTES = 7,
    MOST_STEPS = 200,
    STACK_POINTER = 4,
    BARRIER_POINTER = 11, /* into the garbage collector's buffer, since Go 1.21 */
};

static const uint8_t *find_text(pw_bytes bytes, const char *text)
{
    return pw_bytes_remain(&bytes) ? memmem(bytes.next, pw_bytes_left(&bytes), text, strlen(text))
                                   : NULL;
}

static pw_bytes function_names(pw_bytes table)
{
    uint64_t magic = pw_bytes_unsigned_at(&table, 0, 1);
    uint64_t start = pw_bytes_unsigned_at(&table, NAMES_START_OFFSET, sizeof start);
    uint64_t end = pw_bytes_unsigned_at(&table, NAMES_END_OFFSET, sizeof end);
    pw_bytes names = pw_bytes_from(&table, start);
    pw_bytes_limit(&names, end - start);
    names.failed |= magic < OLDEST_MAGIC || magic > NEWEST_MAGIC;
    return names;
}

/* The address of the description of SysProcAttr, whose first field is Chroot; or 0. */
static uint64_t find_type(pw_section constants)
{
    const uint8_t *name = find_text(constants.bytes, "\1\6Chroot");
    uint64_t name_address = name ? constants.address + (uint64_t)(name - constants.bytes.next) : 0;
    for (uint64_t at = TYPE_BYTES; name && at + sizeof at <= pw_bytes_left(&constants.bytes);
         at += sizeof at) {
        const uint8_t *field = constants.bytes.next + at;
        uint64_t address = constants.address + at;
        if (memcmp(field, &name_address, sizeof at) == 0 &&
            memcmp(field - TYPE_BYTES + FIELDS_POINTER_OFFSET, &address, sizeof at) == 0)
            return address - TYPE_BYTES;
    }
    return 0;
}

static bool sets_field(pw_bytes code)
{
    for (int i = 0; i < MOST_STEPS; i++) {
        pw_instruction step = pw_instruction_decode(code);
        bool is_store = step.opcode == 0x89 || step.opcode == 0xc7;
        if (step.control == PW_CONTROL_STOP) /* the padding after the function */
            return false;
        if (is_store && step.is_memory && !step.is_indexed && step.base != STACK_POINTER &&
            step.base != BARRIER_POINTER &&
            (step.displacement == ROOT_LENGTH_OFFSET || step.displacement == CREDENTIAL_OFFSET))
            return true;
        pw_bytes_take(&code, step.size);
    }
    return false;
}

/* The allocator is given the type by `lea TYPE(%rip), %rax`. */
static bool makes_and_sets(pw_section code, uint64_t type)
{
    const uint8_t *last = code.bytes.end - LOAD_ADDRESS_BYTES;
    for (const uint8_t *at = code.bytes.next;
         at < last && (at = memchr(at + 1, 0x8d, (size_t)(last - at))) != NULL;) {
        uint64_t end = (uint64_t)(at - 1 - code.bytes.next) + LOAD_ADDRESS_BYTES;
        int32_t distance;
        memcpy(&distance, at + 2, sizeof distance);
        if (code.address + end + (uint64_t)distance == type && at[1] == 5 &&
            sets_field(pw_bytes_from(&code.bytes, end)))
            return true;
    }
    return false;
}

bool pw_go_may_change_root(pw_section code, pw_section constants, pw_section functions)
{
    /* With the last, the structure may lie on the stack, where nothing shows its type. */
    static const char *const signs[] = {"hroot", "ivotRoot", ".Setuid", ".Setresuid",
                                        "syscall.ForkExec"};
    pw_bytes names = function_names(functions.bytes);
    if (names.failed || pw_bytes_left(&code.bytes) < LOAD_ADDRESS_BYTES)
        return true;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (find_text(names, signs[i]))
            return true;
    if (!find_text(names, "syscall.forkExec"))
        return false;
    uint64_t type = find_text(names, "os/exec.") ? find_type(constants) : 0;
    return type == 0 || makes_and_sets(code, type);
}
