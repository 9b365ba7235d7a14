/* Instructions that pass values between the threads of a warp. */
#include "instructions/tables.h"

#include <string.h>

/* The lane to read, or -1 if it is out of range. */
static int shuffle_source(const instruction *in, int lane, uint64_t b, uint64_t c)
{
    const int offset = (int)(b & 31);
    const int segment = (int)(c >> 8 & 31);
    const int bound = (lane & segment) | ((int)(c & 31) & ~segment);
    if (in->has[MOD_UP]) {
        return lane - offset >= bound ? lane - offset : -1;
    }
    int source = (lane & segment) | (offset & ~segment);
    if (in->has[MOD_DOWN]) {
        source = lane + offset;
    } else if (in->has[MOD_BFLY]) {
        source = lane ^ offset;
    }
    return source <= bound ? source : -1;
}

static void execute_shfl(warp *w, const instruction *in, lane_mask lanes)
{
    uint64_t values[LANES];
    memset(values, POISON, sizeof values); /* What a thread outside the mask gives is undefined. */
    FOR_EACH (lane, lanes) {
        values[lane] = input(w, in, 1, lane);
    }
    FOR_EACH (lane, lanes) {
        const int source =
            shuffle_source(in, (int)lane, input(w, in, 2, lane), input(w, in, 3, lane));
        output(w, in, 0)[lane] = values[source < 0 ? lane : (unsigned)source];
        output(w, in, 1)[lane] = source >= 0;
    }
}

static void execute_vote(warp *w, const instruction *in, lane_mask lanes)
{
    lane_mask ayes = 0;
    FOR_EACH (lane, lanes) {
        ayes |= (lane_mask)(input(w, in, 1, lane) & 1) << lane;
    }
    FOR_EACH (lane, lanes) {
        const lane_mask members = lanes & (lane_mask)input(w, in, 2, lane);
        const lane_mask ballot = ayes & members;
        const bool carried = in->has[MOD_ALL] ? ballot == members : ballot != 0;
        output(w, in, 0)[lane] = in->has[MOD_BALLOT] ? ballot : carried;
    }
}

static void execute_elect(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        const unsigned leader = first_lane(lanes & (lane_mask)input(w, in, 1, lane));
        output(w, in, 0)[lane] = leader;
        output(w, in, 1)[lane] = lane == leader;
    }
}

static void execute_activemask(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        output(w, in, 0)[lane] = lanes;
    }
}

/* ldmatrix and stmatrix. Lane 8m + r gives the address of row r of matrix m. */
static void execute_matrix_move(warp *w, const instruction *in, lane_mask lanes)
{
    const bool loads = in->opcode->traits & WRITES;
    require_terms((site){w, in, first_lane(lanes)}, loads ? 0 : 1, in->count);
    require_full_warp((site){w, in, first_lane(lanes)});
    uint8_t *rows[LANES];
    for (unsigned lane = 0; lane < 8 * in->count; lane++) {
        const site at = {w, in, lane};
        const location l = touch(at, space_of(in), input(w, in, loads ? 1 : 0, lane), GRANULE,
                                 loads ? ACCESS_READ : ACCESS_WRITE);
        if (l.block != w->block) {
            fault(at, FAULT_OUT_OF_BOUNDS, "a matrix row must be in the block's shared memory");
        }
        rows[lane] = l.bytes;
    }
    for (unsigned matrix = 0; matrix < in->count; matrix++) {
        FOR_EACH (lane, lanes) {
            uint32_t pair =
                loads ? 0 : (uint32_t)term_value(w, &in->operands[1].terms[matrix], lane);
            for (size_t half = 0; half < 2; half++) {
                const size_t row = lane / 4;
                const size_t column = (size_t)(lane % 4) * 2 + half;
                uint8_t *const *own = &rows[(size_t)matrix * 8];
                uint8_t *element =
                    in->has[MOD_TRANS] ? own[column] + 2 * row : own[row] + 2 * column;
                uint8_t *held = (uint8_t *)&pair + 2 * half;
                memcpy(loads ? held : element, loads ? element : held, 2);
            }
            if (loads) {
                output(w, in, matrix)[lane] = pair;
            }
        }
    }
}

#define MATRICES "sync aligned m8n8 x1 x2 x4 trans shared shared::cta b16"

const opcode warp_opcodes[] = {
    {"shfl.sync", "idx up down bfly b32", 1, 5, 5, WRITES | MEMBER_MASK, execute_shfl, 0},
    {"vote.sync", "all any ballot pred b32", 1, 3, 3, WRITES | MEMBER_MASK, execute_vote, 0},
    {"elect.sync", "", 0, 2, 2, WRITES | MEMBER_MASK | SM_90, execute_elect, 0},
    {"activemask", "b32", 1, 1, 1, WRITES, execute_activemask, 0},
    {"ldmatrix", MATRICES, 1, 2, 2, WRITES | WHOLE_WARP, execute_matrix_move, 0},
    {"stmatrix", MATRICES, 1, 2, 2, WHOLE_WARP | SM_90, execute_matrix_move, 0},
    {0},
};
