/* The reference for general formats, zero points, gates and experts: against figures worked out by
 * hand, against the library's host code, and against each way that a kernel may sum. */
#include "conformance/encoding.h"
#include "conformance/model_problems.h"
#include "conformance/number_formats.h"
#include "conformance/reference.h"
#include "support/testing.h"

static const tg_dispatch one_row = {.alpha = 1, .m = 1, .batch_count = 1};

static void assert_only(reference_value actual, double expected)
{
    if (actual.least != expected || actual.most != expected || isnan(actual.value)) {
        fail_msg("%.17g to %.17g is not just %.17g", actual.least, actual.most, expected);
    }
}

/* ---- Formats ------------------------------------------------------------------------------- */

static void codes_lie_and_count_as_the_library_has_them(void **state)
{
    (void)state;
    enum { MOST = 200 };
    random_source random = {1};
    for (tg_type type = TG_TYPE_S4; type <= TG_TYPE_NF4; type++) {
        for (int64_t k = 1; k <= MOST; k += 11) {
            int8_t codes[MOST];
            unsigned char theirs[MOST] = {0};
            unsigned char ours[MOST] = {0};
            for (int64_t at = 0; at < k; at++) {
                codes[at] = (int8_t)random_between(&random, type_least(type), type_most(type));
                encode_element(type, ours, k, at, codes[at]);
            }
            assert_int_equal(tg_weights_pack(type, k, 1, TG_ROW_MAJOR, codes, theirs, NULL), TG_OK);
            assert_memory_equal(ours, theirs, sizeof ours);
            assert_int_equal(packed_column_width(type, k) / 2, tg_weights_size(type, k, 1));
            for (int64_t at = 0; at < k; at++) {
                const double value = bits_above_nibble(type) > 0
                                         ? load_in_two_planes(type, theirs, k, at)
                                         : reference_load(type, theirs, at);
                assert_true(value == tg_code_value(type, (uint8_t)codes[at]));
            }
        }
    }
}

static void scales_of_a_byte_have_the_values_of_the_header(void **state)
{
    (void)state;
    const unsigned char bytes[] = {0x00, 0x7F, 0xFE, 0xFF, 0x81, 0xB8};
    const double e8m0[] = {0x1p-127, 1, 0x1p127, NAN, 4, 0x1p57};
    const double ue4m3[] = {0, 480, 448, 480, 0x1p-9, 1};
    for (int64_t i = 0; i < (int64_t)sizeof bytes; i++) {
        const double power = reference_load(TG_TYPE_E8M0, bytes, i);
        assert_true(isnan(e8m0[i]) ? isnan(power) : power == e8m0[i]);
        assert_true(reference_load(TG_TYPE_UE4M3, bytes, i) == ue4m3[i]);
    }
    /* Blocks of 128, so each record has two. The f16 are 0.5 and -2. */
    const unsigned char records[] = {0x00, 0x38, 3, 0x80, 0x00, 0xC0, 7, 0};
    assert_true(load_in_two_levels(records, 128, 1) == -64);
    assert_true(load_in_two_levels(records, 128, 2) == -14);
}

static void shapes_and_shortcuts_are_those_of_the_library(void **state)
{
    (void)state;
    const tg_flags shortcuts = TG_ALLOW_TF32 | TG_ALLOW_UNPROMOTED_FP8 | TG_ALLOW_F16_SUMS |
                               TG_ALLOW_PRESCALED_WEIGHTS | TG_ALLOW_QUANTISED_A;
    random_source random = {2};
    for (int trial = 0; trial < 2000; trial++) {
        const tg_problem drawn = draw_model_problem(
            &random, (case_feature)(FEATURE_FORMATS + trial % MODEL_FEATURE_COUNT));
        const int64_t m = random_between(&random, 1, 200);
        const int64_t n = random_between(&random, 1, 1200);
        product_subcase subcase = {
            .problem = problem_resized(drawn, m, n, random_between(&random, 1, 1200), 1),
            .dispatch = one_row};
        tg_problem *problem = &subcase.problem;
        problem->group_count *= 3;
        problem->flags |= shortcuts;
        subcase.dispatch.m = problem->max_m;
        assert_int_equal(allowed_shortcuts(problem), tg_problem_shortcuts(problem));
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
            tg_error error = TG_ERROR_INIT;
            assert_tg_ok(
                tg_problem_operand(problem, operand, subcase.dispatch.m, 1, &shape, &error), error);
            assert_int_equal(subcase_operand(&subcase, operand).bytes, shape.size);
        }
    }
}

