/* The solver for kernels/sm80/skinny.cu. */
#include "cuda/solvers/staged.h"
#include "tiles.h"

static const tg_staged_tile tiles[] = TG_TILES_SKINNY;

static tg_staged_warps warps(const tg_staged_tile *tile)
{
    return (tg_staged_warps){1, 1, TG_SKINNY_THREADS / TG_WARP_THREADS,
                             .use_tensor_cores = !tg_kind_needs_f32(tile->kind)};
}

const tg_staged_solver tg_cuda_skinny_solver = {
    .cuda = {.base = {.family = "skinny",
                      .keys = tg_staged_keys,
                      .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING,
                      .narrow_side = TG_SKINNY_ROWS,
                      .enumerate = tg_staged_enumerate},
             .describe = tg_staged_describe},
    .tiles = tiles,
    .warps = warps,
    .order = TG_ORDER_SKINNY,
};
