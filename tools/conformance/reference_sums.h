/* The reference's sums, and how far the same in f32 may be from them, in any order. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_SUMS_H
#define TILEGEMM_CONFORMANCE_REFERENCE_SUMS_H

#include "conformance/reference_ranges.h"

/* The relative error of one f32 operation that may truncate, which is twice that of rounding. */
static const double ulp = 0x1p-23;

typedef struct sum {
    double value;
    double magnitude; /* Of the terms' absolute values. */
    double flushable; /* The part of `magnitude` with a factor that f32 may flush to zero. */
    int64_t terms;    /* That are not zero. */
    int grid;         /* Every term is a multiple of 2^grid. */
    int scalings;     /* How often scaling may round a term. */
    double lost;      /* At most, by factors or sums that were narrower than f32. */
    bool any_range;   /* Nothing underflows, however small. */
    bool may_be_anything;
} sum;

static const sum empty_sum = {.grid = 3 * FLT_MAX_EXP}; /* Coarser than any scaled term's. */

/* The largest e for which `term`, a normal f64, is a multiple of 2^e. */
static inline int lowest_bit(double term)
{
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    return (int)(bits >> 52 & 0x7FF) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
}

static inline void add_product(sum *total, double left, double right)
{
    const double term = left * right;
    const bool counts = term != 0; /* Zeros come at random, so nothing branches on them. */
    total->value += term;
    total->magnitude += fabs(term);
    total->terms += counts;
    if (counts & ((fabs(left) < FLT_MIN) | (fabs(right) < FLT_MIN))) {
        total->flushable += fabs(term);
    }
    const int grid = lowest_bit(counts ? term : DBL_MAX);
    total->grid = grid < total->grid ? grid : total->grid;
}

/* On a copy, which can stay in registers. */
static inline void add_products(sum *total, const double *left, const double *right, int count)
{
    sum copy = *total;
    for (int i = 0; i < count; i++) {
        add_product(&copy, left[i], right[i]);
    }
    *total = copy;
}

/* The same where one factor is an earlier result, and so may lie anywhere in its range. */
static inline void add_range_times(sum *total, reference_value x, double factor)
{
    const bool is_sure = x.least == x.most ? !isnan(x.value) : isnan(x.least);
    if (is_sure) {
        add_product(total, x.least, factor);
    } else if (isnan(x.value) || is_open_ended(x) || !isfinite(factor)) {
        total->may_be_anything = true;
    } else if (factor != 0) {
        const double middle = (x.least + x.most) / 2;
        add_product(total, middle, factor);
        total->terms += middle == 0;
        /* What may be below f32's normal range may also be flushed. */
        total->lost += fabs(factor) * ((x.most - middle) + FLT_MIN);
    }
}

static inline double sum_error(const sum *total)
{
    /* On a grid, and within 24 bits of it, every partial sum is an f32, scaled or not. */
    const double flushed = total->any_range ? 0 : total->flushable;
    if (total->lost == 0 && (total->any_range || total->grid >= FLT_MIN_EXP - 1) &&
        total->magnitude < ldexp(1, total->grid + FLT_MANT_DIG)) {
        return flushed;
    }
    /* Each term is cut once as it is formed or aligned, and there is at most one addition for each.
     * The step left over covers the f64 arithmetic here. */
    const double steps = 2 * (double)total->terms + total->scalings + 1;
    return expm1(steps * log1p(ulp)) * (total->magnitude + total->lost) + total->lost +
           (total->any_range ? 0 : steps * FLT_MIN) + flushed;
}

#endif
