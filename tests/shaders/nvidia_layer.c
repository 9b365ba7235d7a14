/* A Vulkan layer that gives any device NVIDIA's matrix extensions and limits. Placed beneath the
 * validation layer, it lets that check pipelines that no driver here could build. It needs the
 * hollow layer beneath it. */
#include "support/layer.h"

#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define IS(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define F16 VK_COMPONENT_TYPE_FLOAT16_KHR
#define F32 VK_COMPONENT_TYPE_FLOAT32_KHR

enum { LANES = 32, SHARED_BYTES = 49152, MAX_EXTENSIONS = 1024 };

/* ---- What the device reports --------------------------------------------------------------- */

static const struct product {
    uint32_t k;
    VkComponentTypeKHR input, sum;
} products[] = {{16, F16, F16},
                {16, F16, F32},
                {32, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR},
                {32, VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_UINT32_KHR},
                {16, VK_COMPONENT_TYPE_BFLOAT16_KHR, F32},
                {32, VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT, F32},
                {32, VK_COMPONENT_TYPE_FLOAT8_E5M2_EXT, F32}};

/* Returns how many entries to fill in. Every caller here makes room for them all. */
static uint32_t answer_count(uint32_t *count, const void *list, size_t available)
{
    *count = (uint32_t)available;
    return list ? *count : 0;
}

static VKAPI_ATTR VkResult VKAPI_CALL khr_shapes(VkPhysicalDevice device, uint32_t *count,
                                                 VkCooperativeMatrixPropertiesKHR *list)
{
    (void)device;
    for (uint32_t i = answer_count(count, list, COUNT_OF(products)); i-- > 0;) {
        const struct product x = products[i];
        list[i] = (VkCooperativeMatrixPropertiesKHR){
            list[i].sType,        NULL, 16, 16, x.k, x.input, x.input, x.sum, x.sum, VK_FALSE,
            VK_SCOPE_SUBGROUP_KHR};
    }
    return VK_SUCCESS;
}

