#include "product/problem.h"

#include "base/error.h"
#include "product/convolution.h"
#include "product/network.h"
#include "product/operands.h"
#include "product/shortcuts.h"
#include "product/soundness.h"

static tg_format format_of(tg_operand operand, tg_type type, tg_layout layout, uint32_t block_rows,
                           uint32_t block_columns)
{
    const tg_role *role = &tg_roles[operand];
    tg_format format = {.type = type,
                        .outer = layout == TG_ROW_MAJOR ? role->rows : role->columns,
                        .inner = layout == TG_ROW_MAJOR ? role->columns : role->rows,
                        .grain = type == TG_TYPE_S8_F16 ? sizeof(uint16_t) : 1};
    format.block[role->rows] = block_rows;
    format.block[role->columns] = block_columns;
    return type != TG_TYPE_NONE ? format : (tg_format){0};
}

static tg_epilogue epilogue_of(const tg_problem *problem)
{
    const tg_flags flags = problem->flags;
    const bool converts = problem->sum_type == TG_TYPE_S32 && problem->d_type != TG_TYPE_S32;
    const uint32_t bias = flags & TG_BIAS_PER_ROW ? TG_STEP_ROW_BIAS : TG_STEP_BIAS;
    const uint32_t forward = (problem->pre_activation_type != TG_TYPE_NONE ? TG_STEP_KEEP : 0U) |
                             tg_activation_step(problem->activation);
    return (tg_epilogue){.steps = (converts ? TG_STEP_TO_FLOAT : 0U) |
                                  (problem->c_type != TG_TYPE_NONE ? TG_STEP_C : 0U) |
                                  (problem->bias_type != TG_TYPE_NONE ? bias : 0U) |
                                  (flags & TG_ACTIVATION_GRADIENT ? TG_STEP_GRADIENT : forward) |
                                  (flags & TG_GATED ? TG_STEP_GATE : 0U) |
                                  (flags & TG_BIAS_GRADIENT ? TG_STEP_SUM_COLUMNS : 0U) |
                                  (problem->d_layout == TG_COLUMN_MAJOR ? TG_STEP_TRANSPOSE : 0U),
                         .activation = problem->activation,
                         .alpha = 1,
                         .slope =
                             problem->activation == TG_ACTIVATION_LEAKY_RELU ? problem->slope : 0};
}

