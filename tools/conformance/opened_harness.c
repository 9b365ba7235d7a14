#include "conformance/harness.h"

static tg_status place(device_harness *harness, operand_role role, const void *image, uint64_t size,
                       uint64_t *address, tg_error *error)
{
    tg_buffer **buffer = &((opened_harness *)harness)->buffers[role];
    tg_buffer_destroy(*buffer);
    const tg_status status = tg_buffer_create(harness->device, size, image, buffer, error);
    *address = tg_buffer_span(*buffer).address;
    return status;
}

static tg_status run(device_harness *harness, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error)
{
    (void)harness;
    return tg_plan_run(plan, dispatch, error);
}

static tg_status fetch(device_harness *harness, operand_role role, void *image, uint64_t size,
                       tg_error *error)
{
    return tg_buffer_read(((opened_harness *)harness)->buffers[role], 0, image, size, error);
}

opened_harness opened_harness_create(tg_device *device)
{
    return (opened_harness){.base = {device, place, run, fetch}};
}

void opened_harness_destroy(opened_harness *harness)
{
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        tg_buffer_destroy(harness->buffers[role]);
    }
}
