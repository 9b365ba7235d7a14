// A warp multiplies by mma.sync, from panels of 16-bit or 8-bit elements.
#pragma once

#include "cuda/kernels/epilogue/epilogue.cuh"
#include "cuda/kernels/formats/dequantise.cuh"
#include "cuda/kernels/sm80/pipeline.cuh"

#include <type_traits>

// A fragment is one slice of 16 lines, in four registers.
constexpr uint32_t FRAGMENT_LINES = 16;
using FragmentBits = uint32_t[4];

// The types and layouts of the inputs, as the call gives them.
struct AnyForm {
    static constexpr bool aligned = false;
    tg_type a_type, b_type;
    bool a_along_k, b_along_k; // Whether K is contiguous.

    TG_DEVICE explicit AnyForm(const tg_cuda_arguments &call)
        : a_type(call.a.type), b_type(call.b.type), a_along_k(call.a.k_is_contiguous),
          b_along_k(call.b.k_is_contiguous)
    {
    }
};

// The same as constants, for aligned inputs. Code that is given one of these has no branches.
template <tg_type A_TYPE, tg_type B_TYPE, bool A_ALONG_K, bool B_ALONG_K> struct FixedForm {
    static constexpr bool aligned = true;
    static constexpr tg_type a_type = A_TYPE, b_type = B_TYPE;
    static constexpr bool a_along_k = A_ALONG_K, b_along_k = B_ALONG_K;
};

namespace ptx
{

// Four 8x8 matrices of 16-bit elements. Each lane names one row of one of them.
template <bool TRANSPOSED> TG_DEVICE void load_matrices(FragmentBits &bits, uint32_t row)
{
    if constexpr (TRANSPOSED) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3},[%4];"
                     : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                     : "r"(row)
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
                     : "=r"(bits[0]), "=r"(bits[1]), "=r"(bits[2]), "=r"(bits[3])
                     : "r"(row)
                     : "memory");
    }
}

#define TG_MMA(shape, types)                                                                       \
    asm volatile("mma.sync.aligned." shape ".row.col." types                                       \
                 " {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"                             \
                 : "+r"(d0), "+r"(d1), "+r"(d2), "+r"(d3)                                          \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

// 16 rows by 8 columns, over a slice. Integer sums wrap.
template <tg_type A, tg_type B>
TG_DEVICE void mma(uint32_t &d0, uint32_t &d1, uint32_t &d2, uint32_t &d3, const FragmentBits &a,
                   uint32_t b0, uint32_t b1)
{
    if constexpr (A == TG_TYPE_F16) {
        TG_MMA("m16n8k16", "f32.f16.f16.f32");
    } else if constexpr (A == TG_TYPE_BF16) {
        TG_MMA("m16n8k16", "f32.bf16.bf16.f32");
    } else if constexpr (A == TG_TYPE_S8 && B == TG_TYPE_S8) {
        TG_MMA("m16n8k32", "s32.s8.s8.s32");
    } else if constexpr (A == TG_TYPE_S8) {
        TG_MMA("m16n8k32", "s32.s8.u8.s32");
    } else if constexpr (B == TG_TYPE_S8) {
        TG_MMA("m16n8k32", "s32.u8.s8.s32");
    } else {
        TG_MMA("m16n8k32", "s32.u8.u8.s32");
    }
}

#undef TG_MMA

} // namespace ptx

