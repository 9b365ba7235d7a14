/* tg_tune, on a device whose times and faults are invented. */
#include "support/testing.h"

#include "planner/tuning.h"
#include "runtime/tuner/host_device.h"
#include "support/invented.h"

#include <math.h>
#include <stdio.h>

typedef struct trial_log {
    uint32_t outcomes[TG_TRIAL_SKIPPED + 1];
    uint32_t trials, stop_at;
    char first[TG_KERNEL_NAME_SIZE], reason[sizeof(tg_error)];
} trial_log;

static int observe(void *context, const tg_trial *trial)
{
    trial_log *seen = context;
    assert_int_equal(trial->number, ++seen->trials);
    assert_true(trial->number <= trial->count);
    assert_true(trial->remaining_seconds >= 0);
    assert_int_equal(trial->seconds > 0, trial->outcome == TG_TRIAL_TIMED);
    assert_int_equal(trial->reason[0] == '\0', trial->outcome == TG_TRIAL_TIMED);
    seen->outcomes[trial->outcome]++;
    if (trial->number == 1) {
        snprintf(seen->first, sizeof seen->first, "%s", trial->kernel);
    }
    if (trial->outcome != TG_TRIAL_TIMED) {
        snprintf(seen->reason, sizeof seen->reason, "%s", trial->reason);
    }
    return trial->number == seen->stop_at;
}

/* What the invented device does with the kernels whose names hold both parts. Others take 1 ms. */
static struct {
    const char *parts[2];
    kernel_behaviour behaviour;
} special;

static kernel_behaviour behave(const char *kernel)
{
    const bool is_special = strstr(kernel, special.parts[0]) && strstr(kernel, special.parts[1]);
    return is_special ? special.behaviour : (kernel_behaviour){1e-3, NO_FAULT};
}

static host_device device_where(const char *part, const char *other_part, double seconds,
                                kernel_fault fault)
{
    special.parts[0] = part;
    special.parts[1] = other_part;
    special.behaviour = (kernel_behaviour){seconds, fault};
    return host_device_with(behave);
}

static tg_problem small_problem(void)
{
    tg_problem problem = problem_of_shape(4, 40, 256);
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return problem;
}

/* Returns the winner, after checking that a schedule with the tuning has it. */
static tg_tuning_entry tune(host_device *device, tg_problem problem, double budget, trial_log *seen)
{
    tg_error error = TG_ERROR_INIT;
    tg_tuning *tuning = NULL;
    if (tg_tune(&device->base, &problem, budget, observe, seen, &tuning, &error) != TG_OK) {
        fail_msg("%s", error.message);
    }
    assert_int_equal(device->live_objects + device->faulty_timings + device->repeated_inputs, 0);
    tg_device_destroy(&device->base);
    assert_int_equal(tuning->count, 1);
    const tg_tuning_entry entry = tuning->entries[0];

    problem.kernel = NULL;
    problem.tuning = tuning;
    tg_schedule *schedule = schedule_for(&device->base.profile, &problem);
    char name[TG_KERNEL_NAME_SIZE];
    tg_kernel_name(
        schedule->intervals[tg_schedule_find(schedule, problem.max_m, entry.aligned)].kernel, name);
    assert_string_equal(name, entry.kernel);
    tg_schedule_destroy(schedule);
    tg_tuning_destroy(tuning);
    return entry;
}

static void the_fastest_kernel_wins_whatever_its_cost(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "stages=1", 0.9e-3, NO_FAULT);
    trial_log seen = {0};
    const tg_tuning_entry winner = tune(&device, small_problem(), INFINITY, &seen);
    assert_contains(winner.kernel, "portable:");
    assert_contains(winner.kernel, "stages=1");
    assert_true(fabs(winner.seconds - 0.9e-3) < 1e-12);
    assert_string_not_equal(seen.first, winner.kernel);
    assert_int_equal(seen.outcomes[TG_TRIAL_TIMED], seen.trials);
}

static void a_gain_within_the_noise_leaves_the_planner_its_choice(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "", 0.99e-3, NO_FAULT);
    trial_log seen = {0};
    const tg_tuning_entry winner = tune(&device, small_problem(), INFINITY, &seen);
    assert_string_equal(winner.kernel, seen.first);
}

