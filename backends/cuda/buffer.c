/* An opened device's buffers. */
#include "base/arithmetic.h"
#include "cuda/device.h"

tg_status tg_cuda_buffer_create(tg_buffer *buffer, tg_error *error)
{
    const tg_cuda_device *device = (tg_cuda_device *)buffer->device;
    /* The driver refuses a size of 0, and an empty buffer still has an address. */
    const uint64_t size = TG_MAX(buffer->span.size, 1);
    CUdeviceptr address = 0;
    TG_TRY(tg_cuda_enter(device, error));
    const tg_status status = TG_CU_CREATE(&device->cu, error, MemAlloc, &address, size);
    buffer->span.address = address;
    return tg_cuda_leave(device, status);
}

void tg_cuda_buffer_destroy(tg_buffer *buffer)
{
    const tg_cuda_device *device = (tg_cuda_device *)buffer->device;
    if (buffer->span.address != 0 && tg_cuda_enter(device, NULL) == TG_OK) {
        device->cu.MemFree(buffer->span.address);
        tg_cuda_leave(device, TG_OK);
    }
}

tg_status tg_cuda_buffer_copy(const tg_buffer *buffer, uint64_t offset, const void *from, void *to,
                              uint64_t size, tg_error *error)
{
    const tg_cuda_device *device = (tg_cuda_device *)buffer->device;
    CUstream stream = device->queue.stream;
    const CUdeviceptr place = buffer->span.address + offset;
    TG_TRY(tg_cuda_queue_begin(device, error));
    const tg_status status =
        from ? TG_CU(&device->cu, error, MemcpyHtoDAsync, place, from, size, stream)
             : TG_CU(&device->cu, error, MemcpyDtoHAsync, to, place, size, stream);
    return tg_cuda_queue_end(device, tg_cuda_stream_wait(device, stream, status, error));
}
