/* The library's known products, against the conformance reference, which shares no code with them.
 * No device is needed. */
#include "conformance/encoding.h"
#include "conformance/model_problems.h"
#include "conformance/reference.h"
#include "support/testing.h"
#include "verify/known_result.h"

#include <math.h>

enum { MAX_COLUMNS = TG_MAX_LAYER_WIDTH };

typedef struct host_copy {
    tg_problem problem;
    tg_dispatch dispatch;
    tg_known_product *known;
    unsigned char *bytes[TG_OPERAND_COUNT];
    tg_operand_shape shapes[TG_OPERAND_COUNT];
} host_copy;

static host_copy copy_of(tg_problem problem)
{
    host_copy made = {problem, TG_DISPATCH_INIT, .known = NULL};
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_known_product_create(&problem, NULL, &made.known, &error), error);
    tg_known_product_dispatch(made.known, &made.dispatch);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
        assert_tg_ok(tg_problem_operand(&problem, operand, made.dispatch.m,
                                        made.dispatch.batch_count, &shape, &error),
                     error);
        made.bytes[operand] = test_malloc(shape.size + 1);
        tg_known_product_write(made.known, operand, made.bytes[operand]);
        tg_dispatch_bind(&made.dispatch, operand, (tg_span){0}, &shape);
        made.shapes[operand] = shape;
    }
    return made;
}

static void release(host_copy *copy)
{
    tg_known_product_destroy(copy->known);
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        test_free(copy->bytes[operand]);
    }
}

static int64_t matrix_for_row(const host_copy *copy, int64_t line)
{
    if (copy->problem.group_count == 0 || copy->problem.experts_per_token > 0) {
        return line / copy->shapes[TG_OPERAND_D].rows;
    }
    int64_t group = 0;
    while (reference_load(TG_TYPE_S32, copy->bytes[TG_OPERAND_GROUP_OFFSETS], group + 1) <=
           (double)line) {
        group++;
    }
    return group;
}

static bool accepts(const host_copy *copy, tg_operand result)
{
    char fault[DESCRIPTION_SIZE];
    const char *bytes = (const char *)copy->bytes[result];
    return result == TG_OPERAND_D
               ? tg_known_product_check(copy->known, NULL, bytes, NULL) == TG_OK
               : tg_known_result_matches(copy->known, false, result, bytes, fault, sizeof fault);
}

static void compute(const host_copy *copy, const reference_product *product, tg_operand result)
{
    const tg_operand_shape *shape = &copy->shapes[result];
    for (int64_t line = 0; line < shape->matrices * shape->rows; line++) {
        const int64_t row = line % shape->rows;
        const int64_t matrix =
            result == TG_OPERAND_BIAS_GRADIENT ? line : matrix_for_row(copy, line);
        reference_value values[MAX_COLUMNS];
        reference_row(product, result, matrix, row, shape->columns, values);
        for (int64_t column = 0; column < shape->columns; column++) {
            const int64_t at = shape->layout == TG_ROW_MAJOR ? row * shape->columns + column
                                                             : column * shape->rows + row;
            encode_element(shape->type, copy->bytes[result], 0,
                           line / shape->rows * shape->batch_stride + at, values[column].value);
        }
    }
}

/* Computes each result as a kernel would that took the operands to be those of `problem`. */
static bool accepts_product_of(const host_copy *copy, const tg_problem *problem)
{
    unsigned char *const *bytes = copy->bytes;
    const reference_product product = {problem,
                                       &copy->dispatch,
                                       bytes[TG_OPERAND_A],
                                       bytes[TG_OPERAND_B],
                                       bytes[TG_OPERAND_C],
                                       bytes[TG_OPERAND_BIAS],
                                       bytes[TG_OPERAND_A_SCALES],
                                       bytes[TG_OPERAND_B_SCALES],
                                       bytes[TG_OPERAND_B_ZEROS],
                                       .a_zeros = bytes[TG_OPERAND_A_ZEROS],
                                       .b_offsets = bytes[TG_OPERAND_B_OFFSETS],
                                       .expert_ids = bytes[TG_OPERAND_EXPERT_IDS],
                                       .expert_weights = bytes[TG_OPERAND_EXPERT_WEIGHTS],
                                       .pre_activation = bytes[TG_OPERAND_PRE_ACTIVATION]};
    bool is_accepted = true;
    for (tg_operand result = 0; result < TG_OPERAND_COUNT; result++) {
        if (operand_is_result(&copy->problem, result)) {
            compute(copy, &product, result);
            is_accepted &= accepts(copy, result);
        }
    }
    return is_accepted;
}

static tg_problem with_sizes(tg_problem problem, int64_t m, int64_t n, int64_t k)
{
    problem = problem_resized(problem, m, n, k, 2);
    problem.group_count *= 3;
    return problem;
}

static void assert_spoiled_element_is_refused(const host_copy *copy, tg_operand result,
                                              random_source *random)
{
    const tg_operand_shape *shape = &copy->shapes[result];
    const int64_t at = random_between(random, 0, shape->matrices * shape->batch_stride - 1);
    const double right = reference_load(shape->type, copy->bytes[result], at);
    assert_true(isfinite(right));
    encode_element(shape->type, copy->bytes[result], 0, at,
                   right - trunc(right / 32) - copysign(1, right));
    assert_false(accepts(copy, result));
}

