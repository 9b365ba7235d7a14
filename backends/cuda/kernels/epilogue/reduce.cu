// The second pass of a split K: adds the partial sums in a fixed order, then runs the epilogue.
// They arrive as A, which has K matrices for each batch.
#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/epilogue/epilogue.cuh"

using Quad = Patch<1, 0, 1, TG_REDUCE_COLUMNS / TG_WARP_THREADS, 0>;

// Loads that are in flight together.
constexpr uint32_t UNROLLED_PARTS = 4;

TG_KERNEL(TG_REDUCE_THREADS, 1)(const __grid_constant__ tg_cuda_arguments call)
{
    const Tile tile = locate_tile<TG_REDUCE_ROWS, TG_REDUCE_COLUMNS>(call, blockIdx.x);
    Quad sums{tile.layer, tile.row + ptx::warp(), tile.column + ptx::lane() * Quad::RUN, call.m,
              call.n};
    const tg_cuda_matrix parts{call.a.address, call.a.batch_stride, call.a.leading_dimension, 1,
                               call.a.type,    call.a.alignment};
    ptx::await_previous_kernel();

    int64_t integers[Quad::COUNT] = {}; // No part has wrapped, unless D is meant to.
    for (uint32_t first = 0; first < call.k; first += UNROLLED_PARTS) {
        uint32_t bits[UNROLLED_PARTS][Quad::COUNT] = {};
#pragma unroll
        for (uint32_t i = 0; i < UNROLLED_PARTS; i++) {
            if (first + i < call.k) {
                const Quad part{tile.layer * call.k + first + i, sums.row, sums.column, call.m,
                                call.n};
                load_elements<uint32_t>(parts, part, bits[i]);
            }
        }
#pragma unroll
        for (const auto &part : bits) {
            add_bits(sums, part, parts.type, 1);
#pragma unroll
            for (uint32_t i = 0; i < Quad::COUNT; i++) {
                integers[i] += int32_t(part[i]);
            }
        }
    }
    if (parts.type == TG_TYPE_S32 && !call.integer_sums) {
        assign(sums, [&](uint32_t i) { return float(integers[i]); });
    }
    finish(call, sums);
    store(call, sums);
}
