/* The checker catches the mistakes that general formats, zero points, gates, experts and the shapes
 * of attention invite. */
#include "conformance/model_problems.h"
#include "conformance/number_formats.h"
#include "tools/conformance/saboteur.h"

enum { M = 12, N = 10, K = 300, SHORT_K = 12, EXPERTS = 4, CHOICES = 3 };

/* The kernel is small, so that lavapipe compiles it quickly. */
static product_subcase subcase_of(case_feature feature, subcase_data data, int64_t k)
{
    product_subcase subcase = {.problem = typical_problem(feature),
                               .kernel = "portable:tile=8x8x32,thread=1x1,stages=1,split-k=1",
                               .dispatch = TG_DISPATCH_INIT,
                               .data = data};
    subcase.problem.min_m = subcase.problem.max_m = subcase.dispatch.m = M;
    subcase.problem.n = N;
    subcase.problem.k = k;
    subcase.problem.input_alignment = 0;
    subcase.problem.group_count *= EXPERTS;
    subcase.dispatch.alpha = 0x1p-6F;
    return subcase;
}

/* ---- Formats ------------------------------------------------------------------------------- */

enum { Q4_K_RECORD = 10, Q4_K_LINE = 2 * Q4_K_RECORD };

static void misread_the_last_scale(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B_SCALES][(N - 1) * Q4_K_LINE + Q4_K_RECORD + 3] ^= 1;
}

static void take_the_first_records_f16(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (size_t column = 0; column < N; column++) {
        unsigned char *line = operands[TG_OPERAND_B_SCALES] + column * Q4_K_LINE;
        memcpy(line + Q4_K_RECORD, line, sizeof(uint16_t));
    }
}

static void misread_the_first_offset(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B_OFFSETS][2] ^= 1;
}

static void take_a_as_two_bf16(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (int64_t i = 0; i < (int64_t)M * SHORT_K; i++) {
        const double whole = load(TG_TYPE_F32, operands[TG_OPERAND_A], i);
        const double first = round_to_type(TG_TYPE_BF16, whole);
        const float both = (float)(first + round_to_type(TG_TYPE_BF16, whole - first));
        memcpy(operands[TG_OPERAND_A] + 4 * i, &both, sizeof both);
    }
}

static void mistakes_with_general_formats_are_found(void **state)
{
    (void)state;
    const product_subcase exact = subcase_of(FEATURE_FORMATS, DATA_SMALL_INTEGERS, K);
    assert_finds(exact, misread_the_last_scale, NULL, "column 9 of D");
    assert_finds(exact, take_the_first_records_f16, NULL, "of D is");
    assert_finds(exact, misread_the_first_offset, NULL, "column 0 of D");
    const product_subcase single = subcase_of(FEATURE_FORMATS, DATA_RANDOM_BYTES, SHORT_K);
    assert_finds(single, misread_the_first_offset, NULL, "column 0 of D");
    assert_finds(single, take_a_as_two_bf16, NULL, "of D is");
}

static void misread_the_last_zero_of_a(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_A_ZEROS][M - 1] ^= 1;
}

static void misread_the_last_zero_of_b(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B_ZEROS][N - 1] ^= 1;
}

static void mistakes_with_zero_points_are_found(void **state)
{
    (void)state;
    const product_subcase subcase = subcase_of(FEATURE_ZERO_POINTS, DATA_SMALL_INTEGERS, K);
    assert_finds(subcase, misread_the_last_zero_of_a, NULL, "row 11,");
    assert_finds(subcase, misread_the_last_zero_of_b, NULL, "column 9 of D");
}

/* ---- Gates --------------------------------------------------------------------------------- */

enum { Q6_K_NIBBLES = 160, Q6_K_COLUMN = Q6_K_NIBBLES + 80, Q6_K_LINE = 2 * 18 };

static void swap_neighbours(unsigned char *first, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        const unsigned char kept = first[i];
        first[i] = first[bytes + i];
        first[bytes + i] = kept;
    }
}

static void activate_the_up_projection(unsigned char *const operands[TG_OPERAND_COUNT])
{
    swap_neighbours(operands[TG_OPERAND_B], Q6_K_COLUMN);
    swap_neighbours(operands[TG_OPERAND_B_SCALES], Q6_K_LINE);
}

static void misread_a_high_bit(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B][3 * Q6_K_COLUMN + Q6_K_NIBBLES + 5] ^= 1;
}

static void write_all_n_columns(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memset(operands[TG_OPERAND_D] + sizeof(float) * M * N / 2, 0, sizeof(float) * N / 2);
}

