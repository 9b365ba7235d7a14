/* What a kernel costs at a given M, in cycles, which only rank kernels. */
#ifndef TG_PLANNER_COST_H
#define TG_PLANNER_COST_H

#include "planner/solver.h"

typedef struct tg_costing {
    const tg_profile *profile;
    const tg_product *product;
    uint64_t m;
} tg_costing;

double tg_cost(const tg_costing *costing, const tg_kernel *kernel, uint32_t split_k);

/* Finds the cheapest split that the workspace limit allows, unless `forced` is not 0, and returns
 * its cost. */
double tg_choose_split(const tg_costing *costing, const tg_kernel *kernel, uint32_t forced,
                       uint32_t *split_k);

#endif
