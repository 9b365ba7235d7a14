/* The shapes that the library gives its operands, against figures worked out by hand and against
 * the checks of a dispatch. */
#include "conformance/model_problems.h"
#include "planner/schedule.h"
#include "product/dispatch.h"
#include "support/invented.h"
#include "support/lowered.h"

static tg_operand_shape shape_of(const tg_problem *problem, tg_operand operand, int64_t m,
                                 int64_t batch_count)
{
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    assert_int_equal(tg_problem_operand(problem, operand, m, batch_count, &shape, NULL), TG_OK);
    return shape;
}

static void assert_shape(tg_operand_shape actual, tg_operand_shape expected)
{
    expected.struct_size = sizeof expected;
    assert_memory_equal(&actual, &expected, sizeof expected);
}

#define SHAPE(type, layout, ...)                                                                   \
    ((tg_operand_shape){0, 0, TG_TYPE_##type, TG_##layout, __VA_ARGS__})

static void grouped_weights_have_the_shapes_of_the_header(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_BF16, 130, 65);
    problem.b_type = TG_TYPE_U4;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_U8, 128, 32};
    problem.bias_type = TG_TYPE_F32;
    problem.group_count = 5;
    const tg_operand_shape expected[TG_OPERAND_COUNT] = {
        [TG_OPERAND_A] = SHAPE(BF16, ROW_MAJOR, 1, 7, 65, 65, 455, 910),
        [TG_OPERAND_B] = SHAPE(U4, COLUMN_MAJOR, 5, 65, 130, 96, 12480, 31200),
        [TG_OPERAND_D] = SHAPE(F32, ROW_MAJOR, 1, 7, 130, 130, 910, 3640),
        [TG_OPERAND_BIAS] = SHAPE(F32, ROW_MAJOR, 1, 1, 130, 130, 130, 520),
        [TG_OPERAND_B_SCALES] = SHAPE(F16, ROW_MAJOR, 5, 2, 3, 3, 6, 60),
        [TG_OPERAND_B_ZEROS] = SHAPE(U8, ROW_MAJOR, 5, 2, 3, 3, 6, 30),
        [TG_OPERAND_GROUP_OFFSETS] = SHAPE(S32, ROW_MAJOR, 1, 1, 6, 6, 6, 24),
    };
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        assert_shape(shape_of(&problem, operand, 7, 1), expected[operand]);
    }
}

static void a_column_major_batch_keeps_its_scales_by_rows(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_E4M3, 9, 300);
    problem.a_layout = TG_COLUMN_MAJOR;
    problem.a_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, 128};
    problem.max_batch_count = 4;
    assert_shape(shape_of(&problem, TG_OPERAND_A, 5, 3),
                 SHAPE(E4M3, COLUMN_MAJOR, 3, 5, 300, 5, 1500, 4500));
    assert_shape(shape_of(&problem, TG_OPERAND_A_SCALES, 5, 3),
                 SHAPE(F32, ROW_MAJOR, 3, 5, 3, 3, 15, 180));
    assert_int_equal(shape_of(&problem, TG_OPERAND_D, 0, 3).size, 0);
}

static void a_routed_gate_has_the_shapes_of_the_header(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 6, 257);
    problem.b_type = TG_TYPE_S6;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling = (tg_scaling){TG_TYPE_S8_F16, TG_TYPE_NONE, 1, 16};
    problem.b_offset_type = TG_TYPE_E8M0;
    problem.bias_type = problem.d_type = TG_TYPE_F16;
    problem.group_count = 5;
    problem.experts_per_token = 3;
    problem.expert_weight_type = TG_TYPE_BF16;
    problem.flags = TG_GATED | TG_BIAS_PER_GROUP | TG_ROW_PER_CHOICE;
    /* A column has 288 nibbles, and 129 more of high bits that are padded to 160. Its scales are
     * two records of 18 bytes. */
    const tg_operand_shape expected[TG_OPERAND_COUNT] = {
        [TG_OPERAND_A] = SHAPE(F32, ROW_MAJOR, 1, 21, 257, 257, 5397, 21588),
        [TG_OPERAND_B] = SHAPE(S6, COLUMN_MAJOR, 5, 257, 6, 448, 2688, 6720),
        [TG_OPERAND_D] = SHAPE(F16, ROW_MAJOR, 1, 7, 3, 3, 21, 42),
        [TG_OPERAND_BIAS] = SHAPE(F16, ROW_MAJOR, 5, 1, 6, 6, 6, 60),
        [TG_OPERAND_B_SCALES] = SHAPE(S8_F16, ROW_MAJOR, 5, 6, 17, 36, 216, 1080),
        [TG_OPERAND_B_OFFSETS] = SHAPE(E8M0, ROW_MAJOR, 5, 6, 17, 17, 102, 510),
        [TG_OPERAND_EXPERT_IDS] = SHAPE(S32, ROW_MAJOR, 1, 21, 1, 1, 21, 84),
        [TG_OPERAND_EXPERT_WEIGHTS] = SHAPE(BF16, ROW_MAJOR, 1, 21, 1, 1, 21, 42),
    };
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        assert_shape(shape_of(&problem, operand, 7, 1), expected[operand]);
    }
}

