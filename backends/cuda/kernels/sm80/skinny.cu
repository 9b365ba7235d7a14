// The skinny family: up to 16 rows, by a B that is streamed through once. A narrow N arrives
// transposed. Steps are deep and tiles narrow, and each warp takes its own part of every step, so
// that a few thousand columns fill the device with no workspace.
// The build defines TILE_M, TILE_N, TILE_K and TILE_KIND.
#include "cuda/kernels/sm80/main_loop.cuh"

static_assert(TILE_M == TG_SKINNY_ROWS, "The rows are one fragment.");
constexpr uint32_t WARPS = TG_SKINNY_THREADS / TG_WARP_THREADS;
constexpr uint32_t RESIDENT_BLOCKS = 2, USEFUL_STAGES = 6;

using S = Shape<TILE_KIND, TILE_M, TILE_N, TILE_K, 1, 1, WARPS>;
using Multiplier = MultiplierOf<S>;

// The warps' sums meet where the pipeline was. The padding spreads rows over the banks.
using Quad = Patch<1, 0, 1, 4, 0>;
constexpr uint32_t PADDED_COLUMNS = TILE_N + 8;
static_assert(WARPS * TILE_M * PADDED_COLUMNS * sizeof(uint32_t) <=
              TG_LEAST_STAGES * S::PARTS *
                  (tg_panel_bytes(S::A::shape(), false) + tg_panel_bytes(S::B::shape(), false)));

template <uint32_t COUNT> TG_DEVICE auto &shared_sums(uint32_t warp, uint32_t row, uint32_t column)
{
    const uint32_t index = (warp * TILE_M + row) * PADDED_COLUMNS + column;
    return ptx::shared<Run<uint32_t, COUNT>>(ptx::shared_address(pipeline_memory) +
                                             index * sizeof(uint32_t));
}

TG_DEVICE void share_sums(const Multiplier &multiplier)
{
    using Subtile = Multiplier::Subtile<TILE_N>;
    const uint32_t warp = ptx::warp();
#pragma unroll
    for (uint32_t i = 0; i < TILE_M / Multiplier::SUBTILE_ROWS * Subtile::COUNT;
         i += Subtile::RUN) {
        Run<uint32_t, Subtile::RUN> run;
#pragma unroll
        for (uint32_t j = 0; j < Subtile::RUN; j++) {
            run.elements[j] = multiplier.accumulators[i + j];
        }
        const uint32_t top = i / Subtile::COUNT * Multiplier::SUBTILE_ROWS;
        shared_sums<Subtile::RUN>(warp, top + Multiplier::lane_origin().row + Subtile::down(i),
                                  Multiplier::lane_origin().column +
                                      Subtile::right(i % Subtile::COUNT)) = run;
    }
}

// Each thread finishes one quad of the tile, if there is one for it.
static_assert(TILE_M * TILE_N <= TG_SKINNY_THREADS * Quad::RUN);
TG_DEVICE Origin own_quad()
{
    return {threadIdx.x * Quad::RUN / TILE_N, threadIdx.x * Quad::RUN % TILE_N};
}

// Adds the warps' sums to a thread's quad, in a fixed order.
TG_DEVICE void add_warps(const Multiplier &multiplier, Quad &total)
{
    __syncthreads();
    share_sums(multiplier);
    __syncthreads();
    if (own_quad().row < TILE_M) {
#pragma unroll
        for (uint32_t warp = 0; warp < WARPS; warp++) {
            const auto part = shared_sums<Quad::RUN>(warp, own_quad().row, own_quad().column);
            add_bits(total, part.elements,
                     tg_kind_sums_integers(TILE_KIND) ? TG_TYPE_S32 : TG_TYPE_F32, 1);
        }
    }
}

// A warp sums its own share of every part.
template <typename T> TG_DEVICE MultiplierOf<T> sum(const tg_cuda_arguments &call, const Tile &tile)
{
    if constexpr (tg_kind_is_scaled(T::KIND)) {
        return sum_scaled<T, USEFUL_STAGES>(call, tile, 0, 0, ptx::warp() * T::WARP_DEPTH);
    } else if constexpr (T::KIND == TG_KIND_D32) {
        MultiplierOf<T> multiplier(call, 0, 0, ptx::warp() * T::WARP_DEPTH);
        for_each_decoded_step<T>(call, tile, [&](Stage stage) { multiplier.add(stage); });
        return multiplier;
    } else {
        Pipeline<T, USEFUL_STAGES> inputs(call, tile);
        MultiplierOf<T> multiplier(call, 0, 0, ptx::warp() * T::WARP_DEPTH);
        const auto add = [&](Stage stage) { multiplier.add(stage); };
        if (inputs.is_aligned(call)) {
            inputs.template for_each_step<true>(add);
        } else {
            inputs.template for_each_step<false>(add);
        }
        if constexpr (T::KIND == TG_KIND_Z8) {
            multiplier.remove_zero_points(tile, {0, 0}, ptx::warp() == 0 ? tile.depth : 0);
        }
        return multiplier;
    }
}

TG_KERNEL(TG_SKINNY_THREADS, RESIDENT_BLOCKS)(const __grid_constant__ tg_cuda_arguments call)
{
    Tile tile = locate_own_tile<S>(call);
    if (tile.is_empty) {
        return;
    }
    Quad total{};
    bool had_extremes = false;
    sum_in_legs<S::CARRIES>(call, tile, total.bits, [&](const Tile &leg) {
        const Multiplier multiplier = sum<S>(call, leg);
        had_extremes = multiplier.had_extreme_scales;
        add_warps(multiplier, total);
    });
    tile = locate_own_tile<S>(call);
    total.layer = tile.layer;
    total.row = tile.row + own_quad().row;
    total.column = tile.column + own_quad().column;
    total.end_row = tile.end_row;
    total.end_column = tile.end_column;
    const auto sums = open_column_sums<S, 1, 0>(call);
    if (own_quad().row < TILE_M && total.row < tile.end_row) {
        finish_scaling<S>(call, tile, had_extremes, total);
        finish_and_store(call, total, [&](const Quad &finished) { sums.add(finished); });
    }
    sums.close(tile);
}
