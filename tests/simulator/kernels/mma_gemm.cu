// An f16 GEMM for sm_80: two stages of cp.async, ldmatrix and mma.sync. K is a multiple of 8.
#include "gemm_shapes.h"
#include "wrappers.cuh"

constexpr int PITCH = MMA_K + 8;

__device__ void fetch(__half (*tile)[PITCH], int rows, const __half *matrix, int first_row,
                      int row_count, int depth, int k)
{
    for (int unit = threadIdx.x; unit < rows * MMA_K / 8; unit += MMA_THREADS) {
        const int row = unit / (MMA_K / 8);
        const int column = unit % (MMA_K / 8) * 8;
        const bool inside = first_row + row < row_count && depth + column < k;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, /*size*/ %2;" ::"r"(
                         shared_address(&tile[row][column])),
                     "l"(matrix + (first_row + row) * k + depth + column), "r"(inside ? 16 : 0)
                     : "memory");
    }
}

extern "C" __global__ __launch_bounds__(MMA_THREADS) void mma_gemm(const __half *a, const __half *b,
                                                                   __half *c, int m, int n, int k)
{
    __shared__ __align__(16) __half a_tiles[2][MMA_M][PITCH], b_tiles[2][MMA_N][PITCH];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const auto fetch_step = [&](int step) {
        fetch(a_tiles[step % 2], MMA_M, a, blockIdx.y * MMA_M, m, step * MMA_K, k);
        fetch(b_tiles[step % 2], MMA_N, b, blockIdx.x * MMA_N, n, step * MMA_K, k);
        asm volatile("cp.async.commit_group;" ::: "memory");
    };

    float sums[MMA_N / 8][4] = {};
    fetch_step(0);
    for (int step = 0; step * MMA_K < k; step++) {
        fetch_step(step + 1);
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        asm volatile("/*landed*/ bar.sync 0;" ::: "memory");
        for (int depth = 0; depth < MMA_K; depth += 16) {
            uint32_t x[4], y[2];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : FOUR("=r", x, 0)
                         : "r"(shared_address(
                             &a_tiles[step % 2][warp * 16 + lane % 16][depth + lane / 16 * 8]))
                         : "memory");
            for (int j = 0; j < MMA_N / 8; j++) {
                asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                             : "=r"(y[0]), "=r"(y[1])
                             : "r"(shared_address(
                                 &b_tiles[step % 2][8 * j + lane % 8][depth + lane % 16 / 8 * 8]))
                             : "memory");
                asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, "
                    "%6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    : FOUR("+f", sums[j], 0)
                    : FOUR("r", x, 0), "r"(y[0]), "r"(y[1]));
            }
        }
        asm volatile("/*used*/ bar.sync 0;" ::: "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");

#pragma unroll
    for (int v = 0; v < MMA_N / 2; v++) {
        const int row = blockIdx.y * MMA_M + warp * 16 + lane / 4 + v / 2 % 2 * 8;
        const int column = blockIdx.x * MMA_N + v / 4 * 8 + lane % 4 * 2 + v % 2;
        if (row < m && column < n) {
            c[row * n + column] = __float2half(sums[v / 4][v % 4]);
        }
    }
}
