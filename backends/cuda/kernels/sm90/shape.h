/* What follows from the tile that a TMA kernel is compiled for: its warps, its registers, and the
 * layout of its shared memory. The host and the kernels both work these out from here. Rows and
 * columns are the kernel's, which are D's columns and rows when the operands are swapped. */
#ifndef TG_CUDA_KERNELS_SM90_SHAPE_H
#define TG_CUDA_KERNELS_SM90_SHAPE_H

#include "cuda/kernels/formats/types.h"

enum {
    TG_WARPGROUP_WARPS = 4,
    TG_WARPGROUP_THREADS = TG_WARPGROUP_WARPS * TG_WARP_THREADS,
    TG_WGMMA_ROWS = 64,
    TG_WARP_ROWS = TG_WGMMA_ROWS / TG_WARPGROUP_WARPS,

    TG_TMA_STEP_BYTES = 128, /* Of a line in a box: the span of the widest swizzle. */
    TG_SWIZZLE_ROWS = 8,     /* After which a swizzle's pattern repeats. */
    TG_TMA_ALIGNMENT = TG_SWIZZLE_ROWS * TG_TMA_STEP_BYTES,

    TG_MOST_STAGES = 24,
    TG_MOST_CONSUMERS = 3,
    TG_MOST_REGISTERS = 255,
    TG_WIDEST_STORE_BOX = 32,

    /* Of a kernel that promotes its sums. A thread has registers for the totals and the partial
     * sums of this many columns, */
    TG_MOST_PROMOTED_COLUMNS = 192,
    /* or of this many if each has its own scale for each step, or if it also holds weights. */
    TG_MOST_SCALED_COLUMNS = 128,
    TG_SCALED_BLOCK_LINES = 128 /* The least that share a scale, if any do. */
};

/* A row of modules.cmake. */
typedef struct tg_tma_shape {
    tg_input_kind kind;
    uint32_t rows, columns;
    bool is_ping_pong; /* Two warpgroups take turns at whole tiles, instead of sharing each. */
} tg_tma_shape;

/* Packed weights are always the kernel's A, since wgmma takes only that from registers. */
TG_EITHER_SIDE bool tg_tma_dequantises(tg_tma_shape shape)
{
    return shape.kind == TG_KIND_W4 || shape.kind == TG_KIND_W8;
}

/* Whether a module also has the code for images, the pre-activation and the bias gradient. Only
 * tiles whose columns are a power of two do, which keeps the library small. */
TG_EITHER_SIDE bool tg_tma_is_neural(tg_tma_shape shape)
{
    const uint32_t least_columns = 64;
    return shape.kind == TG_KIND_B16 && shape.columns >= least_columns &&
           (shape.columns & (shape.columns - 1)) == 0;
}

/* ---- Warps and registers of tma_specialized.cu --------------------------------------------- */

/* The warpgroups that multiply. */
TG_EITHER_SIDE uint32_t tg_tma_consumers(tg_tma_shape shape)
{
    const uint32_t wgmmas_down = shape.rows / TG_WGMMA_ROWS;
    return shape.is_ping_pong || wgmmas_down > TG_MOST_CONSUMERS ? 2 : wgmmas_down;
}

TG_EITHER_SIDE uint32_t tg_tma_consumer_rows(tg_tma_shape shape)
{
    return shape.is_ping_pong ? shape.rows : shape.rows / tg_tma_consumers(shape);
}

/* Whether a unit has registers for two blocks. If they also share its memory, one can start up and
 * fetch its weights while the other, of the kernel before, is finishing. */
TG_EITHER_SIDE bool tg_tma_is_light(tg_tma_shape shape)
{
    const uint32_t most_alone = 128;
    const uint32_t most_in_a_pair = 64;
    const uint32_t most_beside_weights = 16;
    /* The other kinds have a second word for each sum. */
    const uint32_t columns = shape.kind == TG_KIND_B16 ? shape.columns : 2 * shape.columns;
    if (shape.is_ping_pong || shape.rows > 2 * TG_WGMMA_ROWS) {
        return false;
    }
    if (shape.rows == TG_WGMMA_ROWS) {
        return columns <= most_alone;
    }
    return tg_tma_dequantises(shape) ? shape.columns <= most_beside_weights
                                     : columns <= most_in_a_pair;
}

