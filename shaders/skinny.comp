// The skinny kernel, for a D with few rows or few columns. The wide operand is read once, straight
// into registers, so its bandwidth is the limit. To keep enough loads in flight, SLICES threads
// share each part and take turns along K. Their sums meet in shared memory, in a fixed order, after
// each subgroup has added up its own if they are few.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require

#include "constants.glsl"

#include "memory.glsl"

#include "epilogue.glsl"
#include "operands.glsl"
#include "scaling.glsl"
#include "scratch.glsl"

#define HAS_MANY_SLICES
#include "subtiles.glsl"

#include "register_tile.glsl"

#include "direct_loads.glsl"

// Neighbouring threads should read neighbouring bytes of the wide operand. They are slices of one
// part if its K is contiguous, and otherwise own neighbouring parts.
layout(constant_id = TG_ID_SLICES_ADJACENT) const bool SLICES_ADJACENT = true;

// As add_slices does for two.
Sum add_subgroup(const Sum sum)
{
    return BLOCK_K != WHOLE ? scaled_sum(subgroupAdd(scaled_value(sum))) : subgroupAdd(sum);
}

void main()
{
    const Tile tile = locate_tile();
    if (is_idle(tile)) {
        return;
    }
    const Operand a = operand_a(tile);
    const Operand b = operand_b(tile);

    // Each index ends in a remainder, which shows the compiler when all threads share it.
    const uint thread = SUBGROUP_SLICES > 1
                            ? gl_SubgroupID * SUBGROUP_SLICES + gl_SubgroupInvocationID
                            : gl_LocalInvocationIndex;
    const uint part = SLICES_ADJACENT ? thread / SLICES : thread;
    const uint slice = SLICES_ADJACENT ? thread : thread / (OWNERS_M * OWNERS_N);
    owner = Owner(part / OWNERS_N % OWNERS_M, part % OWNERS_N, slice % SLICES);

    clear_sums();
    find_windows(a);
    Tile leg = tile;
    do {
        leg.k_end = end_of_direct_leg(a, leg.k_begin, tile.k_end);
        multiply_directly(a, b, leg);
    } while (finish_leg(a, b, tile, leg));
    [[unroll]] for (uint i = 0; i < PART_M * PART_N && SUBGROUP_SLICES > 1; i++) {
        accumulators[i] = BLOCK_K == WHOLE ? add_subgroup(accumulators[i]) : Sum(0);
        totals[i] = BLOCK_K != WHOLE || LONG_SUMS ? add_subgroup(totals[i]) : Sum(0);
    }
    write_tile_in_subtiles(tile, group_lines(a));
}
