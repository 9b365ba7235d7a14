// The pipeline of stages between TMA and the tensor cores. A stage's `full` barrier completes when
// its bytes have landed, and its `empty` one when every warp that shares loads with this block has
// finished reading it, since any of their blocks' loads may be multicast into any other's stage.
//
// The build defines TILE_KIND, which chooses the main loop, TILE_ROWS, TILE_COLUMNS and PING_PONG.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/epilogue/epilogue.cuh"
#include "cuda/kernels/ptx/hopper.cuh"

#include <stddef.h>

constexpr tg_tma_shape SHAPE = {TILE_KIND, TILE_ROWS, TILE_COLUMNS, PING_PONG};
constexpr bool DEQUANTISES = tg_tma_dequantises(SHAPE), IS_NEURAL = tg_tma_is_neural(SHAPE);
constexpr uint32_t ROW_BYTES = tg_tma_row_bytes(SHAPE), PANELS = tg_tma_panels(SHAPE);
constexpr uint32_t PANEL_BYTES = TILE_COLUMNS * TG_TMA_STEP_BYTES;
constexpr uint32_t STAGE_BYTES = tg_tma_stage_bytes(SHAPE);

// A place in a circle of buffers. It runs on from one tile to the next.
struct Cursor {
    uint32_t stage = 0, lap = 0; // Only the lap's parity is kept.
};

// What a producer tells its consumers of a tile.
struct alignas(16) Order {
    Tile tile;
    uint32_t steps;
    Cursor first;
};

// The start of shared memory.
struct Header {
    static constexpr uint32_t ORDERS = 8;
    using Barrier = uint64_t;

    Order orders[ORDERS];
    Barrier full[TG_MOST_STAGES], empty[TG_MOST_STAGES];
    Barrier posted[ORDERS], finished[ORDERS];
    Barrier turns[2];
    Barrier parts_arrived[TG_MOST_CONSUMERS * TG_WARPGROUP_WARPS];

    TG_DEVICE static Header &get()
    {
        extern __shared__ __align__(TG_TMA_ALIGNMENT) unsigned char memory[];
        return *reinterpret_cast<Header *>(memory);
    }
    TG_DEVICE static uint32_t start()
    {
        return ptx::shared_address(&get());
    }
};
static_assert(sizeof(Header) <= TG_TMA_HEADER_BYTES);

// The address of one of the header's barriers.
#define TG_BARRIER(array, index)                                                                   \
    (Header::start() + uint32_t(offsetof(Header, array)) +                                         \
     (index) * uint32_t(sizeof(Header::Barrier)))

// A block's place in its cluster, which has a plane of tiles for each part of K. Ranks run down a
// plane's columns.
//
// ptxas works out %clusterid and %cluster_ctaid in f32, which is wrong in a grid of millions. So
// they are taken from the block's index: clusters lie along x, and each spans all of y and z.
struct Place {
    uint32_t cluster, row, column, part, rank;

    TG_DEVICE static Place mine(const tg_tma_arguments &arguments)
    {
        const auto [cluster, row] = tg_divide(blockIdx.x, arguments.cluster_rows);
        return {cluster, row, blockIdx.y, blockIdx.z, __clusterRelativeBlockRank()};
    }
};

TG_DEVICE uint32_t blocks_in_plane(const tg_cuda_grid &grid)
{
    return grid.cluster_rows * grid.cluster_columns;
}

class Pipeline
{
  public:
    TG_DEVICE explicit Pipeline(const tg_tma_arguments &arguments)
        : stages(arguments.call.stages), blocks(blocks_in_plane(arguments.call.grid))
    {
        const uint32_t peer = min(ptx::thread_afresh() % TG_WARP_THREADS, blocks - 1);
        first_peer_empty =
            ptx::cluster::address_in(blockIdx.z * blocks + peer, TG_BARRIER(empty, 0));
    }

    // One warp calls this, publishes the barriers, and then the cluster meets.
    TG_DEVICE void initialize(uint32_t reading_warps) const
    {
        if (ptx::lane() < stages) {
            ptx::mbarrier::initialize(TG_BARRIER(full, ptx::lane()), 1);
            ptx::mbarrier::initialize(TG_BARRIER(empty, ptx::lane()), reading_warps * blocks);
        }
    }

    TG_DEVICE static uint32_t a(Cursor at)
    {
        return Header::start() + TG_TMA_HEADER_BYTES + at.stage * STAGE_BYTES;
    }
    TG_DEVICE static uint32_t b(Cursor at)
    {
        return a(at) + TILE_ROWS * ROW_BYTES;
    }
    TG_DEVICE static uint32_t full(Cursor at)
    {
        return TG_BARRIER(full, at.stage);
    }

    TG_DEVICE void advance(Cursor &at) const
    {
        at = at.stage + 1 < stages ? Cursor{at.stage + 1, at.lap} : Cursor{0, at.lap ^ 1};
    }

    TG_DEVICE static void wait_until_full(Cursor at)
    {
        ptx::mbarrier::wait(full(at), at.lap);
    }

    // This waits for the lap before, so on the first it does not wait.
    TG_DEVICE static void wait_until_empty(Cursor at)
    {
        ptx::mbarrier::wait(TG_BARRIER(empty, at.stage), at.lap ^ 1);
    }

    // Each reading warp calls this, and its nth lane tells the nth block.
    TG_DEVICE void release_if(bool condition, uint32_t stage) const
    {
        ptx::mbarrier::arrive_if(condition && ptx::lane() < blocks,
                                 first_peer_empty + stage * uint32_t(sizeof(Header::Barrier)));
    }

    const uint32_t stages;
    const uint32_t blocks; // That share loads.

  private:
    uint32_t first_peer_empty;
};

TG_DEVICE uint32_t count_steps(const tg_tma_arguments &arguments, const Tile &tile)
{
    return (tile.depth + (1U << arguments.step_shift) - 1) >> arguments.step_shift;
}
