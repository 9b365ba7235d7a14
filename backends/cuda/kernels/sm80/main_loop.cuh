// Puts a pipeline and a multiplier together, for each kind of input that mma and skinny take.
#pragma once

#include "cuda/kernels/common/long_sums.cuh"
#include "cuda/kernels/formats/extreme_scales.cuh"
#include "cuda/kernels/sm80/code_multiplier.cuh"
#include "cuda/kernels/sm80/decoding_pipeline.cuh"
#include "cuda/kernels/sm80/fma_multiplier.cuh"
#include "cuda/kernels/sm80/scaled_multiplier.cuh"
#include "cuda/kernels/sm80/weight_multiplier.cuh"

template <typename S>
using WeightMultiplierOf = std::conditional_t<tg_kind_has_general_weights(S::KIND),
                                              CodeMultiplier<S>, WeightMultiplier<S>>;

template <typename S>
using MultiplierOf = std::conditional_t<
    tg_kind_is_scaled(S::KIND),
    std::conditional_t<tg_kind_has_weights(S::KIND), WeightMultiplierOf<S>, ScaledMultiplier<S>>,
    std::conditional_t<tg_kind_needs_f32(S::KIND), FmaMultiplier<S>, TensorMultiplier<S>>>;

// The main loop of a kind that scales. FIXED says that its multiplier has a fixed form for the
// inputs.
template <typename S, uint32_t USEFUL_STAGES, bool FIXED>
TG_DEVICE void sum_scaled_steps(const tg_cuda_arguments &call, const Tile &tile,
                                MultiplierOf<S> &multiplier)
{
    // The first step waits for its scales, so they should not queue behind a whole pipeline. A
    // wider warp has no registers to hold them meanwhile.
    constexpr bool SCALES_FIRST = S::WARP_COLUMNS <= 2 * FRAGMENT_LINES;
    OrderedPipeline<S, USEFUL_STAGES, FIXED> inputs(call, tile);
    if constexpr (!SCALES_FIRST) {
        inputs.start();
    }
    typename MultiplierOf<S>::Scales scales(call, tile, inputs.end());
    if constexpr (SCALES_FIRST) {
        inputs.start();
    }
    const auto sum_steps = [&](auto form) {
        constexpr uint32_t UNROLLED_PARTS = FIXED && has_room_to_unroll<S> ? S::PARTS : 1;
#pragma unroll 1
        for (uint32_t k = 0; k < tile.depth; k += S::DEPTH) {
            multiplier.prepare(form, scales, k);
            inputs.template await<FIXED>();
            const Stage stage = inputs.enter();
            inputs.refill();
#pragma unroll UNROLLED_PARTS
            for (uint32_t i = 0; i < S::PARTS; i++) {
                multiplier.add(form, inputs.part(stage, i), scales, k + i * S::PART_DEPTH);
            }
        }
    };
    if constexpr (FIXED) {
        multiplier.with_fixed_form(AnyForm(call), sum_steps);
    } else {
        sum_steps(AnyForm(call));
    }
    multiplier.had_extreme_scales = scales.had_extremes();
}

// Sums a tile's K for such a kind. The warp starts at that row, column and k of every part.
template <typename S, uint32_t USEFUL_STAGES>
TG_DEVICE MultiplierOf<S> sum_scaled(const tg_cuda_arguments &call, const Tile &tile, uint32_t row,
                                     uint32_t column, uint32_t k)
{
    MultiplierOf<S> multiplier(call, row, column, k);
    if constexpr (tg_kind_has_general_weights(S::KIND)) {
        multiplier.template sum<USEFUL_STAGES>(tile);
    } else if (OrderedPipeline<S, USEFUL_STAGES, true>::is_aligned(call) &&
               multiplier.has_fixed_form(AnyForm(call))) {
        sum_scaled_steps<S, USEFUL_STAGES, true>(call, tile, multiplier);
    } else {
        sum_scaled_steps<S, USEFUL_STAGES, false>(call, tile, multiplier);
    }
    return multiplier;
}

// That the main loop leaves to the epilogue.
TG_DEVICE constexpr bool may_have_scales(tg_input_kind kind)
{
    return tg_kind_b_bits(kind) <= CHAR_BIT && !tg_kind_has_general_weights(kind);
}

// Applies the scales that the main loop has left. Integers that have any become f32 here, unless
// their legs have made them so.
template <typename S, typename P>
TG_DEVICE void finish_scaling(const tg_cuda_arguments &call, const Tile &tile, bool had_extremes,
                              P &patch)
{
    constexpr bool HAS_WEIGHTS = tg_kind_has_weights(S::KIND);
    constexpr Blocks BLOCKS = !tg_kind_is_scaled(S::KIND) ? Blocks::NONE
                              : HAS_WEIGHTS               ? Blocks::OF_WEIGHTS
                                                          : Blocks::OF_BYTES;
    if constexpr (S::KIND == TG_KIND_D32 || tg_kind_has_general_weights(S::KIND)) {
        assign(patch, [&](uint32_t i) { return patch.real(i) * call.alpha_power; });
    }
    if (tg_kind_sums_integers(S::KIND) ? call.integer_sums : !may_have_scales(S::KIND)) {
        return;
    }
    if (tg_kind_sums_integers(S::KIND) && !(S::CARRIES && takes_legs(call, tile))) {
#pragma unroll
        for (uint32_t &bits : patch.bits) {
            bits = round_sum(bits);
        }
    }
    if (had_extremes || !scale_whole<!HAS_WEIGHTS>(call, tile.batch, patch)) {
        scale_extreme_patch<BLOCKS>(call, tile, patch);
    }
}
