/* Comparing and selecting. */
#include "instructions/tables.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* The outcomes for which the comparison holds. */
static unsigned outcomes_of(const instruction *in)
{
    static const unsigned outcomes[] = {
        [MOD_EQ] = EQUAL,
        [MOD_NE] = LESS | GREATER,
        [MOD_LT] = LESS,
        [MOD_LE] = LESS | EQUAL,
        [MOD_GT] = GREATER,
        [MOD_GE] = GREATER | EQUAL,
        [MOD_LO] = LESS,
        [MOD_LS] = LESS | EQUAL,
        [MOD_HI] = GREATER,
        [MOD_HS] = GREATER | EQUAL,
        [MOD_EQU] = UNORDERED | EQUAL,
        [MOD_NEU] = UNORDERED | LESS | GREATER,
        [MOD_LTU] = UNORDERED | LESS,
        [MOD_LEU] = UNORDERED | LESS | EQUAL,
        [MOD_GTU] = UNORDERED | GREATER,
        [MOD_GEU] = UNORDERED | GREATER | EQUAL,
        [MOD_ORDERED] = LESS | EQUAL | GREATER,
        [MOD_UNORDERED] = UNORDERED,
    };
    unsigned result = 0;
    for (int i = MOD_EQ; i <= MOD_UNORDERED; i++) {
        result |= in->has[i] ? outcomes[i] : 0;
    }
    return result;
}

/* Shifts LESS up to EQUAL or GREATER. */
static unsigned compare(const instruction *in, uint64_t a, uint64_t b)
{
    const type *t = in->types[0];
    if (t->fraction_bits > 0) {
        const double x = float_input(in, t, a);
        const double y = float_input(in, t, b);
        return isnan(x) || isnan(y) ? UNORDERED : 1U << ((x >= y) + (x > y));
    }
    const uint64_t flip = (uint64_t)t->is_signed << 63;
    a = extend(a, t) ^ flip;
    b = extend(b, t) ^ flip;
    return 1U << ((a >= b) + (a > b));
}

static bool combine(const instruction *in, bool result, bool other)
{
    if (in->has[MOD_AND]) {
        return result && other;
    }
    return in->has[MOD_OR] ? result || other : result != other;
}

static void execute_setp(warp *w, const instruction *in, lane_mask lanes)
{
    const unsigned outcomes = outcomes_of(in);
    FOR_EACH (lane, lanes) {
        const bool holds = compare(in, input(w, in, 1, lane), input(w, in, 2, lane)) & outcomes;
        const bool other = input(w, in, 3, lane) & 1;
        output(w, in, 0)[lane] = combine(in, holds, other);
        output(w, in, 1)[lane] = combine(in, !holds, other);
    }
}

static void execute_selp(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        output(w, in, 0)[lane] = input(w, in, input(w, in, 3, lane) & 1 ? 1 : 2, lane);
    }
}

const opcode compare_opcodes[] = {
    {"setp",
     INTEGERS "f16 bf16 f32 f64 ftz and or xor eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu "
              "geu num nan",
     1, 3, 4, WRITES, execute_setp, 0},
    {"selp", INTEGERS "f32 f64", 1, 4, 4, WRITES, execute_selp, 0},
    {0},
};
