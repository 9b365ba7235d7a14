/* A Vulkan layer that makes any driver's cooperative matrices wrong. */
#include "support/layer.h"
#include "support/spoiled_module.h"

static VKAPI_ATTR VkResult VKAPI_CALL create_module(VkDevice device,
                                                    const VkShaderModuleCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkShaderModule *module)
{
    return create_spoiled_module(NEXT_FOR_DEVICE(device, CreateShaderModule), device, info,
                                 allocator, module);
}

const layer_function layer_functions[] = {LAYER_FUNCTION(CreateShaderModule, create_module), {0}};
