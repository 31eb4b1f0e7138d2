/* Finds the two bytes of `syscall`, decodes the code before them to see whether they are an
 * instruction, and follows the constants in its registers. Places are offsets in the code. */
#include "inject/channel/raw_calls.h"

#include "inject/unwind/instruction.h"

#include <emmintrin.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define UNKNOWN INT64_MIN
/* What a register held when the function was called. */
#define ARGUMENT(reg) (UNKNOWN + 1 + (reg))

enum {
    /* Decoding that starts anywhere falls into step with the real instructions within this. */
    SETTLING_BYTES = 96,
    MOST_BRANCHES = 8, /* that are followed backwards */
    REGISTERS = 16,
    NUMBER_REGISTER = 0,
    COUNT_REGISTER = 1,
    DATA_REGISTER = 2,
    SOURCE_REGISTER = 6,
    OPTION_REGISTER = 7,
    CALL_BYTES = 5,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SYSCALL = 0x105,
};

typedef struct span {
    uint64_t start;
    uint64_t end;
} span;

typedef struct constants {
    int64_t registers[REGISTERS];
    bool has_moved_number; /* a `mov` has written that register */
} constants;

static bool is_constant(int64_t value)
{
    return value >= ARGUMENT(REGISTERS);
}

static pw_instruction decode_at(const pw_section *code, uint64_t at)
{
    return pw_instruction_decode(pw_bytes_from(&code->bytes, at));
}

static void move(constants *known, int64_t *destination, int64_t value)
{
    *destination = value;
    known->has_moved_number |= destination == &known->registers[NUMBER_REGISTER];
}

static void follow(constants *known, const pw_instruction *step)
{
    int64_t *reg = &known->registers[step->reg];
    int64_t *other = step->is_memory ? &(int64_t){UNKNOWN} : &known->registers[step->base];
    switch (step->opcode) {
    case 0xb8 ... 0xbf:
    case 0xc7:
        move(known, other, step->immediate);
        break;
    case 0x89:
        move(known, other, *reg);
        break;
    case 0x63:
    case 0x8b:
        move(known, reg, *other);
        break;
    case 0x31: /* xor */
        *other = reg == other ? 0 : UNKNOWN;
        break;
    case 0x80 ... 0x83: /* cmp, or arithmetic with a constant */
    case 0xc1:
        *other = step->opcode != 0xc1 && step->reg % 8 == 7 ? *other : UNKNOWN;
        break;
    case 0xf6 ... 0xf7: /* test, not and neg; then mul and div, which write two fixed registers */
        if (step->reg % 8 >= 4)
            known->registers[NUMBER_REGISTER] = known->registers[DATA_REGISTER] = UNKNOWN;
        else if (step->reg % 8 >= 2)
            *other = UNKNOWN;
        break;
    case 0xc6: /* setting a byte, and shifts: `reg` is part of the opcode */
    case 0xd0 ... 0xd3:
    case 0x190 ... 0x19f:
        *other = UNKNOWN;
        break;
    case 0xa4 ... 0xa7: /* work on strings, whose opcodes name no register */
    case 0xaa ... 0xaf:
        known->registers[NUMBER_REGISTER] = known->registers[COUNT_REGISTER] = UNKNOWN;
        known->registers[SOURCE_REGISTER] = known->registers[OPTION_REGISTER] = UNKNOWN;
        break;
    case 0x38 ... 0x3d: /* cmp, test, push and nop */
    case 0x84 ... 0x85:
    case 0xa8 ... 0xa9:
    case 0x50 ... 0x57:
    case 0x90:
    case 0x11e ... 0x11f:
    case 0x110 ... 0x117: /* moving and clearing vectors */
    case 0x128 ... 0x129:
    case 0x157:
    case 0x16c ... 0x16f:
    case 0x17f:
    case 0x1ef:
        break;
    default: /* with no operand, `reg` is the number's register, which many of those set */
        if (step->control == PW_CONTROL_CALL || step->opcode == OPCODE_SYSCALL)
            known->registers[NUMBER_REGISTER] = UNKNOWN;
        else if (step->control == PW_CONTROL_NEXT)
            *reg = *other = UNKNOWN;
    }
}

/* The start of the instructions that run into the one at `at`, or UINT64_MAX if it is none. */
static uint64_t start_of_line(const pw_section *code, uint64_t next, uint64_t at)
{
    uint64_t start = next;
    while (next < at) {
        pw_instruction step = decode_at(code, next);
        next += step.size;
        start = step.control > PW_CONTROL_BRANCH ? next : start;
    }
    return next == at ? start : UINT64_MAX;
}

/* The first branch from elsewhere into the line, whose start moves to its target; or UINT64_MAX. */
static uint64_t find_way_in(const pw_section *code, span function, span *line)
{
    for (uint64_t at = function.start; at < function.end;) {
        pw_instruction step = decode_at(code, at);
        uint64_t target = at + step.size + (uint64_t)step.immediate;
        if ((step.control == PW_CONTROL_BRANCH || step.control == PW_CONTROL_JUMP) &&
            target >= line->start && target <= line->end && (at < line->start || at > line->end)) {
            line->start = target;
            return at;
        }
        at += step.size;
    }
    return UINT64_MAX;
}

