/* What the solvers of the TMA families share with the files that size and cost them. */
#ifndef TG_CUDA_SOLVERS_TMA_H
#define TG_CUDA_SOLVERS_TMA_H

#include "cuda/solvers/program.h"

#include <tilegemm/transfer.h>

/* A kernel's values. */
enum {
    TG_TMA_STAGES = TG_FIRST_FAMILY_VALUE,
    TG_TMA_SWAP,
    TG_TMA_CLUSTER_M,
    TG_TMA_CLUSTER_N,
    TG_TMA_PING_PONG,
    TG_TMA_STREAM_K
};

enum { TG_MOST_CLUSTER_BLOCKS = 8 };

static inline bool tg_tma_is_specialized(const tg_solver *solver)
{
    return solver == &tg_tma_specialized_solver.base;
}

static inline uint32_t tg_tma_multiplying_warps(const tg_solver *solver, tg_tma_shape shape)
{
    return TG_WARPGROUP_WARPS * (tg_tma_is_specialized(solver) ? tg_tma_consumers(shape) : 1);
}

/* ---- tma_images.c -------------------------------------------------------------------------- */

enum { TG_IMAGES_RANK = 4 }; /* The image, y, x and the channel. */

/* The load of one step. The images' address, sizes and strides are open, and so are the rows. */
tg_transfer tg_tma_patch_transfer(const tg_product *product);

/* Whether TMA can do that load. Declines if not. */
bool tg_tma_takes_images(tg_query *query);

/* ---- tma_memory.c -------------------------------------------------------------------------- */

/* As many as leave room to stage a whole tile of D, with one block on a unit or with two. */
uint32_t tg_tma_usual_stages(const tg_query *query, tg_tma_shape shape, uint32_t blocks_on_a_unit);

/* Whether a second such block fits a unit. */
bool tg_tma_leaves_room(const tg_query *query, tg_tma_shape shape, uint32_t shared_bytes);

/* The stages, and what staging fits beside them without keeping a second block out. */
uint32_t tg_tma_shared_bytes(const tg_query *query, tg_tma_shape shape, uint32_t stages);

/* The most parts of K that a cluster can add up in its stages; see kernels/sm90/parts.cuh. */
uint32_t tg_tma_on_chip_parts(const tg_query *query, tg_tma_shape shape, const tg_kernel *kernel);

/* ---- tma_cost.c ---------------------------------------------------------------------------- */

/* Sets what the planner needs to cost a kernel, which is otherwise complete. */
void tg_tma_set_costs(const tg_query *query, const tg_cuda_program *program, tg_kernel *kernel);

#endif
