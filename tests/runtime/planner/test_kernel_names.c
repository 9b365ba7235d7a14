/* Forcing kernels by name. */
#include "base/arithmetic.h"
#include "planner/kernel_name.h"
#include "support/invented.h"
#include "support/testing.h"

#include <stdio.h>

static void every_offered_name_requests_exactly_that_kernel(void **state)
{
    (void)state;
    random_source random = {2};
    for (int trial = 0; trial < 300; trial++) {
        const tg_profile profile = random_profile(&random);
        tg_problem problem = random_problem(&random);
        tg_schedule *free_choice = schedule_for(&profile, &problem);
        for (size_t i = 0; i < free_choice->survey.count; i++) {
            char name[TG_KERNEL_NAME_SIZE];
            tg_kernel_name(&free_choice->survey.kernels[i], name);
            problem.kernel = name;
            tg_schedule *forced = schedule_for(&profile, &problem);
            for (uint32_t j = 0; j < forced->interval_count; j++) {
                char chosen[TG_KERNEL_NAME_SIZE];
                tg_kernel_name(forced->intervals[j].kernel, chosen);
                assert_string_equal(chosen, name);
            }
            tg_schedule_destroy(forced);
        }
        tg_schedule_destroy(free_choice);
    }
}

static void the_planner_fills_in_what_is_left_open(void **state)
{
    (void)state;
    static const char *const requests[] = {
        "coopmat",
        "coopmat:tile=128x128x64",
        "coopmat:tile=96x48x16",
        "coopmat:tile=16x16x16",
        "coopmat:stages=3",
        "coopmat:stages=0",
        "coopmat:subgroups=3x1",
        "coopmat:split-k=65535",
        "coopmat:tile=256x128x16",
        "portable",
        "portable:tile=128x128x64",
        "portable:tile=7x9x5",
        "portable:tile=1x1x1",
        "portable:thread=3x5",
        "portable:tile=64x64x8,thread=2x2",
        "portable:stages=0",
        "portable:split-k=7",
        "skinny",
        "skinny:tile=4x64x64",
        "skinny:tile=64x4x7",
        "skinny:slices=3",
        "skinny:thread=5x2",
    };
    tg_profile *lavapipe = NULL;
    assert_int_equal(tg_profile_from_name("lavapipe", &lavapipe, NULL), TG_OK);
    const tg_profile profiles[] = {invented_gpu(32, 16, 16, 16), *lavapipe};
    tg_profile_destroy(lavapipe);
    for (size_t i = 0; i < TG_COUNT_OF(requests) * 8; i++) {
        tg_problem problem = problem_of_shape(500, 500, 500);
        problem.a_layout = i % 2;
        problem.b_layout = i / 2 % 2;
        problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
        problem.kernel = requests[i / 8];
        tg_schedule *schedule = schedule_for(&profiles[i / 4 % 2], &problem);
        char name[TG_KERNEL_NAME_SIZE];
        tg_kernel_name(schedule->intervals[0].kernel, name);
        char wanted[TG_KERNEL_NAME_SIZE];
        snprintf(wanted, sizeof wanted, "%s", problem.kernel);
        char *rest = NULL;
        for (const char *part = strtok_r(wanted, ":,", &rest); part;
             part = strtok_r(NULL, ":,", &rest)) {
            assert_contains(name, part);
        }
        tg_schedule_destroy(schedule);
    }
}

static void auto_forces_nothing(void **state)
{
    (void)state;
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    tg_problem problem = problem_of_shape(64, 64, 64);
    problem.kernel = "auto";
    tg_schedule *schedule = schedule_for(&gpu, &problem);
    assert_null(schedule->survey.request.solver);
    tg_schedule_destroy(schedule);
}

