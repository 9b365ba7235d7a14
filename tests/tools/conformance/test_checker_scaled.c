/* The checker catches the mistakes that weights, scales and groups invite. A harness makes a right
 * kernel commit one, by changing an operand while it runs, or the result afterwards. */
#include "tools/conformance/saboteur.h"

enum { M = 30, N = 9, K = 140, GROUPS = 3, ROW_BYTES = 4 * N };

static product_subcase subcase_of(problem_form form, subcase_data data, subcase_groups groups)
{
    product_subcase subcase = {.problem = form_problem(form),
                               .kernel = "portable:split-k=1",
                               .dispatch = TG_DISPATCH_INIT,
                               .data = data,
                               .groups = groups};
    subcase.problem.min_m = subcase.problem.max_m = subcase.dispatch.m = M;
    subcase.problem.n = N;
    subcase.problem.k = K;
    subcase.problem.group_count *= GROUPS;
    return subcase;
}

/* ---- Weights and scales -------------------------------------------------------------------- */

static void swap_two_nibbles(unsigned char *const operands[TG_OPERAND_COUNT])
{
    unsigned char *pair = operands[TG_OPERAND_B];
    while (*pair >> 4 == (*pair & 0xF)) {
        pair++;
    }
    *pair = (unsigned char)(*pair << 4 | *pair >> 4);
}

static void misread_the_last_zero(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_B_ZEROS][N * 3 - 1] ^= 1;
}

static void round_the_scales_to_16_bits(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (size_t i = 0; i < (size_t)N * 3; i++) {
        memset(operands[TG_OPERAND_B_SCALES] + 4 * i, 0, 2);
    }
}

/* As folding them into f16 weights would. */
static void flush_the_scales(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memset(operands[TG_OPERAND_B_SCALES], 0, sizeof(float) * N * 3);
}

static void mistakes_with_weights_are_found(void **state)
{
    (void)state;
    product_subcase subcase = subcase_of((problem_form){INPUT_F16_U4, LAYOUT_NT, .depth = DEPTH_64},
                                         DATA_SMALL_INTEGERS, 0);
    subcase.problem.b_scaling.zero_type = TG_TYPE_U8;
    assert_finds(subcase, swap_two_nibbles, NULL, "column 0 of D");
    assert_finds(subcase, misread_the_last_zero, NULL, "column 8 of D");
    subcase.data = DATA_ALL_BITS;
    assert_finds(subcase, round_the_scales_to_16_bits, NULL, "of D is");
    subcase.data = DATA_TINY_SCALES;
    assert_finds(subcase, flush_the_scales, NULL, "of D is");
}

static void take_the_next_scale_of_a(unsigned char *const operands[TG_OPERAND_COUNT])
{
    memmove(operands[TG_OPERAND_A_SCALES], operands[TG_OPERAND_A_SCALES] + 4,
            sizeof(float) * M * 2);
}

static unsigned char misread_code;

static void misread_one_code(unsigned char *const operands[TG_OPERAND_COUNT])
{
    unsigned char *code = memchr(operands[TG_OPERAND_A], misread_code, (size_t)256 * K);
    assert_non_null(code);
    *code ^= 1;
}

static void mistakes_with_fp8_are_found(void **state)
{
    (void)state;
    product_subcase subcase = subcase_of((problem_form){INPUT_E4M3, LAYOUT_NT, .depth = DEPTH_128},
                                         DATA_SMALL_INTEGERS, 0);
    assert_finds(subcase, take_the_next_scale_of_a, NULL, "row 0");
    subcase.data = DATA_EVERY_A;
    subcase.problem.min_m = subcase.problem.max_m = subcase.dispatch.m = 256;
    static const unsigned char codes[] = {0x01, 0x87, 0x7E, 0x7F, 0xFF};
    for (size_t i = 0; i < sizeof codes; i++) {
        misread_code = codes[i];
        assert_finds(subcase, misread_one_code, NULL, "of D is");
    }
}

/* ---- Groups -------------------------------------------------------------------------------- */

static void move_offset(unsigned char *const operands[TG_OPERAND_COUNT], size_t index, int32_t rows)
{
    int32_t offset;
    memcpy(&offset, operands[TG_OPERAND_GROUP_OFFSETS] + index * sizeof offset, sizeof offset);
    offset += rows;
    memcpy(operands[TG_OPERAND_GROUP_OFFSETS] + index * sizeof offset, &offset, sizeof offset);
}

static void start_a_row_early(unsigned char *const operands[TG_OPERAND_COUNT])
{
    move_offset(operands, 0, -1);
}

static void end_a_row_late(unsigned char *const operands[TG_OPERAND_COUNT])
{
    move_offset(operands, GROUPS, 1);
}

static void give_a_row_to_the_next_group(unsigned char *const operands[TG_OPERAND_COUNT])
{
    move_offset(operands, 1, -1);
}

static void write_one_element_of_each_row(unsigned char *const operands[TG_OPERAND_COUNT])
{
    for (size_t row = 0; row < M; row++) {
        memcpy(operands[TG_OPERAND_D] + row * ROW_BYTES, &(float){0.5F}, sizeof(float));
    }
}

static void mistakes_with_groups_are_found(void **state)
{
    (void)state;
    const problem_form form = {INPUT_F32, LAYOUT_NN, .grouped = true};
    product_subcase subcase = subcase_of(form, DATA_SMALL_INTEGERS, GROUPS_INSET);
    assert_finds(subcase, start_a_row_early, NULL, "a stray write");
    assert_finds(subcase, end_a_row_late, NULL, "a stray write");
    assert_finds(subcase, give_a_row_to_the_next_group, NULL, "group 0, row");
    subcase.groups = GROUPS_WILD;
    assert_finds(subcase, NULL, write_one_element_of_each_row, "is no group's product");
}

/* ---- Batch invariance ---------------------------------------------------------------------- */

static size_t flipped_row, flipped_bit;

static void flip_one_bit(unsigned char *const operands[TG_OPERAND_COUNT])
{
    operands[TG_OPERAND_D][flipped_row * ROW_BYTES + flipped_bit / 8] ^=
        (unsigned char)(1U << flipped_bit % 8);
}

/* The reference allows each: the sign of a zero, the sign and payload of a NaN, and a last place.
 */
static void any_bit_that_depends_on_the_row_is_found(void **state)
{
    (void)state;
    static const size_t flips[][2] = {{ROW_KINDS, 31}, {2, 31}, {2, 0}, {ROW_KINDS - 1, 0}};
    product_subcase subcase =
        subcase_of((problem_form){INPUT_F32, LAYOUT_NN, .grouped = false}, DATA_REPEATING_ROWS, 0);
    subcase.problem.flags = TG_BATCH_INVARIANT;
    memcpy(subcase.baseline_kernel, subcase.kernel, sizeof subcase.kernel);
    for (size_t i = 0; i < sizeof flips / sizeof flips[0]; i++) {
        flipped_row = flips[i][0];
        flipped_bit = flips[i][1];
        assert_finds(subcase, NULL, flip_one_bit, "of the baseline");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_with_weights_are_found),
        cmocka_unit_test(mistakes_with_fp8_are_found),
        cmocka_unit_test(mistakes_with_groups_are_found),
        cmocka_unit_test(any_bit_that_depends_on_the_row_is_found),
    };
    sabotage_start();
    return sabotage_stop(cmocka_run_group_tests(tests, NULL, NULL));
}
