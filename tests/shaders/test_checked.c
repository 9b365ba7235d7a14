/* The shaders break none of the rules that lavapipe forgives, and the checks see it when they do.
 */
#include "backends/vulkan/product.h"
#include "conformance/model_problems.h"
#include "shaders/checked_device.h"
#include "shaders/styles.h"

static vulkan_app app;
static checked_harness harness;

static int close_device(void **state)
{
    checked_close(&app, &harness);
    return expect_no_messages(state);
}

static void every_style_is_sound(void **state)
{
    harness = checked_open(&app, NULL);
    assert_styles_pass(&harness.guarded.base, NULL, *(int *)*state);
}

static void assert_sound(const tg_problem *problem)
{
    const conformance_case which = case_of(app.device, problem);
    assert_true(subcases_pass(&harness.guarded.base, &which, DEFAULT_SEED));
}

/* With several blocks in a tile, and with several tiles in a block. */
static void dequantised_tiles_and_their_scales_are_sound(void **state)
{
    (void)state;
    harness = checked_open(&app, NULL);
    tg_problem weights =
        plain_problem("coopmat:tile=16x16x64,subgroups=2x2,stages=1", TG_TYPE_F16, 0, 0, 0);
    take_u4_weights(&weights);
    weights.group_count = 1;
    assert_sound(&weights);
    weights.kernel = "skinny:tile=1x8x32,thread=1x1,slices=4";
    assert_sound(&weights);
    weights.kernel =
        "skinny:tile=1x2x256,thread=1x2,slices=32"; /* Its subgroups add up their own. */
    assert_sound(&weights);

    tg_problem fp8 =
        plain_problem("portable:tile=16x16x16,thread=2x2,stages=2", TG_TYPE_E4M3, 0, 0, 0);
    scale_by_blocks(&fp8);
    assert_sound(&fp8);
}

static void slices_of_matrices_and_quantised_stages_are_sound(void **state)
{
    (void)state;
    static const int32_t as_on_nvidia[TG_ID_COUNT] = {[TG_ID_MULTIPLIES_ZEROS] = 1,
                                                      [TG_ID_EDGE_COMES_FIRST] = 1};
    harness = checked_open(&app, as_on_nvidia);
    tg_problem weights =
        plain_problem("coopmat:tile=8x16x64,subgroups=1x2,stages=2,slices=4", TG_TYPE_F16, 0, 0, 0);
    take_u4_weights(&weights);
    assert_sound(&weights);
    weights.kernel = "portable-int8:tile=8x16x64,thread=2x2,stages=1";
    weights.flags |= TG_ALLOW_QUANTISED_A;
    assert_sound(&weights);
}

/* As on Mali, with no tile fetched ahead. The checked build stands in for the instruction. */
static void dot_products_of_f16_are_right(void **state)
{
    (void)state;
    static const int32_t as_on_mali[TG_ID_COUNT] = {[TG_ID_FETCHES_AHEAD] = -1};
    static const struct {
        const char *kernel;
        tg_type a, b;
        tg_layout b_layout;
        uint32_t alignment;
    } products[] = {{"portable-dot:tile=16x16x16,thread=2x2,stages=2", TG_TYPE_F16, TG_TYPE_F16,
                     TG_ROW_MAJOR, 16},
                    {"portable-dot:tile=8x16x32,thread=2x2,stages=1", TG_TYPE_F16, TG_TYPE_U4,
                     TG_COLUMN_MAJOR, 0},
                    {"skinny-dot:tile=2x8x32,thread=2x2,slices=4", TG_TYPE_F16, TG_TYPE_F16,
                     TG_COLUMN_MAJOR, 0},
                    {"skinny-dot:tile=1x4x256,thread=1x2,slices=8", TG_TYPE_F16, TG_TYPE_U4,
                     TG_COLUMN_MAJOR, 16},
                    {"skinny-dot:tile=2x16x8,thread=2x4,slices=2", TG_TYPE_E4M3, TG_TYPE_E5M2,
                     TG_ROW_MAJOR, 16}};
    harness = checked_open(&app, as_on_mali);
    app.device->profile.features |= TG_FEATURE_BIT(TG_FEATURE_F16_DOT_PRODUCT);
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        tg_problem problem = plain_problem(products[i].kernel, products[i].a, 0, 0, 0);
        if (products[i].b == TG_TYPE_U4) {
            take_u4_weights(&problem);
        }
        problem.b_type = products[i].b;
        problem.b_layout = products[i].b_layout;
        problem.input_alignment = products[i].alignment;
        assert_sound(&problem);
    }
}