static void networks_images_and_training_have_the_shapes_of_the_header(void **state)
{
    (void)state;
    tg_problem network = tg_problem_of(TG_TYPE_F16, 3, 5);
    network.b_layout = TG_COLUMN_MAJOR;
    network.bias_type = TG_TYPE_F32;
    network.hidden_count = 1;
    network.hidden[0].width = 17;
    network.group_count = 2;
    assert_shape(shape_of(&network, TG_OPERAND_B, 7, 1),
                 SHAPE(F16, COLUMN_MAJOR, 2, 208, 1, 208, 208, 832));
    assert_shape(shape_of(&network, TG_OPERAND_BIAS, 7, 1),
                 SHAPE(F32, ROW_MAJOR, 1, 1, 20, 20, 20, 80));

    /* Two images of 5x6x3, each of which gives 2x5 pixels. */
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 4, 18);
    problem.convolution = (tg_convolution){{5, 6}, {3, 2}, .stride = {2, 1}};
    problem.max_batch_count = 3;
    problem.d_layout = TG_COLUMN_MAJOR;
    problem.c_type = problem.bias_type = problem.pre_activation_type = TG_TYPE_BF16;
    problem.flags = TG_BIAS_PER_ROW | TG_BIAS_GRADIENT;
    const tg_operand_shape expected[TG_OPERAND_COUNT] = {
        [TG_OPERAND_A] = SHAPE(F32, ROW_MAJOR, 3, 60, 3, 3, 180, 2160),
        [TG_OPERAND_B] = SHAPE(F32, ROW_MAJOR, 3, 18, 4, 4, 72, 864),
        [TG_OPERAND_C] = SHAPE(BF16, COLUMN_MAJOR, 3, 20, 4, 20, 80, 480),
        [TG_OPERAND_D] = SHAPE(F32, COLUMN_MAJOR, 3, 20, 4, 20, 80, 960),
        [TG_OPERAND_BIAS] = SHAPE(BF16, COLUMN_MAJOR, 1, 20, 1, 20, 20, 40),
        [TG_OPERAND_PRE_ACTIVATION] = SHAPE(BF16, COLUMN_MAJOR, 3, 20, 4, 20, 80, 480),
        [TG_OPERAND_BIAS_GRADIENT] = SHAPE(F32, ROW_MAJOR, 3, 1, 4, 4, 4, 48),
    };
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        assert_shape(shape_of(&problem, operand, 20, 3), expected[operand]);
    }
    assert_shape(shape_of(&problem, TG_OPERAND_BIAS_GRADIENT, 0, 3),
                 expected[TG_OPERAND_BIAS_GRADIENT]);
}

static void sizes_saturate_and_bad_arguments_are_named(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F32, TG_MAX_SIZE, TG_MAX_SIZE);
    problem.max_batch_count = 8;
    assert_int_equal(shape_of(&problem, TG_OPERAND_B, 1, 8).size, UINT64_MAX);

    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    tg_error error = TG_ERROR_INIT;
    tg_problem_operand(&problem, TG_OPERAND_COUNT, 1, 1, &shape, &error);
    assert_string_equal(error.field, "operand");
    tg_problem_operand(&problem, TG_OPERAND_A, -1, 1, &shape, &error);
    assert_string_equal(error.field, "m");
    tg_problem_operand(&problem, TG_OPERAND_A, 1, 9, &shape, &error);
    assert_string_equal(error.field, "batch_count");
    tg_problem_operand(&problem, TG_OPERAND_A, 1, 1, &(tg_operand_shape){0}, &error);
    assert_string_equal(error.field, "struct_size");
    assert_int_equal(tg_plan_operand_size(NULL, TG_OPERAND_A, 1, 1), 0);
    assert_null(tg_operand_name(TG_OPERAND_COUNT));
}

