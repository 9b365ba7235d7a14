// From a warp's accumulators to D. The warp lays them out as boxes in its own part of the staging
// area, and leaves those to TMA. So warps never wait for each other, and the stores drain while the
// next tile is multiplied.
#pragma once

#include "cuda/kernels/epilogue/subtiles.cuh"
#include "cuda/kernels/sm90/linear_epilogue.cuh"

// For a warp whose warpgroup holds ROWS rows of a tile. IS_TIGHT says that it has few registers
// to spare, and none for the bias while a tile is multiplied.
template <uint32_t ROWS, bool IS_TIGHT> class Storer
{
    using Boxes = WarpBoxes<ROWS>;

  public:
    // `first_row` is the warp's own in a tile.
    TG_DEVICE Storer(const tg_tma_arguments &arguments, uint32_t warp, uint32_t first_row)
        : arguments(arguments), call(arguments.call), stores(arguments.stores),
          first_row(first_row), staging(Header::start() + stores.staging + warp * stores.warp_bytes)
    {
    }

    TG_DEVICE void prefetch(const Tile &tile)
    {
        if (stores.epilogue == TG_EPILOGUE_NONE || __any_sync(ptx::ALL_LANES, tile.is_partial)) {
            return;
        }
        if (!IS_TIGHT && stores.epilogue != TG_EPILOGUE_ANY) {
            linear.load_bias(arguments, tile, first_row, Lane::afresh());
        } else {
            prefetch_addends(tile);
        }
        __syncwarp();
    }

    // Takes as many rounds as the staging area needs. When it holds a whole tile, the only wait is
    // for the last tile's stores, which are long done.
    TG_DEVICE void store(const Tile &tile, const Boxes &boxes)
    {
        if (stores.epilogue == TG_EPILOGUE_LINEAR || stores.epilogue == TG_EPILOGUE_ACTIVATED) {
            if (IS_TIGHT) {
                linear.load_bias(arguments, tile, first_row, boxes.lane);
            }
            linear.apply(arguments, boxes.lane);
        }
        const uint32_t by_tma =
            boxes.wanted & __ballot_sync(ptx::ALL_LANES, tma_stores(tile, corner(tile, boxes)));
        finish_boxes(tile, boxes, by_tma);
#pragma unroll 1
        for (uint32_t left = by_tma; left != 0;) {
            const uint32_t first = __ffs(left) - 1;
            const Round round = {left & ptx::bit_range(first, stores.round_boxes),
                                 staging - first * stores.box_bytes};
            left &= ~round.boxes;
            ptx::tma::wait_until_stores_are_read();
            __syncwarp();
            stage_accumulators(round);
            ptx::tma::publish_shared_writes();
            __syncwarp();
            start_stores(tile, boxes, round);
        }
    }

  private:
    // The boxes that are in the staging area together, and where box 0 would lie.
    struct Round {
        uint32_t boxes, origin;
    };

    TG_DEVICE bool is_swapped() const
    {
        return DEQUANTISES || arguments.is_swapped;
    }

    // Beside weights, TMA stores no other D.
    TG_DEVICE bool is_transposed() const
    {
        return DEQUANTISES || stores.is_transposed;
    }

    TG_DEVICE void prefetch_addends(const Tile &tile) const
    {
        constexpr uint32_t STEP = 8; // Lines. A warp's lanes then cover any tile.
        const bool by_row = stores.bias_is_by_row;
        const uint32_t line = (by_row ? tile.row : tile.column) + ptx::lane() * STEP;
        if (call.bias.type != TG_TYPE_NONE && line < (by_row ? call.m : call.n)) {
            const uint64_t bytes = is_16_bit(call.bias.type) ? sizeof(uint16_t) : sizeof(float);
            ptx::prefetch_into_l1(call.bias.address + line * bytes);
        }
        if (stores.epilogue == TG_EPILOGUE_ANY && !is_transposed()) {
#pragma unroll 1
            for (uint32_t down = 0; down < ROWS; down += TG_WGMMA_ROWS) {
                prefetch_epilogue<TG_WARP_ROWS, TILE_COLUMNS>(
                    call, tile, tile.row + first_row + down, tile.column);
            }
        }
    }

    // In D, of this lane's box.
    TG_DEVICE ptx::tma::Coordinates corner(const Tile &tile, const Boxes &boxes) const
    {
        return {is_transposed() ? boxes.row : boxes.column,
                is_transposed() ? boxes.column : boxes.row, tile.layer};
    }

    // TMA drops the rows of a box that are past the end of D, but not those of the next group.
    TG_DEVICE bool tma_stores(const Tile &tile, ptx::tma::Coordinates box) const
    {
        const uint32_t bottom = box.outer + (is_transposed() ? BOX_COLUMNS : TG_WARP_ROWS);
        const uint32_t end = is_transposed() ? tile.end_column : tile.end_row;
        return (box.inner < stores.columns) &
               (min(bottom, is_transposed() ? call.n : call.m) <= end);
    }

    TG_DEVICE void stage_accumulators(Round round) const
    {
        with_float_type(call.d.type, [&](auto type) {
            with_constant<2, DEQUANTISES>(is_transposed(), [&](auto transposes) {
                stage_accumulators<decltype(type){}, transposes != 0>(round);
            });
        });
    }

    template <tg_type TYPE, bool TRANSPOSED> TG_DEVICE static void stage_accumulators(Round round)
    {
        const BoxWriter<TYPE, TRANSPOSED> writer(round.origin, Lane::afresh());
        for_each_constant<Boxes::COUNT>([&](auto index) {
            if (has_bit(round.boxes, index)) {
                Box box;
                read_box<index>(box);
                writer.write(box, index);
            }
        });
    }

    // Where each lane starts the store of its own box, they take turns. One alone is quicker.
    TG_DEVICE void start_stores(const Tile &tile, const Boxes &boxes, Round round) const
    {
        const uint64_t policy = ptx::tma::l2_policy(stores.is_streamed);
        ptx::tma::Coordinates at = corner(tile, boxes);
        if (ROWS == TG_WGMMA_ROWS && round.boxes == (1U << BOXES_ACROSS) - 1) {
            at = {ptx::uniform(at.inner), ptx::uniform(at.outer), ptx::uniform(at.batch)};
            if (ptx::is_elected()) {
#pragma unroll
                for (uint32_t index = 0; index < BOXES_ACROSS; index++) {
                    ptx::tma::store(arguments.d, at, round.origin + index * stores.box_bytes,
                                    policy);
                    at.inner += is_transposed() ? 0 : BOX_COLUMNS;
                    at.outer += is_transposed() ? BOX_COLUMNS : 0;
                }
            }
        } else if (has_bit(round.boxes, boxes.lane.index)) {
            ptx::tma::store(arguments.d, at, round.origin + boxes.lane.index * stores.box_bytes,
                            policy);
        }
        __syncwarp();
        ptx::tma::end_store_group();
    }

    // All that has no straight line of code: the rest of the epilogue, and the stores that TMA
    // cannot do.
    TG_DEVICE void finish_boxes(const Tile &tile, const Boxes &boxes, uint32_t by_tma) const
    {
        using Piece = Fragment<tg_even_share(BOX_COLUMNS, IS_TIGHT ? TG_WARP_ROWS : BOX_COLUMNS)>;
        constexpr uint32_t PIECES = Box::COUNT / Piece::COUNT;
        const bool is_finished = stores.epilogue <= TG_EPILOGUE_LINEAR;
        float row_sums[Piece::ROWS] = {};
#pragma unroll 1
        for (uint32_t left = boxes.wanted & ~(is_finished ? by_tma : 0), part = 0; left != 0;) {
            const uint32_t box = __ffs(left) - 1, index = box * PIECES + part;
            const Lane lane = Lane::afresh();
            Piece piece{epilogue_layer(call, tile),
                        tile.row + first_row + box / BOXES_ACROSS * TG_WGMMA_ROWS + lane.row(),
                        tile.column + index % (BOXES_ACROSS * PIECES) * (BOX_COLUMNS / PIECES) +
                            lane.column(),
                        tile.end_row, tile.end_column};
            with_constant<Boxes::COUNT * PIECES>(index,
                                                 [&](auto known) { read_box<known>(piece); });
            if (stores.epilogue == TG_EPILOGUE_ANY) {
                read_matrices<IS_NEURAL>(call, piece);
                if (IS_NEURAL && keeps_pre_activation(call)) {
                    round_and_store(call.pre_activation, piece);
                }
                __syncwarp(); // Lanes part ways where a matrix ends.
            }
            if (!is_finished && !(IS_NEURAL && takes_gradient(call))) {
                activate_patch(call, piece, is_swapped());
                __syncwarp();
            }
            if (IS_NEURAL && sums_columns(call)) {
                sum_rows(piece, row_sums);
            }
            if (has_bit(by_tma, box)) {
                with_constant<Boxes::COUNT * PIECES>(index,
                                                     [&](auto known) { write_box<known>(piece); });
            } else if (call.is_gated && is_swapped()) {
                store_gated_rows(call, piece);
                __syncwarp();
            } else {
                ::store(call, call.d, piece);
                __syncwarp();
            }
            part = (part + 1) % PIECES;
            left &= part == 0 ? left - 1 : left;
        }
    }

    // A kernel with a bias gradient is swapped, so that each column of D is a row that one warp has
    // all of. It adds the pieces from left to right, and leaves the sums after a row's last.
    template <typename P> TG_DEVICE void sum_rows(const P &piece, float (&sums)[P::ROWS]) const
    {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            sums[i / P::RUN % P::ROWS] +=
                piece.column + P::right(i) < piece.end_column ? piece.real(i) : 0;
        }
        constexpr uint32_t WIDTH = P::RUNS * P::RUN * FRAGMENT_ROW_LANES;
        const uint32_t next = (piece.column / WIDTH + 1) * WIDTH;
        if (next % TILE_COLUMNS != 0 && next < piece.end_column) {
            return;
        }
#pragma unroll
        for (uint32_t i = 0; i < P::ROWS; i++) {
            for (uint32_t lanes = 1; lanes < FRAGMENT_ROW_LANES; lanes *= 2) {
                sums[i] += __shfl_xor_sync(ptx::ALL_LANES, sums[i], lanes);
            }
            const uint32_t row = piece.row + P::down(i * P::RUN);
            if (piece.column % WIDTH == 0 && piece.is_inside(i * P::RUN)) {
                column_sum(call.column_sums, piece.layer, piece.column / TILE_COLUMNS, row) =
                    sums[i];
            }
            sums[i] = 0;
        }
        __syncwarp();
    }

    const tg_tma_arguments &arguments;
    const tg_cuda_arguments &call;
    const tg_tma_stores &stores;
    const uint32_t first_row, staging;
    LinearEpilogue<ROWS> linear;
};
