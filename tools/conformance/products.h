/* What tilegemm.h says of the kinds of product, restated without the library's code. */
#ifndef TILEGEMM_CONFORMANCE_PRODUCTS_H
#define TILEGEMM_CONFORMANCE_PRODUCTS_H

#include "cli/type_kinds.h"

static inline bool is_signed_integer(tg_type type)
{
    return type == TG_TYPE_S4 || type == TG_TYPE_S8 || type == TG_TYPE_S32;
}

static inline bool is_integer(tg_type type)
{
    return type_is_small_integer(type) || type == TG_TYPE_S32;
}

static inline bool has_weights(const tg_problem *problem)
{
    return is_integer(problem->b_type) && !is_integer(problem->a_type);
}

static inline bool has_scales(const tg_problem *problem)
{
    return problem->a_scaling.scale_type != TG_TYPE_NONE ||
           problem->b_scaling.scale_type != TG_TYPE_NONE;
}

/* Whether all of K is summed exactly. */
static inline bool has_integer_total(const tg_problem *problem)
{
    return is_integer(problem->a_type) && !has_scales(problem);
}

/* The most K that an s32 can sum of any 8-bit integers. */
static inline int64_t unwrapped_depth(const tg_problem *problem)
{
    const int64_t a = is_signed_integer(problem->a_type) ? 128 : 255;
    const int64_t b = is_signed_integer(problem->b_type) ? 128 : 255;
    return INT32_MAX / (a * b);
}

/* How much of K has the same scales, or TG_WHOLE. */
static inline int64_t scale_depth(const tg_problem *problem)
{
    return problem->a_scaling.depth ? problem->a_scaling.depth : problem->b_scaling.depth;
}

/* Along one side of an input. */
static inline int64_t block_count(int64_t size, uint32_t side)
{
    return side == TG_WHOLE ? 1 : (size + side - 1) / side;
}

/* The elements that B's lines are padded to a multiple of. */
static inline int64_t b_grain(const tg_problem *problem)
{
    return has_weights(problem) ? 16 * 8 / tg_type_bits(problem->b_type) : 1;
}

/* Elements from one of B's matrices to the next; 0 if all batches share one. */
static inline int64_t b_matrix_stride(const tg_problem *problem, const tg_matrix *b)
{
    if (b->batch_stride != 0 || problem->group_count == 0) {
        return b->batch_stride;
    }
    const bool by_rows = problem->b_layout == TG_ROW_MAJOR;
    const int64_t lines = by_rows ? problem->k : problem->n;
    const int64_t grain = b_grain(problem);
    const int64_t width = ((by_rows ? problem->n : problem->k) + grain - 1) / grain * grain;
    return lines * (b->leading_dimension > width ? b->leading_dimension : width);
}

/* The nibble, counted from the lowest of the first byte, that holds a 4-bit array's element. */
static inline int64_t nibble_of(int64_t index)
{
    static const int places[8] = {0, 4, 1, 5, 2, 6, 3, 7};
    return index - index % 8 + places[index % 8];
}

#endif
