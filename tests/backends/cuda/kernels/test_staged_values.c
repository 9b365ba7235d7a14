/* The kernels' arithmetic on bits, at every value that it has to serve, and the kernels that claim
 * to sum alike. Each test runs on the simulated sm_90 and sm_80. */
#include "backends/cuda/cuda_app.h"
#include "cli/kinds.h"
#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BYTE_VALUES = 256 };

/* The device destroys the buffers with itself. */
typedef struct bench {
    tg_device *device;
    tg_buffer *newest;
} bench;

static tg_span upload(bench *on, const void *bytes, size_t size)
{
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_buffer_create(on->device, size, bytes, &on->newest, &error), error);
    return tg_buffer_span(on->newest);
}

static tg_span upload_as(bench *on, tg_type type, const float *values, size_t count)
{
    void *bytes = malloc(count * sizeof *values);
    assert_int_equal(tg_convert(TG_TYPE_F32, values, type, bytes, count, NULL), TG_OK);
    const tg_span span = upload(on, bytes, count * tg_type_bits(type) / 8);
    free(bytes);
    return span;
}

/* `values` has K for each column. */
static tg_span upload_weights(bench *on, const tg_problem *problem, const uint8_t *values)
{
    const uint64_t size = tg_weights_size(problem->b_type, problem->k, problem->n);
    void *packed = malloc(size);
    assert_int_equal(tg_weights_pack(problem->b_type, problem->k, problem->n, TG_COLUMN_MAJOR,
                                     values, packed, NULL),
                     TG_OK);
    const tg_span span = upload(on, packed, size);
    free(packed);
    return span;
}

static void run(bench *on, const tg_problem *problem, tg_dispatch dispatch, float *d)
{
    tg_error error = TG_ERROR_INIT;
    const size_t size = (size_t)(dispatch.m * problem->n) * sizeof *d;
    dispatch.d.memory = upload(on, NULL, size);
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(on->device, problem, &plan, &error), error);
    assert_tg_ok(tg_plan_run(plan, &dispatch, &error), error);
    assert_tg_ok(tg_buffer_read(on->newest, 0, d, size, &error), error);
    tg_plan_destroy(plan);
}

static product_subcase product_of(const char *kernel, tg_type a, tg_type b, int64_t m, int64_t n,
                                  int64_t k)
{
    product_subcase subcase = simple_subcase("", m, n, k);
    subcase.problem.kernel = kernel;
    subcase.problem.a_type = a;
    subcase.problem.b_type = b;
    subcase.problem.input_alignment = 0;
    subcase.problem.workspace_limit = 0;
    return subcase;
}

/* The value of an integer type whose low bits are these. */
static int value_of(tg_type type, int bits)
{
    const int count = 1 << tg_type_bits(type);
    const int low = bits % count;
    return is_signed_integer(type) && low >= count / 2 ? low - count : low;
}

/* A is an identity, column z has the zero z, and every weight comes at every place in a word. */
static void check_dequantisation(bench *on, tg_type a_type, tg_type b_type)
{
    enum { SIDE = BYTE_VALUES };
    static float identity[SIDE][SIDE];
    static float d[SIDE][SIDE];
    static uint8_t weights[SIDE][SIDE];
    const tg_type zero_type = is_signed_integer(b_type) ? TG_TYPE_S8 : TG_TYPE_U8;
    float ones[SIDE];
    uint8_t zeros[SIDE];
    for (int i = 0; i < SIDE; i++) {
        identity[i][i] = ones[i] = 1;
        zeros[i] = (uint8_t)i;
        for (int k = 0; k < SIDE; k++) {
            const int turn = tg_type_bits(b_type) == 4 ? k / 16 : i;
            weights[i][k] = (uint8_t)value_of(b_type, k + turn);
        }
    }
    product_subcase subcase = product_of("mma", a_type, b_type, SIDE, SIDE, SIDE);
    subcase.problem.b_scaling = (tg_scaling){TG_TYPE_F32, zero_type, 1, TG_WHOLE};
    subcase.dispatch.a.memory = upload_as(on, a_type, identity[0], (size_t)SIDE * SIDE);
    subcase.dispatch.b.memory = upload_weights(on, &subcase.problem, weights[0]);
    subcase.dispatch.b_scales = upload(on, ones, sizeof ones);
    subcase.dispatch.b_zeros = upload(on, zeros, sizeof zeros);
    run(on, &subcase.problem, subcase.dispatch, d[0]);
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int k = i / SIDE;
        const int n = i % SIDE;
        assert_true(d[k][n] == (float)(value_of(b_type, weights[n][k]) - value_of(zero_type, n)));
    }
}

static void every_weight_dequantises_exactly_with_every_zero(void **state)
{
    static const tg_type types[] = {TG_TYPE_U4, TG_TYPE_S4, TG_TYPE_U8, TG_TYPE_S8};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        check_dequantisation(*state, TG_TYPE_F16, types[i]);
        check_dequantisation(*state, TG_TYPE_BF16, types[i]);
    }
}

