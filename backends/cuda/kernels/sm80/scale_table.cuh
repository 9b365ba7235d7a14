// One input's scales on their way to the main loop.
//
// They may have any type and no more than its alignment, which cp.async cannot serve. So threads
// load them, a table at a time and a table ahead, and leave them widened in shared memory. A table
// lasts for one step of the shallowest blocks, and for several of deeper ones.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/formats/scales.cuh"
#include "cuda/kernels/sm80/layout.h"

// Entry is what is kept for each line of a block. Every k here counts from the tile's first.
template <typename S, bool IS_B, typename Entry> class ScaleTable
{
    static constexpr uint32_t LINES = IS_B ? S::B::LINES : S::A::LINES;
    static constexpr tg_scale_table SHAPE = tg_scale_table_of(S::KIND, LINES, S::DEPTH, S::THREADS);
    static constexpr uint32_t BLOCKS = SHAPE.blocks, ROW_BYTES = SHAPE.row_bytes;
    static_assert(BLOCKS > 1 && ROW_BYTES == LINES * sizeof(Entry) + TG_CHUNK_BYTES);

  public:
    static constexpr uint32_t BYTES = tg_scale_tables_bytes(SHAPE);

    // Starts to load the first table, so the kernel before must have been awaited.
    TG_DEVICE ScaleTable(const tg_cuda_arguments &call, const Tile &tile, uint32_t memory)
        : scaling(IS_B ? call.b.scaling : call.a.scaling), depth(tile.depth), memory(memory)
    {
        const uint32_t line = (IS_B ? tile.column : tile.row) + threadIdx.x / BLOCKS;
        lines_left = (IS_B ? tile.end_column : tile.end_row) - line;
        first_index = tg_block_index(&scaling, tile.batch, line, tile.first_k);
        fetch(0);
    }

    // Comes before the barrier of the step that starts at `k`. `make(scale, zero)` gives an Entry.
    template <typename Make> TG_DEVICE void prepare(uint32_t k, Make make)
    {
        // With one block for all of K this overflows to 0, and the first table lasts for ever.
        const uint32_t table_depth = BLOCKS << scaling.depth_shift;
        if ((k & (table_depth - 1)) == 0) {
            publish(k, make);
            fetch(k + table_depth);
        }
    }

    // The entries of COUNT adjacent lines.
    template <uint32_t COUNT> TG_DEVICE Run<Entry, COUNT> read(uint32_t line, uint32_t k) const
    {
        return ptx::shared<Run<Entry, COUNT>>(row_of(k) + line * sizeof(Entry));
    }

    // Whether any scale of the tile was extreme. A whole warp asks, after the last step.
    TG_DEVICE bool had_extremes() const
    {
        return depth > 0 && __any_sync(ptx::ALL_LANES, extreme_flag(ptx::lane() % WARPS));
    }

  private:
    static constexpr uint32_t WARPS = S::THREADS / TG_WARP_THREADS;

    // Adjacent threads take adjacent blocks, as memory has them.
    static constexpr uint32_t ROUND_LINES = S::THREADS / BLOCKS, ROUNDS = LINES / ROUND_LINES;

    const tg_cuda_scaling &scaling;
    uint32_t depth, memory;
    uint64_t first_index; // Of the thread's first line, in the tile's first block.
    int32_t lines_left;   // From that line on.
    uint32_t scales[ROUNDS], zeros[ROUNDS] = {}; // As they were loaded.

    // Whether a warp has published an extreme scale. The flags lie in the padding of the rows.
    TG_DEVICE uint32_t &extreme_flag(uint32_t warp) const
    {
        constexpr uint32_t ROW_FLAGS = TG_CHUNK_BYTES / sizeof(uint32_t);
        static_assert(WARPS <= BLOCKS * ROW_FLAGS);
        return ptx::shared<uint32_t>(memory + warp / ROW_FLAGS * ROW_BYTES + LINES * sizeof(Entry) +
                                     warp % ROW_FLAGS * sizeof(uint32_t));
    }

    TG_DEVICE uint32_t row_of(uint32_t k) const
    {
        return memory + (k >> scaling.depth_shift) % (TG_SCALE_TABLES * BLOCKS) * ROW_BYTES;
    }

    // Reads nothing for lines past the end, or for blocks past the tile's share of K.
    TG_DEVICE void fetch(uint32_t first_k)
    {
        const uint32_t thread = ptx::thread_afresh();
        const uint32_t k = first_k + (thread % BLOCKS << scaling.depth_shift);
#pragma unroll
        for (uint32_t i = 0; i < ROUNDS; i++) {
            const bool is_inside = k < depth && int32_t(i * ROUND_LINES) < lines_left;
            const uint64_t index = first_index + tg_block_index(&scaling, 0, i * ROUND_LINES, k);
            // A stale zero meets only the padding of A, or columns that are never stored.
            scales[i] = 0;
            if (is_inside && has_block_scales(scaling)) {
                scales[i] = load_scale_bits(scaling, index);
            }
            if (tg_kind_has_weights(S::KIND) && is_inside && scaling.zero_type != TG_TYPE_NONE) {
                zeros[i] = ptx::load_ahead<uint8_t>(scaling.zeros + index);
            }
        }
    }

    // A scale that spans all of K waits for the epilogue, and is 1 here, as is one that does not
    // exist. An infinite one becomes NaN, as it would in any tile that reached past the end of K.
    template <typename Make> TG_DEVICE void publish(uint32_t k, Make make) const
    {
        const uint32_t thread = ptx::thread_afresh();
        const uint32_t first =
            row_of(k) + thread % BLOCKS * ROW_BYTES + thread / BLOCKS * sizeof(Entry);
        bool any_is_extreme = false;
#pragma unroll
        for (uint32_t i = 0; i < ROUNDS; i++) {
            const float scale = has_block_scales(scaling) ? widen_scale(scaling, scales[i]) : 1;
            const int32_t zero =
                scaling.zero_type == TG_TYPE_S8 ? int8_t(zeros[i]) : int32_t(zeros[i]);
            ptx::shared<Entry>(first + i * ROUND_LINES * sizeof(Entry)) =
                make(fmaf(scale, 0, scale), zero);
            any_is_extreme |= is_extreme(scale);
        }
        any_is_extreme = __any_sync(ptx::ALL_LANES, any_is_extreme);
        if (thread % TG_WARP_THREADS == 0 && (k == 0 || any_is_extreme)) {
            extreme_flag(thread / TG_WARP_THREADS) = any_is_extreme;
        }
    }
};
