/* The Vulkan examples have every barrier that they need, and need every one that they have. */
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRAME_BARRIERS = 7, CALL_BARRIERS = 3 };

static const char *const renderer[] = {WATCHED "renderer", "64", "64", NULL};
static const char *const feed_forward[] = {WATCHED "feed_forward_vulkan",
                                           BUILT "/feed_forward/model.gguf", NULL};

static void assert_clean(const char *const *example, const char *summary)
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
    assert_contains(result.out, summary);
}

static void assert_each_is_needed(const char *const *example, int first, int count)
{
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

static void six_frames_and_a_resize_take_four_plans_and_validate(void **state)
{
    (void)state;
    assert_clean(renderer, "4 plans, 42 barriers, 2 in flight");
}

/* In the second frame, which the first is still in flight for. */
static void a_frame_needs_each_barrier(void **state)
{
    (void)state;
    assert_each_is_needed(renderer, FRAME_BARRIERS + 1, FRAME_BARRIERS);
}

static void seven_counts_of_tokens_take_two_plans_and_validate(void **state)
{
    (void)state;
    assert_clean(feed_forward, "2 plans, 21 barriers, 1 in flight");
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
        cmocka_unit_test(six_frames_and_a_resize_take_four_plans_and_validate),
        cmocka_unit_test(a_frame_needs_each_barrier),
        cmocka_unit_test(seven_counts_of_tokens_take_two_plans_and_validate),
        cmocka_unit_test(the_block_needs_each_barrier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
