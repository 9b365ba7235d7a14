// A persistent, warp-specialised GEMM. One warp finds the tiles and keeps the pipeline full,
// running ahead into the next tile while the consumer warpgroups multiply and store this one.
#include "cuda/kernels/sm90/consumer.cuh"
#include "cuda/kernels/sm90/orders.cuh"
#include "cuda/kernels/sm90/tile_scheduler.cuh"

constexpr uint32_t CONSUMERS = tg_tma_consumers(SHAPE);
constexpr uint32_t CONSUMER_WARPS = CONSUMERS * TG_WARPGROUP_WARPS;
constexpr uint32_t TEAM_WARPS = CONSUMER_WARPS / TEAMS, PRODUCER_WARP = CONSUMER_WARPS;

constexpr bool MOVES_REGISTERS = tg_tma_moves_registers(SHAPE);
constexpr uint32_t LAUNCH_REGISTERS = tg_tma_launch_registers(SHAPE);
constexpr uint32_t PRODUCER_REGISTERS = CONSUMERS < TG_MOST_CONSUMERS ? 40 : 32;
constexpr uint32_t CONSUMER_REGISTERS =
    LAUNCH_REGISTERS + (MOVES_REGISTERS ? (LAUNCH_REGISTERS - PRODUCER_REGISTERS) / CONSUMERS : 0);

using WarpConsumer =
    Consumer<tg_tma_consumer_rows(SHAPE), TEAM_WARPS, CONSUMER_REGISTERS, !PING_PONG>;

// All that it can do before the previous kernel has finished, it does then.
TG_DEVICE void produce(const tg_tma_arguments &arguments)
{
    const Pipeline pipeline(arguments);
    Loader loader(arguments, pipeline, Place::mine(arguments));
    TileScheduler tiles(arguments);
    OrderWriter orders{};
    for (Tile tile; tiles.take(tile);) {
        uint32_t steps = count_steps(arguments, tile);
        const bool is_first = orders.count == 0;
        orders.post({tile, steps, loader.next});
        if (IS_NEURAL && arguments.call.images.channels.value > 0) {
            loader.load_patches(tile, steps);
            continue;
        }
        loader.begin_tile(tile);
        if (is_first) {
            steps -= loader.load_around_wait(steps);
        }
        loader.load_steps(steps);
    }
    // Any sooner, and the next kernel's prefetches would hold up this one's loads.
    ptx::admit_next_kernel();
    orders.close();
    loader.wait_for_peers();
}

// What a main loop reports to.
struct TurnPasser : Unobserved {
    const OrderReader &orders;

    TG_DEVICE void started_all() const
    {
        if constexpr (PING_PONG) {
            orders.pass_turn();
        }
    }
};

// It takes no value from before setmaxnreg. Such values are tied to the lowest registers, and ptxas
// spills them when it wants those for the widest tile's accumulators.
TG_DEVICE void consume(const tg_tma_arguments &arguments)
{
    const uint32_t warp = ptx::uniform(ptx::thread_afresh() / TG_WARP_THREADS);
    const Pipeline pipeline(arguments);
    WarpConsumer consumer(arguments, pipeline, warp);
    for (OrderReader orders{PING_PONG ? warp / TEAM_WARPS : 0};; orders.finish()) {
        const Order &order = orders.await();
        const uint32_t steps = ptx::uniform(order.steps);
        if (steps == NO_MORE_TILES) {
            break;
        }
        ptx::await_previous_kernel();
        consumer.prefetch(order.tile);
        if constexpr (PING_PONG) {
            consumer.skip_to({ptx::uniform(order.first.stage), ptx::uniform(order.first.lap)});
            orders.await_turn();
        }
        consumer.consume(order.tile, steps, TurnPasser{{}, orders});
    }
    ptx::tma::wait_until_stores_are_read();
}

TG_KERNEL(tg_tma_threads(SHAPE),
          tg_tma_is_light(SHAPE) ? 2 : 1)(const __grid_constant__ tg_tma_arguments arguments)
{
    ptx::wgmma::declare_accumulators<WarpConsumer::ACCUMULATORS>();
    const uint32_t warp = ptx::warp();
    if (warp == PRODUCER_WARP) {
        if (ptx::is_elected()) {
            prefetch_maps(arguments);
        }
        Pipeline(arguments).initialize(TEAM_WARPS);
        initialize_orders(TEAM_WARPS);
        initialize_parts(CONSUMER_WARPS);
        ptx::mbarrier::publish_initialized();
    }
    __syncwarp();
    if (__clusterSizeInBlocks() > 1) {
        ptx::cluster::meet();
    } else {
        __syncthreads();
    }

    if (warp < CONSUMER_WARPS) {
        if constexpr (MOVES_REGISTERS) {
            ptx::raise_registers_to<CONSUMER_REGISTERS>();
        }
        consume(arguments);
    } else {
        if constexpr (MOVES_REGISTERS) {
            ptx::lower_registers_to<PRODUCER_REGISTERS>();
        }
        if (warp == PRODUCER_WARP) {
            produce(arguments);
        }
    }
}
