/* A product that is cut into the smallest slices has the bits of the whole. Each conformance
 * subcase runs twice and compares the two, so here the second run is made to look very long. The
 * argument names the device. */
#include "api/backend.h"
#include "conformance/cases.h"
#include "support/testing.h"

#include <stdio.h>

static struct {
    opened_harness opened;
    int runs;
    int submissions; /* Of the last run, if it was cut. */
    double fraction;
} slicer;

static void observe(void *context, double fraction)
{
    (void)context;
    assert_true(fraction > slicer.fraction && fraction <= 1);
    slicer.fraction = fraction;
    slicer.submissions++;
}

static tg_status slice_the_second_run(device_harness *harness, const tg_plan *plan,
                                      const tg_dispatch *dispatch, tg_error *error)
{
    tg_profile *profile = &harness->device->profile;
    const tg_profile real = *profile;
    slicer.submissions = 0;
    slicer.fraction = 0;
    if (++slicer.runs == 2) {
        profile->rates.launch_cycles = 1e30;
        profile->compute_units = 1;
    }
    const tg_status status = tg_plan_run_observed(plan, dispatch, observe, NULL, error);
    *profile = real;
    assert_true(slicer.submissions == 0 || (slicer.submissions > 1 && slicer.fraction == 1));
    return status;
}

/* Returns whether the product was cut. */
static bool run_subcase(const conformance_case *which, int index)
{
    product_subcase subcase = case_subcase(which, DEFAULT_SEED, index);
    subcase.problem.flags |= TG_SKIP_SELF_CHECK;
    slicer.runs = 0;
    subcase_finding finding;
    if (!subcase_run(&slicer.opened.base, &subcase, &finding)) {
        char description[DESCRIPTION_SIZE];
        subcase_describe(&subcase, description);
        fail_msg("%s\n  product: %s", finding.text, description);
    }
    return slicer.submissions > 0;
}

static void slices_give_the_same_bits_with_every_feature(void **state)
{
    enum { CUTS_IN_A_CASE = 3 };
    const case_feature features[] = {FEATURE_PLAIN,     FEATURE_WEIGHTS,      FEATURE_SCALED,
                                     FEATURE_GROUPS,    FEATURE_GATED,        FEATURE_ROUTED,
                                     FEATURE_ATTENTION, FEATURE_CONVOLUTIONS, FEATURE_TRAINING};
    for (size_t f = 0; f < COUNT_OF(features); f++) {
        const int cases_of_a_feature = *(int *)*state / (is_of_models(features[f]) ? 2 : 1);
        if (features[f] >= FEATURE_NETWORKS && cases_of_a_feature == 1) {
            continue; /* It is left to --wide. */
        }
        const case_request request = {.features = 1U << features[f]};
        case_list list;
        assert_int_equal(
            case_list_select(tg_device_profile(slicer.opened.base.device), &request, &list),
            CLI_SUCCESS);
        int cut = 0;
        for (int i = 0; i < cases_of_a_feature; i++) {
            const conformance_case *which = &list.cases[i * list.count / cases_of_a_feature];
            const int enough = cut + CUTS_IN_A_CASE;
            for (int subcase = 1; subcase < which->subcase_count && cut < enough; subcase += 2) {
                cut += run_subcase(which, subcase);
            }
        }
        print_message("%s: %d products were cut\n", feature_name(features[f]), cut);
        assert_true(cut >= cases_of_a_feature);
        free(list.cases);
    }
}

int main(int argc, char **argv)
{
    int cases_of_a_feature = has_argument(argc, argv, "--wide") ? 6 : 2;
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(
        slices_give_the_same_bits_with_every_feature, &cases_of_a_feature)};
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    if (tg_device_open(argc > 1 ? argv[1] : NULL, &device, &error) != TG_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    slicer.opened = opened_harness_create(device);
    slicer.opened.base.run = slice_the_second_run;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    opened_harness_destroy(&slicer.opened);
    tg_device_destroy(device);
    return failures;
}
