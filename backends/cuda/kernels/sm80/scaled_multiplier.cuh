// A warp multiplies 8-bit inputs that are totalled in f32. The tensor cores sum its share of a
// step, which lies in one block, and those sums are scaled into the totals.
#pragma once

#include "cuda/kernels/sm80/scale_table.cuh"
#include "cuda/kernels/sm80/tensor_multiplier.cuh"

template <typename S> class ScaledMultiplier : public MmaTile<S>
{
    using Partial = TensorMultiplier<S>;
    static_assert(S::WARP_DEPTH <= TG_BYTE_BLOCK_DEPTH && S::PARTS == 1);

  public:
    struct Scales {
        ScaleTable<S, false, float> a;
        ScaleTable<S, true, float> b;

        TG_DEVICE Scales(const tg_cuda_arguments &call, const Tile &tile, uint32_t memory)
            : a(call, tile, memory), b(call, tile, memory + a.BYTES)
        {
        }
        TG_DEVICE bool had_extremes() const
        {
            return a.had_extremes() || b.had_extremes();
        }
    };

    // The warp starts at that row, column and k of every stage.
    TG_DEVICE ScaledMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                               uint32_t k)
        : partial(call, row, column, k), first_row(row + Partial::lane_origin().row),
          first_column(column + Partial::lane_origin().column), first_k(k)
    {
    }

    // Aligned inputs with K contiguous have a loop of their own if both are e4m3, or both s8.
    TG_DEVICE static bool has_fixed_form(AnyForm form)
    {
        return form.a_along_k && form.b_along_k && form.a_type == form.b_type &&
               (form.a_type == TG_TYPE_E4M3 || form.a_type == TG_TYPE_S8);
    }

    template <typename Visit> TG_DEVICE static void with_fixed_form(AnyForm form, Visit visit)
    {
        form.a_type == TG_TYPE_E4M3 ? visit(FixedForm<TG_TYPE_E4M3, TG_TYPE_E4M3, true, true>{})
                                    : visit(FixedForm<TG_TYPE_S8, TG_TYPE_S8, true, true>{});
    }

    template <typename Form> TG_DEVICE void prepare(Form, Scales &scales, uint32_t k) const
    {
        const auto entry = [](float scale, int32_t) { return scale; };
        scales.a.prepare(k, entry);
        scales.b.prepare(k, entry);
    }

    // Adds the step that starts at `k`.
    template <typename Form>
    TG_DEVICE void add(Form form, Stage stage, const Scales &scales, uint32_t k)
    {
        constexpr uint32_t SLICES = S::WARP_DEPTH / TG_SLICE_BYTES;
        constexpr uint32_t UNROLLED = Form::aligned ? SLICES : 1;
        const float origin = origin_of(form);
#pragma unroll
        for (uint32_t &sum : partial.accumulators) {
            sum = __float_as_uint(origin);
        }
#pragma unroll UNROLLED
        for (uint32_t i = 0; i < SLICES; i++) {
            typename Partial::Slice slice;
            partial.load(form, slice, stage, i);
            partial.multiply(form, slice);
        }
        add_partial(origin, scales, k + first_k);
    }

  private:
    Partial partial;
    uint32_t first_row, first_column, first_k;

    // Converting an integer is slow on sm_80. So integers are summed into the bits of an f32 whose
    // last place is worth 1, and which 128 products cannot take out of its power of two.
    template <typename Form> TG_DEVICE static float origin_of(Form form)
    {
        constexpr float BOTTOM = 0x1p23F, MIDDLE = 0x1.8p23F;
        if (is_fp8(form.a_type)) {
            return 0;
        }
        return form.a_type == TG_TYPE_U8 && form.b_type == TG_TYPE_U8 ? BOTTOM : MIDDLE;
    }

    TG_DEVICE void add_partial(float origin, const Scales &scales, uint32_t k)
    {
        using Pair =
            typename Partial::template Subtile<FRAGMENT_LINES>; // Of a fragment by a fragment.
        constexpr uint32_t ACROSS = S::WARP_COLUMNS / FRAGMENT_LINES;
#pragma unroll
        for (uint32_t pair = 0; pair < S::WARP_ROWS / FRAGMENT_LINES * ACROSS; pair++) {
            const auto rows =
                scales.a.template read<Pair::ROWS>(first_row + pair / ACROSS * FRAGMENT_LINES, k);
            const auto columns =
                scales.b.template read<Pair::RUN>(first_column + pair % ACROSS * FRAGMENT_LINES, k);
#pragma unroll
            for (uint32_t i = 0; i < Pair::COUNT; i++) {
                const uint32_t index = pair * Pair::COUNT + i;
                add_scaled(this->accumulators[index],
                           __uint_as_float(partial.accumulators[index]) - origin,
                           rows.elements[Pair::down(i)] * columns.elements[Pair::right(i)]);
            }
        }
    }
};
