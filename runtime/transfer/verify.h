/* Verifying a whole transfer. */
#ifndef TG_TRANSFER_VERIFY_H
#define TG_TRANSFER_VERIFY_H

#include "transfer/engines.h"

static inline const tg_engine *tg_engine_of(tg_target target)
{
    return target == TG_TARGET_GFX1250 ? &tg_tdm_engine : &tg_tma_engine;
}

/* Reads the caller's transfer into the verifier and applies every rule of the target. */
tg_status tg_verify(tg_verifier *v, const tg_transfer *transfer, tg_target target, tg_error *error);

/* The same for a transfer that must have no open field. */
tg_status tg_verify_static(tg_verifier *v, const tg_transfer *transfer, tg_target target,
                           tg_error *error);

#endif
