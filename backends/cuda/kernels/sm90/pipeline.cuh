// The pipeline of stages between TMA and the tensor cores. A stage's `full` barrier completes when
// its bytes have landed, and its `empty` one when every warp of the cluster has finished reading
// it, since any block's load may be multicast into any other's stage.
//
// The build defines TILE_ROWS, TILE_COLUMNS, and PROMOTES, which chooses the main loop.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/epilogue/epilogue.cuh"
#include "cuda/kernels/ptx/hopper.cuh"

// A place in the pipeline. It runs on from one tile to the next.
struct Cursor {
    uint32_t stage = 0, lap = 0; // Only the lap's parity is kept.
};

class Pipeline
{
  public:
    static constexpr tg_tma_layout STAGE = tg_tma_layout_of(TILE_ROWS, TILE_COLUMNS, 1, 0);

    TG_DEVICE explicit Pipeline(const tg_tma_arguments &arguments)
        : stages(arguments.call.stages),
          blocks(arguments.call.grid.cluster_rows * arguments.call.grid.cluster_columns)
    {
        extern __shared__ __align__(TG_TMA_ALIGNMENT) unsigned char memory[];
        const tg_tma_layout layout =
            tg_tma_layout_of(TILE_ROWS, TILE_COLUMNS, stages, arguments.staging_bytes);
        start = ptx::shared_address(memory);
        staging = start + layout.staging;
        first_full = start + layout.full;
        first_empty = start + layout.empty;
        const uint32_t peer = min(ptx::thread_afresh() % TG_WARP_THREADS, blocks - 1);
        first_peer_empty = ptx::cluster::address_in(peer, first_empty);
    }

    // One thread calls this, and then the cluster meets.
    TG_DEVICE void initialize(uint32_t reading_warps) const
    {
#pragma unroll 1
        for (uint32_t stage = 0; stage < stages; stage++) {
            ptx::mbarrier::initialize(first_full + stage * TG_BARRIER_BYTES, 1);
            ptx::mbarrier::initialize(first_empty + stage * TG_BARRIER_BYTES,
                                      reading_warps * blocks);
        }
        ptx::mbarrier::publish_initialized();
    }

    TG_DEVICE uint32_t a(Cursor at) const
    {
        return start + at.stage * STAGE.stage_bytes;
    }
    TG_DEVICE uint32_t b(Cursor at) const
    {
        return a(at) + STAGE.b;
    }
    TG_DEVICE uint32_t full(Cursor at) const
    {
        return first_full + at.stage * TG_BARRIER_BYTES;
    }

    TG_DEVICE void advance(Cursor &at) const
    {
        at = at.stage + 1 < stages ? Cursor{at.stage + 1, at.lap} : Cursor{0, at.lap ^ 1};
    }

    TG_DEVICE void wait_until_full(Cursor at) const
    {
        ptx::mbarrier::wait(full(at), at.lap);
    }

    // This waits for the lap before, so on the first it does not wait.
    TG_DEVICE void wait_until_empty(Cursor at) const
    {
        ptx::mbarrier::wait(first_empty + at.stage * TG_BARRIER_BYTES, at.lap ^ 1);
    }

    // Each reading warp calls this, and its nth lane tells the nth block.
    TG_DEVICE void release_if(bool condition, uint32_t stage) const
    {
        ptx::mbarrier::arrive_if(condition && ptx::lane() < blocks,
                                 first_peer_empty + stage * TG_BARRIER_BYTES);
    }

    const uint32_t stages;
    uint32_t staging;

  private:
    const uint32_t blocks;
    uint32_t start, first_full, first_empty, first_peer_empty;
};

TG_DEVICE bool has_8_bit_inputs(const tg_cuda_arguments &call)
{
    return PROMOTES || !is_16_bit(call.a.type);
}

// Of K, in a stage.
TG_DEVICE uint32_t step_depth(const tg_cuda_arguments &call)
{
    return has_8_bit_inputs(call) ? TG_TMA_STEP_BYTES : TG_TMA_STEP_BYTES / sizeof(uint16_t);
}

TG_DEVICE uint32_t count_steps(const tg_cuda_arguments &call, const Tile &tile)
{
    const uint32_t bytes = has_8_bit_inputs(call) ? tile.depth : tile.depth * sizeof(uint16_t);
    return bytes / TG_TMA_STEP_BYTES + (bytes % TG_TMA_STEP_BYTES != 0);
}
