/* The gfx1250 Tensor Data Mover's descriptor: its rules and its bits. */
#include "transfer/engines.h"

#include <inttypes.h>
#include <math.h>

static void verify_features(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    tg_require_unused(v, TG_MEMBER(v, mode), "mode but tile");
    tg_require_unused(v, TG_MEMBER(v, swizzle), "swizzle; pad the rows instead");
    tg_require_unused(v, TG_MEMBER(v, interleave), "interleave");
    tg_require_unused(v, TG_MEMBER(v, fill), "NaN fill");
    tg_require_unused(v, TG_MEMBER(v, l2_promotion), "L2 promotion");
    tg_require_unused(v, TG_MEMBER(v, cta_group), "CTA groups");
    tg_require_unused(v, TG_NAMED("flags", t->flags & TG_TRANSFER_CACHE_HINT),
                      "cache hint in its descriptor");

    tg_require_space(v, TG_RULE_dest_not_lds, TG_MEMBER(v, buffer_space), TG_MEMORY_SHARED);
    if (tg_transfer_has_barrier(t)) {
        tg_require_space(v, TG_RULE_barrier_not_in_lds, TG_MEMBER(v, barrier_space),
                         TG_MEMORY_SHARED);
    }
    if (t->flags & TG_TRANSFER_EARLY_TIMEOUT) {
        tg_require_at_least(v, TG_RULE_early_timeout_without_mask, TG_MEMBER(v, multicast_mask), 1);
    }
}

static void verify_padding(tg_verifier *v)
{
    const tg_field interval = TG_MEMBER(v, padding.interval);
    const tg_field amount = TG_MEMBER(v, padding.amount);
    tg_require_at_least(v, TG_RULE_pad_interval_below_2, interval, 2);
    tg_require_at_most(v, TG_RULE_pad_interval_over_256, interval, 256);
    if (v->status == TG_OK && !tg_is_power_of_two((uint64_t)interval.value)) {
        const int64_t below = INT64_C(1) << ilogb((double)interval.value);
        tg_refuse(v, TG_RULE_pad_interval_not_power_of_two, interval, 2 * below,
                  "is %" PRId64 ", between %" PRId64 " and %" PRId64, interval.value, below,
                  2 * below);
    }
    tg_require_at_least(v, TG_RULE_pad_amount_zero, amount, 1);
    tg_require_at_most(v, TG_RULE_pad_amount_over_128, amount, 128);
    if (tg_transfer_stores(&v->transfer)) {
        tg_require_exactly(v, TG_RULE_pad_with_store, amount, 0);
    }
}

static void verify_iteration(tg_verifier *v)
{
    const tg_rule increment_rule = TG_RULE_iterate_increment_out_of_range;
    tg_require_at_most(v, TG_RULE_iterate_with_rank_over_3, TG_MEMBER(v, sizes.count), 3);
    tg_require_at_least(v, TG_RULE_iterate_count_zero, TG_MEMBER(v, iteration.count), 1);
    tg_require_at_most(v, TG_RULE_iterate_count_over_256, TG_MEMBER(v, iteration.count), 256);
    tg_require_bits(v, increment_rule, TG_MEMBER(v, iteration.global_increment), 48);
    tg_require_bits(v, increment_rule, TG_MEMBER(v, iteration.shared_increment), 32);
}

static void verify_values(tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    tg_require_bits(v, TG_RULE_global_addr_over_57_bits, v->address, 57);
    tg_require_bits(v, TG_RULE_barrier_over_19_bits, v->barrier_address, 19);
    for (int i = 0; i < v->rank; i++) {
        tg_require_bits(v, TG_RULE_size_over_32_bits, v->sizes[i], 32);
        tg_require_bits(v, TG_RULE_stride_over_48_bits, v->strides[i], 48);
        tg_require_bits(v, TG_RULE_tile_over_16_bits, v->tile[i], 16);
    }
    for (int i = 0; i < t->steps.count; i++) {
        tg_require_exactly(v, TG_RULE_feature_not_on_target, TG_ENTRY(v, steps, i), 1);
    }
    for (int i = 0; i < t->coordinates.count; i++) {
        tg_require_unused(v, TG_ENTRY(v, coordinates, i),
                          "coordinates; advance the address and reduce the sizes instead");
    }
    if (tg_transfer_pads(t)) {
        verify_padding(v);
    }
    if (tg_transfer_iterates(t)) {
        verify_iteration(v);
    }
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

static void encode(const tg_verifier *verified, tg_lowering *lowering,
                   tg_engine_placement placements[TG_SLOT_COUNT])
{
    const tg_transfer *t = &verified->transfer;
    lowering->encoding = TG_ENCODING_TDM;
    put(lowering, DESCRIPTOR_COUNT, 1);
    put(lowering, DESCRIPTOR_TYPE, 2);
    put(lowering, WORKGROUP_MASK, (int64_t)t->multicast_mask);
    put(lowering, LOG2_ELEMENT_BYTES, ilogb(verified->format->bits / 8.0));
    put(lowering, BARRIER_ENABLE, tg_transfer_has_barrier(t));
    put(lowering, EARLY_TIMEOUT, (t->flags & TG_TRANSFER_EARLY_TIMEOUT) != 0);
    if (tg_transfer_pads(t)) {
        put(lowering, PAD_ENABLE, 1);
        put(lowering, PAD_INTERVAL, ilogb((double)t->padding.interval) - 1);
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
