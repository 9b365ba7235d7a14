/* Our features, in chains of Vulkan structs. Most have two homes there: a standalone struct, and
 * the aggregate of the Vulkan version that took them in. One chain may not hold both. */
#ifndef TG_VULKAN_FEATURES_H
#define TG_VULKAN_FEATURES_H

#include "planner/profile.h"
#include "vulkan/functions.h"

/* Room for the standalone struct of every feature. */
typedef struct tg_feature_structs {
    VkPhysicalDeviceBufferDeviceAddressFeatures device_address;
    VkPhysicalDeviceMaintenance4Features maintenance_4;
    VkPhysicalDevice16BitStorageFeatures storage_16;
    VkPhysicalDevice8BitStorageFeatures storage_8;
    VkPhysicalDeviceShaderFloat16Int8Features arithmetic;
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product;
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
} tg_feature_structs;

enum {
    TG_ALL_FEATURES = TG_FEATURE_BIT(TG_FEATURE_COUNT) - 1,
    TG_REQUIRED_FEATURES =
        TG_FEATURE_BIT(TG_FEATURE_DEVICE_ADDRESS) | TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4)
};

/* The features that are on in a pNext chain. */
tg_features tg_features_in_chain(const void *chain);

/* Switches features on, in place where the chain has a home for them, and otherwise in structs from
 * `spare`, which starts as zero. Returns the chain's new head. */
void *tg_features_enable(void *chain, tg_features features, tg_feature_structs *spare);

bool tg_enables_matrix_extension(const VkDeviceCreateInfo *create_info);

/* What a create-info enables. A feature counts only along with its extension. */
tg_features tg_features_enabled(const VkDeviceCreateInfo *create_info);

#endif
