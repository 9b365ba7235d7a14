// Which tile of D a workgroup computes.

struct Tile {
    uint row, column; // Of its first element in D.
    uint row_end;     // Of D, or of its group. A workgroup whose row is not below it has no tile.
    uint k_begin, k_end; // Its share of K, which is empty if there are more splits than steps.
    uint batch, group;
};

layout(constant_id = TG_ID_RASTER_GROUP_ROWS) const uint RASTER_GROUP_ROWS = 8;

// Rasterisation. Workgroups start roughly in order. Walking down a raster group, a few rows of
// tiles, before moving right lets those that run together share lines of both inputs in the cache.
// Gives a row and a column of them.
uvec2 place_in_grid()
{
    const uint top = gl_WorkGroupID.y / RASTER_GROUP_ROWS * RASTER_GROUP_ROWS;
    const uint height = min(RASTER_GROUP_ROWS, gl_NumWorkGroups.y - top);
    const uint index = (gl_WorkGroupID.y - top) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    return uvec2(top + index % height, index / height);
}

uint group_offset(const uint group, const uint least, const uint most)
{
    const uint offset =
        load_input(add(address_of(GROUP_OFFSETS), group * WORD_BYTES), WORD_BYTES).x;
    return uint(clamp(int(offset), int(least), int(most)));
}

// The bisection that tg_row_slots describes. With fewer rows than that has slots, each row is a
// slot.
Tile locate_in_groups(const uint slot, const uint column)
{
    const bool by_row = call.m < call.m / TILE_M + call.group_count;
    uint group = 0;
    uint beyond = call.group_count;
    uint begin = group_offset(group, 0, call.m);
    uint end = group_offset(beyond, begin, call.m);
    while (beyond - group > 1) {
        const uint middle = (group + beyond) / 2;
        const uint offset = group_offset(middle, begin, end);
        if ((by_row ? offset : offset / TILE_M + middle) <= slot) {
            group = middle;
            begin = offset;
        } else {
            beyond = middle;
            end = offset;
        }
    }
    own_group = group;
    if (by_row) {
        const bool starts_tile = slot >= begin && (slot - begin) % TILE_M == 0;
        return Tile(starts_tile ? slot : end, column, end, 0, call.k, 0, group);
    }
    // A slot before the first group's wraps, and so is past the end too.
    const uint tiles_above = min(slot - (begin / TILE_M + group), (end - begin) / TILE_M + 1);
    return Tile(begin + tiles_above * TILE_M, column, end, 0, call.k, 0, group);
}

Tile locate_tile()
{
    const uvec2 place = place_in_grid();
    if (GROUPED) {
        return locate_in_groups(call.first_row_slot + place.x, place.y * TILE_N);
    }
    const uvec2 before = multiply(gl_WorkGroupID.z % call.split_count, call.split_depth);
    const uint k_begin = before.y == 0 ? min(before.x, call.k) : call.k;
    return Tile(place.x * TILE_M, place.y * TILE_N, call.m, k_begin,
                k_begin + min(call.split_depth, call.k - k_begin),
                gl_WorkGroupID.z / call.split_count, 0);
}

bool is_idle(const Tile tile)
{
    return GROUPED && tile.row >= tile.row_end;
}

bool is_interior(const Tile tile)
{
    return tile.row_end - tile.row >= TILE_M && call.n - tile.column >= TILE_N;
}
