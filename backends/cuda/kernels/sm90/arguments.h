/* What a TMA kernel is told besides the product. The host works out all that it can. */
#ifndef TG_CUDA_KERNELS_SM90_ARGUMENTS_H
#define TG_CUDA_KERNELS_SM90_ARGUMENTS_H

#include "cuda/kernels/common/stream_k.h"
#include "cuda/kernels/sm90/shape.h"

#include <stdalign.h>

enum { TG_TENSOR_MAP_BYTES = 128 };

/* A CUtensorMap. Its dimensions are a matrix's contiguous side, its other side, and the batch; or
 * else the channel, x, y and the image. */
typedef struct tg_tensor_map {
    alignas(TG_TENSOR_MAP_BYTES) unsigned char opaque[TG_TENSOR_MAP_BYTES];
} tg_tensor_map;

/* How an input's tile is loaded. The blocks of a cluster that share it take turns at its boxes. */
typedef struct tg_tma_loads {
    uint32_t box_lines;
    uint32_t lines;   /* In all its boxes. Where the matrix has fewer than a tile, so has this. */
    uint32_t sharers; /* A bit for the rank of each, counted from the first's. */
    uint32_t inner_step, outer_step; /* From one stage's coordinates to the next's. */
    uint32_t is_streamed;            /* So L2 should evict it first. */
} tg_tma_loads;

/* What an epilogue needs. The tensor cores may idle during it, so the commonest have their own
 * code. Each of these includes those before it. */
enum {
    TG_EPILOGUE_NONE,      /* Sums are only rounded. */
    TG_EPILOGUE_LINEAR,    /* f32 sums, alpha, the bias and ReLU. */
    TG_EPILOGUE_ACTIVATED, /* Any activation. */
    TG_EPILOGUE_ANY
};

typedef struct tg_tma_stores {
    uint32_t epilogue;
    uint32_t staging, warp_bytes; /* An offset in shared memory, and each warp's part from there. */
    uint32_t box_bytes, round_boxes; /* Of a box of D, and how many of them that part holds. */
    uint32_t columns; /* Of D, that TMA may store. Threads store the rest themselves. */
    uint32_t is_streamed;
    uint32_t is_transposed;  /* D is contiguous down the kernel's columns. */
    uint32_t bias_is_by_row; /* Of the kernel's. */
} tg_tma_stores;

typedef struct tg_tma_arguments {
    tg_tensor_map a, b, d; /* A and B have none when K is 0, nor D when TMA stores no column. */
    tg_cuda_arguments call;
    tg_tma_loads a_loads, b_loads;
    tg_tma_stores stores;
    tg_stream_k stream_k; /* Without that, all items are whole. */
    tg_divisor cluster_rows;
    uint32_t is_swapped;
    uint32_t step_shift;   /* A stage holds 2 to this power of K. */
    uint32_t loaded_bytes; /* That land in a stage. */

    /* While the kernel before still runs, a block loads so many steps of the product's B, and then
     * has L2 fetch so many more. */
    uint32_t preloaded_steps, prefetched_steps;
    uint32_t batch_images; /* From one batch of a convolution to the next. */
} tg_tma_arguments;

#endif
