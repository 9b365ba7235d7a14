/* A fault to put into a Vulkan driver: cooperative matrices that compute nothing. */
#ifndef TG_TESTS_SUPPORT_SPOILED_MODULE_H
#define TG_TESTS_SUPPORT_SPOILED_MODULE_H

#include <vulkan/vulkan_core.h>

/* Calls `create` with a copy of the module in which each multiply-add gives its accumulator. */
VkResult create_spoiled_module(PFN_vkCreateShaderModule create, VkDevice device,
                               const VkShaderModuleCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkShaderModule *module);

#endif
