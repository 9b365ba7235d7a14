/* The checker catches the mistakes that networks, convolutions and training invite. */
#include "conformance/encoding.h"
#include "conformance/model_problems.h"
#include "conformance/number_formats.h"
#include "tools/conformance/saboteur.h"

enum { M = 12, N = 10, K = 5 };

/* The kernel is small, so that lavapipe compiles it quickly. */
static product_subcase subcase_of(tg_problem problem, int64_t m, subcase_data data)
{
    product_subcase subcase = {.problem = problem_resized(problem, m, N, K, 1),
                               .kernel = "portable:tile=8x8x32,thread=1x1,stages=1,split-k=1",
                               .dispatch = TG_DISPATCH_INIT,
                               .data = data};
    subcase.problem.input_alignment = 0;
    subcase.dispatch.m = subcase.problem.max_m;
    return subcase;
}

/* ---- Networks ------------------------------------------------------------------------------ */

enum { INPUTS = 5, HIDDEN = 9, OUTPUTS = 3, LAST_WEIGHTS = 8 * HIDDEN, LAST_COLUMN = 16 };

static void lose_the_last_hidden_value(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (int64_t output = 0; output < OUTPUTS; output++) {
        const int64_t at = LAST_WEIGHTS + output * LAST_COLUMN + HIDDEN - 1;
        encode_element(TG_TYPE_F16, operands[TG_OPERAND_B], 0, at, 0);
    }
}

static void multiply_by_the_padding(unsigned char *const operands[TG_OPERAND_COUNT])
{
    const double padding = load(TG_TYPE_F16, operands[TG_OPERAND_B], INPUTS);
    const double weight = load(TG_TYPE_F16, operands[TG_OPERAND_B], 0);
    encode_element(TG_TYPE_F16, operands[TG_OPERAND_B], 0, 0, weight + 0 * padding);
}

static void reuse_the_first_layers_bias(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memcpy(operands[TG_OPERAND_BIAS] + sizeof(float) * HIDDEN, operands[TG_OPERAND_BIAS],
           sizeof(float) * OUTPUTS);
}

static void run_every_row(unsigned char *const operands[TG_OPERAND_COUNT])
{
    encode_element(TG_TYPE_S32, operands[TG_OPERAND_GROUP_OFFSETS], 0, 1, M);
}

static void mistakes_with_networks_are_found(void **state)
{
    (void)state;
    tg_problem problem = typical_problem(FEATURE_NETWORKS);
    problem.k = INPUTS;
    problem.hidden_count = 1;
    problem.hidden[0].width = HIDDEN;
    problem.n = OUTPUTS;
    problem.group_count = 1;
    product_subcase subcase = subcase_of(problem, M, DATA_ALL_BITS);
    subcase.problem.input_alignment = TG_FAST_ALIGNMENT;
    subcase.dispatch.a.leading_dimension = 8;
    kernel_name_with_split("portable:tile=8x16x4,thread=2x2", 1, subcase.kernel);
    assert_finds(subcase, lose_the_last_hidden_value, NULL, "of D is");
    assert_finds(subcase, multiply_by_the_padding, NULL, "column 0 of D is nan");
    assert_finds(subcase, reuse_the_first_layers_bias, NULL, "row 0, column 0 of D");
    subcase.groups = GROUPS_INSET;
    assert_finds(subcase, run_every_row, NULL, "a stray write");
}

/* ---- Convolutions -------------------------------------------------------------------------- */

enum { HEIGHT = 4, WIDTH = 5, CHANNELS = 3, TAPS = 9, ROWS = 2 * HEIGHT * WIDTH };

static void flip_the_window(unsigned char *const operands[TG_OPERAND_COUNT])
{
    uint16_t first[TAPS][CHANNELS];
    memcpy(first, operands[TG_OPERAND_B], sizeof first);
    for (size_t tap = 0; tap < TAPS; tap++) {
        memcpy(operands[TG_OPERAND_B] + tap * sizeof *first, first[TAPS - 1 - tap], sizeof *first);
    }
}

static void pack_the_pixels(tg_dispatch *dispatch)
{
    dispatch->a.leading_dimension = 0;
}

/* As a kernel would that clamped its loads to the image, and multiplied the padding's by zero. */
static void leak_through_the_padding(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (int64_t at = 0; at < (int64_t)WIDTH * N; at++) {
        const double right = load(TG_TYPE_F32, operands[TG_OPERAND_D], at);
        encode_element(TG_TYPE_F32, operands[TG_OPERAND_D], 0, at, right + 0 * right);
    }
}

