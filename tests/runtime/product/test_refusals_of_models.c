/* A problem or a dispatch that misuses offsets, a gate, experts, variable sizes or the batch axes
 * is refused by its field, its value and the limit. Its nearest legal neighbour is taken. */
#include "runtime/product/refusals.h"

static void only_scaled_weights_without_zeros_have_offsets(void **state)
{
    (void)state;
    call it = call_of(FEATURE_FORMATS);
    assert_bad_type(it, b_offset_type, TG_TYPE_S8);
    assert_bad_type(it, b_offset_type, 99);
    it.problem.b_scaling.scale_type = TG_TYPE_F16;
    const tg_type offsets = it.problem.b_offset_type;
    assert_refused(it, problem.b_scaling.zero_type, TG_TYPE_U8, TG_UNSUPPORTED, "b_offset_type",
                   offsets, 0);
    assert_refused(it, problem.b_scaling, (tg_scaling){0}, TG_UNSUPPORTED, "b_offset_type", offsets,
                   0);
    assert_refused(it, problem.b_type, TG_TYPE_E4M3, TG_UNSUPPORTED, "b_offset_type", offsets, 0);
    assert_refused(it, problem.b_scaling.depth, TG_SUPERBLOCK, TG_UNSUPPORTED, "b_offset_type",
                   offsets, 0);
    it = call_of(FEATURE_ZERO_POINTS);
    assert_bad_type(it, b_offset_type, TG_TYPE_F32);
}

static void weights_keep_their_layout_and_their_grain(void **state)
{
    (void)state;
    call it = call_of(FEATURE_GATED);
    it.problem.input_alignment = 0;
    enum { WIDTH = K + 32 }; /* With the high bits. */
    assert_bad_dispatch(it, b.leading_dimension, K, WIDTH);
    assert_bad_dispatch(it, b.leading_dimension, WIDTH + 16, 32);
    assert_bad_dispatch(it, b.leading_dimension, TG_REPEATED, WIDTH);
    const int64_t odd = (int64_t)it.dispatch.b_scales.address + 1;
    assert_refused(it, dispatch.b_scales.address, (uint64_t)odd, TG_INVALID_ARGUMENT,
                   "b_scales.address", odd, 2);
    it.problem.max_batch_count = it.dispatch.outer.count = 2;
    it.dispatch.outer.d_stride = MATRIX;
    assert_bad_dispatch(it, outer.b_stride, MATRIX + 16, 32);
    it = call_of(FEATURE_GATED);
    it.problem.b_type = TG_TYPE_E4M3;
    assert_refused(it, problem.b_layout, TG_ROW_MAJOR, TG_UNSUPPORTED, "b_layout", TG_ROW_MAJOR,
                   TG_COLUMN_MAJOR);
}

static void a_gate_needs_pairs_of_columns_and_a_float_d_without_c(void **state)
{
    (void)state;
    call it = call_of(FEATURE_GATED);
    assert_bad_problem(it, n, N + 1, 2);
    assert_bad_type(it, c_type, TG_TYPE_F32);
    assert_bad_dispatch(it, d.leading_dimension, N / 2 - 1, N / 2);
    it.problem.flags |= TG_VARIABLE_N;
    assert_bad_dispatch(it, n, N - 1, 2);
    it.problem.a_type = it.problem.b_type = TG_TYPE_S8;
    it.problem.b_scaling = (tg_scaling){0};
    it.problem.activation = TG_ACTIVATION_RELU;
    assert_bad_type(it, d_type, TG_TYPE_S32);
}

static void a_routed_problem_needs_experts_and_no_c(void **state)
{
    (void)state;
    call it = call_of(FEATURE_ROUTED);
    const tg_flags flags = it.problem.flags;
    assert_refused(it, problem.bias_type, TG_TYPE_NONE, TG_INVALID_ARGUMENT, "flags", flags, 0);
    assert_refused(it, problem.group_count, 0, TG_INVALID_ARGUMENT, "flags", flags, 0);
    it.problem.flags = 0;
    assert_bad_problem(it, group_count, 0, 1);
    assert_bad_problem(it, experts_per_token, TG_MAX_GROUP_COUNT + 1, TG_MAX_GROUP_COUNT);
    assert_bad_type(it, c_type, TG_TYPE_F32);
    assert_bad_type(it, expert_weight_type, TG_TYPE_E4M3);
    assert_refused(it, problem.experts_per_token, 0, TG_UNSUPPORTED, "expert_weight_type",
                   TG_TYPE_F32, 0);
    assert_refused(it, problem.max_batch_count, 2, TG_UNSUPPORTED, "max_batch_count", 2, 1);
    assert_bad_dispatch(it, outer.count, 2, 1);

    it.problem.expert_weight_type = TG_TYPE_NONE;
    it.problem.flags = TG_ROW_PER_CHOICE;
    assert_bad_problem(it, experts_per_token, 0, 1);

    it.problem.a_type = it.problem.b_type = TG_TYPE_S8;
    it.problem.b_scaling = (tg_scaling){0};
    it.problem.d_type = it.problem.bias_type = TG_TYPE_S32;
    it.problem.activation = TG_ACTIVATION_NONE;
    assert_bad_type(it, expert_weight_type, TG_TYPE_F32);
}

static void m_counts_tokens_and_their_choices_fit_31_bits(void **state)
{
    (void)state;
    call it = call_of(FEATURE_ROUTED);
    assert_bad_dispatch(it, m, M + 1, M);
    it.problem.min_m = M;
    assert_bad_dispatch(it, m, M - 1, M);
    const int64_t most = TG_MAX_SIZE / it.problem.experts_per_token;
    it.problem.max_m = TG_MAX_SIZE;
    it.problem.min_m = it.dispatch.m = most;
    assert_bad_problem(it, min_m, most + 1, most);
    assert_bad_dispatch(it, m, most + 1, most);
    assert_bad_dispatch(it, m, INT64_MAX, most);
}

