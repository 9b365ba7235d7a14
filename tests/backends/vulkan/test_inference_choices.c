/* What the planner picks on Vulkan for weights, fp8, groups and batch invariance. */
#include "backends/vulkan/chosen_program.h"
#include "base/arithmetic.h"
#include "base/types.h"
#include "conformance/layers.h"
#include "support/lowered.h"
#include "support/testing.h"

static tg_problem layer_of(int64_t m, tg_type a_type, tg_type b_type)
{
    tg_problem problem = problem_of_shape(m, 4096, 4096);
    problem.a_type = a_type;
    problem.b_type = b_type;
    problem.b_layout = TG_COLUMN_MAJOR;
    if (tg_has_weights(LOWERED(&problem))) {
        problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, 32};
    }
    return problem;
}

static void assert_module(const tg_profile *profile, tg_problem problem, const char *name)
{
    assert_string_equal(chosen_program(profile, problem).module->name, name);
}

static void weights_stream_in_vectors_for_one_row_and_get_matrices_for_many(void **state)
{
    (void)state;
    static const char *const names[] = {"nvidia-hopper", "nvk-turing", "radv-rdna3", "radv-rdna4",
                                        "intel-xe2"};
    for (size_t i = 0; i < 2 * TG_COUNT_OF(names); i++) {
        const tg_profile gpu = profile_named(names[i / 2]);
        const tg_type type = i % 2 ? TG_TYPE_S8 : TG_TYPE_U4;
        const tg_program decoding = chosen_program(&gpu, layer_of(1, TG_TYPE_F16, type));
        assert_string_equal(decoding.module->name, "skinny_f16_dequantising");
        assert_int_equal(decoding.constants[TG_ID_B_RUN], tg_weights_per_vector(type));
        assert_module(&gpu, layer_of(4096, TG_TYPE_F16, type), "coopmat_f16_dequantising");
    }
}

static void fp8_is_dequantised_unless_the_device_sums_it_in_full(void **state)
{
    (void)state;
    enum { RTX_4090 = 0x2684 };
    const tg_problem e4m3 = layer_of(4096, TG_TYPE_E4M3, TG_TYPE_E4M3);
    const tg_profile rdna4 = profile_named("radv-rdna4");
    assert_module(&rdna4, e4m3, "coopmat_e4m3");
    assert_module(&rdna4, layer_of(4096, TG_TYPE_E5M2, TG_TYPE_E5M2), "coopmat_e5m2");
    assert_module(&rdna4, layer_of(4096, TG_TYPE_E5M2, TG_TYPE_E4M3), "coopmat_f16_dequantising");
    for (tg_feature feature = TG_FEATURE_FP8; feature <= TG_FEATURE_FP8_MATRICES; feature++) {
        tg_profile lesser = rdna4;
        lesser.features &= ~TG_FEATURE_BIT(feature);
        assert_module(&lesser, e4m3, "coopmat_f16_dequantising");
    }
    tg_profile geforce = profile_named("nvidia-blackwell");
    assert_module(&geforce, e4m3, "coopmat_e4m3");
    geforce.device_id = RTX_4090;
    assert_module(&geforce, e4m3, "coopmat_f16_dequantising");
    geforce.matrix_count = 0;
    assert_module(&geforce, e4m3, "portable_f16_dequantising");
}

static void tiles_follow_the_rows_of_a_group(void **state)
{
    (void)state;
    tg_profile profile;
    for (int index = 0; builtin_vulkan_profile(index, &profile); index++) {
        tg_problem problem = layer_of(128, TG_TYPE_F16, TG_TYPE_U4);
        assert_true(chosen_program(&profile, problem).constants[TG_ID_TILE_M] >= 16);
        problem.group_count = 128;
        const tg_program program = chosen_program(&profile, problem);
        assert_contains(program.module->name, "skinny_");
        assert_true(program.constants[TG_ID_TILE_M] <= 2);
    }
}

/* Of every interval, which must all agree. */
static uint32_t summation_of(const tg_profile *profile, const tg_problem *problem)
{
    tg_schedule *schedule = schedule_for(profile, problem);
    const uint32_t summation = schedule->intervals[0].kernel->summation;
    for (uint32_t i = 0; i < schedule->interval_count; i++) {
        assert_int_equal(schedule->intervals[i].kernel->summation, summation);
        assert_int_equal(schedule->intervals[i].kernel->split_k, 1);
    }
    tg_schedule_destroy(schedule);
    return summation;
}

