/* What the files that draw subcases share. */
#ifndef TILEGEMM_CONFORMANCE_DRAWING_H
#define TILEGEMM_CONFORMANCE_DRAWING_H

#include "conformance/cases.h"

static inline bool one_in(random_source *random, int64_t odds)
{
    return random_between(random, 1, odds) == 1;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Gives a subcase that has its sizes its strides and offsets, and decides whether C is D. Unless
 * `aligned_inputs`, A or B is not aligned. */
void draw_places(random_source *random, product_subcase *subcase, bool aligned_inputs);

/* A subcase of the case's kernel on that problem, with all else drawn. */
product_subcase draw_subcase(const conformance_case *which, random_source *random,
                             const tg_problem *problem, int64_t m, int64_t batch_count,
                             bool aligned);

product_subcase invariance_subcase(const conformance_case *which, random_source *random, int index);

#endif
