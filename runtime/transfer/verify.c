/* The rules that every target shares, and the order in which all rules apply. */
#include "transfer/verify.h"

#include "base/sized_struct.h"

enum {
    KNOWN_FLAGS = TG_TRANSFER_CACHE_HINT | TG_TRANSFER_EARLY_TIMEOUT | TG_TRANSFER_NESTED_STRIDES
};

static void read_slots(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    for (int i = 0; i < TG_MIN(t->sizes.count, TG_MAX_RANK); i++) {
        v->sizes[i] = TG_ENTRY(v, sizes, i);
        v->strides[i] = TG_ENTRY(v, strides, i);
    }
    for (int i = 0; i < TG_MIN(t->tile.count, TG_MAX_RANK); i++) {
        v->tile[i] = TG_ENTRY(v, tile, i);
    }
    v->address = TG_BITS(v, address);
    v->shared_address = TG_BITS(v, shared_address);
    v->barrier_address = TG_BITS(v, barrier_address);
    for (int slot = 0; slot < TG_SLOT_COUNT; slot++) {
        if (v->slots[slot].value == TG_OPEN) {
            v->domains[slot] = (tg_domain){TG_OPEN + 1, INT64_MAX, 1};
            v->slots[slot].open = &v->domains[slot];
        }
    }
}

static void verify_enums(tg_verifier *v)
{
    const tg_rule rule = TG_RULE_unknown_value;
    tg_require_range(v, rule, TG_NAMED("target", v->target), TG_TARGET_SM_90A, TG_TARGET_GFX1250);
    tg_require_at_most(v, rule, TG_MEMBER(v, flags), KNOWN_FLAGS);
    tg_require_at_most(v, rule, TG_MEMBER(v, direction), TG_DIRECTION_STORE);
    tg_require_at_most(v, rule, TG_MEMBER(v, mode), TG_MODE_TILE_GATHER4);
    tg_require_at_most(v, rule, TG_MEMBER(v, tensor_space), TG_MEMORY_CLUSTER);
    tg_require_at_most(v, rule, TG_MEMBER(v, buffer_space), TG_MEMORY_CLUSTER);
    tg_require_at_most(v, rule, TG_MEMBER(v, barrier_space), TG_MEMORY_CLUSTER);
    tg_require_at_most(v, rule, TG_MEMBER(v, cta_group), 2);
    tg_require_at_most(v, rule, TG_MEMBER(v, swizzle), TG_SWIZZLE_128_ATOM_64);
    tg_require_at_most(v, rule, TG_MEMBER(v, interleave), TG_INTERLEAVE_32);
    tg_require_at_most(v, rule, TG_MEMBER(v, fill), TG_FILL_NAN);
    tg_require_at_most(v, rule, TG_MEMBER(v, l2_promotion), TG_L2_256);
}

static void verify_element(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const uint32_t bits = tg_element_bits(t->element);
    v->format = tg_find_element(t->element);
    if (bits == 0) {
        tg_refuse(v, TG_RULE_unknown_value, TG_MEMBER(v, element), 0, "is %u, which is no element",
                  t->element);
    }
    if (v->format == NULL || (tg_element_is_packed(v->format) && v->target == TG_TARGET_GFX1250)) {
        tg_refuse(v, TG_RULE_element_width, TG_NAMED("element", bits), bits < 8 ? 8 : 64,
                  "has %u bits, which %s cannot move", bits, tg_target_name(v->target));
    }
    if (t->buffer_element != TG_TYPE_NONE && tg_find_element(t->buffer_element) != v->format) {
        tg_refuse(v, TG_RULE_element_type_mismatch, TG_MEMBER(v, buffer_element), t->element,
                  "is type %u, of %u bits, but must be type %u, of %u bits", t->buffer_element,
                  tg_element_bits(t->buffer_element), t->element, bits);
    }
}

static void verify_rank(tg_verifier *v)
{
    const tg_field rank = TG_MEMBER(v, sizes.count);
    tg_require_at_least(v, TG_RULE_strides_empty, TG_MEMBER(v, strides.count), 1);
    tg_require_at_most(v, TG_RULE_rank_over_5, rank, TG_MAX_RANK);
    tg_require_exactly(v, TG_RULE_stride_rank_mismatch, TG_MEMBER(v, strides.count), rank.value);
    v->rank = (int)rank.value;
}

static void verify_memory(tg_verifier *v)
{
    tg_require_space(v, TG_RULE_source_not_global, TG_MEMBER(v, tensor_space), TG_MEMORY_GLOBAL);
    tg_require_bits(v, TG_RULE_shared_addr_over_32_bits, v->shared_address, 32);
    if (!tg_transfer_has_barrier(&v->transfer)) {
        tg_require_exactly(v, TG_RULE_barrier_without_space, v->barrier_address, 0);
    }
    tg_require_multiple(v, TG_RULE_barrier_not_8_aligned, v->barrier_address, 8);
    tg_require_bits(v, TG_RULE_multicast_over_16_bits, TG_BITS(v, multicast_mask), 16);
    if (tg_transfer_stores(&v->transfer)) {
        tg_require_exactly(v, TG_RULE_multicast_with_store, TG_BITS(v, multicast_mask), 0);
    }
}

