// A convolution's A on its way from the images into a stage. It stands in for a PanelCopier.
#pragma once

#include "cuda/kernels/common/images.cuh"
#include "cuda/kernels/common/rasterisation.cuh"
#include "cuda/kernels/sm80/panel.cuh"

// A thread copies one column of pieces, and so finds one tap for all its rows. The input's
// alignment divides a pixel, so no piece runs from one tap into the next. Padding and the end of K
// are zeros.
template <typename P, uint32_t THREADS> class PatchCopier
{
  public:
    // The whole block constructs it. `table` is shared memory for a Row of each line.
    TG_DEVICE PatchCopier(const tg_cuda_arguments &call, const Tile &tile, uint32_t table)
        : call(call), images(call.images), table(table),
          start(call.a.address + tile.batch * call.a.batch_stride), next(tile.first_k)
    {
        static_assert(P::LINES <= THREADS);
        if (threadIdx.x < P::LINES) {
            const WindowCorner corner = window_of(images, tile.row + threadIdx.x, tile.end_row);
            const uint32_t y = corner.image * images.y.size + corner.y - images.y.padding;
            row_at(threadIdx.x) = {y * images.x.size + corner.x - images.x.padding,
                                   pair(corner.y, corner.x)};
        }
        __syncthreads();
    }

    TG_DEVICE static constexpr bool is_skewed()
    {
        return false;
    }
    TG_DEVICE static void straighten(uint32_t)
    {
    }

    // A step is known by its first k.
    TG_DEVICE uint32_t peek(uint32_t steps, int32_t) const
    {
        return next + steps * P::DEPTH;
    }
    TG_DEVICE uint32_t take()
    {
        next += P::DEPTH;
        return next - P::DEPTH;
    }

    TG_DEVICE void copy_exactly(uint32_t panel, uint32_t k) const
    {
        if (call.a.alignment == 16) {
            copy_pieces<16>(panel, k);
        } else if (call.a.alignment == 8) {
            copy_pieces<8>(panel, k);
        } else if (call.a.alignment == 4 || P::BYTES == 4) {
            copy_pieces<4>(panel, k);
        } else {
            copy_pieces<P::BYTES>(panel, k);
        }
    }
    TG_DEVICE void copy_inner(uint32_t panel, uint32_t k) const
    {
        copy_exactly(panel, k);
    }

    TG_DEVICE void copy_inner_aligned(bool wanted, uint32_t panel, uint32_t k) const
    {
        copy_pieces<TG_CHUNK_BYTES>(panel, k, wanted);
    }

  private:
    static constexpr uint32_t ROW_THREADS = P::DEPTH * P::BYTES / TG_CHUNK_BYTES;
    static constexpr uint32_t PASS_ROWS = THREADS / ROW_THREADS, PASSES = P::LINES / PASS_ROWS;
    static constexpr uint32_t PASS_BYTES = THREADS * TG_CHUNK_BYTES;
    static_assert(tg_panel_offset(P::shape(), true, PASS_ROWS, 0) == PASS_BYTES,
                  "Every pass has the same swizzle.");

    // A y and an x share a word. Both are under 2^15, so adding 2^15 - limit to one sets its top
    // bit just when it has reached the limit.
    static constexpr uint32_t HALF_BITS = 16, TOP_BITS = 0x80008000;
    TG_DEVICE static uint32_t pair(uint32_t y, uint32_t x)
    {
        return (y << HALF_BITS) + x;
    }

    // Of the corner of a row's window. Its pixel's number wraps where that is in the padding.
    struct alignas(TG_PATCH_ROW_BYTES) Row {
        uint32_t pixel, place;
    };
    static_assert(sizeof(Row) == TG_PATCH_ROW_BYTES);

    const tg_cuda_arguments &call;
    const tg_cuda_images &images;
    const uint32_t table;
    const uint64_t start;
    uint32_t next;

    TG_DEVICE Row &row_at(uint32_t line) const
    {
        return ptx::shared<Row>(table + line * TG_PATCH_ROW_BYTES);
    }

    // Pieces too small for cp.async pass through registers.
    template <uint32_t PIECE>
    TG_DEVICE void copy_pieces(uint32_t panel, uint32_t first_k, bool wanted = true) const
    {
        const uint32_t line = threadIdx.x / ROW_THREADS;
        Row rows[PASSES]; // All at once, since no load may pass a copy.
#pragma unroll
        for (uint32_t pass = 0; pass < PASSES; pass++) {
            rows[pass] = row_at(line + pass * PASS_ROWS);
        }
#pragma unroll 1
        for (uint32_t round = 0; round < TG_CHUNK_BYTES / PIECE; round++) {
            const uint32_t byte = (round * ROW_THREADS + threadIdx.x % ROW_THREADS) * PIECE;
            const uint32_t k = first_k + byte / P::BYTES;
            const Tap tap = tap_of(images, k);
            const uint32_t to_start =
                TOP_BITS + pair(tap.y, tap.x) - pair(images.y.padding, images.x.padding);
            const uint32_t to_end = to_start - pair(images.y.size, images.x.size);
            const uint32_t to = panel + tg_panel_offset(P::shape(), true, line, byte);
            uint16_t elements[PASSES];
#pragma unroll
            for (uint32_t pass = 0; pass < PASSES; pass++) {
                const Row row = rows[pass];
                const uint32_t inside = (row.place + to_start) & ~(row.place + to_end) & TOP_BITS;
                const bool is_read = (inside == TOP_BITS) & (k < call.k);
                const uint64_t pixel = row.pixel + tap.y * images.x.size + tap.x;
                const uint64_t from =
                    start + (pixel * call.a.leading_dimension + tap.channel) * P::BYTES;
                if constexpr (PIECE < TG_LEAST_COPY_BYTES) {
                    elements[pass] = is_read ? ptx::global<uint16_t>(from) : 0;
                } else {
                    ptx::copy_async_padded_if<PIECE>(wanted, to + pass * PASS_BYTES, from,
                                                     is_read ? PIECE : 0);
                }
            }
            if constexpr (PIECE < TG_LEAST_COPY_BYTES) {
#pragma unroll
                for (uint32_t pass = 0; pass < PASSES; pass++) {
                    ptx::shared<uint16_t>(to + pass * PASS_BYTES) = elements[pass];
                }
            }
        }
    }
};
