#include "support/spoiled_module.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

VkResult create_spoiled_module(PFN_vkCreateShaderModule create, VkDevice device,
                               const VkShaderModuleCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    enum { HEADER_WORDS = 5, OP_COPY_OBJECT = 83, OP_MUL_ADD = 4459, ACCUMULATOR = 5 };
    uint32_t *words = malloc(info->codeSize);
    if (words == NULL) {
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    size_t count = HEADER_WORDS;
    memcpy(words, info->pCode, HEADER_WORDS * sizeof *words);
    const uint32_t *end = info->pCode + (info->codeSize / sizeof *words);
    for (const uint32_t *at = info->pCode + HEADER_WORDS; at < end; at += *at >> 16) {
        const bool is_product = (*at & 0xFFFF) == OP_MUL_ADD;
        const uint32_t *kept =
            is_product ? (uint32_t[]){4 << 16 | OP_COPY_OBJECT, at[1], at[2], at[ACCUMULATOR]} : at;
        memcpy(words + count, kept, (*kept >> 16) * sizeof *words);
        count += *kept >> 16;
    }
    VkShaderModuleCreateInfo spoiled = *info;
    spoiled.pCode = words;
    spoiled.codeSize = count * sizeof *words;
    const VkResult result = create(device, &spoiled, allocator, module);
    free(words);
    return result;
}
