/* Where the library puts a network's layers and a convolution's pixels, against figures worked out
 * by hand. */
#include "product/dispatch.h"
#include "product/slices.h"
#include "runtime/product/far_apart.h"
#include "support/invented.h"
#include "support/lowered.h"

static tg_problem ragged_network(void)
{
    tg_problem problem = tg_problem_of(TG_TYPE_BF16, 3, 5);
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.bias_type = TG_TYPE_F32;
    problem.hidden_count = 2;
    problem.hidden[0].width = 17;
    problem.hidden[1].width = 8;
    problem.hidden[2].width = 999; /* It is past the count. */
    return problem;
}

static void layers_follow_each_other_in_padded_columns(void **state)
{
    (void)state;
    static const tg_layer_place expected[] = {
        {5, 17, 0, 8, 0}, {17, 8, 136, 24, 17}, {8, 3, 328, 8, 25}};
    tg_problem problem = ragged_network();
    tg_layer_place place;
    tg_error error = TG_ERROR_INIT;
    for (uint32_t layer = 0; layer < COUNT_OF(expected); layer++) {
        assert_tg_ok(tg_problem_layer(&problem, layer, &place, &error), error);
        assert_memory_equal(&place, &expected[layer], sizeof place);
    }
    assert_int_equal(tg_problem_layer(&problem, 3, &place, &error), TG_INVALID_ARGUMENT);
    assert_true(strcmp(error.field, "layer") == 0 && error.value == 3 && error.limit == 2);
    assert_int_equal(tg_problem_layer(&problem, 0, NULL, &error), TG_INVALID_ARGUMENT);
    assert_int_equal(tg_problem_layer(NULL, 0, &place, &error), TG_INVALID_ARGUMENT);
    problem.hidden_count = 3;
    assert_int_equal(tg_problem_layer(&problem, 0, &place, &error), TG_UNSUPPORTED);
    problem.hidden_count = 0;
    assert_int_equal(tg_problem_layer(&problem, 0, &place, &error), TG_INVALID_ARGUMENT);
    assert_string_equal(error.field, "hidden_count");
}

static void outputs_are_counted_as_pytorch_counts_them(void **state)
{
    (void)state;
    static const struct {
        tg_convolution of;
        int64_t height, width;
    } sizes[] = {{{{224, 223}, {7, 7}, {2, 2}, .padding = {3, 3}}, 112, 112},
                 {{{50, 100}, {3, 5}, {2, 1}, {4, 2}, {3, 1}}, 26, 100},
                 {{{5, 5}, .window = {5, 6}}, 1, 0},
                 {{{1, 1}, {1, 0}, .padding = {3, 3}}, 7, 0},
                 /* No problem may have these, and none of them may wrap. */
                 {{{UINT32_MAX, 9}, {1, UINT32_MAX}, {1, 1}, {UINT32_MAX, 0}, {1, UINT32_MAX}},
                  3 * (int64_t)UINT32_MAX,
                  0}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(tg_convolution_output(&sizes[i].of, 0), sizes[i].height);
        assert_int_equal(tg_convolution_output(&sizes[i].of, 1), sizes[i].width);
    }
    assert_int_equal(tg_convolution_output(&sizes[0].of, 2), 0);
    assert_int_equal(tg_convolution_output(NULL, 0), 0);
}

static tg_launch launch_of(const tg_product *product, const tg_dispatch *dispatch)
{
    tg_launch launch;
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_dispatch_lower(product, dispatch, &launch, &(tg_footprint){0}, &error), error);
    return launch;
}

static void images_stay_where_they_are_when_rows_are_sliced(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 40, 27);
    problem.convolution = (tg_convolution){{6, 10}, {3, 3}, .padding = {1, 1}};
    problem.max_batch_count = 2;
    tg_dispatch dispatch = dispatch_far_apart(120);
    dispatch.batch_count = 2;
    dispatch.a.batch_stride = dispatch.d.batch_stride = 5000;
    const tg_launch whole = launch_of(LOWERED(&problem), &dispatch);
    const tg_slice box = {{32, 16, 0, 1}, {64, 8, 27, 1, TG_ONE_BATCH_AXIS}};
    const tg_launch part = tg_launch_slice(&whole, &box);
    assert_int_equal(part.first_row, 32);
    assert_int_equal(part.a.address - whole.a.address, 2 * 5000);
    assert_int_equal(part.d.address - whole.d.address, 4 * (5000 + 32 * 40 + 16));
    const tg_slice within = {{16}, {16, 8, 27, 1, TG_ONE_BATCH_AXIS}};
    assert_int_equal(tg_launch_slice(&part, &within).first_row, 48);
}

