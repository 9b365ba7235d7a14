/* coopmat2 on a device that lacks its extension, through checked/tensors.glsl. This runs the
 * shader's own logic, and says nothing of a real driver's. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/scattered.h"
#include "shaders/checked_device.h"
#include "shaders/styles.h"

static vulkan_app app;
static checked_harness harness;
static bool is_wide;

/* As small as can be, so that lavapipe compiles them quickly. */
static const char f16_kernel[] = "coopmat2:tile=8x16x8,threads=16,unroll=2";
static const char any_kernel[] = "coopmat2:tile=16x16x16,threads=16,unroll=3";

/* Lets two subgroups share any matrix that one can have. */
static void pretend_workgroup_scope(tg_profile *profile)
{
    tg_matrices2 *limits = &profile->matrices2;
    profile->features |= TG_FEATURE_BIT(TG_FEATURE_WORKGROUP_MATRICES) |
                         TG_FEATURE_BIT(TG_FEATURE_TENSOR_ADDRESSING) |
                         TG_FEATURE_BIT(TG_FEATURE_BLOCK_LOADS);
    limits->max_threads = 2 * profile->subgroup_size;
    limits->rounds_f16_exactly = true;
    for (uint32_t i = 0; i < limits->granule_count; i++) {
        limits->granules[i].threads = limits->max_threads;
    }
}

static void assert_passes(const tg_problem *problem)
{
    const conformance_case which = case_of(app.device, problem);
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));

    /* On either side of the furthest that a tensor's offsets reach. */
    static const scattered_strides strides[] = {{1 << 25, 1 << 18},
                                                {1 << 26, 1 << 18},
                                                {(1 << 27) + (1 << 26), 1 << 18},
                                                {(INT64_C(1) << 32) - STRIDE_UNIT, 1 << 18},
                                                {1 << 18, INT64_C(1) << 39}};
    random_source random = {DEFAULT_SEED};
    for (size_t i = 0; i < sizeof strides / sizeof strides[0]; i++) {
        const product_subcase subcase = case_subcase_of_size(
            &which, &random, 18, 34, 59, 1 + (strides[i].batch > strides[i].line));
        assert_true(scattered_subcase_passes(&harness.guarded, &subcase, strides[i]));
    }
}

/* Between them: each input in each layout, as a tensor and gathered, and each way of writing D. */
static void each_path_passes(void **state)
{
    (void)state;
    static const struct {
        tg_type input, d, c, bias;
        tg_layout a_layout, b_layout;
        uint32_t alignment;
    } paths[] = {
        {TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_NONE, TG_ROW_MAJOR, TG_COLUMN_MAJOR, 16},
        {TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_NONE, TG_TYPE_F16, TG_COLUMN_MAJOR, TG_ROW_MAJOR, 16},
        {TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_BF16, TG_TYPE_F32, TG_ROW_MAJOR, TG_ROW_MAJOR, 0},
        {TG_TYPE_S8, TG_TYPE_S32, TG_TYPE_S32, TG_TYPE_NONE, TG_COLUMN_MAJOR, TG_COLUMN_MAJOR, 16},
    };
    for (size_t i = 0; i < (is_wide ? COUNT_OF(paths) : 1); i++) {
        const char *kernel = paths[i].input == TG_TYPE_F16 ? f16_kernel : any_kernel;
        tg_problem problem = plain_problem(kernel, paths[i].input, 0, 0, 0);
        problem.d_type = paths[i].d;
        problem.c_type = paths[i].c;
        problem.bias_type = paths[i].bias;
        problem.a_layout = paths[i].a_layout;
        problem.b_layout = paths[i].b_layout;
        problem.input_alignment = paths[i].alignment;
        assert_passes(&problem);
    }
}

static void splits_pass(void **state)
{
    (void)state;
    const tg_problem problem = plain_problem(f16_kernel, TG_TYPE_F16, 0, 0, 0);
    conformance_case which = case_of(app.device, &problem);
    which.split = ANY_SPLIT;
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));
}

