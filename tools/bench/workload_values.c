/* A workload's values: realistic ones to time, and its twin's, whose product is known. */
#include "bench/workload.h"

#include "bench/gguf_weights.h"
#include "cli/host.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_SCALE = 3,       /* In units. */
    LARGEST_MULTIPLIER = 63, /* Of scales in two levels. */
    LARGEST_F16 = 65504,
    DRAWN = 1 << 20,    /* Of an input's values. The rest are copies. */
    MOST_DEVIATIONS = 8 /* No sum of normal terms strays further from 0. */
};

static const double scale_unit = 1.0 / 16;

/* The power of two, at most 1, that keeps an f16 D finite. Scales only make it smaller, and so do
 * the weights of experts. */
static double alpha_for_f16(const workload *work)
{
    const tg_problem *problem = &work->problem;
    const double k = (double)work->shape.k;
    const double room = problem->flags & TG_GATED ? sqrt(LARGEST_F16) : LARGEST_F16;
    if (type_is_small_integer(problem->a_type)) {
        return ldexp(1, -ilogb(k) - 1 + ilogb(room / LARGEST_F16));
    }
    const uint32_t bits = problem->b_type == TG_TYPE_IQ4 ? CHAR_BIT : tg_type_bits(problem->b_type);
    const double b = has_weights(problem) ? ldexp(1, (int)bits) : 1;
    return fmin(1, ldexp(1, ilogb(room / (MOST_DEVIATIONS * sqrt(k) * b))));
}

/* By the Box-Muller transform. */
static double random_normal(random_source *source)
{
    const double uniform = (1 - random_real(source)) / 2; /* Above 0, and at most 1. */
    return sqrt(-2 * log(uniform)) * cos(M_PI * random_real(source));
}

/* What the values of an operand of that type are drawn as. */
static tg_type drawn_type(tg_type type)
{
    switch (type) {
    case TG_TYPE_UE4M3: return TG_TYPE_E4M3;
    case TG_TYPE_E8M0: return TG_TYPE_U8;
    case TG_TYPE_S8_F16: return TG_TYPE_S8;
    default: return type_unpacked(type);
    }
}

/* Of scales and offsets. */
static double random_scale(tg_type type, random_source *source)
{
    if (type == TG_TYPE_S8_F16) {
        return (double)random_between(source, 1, LARGEST_MULTIPLIER);
    }
    const double scale = (double)random_between(source, 1, LARGEST_SCALE) * scale_unit;
    return type == TG_TYPE_E8M0 ? ilogb(scale) + FLT_MAX_EXP - 1 : scale;
}

static double random_value(const workload *work, tg_operand operand, random_source *source)
{
    if (operand == TG_OPERAND_A_SCALES || operand == TG_OPERAND_B_SCALES ||
        operand == TG_OPERAND_B_OFFSETS) {
        return random_scale(work->shapes[operand].type, source);
    }
    if (operand == TG_OPERAND_EXPERT_WEIGHTS) { /* A token's add up to at most 1. */
        return (3 + random_real(source)) / 4 / work->problem.experts_per_token;
    }
    if (operand == TG_OPERAND_C || operand == TG_OPERAND_BIAS ||
        operand == TG_OPERAND_PRE_ACTIVATION) {
        return work->shapes[operand].type == TG_TYPE_S32
                   ? (double)random_between(source, INT16_MIN, INT16_MAX)
                   : random_normal(source);
    }
    const bool of_a = operand == TG_OPERAND_A || operand == TG_OPERAND_A_ZEROS;
    const tg_type type = of_a ? work->problem.a_type : work->problem.b_type;
    return type_is_code(type) ? (double)random_between(source, type_least(type), type_most(type))
                              : random_normal(source);
}

/* `count` elements of the operand's type, with weights one to a byte. Drawing and rounding take
 * longer than a GPU takes to multiply, so most of a large input is runs of values from random
 * places among its first ones. */
