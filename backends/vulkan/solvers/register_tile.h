/* The host's side of shaders/register_tile.glsl, which portable and skinny share. */
#ifndef TG_VULKAN_SOLVERS_REGISTER_TILE_H
#define TG_VULKAN_SOLVERS_REGISTER_TILE_H

#include "vulkan/solvers/tiling.h"

/* The values that both families have: a thread's part of the tile. */
enum { TG_THREAD_M = TG_FIRST_FAMILY_VALUE, TG_THREAD_N, TG_REGISTER_TILE_VALUES };

/* A step takes whole words of 8-bit inputs and of weights. */
static inline uint32_t tg_least_step_k(const tg_product *product)
{
    return tg_type_bytes(product->b.type) <= 1 ? TG_WORD_BITS / tg_type_bits(product->b.type) : 1;
}

const tg_embedded_file *tg_register_tile_module(const char *shader, const tg_product *product);

void tg_register_tile_constants(const tg_profile *profile, const tg_product *product,
                                const tg_kernel *kernel, uint32_t stages, uint32_t slices,
                                uint32_t *constants);

/* Lays the request over a preset's values, and offers that kernel with its cost, or declines it. */
void tg_register_tile_offer(tg_query *query, tg_kernel kernel, uint32_t stages, uint32_t slices);

#endif
