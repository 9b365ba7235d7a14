/* A Vulkan layer that gives lavapipe, which keeps nothing in a pipeline cache, one that remembers
 * which pipelines were built. It serves one cache at a time, and prints "compiled" on stderr for
 * each pipeline that the cache lacks. */
#include "support/layer.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PIPELINES = 64 };

static struct {
    VkPipelineCacheHeaderVersionOne header;
    uint64_t keys[MOST_PIPELINES];
} contents;
static size_t key_count;

static VKAPI_ATTR VkResult VKAPI_CALL create_cache(VkDevice device,
                                                   const VkPipelineCacheCreateInfo *info,
                                                   const VkAllocationCallbacks *allocator,
                                                   VkPipelineCache *cache)
{
    key_count = 0;
    if (info->initialDataSize > 0) {
        memcpy(&contents, info->pInitialData, info->initialDataSize);
        key_count = (info->initialDataSize - sizeof contents.header) / sizeof *contents.keys;
    }
    const VkPipelineCacheCreateInfo empty = {.sType = info->sType};
    return NEXT_FOR_DEVICE(device, CreatePipelineCache)(device, &empty, allocator, cache);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_data(VkDevice device, VkPipelineCache cache, size_t *size,
                                               void *data)
{
    (void)device, (void)cache;
    *size = sizeof contents.header + (key_count * sizeof *contents.keys);
    if (data != NULL) {
        memcpy(data, &contents, *size);
    }
    return VK_SUCCESS;
}

/* The library makes a module for each pipeline, just before it, and on the same thread. */
static _Thread_local uint64_t key;

static VKAPI_ATTR VkResult VKAPI_CALL create_module(VkDevice device,
                                                    const VkShaderModuleCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkShaderModule *module)
{
    key = 0;
    for (size_t i = 0; i < info->codeSize / sizeof *info->pCode; i++) {
        key = (key * 1000003) + info->pCode[i];
    }
    return NEXT_FOR_DEVICE(device, CreateShaderModule)(device, info, allocator, module);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_pipeline(VkDevice device, VkPipelineCache cache,
                                                      uint32_t count,
                                                      const VkComputePipelineCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkPipeline *pipeline)
{
    size_t place = 0;
    while (place < key_count && contents.keys[place] != key) {
        place++;
    }
    if (cache == VK_NULL_HANDLE || place == key_count) {
        if (info->flags & VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT) {
            *pipeline = VK_NULL_HANDLE;
            return VK_PIPELINE_COMPILE_REQUIRED;
        }
        fputs("compiled\n", stderr);
        if (cache != VK_NULL_HANDLE && key_count < MOST_PIPELINES) {
            contents.keys[key_count++] = key;
        }
    }
    VkComputePipelineCreateInfo allowed = *info;
    allowed.flags = 0;
    return NEXT_FOR_DEVICE(device, CreateComputePipelines)(device, cache, count, &allowed,
                                                           allocator, pipeline);
}

const layer_function layer_functions[] = {LAYER_FUNCTION(CreatePipelineCache, create_cache),
                                          LAYER_FUNCTION(GetPipelineCacheData, get_data),
                                          LAYER_FUNCTION(CreateShaderModule, create_module),
                                          LAYER_FUNCTION(CreateComputePipelines, create_pipeline),
                                          {0}};
