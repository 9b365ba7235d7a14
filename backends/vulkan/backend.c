#include "vulkan/device.h"
#include "vulkan/solvers/modules.h"

#include <stdlib.h>

const tg_backend tg_vulkan_backend = {
    .solvers = tg_vulkan_solvers,
    .allowance = &tg_vulkan_allowance,
    .modules = {tg_spirv_modules},
    .list_probes = tg_vulkan_list_probes,
    .list = tg_vulkan_list,
    .device_size = sizeof(tg_vulkan_device),
    .open = tg_vulkan_open,
    .destroy = tg_vulkan_destroy,
    .build = tg_vulkan_build,
    .release = free,
    .buffer_size = sizeof(tg_vulkan_buffer),
    .buffer_create = tg_vulkan_buffer_create,
    .buffer_destroy = tg_vulkan_buffer_destroy,
    .buffer_copy = tg_vulkan_buffer_copy,
    .save_cache = tg_vulkan_save_cache,
    .load_cache = tg_vulkan_load_cache,
    .run = tg_vulkan_run,
    .module_count = tg_vulkan_module_count,
    .spirv = tg_vulkan_spirv,
};
