/* What the tests' Vulkan layers share: their dealings with the loader. A layer serves one instance
 * and one device at a time. */
#ifndef TG_TESTS_SUPPORT_LAYER_H
#define TG_TESTS_SUPPORT_LAYER_H

#include <stdbool.h>
#include <vulkan/vk_layer.h>

typedef struct layer_function {
    const char *name;
    PFN_vkVoidFunction function;
} layer_function;

/* The conditional makes the compiler check the signature. */
#define LAYER_FUNCTION(name, function)                                                             \
    {"vk" #name, (PFN_vkVoidFunction)(true ? (function) : (PFN_vk##name)NULL)}

/* Each layer defines this: the functions that it replaces, and then a row of zeros. */
extern const layer_function layer_functions[];

/* The functions of whatever lies beneath the layer. */
PFN_vkVoidFunction layer_next_for_instance(const char *name);
PFN_vkVoidFunction layer_next_for_device(VkDevice device, const char *name);
#define NEXT_FOR_INSTANCE(name) ((PFN_vk##name)layer_next_for_instance("vk" #name))
#define NEXT_FOR_DEVICE(device, name) ((PFN_vk##name)layer_next_for_device(device, "vk" #name))

/* The loader's link to the next layer, in the chain of a device's create-info. */
VkLayerDeviceCreateInfo *layer_device_link(const VkDeviceCreateInfo *info);

/* A layer that replaces vkCreateDevice passes the call on through this. */
VKAPI_ATTR VkResult VKAPI_CALL layer_create_device(VkPhysicalDevice physical_device,
                                                   const VkDeviceCreateInfo *info,
                                                   const VkAllocationCallbacks *allocator,
                                                   VkDevice *device);

#endif
