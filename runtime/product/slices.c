#include "product/slices.h"

#include "product/convolution.h"

#include <string.h>

/* TG_FAST_ALIGNMENT lines of any type come to a whole number of vectors. */
uint32_t tg_slice_grain(const tg_launch *launch, tg_axis axis, uint32_t cluster)
{
    if (axis == TG_AXIS_M &&
        (launch->product->group_count > 0 || tg_sums_columns(launch->product))) {
        return TG_MAX(launch->m, 1);
    }
    if (axis == TG_AXIS_N && tg_is_network(launch->product)) {
        return launch->n;
    }
    uint32_t lines = TG_FAST_ALIGNMENT;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        lines = TG_MAX(lines, launch->product->formats[operand].block[axis]);
    }
    return cluster / (uint32_t)tg_greatest_common_divisor(cluster, lines) * lines;
}

bool tg_next_slice(const tg_launch *launch, const uint32_t most[TG_AXIS_COUNT], tg_slice *slice)
{
    bool found = slice->size[TG_AXIS_N] == 0;
    for (tg_axis axis = 0; axis < TG_AXIS_COUNT; axis++) {
        if (!found) { /* As an odometer turns. */
            slice->start[axis] += slice->size[axis];
            found = slice->start[axis] < launch->sizes[axis];
            slice->start[axis] = found ? slice->start[axis] : 0;
        }
        const uint32_t left = launch->sizes[axis] - slice->start[axis];
        slice->size[axis] = most[axis] != 0 ? TG_MIN(most[axis], left) : left;
    }
    return found;
}

tg_launch tg_launch_slice(const tg_launch *launch, const tg_slice *slice)
{
    if (memcmp(launch->sizes, slice->size, sizeof slice->size) == 0) {
        return *launch;
    }
    tg_launch part = *launch;
    memcpy(part.sizes, slice->size, sizeof part.sizes);
    part.first_row += slice->start[TG_AXIS_M];
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_format *format = &launch->product->formats[operand];
        tg_placement *place = &part.placements[operand];
        if (place->address == 0) {
            continue;
        }
        const uint64_t line =
            tg_holds_images(launch->product, operand)
                ? 0
                : tg_element_at(format, format->outer, slice->start[format->outer]);
        const uint64_t element = tg_element_at(format, format->inner, slice->start[format->inner]);
        place->address += tg_bytes_of(format, (line * place->leading_dimension) + element);
        for (size_t level = 0; level < TG_BATCH_LEVELS; level++) {
            place->address += slice->start[TG_AXIS_BATCH + level] * place->batch_strides[level];
        }
    }
    if (launch->product->routing.choices > 0) {
        const uint32_t column =
            tg_element_at(&launch->product->d, TG_AXIS_N, slice->start[TG_AXIS_N]);
        part.routes.d.address += (uint64_t)column * tg_type_bytes(launch->product->routing.d_type);
    }
    return part;
}

uint64_t tg_workspace_bytes(uint32_t split_k, int64_t m, int64_t n, int64_t batch_count)
{
    if (split_k == 1) {
        return 0;
    }
    return tg_saturating_multiply((uint64_t)m * (uint64_t)n,
                                  (uint64_t)batch_count * split_k * TG_SUM_BYTES);
}

uint64_t tg_split_depth(const tg_product *product, int64_t k, uint32_t tile_k, uint32_t split_k)
{
    uint32_t unit = tile_k;
    const bool has_records = product->b_scales.type == TG_TYPE_S8_F16;
    const uint32_t block = has_records ? TG_SUPERBLOCK : tg_scale_depth(product);
    while (split_k > 1 && block != TG_WHOLE && unit % block != 0) {
        unit *= 2;
    }
    return (uint64_t)tg_tiles_over(tg_tiles_over((uint64_t)TG_MAX(k, 1), unit), split_k) * unit;
}

uint32_t tg_least_split(const tg_product *product, uint32_t tile_k)
{
    enum { HALVES = 2 };
    if (!tg_has_long_sums(product) || tg_has_scales(product)) {
        return HALVES;
    }
    const uint32_t steps_in_part = (uint32_t)tg_unwrapped_depth(product) / tile_k;
    return steps_in_part > 0
               ? tg_tiles_over(tg_tiles_over((uint64_t)product->k, tile_k), steps_in_part)
               : UINT32_MAX;
}
