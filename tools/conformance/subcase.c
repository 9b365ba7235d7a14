#include "conformance/subcase.h"

#include "cli/options.h"
#include "conformance/drawing.h"
#include "conformance/products.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

tg_matrix *dispatch_matrix(tg_dispatch *dispatch, operand_role role)
{
    switch (role) {
    case ROLE_A: return &dispatch->a;
    case ROLE_B: return &dispatch->b;
    case ROLE_C: return &dispatch->c;
    case ROLE_D: return &dispatch->d;
    default: return NULL;
    }
}

tg_span *dispatch_span(tg_dispatch *dispatch, operand_role role)
{
    switch (role) {
    case ROLE_BIAS: return &dispatch->bias;
    case ROLE_A_SCALES: return &dispatch->a_scales;
    case ROLE_B_SCALES: return &dispatch->b_scales;
    case ROLE_B_ZEROS: return &dispatch->b_zeros;
    case ROLE_GROUP_OFFSETS: return &dispatch->group_offsets;
    case ROLE_WORKSPACE: return &dispatch->workspace;
    default: return &dispatch_matrix(dispatch, role)->memory;
    }
}

/* ---- Shapes -------------------------------------------------------------------------------- */

uint64_t operand_line_start(const operand_shape *shape, int64_t line)
{
    const int64_t elements =
        line / shape->lines * shape->batch_stride + line % shape->lines * shape->line_stride;
    return (uint64_t)elements * tg_type_bits(shape->type) / 8;
}

int64_t subcase_matrix_count(const product_subcase *subcase, operand_role role)
{
    const int64_t groups = subcase->problem.group_count;
    return role == ROLE_B && groups > 0 ? groups : subcase->dispatch.batch_count;
}

/* Lines are padded to a multiple of `grain` elements. */
static operand_shape shape_of(tg_type type, tg_layout layout, int64_t rows, int64_t columns,
                              int64_t batches, const tg_matrix *matrix, int64_t grain)
{
    operand_shape shape = {.type = type,
                           .element_bytes = tg_type_bits(type) / 8,
                           .batches = matrix->batch_stride == 0 && batches > 1 ? 1 : batches,
                           .lines = layout == TG_ROW_MAJOR ? rows : columns,
                           .length = layout == TG_ROW_MAJOR ? columns : rows,
                           .batch_stride = matrix->batch_stride};
    const int64_t width = round_up(shape.length, grain);
    shape.line_bytes = (uint64_t)width * tg_type_bits(type) / 8;
    shape.line_stride = matrix->leading_dimension ? matrix->leading_dimension : width;
    if (type == TG_TYPE_NONE || batches == 0 || rows == 0 || columns == 0) {
        shape.batches = 0;
        return shape;
    }
    const int64_t elements =
        (shape.batches - 1) * shape.batch_stride + (shape.lines - 1) * shape.line_stride + width;
    shape.bytes = (uint64_t)elements * tg_type_bits(type) / 8;
    return shape;
}

static operand_shape packed_shape(tg_type type, int64_t rows, int64_t columns, int64_t batches)
{
    const tg_matrix packed = {.batch_stride = rows * columns};
    return shape_of(type, TG_ROW_MAJOR, rows, columns, batches, &packed, 1);
}

static operand_shape input_shape(const product_subcase *subcase, operand_role role)
{
    const tg_problem *problem = &subcase->problem;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const int64_t count = subcase_matrix_count(subcase, role);
    tg_matrix b = dispatch->b;
    b.batch_stride = b_matrix_stride(problem, &b);
    return role == ROLE_A ? shape_of(problem->a_type, problem->a_layout, dispatch->m, problem->k,
                                     count, &dispatch->a, 1)
                          : shape_of(problem->b_type, problem->b_layout, problem->k, problem->n,
                                     count, &b, b_grain(problem));
}

static operand_shape blocks_shape(const product_subcase *subcase, operand_role input, tg_type type)
{
    const tg_problem *problem = &subcase->problem;
    const tg_scaling *scaling = input == ROLE_A ? &problem->a_scaling : &problem->b_scaling;
    const int64_t lines = input == ROLE_A ? subcase->dispatch.m : problem->n;
    return packed_shape(type, block_count(lines, scaling->lines),
                        block_count(problem->k, scaling->depth),
                        input_shape(subcase, input).batches);
}

