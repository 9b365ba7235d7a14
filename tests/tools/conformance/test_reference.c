/* The reference admits what correct f32 arithmetic can give, and little else. */
#include "cli/random.h"
#include "conformance/reference.h"
#include "inspect/profile.h"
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
    const tg_type types[] = {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8,
                             TG_TYPE_U8,  TG_TYPE_E4M3, TG_TYPE_E5M2};
    for (uint32_t i = 0; i < 6 << 16; i++) {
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

static void only_an_s32_d_wraps(void **state)
{
    (void)state;
    enum { K = 40000 };
    static uint8_t largest[K];
    memset(largest, 255, K);
    tg_problem problem = problem_of(TG_TYPE_U8, TG_TYPE_S32, K);
    assert_only(dot(problem, 1, largest, largest), 255.0 * 255 * K - 0x1p32);
    problem.activation = TG_ACTIVATION_RELU;
    assert_only(dot(problem, 1, largest, largest), 0);

    const reference_value real = dot(problem_of(TG_TYPE_U8, TG_TYPE_F32, K), 1, largest, largest);
    assert_true(reference_accepts(real, 2.601e9F) && real.most - real.least < 2.601e9 * 0x1p-20);
}

static void scales_lose_nothing_that_alpha_brings_back(void **state)
{
    (void)state;
    tg_problem problem = problem_of(TG_TYPE_S8, TG_TYPE_F32, 1);
    problem.a_scaling.scale_type = problem.b_scaling.scale_type = TG_TYPE_F32;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 1;
    const int8_t three = 3;
    for (int sign = -1; sign <= 1; sign += 2) {
        const float scale = ldexpf(1, sign * 80);
        dispatch.alpha = ldexpf(1, sign * -120);
        const reference_product product = {&problem,    &dispatch,          .a = &three,
                                           .b = &three, .a_scales = &scale, .b_scales = &scale};
        assert_only(reference_element(&product, 0, 0, 0), ldexp(9, sign * 40));
    }
}

static void an_alpha_of_zero_leaves_only_c_and_the_bias(void **state)
{
    (void)state;
    tg_problem problem = problem_of(TG_TYPE_F32, TG_TYPE_F32, 1);
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    problem.n = dispatch.m = 1;
    dispatch.alpha = 0;
    dispatch.beta = 2;
    const reference_product product = {&problem,           &dispatch,
                                       .a = &(float){NAN}, .b = &(float){INFINITY},
                                       .c = &(float){3},   .bias = &(float){1}};
    assert_only(reference_element(&product, 0, 0, 0), 7);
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
    for (int draw = 0; draw < 2000; draw++) {
        float a[200];
        float b[200];
        const int64_t k = random_between(&random, 1, 200);
        float forward = 0;
        float chopped = 0;
        for (int64_t i = 0; i < k; i++) {
            /* Terms of one sign make truncation's errors add up. */
            a[i] = (float)(random_real(&random) / 2 + 1) * (draw % 2 && i % 2 ? -1.0F : 1.0F);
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
    const double at_minus_two[] = {-2,
                                   0,
                                   -0.04550026389635842,
                                   -0.04540230591222494,
                                   -0.2384058440442351,
                                   0.11920292202211755,
                                   -0.9640275800758169,
                                   -0.02};
    for (tg_activation ours = 0; ours < TG_ACTIVATION_COUNT; ours++) {
        const reference_value expected = epilogue_of(-2, ours, TG_TYPE_F32);
        for (tg_activation theirs = 0; theirs < TG_ACTIVATION_COUNT; theirs++) {
            assert_int_equal(reference_accepts(expected, (float)at_minus_two[theirs]),
                             ours == theirs);
        }
        assert_false(reference_accepts(epilogue_of(-60000, ours, TG_TYPE_F32), NAN));
        assert_true(reference_accepts(epilogue_of(NAN, ours, TG_TYPE_F32), NAN));
        assert_false(reference_accepts(epilogue_of(NAN, ours, TG_TYPE_F32), 0));
        const bool levels_off = ours == TG_ACTIVATION_SIGMOID || ours == TG_ACTIVATION_TANH;
        assert_only(epilogue_of(INFINITY, ours, TG_TYPE_F16), levels_off ? 1 : INFINITY);
    }
}

static void only_a_subnormal_slope_may_be_flushed(void **state)
{
    (void)state;
    const float x = -0x1p100F;
    tg_problem problem = problem_of(TG_TYPE_F32, TG_TYPE_F32, 1);
    problem.activation = TG_ACTIVATION_LEAKY_RELU;
    problem.slope = 0x1p-127F;
    assert_true(reference_accepts(dot(problem, 1, &x, &(float){1}), 0));
    assert_true(reference_accepts(dot(problem, 1, &x, &(float){1}), -0x1p-27));
    problem.slope = 0x1p-126F;
    assert_false(reference_accepts(dot(problem, 1, &x, &(float){1}), 0));
    assert_true(reference_accepts(dot(problem, 1, &x, &(float){1}), -0x1p-26));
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

static void packed_weights_agree_with_the_header_and_the_library(void **state)
{
    (void)state;
    const uint8_t word[] = {0x20, 0x64, 0x31, 0xF5};
    for (int k = 0; k < 7; k++) {
        assert_true(reference_load(TG_TYPE_U4, word, k) == k);
    }
    assert_true(reference_load(TG_TYPE_U4, word, 7) == 15 &&
                reference_load(TG_TYPE_S4, word, 7) == -1);

    int8_t values[37];
    uint8_t packed[32];
    for (int k = 0; k < 37; k++) {
        values[k] = (int8_t)(k * 7 % 16 - 8);
    }
    assert_int_equal(tg_weights_pack(TG_TYPE_S4, 37, 1, TG_ROW_MAJOR, values, packed, NULL), TG_OK);
    for (int k = 0; k < 37; k++) {
        assert_true(reference_load(TG_TYPE_S4, packed, k) == values[k]);
    }
}

static void each_block_has_its_own_scale_and_zero(void **state)
{
    (void)state;
    enum { K = 33, PADDED = 48, GROUPS = 2, N = 2 };
    uint16_t a[K];
    uint8_t b[GROUPS * N * PADDED];
    for (int k = 0; k < K; k++) {
        a[k] = 0x3C00; /* 1 */
    }
    memset(b, 10, sizeof b);
    const float scales[GROUPS][N][2] = {{{NAN, NAN}, {NAN, NAN}}, {{NAN, 1}, {0x1p-40F, 0x1p-30F}}};
    const uint8_t zeros[GROUPS][N][2] = {{{0}}, {{0}, {7, 255}}};
    tg_problem problem = tg_problem_of(TG_TYPE_F16, N, K);
    problem.b_type = TG_TYPE_U8;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_U8, 1, 32};
    problem.group_count = GROUPS;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 1;
    const reference_product product = {&problem, &dispatch,          a,
                                       b,        .b_scales = scales, .b_zeros = zeros};
    assert_only(reference_element(&product, 1, 0, 1), 32 * 3 * 0x1p-40 - 245 * 0x1p-30);
    assert_true(reference_accepts(reference_element(&product, 1, 0, 0), NAN));
    assert_false(reference_accepts(reference_element(&product, 1, 0, 0), 10));
}

static double cut_below(double value, int exponent)
{
    return ldexp(trunc(ldexp(value, 13 - exponent)), exponent - 13);
}

/* An e4m3 product as Hopper's wgmma sums it, promoted to f32 after each `depth` of K. */
static float narrow_sum(const uint8_t *a, const uint8_t *b, int k, int depth)
{
    float total = 0;
    double sum = 0;
    for (int first = 0; first < k; first += 32) {
        double terms[32];
        int exponent = sum == 0 ? -100 : ilogb(sum);
        for (int i = 0; i < 32; i++) {
            const double left = reference_load(TG_TYPE_E4M3, a, first + i);
            const double right = reference_load(TG_TYPE_E4M3, b, first + i);
            terms[i] = left * right;
            const int own = ilogb(fmax(fabs(left), 0x1p-6)) + ilogb(fmax(fabs(right), 0x1p-6));
            exponent = terms[i] != 0 && own > exponent ? own : exponent;
        }
        sum = cut_below(sum, exponent);
        for (int i = 0; i < 32; i++) {
            sum += cut_below(terms[i], exponent);
        }
        sum = sum == 0 ? 0 : cut_below(sum, ilogb(sum));
        if ((first + 32) % depth == 0 || first + 32 == k) {
            total += (float)sum;
            sum = 0;
        }
    }
    return total;
}

/* What the library states of a family. */
static kernel_precision precision_on(const char *device, const char *family, tg_type type,
                                     tg_flags flags)
{
    tg_problem problem = tg_problem_of(type, 256, 256);
    problem.max_m = 256;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    problem.kernel = family;
    problem.flags = flags;
    tg_profile *profile = NULL;
    json_auto_t *explanation = NULL;
    assert_int_equal(tg_profile_from_name(device, &profile, NULL), TG_OK);
    assert_int_equal(profile_schedule(profile, &problem, &explanation, NULL), TG_OK);
    tg_profile_destroy(profile);
    return precision_of_kernel(json_array_get(json_object_get(explanation, "intervals"), 0));
}

static kernel_precision precision_of(const char *family, tg_type type)
{
    return precision_on("h100", family, type, 0);
}

/* The library sets its own bound by these, so it must not be able to widen that unnoticed. */
static void on_hopper_only_wgmma_claims_a_narrow_accumulator(void **state)
{
    (void)state;
    static const char *const families[] = {"tma-specialized", "tma-multistage", "mma", "skinny"};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        const kernel_precision stated = precision_of(families[i], TG_TYPE_E4M3);
        assert_int_equal(stated.fraction_bits, i < 2 ? 13 : 0);
        assert_int_equal(stated.instruction_depth, i < 2 ? 32 : 0);
        assert_int_equal(stated.promotion_depth, i < 2 ? 128 : 0);
        assert_int_equal(precision_of(families[i], TG_TYPE_BF16).fraction_bits, 0);
    }
}

static void mma_sync_claims_one_only_on_ada(void **state)
{
    (void)state;
    static const struct {
        const char *device, *kernel;
        tg_flags flags;
        kernel_precision stated;
    } claims[] = {{"rtx-4090", "mma:tile=128x128x128", 0, {13, 16, 128, 0}},
                  {"rtx-4090", "skinny", 0, {13, 16, 32, 0}},
                  {"rtx-4090", "mma:tile=32x64x128", TG_ALLOW_UNPROMOTED_FP8, {13, 16, 128, 0}},
                  {"rtx-4090",
                   "mma:tile=128x128x128",
                   TG_ALLOW_UNPROMOTED_FP8,
                   {13, 16, TG_WHOLE, TG_ALLOW_UNPROMOTED_FP8}},
                  {"rtx-5090", "mma:tile=128x128x128", TG_ALLOW_UNPROMOTED_FP8, {0}},
                  {"a100", "mma:tile=128x128x128", TG_ALLOW_UNPROMOTED_FP8, {0}}};
    for (size_t i = 0; i < sizeof claims / sizeof *claims; i++) {
        const kernel_precision stated =
            precision_on(claims[i].device, claims[i].kernel, TG_TYPE_E4M3, claims[i].flags);
        assert_int_equal(stated.fraction_bits, claims[i].stated.fraction_bits);
        assert_int_equal(stated.instruction_depth, claims[i].stated.instruction_depth);
        assert_int_equal(stated.promotion_depth, claims[i].stated.promotion_depth);
        assert_int_equal(stated.shortcuts, claims[i].stated.shortcuts);
    }
}

static reference_value fp8_dot(kernel_precision precision, const uint8_t *a, const uint8_t *b,
                               int k)
{
    tg_problem problem = tg_problem_of(TG_TYPE_E4M3, 1, k);
    problem.flags = precision.shortcuts;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 1;
    return reference_element(
        &(reference_product){&problem, &dispatch, a, b, .precision = precision}, 0, 0, 0);
}

static void only_hopper_may_cut_its_fp8_sums(void **state)
{
    (void)state;
    enum { K = 256, DRAWS = 2000 };
    random_source random = {1};
    const kernel_precision narrow = precision_of("tma-specialized", TG_TYPE_E4M3);
    int refused_of_others = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        uint8_t codes[2][K];
        const int64_t most = random_between(&random, 1, 0x7E);
        for (int i = 0; i < 2 * K; i++) {
            const int64_t sign = draw % 2 ? random_between(&random, 0, 1) << 7 : 0;
            codes[i / K][i % K] = (uint8_t)(random_between(&random, 0, most) | sign);
        }
        const int k = 32 * (int)random_between(&random, 1, K / 32);
        const float sum = narrow_sum(codes[0], codes[1], k, 128);
        assert_true(reference_accepts(fp8_dot(narrow, codes[0], codes[1], k), sum));
        refused_of_others +=
            !reference_accepts(fp8_dot((kernel_precision){0}, codes[0], codes[1], k), sum);
    }
    assert_true(refused_of_others > DRAWS / 4);
}

static void a_long_fp8_sum_is_exact_only_if_it_is_promoted(void **state)
{
    (void)state;
    enum { K = 4096, THREE = 0x44 };
    static uint8_t threes[K];
    memset(threes, THREE, K);
    const reference_value expected =
        fp8_dot(precision_of("tma-multistage", TG_TYPE_E4M3), threes, threes, K);
    assert_only(expected, 9 * K);
    assert_true(reference_accepts(expected, narrow_sum(threes, threes, K, 128)));
    assert_false(reference_accepts(expected, narrow_sum(threes, threes, K, K)));
}

static void an_unpromoted_sum_may_be_split_and_reordered(void **state)
{
    (void)state;
    enum { K = 1024, STEP = 128, DRAWS = 500, ONE = 0x38, MINUS_ONE = 0xB8 };
    const kernel_precision unpromoted = {13, 32, TG_WHOLE, TG_ALLOW_UNPROMOTED_FP8};
    random_source random = {1};
    uint8_t codes[2][STEP + K]; /* The last step comes both first and last. */
    const uint8_t *a = codes[0] + STEP;
    const uint8_t *b = codes[1] + STEP;
    for (int draw = 0; draw < DRAWS; draw++) {
        const int64_t most = random_between(&random, 1, 0x7E);
        for (int side = 0; side < 2; side++) {
            for (int k = 0; k < K; k++) {
                const int64_t sign = draw % 2 ? random_between(&random, 0, 1) << 7 : 0;
                codes[side][STEP + k] = (uint8_t)(random_between(&random, 0, most) | sign);
            }
            memcpy(codes[side], codes[side] + K, STEP);
        }
        const reference_value expected = fp8_dot(unpromoted, a, b, K);
        assert_true(reference_accepts(expected, narrow_sum(a, b, K, K)));
        assert_true(reference_accepts(expected, narrow_sum(a, b, K, 3 * STEP)));
        assert_true(reference_accepts(expected, narrow_sum(codes[0], codes[1], K, K)));
    }
    memset(codes, ONE, sizeof codes);
    codes[0][STEP] = MINUS_ONE;
    assert_only(fp8_dot(unpromoted, a, b, K), K - 2);
}

static reference_value tf32_product(float a, float b)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 1, 1);
    problem.flags = TG_ALLOW_TF32;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 1;
    return reference_element(
        &(reference_product){&problem, &dispatch, &a, &b, .precision.shortcuts = TG_ALLOW_TF32}, 0,
        0, 0);
}