/* Narrower than KHR's, so that one list cannot pass for the other. */
static VKAPI_ATTR VkResult VKAPI_CALL nv_shapes(VkPhysicalDevice device, uint32_t *count,
                                                VkCooperativeMatrixPropertiesNV *list)
{
    (void)device;
    if (answer_count(count, list, 1) > 0) {
        *list = (VkCooperativeMatrixPropertiesNV){
            list->sType, NULL, 16, 8, 16, F16, F16, F32, F32, VK_SCOPE_SUBGROUP_KHR};
    }
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL
granules(VkPhysicalDevice device, uint32_t *count,
         VkCooperativeMatrixFlexibleDimensionsPropertiesNV *list)
{
    (void)device;
    for (uint32_t i = answer_count(count, list, 2 * COUNT_OF(products)); i-- > 0;) {
        const struct product x = products[i / 2];
        const uint32_t width = 1 + (i % 2);
        list[i] = (VkCooperativeMatrixFlexibleDimensionsPropertiesNV){list[i].sType,
                                                                      NULL,
                                                                      32,
                                                                      16 * width,
                                                                      x.k,
                                                                      x.input,
                                                                      x.input,
                                                                      x.sum,
                                                                      x.sum,
                                                                      VK_FALSE,
                                                                      VK_SCOPE_WORKGROUP_KHR,
                                                                      128 * width};
    }
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL extensions(VkPhysicalDevice device, const char *layer,
                                                 uint32_t *count, VkExtensionProperties *list)
{
    static const VkExtensionProperties added[] = {{VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, 1},
                                                  {VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, 1},
                                                  {VK_EXT_SHADER_FLOAT8_EXTENSION_NAME, 1},
                                                  {VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME, 1},
                                                  {VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME, 1}};
    static VkExtensionProperties all[MAX_EXTENSIONS + COUNT_OF(added)];
    uint32_t own = MAX_EXTENSIONS;
    const VkResult result =
        NEXT_FOR_INSTANCE(EnumerateDeviceExtensionProperties)(device, layer, &own, all);
    memcpy(all + own, added, sizeof added);
    if (answer_count(count, list, own + COUNT_OF(added)) > 0) {
        memcpy(list, all, *count * sizeof *list);
    }
    return result;
}

/* A struct of features is a row of VkBool32 after its header. */
static void switch_on(VkBaseOutStructure *link, VkStructureType type, size_t count)
{
    for (size_t i = 0; link->sType == type && i < count; i++) {
        ((VkBool32 *)(link + 1))[i] = VK_TRUE;
    }
}

static VKAPI_ATTR void VKAPI_CALL features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all)
{
    NEXT_FOR_INSTANCE(GetPhysicalDeviceFeatures2)(device, all);
    for (VkBaseOutStructure *link = all->pNext; link != NULL; link = link->pNext) {
        switch_on(link, IS(COOPERATIVE_MATRIX_FEATURES_KHR), 1);
        switch_on(link, IS(COOPERATIVE_MATRIX_FEATURES_NV), 1);
        switch_on(link, IS(COOPERATIVE_MATRIX_2_FEATURES_NV), 7);
        switch_on(link, IS(SHADER_BFLOAT16_FEATURES_KHR), 3);
        switch_on(link, IS(SHADER_FLOAT8_FEATURES_EXT), 2);
    }
}

/* Each of these is a member of two structs. */
#define SET_SUBGROUP_SIZES(x) ((x)->minSubgroupSize = (x)->maxSubgroupSize = LANES)
#define SET_FLOAT_CONTROLS(x)                                                                      \
    ((x)->shaderDenormPreserveFloat16 = (x)->shaderRoundingModeRTEFloat16 = VK_TRUE,               \
     (x)->denormBehaviorIndependence = (x)->roundingModeIndependence =                             \
         VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)

static void edit_properties(VkStructureType type, void *link)
{
    if (type == IS(VULKAN_1_1_PROPERTIES)) {
        ((VkPhysicalDeviceVulkan11Properties *)link)->subgroupSize = LANES;
    } else if (type == IS(VULKAN_1_2_PROPERTIES)) {
        SET_FLOAT_CONTROLS((VkPhysicalDeviceVulkan12Properties *)link);
    } else if (type == IS(FLOAT_CONTROLS_PROPERTIES)) {
        SET_FLOAT_CONTROLS((VkPhysicalDeviceFloatControlsProperties *)link);
    } else if (type == IS(VULKAN_1_3_PROPERTIES)) {
        SET_SUBGROUP_SIZES((VkPhysicalDeviceVulkan13Properties *)link);
    } else if (type == IS(SUBGROUP_SIZE_CONTROL_PROPERTIES)) {
        SET_SUBGROUP_SIZES((VkPhysicalDeviceSubgroupSizeControlProperties *)link);
    } else if (type == IS(COOPERATIVE_MATRIX_PROPERTIES_KHR)) {
        ((VkPhysicalDeviceCooperativeMatrixPropertiesKHR *)link)->cooperativeMatrixSupportedStages =
            VK_SHADER_STAGE_COMPUTE_BIT;
    } else if (type == IS(COOPERATIVE_MATRIX_PROPERTIES_NV)) {
        ((VkPhysicalDeviceCooperativeMatrixPropertiesNV *)link)->cooperativeMatrixSupportedStages =
            VK_SHADER_STAGE_COMPUTE_BIT;
    } else if (type == IS(COOPERATIVE_MATRIX_2_PROPERTIES_NV)) {
        VkPhysicalDeviceCooperativeMatrix2PropertiesNV *limits = link;
        limits->cooperativeMatrixWorkgroupScopeMaxWorkgroupSize = 256;
        limits->cooperativeMatrixFlexibleDimensionsMaxDimension = 1024;
        limits->cooperativeMatrixWorkgroupScopeReservedSharedMemory = 8192;
    }
}

static VKAPI_ATTR void VKAPI_CALL properties2(VkPhysicalDevice device,
                                              VkPhysicalDeviceProperties2 *all)
{
    NEXT_FOR_INSTANCE(GetPhysicalDeviceProperties2)(device, all);
    all->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    all->properties.limits.maxComputeSharedMemorySize = SHARED_BYTES;
    for (VkBaseOutStructure *link = all->pNext; link != NULL; link = link->pNext) {
        edit_properties(link->sType, link);
    }
}

static VKAPI_ATTR void VKAPI_CALL properties(VkPhysicalDevice device,
                                             VkPhysicalDeviceProperties *core)
{
    VkPhysicalDeviceProperties2 all = {.sType = IS(PROPERTIES_2)};
    properties2(device, &all);
    *core = all.properties;
}

/* ---- Objects ------------------------------------------------------------------------------- */

/* The real device runs nothing, so it is asked for no feature. */
static VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical_device,
                                                    const VkDeviceCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkDevice *device)
{
    VkLayerDeviceCreateInfo link = *layer_device_link(info);
    link.pNext = NULL;
    VkDeviceCreateInfo bare = *info;
    bare.pNext = &link;
    bare.enabledExtensionCount = 0;
    return layer_create_device(physical_device, &bare, allocator, device);
}

const layer_function layer_functions[] = {
    LAYER_FUNCTION(CreateDevice, create_device),
    LAYER_FUNCTION(EnumerateDeviceExtensionProperties, extensions),
    LAYER_FUNCTION(GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV, granules),
    LAYER_FUNCTION(GetPhysicalDeviceCooperativeMatrixPropertiesKHR, khr_shapes),
    LAYER_FUNCTION(GetPhysicalDeviceCooperativeMatrixPropertiesNV, nv_shapes),
    LAYER_FUNCTION(GetPhysicalDeviceFeatures2, features),
    LAYER_FUNCTION(GetPhysicalDeviceProperties, properties),
    LAYER_FUNCTION(GetPhysicalDeviceProperties2, properties2),
    {0}};
