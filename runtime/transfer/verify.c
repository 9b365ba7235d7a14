/* The rules that every target shares, and the order in which all rules apply. Each step may rely on
 * those before it: enums index tables, counts bound loops, and bounded values cannot overflow. */
#include "transfer/verify.h"

#include "base/arithmetic.h"
#include "base/sized_struct.h"
#include "transfer/engines.h"

enum {
    KNOWN_FLAGS = TG_TRANSFER_CACHE_HINT | TG_TRANSFER_EARLY_TIMEOUT | TG_TRANSFER_NESTED_STRIDES
};

static tg_status verify_enums(tg_verifier *v)
{
    const struct {
        tg_field field;
        int64_t last;
    } enums[] = {
        {TG_MEMBER(v, flags), KNOWN_FLAGS},
        {TG_MEMBER(v, direction), TG_DIRECTION_STORE},
        {TG_MEMBER(v, mode), TG_MODE_TILE_GATHER4},
        {TG_MEMBER(v, tensor_space), TG_MEMORY_CLUSTER},
        {TG_MEMBER(v, buffer_space), TG_MEMORY_CLUSTER},
        {TG_MEMBER(v, barrier_space), TG_MEMORY_CLUSTER},
        {TG_MEMBER(v, cta_group), 2},
        {TG_MEMBER(v, swizzle), TG_SWIZZLE_128_ATOM_64},
        {TG_MEMBER(v, interleave), TG_INTERLEAVE_32},
        {TG_MEMBER(v, fill), TG_FILL_NAN},
        {TG_MEMBER(v, l2_promotion), TG_L2_256},
    };
    TG_TRY(tg_require_range(v, TG_RULE_unknown_value, TG_NAMED("target", v->target),
                            TG_TARGET_SM_90A, TG_TARGET_GFX1250));
    for (size_t i = 0; i < TG_COUNT_OF(enums); i++) {
        TG_TRY(tg_require_at_most(v, TG_RULE_unknown_value, enums[i].field, enums[i].last));
    }
    return TG_OK;
}

static tg_status verify_element(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const uint32_t bits = tg_element_bits(t->element);
    if (bits == 0) {
        return tg_refuse(v, TG_RULE_unknown_value, TG_MEMBER(v, element), 0,
                         "is %u, which is no element", t->element);
    }
    v->format = tg_find_element(t->element);
    if (v->format == NULL || (tg_element_is_packed(v->format) && v->target == TG_TARGET_GFX1250)) {
        return tg_refuse(v, TG_RULE_element_width, TG_NAMED("element", bits), bits < 8 ? 8 : 64,
                         "has %u bits, which %s cannot move", bits, tg_target_name(v->target));
    }
    if (t->buffer_element != TG_TYPE_NONE && tg_find_element(t->buffer_element) != v->format) {
        return tg_refuse(v, TG_RULE_element_type_mismatch, TG_MEMBER(v, buffer_element), t->element,
                         "is type %u, of %u bits, but must be type %u, of %u bits",
                         t->buffer_element, tg_element_bits(t->buffer_element), t->element, bits);
    }
    return TG_OK;
}

static tg_status verify_rank(tg_verifier *v)
{
    TG_TRY(tg_require_at_least(v, TG_RULE_strides_empty, TG_MEMBER(v, strides.count), 1));
    TG_TRY(tg_require_at_most(v, TG_RULE_rank_over_5, TG_MEMBER(v, sizes.count), TG_MAX_RANK));
    TG_TRY(tg_require_exactly(v, TG_RULE_stride_rank_mismatch, TG_MEMBER(v, strides.count),
                              v->transfer.sizes.count));
    v->rank = (int)v->transfer.sizes.count;
    return TG_OK;
}

static tg_status verify_counts(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const int tile_rank = tg_mode_is_im2col(t->mode) ? 2 : v->rank;
    TG_TRY(tg_require_exactly(v, TG_RULE_tile_rank_mismatch, TG_MEMBER(v, tile.count), tile_rank));

    const struct {
        tg_field count;
        tg_rule rule;
        int wanted;
    } optional[] = {
        {TG_MEMBER(v, steps.count), TG_RULE_step_rank_mismatch, v->rank},
        {TG_MEMBER(v, lower_corner.count), TG_RULE_corner_count, tg_corner_count(t)},
        {TG_MEMBER(v, upper_corner.count), TG_RULE_corner_count, tg_corner_count(t)},
        {TG_MEMBER(v, coordinates.count), TG_RULE_coordinate_count, tg_coordinate_count(t)},
        {TG_MEMBER(v, offsets.count), TG_RULE_offset_count, tg_offset_count(t)},
        {TG_MEMBER(v, buffer_shape.count), TG_RULE_buffer_rank_mismatch, tile_rank},
    };
    for (size_t i = 0; i < TG_COUNT_OF(optional); i++) {
        if (optional[i].count.value != 0) {
            TG_TRY(tg_require_exactly(v, optional[i].rule, optional[i].count, optional[i].wanted));
        }
    }
    return TG_OK;
}

static tg_status verify_extents(tg_verifier *v)
{
    TG_TRY(tg_require_exactly(v, TG_RULE_inner_stride_not_1,
                              tg_slot_field(v, TG_SLOT_STRIDES + v->rank - 1), 1));
    for (int i = 0; i < v->rank; i++) {
        const tg_field size = tg_slot_field(v, TG_SLOT_SIZES + i);
        const tg_field stride = tg_slot_field(v, TG_SLOT_STRIDES + i);
        TG_TRY(tg_require_at_least(v, TG_RULE_negative_size, size, 0));
        TG_TRY(tg_require_at_least(v, TG_RULE_negative_stride, stride, 0));
    }
    for (int i = 0; i < v->transfer.tile.count; i++) {
        const bool is_ignored = i == 0 && v->transfer.mode == TG_MODE_IM2COL_W_128;
        TG_TRY(tg_require_at_least(v, TG_RULE_tile_empty, tg_slot_field(v, TG_SLOT_TILE + i),
                                   is_ignored ? 0 : 1));
    }
    return TG_OK;
}