/* Gives the registers at `at`, on one way that leads there. */
static void trace(const pw_section *code, span function, uint64_t at, int branches,
                  constants *known)
{
    span line = {start_of_line(code, function.start, at), at};
    bool is_entry = line.start == function.start;
    uint64_t branch = is_entry || branches == 0 ? UINT64_MAX : find_way_in(code, function, &line);
    if (branch != UINT64_MAX)
        trace(code, function, branch, branches - 1, known);
    for (int i = 0; i < REGISTERS && branch == UINT64_MAX; i++)
        known->registers[i] = is_entry ? ARGUMENT(i) : UNKNOWN;
    while (line.start < at) {
        pw_instruction step = decode_at(code, line.start);
        follow(known, &step);
        line.start += step.size;
    }
}

/* This stands for the ways through the function that trace() does not take. */
static bool loads_constant(const pw_section *code, span function, int64_t value)
{
    for (uint64_t at = function.start; at < function.end;) {
        pw_instruction step = decode_at(code, at);
        if ((step.opcode & ~7U) == 0xb8 && step.immediate == value)
            return true;
        at += step.size;
    }
    return false;
}

/* False if no table describes it, and then it gives the bytes just before. */
static bool find_function(const pw_section *code, uint64_t at, span *function)
{
    pw_unwind_function found;
    *function = (span){at > SETTLING_BYTES ? at - SETTLING_BYTES : 0, at};
    if (!pw_unwind_table_find(code->table, code->address + at, &found) ||
        found.start < code->address || found.end - code->address > pw_bytes_left(&code->bytes))
        return false;
    *function = (span){found.start - code->address, found.end - code->address};
    return true;
}

static bool is_harmless(const pw_section *code, span function, int64_t number, int64_t option)
{
    if (number == SYS_prctl)
        return is_constant(option) && option != PR_SET_SECCOMP &&
               !loads_constant(code, function, PR_SET_SECCOMP);
    return is_constant(number) && number != SYS_seccomp &&
           !loads_constant(code, function, SYS_seccomp);
}

static int64_t with_arguments(int64_t value, const constants *caller)
{
    return value == UNKNOWN || is_constant(value) ? value : caller->registers[value - ARGUMENT(0)];
}

/* False too if there are none, as for a function that only other files call. */
static bool callers_are_harmless(const pw_section *code, uint64_t entry, int64_t number,
                                 int64_t option)
{
    bool has_caller = false;
    for (uint64_t at = 0; at + CALL_BYTES <= pw_bytes_left(&code->bytes); at++) {
        const uint8_t *bytes = code->bytes.next + at;
        int32_t distance;
        memcpy(&distance, bytes + 1, sizeof distance);
        if (at + CALL_BYTES + (uint64_t)distance != entry ||
            (*bytes != OPCODE_CALL && *bytes != OPCODE_JUMP))
            continue;
        span function;
        constants caller;
        find_function(code, at, &function);
        trace(code, function, at, MOST_BRANCHES, &caller);
        if (!is_harmless(code, function, with_arguments(number, &caller),
                         with_arguments(option, &caller)))
            return false;
        has_caller = true;
    }
    return has_caller;
}

static bool may_filter_at(const pw_section *code, uint64_t at)
{
    span function;
    /* This quick look spares decoding a long function for bytes within another instruction. */
    if (start_of_line(code, at > SETTLING_BYTES ? at - SETTLING_BYTES : 0, at) == UINT64_MAX)
        return false;
    bool is_described = find_function(code, at, &function);
    if (start_of_line(code, function.start, at) == UINT64_MAX)
        return false;
    constants known = {0};
    trace(code, function, at, is_described ? MOST_BRANCHES : 0, &known);
    int64_t number = known.registers[NUMBER_REGISTER];
    int64_t option = known.registers[OPTION_REGISTER];
    if (is_harmless(code, function, number, option))
        return false;
    /* Hand-written code may have no table, but neither have the constants that lie among it. */
    return is_described ? !callers_are_harmless(code, function.start, number, option)
                        : known.has_moved_number;
}

/* Whether the instruction's bytes start at one of 16 places. It reads 17 bytes. */
static bool is_in_vector(const uint8_t *bytes)
{
    __m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)bytes), _mm_set1_epi8(0x0f));
    __m128i second = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(bytes + 1)), _mm_set1_epi8(5));
    return _mm_movemask_epi8(_mm_and_si128(first, second)) != 0;
}

bool pw_code_may_filter(const pw_section *code, pw_bytes piece)
{
    const ptrdiff_t width = sizeof(__m128i);
    for (const uint8_t *next = piece.next; next < piece.end; next++) {
        while (piece.end - next > width && !is_in_vector(next))
            next += width;
        if (code->bytes.end - next >= 2 && next[0] == 0x0f && next[1] == 5 &&
            may_filter_at(code, (uint64_t)(next - code->bytes.next)))
            return true;
    }
    return false;
}
