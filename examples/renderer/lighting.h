/* The network on the GPU: one Tilegemm plan for each layer, and one row for each pixel. */
#ifndef RENDERER_LIGHTING_H
#define RENDERER_LIGHTING_H

#include "gpu.h"
#include "network.h"

typedef struct lighting_pass {
    tg_plan *plans[LAYER_COUNT];
    gpu_arena arena;
    gpu_slice parameters;
} lighting_pass;

lighting_pass lighting_create(const gpu_context *gpu, const char *weights_path, int64_t min_pixels,
                              int64_t max_pixels);
void lighting_destroy(const gpu_context *gpu, const lighting_pass *lighting);

/* Layer i reads values[i] and writes values[i + 1]. Compute shaders may write the first before
 * this, and read the last after it, with no barrier of their own. */
void lighting_record(const lighting_pass *lighting, VkCommandBuffer commands, int64_t pixels,
                     const tg_span values[LAYER_COUNT + 1]);

#endif
