// From a warp's accumulators to D. The warp lays them out as boxes in its own part of the staging
// area, and leaves those to TMA. So warps never wait for each other, and the stores drain while the
// next tile is multiplied.
#pragma once

#include "cuda/kernels/epilogue/subtiles.cuh"
#include "cuda/kernels/sm90/box.cuh"

// For one of WARPS warps, whose warpgroups each hold ROWS rows of a tile.
template <uint32_t ROWS, uint32_t WARPS> class Storer
{
  public:
    // `staging` is the warp's part of the staging area, and `first_row` its own in a tile.
    TG_DEVICE Storer(const tg_tma_arguments &arguments, uint32_t staging, uint32_t first_row)
        : arguments(arguments), call(arguments.call), first_row(first_row), staging(staging)
    {
    }

    // Has what the epilogue reads fetched while the tile is multiplied.
    TG_DEVICE void prefetch(const Tile &tile)
    {
        if (HOLDS_BIAS && arguments.epilogue == TG_EPILOGUE_LINEAR) {
            linear.load_bias(call, tile.column, Lane{});
        } else if (arguments.epilogue != TG_EPILOGUE_NONE) {
            prefetch_addends(tile);
        }
        __syncwarp();
    }

    // Takes as many rounds as the staging area needs. When it holds a whole tile, the only wait is
    // for the last tile's stores, which are long done.
    TG_DEVICE void store_tile(const Tile &tile)
    {
        const Lane lane = Lane::for_epilogue();
        const bool tma_stores_all = !threads_store_any(tile);
        const uint32_t capacity =
            arguments.stored_columns > 0 ? arguments.staging_bytes / WARPS / box_bytes() : BOXES;
#pragma unroll 1
        for (uint32_t first = 0; first < BOXES; first += capacity) {
            const Round round{first, min(first + capacity, BOXES)};
            ptx::tma::wait_until_stores_are_read();
            __syncwarp();
            if (tma_stores_all && arguments.epilogue == TG_EPILOGUE_NONE) {
                stage_accumulators(round, lane, [](Box &, uint32_t) {});
            } else if (tma_stores_all && arguments.epilogue == TG_EPILOGUE_LINEAR) {
                if (!HOLDS_BIAS) {
                    linear.load_bias(call, tile.column, lane);
                }
                stage_accumulators(round, lane, [&](Box &box, uint32_t index) {
                    linear.finish(call, box, lane, index % BOXES_ACROSS);
                });
            } else {
                finish_boxes(tile, round, lane);
            }
            ptx::tma::publish_shared_writes();
            __syncwarp();
            if (ptx::is_elected()) {
                start_stores(tile, round);
            }
            __syncwarp();
        }
    }

  private:
    static constexpr uint32_t BOXES = ROWS / TG_WGMMA_ROWS * BOXES_ACROSS;
    // Whether there are registers for the bias while a tile is multiplied.
    static constexpr bool HOLDS_BIAS = !PROMOTES || TILE_COLUMNS < TG_MOST_PROMOTED_COLUMNS;

    // The boxes that are in the staging area together.
    struct Round {
        uint32_t first, end;
    };

    TG_DEVICE void prefetch_addends(const Tile &tile) const
    {
        const uint32_t column = tile.column + ptx::lane() * BOXES_ACROSS;
        if (call.bias.type != TG_TYPE_NONE && call.bias.column_stride == 1 && column < call.n) {
            const uint64_t bytes = is_16_bit(call.bias.type) ? sizeof(uint16_t) : sizeof(float);
            ptx::prefetch_into_l1(call.bias.address + column * bytes);
        }
        if (call.c.type != TG_TYPE_NONE && call.c.column_stride == 1) {
#pragma unroll 1
            for (uint32_t down = 0; down < ROWS; down += TG_WGMMA_ROWS) {
                prefetch_c<TG_STORE_ROWS, TILE_COLUMNS>(call, tile, tile.row + first_row + down,
                                                        tile.column);
            }
        }
    }

    // TMA drops the rows of a box that are past the end of D, but not those of the next group.
    TG_DEVICE bool straddles_groups(const Tile &tile, uint32_t row) const
    {
        return row < tile.end_row && tile.end_row < min(row + TG_STORE_ROWS, call.m);
    }

    TG_DEVICE bool tma_stores(const Tile &tile, ptx::tma::Coordinates box) const
    {
        return box.inner < arguments.stored_columns && box.outer < tile.end_row &&
               !straddles_groups(tile, box.outer);
    }

    TG_DEVICE bool threads_store_any(const Tile &tile) const
    {
        bool any = min(tile.column + TILE_COLUMNS, call.n) > arguments.stored_columns;
#pragma unroll
        for (uint32_t down = 0; down < ROWS; down += TG_WGMMA_ROWS) {
            any |= straddles_groups(tile, tile.row + first_row + down);
        }
        return any;
    }

    TG_DEVICE uint32_t box_bytes() const
    {
        return is_16_bit(call.d.type) ? TG_LARGEST_STORE_BYTES / 2 : TG_LARGEST_STORE_BYTES;
    }

    TG_DEVICE uint32_t slot(Round round, uint32_t index) const
    {
        return staging + (index - round.first) * box_bytes();
    }

    TG_DEVICE ptx::tma::Coordinates corner(const Tile &tile, uint32_t index) const
    {
        return {tile.column + index % BOXES_ACROSS * TG_STORE_COLUMNS,
                tile.row + first_row + index / BOXES_ACROSS * TG_WGMMA_ROWS, tile.layer};
    }

    // Straight-line code, for a tile that TMA stores all of.
    template <typename Finish>
    TG_DEVICE void stage_accumulators(Round round, Lane lane, Finish finish) const
    {
        with_float_type(call.d.type, [&](auto type) {
            for_each_constant<BOXES>([&](auto index) {
                if (index >= round.first && index < round.end) {
                    Box box;
                    read_box<index>(box);
                    finish(box, index);
                    stage_box<type>(box, lane, slot(round, index));
                }
            });
        });
    }

    TG_DEVICE void finish_boxes(const Tile &tile, Round round, Lane lane) const
    {
#pragma unroll 1
        for (uint32_t index = round.first; index < round.end; index++) {
            const auto [column, row, layer] = corner(tile, index);
            if (row >= tile.end_row || column >= tile.end_column) {
                continue;
            }
            Box box{layer, row + lane.row(), column + lane.column(), tile.end_row, tile.end_column};
            with_constant<BOXES>(index, [&](auto known) { read_box<known>(box); });
            finish(call, box);
            if (tma_stores(tile, {column, row})) {
                __syncwarp(); // Lanes part ways where C or the bias ends.
                with_float_type(call.d.type,
                                [&](auto type) { stage_box<type>(box, lane, slot(round, index)); });
            } else {
                store(call, box);
            }
        }
    }

    TG_DEVICE void start_stores(const Tile &tile, Round round) const
    {
        const uint64_t policy = ptx::tma::l2_policy(arguments.d_is_streamed);
        if (round.end - round.first == BOXES && tma_stores(tile, corner(tile, BOXES - 1))) {
#pragma unroll
            for (uint32_t index = 0; index < BOXES; index++) {
                ptx::tma::store(arguments.d, corner(tile, index), slot({0, BOXES}, index), policy);
            }
        } else {
#pragma unroll 1
            for (uint32_t index = round.first; index < round.end; index++) {
                const ptx::tma::Coordinates at = corner(tile, index);
                if (tma_stores(tile, at)) {
                    ptx::tma::store(arguments.d, at, slot(round, index), policy);
                }
            }
        }
        ptx::tma::end_store_group();
    }

    const tg_tma_arguments &arguments;
    const tg_cuda_arguments &call;
    const uint32_t first_row, staging;
    LinearEpilogue linear;
};
