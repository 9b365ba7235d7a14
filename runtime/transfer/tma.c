/* NVIDIA's Tensor Memory Accelerator: what cuda.h asks of a tensor map and the PTX manual of the
 * instruction that uses it, and the arguments of the driver's three functions that encode one. */
#include "transfer/engines.h"

/* ---- Features ------------------------------------------------------------------------------ */

static void verify_spaces(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const tg_field buffer = TG_MEMBER(v, buffer_space);
    const tg_field barrier = TG_MEMBER(v, barrier_space);
    const bool in_cluster = t->buffer_space == TG_MEMORY_CLUSTER;
    if (!in_cluster) {
        tg_require_space(v, TG_RULE_buffer_not_shared, buffer, TG_MEMORY_SHARED);
    }
    if (tg_transfer_has_barrier(t) && !(in_cluster && t->barrier_space == TG_MEMORY_CLUSTER)) {
        tg_require_space(v, TG_RULE_barrier_not_shared, barrier, TG_MEMORY_SHARED);
    }
    if (tg_transfer_stores(t)) {
        tg_require_space(v, TG_RULE_cluster_with_store, buffer, TG_MEMORY_SHARED);
        tg_require_space(v, TG_RULE_barrier_with_store, barrier, TG_MEMORY_NONE);
    }
    if (t->multicast_mask != 0) {
        tg_require_space(v, TG_RULE_multicast_needs_cluster, buffer, TG_MEMORY_CLUSTER);
    }
    /* ptxas would take a CTA group with a cta destination too; LLVM has no such form. */
    if (t->cta_group != 0) {
        tg_require_space(v, TG_RULE_cta_group_needs_cluster, buffer, TG_MEMORY_CLUSTER);
    }
}

/* Whether the target has such a form of cp.async.bulk.tensor. */
static void verify_form(tg_verifier *v)
{
    enum { CTA_LOAD = 1, CLUSTER_LOAD = 2, STORE = 4 }; /* The routes between the two memories. */
    enum { LOADS = CTA_LOAD | CLUSTER_LOAD, ALL = LOADS | STORE };
    static const char *const route_names[] = {[CTA_LOAD] = "load to a cta destination",
                                              [CLUSTER_LOAD] = "load to a cluster destination",
                                              [STORE] = "store"};
    static const struct {
        const char *name;
        uint8_t routes[3]; /* On sm_90a, sm_100a and sm_120. */
    } modes[] = {
        [TG_MODE_TILE] = {"tile", {ALL, ALL, ALL}},
        [TG_MODE_IM2COL] = {"im2col", {ALL, ALL, ALL}},
        [TG_MODE_IM2COL_W] = {"im2col_w", {0, LOADS, CTA_LOAD}},
        [TG_MODE_IM2COL_W_128] = {"im2col_w_128", {0, LOADS, 0}},
        [TG_MODE_TILE_GATHER4] = {"tile_gather4", {0, ALL, CTA_LOAD}},
    };
    const tg_transfer *t = &v->transfer;
    if (tg_mode_is_im2col(t->mode)) {
        tg_require_at_least(v, TG_RULE_im2col_rank_below_3, TG_MEMBER(v, sizes.count), 3);
    } else if (t->mode == TG_MODE_TILE_GATHER4) {
        tg_require_exactly(v, TG_RULE_gather4_rank_not_2, TG_MEMBER(v, sizes.count), 2);
    }
    if (v->target != TG_TARGET_SM_100A) {
        tg_require_exactly(v, TG_RULE_cta_group_not_on_target, TG_MEMBER(v, cta_group), 0);
    }
    const int load = t->buffer_space == TG_MEMORY_CLUSTER ? CLUSTER_LOAD : CTA_LOAD;
    const int route = tg_transfer_stores(t) ? STORE : load;
    if ((modes[t->mode].routes[v->target - TG_TARGET_SM_90A] & route) == 0) {
        tg_refuse(v, TG_RULE_mode_not_on_target, TG_MEMBER(v, mode), TG_MODE_IM2COL,
                  "is %s, but %s has no such %s", modes[t->mode].name, tg_target_name(v->target),
                  route_names[route]);
    }
}

static void refuse_swizzle(tg_verifier *v, tg_rule rule, tg_swizzle acceptable)
{
    tg_refuse(v, rule, TG_MEMBER(v, swizzle), acceptable, "is %s",
              tg_swizzles[v->transfer.swizzle].name);
}

