/* The CUDA backend's objects, and what its files call in one another. */
#ifndef TG_CUDA_DEVICE_H
#define TG_CUDA_DEVICE_H

#include "api/backend.h"
#include "cuda/driver.h"
#include "cuda/solvers/program.h"
#include "cuda/tensor_maps.h"

/* What an opened device has, and an imported one leaves to the application. */
typedef struct tg_cuda_queue {
    tg_mutex *lock; /* Guards all that follows. */
    CUstream stream;
    CUevent start, end;
} tg_cuda_queue;

/* Each is named MODULE.sm_XX. */
/* Compressed fat binaries, named as their modules are. A build may leave any table empty. */
extern const tg_embedded_file tg_cuda_sm_80[], tg_cuda_sm_90[], tg_cuda_ptx[];
extern const tg_embedded_file tg_cuda_sm_89[], tg_cuda_sm_120[]; /* Only those that take fp8. */
const tg_embedded_file *tg_cuda_modules_for(const tg_profile *profile);

/* A loaded module, and its one kernel. */
typedef struct tg_cuda_module {
    struct tg_cuda_module *next;
    char name[TG_CUDA_NAME_SIZE];
    CUmodule handle;
    CUfunction function;
    uint32_t registers; /* Of each thread, at launch. */
} tg_cuda_module;

typedef struct tg_cuda_device {
    tg_device base;
    tg_cuda_driver cu;
    CUdevice handle;
    CUcontext context; /* The primary one, retained; or borrowed, if imported. */

    /* Modules depend on no size, so plans share them. They last as long as the device. */
    tg_mutex *module_lock;
    tg_cuda_module *modules;

    tg_cuda_queue queue;
} tg_cuda_device;

typedef struct tg_cuda_executable {
    const tg_cuda_device *device;
    tg_cuda_program program;
    CUfunction gemm;
    CUfunction reduction;   /* NULL unless K is split through the workspace. */
    CUfunction sum_columns; /* NULL unless the product has a bias gradient. */
    CUfunction routing;     /* NULL unless the product is routed. */
    /* How many of the GEMM's clusters, or blocks if it has no cluster, fit the device at once.
     * At least 1. */
    uint32_t resident_clusters;
    tg_tensor_maps maps; /* If the program uses TMA. */
} tg_cuda_executable;

static inline const tg_cuda_executable *tg_cuda_executable_of(const tg_launch *launch)
{
    return (const tg_cuda_executable *)launch->executable;
}

/* Makes the device's context current on this thread, until tg_cuda_leave. */
static inline tg_status tg_cuda_enter(const tg_cuda_device *device, tg_error *error)
{
    return TG_CU(&device->cu, error, CtxPushCurrent, device->context);
}

/* Restores the context that was current before, and returns `status`. */
static inline tg_status tg_cuda_leave(const tg_cuda_device *device, tg_status status)
{
    CUcontext left = NULL;
    device->cu.CtxPopCurrent(&left);
    return status;
}

/* profile.c. TG_UNSUPPORTED says why the device is of no use, and leaves its name filled in. */
tg_status tg_cuda_read_profile(const tg_cuda_driver *cu, CUdevice device, tg_profile *profile,
                               tg_error *error);

/* open.c. The first gives a new device the driver, and no context yet. */
tg_status tg_cuda_device_start(tg_cuda_device *device, tg_error *error);
tg_status tg_cuda_list(tg_device_visitor *visit, void *context, tg_error *error);
tg_status tg_cuda_open(tg_device *base, int64_t index, tg_error *error);
void tg_cuda_destroy(tg_device *device);

/* module.c. The device's context must be current. */
tg_status tg_cuda_module_get(tg_cuda_device *device, const char *name, tg_compiling compiling,
                             const tg_cuda_module **module, tg_error *error);
void tg_cuda_modules_unload(const tg_cuda_device *device);

/* executable.c */
tg_status tg_cuda_build(tg_device *device, const tg_product *product, const tg_kernel *kernel,
                        tg_compiling compiling, tg_executable **executable, tg_error *error);

/* queue.c. The first two need the context to be current. Between begin and end it is, and the
 * caller has the stream to itself. The last two take the status so far, and keep a failure. */
tg_status tg_cuda_queue_start(tg_cuda_device *device, tg_error *error);
void tg_cuda_queue_destroy(const tg_cuda_device *device);
tg_status tg_cuda_queue_begin(const tg_cuda_device *device, tg_error *error);
tg_status tg_cuda_stream_wait(const tg_cuda_device *device, CUstream stream, tg_status status,
                              tg_error *error);
tg_status tg_cuda_queue_end(const tg_cuda_device *device, tg_status status);

/* run.c */
tg_status tg_cuda_run(tg_device *device, const tg_sequence *products, double *seconds,
                      tg_error *error);

/* buffer.c */
tg_status tg_cuda_buffer_create(tg_buffer *buffer, tg_error *error);
void tg_cuda_buffer_destroy(tg_buffer *buffer);
tg_status tg_cuda_buffer_copy(const tg_buffer *buffer, uint64_t offset, const void *from, void *to,
                              uint64_t size, tg_error *error);

/* launch.c. A configuration has the kernel's cluster, if it has one, in `attributes`, which it
 * borrows. To enqueue, the device's context must be current. */
CUlaunchConfig tg_cuda_config_of(const tg_kernel *kernel, const tg_cuda_program *program,
                                 uint32_t clusters, CUlaunchAttribute *attributes);
tg_status tg_cuda_enqueue(const tg_launch *launch, CUstream stream, tg_error *error);

#endif