static void one_summation_serves_every_m_batch_alignment_and_grouping(void **state)
{
    (void)state;
    random_source random = {11};
    int by_matrices = 0;
    for (int trial = 0; trial < 1200; trial++) {
        tg_profile profile;
        if (trial >= 600 || !builtin_vulkan_profile(trial / 32, &profile)) {
            profile = random_capabilities(&random);
        }
        tg_problem problem = random_problem_of_any_kind(&random);
        problem.flags = TG_BATCH_INVARIANT;
        const uint32_t summation = summation_of(&profile, &problem);
        assert_int_not_equal(summation, 0);
        by_matrices += summation >= TG_SUMS_BY_MATRICES;

        const tg_problem other = random_inference_problem(&random);
        problem.min_m = has_images(&problem) ? 0 : other.min_m;
        problem.max_m = other.max_m / rows_of_image(&problem) * rows_of_image(&problem);
        problem.max_batch_count = has_hidden_layers(&problem) ? 1 : other.max_batch_count;
        problem.input_alignment = other.input_alignment;
        problem.workspace_limit = other.workspace_limit;
        problem.group_count =
            problem.a_layout == TG_ROW_MAJOR && !has_images(&problem) ? other.group_count : 0;
        assert_int_equal(summation_of(&profile, &problem), summation);
    }
    assert_true(by_matrices > 100);
}

static void short_tiles_are_on_offer_under_batch_invariance(void **state)
{
    (void)state;
    static const tg_type types[][2] = {{TG_TYPE_F16, TG_TYPE_F16},
                                       {TG_TYPE_F32, TG_TYPE_F32},
                                       {TG_TYPE_BF16, TG_TYPE_U4},
                                       {TG_TYPE_S8, TG_TYPE_S8},
                                       {TG_TYPE_E4M3, TG_TYPE_E4M3}};
    tg_profile profile;
    for (int index = 0; builtin_vulkan_profile(index, &profile); index++) {
        for (size_t i = 0; i < TG_COUNT_OF(types); i++) {
            tg_problem problem = layer_of(1, types[i][0], types[i][1]);
            problem.flags = TG_BATCH_INVARIANT;
            tg_schedule *schedule = schedule_for(&profile, &problem);
            uint32_t shortest = UINT32_MAX;
            for (size_t j = 0; j < schedule->survey.count; j++) {
                shortest = TG_MIN(shortest, schedule->survey.kernels[j].values[TG_TILE_M]);
            }
            assert_true(shortest <=
                        (schedule->survey.model.summation == TG_SUMS_IN_ORDER ? 1 : 16));
            tg_schedule_destroy(schedule);
        }
    }
}

static void what_cannot_run_says_why(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"coopmat:stages=0", "must be staged"},
        {"coopmat:tile=64x64x16", "must be a multiple of 32"},
        {"portable:tile=64x64x96,stages=1", "must divide a block of 64"},
        {"skinny:tile=1x32x4,slices=1", "must be a multiple of 8"},
        {"portable-int8", "needs the shortcut quantised-a"},
    };
    tg_profile gpu = profile_named("nvidia-hopper");
    tg_problem problem = layer_of(1, TG_TYPE_F16, TG_TYPE_S4);
    problem.b_scaling.depth = 64;
    for (size_t i = 0; i < TG_COUNT_OF(refusals); i++) {
        problem.kernel = refusals[i][0];
        const tg_error error = refusal_of(&gpu, &problem, TG_UNSUPPORTED);
        assert_contains(error.message, refusals[i][1]);
    }
    problem.kernel = NULL;
    gpu.features &= ~TG_FEATURE_BIT(TG_FEATURE_STORAGE_8);
    const tg_error error = refusal_of(&gpu, &problem, TG_UNSUPPORTED);
    assert_contains(error.message, "storageBuffer8BitAccess");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_stream_in_vectors_for_one_row_and_get_matrices_for_many),
        cmocka_unit_test(fp8_is_dequantised_unless_the_device_sums_it_in_full),
        cmocka_unit_test(tiles_follow_the_rows_of_a_group),
        cmocka_unit_test(one_summation_serves_every_m_batch_alignment_and_grouping),
        cmocka_unit_test(short_tiles_are_on_offer_under_batch_invariance),
        cmocka_unit_test(what_cannot_run_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
