/* Devices that the library finds, creates and owns. */
#include "api/roster.h"
#include "base/arithmetic.h"
#include "vulkan/device.h"
#include "vulkan/features.h"
#include "vulkan/physical_device.h"

#include <stdlib.h>

enum { MAX_DEVICES = 64, MAX_QUEUE_FAMILIES = 32 };

static const char *const loader_names[] = {TG_VULKAN_LOADER_NAMES};

/* Gives `host` a loader, an instance and the instance's functions. */
static tg_status start_instance(tg_vulkan_device *host, tg_error *error)
{
    const char *loader_name = NULL;
    const char *reason = "";
    for (size_t i = 0; i < TG_COUNT_OF(loader_names) && host->loader == NULL; i++) {
        loader_name = loader_names[i];
        host->loader = tg_library_open(loader_name, &reason);
    }
    if (host->loader == NULL) {
        return TG_FAIL(error, TG_NO_DEVICE, "the Vulkan loader cannot be opened: %s", reason);
    }
    const PFN_vkGetInstanceProcAddr get =
        (PFN_vkGetInstanceProcAddr)tg_library_function(host->loader, "vkGetInstanceProcAddr");
    const PFN_vkCreateInstance create =
        get ? (PFN_vkCreateInstance)get(NULL, "vkCreateInstance") : NULL;
    if (create == NULL) {
        return TG_FAIL(error, TG_NO_DEVICE, "%s is not a Vulkan loader", loader_name);
    }
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pEngineName = "Tilegemm",
        .engineVersion =
            VK_MAKE_API_VERSION(0, TG_VERSION_MAJOR, TG_VERSION_MINOR, TG_VERSION_PATCH),
        .apiVersion = VK_API_VERSION_1_3,
    };
    /* Without this a loader hides drivers such as MoltenVK. One that lacks it hides none. */
    const char *const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR,
                                 .pApplicationInfo = &application,
                                 .enabledExtensionCount = 1,
                                 .ppEnabledExtensionNames = &portability};
    VkInstance instance = NULL;
    VkResult result = create(&info, NULL, &instance);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT) {
        info.flags = 0;
        info.enabledExtensionCount = 0;
        result = create(&info, NULL, &instance);
    }
    TG_TRY(tg_vulkan_check(result, "vkCreateInstance", error));
    host->instance = instance;
    return tg_vulkan_load_instance(&host->vk, get, host->instance, error);
}

static void stop_instance(const tg_vulkan_device *host)
{
    if (host->instance != NULL && host->vk.DestroyInstance != NULL) {
        host->vk.DestroyInstance(host->instance, NULL);
    }
    tg_library_close(host->loader);
}

/* A family that computes. A clock counts most, and then having no graphics: work on the graphics
 * queue holds up the desktop, and meets its strictest watchdog. */
static bool find_queue_family(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                              uint32_t *family, uint32_t *timestamp_bits)
{
    enum { COMPUTES = 1, LACKS_GRAPHICS = 2, HAS_CLOCK = 4 };
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(device, &count, families);
    uint32_t best = 0;
    for (uint32_t i = 0; i < count; i++) {
        const VkQueueFlags flags = families[i].queueFlags;
        const uint32_t merit = COMPUTES | (flags & VK_QUEUE_GRAPHICS_BIT ? 0 : LACKS_GRAPHICS) |
                               (families[i].timestampValidBits > 0 ? HAS_CLOCK : 0);
        if ((flags & VK_QUEUE_COMPUTE_BIT) && merit > best) {
            best = merit;
            *family = i;
            *timestamp_bits = families[i].timestampValidBits;
        }
    }
    return best != 0;
}

typedef struct vulkan_roster {
    tg_roster base;
    const tg_vulkan_functions *vk;
    VkPhysicalDevice devices[MAX_DEVICES];
} vulkan_roster;

static tg_status read_device(const tg_roster *roster, uint32_t index, tg_profile *profile,
                             tg_error *error)
{
    const vulkan_roster *ours = (const vulkan_roster *)roster;
    TG_TRY(tg_vulkan_read_profile(ours->vk, ours->devices[index], profile, error));
    return find_queue_family(ours->vk, ours->devices[index], &(uint32_t){0}, &(uint32_t){0})
               ? TG_OK
               : TG_FAIL(error, TG_UNSUPPORTED, "the device has no compute queue");
}

