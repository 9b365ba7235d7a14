// The first pass of the bias gradient, for a block that has finished with its stages. It leaves the
// sums of its tile's columns in the workspace, for sum_columns.cu.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/epilogue/epilogue.cuh"

// Patches lie in bands of BAND_ROWS, and the lanes that share a band's column differ in the bits
// LANES_DOWN. Each band's sums meet the others' in shared memory, from `start` on. The product is
// neither swapped nor grouped, so its tiles start on multiples of their sides.
//
// Every thread of the block calls `open` and `close`. None of these acts without a bias gradient.
template <uint32_t ROWS, uint32_t COLUMNS, uint32_t BAND_ROWS, uint32_t LANES_DOWN>
struct ColumnSums {
    const tg_cuda_arguments &call;
    const uint32_t start;

    TG_DEVICE void open() const
    {
        if (sums_columns(call)) {
            __syncthreads();
        }
    }

    // Of a finished patch.
    template <typename P> TG_DEVICE void add(const P &patch) const
    {
        if (!sums_columns(call)) {
            return;
        }
        float sums[P::RUNS * P::RUN] = {};
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            sums[i / (P::RUN * P::ROWS) * P::RUN + i % P::RUN] +=
                patch.row + P::down(i) < patch.end_row ? patch.real(i) : 0;
        }
#pragma unroll 1
        for (uint32_t left = LANES_DOWN; left != 0; left &= left - 1) {
#pragma unroll
            for (float &sum : sums) {
                sum += __shfl_xor_sync(ptx::ALL_LANES, sum, left & -left);
            }
        }
        if ((ptx::thread_afresh() & LANES_DOWN) == 0) {
            float *first = &shared_sum(patch.row % ROWS / BAND_ROWS, patch.column % COLUMNS);
#pragma unroll
            for (uint32_t i = 0; i < P::RUNS * P::RUN; i++) {
                first[P::right(i / P::RUN * P::RUN * P::ROWS + i % P::RUN)] = sums[i];
            }
        }
    }

    TG_DEVICE void close(const Tile &tile) const
    {
        if (!sums_columns(call)) {
            return;
        }
        __syncthreads();
        const uint32_t rows = min(tile.end_row - tile.row, ROWS);
        const uint32_t columns = min(tile.end_column - tile.column, COLUMNS);
#pragma unroll 1
        for (uint32_t column = ptx::thread_afresh(); column < columns; column += blockDim.x) {
            float sum = 0;
#pragma unroll 1
            for (uint32_t band = 0; band * BAND_ROWS < rows; band++) {
                sum += shared_sum(band, column);
            }
            column_sum(call.column_sums, tile.layer, tile.row / ROWS, tile.column + column) = sum;
        }
    }

  private:
    TG_DEVICE float &shared_sum(uint32_t band, uint32_t column) const
    {
        return ptx::shared<float>(start + (band * COLUMNS + column) * uint32_t(sizeof(float)));
    }
};
