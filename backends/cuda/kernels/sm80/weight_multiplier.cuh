// A warp multiplies a 16-bit A by packed weights, which are dequantised in registers.
//
// The weights take the 16 rows of mma.sync, and A its 8 columns. A lane then dequantises and scales
// the same columns of D, and reads its part of A straight into the registers that the instruction
// takes. Each span is summed from zero and scaled into the totals at once, so there is no second
// set of accumulators, and every tile and block adds in the same order.
//
// A kind that prescales multiplies the weights by their scales instead, which rounds them to A's
// type, and the tensor cores keep the totals.
#pragma once

#include "cuda/kernels/formats/dequantise.cuh"
#include "cuda/kernels/sm80/scale_table.cuh"
#include "cuda/kernels/sm80/tensor_multiplier.cuh"

constexpr uint32_t SPAN_PAIRS = 4;   // That a lane has of each line.
constexpr uint32_t MATRIX_LINES = 8; // Of a matrix of ldmatrix, and of A in one mma.sync.
using SpanPairs = uint32_t[SPAN_PAIRS];

// Reads a span of eight rows of A, in the order of tg_span_k.
template <typename A, uint32_t BITS> class SpanReader
{
  public:
    TG_DEVICE SpanReader(const tg_cuda_input &input, uint32_t first_row, uint32_t first_k)
    {
        const uint32_t lane = ptx::lane();
        offset = input.k_is_contiguous
                     ? A::offset(true, first_row + lane / FRAGMENT_ROW_LANES,
                                 first_k + tg_span_k(BITS, lane % FRAGMENT_ROW_LANES, 0))
                     : A::offset(false, first_row,
                                 first_k + tg_span_matrix_k(BITS, lane / MATRIX_LINES,
                                                            lane % MATRIX_LINES));
    }

    TG_DEVICE void load(SpanPairs &pairs, bool k_contiguous, uint32_t panel, uint32_t row,
                        uint32_t k) const
    {
        if (!k_contiguous) {
            ptx::load_matrices<true>(
                pairs, panel + A::move(offset ^ A::offset(false, 0, k), false, row, 0));
            untwist(pairs);
            return;
        }
        constexpr uint32_t TOGETHER = WeightDequantiser<BITS>::WORD_PAIRS;
#pragma unroll
        for (uint32_t first = 0; first < SPAN_PAIRS; first += TOGETHER) {
            const auto run = ptx::shared<Run<uint32_t, TOGETHER>>(
                panel +
                A::move(offset ^ A::offset(true, 0, k), true, row, tg_span_k(BITS, 0, first)));
#pragma unroll
            for (uint32_t i = 0; i < TOGETHER; i++) {
                pairs[first + i] = run.elements[i];
            }
        }
    }

  private:
    uint32_t offset;

    TG_DEVICE static void untwist(SpanPairs &pairs)
    {
        const uint32_t twist = tg_span_twist(BITS, ptx::lane() % FRAGMENT_ROW_LANES);
#pragma unroll
        for (uint32_t bit = 1; bit < SPAN_PAIRS; bit *= 2) {
            const SpanPairs before = {pairs[0], pairs[1], pairs[2], pairs[3]};
#pragma unroll
            for (uint32_t i = 0; i < SPAN_PAIRS; i++) {
                pairs[i] = twist & bit ? before[i ^ bit] : before[i];
            }
        }
    }
};

// Every span's multiplications start from zero, so ptxas would begin all those of an unrolled loop
// at once. Only the smallest warps have the registers for that.
template <typename S> constexpr bool has_room_to_unroll = S::WARP_ROWS * S::WARP_COLUMNS <= 16 * 32;

