#include "support/broken_matrices.h"

#include "planner/tuning.h"
#include "support/lowered.h"
#include "support/testing.h"

#include <stdio.h>

static json_t *explanation_of(const tg_plan *plan)
{
    char *text = NULL;
    assert_int_equal(tg_schedule_explain(tg_plan_schedule(plan), &text, NULL), TG_OK);
    json_t *explanation = json_loads(text, 0, NULL);
    tg_free(text);
    return explanation;
}

static const char *first_text(const json_t *explanation, const char *list, const char *key)
{
    const json_t *first = json_array_get(json_object_get(explanation, list), 0);
    const char *text = json_string_value(json_object_get(first, key));
    return text ? text : "";
}

tg_plan *assert_broken_kernel_is_dropped(tg_device *device, self_checking_planner *plan_for,
                                         tg_problem problem, const char *kernel,
                                         const char *broken_prefix)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    problem.kernel = kernel;
    assert_int_equal(plan_for(device, &problem, &plan, &error), TG_DRIVER_ERROR);
    assert_string_equal(error.rule, "self-check");
    assert_contains(error.message, kernel);
    assert_contains(error.message, "wrong on a known product");

    tg_tuning *tuning = tg_tuning_allocate(1);
    assert_non_null(tuning);
    tuning->entries[0] = tg_tuning_entry_for(tg_device_profile(device), LOWERED(&problem), true);
    snprintf(tuning->entries[0].kernel, sizeof tuning->entries[0].kernel, "%s", kernel);
    problem.kernel = NULL;
    problem.tuning = tuning;
    if (plan_for(device, &problem, &plan, &error) != TG_OK) {
        fail_msg("%s", error.message);
    }
    tg_tuning_destroy(tuning);

    json_t *explanation = explanation_of(plan);
    assert_true(json_is_true(json_object_get(explanation, "self_checked")));
    assert_string_equal(first_text(explanation, "dropped", "kernel"), kernel);
    assert_contains(first_text(explanation, "dropped", "reason"), "D[0][0] is");
    assert_null(strstr(first_text(explanation, "intervals", "kernel"), broken_prefix));
    json_decref(explanation);
    return plan;
}
