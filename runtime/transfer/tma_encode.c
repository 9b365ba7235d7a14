/* The arguments of the driver's three functions that encode a tensor map. */
#include "transfer/engines.h"

enum { WIDE_MODE_W = 0, WIDE_MODE_W128 = 1 }; /* CUtensorMapIm2ColWideMode */

static tg_engine_placement argument_at(size_t member_offset, size_t bytes, int index)
{
    const size_t offset =
        offsetof(tg_lowering, tensor_map) + member_offset + ((size_t)index * bytes);
    return (tg_engine_placement){
        .offset = (uint16_t)offset, .multiplier = 1, .is_uint64 = bytes == sizeof(uint64_t)};
}

#define ARGUMENT(type, member, index)                                                              \
    argument_at(offsetof(tg_tensor_map_arguments, member), sizeof(type), index)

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
    placements[TG_SLOT_TILE] = ARGUMENT(uint32_t, pixels_per_column, 0);
    placements[TG_SLOT_TILE + 1] = ARGUMENT(uint32_t, channels_per_pixel, 0);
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

    placements[TG_SLOT_ADDRESS] = ARGUMENT(uint64_t, global_address, 0);
    for (int theirs = 0; theirs < verified->rank; theirs++) {
        const int ours = verified->rank - 1 - theirs;
        map->element_strides[theirs] = (uint32_t)tg_list_value_or(&t->steps, ours, 1);
        placements[TG_SLOT_SIZES + ours] = ARGUMENT(uint64_t, global_dim, theirs);
        if (theirs > 0) {
            tg_engine_placement *stride = &placements[TG_SLOT_STRIDES + ours];
            *stride = ARGUMENT(uint64_t, global_strides, theirs - 1);
            stride->multiplier = (uint8_t)verified->format->bits; /* Elements to bytes. */
            stride->dropped_bits = 3;
        }
    }

    if (tg_mode_is_im2col(t->mode)) {
        encode_im2col(t, lowering, placements);
        return;
    }
    lowering->encoding = TG_ENCODING_TILED;
    for (int theirs = 0; theirs < verified->rank; theirs++) {
        placements[TG_SLOT_TILE + verified->rank - 1 - theirs] =
            ARGUMENT(uint32_t, box_dim, theirs);
    }
}

const tg_engine tg_tma_engine = {tg_tma_verify_features, tg_tma_verify_values, encode};
