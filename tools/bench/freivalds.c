#include "bench/freivalds.h"

#include "cli/random.h"
#include "conformance/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUSPECT_ROWS = 3, SAMPLED_ELEMENTS = 256 };

/* Rounding A to 8 bits moves an element by at most 1/254 of the largest. Those errors are
 * independent, so by Hoeffding's inequality a sum's is within five times that, times the length of
 * B's column, but for a few in a million. The worst case would be as large as the sum itself. */
static const double rounded_a_error = 5.0 / 254;

typedef struct inspection {
    const workload *work;
    const void *d;
    kernel_precision precision;
    error_standard standard;
    tg_error *wrong;
    double *x;           /* N weights. */
    double *residuals;   /* One for each row of D. */
    double *a, *b;       /* Room for K values of each suspect row of A, and of one column of B. */
    int64_t loaded_line; /* Of B, in `b`. */
} inspection;

static double dot(const double *left, const double *right, int64_t length)
{
    double sums[4] = {0}; /* No addition then waits for the one before. */
    int64_t i = 0;
    for (; i + 4 <= length; i += 4) {
        for (int lane = 0; lane < 4; lane++) {
            sums[lane] += left[i + lane] * right[i + lane];
        }
    }
    for (; i < length; i++) {
        sums[0] += left[i] * right[i];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* They are counted on through the batches. */
static int64_t rows_of_d(const workload *work)
{
    return work->shapes[TG_OPERAND_D].matrices * work->shapes[TG_OPERAND_D].rows;
}

static double element_of_d(const inspection *look, int64_t row, int64_t column)
{
    const tg_operand_shape *d = &look->work->shapes[TG_OPERAND_D];
    const int64_t index = d->layout == TG_ROW_MAJOR ? (row * d->columns) + column
                                                    : (row / d->rows * d->batch_stride) +
                                                          (column * d->rows) + (row % d->rows);
    return reference_load(d->type, look->d, index);
}

/* A choice is a row of a routed product. In any other, each row of A and of D is one choice. */
static int64_t choices_in_row(const workload *work, tg_operand operand)
{
    return work->problem.experts_per_token > 0
               ? product_rows(&work->problem, work->shape.m) / work->shapes[operand].rows
               : 1;
}

static bool is_weighted(const workload *work)
{
    return work->problem.expert_weight_type != TG_TYPE_NONE;
}

static double weight_of(const workload *work, int64_t choice)
{
    return is_weighted(work) ? reference_load(work->problem.expert_weight_type,
                                              work->values[TG_OPERAND_EXPERT_WEIGHTS], choice)
                             : 1;
}

static bool is_linear(const workload *work)
{
    const tg_problem *problem = &work->problem;
    return !(problem->flags & TG_GATED) && problem->hidden_count == 0 &&
           problem->c_type == TG_TYPE_NONE && problem->bias_type == TG_TYPE_NONE &&
           problem->activation == TG_ACTIVATION_NONE;
}

/* ---- Ranking the rows ---------------------------------------------------------------------- */

/* The weights are all of about one size, so that no column counts for little; they differ, so that
 * equal errors do not cancel; and they are integers, so that integer products stay exact. */
static void draw_weights(double *x, int64_t n)
{
    random_source source = {2};
    for (int64_t column = 0; column < n; column++) {
        const double size = (double)random_between(&source, 256, 511);
        x[column] = copysign(size, random_real(&source));
    }
}

static void multiply_b_by_x(const inspection *look, int64_t group, double *b_x)
{
    const cli_shape shape = look->work->shape;
    for (int64_t column = 0; column < shape.n; column++) {
        workload_load_line(look->work, TG_OPERAND_B, (group * shape.n) + column, look->b);
        for (int64_t i = 0; i < shape.k; i++) {
            b_x[i] = (column > 0 ? b_x[i] : 0) + (look->x[column] * look->b[i]);
        }
    }
}

/* Takes alpha A (B x) from the residuals of the rows that take one matrix of B. */
static void subtract_group(const inspection *look, int64_t group, double *residuals)
{
    const workload *work = look->work;
    const bool is_routed = work->problem.experts_per_token > 0;
    const int64_t end =
        is_routed ? product_rows(&work->problem, work->shape.m) : work->group_offsets[group + 1];
    double *b_x = look->a + work->shape.k;
    bool has_b_x = false;
    for (int64_t choice = is_routed ? 0 : work->group_offsets[group]; choice < end; choice++) {
        if (workload_group_of(work, choice) != group) {
            continue;
        }
        if (!has_b_x) {
            multiply_b_by_x(look, group, b_x);
            has_b_x = true;
        }
        workload_load_line(work, TG_OPERAND_A, choice / choices_in_row(work, TG_OPERAND_A),
                           look->a);
        residuals[choice / choices_in_row(work, TG_OPERAND_D)] -=
            weight_of(work, choice) * work->alpha * dot(look->a, b_x, work->shape.k);
    }
}

/* How far each element of D x is from that of alpha A (B x). An epilogue or a network is not
 * linear, so there it is D x alone, which still shows what is wild or was never written. */
static void find_residuals(const inspection *look)
{
    const workload *work = look->work;
    const tg_operand_shape *d = &work->shapes[TG_OPERAND_D];
    for (int64_t row = 0; row < rows_of_d(work); row++) {
        for (int64_t column = 0; column < d->columns; column++) {
            look->residuals[row] += element_of_d(look, row, column) * look->x[column];
        }
    }
    for (int64_t group = 0; is_linear(work) && group < work->shapes[TG_OPERAND_B].matrices;
         group++) {
        subtract_group(look, group, look->residuals);
    }
    for (int64_t row = 0; row < rows_of_d(work); row++) {
        double *each = &look->residuals[row];
        *each = d->type == TG_TYPE_S32 ? remainder(*each, 0x1p32) : *each; /* Sums wrap. */
        *each = isnan(*each) ? INFINITY : fabs(*each);
    }
}

/* The worst row that has not been taken yet. */
static int64_t take_suspect(const inspection *look)
{
    int64_t worst = 0;
    for (int64_t row = 1; row < rows_of_d(look->work); row++) {
        worst = look->residuals[row] > look->residuals[worst] ? row : worst;
    }
    look->residuals[worst] = -1;
    return worst;
}

/* ---- Single elements ----------------------------------------------------------------------- */

static bool is_nearest(tg_type type, double actual, double value)
{
    float nearest = 0; /* Room for any type of D. */
    return tg_convert(TG_TYPE_F64, &value, type, &nearest, 1, NULL) == TG_OK &&
           reference_load(type, &nearest, 0) == actual;
}

static reference_value bound_of_element(const inspection *look, int64_t row, int64_t column)
{
    const workload *work = look->work;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    workload_describe_call(work, &dispatch);
    tg_dispatch_bind(&dispatch, TG_OPERAND_B, (tg_span){0}, &work->shapes[TG_OPERAND_B]);
    const reference_product product = {.problem = &work->problem,
                                       .dispatch = &dispatch,
                                       .a = work->values[TG_OPERAND_A],
                                       .b = work->values[TG_OPERAND_B],
                                       .c = work->values[TG_OPERAND_C],
                                       .pre_activation = work->values[TG_OPERAND_PRE_ACTIVATION],
                                       .bias = work->values[TG_OPERAND_BIAS],
                                       .a_scales = work->values[TG_OPERAND_A_SCALES],
                                       .b_scales = work->values[TG_OPERAND_B_SCALES],
                                       .b_zeros = work->values[TG_OPERAND_B_ZEROS],
                                       .a_zeros = work->values[TG_OPERAND_A_ZEROS],
                                       .b_offsets = work->values[TG_OPERAND_B_OFFSETS],
                                       .expert_ids = work->values[TG_OPERAND_EXPERT_IDS],
                                       .expert_weights = work->values[TG_OPERAND_EXPERT_WEIGHTS],
                                       .precision = look->precision};
    return reference_element(&product, workload_group_of(work, row),
                             row % work->shapes[TG_OPERAND_D].rows, column);
}

static double largest_of(const double *values, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(values[i]));
    }
    return largest;
}