static void only_variable_sizes_vary_and_only_downwards(void **state)
{
    (void)state;
    call it = call_of(FEATURE_ATTENTION);
    assert_bad_dispatch(it, n, N + 1, N);
    assert_bad_dispatch(it, k, K + 1, K);
    assert_bad_dispatch(it, n, -1, 0);
    assert_bad_dispatch(it, k, -1, 0);
    it.problem.flags = TG_VARIABLE_K;
    assert_bad_dispatch(it, n, N - 1, N);
    it.problem.flags = TG_VARIABLE_N;
    it.dispatch.k = 0;
    assert_bad_dispatch(it, k, K - 8, K);
}

static call call_with_two_axes(void)
{
    call it = call_of(FEATURE_ATTENTION);
    it.dispatch.batch_count = 4;
    it.dispatch.a.batch_stride = it.dispatch.b.batch_stride = it.dispatch.d.batch_stride = MATRIX;
    it.dispatch.outer = (tg_outer_batch){2, 4L * MATRIX, 4L * MATRIX, 0, 4L * MATRIX, 0};
    return it;
}

static void batch_axes_keep_within_the_plan_and_repeats_divide_them(void **state)
{
    (void)state;
    call it = call_with_two_axes();
    assert_bad_dispatch(it, outer.count, 3, 2);
    assert_bad_dispatch(it, outer.count, -1, 0);
    assert_bad_dispatch(it, b_repeats, 3, 4);
    assert_bad_dispatch(it, b_repeats, 8, 4);
    assert_bad_dispatch(it, b_repeats, -1, 0);
    assert_bad_dispatch(it, b_repeats, INT64_C(1) << 32, TG_MAX_SIZE);
    assert_bad_dispatch(it, b_outer_repeats, 4, 2);
    assert_bad_dispatch(it, outer.a_stride, -4, 0);
    assert_refused(it, dispatch.outer.a_stride, 1, TG_INVALID_ARGUMENT, "outer.a_stride", 4, 16);
    assert_refused(it, dispatch.outer.b_stride, INT64_MAX, TG_INVALID_ARGUMENT, "b.memory.size",
                   OPERAND_ROOM, INT64_MAX);

    /* B has only as many matrices as do not repeat. */
    it.dispatch.b_repeats = it.dispatch.b_outer_repeats = 2;
    const int64_t bytes = 2L * (MATRIX + N * K);
    it.dispatch.b.memory.size = (uint64_t)bytes;
    assert_bad_dispatch(it, b.memory.size, bytes - 1, bytes);
}

static void no_two_batches_of_d_share_a_byte_and_none_meets_an_input(void **state)
{
    (void)state;
    call it = call_with_two_axes();
    assert_bad_dispatch(it, outer.d_stride, 0, 0);
    assert_bad_dispatch(it, outer.d_stride, 3L * MATRIX, 0);
    it.dispatch.outer.d_stride = (int64_t)M * N; /* Within the gaps of the inner axis. */
    assert_bad_dispatch(it, outer.d_stride, M * N - 1, 0);

    /* A lies between the outer batches of D. */
    it = call_with_two_axes();
    const tg_span d = it.dispatch.d.memory;
    it.dispatch.outer.a_stride = it.dispatch.outer.d_stride = 8L * MATRIX;
    it.dispatch.a.memory.address = d.address + sizeof(float) * 4 * MATRIX;
    assert_refused(it, dispatch.outer.a_stride, 4L * MATRIX, TG_INVALID_ARGUMENT, "d", d.address,
                   0);

    /* C is D only if all its strides are. */
    it = call_with_two_axes();
    it.problem.c_type = TG_TYPE_F32;
    it.dispatch.beta = 1;
    it.dispatch.c = it.dispatch.d;
    it.dispatch.outer.c_stride = it.dispatch.outer.d_stride;
    assert_refused(it, dispatch.outer.c_stride, 0, TG_INVALID_ARGUMENT, "d", d.address, 0);
}

static void only_what_is_read_may_overlap_or_repeat(void **state)
{
    (void)state;
    call it = call_of(FEATURE_ATTENTION);
    it.dispatch.a.leading_dimension = it.dispatch.b.leading_dimension = 8;
    assert_bad_dispatch(it, a.leading_dimension, TG_REPEATED, 0); /* It promised alignment. */
    assert_bad_dispatch(it, a.leading_dimension, -2, TG_REPEATED);
    assert_bad_dispatch(it, d.leading_dimension, TG_REPEATED, N);
    assert_bad_dispatch(it, d.leading_dimension, N - 1, N);
    it.problem.input_alignment = 0;
    it.dispatch.a.leading_dimension = TG_REPEATED;
    const int64_t bytes = sizeof(float) * K;
    it.dispatch.a.memory.size = (uint64_t)bytes;
    assert_bad_dispatch(it, a.memory.size, bytes - 1, bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_scaled_weights_without_zeros_have_offsets),
        cmocka_unit_test(weights_keep_their_layout_and_their_grain),
        cmocka_unit_test(a_gate_needs_pairs_of_columns_and_a_float_d_without_c),
        cmocka_unit_test(a_routed_problem_needs_experts_and_no_c),
        cmocka_unit_test(m_counts_tokens_and_their_choices_fit_31_bits),
        cmocka_unit_test(only_variable_sizes_vary_and_only_downwards),
        cmocka_unit_test(batch_axes_keep_within_the_plan_and_repeats_divide_them),
        cmocka_unit_test(no_two_batches_of_d_share_a_byte_and_none_meets_an_input),
        cmocka_unit_test(only_what_is_read_may_overlap_or_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
