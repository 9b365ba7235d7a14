/* What TMA and TDM each supply. */
#ifndef TG_TRANSFER_ENGINES_H
#define TG_TRANSFER_ENGINES_H

#include "transfer/verifier.h"

/* Where a slot's value goes in a tg_lowering, as (value * multiplier) >> dropped_bits. All zero for
 * a slot that the lowering does not hold. */
typedef struct tg_engine_placement {
    uint16_t offset; /* Bytes from the start of the lowering. */
    uint8_t multiplier;
    uint8_t dropped_bits;
    bool is_uint64;    /* Otherwise a bit field within two uint32_t, the low one first... */
    uint8_t first_bit; /* ...that starts here. */
} tg_engine_placement;

/* The value must fit its field, which must still be zero. */
static inline void tg_place(tg_lowering *lowering, tg_engine_placement placement, int64_t value)
{
    void *field = (unsigned char *)lowering + placement.offset;
    const uint64_t scaled = ((uint64_t)value * placement.multiplier) >> placement.dropped_bits;
    if (placement.is_uint64) {
        *(uint64_t *)field = scaled;
    } else {
        uint32_t *dwords = field;
        const uint64_t bits = scaled << placement.first_bit;
        dwords[0] |= (uint32_t)bits;
        dwords[1] |= (uint32_t)(bits >> 32);
    }
}

typedef struct tg_engine {
    /* Runs when the rank is sound, but before any other list's count has been checked. */
    void (*verify_features)(tg_verifier *v);

    /* Runs when every count is right, and no size, stride or tile extent is negative. */
    void (*verify_values)(tg_verifier *v);

    /* Fills in all but the slots, and says where those go. Both outputs start as zero. */
    void (*encode)(const tg_verifier *verified, tg_lowering *lowering,
                   tg_engine_placement placements[TG_SLOT_COUNT]);
} tg_engine;

extern const tg_engine tg_tma_engine;
extern const tg_engine tg_tdm_engine;

#endif
