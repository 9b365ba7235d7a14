/* The gfx1250 Tensor Data Mover's descriptor: its rules and its bits. */
#include "base/arithmetic.h"
#include "transfer/engines.h"

#include <inttypes.h>

static tg_status verify_features(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, mode), "mode but tile"));
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, swizzle), "swizzle; pad the rows instead"));
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, interleave), "interleave"));
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, fill), "NaN fill"));
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, l2_promotion), "L2 promotion"));
    TG_TRY(tg_require_unused(v, TG_MEMBER(v, cta_group), "CTA groups"));
    TG_TRY(tg_require_unused(v, TG_NAMED("flags", t->flags & TG_TRANSFER_CACHE_HINT),
                             "cache hint in its descriptor"));

    TG_TRY(tg_require_space(v, TG_RULE_dest_not_lds, TG_MEMBER(v, buffer_space), TG_MEMORY_SHARED));
    if (tg_transfer_has_barrier(t)) {
        TG_TRY(tg_require_space(v, TG_RULE_barrier_not_in_lds, TG_MEMBER(v, barrier_space),
                                TG_MEMORY_SHARED));
    }
    if (t->flags & TG_TRANSFER_EARLY_TIMEOUT) {
        TG_TRY(tg_require_at_least(v, TG_RULE_early_timeout_without_mask,
                                   TG_MEMBER(v, multicast_mask), 1));
    }
    return TG_OK;
}

static tg_status verify_padding(tg_verifier *v)
{
    const tg_field interval = TG_MEMBER(v, padding.interval);
    const tg_field amount = TG_MEMBER(v, padding.amount);
    TG_TRY(tg_require_at_least(v, TG_RULE_pad_interval_below_2, interval, 2));
    TG_TRY(tg_require_at_most(v, TG_RULE_pad_interval_over_256, interval, 256));
    if (!tg_is_power_of_two((uint64_t)interval.value)) {
        int64_t above = 2;
        while (above < interval.value) {
            above *= 2;
        }
        return tg_refuse(v, TG_RULE_pad_interval_not_power_of_two, interval, above,
                         "is %" PRId64 ", between %" PRId64 " and %" PRId64, interval.value,
                         above / 2, above);
    }
    TG_TRY(tg_require_at_least(v, TG_RULE_pad_amount_zero, amount, 1));
    TG_TRY(tg_require_at_most(v, TG_RULE_pad_amount_over_128, amount, 128));
    if (v->transfer.direction == TG_DIRECTION_STORE) {
        return tg_require_exactly(v, TG_RULE_pad_with_store, amount, 0);
    }
    return TG_OK;
}

static tg_status verify_iteration(tg_verifier *v)
{
    const tg_field count = TG_MEMBER(v, iteration.count);
    TG_TRY(tg_require_at_most(v, TG_RULE_iterate_with_rank_over_3, TG_MEMBER(v, sizes.count), 3));
    TG_TRY(tg_require_at_least(v, TG_RULE_iterate_count_zero, count, 1));
    TG_TRY(tg_require_at_most(v, TG_RULE_iterate_count_over_256, count, 256));
    TG_TRY(tg_require_bits(v, TG_RULE_iterate_increment_out_of_range,
                           TG_MEMBER(v, iteration.global_increment), 48));
    return tg_require_bits(v, TG_RULE_iterate_increment_out_of_range,
                           TG_MEMBER(v, iteration.shared_increment), 32);
}

static tg_status verify_values(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    TG_TRY(tg_require_bits(v, TG_RULE_global_addr_over_57_bits, tg_slot_field(v, TG_SLOT_ADDRESS),
                           57));
    TG_TRY(tg_require_bits(v, TG_RULE_barrier_over_19_bits,
                           tg_slot_field(v, TG_SLOT_BARRIER_ADDRESS), 19));
    for (int i = 0; i < v->rank; i++) {
        const tg_field size = tg_slot_field(v, TG_SLOT_SIZES + i);
        const tg_field stride = tg_slot_field(v, TG_SLOT_STRIDES + i);
        const tg_field extent = tg_slot_field(v, TG_SLOT_TILE + i);
        TG_TRY(tg_require_bits(v, TG_RULE_size_over_32_bits, size, 32));
        TG_TRY(tg_require_bits(v, TG_RULE_stride_over_48_bits, stride, 48));
        TG_TRY(tg_require_bits(v, TG_RULE_tile_over_16_bits, extent, 16));
    }
    for (int i = 0; i < t->steps.count; i++) {
        TG_TRY(tg_require_exactly(v, TG_RULE_feature_not_on_target, TG_ENTRY(v, steps, i), 1));
    }
    for (int i = 0; i < t->coordinates.count; i++) {
        TG_TRY(tg_require_unused(v, TG_ENTRY(v, coordinates, i),
                                 "coordinates; advance the address and reduce the sizes instead"));
    }
    if (tg_transfer_pads(t)) {
        TG_TRY(verify_padding(v));
    }
    return tg_transfer_iterates(t) ? verify_iteration(v) : TG_OK;
}

