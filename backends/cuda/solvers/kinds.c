/* The types that the CUDA kernels handle, and the main loops that those take. */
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
    if (tg_has_general_formats(product)) {
        const bool is_known = tg_is_among(product->a.type, TG_DECODED_TYPES) &&
                              tg_is_among(product->b.type, TG_DECODED_TYPES);
        return is_known ? TG_KIND_D32 : TG_KIND_NONE;
    }
    if (tg_has_zero_points(product)) {
        return TG_KIND_Z8;
    }
    for (size_t i = 0; i < TG_COUNT_OF(kinds); i++) {
        if (tg_is_among(product->a.type, kinds[i].a) && tg_is_among(product->b.type, kinds[i].b)) {
            const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
            return kinds[i].kind == TG_KIND_B8 && in_blocks ? TG_KIND_F8 : kinds[i].kind;
        }
    }
    return TG_KIND_NONE;
}

/* That of code_multiplier.cuh, if it can take these decoded inputs. */
static tg_input_kind kind_of_general_weights(const tg_query *query)
{
    const tg_product *product = query->product;
    const tg_type b = product->b.type;
    const bool has_exact_codes = !tg_type_is_wide_float(b) && b != TG_TYPE_NF4;
    if (!query->aligned || !tg_type_is_wide_float(product->a.type) ||
        !tg_is_k_contiguous(&product->a) || !has_exact_codes) {
        return TG_KIND_NONE;
    }
    const bool has_bytes = tg_type_bits(b) == CHAR_BIT;
    if (product->a.type == TG_TYPE_F32) {
        if (b == TG_TYPE_E5M2) { /* An infinite weight would meet the parts of A that are 0. */
            return TG_KIND_NONE;
        }
        return has_bytes ? TG_KIND_X8 : TG_KIND_X4;
    }
    return has_bytes ? TG_KIND_G8 : TG_KIND_G4;
}

tg_staged_loop tg_staged_faster_loop(const tg_query *query)
{
    const tg_profile *profile = query->profile;
    const tg_product *product = query->product;
    const tg_input_kind usual = tg_cuda_kind_of(product);
    const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
    /* These have only large tiles, which batch invariance would then impose on a single row. */
    const bool may_be_large = !product->is_batch_invariant;
    tg_staged_loop loop = {TG_KIND_NONE, 0};
    if (usual == TG_KIND_B32) {
        loop = (tg_staged_loop){TG_KIND_T32, TG_ALLOW_TF32};
    } else if (usual == TG_KIND_D32 && !product->is_batch_invariant) {
        loop.kind = kind_of_general_weights(query);
    } else if (usual == TG_KIND_F8 && !in_blocks && tg_has_fp8_mma(profile) && may_be_large) {
        const bool sums_narrowly = profile->cuda.architecture == TG_ADA;
        loop = (tg_staged_loop){TG_KIND_E8, sums_narrowly ? TG_ALLOW_UNPROMOTED_FP8 : 0};
    } else if (tg_kind_has_weights(usual) && may_be_large) {
        /* Scales that span K wait for the epilogue, so nothing is rounded. */
        loop = (tg_staged_loop){usual == TG_KIND_W4 ? TG_KIND_P4 : TG_KIND_P8,
                                in_blocks ? TG_ALLOW_PRESCALED_WEIGHTS : 0};
    }
    return loop.shortcuts & ~product->shortcuts ? (tg_staged_loop){TG_KIND_NONE, 0} : loop;
}

const char *tg_cuda_kind_name(tg_input_kind kind)
{
    static const char *const names[] = {
        [TG_KIND_B32] = "b32", [TG_KIND_B16] = "b16", [TG_KIND_B8] = "b8",   [TG_KIND_F8] = "f8",
        [TG_KIND_W8] = "w8",   [TG_KIND_W4] = "w4",   [TG_KIND_T32] = "t32", [TG_KIND_E8] = "e8",
        [TG_KIND_P8] = "p8",   [TG_KIND_P4] = "p4",   [TG_KIND_Z8] = "z8",   [TG_KIND_D32] = "d32",
        [TG_KIND_G8] = "g8",   [TG_KIND_G4] = "g4",   [TG_KIND_X8] = "x8",   [TG_KIND_X4] = "x4"};
    return names[kind];
}

bool tg_cuda_handles_types(tg_query *query)
{
    const tg_product *product = query->product;
    const tg_input_kind kind = tg_cuda_kind_of(product);
    const tg_type_set scales =
        tg_has_general_formats(product) ? TG_DECODED_SCALE_TYPES : TG_SCALE_TYPES;
    const bool handled = kind != TG_KIND_NONE && tg_is_among(product->c.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->d.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->bias.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->pre_activation.type, TG_EPILOGUE_TYPES) &&
                         tg_is_among(product->a_scales.type, scales) &&
                         tg_is_among(product->b_scales.type, scales) &&
                         tg_is_among(product->b_offsets.type, scales) &&
                         tg_is_among(product->a_zeros.type, TG_ZERO_TYPES) &&
                         tg_is_among(product->b_zeros.type, TG_ZERO_TYPES);
    return handled || tg_decline(query, "no CUDA kernel has this combination of types");
}
