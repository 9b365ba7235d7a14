/* A Vulkan layer that only pretends to build pipelines. Beneath the validation layer, it lets that
 * check each one without the driver compiling it. Nothing may be run with them. */
#include "support/layer.h"

#include <string.h>

static VKAPI_ATTR VkResult VKAPI_CALL create_pipelines(VkDevice device, VkPipelineCache cache,
                                                       uint32_t count,
                                                       const VkComputePipelineCreateInfo *infos,
                                                       const VkAllocationCallbacks *allocator,
                                                       VkPipeline *pipelines)
{
    (void)device, (void)cache, (void)infos, (void)allocator;
    static uint64_t last_handle;
    for (uint32_t i = 0; i < count; i++) {
        last_handle++;
        memcpy((void *)&pipelines[i], &last_handle, sizeof last_handle);
    }
    return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL destroy_pipeline(VkDevice device, VkPipeline pipeline,
                                                   const VkAllocationCallbacks *allocator)
{
    (void)device, (void)pipeline, (void)allocator;
}

const layer_function layer_functions[] = {LAYER_FUNCTION(CreateComputePipelines, create_pipelines),
                                          LAYER_FUNCTION(DestroyPipeline, destroy_pipeline),
                                          {0}};
