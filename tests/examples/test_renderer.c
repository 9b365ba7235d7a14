/* The renderer's fit can be run again, and its check can fail. */
#include "support/process.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})

static const char *const renderer = BUILT "/renderer/renderer";
static const char *const check_frames = BUILT "/renderer/check_frames";
static const char *const fit_lighting = BUILT "/renderer/fit_lighting";

static double fit(const char *path, const char *steps)
{
    const char *const preamble = "The error is ";
    const process_result result = RUN(fit_lighting, path, steps);
    assert_int_equal(result.status, 0);
    assert_memory_equal(result.out, preamble, strlen(preamble));
    return strtod(result.out + strlen(preamble), NULL);
}

static void a_new_fit_learns_and_is_drawn(void **state)
{
    (void)state;
    const double at_first = fit("short.f16", "0");
    assert_true(fit("short.f16", "100") < at_first / 3);
    assert_int_equal(RUN(renderer, "64", "64", "short.f16").status, 0);
    assert_int_equal(RUN(check_frames, "short.f16").status, 0);

    const process_result other = RUN(check_frames, EXAMPLES "/renderer/lighting.f16");
    assert_int_equal(other.status, 1);
    assert_contains(other.out, "WRONG");
}

static void a_stale_frame_is_found(void **state)
{
    (void)state;
    assert_int_equal(RUN(renderer, "64", "64").status, 0);
    assert_int_equal(remove("frame-5.png"), 0);
    assert_int_equal(symlink("frame-3.png", "frame-5.png"), 0);
    const process_result result = RUN(check_frames);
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
    assert_contains(RUN(check_frames, "absent.f16").err, "cannot open absent.f16");
    assert_contains(RUN(check_frames, EXAMPLES "/first_product.c").err, "but the network has");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_fit_learns_and_is_drawn),
        cmocka_unit_test(a_stale_frame_is_found),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
