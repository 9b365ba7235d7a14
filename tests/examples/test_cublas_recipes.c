/* The listings of docs/cublas.md, against column-major loops that follow cuBLAS's definitions. The
 * values are small integers and the scales powers of two, so every sum is exact. */
#include "cli/random.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/tilegemm.h>

enum { CUBLAS_OP_N, CUBLAS_OP_T };
enum { BLOCK = 128, CAPACITY = 1 << 16 };

/* Sizes in cuBLAS's terms. Every side differs, and m and k end within a block. */
enum { m = 136, n = 5, k = 272 };
enum { K_BLOCKS = (k + BLOCK - 1) / BLOCK, PADDED_K_BLOCKS = (K_BLOCKS + 3) / 4 * 4 };

typedef struct array {
    float values[CAPACITY];
    tg_buffer *buffer;
} array;

static tg_device *device;
static random_source randomness;
static array A, B, C, bias, A_scales, B_scales;
static float expected[CAPACITY];

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        tg_error error = TG_ERROR_INIT;                                                            \
        if ((call) != TG_OK) {                                                                     \
            fail_msg("%s", error.message);                                                         \
        }                                                                                          \
    } while (0)

static tg_span upload(array *to, tg_type type)
{
    static float stored[CAPACITY];
    assert_ok(tg_convert(TG_TYPE_F32, to->values, type, stored, CAPACITY, &error));
    assert_ok(tg_buffer_create(device, sizeof stored, stored, &to->buffer, &error));
    return tg_buffer_span(to->buffer);
}

static tg_span integers(array *to, tg_type type)
{
    for (int i = 0; i < CAPACITY; i++) {
        to->values[i] = (float)random_between(&randomness, -2, 2);
    }
    return upload(to, type);
}

static void powers_of_two(float *values)
{
    for (int i = 0; i < CAPACITY; i++) {
        values[i] = ldexpf(1, (int)random_between(&randomness, -2, 1));
    }
}

/* Element (row, column) of op(X). */
static float op(const float *x, int trans, int64_t ld, int64_t row, int64_t column)
{
    return trans == CUBLAS_OP_N ? x[row + (column * ld)] : x[column + (row * ld)];
}

/* Runs a product into C, all of which must then be as expected, its padding too. */
static void assert_gives_expected(tg_problem problem, tg_dispatch dispatch, float tolerance)
{
    problem.min_m = problem.max_m = dispatch.m;
    tg_plan *plan = NULL;
    problem.workspace_limit = 32 << 20;
    assert_ok(tg_plan_create(device, &problem, &plan, &error));
    const uint64_t workspace_size = tg_plan_max_workspace_size(plan);
    tg_buffer *workspace = NULL;
    assert_ok(tg_buffer_create(device, workspace_size, NULL, &workspace, &error));
    dispatch.workspace = tg_buffer_span(workspace);
    assert_ok(tg_plan_run(plan, &dispatch, &error));
    assert_ok(tg_buffer_read(C.buffer, 0, C.values, sizeof C.values, &error));
    for (int i = 0; i < CAPACITY; i++) {
        if (!(fabsf(C.values[i] - expected[i]) <= tolerance)) {
            fail_msg("element %d is %g, not %g", i, C.values[i], expected[i]);
        }
    }
}

/* ---- cublasGemmStridedBatchedEx ------------------------------------------------------------ */

static void strided_batch(int transa, int transb)
{
    const float alpha = 0.5F;
    const float beta = -2;
    const int64_t batch_count = 2;
    const int64_t lda = (transa == CUBLAS_OP_N ? m : k) + 3;
    const int64_t ldb = (transb == CUBLAS_OP_N ? k : n) + 1;
    const int64_t ldc = m + 2;
    const int64_t stride_a = transb == CUBLAS_OP_N ? 0 : 11; /* Inputs may share or overlap. */
    const int64_t stride_b = 2000;
    const int64_t stride_c = 1000;
    const tg_span a = integers(&A, TG_TYPE_F16);
    const tg_span b = integers(&B, TG_TYPE_F16);
    const tg_span c = integers(&C, TG_TYPE_F32);

    tg_problem problem = tg_problem_of(TG_TYPE_F16, m, k);
    problem.a_layout = transb == CUBLAS_OP_N ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
    problem.b_layout = transa == CUBLAS_OP_N ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
    problem.c_type = problem.d_type = TG_TYPE_F32;
    problem.max_batch_count = batch_count;

    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = n;
    dispatch.batch_count = batch_count;
    dispatch.alpha = alpha;
    dispatch.beta = beta;
    dispatch.a = (tg_matrix){b, ldb, stride_b};
    dispatch.b = (tg_matrix){a, lda, stride_a};
    dispatch.c = dispatch.d = (tg_matrix){c, ldc, stride_c};

    memcpy(expected, C.values, sizeof expected);
    for (int64_t at = 0; at < batch_count * m * n; at++) {
        const int64_t i = at % m;
        const int64_t j = at / m % n;
        const int64_t batch = at / m / n;
        float sum = 0;
        for (int l = 0; l < k; l++) {
            sum += op(A.values + (batch * stride_a), transa, lda, i, l) *
                   op(B.values + (batch * stride_b), transb, ldb, l, j);
        }
        float *result = &expected[(batch * stride_c) + i + (j * ldc)];
        *result = (alpha * sum) + (beta * *result);
    }
    assert_gives_expected(problem, dispatch, 0);
}

