/* What cuda.h asks of a tensor map, and what the PTX manual asks of the operands used with it. */
#include "base/arithmetic.h"
#include "transfer/engines.h"

static bool is_store(const tg_verifier *v)
{
    return v->transfer.direction == TG_DIRECTION_STORE;
}

static tg_status refuse_swizzle(const tg_verifier *v, tg_rule rule, tg_swizzle acceptable)
{
    return tg_refuse(v, rule, TG_MEMBER(v, swizzle), acceptable, "is %s",
                     tg_find_swizzle(v->transfer.swizzle)->name);
}

static tg_status verify_blackwell_formats(const tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    if (v->target == TG_TARGET_SM_100A ||
        (v->target == TG_TARGET_SM_120 && t->buffer_space == TG_MEMORY_SHARED)) {
        return TG_OK;
    }
    if (tg_element_is_packed(v->format)) {
        return tg_refuse(v, TG_RULE_format_not_on_target, TG_NAMED("element", v->format->bits), 8,
                         "has %u bits, but must have at least 8", v->format->bits);
    }
    if (t->swizzle > TG_SWIZZLE_128) {
        return refuse_swizzle(v, TG_RULE_format_not_on_target, TG_SWIZZLE_128);
    }
    return TG_OK;
}

static tg_status verify_interleave(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const int slice_bytes = t->interleave == TG_INTERLEAVE_32 ? 32 : 16;
    if (t->mode != TG_MODE_TILE && t->mode != TG_MODE_IM2COL) {
        return tg_refuse(v, TG_RULE_interleave_with_mode, TG_MEMBER(v, interleave),
                         TG_INTERLEAVE_NONE, "is %d, but must be none", slice_bytes);
    }
    if (t->element == TG_ELEMENT_U6_PADDED) {
        return tg_refuse(v, TG_RULE_u6_padded_with_interleave, TG_MEMBER(v, interleave),
                         TG_INTERLEAVE_NONE, "is %d, but must be none", slice_bytes);
    }
    TG_TRY(tg_require_at_least(v, TG_RULE_interleave_rank_below_3, TG_MEMBER(v, sizes.count), 3));
    if (t->interleave == TG_INTERLEAVE_32 && t->swizzle != TG_SWIZZLE_32) {
        return refuse_swizzle(v, TG_RULE_interleave_32_swizzle, TG_SWIZZLE_32);
    }
    return TG_OK;
}

static tg_status verify_swizzle(const tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const bool is_plain_128 = t->swizzle == TG_SWIZZLE_128 || t->swizzle == TG_SWIZZLE_128_ATOM_32;
    if (tg_mode_is_wide(t->mode) && !is_plain_128 && t->swizzle != TG_SWIZZLE_64) {
        return refuse_swizzle(v, TG_RULE_wide_swizzle, TG_SWIZZLE_128);
    }
    if (is_store(v) && t->swizzle == TG_SWIZZLE_128_ATOM_32_FLIP_8) {
        return refuse_swizzle(v, TG_RULE_flip_with_store, TG_SWIZZLE_128_ATOM_32);
    }
    if (tg_element_is_padded(v->format) && !is_plain_128 && t->swizzle != TG_SWIZZLE_NONE &&
        !(is_store(v) && t->swizzle == TG_SWIZZLE_128_ATOM_64)) {
        return refuse_swizzle(v, TG_RULE_padded_swizzle, TG_SWIZZLE_128);
    }
    return TG_OK;
}

tg_status tg_tma_verify_features(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    TG_TRY(tg_require_unused(v, TG_NAMED("padding", tg_transfer_pads(t)),
                             "padding; use a swizzle instead"));
    TG_TRY(tg_require_unused(v, TG_NAMED("iteration", tg_transfer_iterates(t)), "iteration"));
    TG_TRY(tg_require_unused(v, TG_NAMED("flags", t->flags & TG_TRANSFER_EARLY_TIMEOUT),
                             "early timeout"));
    TG_TRY(tg_ptx_verify_form(v));
    TG_TRY(verify_blackwell_formats(v));

    if (t->fill == TG_FILL_NAN && !v->format->takes_nan_fill) {
        return tg_refuse(v, TG_RULE_nan_fill_not_float, TG_MEMBER(v, fill), TG_FILL_ZERO,
                         "is NaN, but must be zero");
    }
    if (t->element == TG_ELEMENT_U4_PADDED && is_store(v)) {
        return tg_refuse(v, TG_RULE_u4_padded_with_store, TG_MEMBER(v, direction),
                         TG_DIRECTION_LOAD, "is store, but must be load");
    }
    if (t->interleave != TG_INTERLEAVE_NONE) {
        TG_TRY(verify_interleave(v));
    }
    return verify_swizzle(v);
}

