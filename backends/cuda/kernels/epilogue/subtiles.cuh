// The epilogue of a warp's accumulators, which are finished a subtile at a time.
#pragma once

#include "cuda/kernels/epilogue/column_sums.cuh"

// A warp's accumulators, in a tile whose Shape is S. They are in the order of their subtiles: from
// left to right, and then down. A multiplier derives from this, and adds the Patch that a lane has
// of a `Subtile`, the `lane_origin` of that, and the `LANES_DOWN` of ColumnSums.
template <typename S, uint32_t SUBTILE_ROWS_, uint32_t SUBTILE_COLUMNS_> struct WarpTile {
    static constexpr uint32_t ROWS = S::WARP_ROWS, COLUMNS = S::WARP_COLUMNS;
    static constexpr uint32_t SUBTILE_ROWS = SUBTILE_ROWS_, SUBTILE_COLUMNS = SUBTILE_COLUMNS_;
    uint32_t accumulators[ROWS * COLUMNS / TG_WARP_THREADS] = {};
    bool had_extreme_scales = false;
};

// Of a matrix that lies along the kernel's rows. Any other, or one that is absent, is left alone.
template <uint32_t ROWS, uint32_t COLUMNS>
TG_DEVICE void prefetch_matrix(const tg_cuda_matrix &matrix, const Tile &tile, uint32_t row,
                               uint32_t column)
{
    if (matrix.type == TG_TYPE_NONE || matrix.column_stride != 1) {
        return;
    }
    constexpr uint32_t STEP = 32; // The fewest elements in a line of the cache.
    const uint64_t bytes = is_16_bit(matrix.type) ? sizeof(uint16_t) : sizeof(uint32_t);
#pragma unroll 1
    for (uint32_t i = ptx::lane(); i < ROWS * ((COLUMNS + STEP - 1) / STEP); i += TG_WARP_THREADS) {
        const uint64_t down = row + i % ROWS, right = column + i / ROWS * STEP;
        if (down < tile.end_row && right < tile.end_column) {
            ptx::prefetch_into_l2(matrix.address + tile.layer * matrix.batch_stride +
                                  (down * matrix.row_stride + right) * bytes);
        }
    }
    __syncwarp();
}

// Subtiles are finished one after another, and each would otherwise wait for memory to bring what
// it reads.
template <uint32_t ROWS, uint32_t COLUMNS>
TG_DEVICE void prefetch_epilogue(const tg_cuda_arguments &call, const Tile &tile, uint32_t row,
                                 uint32_t column)
{
    prefetch_matrix<ROWS, COLUMNS>(call.c, tile, row, column);
    if (takes_gradient(call)) {
        prefetch_matrix<ROWS, COLUMNS>(call.pre_activation, tile, row, column);
    }
}

// Copies the `index`th patch's worth of a thread's accumulators. Registers cannot be indexed at run
// time, so this is a branch for each patch, which lets the loop over them share one epilogue.
template <typename P, uint32_t ACCUMULATORS>
TG_DEVICE void take_accumulators(P &patch, const uint32_t (&accumulators)[ACCUMULATORS],
                                 uint32_t index)
{
    static_assert(ACCUMULATORS % P::COUNT == 0, "They are a whole number of patches.");
    with_constant<ACCUMULATORS / P::COUNT>(index, [&](auto INDEX) {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            // Volatile, or the branches become a select for every accumulator in every patch.
            asm volatile("mov.b32 %0, %1;"
                         : "=r"(patch.bits[i])
                         : "r"(accumulators[INDEX * P::COUNT + i]));
        }
    });
}

// `row` and `column` are those of the warp's first accumulator in D. `prepare` is given each
// subtile first.
template <typename Multiplier, typename Sums, typename Prepare>
TG_DEVICE void store_subtiles(const tg_cuda_arguments &call, const Tile &tile,
                              const Multiplier &multiplier, uint32_t row, uint32_t column,
                              const Sums &sums, Prepare prepare)
{
    constexpr uint32_t HEIGHT = Multiplier::SUBTILE_ROWS, WIDTH = Multiplier::SUBTILE_COLUMNS;
    constexpr uint32_t ACROSS = Multiplier::COLUMNS / WIDTH;
    prefetch_epilogue<Multiplier::ROWS, Multiplier::COLUMNS>(call, tile, row, column);
#pragma unroll 1
    for (uint32_t i = 0; i < Multiplier::ROWS / HEIGHT * ACROSS; i++) {
        typename Multiplier::template Subtile<WIDTH> subtile{
            tile.layer, row + i / ACROSS * HEIGHT + Multiplier::lane_origin().row,
            column + i % ACROSS * WIDTH + Multiplier::lane_origin().column, tile.end_row,
            tile.end_column};
        take_accumulators(subtile, multiplier.accumulators, i);
        prepare(subtile);
        finish_and_store(call, subtile, [&](const auto &finished) { sums.add(finished); });
    }
}
