/* What one element of D must be, worked out on the host in f64, and how far a correct kernel may be
 * from it. docs/testing.md derives the bound. Nothing here shares code with the library. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_H
#define TILEGEMM_CONFORMANCE_REFERENCE_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

/* A product, with host copies of its inputs as they were before it ran. Each points at the
 * operand's first element, and is laid out as the problem and the dispatch say; the dispatch's
 * addresses are not looked at. Operands that the product does not use may be NULL. */
typedef struct reference_product {
    const tg_problem *problem;
    const tg_dispatch *dispatch;
    const void *a, *b, *c, *bias;
} reference_product;

typedef struct reference_value {
    double value;       /* Before rounding to D's type. */
    double least, most; /* The values of D's type that a correct kernel can give. */
} reference_value;

/* Takes time in proportion to K. The range is a single value for s32 results, and wherever f32
 * arithmetic is exact, as it is for small integers and for small multiples of a power of two.
 * Otherwise it widens with K squared, so check a long K on such data too. Inputs may be infinite
 * or NaN, but finite ones must not overflow f32. */
reference_value reference_element(const reference_product *product, int64_t batch, int64_t row,
                                  int64_t column);

bool reference_accepts(reference_value expected, double actual);

/* Element `index` of an array of f16, bf16, f32, s8, u8 or s32. */
double reference_load(tg_type type, const void *elements, int64_t index);

#endif
