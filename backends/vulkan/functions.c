#include "vulkan/functions.h"

/* Passes a function on, and notes its name if there is none. */
static PFN_vkVoidFunction required(PFN_vkVoidFunction function, const char *name,
                                   const char **missing)
{
    *missing = function == NULL ? name : *missing;
    return function;
}

/* These ask `get` for a function of `owner`, which is an instance or a device. */
#define LOAD(name) vk->name = (PFN_vk##name)required(get(owner, "vk" #name), "vk" #name, &missing);
#define LOAD_OPTIONAL(name) vk->name = (PFN_vk##name)get(owner, "vk" #name);

static tg_status check_missing(const char *missing, tg_error *error)
{
    return missing ? TG_FAIL(error, TG_UNSUPPORTED, "Vulkan offers no %s; version 1.3 is needed",
                             missing)
                   : TG_OK;
}

tg_status tg_vulkan_load_instance(tg_vulkan_functions *vk, PFN_vkGetInstanceProcAddr get,
                                  VkInstance owner, tg_error *error)
{
    const char *missing = NULL;
    TG_VULKAN_INSTANCE_FUNCTIONS(LOAD)
    TG_VULKAN_OPTIONAL_FUNCTIONS(LOAD_OPTIONAL)
    return check_missing(missing, error);
}

tg_status tg_vulkan_load_device(tg_vulkan_functions *vk, VkDevice owner, tg_error *error)
{
    const char *missing = NULL;
    const PFN_vkGetDeviceProcAddr get = vk->GetDeviceProcAddr;
    TG_VULKAN_DEVICE_FUNCTIONS(LOAD)
    return check_missing(missing, error);
}

void tg_vulkan_report(VkResult result, tg_status status, const char *function, tg_error *error)
{
    const char *cause =
        status == TG_NO_DEVICE ? "no Vulkan driver is installed" : tg_status_name(status);
    tg_error_set(error, &(tg_fault){.status = status, .driver_code = result},
                 "%s: %s returned VkResult %d", cause, function, result);
}

void tg_vulkan_read_properties(const tg_vulkan_functions *vk, VkPhysicalDevice device, void *wanted)
{
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = wanted};
    vk->GetPhysicalDeviceProperties2(device, &head);
}