static void every_transposition_of_a_strided_batch(void **state)
{
    (void)state;
    strided_batch(CUBLAS_OP_N, CUBLAS_OP_N);
    strided_batch(CUBLAS_OP_N, CUBLAS_OP_T);
    strided_batch(CUBLAS_OP_T, CUBLAS_OP_N);
    strided_batch(CUBLAS_OP_T, CUBLAS_OP_T);
}

/* ---- cublasLtMatmul, with A transposed and B not, as fp8 needs ------------------------------ */

typedef float scale_of(int i, int j, int l);

static void start_matmul(tg_type type, scale_of *scale, tg_problem *problem, tg_dispatch *dispatch)
{
    *problem = tg_problem_of(type, m, k);
    problem->b_layout = TG_COLUMN_MAJOR;
    const tg_span a = integers(&A, type);
    const tg_span b = integers(&B, type);
    *dispatch = tg_dispatch_of(n, b, a, integers(&C, TG_TYPE_F32));
    memcpy(expected, C.values, sizeof expected);
    for (int at = 0; at < m * n; at++) {
        const int i = at % m;
        const int j = at / m;
        expected[at] = 0;
        for (int l = 0; l < k; l++) {
            expected[at] += op(A.values, CUBLAS_OP_T, k, i, l) *
                            op(B.values, CUBLAS_OP_N, k, l, j) *
                            (scale != NULL ? scale(i, j, l) : 1);
        }
    }
}

static void the_bias_goes_by_cublas_rows(void **state)
{
    (void)state;
    tg_problem problem;
    tg_dispatch dispatch;
    start_matmul(TG_TYPE_F16, NULL, &problem, &dispatch);
    const tg_span bias_vector = integers(&bias, TG_TYPE_F32);
    dispatch.alpha = 0x1p-6F;

    problem.activation = TG_ACTIVATION_GELU_TANH; /* CUBLASLT_EPILOGUE_GELU_BIAS */
    problem.bias_type = TG_TYPE_F32;
    dispatch.bias = bias_vector;

    for (int at = 0; at < m * n; at++) {
        const double x = (dispatch.alpha * expected[at]) + bias.values[at % m];
        expected[at] = (float)(x / 2 * (1 + tanh(0.7978845608 * (x + (0.044715 * x * x * x)))));
    }
    assert_gives_expected(problem, dispatch, 2e-5F); /* The other GELU is up to 5e-4 away. */
}

static float scalar(int i, int j, int l)
{
    (void)i, (void)j, (void)l;
    return A_scales.values[0] * B_scales.values[0];
}

static float outer_vector(int i, int j, int l)
{
    (void)l;
    return A_scales.values[i] * B_scales.values[j];
}

static void whole_scales(scale_of *scale, uint32_t lines)
{
    powers_of_two(A_scales.values);
    powers_of_two(B_scales.values);
    const tg_span a_scale = upload(&A_scales, TG_TYPE_F32);
    const tg_span b_scale = upload(&B_scales, TG_TYPE_F32);
    tg_problem problem;
    tg_dispatch dispatch;
    start_matmul(TG_TYPE_E4M3, scale, &problem, &dispatch);

    problem.a_scaling = problem.b_scaling =
        (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, lines, TG_WHOLE};
    dispatch.a_scales = b_scale;
    dispatch.b_scales = a_scale;

    assert_gives_expected(problem, dispatch, 0);
}

static void scalars_and_outer_vectors_change_places(void **state)
{
    (void)state;
    whole_scales(scalar, TG_WHOLE);
    whole_scales(outer_vector, 1);
}

static float cublas_a_scales[CAPACITY], cublas_b_scales[CAPACITY];

static float blocks_by_vectors(int i, int j, int l)
{
    return op(cublas_a_scales, CUBLAS_OP_N, PADDED_K_BLOCKS, l / BLOCK, i / BLOCK) *
           op(cublas_b_scales, CUBLAS_OP_N, n, j, l / BLOCK);
}

static void block_scales_are_rearranged(void **state)
{
    (void)state;
    powers_of_two(cublas_a_scales);
    powers_of_two(cublas_b_scales);
    float *our_a_scales = A_scales.values;
    float *our_b_scales = B_scales.values;
    tg_problem problem;
    tg_dispatch dispatch;
    start_matmul(TG_TYPE_E4M3, blocks_by_vectors, &problem, &dispatch);

    problem.a_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, 128};   /* Its B: VEC128. */
    problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 128, 128}; /* Its A: BLK128x128. */
    const int blocks = (k + 127) / 128;
    const int padded_blocks = (blocks + 3) / 4 * 4;
    for (int block = 0; block < blocks; block++) {
        for (int j = 0; j < n; j++) {
            our_a_scales[(j * blocks) + block] = cublas_b_scales[(block * n) + j];
        }
        for (int i = 0; i < (m + 127) / 128; i++) {
            our_b_scales[(i * blocks) + block] = cublas_a_scales[(i * padded_blocks) + block];
        }
    }

    dispatch.a_scales = upload(&A_scales, TG_TYPE_F32);
    dispatch.b_scales = upload(&B_scales, TG_TYPE_F32);
    assert_gives_expected(problem, dispatch, 0);
}

int main(int argc, char **argv)
{
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(argc > 1 ? argv[1] : NULL, &device, &error) != TG_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_transposition_of_a_strided_batch),
        cmocka_unit_test(the_bias_goes_by_cublas_rows),
        cmocka_unit_test(scalars_and_outer_vectors_change_places),
        cmocka_unit_test(block_scales_are_rearranged),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
