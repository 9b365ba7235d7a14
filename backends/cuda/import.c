/* Borrowing the application's context, and launching on its streams. */
#include "base/sized_struct.h"
#include "cuda/device.h"

#include <tilegemm/cuda.h>

static tg_status import(tg_cuda_device *device, CUcontext context, tg_error *error)
{
    const tg_cuda_driver *cu = &device->cu;
    TG_TRY(tg_cuda_device_start(device, error));
    if (context == NULL) {
        TG_TRY(TG_CU(cu, error, CtxGetCurrent, &context));
    }
    if (context == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "context", 0, 0,
                             "no context was given and this thread has none current; "
                             "cudaSetDevice or cuCtxSetCurrent makes one so");
    }
    device->context = context;
    TG_TRY(tg_cuda_enter(device, error));
    TG_TRY(tg_cuda_leave(device, TG_CU(cu, error, CtxGetDevice, &device->handle)));
    return tg_cuda_read_profile(cu, device->handle, &device->base.profile, error);
}

tg_status tg_cuda_import(const tg_cuda_context *context, tg_device **device, tg_error *error)
{
    TG_CLEAR_RESULT(device, error);
    tg_cuda_context read;
    TG_TRY(tg_sized_struct_read(context, &read, sizeof read,
                                offsetof(tg_cuda_context, context) + sizeof(void *), "context",
                                error));
    TG_TRY(tg_check_range("reserved", read.reserved, 0, 0, error));

    tg_device *made = NULL;
    TG_TRY(tg_device_allocate(&tg_cuda_backend, &made, error));
    made->imported = true;
    return tg_device_hand_over(made, import((tg_cuda_device *)made, read.context, error), device);
}

typedef struct lent_stream {
    tg_lent_queue base;
    CUstream stream;
} lent_stream;

static tg_status run_on_lent_stream(const tg_lent_queue *lent, const tg_launch *launch, void *image,
                                    uint64_t size, uint64_t result_size, tg_error *error)
{
    const tg_cuda_device *device = tg_cuda_executable_of(launch)->device;
    const tg_cuda_driver *cu = &device->cu;
    CUstream stream = ((const lent_stream *)lent)->stream;
    const CUdeviceptr scratch = lent->scratch.address;
    TG_TRY(tg_cuda_enter(device, error));
    tg_status status = TG_CU(cu, error, MemcpyHtoDAsync, scratch, image, size, stream);
    if (status == TG_OK) {
        status = tg_cuda_enqueue(launch, stream, error);
    }
    if (status == TG_OK) {
        status = TG_CU(cu, error, MemcpyDtoHAsync, image, scratch, result_size, stream);
    }
    return tg_cuda_leave(device, tg_cuda_stream_wait(device, stream, status, error));
}

tg_status tg_cuda_plan_create(tg_device *device, const tg_problem *problem, CUstream stream,
                              tg_span scratch, tg_plan **plan, tg_error *error)
{
    const lent_stream lent = {{scratch, run_on_lent_stream}, stream};
    return tg_plan_create_on(device, &tg_cuda_backend, problem, &lent.base, plan, error);
}

tg_status tg_cuda_launch(const tg_plan *plan, CUstream stream, const tg_dispatch *dispatch,
                         tg_error *error)
{
    tg_launch launch;
    TG_TRY(tg_plan_prepare(plan, &tg_cuda_backend, dispatch, &launch, error));
    const tg_cuda_device *device = tg_cuda_executable_of(&launch)->device;
    TG_TRY(tg_cuda_enter(device, error));
    return tg_cuda_leave(device, tg_cuda_enqueue(&launch, stream, error));
}
