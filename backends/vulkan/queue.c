/* An opened device's queue: one submission at a time, waited for. */
#include "vulkan/device.h"

enum { START_QUERY, END_QUERY, QUERY_COUNT };

static tg_status start_clock(tg_vulkan_device *device, uint32_t timestamp_bits, tg_error *error)
{
    static const double nanosecond = 1e-9;
    VkPhysicalDeviceProperties properties;
    device->vk.GetPhysicalDeviceProperties(device->physical_device, &properties);
    device->queue.tick_seconds = properties.limits.timestampPeriod * nanosecond;
    device->queue.timestamp_bits = timestamp_bits;
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = QUERY_COUNT};
    return TG_VK_CREATE(&device->vk, error, CreateQueryPool, &device->queue.timestamps,
                        device->handle, &info, NULL);
}

tg_status tg_vulkan_queue_start(tg_vulkan_device *device, uint32_t family, uint32_t timestamp_bits,
                                tg_error *error)
{
    const tg_vulkan_functions *vk = &device->vk;
    tg_queue *queue = &device->queue;
    queue->lock = tg_mutex_create();
    if (queue->lock == NULL) {
        return TG_FAIL_MEMORY(error, "a lock");
    }
    queue->submitter = (tg_submitter){.vk = vk, .device = device->handle};
    vk->GetDeviceQueue(device->handle, family, 0, &queue->submitter.queue);
    TG_TRY(tg_submitter_start(&queue->submitter, family, error));
    return timestamp_bits > 0 ? start_clock(device, timestamp_bits, error) : TG_OK;
}

void tg_vulkan_queue_destroy(tg_vulkan_device *device)
{
    tg_queue *queue = &device->queue;
    if (queue->lock != NULL) {
        tg_vulkan_allocation_destroy(device, &queue->staging);
        device->vk.DestroyQueryPool(device->handle, queue->timestamps, NULL);
        tg_submitter_destroy(&queue->submitter);
        tg_mutex_destroy(queue->lock);
    }
}

static tg_status read_clock(const tg_vulkan_device *device, double *seconds, tg_error *error)
{
    const tg_queue *queue = &device->queue;
    uint64_t ticks[QUERY_COUNT] = {0};
    TG_TRY(TG_VK(&device->vk, error, GetQueryPoolResults, device->handle, queue->timestamps, 0,
                 QUERY_COUNT, sizeof ticks, ticks, sizeof ticks[0],
                 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    const uint64_t valid = UINT64_MAX >> (64 - queue->timestamp_bits); /* The clock wraps. */
    *seconds = (double)((ticks[END_QUERY] - ticks[START_QUERY]) & valid) * queue->tick_seconds;
    return TG_OK;
}

static tg_status run_locked(tg_vulkan_device *device, const tg_sequence *products, double *seconds,
                            tg_error *error)
{
    const tg_vulkan_functions *vk = &device->vk;
    const tg_queue *queue = &device->queue;
    VkCommandBuffer commands = queue->submitter.commands;
    TG_TRY(tg_submitter_begin(&queue->submitter, error));
    if (seconds != NULL) {
        vk->CmdResetQueryPool(commands, queue->timestamps, 0, QUERY_COUNT);
        vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queue->timestamps,
                              START_QUERY);
    }
    for (uint32_t i = 0; i < products->count; i++) {
        if (i > 0) {
            tg_vulkan_record_compute_barrier(vk, commands);
        }
        tg_vulkan_record_launch(commands, tg_sequence_at(products, i));
    }
    if (seconds != NULL) {
        vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queue->timestamps,
                              END_QUERY);
    }
    TG_TRY(tg_submitter_finish(&queue->submitter, error));
    return seconds ? read_clock(device, seconds, error) : TG_OK;
}

tg_status tg_vulkan_run(tg_device *device, const tg_sequence *products, double *seconds,
                        tg_error *error)
{
    tg_vulkan_device *ours = (tg_vulkan_device *)device;
    if (seconds != NULL && ours->queue.timestamps == VK_NULL_HANDLE) {
        return TG_FAIL(error, TG_UNSUPPORTED, "no compute queue of %s has timestamps",
                       device->profile.name);
    }
    tg_mutex_lock(ours->queue.lock);
    const tg_status status = run_locked(ours, products, seconds, error);
    tg_mutex_unlock(ours->queue.lock);
    return status;
}
