/* Contexts, and each thread's stack of them. */
#include "driver/driver.h"

enum { MOST_NESTED = 32 };

static _Thread_local CUcontext stack[MOST_NESTED];
static _Thread_local int depth;

static struct primary {
    CUcontext context;
    int users;
} primaries[MOST_DEVICES];

CUcontext context_current(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

static CUcontext create(CUdevice device)
{
    CUcontext context = object_create(OBJECT_CONTEXT, sizeof *context, NULL);
    context->device = device;
    context->model = device_model_of(device);
    context->default_stream = stream_create(true);
    context->default_stream->header.context = context;
    return context;
}

static CUresult push(CUcontext context)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), INVALID_CONTEXT);
    REQUIRE(depth < MOST_NESTED, OUT_OF_MEMORY);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(pctx != NULL, INVALID_VALUE);
    REQUIRE(device_model_of(dev) != NULL, INVALID_DEVICE);
    if (primaries[dev].users++ == 0) {
        primaries[dev].context = create(dev);
    }
    *pctx = primaries[dev].context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(device_model_of(dev) != NULL, INVALID_DEVICE);
    REQUIRE(primaries[dev].users > 0, INVALID_CONTEXT);
    if (--primaries[dev].users == 0) {
        objects_destroy_in(primaries[dev].context);
        primaries[dev].context = NULL;
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags,
                     CUdevice dev)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(pctx != NULL && (flags & ~(unsigned)CU_CTX_FLAGS_MASK) == 0, INVALID_VALUE);
    REQUIRE(ctxCreateParams == NULL ||
                (ctxCreateParams->execAffinityParams == NULL && ctxCreateParams->cigParams == NULL),
            NOT_SUPPORTED);
    REQUIRE(device_model_of(dev) != NULL, INVALID_DEVICE);
    *pctx = create(dev);
    return push(*pctx);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(object_is(ctx, OBJECT_CONTEXT) && ctx != primaries[ctx->device].context,
            INVALID_CONTEXT);
    depth -= context_current() == ctx;
    objects_destroy_in(ctx);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    DRIVER_CALL(NEEDS_INIT);
    return push(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(depth > 0, INVALID_CONTEXT);
    depth--;
    if (pctx != NULL) {
        *pctx = stack[depth];
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(ctx == NULL || object_is(ctx, OBJECT_CONTEXT), INVALID_CONTEXT);
    depth -= depth > 0;
    return ctx == NULL ? CUDA_SUCCESS : push(ctx);
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    DRIVER_CALL(NEEDS_INIT);
    REQUIRE(pctx != NULL, INVALID_VALUE);
    *pctx = context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(device != NULL, INVALID_VALUE);
    *device = context_current()->device;
    return CUDA_SUCCESS;
}

static CUresult synchronize(CUcontext context)
{
    for (CUstream s = NULL; (s = object_after(s, OBJECT_STREAM)) != NULL;) {
        if (s->header.context == context && s->capture != NULL) {
            return capture_refuse(s->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
    }
    return context_run(context);
}

CUresult cuCtxSynchronize(void)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    return synchronize(context_current());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    DRIVER_CALL(ctx == NULL ? NEEDS_CONTEXT : NEEDS_INIT);
    ctx = ctx == NULL ? context_current() : ctx;
    REQUIRE(object_is(ctx, OBJECT_CONTEXT), INVALID_CONTEXT);
    REQUIRE(device != NULL, INVALID_VALUE);
    *device = ctx->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    DRIVER_CALL(ctx == NULL ? NEEDS_CONTEXT : NEEDS_INIT);
    ctx = ctx == NULL ? context_current() : ctx;
    REQUIRE(object_is(ctx, OBJECT_CONTEXT), INVALID_CONTEXT);
    return synchronize(ctx);
}
