// The portable family: a tile by plain multiply-adds, which is how f32 keeps all its bits.
// The build defines TILE_M, TILE_N, TILE_K and TILE_KIND.
#include "cuda/kernels/fma_units.cuh"
#include "cuda/kernels/long_sums.cuh"
#include "cuda/kernels/strips.cuh"

constexpr uint32_t WARPS_ACROSS = TG_PORTABLE_THREADS / TG_WARP_THREADS / TG_WARPS_DOWN;

// As many blocks as leave registers for the sums and their quads.
constexpr uint32_t RESIDENT_BLOCKS = TILE_M * TILE_N > 64 * 64 ? 2 : 3;

using S = Shape<TILE_KIND, TILE_M, TILE_N, TILE_K, TG_WARPS_DOWN, WARPS_ACROSS, 1>;
using Product = FmaProduct<S::A, S::B, S::WARP_ROWS, S::WARP_COLUMNS>;

TG_KERNEL(TG_PORTABLE_THREADS, RESIDENT_BLOCKS)(const __grid_constant__ tg_cuda_arguments call)
{
    const Tile tile = locate_own_tile<S>(call);
    if (tile.is_empty) {
        return;
    }
    const uint32_t row = ptx::warp() / WARPS_ACROSS * Product::ROWS;
    const uint32_t column = ptx::warp() % WARPS_ACROSS * Product::COLUMNS;
    Product product(call, row, column, 0);
    const bool is_inside = tile.row + row < tile.end_row && tile.column + column < tile.end_column;

    // A step is so long that aligned inputs would gain nothing from a loop of their own.
    const auto add = [&](const Tile &leg) {
        Ring<S>(call, leg).for_each_step<false>([&](Stage stage) {
            if (is_inside) {
                product.add<TILE_K>(stage);
            }
        });
    };
    if constexpr (S::CARRIES) {
        sum_in_legs(call, tile, product.sums, add);
    } else {
        add(tile);
    }
    if (is_inside) {
        store_strips(call, tile, product, tile.row + row, tile.column + column, [](auto &) {});
    }
}
