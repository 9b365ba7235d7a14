/* Finding devices, and opening them in their primary contexts. */
#include "api/roster.h"
#include "cuda/device.h"

#include <stdlib.h>

typedef struct cuda_roster {
    tg_roster base;
    const tg_cuda_driver *cu;
} cuda_roster;

static tg_status read_device(const tg_roster *roster, uint32_t index, tg_profile *profile,
                             tg_error *error)
{
    const tg_cuda_driver *cu = ((const cuda_roster *)roster)->cu;
    CUdevice handle = 0;
    TG_TRY(TG_CU(cu, error, DeviceGet, &handle, (int)index));
    return tg_cuda_read_profile(cu, handle, profile, error);
}

static tg_status find_devices(const tg_cuda_driver *cu, cuda_roster *roster, tg_error *error)
{
    int count = 0;
    TG_TRY(TG_CU(cu, error, DeviceGetCount, &count));
    *roster = (cuda_roster){{TG_BACKEND_CUDA, (uint32_t)count, .read = read_device}, cu};
    return tg_cuda_check(cu, count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount",
                         error);
}

tg_status tg_cuda_list(tg_device_visitor *visit, void *context, tg_error *error)
{
    tg_cuda_driver cu;
    cuda_roster roster;
    TG_TRY(tg_cuda_driver_load(&cu, error));
    TG_TRY(find_devices(&cu, &roster, error));
    return tg_roster_visit(&roster.base, visit, context, error);
}

tg_status tg_cuda_device_start(tg_cuda_device *device, tg_error *error)
{
    TG_TRY(tg_cuda_driver_load(&device->cu, error));
    device->module_lock = tg_mutex_create();
    return device->module_lock != NULL ? TG_OK : TG_FAIL_MEMORY(error, "a lock");
}

tg_status tg_cuda_open(tg_device *base, int64_t index, tg_error *error)
{
    tg_cuda_device *device = (tg_cuda_device *)base;
    const tg_cuda_driver *cu = &device->cu;
    cuda_roster roster;
    uint32_t chosen = 0;
    TG_TRY(tg_cuda_device_start(device, error));
    TG_TRY(find_devices(cu, &roster, error));
    TG_TRY(tg_roster_choose(&roster.base, index, &chosen, &base->profile, error));
    TG_TRY(TG_CU(cu, error, DeviceGet, &device->handle, (int)chosen));
    TG_TRY(TG_CU_CREATE(cu, error, DevicePrimaryCtxRetain, &device->context, device->handle));
    TG_TRY(tg_cuda_enter(device, error));
    return tg_cuda_leave(device, tg_cuda_queue_start(device, error));
}

void tg_cuda_destroy(tg_device *device)
{
    tg_cuda_device *ours = (tg_cuda_device *)device;
    /* A context that cannot be entered is gone, and took the driver's objects with it. */
    if (ours->context != NULL && tg_cuda_enter(ours, NULL) == TG_OK) {
        tg_cuda_queue_destroy(ours);
        tg_cuda_modules_unload(ours);
        tg_cuda_leave(ours, TG_OK);
    }
    if (ours->context != NULL && !device->imported) {
        ours->cu.DevicePrimaryCtxRelease(ours->handle);
    }
    while (ours->modules != NULL) {
        tg_cuda_module *module = ours->modules;
        ours->modules = module->next;
        free(module);
    }
    tg_mutex_destroy(ours->queue.lock);
    tg_mutex_destroy(ours->module_lock);
    free(ours);
}
