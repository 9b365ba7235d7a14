/* The network on the GPU: one plan, one dispatch, and one row for each pixel that needs light. */
#ifndef RENDERER_LIGHTING_H
#define RENDERER_LIGHTING_H

#include "gpu.h"
#include "network.h"

typedef struct lighting_pass {
    tg_plan *plan;
    gpu_arena arena;
    gpu_slice parameters; /* f16. */
} lighting_pass;

lighting_pass lighting_create(const gpu_context *gpu, const uint16_t *parameters,
                              int64_t min_pixels, int64_t max_pixels);
void lighting_destroy(const gpu_context *gpu, const lighting_pass *lighting);

/* Turns features into light. Both have room for a row for each pixel, and `row_range` is two
 * integers on the device that say which rows are in use. */
void lighting_record(const lighting_pass *lighting, VkCommandBuffer commands, int64_t pixels,
                     tg_span row_range, tg_span features, tg_span light);

#endif
