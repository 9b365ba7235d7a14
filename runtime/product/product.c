#include "product/product.h"

#include "product/operands.h"

#include <float.h>
#include <math.h>

int64_t tg_unwrapped_depth(const tg_product *product)
{
    if (!tg_type_is_integer(product->a.type) || product->d.type == TG_TYPE_S32 ||
        tg_scale_depth(product) != TG_WHOLE) {
        return TG_MAX_SIZE;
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
