// From a warp's sums to D. The warp lays them out as boxes in its own part of the staging area, and
// leaves those to TMA. So warps never wait for each other, and the stores drain while the next tile
// is multiplied.
#pragma once

#include "cuda/kernels/tile_order.cuh"
#include "cuda/kernels/tma_box.cuh"

// For one of WARPS warps, whose warpgroups each hold ROWS rows of a tile.
template <uint32_t ROWS, uint32_t WARPS> class Storer
{
  public:
    TG_DEVICE Storer(const tg_tma_arguments &arguments, uint32_t staging, uint32_t warp)
        : arguments(arguments), call(arguments.call),
          first_row(warp / TG_WARPGROUP_WARPS * ROWS + warp % TG_WARPGROUP_WARPS * TG_STORE_ROWS),
          staging(staging + warp * (arguments.staging_bytes / WARPS))
    {
    }

    // Has what the epilogue reads fetched while the tile is multiplied.
    TG_DEVICE void prefetch(const Tile &tile)
    {
        if (arguments.epilogue == TG_EPILOGUE_LINEAR) {
            linear.load_bias(call, tile.column);
        } else if (arguments.epilogue == TG_EPILOGUE_ANY) {
            prefetch_lines(tile);
        }
        __syncwarp();
    }

    // Takes as many rounds as the staging area needs. When it holds a whole tile, the only wait is
    // for the last tile's stores, which are long done.
    TG_DEVICE void store_tile(const Tile &tile) const
    {
        const bool tma_stores_all =
            min(tile.column + TILE_COLUMNS, call.n) <= arguments.stored_columns;
        const uint32_t capacity =
            arguments.stored_columns > 0 ? arguments.staging_bytes / WARPS / box_bytes() : BOXES;
#pragma unroll 1
        for (uint32_t first = 0; first < BOXES; first += capacity) {
            const Round round{first, min(first + capacity, BOXES)};
            ptx::tma::wait_until_stores_are_read();
            __syncwarp();
            if (tma_stores_all && arguments.epilogue == TG_EPILOGUE_NONE) {
                stage_sums(round, [](Box &, uint32_t) {});
            } else if (tma_stores_all && arguments.epilogue == TG_EPILOGUE_LINEAR) {
                stage_sums(round, [&](Box &box, uint32_t index) {
                    linear.finish(call, box, index % BOXES_ACROSS);
                });
            } else {
                finish_boxes(tile, round);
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

    // The boxes that are in the staging area together.
    struct Round {
        uint32_t first, end;
    };

    TG_DEVICE void prefetch_lines(const Tile &tile) const
    {
        for_each_line(call.bias, tile, 0, ptx::lane(), TG_WARP_THREADS, ptx::prefetch_into_l1);
        constexpr uint32_t LANES_IN_A_ROW = TG_WARP_THREADS / TG_STORE_ROWS;
#pragma unroll
        for (uint32_t down = 0; down < ROWS; down += TG_WGMMA_ROWS) {
            const uint32_t row = tile.row + first_row + down + ptx::lane() / LANES_IN_A_ROW;
            for_each_line(call.c, tile, row, ptx::lane() % LANES_IN_A_ROW, LANES_IN_A_ROW,
                          ptx::prefetch_into_l2);
        }
    }

    // Visits an address in every `step`th cache line, from the `first`, of one of the tile's rows.
    template <typename Visit>
    TG_DEVICE void for_each_line(const tg_cuda_matrix &matrix, const Tile &tile, uint32_t row,
                                 uint32_t first, uint32_t step, Visit visit) const
    {
        constexpr uint32_t LINE_BYTES = 128;
        if (matrix.type == TG_TYPE_NONE || matrix.column_stride != 1 || row >= call.m) {
            return;
        }
        const uint32_t bytes = is_16_bit(matrix.type) ? sizeof(uint16_t) : sizeof(float);
        const uint32_t line = LINE_BYTES / bytes;
        const uint32_t end = min(tile.column + TILE_COLUMNS, call.n);
#pragma unroll 1
        for (uint32_t column = tile.column + first * line; column < end; column += step * line) {
            visit(matrix.address + tile.layer * matrix.batch_stride +
                  (uint64_t(row) * matrix.row_stride + column) * bytes);
        }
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
    template <typename Finish> TG_DEVICE void stage_sums(Round round, Finish finish) const
    {
        with_staged_type(call.d.type, [&](auto type) {
            for_each_constant<BOXES>([&](auto index) {
                if (index >= round.first && index < round.end) {
                    Box box;
                    read_box<index>(box);
                    finish(box, index);
                    stage_box<type>(box, slot(round, index));
                }
            });
        });
    }

    TG_DEVICE void finish_boxes(const Tile &tile, Round round) const
    {
#pragma unroll 1
        for (uint32_t index = round.first; index < round.end; index++) {
            const auto [column, row, layer] = corner(tile, index);
            if (row >= call.m || column >= call.n) {
                continue;
            }
            Box box{layer, row + lane_row(), column + lane_column(), call.m, call.n};
            with_constant<BOXES>(index, [&](auto known) { read_box<known>(box); });
            finish(call, box);
            if (column < arguments.stored_columns) {
                __syncwarp(); // Lanes part ways where C or the bias ends.
                with_staged_type(call.d.type,
                                 [&](auto type) { stage_box<type>(box, slot(round, index)); });
            } else {
                store(call, box);
            }
        }
    }

    TG_DEVICE void start_stores(const Tile &tile, Round round) const
    {
        const uint64_t policy = ptx::tma::l2_policy(arguments.d_is_streamed);
        const ptx::tma::Coordinates last = corner(tile, BOXES - 1);
        if (round.end - round.first == BOXES && last.outer < call.m &&
            last.inner < arguments.stored_columns) {
#pragma unroll
            for (uint32_t index = 0; index < BOXES; index++) {
                ptx::tma::store(arguments.d, corner(tile, index), slot({0, BOXES}, index), policy);
            }
        } else {
#pragma unroll 1
            for (uint32_t index = round.first; index < round.end; index++) {
                const ptx::tma::Coordinates at = corner(tile, index);
                if (at.outer < call.m && at.inner < arguments.stored_columns) {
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
