/* The reference for networks, convolutions and training: against figures worked out by hand, and
 * against a network in f32 that is right, or is wrong in one layer. */
#include "conformance/case_sources.h"
#include "conformance/model_problems.h"
#include "conformance/number_formats.h"
#include "conformance/reference.h"
#include "support/testing.h"

static void assert_only(reference_value actual, double expected)
{
    if (actual.least != expected || actual.most != expected || isnan(actual.value)) {
        fail_msg("%.17g to %.17g is not just %.17g", actual.least, actual.most, expected);
    }
}

/* ---- Convolutions -------------------------------------------------------------------------- */

static void a_window_takes_the_pixels_that_pytorch_does(void **state)
{
    (void)state;
    /* The second of two images of 3x4, whose pixels have 2 channels and lie 3 apart. */
    float a[2 * 12][3];
    for (int pixel = 0; pixel < 2 * 12; pixel++) {
        a[pixel][0] = (float)(pixel - 12);
        a[pixel][1] = 1;
        a[pixel][2] = NAN;
    }
    float b[2][2][2] = {{{1, 0}, {16, 0}}, {{256, 0}, {4096, 0.5F}}};
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 1, 8);
    problem.convolution = (tg_convolution){{3, 4}, {2, 2}, {2, 1}, {1, 0}, {1, 2}};
    const tg_dispatch dispatch = {.alpha = 1, .m = 8, .batch_count = 1, .a.leading_dimension = 3};
    const reference_product product = {&problem, &dispatch, a, .b = b};
    assert_only(reference_element(&product, 0, 5, 0), 1 * 256 + 3 * 4096 + 0.5);
    assert_only(reference_element(&product, 0, 6, 0), 4 + 6 * 16 + 8 * 256 + 10 * 4096 + 0.5);
    b[0][0][0] = INFINITY; /* It meets the padding's zeros. */
    assert_true(isnan(reference_element(&product, 0, 5, 0).least));
}

/* ---- Training ------------------------------------------------------------------------------ */

/* Of 1 x 1 x 1, with A as x. Unless `is_gradient`, Z is not looked at. */
static reference_value epilogue_at(tg_activation activation, bool is_gradient, float x, float z)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 1, 1);
    problem.activation = activation;
    problem.pre_activation_type = TG_TYPE_F32;
    problem.flags = is_gradient ? TG_ACTIVATION_GRADIENT : 0;
    const tg_dispatch dispatch = {.alpha = 1, .m = 1, .batch_count = 1};
    const reference_product product = {&problem, &dispatch, &x, &(float){1}, .pre_activation = &z};
    return reference_element(&product, 0, 0, 0);
}

static void slopes_are_those_of_the_activations_within_a_few_bits(void **state)
{
    (void)state;
    const float step = 0x1p-14F;
    for (tg_activation activation = 0; activation < TG_ACTIVATION_COUNT; activation++) {
        for (int eighths = -81; eighths <= 81; eighths += 2) {
            const float z = (float)eighths / 8;
            const double rise = epilogue_at(activation, false, z + step, 0).value -
                                epilogue_at(activation, false, z - step, 0).value;
            const reference_value slope = epilogue_at(activation, true, 1, z);
            assert_true(fabs(slope.value - rise / (2 * step)) < 0x1p-27);
            assert_true(slope.most - slope.least < 0x1.2p-18);
        }
    }
}

static void slopes_at_zero_at_infinity_and_at_nan_are_settled(void **state)
{
    (void)state;
    assert_only(epilogue_at(TG_ACTIVATION_RELU, true, NAN, 0), 0);
    assert_only(epilogue_at(TG_ACTIVATION_RELU, true, 3, NAN), 3);
    assert_only(epilogue_at(TG_ACTIVATION_NONE, true, 3, NAN), 3);
    assert_only(epilogue_at(TG_ACTIVATION_LEAKY_RELU, true, 2, 0), 2 * 0.01F);
    assert_only(epilogue_at(TG_ACTIVATION_LEAKY_RELU, true, 2, NAN), 2 * 0.01F);
    for (tg_activation curve = TG_ACTIVATION_GELU; curve <= TG_ACTIVATION_TANH; curve++) {
        const reference_value above = epilogue_at(curve, true, 1, INFINITY);
        assert_true(above.value == (curve <= TG_ACTIVATION_SILU) && !reference_accepts(above, NAN));
        assert_true(epilogue_at(curve, true, 1, -INFINITY).value == 0);
        assert_false(reference_accepts(epilogue_at(curve, true, 1, NAN), 0));
    }
}

