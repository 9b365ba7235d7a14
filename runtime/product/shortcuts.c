#include "product/shortcuts.h"

#include "base/json.h"

#include <string.h>

static const struct {
    uint32_t flag;
    const char *name;
} known[] = {{TG_ALLOW_TF32, "tf32"},
             {TG_ALLOW_UNPROMOTED_FP8, "unpromoted-fp8"},
             {TG_ALLOW_PRESCALED_WEIGHTS, "prescaled-weights"},
             {TG_ALLOW_F16_SUMS, "f16-sums"},
             {TG_ALLOW_QUANTISED_A, "quantised-a"}};

const char *tg_shortcut_name(tg_flags flag)
{
    for (size_t i = 0; i < TG_COUNT_OF(known); i++) {
        if (known[i].flag == flag) {
            return known[i].name;
        }
    }
    return NULL;
}

uint32_t tg_applicable_shortcuts(const tg_product *product, tg_flags allowed)
{
    if (tg_has_general_formats(product) || tg_is_network(product)) {
        return 0;
    }
    const bool is_f32 = product->a.type == TG_TYPE_F32;
    const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
    /* Applying a block's scales is a promotion. */
    const bool is_one_sum = tg_type_is_fp8(product->a.type) && !in_blocks;
    /* A scale of another type would be rounded too, and might not fit A's at all. */
    const bool has_like_scales =
        tg_has_weights(product) && product->b_scales.type == product->a.type;
    const bool is_f16 = product->a.type == TG_TYPE_F16;
    /* Unscaled weights would soon overflow an f16 sum. */
    const bool has_f16_terms =
        product->b.type == TG_TYPE_F16 ||
        (is_f16 && has_like_scales && in_blocks && (allowed & TG_ALLOW_PRESCALED_WEIGHTS));
    return (uint32_t)allowed &
           ((is_f32 ? TG_ALLOW_TF32 : 0U) | (is_one_sum ? TG_ALLOW_UNPROMOTED_FP8 : 0U) |
            (has_like_scales ? TG_ALLOW_PRESCALED_WEIGHTS : 0U) |
            (has_f16_terms ? TG_ALLOW_F16_SUMS : 0U) |
            (is_f16 && has_like_scales ? TG_ALLOW_QUANTISED_A : 0U));
}

json_t *tg_shortcuts_write(json_t *object, uint32_t shortcuts)
{
    if (shortcuts == 0) {
        return object;
    }
    json_t *names = json_array();
    for (size_t i = 0; i < TG_COUNT_OF(known); i++) {
        if (shortcuts & known[i].flag) {
            names = tg_json_append(names, json_string(known[i].name));
        }
    }
    return tg_json_set(object, "shortcuts", names);
}

uint32_t tg_shortcuts_read(const json_t *object)
{
    const json_t *names = json_object_get(object, "shortcuts");
    uint32_t shortcuts = 0;
    for (size_t at = 0; at < json_array_size(names); at++) {
        const char *name = json_string_value(json_array_get(names, at));
        for (size_t i = 0; name != NULL && i < TG_COUNT_OF(known); i++) {
            shortcuts |= strcmp(name, known[i].name) == 0 ? known[i].flag : 0;
        }
    }
    return shortcuts;
}
