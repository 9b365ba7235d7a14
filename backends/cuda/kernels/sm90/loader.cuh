// Filling the pipeline.
#pragma once

#include "cuda/kernels/sm90/pipeline.cuh"

// The blocks of a cluster that need the same tile of an operand.
struct Sharers {
    uint32_t count, turn; // This block is the `turn`th of them.
    uint16_t ranks;       // A bit for each.

    // Their ranks are `spacing` apart.
    TG_DEVICE Sharers(uint32_t count, uint32_t turn, uint32_t first_rank, uint32_t spacing)
        : count(count), turn(turn), ranks(0)
    {
#pragma unroll 1
        for (uint32_t i = 0; i < count; i++) {
            ranks |= 1U << (first_rank + i * spacing);
        }
    }
};

// A block's place in its cluster. Ranks run down the columns.
struct Place {
    uint32_t row, column;

    TG_DEVICE static Place in(const tg_cuda_grid &grid)
    {
        return {__clusterRelativeBlockRank() % grid.cluster_rows,
                __clusterRelativeBlockRank() / grid.cluster_rows};
    }
};

template <uint32_t LINES> class InputLoader
{
  public:
    TG_DEVICE InputLoader(const tg_tensor_map &map, const tg_cuda_input &input, bool is_streamed,
                          Sharers sharers)
        : map(map), input(input), sharers(sharers), policy(ptx::tma::l2_policy(is_streamed)),
          box_lines(tg_tma_box_lines(LINES, input.k_is_contiguous, sharers.count))
    {
    }

    TG_DEVICE bool is_one_unshared_box() const
    {
        return sharers.count == 1 && box_lines == LINES;
    }

    // Starts this block's share of the boxes. ONE_BOX says that `is_one_unshared_box`.
    template <bool ONE_BOX>
    TG_DEVICE void load(uint32_t to, uint32_t barrier, uint32_t first_line, uint32_t k,
                        uint32_t batch) const
    {
        if constexpr (ONE_BOX) {
            ptx::tma::load(to, map, corner(first_line, k, batch), barrier, policy);
        } else {
#pragma unroll 1
            for (uint32_t line = sharers.turn * box_lines; line < LINES;
                 line += sharers.count * box_lines) {
                const uint32_t box = to + line * TG_TMA_STEP_BYTES;
                const ptx::tma::Coordinates at = corner(first_line + line, k, batch);
                if (sharers.count > 1) {
                    ptx::tma::multicast(box, map, at, barrier, policy, sharers.ranks);
                } else {
                    ptx::tma::load(box, map, at, barrier, policy);
                }
            }
        }
    }

  private:
    // A map cannot broadcast, so that of a broadcast input has one batch.
    TG_DEVICE ptx::tma::Coordinates corner(uint32_t line, uint32_t k, uint32_t batch) const
    {
        return {input.k_is_contiguous ? k : line, input.k_is_contiguous ? line : k,
                input.batch_stride != 0 ? batch : 0};
    }

    const tg_tensor_map &map;
    const tg_cuda_input &input;
    const Sharers sharers;
    const uint64_t policy;
    const uint32_t box_lines;
};

// Used by one whole warp.
class Loader
{
  public:
    TG_DEVICE Loader(const tg_tma_arguments &arguments, uint32_t cluster_rows,
                     uint32_t cluster_columns, Place place)
        : a(arguments.a, arguments.call.a, arguments.a_is_streamed,
            {cluster_columns, place.column, place.row, cluster_rows}),
          b(arguments.b, arguments.call.b, arguments.b_is_streamed,
            {cluster_rows, place.row, place.column * cluster_rows, 1}),
          depth(step_depth(arguments.call))
    {
    }

    // Waits for the next stage to be free, and starts to fill it. The barrier expects all of the
    // stage, whichever blocks send it. A tile outside D is loaded too, for its peers' sake.
    template <bool A_IS_ONE_BOX = false, bool B_IS_ONE_BOX = false>
    TG_DEVICE void load_step(const Pipeline &pipeline, const Tile &tile, uint32_t step)
    {
        pipeline.wait_until_empty(next);
        if (ptx::is_elected()) {
            const uint32_t k = tile.first_k + step * depth;
            ptx::mbarrier::arrive_expecting(pipeline.full(next), Pipeline::STAGE.stage_bytes);
            a.load<A_IS_ONE_BOX>(pipeline.a(next), pipeline.full(next), tile.row, k, tile.batch);
            b.load<B_IS_ONE_BOX>(pipeline.b(next), pipeline.full(next), tile.column, k, tile.batch);
        }
        __syncwarp();
        pipeline.advance(next);
    }

    // Small tiles are multiplied in less time than the loops over their boxes take, so an operand
    // that needs none goes without.
    TG_DEVICE void load_tile(const Pipeline &pipeline, const Tile &tile, uint32_t steps)
    {
        with_flags(a.is_one_unshared_box(), b.is_one_unshared_box(),
                   [&](auto a_is_one_box, auto b_is_one_box) {
#pragma unroll 1
                       for (uint32_t step = 0; step < steps; step++) {
                           load_step<a_is_one_box != 0, b_is_one_box != 0>(pipeline, tile, step);
                       }
                   });
    }

    // A block must not exit while its peers can still signal it. Their last signals free the
    // pipeline.
    TG_DEVICE void wait_for_readers(const Pipeline &pipeline)
    {
#pragma unroll 1
        for (uint32_t i = 0; i < pipeline.stages; i++) {
            pipeline.wait_until_empty(next);
            pipeline.advance(next);
        }
    }

  private:
    const InputLoader<TILE_ROWS> a;
    const InputLoader<TILE_COLUMNS> b;
    const uint32_t depth;
    Cursor next;
};

// Spares the first load and store a trip to memory. The maps are in the arguments, so this may run
// before the previous kernel has finished.
TG_DEVICE void prefetch_maps(const tg_tma_arguments &arguments)
{
    if (arguments.call.k > 0) {
        ptx::tma::prefetch(arguments.a);
        ptx::tma::prefetch(arguments.b);
    }
    if (arguments.stored_columns > 0) {
        ptx::tma::prefetch(arguments.d);
    }
}
