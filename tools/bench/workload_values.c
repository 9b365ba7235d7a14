/* Drawing a workload's values: realistic ones to time, and exact ones on which a wrong product
 * cannot pass for a right one. The error bound of an f32 sum grows as K squared and its value only
 * as the root of K, so on the first kind alone a long sum could lose a term unseen. */
#include "bench/workload.h"

#include "cli/random.h"
#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXACT_F32_LIMIT = 1 << 24,  /* f32 holds every integer up to this one. */
    EXACT_F32_TO_F16_LOG2 = -9, /* Brings that within the range of f16. */
    LARGEST_FLOAT = 127,        /* bf16 holds every integer up to this one, */
    LARGEST_FP8 = 7, /* and e5m2 up to this. 128 products of them fit the 13 bits of an fp8 sum. */
    LARGEST_SCALE = 3,
    LARGEST_F16 = 65504,
    DRAWN = 1 << 20,    /* Of an input's values. The rest are copies. */
    MOST_DEVIATIONS = 8 /* No sum of normal terms strays further from 0. */
};

static const double float_unit = 1.0 / 64;
static const double scale_unit = 1.0 / 16;

/* An input's elements are whole multiples of `unit` from `least` to `most` of them. */
typedef struct grid {
    int64_t least, most;
    double unit; /* 0: they are standard normal instead. */
} grid;

bool workload_needs_exact_twin(const workload *work)
{
    return !type_is_small_integer(work->problem.a_type);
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

static void widest_grids(const tg_problem *problem, grid grids[INPUT_COUNT])
{
    grids[INPUT_A] = widest_grid(problem->a_type);
    grids[INPUT_B] = grids[INPUT_B_ZEROS] = widest_grid(problem->b_type);
    grids[INPUT_A_SCALES] = scale_grid(&problem->a_scaling);
    grids[INPUT_B_SCALES] = scale_grid(&problem->b_scaling);
}

static void exact_grids(const workload *work, grid grids[INPUT_COUNT])
{
    widest_grids(&work->problem, grids);
    narrow(work, grids);
    grids[INPUT_B_ZEROS] = grids[INPUT_B];
}

/* The power of two, at most 1, that keeps an f16 D finite on either kind of values. */
static double alpha_for_f16(const workload *work)
{
    const tg_problem *problem = &work->problem;
    const double k = (double)work->shape.k;
    if (has_integer_total(problem)) {
        return ldexp(1, -ilogb(k) - 1);
    }
    grid grids[INPUT_COUNT];
    widest_grids(problem, grids);
    const double scales = grids[INPUT_A_SCALES].unit * grids[INPUT_B_SCALES].unit;
    const double exact =
        ldexp(1, EXACT_F32_TO_F16_LOG2) / (grids[INPUT_A].unit * grids[INPUT_B].unit * scales);
    const double b =
        has_weights(problem) ? (double)(grids[INPUT_B].most - grids[INPUT_B].least) : 1;
    const double deviation =
        sqrt(k) * b * scales * (double)(grids[INPUT_A_SCALES].most * grids[INPUT_B_SCALES].most);
    return fmin(fmin(1, exact), ldexp(1, ilogb(LARGEST_F16 / (MOST_DEVIATIONS * deviation))));
}

/* By the Box-Muller transform. */
static double random_normal(random_source *source)
{
    const double uniform = (1 - random_real(source)) / 2; /* Above 0, and at most 1. */
    return sqrt(-2 * log(uniform)) * cos(M_PI * random_real(source));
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
                            : random_normal(source);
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
    enum { RUN = 61 };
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
    const int64_t step = (int64_t)ceil(largest_term(work, grids) * (double)k / EXACT_F32_LIMIT);
    for (int64_t i = 0; step > 1 && i < work->shape.m * k; i++) {
        if (i % step != 0) {
            memset((char *)work->inputs[INPUT_A] + ((size_t)i * type_bytes(type)), 0,
                   type_bytes(type));
        }
    }
}

static double largest_of_a(const workload *work)
{
    const int64_t count = work->shape.m * work->shape.k;
    double largest = 0;
    for (int64_t i = 0; i < count && i < DRAWN; i++) {
        largest =
            fmax(largest, fabs(reference_load(work->problem.a_type, work->inputs[INPUT_A], i)));
    }
    return largest;
}

static cli_exit fill_all(workload *work, const grid grids[INPUT_COUNT])
{
    const size_t groups = (size_t)workload_input(work, INPUT_B).matrices;
    work->group_offsets = calloc(groups + 1, sizeof *work->group_offsets);
    if (work->group_offsets == NULL) {
        return CLI_REFUSE("out of host memory for the inputs");
    }
    work->group_offsets[groups] = (int32_t)work->shape.m;
    recipe_group_offsets(work->recipe, work->shape.m, work->group_offsets);

    random_source source = {1};
    for (input_id id = 0; id < INPUT_COUNT; id++) {
        CLI_TRY(fill(work, id, grids[id], &source));
    }
    work->largest_a = largest_of_a(work);
    if (work->is_exact) {
        thin_out(work, grids);
    }
    return CLI_SUCCESS;
}

cli_exit workload_fill(workload *work)
{
    const tg_problem *problem = &work->problem;
    const bool has_floats = !type_is_small_integer(problem->a_type);
    grid grids[INPUT_COUNT];
    widest_grids(problem, grids);
    work->is_exact = !has_floats && has_scales(problem); /* Other integers have their s32. */
    if (work->is_exact) {
        exact_grids(work, grids);
    } else if (has_floats) {
        grids[INPUT_A].unit = 0;
        grids[INPUT_B].unit = has_weights(problem) ? 1 : 0;
    }
    work->alpha = problem->d_type == TG_TYPE_F16 ? (float)alpha_for_f16(work) : 1;
    return fill_all(work, grids);
}

cli_exit workload_exact_twin(const workload *work, workload *twin)
{
    *twin = (workload){work->recipe, work->shape,  work->problem,
                       work->alpha,  work->copies, .is_exact = true};
    grid grids[INPUT_COUNT];
    exact_grids(twin, grids);
    return fill_all(twin, grids);
}
