#include "bench/verifier.h"

#include "cli/random.h"
#include "conformance/reference.h"
#include "inspect/packed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUSPECT_ROWS = 3, SAMPLED_ELEMENTS = 256 };

struct verifier {
    const workload *work;
    tg_problem problem;
    tg_dispatch dispatch;
    double *x;        /* N weights. */
    double *lines;    /* Room for K values of each suspect row of A, and of one column of B. */
    double *expected; /* alpha A (B x), one for each row. */
};

static double dot(tg_type type, const void *matrix, int64_t row, const double *vector,
                  int64_t length)
{
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += reference_load(type, matrix, row * length + i) * vector[i];
    }
    return sum;
}

/* The weights are all of about one size, so that no column counts for little; they differ, so that
 * equal errors do not cancel; and they are integers, so that integer products stay exact. */
static void project(verifier *check, double *b_x)
{
    const workload *work = check->work;
    const cli_shape shape = work->shape;
    random_source source = {2};
    for (int64_t column = 0; column < shape.n; column++) {
        const double size = (double)random_between(&source, 256, 511);
        const double weight = copysign(size, random_real(&source));
        check->x[column] = weight;
        for (int64_t i = 0; i < shape.k; i++) {
            b_x[i] += weight * reference_load(work->in_type, work->b, column * shape.k + i);
        }
    }
    for (int64_t row = 0; row < shape.m; row++) {
        check->expected[row] = work->alpha * dot(work->in_type, work->a, row, b_x, shape.k);
    }
}

verifier *verifier_create(const workload *work)
{
    verifier *check = malloc(sizeof *check);
    if (check == NULL) {
        return NULL;
    }
    const cli_layout nt = {TG_ROW_MAJOR, TG_COLUMN_MAJOR};
    *check = (verifier){
        .work = work,
        .problem = packed_problem(work->shape, work->in_type, work->out_type, nt),
        .dispatch = TG_DISPATCH_INIT,
        .x = calloc((size_t)work->shape.n, sizeof(double)),
        .lines = calloc((size_t)work->shape.k, (SUSPECT_ROWS + 1) * sizeof(double)),
        .expected = calloc((size_t)work->shape.m, sizeof(double)),
    };
    check->dispatch.m = work->shape.m;
    check->dispatch.alpha = work->alpha;

    double *b_x = calloc((size_t)work->shape.k, sizeof(double));
    if (b_x != NULL && check->x != NULL && check->lines != NULL && check->expected != NULL) {
        project(check, b_x);
    } else {
        verifier_destroy(check);
        check = NULL;
    }
    free(b_x);
    return check;
}

void verifier_destroy(verifier *check)
{
    if (check != NULL) {
        free(check->x);
        free(check->lines);
        free(check->expected);
        free(check);
    }
}

static double residual(const verifier *check, const void *d, int64_t row)
{
    const workload *work = check->work;
    double difference = dot(work->out_type, d, row, check->x, work->shape.n) - check->expected[row];
    if (work->out_type == TG_TYPE_S32) {
        difference = remainder(difference, 0x1p32); /* Sums wrap. */
    }
    return isnan(difference) ? INFINITY : fabs(difference);
}

typedef struct suspect {
    int64_t row;
    double residual;
} suspect;

/* Fills the first `count` of `suspects`, worst first. */
static void find_suspects(const verifier *check, const void *d, suspect *suspects, int count)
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

static bool accepts_element(const verifier *check, const void *d, int64_t row, int64_t column,
                            mismatch *wrong)
{
    const workload *work = check->work;
    const reference_product product = {&check->problem, &check->dispatch, .a = work->a,
                                       .b = work->b};
    const reference_value expected = reference_element(&product, 0, row, column);
    const double actual = reference_load(work->out_type, d, row * work->shape.n + column);
    *wrong = (mismatch){row, column, actual, expected.value};
    return reference_accepts(expected, actual);
}

static void load_line(const workload *work, const void *operand, int64_t line, double *values)
{
    for (int64_t i = 0; i < work->shape.k; i++) {
        values[i] = reference_load(work->in_type, operand, line * work->shape.k + i);
    }
}

static bool is_nearest(const workload *work, const void *d, int64_t index, double value)
{
    char nearest[sizeof(float)];
    const size_t size = tg_type_bits(work->out_type) / 8;
    return tg_convert(TG_TYPE_F64, &value, work->out_type, nearest, 1, NULL) == TG_OK &&
           memcmp(nearest, (const char *)d + (size_t)index * size, size) == 0;
}

/* An element's bound takes far longer to work out than its value, and is not needed for one that is
 * as near to that as its type allows. Long sums are exact, so all of theirs are. */
static bool accepts_rows(const verifier *check, const void *d, const suspect *suspects, int count,
                         mismatch *wrong)
{
    const workload *work = check->work;
    const cli_shape shape = work->shape;
    double *b = check->lines + SUSPECT_ROWS * shape.k;
    for (int i = 0; i < count; i++) {
        load_line(work, work->a, suspects[i].row, check->lines + i * shape.k);
    }
    for (int64_t column = 0; column < shape.n; column++) {
        double sums[SUSPECT_ROWS] = {0};
        load_line(work, work->b, column, b);
        for (int64_t at = 0; at < shape.k; at++) {
            for (int i = 0; i < SUSPECT_ROWS; i++) {
                sums[i] += check->lines[i * shape.k + at] * b[at];
            }
        }
        for (int i = 0; i < count; i++) {
            const int64_t row = suspects[i].row;
            if (!is_nearest(work, d, row * shape.n + column, work->alpha * sums[i]) &&
                !accepts_element(check, d, row, column, wrong)) {
                return false;
            }
        }
    }
    return true;
}

bool verifier_accepts(const verifier *check, const void *d, mismatch *wrong)
{
    const cli_shape shape = check->work->shape;
    const int count = shape.m < SUSPECT_ROWS ? (int)shape.m : SUSPECT_ROWS;
    suspect suspects[SUSPECT_ROWS];
    find_suspects(check, d, suspects, count);
    if (!accepts_rows(check, d, suspects, count, wrong)) {
        return false;
    }

    random_source source = {3};
    const int64_t unchecked = (shape.m - count) * shape.n;
    for (int64_t i = 0; i < SAMPLED_ELEMENTS && i < unchecked; i++) {
        const int64_t row = random_between(&source, 0, shape.m - 1);
        if (!accepts_element(check, d, row, random_between(&source, 0, shape.n - 1), wrong)) {
            return false;
        }
    }
    return true;
}