static void draw(const workload *work, tg_operand operand, int64_t count, char *to,
                 random_source *source)
{
    enum { RUN = 61 };
    const tg_type type = drawn_type(work->shapes[operand].type);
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

/* Gives each record of scales in two levels its f16. */
static void set_first_level(workload *work, tg_operand operand)
{
    const double factor = 1.0 / (LARGEST_MULTIPLIER + 1);
    const size_t record = sizeof(uint16_t) + (size_t)(TG_SUPERBLOCK / scale_depth(&work->problem));
    for (size_t at = 0; at < work->shapes[operand].size; at += record) {
        tg_convert(TG_TYPE_F64, &factor, TG_TYPE_F16, (char *)work->values[operand] + at, 1, NULL);
    }
}

/* Each token takes different experts, and every expert is as likely as any other. */
static void draw_experts(workload *work, random_source *source)
{
    const int64_t count = work->shapes[TG_OPERAND_B].matrices;
    int32_t *ids = work->values[TG_OPERAND_EXPERT_IDS];
    int32_t *experts = host_allocate((size_t)count, sizeof *experts);
    for (int32_t i = 0; i < count; i++) {
        experts[i] = i;
    }
    for (int64_t token = 0; token < work->shape.m; token++) {
        for (int64_t choice = 0; choice < work->problem.experts_per_token && choice < count;
             choice++) {
            int32_t *picked = &experts[random_between(source, choice, count - 1)];
            *ids = *picked;
            *picked = experts[choice];
            experts[choice] = *ids++;
        }
    }
    free(experts);
}

static bool is_of_weights(tg_operand operand)
{
    return operand == TG_OPERAND_B || operand == TG_OPERAND_B_SCALES ||
           operand == TG_OPERAND_B_OFFSETS;
}

/* All of B's matrices are imported as one. */
static cli_exit import_weights(workload *work, const gguf_format *format, random_source *source)
{
    tg_weights_source weights = TG_WEIGHTS_SOURCE_INIT;
    weights.format = format->name;
    weights.k = work->shape.k;
    weights.n = work->shapes[TG_OPERAND_B].matrices * work->shape.n;
    const uint64_t count = (uint64_t)(weights.k / format->codes * weights.n);
    uint8_t *blocks = malloc(count * format->bytes);
    if (blocks == NULL) {
        return CLI_REFUSE("out of host memory for the inputs");
    }
    gguf_draw_blocks(format, count, blocks, source);
    weights.codes = work->gguf = (tg_bytes){blocks, count * format->bytes};
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        CLI_TRY_TG(tg_weights_import(&weights, operand, work->values[operand], &error));
    }
    return CLI_SUCCESS;
}

/* As He's initialisation does, which keeps the values of every layer about as large as A's. */
static void draw_layers(workload *work, random_source *source)
{
    const tg_operand_shape *b = &work->shapes[TG_OPERAND_B];
    char *to = work->values[TG_OPERAND_B];
    for (int64_t group = 0; group < b->matrices; group++) {
        for (uint32_t layer = 0; layer <= work->problem.hidden_count; layer++) {
            tg_layer_place place = {0};
            tg_problem_layer(&work->problem, layer, &place, NULL);
            for (int64_t i = 0; i < place.outputs * place.leading_dimension; i++) {
                const double value = random_normal(source) * sqrt(2 / (double)place.inputs);
                const size_t at = (size_t)((group * b->batch_stride) + place.weights + i);
                tg_convert(TG_TYPE_F64, &value, b->type, to + (at * type_bytes(b->type)), 1, NULL);
            }
        }
    }
}

static cli_exit draw_operand(workload *work, tg_operand operand, random_source *source)
{
    const tg_operand_shape *shape = &work->shapes[operand];
    if (operand == TG_OPERAND_B && has_weights(&work->problem)) {
        return draw_weights(work, source);
    }
    if (operand == TG_OPERAND_B && work->problem.hidden_count > 0) {
        draw_layers(work, source);
        return CLI_SUCCESS;
    }
    if (operand == TG_OPERAND_EXPERT_IDS) {
        draw_experts(work, source);
        return CLI_SUCCESS;
    }
    draw(work, operand, shape->matrices * shape->batch_stride, work->values[operand], source);
    if (shape->type == TG_TYPE_S8_F16) {
        set_first_level(work, operand);
    }
    return CLI_SUCCESS;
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
    for (int64_t batch = 1; batch <= work->problem.max_batch_count; batch++) {
        offsets[batch] = (int32_t)(batch * work->shape.m);
    }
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
    const bool may_overflow =
        work->problem.d_type == TG_TYPE_F16 && work->problem.hidden_count == 0;
    work->alpha = may_overflow ? (float)alpha_for_f16(work) : 1;
    random_source source = {1};
    const gguf_format *format = gguf_format_of(&work->problem);
    const bool imports = format != NULL && work->shape.k % format->codes == 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (is_drawn(work, operand) && !(imports && is_of_weights(operand))) {
            CLI_TRY(draw_operand(work, operand, &source));
        }
    }
    return imports ? import_weights(work, format, &source) : CLI_SUCCESS;
}

cli_exit workload_twin_of_signs(const workload *work, workload *twin)
{
    CLI_TRY(workload_init(twin, work->recipe, work->shape));
    CLI_TRY(workload_fill(twin));
    const tg_operand_shape *a = &twin->shapes[TG_OPERAND_A];
    random_source source = {5};
    for (size_t at = 0; at < a->size; at += type_bytes(a->type)) {
        const double sign = copysign(1, random_real(&source));
        tg_convert(TG_TYPE_F64, &sign, a->type, (char *)twin->values[TG_OPERAND_A] + at, 1, NULL);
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
    twin->beta = dispatch.beta;
    return CLI_SUCCESS;
}
