#include "bench/cuda_stream.h"

#include "bench/peer.h"
#include "cli/host.h"
#include "inspect/profile.h"

#include <stdlib.h>
#include <string.h>

#define CUDA_DRIVER_SYMBOL(name, version, parameters) {"cu" #name #version, (void *)&stream->name},

#define CU(stream, name, ...) check(stream, "cu" #name, (stream)->name(__VA_ARGS__))

static cli_exit check(const cuda_stream *stream, const char *call, cu_result result)
{
    const char *name = NULL;
    if (result == CU_OK) {
        return CLI_SUCCESS;
    }
    stream->GetErrorName(result, &name);
    return CLI_FAIL("the peer's %s failed: %s (%d)", call, name ? name : "unknown", result);
}

/* Vulkan numbers its devices in another order, so there the name has to do. */
static cli_exit find_device(cuda_stream *stream, const json_t *profile)
{
    static const char prefix[] = "cuda:";
    const char *selector = member_text(profile, "selector");
    if (strncmp(selector, prefix, strlen(prefix)) == 0) {
        const long ordinal = strtol(selector + strlen(prefix), NULL, 10);
        return CU(stream, DeviceGet, &stream->device, (int)ordinal);
    }
    int count = 0;
    CLI_TRY(CU(stream, DeviceGetCount, &count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        char name[256];
        CLI_TRY(CU(stream, DeviceGet, &stream->device, ordinal));
        CLI_TRY(CU(stream, DeviceGetName, name, (int)sizeof name, stream->device));
        if (strcmp(name, member_text(profile, "name")) == 0) {
            return CLI_SUCCESS;
        }
    }
    return CLI_REFUSE("the peer needs CUDA, which has no device called %s",
                      member_text(profile, "name"));
}

cli_exit cuda_stream_open(cuda_stream *stream, const json_t *profile)
{
    const peer_symbol symbols[] = {CUDA_DRIVER_FUNCTIONS(CUDA_DRIVER_SYMBOL)};
    CLI_TRY(peer_load(NULL, (const char *[]){HOST_CUDA_DRIVER, NULL}, symbols,
                      sizeof symbols / sizeof *symbols));
    CLI_TRY(CU(stream, Init, 0));
    CLI_TRY(find_device(stream, profile));
    CLI_TRY(CU(stream, DevicePrimaryCtxRetain, &stream->context, stream->device));
    CLI_TRY(CU(stream, CtxSetCurrent, stream->context));
    CLI_TRY(CU(stream, StreamCreate, &stream->handle, CU_NON_BLOCKING));
    CLI_TRY(CU(stream, EventCreate, &stream->start, 0));
    return CU(stream, EventCreate, &stream->end, 0);
}

void cuda_stream_close(const cuda_stream *stream)
{
    if (stream->end != NULL) {
        stream->EventDestroy(stream->end);
    }
    if (stream->start != NULL) {
        stream->EventDestroy(stream->start);
    }
    if (stream->handle != NULL) {
        stream->StreamDestroy(stream->handle);
    }
    if (stream->context != NULL) {
        stream->CtxSetCurrent(NULL);
        stream->DevicePrimaryCtxRelease(stream->device);
    }
}

cli_exit cuda_stream_wait(const cuda_stream *stream)
{
    return CU(stream, StreamSynchronize, stream->handle);
}

cli_exit cuda_stream_read(const cuda_stream *stream, void *to, cu_address from, size_t size)
{
    CLI_TRY(CU(stream, MemcpyDtoHAsync, to, from, size, stream->handle));
    return cuda_stream_wait(stream);
}

cli_exit cuda_stream_write(const cuda_stream *stream, cu_address to, const void *from, size_t size,
                           size_t stride, uint32_t copies)
{
    CLI_TRY(CU(stream, MemcpyHtoDAsync, to, from, size, stream->handle));
    for (uint32_t copy = 1; copy < copies; copy++) {
        CLI_TRY(CU(stream, MemcpyDtoDAsync, to + (copy * stride), to, size, stream->handle));
    }
    return cuda_stream_wait(stream);
}

cli_exit cuda_stream_allocate(const cuda_stream *stream, size_t size, cu_address *address)
{
    return CU(stream, MemAlloc, address, size);
}

void cuda_stream_free(const cuda_stream *stream, cu_address address)
{
    if (address != 0) {
        stream->MemFree(address);
    }
}

static cli_exit capture(const cuda_stream *stream, cuda_work *enqueue, void *context,
                        uint32_t repeats, cu_executable *executable)
{
    CLI_TRY(CU(stream, StreamBeginCapture, stream->handle, CU_CAPTURE_THIS_THREAD));
    cli_exit status = CLI_SUCCESS;
    for (uint32_t i = 0; i < repeats && status == CLI_SUCCESS; i++) {
        status = enqueue(context);
    }
    cu_graph graph = NULL;
    CLI_TRY(CU(stream, StreamEndCapture, stream->handle, &graph));
    if (status == CLI_SUCCESS) {
        status = CU(stream, GraphInstantiateWithFlags, executable, graph, 0);
    }
    stream->GraphDestroy(graph);
    return status;
}

static cli_exit replay(const cuda_stream *stream, cu_executable executable, double *seconds)
{
    float milliseconds = 0;
    CLI_TRY(CU(stream, GraphUpload, executable, stream->handle));
    CLI_TRY(CU(stream, EventRecord, stream->start, stream->handle));
    CLI_TRY(CU(stream, GraphLaunch, executable, stream->handle));
    CLI_TRY(CU(stream, EventRecord, stream->end, stream->handle));
    CLI_TRY(cuda_stream_wait(stream));
    CLI_TRY(CU(stream, EventElapsedTime, &milliseconds, stream->start, stream->end));
    *seconds = milliseconds * 1e-3;
    return CLI_SUCCESS;
}

cli_exit cuda_stream_time(const cuda_stream *stream, cuda_work *enqueue, void *context,
                          uint32_t repeats, double *seconds)
{
    cu_executable executable = NULL;
    CLI_TRY(capture(stream, enqueue, context, repeats, &executable));
    const cli_exit status = replay(stream, executable, seconds);
    stream->GraphExecDestroy(executable);
    return status;
}
