/* The planner's choices and refusals, on invented devices. */
#include "backends/vulkan/chosen_program.h"
#include "base/arithmetic.h"
#include "conformance/layers.h"
#include "support/testing.h"

static const char *family_for(const tg_profile *profile, const tg_problem *problem)
{
    tg_schedule *schedule = schedule_for(profile, problem);
    const char *family = schedule->intervals[0].kernel->solver->family;
    tg_schedule_destroy(schedule);
    return family;
}

static void intervals_cover_the_range_within_the_workspace_limit(void **state)
{
    (void)state;
    random_source random = {4};
    int splits = 0;
    for (int trial = 0; trial < 3000; trial++) {
        const tg_profile profile = random_capabilities(&random);
        const tg_problem problem = random_problem_of_any_kind(&random);
        tg_schedule *schedule = schedule_for(&profile, &problem);
        uint32_t index = 0;
        /* Pixels that are not whole vectors are never aligned. */
        const bool has_odd_pixels =
            has_images(&problem) &&
            channel_count(&problem) * tg_type_bits(problem.a_type) % 128 != 0;
        const int kinds = problem.input_alignment == 16 && !has_odd_pixels ? 1 : 2;
        for (int kind = has_odd_pixels; kind < kinds; kind++) {
            for (int64_t m = problem.min_m; m <= problem.max_m; index++) {
                const tg_interval *interval = &schedule->intervals[index];
                assert_int_equal(interval->kernel->aligned, kind == 0);
                assert_int_equal(interval->min_m, m);
                assert_true(interval->max_m >= m && interval->max_m <= problem.max_m);
                assert_int_equal(tg_schedule_find(schedule, m, kind == 0), index);
                assert_int_equal(tg_schedule_find(schedule, interval->max_m, kind == 0), index);
                assert_false(interval->kernel->solver->by_name_only);
                m = interval->max_m + 1;
                splits += interval->kernel->split_k > 1;
            }
        }
        assert_int_equal(index, schedule->interval_count);
        assert_true(problem.flags & TG_BIAS_GRADIENT ||
                    tg_schedule_workspace(schedule, 0, TG_MAX_SIZE, problem.max_batch_count) <=
                        problem.workspace_limit);
        tg_schedule_destroy(schedule);
    }
    assert_true(splits > 100);
}

static void the_same_question_gets_the_same_explanation(void **state)
{
    (void)state;
    random_source random = {5};
    for (int trial = 0; trial < 100; trial++) {
        const tg_profile profile = random_profile(&random);
        const tg_problem problem = random_problem_of_any_kind(&random);
        char *texts[2];
        for (int i = 0; i < 2; i++) {
            tg_schedule *schedule = schedule_for(&profile, &problem);
            assert_int_equal(tg_schedule_explain(schedule, &texts[i], NULL), TG_OK);
            tg_schedule_destroy(schedule);
        }
        assert_string_equal(texts[0], texts[1]);
        tg_free(texts[0]);
        tg_free(texts[1]);
    }
}

static void each_family_gets_the_work_it_is_for(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(32, 16, 16, 16);
    tg_problem problem = problem_of_shape(4096, 4096, 4096);
    assert_string_equal(family_for(&gpu, &problem), "coopmat");
    problem = problem_of_shape(4095, 4093, 4091);
    assert_string_equal(family_for(&gpu, &problem), "coopmat");
    problem.a_type = problem.b_type = TG_TYPE_BF16;
    assert_string_equal(family_for(&gpu, &problem), "portable");
    problem = problem_of_shape(1, 4096, 4096);
    problem.b_layout = TG_COLUMN_MAJOR;
    assert_string_equal(family_for(&gpu, &problem), "skinny");
    problem = problem_of_shape(4096, 1, 4096);
    assert_string_equal(family_for(&gpu, &problem), "skinny");

    gpu.matrix_count = 0;
    problem = problem_of_shape(4096, 4096, 4096);
    assert_string_equal(family_for(&gpu, &problem), "portable");
}

