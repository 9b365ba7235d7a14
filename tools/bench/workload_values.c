/* Drawing a workload's values, so that a wrong product cannot pass for a right one. */
#include "bench/workload.h"

#include "cli/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The error bound of an f32 sum grows as K squared and its value only as the root of K, so
     * beyond this K the bound would let a lost term through. Longer sums are made exact. */
    LONGEST_ROUNDED_SUM = 2048,
    EXACT_F32_LIMIT = 1 << 24,  /* f32 holds every integer up to this one. */
    EXACT_F32_TO_F16_LOG2 = -9, /* Brings that within the range of f16. */
    LARGEST_FLOAT = 127,        /* bf16 holds every integer up to this one, */
    LARGEST_FP8 = 7, /* and e5m2 up to this. 128 products of them fit the 13 bits of an fp8 sum. */
    LARGEST_SCALE = 3
};

static const double float_unit = 1.0 / 64;
static const double scale_unit = 1.0 / 16;

/* An input's elements are whole multiples of `unit` from `least` to `most` of them. */
typedef struct grid {
    int64_t least, most;
    double unit; /* 0: they are any reals from -1 to 1. */
} grid;

bool workload_is_exact(const workload *work)
{
    const tg_problem *problem = &work->problem;
    return has_weights(problem) || type_is_fp8(problem->a_type) || has_scales(problem) ||
           problem->group_count > 0;
}

static grid widest_grid(tg_type type)
{
    if (type_is_small_integer(type)) {
        return (grid){type_least(type), type_most(type), 1};
    }
    const int64_t radius = type_is_fp8(type) ? LARGEST_FP8 : LARGEST_FLOAT;
    return (grid){-radius, radius, float_unit};
}

static grid scale_grid(const tg_scaling *scaling)
{
    return scaling->scale_type != TG_TYPE_NONE ? (grid){1, LARGEST_SCALE, scale_unit}
                                               : (grid){1, 1, 1};
}

static int64_t reach_of(grid values)
{
    return -values.least > values.most ? -values.least : values.most;
}

/* In units. A zero point comes from the grid of its weights, so it can add as much again. */
static double largest_term(const workload *work, const grid grids[INPUT_COUNT])
{
    const grid b = grids[INPUT_B];
    const bool has_zeros = work->problem.b_scaling.zero_type != TG_TYPE_NONE;
    return (double)(reach_of(grids[INPUT_A]) * (has_zeros ? b.most - b.least : reach_of(b)) *
                    grids[INPUT_A_SCALES].most * grids[INPUT_B_SCALES].most);
}

/* Narrows the widest grid until K of the largest terms add up exactly, or none can narrow. */
static void narrow(const workload *work, grid grids[INPUT_COUNT])
{
    while (largest_term(work, grids) * (double)work->shape.k > EXACT_F32_LIMIT) {
        grid *widest = &grids[INPUT_A];
        for (input_id id = INPUT_B; id <= INPUT_B_SCALES; id++) {
            widest = reach_of(grids[id]) > reach_of(*widest) ? &grids[id] : widest;
        }
        const int64_t reach = reach_of(*widest) - 1;
        if (reach == 0) {
            return;
        }
        widest->least = widest->least < -reach ? -reach : widest->least;
        widest->most = widest->most > reach ? reach : widest->most;
    }
}

/* Also sets alpha, which keeps an f16 D finite. */
static void choose_grids(workload *work, grid grids[INPUT_COUNT])
{
    const tg_problem *problem = &work->problem;
    grids[INPUT_A] = widest_grid(problem->a_type);
    grids[INPUT_B] = widest_grid(problem->b_type);
    grids[INPUT_A_SCALES] = scale_grid(&problem->a_scaling);
    grids[INPUT_B_SCALES] = scale_grid(&problem->b_scaling);
    double alpha = 1;
    if (workload_is_exact(work)) {
        narrow(work, grids);
        alpha = ldexp(1, EXACT_F32_TO_F16_LOG2);
        for (input_id id = INPUT_A; id <= INPUT_B_SCALES; id++) {
            alpha /= grids[id].unit;
        }
    } else if (type_is_small_integer(problem->a_type)) {
        alpha = ldexp(1, -ilogb((double)work->shape.k) - 1);
    } else if (work->shape.k > LONGEST_ROUNDED_SUM) {
        narrow(work, grids);
    } else {
        grids[INPUT_A].unit = grids[INPUT_B].unit = 0;
    }
    grids[INPUT_B_ZEROS] = grids[INPUT_B];
    work->alpha = problem->d_type == TG_TYPE_F16 ? (float)alpha : 1;
    work->largest_a =
        grids[INPUT_A].unit > 0 ? (double)reach_of(grids[INPUT_A]) * grids[INPUT_A].unit : 1;
}

