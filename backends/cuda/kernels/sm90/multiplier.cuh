// The main loop: a warpgroup multiplies a tile's stages as they arrive.
//
// wgmma takes its types and layouts as part of the instruction. A kernel holds a loop for each, of
// a few dozen instructions, and picks one for each tile. Everything around them is shared.
#pragma once

#include "cuda/kernels/common/long_sums.cuh"
#include "cuda/kernels/ptx/wgmma.cuh"
#include "cuda/kernels/sm90/pipeline.cuh"

// Starts a group of wgmmas over a stage, for ROWS by COLUMNS of its tile. `row` is any of the first
// 64 of those. Their accumulators are the kernel's from FIRST on.
template <uint32_t FIRST, uint32_t ROWS, uint32_t COLUMNS, tg_type A, tg_type B,
          bool A_ALONG_K = true, bool B_ALONG_K = true>
TG_DEVICE void start_step(const Pipeline &pipeline, Cursor at, uint32_t row, uint32_t first_column,
                          bool overwrites)
{
    using namespace ptx::wgmma;
    const uint32_t first_row = row / TG_WGMMA_ROWS * TG_WGMMA_ROWS;
    const SharedTile<TILE_ROWS, A_ALONG_K> a(pipeline.a(at) + first_row * TG_TMA_STEP_BYTES);
    const SharedTile<TILE_COLUMNS, B_ALONG_K> b(pipeline.b(at));
    begin_group();
#pragma unroll
    for (uint32_t slice = 0; slice < TG_TMA_STEP_BYTES / DEPTH_BYTES; slice++) {
        for_each_constant<ROWS / TG_WGMMA_ROWS>([&](auto block) {
            multiply<FIRST + block * accumulator_count(COLUMNS), COLUMNS, A, B, A_ALONG_K,
                     B_ALONG_K>(a.descriptor(block * TG_WGMMA_ROWS, slice),
                                b.descriptor(first_column, slice), slice > 0 || !overwrites);
        });
    }
    end_group();
}

// What both main loops keep from one tile to the next.
struct StageReader {
    const Pipeline &pipeline;
    const uint32_t first_row; // The warp's, in a tile.
    Cursor next;
};

// Multiplies ROWS rows of each tile.
template <uint32_t ROWS> struct Multiplier : StageReader {
    static constexpr uint32_t ACCUMULATORS =
        ROWS / TG_WGMMA_ROWS * ptx::wgmma::accumulator_count(TILE_COLUMNS);

    // Calls `released(count)` whenever the first `count` of the tile's steps have left the pipeline
    // and more are to come. When this returns all have left, and the accumulators are ready. It
    // returns whether the warp met an extreme scale on the way.
    template <typename Released>
    TG_DEVICE bool multiply(const tg_cuda_arguments &call, const Tile &tile, Released released)
    {
        const uint32_t steps = count_steps(call, tile);
        if (steps == 0) {
            for_each_constant<ACCUMULATORS>([](auto i) { ptx::wgmma::write_accumulator<i>(0); });
        } else if (call.a.type == TG_TYPE_F16) {
            run_in_layout<TG_TYPE_F16>(call, steps, released);
        } else if (call.a.type == TG_TYPE_BF16) {
            run_in_layout<TG_TYPE_BF16>(call, steps, released);
        } else {
            run_integers(call, tile, steps, released);
        }
        return false;
    }

  private:
    // Leaves the sums as f32, unless the call wants s32.
    template <typename Released>
    TG_DEVICE void run_integers(const tg_cuda_arguments &call, const Tile &tile, uint32_t steps,
                                Released released)
    {
        using namespace ptx::wgmma;
        constexpr uint32_t LEG_STEPS = LEG_DEPTH / TG_TMA_STEP_BYTES;
        const bool is_long = tg_warpgroup_carries(ROWS, TILE_COLUMNS) && takes_legs(call, tile);
        int32_t highs[ACCUMULATORS] = {};
        uint32_t first = 0;
#pragma unroll 1
        do {
            const uint32_t end = is_long ? min(first + LEG_STEPS, steps) : steps;
            with_types<TG_TYPE_S8, TG_TYPE_U8>(call.a.type, call.b.type, [&](auto a, auto b) {
                run<a, b, true, true>(first, end, released);
            });
            if (is_long) {
                for_each_constant<ACCUMULATORS>(
                    [&](auto i) { write_accumulator<i>(carry(read_accumulator<i>(), highs[i])); });
            }
            first = end;
        } while (is_long && first < steps);
        if (is_long) {
            for_each_constant<ACCUMULATORS>([&](auto i) {
                write_accumulator<i>(round_total(highs[i], read_accumulator<i>()));
            });
        } else if (!call.integer_sums) {
            for_each_constant<ACCUMULATORS>(
                [](auto i) { write_accumulator<i>(round_sum(read_accumulator<i>())); });
        }
    }

    template <tg_type TYPE, typename Released>
    TG_DEVICE void run_in_layout(const tg_cuda_arguments &call, uint32_t steps, Released released)
    {
        with_flags(call.a.k_is_contiguous, call.b.k_is_contiguous,
                   [&](auto a, auto b) { run<TYPE, TYPE, a != 0, b != 0>(0, steps, released); });
    }

    // Each step is started before the one before it is waited for, so the tensor cores never idle.
    // That holds two stages at once, which a pipeline of one cannot do.
    template <tg_type A, tg_type B, bool A_ALONG_K, bool B_ALONG_K, typename Released>
    TG_DEVICE void run(uint32_t first, uint32_t end, Released released)
    {
        const bool overlaps = pipeline.stages > 1;
        uint32_t previous = 0, step = first;
#pragma unroll 1
        do {
            pipeline.wait_until_full(next);
            start_step<0, ROWS, TILE_COLUMNS, A, B, A_ALONG_K, B_ALONG_K>(pipeline, next, first_row,
                                                                          0, step == 0);
            if (overlaps) {
                ptx::wgmma::wait<1>();
            } else {
                ptx::wgmma::wait<0>();
            }
            const uint32_t finished = overlaps ? step : step + 1;
            pipeline.release_if(finished > first, previous);
            released(finished);
            previous = next.stage;
            pipeline.advance(next);
        } while (++step < end);
        ptx::wgmma::wait<0>();
        pipeline.release_if(overlaps, previous);
    }
};
