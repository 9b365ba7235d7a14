/* The solver for kernels/portable.cu. The types that mma takes have one tile each, since they come
 * here only when they are sent. */
#include "cuda/solvers/staged.h"

static const tg_staged_tile tiles[] = {
    /* Kind, tile, stages, blocks */
    {TG_KIND_B32, 128, 128, 32, 3, 2}, {TG_KIND_B32, 64, 64, 32, 3, 3},
    {TG_KIND_B32, 32, 64, 32, 3, 3},   {TG_KIND_B16, 32, 64, 64, 3, 3},
    {TG_KIND_B8, 32, 64, 128, 3, 3},   {0},
};

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    (void)tile;
    const uint32_t count = TG_PORTABLE_THREADS / TG_WARP_THREADS;
    return (tg_staged_warps){TG_WARPS_DOWN, count / TG_WARPS_DOWN, 1, .use_tensor_cores = false};
}

const tg_staged_solver tg_cuda_portable_solver = {
    .cuda = {.base = {.family = "portable",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_GROUPS,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_PORTABLE,
};