static void the_operands_of_training_move_along_their_own_axes(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 40, 8);
    problem.d_layout = TG_COLUMN_MAJOR;
    problem.pre_activation_type = problem.bias_type = TG_TYPE_BF16;
    problem.flags = TG_BIAS_PER_ROW | TG_BIAS_GRADIENT;
    problem.max_batch_count = 2;
    tg_dispatch dispatch = dispatch_far_apart(100);
    dispatch.batch_count = 2;
    dispatch.d.batch_stride = dispatch.pre_activation.batch_stride = 5000;
    dispatch.pre_activation.leading_dimension = 104;
    const tg_launch whole = launch_of(LOWERED(&problem), &dispatch);
    const tg_slice box = {{32, 16, 0, 1}, {16, 8, 8, 1, TG_ONE_BATCH_AXIS}};
    const tg_launch part = tg_launch_slice(&whole, &box);
    assert_int_equal(part.d.address - whole.d.address, 4 * (5000 + 16 * 100 + 32));
    assert_int_equal(part.pre_activation.address - whole.pre_activation.address,
                     2 * (5000 + 16 * 104 + 32));
    assert_int_equal(part.bias.address - whole.bias.address, 2 * 32);
    assert_int_equal(part.bias_gradient.address - whole.bias_gradient.address, 4 * (40 + 16));
}

static void no_slice_cuts_a_column_that_is_summed_or_a_networks_row(void **state)
{
    (void)state;
    tg_problem problem = ragged_network();
    problem.n = 100;
    const tg_dispatch dispatch = dispatch_far_apart(1000);
    const tg_launch network = launch_of(LOWERED(&problem), &dispatch);
    assert_int_equal(tg_slice_grain(&network, TG_AXIS_M, 32), 32);
    assert_true(tg_slice_grain(&network, TG_AXIS_N, 32) >= 100);
    problem.hidden_count = 0;
    problem.flags = TG_BIAS_GRADIENT;
    const tg_launch summed = launch_of(LOWERED(&problem), &dispatch);
    assert_int_equal(tg_slice_grain(&summed, TG_AXIS_M, 32), 1000);
    assert_int_equal(tg_slice_grain(&summed, TG_AXIS_N, 32), 32);
}

static void sums_of_no_rows_are_one_slice(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 40, 8);
    problem.flags = TG_BIAS_GRADIENT;
    const tg_dispatch dispatch = dispatch_far_apart(0);
    const tg_launch launch = launch_of(LOWERED(&problem), &dispatch);
    const uint32_t no_limit[TG_AXIS_COUNT] = {0};
    tg_slice box = {{0}, {0}};
    assert_false(tg_launch_is_empty(&launch));
    assert_true(tg_next_slice(&launch, no_limit, &box));
    assert_false(tg_next_slice(&launch, no_limit, &box));
}

static void neither_a_network_nor_a_bias_gradient_splits_k(void **state)
{
    (void)state;
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    tg_problem problem = ragged_network();
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    problem.kernel = "portable:split-k=2";
    assert_contains(refusal_of(&gpu, &problem, TG_UNSUPPORTED).message, "a network does not split");
    problem.hidden_count = 0;
    problem.flags = TG_BIAS_GRADIENT;
    assert_contains(refusal_of(&gpu, &problem, TG_UNSUPPORTED).message,
                    "bias gradient does not split");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_follow_each_other_in_padded_columns),
        cmocka_unit_test(outputs_are_counted_as_pytorch_counts_them),
        cmocka_unit_test(images_stay_where_they_are_when_rows_are_sliced),
        cmocka_unit_test(the_operands_of_training_move_along_their_own_axes),
        cmocka_unit_test(no_slice_cuts_a_column_that_is_summed_or_a_networks_row),
        cmocka_unit_test(sums_of_no_rows_are_one_slice),
        cmocka_unit_test(neither_a_network_nor_a_bias_gradient_splits_k),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
