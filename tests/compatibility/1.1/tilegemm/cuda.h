/* Tilegemm in the application's own CUDA context and streams.
 *
 *  1. tg_cuda_import borrows your context.
 *  2. tg_cuda_plan_create loads kernels into it and checks them.
 *  3. tg_cuda_launch launches them on a stream.
 *
 * Every call makes that context current while it needs to, and restores the one that it found.
 * The library opens libcuda.so.1 itself, and this header needs no CUDA header. */
#ifndef TILEGEMM_CUDA_H
#define TILEGEMM_CUDA_H

#include <tilegemm/tilegemm.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;    /* What a CUcontext points to. */
struct CUstream_st; /* What a CUstream or a cudaStream_t points to. */

/* The application's CUDA context. */
typedef struct tg_cuda_context {
    uint32_t struct_size;
    uint32_t reserved; /* Zero. */
    /* It must outlive the tg_device. NULL stands for the calling thread's current context, which
     * is the one that cudaSetDevice chose. */
    struct CUctx_st *context;
} tg_cuda_context;

/* The current context. */
#define TG_CUDA_CONTEXT_INIT {sizeof(tg_cuda_context), 0, NULL}

/* Borrows a context on a device of sm_80 or later. The tg_device has no stream and no buffers.
 * Destroying it unloads its kernels, so let launches finish, and destroy graphs that hold them,
 * first. */
TG_API tg_status tg_cuda_import(const tg_cuda_context *context, tg_device **device,
                                tg_error *error);

/* As tg_plan_create, with the self-check that an opened device gets. It runs on `stream`, which
 * must not be capturing, and waits for it. `scratch` is device memory at a multiple of 16 bytes,
 * which is overwritten; see TG_SELF_CHECK_BYTES. Both are used only during the call, and not
 * at all for kernels that have been checked already. */
TG_API tg_status tg_cuda_plan_create(tg_device *device, const tg_problem *problem,
                                     struct CUstream_st *stream, tg_span scratch, tg_plan **plan,
                                     tg_error *error);

/* Checks a product and then launches it on a stream of the plan's context; NULL is the legacy
 * default stream. It never compiles, allocates, locks or waits, and may be captured in a graph.
 *
 * The product is ordered with the stream's other work as any kernel is. A kernel that follows it
 * with programmatic dependent launch must wait for it before touching an operand. A fault while it
 * runs is reported by whichever CUDA call next waits for it. */
TG_API tg_status tg_cuda_launch(const tg_plan *plan, struct CUstream_st *stream,
                                const tg_dispatch *dispatch, tg_error *error);

#ifdef __cplusplus
}
#endif

#endif