static tg_status lower_with_sizes(const tg_problem *problem, tg_operand shortened, tg_error *error)
{
    const uint64_t room = UINT64_C(1) << 56;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = problem->max_m;
    dispatch.batch_count = problem->max_batch_count;
    dispatch.n = problem->n;
    dispatch.k = problem->k;
    dispatch.beta = problem->c_type != TG_TYPE_NONE ? 1 : 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const tg_operand_shape shape = shape_of(problem, operand, dispatch.m, dispatch.batch_count);
        const tg_span memory = {(operand + 1) * room, shape.size - (operand == shortened)};
        tg_dispatch_bind(&dispatch, operand, memory, &shape);
    }
    dispatch.workspace.size = room; /* Only a plan knows how much of it is needed. */
    tg_launch launch;
    return tg_dispatch_lower(LOWERED(problem), &dispatch, &launch, &(tg_footprint){0}, error);
}

static void each_size_is_just_what_a_dispatch_needs(void **state)
{
    (void)state;
    random_source random = {16};
    int shortened[TG_OPERAND_COUNT] = {0};
    for (int i = 0; i < 500; i++) {
        tg_problem problem =
            i % 5 ? random_problem_of_any_kind(&random) : random_model_problem(&random, true);
        const int64_t m = random_between(&random, 1, 300);
        const int64_t n = random_between(&random, 1, 300);
        const int64_t k = random_between(&random, 1, 300);
        problem = problem_resized(problem, m, n, k, random_between(&random, 1, 3));
        problem.input_alignment = 0;
        tg_error error = TG_ERROR_INIT;
        assert_int_equal(lower_with_sizes(&problem, TG_OPERAND_COUNT, &error), TG_OK);
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            if (shape_of(&problem, operand, problem.max_m, problem.max_batch_count).size > 0) {
                assert_int_equal(lower_with_sizes(&problem, operand, &error), TG_INVALID_ARGUMENT);
                assert_ptr_equal(strstr(error.field, tg_operand_name(operand)), error.field);
                shortened[operand]++;
            }
        }
    }
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        assert_true(shortened[operand] > 0 || operand == TG_OPERAND_WORKSPACE);
    }
}

static void functions_fill_in_what_the_macros_do_and_no_more(void **state)
{
    (void)state;
    struct {
        tg_problem problem;
        uint64_t later;
    } grown;
    memset(&grown, 0xFF, sizeof grown);
    tg_problem_init(&grown.problem, sizeof grown);
    assert_true(grown.problem.struct_size == sizeof grown && grown.later == 0);
    grown.later = 1;
    tg_problem_init(&grown.problem, sizeof grown.problem);
    assert_memory_equal(&grown.problem, &(tg_problem)TG_PROBLEM_INIT, sizeof grown.problem);
    assert_int_equal(grown.later, 1);

    tg_dispatch dispatch;
    tg_dispatch_init(&dispatch, sizeof dispatch);
    assert_memory_equal(&dispatch, &(tg_dispatch)TG_DISPATCH_INIT, sizeof dispatch);
    tg_error error;
    tg_error_init(&error, sizeof error);
    assert_memory_equal(&error, &(tg_error)TG_ERROR_INIT, sizeof error);
}

static void activations_are_found_by_their_names(void **state)
{
    (void)state;
    tg_activation found = 0;
    for (tg_activation each = 0; tg_activation_name(each) != NULL; each++) {
        assert_int_equal(tg_activation_from_name(tg_activation_name(each), &found, NULL), TG_OK);
        assert_int_equal(found, each);
    }
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_activation_from_name("swish", &found, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "none, relu, gelu, gelu-tanh, silu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grouped_weights_have_the_shapes_of_the_header),
        cmocka_unit_test(a_column_major_batch_keeps_its_scales_by_rows),
        cmocka_unit_test(a_routed_gate_has_the_shapes_of_the_header),
        cmocka_unit_test(networks_images_and_training_have_the_shapes_of_the_header),
        cmocka_unit_test(sizes_saturate_and_bad_arguments_are_named),
        cmocka_unit_test(each_size_is_just_what_a_dispatch_needs),
        cmocka_unit_test(functions_fill_in_what_the_macros_do_and_no_more),
        cmocka_unit_test(activations_are_found_by_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
