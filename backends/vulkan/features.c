#include "vulkan/features.h"

#include <string.h>

/* Where a feature's VkBool32 is. */
typedef struct home {
    VkStructureType type;
    size_t offset;
} home;

typedef struct feature_homes {
    size_t spare_offset; /* Of its standalone struct, in tg_feature_structs. */
    home standalone, aggregate;
    const char *extension; /* NULL for a feature of Vulkan 1.3. */
} feature_homes;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are member designators. */
#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define STANDALONE(spare, type, member) \
    offsetof(tg_feature_structs, spare), \
    {TYPE(type), offsetof(tg_feature_structs, spare.member) - offsetof(tg_feature_structs, spare)}
#define CORE(minor, spare, type, member) \
    {STANDALONE(spare, type, member), \
     {TYPE(VULKAN_1_##minor##_FEATURES), offsetof(VkPhysicalDeviceVulkan1##minor##Features, member)}, \
     NULL}
#define EXTENSION(name, spare, type, member) \
    {STANDALONE(spare, type, member), {VK_STRUCTURE_TYPE_MAX_ENUM, 0}, VK_##name##_EXTENSION_NAME}
#define BF16(member) EXTENSION(KHR_SHADER_BFLOAT16, bf16, SHADER_BFLOAT16_FEATURES_KHR, member)
#define FP8(member) EXTENSION(EXT_SHADER_FLOAT8, fp8, SHADER_FLOAT8_FEATURES_EXT, member)
#define MATRICES2(member) \
    EXTENSION(NV_COOPERATIVE_MATRIX_2, matrices2, COOPERATIVE_MATRIX_2_FEATURES_NV, member)
/* NOLINTEND(bugprone-macro-parentheses) */

static const feature_homes homes[TG_FEATURE_COUNT] = {
    [TG_FEATURE_STORAGE_16] = CORE(1, storage_16, 16BIT_STORAGE_FEATURES, storageBuffer16BitAccess),
    [TG_FEATURE_DEVICE_ADDRESS] = CORE(2, device_address, BUFFER_DEVICE_ADDRESS_FEATURES, bufferDeviceAddress),
    [TG_FEATURE_STORAGE_8] = CORE(2, storage_8, 8BIT_STORAGE_FEATURES, storageBuffer8BitAccess),
    [TG_FEATURE_FLOAT_16] = CORE(2, arithmetic, SHADER_FLOAT16_INT8_FEATURES, shaderFloat16),
    [TG_FEATURE_INT_8] = CORE(2, arithmetic, SHADER_FLOAT16_INT8_FEATURES, shaderInt8),
    [TG_FEATURE_MEMORY_MODEL] = CORE(2, memory_model, VULKAN_MEMORY_MODEL_FEATURES, vulkanMemoryModel),
    /* No kernel uses this. But with the memory model on and this off, the application's own shaders
     * would lose device-scope atomics (VUID-RuntimeSpirv-vulkanMemoryModel-06265). */
    [TG_FEATURE_MEMORY_MODEL_DEVICE_SCOPE] = CORE(2, memory_model, VULKAN_MEMORY_MODEL_FEATURES, vulkanMemoryModelDeviceScope),
    [TG_FEATURE_MAINTENANCE_4] = CORE(3, maintenance_4, MAINTENANCE_4_FEATURES, maintenance4),
    [TG_FEATURE_DOT_PRODUCT] = CORE(3, dot_product, SHADER_INTEGER_DOT_PRODUCT_FEATURES, shaderIntegerDotProduct),
    [TG_FEATURE_SUBGROUP_SIZE_CONTROL] = CORE(3, subgroups, SUBGROUP_SIZE_CONTROL_FEATURES, subgroupSizeControl),
    [TG_FEATURE_FULL_SUBGROUPS] = CORE(3, subgroups, SUBGROUP_SIZE_CONTROL_FEATURES, computeFullSubgroups),
    [TG_FEATURE_MATRICES] = EXTENSION(KHR_COOPERATIVE_MATRIX, matrices, COOPERATIVE_MATRIX_FEATURES_KHR, cooperativeMatrix),
    [TG_FEATURE_BF16] = BF16(shaderBFloat16Type),
    [TG_FEATURE_BF16_MATRICES] = BF16(shaderBFloat16CooperativeMatrix),
    [TG_FEATURE_NV_MATRICES] = EXTENSION(NV_COOPERATIVE_MATRIX, nv_matrices, COOPERATIVE_MATRIX_FEATURES_NV, cooperativeMatrix),
    [TG_FEATURE_WORKGROUP_MATRICES] = MATRICES2(cooperativeMatrixWorkgroupScope),
    [TG_FEATURE_FLEXIBLE_MATRICES] = MATRICES2(cooperativeMatrixFlexibleDimensions),
    [TG_FEATURE_PER_ELEMENT_OPERATIONS] = MATRICES2(cooperativeMatrixPerElementOperations),
    [TG_FEATURE_TENSOR_ADDRESSING] = MATRICES2(cooperativeMatrixTensorAddressing),
    [TG_FEATURE_BLOCK_LOADS] = MATRICES2(cooperativeMatrixBlockLoads),
    [TG_FEATURE_MATRIX_CONVERSIONS] = MATRICES2(cooperativeMatrixConversions),
    [TG_FEATURE_FP8] = FP8(shaderFloat8),
    [TG_FEATURE_FP8_MATRICES] = FP8(shaderFloat8CooperativeMatrix),
    [TG_FEATURE_F16_DOT_PRODUCT] = EXTENSION(VALVE_SHADER_MIXED_FLOAT_DOT_PRODUCT, float_dots, SHADER_MIXED_FLOAT_DOT_PRODUCT_FEATURES_VALVE, shaderMixedFloatDotProductFloat16AccFloat32),
    [TG_FEATURE_CACHE_CONTROL] = CORE(3, cache_control, PIPELINE_CREATION_CACHE_CONTROL_FEATURES, pipelineCreationCacheControl),
};
/* clang-format on */

/* Links are copied, not cast, because the structs are not really of the base type. */
static VkBool32 *find_flag(const void *chain, tg_feature feature)
{
    const feature_homes *where = &homes[feature];
    VkBaseInStructure link;
    for (; chain != NULL; chain = link.pNext) {
        memcpy(&link, chain, sizeof link);
        if (link.sType == where->standalone.type) {
            return (VkBool32 *)((const char *)chain + where->standalone.offset);
        }
        if (link.sType == where->aggregate.type) {
            return (VkBool32 *)((const char *)chain + where->aggregate.offset);
        }
    }
    return NULL;
}

tg_features tg_features_in_chain(const void *chain)
{
    tg_features features = 0;
    for (tg_feature feature = 0; feature < TG_FEATURE_COUNT; feature++) {
        const VkBool32 *flag = find_flag(chain, feature);
        features |= flag && *flag ? TG_FEATURE_BIT(feature) : 0;
    }
    return features;
}

void *tg_features_enable(void *chain, tg_features features, tg_feature_structs *spare)
{
    for (tg_feature feature = 0; feature < TG_FEATURE_COUNT; feature++) {
        if (!(features & TG_FEATURE_BIT(feature))) {
            continue;
        }
        VkBool32 *flag = find_flag(chain, feature);
        if (flag == NULL) {
            const VkBaseOutStructure link = {homes[feature].standalone.type, chain};
            chain = memcpy((char *)spare + homes[feature].spare_offset, &link, sizeof link);
            flag = (VkBool32 *)((char *)chain + homes[feature].standalone.offset);
        }
        *flag = VK_TRUE;
    }
    return chain;
}

tg_features tg_extension_features(const char *extension)
{
    tg_features features = 0;
    for (tg_feature feature = 0; feature < TG_FEATURE_COUNT; feature++) {
        const char *own = homes[feature].extension;
        const bool matches = own && extension ? strcmp(own, extension) == 0 : own == extension;
        features |= matches ? TG_FEATURE_BIT(feature) : 0;
    }
    return features;
}

static tg_features features_within(const char *const *extensions, uint32_t count)
{
    tg_features features = tg_extension_features(NULL);
    for (uint32_t i = 0; i < count; i++) {
        features |= tg_extension_features(extensions[i]);
    }
    return features;
}

uint32_t tg_extensions_add(tg_features features, const char **names, uint32_t count)
{
    tg_features missing = features & ~features_within(names, count);
    for (tg_feature feature = 0; feature < TG_FEATURE_COUNT; feature++) {
        if (missing & TG_FEATURE_BIT(feature)) {
            names[count++] = homes[feature].extension;
            missing &= ~tg_extension_features(homes[feature].extension);
        }
    }
    return count;
}

tg_features tg_features_enabled(const VkDeviceCreateInfo *create_info)
{
    return tg_features_in_chain(create_info->pNext) &
           features_within(create_info->ppEnabledExtensionNames,
                           create_info->enabledExtensionCount);
}
