#include "spirv/module.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "spirv/opcodes.h"

#include <stdlib.h>

/* From the table of capabilities in the Vulkan specification's SPIR-V appendix. */
static const struct {
    uint32_t capability;
    tg_feature feature;
} needs[] = {
    {9 /* Float16 */, TG_FEATURE_FLOAT_16},
    {39 /* Int8 */, TG_FEATURE_INT_8},
    {4212 /* Float8EXT */, TG_FEATURE_FP8},
    {4213 /* Float8CooperativeMatrixEXT */, TG_FEATURE_FP8_MATRICES},
    {4433 /* StorageBuffer16BitAccess */, TG_FEATURE_STORAGE_16},
    {4448 /* StorageBuffer8BitAccess */, TG_FEATURE_STORAGE_8},
    {5116 /* BFloat16TypeKHR */, TG_FEATURE_BF16},
    {5118 /* BFloat16CooperativeMatrixKHR */, TG_FEATURE_BF16_MATRICES},
    {5345 /* VulkanMemoryModel */, TG_FEATURE_MEMORY_MODEL},
    {5346 /* VulkanMemoryModelDeviceScope */, TG_FEATURE_MEMORY_MODEL_DEVICE_SCOPE},
    {5347 /* PhysicalStorageBufferAddresses */, TG_FEATURE_DEVICE_ADDRESS},
    {5357 /* CooperativeMatrixNV */, TG_FEATURE_NV_MATRICES},
    {5431 /* CooperativeMatrixConversionsNV */, TG_FEATURE_MATRIX_CONVERSIONS},
    {5432 /* CooperativeMatrixPerElementOperationsNV */, TG_FEATURE_PER_ELEMENT_OPERATIONS},
    {5433 /* CooperativeMatrixTensorAddressingNV */, TG_FEATURE_TENSOR_ADDRESSING},
    {5434 /* CooperativeMatrixBlockLoadsNV */, TG_FEATURE_BLOCK_LOADS},
    {5439 /* TensorAddressingNV */, TG_FEATURE_TENSOR_ADDRESSING},
    {6018 /* DotProductInput4x8BitPacked */, TG_FEATURE_DOT_PRODUCT},
    {6019 /* DotProduct */, TG_FEATURE_DOT_PRODUCT},
    {6022 /* CooperativeMatrixKHR */, TG_FEATURE_MATRICES},
    {6912 /* DotProductFloat16AccFloat32VALVE */, TG_FEATURE_F16_DOT_PRODUCT},
};

tg_features tg_spirv_features(const tg_embedded_file *module)
{
    tg_features features = TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4); /* For LocalSizeId. */
    const uint32_t *instruction = module->words + TG_SPIRV_HEADER_WORDS;
    for (; tg_spirv_opcode(instruction) == OP_CAPABILITY;
         instruction += tg_spirv_length(instruction)) {
        for (size_t i = 0; i < TG_COUNT_OF(needs); i++) {
            features |=
                needs[i].capability == instruction[1] ? TG_FEATURE_BIT(needs[i].feature) : 0;
        }
    }
    return features;
}

tg_status tg_spirv_specialise(const tg_embedded_file *module, const uint32_t *values,
                              uint32_t **words, size_t *word_count, tg_error *error)
{
    uint32_t *code = NULL;
    size_t count = 0;
    TG_TRY(tg_spirv_freeze(module, values, &code, &count, error));
    const tg_status status = tg_spirv_prune(code, &count, error);
    if (status != TG_OK) {
        free(code);
        return status;
    }
    *words = code;
    *word_count = count;
    return TG_OK;
}
