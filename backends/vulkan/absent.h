/* What absent.c defines. <tilegemm/vulkan.h> cannot be included without Vulkan's own headers. */
#ifndef TG_VULKAN_ABSENT_H
#define TG_VULKAN_ABSENT_H

#include "api/backend.h"

extern const tg_backend tg_vulkan_backend;

struct tg_vulkan_context;
struct tg_vulkan_additions;
struct tg_vulkan_self_check;
struct VkDeviceCreateInfo;
struct VkCommandBuffer_T;

/* NOLINTBEGIN(readability-redundant-declaration): a test compares them with the public ones. */
TG_API tg_status tg_vulkan_extend_create_info(const struct tg_vulkan_context *context,
                                              struct VkDeviceCreateInfo *create_info,
                                              struct tg_vulkan_additions **additions,
                                              tg_error *error);
TG_API void tg_vulkan_additions_destroy(struct tg_vulkan_additions *additions);
TG_API tg_status tg_vulkan_import(const struct tg_vulkan_context *context, tg_device **device,
                                  tg_error *error);
TG_API tg_status tg_vulkan_plan_create(tg_device *device, const tg_problem *problem,
                                       const struct tg_vulkan_self_check *self_check,
                                       tg_plan **plan, tg_error *error);
TG_API tg_status tg_vulkan_record(const tg_plan *plan, struct VkCommandBuffer_T *commands,
                                  const tg_dispatch *dispatch, tg_error *error);
/* NOLINTEND(readability-redundant-declaration) */

#endif
