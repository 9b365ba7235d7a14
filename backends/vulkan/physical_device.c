#include "vulkan/physical_device.h"

#include "base/arithmetic.h"
#include "vulkan/features.h"
#include "vulkan/matrices.h"
#include "vulkan/quirks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* 0 unless the extension is one that tells. */
static uint32_t read_compute_units(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                   const char *extension)
{
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
    if (strcmp(extension, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME) == 0) {
        tg_vulkan_read_properties(vk, device, &nvidia);
    } else if (strcmp(extension, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME) == 0) {
        tg_vulkan_read_properties(vk, device, &amd);
    } else if (strcmp(extension, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME) == 0) {
        tg_vulkan_read_properties(vk, device, &arm);
    }
    return nvidia.shaderSMCount + amd.activeComputeUnitCount + arm.shaderCoreCount;
}

/* Gives the profile its compute units, and the features that the device can be asked about. */
static tg_status read_extensions(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                 tg_profile *profile, tg_error *error)
{
    uint32_t count = 0;
    TG_TRY(TG_VK(vk, error, EnumerateDeviceExtensionProperties, device, NULL, &count, NULL));
    VkExtensionProperties *list = calloc(count + 1, sizeof *list);
    if (list == NULL) {
        return TG_FAIL_MEMORY(error, "the device's extensions");
    }
    const tg_status status =
        TG_VK(vk, error, EnumerateDeviceExtensionProperties, device, NULL, &count, list);
    profile->features = tg_extension_features(NULL);
    for (uint32_t i = 0; i < count && status == TG_OK; i++) {
        const char *name = list[i].extensionName;
        profile->features |= tg_extension_features(name);
        profile->is_portability_subset |= strcmp(name, TG_PORTABILITY_SUBSET) == 0;
        const uint32_t units = read_compute_units(vk, device, name);
        profile->compute_units = TG_MAX(profile->compute_units, units);
    }
    free(list);
    return status;
}

static tg_features read_features(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                 tg_features asked)
{
    tg_feature_structs structs = {0};
    VkPhysicalDeviceFeatures2 head = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
        .pNext = tg_features_enable(NULL, asked, &structs),
    };
    vk->GetPhysicalDeviceFeatures2(device, &head); /* Overwrites every flag in the chain. */
    return tg_features_in_chain(head.pNext);
}

tg_device_kind tg_vulkan_read_kind(const tg_vulkan_functions *vk, VkPhysicalDevice device)
{
    VkPhysicalDeviceProperties properties;
    vk->GetPhysicalDeviceProperties(device, &properties);
    switch (properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return TG_KIND_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return TG_KIND_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return TG_KIND_CPU;
    default: return TG_KIND_OTHER;
    }
}

/* The largest heap that buffers may come from. */
static uint64_t read_memory_bytes(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                  const tg_profile *profile)
{
    VkPhysicalDeviceMemoryProperties memory;
    vk->GetPhysicalDeviceMemoryProperties(device, &memory);
    uint64_t largest = 0;
    for (uint32_t i = 0; i < memory.memoryHeapCount; i++) {
        if ((memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) ||
            tg_shares_host_memory(profile)) {
            largest = TG_MAX(largest, memory.memoryHeaps[i].size);
        }
    }
    return largest;
}

static tg_status read_core(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                           tg_profile *profile, tg_error *error)
{
    VkPhysicalDeviceProperties v10;
    vk->GetPhysicalDeviceProperties(device, &v10);
    snprintf(profile->name, sizeof profile->name, "%s", v10.deviceName);
    if (v10.apiVersion < VK_API_VERSION_1_3) {
        return TG_FAIL(error, TG_UNSUPPORTED, "the driver has Vulkan %u.%u, and 1.3 is needed",
                       VK_API_VERSION_MAJOR(v10.apiVersion), VK_API_VERSION_MINOR(v10.apiVersion));
    }
    VkPhysicalDeviceVulkan13Properties v13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    /* NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in. */
    VkPhysicalDeviceVulkan12Properties v12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, .pNext = &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &v12};
    tg_vulkan_read_properties(vk, device, &v11);

    snprintf(profile->driver, sizeof profile->driver, "%s %s", v12.driverName, v12.driverInfo);
    profile->kind = tg_vulkan_read_kind(vk, device);
    profile->vendor_id = v10.vendorID;
    profile->device_id = v10.deviceID;
    profile->subgroup_size = v11.subgroupSize;
    profile->min_subgroup_size = v13.minSubgroupSize;
    profile->max_subgroup_size = v13.maxSubgroupSize;
    profile->can_require_subgroup_size =
        v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    profile->lacks_subgroup_sums =
        !(v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
    profile->max_subgroups = v13.maxComputeWorkgroupSubgroups;
    profile->max_threads =
        TG_MIN(v10.limits.maxComputeWorkGroupInvocations, v10.limits.maxComputeWorkGroupSize[0]);
    profile->shared_bytes = v10.limits.maxComputeSharedMemorySize;
    profile->push_constant_bytes = v10.limits.maxPushConstantsSize;
    profile->memory_bytes = read_memory_bytes(vk, device, profile);
    profile->max_allocation_bytes =
        TG_MIN(TG_MIN(v11.maxMemoryAllocationSize, v13.maxBufferSize), profile->memory_bytes);
    return tg_apply_quirks(profile, v12.driverID, v10.apiVersion, error);
}

tg_status tg_vulkan_read_profile(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                 tg_profile *profile, tg_error *error)
{
    *profile = (tg_profile){.backend = TG_BACKEND_VULKAN, .origin = "read from the driver"};
    TG_TRY(read_core(vk, device, profile, error));
    TG_TRY(read_extensions(vk, device, profile, error));
    tg_assume_rates(profile);

    profile->features = read_features(vk, device, profile->features);
    const tg_features missing = TG_REQUIRED_FEATURES & ~profile->features;
    if (missing != 0) {
        return TG_FAIL(error, TG_UNSUPPORTED, "the device lacks the Vulkan feature %s",
                       tg_first_feature_name(missing));
    }
    return tg_vulkan_read_matrices(vk, device, profile, error);
}
