// Filling the pipeline.
#pragma once

#include "cuda/kernels/sm90/patch_walk.cuh"

// One block's share of the boxes of one input. A stage has PANELS_ of them along K, each with
// LINE_BYTES for every line. A coordinate along K is the element's, or that of its byte if PACKING
// elements share one.
template <uint32_t LINE_BYTES, uint32_t PANELS_, uint32_t PACKING> class InputLoader
{
  public:
    // This block is the `turn`th of the `sharers`, whose ranks start at `first_rank`.
    TG_DEVICE InputLoader(const tg_tensor_map &map, const tg_cuda_input &input,
                          const tg_tma_loads &loads, uint32_t sharers, uint32_t turn,
                          uint32_t first_rank)
        : map(ptx::tma::address_of(map)), input(input), loads(loads),
          policy(ptx::tma::l2_policy(loads.is_streamed)), first_line(turn * loads.box_lines),
          line_stride(sharers * loads.box_lines),
          receivers(sharers > 1 ? loads.sharers << first_rank : 0)
    {
    }

    // Whether this block's share is one box, which steps along its contiguous side.
    TG_DEVICE bool is_simple() const
    {
        return input.k_is_contiguous & (first_line < loads.lines);
    }
    TG_DEVICE bool is_shared() const
    {
        return receivers != 0;
    }

    // Of this block's first box. A map cannot broadcast, so that of a broadcast input has one
    // batch.
    TG_DEVICE ptx::tma::Coordinates corner(const Tile &tile, uint32_t tile_line) const
    {
        const uint32_t line = tile_line + first_line, k = tile.first_k / PACKING;
        return {input.k_is_contiguous ? k : line, input.k_is_contiguous ? line : k,
                input.batch_stride != 0 ? tile.batch : 0};
    }

    TG_DEVICE void step(ptx::tma::Coordinates &at) const
    {
        at.inner += loads.inner_step;
        at.outer += loads.outer_step;
    }

    TG_DEVICE void load(uint32_t to, uint32_t barrier, ptx::tma::Coordinates first) const
    {
        for_each_box(first, [&](uint32_t line, ptx::tma::Coordinates at) {
            with_constant<2>(is_shared(), [&](auto multicasts) {
                load_box<multicasts != 0>(to + line * LINE_BYTES, barrier, at);
            });
        });
    }

    TG_DEVICE uint32_t first_box() const
    {
        return first_line * LINE_BYTES;
    }

    template <bool MULTICASTS>
    TG_DEVICE void load_box(uint32_t to, uint32_t barrier, ptx::tma::Coordinates first) const
    {
        for_each_panel(first, [&](uint32_t offset, ptx::tma::Coordinates at) {
            if constexpr (MULTICASTS) {
                ptx::tma::multicast(to + offset, map, at, barrier, policy, uint16_t(receivers));
            } else {
                ptx::tma::load(to + offset, map, at, barrier, policy);
            }
        });
    }

    // For an input of images, which has so many `rows`. This block has one box of it, or none.
    TG_DEVICE PatchWalk patches(const tg_tma_arguments &arguments, const Tile &tile,
                                uint32_t tile_line, uint32_t rows) const
    {
        return {arguments, tile, tile_line + first_line, rows};
    }

    TG_DEVICE void load(uint32_t to, uint32_t barrier, const PatchWalk &patches) const
    {
        if (first_line < loads.lines) {
            ptx::tma::load_patches(to + first_box(), map, patches.at, barrier, uint16_t(receivers));
        }
    }

    TG_DEVICE void prefetch(ptx::tma::Coordinates first) const
    {
        for_each_box(first, [&](uint32_t, ptx::tma::Coordinates box) {
            for_each_panel(
                box, [&](uint32_t, ptx::tma::Coordinates at) { ptx::tma::prefetch(map, at); });
        });
    }

  private:
    template <typename Visit>
    TG_DEVICE void for_each_box(ptx::tma::Coordinates at, Visit visit) const
    {
#pragma unroll 1
        for (uint32_t line = first_line; line < loads.lines; line += line_stride) {
            visit(line, at);
            at.inner += line_stride; // Only a transposed tile has more boxes than sharers.
        }
    }

    template <typename Visit>
    TG_DEVICE static void for_each_panel(ptx::tma::Coordinates at, Visit visit)
    {
        constexpr uint32_t PANEL_DEPTH = TG_TMA_STEP_BYTES / sizeof(uint16_t);
#pragma unroll
        for (uint32_t panel = 0; panel < PANELS_; panel++) {
            visit(panel * PANEL_BYTES, {at.inner + panel * PANEL_DEPTH, at.outer, at.batch});
        }
    }

    const uint64_t map;
    const tg_cuda_input &input;
    const tg_tma_loads &loads;
    const uint64_t policy;
    const uint32_t first_line, line_stride;
    const uint32_t receivers; // 0 if the tile is not shared.
};