static void z_comes_before_the_activation_and_sums_before_the_rounding(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 2, 1);
    problem.d_type = problem.pre_activation_type = TG_TYPE_BF16;
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    problem.d_layout = TG_COLUMN_MAJOR;
    problem.activation = TG_ACTIVATION_RELU;
    problem.flags = TG_BIAS_PER_ROW | TG_BIAS_GRADIENT;
    const float a[] = {1, 2, 3};
    const float b[] = {0, 128};
    const float c[] = {NAN, NAN, NAN, 100, 0, -1000};
    const float bias[] = {0.25F, 1, 2};
    const tg_dispatch dispatch = {.alpha = 1, .beta = 1, .m = 3, .batch_count = 1};
    const reference_product product = {&problem, &dispatch, a, b, c, .bias = bias};
    reference_value row[2];
    reference_row(&product, TG_OPERAND_PRE_ACTIVATION, 0, 2, 2, row);
    assert_only(row[1], -616); /* From -614. */
    assert_only(reference_element(&product, 0, 1, 1), 256);
    reference_row(&product, TG_OPERAND_BIAS_GRADIENT, 0, 0, 2, row);
    assert_only(row[1], 228.25 + 257);
    assert_false(reference_accepts(row[0], 0));
}

/* ---- Networks ------------------------------------------------------------------------------ */

static void a_hidden_value_is_rounded_once_to_even(void **state)
{
    (void)state;
    enum { ONE = 0x3F80, TWO = 0x4000, PAD = 0x7FFF }; /* bf16. */
    tg_problem problem = tg_problem_of(TG_TYPE_BF16, 1, 1);
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.bias_type = TG_TYPE_F32;
    problem.hidden_count = 1;
    problem.hidden[0].width = 2;
    const uint16_t b[3][8] = {{ONE, PAD}, {TWO, PAD}, {ONE, TWO, PAD}};
    const float bias[] = {256, 257, 0.125F};
    const tg_dispatch dispatch = {.alpha = 1, .m = 1, .batch_count = 1};
    const reference_product product = {&problem, &dispatch, &(uint16_t){ONE}, b, .bias = bias};
    assert_only(reference_element(&product, 0, 0, 0), 256 + 2 * 260 + 0.125);
}

typedef enum fault {
    NONE,
    LOSES_A_TERM,
    LOSES_THE_BIAS,
    DOES_NOT_ROUND,
    TRUNCATES,
    FAULT_COUNT
} fault;

static float activated(const tg_problem *problem, uint32_t layer, float x)
{
    switch (activation_of_layer(problem, layer)) {
    case TG_ACTIVATION_RELU: return x < 0 ? 0 : x;
    case TG_ACTIVATION_GELU: return x / 2 * erfcf(-x / (float)M_SQRT2);
    case TG_ACTIVATION_GELU_TANH: return x / (1 + expf(-1.5957691F * x * (1 + 0.044715F * x * x)));
    case TG_ACTIVATION_SILU: return x / (1 + expf(-x));
    case TG_ACTIVATION_SIGMOID: return 1 / (1 + expf(-x));
    case TG_ACTIVATION_TANH: return tanhf(x);
    case TG_ACTIVATION_LEAKY_RELU:
        return x < 0 ? x * (problem->slope != 0 ? problem->slope : 0.01F) : x;
    default: return x;
    }
}

static float rounded(tg_type type, fault how, float x)
{
    if (how == TRUNCATES && isnormal(x)) {
        const float step = ldexpf(1, ilogbf(x) - (type == TG_TYPE_F16 ? 10 : 7));
        x = truncf(x / step) * step;
    }
    return how == DOES_NOT_ROUND ? x : (float)round_to_type(type, x);
}

