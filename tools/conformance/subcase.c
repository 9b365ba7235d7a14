#include "conformance/subcase.h"

tg_matrix *dispatch_matrix(tg_dispatch *dispatch, tg_operand operand)
{
    tg_matrix *const matrices[] = {&dispatch->a, &dispatch->b, &dispatch->c, &dispatch->d};
    return operand <= TG_OPERAND_D ? matrices[operand] : NULL;
}

tg_span *dispatch_span(tg_dispatch *dispatch, tg_operand operand)
{
    switch (operand) {
    case TG_OPERAND_BIAS: return &dispatch->bias;
    case TG_OPERAND_A_SCALES: return &dispatch->a_scales;
    case TG_OPERAND_B_SCALES: return &dispatch->b_scales;
    case TG_OPERAND_B_ZEROS: return &dispatch->b_zeros;
    case TG_OPERAND_GROUP_OFFSETS: return &dispatch->group_offsets;
    case TG_OPERAND_WORKSPACE: return &dispatch->workspace;
    default: return &dispatch_matrix(dispatch, operand)->memory;
    }
}

uint64_t subcase_input_seed(const product_subcase *subcase, tg_operand input)
{
    const uint32_t outputs_before =
        (input > TG_OPERAND_D ? 1U : 0) + (input > TG_OPERAND_WORKSPACE);
    return subcase->data_seed + input - outputs_before;
}

/* ---- Shapes -------------------------------------------------------------------------------- */

uint64_t operand_line_start(const operand_shape *shape, int64_t line)
{
    const int64_t elements =
        line / shape->lines * shape->batch_stride + line % shape->lines * shape->line_stride;
    return (uint64_t)elements * tg_type_bits(shape->type) / 8;
}

int64_t subcase_matrix_count(const product_subcase *subcase, tg_operand operand)
{
    const int64_t groups = subcase->problem.group_count;
    return operand == TG_OPERAND_B && groups > 0 ? groups : subcase->dispatch.batch_count;
}

/* Lines are padded to a multiple of `grain` elements. */
static operand_shape shape_of(tg_type type, tg_layout layout, int64_t rows, int64_t columns,
                              int64_t batches, const tg_matrix *matrix, int64_t grain)
{
    operand_shape shape = {.type = type,
                           .element_bytes = tg_type_bits(type) / 8,
                           .batches = matrix->batch_stride == 0 && batches > 1 ? 1 : batches,
                           .lines = layout == TG_ROW_MAJOR ? rows : columns,
                           .length = layout == TG_ROW_MAJOR ? columns : rows,
                           .batch_stride = matrix->batch_stride};
    const int64_t width = round_up(shape.length, grain);
    shape.line_bytes = (uint64_t)width * tg_type_bits(type) / 8;
    shape.line_stride = matrix->leading_dimension ? matrix->leading_dimension : width;
    if (type == TG_TYPE_NONE || batches == 0 || rows == 0 || columns == 0) {
        shape.batches = 0;
        return shape;
    }
    const int64_t elements =
        (shape.batches - 1) * shape.batch_stride + (shape.lines - 1) * shape.line_stride + width;
    shape.bytes = (uint64_t)elements * tg_type_bits(type) / 8;
    return shape;
}

static operand_shape packed_shape(tg_type type, int64_t rows, int64_t columns, int64_t batches)
{
    const tg_matrix packed = {.batch_stride = rows * columns};
    return shape_of(type, TG_ROW_MAJOR, rows, columns, batches, &packed, 1);
}

static operand_shape input_shape(const product_subcase *subcase, tg_operand operand)
{
    const tg_problem *problem = &subcase->problem;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const int64_t count = subcase_matrix_count(subcase, operand);
    tg_matrix b = dispatch->b;
    b.batch_stride = b_matrix_stride(problem, &b);
    return operand == TG_OPERAND_A ? shape_of(problem->a_type, problem->a_layout, dispatch->m,
                                              problem->k, count, &dispatch->a, 1)
                                   : shape_of(problem->b_type, problem->b_layout, problem->k,
                                              problem->n, count, &b, b_grain(problem));
}

static operand_shape blocks_shape(const product_subcase *subcase, tg_operand input, tg_type type)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *scaling = input == TG_OPERAND_A ? &problem->a_scaling : &problem->b_scaling;
    const int64_t lines = input == TG_OPERAND_A ? subcase->dispatch.m : problem->n;
    return packed_shape(type, block_count(lines, scaling->lines),
                        block_count(problem->k, scaling->depth),
                        input_shape(subcase, input).batches);
}

operand_shape subcase_operand(const product_subcase *subcase, tg_operand operand)
{
    const tg_problem *problem = &subcase->problem;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const int64_t m = dispatch->m;
    const int64_t n = problem->n;
    const int64_t batches = dispatch->batch_count;
    const int64_t groups = problem->group_count;
    switch (operand) {
    case TG_OPERAND_A:
    case TG_OPERAND_B: return input_shape(subcase, operand);
    case TG_OPERAND_C:
        return shape_of(problem->c_type, TG_ROW_MAJOR, m, n, batches, &dispatch->c, 1);
    case TG_OPERAND_D:
        return shape_of(problem->d_type, TG_ROW_MAJOR, m, n, batches, &dispatch->d, 1);
    case TG_OPERAND_A_SCALES:
        return blocks_shape(subcase, TG_OPERAND_A, problem->a_scaling.scale_type);
    case TG_OPERAND_B_SCALES:
        return blocks_shape(subcase, TG_OPERAND_B, problem->b_scaling.scale_type);
    case TG_OPERAND_B_ZEROS:
        return blocks_shape(subcase, TG_OPERAND_B, problem->b_scaling.zero_type);
    case TG_OPERAND_GROUP_OFFSETS:
        return packed_shape(groups > 0 ? TG_TYPE_S32 : TG_TYPE_NONE, 1, groups + 1, 1);
    case TG_OPERAND_BIAS: return packed_shape(problem->bias_type, 1, n, 1);
    default: return packed_shape(TG_TYPE_NONE, 0, 0, 0);
    }
}