static void mistakes_with_convolutions_are_found(void **state)
{
    (void)state;
    tg_problem problem = typical_problem(FEATURE_CONVOLUTIONS);
    problem.convolution.image[0] = HEIGHT;
    problem.convolution.image[1] = WIDTH;
    problem.k = (int64_t)TAPS * CHANNELS;
    product_subcase subcase = subcase_of(problem, ROWS, DATA_SMALL_INTEGERS);
    subcase.dispatch.a.leading_dimension = CHANNELS + 1;
    assert_finds(subcase, flip_the_window, NULL, "column 0 of D");
    assert_finds_misread(subcase, pack_the_pixels, "row 0, column 0 of D is nan");
    subcase.data = DATA_INFINITE_BORDERS;
    assert_finds(subcase, NULL, leak_through_the_padding, "nan, but must be from inf to inf");
}

/* ---- Training ------------------------------------------------------------------------------ */

enum { COLUMN = M + 1 }; /* Elements from one of D's to the next. */

static void keep_the_activated_value(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memcpy(operands[TG_OPERAND_PRE_ACTIVATION], operands[TG_OPERAND_D], sizeof(uint16_t) * M);
}

static void write_past_a_column_of_z(unsigned char *const operands[TG_OPERAND_COUNT])
{
    encode_element(TG_TYPE_BF16, operands[TG_OPERAND_PRE_ACTIVATION], 0, M, 0);
}

static void share_the_first_rows_bias(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memcpy(operands[TG_OPERAND_BIAS] + sizeof(float) * (M - 1), operands[TG_OPERAND_BIAS],
           sizeof(float));
}

static void mistakes_on_the_way_forward_are_found(void **state)
{
    (void)state;
    tg_problem problem = typical_problem(FEATURE_TRAINING);
    problem.d_type = problem.pre_activation_type = TG_TYPE_BF16;
    problem.bias_type = TG_TYPE_F32;
    problem.d_layout = TG_COLUMN_MAJOR;
    problem.flags = TG_BIAS_PER_ROW;
    product_subcase subcase = subcase_of(problem, M, DATA_ALL_BITS);
    subcase.dispatch.d.leading_dimension = subcase.dispatch.pre_activation.leading_dimension =
        COLUMN;
    assert_finds(subcase, NULL, keep_the_activated_value, "column 0 of the pre-activation");
    assert_finds(subcase, NULL, write_past_a_column_of_z, "at byte 24 from the start of the pre-");
    assert_finds(subcase, share_the_first_rows_bias, NULL, "row 11,");
}

static void take_zero_as_positive(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (int64_t at = 0; at < (int64_t)M * N; at++) {
        if (load(TG_TYPE_F16, operands[TG_OPERAND_PRE_ACTIVATION], at) == 0) {
            encode_element(TG_TYPE_F16, operands[TG_OPERAND_PRE_ACTIVATION], 0, at, 1);
        }
    }
}

static void sum_what_was_rounded(unsigned char *const operands[TG_OPERAND_COUNT])
{
    double sum = 0;
    for (int64_t row = 0; row < M; row++) {
        sum += load(TG_TYPE_F16, operands[TG_OPERAND_D], row * N);
    }
    encode_element(TG_TYPE_F32, operands[TG_OPERAND_BIAS_GRADIENT], 0, 0, sum);
}

static void vary_the_order(unsigned char *const operands[TG_OPERAND_COUNT])
{
    static unsigned char runs;
    operands[TG_OPERAND_BIAS_GRADIENT][0] ^= runs++ % 2;
}

static void write_one_sum_more(unsigned char *const operands[TG_OPERAND_COUNT])
{
    encode_element(TG_TYPE_F32, operands[TG_OPERAND_BIAS_GRADIENT], 0, N, 0);
}

static void return_early(tg_dispatch *dispatch)
{
    dispatch->batch_count = 0;
}

static void mistakes_on_the_way_back_are_found(void **state)
{
    (void)state;
    tg_problem problem = typical_problem(FEATURE_TRAINING);
    problem.activation = TG_ACTIVATION_RELU;
    product_subcase subcase = subcase_of(problem, M, DATA_ALL_BITS);
    assert_finds(subcase, take_zero_as_positive, NULL, "must be from 0 to 0");
    assert_finds(subcase, NULL, sum_what_was_rounded, "column 0 of the bias gradient");
    assert_finds(subcase, NULL, write_one_sum_more,
                 "at byte 40 from the start of the bias gradient");
    subcase.reads_z_in_place = true;
    assert_finds(subcase, NULL, vary_the_order, "a second run gave other bits");
    subcase.problem.min_m = subcase.dispatch.m = 0;
    assert_finds_misread(subcase, return_early, "of the bias gradient is nan");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_with_networks_are_found),
        cmocka_unit_test(mistakes_with_convolutions_are_found),
        cmocka_unit_test(mistakes_on_the_way_forward_are_found),
        cmocka_unit_test(mistakes_on_the_way_back_are_found),
    };
    sabotage_start();
    return sabotage_stop(cmocka_run_group_tests(tests, NULL, NULL));
}
