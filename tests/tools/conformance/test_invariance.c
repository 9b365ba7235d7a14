/* What the cases of batch invariance cannot show by themselves: that they can fail, and that a
 * tuning or another process changes no bit. The argument selects the device. */
#include "api/tuning.h"
#include "conformance/cases.h"
#include "support/lowered.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { M = 20, N = 40, K = 600 };

static tg_device *device;
static opened_harness harness;
static uint64_t digest_of_another_process;

static product_subcase repeating_subcase(const char *kernel, tg_flags flags, int64_t m)
{
    product_subcase subcase = {.problem = tg_problem_of(TG_TYPE_F16, N, K),
                               .dispatch = TG_DISPATCH_INIT,
                               .data = DATA_REPEATING_ROWS};
    snprintf(subcase.kernel, sizeof subcase.kernel, "%s", kernel);
    subcase.problem.min_m = subcase.problem.max_m = subcase.dispatch.m = m;
    subcase.problem.b_layout = TG_COLUMN_MAJOR;
    subcase.problem.input_alignment = TG_FAST_ALIGNMENT;
    subcase.problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    subcase.problem.flags = flags;
    return subcase;
}

static uint64_t digest_of(product_subcase subcase)
{
    subcase_finding finding;
    if (!subcase_run(&harness.base, &subcase, &finding)) {
        fail_msg("%s", finding.text);
    }
    return finding.digest;
}

static void assert_bits_differ(product_subcase subcase)
{
    subcase_finding finding;
    assert_false(subcase_run(&harness.base, &subcase, &finding));
    assert_contains(finding.text, "of the baseline");
}

static void without_the_flag_the_same_rows_get_other_bits(void **state)
{
    (void)state;
    product_subcase subcase = repeating_subcase("portable:split-k=1", 0, M);
    strcpy(subcase.baseline_kernel, "portable:split-k=1");
    digest_of(subcase);
    strcpy(subcase.kernel, "portable:split-k=3");
    assert_bits_differ(subcase);
}

/* One entry, for the problem on this device. */
static tg_tuning *tuning_of(const tg_problem *problem, const char *kernel)
{
    const tg_profile *profile = tg_device_profile(device);
    tg_tuning *tuning = tg_tuning_allocate(1);
    assert_non_null(tuning);
    tuning->entries[0] = tg_tuning_entry_for(profile, LOWERED(problem), true);
    tg_kernel_revision(tg_device_modules(device), tuning->entries[0].revision);
    snprintf(tuning->entries[0].kernel, sizeof tuning->entries[0].kernel, "%s", kernel);
    return tuning;
}

static bool is_tuned(const tg_problem *problem)
{
    json_t *explanation = NULL;
    assert_int_equal(schedule_if_supported(tg_device_profile(device), problem, &explanation),
                     CLI_SUCCESS);
    const json_t *interval = json_array_get(json_object_get(explanation, "intervals"), 0);
    const bool tuned = json_is_true(json_object_get(interval, "tuned"));
    json_decref(explanation);
    return tuned;
}

/* Runs the subcase under a tuning that names the kernel, and returns whether the plan took it. */
static bool keeps_its_bits_under(product_subcase subcase, const char *kernel)
{
    tg_tuning *tuning = tuning_of(&subcase.problem, kernel);
    subcase.problem.tuning = tuning;
    digest_of(subcase);
    const bool tuned = is_tuned(&subcase.problem);
    tg_tuning_destroy(tuning);
    return tuned;
}

static void a_tuning_is_followed_only_as_far_as_it_keeps_the_bits(void **state)
{
    (void)state;
    const product_subcase subcase = repeating_subcase("", TG_BATCH_INVARIANT, M);
    tg_problem any_order = subcase.problem;
    any_order.flags = 0;
    kernel_list admitted;
    kernel_list all;
    assert_int_equal(
        kernel_list_of_problem(tg_device_profile(device), &subcase.problem, NULL, &admitted), 0);
    assert_int_equal(kernel_list_of_problem(tg_device_profile(device), &any_order, NULL, &all), 0);
    char name[KERNEL_NAME_SIZE];
    kernel_name_with_split(admitted.kernels[0].name, 1, name);
    assert_true(keeps_its_bits_under(subcase, name));
    kernel_name_with_split(admitted.kernels[0].name, 2, name);
    assert_false(keeps_its_bits_under(subcase, name));

    int others = 0;
    for (int i = 0; i < all.count; i++) {
        if (kernel_list_index(&admitted, all.kernels[i].name) < 0) {
            kernel_name_with_split(all.kernels[i].name, 1, name);
            tg_tuning *tuning = tuning_of(&subcase.problem, name);
            tg_problem problem = subcase.problem;
            problem.tuning = tuning;
            assert_false(is_tuned(&problem));
            tg_tuning_destroy(tuning);
            others++;
        }
    }
    assert_true(others > 0);
    free(admitted.kernels);
    free(all.kernels);
}

static void another_process_gets_the_same_bits(void **state)
{
    (void)state;
    product_subcase subcase = repeating_subcase("", TG_BATCH_INVARIANT, M);
    assert_true(digest_of_another_process != 0);
    assert_int_equal(digest_of(subcase), digest_of_another_process);
    subcase.data_seed++;
    assert_int_not_equal(digest_of(subcase), digest_of_another_process);
}

/* It runs another M, on code that it compiles afresh. Returns 0 if it fails. */
static uint64_t ask_another_process(const char *selector)
{
    int ends[2];
    uint64_t digest = 0;
    if (pipe(ends) != 0) {
        return 0;
    }
    const pid_t child = fork();
    if (child == 0) {
        setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
        setenv("TILEGEMM_SIMULATOR_SEED", "7", 1);
        const product_subcase subcase = repeating_subcase("", TG_BATCH_INVARIANT, 1);
        subcase_finding finding;
        bool passed = tg_device_open(selector, &device, NULL) == TG_OK;
        harness = opened_harness_create(device);
        passed = passed && subcase_run(&harness.base, &subcase, &finding);
        _exit(!passed || write(ends[1], &finding.digest, sizeof digest) < 0);
    }
    close(ends[1]);
    const bool was_told = read(ends[0], &digest, sizeof digest) == sizeof digest;
    close(ends[0]);
    waitpid(child, NULL, 0);
    return was_told ? digest : 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_the_flag_the_same_rows_get_other_bits),
        cmocka_unit_test(a_tuning_is_followed_only_as_far_as_it_keeps_the_bits),
        cmocka_unit_test(another_process_gets_the_same_bits),
    };
    /* First, because a child cannot use a driver that its parent has started. */
    const char *selector = argc > 1 ? argv[1] : NULL;
    digest_of_another_process = ask_another_process(selector);
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(selector, &device, &error) != TG_OK) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    harness = opened_harness_create(device);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    opened_harness_destroy(&harness);
    tg_device_destroy(device);
    return failures;
}
