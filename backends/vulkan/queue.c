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
    vk->GetDeviceQueue(device->handle, family, 0, &queue->handle);

    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = family};
    TG_TRY(TG_VK_CREATE(vk, error, CreateCommandPool, &queue->pool, device->handle, &pool, NULL));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = queue->pool,
        .commandBufferCount = 1};
    TG_TRY(TG_VK(vk, error, AllocateCommandBuffers, device->handle, &commands, &queue->commands));
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    TG_TRY(TG_VK_CREATE(vk, error, CreateFence, &queue->fence, device->handle, &fence, NULL));
    return timestamp_bits > 0 ? start_clock(device, timestamp_bits, error) : TG_OK;
}

void tg_vulkan_queue_destroy(tg_vulkan_device *device)
{
    tg_queue *queue = &device->queue;
    if (queue->lock != NULL) {
        tg_vulkan_allocation_destroy(device, &queue->staging);
        device->vk.DestroyQueryPool(device->handle, queue->timestamps, NULL);
        device->vk.DestroyFence(device->handle, queue->fence, NULL);
        device->vk.DestroyCommandPool(device->handle, queue->pool, NULL);
        tg_mutex_destroy(queue->lock);
    }
}

static void record_full_barrier(const tg_vulkan_device *device, VkPipelineStageFlags before,
                                VkAccessFlags access)
{
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = access};
    device->vk.CmdPipelineBarrier(device->queue.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  before, 0, 1, &barrier, 0, NULL, 0, NULL);
}

tg_status tg_vulkan_queue_begin(tg_vulkan_device *device, tg_error *error)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    TG_TRY(TG_VK(&device->vk, error, ResetCommandPool, device->handle, device->queue.pool, 0));
    TG_TRY(TG_VK(&device->vk, error, BeginCommandBuffer, device->queue.commands, &info));
    record_full_barrier(device, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    return TG_OK;
}

tg_status tg_vulkan_queue_submit(tg_vulkan_device *device, tg_error *error)
{
    const tg_vulkan_functions *vk = &device->vk;
    const tg_queue *queue = &device->queue;
    record_full_barrier(device, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    TG_TRY(TG_VK(vk, error, EndCommandBuffer, queue->commands));
    TG_TRY(TG_VK(vk, error, ResetFences, device->handle, 1, &queue->fence));
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &queue->commands};
    TG_TRY(TG_VK(vk, error, QueueSubmit, queue->handle, 1, &info, queue->fence));
    const tg_status status =
        TG_VK(vk, error, WaitForFences, device->handle, 1, &queue->fence, VK_TRUE, UINT64_MAX);
    if (status != TG_OK) {
        /* The work may still be running, and the caller is about to free what it uses. */
        vk->QueueWaitIdle(queue->handle);
    }
    return status;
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
    TG_TRY(tg_vulkan_queue_begin(device, error));
    if (seconds != NULL) {
        vk->CmdResetQueryPool(queue->commands, queue->timestamps, 0, QUERY_COUNT);
        vk->CmdWriteTimestamp(queue->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                              queue->timestamps, START_QUERY);
    }
    for (uint32_t i = 0; i < products->count; i++) {
        if (i > 0) {
            tg_vulkan_record_compute_barrier(vk, queue->commands);
        }
        tg_vulkan_record_launch(queue->commands, tg_sequence_at(products, i));
    }
    if (seconds != NULL) {
        vk->CmdWriteTimestamp(queue->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                              queue->timestamps, END_QUERY);
    }
    TG_TRY(tg_vulkan_queue_submit(device, error));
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
