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

struct freivalds {
    const workload *work;
    double *x;        /* N weights. */
    double *expected; /* alpha A (B x), one for each row. */
    double *a, *b;    /* Room for K values of each suspect row of A, and of one column of B. */
};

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

static void project_group(freivalds *check, int64_t group)
{
    const workload *work = check->work;
    const cli_shape shape = work->shape;
    double *b_x = check->a + shape.k;
    for (int64_t column = 0; column < shape.n; column++) {
        workload_load_line(work, TG_OPERAND_B, (group * shape.n) + column, check->b);
        for (int64_t i = 0; i < shape.k; i++) {
            b_x[i] = (column > 0 ? b_x[i] : 0) + (check->x[column] * check->b[i]);
        }
    }
    for (int64_t row = work->group_offsets[group]; row < work->group_offsets[group + 1]; row++) {
        workload_load_line(work, TG_OPERAND_A, row, check->a);
        check->expected[row] = work->alpha * dot(check->a, b_x, shape.k);
    }
}

/* The weights are all of about one size, so that no column counts for little; they differ, so that
 * equal errors do not cancel; and they are integers, so that integer products stay exact. */
static void project(freivalds *check)
{
    const workload *work = check->work;
    random_source source = {2};
    for (int64_t column = 0; column < work->shape.n; column++) {
        const double size = (double)random_between(&source, 256, 511);
        check->x[column] = copysign(size, random_real(&source));
    }
    for (int64_t group = 0; group < work->shapes[TG_OPERAND_B].matrices; group++) {
        if (work->group_offsets[group] < work->group_offsets[group + 1]) {
            project_group(check, group);
        }
    }
}

freivalds *freivalds_create(const workload *work)
{
    freivalds *check = malloc(sizeof *check);
    if (check == NULL) {
        return NULL;
    }
    *check = (freivalds){
        .work = work,
        .x = calloc((size_t)work->shape.n, sizeof(double)),
        .expected = calloc((size_t)work->shape.m, sizeof(double)),
        .a = calloc((size_t)work->shape.k, SUSPECT_ROWS * sizeof(double)),
        .b = calloc((size_t)work->shape.k, sizeof(double)),
    };
    if (check->x == NULL || check->expected == NULL || check->a == NULL || check->b == NULL) {
        freivalds_destroy(check);
        return NULL;
    }
    project(check);
    return check;
}

void freivalds_destroy(freivalds *check)
{
    if (check != NULL) {
        free(check->x);
        free(check->expected);
        free(check->a);
        free(check->b);
        free(check);
    }
}

/* ---- Ranking the rows ---------------------------------------------------------------------- */

static double residual(const freivalds *check, const void *d, int64_t row)
{
    const tg_type type = check->work->problem.d_type;
    const int64_t n = check->work->shape.n;
    double sum = 0;
    for (int64_t column = 0; column < n; column++) {
        sum += reference_load(type, d, (row * n) + column) * check->x[column];
    }
    double difference = sum - check->expected[row];
    if (type == TG_TYPE_S32) {
        difference = remainder(difference, 0x1p32); /* Sums wrap. */
    }
    return isnan(difference) ? INFINITY : fabs(difference);
}

typedef struct suspect {
    int64_t row;
    double residual;
} suspect;

/* Fills the first `count` of `suspects`, worst first. */
static void find_suspects(const freivalds *check, const void *d, suspect *suspects, int count)
{
    for (int i = 0; i < count; i++) {
        suspects[i] = (suspect){0, -1};
    }
    for (int64_t row = 0; row < check->work->shape.m; row++) {
        suspect next = {row, residual(check, d, row)};
        for (int i = 0; i < count; i++) {
            if (next.residual > suspects[i].residual) {
                const suspect displaced = suspects[i];
                suspects[i] = next;
                next = displaced;
            }
        }
    }
}

/* ---- Single elements ----------------------------------------------------------------------- */

typedef struct inspection {
    const freivalds *check;
    const void *d;
    fp8_accumulator accumulator;
    error_standard standard;
    int64_t loaded_line; /* Of B, in check->b. */
    tg_error *wrong;
} inspection;

