#include "product/product.h"

#include "product/operands.h"

#include <float.h>
#include <math.h>

static bool has_basic_scales(const tg_product *product, tg_operand input)
{
    enum { LEAST_DEPTH_OF_WEIGHTS = 32 };
    const tg_format *scales = tg_scales_of(product, input);
    const uint32_t lines = scales->block[tg_line_axis(input)];
    const uint32_t depth = scales->block[TG_AXIS_K];
    const uint32_t least_depth = tg_has_weights(product) ? LEAST_DEPTH_OF_WEIGHTS : TG_SCALE_BLOCK;
    const bool are_after_exact_sums =
        tg_type_is_integer(product->a.type) && tg_scale_depth(product) == TG_WHOLE;
    return !tg_is_present(scales) || are_after_exact_sums ||
           (tg_type_is_wide_float(scales->type) && (lines <= 1 || lines == TG_SCALE_BLOCK) &&
            (depth == TG_WHOLE || (depth >= least_depth && depth <= TG_SCALE_BLOCK)));
}

bool tg_has_general_formats(const tg_product *product)
{
    const tg_type a = product->a.type;
    const tg_type b = product->b.type;
    const bool has_basic_weights =
        a != TG_TYPE_F32 && tg_type_is_integer(b) && tg_high_bits(b) == 0;
    return (tg_type_is_wide_float(a) && a != b && !has_basic_weights) ||
           tg_is_present(&product->b_offsets) || !has_basic_scales(product, TG_OPERAND_A) ||
           !has_basic_scales(product, TG_OPERAND_B);
}

int64_t tg_unwrapped_depth(const tg_product *product)
{
    if (!tg_type_is_integer(product->a.type) || product->d.type == TG_TYPE_S32 ||
        tg_scale_depth(product) != TG_WHOLE) {
        return TG_MAX_SIZE;
    }
    if (tg_has_zero_points(product)) {
        return INT32_MAX / (UINT8_MAX * UINT8_MAX);
    }
    const int64_t a = product->a.type == TG_TYPE_S8 ? INT8_MIN : UINT8_MAX;
    const int64_t b = product->b.type == TG_TYPE_S8 ? INT8_MIN : UINT8_MAX;
    return (a * b > 0 ? INT32_MAX : INT32_MIN) / (a * b);
}

float tg_alpha_power(const tg_product *product, float alpha)
{
    if (!tg_has_scales(product) || alpha == 0 || !isfinite(alpha)) {
        return 1;
    }
    return fmaxf(ldexpf(1, ilogbf(alpha)), FLT_MIN);
}

tg_product tg_without_epilogue(tg_product product)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (tg_roles[operand].phase == TG_PHASE_EPILOGUE && operand != TG_OPERAND_D) {
            product.formats[operand] = (tg_format){0};
        }
    }
    product.d.outer = TG_AXIS_M;
    product.d.inner = TG_AXIS_N;
    product.d.block[TG_AXIS_N] = 1;
    product.workspace.block[TG_AXIS_M] = 1;
    product.bias_gradient = (tg_format){0};
    product.has_bias_per_group = false;
    product.epilogue =
        (tg_epilogue){.steps = product.epilogue.steps & TG_STEP_TO_FLOAT, .alpha = 1};
    return product;
}

void tg_set_group_count(tg_product *product, int64_t count)
{
    const tg_format offsets = {.type = TG_TYPE_S32,
                               .outer = TG_AXIS_M,
                               .inner = TG_AXIS_N,
                               .grain = 1,
                               .fixed_length = (uint32_t)count + 1};
    product->group_count = count;
    product->group_offsets = count > 0 ? offsets : (tg_format){0};
}