static void dot_products_serve_only_where_matrices_cannot_and_never_rdna3(void **state)
{
    (void)state;
    const tg_problem problem = problem_of_shape(4096, 4096, 4096);
    tg_problem row = problem_of_shape(1, 4096, 4096);
    row.b_layout = TG_COLUMN_MAJOR;
    tg_profile gpu = profile_named("radv-rdna4");
    assert_string_equal(family_for(&gpu, &row), "skinny");
    gpu.matrix_count = 0;
    assert_string_equal(family_for(&gpu, &problem), "portable-dot");
    gpu = profile_named("radv-rdna3");
    gpu.matrix_count = 0;
    assert_string_equal(family_for(&gpu, &problem), "portable");
}

/* The constants of the kernel that a built-in profile runs for a large square product. */
static tg_program large_product_on(const char *name, tg_type type, const char *kernel)
{
    const tg_profile profile = profile_named(name);
    tg_problem problem = problem_of_shape(8192, 8192, 8192);
    problem.a_type = problem.b_type = type;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.kernel = kernel;
    return chosen_program(&profile, problem);
}

static void each_gpu_gets_large_tiles_that_fit_its_registers(void **state)
{
    (void)state;
    static const struct {
        const char *profile, *kernel;
        uint32_t registers; /* Words, in a thread of the narrowest subgroup. */
        uint32_t lanes;     /* Of its matrix kernels; 0 if the planner must not choose one. */
    } cases[] = {
        {"nvk-turing", NULL, 256, 32},     {"nvk-ampere", NULL, 256, 32},
        {"nvidia-ampere", NULL, 256, 32},  {"nvidia-hopper", NULL, 256, 32},
        {"radv-rdna3", NULL, 256, 64},     {"radv-rdna3", "coopmat:lanes=32", 256, 32},
        {"radv-rdna4", NULL, 256, 64},     {"radv-rdna4", "coopmat:lanes=32", 256, 32},
        {"intel-arc-a", NULL, 128, 0},     {"intel-xe2", NULL, 128, 16},
        {"panvk-mali", NULL, 64, 0},       {"qualcomm-adreno", "coopmat", 192, 64},
        {"qualcomm-adreno", NULL, 192, 0}, {"turnip-adreno", NULL, 192, 0},
        {"intel-uhd", NULL, 128, 0},       {"radv-rdna2", NULL, 256, 0},
    };
    static const tg_type types[] = {TG_TYPE_F16, TG_TYPE_S8, TG_TYPE_F32};
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        for (size_t t = 0; t < TG_COUNT_OF(types); t++) {
            const bool is_f32 = types[t] == TG_TYPE_F32;
            const tg_program program =
                large_product_on(cases[i].profile, types[t], is_f32 ? NULL : cases[i].kernel);
            const uint32_t *c = program.constants;
            const uint32_t sums = c[TG_ID_TILE_M] * c[TG_ID_TILE_N];
            if (program.subgroup_size != (is_f32 ? 0 : cases[i].lanes) || sums < 64 * 64 ||
                sums / c[TG_ID_THREADS] > cases[i].registers / 2) {
                fail_msg("%s runs %s in %ux%u tiles, with %u threads in subgroups of %u",
                         cases[i].profile, program.module->name, c[TG_ID_TILE_M], c[TG_ID_TILE_N],
                         c[TG_ID_THREADS], program.subgroup_size);
            }
        }
    }
}

static void k_is_split_only_for_few_tiles_and_with_leave(void **state)
{
    (void)state;
    static const struct {
        int64_t side;
        uint64_t limit;
        bool splits;
    } cases[] = {
        {64, TG_NO_WORKSPACE_LIMIT, true}, {64, 0, false}, {8192, TG_NO_WORKSPACE_LIMIT, false}};
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        tg_problem problem = problem_of_shape(cases[i].side, cases[i].side, 65536);
        problem.workspace_limit = cases[i].limit;
        tg_schedule *schedule = schedule_for(&gpu, &problem);
        assert_int_equal(schedule->intervals[0].kernel->split_k > 1, cases[i].splits);
        tg_schedule_destroy(schedule);
    }
}