operand_shape subcase_operand(const product_subcase *subcase, operand_role role)
{
    const tg_problem *problem = &subcase->problem;
    const tg_dispatch *dispatch = &subcase->dispatch;
    const int64_t m = dispatch->m;
    const int64_t n = problem->n;
    const int64_t batches = dispatch->batch_count;
    const int64_t groups = problem->group_count;
    switch (role) {
    case ROLE_A:
    case ROLE_B: return input_shape(subcase, role);
    case ROLE_C: return shape_of(problem->c_type, TG_ROW_MAJOR, m, n, batches, &dispatch->c, 1);
    case ROLE_D: return shape_of(problem->d_type, TG_ROW_MAJOR, m, n, batches, &dispatch->d, 1);
    case ROLE_A_SCALES: return blocks_shape(subcase, ROLE_A, problem->a_scaling.scale_type);
    case ROLE_B_SCALES: return blocks_shape(subcase, ROLE_B, problem->b_scaling.scale_type);
    case ROLE_B_ZEROS: return blocks_shape(subcase, ROLE_B, problem->b_scaling.zero_type);
    case ROLE_GROUP_OFFSETS:
        return packed_shape(groups > 0 ? TG_TYPE_S32 : TG_TYPE_NONE, 1, groups + 1, 1);
    default: return packed_shape(problem->bias_type, 1, n, 1);
    }
}

/* ---- Descriptions -------------------------------------------------------------------------- */

void describe_more(char text[DESCRIPTION_SIZE], const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, DESCRIPTION_SIZE - used, format, arguments);
    va_end(arguments);
}

/* The block is lines by depth, with 0 for all. */
static void describe_scaling(const char *input, const tg_scaling *scaling,
                             char text[DESCRIPTION_SIZE])
{
    if (scaling->scale_type != TG_TYPE_NONE) {
        describe_more(text, " %s-scales=%s:%ux%u%s", input, tg_type_name(scaling->scale_type),
                      scaling->lines, scaling->depth,
                      scaling->zero_type != TG_TYPE_NONE ? " zeros" : "");
    }
}

void problem_describe(const tg_problem *problem, char text[DESCRIPTION_SIZE])
{
    describe_more(text, "%s*%s->%s %s", tg_type_name(problem->a_type),
                  tg_type_name(problem->b_type), tg_type_name(problem->d_type),
                  cli_layout_name((cli_layout){problem->a_layout, problem->b_layout}));
    describe_scaling("a", &problem->a_scaling, text);
    describe_scaling("b", &problem->b_scaling, text);
    describe_more(text, "%s c=%s bias=%s activation=%s%s", problem->group_count ? " grouped" : "",
                  tg_type_name(problem->c_type), tg_type_name(problem->bias_type),
                  cli_activation_name(problem->activation),
                  problem->flags & TG_BATCH_INVARIANT ? " invariant" : "");
}

static void describe_groups(const product_subcase *subcase, char text[DESCRIPTION_SIZE])
{
    enum { MOST_SHOWN = 16 };
    const int64_t groups = subcase->problem.group_count;
    describe_more(text, "; %" PRId64 " groups", groups);
    if (groups <= MOST_SHOWN) {
        int32_t offsets[MOST_SHOWN + 1];
        subcase_fill_offsets(subcase, offsets);
        for (int64_t i = 0; i <= groups; i++) {
            describe_more(text, "%s %" PRId32, i == 0 ? " at" : ",", offsets[i]);
        }
    }
}

static void describe_places(const product_subcase *subcase, char text[DESCRIPTION_SIZE])
{
    tg_dispatch dispatch = subcase->dispatch;
    describe_more(text, "; byte offset/leading dimension/batch stride:");
    for (operand_role role = 0; role < ROLE_WORKSPACE; role++) {
        const tg_matrix *matrix = dispatch_matrix(&dispatch, role);
        if (role == ROLE_C && subcase->in_place) {
            describe_more(text, ", C is D");
        } else if (subcase_operand(subcase, role).type != TG_TYPE_NONE) {
            describe_more(text, "%s %s %" PRIu64, role == ROLE_A ? "" : ",", role_name(role),
                          subcase->offsets[role]);
            if (matrix != NULL) {
                describe_more(text, "/%" PRId64 "/%" PRId64, matrix->leading_dimension,
                              matrix->batch_stride);
            }
        }
    }
}

const char *role_name(operand_role role)
{
    static const char *const names[ROLE_COUNT] = {
        "A",          "B",         "C",           "the bias", "A's scales",
        "B's scales", "B's zeros", "the offsets", "D",        "the workspace"};
    return names[role];
}

void subcase_describe(const product_subcase *subcase, char text[DESCRIPTION_SIZE])
{
    static const char *const data_names[DATA_KIND_COUNT] = {
        "small integers",  "all bits",        "ties",          "non-finite",
        "subnormal",       "largest",         "tiny scales",   "huge scales",
        "every code in A", "every code in B", "repeating rows"};
    const tg_dispatch *dispatch = &subcase->dispatch;
    snprintf(text, DESCRIPTION_SIZE, "%s ", subcase->kernel[0] ? subcase->kernel : "planner");
    problem_describe(&subcase->problem, text);
    describe_more(text, ", %" PRId64 " of " SHAPE_FORMAT ", alpha %.9g, beta %.9g, data: %s",
                  dispatch->batch_count, dispatch->m, subcase->problem.n, subcase->problem.k,
                  (double)dispatch->alpha, (double)dispatch->beta, data_names[subcase->data]);
    if (subcase->problem.group_count > 0) {
        describe_groups(subcase, text);
    }
    describe_places(subcase, text);
}
