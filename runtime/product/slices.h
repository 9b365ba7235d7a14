/* Cutting a launch into smaller ones, for both backends and for short submissions, and cutting K
 * into parts that workgroups sum at the same time. No cut but that of K changes a bit of D. */
#ifndef TG_PRODUCT_SLICES_H
#define TG_PRODUCT_SLICES_H

#include "product/launch.h"

/* ---- Batches and bands --------------------------------------------------------------------- */

/* A box within a launch's sizes. */
typedef struct tg_slice {
    uint32_t start[TG_AXIS_COUNT], size[TG_AXIS_COUNT];
} tg_slice;

/* Along M or N, a slice that starts on a multiple of this has the tiles, the alignment and the
 * blocks of scales that it has in the whole. `cluster` is the extent of a cluster of tiles. With
 * groups it is all of M, since only the device knows their rows, and so it is where columns are
 * summed. A network has all of N. */
uint32_t tg_slice_grain(const tg_launch *launch, tg_axis axis, uint32_t cluster);

/* In an array of sizes: 1 for each batch axis after the first. */
#define TG_ONE_BATCH_AXIS [TG_AXIS_BATCH + 1] = 1, [TG_AXIS_BATCH + 2] = 1, [TG_AXIS_BATCH + 3] = 1

/* Walks a launch that is not empty in slices of at most `most` along each axis, where 0 is no
 * limit. Start with a zeroed slice. Returns false after the last. */
bool tg_next_slice(const tg_launch *launch, const uint32_t most[TG_AXIS_COUNT], tg_slice *slice);

/* Whether that walk has only one slice, which is the launch itself. */
static inline bool tg_is_one_slice(const tg_launch *launch, const uint32_t most[TG_AXIS_COUNT])
{
    bool fits = true;
    for (tg_axis axis = 0; axis < TG_AXIS_COUNT; axis++) {
        fits &= most[axis] == 0 || launch->sizes[axis] <= most[axis];
    }
    return fits;
}

/* The launch that computes a slice. */
tg_launch tg_launch_slice(const tg_launch *launch, const tg_slice *slice);

/* ---- Parts of K ---------------------------------------------------------------------------- */

enum { TG_SUM_BYTES = 4 }; /* An f32 or s32 in the workspace. */

static inline bool tg_may_split_k(const tg_product *product)
{
    return product->group_count == 0 && !product->is_batch_invariant && !tg_sums_columns(product) &&
           !tg_is_network(product);
}

/* Whether parts in the workspace would each be scaled and rounded, where the whole is an exact sum
 * of integers. K is then split that way only by force. */
static inline bool tg_parts_lose_exactness(const tg_product *product)
{
    return tg_type_is_integer(product->a.type) && tg_has_scales(product) &&
           tg_scale_depth(product) == TG_WHOLE;
}

/* A split K keeps one packed matrix of sums for each part of each batch. Saturates. */
uint64_t tg_workspace_bytes(uint32_t split_k, int64_t m, int64_t n, int64_t batch_count);

/* The workspace as a stack of those matrices. */
static inline tg_placement tg_partial_sums(const tg_launch *launch, uint32_t split_k)
{
    tg_placement sums = launch->workspace;
    sums.batch_stride /= split_k;
    return sums;
}

/* How much of K each part sums: whole tiles of it and whole blocks or records of scales, so that
 * every part starts at the start of both. */
uint64_t tg_split_depth(const tg_product *product, int64_t k, uint32_t tile_k, uint32_t split_k);

/* The fewest parts that K may be split into, if it is split. The workspace holds unscaled integers
 * as s32, so that they add up exactly, and no part of a long sum may wrap that. */
uint32_t tg_least_split(const tg_product *product, uint32_t tile_k);

#endif
