#include "vulkan/functions.h"

#include "base/arithmetic.h"

#include <string.h>

typedef struct entry {
    const char *name;
    size_t offset;
} entry;

#define ENTRY(name) {"vk" #name, offsetof(tg_vulkan_functions, name)},
static const entry instance_entries[] = {TG_VULKAN_INSTANCE_FUNCTIONS(ENTRY)};
static const entry optional_entries[] = {TG_VULKAN_OPTIONAL_FUNCTIONS(ENTRY)};
static const entry device_entries[] = {TG_VULKAN_DEVICE_FUNCTIONS(ENTRY)};
#undef ENTRY

static void keep(tg_vulkan_functions *vk, const entry *wanted, PFN_vkVoidFunction function,
                 const char **missing)
{
    memcpy((char *)vk + wanted->offset, (const void *)&function, sizeof function);
    *missing = function == NULL ? wanted->name : *missing;
}

static tg_status check_missing(const char *missing, tg_error *error)
{
    return missing ? TG_FAIL(error, TG_UNSUPPORTED, "Vulkan offers no %s; version 1.3 is needed",
                             missing)
                   : TG_OK;
}

tg_status tg_vulkan_load_instance(tg_vulkan_functions *vk, PFN_vkGetInstanceProcAddr get,
                                  VkInstance instance, tg_error *error)
{
    const char *missing = NULL;
    for (size_t i = 0; i < TG_COUNT_OF(instance_entries); i++) {
        keep(vk, &instance_entries[i], get(instance, instance_entries[i].name), &missing);
    }
    const char *ignored = NULL;
    for (size_t i = 0; i < TG_COUNT_OF(optional_entries); i++) {
        keep(vk, &optional_entries[i], get(instance, optional_entries[i].name), &ignored);
    }
    return check_missing(missing, error);
}

tg_status tg_vulkan_load_device(tg_vulkan_functions *vk, VkDevice device, tg_error *error)
{
    const char *missing = NULL;
    for (size_t i = 0; i < TG_COUNT_OF(device_entries); i++) {
        keep(vk, &device_entries[i], vk->GetDeviceProcAddr(device, device_entries[i].name),
             &missing);
    }
    return check_missing(missing, error);
}

void tg_vulkan_report(VkResult result, tg_status status, const char *function, tg_error *error)
{
    const char *cause =
        status == TG_NO_DEVICE ? "no Vulkan driver is installed" : tg_status_name(status);
    tg_error_set(error, &(tg_fault){.status = status, .driver_code = result},
                 "%s: %s returned VkResult %d", cause, function, result);
}

tg_status tg_vulkan_created(tg_status status, void *handle, size_t size)
{
    if (status != TG_OK) {
        memset(handle, 0, size);
    }
    return status;
}

void tg_vulkan_read_properties(const tg_vulkan_functions *vk, VkPhysicalDevice device, void *wanted)
{
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = wanted};
    vk->GetPhysicalDeviceProperties2(device, &head);
}
