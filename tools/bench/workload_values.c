/* A workload's values: realistic ones to time, and its twin's, whose product is known. */
#include "bench/workload.h"

#include "cli/host.h"
#include "cli/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_SCALE = 3, /* In units. */
    LARGEST_F16 = 65504,
    DRAWN = 1 << 20,    /* Of an input's values. The rest are copies. */
    MOST_DEVIATIONS = 8 /* No sum of normal terms strays further from 0. */
};

static const double scale_unit = 1.0 / 16;

/* The power of two, at most 1, that keeps an f16 D finite. Scales only make it smaller. */
static double alpha_for_f16(const workload *work)
{
    const tg_problem *problem = &work->problem;
    const double k = (double)work->shape.k;
    if (type_is_small_integer(problem->a_type)) {
        return ldexp(1, -ilogb(k) - 1);
    }
    const double b = has_weights(problem) ? ldexp(1, (int)tg_type_bits(problem->b_type)) : 1;
    return fmin(1, ldexp(1, ilogb(LARGEST_F16 / (MOST_DEVIATIONS * sqrt(k) * b))));
}

/* By the Box-Muller transform. */
static double random_normal(random_source *source)
{
    const double uniform = (1 - random_real(source)) / 2; /* Above 0, and at most 1. */
    return sqrt(-2 * log(uniform)) * cos(M_PI * random_real(source));
}

static double random_value(const workload *work, tg_operand operand, random_source *source)
{
    const tg_type type = operand == TG_OPERAND_A ? work->problem.a_type : work->problem.b_type;
    if (operand == TG_OPERAND_A_SCALES || operand == TG_OPERAND_B_SCALES) {
        return (double)random_between(source, 1, LARGEST_SCALE) * scale_unit;
    }
    return type_is_small_integer(type)
               ? (double)random_between(source, type_least(type), type_most(type))
               : random_normal(source);
}

/* `count` elements of the operand's type, with weights one to a byte. Drawing and rounding take
 * longer than a GPU takes to multiply, so most of a large input is runs of values from random
 * places among its first ones. */
static void draw(const workload *work, tg_operand operand, int64_t count, char *to,
                 random_source *source)
{
    enum { RUN = 61 };
    const tg_type type = type_unpacked(work->shapes[operand].type);
    const size_t size = type_bytes(type);
    for (int64_t i = 0; i < count && i < DRAWN; i++) {
        const double value = random_value(work, operand, source);
        tg_convert(TG_TYPE_F64, &value, type, to + ((size_t)i * size), 1, NULL);
    }
    for (int64_t first = DRAWN; first < count; first += RUN) {
        const size_t length = (size_t)(count - first < RUN ? count - first : RUN);
        const size_t from = (size_t)random_between(source, 0, DRAWN - RUN);
        memcpy(to + ((size_t)first * size), to + (from * size), length * size);
    }
}

/* Columns of packed weights follow one another, whichever matrix they belong to. */
static cli_exit draw_weights(workload *work, random_source *source)
{
    const tg_operand_shape *b = &work->shapes[TG_OPERAND_B];
    const int64_t count = b->matrices * b->rows * b->columns;
    char *values = malloc((size_t)count);
    if (values == NULL) {
        return CLI_REFUSE("out of host memory for the inputs");
    }
    draw(work, TG_OPERAND_B, count, values, source);
    tg_error error = TG_ERROR_INIT;
    const tg_status status =
        tg_weights_pack(b->type, b->rows, b->matrices * b->columns, TG_COLUMN_MAJOR, values,
                        work->values[TG_OPERAND_B], &error);
    free(values);
    return cli_check(status, &error);
}

static bool is_drawn(const workload *work, tg_operand operand)
{
    return workload_has_input(work, operand) && operand != TG_OPERAND_GROUP_OFFSETS;
}

/* Makes room for the values, and sets the groups. */
static cli_exit prepare(workload *work)
{
    const size_t groups = (size_t)work->shapes[TG_OPERAND_B].matrices;
    int32_t *offsets = host_allocate(groups + 1, sizeof *offsets);
    offsets[groups] = (int32_t)work->shape.m;
    recipe_group_offsets(work->recipe, work->shape.m, offsets);
    work->group_offsets = work->values[TG_OPERAND_GROUP_OFFSETS] = offsets;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (is_drawn(work, operand)) {
            work->values[operand] = malloc(work->shapes[operand].size);
            if (work->values[operand] == NULL) {
                return CLI_REFUSE("out of host memory for the inputs");
            }
        }
    }
    return CLI_SUCCESS;
}

cli_exit workload_fill(workload *work)
{
    CLI_TRY(prepare(work));
    work->alpha = work->problem.d_type == TG_TYPE_F16 ? (float)alpha_for_f16(work) : 1;
    random_source source = {1};
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_operand_shape *shape = &work->shapes[operand];
        if (operand == TG_OPERAND_B && has_weights(&work->problem)) {
            CLI_TRY(draw_weights(work, &source));
        } else if (is_drawn(work, operand)) {
            draw(work, operand, shape->matrices * shape->batch_stride, work->values[operand],
                 &source);
        }
    }
    return CLI_SUCCESS;
}

cli_exit workload_exact_twin(const workload *work, workload *twin)
{
    CLI_TRY(workload_init(twin, work->recipe, work->shape));
    CLI_TRY(prepare(twin));
    CLI_TRY_TG(tg_known_product_create(&twin->problem, twin->group_offsets, &twin->known, &error));
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_known_product_write(twin->known, operand, twin->values[operand]);
    }
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    tg_known_product_dispatch(twin->known, &dispatch);
    twin->alpha = dispatch.alpha;
    return CLI_SUCCESS;
}
