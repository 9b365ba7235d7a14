#include "lighting.h"

#include <stdlib.h>

lighting_pass lighting_create(const gpu_context *gpu, const char *weights_path, int64_t min_pixels,
                              int64_t max_pixels)
{
    lighting_pass lighting;
    uint16_t *parameters = network_load(weights_path);
    const uint64_t size = PARAMETER_COUNT * sizeof *parameters;
    lighting.arena = gpu_arena_create(gpu, ON_DEVICE, 1, &size, &lighting.parameters);
    gpu_upload(gpu, lighting.parameters, parameters);
    free(parameters);

    for (size_t i = 0; i < LAYER_COUNT; i++) {
        const network_layer layer = network_layer_at(i);
        tg_problem problem =
            tg_problem_of(TG_TYPE_F16, (int64_t)layer.outputs, (int64_t)layer.inputs);
        problem.min_m = min_pixels; /* Every size of window, so that a resize needs no new plan. */
        problem.max_m = max_pixels;
        problem.b_layout = TG_COLUMN_MAJOR;
        problem.d_type = problem.bias_type = TG_TYPE_F16;
        problem.activation = layer.activation;
        problem.input_alignment = TG_FAST_ALIGNMENT;
        lighting.plans[i] = gpu_plan(gpu, &problem);
    }
    return lighting;
}

void lighting_destroy(const gpu_context *gpu, const lighting_pass *lighting)
{
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        tg_plan_destroy(lighting->plans[i]);
    }
    gpu_arena_destroy(gpu, lighting->arena);
}

/* Where one of a layer's operands lies among the parameters. */
static tg_span parameters_at(const lighting_pass *lighting, size_t layer, tg_operand operand,
                             int64_t pixels, size_t first)
{
    return (tg_span){lighting->parameters.span.address + (first * sizeof(uint16_t)),
                     tg_plan_operand_size(lighting->plans[layer], operand, pixels, 1)};
}

void lighting_record(const lighting_pass *lighting, VkCommandBuffer commands, int64_t pixels,
                     const tg_span values[LAYER_COUNT + 1])
{
    /* To synchronisation, a product is one more compute shader. */
    const VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT;
    gpu_barrier(commands, compute, compute);
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        const network_layer layer = network_layer_at(i);
        const tg_span weights = parameters_at(lighting, i, TG_OPERAND_B, pixels, layer.weights);
        tg_dispatch dispatch = tg_dispatch_of(pixels, values[i], weights, values[i + 1]);
        dispatch.bias = parameters_at(lighting, i, TG_OPERAND_BIAS, pixels, layer.biases);
        CHECK_TG(tg_vulkan_record(lighting->plans[i], commands, &dispatch, &error));
        gpu_barrier(commands, compute, compute);
    }
}
