/* What a CUDA solver says of a kernel, so that it can be loaded and launched. Plain data, with no
 * CUDA header behind it. */
#ifndef TG_CUDA_SOLVERS_PROGRAM_H
#define TG_CUDA_SOLVERS_PROGRAM_H

#include "cuda/kernels/network/arguments.h"
#include "cuda/kernels/sm90/shape.h"
#include "planner/solver.h"

enum {
    TG_CUDA_NAME_SIZE = 64,
    TG_LEAST_ARCHITECTURE = 80,
    TG_ADA = 89,
    TG_HOPPER = 90, /* The one architecture that has wgmma. */
    TG_RTX_BLACKWELL = 120
};

/* Whether mma.sync multiplies fp8 as it is. Machine code runs on its whole major version. */
static inline bool tg_has_fp8_mma(const tg_profile *profile)
{
    const uint32_t architecture = profile->cuda.architecture;
    return architecture == TG_ADA || architecture / 10 == TG_RTX_BLACKWELL / 10;
}

/* The f16 multiply-adds that mma.sync does in a cycle of a unit. Hopper's profile has wgmma's. */
static inline double tg_mma_rate(const tg_profile *profile)
{
    const double share_on_hopper = 0.6;
    return profile->rates.matrix_fma *
           (profile->cuda.architecture == TG_HOPPER ? share_on_hopper : 1);
}

static inline bool tg_has_column_major_d(const tg_product *product)
{
    return tg_epilogue_needs(&product->epilogue, TG_STEP_TRANSPOSE);
}

typedef struct tg_cuda_program {
    /* A row of kernels/modules.cmake. Its one kernel has the same name. */
    char module[TG_CUDA_NAME_SIZE];
    uint32_t stages;

    /* It computes the transposed product, so it is given B as A, and C, D and the bias transposed.
     */
    bool swapped;
    bool persistent; /* Launch no more blocks than fit the device; they loop over the items. */

    /* These are 0 unless it takes tg_tma_arguments, rather than tg_cuda_arguments. */
    tg_tma_shape shape;
    uint32_t warp_staging_bytes;
    uint32_t cluster_parts; /* Of K, that a cluster adds up. */

    /* What each thread must be launched with for setmaxnreg not to wait for ever; 0 for any. */
    uint32_t launch_registers;

    tg_cuda_network network; /* It has no layers unless the kernel takes tg_network_arguments. */
} tg_cuda_program;

/* Whether the kernel writes all its sums to the workspace, and leaves the epilogue to reduce.cu. */
static inline bool tg_leaves_sums(const tg_kernel *kernel)
{
    return tg_workspace_parts(kernel, kernel->split_k) > 1;
}

/* Of the first pass. The workspace is always row-major. */
static inline bool tg_stores_column_major(const tg_product *product, const tg_kernel *kernel)
{
    return tg_has_column_major_d(product) && !tg_leaves_sums(kernel);
}

static inline bool tg_uses_tma(const tg_cuda_program *program)
{
    return program->shape.rows > 0;
}

typedef struct tg_cuda_solver {
    tg_solver base;
    /* `program` arrives zeroed. */
    void (*describe)(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program);
} tg_cuda_solver;

extern const tg_cuda_solver tg_tma_specialized_solver, tg_tma_multistage_solver,
    tg_cuda_network_solver;

/* Ends with NULL. */
extern const tg_solver *const tg_cuda_solvers[];
extern const struct tg_allowance tg_cuda_allowance;

tg_input_kind tg_cuda_kind_of(const tg_product *product);
const char *tg_cuda_kind_name(tg_input_kind kind); /* As the names of modules spell it. */

/* Whether the kernels handle the type of every operand. Declines if not. */
bool tg_cuda_handles_types(tg_query *query);

static inline tg_cuda_program tg_cuda_program_of(const tg_product *product, const tg_kernel *kernel)
{
    tg_cuda_program program = {0};
    ((const tg_cuda_solver *)kernel->solver)->describe(product, kernel, &program);
    return program;
}

#endif