static int64_t group_of(const workload *work, int64_t row)
{
    int64_t low = 0;
    for (int64_t high = work->shapes[TG_OPERAND_B].matrices; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(work->group_offsets[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

static bool is_nearest(tg_type type, double actual, double value)
{
    float nearest = 0; /* Room for any type of D. */
    return tg_convert(TG_TYPE_F64, &value, type, &nearest, 1, NULL) == TG_OK &&
           reference_load(type, &nearest, 0) == actual;
}

static bool is_within_bound(const inspection *look, int64_t row, int64_t column, double actual)
{
    const workload *work = look->check->work;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = work->shape.m;
    dispatch.alpha = work->alpha;
    tg_dispatch_bind(&dispatch, TG_OPERAND_B, (tg_span){0}, &work->shapes[TG_OPERAND_B]);
    const reference_product product = {.problem = &work->problem,
                                       .dispatch = &dispatch,
                                       .a = work->values[TG_OPERAND_A],
                                       .b = work->values[TG_OPERAND_B],
                                       .a_scales = work->values[TG_OPERAND_A_SCALES],
                                       .b_scales = work->values[TG_OPERAND_B_SCALES],
                                       .b_zeros = work->values[TG_OPERAND_B_ZEROS],
                                       .accumulator = look->accumulator};
    const int64_t group = group_of(work, row);
    return reference_accepts(reference_element(&product, group, row, column), actual);
}

static double largest_of(const double *values, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(values[i]));
    }
    return largest;
}

/* `a` is that row's values. The bound takes far longer to work out than the value, and is not
 * needed for an element that is as near to that as its type allows, as those of exact sums are. */
static bool accepts_element(inspection *look, const double *a, int64_t row, int64_t column)
{
    const workload *work = look->check->work;
    const cli_shape shape = work->shape;
    const tg_type type = work->problem.d_type;
    double *b = look->check->b;
    const int64_t line = (group_of(work, row) * shape.n) + column;
    if (line != look->loaded_line) {
        workload_load_line(work, TG_OPERAND_B, line, b);
        look->loaded_line = line;
    }
    const double actual = reference_load(type, look->d, (row * shape.n) + column);
    const double expected = work->alpha * dot(a, b, shape.k);
    const bool is_right =
        look->standard == STANDARD_ROUNDED_A
            ? fabs(actual - expected) <=
                  rounded_a_error * work->alpha * largest_of(a, shape.k) * sqrt(dot(b, b, shape.k))
            : is_nearest(type, actual, expected) || is_within_bound(look, row, column, actual);
    if (!is_right) {
        snprintf(look->wrong->message, sizeof look->wrong->message,
                 "D[%" PRId64 "][%" PRId64 "] is %.9g, not %.9g", row, column, actual, expected);
    }
    return is_right;
}

bool freivalds_accepts(const freivalds *check, const void *d, fp8_accumulator accumulator,
                       error_standard standard, tg_error *wrong)
{
    const workload *work = check->work;
    const cli_shape shape = work->shape;
    inspection look = {check, d, accumulator, standard, -1, wrong};
    const int count = shape.m < SUSPECT_ROWS ? (int)shape.m : SUSPECT_ROWS;
    suspect suspects[SUSPECT_ROWS];
    find_suspects(check, d, suspects, count);
    for (int i = 0; i < count; i++) {
        workload_load_line(work, TG_OPERAND_A, suspects[i].row, check->a + (i * shape.k));
    }
    for (int64_t column = 0; column < shape.n; column++) {
        for (int i = 0; i < count; i++) {
            if (!accepts_element(&look, check->a + (i * shape.k), suspects[i].row, column)) {
                return false;
            }
        }
    }

    random_source source = {3};
    const int64_t unchecked = (shape.m - count) * shape.n;
    for (int64_t i = 0; i < SAMPLED_ELEMENTS && i < unchecked; i++) {
        const int64_t row = random_between(&source, 0, shape.m - 1);
        workload_load_line(work, TG_OPERAND_A, row, check->a);
        if (!accepts_element(&look, check->a, row, random_between(&source, 0, shape.n - 1))) {
            return false;
        }
    }
    return true;
}