// Reads a warp's fragments from a panel. mma.sync takes A's four matrices with the halves of the
// lines in adjacent registers, and B's with the halves of K adjacent.
template <typename P, uint32_t COUNT, bool IS_A> class FragmentReader
{
  public:
    static constexpr uint32_t SLICE_DEPTH = TG_SLICE_BYTES / P::BYTES;

    TG_DEVICE FragmentReader(const tg_cuda_input &input, uint32_t first_line, uint32_t first_k)
    {
        const bool k_contiguous = input.k_is_contiguous;
        constexpr uint32_t MATRIX_ROWS = 8;
        const uint32_t matrix = ptx::lane() / MATRIX_ROWS;
        offset = P::offset(k_contiguous, first_line, first_k) ^
                 tg_matrix_row_offset(P::shape(), k_contiguous, matrix / LINE_HALF % 2,
                                      matrix / K_HALF % 2, ptx::lane() % MATRIX_ROWS);
    }

    TG_DEVICE void load(FragmentBits (&fragments)[COUNT], bool k_contiguous, uint32_t panel,
                        uint32_t slice) const
    {
        if (k_contiguous) {
            load<true>(fragments, panel, slice * SLICE_DEPTH);
        } else {
            load<false>(fragments, panel, slice * SLICE_DEPTH);
        }
    }

    // Completes the transposition of 8-bit elements; see tg_matrix_row_offset. It is apart from
    // `load` so that nothing waits for a fragment until it is multiplied.
    TG_DEVICE void sort_bytes(FragmentBits (&fragments)[COUNT], bool k_contiguous) const
    {
        constexpr uint32_t EVEN_BYTES = 0x6420, ODD_BYTES = 0x7531;
        if (P::BYTES == 1 && !k_contiguous) {
#pragma unroll
            for (uint32_t i = 0; i < 2 * COUNT; i++) {
                uint32_t &even = fragments[i / 2][i % 2 * K_HALF];
                uint32_t &odd = fragments[i / 2][i % 2 * K_HALF + LINE_HALF];
                const uint32_t first = even;
                even = __byte_perm(first, odd, EVEN_BYTES);
                odd = __byte_perm(first, odd, ODD_BYTES);
            }
        }
    }

    // Makes fragments of f16 from one half of K in fragments of fp8.
    TG_DEVICE void widen(FragmentBits (&wide)[COUNT], const FragmentBits (&fragments)[COUNT],
                         tg_type type, uint32_t k_half) const
    {
        const auto widen_from = [&](auto TYPE) {
#pragma unroll
            for (uint32_t i = 0; i < 4 * COUNT; i++) {
                const uint32_t line = i / 2 % 2 * LINE_HALF;
                wide[i / 4][line + i % 2 * K_HALF] =
                    dequantise_fp8<TYPE>(fragments[i / 4][line + k_half * K_HALF], i % 2);
            }
        };
        type == TG_TYPE_E4M3 ? widen_from(Constant<TG_TYPE_E4M3>{})
                             : widen_from(Constant<TG_TYPE_E5M2>{});
    }

  private:
    // The distance between registers that differ in only that half.
    static constexpr uint32_t LINE_HALF = IS_A ? 1 : 2, K_HALF = IS_A ? 2 : 1;

    uint32_t offset;

    template <bool K_CONTIGUOUS>
    TG_DEVICE void load(FragmentBits (&fragments)[COUNT], uint32_t panel, uint32_t k) const
    {
#pragma unroll
        for (uint32_t i = 0; i < COUNT; i++) {
            ptx::load_matrices<!K_CONTIGUOUS>(
                fragments[i], panel + P::move(offset, K_CONTIGUOUS, i * FRAGMENT_LINES, k));
        }
    }
};

