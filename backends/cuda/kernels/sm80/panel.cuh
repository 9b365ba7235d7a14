// One input's way from global memory into a stage. layout.h defines the words.
//
// The layout and the alignment are chosen at run time, and the whole grid takes the same branches.
// Lines outside the matrix hold anything, since they reach only sums that are never stored.
#pragma once

#include "cuda/kernels/ptx/async_copy.cuh"
#include "cuda/kernels/sm80/layout.h"

template <tg_input_kind KIND, bool IS_B, uint32_t LINES_, uint32_t K> struct Panel {
    __host__ TG_DEVICE static constexpr tg_panel shape()
    {
        return IS_B ? tg_b_panel(KIND, LINES_, K) : tg_a_panel(KIND, LINES_, K);
    }

    // The elements of packed weights are their bytes, each of which holds one k or two.
    static constexpr bool IS_PACKED = IS_B && tg_kind_has_weights(KIND);
    // General bytes may be fp8, which has no padding.
    static constexpr bool IS_PADDED =
        IS_PACKED && !(tg_kind_has_general_weights(KIND) && tg_kind_b_bits(KIND) == CHAR_BIT);
    static constexpr uint32_t LINES = LINES_, DEPTH = shape().depth, BYTES = shape().element_bytes;
    static constexpr uint32_t K_IN_ELEMENT = K / DEPTH;

    TG_DEVICE static uint32_t offset(bool k_contiguous, uint32_t line, uint32_t k)
    {
        return tg_element_offset(shape(), k_contiguous, line, k);
    }

    // Moves an offset by lines and by k that have no bit in common with its own. Given constants,
    // this leaves a few exclusive ors to be shared, and an immediate.
    TG_DEVICE static uint32_t move(uint32_t start, bool k_contiguous, uint32_t lines, uint32_t k)
    {
        const uint32_t distance = offset(k_contiguous, lines, k);
        return (start ^ (distance & TG_SWIZZLED_BITS)) + (distance & ~TG_SWIZZLED_BITS);
    }
};

// A thread's view of one step. It copies from one column of chunks, in rows that are a pass apart.
struct Window {
    uint64_t from;
    int32_t rows, bytes; // That are inside the matrix, counting from there.
};