/* The fewest elements that make a multiple of so many bytes. */
static int64_t elements_aligned_to(const tg_verifier *v, uint64_t bytes)
{
    return (int64_t)(bytes * 8 / tg_greatest_common_divisor(bytes * 8, v->format->bits));
}

static tg_status verify_addresses(tg_verifier *v, int64_t tensor_alignment)
{
    const tg_field address = tg_slot_field(v, TG_SLOT_ADDRESS);
    TG_TRY(tg_require_bits(v, TG_RULE_global_addr_over_63_bits, address, 63));
    TG_TRY(tg_require_multiple(v, TG_RULE_global_addr_misaligned, address, tensor_alignment));
    TG_TRY(tg_require_multiple(v, TG_RULE_shared_addr_misaligned,
                               tg_slot_field(v, TG_SLOT_SHARED_ADDRESS), 128));
    return tg_require_bits(v, TG_RULE_shared_addr_over_32_bits,
                           tg_slot_field(v, TG_SLOT_BARRIER_ADDRESS), 32);
}

static tg_status verify_tensor(tg_verifier *v)
{
    const bool is_padded = tg_element_is_padded(v->format);
    const uint32_t alignment = is_padded || v->transfer.interleave == TG_INTERLEAVE_32 ? 32 : 16;
    TG_TRY(verify_addresses(v, alignment));

    for (int i = 0; i < v->rank; i++) {
        TG_TRY(tg_require_range(v, TG_RULE_size_out_of_range, tg_slot_field(v, TG_SLOT_SIZES + i),
                                1, INT64_C(1) << 32));
    }
    if (tg_element_is_packed(v->format)) {
        TG_TRY(tg_require_multiple(v, TG_RULE_packed_size_misaligned,
                                   tg_slot_field(v, TG_SLOT_SIZES + v->rank - 1),
                                   is_padded ? 128 : 2));
    }
    const int64_t largest_stride = (((INT64_C(1) << 40) * 8) - 1) / v->format->bits;
    for (int i = 0; i < v->rank - 1; i++) {
        const tg_field stride = tg_slot_field(v, TG_SLOT_STRIDES + i);
        TG_TRY(tg_require_at_most(v, TG_RULE_stride_over_40_bits, stride, largest_stride));
        TG_TRY(tg_require_multiple(v, TG_RULE_stride_misaligned, stride,
                                   elements_aligned_to(v, alignment)));
    }
    return TG_OK;
}

static tg_status verify_tile(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    for (int i = 0; i < t->steps.count; i++) {
        TG_TRY(tg_require_range(v, TG_RULE_step_out_of_range, TG_ENTRY(v, steps, i), 1, 8));
    }
    for (int i = 0; i < t->tile.count; i++) {
        const tg_field extent = tg_slot_field(v, TG_SLOT_TILE + i);
        if (i == 0 && tg_mode_is_im2col(t->mode)) {
            TG_TRY(tg_require_at_most(v, TG_RULE_pixels_over_1024, extent, 1024));
        } else if (i == 0 && t->mode == TG_MODE_TILE_GATHER4) {
            TG_TRY(tg_require_exactly(v, TG_RULE_gather4_tile_not_one_row, extent, 1));
        } else {
            TG_TRY(tg_require_at_most(v, TG_RULE_tile_over_256, extent, 256));
        }
    }

    const tg_field row = tg_slot_field(v, TG_SLOT_TILE + (int)t->tile.count - 1);
    if (tg_element_is_padded(v->format)) {
        return tg_require_exactly(v, TG_RULE_padded_row_not_128, row, 128);
    }
    if (t->interleave != TG_INTERLEAVE_NONE) {
        return TG_OK;
    }
    const int64_t span = tg_find_swizzle(t->swizzle)->span;
    if (span != 0) {
        TG_TRY(tg_require_at_most(v, TG_RULE_row_over_swizzle, row, span * 8 / v->format->bits));
    }
    return tg_require_multiple(v, TG_RULE_row_misaligned, row, elements_aligned_to(v, 16));
}