static tg_problem ragged_network(const char *kernel)
{
    tg_problem problem = typical_problem(FEATURE_NETWORKS);
    problem.kernel = kernel;
    problem.k = 9;
    problem.hidden[0].width = problem.hidden[1].width = problem.hidden[2].width = 17;
    problem.n = 3;
    return problem;
}

static const char matrix_network[] = "coopmat:tile=16x32x32,subgroups=2x2";
static const char portable_network[] = "portable:tile=8x24x4,thread=4x3";

/* With several subtiles in a tile, and several slices in a subtile. */
static void layers_windows_and_sums_of_columns_are_sound(void **state)
{
    (void)state;
    harness = checked_open(&app, NULL);
    tg_problem problem = ragged_network(matrix_network);
    assert_sound(&problem);
    problem.kernel = portable_network;
    assert_sound(&problem);

    problem = problem_resized(typical_problem(FEATURE_CONVOLUTIONS), 1, 1, 0, 1);
    problem.k = 3 * window_pixels(&problem);
    problem.flags = TG_BIAS_GRADIENT;
    problem.kernel = "coopmat:tile=32x32x8,subgroups=2x2,stages=1";
    assert_sound(&problem);

    problem = typical_problem(FEATURE_TRAINING);
    problem.d_layout = TG_COLUMN_MAJOR;
    problem.kernel = "skinny:tile=2x2x36,thread=2x2,slices=36";
    assert_sound(&problem);
}

static const char one_stage[] = "coopmat:tile=32x32x8,subgroups=2x2,stages=1";
static const char direct[] = "coopmat:tile=16x16x8,subgroups=1x1,stages=0";

enum { HAZARDS = FAULT_READ_AFTER_WRITE | FAULT_WRITE_AFTER_READ | FAULT_WRITE_AFTER_WRITE };

/* So no barrier of these kernels is idle, either. One subgroup needs its barriers too: another
 * project stored an edge's matrix and read it back lane by lane without one. */
static void every_barrier_is_missed_when_left_out(void **state)
{
    (void)state;
    static const struct {
        const char *kernel;
        int64_t k;
        uint32_t barriers;
    } products[] = {{one_stage, 24, 7},
                    {"coopmat:tile=24x24x8,subgroups=1x1,stages=2", 16, 4},
                    {"portable:tile=32x32x8,thread=4x4,stages=2", 24, 5},
                    {"skinny:tile=1x32x32,thread=1x4,slices=4", 64, 1},
                    {"skinny:tile=1x2x36,thread=1x2,slices=36", 72, 2}};
    harness = checked_open(&app, NULL);
    uint32_t seen = 0;
    for (size_t i = 0; i < sizeof products / sizeof products[0]; i++) {
        harness.report->omitted_barrier = 0;
        assert_int_equal(faults_of(&harness, products[i].kernel, 17, 17, products[i].k), 0);
        assert_int_equal(harness.report->barriers, products[i].barriers);
        for (uint32_t omitted = 1; omitted <= products[i].barriers; omitted++) {
            harness.report->omitted_barrier = omitted;
            const uint32_t faults = faults_of(&harness, products[i].kernel, 17, 17, products[i].k);
            if ((faults & HAZARDS) == 0) {
                fail_msg("%s passes without barrier %u", products[i].kernel, omitted);
            }
            seen |= faults;
        }
    }
    assert_true((seen & FAULT_READ_AFTER_WRITE) && (seen & FAULT_WRITE_AFTER_READ));
}

static void assert_barriers_are_missed(tg_problem problem)
{
    problem = problem_resized(problem, 8, 17, 8, 1);
    harness.report->omitted_barrier = 0;
    assert_int_equal(faults_of_problem(&harness, &problem), 0);
    const uint32_t barriers = harness.report->barriers;
    uint32_t missed = 0;
    for (uint32_t omitted = 1; omitted <= barriers; omitted++) {
        harness.report->omitted_barrier = omitted;
        missed += (faults_of_problem(&harness, &problem) & HAZARDS) != 0;
    }
    assert_true(barriers > 0 && missed == barriers);
}

