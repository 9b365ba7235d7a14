/* Events. One marks a place in a stream's work, or in a capture. */
#include "driver/driver.h"

struct CUevent_st {
    object header;
    CUstream stream; /* NULL if there is nothing to wait for. */
    uint64_t position;
    CUgraph capture;
    bool is_captured; /* It stays so when the capture ends. */
    bool is_recorded, has_timing;
};

void events_forget(CUstream stream, CUgraph capture)
{
    for (CUevent e = NULL; (e = object_after(e, OBJECT_EVENT)) != NULL;) {
        if (capture != NULL ? e->capture == capture : e->stream == stream) {
            e->stream = NULL;
            e->capture = NULL;
        }
    }
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(phEvent != NULL && Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING),
            INVALID_VALUE);
    *phEvent = object_create(OBJECT_EVENT, sizeof **phEvent, NULL);
    (*phEvent)->has_timing = !(Flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(object_is(hEvent, OBJECT_EVENT), INVALID_HANDLE);
    object_destroy(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    REQUIRE(object_is(hEvent, OBJECT_EVENT) && hEvent->header.context == hStream->header.context,
            INVALID_HANDLE);
    if (hStream->capture == NULL) {
        TRY(stream_order_with_default(hStream));
    }
    hEvent->stream = hStream;
    hEvent->capture = hStream->capture;
    hEvent->is_captured = hStream->capture != NULL;
    hEvent->position = hEvent->is_captured ? hStream->captured : hStream->submitted;
    hEvent->is_recorded = true;
    return CUDA_SUCCESS;
}

static CUresult check_uncaptured(CUevent event)
{
    REQUIRE(object_is(event, OBJECT_EVENT), INVALID_HANDLE);
    if (event->capture != NULL) {
        return capture_refuse(event->capture, CUDA_ERROR_CAPTURED_EVENT);
    }
    REQUIRE(!event->is_captured, INVALID_VALUE);
    return CUDA_SUCCESS;
}

static bool is_complete(CUevent event)
{
    return event->stream == NULL || event->stream->finished >= event->position;
}

static CUresult complete(CUevent event)
{
    TRY(check_uncaptured(event));
    return is_complete(event) ? CUDA_SUCCESS : stream_run(event->stream, event->position);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    return complete(hEvent);
}

CUresult cuEventQuery(CUevent hEvent)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(check_uncaptured(hEvent));
    const bool was_complete = is_complete(hEvent);
    TRY(complete(hEvent));
    return was_complete ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/* No time passes on a simulated device, so no speed can be worked out from one. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(pMilliseconds != NULL, INVALID_VALUE);
    TRY(check_uncaptured(hStart));
    TRY(check_uncaptured(hEnd));
    REQUIRE(hStart->is_recorded && hStart->has_timing && hEnd->is_recorded && hEnd->has_timing,
            INVALID_HANDLE);
    REQUIRE(is_complete(hStart) && is_complete(hEnd), NOT_READY);
    *pMilliseconds = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    REQUIRE(object_is(hEvent, OBJECT_EVENT), INVALID_HANDLE);
    REQUIRE(Flags == CU_EVENT_WAIT_DEFAULT, NOT_SUPPORTED);
    if (hEvent->capture == NULL) {
        if (hStream->capture != NULL && hEvent->is_recorded) {
            return capture_refuse(hStream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        }
        return complete(hEvent);
    }
    if (hStream == hStream->header.context->default_stream) {
        return capture_refuse(hEvent->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    if (hStream->capture != NULL && hStream->capture != hEvent->capture) {
        return capture_refuse(hStream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    hStream->capture = hEvent->capture;
    if (hStream != hEvent->stream && hEvent->position > hEvent->stream->joined) {
        hEvent->stream->joined = hEvent->position;
        hStream->captured++;
    }
    return CUDA_SUCCESS;
}
