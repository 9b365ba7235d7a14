/* The tensor maps of a TMA kernel. Their boxes are folded once, with the plan. Sizes, strides and
 * addresses are bound for each call, and the maps then travel in the kernel's arguments. */
#ifndef TG_CUDA_TENSOR_MAPS_H
#define TG_CUDA_TENSOR_MAPS_H

#include "cuda/driver.h"
#include "cuda/kernels/sm90/arguments.h"
#include "cuda/solvers/program.h"
#include "transfer/fold.h"

#define TG_TMA_STRIDE_LIMIT (UINT64_C(1) << 40) /* Bytes. Every stride of a map is below it. */

/* A and B are the kernel's, so a swap has exchanged them. */
typedef struct tg_tensor_maps {
    tg_folded_transfer a, b, d;
} tg_tensor_maps;

tg_status tg_tensor_maps_fold(tg_tensor_maps *maps, const tg_product *product,
                              const tg_kernel *kernel, const tg_cuda_program *program,
                              tg_error *error);

/* A batch of matrices, as they lie in memory. */
typedef struct tg_tensor {
    uint64_t address;
    tg_type type;
    uint32_t inner, outer, batches;
    uint32_t leading_dimension; /* Elements. */
    uint64_t batch_stride;      /* Bytes; 0 to use one matrix for every batch. */
    uint32_t box_outer;         /* For an input with K contiguous, whose boxes' lines are open. */
} tg_tensor;

tg_status tg_tensor_map_encode(const tg_folded_transfer *folded, const tg_cuda_driver *cu,
                               const tg_tensor *matrix, tg_tensor_map *map, tg_error *error);

/* So many images of a convolution's A, in boxes of `box_rows` windows. It is not folded, since a
 * descriptor cannot leave its corners open, and a self-check has corners of its own. */
tg_status tg_tensor_map_encode_images(const tg_cuda_driver *cu, const tg_launch *launch,
                                      uint64_t images, uint32_t box_rows, tg_tensor_map *map,
                                      tg_error *error);

#endif
