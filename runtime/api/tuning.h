#ifndef TG_API_TUNING_H
#define TG_API_TUNING_H

#include "api/backend.h"
#include "planner/tuning.h"

/* A digest of one table of kernels. It reads them all, so keep it off the planner's path. */
void tg_kernel_revision(const tg_embedded_file *modules, char revision[TG_REVISION_SIZE]);

/* The table that a device runs. */
static inline const tg_embedded_file *tg_device_modules(const tg_device *device)
{
    const tg_backend *backend = device->backend;
    return backend->modules_for ? backend->modules_for(&device->profile) : backend->modules[0];
}

#endif