static void tf32_may_lose_13_bits_and_no_more(void **state)
{
    (void)state;
    assert_only(tf32_product(0x1.ffcp0F, -3), -3 * 0x1.ffcp0);
    const reference_value expected = tf32_product(2, 0x1.007p0F);
    assert_true(reference_accepts(expected, 2 * 0x1.004p0)); /* Truncated. */
    assert_true(reference_accepts(expected, 2 * 0x1.008p0)); /* Rounded. */
    assert_false(reference_accepts(expected, 2));
}

/* Of lines whose first two elements are given, and whose others are 0. */
static reference_value f16_dot(tg_flags shortcut, tg_type b_type, const double a[2],
                               const double b[2])
{
    enum { K = 16 };
    uint16_t stored[2][K] = {0};
    assert_int_equal(tg_convert(TG_TYPE_F64, a, TG_TYPE_F16, stored[0], 2, NULL), TG_OK);
    assert_int_equal(tg_convert(TG_TYPE_F64, b, b_type, stored[1], 2, NULL), TG_OK);
    const uint16_t one = 0x3C00;
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 1, K);
    problem.b_type = b_type;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling.scale_type = b_type == TG_TYPE_F16 ? TG_TYPE_NONE : TG_TYPE_F16;
    problem.d_type = TG_TYPE_F32;
    problem.flags = shortcut;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 1;
    return reference_element(&(reference_product){&problem, &dispatch, stored[0], stored[1],
                                                  .b_scales = &one,
                                                  .precision.shortcuts = shortcut},
                             0, 0, 0);
}

