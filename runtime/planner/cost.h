/* What a kernel costs at a given M: in cycles, which only rank kernels, and in workspace. */
#ifndef TG_PLANNER_COST_H
#define TG_PLANNER_COST_H

#include "planner/solver.h"

typedef struct tg_workload {
    const tg_profile *profile;
    const tg_problem *problem;
    uint64_t m;
} tg_workload;

enum { TG_SUM_BYTES = 4 }; /* An f32 or s32 in the workspace. */

/* A split K keeps one packed matrix of sums for each split of each batch. Saturates. */
uint64_t tg_workspace_bytes(uint32_t split_k, int64_t m, int64_t n, int64_t batch_count);

/* How much of K each split sums: whole tiles of it and whole blocks of scales, so that every split
 * starts at the start of both. */
uint64_t tg_split_depth(const tg_problem *problem, const tg_kernel *kernel, uint32_t split_k);

/* The fewest parts that K may be split into, if it is split. The workspace holds unscaled integers
 * as s32, so that they add up exactly, and no part of a long sum may wrap that. */
uint32_t tg_least_split(const tg_problem *problem, const tg_kernel *kernel);

double tg_cost(const tg_workload *workload, const tg_kernel *kernel, uint32_t split_k);

/* Finds the cheapest split that the workspace limit allows, unless `forced` is not 0, and returns
 * its cost. */
double tg_choose_split(const tg_workload *workload, const tg_kernel *kernel, uint32_t forced,
                       uint32_t *split_k);

#endif
