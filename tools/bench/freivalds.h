/* Freivalds' check of a large product, in time proportional to its operands' size.
 *
 * For a random vector x, D x is compared with A (B x), so that every element of D counts. Any
 * tolerance for that comparison would be wide enough to hide a wrong element, so it only ranks the
 * rows. The most suspect rows, and a sample of other elements, are then held to the reference's
 * bound for a single element. A correct result therefore always passes. */
#ifndef TILEGEMM_BENCH_FREIVALDS_H
#define TILEGEMM_BENCH_FREIVALDS_H

#include "bench/workload.h"

typedef enum error_standard {
    STANDARD_STRICT,
    STANDARD_ROUNDED_A /* For a peer that rounds A to 8 bits or more, and has an f32 D. */
} error_standard;

/* Judges a host copy of D as tg_known_product_check does: TG_DRIVER_ERROR comes with a message that
 * names a wrong element. It may also be out of memory. `precision` sets the bound. */
tg_status freivalds_check(const workload *work, const void *d, kernel_precision precision,
                          error_standard standard, tg_error *wrong);

#endif
