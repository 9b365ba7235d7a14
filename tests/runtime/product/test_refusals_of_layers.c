/* A network, a convolution or an epilogue of training that passes a limit is refused by its field,
 * its value and the limit. Its nearest legal neighbour is taken. */
#include "runtime/product/refusals.h"

#include <math.h>

#define assert_past_limit(it, member, value, limit)                                                \
    assert_refused(it, problem.member, value, TG_UNSUPPORTED, #member, value, limit)

/* The error names one of two parts that do not go together, and says what both are. */
#define assert_excluded(it, member, changed, field, one, other_part)                               \
    do {                                                                                           \
        assert_refused(it, problem.member, changed, TG_UNSUPPORTED, field, 0, 0);                  \
        call both = (it);                                                                          \
        both.problem.member = (changed);                                                           \
        assert_contains(verdict_on(&both).message,                                                 \
                        "asks for " one ", which a product with " other_part);                     \
    } while (0)

/* ---- Networks ------------------------------------------------------------------------------ */

static void a_network_has_up_to_8_layers_of_1_to_128(void **state)
{
    (void)state;
    call it = call_of(FEATURE_NETWORKS);
    it.dispatch.n = it.dispatch.k = 0;
    it.problem.n = it.problem.k = TG_MAX_LAYER_WIDTH;
    it.problem.hidden_count = TG_MAX_LAYERS - 1;
    for (uint32_t layer = 0; layer < it.problem.hidden_count; layer++) {
        it.problem.hidden[layer].width = layer % 2 ? 1 : TG_MAX_LAYER_WIDTH;
    }
    assert_past_limit(it, hidden_count, TG_MAX_LAYERS, TG_MAX_LAYERS - 1);
    assert_past_limit(it, hidden_count, UINT32_MAX, TG_MAX_LAYERS - 1);
    assert_past_limit(it, k, 129, 128);
    assert_past_limit(it, n, 129, 128);
    assert_past_limit(it, hidden[6].width, 129, 128);
    assert_bad_problem(it, k, 0, 1);
    assert_bad_problem(it, n, 0, 1);
    assert_bad_problem(it, hidden[1].width, 0, 1);
    assert_bad_problem(it, hidden[6].activation, TG_ACTIVATION_COUNT, TG_ACTIVATION_COUNT - 1);
}

static void a_network_has_one_16_bit_type_and_its_own_layouts(void **state)
{
    (void)state;
    call it = call_of(FEATURE_NETWORKS);
    assert_bad_type(it, a_type, TG_TYPE_F32);
    assert_bad_type(it, b_type, TG_TYPE_BF16);
    assert_bad_type(it, b_type, TG_TYPE_S4);
    assert_past_limit(it, a_layout, TG_COLUMN_MAJOR, TG_ROW_MAJOR);
    assert_past_limit(it, b_layout, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
    it.problem.flags = TG_ALLOW_F16_SUMS;
    assert_int_equal(tg_problem_shortcuts(&it.problem), 0);
}

static void a_slope_goes_with_any_layer_that_leaks(void **state)
{
    (void)state;
    call it = call_of(FEATURE_NETWORKS);
    assert_refused(it, problem.slope, 0.5F, TG_INVALID_ARGUMENT, "slope", 0, 0);
    it.problem.hidden[2].activation = TG_ACTIVATION_LEAKY_RELU;
    it.problem.slope = 0.5F;
    assert_refused(it, problem.slope, INFINITY, TG_INVALID_ARGUMENT, "slope", 0, 0);
    assert_refused(it, problem.hidden_count, 2, TG_INVALID_ARGUMENT, "slope", 0, 0);
}

static void a_network_takes_groups_and_nothing_else(void **state)
{
    (void)state;
    call it = call_of(FEATURE_NETWORKS);
    const tg_convolution one_pixel = {{1, 1}, .window = {1, 1}};
    assert_excluded(it, convolution, one_pixel, "convolution", "a convolution", "hidden layers");
    assert_excluded(it, max_batch_count, 2, "max_batch_count", "several batches", "hidden layers");
    it.problem.group_count = 2;
    assert_excluded(it, experts_per_token, 1, "experts_per_token", "routed experts", "hidden");
    assert_excluded(it, flags, TG_GATED, "flags", "a gate", "hidden layers");
    assert_excluded(it, flags, TG_BIAS_PER_ROW, "flags", "a bias for each row", "hidden layers");
    assert_excluded(it, flags, TG_BIAS_GRADIENT, "flags", "a bias gradient", "hidden layers");
    assert_excluded(it, flags, TG_VARIABLE_N, "flags", "a variable N", "hidden layers");
    assert_excluded(it, flags, TG_VARIABLE_K, "flags", "a variable K", "hidden layers");
    assert_excluded(it, c_type, TG_TYPE_F32, "c_type", "a C", "hidden layers");
    assert_excluded(it, d_layout, TG_COLUMN_MAJOR, "d_layout", "a column-major D", "hidden layers");
    assert_excluded(it, pre_activation_type, TG_TYPE_F16, "pre_activation_type", "a pre-activation",
                    "hidden layers");
}

static void a_networks_dispatch_has_no_alpha_and_all_its_layers(void **state)
{
    (void)state;
    enum { WEIGHTS = (32 + 64 + 64 + 4) * 64, BIASES = 3 * 64 + 4 };
    call it = call_of(FEATURE_NETWORKS);
    it.problem.input_alignment = 0;
    assert_refused(it, dispatch.alpha, 2, TG_INVALID_ARGUMENT, "alpha", 0, 1);
    assert_refused(it, dispatch.alpha, 0, TG_INVALID_ARGUMENT, "alpha", 0, 1);
    it.dispatch.a.memory.address += 2;
    const uint64_t odd = it.dispatch.b.memory.address + 8;
    assert_bad_dispatch(it, b.memory.address, odd, 16);

    it.problem.group_count = 2;
    it.problem.flags = TG_BIAS_PER_GROUP;
    assert_bad_dispatch(it, b.batch_stride, WEIGHTS + 4, 8);
    it.dispatch.b.memory.size = 4L * WEIGHTS;
    it.dispatch.bias.size = 8L * BIASES;
    assert_bad_dispatch(it, b.memory.size, 4L * WEIGHTS - 1, 4L * WEIGHTS);
    assert_bad_dispatch(it, bias.size, 8L * BIASES - 1, 8L * BIASES);
}

/* ---- Convolutions -------------------------------------------------------------------------- */

static void each_side_of_a_convolution_has_its_limits(void **state)
{
    (void)state;
    call it = call_of(FEATURE_CONVOLUTIONS);
    it.problem.convolution =
        (tg_convolution){{32, 32767}, {32, 1}, {32, 32}, {16367, 0}, {1, 32767}};
    it.problem.max_m = TG_MAX_SIZE;
    it.dispatch.m = 0;
    assert_bad_problem(it, convolution.window[0], 33, 32);
    assert_bad_problem(it, convolution.window[0], 0, 1);
    assert_bad_problem(it, convolution.window[1], 0, 1);
    assert_bad_problem(it, convolution.image[0], 0, 1);
    assert_bad_problem(it, convolution.image[1], 32768, 32767);
    assert_bad_problem(it, convolution.stride[1], 33, 32);
    assert_bad_problem(it, convolution.dilation[1], 32768, 32767);
    assert_bad_problem(it, convolution.padding[0], 16368, 16367);
    assert_bad_problem(it, convolution.padding[1], UINT32_MAX, 0);
}

static void the_window_must_fit_the_padded_image(void **state)
{
    (void)state;
    call it = call_of(FEATURE_CONVOLUTIONS);
    it.problem.convolution.dilation[1] = 4; /* It reaches over the 7 pixels and their padding. */
    assert_taken(it);
    it.problem.convolution.dilation[1] = 5;
    const tg_error error = verdict_on(&it);
    assert_int_equal(error.status, TG_INVALID_ARGUMENT);
    assert_string_equal(error.field, "convolution");
    assert_contains(error.message, "11 pixels wide, but the padded image only 9");
}

static void a_convolution_has_one_float_type_and_whole_channels(void **state)
{
    (void)state;
    call it = call_of(FEATURE_CONVOLUTIONS);
    assert_bad_type(it, b_type, TG_TYPE_BF16);
    assert_bad_type(it, b_type, TG_TYPE_U4);
    assert_past_limit(it, a_layout, TG_COLUMN_MAJOR, TG_ROW_MAJOR);
    assert_bad_problem(it, k, 577, 9);
    assert_bad_problem(it, k, 0, 9);
    assert_excluded(it, group_count, 1, "group_count", "groups", "a convolution");
    assert_excluded(it, flags, TG_VARIABLE_K, "flags", "a variable K", "a convolution");
    it.problem.a_type = it.problem.b_type = TG_TYPE_S8;
    assert_string_equal(verdict_on(&it).field, "a_type");
}

static void m_counts_whole_images_whose_pixels_fit_31_bits(void **state)
{
    (void)state;
    enum { PIXELS = 49 };
    call it = call_of(FEATURE_CONVOLUTIONS);
    assert_bad_dispatch(it, m, PIXELS + 1, PIXELS);
    it.dispatch.m = 0;
    assert_bad_problem(it, max_m, PIXELS - 1, PIXELS);
    it.problem.min_m = PIXELS + 1;
    it.dispatch.m = 2L * PIXELS;
    assert_bad_problem(it, max_m, 2L * PIXELS - 1, PIXELS);
    assert_bad_dispatch(it, m, PIXELS, 2L * PIXELS);

    it.problem.convolution.stride[0] = it.problem.convolution.stride[1] = 2; /* 16 of output. */
    const int64_t most = 16L * (TG_MAX_SIZE / PIXELS);
    it.problem.max_m = TG_MAX_SIZE;
    it.problem.min_m = it.dispatch.m = most;
    assert_bad_problem(it, min_m, most + 1, most);
    assert_bad_dispatch(it, m, most + 16, most);

    /* The last pixel ends with its channels. */
    it.problem.min_m = it.dispatch.m = 32;
    it.dispatch.a.leading_dimension = 80;
    const int64_t bytes = 2L * ((2 * PIXELS - 1) * 80 + 64);
    it.dispatch.a.memory.size = (uint64_t)bytes;
    assert_bad_dispatch(it, a.memory.size, bytes - 1, bytes);
}

/* ---- Training ------------------------------------------------------------------------------ */

static void the_epilogues_of_training_need_their_operands(void **state)
{
    (void)state;
    call it = call_of(FEATURE_TRAINING);
    assert_bad_type(it, pre_activation_type, TG_TYPE_NONE);
    assert_bad_type(it, pre_activation_type, TG_TYPE_S32);
    assert_bad_problem(it, d_layout, 2, TG_COLUMN_MAJOR);
    it.problem.flags = 0;
    assert_bad_type(it, pre_activation_type, TG_TYPE_E4M3);
    assert_refused(it, problem.flags, TG_BIAS_PER_ROW, TG_INVALID_ARGUMENT, "flags",
                   TG_BIAS_PER_ROW, 0);
}

static void training_goes_with_no_gate_no_experts_and_no_s32(void **state)
{
    (void)state;
    for (case_feature feature = FEATURE_GATED; feature <= FEATURE_ROUTED; feature++) {
        call it = call_of(feature);
        it.problem.bias_type = TG_TYPE_F32;
        const tg_flags own = it.problem.flags = feature == FEATURE_GATED ? TG_GATED : 0;
        assert_excluded(it, flags, own | TG_BIAS_PER_ROW, "flags", "a bias for each row", "");
        assert_excluded(it, flags, own | TG_BIAS_GRADIENT, "flags", "a bias gradient", "");
        assert_excluded(it, d_layout, TG_COLUMN_MAJOR, "d_layout", "a column-major D", "");
        assert_excluded(it, pre_activation_type, TG_TYPE_F32, "pre_activation_type",
                        "a pre-activation", "");
    }
    call it = call_of(FEATURE_TRAINING);
    assert_refused(it, problem.group_count, 1, TG_UNSUPPORTED, "flags", 0, 0);
    it.problem.a_type = it.problem.b_type = TG_TYPE_S8;
    it.problem.activation = TG_ACTIVATION_RELU;
    assert_excluded(it, d_type, TG_TYPE_S32, "d_type", "an s32 D", "a pre-activation");
    it.problem.pre_activation_type = TG_TYPE_NONE;
    it.problem.flags = TG_BIAS_GRADIENT;
    assert_excluded(it, d_type, TG_TYPE_S32, "d_type", "an s32 D", "a bias gradient");
    it.problem.group_count = 2;
    it.problem.bias_type = TG_TYPE_F32;
    it.problem.flags = TG_BIAS_PER_ROW;
    assert_excluded(it, flags, TG_BIAS_PER_ROW | TG_BIAS_PER_GROUP, "flags", "a bias for each row",
                    "a bias for each group");
}

static void only_a_pre_activation_that_is_read_may_be_d_or_overlap_itself(void **state)
{
    (void)state;
    call it = call_of(FEATURE_TRAINING);
    const tg_span d = it.dispatch.d.memory;
    it.dispatch.pre_activation.memory = d;
    assert_refused(it, problem.flags, 0, TG_INVALID_ARGUMENT, "d", d.address, 0);
    assert_refused(it, problem.pre_activation_type, TG_TYPE_F32, TG_INVALID_ARGUMENT, "d",
                   d.address, 0);
    assert_refused(it, dispatch.pre_activation.leading_dimension, N + 1, TG_INVALID_ARGUMENT, "d",
                   d.address, 0);

    it = call_of(FEATURE_TRAINING);
    it.dispatch.pre_activation.leading_dimension = N - 1;
    assert_refused(it, problem.flags, 0, TG_INVALID_ARGUMENT, "pre_activation.leading_dimension",
                   N - 1, N);

    it = call_of(FEATURE_TRAINING);
    it.problem.flags = 0;
    const tg_span z = it.dispatch.pre_activation.memory;
    assert_refused(it, dispatch.a.memory, z, TG_INVALID_ARGUMENT, "pre_activation", z.address, 0);
    it.problem.max_batch_count = 4;
    it.dispatch.batch_count = 2;
    it.dispatch.d.batch_stride = it.dispatch.pre_activation.batch_stride = MATRIX;
    it.dispatch.outer = (tg_outer_batch){2, 0, 0, 0, 2L * MATRIX, 2L * MATRIX};
    assert_bad_dispatch(it, pre_activation.batch_stride, 0, 0);
    assert_bad_dispatch(it, outer.pre_activation_stride, MATRIX, 0);
}

static void the_bias_gradient_is_written_even_with_no_rows(void **state)
{
    (void)state;
    call it = call_of(FEATURE_TRAINING);
    const tg_span sums = it.dispatch.bias_gradient;
    assert_refused(it, dispatch.b.memory, sums, TG_INVALID_ARGUMENT, "bias_gradient", sums.address,
                   0);
    it.problem.max_batch_count = 6;
    it.dispatch = (tg_dispatch)TG_DISPATCH_INIT;
    it.dispatch.batch_count = 3;
    it.dispatch.outer.count = 2;
    const int64_t bytes = sizeof(float) * N * 6;
    it.dispatch.bias_gradient = (tg_span){sums.address, (uint64_t)bytes};
    assert_bad_dispatch(it, bias_gradient.size, bytes - 1, bytes);
    assert_bad_dispatch(it, bias_gradient.address, sums.address + 2, 4);
}

static void columns_of_d_and_a_bias_for_each_row_are_m_long(void **state)
{
    (void)state;
    call it = call_of(FEATURE_TRAINING);
    it.problem.d_layout = TG_COLUMN_MAJOR;
    it.problem.bias_type = TG_TYPE_F16;
    it.problem.flags = TG_BIAS_PER_ROW;
    it.dispatch.d.leading_dimension = it.dispatch.pre_activation.leading_dimension = M;
    it.dispatch.bias.size = 2L * M;
    assert_bad_dispatch(it, d.leading_dimension, M - 1, M);
    assert_bad_dispatch(it, pre_activation.leading_dimension, M - 1, M);
    assert_bad_dispatch(it, bias.size, 2L * M - 1, 2L * M);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_has_up_to_8_layers_of_1_to_128),
        cmocka_unit_test(a_network_has_one_16_bit_type_and_its_own_layouts),
        cmocka_unit_test(a_slope_goes_with_any_layer_that_leaks),
        cmocka_unit_test(a_network_takes_groups_and_nothing_else),
        cmocka_unit_test(a_networks_dispatch_has_no_alpha_and_all_its_layers),
        cmocka_unit_test(each_side_of_a_convolution_has_its_limits),
        cmocka_unit_test(the_window_must_fit_the_padded_image),
        cmocka_unit_test(a_convolution_has_one_float_type_and_whole_channels),
        cmocka_unit_test(m_counts_whole_images_whose_pixels_fit_31_bits),
        cmocka_unit_test(the_epilogues_of_training_need_their_operands),
        cmocka_unit_test(training_goes_with_no_gate_no_experts_and_no_s32),
        cmocka_unit_test(only_a_pre_activation_that_is_read_may_be_d_or_overlap_itself),
        cmocka_unit_test(the_bias_gradient_is_written_even_with_no_rows),
        cmocka_unit_test(columns_of_d_and_a_bias_for_each_row_are_m_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
