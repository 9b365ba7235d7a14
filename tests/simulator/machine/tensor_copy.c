/* The Tensor Memory Accelerator's walk over a tensor, in its tiled and im2col modes. */
#include "machine/copy.h"
#include "machine/tensor_map.h"

#include <string.h>

enum { NAN_FILL = 0x7FF7 };

typedef struct walk {
    copy *copy;
    tensor_map map;
    int64_t start[MOST_DIMENSIONS];
    uint32_t shared_address; /* Of the next piece, before the swizzle. */
} walk;

/* Adds the box's innermost run of elements from `position`, which is at a multiple of 16 bytes. */
static void add_row(walk *k, const int64_t position[MOST_DIMENSIONS])
{
    const tensor_map *map = &k->map;
    uint64_t row = map->address;
    bool is_inside = true;
    for (int i = 1; i < map->rank; i++) {
        is_inside &= position[i] >= 0 && position[i] <= map->last[i];
        row += (uint64_t)position[i] * map->strides[i];
    }
    const int64_t end = ((int64_t)map->last[0] + 1) * map->element_bytes;
    for (int done = 0; done < map->box[0] * map->element_bytes; done += GRANULE) {
        const int64_t offset = position[0] * map->element_bytes + done;
        unsigned size = is_inside && offset >= 0 && offset < end ? GRANULE : 0;
        /* A store is clipped only between pieces, so it overruns a ragged row. */
        if (size > 0 && end - offset < GRANULE && k->copy->kind == ACCESS_BULK_LOAD) {
            size = (unsigned)(end - offset);
        }
        copy_add_piece(k->copy, swizzled(k->shared_address, map->swizzle_span), GRANULE,
                       row + (uint64_t)offset, size);
        k->shared_address += GRANULE;
    }
}

static void walk_tile(walk *k)
{
    int64_t position[MOST_DIMENSIONS];
    memcpy(position, k->start, sizeof position);
    for (int carried = 0; carried < k->map.rank;) {
        add_row(k, position);
        for (carried = 1; carried < k->map.rank; carried++) {
            position[carried] += k->map.steps[carried];
            if (position[carried] < k->start[carried] + k->map.box[carried]) {
                break;
            }
            position[carried] = k->start[carried];
        }
    }
}

/* The filter's base steps through the bounding box, and each pixel read is the base plus the tap.
 */
static void walk_pixels(walk *k)
{
    const site at = k->copy->by;
    const tensor_map *map = &k->map;
    const int spatial = map->rank - 2;
    int64_t tap[MOST_DIMENSIONS] = {0};
    if (at.in->has[MOD_IM2COL]) {
        require_terms(at, 3, (unsigned)spatial);
    }
    for (int i = 1; i <= spatial; i++) {
        if (at.in->has[MOD_IM2COL]) {
            tap[i] = (uint16_t)term_value(at.warp, &at.in->operands[3].terms[i - 1], at.lane);
        }
        if (tap[i] >> (16 / spatial) != 0) {
            fault(at, FAULT_ILLEGAL, "the im2col offset %d has more than %d bits", (int)tap[i],
                  16 / spatial);
        }
        if (k->start[i] < map->lower[i - 1] ||
            k->start[i] > (int64_t)map->last[i] + map->upper[i - 1]) {
            fault(at, FAULT_ILLEGAL, "coordinate %d lies outside the im2col bounding box", i);
        }
    }
    int64_t *base = k->start;
    for (int pixel = 0; pixel < map->box[1]; pixel++) {
        int64_t position[MOST_DIMENSIONS];
        for (int i = 0; i < MOST_DIMENSIONS; i++) {
            position[i] = base[i] + tap[i];
        }
        add_row(k, position);
        for (int i = 1; i < map->rank; i++) {
            base[i] += i <= spatial ? map->steps[i] : 1; /* Steps apply to W, H and D alone. */
            if (i > spatial || base[i] <= (int64_t)map->last[i] + map->upper[i - 1]) {
                break;
            }
            base[i] = map->lower[i - 1];
        }
    }
}

static void check_map(site at, const tensor_map *map)
{
    if (map->magic != TENSOR_MAP_MAGIC) {
        fault(at, FAULT_ILLEGAL, "its operand is not an encoded tensor map");
    }
    if (map->rank != at.in->count ||
        map->is_im2col != (at.in->has[MOD_IM2COL] || at.in->has[MOD_IM2COL_NO_OFFS])) {
        fault(at, FAULT_ILLEGAL, "it does not match its tensor map, which is %s with rank %d",
              map->is_im2col ? "im2col" : "tiled", map->rank);
    }
    const int row = map->box[0] * map->element_bytes;
    if (map->interleave != 0 || map->converts || row < map->swizzle_span || row % GRANULE != 0) {
        fault(at, FAULT_NOT_MODELLED,
              "the layout is not documented for interleaving, converting types, or rows that do "
              "not fill their swizzle span or a multiple of 16 bytes");
    }
}

void copy_add_tensor_pieces(copy *c, uint32_t shared_address)
{
    const site at = c->by;
    const unsigned index = c->kind == ACCESS_BULK_LOAD ? 1 : 0;
    require_terms(at, index, 1 + at.in->count);
    const location source =
        locate(at, SPACE_GENERIC, input(at.warp, at.in, index, at.lane), TENSOR_MAP_BYTES, 64);
    if (source.space != SPACE_PARAM && source.space != SPACE_GLOBAL) {
        fault(at, FAULT_ILLEGAL,
              "a tensor map must be a __grid_constant__ parameter or in global memory");
    }
    walk k = {.copy = c, .shared_address = shared_address};
    memcpy(&k.map, source.bytes, sizeof k.map);
    check_map(at, &k.map);

    for (int i = 0; i < k.map.rank; i++) {
        k.start[i] = (int32_t)term_value(at.warp, &at.in->operands[index].terms[1 + i], at.lane);
        if (k.start[i] < 0 && c->kind == ACCESS_BULK_STORE) {
            fault(at, FAULT_ILLEGAL, "coordinate %d of a store is negative", i);
        }
    }
    if (k.start[0] * k.map.element_bytes % GRANULE != 0) {
        fault(at, FAULT_MISALIGNED, "the innermost coordinate %d is not at a multiple of 16 bytes",
              (int)k.start[0]);
    }
    c->fill = k.map.fills_with_nan ? NAN_FILL : 0;
    if (k.map.is_im2col) {
        walk_pixels(&k);
    } else {
        walk_tile(&k);
    }
}