static void the_right_result_is_accepted_and_any_spoiled_element_is_not(void **state)
{
    (void)state;
    random_source random = {23};
    for (int trial = 0; trial < 560; trial++) {
        const tg_problem drawn = draw_model_problem(
            &random, (case_feature)(FEATURE_FORMATS + trial % MODEL_FEATURE_COUNT));
        const int64_t m = random_between(&random, 1, 5);
        const int64_t n = 2 * random_between(&random, 1, has_images(&drawn) ? 3 : 20);
        host_copy copy = copy_of(with_sizes(drawn, m, n, random_between(&random, 1, 600)));
        if (!accepts_product_of(&copy, &copy.problem)) {
            char description[DESCRIPTION_SIZE] = "";
            problem_describe(&copy.problem, description);
            fail_msg("trial %d: the reference's result of %s is refused", trial, description);
        }
        for (tg_operand result = 0; result < TG_OPERAND_COUNT; result++) {
            if (operand_is_result(&copy.problem, result)) {
                assert_spoiled_element_is_refused(&copy, result, &random);
            }
        }
        release(&copy);
    }
}

/* A kernel that took the product for one with this other member would fail. */
#define assert_tells_from(real, member, other)                                                     \
    do {                                                                                           \
        host_copy copy = copy_of(with_sizes(real, 9, 20, 300));                                    \
        tg_problem mistaken = copy.problem;                                                        \
        assert_true(accepts_product_of(&copy, &mistaken));                                         \
        mistaken.member = (other);                                                                 \
        assert_false(accepts_product_of(&copy, &mistaken));                                        \
        release(&copy);                                                                            \
    } while (0)

#define assert_tells_apart(feature, member, other)                                                 \
    assert_tells_from(typical_problem(feature), member, other)

static void every_new_operand_and_option_counts(void **state)
{
    (void)state;
    assert_tells_apart(FEATURE_FORMATS, b_offset_type, TG_TYPE_NONE);
    assert_tells_apart(FEATURE_FORMATS, b_type, TG_TYPE_S4);
    assert_tells_apart(FEATURE_ZERO_POINTS, a_scaling.zero_type, TG_TYPE_NONE);
    assert_tells_apart(FEATURE_ZERO_POINTS, b_scaling.zero_type, TG_TYPE_U8);
    assert_tells_apart(FEATURE_GATED, b_type, TG_TYPE_S4); /* It leaves out the high bits. */
    assert_tells_apart(FEATURE_GATED, b_type, TG_TYPE_U6);
    assert_tells_apart(FEATURE_GATED, flags, 0);
    assert_tells_apart(FEATURE_ROUTED, b_type, TG_TYPE_IQ4);
    assert_tells_apart(FEATURE_ROUTED, flags, TG_GATED); /* One bias for all experts. */
    assert_tells_apart(FEATURE_ROUTED, group_count, 2);
    assert_tells_apart(FEATURE_ROUTED, experts_per_token, 2);
    assert_tells_apart(FEATURE_ATTENTION, b_type, TG_TYPE_BF16);
}

static void every_part_of_a_network_a_window_and_training_counts(void **state)
{
    (void)state;
    assert_tells_apart(FEATURE_NETWORKS, hidden[1].activation, TG_ACTIVATION_NONE);
    assert_tells_apart(FEATURE_NETWORKS, hidden[2].width, 63);
    assert_tells_apart(FEATURE_NETWORKS, k, 31);
    assert_tells_apart(FEATURE_NETWORKS, bias_type, TG_TYPE_NONE);
    tg_problem grouped = typical_problem(FEATURE_NETWORKS);
    grouped.group_count = 1;
    grouped.flags = TG_BIAS_PER_GROUP;
    assert_tells_from(grouped, flags, 0);

    /* These have the same outputs. */
    const tg_convolution dilated = {{7, 7}, {3, 3}, {1, 1}, {1, 2}, {1, 2}};
    const tg_convolution strided = {{7, 7}, {3, 3}, {2, 1}, {4, 1}, {1, 1}};
    assert_tells_apart(FEATURE_CONVOLUTIONS, convolution, dilated);
    assert_tells_apart(FEATURE_CONVOLUTIONS, convolution, strided);

    tg_problem backward = typical_problem(FEATURE_TRAINING);
    backward.d_type = backward.bias_type = TG_TYPE_F32;
    backward.flags |= TG_BIAS_PER_ROW;
    assert_tells_from(backward, activation, TG_ACTIVATION_GELU_TANH);
    assert_tells_from(backward, flags, TG_BIAS_PER_ROW);
    assert_tells_from(backward, bias_type, TG_TYPE_NONE);
    backward.d_layout = TG_COLUMN_MAJOR;
    assert_tells_from(backward, pre_activation_type, TG_TYPE_BF16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_right_result_is_accepted_and_any_spoiled_element_is_not),
        cmocka_unit_test(every_new_operand_and_option_counts),
        cmocka_unit_test(every_part_of_a_network_a_window_and_training_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