static void splits_are_searched_within_the_request_and_the_workspace_limit(void **state)
{
    (void)state;
    host_device device = device_where("split-k=3", "", 0.5e-3, NO_FAULT);
    tg_problem problem = small_problem();
    problem.k = 2048;
    assert_contains(tune(&device, problem, INFINITY, &(trial_log){0}).kernel, "split-k=3");
    problem.kernel = "coopmat:split-k=2";
    const tg_tuning_entry narrowed = tune(&device, problem, INFINITY, &(trial_log){0});
    assert_contains(narrowed.kernel, "coopmat:");
    assert_contains(narrowed.kernel, "split-k=2");
    problem.kernel = NULL;
    problem.workspace_limit = 0;
    assert_contains(tune(&device, problem, INFINITY, &(trial_log){0}).kernel, "split-k=1");
}

static void a_wrong_kernel_is_never_timed_however_fast(void **state)
{
    (void)state;
    const tg_type d_types[] = {TG_TYPE_F32, TG_TYPE_BF16};
    for (kernel_fault fault = LAST_BIT_OF_LAST_ELEMENT; fault <= READS_STALE_WORKSPACE; fault++) {
        for (size_t i = 0; i < COUNT_OF(d_types); i++) {
            /* Sums in matrices may be off in their last bits. */
            const bool is_slight =
                fault == LAST_BIT_OF_LAST_ELEMENT || fault == READS_STALE_WORKSPACE;
            host_device device =
                device_where("split-k=2", is_slight ? "portable" : "", 1e-6, fault);
            tg_problem problem = small_problem();
            problem.d_type = d_types[i];
            trial_log seen = {0};
            assert_true(tune(&device, problem, INFINITY, &seen).seconds > 1e-4);
            assert_true(seen.outcomes[TG_TRIAL_WRONG] > 0);
            assert_contains(seen.reason, fault == LAST_BIT_OF_LAST_ELEMENT ? "D[3][39] is" : "D[");
        }
    }
}

static void a_kernel_that_is_wrong_only_with_the_epilogue_is_never_timed(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "stages=1", 1e-6, FORGETS_BIAS);
    tg_problem problem = small_problem();
    problem.bias_type = TG_TYPE_F32;
    trial_log seen = {0};
    assert_null(strstr(tune(&device, problem, INFINITY, &seen).kernel, "stages=1"));
    assert_contains(seen.reason, "wrong on a known product");
}

static void a_batch_invariant_search_can_be_narrowed_to_any_family(void **state)
{
    (void)state;
    const char *const families[] = {"coopmat", "portable"}; /* They sum in different orders. */
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        host_device device = device_where("no kernel", "", 0, NO_FAULT);
        tg_problem problem = problem_of_shape(16, 64, 512);
        problem.flags = TG_BATCH_INVARIANT;
        problem.kernel = families[i];
        trial_log seen = {.stop_at = 2};
        tg_tuning *found = NULL;
        assert_int_equal(tg_tune(&device.base, &problem, INFINITY, observe, &seen, &found, NULL),
                         TG_OK);
        assert_int_equal(seen.outcomes[TG_TRIAL_TIMED], 2);
        assert_contains(found->entries[0].kernel, families[i]);
        tg_tuning_destroy(found);
        tg_device_destroy(&device.base);
    }
}

static void every_sound_problem_passes_verification(void **state)
{
    (void)state;
    random_source random = {7};
    for (int i = 0; i < 150; i++) {
        host_device device = device_where("no kernel", "", 0, NO_FAULT);
        tg_problem problem = random_problem(&random);
        problem.min_m = 0;
        problem.max_m = PICK(&random, 1, 3, 16, 35);
        problem.n = PICK(&random, 1, 8, 37);
        problem.k = PICK(&random, 1, 16, 67);
        problem.max_batch_count = PICK(&random, 1, 1, 3);
        trial_log seen = {.stop_at = 3};
        tune(&device, problem, INFINITY, &seen);
        assert_int_equal(seen.outcomes[TG_TRIAL_TIMED], seen.trials);
    }
    host_device device = device_where("no kernel", "", 0, NO_FAULT);
    tune(&device, problem_of_shape(2, 2, 50000), 0, &(trial_log){0});
}

