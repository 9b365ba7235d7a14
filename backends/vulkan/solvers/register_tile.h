/* The host's side of shaders/register_tile.glsl, which portable and skinny share. */
#ifndef TG_VULKAN_SOLVERS_REGISTER_TILE_H
#define TG_VULKAN_SOLVERS_REGISTER_TILE_H

#include "vulkan/solvers/tiling.h"

/* The values that both families have: a thread's part of the tile. */
enum { TG_THREAD_M = TG_FIRST_FAMILY_VALUE, TG_THREAD_N, TG_REGISTER_TILE_VALUES };

static inline tg_arithmetic tg_arithmetic_of(const tg_solver *solver)
{
    return ((const tg_vulkan_solver *)solver)->arithmetic;
}

/* How a kernel's threads get their inputs, and share K. */
typedef struct tg_register_flow {
    uint32_t stages, slices;
    uint32_t subgroup_slices; /* 1, or the lanes of a subgroup that adds up its slices. */
} tg_register_flow;

/* A step takes whole words of 8-bit inputs, of weights and for dot products. */
uint32_t tg_least_step_k(const tg_solver *solver, const tg_product *product);

/* Declines a product that the solver's arithmetic, or the device, cannot take. */
bool tg_require_register_tile(tg_query *query, const char *shader);

/* Fills in the module and the constants. */
void tg_register_tile_describe(const char *shader, const tg_profile *profile,
                               const tg_product *product, const tg_kernel *kernel,
                               tg_register_flow flow, tg_program *program);

/* Lays the request over a preset's values. */
void tg_register_tile_apply(const tg_request *request, tg_kernel *kernel);

/* Declines a kernel that cannot run. Otherwise it fills in the rest of it, with its cost. */
bool tg_register_tile_check(tg_query *query, tg_register_flow flow, tg_kernel *kernel);

#endif
