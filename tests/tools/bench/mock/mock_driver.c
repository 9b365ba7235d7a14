#include "mock_driver.h"

#include <stdint.h>
#include <string.h>

enum { MAX_ALLOCATIONS = 32, MAX_GRAPH = 1024, ALIGNMENT = 256 };

struct CUgraph_st {
    size_t count;
    mock_product products[MAX_GRAPH];
};

struct CUevent_st {
    double milliseconds;
};

static struct {
    CUcontext primary, current;
    CUstream stream;
    CUgraph capture;
    double milliseconds;
    int objects;
    struct {
        uintptr_t address;
        size_t size;
    } allocations[MAX_ALLOCATIONS];
} mock;

void *mock_object_create(size_t size)
{
    void *object = aligned_alloc(ALIGNMENT, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    MUST(object != NULL);
    mock.objects++;
    return object;
}

void mock_object_destroy(void *object)
{
    MUST(object != NULL);
    mock.objects--;
    free(object);
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    MUST(mock.objects == 0);
}

/* ---- The device and its context ------------------------------------------------------------ */

CUresult cuInit(unsigned Flags)
{
    return Flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "another error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

/* The second device has the name that a test wants, and is the only one that opens. */
CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    const char *wanted = getenv("MOCK_DEVICE_NAME");
    snprintf(name, (size_t)len, "%s", dev == 1 && wanted != NULL ? wanted : "Another");
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    MUST(dev == 1);
    *pctx = mock.primary = mock_object_create(1);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    MUST(dev == 1);
    mock_object_destroy(mock.primary);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    mock.current = ctx;
    return CUDA_SUCCESS;
}

/* ---- Memory -------------------------------------------------------------------------------- */

static size_t slot_of(uintptr_t address)
{
    size_t slot = 0;
    while (mock.allocations[slot].address != address) {
        MUST(++slot < MAX_ALLOCATIONS);
    }
    return slot;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    MUST(mock.current != NULL && mock.capture == NULL);
    const size_t slot = slot_of(0);
    *dptr = mock.allocations[slot].address = (uintptr_t)mock_object_create(bytesize);
    mock.allocations[slot].size = bytesize;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    memset(&mock.allocations[slot_of(dptr)], 0, sizeof *mock.allocations);
    mock_object_destroy((void *)(uintptr_t)dptr);
    return CUDA_SUCCESS;
}

bool mock_is_allocated(const void *address, size_t size)
{
    bool found = false;
    for (size_t slot = 0; slot < MAX_ALLOCATIONS; slot++) {
        const uintptr_t offset = (uintptr_t)address - mock.allocations[slot].address;
        found |=
            offset < mock.allocations[slot].size && offset + size <= mock.allocations[slot].size;
    }
    return found;
}

static void *on_device(CUdeviceptr address, size_t size, CUstream stream)
{
    MUST(stream == mock.stream && mock.capture == NULL);
    MUST(mock_is_allocated((void *)(uintptr_t)address, size));
    return (void *)(uintptr_t)address;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    memcpy(on_device(dstDevice, ByteCount, hStream), srcHost, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    return cuMemcpyHtoDAsync(dstDevice, on_device(srcDevice, ByteCount, hStream), ByteCount,
                             hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    memcpy(dstHost, on_device(srcDevice, ByteCount, hStream), ByteCount);
    return CUDA_SUCCESS;
}

/* ---- The stream, graphs and events --------------------------------------------------------- */

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    MUST(mock.current != NULL && Flags == CU_STREAM_NON_BLOCKING);
    *phStream = mock.stream = mock_object_create(1);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    mock_object_destroy(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    MUST(hStream == mock.stream && mock.capture == NULL);
    return CUDA_SUCCESS;
}

void mock_submit(CUstream stream, const mock_product *product)
{
    MUST(stream == mock.stream && mock.current != NULL);
    if (mock.capture != NULL) {
        MUST(mock.capture->count < MAX_GRAPH);
        mock.capture->products[mock.capture->count++] = *product;
    } else {
        product->compute(product);
    }
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    MUST(cuStreamSynchronize(hStream) == CUDA_SUCCESS &&
         mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    mock.capture = mock_object_create(sizeof *mock.capture);
    mock.capture->count = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    MUST(hStream == mock.stream && mock.capture != NULL);
    *phGraph = mock.capture;
    mock.capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    MUST(flags == 0);
    *phGraphExec = memcpy(mock_object_create(sizeof *hGraph), hGraph, sizeof *hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    MUST(hGraphExec != NULL);
    return cuStreamSynchronize(hStream);
}

/* Only products in a graph move the clock. One that reads what the last one read is twice as fast,
 * as if from a cache. Each overwrites the one before, so only the last is computed. */
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    const struct CUgraph_st *graph = (CUgraph)hGraphExec;
    static const void *last_a;
    for (size_t i = 0; i < graph->count; i++) {
        const mock_product *product = &graph->products[i];
        mock.milliseconds += product->milliseconds / (product->a.data == last_a ? 2 : 1);
        last_a = product->a.data;
    }
    mock_submit(hStream, &graph->products[graph->count - 1]);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    mock_object_destroy(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    MUST(Flags == CU_EVENT_DEFAULT);
    *phEvent = mock_object_create(sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    mock_object_destroy(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    hEvent->milliseconds = mock.milliseconds;
    return cuStreamSynchronize(hStream);
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    *pMilliseconds = (float)(hEnd->milliseconds - hStart->milliseconds);
    return CUDA_SUCCESS;
}