static void mistakes_with_gates_are_found(void **state)
{
    (void)state;
    const product_subcase subcase = subcase_of(FEATURE_GATED, DATA_SMALL_INTEGERS, K);
    assert_finds(subcase, activate_the_up_projection, NULL, "column 0 of D");
    assert_finds(subcase, misread_a_high_bit, NULL, "column 1 of D");
    assert_finds(subcase, NULL, write_all_n_columns, "a stray write");
}

/* ---- Experts ------------------------------------------------------------------------------- */

static void keep_the_low_bits_of_ids(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (size_t choice = 0; choice < (size_t)M * CHOICES; choice++) {
        memset(operands[TG_OPERAND_EXPERT_IDS] + 4 * choice + 2, 0, 2);
    }
}

static void misread_the_last_id(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_EXPERT_IDS][sizeof(int32_t) * (M * CHOICES - 1)] ^= 1;
}

static void share_the_first_bias(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memcpy(operands[TG_OPERAND_BIAS] + sizeof(float) * N, operands[TG_OPERAND_BIAS],
           sizeof(float) * N);
}

static void swap_two_weights(unsigned char *const operands[TG_OPERAND_COUNT])
{
    swap_neighbours(operands[TG_OPERAND_EXPERT_WEIGHTS], sizeof(float));
}

static void double_the_first_scale(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B_SCALES][0]++;
}

static void mistakes_with_experts_are_found(void **state)
{
    (void)state;
    product_subcase subcase = subcase_of(FEATURE_ROUTED, DATA_ALL_BITS, SHORT_K);
    assert_finds(subcase, misread_the_last_id, NULL, "row 11,");
    assert_finds(subcase, share_the_first_bias, NULL, "of D is");
    assert_finds(subcase, swap_two_weights, NULL, "row 0,");
    assert_finds(subcase, double_the_first_scale, NULL, "column 0 of D");
    subcase.ids = IDS_ALL_BAD;
    assert_finds(subcase, keep_the_low_bits_of_ids, NULL, "must be from 0 to 0");
    subcase.problem.expert_weight_type = TG_TYPE_NONE;
    assert_finds(subcase, keep_the_low_bits_of_ids, NULL, "a stray write");
}

/* ---- Attention ----------------------------------------------------------------------------- */

static void repeat_b_too_often(tg_dispatch *dispatch)
{
    dispatch->b_repeats *= 2;
}

static void share_a_between_outer_batches(tg_dispatch *dispatch)
{
    dispatch->outer.a_stride = 0;
}

static void end_k_early(tg_dispatch *dispatch)
{
    dispatch->k--;
}

static void end_n_early(tg_dispatch *dispatch)
{
    dispatch->n--;
}

static void repeat_the_first_row(tg_dispatch *dispatch)
{
    dispatch->a.leading_dimension = TG_REPEATED;
}

static void mistakes_with_the_shapes_of_attention_are_found(void **state)
{
    (void)state;
    product_subcase subcase = subcase_of(FEATURE_ATTENTION, DATA_SMALL_INTEGERS, SHORT_K);
    tg_dispatch *dispatch = &subcase.dispatch;
    subcase.spare_n = subcase.spare_k = 50;
    dispatch->batch_count = 4;
    dispatch->b_repeats = 2;
    dispatch->a = (tg_matrix){.leading_dimension = 1, .batch_stride = 100};
    dispatch->b = (tg_matrix){.leading_dimension = SHORT_K, .batch_stride = 200};
    dispatch->d = (tg_matrix){.leading_dimension = N, .batch_stride = 300};
    dispatch->outer = (tg_outer_batch){2, 1000, 1000, 0, 2000, 0};
    assert_finds_misread(subcase, repeat_b_too_often, "batch 2, row 0");
    assert_finds_misread(subcase, share_a_between_outer_batches, "batch 4, row 0");
    assert_finds_misread(subcase, end_k_early, "batch 0,");
    assert_finds_misread(subcase, end_n_early, "column 9 of D is nan");
    assert_finds_misread(subcase, repeat_the_first_row, "batch 0, row 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_with_general_formats_are_found),
        cmocka_unit_test(mistakes_with_zero_points_are_found),
        cmocka_unit_test(mistakes_with_gates_are_found),
        cmocka_unit_test(mistakes_with_experts_are_found),
        cmocka_unit_test(mistakes_with_the_shapes_of_attention_are_found),
    };
    sabotage_start();
    return sabotage_stop(cmocka_run_group_tests(tests, NULL, NULL));
}
