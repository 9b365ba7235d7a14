#include "cuda/device.h"

#include <stdlib.h>

const tg_backend tg_cuda_backend = {
    .solvers = tg_cuda_solvers,
    .allowance = &tg_cuda_allowance,
    .shares_opened_devices = true, /* Through the primary context. */
    .modules = {tg_cuda_sm_80, tg_cuda_sm_90, tg_cuda_ptx},
    .modules_for = tg_cuda_modules_for,
    .list_probes = tg_cuda_list_probes,
    .list = tg_cuda_list,
    .device_size = sizeof(tg_cuda_device),
    .open = tg_cuda_open,
    .destroy = tg_cuda_destroy,
    .build = tg_cuda_build,
    .release = free,
    .buffer_size = sizeof(tg_buffer),
    .buffer_create = tg_cuda_buffer_create,
    .buffer_destroy = tg_cuda_buffer_destroy,
    .buffer_copy = tg_cuda_buffer_copy,
    .run = tg_cuda_run,
};
