/* The library's known products, against the conformance reference, which shares no code with them.
 * No device is needed. */
#include "conformance/encoding.h"
#include "conformance/model_problems.h"
#include "conformance/reference.h"
#include "support/testing.h"

#include <math.h>

typedef struct host_copy {
    tg_problem problem;
    tg_dispatch dispatch;
    tg_known_product *known;
    unsigned char *bytes[TG_OPERAND_COUNT];
    tg_operand_shape d;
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
        made.d = operand == TG_OPERAND_D ? shape : made.d;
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
        return line / copy->d.rows;
    }
    int64_t group = 0;
    while (reference_load(TG_TYPE_S32, copy->bytes[TG_OPERAND_GROUP_OFFSETS], group + 1) <=
           (double)line) {
        group++;
    }
    return group;
}

/* Computes D as a kernel would that took the operands to be those of `problem`. */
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
                                       .expert_weights = bytes[TG_OPERAND_EXPERT_WEIGHTS]};
    const int64_t count = copy->d.matrices * copy->d.batch_stride;
    for (int64_t i = 0; i < count; i++) {
        const int64_t line = i / copy->d.columns;
        const reference_value element = reference_element(&product, matrix_for_row(copy, line),
                                                          line % copy->d.rows, i % copy->d.columns);
        encode_element(copy->d.type, bytes[TG_OPERAND_D], count, i, element.value);
    }
    return tg_known_product_check(copy->known, NULL, bytes[TG_OPERAND_D], NULL) == TG_OK;
}

static tg_problem with_sizes(tg_problem problem, int64_t m, int64_t n, int64_t k)
{
    problem.max_m = m;
    problem.n = n;
    problem.k = k;
    problem.max_batch_count = problem.group_count > 0 ? 1 : 2;
    problem.group_count *= 3;
    return problem;
}

static void the_right_result_is_accepted_and_any_spoiled_element_is_not(void **state)
{
    (void)state;
    random_source random = {23};
    for (int trial = 0; trial < 400; trial++) {
        const tg_problem drawn =
            draw_model_problem(&random, (case_feature)(FEATURE_FORMATS + trial % 5));
        const int64_t m = random_between(&random, 1, 5);
        const int64_t n = 2 * random_between(&random, 1, 20);
        host_copy copy = copy_of(with_sizes(drawn, m, n, random_between(&random, 1, 600)));
        if (!accepts_product_of(&copy, &copy.problem)) {
            char description[DESCRIPTION_SIZE] = "";
            problem_describe(&copy.problem, description);
            fail_msg("trial %d: the reference's result of %s is refused", trial, description);
        }
        unsigned char *d = copy.bytes[TG_OPERAND_D];
        const int64_t count = copy.d.matrices * copy.d.batch_stride;
        const int64_t at = random_between(&random, 0, count - 1);
        const double right = reference_load(copy.d.type, d, at);
        assert_true(isfinite(right));
        encode_element(copy.d.type, d, count, at, right - trunc(right / 32) - copysign(1, right));
        assert_int_equal(tg_known_product_check(copy.known, NULL, d, NULL), TG_DRIVER_ERROR);
        release(&copy);
    }
}

/* A kernel that took the typical product of the feature for one with this other member would fail.
 */
#define assert_tells_apart(feature, member, other)                                                 \
    do {                                                                                           \
        host_copy copy = copy_of(with_sizes(typical_problem(feature), 9, 20, 300));                \
        tg_problem mistaken = copy.problem;                                                        \
        assert_true(accepts_product_of(&copy, &mistaken));                                         \
        mistaken.member = (other);                                                                 \
        assert_false(accepts_product_of(&copy, &mistaken));                                        \
        release(&copy);                                                                            \
    } while (0)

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_right_result_is_accepted_and_any_spoiled_element_is_not),
        cmocka_unit_test(every_new_operand_and_option_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
