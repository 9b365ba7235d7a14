/* A checked dispatch, as a backend takes it, and the smaller products that it can be cut into. */
#ifndef TG_API_LAUNCH_H
#define TG_API_LAUNCH_H

#include "planner/cost.h"

/* A backend's built form of a kernel. It depends on no size. */
typedef struct tg_executable tg_executable;

/* An operand with its defaults filled in. A stride that is never used is 0, and so is all of an
 * operand that is never used. */
typedef struct tg_placement {
    uint64_t address;
    uint32_t leading_dimension; /* Elements. */
    uint64_t batch_stride;      /* Bytes. */
} tg_placement;

typedef struct tg_launch {
    const tg_problem *problem;
    const tg_kernel *kernel;
    const tg_executable *executable;
    struct tg_pace *pace; /* Of the kernel. Only the library's own submissions use it. */
    uint32_t m, batch_count;
    uint32_t n;              /* The problem's, unless this is a slice. */
    uint32_t k;              /* The problem's, or 0 if the inputs are not to be read. */
    uint32_t resident_limit; /* 0, or the most clusters that a persistent kernel may start. */
    float alpha, beta;
    tg_placement a, b, c, d; /* With groups, B's batch stride steps between them. */
    /* A row for each block of lines. The batch stride is 0 if the input's is. */
    tg_placement a_scales, b_scales, b_zeros;
    uint64_t bias, workspace, group_offsets;
} tg_launch;

static inline bool tg_launch_is_empty(const tg_launch *launch)
{
    return launch->m == 0 || launch->n == 0 || launch->batch_count == 0;
}

/* The workspace of a split K: a packed matrix of sums for each split of each batch. */
static inline tg_placement tg_partial_sums(const tg_launch *launch)
{
    return (tg_placement){launch->workspace, launch->n,
                          (uint64_t)launch->m * launch->n * TG_SUM_BYTES};
}

/* A box of D. */
typedef struct tg_slice {
    uint32_t batch, row, column; /* Of its first element. */
    uint32_t batches, rows, columns;
} tg_slice;

/* A slice that starts on multiples of these rows and columns has the tiles, the alignment and the
 * blocks of scales that it has in the whole, and so gives the same bits. The rows are all of M if
 * there are groups, whose rows only the device knows. */
uint32_t tg_slice_rows(const tg_launch *launch);
uint32_t tg_slice_columns(const tg_launch *launch);

/* The launch that computes a slice. Every slice uses the start of the workspace, so they must run
 * one after another. */
tg_launch tg_launch_slice(const tg_launch *launch, tg_slice slice);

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