static void groups_pass(void **state)
{
    (void)state;
    tg_problem problem = plain_problem(f16_kernel, TG_TYPE_F16, 0, 0, 0);
    problem.group_count = 1;
    const conformance_case which = case_of(app.device, &problem);
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));
}

/* Decoded from tensors and gathered; with sums that are scaled, and with every shortcut. */
static void weights_pass(void **state)
{
    (void)state;
    tg_problem problem =
        plain_problem("coopmat2:tile=8x8x32,threads=16,unroll=2", TG_TYPE_F16, 0, 0, 0);
    take_u4_weights(&problem);
    problem.b_scaling.depth = 64;
    problem.input_alignment = 16;
    conformance_case which = case_of(app.device, &problem);
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));

    problem.b_type = TG_TYPE_U8;
    problem.d_type = TG_TYPE_F16;
    problem.flags |= TG_ALLOW_PRESCALED_WEIGHTS | TG_ALLOW_F16_SUMS;
    which = case_of(app.device, &problem);
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));
}

static void a_long_sum_does_not_wrap(void **state)
{
    (void)state;
    const tg_problem problem = plain_problem(any_kernel, TG_TYPE_U8, 0, 0, 0);
    const conformance_case which = case_of(app.device, &problem);
    random_source random = {DEFAULT_SEED};
    product_subcase subcase = case_subcase_of_size(&which, &random, 2, 3, 40001, 1);
    subcase.data = DATA_LARGEST;
    subcase.dispatch.alpha = 1;
    subcase_finding finding;
    if (!subcase_run(&harness.guarded.base, &subcase, &finding)) {
        fail_msg("%s", finding.text);
    }
}

static void misalign_b(tg_launch *launch)
{
    launch->b.address += 2;
}

static void start_d_late(tg_launch *launch)
{
    launch->d.address += TG_VECTOR_BYTES;
}

static void an_unsound_tensor_is_caught(void **state)
{
    (void)state;
    assert_int_equal(faults_of(&harness, f16_kernel, 8, 16, 16), 0);
    harness.spoil_launch = misalign_b;
    assert_int_equal(faults_of(&harness, f16_kernel, 8, 16, 16), FAULT_MISALIGNED);
    harness.spoil_launch = start_d_late;
    assert_int_equal(faults_of(&harness, f16_kernel, 8, 16, 16), FAULT_OUT_OF_RANGE);

    static const int32_t short_strides[TG_ID_COUNT] = {[TG_ID_A_PITCH] = -8};
    checked_close(&app, &harness);
    harness = checked_open(&app, short_strides);
    pretend_workgroup_scope(&app.device->profile);
    assert_int_equal(faults_of(&harness, f16_kernel, 8, 16, 16), FAULT_BAD_TENSOR);
}

static void every_conformance_subcases_pass(void **state)
{
    (void)state;
    assert_styles_pass(&harness.guarded.base, any_kernel, INT32_MAX);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_path_passes),
                                       cmocka_unit_test(splits_pass), cmocka_unit_test(groups_pass),
                                       cmocka_unit_test(weights_pass),
                                       cmocka_unit_test(an_unsound_tensor_is_caught)};
    const struct CMUnitTest all_cases[] = {cmocka_unit_test(a_long_sum_does_not_wrap),
                                           cmocka_unit_test(every_conformance_subcases_pass)};
    const bool full = has_argument(argc, argv, "--full");
    is_wide = has_argument(argc, argv, "--wide");
    if (is_wide) {
        cmocka_set_test_filter("each_path_passes");
    }
    app_start(&app);
    app_open_extended(&app);
    require_flexible_matrices(&app);
    app_close(&app);
    harness = checked_open(&app, NULL);
    pretend_workgroup_scope(&app.device->profile);
    const int failures = full ? cmocka_run_group_tests(all_cases, NULL, NULL)
                              : cmocka_run_group_tests(tests, NULL, NULL);
    checked_close(&app, &harness);
    return app_stop(&app, failures);
}
