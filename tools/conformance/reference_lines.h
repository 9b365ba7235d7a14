/* How the reference finds and reads a row of A or a column of B. It is inline because the reference
 * spends most of its time here. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_LINES_H
#define TILEGEMM_CONFORMANCE_REFERENCE_LINES_H

#include "conformance/number_formats.h"
#include "conformance/reference.h"

/* One matrix of A, B, C or the pre-activation. */
typedef struct matrix_place {
    int64_t first;  /* Element. */
    int64_t number; /* Among the operand's distinct matrices, each of which has its own scales. */
} matrix_place;

static inline matrix_place matrix_of(const reference_product *product, tg_operand operand,
                                     int64_t batch)
{
    const tg_dispatch *dispatch = product->dispatch;
    const bool of_b = operand == TG_OPERAND_B;
    if (product->problem->group_count > 0) {
        const int64_t group = of_b ? batch : 0;
        return (matrix_place){group * stride_of_groups(product->problem, &dispatch->b), group};
    }
    const int64_t strides[][2] = {
        {dispatch->a.batch_stride, dispatch->outer.a_stride},
        {dispatch->b.batch_stride, dispatch->outer.b_stride},
        {dispatch->c.batch_stride, dispatch->outer.c_stride},
        {dispatch->pre_activation.batch_stride, dispatch->outer.pre_activation_stride}};
    const size_t which = operand == TG_OPERAND_PRE_ACTIVATION ? TG_OPERAND_C + 1 : operand;
    const int64_t inner_stride = strides[which][0];
    const int64_t outer_stride = strides[which][1];
    const int64_t outer_batch = dispatch->outer.count > 1 ? batch / dispatch->batch_count : 0;
    const int64_t repeats = of_b ? or_one(dispatch->b_repeats) : 1;
    const int64_t inner = (batch - outer_batch * dispatch->batch_count) / repeats;
    const int64_t outer = outer_batch / (of_b ? or_one(dispatch->b_outer_repeats) : 1);
    const int64_t inner_matrices = inner_stride ? dispatch->batch_count / repeats : 1;
    return (matrix_place){inner * inner_stride + outer * outer_stride,
                          (outer_stride ? outer * inner_matrices : 0) + (inner_stride ? inner : 0)};
}

typedef struct line {
    tg_type type;
    const unsigned char *elements;
    int64_t first, step, length;
    const tg_scaling *scaling;
    tg_type offset_type;
    const void *scales, *zeros, *offsets;
    int64_t line_of_blocks; /* Counted on through the matrices. */
} line;

/* Row or pixel `index` of A, or that column of B, in a batch or a group. */
static inline line line_of(const reference_product *product, bool of_a, int64_t batch,
                           int64_t index)
{
    const tg_problem *problem = product->problem;
    const tg_dispatch *dispatch = product->dispatch;
    const matrix_place matrix = matrix_of(product, of_a ? TG_OPERAND_A : TG_OPERAND_B, batch);
    const int64_t count = of_a ? dispatch->m : problem->n;
    const bool along_k = k_is_contiguous(problem, of_a);
    const int64_t leading =
        stride_of_lines(of_a ? &dispatch->a : &dispatch->b, input_width(problem, of_a, count));
    const tg_scaling *scaling = of_a ? &problem->a_scaling : &problem->b_scaling;
    return (line){.type = of_a ? problem->a_type : problem->b_type,
                  .elements = of_a ? product->a : product->b,
                  .first = matrix.first + index * (along_k ? leading : 1),
                  .step = along_k ? 1 : leading,
                  .length = problem->k,
                  .scaling = scaling,
                  .offset_type = of_a ? TG_TYPE_NONE : problem->b_offset_type,
                  .scales = of_a ? product->a_scales : product->b_scales,
                  .zeros = of_a ? product->a_zeros : product->b_zeros,
                  .offsets = product->b_offsets,
                  .line_of_blocks = matrix.number * block_count(count, scaling->lines) +
                                    block_index(index, scaling->lines)};
}

/* The value of element `k`, before any zero, scale or offset. */
static inline double stored(const line *input, int64_t k)
{
    return bits_above_nibble(input->type) > 0
               ? load_in_two_planes(input->type, input->elements + input->first / 2, input->length,
                                    k)
               : load(input->type, input->elements, input->first + k * input->step);
}

static inline void load_each(tg_type type, const line *input, int64_t k, int count, double *values)
{
    for (int i = 0; i < count; i++) {
        values[i] = load(type, input->elements, input->first + (k + i) * input->step);
    }
}

/* As `stored`, for `count` elements from `k` on. The usual types get loops with no choice in them.
 */
static inline void stored_run(const line *input, int64_t k, int count, double *values)
{
    switch (input->type) {
    case TG_TYPE_F16: load_each(TG_TYPE_F16, input, k, count, values); break;
    case TG_TYPE_BF16: load_each(TG_TYPE_BF16, input, k, count, values); break;
    case TG_TYPE_F32: load_each(TG_TYPE_F32, input, k, count, values); break;
    case TG_TYPE_S8: load_each(TG_TYPE_S8, input, k, count, values); break;
    case TG_TYPE_U8: load_each(TG_TYPE_U8, input, k, count, values); break;
    default:
        for (int i = 0; i < count; i++) {
            values[i] = stored(input, k + i);
        }
    }
}

static inline double of_block(const line *input, tg_type type, const unsigned char *array,
                              int64_t k, double none)
{
    if (type == TG_TYPE_NONE) {
        return none;
    }
    const uint32_t depth = input->scaling->depth;
    const int64_t first = input->line_of_blocks * blocks_line_width(type, depth, input->length);
    return type == TG_TYPE_S8_F16 ? load_in_two_levels(array + first, depth, block_index(k, depth))
                                  : load(type, array, first + block_index(k, depth));
}

/* A value stands for (value - zero) * scale + offset. */
typedef struct block {
    double zero, scale, offset;
} block;

static inline block block_at(const line *input, int64_t k)
{
    return (block){of_block(input, input->scaling->zero_type, input->zeros, k, 0),
                   of_block(input, input->scaling->scale_type, input->scales, k, 1),
                   of_block(input, input->offset_type, input->offsets, k, 0)};
}

#endif
