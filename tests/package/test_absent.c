/* The library as it is built without Vulkan. */
#include "support/testing.h"

#include <tilegemm/vulkan.h>
/* Where its definitions differ from the public declarations, this file does not compile. */
#include "vulkan/absent.c" /* NOLINT(bugprone-suspicious-include) */

static void assert_off(tg_status status, tg_status expected, const tg_error *error)
{
    assert_int_equal(status, expected);
    assert_contains(error->message, "TILEGEMM_VULKAN was off");
}

static void every_way_in_says_that_vulkan_is_off(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    const tg_vulkan_context context = TG_VULKAN_CONTEXT_INIT;
    tg_device *device = (tg_device *)&error;
    assert_off(tg_vulkan_import(&context, &device, &error), TG_NO_DEVICE, &error);
    assert_null(device);
    assert_off(tg_device_open("vulkan", &device, &error), TG_NO_DEVICE, &error);

    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    tg_vulkan_additions *additions = (tg_vulkan_additions *)&error;
    assert_off(tg_vulkan_extend_create_info(&context, &info, &additions, &error), TG_NO_DEVICE,
               &error);
    assert_null(additions);
    assert_int_equal(tg_vulkan_record(NULL, NULL, NULL, &error), TG_INVALID_ARGUMENT);
}

static tg_status schedule_on(const char *name, tg_error *error)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = problem.k = 256;
    tg_profile *profile = NULL;
    tg_schedule *schedule = NULL;
    assert_int_equal(tg_profile_from_name(name, &profile, error), TG_OK);
    const tg_status status = tg_schedule_create(profile, &problem, &schedule, error);
    tg_schedule_destroy(schedule);
    tg_profile_destroy(profile);
    return status;
}

static void only_cuda_profiles_are_planned_for(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    assert_off(schedule_on("lavapipe", &error), TG_UNSUPPORTED, &error);
    assert_int_equal(schedule_on("h100", &error), TG_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_in_says_that_vulkan_is_off),
        cmocka_unit_test(only_cuda_profiles_are_planned_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