// The 16 bytes that start `skew` bytes into two chunks.
TG_DEVICE uint4 shift_chunks(uint4 low, uint4 high, uint32_t skew)
{
    constexpr uint32_t WORDS = 8, WORD_BYTES = 4, BYTE_BITS = 8;
    uint32_t words[WORDS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (uint32_t distance = 2; distance > 0; distance /= 2) {
#pragma unroll
        for (uint32_t i = 0; i + distance < WORDS; i++) {
            words[i] = skew & (distance * WORD_BYTES) ? words[i + distance] : words[i];
        }
    }
    const auto word = [&](uint32_t i) {
        return __funnelshift_r(words[i], words[i + 1], skew * BYTE_BITS); // Modulo 32 bits.
    };
    return {word(0), word(1), word(2), word(3)};
}

// Rows that allow it are copied straight to their places, in pieces of 16, 8 or 4 bytes. Of a
// skewed row, the aligned chunks that it straddles are copied, and shifted into place when they
// have landed. So every input is as many steps ahead, and none holds registers meanwhile.
//
// FIXED says that the input is aligned, with K contiguous, as packed weights always are.
template <typename P, uint32_t THREADS, bool FIXED> class PanelCopier
{
  public:
    // `lines` and `k` count what is left of the matrix, from the tile's first line and first k.
    TG_DEVICE PanelCopier(const tg_cuda_input &input, uint32_t batch, uint32_t first_line,
                          uint32_t lines, uint32_t first_k)
        : input(input), lines(min(lines, P::LINES))
    {
        const uint32_t byte = column() * piece_bytes();
        const uint32_t first_row = along_k() ? first_line : first_k;
        const uint32_t first_element = along_k() ? first_k / P::K_IN_ELEMENT : first_line;
        next =
            window(input.address + batch * input.batch_stride + (first_row + row()) * row_stride() +
                       uint64_t(first_element) * P::BYTES + byte,
                   P::DEPTH);
        to = offset(byte);
    }

    TG_DEVICE bool is_skewed() const
    {
        return MAY_BE_SKEWED && alignment() < TG_LEAST_COPY_BYTES;
    }

    // The step that is `steps` after the next, of which the first `depth` k are inside K. That is
    // negative if K ends before the step starts.
    TG_DEVICE Window peek(uint32_t steps, int32_t depth) const
    {
        constexpr int32_t K = P::K_IN_ELEMENT;
        return window(next.from + steps * step_stride(), (depth + K - 1) / K);
    }

    // The next step, which must be wholly inside K if it is copied.
    TG_DEVICE Window take()
    {
        const Window taken = next;
        next.from += step_stride();
        return taken;
    }

    // Reads nothing outside the window, and pads K with zeros. Weights need neither: their padding
    // may be read, and any bits make a finite number for A's zeros to cancel.
    TG_DEVICE void copy_exactly(uint32_t panel, Window window) const
    {
        copy<!P::IS_PADDED>(panel, window);
    }

    // For a step that more of K follows, so that a row's last piece may run into its padding.
    TG_DEVICE void copy_inner(uint32_t panel, Window window) const
    {
        copy<false>(panel, window);
    }

    // The same for an input that is known to be aligned, with no branch.
    TG_DEVICE void copy_inner_aligned(bool wanted, uint32_t panel, Window window) const
    {
        window.rows = wanted ? window.rows : 0;
        copy_pieces<TG_CHUNK_BYTES, false>(panel, window);
    }

    // Shifts a skewed panel into place, once this thread's copies have landed. Each row is copied
    // and shifted by one warp.
    TG_DEVICE void straighten(uint32_t panel) const
    {
        constexpr uint32_t TOGETHER = PASSES < 2 ? PASSES : 2;
        const bool ends_row = column() == row_chunks() - 1;
        const uint32_t beside = to ^ ((column() ^ (column() + 1)) * TG_CHUNK_BYTES);
        const uint32_t neighbour = ends_row ? overhang(row()) : beside;
        const uint32_t neighbour_stride = ends_row ? pass_rows() * TG_CHUNK_BYTES : PASS_BYTES;
        __syncwarp();
#pragma unroll
        for (uint32_t first = 0; first < PASSES; first += TOGETHER) {
            uint4 shifted[TOGETHER];
#pragma unroll
            for (uint32_t i = 0; i < TOGETHER; i++) {
                shifted[i] = shift_chunks(
                    ptx::shared<uint4>(panel + to + (first + i) * PASS_BYTES),
                    ptx::shared<uint4>(panel + neighbour + (first + i) * neighbour_stride), skew());
            }
            __syncwarp();
#pragma unroll
            for (uint32_t i = 0; i < TOGETHER; i++) {
                ptx::shared<uint4>(panel + to + (first + i) * PASS_BYTES) = shifted[i];
            }
        }
    }

  private:
    static constexpr bool MAY_BE_SKEWED = P::BYTES < TG_LEAST_COPY_BYTES && !FIXED;
    static constexpr uint32_t PASS_BYTES = THREADS * TG_CHUNK_BYTES;
    static constexpr uint32_t PANEL_BYTES = P::LINES * P::DEPTH * P::BYTES;
    // Only padded weights may not fill one. They are never filled with zeros, so no row past them
    // is written.
    static constexpr uint32_t PASSES =
        P::IS_PADDED && PANEL_BYTES < PASS_BYTES ? 1 : PANEL_BYTES / PASS_BYTES;
    static constexpr uint32_t CHUNKS_ALONG_K = P::DEPTH * P::BYTES / TG_CHUNK_BYTES;
    static constexpr uint32_t CHUNKS_ACROSS_K = P::LINES * P::BYTES / TG_CHUNK_BYTES;

    static constexpr bool suits(bool k_contiguous, uint32_t chunks)
    {
        const uint32_t rows = THREADS / chunks;
        return chunks <= TG_WARP_THREADS &&             // A warp has whole rows,
               (!MAY_BE_SKEWED || PASSES <= chunks) &&  // and a lane for each overhang.
               rows * P::BYTES % TG_CHUNK_BYTES == 0 && // Every pass has the same skew,
               tg_panel_offset(P::shape(), k_contiguous, rows, 0) == PASS_BYTES; // and swizzle.
    }
    static_assert(PASSES > 0 && suits(true, CHUNKS_ALONG_K) &&
                  (FIXED || suits(false, CHUNKS_ACROSS_K)));

    const tg_cuda_input &input;
    uint32_t lines; // Of the tile that are inside the matrix.
    Window next;
    uint32_t to; // Of the thread's first piece, within the panel.

    TG_DEVICE bool along_k() const
    {
        return FIXED || input.k_is_contiguous;
    }
    TG_DEVICE uint32_t alignment() const
    {
        return FIXED ? TG_CHUNK_BYTES : input.alignment;
    }
    TG_DEVICE uint32_t row_chunks() const
    {
        return along_k() ? CHUNKS_ALONG_K : CHUNKS_ACROSS_K;
    }
    TG_DEVICE uint32_t pass_rows() const
    {
        return along_k() ? THREADS / CHUNKS_ALONG_K : THREADS / CHUNKS_ACROSS_K;
    }
    TG_DEVICE uint32_t row() const
    {
        return along_k() ? threadIdx.x / CHUNKS_ALONG_K : threadIdx.x / CHUNKS_ACROSS_K;
    }
    TG_DEVICE uint32_t column() const
    {
        return threadIdx.x & (row_chunks() - 1);
    }
    TG_DEVICE uint32_t piece_bytes() const
    {
        return is_skewed() ? TG_CHUNK_BYTES : alignment();
    }
    TG_DEVICE uint32_t skew() const
    {
        return next.from % TG_CHUNK_BYTES;
    }
    TG_DEVICE uint64_t row_stride() const
    {
        return uint64_t(input.leading_dimension / P::K_IN_ELEMENT) * P::BYTES;
    }
    TG_DEVICE uint64_t step_stride() const
    {
        return uint64_t(along_k() ? 1 : input.leading_dimension) * (P::DEPTH * P::BYTES);
    }
    TG_DEVICE uint32_t offset(uint32_t byte) const
    {
        return along_k() ? tg_panel_offset(P::shape(), true, row(), byte)
                         : tg_panel_offset(P::shape(), false, row(), byte);
    }
    // Where the last chunk of a skewed row waits.
    TG_DEVICE static uint32_t overhang(uint32_t row)
    {
        return PANEL_BYTES + row * TG_CHUNK_BYTES;
    }

    TG_DEVICE Window window(uint64_t from, uint32_t depth) const
    {
        const uint32_t rows = along_k() ? lines : depth;
        const uint32_t elements = along_k() ? depth : lines;
        return {from, int32_t(rows - row()),
                int32_t(elements * P::BYTES - column() * piece_bytes())};
    }

    template <bool EXACT> TG_DEVICE void copy(uint32_t panel, Window window) const
    {
        if (alignment() == 16) {
            copy_pieces<16, EXACT>(panel, window);
        } else if (alignment() == 8) {
            copy_pieces<8, EXACT>(panel, window);
        } else if (!is_skewed()) {
            copy_pieces<4, EXACT>(panel, window);
        } else {
            copy_skewed(panel, window);
        }
    }

    // A row's threads take adjacent pieces, and as many rounds as it needs.
    template <uint32_t PIECE, bool EXACT>
    TG_DEVICE void copy_pieces(uint32_t panel, Window window, uint32_t first_pass = 0) const
    {
        // Exact copies of small pieces are rare, and would be a lot of code.
        constexpr uint32_t UNROLLED_PASSES = EXACT && PIECE < TG_CHUNK_BYTES ? 1 : PASSES;
#pragma unroll 1
        for (uint32_t round = 0; round < TG_CHUNK_BYTES / PIECE; round++) {
            const uint32_t byte = round * row_chunks() * PIECE;
            const int32_t size = min(window.bytes - int32_t(byte), int32_t(PIECE));
            const int32_t rows = size > 0 ? window.rows : 0;
            uint64_t from = window.from + byte;
#pragma unroll UNROLLED_PASSES
            for (uint32_t pass = 0; pass < PASSES; pass++) {
                const uint32_t place = panel + (to ^ byte) + pass * PASS_BYTES;
                const bool inside = int32_t(pass * pass_rows()) < rows;
                if constexpr (!EXACT) {
                    ptx::copy_async_if<PIECE>(inside, place, from);
                } else if (pass >= first_pass) {
                    ptx::copy_async_padded<PIECE>(place, from, inside ? size : 0);
                }
                from += pass_rows() * row_stride();
            }
        }
    }

    TG_DEVICE void copy_skewed(uint32_t panel, Window window) const
    {
        window.from -= skew();
        window.bytes += skew();
        // If all rows are the same one, so are their first chunks.
        const uint32_t first_chunks = input.leading_dimension == 0 ? PASSES : 1;
        const uint32_t early_passes = window.from < input.address ? first_chunks : 0;
#pragma unroll 1
        for (uint32_t pass = 0; pass < early_passes; pass++) {
            const bool inside = int32_t(pass * pass_rows()) < window.rows;
            copy_first_chunk(panel + to + pass * PASS_BYTES, window.from,
                             inside ? window.bytes : 0);
        }
        copy_pieces<TG_CHUNK_BYTES, true>(panel, window, early_passes);

        // The nth thread of a row fetches the overhang for the nth pass.
        const uint32_t rows_down = column() * pass_rows();
        const uint32_t bytes_right = (row_chunks() - column()) * TG_CHUNK_BYTES;
        const int32_t size =
            int32_t(rows_down) < window.rows ? window.bytes - int32_t(bytes_right) : 0;
        if (column() < PASSES) {
            ptx::copy_async_padded<TG_CHUNK_BYTES>(
                panel + overhang(row() + rows_down),
                window.from + rows_down * row_stride() + bytes_right, max(size, 0));
        }
    }

    // The chunk that holds the input's first element starts with bytes that may not be read.
    TG_DEVICE void copy_first_chunk(uint32_t place, uint64_t from, int32_t bytes) const
    {
#pragma unroll 1
        for (uint32_t i = skew(); i < TG_CHUNK_BYTES; i++) {
            ptx::shared<uint8_t>(place + i) =
                int32_t(i) < bytes ? ptx::global<uint8_t>(from + i) : 0;
        }
    }
};
