/* Our features, in chains of Vulkan structs. Most have two homes there: a standalone struct, and
 * the aggregate of the Vulkan version that took them in. One chain may not hold both. */
#ifndef TG_VULKAN_FEATURES_H
#define TG_VULKAN_FEATURES_H

#include "planner/profile.h"
#include "vulkan/functions.h"

/* It is newer than the oldest headers that we build with. */
#ifndef VK_VALVE_shader_mixed_float_dot_product
#define VK_VALVE_SHADER_MIXED_FLOAT_DOT_PRODUCT_EXTENSION_NAME                                     \
    "VK_VALVE_shader_mixed_float_dot_product"
#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MIXED_FLOAT_DOT_PRODUCT_FEATURES_VALVE            \
    ((VkStructureType)1000673000)
typedef struct VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE {
    VkStructureType sType;
    void *pNext;
    VkBool32 shaderMixedFloatDotProductFloat16AccFloat32;
    VkBool32 shaderMixedFloatDotProductFloat16AccFloat16;
    VkBool32 shaderMixedFloatDotProductBFloat16Acc;
    VkBool32 shaderMixedFloatDotProductFloat8AccFloat32;
} VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE;
#endif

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
    VkPhysicalDevicePipelineCreationCacheControlFeatures cache_control;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bf16;
    VkPhysicalDeviceShaderFloat8FeaturesEXT fp8;
    VkPhysicalDeviceCooperativeMatrixFeaturesNV nv_matrices;
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrices2;
    VkPhysicalDeviceShaderMixedFloatDotProductFeaturesVALVE float_dots;
} tg_feature_structs;

enum {
    TG_REQUIRED_FEATURES =
        TG_FEATURE_BIT(TG_FEATURE_DEVICE_ADDRESS) | TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4)
};

/* The features that are on in a pNext chain. */
tg_features tg_features_in_chain(const void *chain);

/* Switches features on, in place where the chain has a home for them, and otherwise in structs from
 * `spare`, which starts as zero. Returns the chain's new head. */
void *tg_features_enable(void *chain, tg_features features, tg_feature_structs *spare);

/* The features that an extension brings. For NULL, those of Vulkan 1.3 itself. */
tg_features tg_extension_features(const char *extension);

/* Appends to `names` the extensions that the features need and that it lacks, which are fewer than
 * TG_FEATURE_COUNT. Returns the new count. */
uint32_t tg_extensions_add(tg_features features, const char **names, uint32_t count);

/* What a create-info enables. A feature counts only along with its extension. */
tg_features tg_features_enabled(const VkDeviceCreateInfo *create_info);

#endif
