/* From a dispatch's two batch axes to a launch's. */
#ifndef TG_PRODUCT_BATCHES_H
#define TG_PRODUCT_BATCHES_H

#include "product/launch.h"

enum { TG_INNER, TG_OUTER, TG_DISPATCH_AXES };

typedef struct tg_batch_axis {
    uint32_t count;
    uint32_t repeats; /* Batches in a row that take one matrix of B. It divides the count. */
} tg_batch_axis;

/* The placements arrive with a stride for each of those axes. They leave with as few axes as can
 * reach the same matrices, of which the first is the longest, since a kernel walks only that. */
void tg_arrange_batches(tg_launch *launch, const tg_batch_axis given[TG_DISPATCH_AXES]);

#endif
