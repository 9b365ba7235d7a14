/* What the host and the TMA kernels must agree on: the arguments, the boxes that a tile is loaded
 * and stored in, and the layout of shared memory. Rows and columns here are the kernel's, which are
 * D's columns and rows when the operands are swapped. */
#ifndef TG_CUDA_KERNELS_SM90_ARGUMENTS_H
#define TG_CUDA_KERNELS_SM90_ARGUMENTS_H

#include "cuda/kernels/common/arguments.h"

#include <stdalign.h>
#include <stdbool.h>

enum {
    TG_WARPGROUP_WARPS = 4,
    TG_WARPGROUP_THREADS = TG_WARPGROUP_WARPS * TG_WARP_THREADS,
    TG_WGMMA_ROWS = 64,

    TG_TMA_STEP_BYTES = 128, /* Of K in a stage: the span of the widest swizzle. */
    TG_SWIZZLE_ROWS = 8,     /* After which a swizzle's pattern repeats. */
    TG_TMA_ALIGNMENT = TG_SWIZZLE_ROWS * TG_TMA_STEP_BYTES,
    TG_BARRIER_BYTES = 8,

    /* A warp stores its accumulators a box at a time. */
    TG_STORE_ROWS = TG_WGMMA_ROWS / TG_WARPGROUP_WARPS,
    TG_STORE_COLUMNS = 32,
    TG_LARGEST_STORE_BYTES = sizeof(float) * TG_STORE_ROWS * TG_STORE_COLUMNS,

    TG_TENSOR_MAP_BYTES = 128,

    /* Of a kernel that promotes its sums. A thread has registers for the totals and the partial
     * sums of this many columns, */
    TG_MOST_PROMOTED_COLUMNS = 192,
    /* or of this many if each has its own scale for each step. */
    TG_MOST_SCALED_COLUMNS = 128,
    TG_SCALED_BLOCK_LINES = 128, /* The least that share a scale, if any do. */

    /* What ptxas gives each thread of tma_specialized.cu: an even share for three warpgroups. */
    TG_SPECIALIZED_REGISTERS = 168
};

/* A CUtensorMap. Its dimensions are a matrix's contiguous side, its other side, and the batch. */
typedef struct tg_tensor_map {
    alignas(TG_TENSOR_MAP_BYTES) unsigned char opaque[TG_TENSOR_MAP_BYTES];
} tg_tensor_map;

/* What an epilogue needs. The tensor cores idle during it, so the commonest have their own code. */
enum {
    TG_EPILOGUE_NONE,   /* Sums are only rounded. */
    TG_EPILOGUE_LINEAR, /* f32 sums, alpha, a bias for each column, and ReLU. */
    TG_EPILOGUE_ANY
};

typedef struct tg_tma_arguments {
    tg_tensor_map a, b, d; /* A and B have none when K is 0, nor D when `stored_columns` is. */
    tg_cuda_arguments call;
    uint32_t epilogue;
    uint32_t staging_bytes;
    uint32_t stored_columns; /* Of D, that TMA may store. Threads store the rest themselves. */
    uint32_t a_is_streamed, b_is_streamed, d_is_streamed; /* So L2 should evict it first. */
} tg_tma_arguments;

/* The lines, of a tile's `lines`, in each box that it is loaded in. Blocks that share the tile take
 * turns at its boxes. Where K is not contiguous, elements have 16 bits and a box's width is that of
 * its swizzle. */
TG_EITHER_SIDE uint32_t tg_tma_box_lines(uint32_t lines, uint32_t k_is_contiguous, uint32_t sharers)
{
    const uint32_t widest = TG_TMA_STEP_BYTES / sizeof(uint16_t);
    if (!k_is_contiguous) {
        return lines % widest == 0 ? widest : widest / 2;
    }
    return lines % (sharers * TG_SWIZZLE_ROWS) == 0 ? lines / sharers : lines;
}

/* Whether a warpgroup's share of a tile leaves registers for the second words of long_sums.cuh. */
TG_EITHER_SIDE bool tg_warpgroup_carries(uint32_t rows, uint32_t columns)
{
    return rows * columns <= TG_WGMMA_ROWS * TG_MOST_PROMOTED_COLUMNS;
}

/* How many parts of a tile's width are summed and promoted in turn. */
TG_EITHER_SIDE uint32_t tg_promoted_parts(uint32_t columns)
{
    return columns > TG_MOST_PROMOTED_COLUMNS ? 2 : 1;
}

/* Offsets into a block's shared memory, in bytes. The stages come first, each with A and then B. */
typedef struct tg_tma_layout {
    uint32_t b, stage_bytes;
    uint32_t staging;     /* For D: `staging_bytes`, in equal parts for the warps that multiply. */
    uint32_t full, empty; /* A barrier of each kind for each stage. */
    uint32_t end;
} tg_tma_layout;

TG_EITHER_SIDE tg_tma_layout tg_tma_layout_of(uint32_t rows, uint32_t columns, uint32_t stages,
                                              uint32_t staging_bytes)
{
    const uint32_t stage_bytes = (rows + columns) * TG_TMA_STEP_BYTES;
    const uint32_t full = stages * stage_bytes + staging_bytes;
    const tg_tma_layout layout = {rows * TG_TMA_STEP_BYTES,
                                  stage_bytes,
                                  stages * stage_bytes,
                                  full,
                                  full + stages * TG_BARRIER_BYTES,
                                  full + 2 * stages * TG_BARRIER_BYTES};
    return layout;
}

#endif
