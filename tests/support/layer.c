#include "support/layer.h"

#include <string.h>

static VkInstance the_instance;
static PFN_vkGetInstanceProcAddr next_instance_function;
static PFN_vkGetDeviceProcAddr next_device_function;

PFN_vkVoidFunction layer_next_for_instance(const char *name)
{
    return next_instance_function(the_instance, name);
}

PFN_vkVoidFunction layer_next_for_device(VkDevice device, const char *name)
{
    return next_device_function(device, name);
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

VkLayerDeviceCreateInfo *layer_device_link(const VkDeviceCreateInfo *info)
{
    return find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    the_instance = NULL;
    const VkResult result = NEXT_FOR_INSTANCE(CreateInstance)(info, allocator, instance);
    the_instance = *instance;
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL layer_create_device(VkPhysicalDevice physical_device,
                                                   const VkDeviceCreateInfo *info,
                                                   const VkAllocationCallbacks *allocator,
                                                   VkDevice *device)
{
    VkLayerDeviceCreateInfo *link = layer_device_link(info);
    next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return NEXT_FOR_INSTANCE(CreateDevice)(physical_device, info, allocator, device);
}

static PFN_vkVoidFunction find_function(const layer_function *row, const char *name)
{
    while (row->name != NULL && strcmp(row->name, name) != 0) {
        row++;
    }
    return row->function;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance,
                                                                  const char *name);
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name);

static PFN_vkVoidFunction own_function(const char *name)
{
    static const layer_function shared[] = {LAYER_FUNCTION(CreateDevice, layer_create_device),
                                            LAYER_FUNCTION(CreateInstance, create_instance),
                                            LAYER_FUNCTION(GetDeviceProcAddr, device_function),
                                            LAYER_FUNCTION(GetInstanceProcAddr, instance_function),
                                            {0}};
    const PFN_vkVoidFunction replaced = find_function(layer_functions, name);
    return replaced ? replaced : find_function(shared, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance,
                                                                  const char *name)
{
    const PFN_vkVoidFunction own = own_function(name);
    return own || next_instance_function == NULL ? own : next_instance_function(instance, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name)
{
    const PFN_vkVoidFunction own = own_function(name);
    return own ? own : next_device_function(device, name);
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
