/* Checks a large product in time proportional to its operands' size.
 *
 * For a random vector x, D x is compared with A (B x), so that every element of D counts. Any
 * tolerance for that comparison would be wide enough to hide a wrong element, so it only ranks the
 * rows. The most suspect rows, and a sample of other elements, are then held to the reference's
 * bound for a single element, or to its exact value if the workload has one. A correct result
 * therefore always passes. */
#ifndef TILEGEMM_BENCH_VERIFIER_H
#define TILEGEMM_BENCH_VERIFIER_H

#include "bench/workload.h"

typedef struct verifier verifier;

typedef struct mismatch {
    int64_t row, column;
    double actual, expected;
} mismatch;

/* The workload must outlive the verifier. NULL when out of memory. */
verifier *verifier_create(const workload *work);
void verifier_destroy(verifier *check);

typedef enum verifier_standard {
    VERIFIER_STRICT,
    VERIFIER_ROUNDED_A /* For a peer that rounds A to 8 bits in blocks, and has an f32 D. */
} verifier_standard;

/* Whether `d`, packed and of the workload's output type, is its product. If not, says where.
 * `kernel` is NULL, or that of ours whose error bound applies. */
bool verifier_accepts(const verifier *check, const void *d, const char *kernel,
                      verifier_standard standard, mismatch *wrong);

#endif