template <typename S> class WeightMultiplier : public WarpTile<S, MATRIX_LINES, S::WARP_COLUMNS>
{
    using A = typename S::A;
    using B = typename S::B;
    static constexpr uint32_t BITS = tg_kind_b_bits(S::KIND);
    using Dequantiser = WeightDequantiser<BITS>;

    static constexpr bool PRESCALES = tg_kind_prescales(S::KIND);

    struct alignas(2 * sizeof(float)) Entry {
        std::conditional_t<PRESCALES, uint32_t, float> scale; // A pair of A's type, or an f32.
        uint32_t addend;
    };

  public:
    // A lane's two rows of mma.sync are adjacent columns.
    template <uint32_t WIDTH>
    using Subtile = Patch<2, 1, WIDTH / FRAGMENT_LINES, 2, FRAGMENT_LINES>;
    static constexpr uint32_t LANES_DOWN = FRAGMENT_ROW_LANES - 1;
    using Scales = ScaleTable<S, true, Entry>;

    // The warp starts at that row, column and k of every part.
    TG_DEVICE WeightMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                               uint32_t k)
        : dequantiser(call.b.type), a(call.a, row, k), first_column(column + lane_origin().column),
          first_k(k)
    {
        // Each ldmatrix takes the even and the odd lines of two fragments, or two chunks of one.
        const uint32_t matrix = ptx::lane() / MATRIX_LINES;
        const uint32_t line = column + ptx::lane() % MATRIX_LINES * 2 + matrix % 2;
        b_offset = B::offset(true, line + matrix / 2 / SPAN_WORDS * FRAGMENT_LINES,
                             k / B::K_IN_ELEMENT + matrix / 2 % SPAN_WORDS * TG_CHUNK_BYTES);
    }

    TG_DEVICE static Origin lane_origin()
    {
        return {ptx::lane() % FRAGMENT_ROW_LANES * 2, ptx::lane() / FRAGMENT_ROW_LANES * 2};
    }

    // An aligned A has a loop of its own for each type, if K is contiguous.
    TG_DEVICE static bool has_fixed_form(AnyForm form)
    {
        return form.a_along_k;
    }

    template <typename Visit> TG_DEVICE static void with_fixed_form(AnyForm form, Visit visit)
    {
        form.a_type == TG_TYPE_F16 ? visit(FixedForm<TG_TYPE_F16, TG_TYPE_F16, true, true>{})
                                   : visit(FixedForm<TG_TYPE_BF16, TG_TYPE_BF16, true, true>{});
    }

    template <typename Form> TG_DEVICE void prepare(Form form, Scales &scales, uint32_t k) const
    {
        scales.prepare(k, [&](float scale, int32_t zero) {
            const uint32_t addend = dequantiser.addend(form.a_type, zero);
            if constexpr (PRESCALES) {
                return Entry{form.a_type == TG_TYPE_F16 ? ptx::pack<TG_TYPE_F16>(scale, scale)
                                                        : ptx::pack<TG_TYPE_BF16>(scale, scale),
                             addend};
            } else {
                return Entry{scale, addend};
            }
        });
    }

    // Adds the part that starts at `k`.
    template <typename Form>
    TG_DEVICE void add(Form form, Stage part, const Scales &scales, uint32_t k)
    {
        constexpr uint32_t UNROLLED_SPANS =
            Form::aligned && has_room_to_unroll<S> ? S::WARP_DEPTH / TG_SPAN_DEPTH : 1;
#pragma unroll UNROLLED_SPANS
        for (uint32_t span = 0; span < S::WARP_DEPTH; span += TG_SPAN_DEPTH) {
            form.a_type == TG_TYPE_F16
                ? add_span<TG_TYPE_F16>(form.a_along_k, part, scales, k, span)
                : add_span<TG_TYPE_BF16>(form.a_along_k, part, scales, k, span);
        }
    }

  private:
    static constexpr uint32_t ACROSS = S::WARP_COLUMNS / FRAGMENT_LINES;
    static constexpr uint32_t SPAN_WORDS = SPAN_PAIRS / Dequantiser::WORD_PAIRS;

    // A lane's two columns in each 16, over one span.
    struct Weights {
        SpanPairs pairs[ACROSS][2];
        Run<Entry, 2> entries[ACROSS];
    };

    Dequantiser dequantiser;
    SpanReader<A, BITS> a;
    uint32_t first_column, first_k, b_offset;

    template <tg_type TYPE>
    TG_DEVICE Weights load_weights(Stage part, const Scales &scales, uint32_t k,
                                   uint32_t span) const
    {
        constexpr uint32_t TOGETHER = 2 / SPAN_WORDS; // Fragments in one ldmatrix.
        Weights weights;
#pragma unroll
        for (uint32_t i = 0; i < ACROSS; i++) {
            weights.entries[i] =
                scales.template read<2>(first_column + i * FRAGMENT_LINES, k + first_k + span);
        }
#pragma unroll
        for (uint32_t first = 0; first < ACROSS; first += TOGETHER) {
            FragmentBits words;
            ptx::load_matrices<false>(
                words, part.b + B::move(b_offset ^ B::offset(true, 0, span / B::K_IN_ELEMENT), true,
                                        first * FRAGMENT_LINES, 0));
#pragma unroll
            for (uint32_t matrix = 0; matrix < 4; matrix++) {
                const uint32_t i = first + matrix / 2 / SPAN_WORDS, word = matrix / 2 % SPAN_WORDS;
                dequantiser.template dequantise<TYPE>(
                    words[matrix], weights.entries[i].elements[matrix % 2].addend,
                    &weights.pairs[i][matrix % 2][word * Dequantiser::WORD_PAIRS]);
            }
        }
        if constexpr (PRESCALES) {
            prescale<TYPE>(weights);
        }
        return weights;
    }

    template <tg_type TYPE> TG_DEVICE static void prescale(Weights &weights)
    {
        constexpr uint32_t MINUS_ZEROS = both_halves(0x8000); // Adding these changes nothing.
#pragma unroll
        for (uint32_t column = 0; column < 2 * ACROSS; column++) {
#pragma unroll
            for (uint32_t &pair : weights.pairs[column / 2][column % 2]) {
                pair = ptx::fma_pairs<TYPE>(
                    pair, weights.entries[column / 2].elements[column % 2].scale, MINUS_ZEROS);
            }
        }
    }

    template <tg_type TYPE>
    TG_DEVICE void add_span(bool a_along_k, Stage part, const Scales &scales, uint32_t k,
                            uint32_t span)
    {
        constexpr uint32_t SUBTILE_COUNT = Subtile<S::WARP_COLUMNS>::COUNT,
                           MMA_ACCUMULATORS = SUBTILE_COUNT / ACROSS;
        const Weights weights = load_weights<TYPE>(part, scales, k, span);
#pragma unroll
        for (uint32_t subtile = 0; subtile < S::WARP_ROWS / MATRIX_LINES; subtile++) {
            SpanPairs rows;
            a.load(rows, a_along_k, part.a, subtile * MATRIX_LINES, span);
            uint32_t partial[SUBTILE_COUNT] = {};
            uint32_t *sums = PRESCALES ? &this->accumulators[subtile * SUBTILE_COUNT] : partial;
#pragma unroll
            for (uint32_t pair = 0; pair < SPAN_PAIRS; pair += 2) {
#pragma unroll
                for (uint32_t i = 0; i < ACROSS; i++) {
                    const SpanPairs &even = weights.pairs[i][0], &odd = weights.pairs[i][1];
                    uint32_t *d = &sums[i * MMA_ACCUMULATORS];
                    ptx::mma<TYPE, TYPE>(d[0], d[2], d[1], d[3],
                                         {even[pair], odd[pair], even[pair + 1], odd[pair + 1]},
                                         rows[pair], rows[pair + 1]);
                }
            }
            if constexpr (!PRESCALES) {
#pragma unroll
                for (uint32_t i = 0; i < SUBTILE_COUNT; i++) {
                    add_scaled(this->accumulators[subtile * SUBTILE_COUNT + i],
                               __uint_as_float(partial[i]),
                               weights.entries[i / MMA_ACCUMULATORS].elements[i % 2].scale);
                }
            }
        }
    }
};
