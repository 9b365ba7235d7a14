/* Checking a tg_dispatch, and lowering it. Device addresses have no bounds checks, so these are the
 * only ones. */
#ifndef TG_PRODUCT_DISPATCH_H
#define TG_PRODUCT_DISPATCH_H

#include "base/region.h"
#include "product/launch.h"

/* The memory that a dispatch uses. Regions are empty for the operands that it does not. */
typedef struct tg_footprint {
    tg_region regions[TG_OPERAND_COUNT];
    tg_span workspace; /* As the caller gave it. */
} tg_footprint;

/* Fills all of the launch that does not depend on its kernel. */
tg_status tg_dispatch_lower(const tg_product *product, const tg_dispatch *theirs, tg_launch *launch,
                            tg_footprint *footprint, tg_error *error);

/* Places as much of the workspace as the kernel's split needs. */
tg_status tg_launch_place_workspace(tg_launch *launch, uint64_t bytes, tg_footprint *footprint,
                                    tg_error *error);

#endif