static void verify_format(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const bool has_blackwell_formats =
        v->target == TG_TARGET_SM_100A ||
        (v->target == TG_TARGET_SM_120 && t->buffer_space == TG_MEMORY_SHARED);
    if (!has_blackwell_formats && tg_element_is_packed(v->format)) {
        tg_refuse(v, TG_RULE_format_not_on_target, TG_NAMED("element", v->format->bits), 8,
                  "has %u bits, but must have at least 8", v->format->bits);
    }
    if (!has_blackwell_formats && t->swizzle > TG_SWIZZLE_128) {
        refuse_swizzle(v, TG_RULE_format_not_on_target, TG_SWIZZLE_128);
    }
    if (t->fill == TG_FILL_NAN && !v->format->takes_nan_fill) {
        tg_refuse(v, TG_RULE_nan_fill_not_float, TG_MEMBER(v, fill), TG_FILL_ZERO,
                  "is NaN, but must be zero");
    }
    if (t->element == TG_ELEMENT_U4_PADDED && tg_transfer_stores(t)) {
        tg_refuse(v, TG_RULE_u4_padded_with_store, TG_MEMBER(v, direction), TG_DIRECTION_LOAD,
                  "is store, but must be load");
    }
}

static void verify_interleave(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const bool mode_takes_it = t->mode == TG_MODE_TILE || t->mode == TG_MODE_IM2COL;
    if (!mode_takes_it || t->element == TG_ELEMENT_U6_PADDED) {
        tg_refuse(v,
                  mode_takes_it ? TG_RULE_u6_padded_with_interleave : TG_RULE_interleave_with_mode,
                  TG_MEMBER(v, interleave), TG_INTERLEAVE_NONE, "is %d, but must be none",
                  t->interleave == TG_INTERLEAVE_32 ? 32 : 16);
    }
    tg_require_at_least(v, TG_RULE_interleave_rank_below_3, TG_MEMBER(v, sizes.count), 3);
    if (t->interleave == TG_INTERLEAVE_32 && t->swizzle != TG_SWIZZLE_32) {
        refuse_swizzle(v, TG_RULE_interleave_32_swizzle, TG_SWIZZLE_32);
    }
}

static void verify_swizzle(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const bool is_plain_128 = t->swizzle == TG_SWIZZLE_128 || t->swizzle == TG_SWIZZLE_128_ATOM_32;
    if (tg_mode_is_wide(t->mode) && !is_plain_128 && t->swizzle != TG_SWIZZLE_64) {
        refuse_swizzle(v, TG_RULE_wide_swizzle, TG_SWIZZLE_128);
    }
    if (tg_transfer_stores(t) && t->swizzle == TG_SWIZZLE_128_ATOM_32_FLIP_8) {
        refuse_swizzle(v, TG_RULE_flip_with_store, TG_SWIZZLE_128_ATOM_32);
    }
    if (tg_element_is_padded(v->format) && !is_plain_128 && t->swizzle != TG_SWIZZLE_NONE &&
        !(tg_transfer_stores(t) && t->swizzle == TG_SWIZZLE_128_ATOM_64)) {
        refuse_swizzle(v, TG_RULE_padded_swizzle, TG_SWIZZLE_128);
    }
}

static void verify_features(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    tg_require_unused(v, TG_NAMED("padding", tg_transfer_pads(t)),
                      "padding; use a swizzle instead");
    tg_require_unused(v, TG_NAMED("iteration", tg_transfer_iterates(t)), "iteration");
    tg_require_unused(v, TG_NAMED("flags", t->flags & TG_TRANSFER_EARLY_TIMEOUT), "early timeout");
    verify_spaces(v);
    verify_form(v);
    verify_format(v);
    if (t->interleave != TG_INTERLEAVE_NONE) {
        verify_interleave(v);
    }
    verify_swizzle(v);
}

/* ---- Values -------------------------------------------------------------------------------- */

/* The fewest elements that make a multiple of so many bytes. */
static int64_t elements_aligned_to(const tg_verifier *v, uint64_t bytes)
{
    return (int64_t)(bytes * 8 / tg_greatest_common_divisor(bytes * 8, v->format->bits));
}

