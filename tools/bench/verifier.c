#include "bench/verifier.h"

#include "cli/random.h"
#include "conformance/reference.h"
#include "inspect/packed.h"

#include <math.h>
#include <stdlib.h>

enum { SUSPECT_ROWS = 3, SAMPLED_ELEMENTS = 256 };

struct verifier {
    const workload *work;
    tg_problem problem;
    tg_dispatch dispatch;
    double *x;        /* N weights. */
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
        .expected = calloc((size_t)work->shape.m, sizeof(double)),
    };
    check->dispatch.m = work->shape.m;
    check->dispatch.alpha = work->alpha;

    double *b_x = calloc((size_t)work->shape.k, sizeof(double));
    if (b_x != NULL && check->x != NULL && check->expected != NULL) {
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
    const reference_product product = {
        &check->problem, &check->dispatch, work->a, work->b, NULL, NULL};
    const reference_value expected = reference_element(&product, 0, row, column);
    const double actual = reference_load(work->out_type, d, row * work->shape.n + column);
    *wrong = (mismatch){row, column, actual, expected.value};
    return reference_accepts(expected, actual);
}

bool verifier_accepts(const verifier *check, const void *d, mismatch *wrong)
{
    const cli_shape shape = check->work->shape;
    const int count = shape.m < SUSPECT_ROWS ? (int)shape.m : SUSPECT_ROWS;
    suspect suspects[SUSPECT_ROWS];
    find_suspects(check, d, suspects, count);
    for (int i = 0; i < count; i++) {
        for (int64_t column = 0; column < shape.n; column++) {
            if (!accepts_element(check, d, suspects[i].row, column, wrong)) {
                return false;
            }
        }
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
