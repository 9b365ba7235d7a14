/* Verifying a whole transfer. */
#ifndef TG_TRANSFER_VERIFY_H
#define TG_TRANSFER_VERIFY_H

#include "transfer/verifier.h"

/* Reads the caller's transfer into `verifier` and applies every rule of the target. */
tg_status tg_verify(tg_verifier *verifier, const tg_transfer *transfer, tg_target target,
                    tg_error *error);

/* The same for a transfer that must have no open field. */
tg_status tg_verify_static(tg_verifier *verifier, const tg_transfer *transfer, tg_target target,
                           tg_error *error);

#endif
