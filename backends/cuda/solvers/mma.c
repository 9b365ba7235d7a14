/* The solver for kernels/mma.cu. */
#include "cuda/solvers/staged.h"

static const tg_staged_tile tiles[] = {
    /* Kind, tile, stages, blocks */
    {TG_KIND_B16, 128, 256, 64, 4, 1}, {TG_KIND_B16, 128, 128, 64, 4, 2},
    {TG_KIND_B16, 64, 128, 64, 4, 2},  {TG_KIND_B16, 64, 64, 64, 4, 2},
    {TG_KIND_B16, 32, 64, 64, 4, 2},   {TG_KIND_B8, 128, 256, 128, 4, 1},
    {TG_KIND_B8, 128, 128, 128, 4, 2}, {TG_KIND_B8, 64, 128, 128, 4, 2},
    {TG_KIND_B8, 32, 64, 128, 4, 2},   {TG_KIND_F8, 128, 128, 128, 4, 1},
    {TG_KIND_F8, 32, 64, 128, 4, 2},   {TG_KIND_W8, 128, 128, 64, 4, 1},
    {TG_KIND_W8, 32, 64, 128, 4, 2},   {TG_KIND_W4, 128, 128, 128, 4, 1},
    {TG_KIND_W4, 32, 64, 256, 4, 2},   {0},
};

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    const uint32_t count = tg_mma_threads(tile->kind, tile->rows, tile->columns) / TG_WARP_THREADS;
    return (tg_staged_warps){TG_WARPS_DOWN, count / TG_WARPS_DOWN, 1, .use_tensor_cores = true};
}

const tg_staged_solver tg_cuda_mma_solver = {
    .cuda = {.base = {.family = "mma",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_ALL,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_MMA,
};
