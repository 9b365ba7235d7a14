/* What makes a tg_problem sound, on any device. */
#ifndef TG_PLANNER_PROBLEM_H
#define TG_PLANNER_PROBLEM_H

#include "product/formats.h"

/* Copies and checks the caller's problem, and fills in sum_type. */
tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error);

/* Whether B is packed weights, which kernels expand to the type of A. */
static inline bool tg_has_weights(const tg_problem *problem)
{
    return tg_type_is_integer(problem->b_type) && !tg_type_is_integer(problem->a_type);
}

static inline bool tg_has_scales(const tg_problem *problem)
{
    return problem->a_scaling.scale_type != TG_TYPE_NONE ||
           problem->b_scaling.scale_type != TG_TYPE_NONE;
}

/* How much of K is summed before scales are applied, or TG_WHOLE. If both inputs have a depth, it
 * is the same. */
static inline uint32_t tg_scale_depth(const tg_problem *problem)
{
    return TG_MAX(problem->a_scaling.depth, problem->b_scaling.depth);
}

/* The most K whose products an s32 can sum without wrapping, for a product that must not wrap and
 * has no blocks of K to prevent it. TG_MAX_SIZE for any other. */
int64_t tg_unwrapped_depth(const tg_problem *problem);

/* Whether kernels need a second word for each sum, which they round to f32 once it is complete. */
static inline bool tg_has_long_sums(const tg_problem *problem)
{
    return problem->k > tg_unwrapped_depth(problem);
}

/* The power of two in a scaled product's alpha; otherwise 1. It is applied with the scales, and the
 * rest of alpha afterwards, so that what lies between is as near to D's size as it can be. */
float tg_alpha_power(const tg_problem *problem, float alpha);

/* Blocks along one side of an input. */
static inline uint64_t tg_scale_blocks(int64_t size, uint32_t side)
{
    return side == TG_WHOLE ? 1 : tg_divide_up((uint64_t)size, side);
}

static inline bool tg_is_batch_invariant(const tg_problem *problem)
{
    return (problem->flags & TG_BATCH_INVARIANT) != 0;
}

static inline bool tg_may_split_k(const tg_problem *problem)
{
    return problem->group_count == 0 && !tg_is_batch_invariant(problem);
}

/* The rows that one matrix of B multiplies, if the groups share `m` evenly. */
static inline int64_t tg_rows_in_group(const tg_problem *problem, int64_t m)
{
    return (int64_t)tg_divide_up((uint64_t)m, (uint64_t)TG_MAX(problem->group_count, 1));
}

/* Rows of tiles to launch, enough for any offsets. Group g's tiles take the slots from
 * offsets[g] / tile_rows + g on. That rises with g, so a workgroup finds its group by bisection,
 * with no sum over the groups before it. Clamping each offset that it reads between those that
 * bound its search gives all workgroups the same disjoint groups, whatever the offsets hold.
 *
 * If there are fewer rows than such slots, each row is a slot, which has the tile that starts
 * there.
 */
static inline bool tg_slots_are_rows(const tg_problem *problem, uint64_t m, uint32_t tile_rows)
{
    return m < (m / tile_rows) + (uint64_t)problem->group_count;
}

static inline uint64_t tg_row_slots(const tg_problem *problem, uint64_t m, uint32_t tile_rows)
{
    if (problem->group_count == 0) {
        return tg_divide_up(m, tile_rows);
    }
    return tg_slots_are_rows(problem, m, tile_rows)
               ? m
               : (m / tile_rows) + (uint64_t)problem->group_count;
}

#endif
