/* From a checked launch to what its kernels are told. */
#ifndef TG_CUDA_ARGUMENTS_H
#define TG_CUDA_ARGUMENTS_H

#include "api/backend.h"
#include "cuda/kernels/common/arguments.h"
#include "cuda/solvers/program.h"

#define TG_MAX_ITEMS INT32_MAX /* Blocks in a grid. */

/* The blocks that one batch needs in the larger of its passes. Saturates. */
uint64_t tg_cuda_blocks_in_batch(const tg_launch *launch);

/* These take a launch whose blocks, in all its batches, are at most TG_MAX_ITEMS. */
tg_cuda_arguments tg_cuda_gemm_arguments(const tg_launch *launch, const tg_cuda_program *program,
                                         uint32_t resident_clusters);
tg_cuda_arguments tg_cuda_reduction_arguments(const tg_launch *launch);

/* For the pass that adds up the rows which a launch of `m` rows has left. */
tg_column_sum_arguments tg_cuda_column_sum_arguments(const tg_launch *launch, uint32_t m);

#endif
