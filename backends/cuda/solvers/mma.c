/* The solver for kernels/sm80/mma.cu. */
#include "cuda/solvers/staged.h"
#include "tiles.h"

static const tg_staged_tile tiles[] = TG_TILES_MMA;

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    const uint32_t count = tg_mma_threads(tile->kind, tile->rows, tile->columns) / TG_WARP_THREADS;
    return (tg_staged_warps){TG_WARPS_DOWN, count / TG_WARPS_DOWN, 1, .use_tensor_cores = true};
}

const tg_staged_solver tg_cuda_mma_solver = {
    .cuda = {.base = {.family = "mma",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_MMA,
};
