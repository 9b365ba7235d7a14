#include "api/launch.h"

#include <limits.h>

static uint32_t least_common_multiple(uint32_t a, uint32_t b)
{
    return a / (uint32_t)tg_greatest_common_divisor(a, b) * b;
}

/* `side` is TG_TILE_M or TG_TILE_N. So many lines of any type come to a whole number of vectors. */
static uint32_t slice_lines(const tg_kernel *kernel, int side, const tg_scaling *scaling)
{
    const uint32_t cluster = kernel->values[side] * kernel->cluster[side];
    return least_common_multiple(cluster, TG_MAX(scaling->lines, TG_FAST_ALIGNMENT));
}

uint32_t tg_slice_rows(const tg_launch *launch)
{
    const tg_problem *problem = launch->problem;
    return problem->group_count > 0 ? launch->m
                                    : slice_lines(launch->kernel, TG_TILE_M, &problem->a_scaling);
}

uint32_t tg_slice_columns(const tg_launch *launch)
{
    return slice_lines(launch->kernel, TG_TILE_N, &launch->problem->b_scaling);
}

/* Moves an operand on by whole batches, lines and elements. One that is not used stays 0. */
static void move(tg_placement *operand, tg_type type, uint64_t batches, uint64_t lines,
                 uint64_t elements)
{
    if (operand->address != 0) {
        const uint64_t skipped = (lines * operand->leading_dimension) + elements;
        operand->address +=
            (batches * operand->batch_stride) + (skipped * tg_type_bits(type) / CHAR_BIT);
    }
}

/* `line` is a row of A or a column of B. */
static void move_input(tg_placement *input, tg_type type, bool k_is_contiguous, uint64_t batch,
                       uint64_t line)
{
    move(input, type, batch, k_is_contiguous ? line : 0, k_is_contiguous ? 0 : line);
}

static uint64_t block_of(const tg_scaling *scaling, uint64_t line)
{
    return scaling->lines == TG_WHOLE ? 0 : line / scaling->lines;
}

tg_launch tg_launch_slice(const tg_launch *launch, tg_slice slice)
{
    const tg_problem *problem = launch->problem;
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    tg_launch part = *launch;
    part.batch_count = slice.batches;
    part.m = slice.rows;
    part.n = slice.columns;
    move_input(&part.a, problem->a_type, problem->a_layout == TG_ROW_MAJOR, slice.batch, slice.row);
    move_input(&part.b, problem->b_type, problem->b_layout == TG_COLUMN_MAJOR, slice.batch,
               slice.column);
    move(&part.a_scales, a->scale_type, slice.batch, block_of(a, slice.row), 0);
    move(&part.b_scales, b->scale_type, slice.batch, block_of(b, slice.column), 0);
    move(&part.b_zeros, b->zero_type, slice.batch, block_of(b, slice.column), 0);
    move(&part.c, problem->c_type, slice.batch, slice.row, slice.column);
    move(&part.d, problem->d_type, slice.batch, slice.row, slice.column);
    part.bias += (uint64_t)slice.column * tg_type_bytes(problem->bias_type);
    return part;
}
