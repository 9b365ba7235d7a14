#include "api/workspace.h"

#include "base/platform.h"
#include "planner/kernel_name.h"

/* A split pays only while it has about one wave of workgroups, each of which leaves a tile of sums.
 * This holds 256 tiles of 128x128. */
enum { MOST_BYTES = 16 << 20, SHARE_OF_MEMORY = 64 };

static uint64_t size_for(const tg_profile *profile)
{
    return TG_MIN(MOST_BYTES,
                  TG_MIN(profile->memory_bytes, profile->max_allocation_bytes) / SHARE_OF_MEMORY);
}

/* A forced kernel is the same one on every queue, or is refused on all. */
uint64_t tg_device_workspace_offer(const tg_device *device, const tg_order *order)
{
    tg_request request;
    const bool may_use =
        !device->imported && order->product.workspace_limit == 0 &&
        order->product.group_count == 0 &&
        tg_request_parse(order->kernel, device->backend->solvers, &request, NULL) == TG_OK &&
        request.solver == NULL;
    return may_use ? size_for(&device->profile) : 0;
}

/* Returns the device's workspace. If it has none, `spare` becomes it, even if NULL. */
static tg_buffer *find_or_set(tg_device *device, tg_buffer *spare)
{
    tg_mutex_lock(tg_process_mutex());
    tg_buffer *found = device->workspace = device->workspace ? device->workspace : spare;
    tg_mutex_unlock(tg_process_mutex());
    return found;
}

tg_status tg_device_workspace(tg_device *device, tg_span *workspace, tg_error *error)
{
    tg_buffer *found = find_or_set(device, NULL);
    if (found == NULL) {
        tg_buffer *made = NULL;
        TG_TRY(tg_buffer_create(device, size_for(&device->profile), NULL, &made, error));
        found = find_or_set(device, made);
        if (found != made) { /* Another thread made it first. */
            tg_buffer_destroy(made);
        }
    }
    *workspace = tg_buffer_span(found);
    return TG_OK;
}