/* ---- The bound of the general formats ------------------------------------------------------ */

enum { DEPTH = 16, BLOCKS = 2, K = BLOCKS * DEPTH };

typedef struct weighted_row {
    float a[K], scales[BLOCKS], offsets[BLOCKS];
    uint8_t b[K];
} weighted_row;

static reference_value reference_of(const weighted_row *row)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 1, K);
    problem.b_type = TG_TYPE_U8;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, DEPTH};
    problem.b_offset_type = TG_TYPE_F32;
    const reference_product product = {
        &problem, &one_row, row->a, row->b, .b_scales = row->scales, .b_offsets = row->offsets};
    return reference_element(&product, 0, 0, 0);
}

static float by_decoding(const weighted_row *row, tg_type rounded_to)
{
    float total = 0;
    for (int k = 0; k < K; k++) {
        const float weight = fmaf(row->b[k], row->scales[k / DEPTH], row->offsets[k / DEPTH]);
        total = fmaf(row->a[k], (float)round_to_type(rounded_to, weight), total);
    }
    return total;
}

/* Each element of A is taken as so many bf16. */
static float by_blocks(const weighted_row *row, int terms)
{
    float total = 0;
    for (int block = 0; block < BLOCKS; block++) {
        float products = 0;
        float of_a = 0;
        for (int k = block * DEPTH; k < (block + 1) * DEPTH; k++) {
            float rest = row->a[k];
            for (int term = 0; term < terms; term++) {
                const float part = (float)round_to_type(TG_TYPE_BF16, rest);
                products += part * (float)row->b[k];
                of_a += part;
                rest -= part;
            }
        }
        total = fmaf(of_a, row->offsets[block], fmaf(products, row->scales[block], total));
    }
    return total;
}

static void both_ways_of_summing_pass_and_narrower_ones_do_not(void **state)
{
    (void)state;
    enum { TRIALS = 1000 };
    random_source random = {3};
    int narrow_weights = 0;
    int narrow_a = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        /* In half of them the offsets nearly cancel the weights, and the sum of blocks loses most.
         */
        weighted_row row;
        for (int k = 0; k < K; k++) {
            row.a[k] = (float)random_real(&random);
            row.b[k] = (uint8_t)random_between(&random, trial % 2 ? 254 : 0, 255);
            row.scales[k / DEPTH] = (float)random_real(&random);
            row.offsets[k / DEPTH] =
                trial % 2 ? -254.5F * row.scales[k / DEPTH] : (float)random_real(&random);
        }
        const reference_value expected = reference_of(&row);
        assert_true(reference_accepts(expected, by_decoding(&row, TG_TYPE_F32)));
        assert_true(reference_accepts(expected, by_blocks(&row, 3)));
        narrow_weights += !reference_accepts(expected, by_decoding(&row, TG_TYPE_BF16));
        narrow_a += !reference_accepts(expected, by_blocks(&row, 1));
    }
    assert_true(narrow_weights > TRIALS / 4 && narrow_a > TRIALS / 4);
}

static void exact_data_leave_one_value_and_a_weight_beyond_f32_any(void **state)
{
    (void)state;
    weighted_row row = {{[0] = 3, [K - 1] = -2}, {0.5F, 4}, {-1, 0.25F}, {[0] = 7, [K - 1] = 200}};
    assert_only(reference_of(&row), 3 * 2.5 - 2 * 800.25);
    row.scales[1] = 0x1p127F;
    assert_true(reference_accepts(reference_of(&row), NAN));
    assert_true(reference_accepts(reference_of(&row), 0));
    row.scales[1] = NAN;
    assert_false(reference_accepts(reference_of(&row), 0));
}

