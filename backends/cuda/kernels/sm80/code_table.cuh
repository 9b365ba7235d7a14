// What general weights need besides their nibbles or bytes, on its way to the main loop. As in
// scale_table.cuh, threads load it a table ahead, and leave it decoded in shared memory.
#pragma once

#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/formats/decode.cuh"
#include "cuda/kernels/sm80/layout.h"

// For a stretch of a column that has one scale and one word of high bits.
struct alignas(TG_CHUNK_BYTES) CodeEntry {
    float scale, offset;
    uint32_t high_bits;
    uint32_t addend; // That removes the zero point.
};

// Every k here counts from the tile's first.
template <typename S> class CodeTable
{
    static constexpr uint32_t LINES = S::B::LINES;
    static constexpr tg_scale_table SHAPE = tg_scale_table_of(S::KIND, LINES, S::DEPTH, S::THREADS);
    static constexpr uint32_t STRETCHES = SHAPE.blocks, ROW_BYTES = SHAPE.row_bytes;
    static constexpr uint32_t ROUND_LINES = S::THREADS / STRETCHES, ROUNDS = LINES / ROUND_LINES;
    static constexpr uint32_t WORD_SHIFT = 5, LONGEST_SHIFT = 7;

  public:
    const uint32_t depth; // Of the tile.
    const uint32_t shift; // A stretch has 2 to this power of K.

    // Starts to load the first table, so the kernel before must have been awaited.
    TG_DEVICE CodeTable(const tg_cuda_arguments &call, const Tile &tile, uint32_t memory)
        : depth(tile.depth),
          shift(min(call.b.scaling.depth_shift, high_bits(call.b.type) > 0
                                                    ? WORD_SHIFT + 1 - high_bits(call.b.type)
                                                    : LONGEST_SHIFT)),
          call(call), tile(tile), memory(memory)
    {
        fetch(0);
    }

    // Comes before the barrier of the step that starts at `k`.
    template <typename AddendOf> TG_DEVICE void prepare(uint32_t k, AddendOf addend_of)
    {
        const uint32_t table_depth = STRETCHES << shift;
        if ((k & (table_depth - 1)) == 0) {
            publish(k, addend_of);
            fetch(k + table_depth);
        }
    }

    TG_DEVICE CodeEntry read(uint32_t line, uint32_t k) const
    {
        return ptx::shared<CodeEntry>(row_of(k) + line * sizeof(CodeEntry));
    }

    // Its scales are applied as f32 would apply them, whatever their size.
    TG_DEVICE static bool had_extremes()
    {
        return false;
    }

  private:
    const tg_cuda_arguments &call;
    const Tile &tile;
    const uint32_t memory;
    // As they were loaded. Weights that have zeros have neither offsets nor high bits.
    uint32_t scales[ROUNDS] = {}, offsets[ROUNDS] = {}, extras[ROUNDS] = {};

    TG_DEVICE uint32_t row_of(uint32_t k) const
    {
        return memory + (k >> shift) % (TG_SCALE_TABLES * STRETCHES) * ROW_BYTES;
    }

    // Adjacent threads take adjacent stretches, as memory has them. None past the tile's share of K
    // is ever read, and lines past the end repeat the last.
    TG_DEVICE void fetch(uint32_t first_k)
    {
        const uint32_t thread = ptx::thread_afresh();
        const uint32_t in_tile = first_k + (thread % STRETCHES << shift),
                       k = tile.first_k + in_tile;
        if (in_tile >= depth) {
            return;
        }
        const tg_cuda_input &b = call.b;
#pragma unroll
        for (uint32_t i = 0; i < ROUNDS; i++) {
            const uint32_t line =
                min(tile.column + thread / STRETCHES + i * ROUND_LINES, tile.end_column - 1);
            if (b.scaling.scale_type != TG_TYPE_NONE) {
                scales[i] = load_block_bits(b.scaling, tile.batch, line, k);
            }
            if (call.offsets.scale_type != TG_TYPE_NONE) {
                offsets[i] = load_block_bits(call.offsets, tile.batch, line, k);
            }
            extras[i] = high_bits(b.type) > 0 ? load_high_word(b, tile.batch, line, k, call.k)
                                              : uint32_t(load_zero(b.scaling, tile.batch, line, k));
        }
    }

    template <typename AddendOf> TG_DEVICE void publish(uint32_t k, AddendOf addend_of) const
    {
        const uint32_t thread = ptx::thread_afresh();
        const uint32_t first =
            row_of(k) + thread % STRETCHES * ROW_BYTES + thread / STRETCHES * sizeof(CodeEntry);
        const tg_cuda_scaling &scaling = call.b.scaling;
#pragma unroll
        for (uint32_t i = 0; i < ROUNDS; i++) {
            ptx::shared<CodeEntry>(first + i * ROUND_LINES * sizeof(CodeEntry)) = {
                scaling.scale_type != TG_TYPE_NONE ? widen_block_bits(scaling, scales[i]) : 1,
                widen_block_bits(call.offsets, offsets[i]), extras[i],
                addend_of(scaling.zero_type != TG_TYPE_NONE ? int32_t(extras[i]) : 0)};
        }
    }
};
