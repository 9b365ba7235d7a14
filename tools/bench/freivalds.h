/* Freivalds' check of a large product, in time proportional to its operands' size.
 *
 * For a random vector x, D x is compared with A (B x), so that every element of D counts. Any
 * tolerance for that comparison would be wide enough to hide a wrong element, so it only ranks the
 * rows. The most suspect rows, and a sample of other elements, are then held to the reference's
 * bound for a single element. A correct result
 * therefore always passes. */
#ifndef TILEGEMM_BENCH_FREIVALDS_H
#define TILEGEMM_BENCH_FREIVALDS_H

#include "bench/workload.h"

typedef struct freivalds freivalds;

/* The workload must outlive the check. NULL when out of memory. */
freivalds *freivalds_create(const workload *work);
void freivalds_destroy(freivalds *check);

typedef enum error_standard {
    STANDARD_STRICT,
    STANDARD_ROUNDED_A /* For a peer that rounds A to 8 bits in blocks, and has an f32 D. */
} error_standard;

/* Whether `d`, packed and of the workload's output type, is its product. If not, the message of
 * `wrong` says where.
 * `accumulator` sets the error bound of fp8. */
bool freivalds_accepts(const freivalds *check, const void *d, fp8_accumulator accumulator,
                       error_standard standard, tg_error *wrong);

#endif
