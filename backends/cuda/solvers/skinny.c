/* The solver for kernels/skinny.cu. Each ring keeps 32 KiB or more of the wide input in flight. */
#include "cuda/solvers/staged.h"

static const tg_staged_tile tiles[] = {
    /* Kind, tile, stages, blocks */
    {TG_KIND_B32, 16, 32, 64, 6, 1},  {TG_KIND_B32, 16, 64, 64, 4, 1},
    {TG_KIND_B16, 16, 16, 256, 6, 1}, {TG_KIND_B16, 16, 32, 256, 4, 1},
    {TG_KIND_B16, 16, 64, 128, 4, 1}, {TG_KIND_B8, 16, 32, 256, 6, 1},
    {TG_KIND_B8, 16, 64, 256, 4, 1},  {TG_KIND_F8, 16, 32, 256, 6, 1},
    {TG_KIND_W8, 16, 32, 256, 6, 1},  {TG_KIND_W4, 16, 32, 512, 6, 1},
    {TG_KIND_W4, 16, 64, 512, 3, 1},  {0},
};

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    return (tg_staged_warps){1, 1, TG_SKINNY_THREADS / TG_WARP_THREADS,
                             .use_tensor_cores = tile->kind != TG_KIND_B32};
}

const tg_staged_solver tg_cuda_skinny_solver = {
    .cuda = {.base = {.family = "skinny",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_ALL,
                      .narrow_side = TG_SKINNY_ROWS,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_SKINNY,
};
