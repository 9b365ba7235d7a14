/* The solver for kernels/sm80/portable.cu. */
#include "cuda/solvers/staged.h"
#include "tiles.h"

static const tg_staged_tile tiles[] = TG_TILES_PORTABLE;

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    (void)tile;
    const uint32_t count = TG_PORTABLE_THREADS / TG_WARP_THREADS;
    return (tg_staged_warps){TG_WARPS_DOWN, count / TG_WARPS_DOWN, 1, .use_tensor_cores = false};
}

const tg_staged_solver tg_cuda_portable_solver = {
    .cuda = {.base = {.family = "portable",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_PORTABLE,
};
