/* Streams. Work waits in its queue until something must see its result, so a caller who forgets to
 * synchronise reads stale data every time. */
#include "driver/driver.h"

static void release(void *self)
{
    work_clear(&((CUstream)self)->queue);
}

CUstream stream_create(bool is_blocking)
{
    CUstream stream = object_create(OBJECT_STREAM, sizeof *stream, release);
    stream->is_blocking = is_blocking;
    return stream;
}

CUresult stream_resolve(CUstream *stream)
{
    REQUIRE(*stream != CU_STREAM_PER_THREAD, NOT_SUPPORTED);
    if (*stream == NULL || *stream == CU_STREAM_LEGACY) {
        *stream = context_current()->default_stream;
    }
    REQUIRE(object_is(*stream, OBJECT_STREAM), INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult stream_run(CUstream stream, uint64_t until)
{
    CUcontext context = stream->header.context;
    for (; stream->finished < until && context->failure == CUDA_SUCCESS; stream->finished++) {
        context->failure = work_run(
            &stream->queue.items[stream->queue.count - (stream->submitted - stream->finished)]);
    }
    if (stream->finished == stream->submitted) {
        work_clear(&stream->queue);
    }
    return context->failure;
}

CUresult context_run(CUcontext context)
{
    for (CUstream s = NULL; (s = object_after(s, OBJECT_STREAM)) != NULL;) {
        if (s->header.context == context) {
            TRY(stream_run(s, s->submitted));
        }
    }
    return CUDA_SUCCESS;
}

CUresult stream_order_with_default(CUstream stream)
{
    CUstream legacy = stream->header.context->default_stream;
    if (stream != legacy) {
        return stream->is_blocking ? stream_run(legacy, legacy->submitted) : CUDA_SUCCESS;
    }
    for (CUstream s = NULL; (s = object_after(s, OBJECT_STREAM)) != NULL;) {
        if (s == legacy || s->header.context != legacy->header.context || !s->is_blocking) {
            continue;
        }
        if (s->capture != NULL) {
            return capture_refuse(s->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        }
        TRY(stream_run(s, s->submitted));
    }
    return CUDA_SUCCESS;
}

CUresult stream_submit(CUstream stream, const work *w)
{
    if (stream->capture != NULL) {
        REQUIRE(!stream->capture->is_invalidated, STREAM_CAPTURE_INVALIDATED);
        work_append(&stream->capture->work, w);
        stream->captured++;
        return CUDA_SUCCESS;
    }
    TRY(stream_order_with_default(stream));
    work_append(&stream->queue, w);
    stream->submitted++;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(phStream != NULL && Flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *phStream = stream_create(Flags == CU_STREAM_DEFAULT);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(object_is(hStream, OBJECT_STREAM), INVALID_HANDLE);
    if (hStream->capture != NULL) {
        return capture_refuse(hStream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    const CUresult result = stream_run(hStream, hStream->submitted);
    events_forget(hStream, NULL);
    object_destroy(hStream);
    return result;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    if (hStream->capture != NULL) {
        return capture_refuse(hStream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    TRY(stream_order_with_default(hStream));
    return stream_run(hStream, hStream->submitted);
}

/* Unfinished work is reported once, and is done by the next query. */
CUresult cuStreamQuery(CUstream hStream)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    if (hStream->capture != NULL) {
        return capture_refuse(hStream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    const bool was_idle = hStream->finished == hStream->submitted;
    TRY(stream_run(hStream, hStream->submitted));
    return was_idle ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    DRIVER_CALL(hStream == NULL || hStream == CU_STREAM_LEGACY ? NEEDS_CONTEXT : NEEDS_INIT);
    REQUIRE(pctx != NULL, INVALID_VALUE);
    TRY(stream_resolve(&hStream));
    *pctx = hStream->header.context;
    return CUDA_SUCCESS;
}
