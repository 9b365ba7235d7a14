#include "conformance/harness.h"

/* A driver takes far longer to allocate than to copy, so buffers are kept. Each serves images of
 * just its own size, so that a tool which watches allocations still sees an access beyond one. */
static tg_buffer **buffer_for(device_harness *harness, tg_operand operand, uint64_t size)
{
    return &((opened_harness *)harness)->buffers[operand][size / IMAGE_GRANULE % KEPT_BUFFERS];
}

static tg_status place(device_harness *harness, tg_operand operand, const void *image,
                       uint64_t size, uint64_t *address, tg_error *error)
{
    tg_buffer **buffer = buffer_for(harness, operand, size);
    tg_status status;
    if (tg_buffer_span(*buffer).size == size) {
        status = tg_buffer_write(*buffer, 0, image, size, error);
    } else {
        tg_buffer_destroy(*buffer);
        status = tg_buffer_create(harness->device, size, image, buffer, error);
    }
    *address = tg_buffer_span(*buffer).address;
    return status;
}

static tg_status run(device_harness *harness, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error)
{
    (void)harness;
    return tg_plan_run(plan, dispatch, error);
}

static tg_status fetch(device_harness *harness, tg_operand operand, void *image, uint64_t size,
                       tg_error *error)
{
    return tg_buffer_read(*buffer_for(harness, operand, size), 0, image, size, error);
}

opened_harness opened_harness_create(tg_device *device)
{
    return (opened_harness){.base = {device, place, run, fetch}};
}

void opened_harness_destroy(opened_harness *harness)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        for (int i = 0; i < KEPT_BUFFERS; i++) {
            tg_buffer_destroy(harness->buffers[operand][i]);
        }
    }
}
