#include "shaders/styles.h"

#include "backends/vulkan/product.h"

void assert_styles_pass(device_harness *harness, const char *filter, int count)
{
    case_list list;
    const case_request plain = {filter, .features = 1U << FEATURE_PLAIN};
    assert_int_equal(case_list_select(tg_device_profile(harness->device), &plain, &list),
                     CLI_SUCCESS);
    int failures = 0;
    for (int i = 0; i < list.count; i++) {
        conformance_case *which = &list.cases[i];
        int earlier = 0;
        for (int j = 0; j < i; j++) {
            earlier += strcmp(list.cases[j].kernel.style, which->kernel.style) == 0;
        }
        if (earlier < count && which->planned_row_count == 0) {
            which->long_sum = false;
            failures += !subcases_pass(harness, which, DEFAULT_SEED);
        }
    }
    free(list.cases);
    assert_int_equal(failures, 0);
}

conformance_case case_of(const tg_device *device, const tg_problem *problem)
{
    enum { SUBCASES = 24 };
    kernel_list list;
    assert_int_equal(
        kernel_list_of_problem(tg_device_profile(device), problem, problem->kernel, &list),
        CLI_SUCCESS);
    assert_true(list.count > 0);
    conformance_case made = {.number = 1,
                             .subcase_count = SUBCASES,
                             .problem = *problem,
                             .kernel = list.kernels[0],
                             .split = 1};
    made.problem.kernel = NULL;
    made.problem.min_m = 0;
    free(list.kernels);
    return made;
}

void scale_by_blocks(tg_problem *problem)
{
    problem->a_scaling = (tg_scaling){TG_TYPE_F32, TG_TYPE_NONE, 1, 128};
    problem->b_scaling = (tg_scaling){TG_TYPE_BF16, TG_TYPE_NONE, 128, 128};
    problem->d_type = TG_TYPE_F32;
}

void take_u4_weights(tg_problem *problem)
{
    problem->b_type = TG_TYPE_U4;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_U8, 1, 32};
}

void require_flexible_matrices(vulkan_app *app)
{
    const tg_problem problem = plain_problem("coopmat:matrix=8x8x64", TG_TYPE_F16, 8, 8, 8);
    tg_schedule *schedule = NULL;
    if (tg_schedule_create(tg_device_profile(app->device), &problem, &schedule, NULL) != TG_OK) {
        app_skip(app, "the device's matrices do not have flexible dimensions in steps of 8");
    }
    tg_schedule_destroy(schedule);
}