static tg_status verify_memory(tg_verifier *v)
{
    const tg_field barrier = tg_slot_field(v, TG_SLOT_BARRIER_ADDRESS);
    tg_field mask = TG_MEMBER(v, multicast_mask);
    mask.is_bits = true;

    TG_TRY(tg_require_space(v, TG_RULE_source_not_global, TG_MEMBER(v, tensor_space),
                            TG_MEMORY_GLOBAL));
    TG_TRY(tg_require_bits(v, TG_RULE_shared_addr_over_32_bits,
                           tg_slot_field(v, TG_SLOT_SHARED_ADDRESS), 32));
    if (!tg_transfer_has_barrier(&v->transfer)) {
        TG_TRY(tg_require_exactly(v, TG_RULE_barrier_without_space, barrier, 0));
    }
    TG_TRY(tg_require_multiple(v, TG_RULE_barrier_not_8_aligned, barrier, 8));
    TG_TRY(tg_require_bits(v, TG_RULE_multicast_over_16_bits, mask, 16));
    if (v->transfer.direction == TG_DIRECTION_STORE) {
        TG_TRY(tg_require_exactly(v, TG_RULE_multicast_with_store, mask, 0));
    }
    return TG_OK;
}

static tg_status verify_buffer_shape(tg_verifier *v)
{
    for (int i = 0; i < v->transfer.buffer_shape.count; i++) {
        const tg_field extent = TG_ENTRY(v, buffer_shape, i);
        TG_TRY(tg_require_range(v, TG_RULE_buffer_not_static, extent, 1, INT64_C(1) << 32));

        const tg_delivery delivery = tg_tile_delivery(&v->transfer, i);
        const int64_t taken = extent.value - delivery.extra;
        if (delivery.step == 0) {
            TG_TRY(tg_require_exactly(v, TG_RULE_buffer_shape_mismatch, extent, delivery.extra));
        } else {
            TG_TRY(tg_require_range(v, TG_RULE_buffer_shape_mismatch,
                                    tg_slot_field(v, TG_SLOT_TILE + i),
                                    ((taken - 1) * delivery.step) + 1, taken * delivery.step));
        }
    }
    return TG_OK;
}

/* A field's value, or the least that it may be if it is open. It is known not to be negative. */
static int64_t least_value(const tg_verifier *v, int slot)
{
    const int64_t value = tg_slot_field(v, slot).value;
    const tg_domain *domain = &v->domains[slot];
    return value != TG_OPEN
               ? value
               : (int64_t)tg_round_up((uint64_t)domain->least, (uint64_t)domain->multiple);
}

/* The one rule that joins several fields which may be open. Domains cannot hold it, so binding
 * checks it again; here an open field counts as the least that it may be. */
static tg_status verify_nesting(tg_verifier *v)
{
    for (int i = v->rank - 1; i > 0; i--) {
        const int64_t least = tg_nested_stride(least_value(v, TG_SLOT_SIZES + i),
                                               least_value(v, TG_SLOT_STRIDES + i));
        TG_TRY(tg_require_at_least(v, TG_RULE_strides_not_nested,
                                   tg_slot_field(v, TG_SLOT_STRIDES + i - 1), least));
    }
    return TG_OK;
}

tg_status tg_verify(tg_verifier *verifier, const tg_transfer *transfer, tg_target target,
                    tg_error *error)
{
    *verifier = (tg_verifier){.target = target, .error = error};
    TG_TRY(tg_sized_struct_read(transfer, &verifier->transfer, sizeof verifier->transfer,
                                TG_SIZE_THROUGH(tg_transfer, iteration), "transfer", error));
    for (int slot = 0; slot < TG_SLOT_COUNT; slot++) {
        verifier->domains[slot] = (tg_domain){TG_OPEN + 1, INT64_MAX, 1};
    }
    const tg_engine *engine = tg_engine_of(target);

    TG_TRY(verify_enums(verifier));
    TG_TRY(verify_element(verifier));
    TG_TRY(verify_rank(verifier));
    TG_TRY(verify_memory(verifier));
    TG_TRY(engine->verify_features(verifier));
    TG_TRY(verify_counts(verifier));
    TG_TRY(verify_extents(verifier));
    TG_TRY(engine->verify_values(verifier));
    TG_TRY(verify_buffer_shape(verifier));
    return verifier->transfer.flags & TG_TRANSFER_NESTED_STRIDES ? verify_nesting(verifier) : TG_OK;
}

tg_status tg_verify_static(tg_verifier *verifier, const tg_transfer *transfer, tg_target target,
                           tg_error *error)
{
    TG_TRY(tg_verify(verifier, transfer, target, error));
    for (int slot = 0; slot < TG_SLOT_COUNT; slot++) {
        const tg_field field = tg_slot_field(verifier, slot);
        if (tg_slot_is_used(&verifier->transfer, slot) && field.value == TG_OPEN) {
            return tg_refuse(verifier, TG_RULE_value_missing, field, 0, "is still open");
        }
    }
    return TG_OK;
}

tg_status tg_transfer_verify(const tg_transfer *transfer, tg_target target, tg_error *error)
{
    tg_verifier verifier;
    return tg_verify(&verifier, transfer, target, error);
}
