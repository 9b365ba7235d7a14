// A warp multiplies by mma.sync, from panels of tf32, 16-bit or 8-bit elements.
#pragma once

#include "cuda/kernels/epilogue/subtiles.cuh"
#include "cuda/kernels/formats/decode.cuh"
#include "cuda/kernels/ptx/mma.cuh"
#include "cuda/kernels/sm80/pipeline.cuh"

#include <type_traits>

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

// Reads a warp's fragments from a panel. mma.sync takes A's four matrices with the halves of the
// lines in adjacent registers, and B's with the halves of K adjacent.
template <typename P, uint32_t COUNT, bool IS_A> class FragmentReader
{
  public:
    static constexpr uint32_t SLICE_DEPTH = TG_SLICE_BYTES / P::BYTES;

    TG_DEVICE FragmentReader(const tg_cuda_input &input, uint32_t first_line, uint32_t first_k)
    {
        const bool k_contiguous = input.k_is_contiguous;
        const uint32_t matrix = ptx::lane() / MATRIX_ROWS;
        offset = P::offset(k_contiguous, first_line, first_k) ^
                 (IS_TF32 && !k_contiguous
                      ? tg_matrix_element_offset(P::shape(), ptx::lane())
                      : tg_matrix_row_offset(P::shape(), k_contiguous, matrix / LINE_HALF % 2,
                                             matrix / K_HALF % 2, ptx::lane() % MATRIX_ROWS));
    }

    TG_DEVICE void load(FragmentBits (&fragments)[COUNT], bool k_contiguous, uint32_t panel,
                        uint32_t slice) const
    {
        with_constant<2>(k_contiguous, [&](auto ALONG_K) {
#pragma unroll
            for (uint32_t i = 0; i < COUNT; i++) {
                if constexpr (IS_TF32 && !ALONG_K) {
                    load_elements(fragments[i], panel, i * FRAGMENT_LINES, slice * SLICE_DEPTH);
                } else {
                    ptx::load_matrices<!ALONG_K>(
                        fragments[i],
                        panel + P::move(offset, ALONG_K, i * FRAGMENT_LINES, slice * SLICE_DEPTH));
                }
            }
        });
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
    static constexpr uint32_t MATRIX_ROWS = 8;
    static constexpr bool IS_TF32 = P::BYTES == sizeof(float);

    uint32_t offset;

    // ldmatrix cannot transpose 32-bit elements.
    TG_DEVICE void load_elements(FragmentBits &fragment, uint32_t panel, uint32_t line,
                                 uint32_t k) const
    {
#pragma unroll
        for (uint32_t matrix = 0; matrix < 4; matrix++) {
            fragment[matrix] = ptx::shared<uint32_t>(
                panel + P::move(offset, false, line + matrix / LINE_HALF % 2 * MATRIX_ROWS,
                                k + matrix / K_HALF % 2 * SLICE_DEPTH / 2));
        }
    }
};

// The accumulators of mma.sync. The halves of an 8-bit fragment are its even and its odd lines.
template <typename S> struct MmaTile : WarpTile<S, FRAGMENT_LINES, 2 * FRAGMENT_LINES> {
    static constexpr bool INTERLEAVED = S::A::BYTES == 1;
    static constexpr uint32_t LANES_DOWN = TG_WARP_THREADS - FRAGMENT_ROW_LANES;
    template <uint32_t WIDTH>
    using Subtile =
        std::conditional_t<INTERLEAVED, Patch<2, 1, WIDTH / FRAGMENT_LINES, 4, FRAGMENT_LINES>,
                           Fragment<WIDTH>>;

    TG_DEVICE static Origin lane_origin()
    {
        return {ptx::lane() / FRAGMENT_ROW_LANES * (INTERLEAVED ? 2 : 1),
                ptx::lane() % FRAGMENT_ROW_LANES * Subtile<FRAGMENT_LINES>::RUN};
    }
};

template <typename S> class TensorMultiplier : public MmaTile<S>
{
    static constexpr uint32_t DOWN = S::WARP_ROWS / FRAGMENT_LINES,
                              ACROSS = S::WARP_COLUMNS / FRAGMENT_LINES;

  public:
    struct Slice {
        FragmentBits a[DOWN], b[ACROSS];
    };

    // The warp starts at that row, column and k of every stage.
    TG_DEVICE TensorMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                               uint32_t k)
        : call(call), a(call.a, row, k), b(call.b, column, k)
    {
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
        if constexpr (S::KIND == TG_KIND_T32) {
            multiply<TG_TYPE_F32, TG_TYPE_F32>(slice);
        } else if constexpr (S::KIND == TG_KIND_E8) {
            multiply_fp8(form.a_type, form.b_type, slice);
        } else if (S::KIND == TG_KIND_F8 && is_fp8(form.a_type)) {
            multiply_fp8(form.a_type, form.b_type, slice);
        } else if constexpr (Form::aligned) {
            if constexpr (!is_fp8(Form::a_type)) {
                multiply<Form::a_type, Form::b_type>(slice);
            }
        } else if constexpr (S::A::BYTES == 2) {
            form.a_type == TG_TYPE_F16 ? multiply<TG_TYPE_F16, TG_TYPE_F16>(slice)
                                       : multiply<TG_TYPE_BF16, TG_TYPE_BF16>(slice);
        } else {
            with_types<TG_TYPE_U8, TG_TYPE_S8>(form.a_type, form.b_type,
                                               [&](auto A, auto B) { multiply<A, B>(slice); });
        }
    }

    // Loads and multiplies, for a kernel that does not load ahead.
    TG_DEVICE void add(Stage stage)
    {
#pragma unroll
        for (uint32_t i = 0; i < S::WARP_DEPTH * S::A::BYTES / TG_SLICE_BYTES; i++) {
            Slice slice;
            load(AnyForm(call), slice, stage, i);
            multiply(AnyForm(call), slice);
        }
    }

    // (a - za)(b - zb) = ab - za b - zb (a - za), over what has been multiplied since the last
    // call. Warps that share a tile's K share out `depth` in any way.
    TG_DEVICE void remove_zero_points(const Tile &tile, Origin warp, uint32_t depth)
    {
        using Pair = typename MmaTile<S>::template Subtile<FRAGMENT_LINES>;
        const Origin lane = MmaTile<S>::lane_origin();
#pragma unroll
        for (uint32_t i = 0; i < DOWN * ACROSS * Pair::COUNT; i++) {
            const uint32_t down = i / Pair::COUNT / ACROSS, across = i / Pair::COUNT % ACROSS;
            const uint32_t row =
                tile.row + warp.row + lane.row + down * FRAGMENT_LINES + Pair::down(i);
            const uint32_t right = i % Pair::RUN;
            const uint32_t column =
                tile.column + warp.column + lane.column + across * FRAGMENT_LINES + right;
            const uint32_t of_a =
                load_zero(call.a.scaling, tile.batch, min(row, tile.end_row - 1), 0);
            const uint32_t of_b =
                load_zero(call.b.scaling, tile.batch, min(column, tile.end_column - 1), 0);
            this->accumulators[i] -=
                of_a * line_sums.columns[2 * across + right % 2][right / 2] +
                of_b * (line_sums.rows[down][2 * Pair::down(i)] - depth * of_a);
        }
        line_sums = {};
    }

  private:
    const tg_cuda_arguments &call;
    FragmentReader<typename S::A, DOWN, true> a;
    FragmentReader<typename S::B, ACROSS, false> b;

    // Where there are zero points: the products of each operand of mma.sync with one of ones.
    struct {
        FragmentBits rows[DOWN], columns[2 * ACROSS];
    } line_sums = {};

    template <tg_type A_TYPE, tg_type B_TYPE> TG_DEVICE void sum_lines(const Slice &slice)
    {
        constexpr uint32_t ONES = 0x01010101;
#pragma unroll
        for (uint32_t down = 0; down < DOWN; down++) {
            FragmentBits &d = line_sums.rows[down];
            ptx::mma<A_TYPE, B_TYPE>(d[0], d[1], d[2], d[3], slice.a[down], ONES, ONES);
        }
#pragma unroll
        for (uint32_t half = 0; half < 2 * ACROSS; half++) {
            const uint32_t *columns = &slice.b[half / 2][half % 2 * 2];
            FragmentBits &d = line_sums.columns[half];
            ptx::mma<A_TYPE, B_TYPE>(d[0], d[1], d[2], d[3], {ONES, ONES, ONES, ONES}, columns[0],
                                     columns[1]);
        }
    }

    // Where the tensor cores take no fp8, it is multiplied as f16, half a slice at a time.
    TG_DEVICE void multiply_fp8(tg_type a_type, tg_type b_type, const Slice &slice)
    {
        if constexpr (HAS_FP8_MMA) {
            with_types<TG_TYPE_E4M3, TG_TYPE_E5M2>(a_type, b_type,
                                                   [&](auto A, auto B) { multiply<A, B>(slice); });
        } else {
#pragma unroll
            for (uint32_t k_half = 0; k_half < 2; k_half++) {
                Slice wide;
                a.widen(wide.a, slice.a, a_type, k_half);
                b.widen(wide.b, slice.b, b_type, k_half);
                multiply<TG_TYPE_F16, TG_TYPE_F16>(wide);
            }
        }
    }

    // Goes to and fro, so that each instruction shares an operand with the one before.
    template <tg_type A_TYPE, tg_type B_TYPE> TG_DEVICE void multiply(const Slice &slice)
    {
        constexpr uint32_t PAIR_ACCUMULATORS = 8; // A lane's share of a fragment of A by one of B.
        constexpr bool INTERLEAVED = MmaTile<S>::INTERLEAVED;
        constexpr uint32_t HALF_STEP = INTERLEAVED ? 1 : 4, STEP = INTERLEAVED ? 2 : 1;
#pragma unroll
        for (uint32_t half = 0; half < 2 * ACROSS; half++) {
            const uint32_t *columns = &slice.b[half / 2][half % 2 * 2];
#pragma unroll
            for (uint32_t i = 0; i < DOWN; i++) {
                const uint32_t down = half % 2 == 0 ? i : DOWN - 1 - i;
                uint32_t *d = &this->accumulators[(down * ACROSS + half / 2) * PAIR_ACCUMULATORS +
                                                  half % 2 * HALF_STEP];
                ptx::mma<A_TYPE, B_TYPE>(d[0], d[STEP], d[2 * STEP], d[3 * STEP], slice.a[down],
                                         columns[0], columns[1]);
            }
        }
        if constexpr (S::KIND == TG_KIND_Z8) {
            sum_lines<A_TYPE, B_TYPE>(slice);
        }
    }
};