static void zero_points_leave_a_long_sum_exact(void **state)
{
    (void)state;
    enum { LONG = 40000 };
    static uint8_t a[LONG];
    static int8_t b[LONG];
    memset(b, INT8_MAX, sizeof b);
    tg_problem problem = tg_problem_of(TG_TYPE_U8, 1, LONG);
    problem.b_type = problem.b_scaling.zero_type = TG_TYPE_S8;
    problem.a_scaling.zero_type = TG_TYPE_U8;
    const reference_product product = {
        &problem, &one_row, a, b, .b_zeros = &(int8_t){INT8_MIN}, .a_zeros = &(uint8_t){UINT8_MAX}};
    const double total = -255.0 * 255 * LONG;
    const reference_value expected = reference_element(&product, 0, 0, 0);
    assert_true(reference_accepts(expected, (float)total));
    assert_false(reference_accepts(expected, (float)(total + 255 * 255)));
    problem.d_type = TG_TYPE_S32;
    assert_only(reference_element(&product, 0, 0, 0), total + 0x1p32);
}

/* ---- Gates and experts --------------------------------------------------------------------- */

static reference_value gate_of(tg_activation activation, float gate, float up)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 4, 1);
    problem.flags = TG_GATED;
    problem.activation = activation;
    const float b[] = {NAN, NAN, gate, up};
    return reference_element(&(reference_product){&problem, &one_row, &(float){1}, .b = b}, 0, 0,
                             1);
}

static void a_gate_activates_the_even_column_alone(void **state)
{
    (void)state;
    assert_only(gate_of(TG_ACTIVATION_RELU, 3, -5), -15);
    assert_only(gate_of(TG_ACTIVATION_RELU, -3, 5), 0);
    assert_only(gate_of(TG_ACTIVATION_NONE, 2, -INFINITY), -INFINITY);
    assert_true(reference_accepts(gate_of(TG_ACTIVATION_RELU, -3, INFINITY), NAN));
    assert_false(reference_accepts(gate_of(TG_ACTIVATION_RELU, -3, INFINITY), 0));

    const reference_value inexact = gate_of(TG_ACTIVATION_NONE, 4097, 4097);
    assert_true(inexact.least == 4097.0 * 4097 - 1 && inexact.most == 4097.0 * 4097 + 1);

    const double silu = 1.5 / (1 + exp(-1.5));
    const reference_value curved = gate_of(TG_ACTIVATION_SILU, 1.5F, -7);
    assert_true(reference_accepts(curved, (float)(-7 * silu)));
    assert_false(reference_accepts(curved, -7 * round_to_type(TG_TYPE_F16, silu)));
}

/* One token, whose choices are of three experts that give 1, 2^30 and -2^30. */
static reference_value sum_of(const int32_t ids[3], const float weights[3])
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 1, 1);
    problem.group_count = problem.experts_per_token = 3;
    problem.expert_weight_type = TG_TYPE_F32;
    const float b[] = {1, 0x1p30F, -0x1p30F};
    const reference_product product = {&problem, &one_row,          &(float){1},
                                       b,        .expert_ids = ids, .expert_weights = weights};
    return reference_element(&product, 0, 0, 0);
}

static void a_weighted_sum_keeps_its_order_and_skips_bad_ids(void **state)
{
    (void)state;
    const float ones[] = {1, 1, 1};
    assert_only(sum_of((int32_t[]){1, 2, 0}, ones), 1);
    assert_true(reference_accepts(sum_of((int32_t[]){0, 1, 2}, ones), 0));
    assert_only(sum_of((int32_t[]){-1, 0, 3}, (float[]){NAN, -0.5F, INFINITY}), -0.5);
    assert_only(sum_of((int32_t[]){INT32_MIN, INT32_MAX, 3}, ones), 0);
    assert_false(reference_accepts(sum_of((int32_t[]){0, 0, 0}, (float[]){1, NAN, 1}), 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_lie_and_count_as_the_library_has_them),
        cmocka_unit_test(scales_of_a_byte_have_the_values_of_the_header),
        cmocka_unit_test(shapes_and_shortcuts_are_those_of_the_library),
        cmocka_unit_test(both_ways_of_summing_pass_and_narrower_ones_do_not),
        cmocka_unit_test(exact_data_leave_one_value_and_a_weight_beyond_f32_any),
        cmocka_unit_test(zero_points_leave_a_long_sum_exact),
        cmocka_unit_test(a_gate_activates_the_even_column_alone),
        cmocka_unit_test(a_weighted_sum_keeps_its_order_and_skips_bad_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