static tg_device_kind read_kind(const tg_roster *roster, uint32_t index)
{
    const vulkan_roster *ours = (const vulkan_roster *)roster;
    return tg_vulkan_read_kind(ours->vk, ours->devices[index]);
}

/* Starts an instance in `host`. */
static tg_status find_devices(tg_vulkan_device *host, vulkan_roster *roster, tg_error *error)
{
    TG_TRY(start_instance(host, error));
    *roster =
        (vulkan_roster){{TG_BACKEND_VULKAN, MAX_DEVICES, read_device, read_kind}, .vk = &host->vk};
    const VkResult result =
        host->vk.EnumeratePhysicalDevices(host->instance, &roster->base.count, roster->devices);
    /* The loader gives that error when no driver finds its hardware. */
    if (result == VK_ERROR_INITIALIZATION_FAILED ||
        (result == VK_SUCCESS && roster->base.count == 0)) {
        return TG_FAIL(error, TG_NO_DEVICE, "no Vulkan driver has found a device");
    }
    return tg_vulkan_check(result, "vkEnumeratePhysicalDevices", error);
}

tg_status tg_vulkan_list(tg_device_visitor *visit, void *context, tg_error *error)
{
    tg_vulkan_device host = {0};
    vulkan_roster roster;
    tg_status status = find_devices(&host, &roster, error);
    if (status == TG_OK) {
        status = tg_roster_visit(&roster.base, visit, context, error);
    }
    stop_instance(&host);
    return status;
}

tg_status tg_vulkan_open(tg_device *base, int64_t index, tg_error *error)
{
    tg_vulkan_device *device = (tg_vulkan_device *)base;
    vulkan_roster roster;
    uint32_t chosen = 0;
    TG_TRY(find_devices(device, &roster, error));
    TG_TRY(tg_roster_choose(&roster.base, index, &chosen, &base->profile, error));
    device->physical_device = roster.devices[chosen];
    uint32_t family = 0;
    uint32_t timestamp_bits = 0;
    find_queue_family(&device->vk, device->physical_device, &family, &timestamp_bits);

    const tg_features features = base->profile.features;
    tg_feature_structs structs = {0};
    /* A device that lists the subset demands it. All that it leaves out is for graphics or events.
     */
    const char *extensions[1 + TG_FEATURE_COUNT] = {TG_PORTABILITY_SUBSET};
    const uint32_t demanded = base->profile.is_portability_subset;
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = tg_features_enable(NULL, features, &structs),
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos =
            &(VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = family,
                                       .queueCount = 1,
                                       .pQueuePriorities = &(float){1}},
        .enabledExtensionCount = tg_extensions_add(features, extensions, demanded),
        .ppEnabledExtensionNames = extensions,
    };
    TG_TRY(TG_VK_CREATE(&device->vk, error, CreateDevice, &device->handle, device->physical_device,
                        &info, NULL));
    TG_TRY(tg_vulkan_load_device(&device->vk, device->handle, error));
    TG_TRY(tg_vulkan_pipelines_start(device, error));
    TG_TRY(tg_vulkan_load_cache(base, NULL, 0, error));
    return tg_vulkan_queue_start(device, family, timestamp_bits, error);
}

void tg_vulkan_destroy(tg_device *device)
{
    tg_vulkan_device *ours = (tg_vulkan_device *)device;
    tg_vulkan_queue_destroy(ours);
    tg_vulkan_pipelines_destroy(ours);
    if (!device->imported) {
        if (ours->pipeline_cache != VK_NULL_HANDLE) {
            ours->vk.DestroyPipelineCache(ours->handle, ours->pipeline_cache, NULL);
        }
        if (ours->handle != NULL && ours->vk.DestroyDevice != NULL) {
            ours->vk.DestroyDevice(ours->handle, NULL);
        }
        stop_instance(ours);
    }
    free(ours);
}
