#include "conformance/subcase.h"

tg_matrix *dispatch_matrix(tg_dispatch *dispatch, tg_operand operand)
{
    tg_matrix *const matrices[TG_OPERAND_COUNT] = {
        &dispatch->a, &dispatch->b, &dispatch->c, &dispatch->d,
        [TG_OPERAND_PRE_ACTIVATION] = &dispatch->pre_activation};
    return matrices[operand];
}

int64_t *dispatch_outer_stride(tg_dispatch *dispatch, tg_operand operand)
{
    tg_outer_batch *outer = &dispatch->outer;
    int64_t *const strides[TG_OPERAND_COUNT] = {
        &outer->a_stride, &outer->b_stride, &outer->c_stride, &outer->d_stride,
        [TG_OPERAND_PRE_ACTIVATION] = &outer->pre_activation_stride};
    return strides[operand];
}

tg_span *dispatch_span(tg_dispatch *dispatch, tg_operand operand)
{
    switch (operand) {
    case TG_OPERAND_BIAS: return &dispatch->bias;
    case TG_OPERAND_A_SCALES: return &dispatch->a_scales;
    case TG_OPERAND_B_SCALES: return &dispatch->b_scales;
    case TG_OPERAND_B_ZEROS: return &dispatch->b_zeros;
    case TG_OPERAND_GROUP_OFFSETS: return &dispatch->group_offsets;
    case TG_OPERAND_A_ZEROS: return &dispatch->a_zeros;
    case TG_OPERAND_B_OFFSETS: return &dispatch->b_offsets;
    case TG_OPERAND_EXPERT_IDS: return &dispatch->expert_ids;
    case TG_OPERAND_EXPERT_WEIGHTS: return &dispatch->expert_weights;
    case TG_OPERAND_BIAS_GRADIENT: return &dispatch->bias_gradient;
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

tg_problem subcase_problem(const product_subcase *subcase)
{
    tg_problem problem = subcase->problem;
    problem.kernel = subcase->kernel[0] ? subcase->kernel : NULL;
    problem.n += subcase->spare_n;
    problem.k += subcase->spare_k;
    return problem;
}

/* ---- Shapes -------------------------------------------------------------------------------- */

uint64_t operand_line_start(const operand_shape *shape, int64_t line)
{
    const int64_t batch = line / shape->lines;
    const int64_t elements = batch / shape->inner_batches * shape->outer_stride +
                             batch % shape->inner_batches * shape->batch_stride +
                             line % shape->lines * shape->line_stride;
    return (uint64_t)elements * (uint64_t)bits_in_stride(shape->type) / 8;
}

int64_t subcase_matrix_count(const product_subcase *subcase, tg_operand operand)
{
    const int64_t groups = subcase->problem.group_count;
    const tg_dispatch *dispatch = &subcase->dispatch;
    if (operand != TG_OPERAND_B) {
        return dispatch->batch_count;
    }
    return groups > 0 ? groups : dispatch->batch_count / or_one(dispatch->b_repeats);
}

int64_t subcase_outer_count(const product_subcase *subcase, tg_operand operand)
{
    const tg_dispatch *dispatch = &subcase->dispatch;
    return or_one(dispatch->outer.count) /
           (operand == TG_OPERAND_B ? or_one(dispatch->b_outer_repeats) : 1);
}

/* Fills in what follows from the rest. */
static operand_shape measured(operand_shape shape)
{
    shape.element_bytes = bits_in_stride(shape.type) / 8;
    shape.line_bytes = (uint64_t)(shape.width * bits_in_stride(shape.type) / 8);
    shape.inner_batches = or_one(shape.inner_batches);
    if (shape.type == TG_TYPE_NONE || shape.batches == 0 || shape.lines == 0 || shape.length == 0) {
        shape.batches = 0;
        return shape;
    }
    shape.bytes = operand_line_start(&shape, shape.batches * shape.lines - 1) + shape.line_bytes;
    return shape;
}

/* Gives a matrix its strides. */
static operand_shape strided(const product_subcase *subcase, tg_operand operand,
                             operand_shape shape)
{
    tg_dispatch dispatch = subcase->dispatch;
    const tg_matrix *matrix = dispatch_matrix(&dispatch, operand);
    const bool has_groups = operand == TG_OPERAND_B && subcase->problem.group_count > 0;
    const int64_t inner = subcase_matrix_count(subcase, operand);
    shape.line_stride = stride_of_lines(matrix, shape.width);
    shape.batch_stride =
        has_groups ? stride_of_groups(&subcase->problem, matrix) : matrix->batch_stride;
    shape.outer_stride = *dispatch_outer_stride(&dispatch, operand);
    shape.inner_batches = shape.batch_stride == 0 && inner > 1 ? 1 : inner;
    shape.batches =
        shape.inner_batches * (shape.outer_stride != 0 ? subcase_outer_count(subcase, operand) : 1);
    return measured(shape);
}

static operand_shape packed_shape(tg_type type, int64_t batches, int64_t lines, int64_t length,
                                  int64_t width)
{
    return measured((operand_shape){.type = type,
                                    .batches = batches,
                                    .lines = lines,
                                    .length = length,
                                    .inner_batches = batches,
                                    .batch_stride = lines * width,
                                    .line_stride = width,
                                    .width = width});
}

/* The rows or pixels of A, or the columns of B. */
static int64_t input_lines(const product_subcase *subcase, tg_operand input)
{
    const tg_problem *problem = &subcase->problem;
    if (input == TG_OPERAND_B) {
        return columns_of_b(problem);
    }
    return has_images(problem)
               ? subcase->dispatch.m / rows_of_image(problem) * image_pixels(problem)
               : subcase->dispatch.m * rows_for_token(problem, input);
}

static operand_shape input_shape(const product_subcase *subcase, tg_operand input)
{
    const tg_problem *problem = &subcase->problem;
    const bool of_a = input == TG_OPERAND_A;
    const bool along_k = k_is_contiguous(problem, of_a);
    const int64_t lines = input_lines(subcase, input);
    const int64_t width = input_width(problem, of_a, lines);
    return strided(subcase, input,
                   (operand_shape){.type = of_a ? problem->a_type : problem->b_type,
                                   .lines = along_k ? lines : problem->k,
                                   .length = !of_a && has_weights(problem) ? problem->k : width,
                                   .width = width});
}

static operand_shape result_shape(const product_subcase *subcase, tg_operand operand, tg_type type)
{
    const tg_problem *problem = &subcase->problem;
    const int64_t rows = subcase->dispatch.m * rows_for_token(problem, TG_OPERAND_D);
    const int64_t columns = columns_of_d(problem);
    const bool is_row_major = problem->d_layout == TG_ROW_MAJOR;
    const int64_t length = is_row_major ? columns : rows;
    return strided(subcase, operand,
                   (operand_shape){.type = type,
                                   .lines = is_row_major ? rows : columns,
                                   .length = length,
                                   .width = length});
}

static operand_shape blocks_shape(const product_subcase *subcase, tg_operand input, tg_type type)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *scaling = input == TG_OPERAND_A ? &problem->a_scaling : &problem->b_scaling;
    return packed_shape(type, input_shape(subcase, input).batches,
                        block_count(input_lines(subcase, input), scaling->lines),
                        block_count(problem->k, scaling->depth),
                        blocks_line_width(type, scaling->depth, problem->k));
}

operand_shape subcase_operand(const product_subcase *subcase, tg_operand operand)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    const int64_t m = subcase->dispatch.m;
    const int64_t groups = problem->group_count;
    const int64_t choices = problem->experts_per_token;
    switch (operand) {
    case TG_OPERAND_A:
    case TG_OPERAND_B: return input_shape(subcase, operand);
    case TG_OPERAND_C: return result_shape(subcase, operand, problem->c_type);
    case TG_OPERAND_D: return result_shape(subcase, operand, problem->d_type);
    case TG_OPERAND_PRE_ACTIVATION:
        return result_shape(subcase, operand, problem->pre_activation_type);
    case TG_OPERAND_BIAS_GRADIENT:
        return packed_shape(problem->flags & TG_BIAS_GRADIENT ? TG_TYPE_F32 : TG_TYPE_NONE,
                            subcase->dispatch.batch_count * subcase_outer_count(subcase, operand),
                            1, problem->n, problem->n);
    case TG_OPERAND_A_SCALES: return blocks_shape(subcase, TG_OPERAND_A, a->scale_type);
    case TG_OPERAND_A_ZEROS: return blocks_shape(subcase, TG_OPERAND_A, a->zero_type);
    case TG_OPERAND_B_SCALES: return blocks_shape(subcase, TG_OPERAND_B, b->scale_type);
    case TG_OPERAND_B_ZEROS: return blocks_shape(subcase, TG_OPERAND_B, b->zero_type);
    case TG_OPERAND_B_OFFSETS: return blocks_shape(subcase, TG_OPERAND_B, problem->b_offset_type);
    case TG_OPERAND_GROUP_OFFSETS:
        return packed_shape(groups > 0 && choices == 0 ? TG_TYPE_S32 : TG_TYPE_NONE, 1, 1,
                            groups + 1, groups + 1);
    case TG_OPERAND_EXPERT_IDS:
        return packed_shape(choices > 0 ? TG_TYPE_S32 : TG_TYPE_NONE, 1, m, choices, choices);
    case TG_OPERAND_EXPERT_WEIGHTS:
        return packed_shape(problem->expert_weight_type, 1, m, choices, choices);
    case TG_OPERAND_BIAS:
        return packed_shape(problem->bias_type, problem->flags & TG_BIAS_PER_GROUP ? groups : 1, 1,
                            bias_length(problem, m), bias_length(problem, m));
    default: return packed_shape(TG_TYPE_NONE, 0, 0, 0, 0);
    }
}