static void f32_needs_only_core_vulkan_and_others_name_what_they_lack(void **state)
{
    (void)state;
    tg_profile bare = invented_gpu(32, 16, 16, 16);
    bare.features =
        TG_FEATURE_BIT(TG_FEATURE_DEVICE_ADDRESS) | TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4);
    static const struct {
        tg_type in, out;
        const char *lacks;
    } cases[] = {{TG_TYPE_F16, TG_TYPE_F32, "storageBuffer16BitAccess"},
                 {TG_TYPE_BF16, TG_TYPE_F32, "storageBuffer16BitAccess"},
                 {TG_TYPE_F32, TG_TYPE_F16, "storageBuffer16BitAccess"},
                 {TG_TYPE_S8, TG_TYPE_S32, "storageBuffer8BitAccess"}};
    for (size_t i = 0; i < 2 * TG_COUNT_OF(cases); i++) {
        tg_problem problem = problem_of_shape(8, 64, 512);
        problem.kernel = i % 2 ? "portable:split-k=2" : NULL;
        problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
        problem.a_type = problem.b_type = TG_TYPE_F32;
        tg_schedule_destroy(schedule_for(&bare, &problem));

        problem.a_type = problem.b_type = cases[i / 2].in;
        problem.d_type = cases[i / 2].out;
        const tg_error error = refusal_of(&bare, &problem, TG_UNSUPPORTED);
        assert_contains(error.message, cases[i / 2].lacks);
        assert_contains(error.message, "portable: ");
        if (problem.kernel == NULL) {
            assert_contains(error.message, "coopmat: needs the Vulkan feature cooperativeMatrix");
            assert_contains(error.message, "skinny: ");
        }
    }
}

/* A sum type that the device does not list means another family, or a refusal that says so. */
static void sums_are_never_weaker_than_asked_nor_missing(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(32, 8, 8, 16);
    tg_problem problem = problem_of_shape(16, 16, 16);
    problem.sum_type = TG_TYPE_F16;
    const tg_error weak = refusal_of(&gpu, &problem, TG_UNSUPPORTED);
    assert_string_equal(weak.field, "sum_type");

    gpu.matrices[0].sum = TG_TYPE_F16;
    problem = problem_of_shape(4096, 4096, 4096);
    assert_string_equal(family_for(&gpu, &problem), "portable");
    problem.kernel = "coopmat";
    const tg_error unlisted = refusal_of(&gpu, &problem, TG_UNSUPPORTED);
    assert_contains(unlisted.message, "no f16 matrices with f32 sums");
}

static void matrix_kernels_pin_the_subgroup_size_or_decline(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(64, 16, 16, 16);
    gpu.min_subgroup_size = 32;
    tg_problem problem = problem_of_shape(64, 64, 64);
    problem.kernel = "coopmat";
    tg_schedule *schedule = schedule_for(&gpu, &problem);
    tg_program programs[TG_MAX_PASSES];
    tg_kernel_programs(&gpu, &schedule->product, schedule->intervals[0].kernel, programs);
    assert_int_equal(programs[0].subgroup_size, 64);
    tg_schedule_destroy(schedule);

    gpu.can_require_subgroup_size = false;
    const tg_error error = refusal_of(&gpu, &problem, TG_UNSUPPORTED);
    assert_contains(error.message, "subgroup size varies");
}

static void doubted_matrices_run_only_by_name(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(32, 16, 16, 16);
    gpu.matrix_doubt[0] = '?';
    tg_problem problem = problem_of_shape(4096, 4096, 4096);
    assert_string_equal(family_for(&gpu, &problem), "portable");
    problem.kernel = "coopmat";
    assert_string_equal(family_for(&gpu, &problem), "coopmat");
}

