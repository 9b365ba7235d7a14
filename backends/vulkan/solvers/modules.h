/* The SPIR-V of a whole schedule, as tg_backend describes it. */
#ifndef TG_VULKAN_SOLVERS_MODULES_H
#define TG_VULKAN_SOLVERS_MODULES_H

#include "planner/schedule.h"

uint32_t tg_vulkan_module_count(const tg_schedule *schedule);
tg_status tg_vulkan_spirv(const tg_schedule *schedule, uint32_t index, char **name,
                          uint32_t **words, size_t *word_count, tg_error *error);

#endif
