/* Integer arithmetic, logic and bit fields. */
#include "instructions/tables.h"

__extension__ typedef unsigned __int128 uint128;

typedef enum {
    ADD,
    SUB,
    MUL,
    MAD,
    DIV,
    REM,
    MIN,
    MAX,
    NEG,
    ABS,
    AND,
    OR,
    XOR,
    NOT,
    SHL,
    SHR,
    SHF,
    BFE,
    BFI,
    BFIND,
    CLZ,
    POPC,
    BREV,
    PRMT,
    LOP3
} operation;

static bool is_less(const type *t, uint64_t a, uint64_t b)
{
    return t->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t multiply(const instruction *in, uint64_t a, uint64_t b)
{
    const type *t = in->types[0];
    if (!in->has[MOD_HI]) {
        return a * b;
    }
    if (t->bits < 64) {
        return a * b >> t->bits;
    }
    const uint64_t high = (uint64_t)((uint128)a * b >> 64);
    return high - (is_less(t, a, 0) ? b : 0) - (is_less(t, b, 0) ? a : 0);
}

/* Dividing by zero gives an unspecified value, not a trap. */
static uint64_t divide(const type *t, uint64_t a, uint64_t b)
{
    if (b == 0) {
        return UINT64_MAX;
    }
    if (!t->is_signed) {
        return a / b;
    }
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shift_right(const type *t, uint64_t a, uint32_t amount)
{
    const uint64_t sign = is_less(t, a, 0) ? UINT64_MAX : 0;
    return amount >= 64 ? sign : ((a ^ sign) >> amount) ^ sign;
}

static uint64_t funnel_shift(const instruction *in, uint64_t pair, uint32_t amount)
{
    amount = in->has[MOD_CLAMP] && amount >= 32 ? 32 : amount % 32;
    return in->has[MOD_LEFT] ? pair << amount >> 32 : pair >> amount;
}

static uint64_t extract_field(const type *t, uint64_t a, uint8_t position, uint8_t length)
{
    const type field = {
        .bits = length < 64 ? length : 64, .count = 1, .is_signed = t->is_signed && length > 0};
    return extend(shift_right(t, a, position), &field);
}

static uint64_t insert_field(uint64_t field, uint64_t into, uint8_t position, uint8_t length)
{
    if (position >= 64) {
        return into;
    }
    return (into & ~(low_bits(UINT64_MAX, length) << position)) | low_bits(field, length)
                                                                      << position;
}

static unsigned bit_length(uint64_t a)
{
    return a == 0 ? 0 : 64 - (unsigned)__builtin_clzll(a);
}

static uint64_t find_highest(const instruction *in, uint64_t a)
{
    const unsigned length = bit_length(is_less(in->types[0], a, 0) ? ~a : a);
    return in->has[MOD_SHIFTAMT] && length > 0 ? in->types[0]->bits - length : length - 1;
}

static uint64_t reverse(uint64_t a, unsigned bits)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < bits; i++) {
        result = result << 1 | (a >> i & 1);
    }
    return result;
}

static uint64_t permute(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        const uint64_t byte = bytes >> (8 * (selectors & 7)) & 0xFF;
        result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << (8 * i);
    }
    return result;
}

static uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table)
{
    uint64_t result = 0;
    for (int row = 0; row < 8; row++) {
        if (table >> row & 1) {
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
        }
    }
    return result;
}

static uint64_t compute(const warp *w, const instruction *in, unsigned lane)
{
    const type *t = in->types[0];
    const uint64_t a = extend(input(w, in, 1, lane), t);
    const uint32_t amount = (uint32_t)input(w, in, 2, lane); /* 32 bits, whatever the type. */
    const uint64_t b = extend(input(w, in, 2, lane), t);
    const uint64_t c = input(w, in, 3, lane);
    switch ((operation)in->opcode->variant) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return multiply(in, a, b);
    case MAD: return multiply(in, a, b) + c;
    case DIV: return divide(t, a, b);
    case REM: return a - divide(t, a, b) * b;
    case MIN: return is_less(t, a, b) ? a : b;
    case MAX: return is_less(t, a, b) ? b : a;
    case NEG: return -a;
    case ABS: return is_less(t, a, 0) ? -a : a;
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case NOT: return ~a;
    case SHL: return amount >= 64 ? 0 : a << amount;
    case SHR: return shift_right(t, a, amount);
    case SHF: return funnel_shift(in, b << 32 | a, (uint32_t)c);
    case BFE: return extract_field(t, a, (uint8_t)amount, (uint8_t)c);
    case BFI: return insert_field(a, b, (uint8_t)c, (uint8_t)input(w, in, 4, lane));
    case BFIND: return find_highest(in, a);
    case CLZ: return t->bits - bit_length(a);
    case POPC: return (uint64_t)__builtin_popcountll(a);
    case BREV: return reverse(a, t->bits);
    case PRMT: return permute(b << 32 | a, c);
    default: return look_up(a, b, c, input(w, in, 4, lane));
    }
}

static void execute_integer(warp *w, const instruction *in, lane_mask lanes)
{
    uint64_t *result = output(w, in, 0);
    const unsigned bits = in->types[0]->bits << in->has[MOD_WIDE];
    FOR_EACH (lane, lanes) {
        result[lane] = low_bits(compute(w, in, lane), bits);
    }
}

#define ROW(name, accepted, operands, operation)                                                   \
    {name, accepted, 1, operands, operands, WRITES, execute_integer, operation}

const opcode integer_opcodes[] = {
    ROW("add", INTEGERS, 3, ADD),
    ROW("sub", INTEGERS, 3, SUB),
    ROW("mul", INTEGERS "lo hi wide", 3, MUL),
    ROW("mad", INTEGERS "lo hi wide", 4, MAD),
    ROW("div", INTEGERS, 3, DIV),
    ROW("rem", INTEGERS, 3, REM),
    ROW("min", INTEGERS, 3, MIN),
    ROW("max", INTEGERS, 3, MAX),
    ROW("neg", INTEGERS, 2, NEG),
    ROW("abs", INTEGERS, 2, ABS),
    ROW("and", INTEGERS "pred", 3, AND),
    ROW("or", INTEGERS "pred", 3, OR),
    ROW("xor", INTEGERS "pred", 3, XOR),
    ROW("not", INTEGERS "pred", 2, NOT),
    ROW("shl", INTEGERS, 3, SHL),
    ROW("shr", INTEGERS, 3, SHR),
    ROW("shf", "l r wrap clamp b32", 4, SHF),
    ROW("bfe", INTEGERS, 4, BFE),
    ROW("bfi", "b32 b64", 5, BFI),
    ROW("bfind", INTEGERS "shiftamt", 2, BFIND),
    ROW("clz", "b32 b64", 2, CLZ),
    ROW("popc", "b32 b64", 2, POPC),
    ROW("brev", "b32 b64", 2, BREV),
    ROW("prmt", "b32", 4, PRMT),
    ROW("lop3", "b32", 5, LOP3),
    {0},
};
