#include "vulkan/matrices.h"

#include "base/arithmetic.h"
#include "vulkan/features.h"

#include <stdlib.h>

static tg_type input_type(VkComponentTypeKHR type)
{
    switch (type) {
    case VK_COMPONENT_TYPE_FLOAT16_KHR: return TG_TYPE_F16;
    case VK_COMPONENT_TYPE_BFLOAT16_KHR: return TG_TYPE_BF16;
    case VK_COMPONENT_TYPE_FLOAT32_KHR: return TG_TYPE_F32;
    case VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT: return TG_TYPE_E4M3;
    case VK_COMPONENT_TYPE_FLOAT8_E5M2_EXT: return TG_TYPE_E5M2;
    case VK_COMPONENT_TYPE_SINT8_KHR: return TG_TYPE_S8;
    case VK_COMPONENT_TYPE_UINT8_KHR: return TG_TYPE_U8;
    default: return TG_TYPE_NONE;
    }
}

/* Integer sums must have the signedness of their inputs, as the shaders declare them. Once they
 * wrap, unsigned sums have the bits of s32 ones. */
static tg_type sum_type(tg_type input, VkComponentTypeKHR type)
{
    if (input == TG_TYPE_S8 || input == TG_TYPE_U8) {
        const VkComponentTypeKHR wanted =
            input == TG_TYPE_S8 ? VK_COMPONENT_TYPE_SINT32_KHR : VK_COMPONENT_TYPE_UINT32_KHR;
        return type == wanted ? TG_TYPE_S32 : TG_TYPE_NONE;
    }
    return input_type(type);
}

/* An entry of any of the three lists. */
typedef struct listing {
    uint32_t m, n, k;
    VkComponentTypeKHR a, b, c, result;
    VkBool32 saturates;
} listing;

/* Returns whether a profile has a use for the entry. */
static bool to_shape(listing entry, tg_matrix_shape *shape)
{
    const tg_type input = input_type(entry.a);
    *shape = (tg_matrix_shape){entry.m, entry.n, entry.k, input, sum_type(input, entry.c)};
    return !entry.saturates && entry.a == entry.b && entry.c == entry.result &&
           input != TG_TYPE_NONE && shape->sum != TG_TYPE_NONE;
}

static void add_shape(listing entry, VkScopeKHR scope, tg_matrix_shape *shapes, uint32_t *count)
{
    tg_matrix_shape shape;
    if (to_shape(entry, &shape) && scope == VK_SCOPE_SUBGROUP_KHR &&
        *count < TG_MAX_MATRIX_SHAPES) {
        shapes[(*count)++] = shape;
    }
}

static void add_khr(const VkCooperativeMatrixPropertiesKHR *x, tg_profile *profile)
{
    add_shape((listing){x->MSize, x->NSize, x->KSize, x->AType, x->BType, x->CType, x->ResultType,
                        x->saturatingAccumulation},
              x->scope, profile->matrices, &profile->matrix_count);
}

static void add_nv(const VkCooperativeMatrixPropertiesNV *x, tg_profile *profile)
{
    add_shape(
        (listing){x->MSize, x->NSize, x->KSize, x->AType, x->BType, x->CType, x->DType, VK_FALSE},
        x->scope, profile->nv_matrices, &profile->nv_matrix_count);
}

static void add_granule(const VkCooperativeMatrixFlexibleDimensionsPropertiesNV *x,
                        tg_profile *profile)
{
    const listing entry = {
        x->MGranularity, x->NGranularity, x->KGranularity, x->AType,
        x->BType,        x->CType,        x->ResultType,   x->saturatingAccumulation};
    tg_matrices2 *limits = &profile->matrices2;
    tg_matrix_granule granule = {.threads = x->scope == VK_SCOPE_WORKGROUP_KHR
                                                ? x->workgroupInvocations
                                                : TG_SUBGROUP_SCOPE};
    if (to_shape(entry, &granule.shape) && limits->granule_count < TG_MAX_MATRIX_SHAPES) {
        limits->granules[limits->granule_count++] = granule;
    }
}

