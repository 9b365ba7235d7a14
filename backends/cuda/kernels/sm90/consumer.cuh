// All that a warp does for a tile whose stages something else loads.
#pragma once

#include "cuda/kernels/sm90/promoting_multiplier.cuh"
#include "cuda/kernels/sm90/storer.cuh"

// For one of WARPS warps, whose warpgroups each hold ROWS rows of a tile.
template <uint32_t ROWS, uint32_t WARPS> class Consumer
{
    static_assert(!PROMOTES || ROWS == TG_WGMMA_ROWS, "Promotion is for one wgmma's rows.");
    using MainLoop = std::conditional_t<PROMOTES, PromotingMultiplier, Multiplier<ROWS>>;

  public:
    static constexpr uint32_t ACCUMULATORS = MainLoop::ACCUMULATORS;

    TG_DEVICE Consumer(const tg_tma_arguments &arguments, const Pipeline &pipeline, uint32_t warp)
        : call(arguments.call),
          first_row(warp / TG_WARPGROUP_WARPS * ROWS + warp % TG_WARPGROUP_WARPS * TG_STORE_ROWS),
          multiplier{{pipeline, first_row}},
          storer(arguments, pipeline.staging + warp * (arguments.staging_bytes / WARPS), first_row)
    {
    }

    // `released` is as for Multiplier::multiply.
    template <typename Released> TG_DEVICE void consume(const Tile &tile, Released released)
    {
        prefetch_whole_scales<ROWS>(call.a.scaling, tile.batch, tile.row + first_row, tile.end_row);
        prefetch_whole_scales<TILE_COLUMNS>(call.b.scaling, tile.batch, tile.column,
                                            tile.end_column);
        storer.prefetch(tile);
        bool is_extreme = multiplier.multiply(call, tile, released);
        if (!is_extreme && (has_whole_scales(call.a.scaling) || has_whole_scales(call.b.scaling) ||
                            call.alpha_power != 1)) {
            is_extreme = !scale_boxes<ROWS>(call, tile, first_row);
        }
        if (is_extreme) {
            scale_extreme_boxes<ROWS>(call, tile, first_row);
        }
        storer.store_tile(tile);
    }

  private:
    const tg_cuda_arguments &call;
    const uint32_t first_row; // The warp's, in a tile.
    MainLoop multiplier;
    Storer<ROWS, WARPS> storer;
};
