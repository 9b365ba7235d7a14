/* Names for debuggers and profilers, through VK_EXT_debug_utils. */
#ifndef TG_VULKAN_LABELS_H
#define TG_VULKAN_LABELS_H

#include "api/backend.h"
#include "vulkan/functions.h"
#include "vulkan/solvers/program.h"

/* All NULL unless the application has the extension, and then the functions below do nothing. */
typedef struct tg_labels {
    PFN_vkCmdBeginDebugUtilsLabelEXT begin;
    PFN_vkCmdEndDebugUtilsLabelEXT end;
    PFN_vkSetDebugUtilsObjectNameEXT name;
} tg_labels;

tg_status tg_labels_load(tg_labels *labels, const tg_vulkan_context *context, tg_error *error);

/* The pipeline must not yet be known to another thread. */
void tg_label_pipeline(const tg_labels *labels, VkDevice device, VkPipeline pipeline,
                       const tg_program *program);

/* These two enclose the commands of one product. */
void tg_label_begin(const tg_labels *labels, VkCommandBuffer commands, const tg_launch *launch);
void tg_label_end(const tg_labels *labels, VkCommandBuffer commands);

#endif
