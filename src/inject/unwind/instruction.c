/* The instruction format and opcode maps of Intel's manual, volume 2, chapter 2 and appendix A. */
#include "inject/unwind/instruction.h"

/* What follows each opcode, in rows of sixteen:
 *   .  nothing            m  a ModR/M operand       x  it is invalid    p  it is a prefix
 *   b  one byte           B  an operand and a byte  w  two bytes        e  three bytes
 *   z  two or four bytes  Z  an operand and those   d  four bytes       a  eight bytes
 *   v  up to eight bytes  t  an operand, and a number only for `test` */
static const char plain_shapes[] = "mmmmbzxxmmmmbzxx"
                                   "mmmmbzxxmmmmbzxx"
                                   "mmmmbzpxmmmmbzpx"
                                   "mmmmbzpxmmmmbzpx"
                                   "pppppppppppppppp"
                                   "................"
                                   "xxxmppppzZbB...."
                                   "bbbbbbbbbbbbbbbb"
                                   "BZxBmmmmmmmmmmmm"
                                   "..........x....."
                                   "aaaa....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBw.xxBZe.w..bx."
                                   "mmmmxxx.mmmmmmmm"
                                   "bbbbbbbbddxb...."
                                   "p.pp..tt......mm";
static const char escaped_shapes[] = "mmmmx.....xxxm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum {
    REX_BASE = 1,
    REX_INDEX = 2,
    REX_REG = 4,
    REX_WIDE = 8,
    /* APX has a longer REX prefix, and a map with new forms of the plain instructions. */
    REX2_PREFIX = 0xd5,
    REX2_ESCAPED = 0x80,
    PROMOTED_MAP = 4,
};

static unsigned next_byte(pw_bytes *code)
{
    return (unsigned)pw_bytes_unsigned(code, 1);
}

/* Gives the opcode, with the number of its map in the second byte. */
static unsigned read_opcode(pw_bytes *code, unsigned first)
{
    unsigned map = 1;
    if (first == 0x0f) {
        unsigned second = next_byte(code);
        if (second != 0x38 && second != 0x3a)
            return 0x100 | second;
        map = second == 0x38 ? 2 : 3;
    } else if (first == 0xc5) { /* the short VEX prefix */
        pw_bytes_take(code, 1);
    } else if (first == 0xc4 || first == 0x62) { /* the long one, and EVEX */
        map = next_byte(code) & 7;
        pw_bytes_take(code, first == 0xc4 ? 1 : 2);
    } else {
        return first;
    }
    return map << 8 | next_byte(code);
}

static char shape_of(unsigned opcode)
{
    if (opcode < 0x100)
        return plain_shapes[opcode];
    if (opcode < 0x200)
        return escaped_shapes[opcode & 0xff];
    char plain = plain_shapes[opcode & 0xff];
    if (opcode >> 8 == PROMOTED_MAP && (plain == 'B' || plain == 'Z' || plain == 't'))
        return plain;
    return opcode >> 8 == 3 ? 'B' : 'm';
}

static void read_operand(pw_bytes *code, unsigned rex, pw_instruction *found)
{
    unsigned modrm = next_byte(code);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    found->is_memory = mode != 3;
    if (found->is_memory && base == 4) {
        unsigned sib = next_byte(code);
        found->is_indexed = (sib >> 3 & 7) != 4 || (rex & REX_INDEX);
        base = sib & 7;
    }
    bool has_no_base = mode == 0 && base == 5;
    found->is_indexed |= has_no_base;
    if (mode == 1 || mode == 2 || has_no_base)
        found->displacement = pw_bytes_signed(code, mode == 1 ? 1 : 4);
    found->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_REG ? 8 : 0));
    found->base = (uint8_t)(base | (rex & REX_BASE ? 8 : 0));
}

static size_t immediate_bytes(char shape, const pw_instruction *found, bool is_narrow)
{
    size_t usual = is_narrow && !found->is_wide ? 2 : 4;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'a':
        return 8;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return found->is_wide ? 8 : usual;
    case 't':
        return (found->reg & 7) > 1 ? 0 : found->opcode == 0xf6 ? 1 : usual;
    default:
        return 0;
    }
}

static pw_control control_of(const pw_instruction *found)
{
    switch (found->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return PW_CONTROL_BRANCH;
    case 0xe9:
    case 0xeb:
        return PW_CONTROL_JUMP;
    case 0xe8:
        return PW_CONTROL_CALL;
    case 0xc2:
    case 0xc3:
        return PW_CONTROL_RETURN;
    case 0xcc:
    case 0xf4:
        return PW_CONTROL_STOP;
    case 0xff:
        if (found->reg == 2)
            return PW_CONTROL_CALL;
        return found->reg == 4 ? PW_CONTROL_INDIRECT_JUMP : PW_CONTROL_NEXT;
    default:
        return PW_CONTROL_NEXT;
    }
}

pw_instruction pw_instruction_decode(pw_bytes code)
{
    const uint8_t *start = code.next;
    pw_bytes_limit(&code, PW_LONGEST_INSTRUCTION_BYTES);
    unsigned rex = 0;
    bool is_narrow = false;
    unsigned first = next_byte(&code);
    for (; plain_shapes[first] == 'p'; first = next_byte(&code)) {
        rex = (first & 0xf0) == 0x40 ? first : 0;
        is_narrow |= first == 0x66;
    }
    rex = first == REX2_PREFIX ? next_byte(&code) : rex;
    pw_instruction found = {.is_wide = rex & REX_WIDE};
    found.opcode = first == REX2_PREFIX ? (rex & REX2_ESCAPED ? 0x100 : 0) | next_byte(&code)
                                        : read_opcode(&code, first);
    found.base = (uint8_t)((found.opcode & 7) | (rex & REX_BASE ? 8 : 0));
    char shape = shape_of(found.opcode);
    if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't')
        read_operand(&code, rex, &found);
    size_t size = immediate_bytes(shape, &found, is_narrow);
    found.immediate = size ? pw_bytes_signed(&code, size) : 0;
    if (code.failed)
        return (pw_instruction){.size = 1, .control = PW_CONTROL_STOP};
    found.size = (size_t)(code.next - start);
    found.control = shape == 'x' ? PW_CONTROL_STOP : control_of(&found);
    return found;
}
