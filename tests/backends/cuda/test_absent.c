/* The library as it is built without the CUDA Toolkit: absent.c stands in for the backend. */
#include "support/testing.h"

#include <tilegemm/cuda.h>

static void every_way_in_says_that_cuda_is_off(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    assert_int_equal(tg_device_open("cuda", &device, &error), TG_NO_DEVICE);
    assert_string_equal(error.message, "CUDA is off: " TG_CUDA_ABSENCE);

    const tg_cuda_context context = TG_CUDA_CONTEXT_INIT;
    error = (tg_error)TG_ERROR_INIT;
    assert_int_equal(tg_cuda_import(&context, &device, &error), TG_NO_DEVICE);
    assert_contains(error.message, TG_CUDA_ABSENCE);
    assert_int_equal(tg_cuda_launch(NULL, NULL, NULL, &error), TG_INVALID_ARGUMENT);
}

static void a_cuda_profile_can_still_be_planned_for(void **state)
{
    (void)state;
    tg_problem problem = TG_PROBLEM_INIT;
    problem.min_m = problem.max_m = problem.n = problem.k = 4096;
    problem.input_alignment = 16;
    tg_profile *profile = NULL;
    tg_schedule *schedule = NULL;
    char *text = NULL;
    assert_int_equal(tg_profile_from_name("h100", &profile, NULL), TG_OK);
    assert_int_equal(tg_schedule_create(profile, &problem, &schedule, NULL), TG_OK);
    assert_int_equal(tg_schedule_explain(schedule, &text, NULL), TG_OK);
    assert_contains(text, "tma-specialized");
    tg_free(text);
    tg_schedule_destroy(schedule);
    tg_profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_in_says_that_cuda_is_off),
        cmocka_unit_test(a_cuda_profile_can_still_be_planned_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