/* Whether the producer gives its registers to the consumers. They move only between whole
 * warpgroups, so it then comes with three idle warps. */
TG_EITHER_SIDE bool tg_tma_moves_registers(tg_tma_shape shape)
{
    return tg_tma_consumers(shape) > 1 && !tg_tma_is_light(shape);
}

TG_EITHER_SIDE uint32_t tg_tma_threads(tg_tma_shape shape)
{
    return (tg_tma_consumers(shape) * TG_WARPGROUP_THREADS) +
           (tg_tma_moves_registers(shape) ? TG_WARPGROUP_THREADS : TG_WARP_THREADS);
}

/* The most that ptxas gives each thread, and just what it gives those of a kernel that moves them.
 * Each quarter of a unit shares its registers evenly among its warps. */
TG_EITHER_SIDE uint32_t tg_tma_launch_registers(tg_tma_shape shape)
{
    const uint32_t lane_registers = 512;
    const uint32_t granule = 8;
    const uint32_t threads = tg_tma_threads(shape) * (tg_tma_is_light(shape) ? 2 : 1);
    const uint32_t warps = (threads + TG_WARPGROUP_THREADS - 1) / TG_WARPGROUP_THREADS;
    return lane_registers / warps / granule * granule;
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

/* ---- Boxes --------------------------------------------------------------------------------- */

/* The largest power of two, up to `most`, that divides `lines`. */
TG_EITHER_SIDE uint32_t tg_even_share(uint32_t lines, uint32_t most)
{
    return (lines | most) & (0U - (lines | most));
}

/* Where K is not contiguous, elements have 16 bits and a box is as wide as its swizzle. */
TG_EITHER_SIDE uint32_t tg_transposed_box_lines(uint32_t lines)
{
    return tg_even_share(lines, TG_TMA_STEP_BYTES / sizeof(uint16_t));
}

/* A warp stores its accumulators in boxes of TG_WARP_ROWS rows and this many columns. */
TG_EITHER_SIDE uint32_t tg_store_box_columns(uint32_t columns)
{
    return tg_even_share(columns, TG_WIDEST_STORE_BOX);
}

/* ---- Shared memory ------------------------------------------------------------------------- */

/* A stage's B is this many panels along K, each of TG_TMA_STEP_BYTES for every column. Weights are
 * smaller than what they multiply, so they need more for a step to be worth its barriers. */
TG_EITHER_SIDE uint32_t tg_tma_panels(tg_tma_shape shape)
{
    const uint32_t most_narrow_columns = 32;
    if (!tg_tma_dequantises(shape)) {
        return 1;
    }
    return shape.kind == TG_KIND_W4 && shape.columns <= most_narrow_columns ? 4 : 2;
}

/* Of each row of A, in a stage. */
TG_EITHER_SIDE uint32_t tg_tma_row_bytes(tg_tma_shape shape)
{
    const uint32_t packing = shape.kind == TG_KIND_W4 ? 4 : 2;
    return tg_tma_dequantises(shape) ? tg_tma_panels(shape) * TG_TMA_STEP_BYTES / packing
                                     : TG_TMA_STEP_BYTES;
}

TG_EITHER_SIDE uint32_t tg_tma_stage_bytes(tg_tma_shape shape)
{
    return (shape.rows * tg_tma_row_bytes(shape)) +
           (shape.columns * tg_tma_panels(shape) * TG_TMA_STEP_BYTES);
}

/* Shared memory starts with a header of barriers. The stages follow, each with A and then B, and
 * the rest is for staging D, in equal parts for the warps that multiply. */
enum { TG_TMA_HEADER_BYTES = TG_TMA_ALIGNMENT };

TG_EITHER_SIDE uint32_t tg_tma_staging_offset(tg_tma_shape shape, uint32_t stages)
{
    return TG_TMA_HEADER_BYTES + (stages * tg_tma_stage_bytes(shape));
}

#endif
