/* An opened device's buffers. They live in device memory, and the host reaches them through one
 * staging buffer. */
#include "base/arithmetic.h"
#include "vulkan/device.h"
#include "vulkan/physical_device.h"

enum { STAGING_BYTES = 8 << 20 };

tg_status tg_vulkan_buffer_create(tg_buffer *buffer, tg_error *error)
{
    const tg_vulkan_device *device = (const tg_vulkan_device *)buffer->device;
    tg_vulkan_buffer *ours = (tg_vulkan_buffer *)buffer;
    const tg_memory_use use = {
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
        .required =
            tg_shares_host_memory(&device->base.profile) ? 0 : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        .preferred = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    };
    TG_TRY(tg_vulkan_allocate(device, buffer->span.size + TG_BUFFER_ALIGNMENT, use,
                              &ours->allocation, error));
    const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = ours->allocation.buffer};
    const uint64_t address = device->vk.GetBufferDeviceAddress(device->handle, &info);
    buffer->span.address = tg_round_up(address, TG_BUFFER_ALIGNMENT);
    ours->offset = buffer->span.address - address;
    return TG_OK;
}

void tg_vulkan_buffer_destroy(tg_buffer *buffer)
{
    tg_vulkan_allocation_destroy((const tg_vulkan_device *)buffer->device,
                                 &((tg_vulkan_buffer *)buffer)->allocation);
}

static tg_status ensure_staging(tg_vulkan_device *device, tg_error *error)
{
    tg_queue *queue = &device->queue;
    if (queue->staging.buffer != VK_NULL_HANDLE) {
        return TG_OK;
    }
    const tg_memory_use use = {
        .required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
        .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    };
    tg_status status = tg_vulkan_allocate(device, STAGING_BYTES, use, &queue->staging, error);
    if (status == TG_OK) {
        status = TG_VK(&device->vk, error, MapMemory, device->handle, queue->staging.memory, 0,
                       VK_WHOLE_SIZE, 0, &queue->staging_memory);
    }
    if (status != TG_OK) {
        tg_vulkan_allocation_destroy(device, &queue->staging);
    }
    return status;
}

static tg_status copy_on_device(const tg_vulkan_device *device, VkBuffer from, VkBuffer to,
                                VkBufferCopy range, tg_error *error)
{
    const tg_submitter *submitter = &device->queue.submitter;
    TG_TRY(tg_submitter_begin(submitter, error));
    device->vk.CmdCopyBuffer(submitter->commands, from, to, 1, &range);
    return tg_submitter_finish(submitter, error);
}

static tg_status copy_locked(const tg_vulkan_buffer *buffer, uint64_t offset, const char *from,
                             char *to, uint64_t size, tg_error *error)
{
    tg_vulkan_device *device = (tg_vulkan_device *)buffer->base.device;
    const tg_queue *queue = &device->queue;
    TG_TRY(ensure_staging(device, error));
    for (uint64_t done = 0; done < size; done += STAGING_BYTES) {
        const uint64_t place = buffer->offset + offset + done;
        const size_t bytes = (size_t)TG_MIN(size - done, STAGING_BYTES);
        if (from != NULL) {
            memcpy(queue->staging_memory, from + done, bytes);
            TG_TRY(copy_on_device(device, queue->staging.buffer, buffer->allocation.buffer,
                                  (VkBufferCopy){0, place, bytes}, error));
        } else if (to != NULL) {
            TG_TRY(copy_on_device(device, buffer->allocation.buffer, queue->staging.buffer,
                                  (VkBufferCopy){place, 0, bytes}, error));
            memcpy(to + done, queue->staging_memory, bytes);
        }
    }
    return TG_OK;
}

tg_status tg_vulkan_buffer_copy(const tg_buffer *buffer, uint64_t offset, const void *from,
                                void *to, uint64_t size, tg_error *error)
{
    tg_mutex *lock = ((tg_vulkan_device *)buffer->device)->queue.lock;
    tg_mutex_lock(lock);
    const tg_status status =
        copy_locked((const tg_vulkan_buffer *)buffer, offset, from, to, size, error);
    tg_mutex_unlock(lock);
    return status;
}
