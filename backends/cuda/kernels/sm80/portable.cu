// The portable family: a tile by plain multiply-adds, which is how f32 keeps all its bits.
// The build defines TILE_M, TILE_N, TILE_K, TILE_KIND and IMAGES.
#include "cuda/kernels/sm80/main_loop.cuh"

constexpr uint32_t WARPS_ACROSS = TG_PORTABLE_THREADS / TG_WARP_THREADS / TG_WARPS_DOWN;

// As many blocks as leave registers for the accumulators and their quads.
constexpr uint32_t RESIDENT_BLOCKS = TILE_M * TILE_N > 64 * 64 ? 2 : 3;

using S = Shape<TILE_KIND, TILE_M, TILE_N, TILE_K, TG_WARPS_DOWN, WARPS_ACROSS, 1, IMAGES>;
using Multiplier = FmaMultiplier<S>;

// A step is so long that aligned inputs would gain nothing from a loop of their own.
template <typename T, typename Visit>
TG_DEVICE void for_each_step(const tg_cuda_arguments &call, const Tile &leg, Visit visit)
{
    if constexpr (T::KIND == TG_KIND_D32) {
        for_each_decoded_step<T>(call, leg, visit);
    } else {
        Pipeline<T>(call, leg).template for_each_step<false>(visit);
    }
}

TG_KERNEL(TG_PORTABLE_THREADS, RESIDENT_BLOCKS)(const __grid_constant__ tg_cuda_arguments call)
{
    const Tile tile = locate_own_tile<S>(call);
    if (tile.is_empty) {
        return;
    }
    const uint32_t row = ptx::warp() / WARPS_ACROSS * Multiplier::ROWS;
    const uint32_t column = ptx::warp() % WARPS_ACROSS * Multiplier::COLUMNS;
    Multiplier multiplier(call, row, column, 0);
    const bool is_inside = tile.row + row < tile.end_row && tile.column + column < tile.end_column;

    sum_in_legs<S::CARRIES>(call, tile, multiplier.accumulators, [&](const Tile &leg) {
        for_each_step<S>(call, leg, [&](Stage stage) {
            if (is_inside) {
                multiplier.add(stage);
            }
        });
    });
    const auto sums = open_column_sums<S, Multiplier::SUBTILE_ROWS, Multiplier::LANES_DOWN>(call);
    if (is_inside) {
        store_subtiles(call, tile, multiplier, tile.row + row, tile.column + column, sums,
                       [&](auto &subtile) { finish_scaling<S>(call, tile, false, subtile); });
    }
    sums.close(tile);
}
