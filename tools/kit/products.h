/* Times and tunes one product, on the best family that has not failed. */
#ifndef TILEGEMM_KIT_PRODUCTS_H
#define TILEGEMM_KIT_PRODUCTS_H

#include "kit/kit.h"

typedef struct timed_product {
    const char *shape;
    const char *form;     /* Options for its types, scales and groups. NULL: bf16 into bf16. */
    const char *baseline; /* For --baseline. Without one, it runs beside the peer. */
    const char *request;  /* The only one to try. NULL: the best of the families that are left. */
    bool is_checked_first;
} timed_product;

/* OUTCOME_REFUSED: no family that is left takes it. A simulated device is only checked. */
outcome time_product(const kit_run *run, target *on, timed_product product);

/* Once, in a process of its own, so that a probe which fails costs nothing else. If they work,
 * later benchmarks measure them too. */
void try_ceilings(const kit_run *run, target *on);

outcome tune_product(const kit_run *run, target *on, const char *shape, int seconds);

#endif