/* The first bit of each field, counted through all four groups. None spans more than two dwords. */
enum {
    GROUP_0 = 0,
    GROUP_1 = 128,
    GROUP_2 = 384,
    GROUP_3 = 512,

    DESCRIPTOR_COUNT = GROUP_0,
    LDS_ADDRESS = GROUP_0 + 32,
    GLOBAL_ADDRESS = GROUP_0 + 64,
    DESCRIPTOR_TYPE = GROUP_0 + 126,

    WORKGROUP_MASK = GROUP_1,
    LOG2_ELEMENT_BYTES = GROUP_1 + 16,
    BARRIER_ENABLE = GROUP_1 + 18,
    ITERATE_ENABLE = GROUP_1 + 19,
    PAD_ENABLE = GROUP_1 + 20,
    EARLY_TIMEOUT = GROUP_1 + 21,
    PAD_INTERVAL = GROUP_1 + 22,
    PAD_AMOUNT = GROUP_1 + 25,
    BARRIER_ADDRESS = GROUP_1 + 32,

    /* These three share their bits with dimension 3. */
    LDS_INCREMENT = GROUP_2 + 32,
    GLOBAL_INCREMENT = GROUP_2 + 64,
    ITERATION_COUNT = GROUP_2 + 112
};

/* Innermost first. Dimension 0 has no stride field. */
static const struct {
    int size, stride, tile;
} dimension_fields[TG_MAX_RANK] = {
    {GROUP_1 + 48, 0, GROUP_1 + 112},        {GROUP_1 + 80, GROUP_1 + 160, GROUP_1 + 128},
    {GROUP_2, GROUP_1 + 208, GROUP_1 + 144}, {GROUP_2 + 32, GROUP_2 + 64, GROUP_2 + 112},
    {GROUP_3 + 48, GROUP_3, GROUP_3 + 80},
};

static tg_engine_placement field_at(int bit)
{
    return (tg_engine_placement){
        .offset = (uint16_t)(offsetof(tg_lowering, dwords) + ((size_t)bit / 32 * sizeof(uint32_t))),
        .multiplier = 1,
        .first_bit = (uint8_t)(bit % 32),
    };
}

static void put(tg_lowering *lowering, int bit, int64_t value)
{
    tg_place(lowering, field_at(bit), value);
}

static int exact_log2(int64_t power_of_two)
{
    int exponent = 0;
    while (power_of_two >> exponent != 1) {
        exponent++;
    }
    return exponent;
}

static void encode(const tg_verifier *verified, tg_lowering *lowering,
                   tg_engine_placement placements[TG_SLOT_COUNT])
{
    const tg_transfer *t = &verified->transfer;
    lowering->encoding = TG_ENCODING_TDM;
    put(lowering, DESCRIPTOR_COUNT, 1);
    put(lowering, DESCRIPTOR_TYPE, 2);
    put(lowering, WORKGROUP_MASK, (int64_t)t->multicast_mask);
    put(lowering, LOG2_ELEMENT_BYTES, exact_log2(verified->format->bits / 8));
    put(lowering, BARRIER_ENABLE, tg_transfer_has_barrier(t));
    put(lowering, EARLY_TIMEOUT, (t->flags & TG_TRANSFER_EARLY_TIMEOUT) != 0);
    if (tg_transfer_pads(t)) {
        put(lowering, PAD_ENABLE, 1);
        put(lowering, PAD_INTERVAL, exact_log2(t->padding.interval) - 1);
        put(lowering, PAD_AMOUNT, t->padding.amount - 1);
    }
    if (tg_transfer_iterates(t)) {
        put(lowering, ITERATE_ENABLE, 1);
        put(lowering, LDS_INCREMENT, t->iteration.shared_increment);
        put(lowering, GLOBAL_INCREMENT, t->iteration.global_increment);
        put(lowering, ITERATION_COUNT, t->iteration.count - 1);
    }

    placements[TG_SLOT_ADDRESS] = field_at(GLOBAL_ADDRESS);
    placements[TG_SLOT_SHARED_ADDRESS] = field_at(LDS_ADDRESS);
    placements[TG_SLOT_BARRIER_ADDRESS] = field_at(BARRIER_ADDRESS);
    placements[TG_SLOT_BARRIER_ADDRESS].dropped_bits = 3;
    for (int theirs = 0; theirs < verified->rank; theirs++) {
        const int ours = verified->rank - 1 - theirs;
        placements[TG_SLOT_SIZES + ours] = field_at(dimension_fields[theirs].size);
        placements[TG_SLOT_TILE + ours] = field_at(dimension_fields[theirs].tile);
        if (theirs > 0) {
            placements[TG_SLOT_STRIDES + ours] = field_at(dimension_fields[theirs].stride);
        }
    }
}

const tg_engine tg_tdm_engine = {verify_features, verify_values, encode};