/* They are summed into the fraction of an f32, which they must not overflow. */
static void blocks_of_the_largest_integers_are_exact(void **state)
{
    enum { BLOCK = 128 };
    static const uint8_t extremes[] = {0x7F, 0x80, 0xFF};
    enum { SIDE = COUNT_OF(extremes) };
    uint8_t lines[SIDE][BLOCK];
    for (int i = 0; i < SIDE; i++) {
        memset(lines[i], extremes[i], BLOCK);
    }
    for (int signs = 0; signs < 4; signs++) {
        const tg_type a = signs / 2 ? TG_TYPE_S8 : TG_TYPE_U8;
        const tg_type b = signs % 2 ? TG_TYPE_S8 : TG_TYPE_U8;
        product_subcase subcase = product_of("mma", a, b, SIDE, SIDE, BLOCK);
        subcase.problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, TG_WHOLE, BLOCK};
        subcase.dispatch.a.memory = subcase.dispatch.b.memory = upload(*state, lines, sizeof lines);
        subcase.dispatch.b_scales = upload(*state, &(float){1}, sizeof(float));
        float d[SIDE * SIDE];
        run(*state, &subcase.problem, subcase.dispatch, d);
        for (int i = 0; i < SIDE * SIDE; i++) {
            assert_true(d[i] == (float)(BLOCK * value_of(a, extremes[i / SIDE]) *
                                        value_of(b, extremes[i % SIDE])));
        }
    }
}

/* Deeper tiles sum more empty spans past the end of K. Those would turn an infinite total into NaN,
 * and one that has underflowed to -0 into 0. */
static void tiles_of_any_depth_agree_on_extreme_scales(void **state)
{
    enum { K = 40, N = 3 };
    static const char *const kernels[] = {"mma:tile=128x128x64", "mma:tile=32x64x128"};
    static const float scales[N][2] = {
        {INFINITY, INFINITY}, {-0x1p-149F, -0x1p-149F}, {0.3F, 0.7F}};
    float a[K];
    uint8_t weights[N][K];
    memset(weights, 1, sizeof weights);
    for (int k = 0; k < K; k++) {
        a[k] = 0x1p-12F;
    }
    for (uint32_t depth = 32; depth <= 128; depth *= 4) {
        const size_t blocks = (K + depth - 1) / depth;
        float packed[2 * N];
        for (size_t i = 0; i < N * blocks; i++) {
            packed[i] = scales[i / blocks][i % blocks];
        }
        float d[COUNT_OF(kernels)][N];
        for (size_t i = 0; i < COUNT_OF(kernels); i++) {
            product_subcase subcase = product_of(kernels[i], TG_TYPE_F16, TG_TYPE_S8, 1, N, K);
            subcase.problem.flags = TG_BATCH_INVARIANT;
            subcase.problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, depth};
            subcase.dispatch.a.memory = upload_as(*state, TG_TYPE_F16, a, K);
            subcase.dispatch.b.memory = upload_weights(*state, &subcase.problem, weights[0]);
            subcase.dispatch.b_scales = upload(*state, packed, N * blocks * sizeof *packed);
            run(*state, &subcase.problem, subcase.dispatch, d[i]);
        }
        assert_true(!isfinite(d[0][0]) && d[0][1] == 0 && d[0][2] > 0);
        assert_memory_equal(d[0], d[1], sizeof d[0]);
    }
}

static int open_device(void **state, const char *selector)
{
    static bench on;
    *state = &on;
    return tg_device_open(selector, &on.device, NULL);
}

static int open_sm_90(void **state)
{
    return open_device(state, "cuda:0");
}

static int open_sm_80(void **state)
{
    return open_device(state, "cuda:1");
}

static int close_device(void **state)
{
    const bench *on = *state;
    tg_device_destroy(on->device);
    return 0;
}

/* K is 0, C holds every f16, and beta moves them to values that no f16 has. */
static void activations_hold_over_the_whole_range(void **state)
{
    enum { SIDE = 256, COUNT = SIDE * SIDE };
    static const float betas[] = {0.7312345F, 0x1p-100F, 0x1p110F};
    static uint16_t c[COUNT];
    static float d[COUNT];
    for (int i = 0; i < COUNT; i++) {
        c[i] = (uint16_t)i;
    }
    product_subcase subcase =
        product_of("mma:tile=32x64x64", TG_TYPE_F16, TG_TYPE_F16, SIDE, SIDE, 0);
    tg_problem *problem = &subcase.problem;
    problem->c_type = TG_TYPE_F16;
    subcase.dispatch.c = (tg_matrix){upload(*state, c, sizeof c), SIDE, 0};
    const reference_product product = {problem, &subcase.dispatch, .c = c};
    for (size_t i = TG_ACTIVATION_GELU * COUNT_OF(betas); i < TG_ACTIVATION_COUNT * COUNT_OF(betas);
         i++) {
        problem->activation = (tg_activation)(i / COUNT_OF(betas));
        problem->slope = problem->activation == TG_ACTIVATION_LEAKY_RELU ? -2.7F : 0;
        subcase.dispatch.beta = betas[i % COUNT_OF(betas)];
        run(*state, problem, subcase.dispatch, d);
        for (int at = 0; at < COUNT; at++) {
            const reference_value expected = reference_element(&product, 0, at / SIDE, at % SIDE);
            if (!reference_accepts(expected, d[at])) {
                fail_msg("%s gives %.9g, not %.9g", tg_activation_name(problem->activation), d[at],
                         expected.value);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_weight_dequantises_exactly_with_every_zero),
        cmocka_unit_test(blocks_of_the_largest_integers_are_exact),
        cmocka_unit_test(tiles_of_any_depth_agree_on_extreme_scales),
    };
    const struct CMUnitTest once[] = {cmocka_unit_test(activations_hold_over_the_whole_range)};
    return cmocka_run_group_tests(once, open_sm_90, close_device) +
           cmocka_run_group_tests(tests, open_sm_90, close_device) +
           cmocka_run_group_tests(tests, open_sm_80, close_device);
}
