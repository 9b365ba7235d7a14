// A persistent, warp-specialised GEMM. One warp keeps the pipeline full, running ahead into the
// next tile while the consumers, a warpgroup for each 64 rows, multiply and store this one.
#include "cuda/kernels/sm90/consumer.cuh"
#include "cuda/kernels/sm90/tile_scheduler.cuh"

constexpr uint32_t CONSUMERS = TILE_ROWS / TG_WGMMA_ROWS;
constexpr uint32_t CONSUMER_WARPS = CONSUMERS * TG_WARPGROUP_WARPS;

// Registers move only between whole warpgroups, which is why the producer has three idle warps. A
// kernel with one consumer is bounded as if it had two, or it would start with more registers than
// setmaxnreg can ask for.
constexpr uint32_t MOST_CONSUMERS = 2;
constexpr uint32_t PRODUCER_REGISTERS = 40;
constexpr uint32_t CONSUMER_REGISTERS =
    TG_SPECIALIZED_REGISTERS + (TG_SPECIALIZED_REGISTERS - PRODUCER_REGISTERS) / MOST_CONSUMERS;

using WarpConsumer = Consumer<TG_WGMMA_ROWS, CONSUMER_WARPS>;

TG_DEVICE void produce(const tg_tma_arguments &arguments, const Pipeline &pipeline)
{
    const tg_cuda_grid &grid = arguments.call.grid;
    Loader loader(arguments, grid.cluster_rows, grid.cluster_columns, Place::in(grid));
    TileScheduler tiles(arguments.call);
    for (Tile tile; tiles.take(tile);) {
        loader.load_tile(pipeline, tile, count_steps(arguments.call, tile));
    }
    loader.wait_for_readers(pipeline);
}

// It takes no value from before setmaxnreg. Such values are tied to the lowest registers, and ptxas
// spills them when it wants those for the widest tile's accumulators.
TG_DEVICE void consume(const tg_tma_arguments &arguments)
{
    const uint32_t warp = __shfl_sync(ptx::ALL_LANES, ptx::thread_afresh() / TG_WARP_THREADS, 0);
    const Pipeline pipeline(arguments);
    WarpConsumer consumer(arguments, pipeline, warp);
    TileScheduler tiles(arguments.call);
    for (Tile tile; tiles.take(tile);) {
        consumer.consume(tile, [](uint32_t) {});
    }
    ptx::tma::wait_until_stores_are_written();
}

TG_KERNEL((1 + MOST_CONSUMERS) * TG_WARPGROUP_THREADS,
          1)(const __grid_constant__ tg_tma_arguments arguments)
{
    constexpr uint32_t PRODUCER_WARP = CONSUMER_WARPS;
    ptx::wgmma::declare_accumulators<WarpConsumer::ACCUMULATORS>();
    const uint32_t warp = ptx::warp();
    const Pipeline pipeline(arguments);
    if (warp == PRODUCER_WARP && ptx::is_elected()) {
        prefetch_maps(arguments);
        pipeline.initialize(CONSUMER_WARPS);
    }
    __syncwarp();
    ptx::cluster::meet();
    ptx::await_previous_kernel();
    ptx::admit_next_kernel();

    if (warp < CONSUMER_WARPS) {
        ptx::raise_registers_to<CONSUMER_REGISTERS>();
        consume(arguments);
    } else {
        ptx::lower_registers_to<PRODUCER_REGISTERS>();
        if (warp == PRODUCER_WARP) {
            produce(arguments, pipeline);
        }
    }
}
