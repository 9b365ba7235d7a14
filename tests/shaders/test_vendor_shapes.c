/* coopmat with the GPUs' matrix shapes, which flexible dimensions let lavapipe run. Its compiler's
 * time grows with the matrices in a subgroup, so these have few. */
#include "backends/vulkan/product.h"
#include "shaders/checked_device.h"
#include "shaders/styles.h"

static vulkan_app app;

#define SHAPE(matrix, tile, subgroups, stages)                                                     \
    "coopmat:matrix=" #matrix ",tile=" #tile ",subgroups=" #subgroups ",stages=" #stages

static const char xe2[] = SHAPE(8x16x16, 8x32x16, 1x1, 2);
static const char adreno[] = SHAPE(64x64x16, 64x64x16, 1x1, 1);

/* D leaves as matrices if it and the bias have 32 bits. That costs lavapipe a copy of the epilogue
 * for each element, so only small shapes do it. */
static const struct vendor_shape {
    const char *kernel;
    tg_type input, d, bias;
    const char *layouts;
} shapes[] = {
    /* Intel Arc A */
    {SHAPE(8x8x32, 16x16x32, 2x2, 2), TG_TYPE_S8, TG_TYPE_S32, TG_TYPE_S32, "tn"},
    {SHAPE(8x8x16, 16x16x32, 2x2, 1), TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_NONE, "tt"},
    /* Intel Xe2 */
    {xe2, TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_NONE, "nn"},
    {SHAPE(8x16x32, 16x32x32, 2x2, 2), TG_TYPE_U8, TG_TYPE_F16, TG_TYPE_F32, "nt"},
    /* AMD, and NVIDIA's first */
    {SHAPE(16x16x16, 64x64x16, 2x2, 2), TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_NONE, "nt"},
    {SHAPE(16x16x16, 32x32x16, 2x2, 2), TG_TYPE_U8, TG_TYPE_S32, TG_TYPE_S32, "tt"},
    /* NVIDIA */
    {SHAPE(16x8x16, 32x8x32, 2x1, 1), TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_F32, "tn"},
    {SHAPE(16x16x32, 32x32x32, 2x2, 2), TG_TYPE_S8, TG_TYPE_BF16, TG_TYPE_F16, "nn"},
    /* Mali, and Adreno */
    {SHAPE(16x32x32, 32x32x32, 2x1, 2), TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_NONE, "nn"},
    {adreno, TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_F16, "nn"},
};
enum { SHAPE_COUNT = sizeof shapes / sizeof shapes[0] };

static void assert_shapes_pass(device_harness *harness, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tg_problem problem = plain_problem(shapes[i].kernel, shapes[i].input, 0, 0, 0);
        problem.a_layout = shapes[i].layouts[0] == 'n' ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
        problem.b_layout = shapes[i].layouts[1] == 'n' ? TG_ROW_MAJOR : TG_COLUMN_MAJOR;
        problem.d_type = shapes[i].d;
        problem.bias_type = shapes[i].bias;
        const conformance_case which = case_of(app.device, &problem);
        assert_true(subcases_pass(harness, &which, DEFAULT_SEED + i));
    }
}

static void each_shape_passes(void **state)
{
    (void)state;
    guarded_harness harness = guarded_harness_create(&app);
    assert_shapes_pass(&harness.base, SHAPE_COUNT);
    guarded_harness_destroy(&harness);
}

/* A's scales lie down the columns of a matrix and B's along its rows, which differ here. */
static void scales_reach_their_own_rows_and_columns(void **state)
{
    (void)state;
    guarded_harness harness = guarded_harness_create(&app);
    tg_problem problem = plain_problem(SHAPE(16x8x32, 32x16x32, 2x2, 2), TG_TYPE_S8, 0, 0, 0);
    scale_by_blocks(&problem);
    problem.b_scaling.lines = 1;
    const conformance_case which = case_of(app.device, &problem);
    assert_true(subcases_pass(&harness.base, &which, DEFAULT_SEED));
    guarded_harness_destroy(&harness);
}

/* An Adreno driver mixed up strides and lanes within one 64x64x16 matrix. */
static void each_result_comes_from_its_own_row_and_column(void **state)
{
    (void)state;
    assert_positions_kept(&app, adreno, TG_TYPE_F16);
}

/* On Xe3, loads from any offset in shared memory gave the first matrix. */
static void neighbouring_matrices_are_told_apart(void **state)
{
    (void)state;
    enum { M = 8, N = 32, K = 16 };
    const tg_problem problem = plain_problem(xe2, TG_TYPE_F16, M, N, K);
    tg_plan *plan = plan_of(&app, &problem);
    host_product product = product_create(&app, &problem, plan, 0);
    for (int i = 0; i < K * N; i++) {
        product_set(&product, TG_OPERAND_A, i % (M * K), 1);
        product_set(&product, TG_OPERAND_B, i, i % N < N / 2 ? 1 : 2);
    }
    product_run(&product, plan);
    for (int i = 0; i < M * N; i++) {
        assert_true(product_result(&product, i) == (i % N < N / 2 ? 16 : 32));
    }
    product_destroy(&product);
    tg_plan_destroy(plan);
    assert_repeats(&app, xe2);
}

static void each_shape_is_aligned_and_free_of_hazards(void **state)
{
    app_close(&app);
    checked_harness harness = checked_open(&app, NULL);
    assert_shapes_pass(&harness.guarded.base, *(size_t *)*state);
    checked_close(&app, &harness);
}

int main(int argc, char **argv)
{
    /* The first shape has rows of 8 bytes, for which the rule of alignment differs. */
    size_t checked_shapes = has_argument(argc, argv, "--full") ? SHAPE_COUNT : 1;
    const struct CMUnitTest tests[] = {
        validated_test(scales_reach_their_own_rows_and_columns),
        validated_test(each_result_comes_from_its_own_row_and_column),
        validated_test(neighbouring_matrices_are_told_apart),
        cmocka_unit_test_prestate(each_shape_is_aligned_and_free_of_hazards, &checked_shapes),
    };
    const struct CMUnitTest wide_tests[] = {validated_test(each_shape_passes)};
    app_start(&app);
    app_open_extended(&app);
    require_flexible_matrices(&app);
    return app_stop(&app, has_argument(argc, argv, "--wide")
                              ? cmocka_run_group_tests(wide_tests, NULL, NULL)
                              : cmocka_run_group_tests(tests, NULL, NULL));
}
