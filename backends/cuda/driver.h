/* The CUDA driver, which is opened at run time. */
#ifndef TG_CUDA_DRIVER_H
#define TG_CUDA_DRIVER_H

#include "base/error.h"
#include "base/platform.h"

#include <cudaTypedefs.h>

/* The oldest driver that loads the cubins of a CUDA 13 toolkit. */
enum { TG_LEAST_CUDA_VERSION = 13000 };

/* Every function that we call. Each is pinned to the CUDA version that gave it the signature that
 * we use, so neither a newer header nor a newer driver changes its meaning. */
#define TG_CUDA_FUNCTIONS(X)                                                                       \
    X(CtxGetCurrent, 4000)                                                                         \
    X(CtxGetDevice, 2000)                                                                          \
    X(CtxPopCurrent, 4000)                                                                         \
    X(CtxPushCurrent, 4000)                                                                        \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGetName, 2000)                                                                         \
    X(DevicePrimaryCtxRelease, 11000)                                                              \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(DeviceTotalMem, 3020)                                                                        \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventElapsedTime, 12080)                                                                     \
    X(EventRecord, 2000)                                                                           \
    X(FuncGetAttribute, 2020)                                                                      \
    X(FuncLoad, 12040)                                                                             \
    X(FuncSetAttribute, 9000)                                                                      \
    X(GetErrorName, 6000)                                                                          \
    X(GraphDestroy, 10000)                                                                         \
    X(GraphExecDestroy, 10000)                                                                     \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphUpload, 11010)                                                                          \
    X(Init, 2000)                                                                                  \
    X(LaunchKernelEx, 11060)                                                                       \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(ModuleGetFunction, 2000)                                                                     \
    X(ModuleLoadData, 2000)                                                                        \
    X(ModuleUnload, 2000)                                                                          \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050)                                             \
    X(OccupancyMaxActiveClusters, 11070)                                                           \
    X(StreamBeginCapture, 10010)                                                                   \
    X(StreamCreate, 2000)                                                                          \
    X(StreamDestroy, 4000)                                                                         \
    X(StreamEndCapture, 10000)                                                                     \
    X(StreamSynchronize, 2000)                                                                     \
    X(TensorMapEncodeIm2col, 12000)                                                                \
    X(TensorMapEncodeTiled, 12000)

typedef struct tg_cuda_driver {
    int version; /* The newest CUDA that it supports: 13000 for 13.0. */
#define DECLARE(name, since) PFN_cu##name##_v##since name;
    TG_CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
} tg_cuda_driver;

/* Opens and initialises the driver. TG_NO_DEVICE says why it is missing or of no use. */
tg_status tg_cuda_driver_load(tg_cuda_driver *cu, tg_error *error);

/* The status for a result that is not CUDA_SUCCESS. */
static inline tg_status tg_cuda_status(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return TG_OUT_OF_DEVICE_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: return TG_NO_DEVICE;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED: return TG_UNSUPPORTED;
    /* After any of these, every call in the context fails. */
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS: return TG_DEVICE_LOST;
    default: return TG_DRIVER_ERROR;
    }
}

void tg_cuda_report(const tg_cuda_driver *cu, CUresult result, const char *function,
                    tg_error *error);

/* Turns the result of a driver call into a status, and describes a failure. */
static inline tg_status tg_cuda_check(const tg_cuda_driver *cu, CUresult result,
                                      const char *function, tg_error *error)
{
    if (result == CUDA_SUCCESS) {
        return TG_OK;
    }
    tg_cuda_report(cu, result, function, error);
    return tg_cuda_status(result);
}

/* Calls cu->name, and evaluates to its status. */
#define TG_CU(cu, error, name, ...) tg_cuda_check(cu, (cu)->name(__VA_ARGS__), "cu" #name, error)

/* The same for a call that creates `*handle`, its first argument. */
#define TG_CU_CREATE(cu, error, name, handle, ...)                                                 \
    tg_null_on_failure(TG_CU(cu, error, name, handle, __VA_ARGS__), handle, sizeof *(handle))

#endif