// Used by one whole warp.
class Loader
{
  public:
    TG_DEVICE Loader(const tg_tma_arguments &arguments, const Pipeline &pipeline, Place place)
        : arguments(arguments), pipeline(pipeline),
          a(arguments.a, arguments.call.a, arguments.a_loads, arguments.call.grid.cluster_columns,
            place.column, place.rank - place.column * arguments.call.grid.cluster_rows),
          b(arguments.b, arguments.call.b, arguments.b_loads, arguments.call.grid.cluster_rows,
            place.row, place.rank - place.row)
    {
    }

    // A tile outside D is loaded too, for its peers' sake.
    TG_DEVICE void begin_tile(const Tile &tile)
    {
        a_at = a.corner(tile, tile.row);
        b_at = b.corner(tile, tile.column);
    }

    // Waits for the next stage to be free, and starts to fill it. The barrier expects all of the
    // stage, whichever blocks send it.
    TG_DEVICE void load_step()
    {
        pipeline.wait_until_empty(next);
        if (ptx::is_elected()) {
            ptx::mbarrier::arrive_expecting(pipeline.full(next), arguments.loaded_bytes);
            a.load(pipeline.a(next), pipeline.full(next), a_at);
            b.load(pipeline.b(next), pipeline.full(next), b_at);
        }
        __syncwarp();
        advance();
    }

    TG_DEVICE void load_steps(uint32_t steps)
    {
        if (steps == 0 || !(a.is_simple() & b.is_simple())) {
#pragma unroll 1
            for (uint32_t left = steps; left > 0; left--) {
                load_step();
            }
            return;
        }
        with_flags(a.is_shared(), b.is_shared(), [&](auto a_is_shared, auto b_is_shared) {
            load_simply<a_is_shared != 0, b_is_shared != 0>(steps);
        });
    }

    // For a block's first tile, of `steps`. It waits for the kernel before, but first gets the
    // product's B on its way: into the stages if that is constant, and otherwise only into L2,
    // which a later write still reaches. Returns how many steps it has loaded.
    TG_DEVICE uint32_t load_around_wait(uint32_t steps)
    {
        const uint32_t preloaded = min(arguments.preloaded_steps, steps);
        const uint32_t end = min(preloaded + arguments.prefetched_steps, steps);
        with_constant<2>(arguments.is_swapped, [&](auto is_swapped) {
            if constexpr (is_swapped != 0) {
                fetch_early(a, a_at, pipeline.a({}), preloaded, end);
            } else {
                fetch_early(b, b_at, pipeline.b({}), preloaded, end);
            }
        });
        ptx::await_previous_kernel();
#pragma unroll 1
        for (uint32_t step = 0; step < preloaded; step++) {
            if (ptx::is_elected()) {
                arguments.is_swapped ? b.load(pipeline.b(next), pipeline.full(next), b_at)
                                     : a.load(pipeline.a(next), pipeline.full(next), a_at);
            }
            __syncwarp();
            advance();
        }
        return preloaded;
    }

    // All of a convolution's tile, in place of the calls above.
    TG_DEVICE void load_patches(const Tile &tile, uint32_t steps)
    {
        const tg_cuda_arguments &call = arguments.call;
        ptx::await_previous_kernel();
        if (arguments.is_swapped) {
            load_pairs(steps, b, Pipeline::b({}), b.patches(arguments, tile, tile.column, call.n),
                       a, Pipeline::a({}), a.corner(tile, tile.row));
        } else {
            load_pairs(steps, a, Pipeline::a({}), a.patches(arguments, tile, tile.row, call.m), b,
                       Pipeline::b({}), b.corner(tile, tile.column));
        }
    }

