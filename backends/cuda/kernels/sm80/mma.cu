// The mma family: a tile on the tensor cores of sm_80 and later, for inputs of any alignment.
// The build defines TILE_M, TILE_N, TILE_K, TILE_KIND and IMAGES.
#include "cuda/kernels/sm80/main_loop.cuh"

constexpr uint32_t THREADS = tg_mma_threads(TILE_KIND, TILE_M, TILE_N);
constexpr uint32_t WARPS_ACROSS = THREADS / TG_WARP_THREADS / TG_WARPS_DOWN;
using S = Shape<TILE_KIND, TILE_M, TILE_N, TILE_K, TG_WARPS_DOWN, WARPS_ACROSS, 1, IMAGES>;
using Multiplier = MultiplierOf<S>;

constexpr uint32_t USEFUL_STAGES = 4;

// As many blocks as leave registers for the accumulators and two slices.
constexpr uint32_t WARPS = THREADS / TG_WARP_THREADS, FEWEST_WARPS = 4, FEW_ACCUMULATORS = 32 * 32;
constexpr bool HAS_SMALL_WARPS = S::WARP_ROWS * S::WARP_COLUMNS <= FEW_ACCUMULATORS &&
                                 !tg_kind_is_scaled(TILE_KIND) && TILE_KIND != TG_KIND_Z8;
constexpr uint32_t RESIDENT_BLOCKS = WARPS > FEWEST_WARPS ? 1 : HAS_SMALL_WARPS ? 4 : 2;

// Each slice is loaded while the one before is multiplied, across the barrier too. So `carried`
// arrives as zeros, and leaves as the last slice, which is yet to be multiplied.
template <typename Form, typename Inputs, typename P>
TG_DEVICE void sum_steps(Form form, Inputs &inputs, P &multiplier, typename P::Slice &carried)
{
    constexpr uint32_t SLICES = TILE_K * S::A::BYTES / TG_SLICE_BYTES;
#pragma unroll 1
    for (uint32_t step = inputs.steps; step > 0; step--) {
        const Stage stage = inputs.enter();
#pragma unroll
        for (uint32_t i = 0; i < SLICES; i++) {
            typename P::Slice next;
            multiplier.load(form, next, stage, i);
            if (i == 0) {
                inputs.template refill_a<Form::aligned>();
            } else if (i == 1) {
                inputs.template refill_b<Form::aligned>();
            } else if (i == SLICES - 1 && !Form::aligned && step > 1) {
                // Early, so that one warp shifts while another multiplies.
                inputs.template await<false>();
            }
            multiplier.multiply(form, carried);
            carried = next;
        }
        if constexpr (Form::aligned) {
            inputs.template await<true>();
        }
    }
}

// Aligned inputs have a loop of their own for each form. 8-bit ones need K contiguous.
TG_DEVICE bool has_fixed_form(AnyForm form)
{
    return S::A::BYTES > 1 || (form.a_along_k && form.b_along_k);
}

template <typename Visit> TG_DEVICE void with_fixed_form(AnyForm form, Visit visit)
{
    if constexpr (TILE_KIND == TG_KIND_B16) {
        // Images are always along K.
        constexpr uint32_t A_ALONG_K = 4, IS_BF16 = 2, B_ALONG_K = 1;
        const uint32_t flags = (form.a_type == TG_TYPE_BF16) * IS_BF16 +
                               form.a_along_k * A_ALONG_K + form.b_along_k * B_ALONG_K;
        with_constant<2 * A_ALONG_K, IMAGES ? A_ALONG_K : 0>(flags, [&](auto FLAGS) {
            constexpr tg_type TYPE = FLAGS & IS_BF16 ? TG_TYPE_BF16 : TG_TYPE_F16;
            visit(FixedForm<TYPE, TYPE, bool(FLAGS & A_ALONG_K), bool(FLAGS & B_ALONG_K)>{});
        });
    } else if constexpr (TILE_KIND == TG_KIND_T32) {
        with_flags(form.a_along_k, form.b_along_k, [&](auto A_ALONG_K, auto B_ALONG_K) {
            visit(FixedForm<TG_TYPE_F32, TG_TYPE_F32, A_ALONG_K != 0, B_ALONG_K != 0>{});
        });
    } else if constexpr (TILE_KIND == TG_KIND_E8) {
        with_types<TG_TYPE_E4M3, TG_TYPE_E5M2>(form.a_type, form.b_type, [&](auto A, auto B) {
            visit(FixedForm<A, B, true, true>{});
        });
    } else {
        constexpr uint32_t A_IS_U8 = 2, B_IS_U8 = 1;
        const uint32_t flags =
            (form.a_type == TG_TYPE_U8) * A_IS_U8 + (form.b_type == TG_TYPE_U8) * B_IS_U8;
        with_constant<2 * A_IS_U8>(flags, [&](auto FLAGS) {
            constexpr tg_type A_TYPE = FLAGS & A_IS_U8 ? TG_TYPE_U8 : TG_TYPE_S8;
            constexpr tg_type B_TYPE = FLAGS & B_IS_U8 ? TG_TYPE_U8 : TG_TYPE_S8;
            visit(FixedForm<A_TYPE, B_TYPE, true, true>{});
        });
    }
}

