/* An opened device's stream: one piece of work at a time, waited for. */
#include "cuda/device.h"

tg_status tg_cuda_queue_start(tg_cuda_device *device, tg_error *error)
{
    tg_cuda_queue *queue = &device->queue;
    queue->lock = tg_mutex_create();
    if (queue->lock == NULL) {
        return TG_FAIL_MEMORY(error, "a lock");
    }
    /* The primary context is the whole process's, so stay clear of its default stream. */
    TG_TRY(TG_CU_CREATE(&device->cu, error, StreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING));
    TG_TRY(TG_CU_CREATE(&device->cu, error, EventCreate, &queue->start, CU_EVENT_DEFAULT));
    return TG_CU_CREATE(&device->cu, error, EventCreate, &queue->end, CU_EVENT_DEFAULT);
}

void tg_cuda_queue_destroy(const tg_cuda_device *device)
{
    const tg_cuda_queue *queue = &device->queue;
    if (queue->end != NULL) {
        device->cu.EventDestroy(queue->end);
    }
    if (queue->start != NULL) {
        device->cu.EventDestroy(queue->start);
    }
    if (queue->stream != NULL) {
        device->cu.StreamDestroy(queue->stream);
    }
}

tg_status tg_cuda_queue_begin(const tg_cuda_device *device, tg_error *error)
{
    TG_TRY(tg_cuda_enter(device, error));
    tg_mutex_lock(device->queue.lock);
    return TG_OK;
}

/* Waits even after a failure: earlier work may be running, and the caller is about to free what it
 * uses. */
tg_status tg_cuda_stream_wait(const tg_cuda_device *device, CUstream stream, tg_status status,
                              tg_error *error)
{
    const tg_status waited =
        TG_CU(&device->cu, status == TG_OK ? error : NULL, StreamSynchronize, stream);
    return status == TG_OK ? waited : status;
}

tg_status tg_cuda_queue_end(const tg_cuda_device *device, tg_status status)
{
    tg_mutex_unlock(device->queue.lock);
    return tg_cuda_leave(device, status);
}
