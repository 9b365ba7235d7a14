#include "cuda/device.h"

const tg_backend tg_cuda_backend = {
    .solvers = tg_cuda_solvers,
    .modules = {tg_cuda_sm_80, tg_cuda_sm_90, tg_cuda_ptx},
    .modules_for = tg_cuda_modules_for,
    .find_probe = tg_cuda_find_probe,
    .list = tg_cuda_list,
    .open = tg_cuda_open,
    .destroy = tg_cuda_destroy,
    .build = tg_cuda_build,
    .release = tg_cuda_release,
    .buffer_create = tg_cuda_buffer_create,
    .buffer_destroy = tg_cuda_buffer_destroy,
    .buffer_write = tg_cuda_buffer_write,
    .buffer_read = tg_cuda_buffer_read,
    .run = tg_cuda_run,
};
