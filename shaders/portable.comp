// The portable kernel: each thread sums a block of D in registers. On GPUs the inputs are staged in
// shared memory; CPUs do better loading them directly.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "constants.glsl"

#include "memory.glsl"

#include "epilogue.glsl"
#include "operands.glsl"
#include "scaling.glsl"
#include "scratch.glsl"

#define MAY_FETCH_LATE
#include "staging.glsl"
#include "subtiles.glsl"

#include "register_tile.glsl"

#include "direct_loads.glsl"

uint own_slice()
{
    return 0;
}

void read_scales(const Operand x, const uint first_line, const uint owner_index, const uint first)
{
    [[unroll]] for (uint line = 0; line < x.part_lines; line++) {
        scales[first_line + line] = scratch[to_read(first + line_in_tile(x, owner_index, line))];
    }
}

void multiply_span(const Operand a, const Operand b, const uint stage, const uint first_k)
{
#ifdef QUANTISES
    read_scales(a, A_LINES, owner.m, stage + staged_scale(a, first_k / SPAN_K));
    read_scales(b, B_LINES, owner.n, stage + staged_scale(b, first_k / SPAN_K));
    [[unroll]] for (uint i = 0; i < PART_M * PART_N; i++) {
        accumulators[i] =
            start_of_block(scales[A_LINES + i / PART_N], scales[B_LINES + i % PART_N]);
    }
#endif
    // Counted in steps, so that compilers see each run's alignment and load it whole.
    [[dont_unroll]] for (uint step = 0; step < SPAN_K / STEP_K; step++) {
        const uint k = first_k + step * STEP_K;
        multiply_step(Source(a, A_LINES, owner.m, true, stage, k, Address(0)),
                      Source(b, B_LINES, owner.n, true, stage, k, Address(0)));
    }
}

void finish_staged_block(const Operand a, const Operand b, const uint a_first, const uint b_first)
{
#ifdef QUANTISES
    [[unroll]] for (uint i = 0; i < PART_M * PART_N; i++) {
        totals[i] = add_quantised_block(totals[i], accumulators[i], scales[A_LINES + i / PART_N],
                                        scales[B_LINES + i % PART_N]);
    }
#else
    if (has_block_scales(a)) {
        read_scales(a, A_LINES, owner.m, a_first);
    }
    if (has_block_scales(b)) {
        read_scales(b, B_LINES, owner.n, b_first);
    }
    finish_block();
#endif
}

#ifdef NETWORK
#include "network.glsl"

// Layers are resident as f32, so that a thread writes whole words and converts nothing.
void multiply_layer(const Operand a, const Operand b, const uint inputs)
{
    clear_sums();
    multiply_directly(a, b, Tile(0, 0, 0, 0, inputs, 0, 0));
    if (a.origin == RESIDENT) {
        barrier();
    }
}

// A copy of an activation for each of many sums takes seconds to compile. Registers cannot be
// indexed, so a loop finishes the first few rows, and moves the rest up.
void run_hidden_layer(const Operand a, const Operand b, const Layer layer)
{
    const uint MOST_COPIES = 32;
    const uint rows = clamp(MOST_COPIES / b.part_lines, 1, PART_M);
    multiply_layer(a, b, layer.inputs);
    float biases[PART_N];
    [[unroll]] for (uint j = 0; j < b.part_lines; j++) {
        biases[j] = hidden_bias(layer, line_in_tile(b, owner.n, j));
    }
    uint first = 0;
    [[dont_unroll]] do {
        [[unroll]] for (uint i = 0; i < rows * b.part_lines; i++) {
            const uint row = i / b.part_lines, j = i % b.part_lines;
            if (PART_M % rows == 0 || first + row < PART_M) {
                const uint word = line_in_tile(a, owner.m, first + row) * RESIDENT_PITCH +
                                  line_in_tile(b, owner.n, j);
                scratch[to_write(word)] =
                    floatBitsToUint(hidden_value(layer, accumulators[row * PART_N + j], biases[j]));
            }
        }
        [[unroll]] for (uint i = rows * PART_N; i < PART_M * PART_N; i++) {
            accumulators[i - rows * PART_N] = accumulators[i];
        }
        first += rows;
    } while (rows < PART_M && first < PART_M);
    barrier();
}

Operand weights_of(Operand b, const Layer layer)
{
    return weights_in_granules(b, layer, 1);
}
#endif

void main()
{
    const Tile tile = locate_tile();
    if (is_idle(tile)) {
        return;
    }
    const Operand a = operand_a(tile);
    const Operand b = operand_b(tile);
    // The remainder by OWNERS_M shows the compiler when all threads read the same rows of A.
    const uint thread = gl_LocalInvocationIndex;
    owner = Owner(thread / OWNERS_N % OWNERS_M, thread % OWNERS_N, 0);

#ifdef NETWORK
    run_network(a, b);
#else
    clear_sums();
    if (STAGES == 0) {
        find_windows(a);
    }
    Tile leg = tile;
    do {
        if (STAGES == 0) {
            leg.k_end = end_of_direct_leg(a, leg.k_begin, tile.k_end);
            multiply_directly(a, b, leg);
        } else {
            leg.k_end = end_of_leg(leg.k_begin, tile.k_end);
            multiply_staged(a, b, leg.k_begin, leg.k_end);
        }
    } while (finish_leg(a, b, tile, leg));
#endif
    write_tile_in_subtiles(tile, group_lines(a));
}