static void layers_and_sums_of_columns_miss_their_barriers_too(void **state)
{
    (void)state;
    harness = checked_open(&app, NULL);
    assert_barriers_are_missed(ragged_network(matrix_network));
    assert_barriers_are_missed(ragged_network(portable_network));
    tg_problem summed = typical_problem(FEATURE_TRAINING);
    summed.kernel = "portable:tile=8x32x8,thread=2x4,stages=1";
    assert_barriers_are_missed(summed);
}

static void a_wrong_layout_of_shared_memory_is_caught(void **state)
{
    static const struct {
        int32_t changes[TG_ID_COUNT];
        uint32_t fault;
    } layouts[] = {
        {{[TG_ID_A_PITCH] = -1}, FAULT_MISALIGNED},
        {{[TG_ID_SUBTILE_PITCH] = -2}, FAULT_MISALIGNED},
        {{[TG_ID_SCRATCH_WORDS] = -8}, FAULT_OUT_OF_RANGE},
        {{[TG_ID_B_START] = -8}, FAULT_WRITE_AFTER_WRITE},
        {{[TG_ID_THREADS] = -8}, FAULT_READ_OF_NOTHING},
    };
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++) {
        assert_true(i == 0 || close_device(state) == 0);
        harness = checked_open(&app, layouts[i].changes);
        assert_int_equal(faults_of(&harness, one_stage, 31, 31, 16) & layouts[i].fault,
                         layouts[i].fault);
    }
}

static void misalign_a(tg_launch *launch)
{
    launch->a.address += 4;
}

static void misalign_rows_of_b(tg_launch *launch)
{
    launch->b.leading_dimension -= 2;
}

static void start_a_late(tg_launch *launch)
{
    launch->a.address += TG_VECTOR_BYTES;
}

static void start_d_early(tg_launch *launch)
{
    launch->d.address -= TG_VECTOR_BYTES;
}

static void a_wrong_matrix_in_device_memory_is_caught(void **state)
{
    (void)state;
    static const struct {
        void (*spoil)(tg_launch *launch);
        uint32_t faults;
    } launches[] = {{NULL, 0},
                    {misalign_a, FAULT_MISALIGNED},
                    {misalign_rows_of_b, FAULT_MISALIGNED},
                    {start_a_late, FAULT_OUT_OF_RANGE},
                    {start_d_early, FAULT_OUT_OF_RANGE}};
    harness = checked_open(&app, NULL);
    for (size_t i = 0; i < sizeof launches / sizeof launches[0]; i++) {
        harness.spoil_launch = launches[i].spoil;
        assert_int_equal(faults_of(&harness, direct, 16, 16, 16), launches[i].faults);
    }
}

int main(int argc, char **argv)
{
    const bool full = has_argument(argc, argv, "--full");
    int cases_a_style = full ? INT32_MAX : 2;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_barrier_is_missed_when_left_out, close_device),
        cmocka_unit_test_teardown(a_wrong_layout_of_shared_memory_is_caught, close_device),
        cmocka_unit_test_teardown(a_wrong_matrix_in_device_memory_is_caught, close_device),
        cmocka_unit_test_teardown(dequantised_tiles_and_their_scales_are_sound, close_device),
        cmocka_unit_test_teardown(slices_of_matrices_and_quantised_stages_are_sound, close_device),
        cmocka_unit_test_teardown(dot_products_of_f16_are_right, close_device),
    };
    const struct CMUnitTest wide_tests[] = {
        cmocka_unit_test_teardown(layers_windows_and_sums_of_columns_are_sound, close_device),
        cmocka_unit_test_teardown(layers_and_sums_of_columns_miss_their_barriers_too, close_device),
        cmocka_unit_test_prestate_setup_teardown(every_style_is_sound, NULL, close_device,
                                                 &cases_a_style)};
    app_start(&app);
    return app_stop(&app, full || has_argument(argc, argv, "--wide")
                              ? cmocka_run_group_tests(wide_tests, NULL, NULL)
                              : cmocka_run_group_tests(tests, NULL, NULL));
}