/* Of a linear product with no weighted sum. `a` is that row's values. */
static double value_of_element(inspection *look, const double *a, int64_t row, int64_t column)
{
    const workload *work = look->work;
    const int64_t line = (workload_group_of(work, row) * work->shape.n) + column;
    if (line != look->loaded_line) {
        workload_load_line(work, TG_OPERAND_B, line, look->b);
        look->loaded_line = line;
    }
    return work->alpha * dot(a, look->b, work->shape.k);
}

/* The bound takes far longer to work out than the value, and is not needed for an element that is
 * as near to that as its type allows, as those of exact sums are. */
static bool accepts_element(inspection *look, const double *a, int64_t row, int64_t column)
{
    const workload *work = look->work;
    const int64_t k = work->shape.k;
    const double actual = element_of_d(look, row, column);
    double expected =
        !is_linear(work) || is_weighted(work) ? NAN : value_of_element(look, a, row, column);
    bool is_right = is_nearest(work->problem.d_type, actual, expected);
    if (look->standard == STANDARD_ROUNDED_A) {
        is_right = fabs(actual - expected) <= rounded_a_error * work->alpha * largest_of(a, k) *
                                                  sqrt(dot(look->b, look->b, k));
    } else if (!is_right) {
        const reference_value bound = bound_of_element(look, row, column);
        expected = bound.value;
        is_right = reference_accepts(bound, actual);
    }
    if (!is_right) {
        snprintf(look->wrong->message, sizeof look->wrong->message,
                 "D[%" PRId64 "][%" PRId64 "] is %.9g, not %.9g", row, column, actual, expected);
    }
    return is_right;
}

