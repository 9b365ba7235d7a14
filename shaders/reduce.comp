// The second pass of a split K: adds the partial sums in a fixed order, then runs the epilogue.
// They arrive as A, split_count matrices for each batch.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "constants.glsl"

#include "memory.glsl"

#include "epilogue.glsl"

void main()
{
    const uint row_quads = TILE_N / QUAD;
    const uint row = gl_WorkGroupID.y * TILE_M + gl_LocalInvocationIndex / row_quads;
    const uint column = gl_WorkGroupID.x * TILE_N + gl_LocalInvocationIndex % row_quads * QUAD;
    if (row >= call.m || column >= call.n) {
        return;
    }
    const uint count = min(QUAD, call.n - column);

    Output partial =
        output_at(call.a, multiply(call.a_stride, call.split_count), call.lda, TG_SHADER_TYPE_F32);
    Sum4 sums = Sum4(0);
    for (uint split = 0; split < call.split_count; split++) {
        sums += sum_from_bits(load_quad(partial, row, column, count));
        partial.start = add(partial.start, call.a_stride);
    }
    finish_quad(row, column, count, sums);
}
