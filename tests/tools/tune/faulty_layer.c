/* A Vulkan layer that makes any driver's cooperative matrices wrong: a multiply-add gives back its
 * accumulator. It serves one instance and one device at a time. */
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

enum { HEADER_WORDS = 5, OP_NOP = 0, OP_COPY_OBJECT = 83, OP_MATRIX_MULTIPLY_ADD = 4459 };

static VkInstance the_instance;
static PFN_vkGetInstanceProcAddr next_instance_function;
static PFN_vkGetDeviceProcAddr next_device_function;

static void spoil(uint32_t *words, size_t count)
{
    for (size_t at = HEADER_WORDS; at < count; at += words[at] >> 16) {
        if ((words[at] & 0xFFFF) == OP_MATRIX_MULTIPLY_ADD) { /* Type, result, A, B, C and flags. */
            const size_t length = words[at] >> 16;
            words[at] = (4 << 16) | OP_COPY_OBJECT;
            words[at + 3] = words[at + 5];
            for (size_t i = 4; i < length; i++) {
                words[at + i] = (1 << 16) | OP_NOP;
            }
        }
    }
}

static VKAPI_ATTR VkResult VKAPI_CALL create_module(VkDevice device,
                                                    const VkShaderModuleCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkShaderModule *module)
{
    uint32_t *words = malloc(info->codeSize);
    if (words == NULL) {
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    spoil(memcpy(words, info->pCode, info->codeSize), info->codeSize / sizeof *words);
    VkShaderModuleCreateInfo spoilt = *info;
    spoilt.pCode = words;
    const VkResult result = ((PFN_vkCreateShaderModule)next_device_function(
        device, "vkCreateShaderModule"))(device, &spoilt, allocator, module);
    free(words);
    return result;
}

/* The loader's structs for instances and for devices start alike. */
static void *find_link(const void *chain, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *link = chain;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO) {
        link = link->pNext;
    }
    return (void *)link;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    const VkResult result =
        ((PFN_vkCreateInstance)next_instance_function(NULL, "vkCreateInstance"))(info, allocator,
                                                                                 instance);
    the_instance = *instance;
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical_device,
                                                    const VkDeviceCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkDevice *device)
{
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return ((PFN_vkCreateDevice)next_instance_function(the_instance, "vkCreateDevice"))(
        physical_device, info, allocator, device);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
        return (PFN_vkVoidFunction)device_function;
    }
    return strcmp(name, "vkCreateShaderModule") == 0 ? (PFN_vkVoidFunction)create_module
                                                     : next_device_function(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance,
                                                                  const char *name)
{
    if (strcmp(name, "vkCreateInstance") == 0) {
        return (PFN_vkVoidFunction)create_instance;
    }
    if (strcmp(name, "vkCreateDevice") == 0) {
        return (PFN_vkVoidFunction)create_device;
    }
    return next_instance_function != NULL ? next_instance_function(instance, name) : NULL;
}

__attribute__((visibility("default"))) VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = instance_function;
    pVersionStruct->pfnGetDeviceProcAddr = device_function;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
