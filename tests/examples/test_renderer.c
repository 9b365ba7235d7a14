/* The renderer learns its light, draws what it has learnt, and has a check that can fail. */
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})

static const char *const renderer = BUILT "/renderer/renderer";
static const char *const check_frames = BUILT "/renderer/check_frames";
static const char *const shipped = EXAMPLES "/renderer/lighting.f16";

static double error_in_frame(const process_result *result, int frame)
{
    char preamble[48];
    snprintf(preamble, sizeof preamble, "Frame %d: the error is ", frame);
    assert_contains(result->out, preamble);
    return strtod(strstr(result->out, preamble) + strlen(preamble), NULL);
}

static void the_error_falls_and_what_was_learnt_is_drawn(void **state)
{
    (void)state;
    const process_result training = RUN(renderer, "--train", "48", "learnt.f16", "192", "96");
    assert_int_equal(training.status, 0);
    assert_true(error_in_frame(&training, 47) < error_in_frame(&training, 0) / 3);

    /* The last frame has a learning rate of 0, so it was drawn with the parameters in the file. */
    const char *last = strstr(RUN(check_frames, "learnt.f16").out, "frame-5.png");
    assert_non_null(last);
    assert_contains(last, "right");
}

/* On the weights that the test above saved. */
static void the_check_passes_only_the_right_weights_and_frames(void **state)
{
    (void)state;
    assert_int_equal(RUN(renderer, "64", "64", "learnt.f16").status, 0);
    assert_int_equal(RUN(check_frames, "learnt.f16").status, 0);

    const process_result other = RUN(check_frames, shipped);
    assert_int_equal(other.status, 1);
    assert_contains(other.out, "WRONG");

    assert_int_equal(remove("frame-5.png"), 0);
    assert_int_equal(symlink("frame-3.png", "frame-5.png"), 0);
    const process_result result = RUN(check_frames, "learnt.f16");
    assert_int_equal(remove("frame-5.png"), 0);
    assert_int_equal(result.status, 1);
    assert_true(strstr(result.out, "WRONG") > strstr(result.out, "frame-5.png"));
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    assert_contains(RUN(renderer, "4000", "64").err,
                    "WIDTH is '4000', but must be from 64 to 1920");
    assert_contains(RUN(renderer, "64", "64px").err, "HEIGHT is '64px'");
    assert_contains(RUN(renderer, "--train", "5", "x.f16").err,
                    "FRAMES is '5', but must be from 6");
    assert_contains(RUN(renderer, "--train", "6").err, "usage: renderer [--train FRAMES OUTPUT]");
    assert_contains(RUN(check_frames, "absent.f16").err, "cannot open absent.f16");
    assert_contains(RUN(check_frames, EXAMPLES "/first_product.c").err, "but the network has");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_falls_and_what_was_learnt_is_drawn),
        cmocka_unit_test(the_check_passes_only_the_right_weights_and_frames),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