    // A block must not exit while its peers can still signal it. Their last signals free the
    // pipeline.
    TG_DEVICE void wait_for_peers()
    {
#pragma unroll 1
        for (uint32_t i = 0; pipeline.blocks > 1 && i < pipeline.stages; i++) {
            pipeline.wait_until_empty(next);
            pipeline.advance(next);
        }
    }

    Cursor next;

  private:
    TG_DEVICE void advance()
    {
        a.step(a_at);
        b.step(b_at);
        pipeline.advance(next);
    }

    // Small tiles are multiplied in less time than load_step takes.
    template <bool A_IS_SHARED, bool B_IS_SHARED> TG_DEVICE void load_simply(uint32_t steps)
    {
#pragma unroll 1
        do {
            const uint32_t end = min(next.stage + steps, pipeline.stages);
            steps -= end - next.stage;
#pragma unroll 1
            do {
                pipeline.wait_until_empty(next);
                if (ptx::is_elected()) {
                    const uint32_t full = pipeline.full(next);
                    ptx::mbarrier::arrive_expecting(full, arguments.loaded_bytes);
                    a.template load_box<A_IS_SHARED>(pipeline.a(next) + a.first_box(), full, a_at);
                    b.template load_box<B_IS_SHARED>(pipeline.b(next) + b.first_box(), full, b_at);
                }
                a_at.inner += arguments.a_loads.inner_step;
                b_at.inner += arguments.b_loads.inner_step;
            } while (++next.stage < end);
            next = end < pipeline.stages ? next : Cursor{0, next.lap ^ 1};
        } while (steps > 0);
    }

    // Each input comes with its place in the first stage.
    template <typename Images, typename Weights>
    TG_DEVICE void load_pairs(uint32_t steps, const Images &images, uint32_t images_to,
                              PatchWalk patches, const Weights &weights, uint32_t weights_to,
                              ptx::tma::Coordinates at)
    {
#pragma unroll 1
        for (uint32_t left = steps; left > 0; left--) {
            pipeline.wait_until_empty(next);
            if (ptx::is_elected()) {
                const uint32_t full = pipeline.full(next), stage = next.stage * STAGE_BYTES;
                ptx::mbarrier::arrive_expecting(full, arguments.loaded_bytes);
                images.load(images_to + stage, full, patches);
                weights.load(weights_to + stage, full, at);
            }
            __syncwarp();
            patches.step(1U << arguments.step_shift);
            weights.step(at);
            pipeline.advance(next);
        }
    }

    template <typename Input>
    TG_DEVICE void fetch_early(const Input &input, ptx::tma::Coordinates at, uint32_t first_stage,
                               uint32_t preloaded, uint32_t end) const
    {
#pragma unroll 1
        for (uint32_t step = 0; step < end; step++) {
            if (ptx::is_elected()) {
                if (step < preloaded) {
                    const uint32_t full = pipeline.full({step});
                    ptx::mbarrier::arrive_expecting(full, arguments.loaded_bytes);
                    input.load(first_stage + step * STAGE_BYTES, full, at);
                } else {
                    input.prefetch(at);
                }
            }
            __syncwarp();
            input.step(at);
        }
    }

    const tg_tma_arguments &arguments;
    const Pipeline &pipeline;
    const InputLoader<ROW_BYTES, 1, TILE_KIND == TG_KIND_W4 ? 2 : 1> a;
    const InputLoader<TG_TMA_STEP_BYTES, PANELS, 1> b;
    ptx::tma::Coordinates a_at, b_at;
};

// Spares the first load and store a trip to memory. The maps are in the arguments, so this may run
// before the previous kernel has finished.
TG_DEVICE void prefetch_maps(const tg_tma_arguments &arguments)
{
    if (arguments.call.k > 0) {
        ptx::tma::prefetch(arguments.a);
        ptx::tma::prefetch(arguments.b);
    }
    if (arguments.stores.columns > 0) {
        ptx::tma::prefetch(arguments.d);
    }
}
