// Fills stages with f32 from inputs of any format. Threads do the loading, since each element is
// decoded on its way, so there are only two stages: other blocks hide the wait.
#pragma once

#include "cuda/kernels/formats/decode.cuh"
#include "cuda/kernels/sm80/pipeline.cuh"

// Lines outside the matrix repeat its last, and reach only sums that are never stored.
template <typename P, uint32_t THREADS>
TG_DEVICE void stage_decoded(const Decoder &decoder, bool k_contiguous, uint32_t panel,
                             uint32_t first_line, uint32_t end_line, uint32_t first_k,
                             uint32_t end_k)
{
    constexpr uint32_t LINE_RUNS = P::DEPTH / DECODED_RUN, RUNS = P::LINES * LINE_RUNS;
    static_assert(RUNS % TG_WARP_THREADS == 0, "A decoder needs whole warps.");
#pragma unroll 1
    for (uint32_t index = threadIdx.x; index < RUNS; index += THREADS) {
        const uint32_t line = k_contiguous ? index / LINE_RUNS : index % P::LINES;
        const uint32_t k = (k_contiguous ? index % LINE_RUNS : index / P::LINES) * DECODED_RUN;
        const bool is_inside = k < end_k - first_k;
        DecodedRun run;
        decoder.decode(run, min(first_line + line, end_line - 1), first_k + (is_inside ? k : 0),
                       is_inside ? end_k : 0);
        if (k_contiguous) {
            constexpr uint32_t TOGETHER = TG_CHUNK_BYTES / sizeof(float);
#pragma unroll
            for (uint32_t i = 0; i < DECODED_RUN; i += TOGETHER) {
                ptx::shared<Run<float, TOGETHER>>(panel + P::offset(true, line, k + i)) = {
                    {run[i], run[i + 1], run[i + 2], run[i + 3]}};
            }
        } else {
#pragma unroll
            for (uint32_t i = 0; i < DECODED_RUN; i++) {
                ptx::shared<float>(panel + P::offset(false, line, k + i)) = run[i];
            }
        }
    }
}

// Calls `visit` with each step of the tile's K, in order.
template <typename S, typename Visit>
TG_DEVICE void for_each_decoded_step(const tg_cuda_arguments &call, const Tile &tile, Visit visit)
{
    using A = typename S::A;
    using B = typename S::B;
    static_assert(S::PARTS == 1);
    constexpr uint32_t A_BYTES = tg_panel_bytes(A::shape(), false);
    constexpr uint32_t STAGE_BYTES = A_BYTES + tg_panel_bytes(B::shape(), false);
    const Decoder a(call.a, nullptr, tile.batch, call.k),
        b(call.b, &call.offsets, tile.batch, call.k);
    const uint32_t end_k = tile.first_k + tile.depth;
    ptx::await_previous_kernel();
    uint32_t offset = 0;
#pragma unroll 1
    for (uint32_t k = tile.first_k; k < end_k; k += S::DEPTH) {
        const uint32_t first = ptx::shared_address(pipeline_memory) + offset;
        const Stage stage = {first, first + A_BYTES};
        stage_decoded<A, S::THREADS>(a, call.a.k_is_contiguous, stage.a, tile.row, tile.end_row, k,
                                     end_k);
        stage_decoded<B, S::THREADS>(b, call.b.k_is_contiguous, stage.b, tile.column,
                                     tile.end_column, k, end_k);
        __syncthreads();
        visit(stage);
        offset ^= STAGE_BYTES;
    }
}