// A warp's ROWS by COLUMNS accumulators.
template <typename A, typename B, uint32_t ROWS_, uint32_t COLUMNS_> class TensorMultiplier
{
    static constexpr uint32_t DOWN = ROWS_ / FRAGMENT_LINES, ACROSS = COLUMNS_ / FRAGMENT_LINES;
    static constexpr bool INTERLEAVED = A::BYTES == 1; // Whose halves are even and odd lines.

  public:
    static constexpr uint32_t ROWS = ROWS_, COLUMNS = COLUMNS_;

    // The accumulators are in the order of these patches: from left to right, and then down.
    static constexpr uint32_t SUBTILE_ROWS = FRAGMENT_LINES, SUBTILE_COLUMNS = 2 * FRAGMENT_LINES;
    template <uint32_t WIDTH>
    using Subtile =
        std::conditional_t<INTERLEAVED, Patch<2, 1, WIDTH / FRAGMENT_LINES, 4, FRAGMENT_LINES>,
                           Fragment<WIDTH>>;
    uint32_t accumulators[ROWS * COLUMNS / TG_WARP_THREADS] = {};

    struct Slice {
        FragmentBits a[DOWN], b[ACROSS];
    };

    // The warp starts at that row, column and k of every stage.
    TG_DEVICE TensorMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                               uint32_t k)
        : call(call), a(call.a, row, k), b(call.b, column, k)
    {
    }

    // Where this lane's part of a subtile starts.
    TG_DEVICE static uint32_t lane_row()
    {
        return ptx::lane() / FRAGMENT_ROW_LANES * (INTERLEAVED ? 2 : 1);
    }
    TG_DEVICE static uint32_t lane_column()
    {
        return ptx::lane() % FRAGMENT_ROW_LANES * Subtile<FRAGMENT_LINES>::RUN;
    }

    template <typename Form>
    TG_DEVICE void load(Form form, Slice &slice, Stage stage, uint32_t index) const
    {
        a.load(slice.a, form.a_along_k, stage.a, index);
        b.load(slice.b, form.b_along_k, stage.b, index);
    }

    template <typename Form> TG_DEVICE void multiply(Form form, Slice &slice)
    {
        a.sort_bytes(slice.a, form.a_along_k);
        b.sort_bytes(slice.b, form.b_along_k);
        if constexpr (Form::aligned) {
            multiply<Form::a_type, Form::b_type>(slice);
        } else if constexpr (A::BYTES == 2) {
            form.a_type == TG_TYPE_F16 ? multiply<TG_TYPE_F16, TG_TYPE_F16>(slice)
                                       : multiply<TG_TYPE_BF16, TG_TYPE_BF16>(slice);
        } else if (form.a_type == TG_TYPE_S8) {
            form.b_type == TG_TYPE_S8 ? multiply<TG_TYPE_S8, TG_TYPE_S8>(slice)
                                      : multiply<TG_TYPE_S8, TG_TYPE_U8>(slice);
        } else {
            form.b_type == TG_TYPE_S8 ? multiply<TG_TYPE_U8, TG_TYPE_S8>(slice)
                                      : multiply<TG_TYPE_U8, TG_TYPE_U8>(slice);
        }
    }

    // fp8 is multiplied as f16, half a slice at a time. The instruction for fp8 itself needs sm_89,
    // and promises no f32 sums.
    template <typename Form> TG_DEVICE void multiply_fp8(Form form, Slice &slice)
    {
        a.sort_bytes(slice.a, form.a_along_k);
        b.sort_bytes(slice.b, form.b_along_k);
#pragma unroll
        for (uint32_t k_half = 0; k_half < 2; k_half++) {
            Slice wide;
            a.widen(wide.a, slice.a, form.a_type, k_half);
            b.widen(wide.b, slice.b, form.b_type, k_half);
            multiply<TG_TYPE_F16, TG_TYPE_F16>(wide);
        }
    }

    // Loads and multiplies, for a kernel that does not load ahead.
    template <uint32_t DEPTH> TG_DEVICE void add(Stage stage)
    {
#pragma unroll
        for (uint32_t i = 0; i < DEPTH * A::BYTES / TG_SLICE_BYTES; i++) {
            Slice slice;
            load(AnyForm(call), slice, stage, i);
            multiply(AnyForm(call), slice);
        }
    }

  private:
    const tg_cuda_arguments &call;
    FragmentReader<A, DOWN, true> a;
    FragmentReader<B, ACROSS, false> b;

    // Goes to and fro, so that each instruction shares an operand with the one before.
    template <tg_type A_TYPE, tg_type B_TYPE> TG_DEVICE void multiply(const Slice &slice)
    {
        constexpr uint32_t PAIR_ACCUMULATORS = 8; // A lane's share of a fragment of A by one of B.
        constexpr uint32_t HALF_STEP = INTERLEAVED ? 1 : 4, STEP = INTERLEAVED ? 2 : 1;
#pragma unroll
        for (uint32_t half = 0; half < 2 * ACROSS; half++) {
            const uint32_t *columns = &slice.b[half / 2][half % 2 * 2];
#pragma unroll
            for (uint32_t i = 0; i < DOWN; i++) {
                const uint32_t down = half % 2 == 0 ? i : DOWN - 1 - i;
                uint32_t *d = &accumulators[(down * ACROSS + half / 2) * PAIR_ACCUMULATORS +
                                            half % 2 * HALF_STEP];
                ptx::mma<A_TYPE, B_TYPE>(d[0], d[STEP], d[2 * STEP], d[3 * STEP], slice.a[down],
                                         columns[0], columns[1]);
            }
        }
    }
};