/* That of A for a row of D, or for the first of its choices. */
static void load_row(const workload *work, int64_t row, double *a)
{
    const int64_t choice = row * choices_in_row(work, TG_OPERAND_D);
    workload_load_line(work, TG_OPERAND_A, choice / choices_in_row(work, TG_OPERAND_A), a);
}

static bool accepts_product(inspection *look)
{
    const workload *work = look->work;
    const tg_operand_shape *d = &work->shapes[TG_OPERAND_D];
    const int64_t k = work->shape.k;
    const int64_t rows = rows_of_d(work);
    const int count = rows < SUSPECT_ROWS ? (int)rows : SUSPECT_ROWS;
    int64_t suspects[SUSPECT_ROWS];
    draw_weights(look->x, work->shape.n);
    find_residuals(look);
    for (int i = 0; i < count; i++) {
        suspects[i] = take_suspect(look);
        load_row(work, suspects[i], look->a + (i * k));
    }
    for (int64_t column = 0; column < d->columns; column++) {
        for (int i = 0; i < count; i++) {
            if (!accepts_element(look, look->a + (i * k), suspects[i], column)) {
                return false;
            }
        }
    }

    random_source source = {3};
    const int64_t unchecked = (rows - count) * d->columns;
    for (int64_t i = 0; i < SAMPLED_ELEMENTS && i < unchecked; i++) {
        const int64_t row = random_between(&source, 0, rows - 1);
        load_row(work, row, look->a);
        if (!accepts_element(look, look->a, row, random_between(&source, 0, d->columns - 1))) {
            return false;
        }
    }
    return true;
}

tg_status freivalds_check(const workload *work, const void *d, kernel_precision precision,
                          error_standard standard, tg_error *wrong)
{
    const cli_shape shape = work->shape;
    const int64_t rows = rows_of_d(work);
    double *x = calloc((size_t)(shape.n + rows + ((1 + SUSPECT_ROWS) * shape.k)), sizeof *x);
    if (x == NULL) {
        return TG_OUT_OF_HOST_MEMORY;
    }
    inspection look = {work,
                       d,
                       precision,
                       standard,
                       wrong,
                       x,
                       .residuals = x + shape.n,
                       .a = x + shape.n + rows + shape.k,
                       .b = x + shape.n + rows,
                       .loaded_line = -1};
    const bool is_right = accepts_product(&look);
    free(x);
    return is_right ? TG_OK : TG_DRIVER_ERROR;
}
