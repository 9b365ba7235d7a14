/* The Vulkan examples have every barrier that they need, and need every one that they have. */
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRAME_BARRIERS = 4, TRAINING_BARRIERS = 8, CALL_BARRIERS = 3 };

static const char program[] = WATCHED "renderer";
static const char *const renderer[] = {program, "64", "64", NULL};
static const char *const trainer[] = {program, "--train", "6", "learnt.f16", "64", "64", NULL};
static const char *const feed_forward[] = {WATCHED "feed_forward_vulkan",
                                           BUILT "/feed_forward/model.gguf", NULL};

/* Returns what the example and its witness printed. */
static const char *run_cleanly(const char *const *example)
{
    unsetenv("DROP_BARRIER");
    const process_result result = run_program(example);
    if (result.status == EXIT_SKIPPED) {
        fputs(result.out, stdout);
        exit(EXIT_SKIPPED);
    }
    if (result.status != 0) {
        fail_msg("%s%s", result.out, result.err);
    }
    return result.out;
}

static void assert_each_is_needed(const char *const *example, int first, int count)
{
    /* With none dropped it validates to the end, so it leans on none of the products' own. */
    setenv("DROP_BARRIER", "0", 1);
    const process_result whole = run_program(example);
    if (strstr(whole.out, "products, as 0 dispatches") == NULL) {
        fail_msg("%s%s", whole.out, whole.err);
    }
    for (int barrier = first; barrier < first + count; barrier++) {
        char number[16];
        snprintf(number, sizeof number, "%d", barrier);
        setenv("DROP_BARRIER", number, 1);
        const process_result result = run_program(example);
        if (result.status == 0 || strstr(result.err, "hazard detected") == NULL) {
            fail_msg("no hazard without barrier %d: %s", barrier, result.err);
        }
    }
}

static void six_frames_and_a_resize_take_one_plan_and_validate(void **state)
{
    (void)state;
    const char *summary = run_cleanly(renderer);
    assert_contains(summary, "\n1 plans, 24 barriers, 2 in flight");
    assert_contains(summary, "\n6 products, as 6 dispatches and 0 barriers");
}

/* In the second frame, which the first is still in flight for. */
static void a_frame_needs_each_barrier(void **state)
{
    (void)state;
    assert_each_is_needed(renderer, FRAME_BARRIERS + 1, FRAME_BARRIERS);
}

static void six_frames_that_train_on_two_batch_sizes_take_five_plans_and_validate(void **state)
{
    (void)state;
    const char *summary = run_cleanly(trainer);
    assert_contains(summary, "over 16 samples");
    assert_contains(summary, "over 64 samples");
    assert_contains(summary, "\n5 plans, 72 barriers, 2 in flight");
    assert_contains(summary, "\n66 products, as 90 dispatches and 24 barriers");
}

static void training_needs_each_barrier(void **state)
{
    (void)state;
    assert_each_is_needed(trainer, (2 * FRAME_BARRIERS) + TRAINING_BARRIERS + 1, TRAINING_BARRIERS);
}

static void seven_counts_of_tokens_take_two_plans_and_validate(void **state)
{
    (void)state;
    const char *summary = run_cleanly(feed_forward);
    assert_contains(summary, "\n2 plans, 21 barriers, 1 in flight");
}

static void the_block_needs_each_barrier(void **state)
{
    (void)state;
    assert_each_is_needed(feed_forward, 1, CALL_BARRIERS);
}

int main(void)
{
#ifdef __SANITIZE_ADDRESS__
    cmocka_set_test_filter("*_validate"); /* The rest are slow here, and reach no other code. */
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(six_frames_and_a_resize_take_one_plan_and_validate),
        cmocka_unit_test(a_frame_needs_each_barrier),
        cmocka_unit_test(six_frames_that_train_on_two_batch_sizes_take_five_plans_and_validate),
        cmocka_unit_test(training_needs_each_barrier),
        cmocka_unit_test(seven_counts_of_tokens_take_two_plans_and_validate),
        cmocka_unit_test(the_block_needs_each_barrier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