static void an_f16_sum_is_exact_within_11_bits_and_may_overflow(void **state)
{
    (void)state;
    const double ones[] = {1, 1};
    assert_only(f16_dot(TG_ALLOW_F16_SUMS, TG_TYPE_F16, (double[]){2047, 1}, ones), 2048);
    const reference_value rounded =
        f16_dot(TG_ALLOW_F16_SUMS, TG_TYPE_F16, (double[]){2048, 1}, ones);
    assert_true(reference_accepts(rounded, 2048) && reference_accepts(rounded, 2050));
    assert_false(reference_accepts(rounded, 2060));
    assert_true(reference_accepts(
        f16_dot(TG_ALLOW_F16_SUMS, TG_TYPE_F16, (double[]){6e4, 6e4}, ones), INFINITY));
}

static void a_quantised_a_has_the_finest_steps_that_fit_a_byte(void **state)
{
    (void)state;
    const double second[] = {0, 1};
    assert_only(f16_dot(TG_ALLOW_QUANTISED_A, TG_TYPE_S8, (double[]){127.25, 3}, second), 3);
    const reference_value coarser =
        f16_dot(TG_ALLOW_QUANTISED_A, TG_TYPE_S8, (double[]){127.5, 3}, second);
    assert_true(reference_accepts(coarser, 4));
    assert_false(reference_accepts(coarser, 4.01));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_agree_with_the_library),
        cmocka_unit_test(exact_results_round_once_to_nearest_even),
        cmocka_unit_test(only_an_s32_d_wraps),
        cmocka_unit_test(an_alpha_of_zero_leaves_only_c_and_the_bias),
        cmocka_unit_test(scales_lose_nothing_that_alpha_brings_back),
        cmocka_unit_test(rounded_and_truncated_sums_pass_but_a_lost_term_fails),
        cmocka_unit_test(activations_are_told_apart),
        cmocka_unit_test(only_a_subnormal_slope_may_be_flushed),
        cmocka_unit_test(operands_are_read_where_the_dispatch_puts_them),
        cmocka_unit_test(packed_weights_agree_with_the_header_and_the_library),
        cmocka_unit_test(each_block_has_its_own_scale_and_zero),
        cmocka_unit_test(on_hopper_only_wgmma_claims_a_narrow_accumulator),
        cmocka_unit_test(mma_sync_claims_one_only_on_ada),
        cmocka_unit_test(only_hopper_may_cut_its_fp8_sums),
        cmocka_unit_test(a_long_fp8_sum_is_exact_only_if_it_is_promoted),
        cmocka_unit_test(an_unpromoted_sum_may_be_split_and_reordered),
        cmocka_unit_test(tf32_may_lose_13_bits_and_no_more),
        cmocka_unit_test(an_f16_sum_is_exact_within_11_bits_and_may_overflow),
        cmocka_unit_test(a_quantised_a_has_the_finest_steps_that_fit_a_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
