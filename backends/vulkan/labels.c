#include "vulkan/labels.h"

#include "planner/kernel_name.h"

#include <inttypes.h>
#include <stdio.h>

enum { LABEL_SIZE = 64 + TG_KERNEL_NAME_SIZE };

tg_status tg_labels_load(tg_labels *labels, const tg_vulkan_context *context, tg_error *error)
{
    if (!(context->flags & TG_VULKAN_DEBUG_UTILS)) {
        return TG_OK;
    }
#define FIND(name) (PFN_##name) context->get_instance_proc_addr(context->instance, #name)
    *labels = (tg_labels){FIND(vkCmdBeginDebugUtilsLabelEXT), FIND(vkCmdEndDebugUtilsLabelEXT),
                          FIND(vkSetDebugUtilsObjectNameEXT)};
#undef FIND
    if (labels->begin == NULL || labels->end == NULL || labels->name == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "flags", context->flags, 0,
                             "flags has TG_VULKAN_DEBUG_UTILS, but the instance was created "
                             "without " VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    }
    return TG_OK;
}

void tg_label_pipeline(const tg_labels *labels, VkDevice device, VkPipeline pipeline,
                       const tg_program *program)
{
    if (labels->name == NULL) {
        return;
    }
    char text[LABEL_SIZE];
    snprintf(text, sizeof text, "tilegemm %s %ux%u", program->module->name,
             program->constants[TG_ID_TILE_M], program->constants[TG_ID_TILE_N]);
    const VkDebugUtilsObjectNameInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = VK_OBJECT_TYPE_PIPELINE,
        .objectHandle = (uint64_t)pipeline,
        .pObjectName = text,
    };
    (void)labels->name(device, &info); /* A pipeline works as well without its name. */
}

void tg_label_begin(const tg_labels *labels, VkCommandBuffer commands, const tg_launch *launch)
{
    if (labels->begin == NULL) {
        return;
    }
    char kernel[TG_KERNEL_NAME_SIZE];
    tg_kernel_name(launch->kernel, kernel);
    char text[LABEL_SIZE];
    snprintf(text, sizeof text, "tilegemm %ux%" PRId64 "x%" PRId64 " %s", launch->m,
             launch->product->n, launch->product->k, kernel);
    const VkDebugUtilsLabelEXT label = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                        .pLabelName = text};
    labels->begin(commands, &label);
}

void tg_label_end(const tg_labels *labels, VkCommandBuffer commands)
{
    if (labels->end != NULL) {
        labels->end(commands);
    }
}
