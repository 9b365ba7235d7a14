#include "lighting.h"

lighting_pass lighting_create(const gpu_context *gpu, const uint16_t *parameters,
                              int64_t min_pixels, int64_t max_pixels)
{
    lighting_pass lighting;
    const uint64_t size = PARAMETER_COUNT * sizeof *parameters;
    lighting.arena = gpu_arena_create(gpu, ON_DEVICE, 1, &size, &lighting.parameters);
    gpu_upload(gpu, lighting.parameters, parameters);

    tg_problem problem = network_problem();
    problem.min_m = min_pixels; /* Every size of window, so that a resize needs no new plan. */
    problem.max_m = max_pixels;
    problem.group_count = 1; /* Only the device knows how many pixels the scene covers. */
    problem.input_alignment = TG_FAST_ALIGNMENT;
    lighting.plan = gpu_plan(gpu, &problem);
    return lighting;
}

void lighting_destroy(const gpu_context *gpu, const lighting_pass *lighting)
{
    tg_plan_destroy(lighting->plan);
    gpu_arena_destroy(gpu, lighting->arena);
}

void lighting_record(const lighting_pass *lighting, VkCommandBuffer commands, int64_t pixels,
                     tg_span row_range, tg_span features, tg_span light)
{
    const tg_span weights = gpu_part(lighting->parameters, sizeof(uint16_t), 0, WEIGHT_COUNT);
    tg_dispatch dispatch = tg_dispatch_of(pixels, features, weights, light);
    dispatch.bias = gpu_part(lighting->parameters, sizeof(uint16_t), WEIGHT_COUNT, BIAS_COUNT);
    dispatch.group_offsets = row_range;
    CHECK_TG(tg_vulkan_record(lighting->plan, commands, &dispatch, &error));
}