static void a_forced_split_beyond_the_limit_is_no_candidate(void **state)
{
    (void)state;
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    tg_problem problem = problem_of_shape(64, 64, 64);
    problem.kernel = "portable:split-k=4";
    problem.workspace_limit = UINT64_C(4) * 64 * 64 * sizeof(float);
    char *json = NULL;
    assert_int_equal(tg_profile_list_candidates(&gpu, &problem, &json, NULL), TG_OK);
    tg_free(json);
    problem.workspace_limit--;
    assert_int_equal(tg_profile_list_candidates(&gpu, &problem, &json, NULL), TG_UNSUPPORTED);
}

static void assert_field_refused(const tg_problem *problem, tg_status status, const char *field)
{
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    const tg_error error = refusal_of(&gpu, problem, status);
    assert_string_equal(error.field, field);
}

static void unsound_problems_name_their_field(void **state)
{
    (void)state;
#define REFUSES(base, member, value, status)                                                       \
    do {                                                                                           \
        tg_problem changed = base;                                                                 \
        changed.member = value;                                                                    \
        assert_field_refused(&changed, status, #member);                                           \
    } while (0)

    const tg_problem floats = problem_of_shape(8, 8, 8);
    REFUSES(floats, struct_size, 0, TG_INVALID_ARGUMENT);
    REFUSES(floats, n, -1, TG_INVALID_ARGUMENT);
    REFUSES(floats, k, INT64_C(1) << 31, TG_INVALID_ARGUMENT);
    REFUSES(floats, max_m, INT64_C(1) << 31, TG_INVALID_ARGUMENT);
    REFUSES(floats, min_m, 9, TG_INVALID_ARGUMENT);
    REFUSES(floats, max_batch_count, -1, TG_INVALID_ARGUMENT);
    REFUSES(floats, b_layout, 2, TG_INVALID_ARGUMENT);
    REFUSES(floats, activation, TG_ACTIVATION_COUNT, TG_UNSUPPORTED);
    REFUSES(floats, input_alignment, 24, TG_INVALID_ARGUMENT);
    REFUSES(floats, a_type, 1000, TG_UNSUPPORTED);
    REFUSES(floats, a_type, TG_TYPE_F64, TG_UNSUPPORTED);
    REFUSES(floats, b_type, TG_TYPE_S32, TG_UNSUPPORTED);
    REFUSES(floats, d_type, TG_TYPE_S32, TG_UNSUPPORTED);
    REFUSES(floats, c_type, TG_TYPE_S32, TG_UNSUPPORTED);

    tg_problem integers = floats;
    integers.a_type = integers.b_type = TG_TYPE_S8;
    integers.d_type = TG_TYPE_S32;
    REFUSES(integers, bias_type, TG_TYPE_F32, TG_UNSUPPORTED);
    REFUSES(integers, activation, TG_ACTIVATION_GELU, TG_UNSUPPORTED);
#undef REFUSES
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_range_within_the_workspace_limit),
        cmocka_unit_test(the_same_question_gets_the_same_explanation),
        cmocka_unit_test(each_family_gets_the_work_it_is_for),
        cmocka_unit_test(dot_products_serve_only_where_matrices_cannot_and_never_rdna3),
        cmocka_unit_test(each_gpu_gets_large_tiles_that_fit_its_registers),
        cmocka_unit_test(k_is_split_only_for_few_tiles_and_with_leave),
        cmocka_unit_test(f32_needs_only_core_vulkan_and_others_name_what_they_lack),
        cmocka_unit_test(sums_are_never_weaker_than_asked_nor_missing),
        cmocka_unit_test(matrix_kernels_pin_the_subgroup_size_or_decline),
        cmocka_unit_test(doubted_matrices_run_only_by_name),
        cmocka_unit_test(a_forced_split_beyond_the_limit_is_no_candidate),
        cmocka_unit_test(unsound_problems_name_their_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
