/* What every kernel is told of a product. Compiled as C for the host and as CUDA for the device. */
#ifndef TG_CUDA_KERNELS_COMMON_ARGUMENTS_H
#define TG_CUDA_KERNELS_COMMON_ARGUMENTS_H

#include "cuda/kernels/common/divisor.h"

#ifdef __CUDACC__
#include "enumerators.h" /* The build copies them out of the public header. */
#else
#include <tilegemm/tilegemm.h>
#endif

enum {
    TG_WARP_THREADS = 32,
    /* The tile of reduce.cu, which has a warp for each row. */
    TG_REDUCE_ROWS = 4,
    TG_REDUCE_COLUMNS = 128,
    TG_REDUCE_THREADS = TG_REDUCE_ROWS * TG_WARP_THREADS,
    /* A block of sum_columns.cu takes one sector of every row. */
    TG_COLUMN_SUM_COLUMNS = 8,
    TG_COLUMN_SUM_THREADS = 16 * TG_WARP_THREADS
};

enum { TG_WHOLE_SHIFT = 31 }; /* Takes every line, and every k, to block 0. */

enum { TG_SUPERBLOCK_SHIFT = 8 };

/* An input's scales, and its zeros, which are bytes in the same order. Strides of s8-f16 count
 * bytes. */
typedef struct tg_cuda_scaling {
    uint64_t scales, zeros;
    uint64_t batch_stride; /* Blocks. */
    uint32_t line_stride;  /* Blocks. */
    uint32_t line_shift, depth_shift;
    tg_type scale_type, zero_type; /* TG_TYPE_NONE for what is not to be read. */
} tg_cuda_scaling;

/* The index of an element's scale and zero. */
TG_EITHER_SIDE uint64_t tg_block_index(const tg_cuda_scaling *scaling, uint32_t batch,
                                       uint32_t line, uint32_t k)
{
    return (batch * scaling->batch_stride) +
           ((uint64_t)(line >> scaling->line_shift) * scaling->line_stride) +
           (k >> scaling->depth_shift);
}

/* A or B, seen as lines along K: the rows of A, or the columns of B. */
typedef struct tg_cuda_input {
    uint64_t address;
    uint64_t batch_stride;      /* Bytes. */
    uint32_t leading_dimension; /* Elements. 0 if the matrix is stored as a single row. */
    tg_type type;
    uint32_t k_is_contiguous;
    uint32_t alignment; /* Bytes, up to 16, that divide the address and both strides. */
    tg_cuda_scaling scaling;
} tg_cuda_input;

/* C, D, the pre-activation or the bias. The bias is a matrix that does not vary along one side. */
typedef struct tg_cuda_matrix {
    uint64_t address;
    uint64_t batch_stride;              /* Bytes. */
    uint32_t row_stride, column_stride; /* Elements. */
    tg_type type;                       /* TG_TYPE_NONE if it is not to be read. */
    /* Bytes, up to 16, that divide the address of every row; 0 unless column_stride is 1. */
    uint32_t alignment;
} tg_cuda_matrix;

enum { TG_MATRIX_C, TG_MATRIX_BIAS, TG_MATRIX_PRE_ACTIVATION, TG_MATRIX_D, TG_MATRIX_COUNT };

/* How the work is cut up. An item is one cluster's tiles, over one split of K, in one batch. */
typedef struct tg_cuda_grid {
    uint32_t rows, columns;                 /* Of clusters, to cover D. */
    uint32_t cluster_rows, cluster_columns; /* Of tiles. */
    uint32_t split_depth;
    uint32_t items;                   /* Below 2^31. */
    tg_divisor splits, cluster_parts; /* Of K: through the workspace, or else within a cluster. */
    tg_divisor layer_items, raster_items;     /* In a layer of D, and in a raster group. */
    tg_divisor raster_rows, last_raster_rows; /* Rows that are walked down before moving right. */
} tg_cuda_grid;

/* In a grouped product, the grid's rows are the slots of tg_row_slots. */
typedef struct tg_cuda_groups {
    uint64_t offsets;
    uint32_t count;        /* 0 if there are no groups. */
    uint32_t are_columns;  /* The operands are swapped, so the slots are the grid's columns. */
    uint32_t by_line;      /* As tg_slots_are_rows. */
    tg_divisor slot_lines; /* Of D, under one cluster. */
} tg_cuda_groups;

/* The height or the width of a convolution, in pixels. */
typedef struct tg_cuda_image_axis {
    uint32_t size, stride, dilation, padding;
} tg_cuda_image_axis;

/* All 0 unless the product's A is images. */
typedef struct tg_cuda_images {
    tg_cuda_image_axis y, x;
    tg_divisor outputs, output_width; /* Pixels of one image of D, and of one row of that. */
    tg_divisor channels, window_width;
    uint32_t first_row; /* Of the launch. A's address is still that of the first image. */
} tg_cuda_images;

/* Rows of f32 sums of D's columns. They are never transposed. */
typedef struct tg_cuda_column_sums {
    uint64_t address;      /* 0 if there are none. */
    uint64_t batch_stride; /* Bytes. */
    uint32_t row_stride;   /* Elements. */
} tg_cuda_column_sums;

/* When K is split, D is the workspace, with a matrix of sums for each split of each batch, and the
 * epilogue does nothing. reduce.cu then takes those sums as A. */
typedef struct tg_cuda_arguments {
    tg_cuda_input a, b;
    union { /* In the order that the epilogue meets them. */
        tg_cuda_matrix matrices[TG_MATRIX_COUNT];
        struct {
            tg_cuda_matrix c, bias, pre_activation, d;
        };
    };
    tg_cuda_grid grid;
    tg_cuda_groups groups;
    uint32_t m, n, k;
    uint32_t stages;
    float alpha, beta;
    float alpha_power; /* Of tg_alpha_power. It goes with the scales, and `alpha` is the rest. */
    tg_activation activation;
    uint32_t integer_sums;      /* The epilogue is given s32 sums. Scaled or long ones are f32. */
    float activation_parameter; /* For an activation that has one. */
    uint32_t is_gated;
    tg_cuda_scaling offsets; /* B's, as if they were scales. It is never swapped if it has any. */
    uint32_t matrices_read;  /* A bit for each. Any other that has a type is written. */
    tg_cuda_column_sums column_sums; /* In the workspace, with a row for each row of tiles. */
    tg_cuda_images images;
} tg_cuda_arguments;

typedef struct tg_column_sum_arguments {
    tg_cuda_column_sums sums, gradient;
    uint32_t rows, columns; /* Of the sums. */
} tg_column_sum_arguments;

#endif
