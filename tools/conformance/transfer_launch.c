#include "conformance/transfer_launch.h"

#include <stdio.h>

#ifndef HAS_TRANSFER_PTX

/* No CUDA device can be opened in such a build. */
tg_status transfer_launch(const tg_ptx_form *form, const tg_lowering *lowering,
                          const transfer_job *job, tg_error *error)
{
    (void)form;
    (void)lowering;
    (void)job;
    snprintf(error->message, sizeof error->message, "this build has no CUDA kernels");
    return TG_UNSUPPORTED;
}

#else

#include "cli/host.h"

#include <cudaTypedefs.h>
#include <string.h>

#include "transfer_ptx.h" /* The build writes it. */

enum { THREADS = 64, BARRIER_BYTES = 8 };

typedef struct driver {
    PFN_cuGetProcAddress_v12000 find;
    void (*found)(void); /* The function that is about to be called. */
    tg_error *error;
    tg_status status;
} driver;

/* Keeps the first failure. */
static bool succeeded(driver *cu, CUresult result, const char *function)
{
    if (result != CUDA_SUCCESS && cu->status == TG_OK) {
        snprintf(cu->error->message, sizeof cu->error->message, "%s returned CUresult %d", function,
                 result);
        /* A kernel's fault spoils its context. */
        cu->status =
            strcmp(function, "cuStreamSynchronize") == 0 ? TG_DEVICE_LOST : TG_DRIVER_ERROR;
    }
    return result == CUDA_SUCCESS;
}

static bool find(driver *cu, const char *name, int since)
{
    void *symbol = NULL;
    const bool is_found =
        cu->find && cu->find(name, &symbol, since, 0, NULL) == CUDA_SUCCESS && symbol;
    memcpy((void *)&cu->found, (const void *)&symbol, sizeof symbol);
    return succeeded(cu, is_found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND, name);
}

/* Calls a function of the driver, in the version that it has had `since`. */
#define CALL(cu, name, since, ...)                                                                 \
    (find(cu, #name, since) &&                                                                     \
     succeeded(cu, ((PFN_##name##_v##since)(cu)->found)(__VA_ARGS__), #name))

static bool encode(driver *cu, const tg_lowering *lowering, CUtensorMap *map)
{
    const tg_tensor_map_arguments *a = &lowering->tensor_map;
    void *address = (void *)(uintptr_t)a->global_address;
    if (lowering->encoding == TG_ENCODING_TILED) {
        return CALL(cu, cuTensorMapEncodeTiled, 12000, map, a->data_type, a->rank, address,
                    a->global_dim, a->global_strides, a->box_dim, a->element_strides, a->interleave,
                    a->swizzle, a->l2_promotion, a->oob_fill);
    }
    return CALL(cu, cuTensorMapEncodeIm2col, 12000, map, a->data_type, a->rank, address,
                a->global_dim, a->global_strides, a->lower_corner, a->upper_corner,
                a->channels_per_pixel, a->pixels_per_column, a->element_strides, a->interleave,
                a->swizzle, a->l2_promotion, a->oob_fill);
}

static bool load(driver *cu, const tg_ptx_form *form, CUmodule *module)
{
    const size_t size = strlen(transfer_ptx) + sizeof *form;
    char *text = host_allocate(size, 1);
    const char *mark = strstr(transfer_ptx, TRANSFER_MARK);
    snprintf(text, size, "%.*s%s %s;%s", (int)(mark - transfer_ptx), transfer_ptx, form->opcode,
             form->operands, mark + strlen(TRANSFER_MARK));
    const bool is_loaded = CALL(cu, cuModuleLoadData, 2000, module, text);
    free(text);
    return is_loaded;
}

static void run(driver *cu, const tg_ptx_form *form, const tg_lowering *lowering, transfer_job job)
{
    CUtensorMap map;
    CUmodule module = NULL;
    if (!encode(cu, lowering, &map) || !load(cu, form, &module)) {
        return;
    }
    CUfunction function = NULL;
    if (CALL(cu, cuModuleGetFunction, 2000, &function, module, "transfer") &&
        CALL(cu, cuLaunchKernel, 4000, function, TRANSFER_BLOCKS, 1, 1, THREADS, 1, 1,
             TRANSFER_IMAGE_BYTES + BARRIER_BYTES, NULL, (void *[]){&map, &job}, NULL)) {
        (void)CALL(cu, cuStreamSynchronize, 2000, NULL);
    }
    (void)CALL(cu, cuModuleUnload, 2000, module);
}

tg_status transfer_launch(const tg_ptx_form *form, const tg_lowering *lowering,
                          const transfer_job *job, tg_error *error)
{
    driver cu = {.error = error};
    void *library = host_open_library(HOST_CUDA_DRIVER, &(const char *){NULL});
    if (library != NULL) {
        host_find_function(library, "cuGetProcAddress_v2", (void *)&cu.find);
    }
    CUcontext context = NULL;
    if (CALL(&cu, cuPointerGetAttribute, 4000, &context, CU_POINTER_ATTRIBUTE_CONTEXT,
             job->images) &&
        CALL(&cu, cuCtxPushCurrent, 4000, context)) {
        run(&cu, form, lowering, *job);
        (void)CALL(&cu, cuCtxPopCurrent, 4000, &context);
    }
    return cu.status;
}

#endif
