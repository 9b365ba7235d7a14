/* The reference admits what correct f32 arithmetic can give, and little else. */
#include "cli/random.h"
#include "conformance/reference.h"
#include "support/testing.h"

#include <math.h>

/* The one element of a 1 x 1 product. */
static reference_value dot(tg_problem problem, float alpha, const void *a, const void *b)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    problem.n = dispatch.m = 1;
    dispatch.alpha = alpha;
    return reference_element(&(reference_product){&problem, &dispatch, .a = a, .b = b}, 0, 0, 0);
}

static tg_problem problem_of(tg_type input, tg_type output, int64_t k)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = problem.b_type = input;
    problem.d_type = output;
    problem.k = k;
    return problem;
}

static reference_value epilogue_of(float x, tg_activation activation, tg_type output)
{
    tg_problem problem = problem_of(TG_TYPE_F32, output, 1);
    problem.activation = activation;
    return dot(problem, 1, &x, &(float){1});
}

static void assert_only(reference_value expected, double value)
{
    if (expected.least != value || expected.most != value || reference_accepts(expected, NAN)) {
        fail_msg("expected only %a, not %a to %a", value, expected.least, expected.most);
    }
}

static void loads_agree_with_the_library(void **state)
{
    (void)state;
    const tg_type types[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8, TG_TYPE_U8};
    for (uint32_t i = 0; i < 4 << 16; i++) {
        const uint16_t bits = (uint16_t)i;
        double theirs = 0;
        assert_int_equal(tg_convert(types[i >> 16], &bits, TG_TYPE_F64, &theirs, 1, NULL), TG_OK);
        const double ours = reference_load(types[i >> 16], &bits, 0);
        assert_true(ours == theirs || (isnan(ours) && isnan(theirs)));
    }
}

static void exact_results_round_once_to_nearest_even(void **state)
{
    (void)state;
    const struct {
        tg_type type;
        float from;
        double to;
    } rows[] = {{TG_TYPE_F16, 2049, 2048},         {TG_TYPE_F16, 2051, 2052},
                {TG_TYPE_F16, 65519, 65504},       {TG_TYPE_F16, -65520, -INFINITY},
                {TG_TYPE_F16, 0x1p-25F, 0},        {TG_TYPE_F16, 0x3p-25F, 0x1p-23},
                {TG_TYPE_BF16, 257, 256},          {TG_TYPE_BF16, 259, 260},
                {TG_TYPE_F32, 16777215, 16777215}, {TG_TYPE_F32, INFINITY, INFINITY}};
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        assert_only(epilogue_of(rows[i].from, TG_ACTIVATION_NONE, rows[i].type), rows[i].to);
    }
}

static void integer_sums_wrap(void **state)
{
    (void)state;
    enum { K = 40000 };
    static uint8_t largest[K];
    memset(largest, 255, K);
    tg_problem problem = problem_of(TG_TYPE_U8, TG_TYPE_S32, K);
    assert_only(dot(problem, 1, largest, largest), 255.0 * 255 * K - 0x1p32);
    problem.activation = TG_ACTIVATION_RELU;
    assert_only(dot(problem, 1, largest, largest), 0);
}

static float truncated(double value)
{
    const float nearest = (float)value;
    return fabs((double)nearest) > fabs(value) ? nextafterf(nearest, 0) : nearest;
}

static void rounded_and_truncated_sums_pass_but_a_lost_term_fails(void **state)
{
    (void)state;
    random_source random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        float a[200];
        float b[200];
        const int64_t k = random_between(&random, 1, 200);
        float forward = 0;
        float chopped = 0;
        for (int64_t i = 0; i < k; i++) {
            /* Terms of one sign make truncation's errors add up. */
            a[i] = (float)(random_real(&random) / 2 + 1) * (trial % 2 && i % 2 ? -1.0F : 1.0F);
            b[i] = (float)(random_real(&random) / 2 + 1);
            forward += a[i] * b[i];
            chopped = truncated((double)chopped + truncated((double)a[i] * b[i]));
        }
        const reference_value expected = dot(problem_of(TG_TYPE_F32, TG_TYPE_F32, k), 0.3F, a, b);
        assert_true(reference_accepts(expected, 0.3F * forward));
        assert_true(reference_accepts(expected, truncated((double)0.3F * chopped)));
        assert_false(reference_accepts(expected, 0.3F * (forward - a[0] * b[0])));
    }
}

static void activations_are_told_apart(void **state)
{
    (void)state;
    const double at_minus_two[] = {-2, 0, -0.04550026389635842, -0.04540230591222494,
                                   -0.2384058440442351};
    for (tg_activation ours = 0; ours <= TG_ACTIVATION_SILU; ours++) {
        const reference_value expected = epilogue_of(-2, ours, TG_TYPE_F32);
        for (tg_activation theirs = 0; theirs <= TG_ACTIVATION_SILU; theirs++) {
            assert_int_equal(reference_accepts(expected, (float)at_minus_two[theirs]),
                             ours == theirs);
        }
        assert_false(reference_accepts(epilogue_of(-60000, ours, TG_TYPE_F32), NAN));
        assert_true(reference_accepts(epilogue_of(NAN, ours, TG_TYPE_F32), NAN));
        assert_false(reference_accepts(epilogue_of(NAN, ours, TG_TYPE_F32), 0));
        assert_only(epilogue_of(INFINITY, ours, TG_TYPE_F16), INFINITY);
    }
}

static void operands_are_read_where_the_dispatch_puts_them(void **state)
{
    (void)state;
    const float a[] = {NAN, NAN, NAN, 0, 2, NAN, 0, 3};
    const float b[] = {0, 5, NAN, 0, 7};
    const float c[] = {NAN, 0, 0, 0, 100};
    const float bias[] = {0, 1000};
    tg_problem problem = problem_of(TG_TYPE_F32, TG_TYPE_F32, 2);
    problem.n = 2;
    problem.a_layout = TG_COLUMN_MAJOR;
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 2;
    dispatch.alpha = 2;
    dispatch.beta = -1;
    dispatch.a = (tg_matrix){.leading_dimension = 3, .batch_stride = 3};
    dispatch.b.leading_dimension = 3;
    dispatch.c.batch_stride = 1;
    const reference_product product = {&problem, &dispatch, a, b, c, .bias = bias};
    assert_only(reference_element(&product, 1, 1, 1), 2 * (2 * 5 + 3 * 7) - 100 + 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_agree_with_the_library),
        cmocka_unit_test(exact_results_round_once_to_nearest_even),
        cmocka_unit_test(integer_sums_wrap),
        cmocka_unit_test(rounded_and_truncated_sums_pass_but_a_lost_term_fails),
        cmocka_unit_test(activations_are_told_apart),
        cmocka_unit_test(operands_are_read_where_the_dispatch_puts_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
