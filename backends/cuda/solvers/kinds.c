/* The types that the CUDA kernels handle. */
#include "cuda/solvers/staged.h"

tg_input_kind tg_cuda_kind_of(const tg_product *product)
{
    static const struct {
        tg_type_set a, b;
        tg_input_kind kind;
    } kinds[] = {
        {TG_SINGLES, TG_SINGLES, TG_KIND_B32}, {TG_HALVES, TG_HALVES, TG_KIND_B16},
        {TG_BYTES, TG_BYTES, TG_KIND_B8},      {TG_FP8S, TG_FP8S, TG_KIND_F8},
        {TG_HALVES, TG_BYTES, TG_KIND_W8},     {TG_HALVES, TG_NIBBLES, TG_KIND_W4},
    };
    for (size_t i = 0; i < TG_COUNT_OF(kinds); i++) {
        if (tg_is_among(product->a.type, kinds[i].a) && tg_is_among(product->b.type, kinds[i].b)) {
            const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
            return kinds[i].kind == TG_KIND_B8 && in_blocks ? TG_KIND_F8 : kinds[i].kind;
        }
    }
    return TG_KIND_NONE;
}

bool tg_cuda_handles_types(tg_query *query)
{
    const tg_product *product = query->product;
    const tg_input_kind kind = tg_cuda_kind_of(product);
    const bool handled = kind != TG_KIND_NONE &&
                         (kind != TG_KIND_B16 || product->a.type == product->b.type) &&
                         tg_is_among(product->c.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->d.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->bias.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->a_scales.type, TG_SCALE_TYPES) &&
                         tg_is_among(product->b_scales.type, TG_SCALE_TYPES) &&
                         tg_is_among(product->b_zeros.type, TG_ZERO_TYPES);
    return handled || tg_decline(query, "no CUDA kernel has this combination of types");
}
