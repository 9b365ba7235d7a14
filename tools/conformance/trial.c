#include "conformance/trial.h"

#include "cli/options.h"

#include <inttypes.h>
#include <stdio.h>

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
    tg_matrix *matrix = dispatch_matrix(dispatch, role);
    if (matrix != NULL) {
        return &matrix->memory;
    }
    return role == ROLE_BIAS ? &dispatch->bias : &dispatch->workspace;
}

static operand_shape shape_of(tg_type type, tg_layout layout, int64_t rows, int64_t columns,
                              int64_t batches, const tg_matrix *matrix)
{
    operand_shape shape = {.type = type,
                           .element_bytes = tg_type_bits(type) / 8,
                           .batches = matrix->batch_stride == 0 && batches > 1 ? 1 : batches,
                           .lines = layout == TG_ROW_MAJOR ? rows : columns,
                           .length = layout == TG_ROW_MAJOR ? columns : rows,
                           .batch_stride = matrix->batch_stride};
    shape.line_stride = matrix->leading_dimension ? matrix->leading_dimension : shape.length;
    if (type == TG_TYPE_NONE || batches == 0 || rows == 0 || columns == 0) {
        shape.batches = 0;
        return shape;
    }
    const int64_t elements = (shape.batches - 1) * shape.batch_stride +
                             (shape.lines - 1) * shape.line_stride + shape.length;
    shape.bytes = (uint64_t)(elements * shape.element_bytes);
    return shape;
}

operand_shape trial_operand(const product_trial *trial, operand_role role)
{
    const tg_problem *problem = &trial->problem;
    const tg_dispatch *dispatch = &trial->dispatch;
    const int64_t m = dispatch->m;
    const int64_t n = problem->n;
    const int64_t k = problem->k;
    const int64_t batches = dispatch->batch_count;
    switch (role) {
    case ROLE_A: return shape_of(problem->a_type, problem->a_layout, m, k, batches, &dispatch->a);
    case ROLE_B: return shape_of(problem->b_type, problem->b_layout, k, n, batches, &dispatch->b);
    case ROLE_C: return shape_of(problem->c_type, TG_ROW_MAJOR, m, n, batches, &dispatch->c);
    case ROLE_D: return shape_of(problem->d_type, TG_ROW_MAJOR, m, n, batches, &dispatch->d);
    default: return shape_of(problem->bias_type, TG_ROW_MAJOR, 1, n, 1, &(tg_matrix){0});
    }
}

void problem_describe(const tg_problem *problem, char *text, size_t size)
{
    snprintf(text, size, "%s*%s->%s %s c=%s bias=%s activation=%s", tg_type_name(problem->a_type),
             tg_type_name(problem->b_type), tg_type_name(problem->d_type),
             cli_layout_name((cli_layout){problem->a_layout, problem->b_layout}),
             tg_type_name(problem->c_type), tg_type_name(problem->bias_type),
             cli_activation_name(problem->activation));
}

void trial_describe(const product_trial *trial, char text[DESCRIPTION_SIZE])
{
    static const char *const data_names[DATA_KIND_COUNT] = {
        "small integers", "all bits", "ties", "non-finite", "subnormal", "largest"};
    enum { PART_SIZE = 96 };
    tg_dispatch dispatch = trial->dispatch;
    char problem[PART_SIZE];
    problem_describe(&trial->problem, problem, sizeof problem);
    char places[ROLE_COUNT][PART_SIZE];
    for (operand_role role = 0; role < ROLE_COUNT; role++) {
        const tg_matrix *matrix = dispatch_matrix(&dispatch, role);
        if (matrix != NULL) {
            snprintf(places[role], PART_SIZE, "%" PRIu64 "/%" PRId64 "/%" PRId64,
                     trial->offsets[role], matrix->leading_dimension, matrix->batch_stride);
        }
    }
    snprintf(text, DESCRIPTION_SIZE,
             "%s %s, %" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64 ", alpha %.9g, beta %.9g, "
             "data: %s; byte offset/leading dimension/batch stride: A %s, B %s, C %s, D %s",
             trial->kernel[0] ? trial->kernel : "planner", problem, dispatch.batch_count,
             dispatch.m, trial->problem.n, trial->problem.k, (double)dispatch.alpha,
             (double)dispatch.beta, data_names[trial->data], places[ROLE_A], places[ROLE_B],
             trial->in_place ? "is D" : places[ROLE_C], places[ROLE_D]);
}