/* Weights, or 8-bit inputs, with any scaling that they may have. */
static void make_quantised(random_source *random, tg_problem *problem)
{
    const tg_type scale_type = PICK(random, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32);
    problem->a_type =
        PICK(random, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_E4M3, TG_TYPE_E5M2, TG_TYPE_S8);
    problem->b_type = problem->a_type;
    problem->b_scaling = (tg_scaling){scale_type, TG_TYPE_NONE, PICK(random, TG_WHOLE, 1, 128),
                                      PICK(random, TG_WHOLE, 128)};
    if (tg_type_bits(problem->a_type) == 8) {
        problem->a_scaling = (tg_scaling){scale_type, TG_TYPE_NONE, PICK(random, TG_WHOLE, 1),
                                          PICK(random, TG_WHOLE, 128)};
        return;
    }
    problem->b_type = PICK(random, TG_TYPE_S8, TG_TYPE_U8, TG_TYPE_S4, TG_TYPE_U4);
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->b_scaling.depth = PICK(random, TG_WHOLE, 32, 64, 128);
    const tg_type zero_type = tg_traits_of(problem->b_type)->is_signed ? TG_TYPE_S8 : TG_TYPE_U8;
    problem->b_scaling.zero_type = PICK(random, TG_TYPE_NONE, zero_type);
}

static void scaled_and_grouped_problems_pass_verification(void **state)
{
    (void)state;
    random_source random = {8};
    for (int i = 0; i < 150; i++) {
        host_device device = device_where("no kernel", "", 0, NO_FAULT);
        tg_problem problem = problem_of_shape(PICK(&random, 1, 3, 35), PICK(&random, 1, 8, 131),
                                              PICK(&random, 1, 67, 260));
        problem.input_alignment = PICK(&random, 0, 16);
        problem.b_layout = PICK(&random, TG_ROW_MAJOR, TG_COLUMN_MAJOR);
        problem.group_count = PICK(&random, 0, 1, 5);
        problem.max_batch_count = problem.group_count > 0 ? 1 : PICK(&random, 1, 3);
        if (i % 5 != 0) {
            make_quantised(&random, &problem);
        }
        trial_log seen = {.stop_at = 1};
        tune(&device, problem, INFINITY, &seen);
        assert_int_equal(seen.outcomes[TG_TRIAL_TIMED], 1);
    }
}

static void grouped_and_invariant_products_try_no_split(void **state)
{
    (void)state;
    for (int grouped = 0; grouped <= 1; grouped++) {
        host_device device = device_where("split-k=2", "", 1e-6, NO_FAULT);
        tg_problem problem = small_problem();
        problem.group_count = grouped ? 3 : 0;
        problem.flags = grouped ? 0 : TG_BATCH_INVARIANT;
        trial_log seen = {0};
        assert_contains(tune(&device, problem, INFINITY, &seen).kernel, "split-k=1");
        assert_int_equal(seen.outcomes[TG_TRIAL_TIMED], seen.trials);
    }
}

static void unaligned_operands_tune_the_fallback(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "", 0.5e-3, NO_FAULT);
    tg_problem problem = problem_of_shape(20, 20, 21);
    problem.input_alignment = 0;
    assert_false(tune(&device, problem, INFINITY, &(trial_log){0}).aligned);
    problem.input_alignment = 16;
    assert_true(tune(&device, problem, INFINITY, &(trial_log){0}).aligned);
}

static void a_search_that_is_cut_short_keeps_its_best(void **state)
{
    (void)state;
    host_device device = device_where("coopmat:", "", 0.5e-3, NO_FAULT);
    trial_log seen = {0};
    const tg_tuning_entry only = tune(&device, small_problem(), 0, &seen);
    assert_string_equal(only.kernel, seen.first);
    assert_int_equal(seen.trials, 1);

    seen = (trial_log){.stop_at = 3}; /* By then the best of each family has been tried. */
    assert_contains(tune(&device, small_problem(), INFINITY, &seen).kernel, "coopmat:");
    assert_int_equal(seen.trials, 3);
}

static void a_kernel_that_loses_the_device_ends_the_search_with_its_best(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "", 1e-6, LOSES_DEVICE);
    trial_log seen = {0};
    assert_string_equal(tune(&device, small_problem(), INFINITY, &seen).kernel, seen.first);
    assert_int_equal(seen.outcomes[TG_TRIAL_WRONG], 1);
    assert_string_equal(seen.reason, "the device is lost");
}

static int lose_after_the_last_trial(void *context, const tg_trial *trial)
{
    host_device *device = context;
    assert_int_equal(trial->outcome, device->is_lost ? TG_TRIAL_WRONG : TG_TRIAL_TIMED);
    device->is_lost = trial->number == trial->count;
    return 0;
}