/* A corner's values share 16 bits, and so do an im2col load's offsets. */
static int bits_for_each(int count)
{
    return 16 / count;
}

static tg_status verify_corners(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const int count = tg_corner_count(t);
    for (int i = 0; i < count; i++) {
        tg_field lower = TG_ENTRY(v, lower_corner, i);
        tg_field upper = TG_ENTRY(v, upper_corner, i);
        lower.value = tg_list_value_or(&t->lower_corner, i, 0);
        upper.value = tg_list_value_or(&t->upper_corner, i, 0);

        const int64_t reach = INT64_C(1) << (bits_for_each(count) - 1);
        TG_TRY(tg_require_range(v, TG_RULE_corner_out_of_range, lower, -reach, reach - 1));
        TG_TRY(tg_require_range(v, TG_RULE_corner_out_of_range, upper, -reach, reach - 1));
        if (is_store(v)) {
            TG_TRY(tg_require_at_least(v, TG_RULE_corner_outside_with_store, lower, 0));
            TG_TRY(tg_require_at_most(v, TG_RULE_corner_outside_with_store, upper, 0));
        }

        const int dimension = tg_first_corner_dimension(t) + i;
        const tg_field size = tg_slot_field(v, TG_SLOT_SIZES + dimension);
        TG_TRY(
            tg_require_at_least(v, TG_RULE_corner_box_empty, size, lower.value - upper.value + 1));
        if (t->coordinates.count == 0) {
            continue;
        }
        const tg_field first = TG_ENTRY(v, coordinates, dimension);
        if (!tg_mode_is_wide(t->mode)) { /* Those may start left of the box. */
            TG_TRY(tg_require_at_least(v, TG_RULE_coordinate_outside_box, first, lower.value));
        }
        TG_TRY(tg_require_at_least(v, TG_RULE_coordinate_outside_box, size,
                                   first.value - upper.value + 1));
    }
    return TG_OK;
}

static tg_status verify_coordinates(tg_verifier *v)
{
    const int count = (int)v->transfer.coordinates.count;
    for (int i = 0; i < count; i++) {
        const tg_field coordinate = TG_ENTRY(v, coordinates, i);
        TG_TRY(
            tg_require_range(v, TG_RULE_coordinate_over_32_bits, coordinate, INT32_MIN, INT32_MAX));
        if (is_store(v)) {
            TG_TRY(tg_require_at_least(v, TG_RULE_coordinate_negative_with_store, coordinate, 0));
        }
    }
    const bool is_padded = tg_element_is_padded(v->format);
    if (count < 1 || (v->transfer.interleave != TG_INTERLEAVE_NONE && !is_padded)) {
        return TG_OK;
    }
    return tg_require_multiple(v, TG_RULE_coordinate_misaligned,
                               TG_ENTRY(v, coordinates, count - 1),
                               is_padded ? 128 : elements_aligned_to(v, 16));
}

static tg_status verify_offsets(tg_verifier *v)
{
    const tg_transfer_mode mode = v->transfer.mode;
    const int count = (int)v->transfer.offsets.count;
    for (int i = 0; i < count; i++) {
        const int wide_bits = i == 0 && mode == TG_MODE_IM2COL_W ? 9 : 5;
        TG_TRY(tg_require_bits(v, TG_RULE_offset_out_of_range, TG_ENTRY(v, offsets, i),
                               tg_mode_is_wide(mode) ? wide_bits : bits_for_each(count)));
    }
    return TG_OK;
}

tg_status tg_tma_verify_values(tg_verifier *verifier)
{
    TG_TRY(verify_tensor(verifier));
    TG_TRY(verify_tile(verifier));
    TG_TRY(verify_coordinates(verifier));
    TG_TRY(verify_corners(verifier));
    return verify_offsets(verifier);
}
