/* The one list of backends. */
#include "api/backend.h"

static const tg_backend *const backends[TG_BACKEND_COUNT] = {
    [TG_BACKEND_VULKAN] = &tg_vulkan_backend,
    [TG_BACKEND_CUDA] = &tg_cuda_backend,
};

const tg_backend *tg_backend_of(tg_backend_id id)
{
    return backends[id];
}
