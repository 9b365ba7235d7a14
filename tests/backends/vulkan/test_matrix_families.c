/* Which of the matrix families a device gets, and the limits of NVIDIA's extensions. */
#include "backends/vulkan/chosen_program.h"
#include "base/arithmetic.h"
#include "support/testing.h"

#include <stdlib.h>

static tg_profile nvidia_gpu(void)
{
    tg_profile gpu = profile_named("nvidia-hopper");
    gpu.matrices2.rounds_f16_exactly = true;
    return gpu;
}

/* For f16 with f32 sums. */
static void keep_one_granule(tg_profile *gpu, uint32_t k, uint32_t threads)
{
    gpu->matrices2.granule_count = 1;
    gpu->matrices2.granules[0] =
        (tg_matrix_granule){{32, 16, k, TG_TYPE_F16, TG_TYPE_F32}, threads};
}

static tg_problem large_problem(const char *kernel, tg_type input)
{
    tg_problem problem = problem_of_shape(4096, 4096, 4096);
    problem.a_type = problem.b_type = input;
    problem.kernel = kernel;
    return problem;
}

static const char *chosen_module(const tg_profile *profile, const char *kernel, tg_type input)
{
    return chosen_program(profile, large_problem(kernel, input)).module->name;
}

static void assert_refused(const tg_profile *profile, const char *kernel, tg_type input,
                           const char *reason)
{
    const tg_problem problem = large_problem(kernel, input);
    const tg_error error = refusal_of(profile, &problem, TG_UNSUPPORTED);
    assert_contains(error.message, reason);
}

static void unproven_families_are_listed_but_run_only_by_name(void **state)
{
    (void)state;
    tg_profile gpu = nvidia_gpu();
    const tg_problem problem = large_problem(NULL, TG_TYPE_F16);
    char *listed = NULL;
    assert_int_equal(tg_profile_list_candidates(&gpu, &problem, &listed, NULL), TG_OK);
    assert_contains(listed, "coopmat-nv:tile=");
    assert_contains(listed, "coopmat2:tile=");
    tg_free(listed);
    assert_string_equal(chosen_module(&gpu, NULL, TG_TYPE_F16), "coopmat_f16");
    assert_string_equal(chosen_module(&gpu, "coopmat2", TG_TYPE_F16), "coopmat2_f16");

    gpu.features &= ~TG_FEATURE_BIT(TG_FEATURE_MATRICES);
    assert_string_equal(chosen_module(&gpu, NULL, TG_TYPE_F16), "portable_f16");
    assert_string_equal(chosen_module(&gpu, "coopmat-nv", TG_TYPE_F16), "coopmat_nv_f16");
    assert_refused(&gpu, "coopmat-nv", TG_TYPE_S8, "no variant for s8");
}

static void each_missing_feature_is_named(void **state)
{
    (void)state;
    for (tg_feature feature = TG_FEATURE_BF16; feature <= TG_FEATURE_BLOCK_LOADS; feature++) {
        tg_profile gpu = nvidia_gpu();
        gpu.features &= ~TG_FEATURE_BIT(feature);
        const bool is_nv = feature == TG_FEATURE_NV_MATRICES;
        assert_refused(&gpu, is_nv ? "coopmat-nv" : "coopmat2", is_nv ? TG_TYPE_F16 : TG_TYPE_BF16,
                       tg_first_feature_name(TG_FEATURE_BIT(feature)));
        assert_string_equal(chosen_module(&gpu, NULL, TG_TYPE_BF16),
                            feature < TG_FEATURE_NV_MATRICES ? "portable_bf16" : "coopmat_bf16");
    }
}

static void coopmat2_keeps_to_the_limits_of_workgroup_scope(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"coopmat2:threads=512", "power of two from 32 to 256"},
        {"coopmat2:threads=96", "power of two from 32 to 256"},
        {"coopmat2:threads=16", "power of two from 32 to 256"},
        {"coopmat2:threads=64", "matrices for 64 threads"},
        {"coopmat2:tile=32x48x16,threads=256", "no 32x48x16 f16 matrices for 256 threads"},
        {"coopmat2:tile=48x32x16", "no 48x32x16"},
        {"coopmat2:tile=32x32x24", "no 32x32x24"},
        {"coopmat2:tile=32x32x2048", "no 32x32x2048"},
        {"coopmat2:tile=1024x256x16", "1024 sums"},
        {"coopmat2:unroll=17", "at most 16"},
    };
    tg_profile gpu = nvidia_gpu();
    for (size_t i = 0; i < TG_COUNT_OF(refusals); i++) {
        assert_refused(&gpu, refusals[i][0], TG_TYPE_F16, refusals[i][1]);
    }
    const tg_program program =
        chosen_program(&gpu, large_problem("coopmat2:tile=32x48x16", TG_TYPE_F16));
    assert_int_equal(program.constants[TG_ID_THREADS], 128);
    assert_int_equal(program.subgroup_size, 32);

    keep_one_granule(&gpu, 4, 128);
    assert_refused(&gpu, "coopmat2:tile=32x32x12,threads=128", TG_TYPE_F16, "multiple of 8");
    gpu.shared_bytes = 4096;
    assert_refused(&gpu, "coopmat2", TG_TYPE_F16, "8192 bytes of shared memory");
}

