// A warp multiplies by plain multiply-adds, from panels of any type.
#pragma once

#include "cuda/kernels/epilogue/subtiles.cuh"
#include "cuda/kernels/sm80/pipeline.cuh"

#include <type_traits>

// Four k of a quad of lines, as f32 or s32. It is four loads in either layout.
struct QuadBits {
    uint32_t at[TG_QUAD_LINES][TG_QUAD_LINES]; // By line, and then by k.

    template <typename Function> TG_DEVICE void map(Function function)
    {
#pragma unroll
        for (uint32_t i = 0; i < TG_QUAD_LINES * TG_QUAD_LINES; i++) {
            uint32_t &bits = at[i / TG_QUAD_LINES][i % TG_QUAD_LINES];
            bits = function(bits);
        }
    }
};

// `offset` is that of the lane's first line, at the first k that the caller's loop has reached.
template <typename P, bool K_CONTIGUOUS>
TG_DEVICE QuadBits load_quad(tg_type type, uint32_t panel, uint32_t offset, uint32_t line,
                             uint32_t k)
{
    using Element = std::conditional_t<P::BYTES == 4, uint32_t,
                                       std::conditional_t<P::BYTES == 2, uint16_t, uint8_t>>;
    QuadBits quad;
#pragma unroll
    for (uint32_t row = 0; row < TG_QUAD_LINES; row++) {
        const auto run = ptx::shared<Run<Element, TG_QUAD_LINES>>(
            panel + (K_CONTIGUOUS ? P::move(offset, true, line + row, k)
                                  : P::move(offset, false, line, k + row)));
#pragma unroll
        for (uint32_t i = 0; i < TG_QUAD_LINES; i++) {
            (K_CONTIGUOUS ? quad.at[row][i] : quad.at[i][row]) = run.elements[i];
        }
    }
    if (P::BYTES == 1 && type == TG_TYPE_S8) {
        quad.map([](uint32_t bits) { return uint32_t(int8_t(bits)); });
    } else if (P::BYTES == 2 && type == TG_TYPE_F16) {
        quad.map([](uint32_t bits) { return __float_as_uint(ptx::widen<TG_TYPE_F16>(bits)); });
    } else if (P::BYTES == 2) {
        quad.map([](uint32_t bits) { return __float_as_uint(ptx::widen<TG_TYPE_BF16>(bits)); });
    }
    return quad;
}

constexpr uint32_t QUAD = TG_QUAD_LINES;
constexpr uint32_t ROW_STEP = TG_QUADS_DOWN * QUAD, COLUMN_STEP = TG_QUADS_ACROSS * QUAD;

template <typename S> class FmaMultiplier : public WarpTile<S, ROW_STEP, COLUMN_STEP>
{
    using A = typename S::A;
    using B = typename S::B;
    static constexpr uint32_t DOWN = S::WARP_ROWS / ROW_STEP,
                              ACROSS = S::WARP_COLUMNS / COLUMN_STEP;

  public:
    static constexpr uint32_t LANES_DOWN = 0b1010; // The bits that tg_quad_row takes.
    template <uint32_t WIDTH>
    using Subtile = Patch<QUAD, 1, WIDTH / COLUMN_STEP, QUAD, COLUMN_STEP>;

    // The warp starts at that row, column and k of every stage.
    TG_DEVICE FmaMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                            uint32_t k)
        : call(call), a_offset(A::offset(call.a.k_is_contiguous, row + lane_origin().row, k)),
          b_offset(B::offset(call.b.k_is_contiguous, column + lane_origin().column, k))
    {
    }

    TG_DEVICE static Origin lane_origin()
    {
        return {tg_quad_row(ptx::lane()), tg_quad_column(ptx::lane())};
    }

    TG_DEVICE void add(Stage stage)
    {
        with_flags(call.a.k_is_contiguous, call.b.k_is_contiguous,
                   [&](auto a, auto b) { add<a != 0, b != 0>(stage); });
    }

  private:
    // Enough that the loop costs little, and few enough for the instruction cache.
    static constexpr uint32_t UNROLLED_DEPTH =
        A::BYTES == 4 && DOWN * ACROSS <= 4 ? 2 * QUAD : QUAD;

    const tg_cuda_arguments &call;
    uint32_t a_offset, b_offset;

    template <bool A_ALONG_K, bool B_ALONG_K> TG_DEVICE void add(Stage stage)
    {
#pragma unroll 1
        for (uint32_t first = 0; first < S::WARP_DEPTH; first += UNROLLED_DEPTH) {
            const uint32_t a_first = a_offset ^ A::offset(A_ALONG_K, 0, first);
            const uint32_t b_first = b_offset ^ B::offset(B_ALONG_K, 0, first);
#pragma unroll
            for (uint32_t k = 0; k < UNROLLED_DEPTH; k += QUAD) {
                QuadBits a[DOWN], b[ACROSS];
#pragma unroll
                for (uint32_t i = 0; i < DOWN; i++) {
                    a[i] = load_quad<A, A_ALONG_K>(call.a.type, stage.a, a_first, i * ROW_STEP, k);
                }
#pragma unroll
                for (uint32_t i = 0; i < ACROSS; i++) {
                    b[i] =
                        load_quad<B, B_ALONG_K>(call.b.type, stage.b, b_first, i * COLUMN_STEP, k);
                }
                multiply(a, b);
            }
        }
    }

    TG_DEVICE void multiply(const QuadBits (&a)[DOWN], const QuadBits (&b)[ACROSS])
    {
#pragma unroll
        for (uint32_t k = 0; k < QUAD; k++) {
#pragma unroll
            for (uint32_t i = 0; i < DOWN * ACROSS * QUAD * QUAD; i++) {
                const uint32_t pair = i / (QUAD * QUAD);
                const uint32_t x = a[pair / ACROSS].at[i / QUAD % QUAD][k];
                const uint32_t y = b[pair % ACROSS].at[i % QUAD][k];
                uint32_t &sum = this->accumulators[i];
                sum = A::BYTES == 1 ? sum + x * y
                                    : __float_as_uint(fmaf(__uint_as_float(x), __uint_as_float(y),
                                                           __uint_as_float(sum)));
            }
        }
    }
};
