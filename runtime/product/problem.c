#include "planner/problem.h"

#include "base/error.h"
#include "product/operands.h"

/* `blocks` are along the role's rows and its columns. */
static tg_format format_of(tg_operand operand, tg_type type, tg_layout layout, uint32_t block_rows,
                           uint32_t block_columns)
{
    const tg_role *role = &tg_roles[operand];
    tg_format format = {.type = type,
                        .outer = layout == TG_ROW_MAJOR ? role->rows : role->columns,
                        .inner = layout == TG_ROW_MAJOR ? role->columns : role->rows,
                        .grain = 1};
    format.block[role->rows] = block_rows;
    format.block[role->columns] = block_columns;
    return type != TG_TYPE_NONE ? format : (tg_format){0};
}

tg_product tg_product_of(const tg_problem *problem)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    const tg_type offset_type = problem->group_count > 0 ? TG_TYPE_S32 : TG_TYPE_NONE;
    const bool converts = problem->sum_type == TG_TYPE_S32 && problem->d_type != TG_TYPE_S32;
    tg_product product = {
        .min_m = problem->min_m,
        .max_m = problem->max_m,
        .n = problem->n,
        .k = problem->k,
        .max_batch_count = problem->max_batch_count,
        .group_count = problem->group_count,
        .input_alignment = problem->input_alignment,
        .workspace_limit = problem->workspace_limit,
        .a = format_of(TG_OPERAND_A, problem->a_type, problem->a_layout, 1, 1),
        .b = format_of(TG_OPERAND_B, problem->b_type, problem->b_layout, 1, 1),
        .c = format_of(TG_OPERAND_C, problem->c_type, TG_ROW_MAJOR, 1, 1),
        .d = format_of(TG_OPERAND_D, problem->d_type, TG_ROW_MAJOR, 1, 1),
        .bias = format_of(TG_OPERAND_BIAS, problem->bias_type, TG_ROW_MAJOR, TG_WHOLE, 1),
        .workspace = format_of(TG_OPERAND_WORKSPACE, problem->sum_type, TG_ROW_MAJOR, 1, 1),
        .a_scales = format_of(TG_OPERAND_A_SCALES, a->scale_type, TG_ROW_MAJOR, a->lines, a->depth),
        .b_scales = format_of(TG_OPERAND_B_SCALES, b->scale_type, TG_ROW_MAJOR, b->lines, b->depth),
        .b_zeros = format_of(TG_OPERAND_B_ZEROS, b->zero_type, TG_ROW_MAJOR, b->lines, b->depth),
        .group_offsets =
            format_of(TG_OPERAND_GROUP_OFFSETS, offset_type, TG_ROW_MAJOR, TG_WHOLE, TG_WHOLE),
        .epilogue = {.steps = (converts ? TG_STEP_TO_FLOAT : 0U) |
                              (problem->c_type != TG_TYPE_NONE ? TG_STEP_C : 0U) |
                              (problem->bias_type != TG_TYPE_NONE ? TG_STEP_BIAS : 0U) |
                              tg_activation_step(problem->activation),
                     .activation = problem->activation,
                     .alpha = 1},
        .is_batch_invariant = (problem->flags & TG_BATCH_INVARIANT) != 0,
    };
    if (tg_has_weights(problem)) {
        product.b.grain = tg_weights_per_vector(problem->b_type);
    }
    if (problem->group_count > 0) {
        product.group_offsets.fixed_length = (uint32_t)problem->group_count + 1;
    }
    return product;
}

tg_status tg_problem_operand(const tg_problem *problem, tg_operand operand, int64_t m,
                             int64_t batch_count, tg_operand_shape *shape, tg_error *error)
{
    tg_problem checked;
    TG_TRY(tg_problem_read(problem, &checked, error));
    const tg_product product = tg_product_of(&checked);
    return tg_operand_describe(&product, operand, m, batch_count, 0, shape, error);
}