static void a_fault_in_the_final_leaves_the_others_to_win(void **state)
{
    (void)state;
    host_device device = device_where("no kernel", "", 0, NO_FAULT);
    tg_problem problem = small_problem();
    problem.workspace_limit = 0; /* So no splits are added to the count. */
    tg_tuning *found = NULL;
    assert_int_equal(
        tg_tune(&device.base, &problem, INFINITY, lose_after_the_last_trial, &device, &found, NULL),
        TG_OK);
    assert_true(device.is_lost && fabs(found->entries[0].seconds - 1e-3) < 1e-12);
    tg_tuning_destroy(found);
    tg_device_destroy(&device.base);
}

static void an_earlier_winner_is_tried_first(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "stages=1", 0.5e-3, NO_FAULT);
    tg_problem problem = small_problem();
    tg_tuning *earlier = NULL;
    assert_int_equal(tg_tune(&device.base, &problem, INFINITY, NULL, NULL, &earlier, NULL), TG_OK);
    problem.tuning = earlier;
    assert_string_equal(tune(&device, problem, 0, &(trial_log){0}).kernel,
                        earlier->entries[0].kernel);
    assert_contains(earlier->entries[0].kernel, "portable:");
    tg_tuning_destroy(earlier);
}

static void kernels_that_do_not_build_or_are_in_doubt_are_left_out(void **state)
{
    (void)state;
    host_device device = device_where("portable:", "", 1e-6, FAILS_TO_BUILD);
    trial_log seen = {0};
    assert_null(strstr(tune(&device, small_problem(), INFINITY, &seen).kernel, "portable"));
    assert_string_equal(seen.reason, "the compiler gave up");

    device = device_where("coopmat", "", 1e-6, NO_FAULT);
    strcpy(device.base.profile.matrix_doubt, "they are known to be wrong");
    assert_null(
        strstr(tune(&device, small_problem(), INFINITY, &(trial_log){0}).kernel, "coopmat"));
}

static void assert_fails(host_device device, tg_problem problem, double budget, tg_status status,
                         const char *cause)
{
    tg_error error = TG_ERROR_INIT;
    tg_tuning *tuning = NULL;
    assert_int_equal(tg_tune(&device.base, &problem, budget, NULL, NULL, &tuning, &error), status);
    assert_contains(error.message, cause);
    assert_null(tuning);
    tg_device_destroy(&device.base);
}

static void failures_name_their_cause_and_leave_nothing(void **state)
{
    (void)state;
    const tg_problem small = small_problem();
    assert_fails(device_where("", "", 1, WRITES_NOTHING), small, 99, TG_DRIVER_ERROR, "none of");
    assert_fails(device_where("", "", 1, LOSES_DEVICE), small, 99, TG_DEVICE_LOST, ":tile=");

    host_device device = device_where("", "", 1e-3, NO_FAULT);
    assert_fails(device, small, NAN, TG_INVALID_ARGUMENT, "budget_seconds");
    assert_fails(device, problem_of_shape(4, 4, 0), 1, TG_INVALID_ARGUMENT, "k is 0");
    assert_fails(device, problem_of_shape(TG_MAX_SIZE, TG_MAX_SIZE, TG_MAX_SIZE), 1,
                 TG_OUT_OF_DEVICE_MEMORY, "too large");
    device.base.profile.simulated = true;
    assert_fails(device, small, 1, TG_UNSUPPORTED, "simulated");
    device.base.imported = true;
    assert_fails(device, small, 1, TG_UNSUPPORTED, "imported");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_kernel_wins_whatever_its_cost),
        cmocka_unit_test(a_gain_within_the_noise_leaves_the_planner_its_choice),
        cmocka_unit_test(splits_are_searched_within_the_request_and_the_workspace_limit),
        cmocka_unit_test(a_wrong_kernel_is_never_timed_however_fast),
        cmocka_unit_test(a_kernel_that_is_wrong_only_with_the_epilogue_is_never_timed),
        cmocka_unit_test(a_batch_invariant_search_can_be_narrowed_to_any_family),
        cmocka_unit_test(every_sound_problem_passes_verification),
        cmocka_unit_test(scaled_and_grouped_problems_pass_verification),
        cmocka_unit_test(grouped_and_invariant_products_try_no_split),
        cmocka_unit_test(a_kernel_that_loses_the_device_ends_the_search_with_its_best),
        cmocka_unit_test(a_fault_in_the_final_leaves_the_others_to_win),
        cmocka_unit_test(an_earlier_winner_is_tried_first),
        cmocka_unit_test(unaligned_operands_tune_the_fallback),
        cmocka_unit_test(a_search_that_is_cut_short_keeps_its_best),
        cmocka_unit_test(kernels_that_do_not_build_or_are_in_doubt_are_left_out),
        cmocka_unit_test(failures_name_their_cause_and_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