static tg_product product_of(const tg_problem *problem)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    const tg_flags flags = problem->flags;
    const int64_t choices = TG_MAX(problem->experts_per_token, 1);
    const tg_type d_type =
        problem->expert_weight_type != TG_TYPE_NONE ? TG_TYPE_F32 : problem->d_type;
    const bool sums_columns = flags & TG_BIAS_GRADIENT;
    tg_product product = {
        .min_m = problem->min_m * choices,
        .max_m = TG_MIN(problem->max_m, TG_MAX_SIZE / choices) * choices,
        .n = problem->n,
        .k = problem->k,
        .max_batch_count = problem->max_batch_count,
        .input_alignment = problem->input_alignment,
        .workspace_limit = sums_columns ? TG_NO_WORKSPACE_LIMIT : problem->workspace_limit,
        .a = format_of(TG_OPERAND_A, problem->a_type, problem->a_layout, 1, 1),
        .b = format_of(TG_OPERAND_B, problem->b_type, problem->b_layout, 1, 1),
        .c = format_of(TG_OPERAND_C, problem->c_type, problem->d_layout, 1, 1),
        .d = format_of(TG_OPERAND_D, d_type, problem->d_layout, 1, flags & TG_GATED ? 2 : 1),
        .bias = flags & TG_BIAS_PER_ROW
                    ? format_of(TG_OPERAND_BIAS, problem->bias_type, TG_COLUMN_MAJOR, 1, TG_WHOLE)
                    : format_of(TG_OPERAND_BIAS, problem->bias_type, TG_ROW_MAJOR, TG_WHOLE, 1),
        .workspace = format_of(TG_OPERAND_WORKSPACE, problem->sum_type, TG_ROW_MAJOR,
                               sums_columns ? TG_WHOLE : 1, 1),
        .a_scales = format_of(TG_OPERAND_A_SCALES, a->scale_type, TG_ROW_MAJOR, a->lines, a->depth),
        .b_scales = format_of(TG_OPERAND_B_SCALES, b->scale_type, TG_ROW_MAJOR, b->lines, b->depth),
        .b_zeros = format_of(TG_OPERAND_B_ZEROS, b->zero_type, TG_ROW_MAJOR, b->lines, b->depth),
        .a_zeros = format_of(TG_OPERAND_A_ZEROS, a->zero_type, TG_ROW_MAJOR, a->lines, a->depth),
        .b_offsets = format_of(TG_OPERAND_B_OFFSETS, problem->b_offset_type, TG_ROW_MAJOR, b->lines,
                               b->depth),
        .pre_activation = format_of(TG_OPERAND_PRE_ACTIVATION, problem->pre_activation_type,
                                    problem->d_layout, 1, 1),
        .bias_gradient =
            format_of(TG_OPERAND_BIAS_GRADIENT, sums_columns ? TG_TYPE_F32 : TG_TYPE_NONE,
                      TG_ROW_MAJOR, TG_WHOLE, 1),
        .epilogue = epilogue_of(problem),
        .is_batch_invariant = (flags & TG_BATCH_INVARIANT) != 0,
        .has_constant_weights = (flags & TG_CONSTANT_WEIGHTS) != 0,
        .has_bias_per_group = (flags & TG_BIAS_PER_GROUP) != 0,
        .variable_axes = (flags & TG_VARIABLE_N ? 1U << TG_AXIS_N : 0U) |
                         (flags & TG_VARIABLE_K ? 1U << TG_AXIS_K : 0U),
    };
    if (problem->experts_per_token > 0) {
        product.routing = (tg_routing){problem->experts_per_token,
                                       flags & TG_ROW_PER_CHOICE ? 1 : problem->experts_per_token,
                                       problem->expert_weight_type, problem->d_type};
    }
    if (tg_are_weights(problem->a_type, problem->b_type)) {
        product.b.grain = tg_weights_per_vector(problem->b_type);
    }
    if (problem->convolution.window[0] != 0) {
        tg_set_convolution(&product, &problem->convolution);
    }
    if (problem->hidden_count > 0) {
        tg_set_network(&product, problem);
    }
    tg_set_group_count(&product, problem->group_count);
    product.shortcuts = tg_applicable_shortcuts(&product, problem->flags);
    return product;
}

tg_status tg_problem_lower(const tg_problem *theirs, tg_order *order, tg_error *error)
{
    tg_problem problem;
    TG_TRY(tg_problem_read(theirs, &problem, error));
    *order = (tg_order){product_of(&problem), problem.kernel, problem.tuning,
                        .skips_self_check = (problem.flags & TG_SKIP_SELF_CHECK) != 0,
                        .compiling =
                            problem.flags & TG_NEVER_COMPILE ? TG_MAY_NOT_COMPILE : TG_MAY_COMPILE};
    return TG_OK;
}

tg_status tg_check_not_empty(const tg_product *product, tg_error *error)
{
    TG_TRY(tg_check_range("max_m", product->max_m, 1, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("n", product->n, 1, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("k", product->k, 1, TG_MAX_SIZE, error));
    return tg_check_range("max_batch_count", product->max_batch_count, 1, TG_MAX_SIZE, error);
}

tg_status tg_problem_operand(const tg_problem *problem, tg_operand operand, int64_t m,
                             int64_t batch_count, tg_operand_shape *shape, tg_error *error)
{
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    return tg_operand_describe(&order.product, operand, m, batch_count, 0, shape, error);
}

tg_flags tg_problem_shortcuts(const tg_problem *problem)
{
    tg_order order;
    return tg_problem_lower(problem, &order, NULL) == TG_OK ? order.product.shortcuts : 0;
}

tg_status tg_problem_layer(const tg_problem *problem, uint32_t layer, tg_layer_place *place,
                           tg_error *error)
{
    TG_REQUIRE(place, error);
    tg_order order;
    TG_TRY(tg_problem_lower(problem, &order, error));
    const uint32_t last = order.product.network.hidden_count;
    TG_TRY(tg_check_range("hidden_count", last, 1, TG_MAX_LAYERS - 1, error));
    TG_TRY(tg_check_range("layer", layer, 0, last, error));
    *place = tg_place_of_layer(&order.product, layer);
    return TG_OK;
}
