// One warpgroup computes one tile. Its first warp also refills each stage as soon as it is free.
// The block has nothing to do while it starts up and stores, so it relies on sharing its unit with
// another.
#include "cuda/kernels/sm90/consumer.cuh"
#include "cuda/kernels/sm90/loader.cuh"

using WarpConsumer = Consumer<TILE_ROWS, TG_WARPGROUP_WARPS>;

TG_KERNEL(TG_WARPGROUP_THREADS, 1)(const __grid_constant__ tg_tma_arguments arguments)
{
    ptx::wgmma::declare_accumulators<WarpConsumer::ACCUMULATORS>();
    const uint32_t warp = ptx::warp();
    const Pipeline pipeline(arguments);
    if (warp == 0 && ptx::is_elected()) {
        prefetch_maps(arguments);
        pipeline.initialize(TG_WARPGROUP_WARPS);
    }
    const Tile tile = locate_tile<TILE_ROWS, TILE_COLUMNS>(arguments.call, blockIdx.x);
    if (tile.is_empty) {
        return;
    }
    const uint32_t steps = count_steps(arguments.call, tile);
    __syncthreads();
    ptx::await_previous_kernel();

    Loader loader(arguments, 1, 1, Place{});
    uint32_t loaded = 0;
    const auto refill = [&](uint32_t released) {
#pragma unroll 1
        for (; warp == 0 && loaded < min(released + pipeline.stages, steps); loaded++) {
            loader.load_step(pipeline, tile, loaded);
        }
    };
    refill(0);

    WarpConsumer(arguments, pipeline, warp).consume(tile, refill);
    ptx::tma::wait_until_stores_are_written();
}
