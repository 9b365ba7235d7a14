// The second pass of a bias gradient: adds up the rows of the workspace, of which there are call.m,
// in a fixed order. A workgroup takes TILE_N columns, and its threads take turns down each.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "constants.glsl"

#include "memory.glsl"

#include "formats.glsl"
#include "outputs.glsl"
#include "scratch.glsl"

const uint TURNS = THREADS / TILE_N;

void main()
{
    const uint thread = gl_LocalInvocationIndex;
    const uint column = gl_WorkGroupID.x * TILE_N + thread % TILE_N;
    precise float sum = 0.0;
    for (uint row = thread / TILE_N; row < call.m && column < call.n; row += TURNS) {
        sum +=
            uintBitsToFloat(load(address_in(matrix_of_column_sums(), row, column), WORD_BYTES).x);
    }
    scratch[to_write(thread)] = floatBitsToUint(sum);
    barrier();
    if (thread < TILE_N && column < call.n) {
        for (uint turn = 1; turn < TURNS; turn++) {
            sum += uintBitsToFloat(scratch[to_read(turn * TILE_N + thread)]);
        }
        const Output gradient =
            output_at(address_of(BIAS_GRADIENT), stride_of(BIAS_GRADIENT), 0, TG_TYPE_F32, false);
        store(address_in(gradient, 0, column), WORD_BYTES, uvec4(floatBitsToUint(sum)));
    }
}