static cli_exit draw(tg_type type, grid from, char *input, int64_t count, random_source *source)
{
    enum { CHUNK = 1024 };
    tg_error error = TG_ERROR_INIT;
    for (int64_t first = 0; first < count; first += CHUNK) {
        double values[CHUNK];
        const size_t length = (size_t)(count - first < CHUNK ? count - first : CHUNK);
        for (size_t i = 0; i < length; i++) {
            values[i] = from.unit > 0
                            ? (double)random_between(source, from.least, from.most) * from.unit
                            : random_real(source);
        }
        char *to = input + ((size_t)first * type_bytes(type));
        CLI_TRY(cli_check(tg_convert(TG_TYPE_F64, values, type, to, length, &error), &error));
    }
    return CLI_SUCCESS;
}

/* Drawing and rounding take longer than a GPU takes to multiply, so most of a large input is runs
 * of values from random places among its first ones. */
static cli_exit fill(workload *work, input_id id, grid values, random_source *source)
{
    enum { DRAWN = 1 << 20, RUN = 61 };
    const input_shape shape = workload_input(work, id);
    const int64_t count = shape.matrices * shape.lines * shape.length;
    if (count == 0) {
        return CLI_SUCCESS;
    }
    const size_t size = type_bytes(shape.type);
    char *input = work->inputs[id] = malloc((size_t)count * size);
    if (input == NULL) {
        return CLI_REFUSE("out of host memory for the inputs");
    }
    CLI_TRY(draw(shape.type, values, input, count < DRAWN ? count : DRAWN, source));
    for (int64_t first = DRAWN; first < count; first += RUN) {
        const size_t length = (size_t)(count - first < RUN ? count - first : RUN);
        const size_t from = (size_t)random_between(source, 0, DRAWN - RUN);
        memcpy(input + ((size_t)first * size), input + (from * size), length * size);
    }
    return CLI_SUCCESS;
}

/* Where even the narrowest grids add up to too much, keeps only one in so many elements of A. */
static void thin_out(workload *work, const grid grids[INPUT_COUNT])
{
    const tg_type type = work->problem.a_type;
    const int64_t k = work->shape.k;
    const bool is_gridded =
        workload_is_exact(work) || (!type_is_small_integer(type) && k > LONGEST_ROUNDED_SUM);
    const int64_t step = (int64_t)ceil(largest_term(work, grids) * (double)k / EXACT_F32_LIMIT);
    for (int64_t i = 0; is_gridded && step > 1 && i < work->shape.m * k; i++) {
        if (i % step != 0) {
            memset((char *)work->inputs[INPUT_A] + ((size_t)i * type_bytes(type)), 0,
                   type_bytes(type));
        }
    }
}

cli_exit workload_fill(workload *work)
{
    const size_t groups = (size_t)workload_input(work, INPUT_B).matrices;
    work->group_offsets = calloc(groups + 1, sizeof *work->group_offsets);
    if (work->group_offsets == NULL) {
        return CLI_REFUSE("out of host memory for the inputs");
    }
    work->group_offsets[groups] = (int32_t)work->shape.m;
    recipe_group_offsets(work->recipe, work->shape.m, work->group_offsets);

    grid grids[INPUT_COUNT];
    choose_grids(work, grids);
    random_source source = {1};
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        CLI_TRY(fill(work, id, grids[id], &source));
    }
    thin_out(work, grids);
    return CLI_SUCCESS;
}
