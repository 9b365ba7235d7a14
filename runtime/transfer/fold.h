/* A folded transfer is plain data, so the library's own callers may embed it or keep it on the
 * stack. */
#ifndef TG_TRANSFER_FOLD_H
#define TG_TRANSFER_FOLD_H

#include "transfer/engines.h"

typedef struct tg_open_slot {
    tg_domain domain;
    tg_engine_placement placement;
    uint16_t slot;
} tg_open_slot;

struct tg_folded_transfer {
    tg_lowering known; /* Zero wherever an open field will go. */
    int64_t slots[TG_SLOT_COUNT];
    tg_open_slot open[TG_SLOT_COUNT];
    int open_count;
    bool tile_is_open; /* So the byte counts have to wait. */
    tg_tile_layout layout;
    tg_target target;
    tg_transfer transfer;
};

/* tg_transfer_fold, into the caller's memory. There is nothing to destroy. */
tg_status tg_folded_transfer_init(tg_folded_transfer *folded, const tg_transfer *transfer,
                                  tg_target target, tg_error *error);

#endif
