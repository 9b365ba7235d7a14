/* Whether strided blocks of memory share a byte. */
#ifndef TG_BASE_REGION_H
#define TG_BASE_REGION_H

#include <stdint.h>

/* Far beyond any device, and small enough that no sum of offsets overflows. */
#define TG_MAX_EXTENT (UINT64_C(1) << 58)

/* The bytes at address + row * row_stride + batch * batch_stride + [0, width), and as many
 * copies of those after the first as there are further outer batches. */
typedef struct tg_region {
    uint64_t address;
    uint64_t width;
    uint64_t rows, row_stride;
    uint64_t batches, batch_stride;
    uint64_t further_outer_batches, outer_stride;
} tg_region;

/* Bytes from the first to the last; 0 for an empty region. Saturates. */
uint64_t tg_region_extent(const tg_region *region);

typedef enum tg_overlap {
    TG_DISJOINT,
    TG_OVERLAPPING,
    /* The strides interleave so irregularly that a short search decided nothing. Slices of one
     * tensor never do. */
    TG_UNDECIDED
} tg_overlap;

/* Extents are at most TG_MAX_EXTENT, and no region wraps around the end of memory. */
tg_overlap tg_regions_overlap(const tg_region *a, const tg_region *b);

/* Whether two batches share a byte. The region's row_stride is at least its width. */
tg_overlap tg_batches_overlap(const tg_region *region);
tg_overlap tg_outer_batches_overlap(const tg_region *region);

#endif
