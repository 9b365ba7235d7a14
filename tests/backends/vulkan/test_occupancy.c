/* Whether default plans give a GPU enough to do. */
#include "backends/vulkan/chosen_program.h"
#include "base/arithmetic.h"
#include "support/testing.h"

static const tg_kernel *kernel_at(const tg_schedule *schedule, int64_t m)
{
    return schedule->intervals[tg_schedule_find(schedule, m, true)].kernel;
}

static void assert_fills(const tg_profile *profile, const tg_problem *problem)
{
    tg_schedule *schedule = schedule_for(profile, problem);
    const uint32_t columns = kernel_at(schedule, 1)->values[TG_TILE_N];
    if (tg_divide_up((uint64_t)problem->n, columns) < 2 * (uint64_t)profile->compute_units) {
        fail_msg("%s takes 1x%dx%d of %s in tiles of %u columns", profile->name, (int)problem->n,
                 (int)problem->k, tg_type_name(problem->b_type), columns);
    }
    tg_schedule_destroy(schedule);
}

static void one_row_gets_two_workgroups_for_each_compute_unit(void **state)
{
    (void)state;
    static const int64_t sides[] = {1024, 1536, 4096, 14336};
    static const tg_type types[][2] = {{TG_TYPE_F16, TG_TYPE_F16},
                                       {TG_TYPE_F32, TG_TYPE_F32},
                                       {TG_TYPE_S8, TG_TYPE_S8},
                                       {TG_TYPE_F16, TG_TYPE_S4}};
    tg_profile profile;
    for (int index = 0; builtin_vulkan_profile(index, &profile); index++) {
        const size_t count = COUNT_OF(sides) * COUNT_OF(sides) * COUNT_OF(types);
        for (size_t i = 0; i < count && profile.kind == TG_KIND_DISCRETE; i++) {
            const tg_type *pair = types[i / (COUNT_OF(sides) * COUNT_OF(sides))];
            tg_problem problem = tg_problem_of(pair[0], sides[i % COUNT_OF(sides)],
                                               sides[i / COUNT_OF(sides) % COUNT_OF(sides)]);
            problem.b_type = pair[1];
            problem.b_layout = TG_COLUMN_MAJOR;
            if (pair[1] == TG_TYPE_S4) {
                problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, 32};
            }
            assert_fills(&profile, &problem);
        }
    }
}

/* Two stages of its large tiles would leave room for one workgroup of four subgroups. */
static void a_unit_with_little_shared_memory_still_has_many_threads(void **state)
{
    (void)state;
    enum { UNIT_SHARED_BYTES = 64 << 10, LEAST_THREADS = 512 };
    static const char *const names[] = {"radv-rdna3", "radv-rdna4", "nvk-turing"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const tg_profile profile = profile_named(names[i]);
        tg_problem problem = tg_problem_of(TG_TYPE_F16, 4096, 4096);
        problem.b_layout = TG_COLUMN_MAJOR;
        tg_schedule *schedule = schedule_for(&profile, &problem);
        const tg_kernel *kernel = kernel_at(schedule, 4096);
        assert_true(UNIT_SHARED_BYTES / kernel->shared_bytes * kernel->threads >= LEAST_THREADS);
        tg_schedule_destroy(schedule);
    }
}

static void few_tiles_share_k_among_their_subgroups(void **state)
{
    (void)state;
    static const char *const names[] = {"radv-rdna3", "nvidia-ampere", "intel-xe2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const tg_profile profile = profile_named(names[i]);
        tg_problem problem = tg_problem_of(TG_TYPE_F16, 256, 7168);
        problem.b_layout = TG_COLUMN_MAJOR;
        tg_schedule *schedule = schedule_for(&profile, &problem);
        assert_named(*kernel_at(schedule, 32), "coopmat:");
        assert_named(*kernel_at(schedule, 32), "slices=8,split-k=1");
        tg_schedule_destroy(schedule);
    }
}

static void a_gpu_with_no_matrices_takes_dot_products(void **state)
{
    (void)state;
    const tg_profile profile = profile_named("radv-rdna2");
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 4096, 4096);
    problem.b_type = TG_TYPE_S4;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 1, 32};
    for (int allows = 0; allows < 2; allows++) {
        problem.flags = allows ? TG_SHORTCUTS : 0;
        tg_schedule *schedule = schedule_for(&profile, &problem);
        assert_named(*kernel_at(schedule, 1), "skinny-dot:");
        assert_named(*kernel_at(schedule, 512), allows ? "portable-int8:" : "portable-dot:");
        tg_schedule_destroy(schedule);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_row_gets_two_workgroups_for_each_compute_unit),
        cmocka_unit_test(a_unit_with_little_shared_memory_still_has_many_threads),
        cmocka_unit_test(few_tiles_share_k_among_their_subgroups),
        cmocka_unit_test(a_gpu_with_no_matrices_takes_dot_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