static void verify_tensor(tg_verifier *v)
{
    const bool is_padded = tg_element_is_padded(v->format);
    const tg_field inner_size = v->sizes[v->rank - 1];
    const uint32_t alignment = is_padded || v->transfer.interleave == TG_INTERLEAVE_32 ? 32 : 16;
    tg_require_bits(v, TG_RULE_global_addr_over_63_bits, v->address, 63);
    tg_require_multiple(v, TG_RULE_global_addr_misaligned, v->address, alignment);
    tg_require_multiple(v, TG_RULE_shared_addr_misaligned, v->shared_address, 128);
    tg_require_bits(v, TG_RULE_shared_addr_over_32_bits, v->barrier_address, 32);

    for (int i = 0; i < v->rank; i++) {
        tg_require_range(v, TG_RULE_size_out_of_range, v->sizes[i], 1, INT64_C(1) << 32);
    }
    if (tg_element_is_packed(v->format)) {
        tg_require_multiple(v, TG_RULE_packed_size_misaligned, inner_size, is_padded ? 128 : 2);
    }
    const int64_t largest_stride = (((INT64_C(1) << 40) * 8) - 1) / v->format->bits;
    for (int i = 0; i < v->rank - 1; i++) {
        tg_require_at_most(v, TG_RULE_stride_over_40_bits, v->strides[i], largest_stride);
        tg_require_multiple(v, TG_RULE_stride_misaligned, v->strides[i],
                            elements_aligned_to(v, alignment));
    }
}

static void verify_tile(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const tg_field row = v->tile[t->tile.count - 1];
    for (int i = 0; i < t->steps.count; i++) {
        tg_require_range(v, TG_RULE_step_out_of_range, TG_ENTRY(v, steps, i), 1, 8);
    }
    for (int i = 0; i < t->tile.count; i++) {
        if (i == 0 && tg_mode_is_im2col(t->mode)) {
            tg_require_at_most(v, TG_RULE_pixels_over_1024, v->tile[i], 1024);
        } else if (i == 0 && t->mode == TG_MODE_TILE_GATHER4) {
            tg_require_exactly(v, TG_RULE_gather4_tile_not_one_row, v->tile[i], 1);
        } else {
            tg_require_at_most(v, TG_RULE_tile_over_256, v->tile[i], 256);
        }
    }

    if (tg_element_is_padded(v->format)) {
        tg_require_exactly(v, TG_RULE_padded_row_not_128, row, 128);
    } else if (t->interleave == TG_INTERLEAVE_NONE) {
        const int64_t span = tg_swizzles[t->swizzle].span;
        if (span != 0) {
            tg_require_at_most(v, TG_RULE_row_over_swizzle, row, span * 8 / v->format->bits);
        }
        tg_require_multiple(v, TG_RULE_row_misaligned, row, elements_aligned_to(v, 16));
    }
}

static void verify_coordinates(tg_verifier *v)
{
    const int count = (int)v->transfer.coordinates.count;
    const bool is_padded = tg_element_is_padded(v->format);
    for (int i = 0; i < count; i++) {
        const tg_field coordinate = TG_ENTRY(v, coordinates, i);
        tg_require_range(v, TG_RULE_coordinate_over_32_bits, coordinate, INT32_MIN, INT32_MAX);
        if (tg_transfer_stores(&v->transfer)) {
            tg_require_at_least(v, TG_RULE_coordinate_negative_with_store, coordinate, 0);
        }
        if (i == count - 1 && (is_padded || v->transfer.interleave == TG_INTERLEAVE_NONE)) {
            tg_require_multiple(v, TG_RULE_coordinate_misaligned, coordinate,
                                is_padded ? 128 : elements_aligned_to(v, 16));
        }
    }
}

/* A corner's values share this many bits, and so do an im2col load's offsets. */
enum { SHARED_BITS = 16 };

static void verify_corners(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const int count = tg_corner_count(t);
    for (int i = 0; i < count; i++) {
        const tg_field lower = TG_ENTRY(v, lower_corner, i);
        const tg_field upper = TG_ENTRY(v, upper_corner, i);
        const int64_t reach = INT64_C(1) << ((SHARED_BITS / count) - 1);
        tg_require_range(v, TG_RULE_corner_out_of_range, lower, -reach, reach - 1);
        tg_require_range(v, TG_RULE_corner_out_of_range, upper, -reach, reach - 1);
        if (tg_transfer_stores(t)) {
            tg_require_at_least(v, TG_RULE_corner_outside_with_store, lower, 0);
            tg_require_at_most(v, TG_RULE_corner_outside_with_store, upper, 0);
        }
        if (v->status != TG_OK) { /* The sums below could overflow. */
            return;
        }

        const int dimension = tg_first_corner_dimension(t) + i;
        const tg_field size = v->sizes[dimension];
        tg_require_at_least(v, TG_RULE_corner_box_empty, size, lower.value - upper.value + 1);
        if (t->coordinates.count == 0) {
            continue;
        }
        const tg_field first = TG_ENTRY(v, coordinates, dimension);
        if (!tg_mode_is_wide(t->mode)) { /* Those may start left of the box. */
            tg_require_at_least(v, TG_RULE_coordinate_outside_box, first, lower.value);
        }
        tg_require_at_least(v, TG_RULE_coordinate_outside_box, size, first.value - upper.value + 1);
    }
}

