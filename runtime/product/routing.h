/* A routed product is a grouped one with passes around it. The first sorts the choices by expert,
 * and the next gather A's rows in that order, into the workspace. The grouped product leaves its D
 * there too, and a last pass scatters or sums those rows into the caller's.
 *
 * A tg_product describes the grouped product, whose M counts choices. So every kernel that takes
 * groups takes experts, at its full speed, and TMA needs no gather. */
#ifndef TG_PRODUCT_ROUTING_H
#define TG_PRODUCT_ROUTING_H

#include "product/launch.h"
#include "product/routing_pass.h"

static inline bool tg_is_routed(const tg_product *product)
{
    return product->routing.choices > 0;
}

/* The product's own M for a caller's, which counts tokens in a routed product. Saturates. */
static inline int64_t tg_rows_of(const tg_product *product, int64_t m)
{
    const int64_t bounded = TG_MAX(TG_MIN(m, (int64_t)TG_MAX_SIZE + 1), -1);
    return bounded * TG_MAX(product->routing.choices, 1);
}

/* The product with the operands that its caller gives. M still counts choices, so the rows of an
 * operand that has one for each token are blocks. Any other product is its own view. */
tg_product tg_callers_view(const tg_product *product);

/* Bytes, for so many choices; 0 unless it is routed. Saturates. */
uint64_t tg_routing_workspace(const tg_product *product, int64_t m, int64_t n, int64_t k);

/* Of a launch that has the caller's placements, moves those of the rows into such a workspace. */
void tg_route(tg_launch *launch, uint64_t workspace);

enum { TG_MOST_ROUTING_PASSES = 5 };

/* Each needs the first to have finished. The grouped product comes before the last, which needs
 * that too. Returns how many there are; 0 unless the launch is routed. */
uint32_t tg_routing_passes(const tg_launch *launch, tg_routing_pass passes[TG_MOST_ROUTING_PASSES]);

#endif
