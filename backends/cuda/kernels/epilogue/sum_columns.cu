// The second pass of the bias gradient. It adds up the rows of sums that the tiles have left, in an
// order that depends only on how many there are. The grid's x runs along N, and its y is the batch.
#include "cuda/kernels/epilogue/epilogue.cuh"

constexpr uint32_t WARPS = TG_COLUMN_SUM_THREADS / TG_WARP_THREADS;
constexpr uint32_t THREADS_DOWN = TG_COLUMN_SUM_THREADS / TG_COLUMN_SUM_COLUMNS;

TG_KERNEL(TG_COLUMN_SUM_THREADS, 1)(const __grid_constant__ tg_column_sum_arguments pass)
{
    constexpr uint32_t LOADS_IN_FLIGHT = 8;
    __shared__ float of_warps[WARPS][TG_COLUMN_SUM_COLUMNS];
    const uint32_t across = threadIdx.x % TG_COLUMN_SUM_COLUMNS;
    const uint32_t column = blockIdx.x * TG_COLUMN_SUM_COLUMNS + across;
    const uint32_t rows = column < pass.columns ? pass.rows : 0;
    ptx::await_previous_kernel();
    float sum = 0;
#pragma unroll LOADS_IN_FLIGHT
    for (uint32_t row = threadIdx.x / TG_COLUMN_SUM_COLUMNS; row < rows; row += THREADS_DOWN) {
        sum += column_sum(pass.sums, blockIdx.y, row, column);
    }
#pragma unroll
    for (uint32_t lanes = TG_COLUMN_SUM_COLUMNS; lanes < TG_WARP_THREADS; lanes *= 2) {
        sum += __shfl_xor_sync(ptx::ALL_LANES, sum, lanes);
    }
    if (ptx::lane() == across) {
        of_warps[threadIdx.x / TG_WARP_THREADS][across] = sum;
    }
    __syncthreads();
    if (threadIdx.x == across && column < pass.columns) {
#pragma unroll
        for (uint32_t warp = 1; warp < WARPS; warp++) {
            sum += of_warps[warp][across];
        }
        column_sum(pass.gradient, blockIdx.y, 0, column) = sum;
    }
}
