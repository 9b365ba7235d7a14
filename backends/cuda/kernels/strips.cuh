// The epilogue of a warp's product.
#pragma once

#include "cuda/kernels/epilogue.cuh"
#include "cuda/kernels/tile_order.cuh"

// Strips are finished one after another, and each would otherwise wait for memory to bring its C.
template <uint32_t ROWS, uint32_t COLUMNS>
TG_DEVICE void prefetch_c(const tg_cuda_arguments &call, const Tile &tile, uint32_t row,
                          uint32_t column)
{
    constexpr uint32_t STEP = 32; // The fewest elements in a line of the cache.
    const uint64_t bytes = is_16_bit(call.c.type) ? sizeof(uint16_t) : sizeof(uint32_t);
#pragma unroll 1
    for (uint32_t i = ptx::lane(); i < ROWS * COLUMNS / STEP; i += TG_WARP_THREADS) {
        const uint64_t down = row + i % ROWS, right = column + i / ROWS * STEP;
        if (down < tile.end_row && right < tile.end_column) {
            ptx::prefetch_into_l2(call.c.address + tile.layer * call.c.batch_stride +
                                  (down * call.c.row_stride + right) * bytes);
        }
    }
    __syncwarp();
}

// Copies the `index`th patch's worth of a thread's sums. Registers cannot be indexed at run time,
// so this is a branch for each patch, which lets the loop over them share one epilogue.
template <typename P, uint32_t SUMS>
TG_DEVICE void take_sums(P &patch, const uint32_t (&sums)[SUMS], uint32_t index)
{
    static_assert(SUMS % P::COUNT == 0, "The sums are a whole number of patches.");
    with_constant<SUMS / P::COUNT>(index, [&](auto INDEX) {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            // Volatile, or the branches become a select for every sum in every patch.
            asm volatile("mov.b32 %0, %1;" : "=r"(patch.bits[i]) : "r"(sums[INDEX * P::COUNT + i]));
        }
    });
}

// `row` and `column` are those of the warp's first sum in D. `prepare` is given each strip first.
template <typename Product, typename Prepare>
TG_DEVICE void store_strips(const tg_cuda_arguments &call, const Tile &tile, const Product &product,
                            uint32_t row, uint32_t column, Prepare prepare)
{
    constexpr uint32_t HEIGHT = Product::STRIP_ROWS, WIDTH = Product::STRIP_COLUMNS;
    constexpr uint32_t ACROSS = Product::COLUMNS / WIDTH;
    if (call.c.type != TG_TYPE_NONE && call.c.column_stride == 1) {
        prefetch_c<Product::ROWS, Product::COLUMNS>(call, tile, row, column);
    }
#pragma unroll 1
    for (uint32_t i = 0; i < Product::ROWS / HEIGHT * ACROSS; i++) {
        typename Product::template Strip<WIDTH> strip{
            tile.layer, row + i / ACROSS * HEIGHT + Product::lane_row(),
            column + i % ACROSS * WIDTH + Product::lane_column(), tile.end_row, tile.end_column};
        take_sums(strip, product.sums, i);
        prepare(strip);
        finish(call, strip);
        store(call, strip);
    }
}
