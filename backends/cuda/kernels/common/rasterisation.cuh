// Rasterisation: which tile an item of work is.
#pragma once

#include "cuda/kernels/ptx/basics.cuh"

struct Tile {
    uint32_t row, column;         // Of its first element. In a cluster, it may lie past the ends.
    uint32_t end_row, end_column; // Of D, or of the tile's group. Nothing past them is its own.
    uint32_t batch;               // Of A and B and their scales: the batch, or the group.
    uint32_t layer;               // Of C and D: the batch, or the batch's split of K.
    uint32_t first_k, depth;      // The depth is 0 when K has run out before this split.
    bool is_empty;                // No group has the slot, so its whole cluster has nothing to do.
    bool is_partial;              // Stream-K leaves its sums in the workspace, as tile `layer`.
};

// What a slot holds: lines of one group, from `first` on. It is empty unless that is below `end`.
struct Slot {
    uint32_t group, first, end;
};

// The bisection of tg_row_slots. `lines` is how many the groups share.
TG_DEVICE Slot find_slot(const tg_cuda_groups &groups, uint32_t lines, uint32_t slot)
{
    uint32_t low = 0, high = groups.count, start = 0, end = lines;
    const auto clamped_offset = [&](uint32_t group) {
        const int32_t offset = ptx::global<int32_t>(groups.offsets + group * sizeof(int32_t));
        return uint32_t(min(max(offset, int32_t(start)), int32_t(end)));
    };
    const auto first_slot = [&](uint32_t group, uint32_t offset) {
        return groups.by_line ? offset : tg_divide(offset, groups.slot_lines).quotient + group;
    };
    start = clamped_offset(low);
    end = clamped_offset(high);
#pragma unroll 1
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2, offset = clamped_offset(middle);
        if (first_slot(middle, offset) <= slot) {
            low = middle;
            start = offset;
        } else {
            high = middle;
            end = offset;
        }
    }
    if (groups.by_line) {
        const bool starts_tile =
            slot >= start && tg_divide(slot - start, groups.slot_lines).remainder == 0;
        return {low, starts_tile ? slot : end, end};
    }
    const uint32_t first = first_slot(low, start);
    return {low, slot < first ? end : start + (slot - first) * groups.slot_lines.value, end};
}

// Items walk down a raster group's rows before moving right, and every other raster group runs
// right to left, so that blocks which run together, or one after another, find both inputs in L2.
//
// The kernel before may have written the groups' offsets, so a grouped product waits for it here.
TG_DEVICE Tile locate_tile(const tg_cuda_arguments &call, uint32_t rows, uint32_t columns,
                           uint32_t item, uint32_t row_in_cluster, uint32_t column_in_cluster,
                           uint32_t part_in_cluster = 0)
{
    const tg_cuda_grid &grid = call.grid;
    const auto [layer, in_layer] = tg_divide(item, grid.layer_items);
    const auto [raster_group, in_raster_group] = tg_divide(in_layer, grid.raster_items);
    const uint32_t top = raster_group * grid.raster_rows.value;
    const bool is_last = grid.rows - top <= grid.raster_rows.value;
    const auto [across, down] =
        tg_divide(in_raster_group, is_last ? grid.last_raster_rows : grid.raster_rows);
    const uint32_t column = raster_group % 2 == 0 ? across : grid.columns - 1 - across;

    const auto [batch, split] = tg_divide(layer, grid.splits);
    const uint64_t skipped = uint64_t(split + part_in_cluster) * grid.split_depth;
    const uint32_t first_k = skipped < call.k ? uint32_t(skipped) : call.k;
    Tile tile{.row = (top + down) * grid.cluster_rows * rows,
              .column = column * grid.cluster_columns * columns,
              .end_row = call.m,
              .end_column = call.n,
              .batch = batch,
              .layer = layer,
              .first_k = first_k,
              .depth = min(grid.split_depth, call.k - first_k)};
    if (call.groups.count > 0) {
        ptx::await_previous_kernel();
        const bool are_columns = call.groups.are_columns;
        const Slot slot = find_slot(call.groups, are_columns ? call.n : call.m,
                                    are_columns ? column : top + down);
        if (are_columns) {
            tile.column = slot.first;
            tile.end_column = slot.end;
        } else {
            tile.row = slot.first;
            tile.end_row = slot.end;
        }
        tile.batch = slot.group;
        tile.is_empty = slot.first >= slot.end;
    }
    tile.row += row_in_cluster * rows;
    tile.column += column_in_cluster * columns;
    return tile;
}

// For a kernel that has no clusters.
template <uint32_t ROWS, uint32_t COLUMNS>
TG_DEVICE Tile locate_tile(const tg_cuda_arguments &call, uint32_t item)
{
    return locate_tile(call, ROWS, COLUMNS, item, 0, 0);
}

// Groups share C and D, which then have no batch stride, but each may have a bias.
TG_DEVICE uint32_t epilogue_layer(const tg_cuda_arguments &call, const Tile &tile)
{
    return call.groups.count > 0 ? tile.batch : tile.layer;
}