/* For the count of an optional list. */
static void require_none_or(tg_verifier *v, tg_rule rule, tg_field count, int wanted)
{
    if (count.value != 0) {
        tg_require_exactly(v, rule, count, wanted);
    }
}

static void verify_counts(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const int tile_rank = tg_mode_is_im2col(t->mode) ? 2 : v->rank;
    const int coordinates = tg_coordinate_count(t);
    tg_require_exactly(v, TG_RULE_tile_rank_mismatch, TG_MEMBER(v, tile.count), tile_rank);
    require_none_or(v, TG_RULE_step_rank_mismatch, TG_MEMBER(v, steps.count), v->rank);
    require_none_or(v, TG_RULE_corner_count, TG_MEMBER(v, lower_corner.count), tg_corner_count(t));
    require_none_or(v, TG_RULE_corner_count, TG_MEMBER(v, upper_corner.count), tg_corner_count(t));
    require_none_or(v, TG_RULE_coordinate_count, TG_MEMBER(v, coordinates.count), coordinates);
    require_none_or(v, TG_RULE_offset_count, TG_MEMBER(v, offsets.count), tg_offset_count(t));
    require_none_or(v, TG_RULE_buffer_rank_mismatch, TG_MEMBER(v, buffer_shape.count), tile_rank);
}

static void verify_extents(tg_verifier *v)
{
    tg_require_exactly(v, TG_RULE_inner_stride_not_1, v->strides[v->rank - 1], 1);
    for (int i = 0; i < v->rank; i++) {
        tg_require_at_least(v, TG_RULE_negative_size, v->sizes[i], 0);
        tg_require_at_least(v, TG_RULE_negative_stride, v->strides[i], 0);
    }
    for (int i = 0; i < v->transfer.tile.count; i++) {
        const bool is_ignored = i == 0 && v->transfer.mode == TG_MODE_IM2COL_W_128;
        tg_require_at_least(v, TG_RULE_tile_empty, v->tile[i], is_ignored ? 0 : 1);
    }
}

static void verify_buffer_shape(tg_verifier *v)
{
    for (int i = 0; i < v->transfer.buffer_shape.count; i++) {
        const tg_field extent = TG_ENTRY(v, buffer_shape, i);
        const tg_delivery delivery = tg_tile_delivery(&v->transfer, i);
        tg_require_range(v, TG_RULE_buffer_not_static, extent, 1, INT64_C(1) << 32);
        if (delivery.step == 0) {
            tg_require_exactly(v, TG_RULE_buffer_shape_mismatch, extent, delivery.extra);
        } else if (v->status == TG_OK) {
            const int64_t most = (extent.value - delivery.extra) * delivery.step;
            const int64_t least = most - delivery.step + 1;
            tg_require_range(v, TG_RULE_buffer_shape_mismatch, v->tile[i], least, most);
        }
    }
}

/* A field's value, or the least that it may be if it is open. It is known not to be negative. */
static int64_t least_value(tg_field field)
{
    const tg_domain *open = field.open;
    return open ? (int64_t)tg_round_up((uint64_t)open->least, (uint64_t)open->multiple)
                : field.value;
}

/* The one rule that joins several fields which may be open. Domains cannot hold it, so binding
 * checks it again; here an open field counts as the least that it may be. */
static void verify_nesting(tg_verifier *v)
{
    if ((v->transfer.flags & TG_TRANSFER_NESTED_STRIDES) == 0) {
        return;
    }
    for (int i = v->rank - 1; i > 0; i--) {
        tg_require_at_least(v, TG_RULE_strides_not_nested, v->strides[i - 1],
                            tg_nested_stride(least_value(v->sizes[i]), least_value(v->strides[i])));
    }
}

tg_status tg_verify(tg_verifier *v, const tg_transfer *transfer, tg_target target, tg_error *error)
{
    *v = (tg_verifier){.target = target, .error = error};
    TG_TRY(tg_sized_struct_read(transfer, &v->transfer, sizeof v->transfer,
                                TG_SIZE_THROUGH(tg_transfer, iteration), "transfer", error));
    read_slots(v);

    /* Each step may rely on those before it: enums index tables, counts bound loops, and bounded
     * values cannot overflow. */
    void (*const steps[])(tg_verifier *) = {
        verify_enums,
        verify_element,
        verify_rank,
        verify_memory,
        tg_engine_of(target)->verify_features,
        verify_counts,
        verify_extents,
        tg_engine_of(target)->verify_values,
        verify_buffer_shape,
        verify_nesting,
    };
    for (size_t i = 0; i < TG_COUNT_OF(steps) && v->status == TG_OK; i++) {
        steps[i](v);
    }
    return v->status;
}

tg_status tg_verify_static(tg_verifier *v, const tg_transfer *transfer, tg_target target,
                           tg_error *error)
{
    TG_TRY(tg_verify(v, transfer, target, error));
    for (int slot = 0; slot < TG_SLOT_COUNT; slot++) {
        if (v->slots[slot].open != NULL) {
            tg_refuse(v, TG_RULE_value_missing, v->slots[slot], 0, "is still open");
        }
    }
    return v->status;
}

tg_status tg_transfer_verify(const tg_transfer *transfer, tg_target target, tg_error *error)
{
    tg_verifier verifier;
    return tg_verify(&verifier, transfer, target, error);
}
