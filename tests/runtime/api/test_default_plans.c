/* Conformance cases skip the self-check. These are plans as an application gets them, with it. */
#include "conformance/model_problems.h"
#include "support/testing.h"

#include <jansson.h>

static tg_device *device;

/* The kernel that settles how they sum is checked on a product with no groups. */
static void every_feature_of_models_can_be_batch_invariant(void **state)
{
    (void)state;
    for (case_feature feature = FEATURE_FORMATS; feature <= FEATURE_TRAINING; feature++) {
        tg_problem problem = typical_problem(feature);
        problem_set_sizes(&problem, 32, 256);
        problem.flags |= TG_BATCH_INVARIANT;
        problem.max_m = rows_of_image(&problem);
        tg_error error = TG_ERROR_INIT;
        tg_plan *plan = NULL;
        char *text = NULL;
        assert_tg_ok(tg_plan_create(device, &problem, &plan, &error), error);
        assert_tg_ok(tg_schedule_explain(tg_plan_schedule(plan), &text, &error), error);
        json_auto_t *explanation = json_loads(text, 0, NULL);
        assert_true(json_is_true(json_object_get(explanation, "self_checked")));
        assert_int_equal(json_array_size(json_object_get(explanation, "dropped")), 0);
        tg_free(text);
        tg_plan_destroy(plan);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_feature_of_models_can_be_batch_invariant)};
    tg_error error = TG_ERROR_INIT;
    if (argc != 2 || tg_device_open(argv[1], &device, &error) != TG_OK) {
        print_error("it needs a device: %s\n", error.message);
        return 1;
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