static void auto_can_leave_families_out(void **state)
{
    (void)state;
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    static const struct {
        const char *request, *for_one_row, *for_many;
    } cases[] = {{"auto", "skinny", "coopmat"},
                 {"auto:without=coopmat", "skinny", "portable"},
                 {"auto:without=skinny,without=coopmat", "portable", "portable"}};
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        tg_problem problem = tg_problem_of(TG_TYPE_F16, 256, 4096);
        problem.kernel = cases[i].request;
        problem.b_layout = TG_COLUMN_MAJOR;
        tg_schedule *schedule = schedule_for(&gpu, &problem);
        const tg_interval *many = &schedule->intervals[tg_schedule_find(schedule, 4096, true)];
        assert_string_equal(schedule->intervals[0].kernel->solver->family, cases[i].for_one_row);
        assert_string_equal(many->kernel->solver->family, cases[i].for_many);
        tg_schedule_destroy(schedule);
    }
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *kernel;
        tg_status status;
        const char *cause;
    } cases[] = {
        {"", TG_INVALID_ARGUMENT, "length"},
        {"wgmma", TG_UNSUPPORTED, "it has coopmat, coopmat-nv, coopmat2, portable"},
        {"auto:without=wgmma", TG_UNSUPPORTED, "no kernel family 'wgmma'"},
        {"auto:stages=2", TG_INVALID_ARGUMENT, "auto takes only without=FAMILY"},
        {"auto:without=coopmat,without=portable", TG_UNSUPPORTED, "asked to be left out"},
        {"coopmat:", TG_INVALID_ARGUMENT, "no key ''"},
        {"coopmat:cluster=2x1", TG_INVALID_ARGUMENT, "no key 'cluster'"},
        {"coopmat:tile", TG_INVALID_ARGUMENT, "MxNxK"},
        {"coopmat:tile=16x16", TG_INVALID_ARGUMENT, "MxNxK"},
        {"coopmat:tile=16x16x16x16", TG_INVALID_ARGUMENT, "MxNxK"},
        {"coopmat:tile=0x16x16", TG_INVALID_ARGUMENT, "from 1 to 65535"},
        {"coopmat:split-k=0", TG_INVALID_ARGUMENT, "from 1 to 65535"},
        {"coopmat:stages=-1", TG_INVALID_ARGUMENT, "from 0 to 65535"},
        {"coopmat:stages=18446744073709551617", TG_INVALID_ARGUMENT, "from 0 to 65535"},
        {"coopmat:stages=1,stages=2", TG_INVALID_ARGUMENT, "twice"},
        {"coopmat:split-k=2", TG_UNSUPPORTED, "workspace_limit is 0"},
        {"coopmat:matrix=8x8x8", TG_UNSUPPORTED, "no f16 matrices of that shape"},
        {"coopmat:tile=24x16x16", TG_UNSUPPORTED, "a multiple of 16x16x16"},
        {"coopmat:tile=128x128x256", TG_UNSUPPORTED, "shared memory; the device has 49152"},
        {"coopmat:subgroups=8x8", TG_UNSUPPORTED, "64 subgroups"},
        {"coopmat:tile=4096x4096x16", TG_UNSUPPORTED, "1024 subgroups"},
        {"coopmat:tile=256x256x16,subgroups=1x1", TG_UNSUPPORTED, "in registers"},
        {"portable:tile=64x64x8,thread=1x1", TG_UNSUPPORTED, "4096 threads"},
        {"portable:tile=64x64x8,thread=3x3", TG_UNSUPPORTED, "does not divide"},
        {"portable:tile=128x128x64,stages=3", TG_UNSUPPORTED, "shared memory"},
        {"portable:stages=1000", TG_UNSUPPORTED, "shared memory"},
    };
    const tg_profile gpu = invented_gpu(32, 16, 16, 16);
    for (size_t i = 0; i < TG_COUNT_OF(cases); i++) {
        tg_problem problem = problem_of_shape(64, 64, 64);
        problem.kernel = cases[i].kernel;
        const tg_error error = refusal_of(&gpu, &problem, cases[i].status);
        assert_contains(error.message, cases[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offered_name_requests_exactly_that_kernel),
        cmocka_unit_test(the_planner_fills_in_what_is_left_open),
        cmocka_unit_test(auto_forces_nothing),
        cmocka_unit_test(auto_can_leave_families_out),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
