/* The sample of cases that runs by default is small, and leaves out no family, style or feature. */
#include "support/sample.h"
#include "support/testing.h"

#include <stdlib.h>

typedef bool case_likeness(const conformance_case *left, const conformance_case *right);

static bool same_family_and_feature(const conformance_case *left, const conformance_case *right)
{
    return (is_of_models(left->feature) || same_family(&left->kernel, &right->kernel)) &&
           left->feature == right->feature;
}

static bool same_family_if_general(const conformance_case *left, const conformance_case *right)
{
    return left->split == 0 || !is_in_general_formats(&left->problem) ||
           (same_family(&left->kernel, &right->kernel) && is_in_general_formats(&right->problem));
}

static bool same_family_if_gated(const conformance_case *left, const conformance_case *right)
{
    return left->split == 0 || !(left->problem.flags & TG_GATED) ||
           (same_family(&left->kernel, &right->kernel) && right->problem.flags & TG_GATED);
}

static bool same_family_if_neural(const conformance_case *left, const conformance_case *right)
{
    const tg_problem *its = &right->problem;
    const bool is_kin = same_family(&left->kernel, &right->kernel);
    if (has_hidden_layers(&left->problem) || has_images(&left->problem)) {
        return is_kin && (has_images(&left->problem) ? has_images(its) : has_hidden_layers(its));
    }
    return !has_training_epilogue(&left->problem) || (is_kin && has_training_epilogue(its));
}

static bool same_style(const conformance_case *left, const conformance_case *right)
{
    return is_of_models(left->feature) || strcmp(left->kernel.style, right->kernel.style) == 0;
}

static bool same_activation(const conformance_case *left, const conformance_case *right)
{
    return left->problem.activation == right->problem.activation;
}

static void assert_each_has_its_like(const case_list *list, const bool *sampled,
                                     case_likeness *alike)
{
    for (int i = 0; i < list->count; i++) {
        bool found = false;
        for (int j = 0; j < list->count; j++) {
            found = found || (sampled[j] && alike(&list->cases[i], &list->cases[j]));
        }
        if (!found) {
            fail_msg("the sample has nothing like case %d", list->cases[i].number);
        }
    }
}

static void a_few_cases_stand_for_all(void **state)
{
    tg_profile *profile = NULL;
    assert_int_equal(tg_profile_from_name(*state, &profile, NULL), TG_OK);
    case_list list;
    assert_int_equal(case_list_select(profile, &(case_request){0}, &list), CLI_SUCCESS);
    bool *sampled = sample_choose(&list);
    assert_non_null(sampled);
    assert_each_has_its_like(&list, sampled, same_family_and_feature);
    assert_each_has_its_like(&list, sampled, same_family_if_general);
    assert_each_has_its_like(&list, sampled, same_family_if_gated);
    assert_each_has_its_like(&list, sampled, same_family_if_neural);
    assert_each_has_its_like(&list, sampled, same_style);
    assert_each_has_its_like(&list, sampled, same_activation);

    int count = 0;
    for (int i = 0; i < list.count; i++) {
        count += sampled[i];
    }
    print_message("%d of %d cases\n", count, list.count);
    assert_true(count < list.count / 3);
    free(sampled);
    free(list.cases);
    tg_profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_few_cases_stand_for_all, "lavapipe"),
        cmocka_unit_test_prestate(a_few_cases_stand_for_all, "h100")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