// Adds a tile's K to a warp's accumulators, for a kind whose main loop has no scales.
template <typename T>
TG_DEVICE void add_plain(const tg_cuda_arguments &call, const Tile &tile,
                         MultiplierOf<T> &multiplier)
{
    Pipeline<T, USEFUL_STAGES> inputs(call, tile);
    const AnyForm form(call);
    typename MultiplierOf<T>::Slice carried = {};
    inputs.template await<false>();
    if (inputs.is_aligned(call) && has_fixed_form(form)) {
        with_fixed_form(form, [&](auto fixed) { sum_steps(fixed, inputs, multiplier, carried); });
    } else {
        sum_steps(form, inputs, multiplier, carried);
    }
    multiplier.multiply(form, carried);
}

template <typename T>
TG_DEVICE MultiplierOf<T> sum(const tg_cuda_arguments &call, const Tile &tile, uint32_t row,
                              uint32_t column)
{
    if constexpr (tg_kind_is_scaled(T::KIND)) {
        return sum_scaled<T, USEFUL_STAGES>(call, tile, row, column, 0);
    } else {
        MultiplierOf<T> multiplier(call, row, column, 0);
        sum_in_legs<T::CARRIES>(call, tile, multiplier.accumulators, [&](const Tile &leg) {
            add_plain<T>(call, leg, multiplier);
            if constexpr (T::KIND == TG_KIND_Z8) {
                multiplier.remove_zero_points(leg, {row, column}, leg.depth);
            }
        });
        return multiplier;
    }
}

TG_KERNEL(THREADS, RESIDENT_BLOCKS)(const __grid_constant__ tg_cuda_arguments call)
{
    Tile tile = locate_own_tile<S>(call);
    if (tile.is_empty) {
        return;
    }
    uint32_t row = ptx::warp() % TG_WARPS_DOWN * Multiplier::ROWS;
    uint32_t column = ptx::warp() / TG_WARPS_DOWN * Multiplier::COLUMNS;
    const Multiplier multiplier = sum<S>(call, tile, row, column);
    tile = locate_own_tile<S>(call);
    // The largest tile of which four blocks fit has no registers to keep these either.
    if constexpr (HAS_SMALL_WARPS && S::WARP_ROWS * S::WARP_COLUMNS == FEW_ACCUMULATORS) {
        const uint32_t warp = ptx::thread_afresh() / TG_WARP_THREADS;
        row = warp % TG_WARPS_DOWN * Multiplier::ROWS;
        column = warp / TG_WARPS_DOWN * Multiplier::COLUMNS;
    }
    if constexpr (may_have_scales(TILE_KIND)) {
        prefetch_whole_scales<Multiplier::ROWS>(call.a.scaling, tile.batch, tile.row + row,
                                                tile.end_row);
        prefetch_whole_scales<Multiplier::COLUMNS>(call.b.scaling, tile.batch, tile.column + column,
                                                   tile.end_column);
    }
    const auto sums = open_column_sums<S, Multiplier::SUBTILE_ROWS, Multiplier::LANES_DOWN>(call);
    store_subtiles(call, tile, multiplier, tile.row + row, tile.column + column, sums,
                   [&](auto &subtile) {
                       finish_scaling<S>(call, tile, multiplier.had_extreme_scales, subtile);
                   });
    sums.close(tile);
}
