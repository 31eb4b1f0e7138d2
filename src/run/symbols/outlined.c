/* Reads backwards from the call for what sets its first argument. Bytes are matched, not decoded,
 * so a match counts only if it leads to the very start of one of GCC's outlined functions. */
#include "run/symbols/outlined.h"

#include <string.h>

enum {
    CALL_SIZE = 5,
    LOAD_SIZE = 7,
    MOST_ARGUMENT_BYTES = 192,
    MOST_HOISTED_BYTES = 16384,

    CALL = 0xe8,
    CALL_THROUGH_SLOT = 0x15, /* the second byte of the call that -fno-plt makes */
    MOVE_TO_EDI = 0xbf,
    MOVE_REGISTER = 0x89,
    LOAD_ADDRESS = 0x8d,
    WIDE_PREFIX = 0x48,
    HIGH_REGISTER = 0x04, /* in that prefix */
    OPERAND_MASK = 0xc7,
    OPERAND_RDI = 0xc7,
    OPERAND_RELATIVE = 0x05,

    NO_REGISTER = -1,
    RDI = 7,
};

typedef struct reader {
    const pw_binary *binary;
    const pw_symbol_table *symbols;
    const char *function;
    uint64_t address;
    uint8_t code[LOAD_SIZE];
} reader;

/* False at the function's start. */
static bool step_back(reader *at)
{
    at->address--;
    return pw_symbol_table_find(at->symbols, at->address) == at->function &&
           pw_binary_read(at->binary, at->address, at->code, sizeof at->code);
}

static uint64_t number_at(const reader *at, size_t offset)
{
    int32_t number;
    memcpy(&number, at->code + offset, sizeof number);
    return (uint64_t)(int64_t)number;
}

static uint64_t callee_at(const reader *at)
{
    const bool is_call = at->code[0] == CALL || at->code[0] == CALL_THROUGH_SLOT;
    return is_call ? at->address + CALL_SIZE + number_at(at, 1) : 0;
}

/* The register of a 64-bit instruction with this opcode and this other operand. */
static int register_at(const reader *at, uint8_t opcode, uint8_t operand)
{
    const uint8_t *code = at->code;
    if ((code[0] & ~HIGH_REGISTER) != WIDE_PREFIX || code[1] != opcode ||
        (code[2] & OPERAND_MASK) != operand)
        return NO_REGISTER;
    return (code[0] & HIGH_REGISTER ? 8 : 0) | (code[2] >> 3 & 7);
}

static uint64_t if_body(const reader *at, uint64_t address)
{
    const char *name = pw_symbol_table_find(at->symbols, address);
    const bool is_start = name && pw_symbol_table_find(at->symbols, address - 1) != name;
    return is_start && strstr(name, "._omp_fn.") ? address : 0;
}

static bool loads(const reader *at, int target)
{
    return register_at(at, LOAD_ADDRESS, OPERAND_RELATIVE) == target;
}

static uint64_t loaded_body(const reader *at)
{
    return if_body(at, at->address + LOAD_SIZE + number_at(at, 3));
}

/* The load may have been hoisted out of a loop. */
static uint64_t body_held_in(reader at, int source)
{
    for (int i = 0; i < MOST_HOISTED_BYTES && step_back(&at); i++)
        if (loads(&at, source))
            return loaded_body(&at);
    return 0;
}

uint64_t pw_outlined_body(const pw_binary *binary, const pw_symbol_table *symbols,
                          uint64_t call_end)
{
    reader at = {binary, symbols, pw_symbol_table_find(symbols, call_end),
                 call_end + 2 - CALL_SIZE};
    const uint64_t callee = step_back(&at) ? callee_at(&at) : 0;
    for (int i = 0; callee && i < MOST_ARGUMENT_BYTES && step_back(&at); i++) {
        const int source = register_at(&at, MOVE_REGISTER, OPERAND_RDI);
        if (callee_at(&at) == callee)
            break;
        if (source != NO_REGISTER)
            return body_held_in(at, source);
        if (loads(&at, RDI))
            return loaded_body(&at);
        if (at.code[0] == MOVE_TO_EDI && if_body(&at, number_at(&at, 1)))
            return number_at(&at, 1);
    }
    return 0;
}
