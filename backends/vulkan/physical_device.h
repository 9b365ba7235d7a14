/* Reading a physical device into a profile. */
#ifndef TG_VULKAN_PHYSICAL_DEVICE_H
#define TG_VULKAN_PHYSICAL_DEVICE_H

#include "planner/profile.h"
#include "vulkan/functions.h"

/* Vulkan's headers name it only among their provisional extensions. */
#define TG_PORTABILITY_SUBSET "VK_KHR_portability_subset"

/* The profile has every feature that the device supports. TG_UNSUPPORTED says why the device cannot
 * be used; the profile then still has its name. */
tg_status tg_vulkan_read_profile(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                 tg_profile *profile, tg_error *error);

tg_device_kind tg_vulkan_read_kind(const tg_vulkan_functions *vk, VkPhysicalDevice device);

/* An APU's device-local heap is only a small part of the host's memory that was set aside, and the
 * rest serves as well. For a discrete GPU the host's memory is many times slower than its own. */
static inline bool tg_shares_host_memory(const tg_profile *profile)
{
    return profile->kind != TG_KIND_DISCRETE;
}

#endif