static void verify_offsets(tg_verifier *v)
{
    const tg_transfer_mode mode = v->transfer.mode;
    const int count = (int)v->transfer.offsets.count;
    for (int i = 0; i < count; i++) {
        const int wide_bits = i == 0 && mode == TG_MODE_IM2COL_W ? 9 : 5;
        tg_require_bits(v, TG_RULE_offset_out_of_range, TG_ENTRY(v, offsets, i),
                        tg_mode_is_wide(mode) ? wide_bits : SHARED_BITS / count);
    }
}

static void verify_values(tg_verifier *v)
{
    verify_tensor(v);
    verify_tile(v);
    verify_coordinates(v);
    verify_corners(v);
    verify_offsets(v);
}

/* ---- The driver's arguments ---------------------------------------------------------------- */

enum { WIDE_MODE_W = 0, WIDE_MODE_W128 = 1 }; /* CUtensorMapIm2ColWideMode */

/* The placement of a member of `lowering->tensor_map`. */
#define ARGUMENT(lowering, member)                                                                 \
    ((tg_engine_placement){                                                                        \
        .offset = (uint16_t)((char *)&(lowering)->tensor_map.member - (char *)(lowering)),         \
        .multiplier = 1,                                                                           \
        .is_uint64 = sizeof((lowering)->tensor_map.member) == sizeof(uint64_t)})

static void encode_im2col(const tg_transfer *t, tg_lowering *lowering,
                          tg_engine_placement placements[TG_SLOT_COUNT])
{
    tg_tensor_map_arguments *map = &lowering->tensor_map;
    lowering->encoding = tg_mode_is_wide(t->mode) ? TG_ENCODING_IM2COL_WIDE : TG_ENCODING_IM2COL;
    map->wide_mode = t->mode == TG_MODE_IM2COL_W_128 ? WIDE_MODE_W128 : WIDE_MODE_W;

    /* The header's prose lists a corner as {D, H, W}, but W goes first, as in every other array. */
    const int count = tg_corner_count(t);
    for (int theirs = 0; theirs < count; theirs++) {
        const int ours = count - 1 - theirs;
        map->lower_corner[theirs] = (int32_t)tg_list_value_or(&t->lower_corner, ours, 0);
        map->upper_corner[theirs] = (int32_t)tg_list_value_or(&t->upper_corner, ours, 0);
    }
    placements[TG_SLOT_TILE] = ARGUMENT(lowering, pixels_per_column);
    placements[TG_SLOT_TILE + 1] = ARGUMENT(lowering, channels_per_pixel);
}

static void encode(const tg_verifier *verified, tg_lowering *lowering,
                   tg_engine_placement placements[TG_SLOT_COUNT])
{
    const tg_transfer *t = &verified->transfer;
    tg_tensor_map_arguments *map = &lowering->tensor_map;
    map->data_type = verified->format->data_type;
    map->rank = (uint32_t)verified->rank;
    map->interleave = t->interleave;
    map->swizzle = t->swizzle;
    map->l2_promotion = t->l2_promotion;
    map->oob_fill = t->fill;

    placements[TG_SLOT_ADDRESS] = ARGUMENT(lowering, global_address);
    for (int theirs = 0; theirs < verified->rank; theirs++) {
        const int ours = verified->rank - 1 - theirs;
        map->element_strides[theirs] = (uint32_t)tg_list_value_or(&t->steps, ours, 1);
        placements[TG_SLOT_SIZES + ours] = ARGUMENT(lowering, global_dim[theirs]);
        if (theirs > 0) {
            tg_engine_placement *stride = &placements[TG_SLOT_STRIDES + ours];
            *stride = ARGUMENT(lowering, global_strides[theirs - 1]);
            stride->multiplier = (uint8_t)verified->format->bits; /* Elements to bytes. */
            stride->dropped_bits = 3;
        }
        if (!tg_mode_is_im2col(t->mode)) {
            placements[TG_SLOT_TILE + ours] = ARGUMENT(lowering, box_dim[theirs]);
        }
    }
    if (tg_mode_is_im2col(t->mode)) {
        encode_im2col(t, lowering, placements);
    } else {
        lowering->encoding = TG_ENCODING_TILED;
    }
}

const tg_engine tg_tma_engine = {verify_features, verify_values, encode};
