// The second pass of a split K: adds the partial sums in a fixed order, then runs the epilogue.
// The workspace has split_count matrices for each batch.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "constants.glsl"

#include "memory.glsl"

#include "epilogue.glsl"
#include "wide_floats.glsl"

Output first_part()
{
    return output_at(address_of(WORKSPACE), multiply(stride_of(WORKSPACE), call.split_count),
                     leading_dimension_of(WORKSPACE), TG_TYPE_F32, false);
}

// No part has wrapped, unless D is meant to.
Sum4 add_parts(const uint row, const uint column, const uint count)
{
    Output part = first_part();
    Sum4 sums = Sum4(0);
    Sum4 highs = Sum4(0);
    for (uint split = 0; split < call.split_count; split++) {
        const Sum4 more = sum_from_bits(load_quad(part, row, column, count));
        [[unroll]] for (uint i = 0; i < QUAD; i++) {
            highs[i] = carried(highs[i], more[i]);
            sums[i] += LONG_SUMS ? uncarried(more[i]) : more[i];
        }
        part.start = add(part.start, stride_of(WORKSPACE));
    }
    [[unroll]] for (uint i = 0; i < QUAD && LONG_SUMS; i++) {
        sums[i] = round_total(highs[i], sums[i]);
    }
    return sums;
}

// Alpha times the sum of a scaled product's parts. The device may have flushed tiny ones.
float scale_total(const uint row, const uint column, const float total)
{
    if (is_sound(total)) {
        precise const float result = call.alpha * total;
        return result;
    }
    Output part = first_part();
    Wide again = widen(0.0);
    uint split = 0;
    do {
        const uint bits = load(address_in(part, row, column), WORD_BYTES).x;
        again = plus(again, widen(uintBitsToFloat(bits)));
        part.start = add(part.start, stride_of(WORKSPACE));
    } while (++split < call.split_count);
    return narrow(times(widen(call.alpha), again));
}

void main()
{
    const uint row_quads = TILE_N / QUAD;
    const uint row = gl_WorkGroupID.y * TILE_M + gl_LocalInvocationIndex / row_quads;
    const uint column = gl_WorkGroupID.x * TILE_N + gl_LocalInvocationIndex % row_quads * QUAD;
    if (row >= call.m || column >= call.n) {
        return;
    }
    const uint count = min(QUAD, call.n - column);

    Sum4 sums = add_parts(row, column, count);
    [[unroll]] for (uint i = 0; i < QUAD && SCALED; i++) {
        const uint inside = min(i, count - 1);
        sums[i] = scaled_sum(scale_total(row, column + inside, scaled_value(sums[i])));
    }
    finish_quad(row, column, count, sums);
}
