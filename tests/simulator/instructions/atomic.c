/* atom and red. */
#include "instructions/tables.h"

#include <string.h>

static uint64_t add_floats(const type *t, uint64_t a, uint64_t b)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < t->count * t->bits; shift += t->bits) {
        sum |= type_encode(t, type_decode(t, a >> shift) + type_decode(t, b >> shift)) << shift;
    }
    return sum;
}

static uint64_t update(const instruction *in, uint64_t old, uint64_t b, uint64_t c)
{
    const type *t = in->types[0];
    const bool *has = in->has;
    if (has[MOD_ADD]) {
        return t->fraction_bits > 0 ? add_floats(t, old, b) : old + b;
    }
    if (has[MOD_MIN] || has[MOD_MAX]) {
        return (t->is_signed ? (int64_t)old < (int64_t)b : old < b) == has[MOD_MIN] ? old : b;
    }
    if (has[MOD_INC]) {
        return old >= b ? 0 : old + 1;
    }
    if (has[MOD_DEC]) {
        return old == 0 || old > b ? b : old - 1;
    }
    if (has[MOD_CAS]) {
        return old == b ? c : old;
    }
    if (has[MOD_AND]) {
        return old & b;
    }
    if (has[MOD_OR]) {
        return old | b;
    }
    return has[MOD_XOR] ? old ^ b : b;
}

static void execute_atomic(warp *w, const instruction *in, lane_mask lanes)
{
    const type *t = in->types[0];
    const unsigned first = in->opcode->traits & WRITES ? 1 : 0;
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const uint64_t address = input(w, in, first, lane);
        const location l = touch(at, space_of(in), address, type_bytes(t), ACCESS_ATOMIC);
        uint64_t old = 0;
        memcpy(&old, l.bytes, type_bytes(t));
        const uint64_t new = update(in, extend(old, t), extend(input(w, in, first + 1, lane), t),
                                    input(w, in, first + 2, lane));
        memcpy(l.bytes, &new, type_bytes(t));
        if (first == 1) {
            output(w, in, 0)[lane] = old;
        }
        if (extend(new, t) != extend(old, t)) {
            w->machine->progressed = true;
        } else if (first == 1) {
            warp_poll_if_repeated(at, address);
        }
    }
}

#define WHERE SHARED_SPACES SCOPES "global relaxed acquire release acq_rel L2::cache_hint "

const opcode atomic_opcodes[] = {
    {"atom", WHERE INTEGERS "add min max inc dec and or xor exch cas", 1, 3, 4, WRITES,
     execute_atomic, 0},
    {"atom", WHERE FLOATS "add noftz", 1, 3, 4, WRITES, execute_atomic, 0},
    {"red", WHERE INTEGERS "add min max inc dec and or xor", 1, 2, 3, 0, execute_atomic, 0},
    {"red", WHERE FLOATS "add noftz", 1, 2, 3, 0, execute_atomic, 0},
    {0},
};