/* Defines read_<kind>, which asks `function` for its list and passes each entry to add_<kind>. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */
#define DEFINE_READER(kind, function, Entry, structure_type)                                       \
    static tg_status read_##kind(const tg_vulkan_functions *vk, VkPhysicalDevice device,           \
                                 tg_profile *profile, tg_error *error)                             \
    {                                                                                              \
        uint32_t count = 0;                                                                        \
        if (vk->function == NULL) {                                                                \
            return TG_OK;                                                                          \
        }                                                                                          \
        TG_TRY(TG_VK(vk, error, function, device, &count, NULL));                                  \
        Entry *list = calloc(count + 1, sizeof *list);                                             \
        if (list == NULL) {                                                                        \
            return TG_FAIL_MEMORY(error, "the device's matrix shapes");                            \
        }                                                                                          \
        for (uint32_t i = 0; i < count; i++) {                                                     \
            list[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_##structure_type;                 \
        }                                                                                          \
        const tg_status status = TG_VK(vk, error, function, device, &count, list);                 \
        for (uint32_t i = 0; i < count && status == TG_OK; i++) {                                  \
            add_##kind(&list[i], profile);                                                         \
        }                                                                                          \
        free(list);                                                                                \
        return status;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_READER(khr, GetPhysicalDeviceCooperativeMatrixPropertiesKHR,
              VkCooperativeMatrixPropertiesKHR, PROPERTIES_KHR)
DEFINE_READER(nv, GetPhysicalDeviceCooperativeMatrixPropertiesNV, VkCooperativeMatrixPropertiesNV,
              PROPERTIES_NV)
DEFINE_READER(granule, GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV,
              VkCooperativeMatrixFlexibleDimensionsPropertiesNV, FLEXIBLE_DIMENSIONS_PROPERTIES_NV)

static tg_status read_matrices2(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                tg_profile *profile, tg_error *error)
{
    VkPhysicalDeviceFloatControlsProperties floats = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV,
        .pNext = &floats};
    tg_vulkan_read_properties(vk, device, &limits);
    profile->matrices2 = (tg_matrices2){
        .max_threads = limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize,
        .max_side = limits.cooperativeMatrixFlexibleDimensionsMaxDimension,
        .reserved_shared_bytes = limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory,
        .rounds_f16_exactly =
            floats.shaderRoundingModeRTEFloat16 && floats.shaderDenormPreserveFloat16 &&
            floats.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL &&
            floats.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
    };
    return read_granule(vk, device, profile, error);
}

/* Enabling VK_NV_cooperative_matrix2 puts every matrix under its limit on a side, in the
 * application's shaders too
 * (VUID-RuntimeSpirv-cooperativeMatrixFlexibleDimensionsMaxDimension-10167). ANV has the extension
 * with a limit of 0. */
static bool is_matrices2_usable(const tg_profile *profile)
{
    uint32_t side = 1;
    for (uint32_t i = 0; i < profile->matrix_count; i++) {
        const tg_matrix_shape *shape = &profile->matrices[i];
        side = TG_MAX(TG_MAX(side, shape->k), TG_MAX(shape->m, shape->n));
    }
    return profile->matrices2.max_side >= side;
}

tg_status tg_vulkan_read_matrices(const tg_vulkan_functions *vk, VkPhysicalDevice device,
                                  tg_profile *profile, tg_error *error)
{
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR khr = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    VkPhysicalDeviceCooperativeMatrixPropertiesNV nv = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_NV};
    if (profile->features & TG_FEATURE_BIT(TG_FEATURE_MATRICES)) {
        tg_vulkan_read_properties(vk, device, &khr);
    }
    if (profile->features & TG_FEATURE_BIT(TG_FEATURE_NV_MATRICES)) {
        tg_vulkan_read_properties(vk, device, &nv);
    }
    if (nv.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) {
        TG_TRY(read_nv(vk, device, profile, error));
    }
    if (khr.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) {
        TG_TRY(read_khr(vk, device, profile, error));
        if (profile->features & TG_FEATURE_BIT(TG_FEATURE_FLEXIBLE_MATRICES)) {
            TG_TRY(read_matrices2(vk, device, profile, error));
        }
    }
    if (!is_matrices2_usable(profile)) {
        profile->features &= ~tg_extension_features(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
        profile->matrices2 = (tg_matrices2){0};
    }
    return TG_OK;
}
