/* An opened device's buffers. */
#include "base/arithmetic.h"
#include "cuda/device.h"

#include <stdlib.h>

static tg_status allocate(const tg_cuda_device *device, tg_span *span, tg_error *error)
{
    /* The driver refuses a size of 0, and an empty buffer still has an address. */
    CUdeviceptr address = 0;
    TG_TRY(tg_cuda_enter(device, error));
    const tg_status status = TG_CU(&device->cu, error, MemAlloc, &address, TG_MAX(span->size, 1));
    span->address = address;
    return tg_cuda_leave(device, status);
}

tg_status tg_cuda_buffer_create(tg_device *device, uint64_t size, tg_buffer **buffer,
                                tg_error *error)
{
    tg_buffer *created = malloc(sizeof *created);
    if (created == NULL) {
        return TG_FAIL_MEMORY(error, "a buffer");
    }
    *created = (tg_buffer){.device = device, .span = {.size = size}};
    const tg_status status = allocate((tg_cuda_device *)device, &created->span, error);
    if (status != TG_OK) {
        free(created);
        return status;
    }
    *buffer = created;
    return TG_OK;
}

void tg_cuda_buffer_destroy(tg_buffer *buffer)
{
    const tg_cuda_device *device = (tg_cuda_device *)buffer->device;
    if (tg_cuda_enter(device, NULL) == TG_OK) {
        device->cu.MemFree(buffer->span.address);
        tg_cuda_leave(device, TG_OK);
    }
    free(buffer);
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
