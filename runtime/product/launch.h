/* A checked dispatch, as a backend takes it: sizes, levels of batch, and operands. */
#ifndef TG_PRODUCT_LAUNCH_H
#define TG_PRODUCT_LAUNCH_H

#include "product/product.h"

/* A backend's built form of a kernel. It depends on no size. */
typedef struct tg_executable tg_executable;

/* Where an operand lies. A stride that is never used is 0, and so is all of an operand that is
 * never used. With groups, the batch stride of B and of its scales steps between them. */
typedef struct tg_placement {
    uint64_t address;
    uint32_t leading_dimension; /* Elements. */
    /* Several lines lie in one place. None then has another after it, for a wide load to run into,
     * so the operand counts as unaligned. */
    uint32_t is_repeated;
    union { /* Bytes. */
        uint64_t batch_strides[TG_BATCH_LEVELS];
        uint64_t batch_stride; /* Of the axis that a kernel walks. */
    };
} tg_placement;

/* A matrix of the caller's, in a routed product. */
typedef struct tg_rows {
    uint64_t address;
    uint32_t leading_dimension;
} tg_rows;

/* What a routed launch has besides its grouped product, whose A and D lie in the workspace. */
typedef struct tg_routes {
    tg_rows a, a_scales, a_zeros, d; /* An address is 0 if those rows are not moved. */
    uint64_t positions;              /* Of a uint32_t for each choice: its row in the groups. */
} tg_routes;

typedef struct tg_launch {
    const tg_product *product;
    const struct tg_kernel *kernel;
    const tg_executable *executable;
    struct tg_pace *pace; /* Of the kernel. Only the library's own submissions use it. */
    /* N and K are at most the product's. K is 0 if the inputs are not to be read. */
    union {
        uint32_t sizes[TG_AXIS_COUNT];
        struct {
            uint32_t m, n, k, batch_count;
        };
    };
    uint32_t first_row; /* Of the whole's M. Images stay where they are when a launch is sliced. */
    uint32_t resident_limit; /* 0, or the most clusters that a persistent kernel may start. */
    tg_epilogue epilogue;
    TG_EACH_OPERAND(tg_placement, placements);
    tg_routes routes;
} tg_launch;

/* With no rows there may still be sums of columns to write, which are 0. */
static inline bool tg_launch_is_empty(const tg_launch *launch)
{
    return (launch->m == 0 && !tg_sums_columns(launch->product)) || launch->n == 0 ||
           launch->batch_count == 0;
}

/* Along all of its batch axes together. */
static inline uint32_t tg_launch_batches(const tg_launch *launch)
{
    uint32_t batches = 1;
    for (tg_axis axis = TG_AXIS_BATCH; axis < TG_AXIS_COUNT; axis++) {
        batches *= launch->sizes[axis];
    }
    return batches;
}

/* The largest power of two, up to TG_FAST_ALIGNMENT, that divides the address of every line, and
 * the length of a pixel. */
static inline uint32_t tg_alignment_of(const tg_format *format, const tg_placement *placement)
{
    uint64_t bits = placement->address | TG_FAST_ALIGNMENT |
                    tg_bytes_of(format, placement->leading_dimension | placement->is_repeated |
                                            tg_pixel_length(format));
    for (size_t level = 0; level < TG_BATCH_LEVELS; level++) {
        bits |= placement->batch_strides[level];
    }
    return (uint32_t)tg_lowest_bit(bits);
}

/* Products that run one after another, taking turns on some launches. */
typedef struct tg_sequence {
    const tg_launch *launches;
    uint32_t launch_count;
    uint32_t first, count; /* Of the turns. */
} tg_sequence;

static inline const tg_launch *tg_sequence_at(const tg_sequence *products, uint32_t index)
{
    return &products->launches[(products->first + index) % products->launch_count];
}

static inline tg_sequence tg_sequence_of(const tg_launch *launch)
{
    return (tg_sequence){.launches = launch, .launch_count = 1, .count = 1};
}

#endif