static void the_driver_rounds_to_f16_only_where_it_promises_to(void **state)
{
    (void)state;
    tg_problem problem = large_problem("coopmat2", TG_TYPE_F16);
    problem.d_type = TG_TYPE_F16;
    tg_profile gpu = nvidia_gpu();
    assert_string_equal(chosen_program(&gpu, problem).module->name, "coopmat2_f16_whole");
    gpu.matrices2.rounds_f16_exactly = false;
    assert_string_equal(chosen_program(&gpu, problem).module->name, "coopmat2_f16");
    gpu = nvidia_gpu();
    keep_one_granule(&gpu, 16, 128);
    assert_string_equal(chosen_program(&gpu, problem).module->name, "coopmat2_f16");
}

static void flexible_dimensions_allow_multiples_of_a_granule(void **state)
{
    (void)state;
    tg_profile gpu = nvidia_gpu();
    const tg_problem problem = large_problem("coopmat:matrix=32x64x16", TG_TYPE_F16);
    assert_refused(&gpu, problem.kernel, TG_TYPE_F16, "of that shape");
    keep_one_granule(&gpu, 16, TG_SUBGROUP_SCOPE);
    assert_int_equal(chosen_program(&gpu, problem).constants[TG_ID_MATRIX_N], 64);
    assert_refused(&gpu, "coopmat:matrix=32x8x16", TG_TYPE_F16, "of that shape");
    assert_refused(&gpu, "coopmat:matrix=256x16x16", TG_TYPE_F16, "of that shape");
    assert_refused(&gpu, "coopmat-nv:matrix=32x64x16", TG_TYPE_F16, "of that shape");
    gpu.features &= ~TG_FEATURE_BIT(TG_FEATURE_FLEXIBLE_MATRICES);
    assert_refused(&gpu, problem.kernel, TG_TYPE_F16, "of that shape");
}

static void a_kernel_may_choose_any_subgroup_size_that_can_be_required(void **state)
{
    (void)state;
    tg_profile gpu = invented_gpu(64, 16, 16, 16);
    gpu.min_subgroup_size = 32;
    const tg_program program =
        chosen_program(&gpu, large_problem("coopmat:subgroups=2x2,lanes=32", TG_TYPE_F16));
    assert_int_equal(program.subgroup_size, 32);
    assert_int_equal(program.constants[TG_ID_THREADS], 128);
    assert_refused(&gpu, "coopmat:lanes=16", TG_TYPE_F16, "from 32 to 64");
    assert_refused(&gpu, "coopmat:lanes=48", TG_TYPE_F16, "from 32 to 64");
    assert_refused(&gpu, "coopmat:lanes=128", TG_TYPE_F16, "from 32 to 64");
    gpu.can_require_subgroup_size = false;
    assert_refused(&gpu, "coopmat:lanes=32", TG_TYPE_F16, "cannot be required");
}

static tg_status reread(const json_t *document, tg_profile **profile, tg_error *error)
{
    char *text = json_dumps(document, 0);
    const tg_status status = tg_profile_from_json(text, strlen(text), profile, error);
    free(text);
    return status;
}

static void the_extensions_survive_json_and_a_bad_member_is_named(void **state)
{
    (void)state;
    const tg_profile gpu = nvidia_gpu();
    json_t *document = tg_profile_json(&gpu);
    tg_profile *read = NULL;
    assert_int_equal(reread(document, &read, NULL), TG_OK);
    assert_int_equal(read->features, gpu.features);
    assert_memory_equal(read->nv_matrices, gpu.nv_matrices, sizeof gpu.nv_matrices);
    assert_memory_equal(read->matrices2.granules, gpu.matrices2.granules,
                        sizeof gpu.matrices2.granules);
    assert_string_equal(chosen_module(read, "coopmat2", TG_TYPE_U8), "coopmat2_u8");
    tg_profile_destroy(read);

    tg_error error = TG_ERROR_INIT;
    json_t *granules = json_object_get(json_object_get(document, "matrices2"), "granules");
    json_object_set_new(json_array_get(granules, 0), "k", json_integer(0));
    assert_int_equal(reread(document, &read, &error), TG_INVALID_ARGUMENT);
    assert_string_equal(error.field, "k");
    json_object_set_new(document, "nv_matrices", json_true());
    assert_int_equal(reread(document, &read, &error), TG_INVALID_ARGUMENT);
    assert_string_equal(error.field, "nv_matrices");
    json_decref(document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unproven_families_are_listed_but_run_only_by_name),
        cmocka_unit_test(each_missing_feature_is_named),
        cmocka_unit_test(coopmat2_keeps_to_the_limits_of_workgroup_scope),
        cmocka_unit_test(the_driver_rounds_to_f16_only_where_it_promises_to),
        cmocka_unit_test(flexible_dimensions_allow_multiples_of_a_granule),
        cmocka_unit_test(a_kernel_may_choose_any_subgroup_size_that_can_be_required),
        cmocka_unit_test(the_extensions_survive_json_and_a_bad_member_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