/* Whether the reference takes a row of a network that has this fault in that layer. */
static bool row_passes(const reference_product *product, const reference_value *expected,
                       int64_t row, fault committed, uint32_t faulty_layer)
{
    const tg_problem *problem = product->problem;
    float values[2][TG_MAX_LAYER_WIDTH] = {{0}};
    for (int64_t k = 0; k < problem->k; k++) {
        values[0][k] = (float)load(problem->a_type, product->a, row * problem->k + k);
    }
    bool passes = true;
    for (uint32_t layer = 0; layer <= problem->hidden_count; layer++) {
        const fault how = layer == faulty_layer ? committed : NONE;
        tg_layer_place place;
        assert_int_equal(tg_problem_layer(problem, layer, &place, NULL), TG_OK);
        for (int64_t output = 0; output < place.outputs; output++) {
            const bool has_bias = problem->bias_type != TG_TYPE_NONE && how != LOSES_THE_BIAS;
            float sum =
                has_bias ? (float)load(problem->bias_type, product->bias, place.bias + output) : 0;
            for (int64_t input = place.inputs - 1 - (how == LOSES_A_TERM); input >= 0; input--) {
                const int64_t at = place.weights + output * place.leading_dimension + input;
                sum += values[layer % 2][input] * (float)load(problem->b_type, product->b, at);
            }
            const bool is_last = layer == problem->hidden_count;
            const float value = rounded(is_last ? problem->d_type : problem->a_type, how,
                                        activated(problem, layer, sum));
            values[(layer + 1) % 2][output] = value;
            passes &= !is_last || reference_accepts(expected[output], value);
        }
    }
    return passes;
}

/* Sets a bit in `caught` for each layer in which the subcase shows a fault. */
static void try_faults(product_subcase subcase, uint32_t caught[FAULT_COUNT])
{
    enum { ROWS = 6 };
    subcase.dispatch = (tg_dispatch){.alpha = 1, .m = ROWS, .batch_count = 1};
    void *memory[TG_OPERAND_BIAS + 1];
    for (tg_operand operand = 0; operand <= TG_OPERAND_BIAS; operand++) {
        memory[operand] = test_calloc(subcase_operand(&subcase, operand).bytes + 1, 1);
        subcase_fill(&subcase, operand, memory[operand]);
    }
    const reference_product product = {&subcase.problem, &subcase.dispatch, memory[TG_OPERAND_A],
                                       memory[TG_OPERAND_B], .bias = memory[TG_OPERAND_BIAS]};
    for (int64_t row = 0; row < ROWS; row++) {
        reference_value expected[TG_MAX_LAYER_WIDTH];
        reference_row(&product, TG_OPERAND_D, 0, row, subcase.problem.n, expected);
        assert_true(row_passes(&product, expected, row, NONE, 0));
        for (fault how = LOSES_A_TERM; how < FAULT_COUNT; how++) {
            for (uint32_t layer = 0; layer <= subcase.problem.hidden_count; layer++) {
                if (!(caught[how] >> layer & 1) &&
                    !row_passes(&product, expected, row, how, layer)) {
                    caught[how] |= 1U << layer;
                }
            }
        }
    }
    for (tg_operand operand = 0; operand <= TG_OPERAND_BIAS; operand++) {
        test_free(memory[operand]);
    }
}

static void a_networks_range_admits_f32_and_shows_a_fault_in_any_layer(void **state)
{
    (void)state;
    random_source random = {3};
    for (int trial = 0; trial < 30; trial++) {
        const conformance_case which = {trial + 1, FEATURE_NETWORKS,
                                        .problem = draw_model_problem(&random, FEATURE_NETWORKS),
                                        .kernel.tile = {16}};
        const uint32_t hidden = (1U << which.problem.hidden_count) - 1;
        const uint32_t all = 2 * hidden + 1;
        const uint32_t possible[FAULT_COUNT] = {
            0, all, which.problem.bias_type != TG_TYPE_NONE ? all : 0, hidden, hidden};
        uint32_t caught[FAULT_COUNT];
        for (fault how = NONE; how < FAULT_COUNT; how++) {
            caught[how] = ~possible[how];
        }
        for (int index = 0; index < LAYER_SUBCASES; index++) {
            try_faults(case_subcase(&which, DEFAULT_SEED, index), caught);
        }
        for (fault how = NONE; how < FAULT_COUNT; how++) {
            if (caught[how] != UINT32_MAX) {
                fail_msg("network %d hides fault %d in the layers %#x", trial, how, ~caught[how]);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_takes_the_pixels_that_pytorch_does),
        cmocka_unit_test(slopes_are_those_of_the_activations_within_a_few_bits),
        cmocka_unit_test(slopes_at_zero_at_infinity_and_at_nan_are_settled),
        cmocka_unit_test(z_comes_before_the_activation_and_sums_before_the_rounding),
        cmocka_unit_test(a_hidden_value_is_rounded_once_to_even),
        cmocka_unit_test(a_networks_range_admits_f32_and_shows_a_fault_in_any_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
