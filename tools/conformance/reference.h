/* What one element of D must be, worked out on the host in f64, and how far a correct kernel may be
 * from it. docs/internals/testing.md derives the bound. This shares no code with the library. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_H
#define TILEGEMM_CONFORMANCE_REFERENCE_H

#include "cli/kinds.h"

/* A product, with host copies of its inputs as they were before it ran. Each points at the
 * operand's first element, and is laid out as the problem and the dispatch say; the dispatch's
 * addresses are not looked at. Operands that the product does not use may be NULL. If N or K is
 * variable, the problem is the one of the dispatch's size. */
typedef struct reference_product {
    const tg_problem *problem;
    const tg_dispatch *dispatch;
    const void *a, *b, *c, *bias;
    const void *a_scales, *b_scales, *b_zeros;
    kernel_precision
        precision; /* Of the kernel that ran. A shortcut counts only if it is allowed. */
    const void *a_zeros, *b_offsets, *expert_ids, *expert_weights;
    const void *pre_activation; /* One that is read. */
} reference_product;

typedef struct reference_value {
    double value;       /* Before rounding to D's type. */
    double least, most; /* The values of D's type that a correct kernel can give. */
} reference_value;

/* Takes time in proportion to K. The range is a single value for s32 results, and wherever f32
 * arithmetic is exact, as it is for small integers and for small multiples of a power of two.
 * Otherwise it widens with K squared, so check a long K on such data too. Inputs may be infinite
 * or NaN, but finite terms, times their scales and alpha, must not overflow f32.
 * Scales may be NaN.
 *
 * `row` and `column` are D's. Batches are counted along the inner axis first. In a grouped product,
 * `batch` is the group that the row is taken to be in, and a routed one ignores it. */
reference_value reference_element(const reference_product *product, int64_t batch, int64_t row,
                                  int64_t column);

/* The first `columns` of a row of D, of a pre-activation that is kept, or of the bias gradient,
 * whose only row is 0. A network's whole row takes no longer than one element of it. */
void reference_row(const reference_product *product, tg_operand result, int64_t batch, int64_t row,
                   int64_t columns, reference_value *values);

/* Of a routed product's D. It does not if the row is that of a choice which names no expert. */
bool reference_writes_row(const reference_product *product, int64_t row);

bool reference_accepts(reference_value expected, double actual);

/* Element `index` of an array of any type that a product takes, packed weights included, but for
 * those whose elements lie in two places: s8-f16, and codes of 5 and 6 bits. */
double reference_load(tg_type type, const void *elements, int64_t index);

#endif
