/* How often a round repeats its product, found by race_probe on imaginary devices. */
#include "bench/race.h"
#include "cli/random.h"
#include "support/testing.h"

#include <math.h>

typedef struct imaginary_device {
    contender base;
    double product_seconds;
    double fixed_seconds; /* Of each submission. */
    uint32_t last_repeats;
    int submissions;
} imaginary_device;

static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    imaginary_device *device = (imaginary_device *)base;
    assert_true(repeats == 1 || repeats <= 8 * device->last_repeats);
    assert_true(++device->submissions < 40);
    device->last_repeats = repeats;
    *seconds = device->fixed_seconds + (repeats * device->product_seconds);
    return CLI_SUCCESS;
}

static imaginary_device probed(double product_seconds, double fixed_seconds, double limit_seconds)
{
    static const contender_functions functions = {.run = run, .has_device_clock = true};
    imaginary_device device = {.base.functions = &functions,
                               .product_seconds = product_seconds,
                               .fixed_seconds = fixed_seconds};
    assert_int_equal(race_probe(&(race){.limit_seconds = limit_seconds}, &device.base),
                     CLI_SUCCESS);
    return device;
}

static void a_long_product_is_warmed_up_and_timed_once(void **state)
{
    (void)state;
    const imaginary_device device = probed(1.5, 0, 0.25);
    assert_int_equal(device.submissions, 2);
    assert_int_equal(device.base.repeats, 1);
    assert_true(device.base.probe_seconds == 1.5);
}

static void short_products_are_repeated(void **state)
{
    (void)state;
    assert_int_equal(probed(215e-6, 0, 0.25).base.repeats, 232); /* 0.05 s of them. */
    assert_int_equal(probed(215e-6, 0, 0.01).base.repeats, 46);
    assert_int_equal(probed(1e-10, 0, 0.25).base.repeats, CONTENDER_MAX_REPEATS);
}

static void a_probe_that_reads_zero_grows_only_by_steps(void **state)
{
    (void)state;
    assert_int_equal(probed(0, 0, 0.25).submissions, 6); /* 1, 1, 8, 64, 512 and 1,024. */
}

static void repeats_never_take_a_submission_past_the_limit(void **state)
{
    (void)state;
    random_source source = {11};
    for (int i = 0; i < 5000; i++) {
        const double product = pow(10, -4 + (4 * random_real(&source)));
        const double fixed = 1e-5 * (double)random_between(&source, 0, 100);
        const double limit = pow(10, -2 + (2 * random_real(&source)));
        const uint32_t repeats = probed(product, fixed, limit).base.repeats;
        assert_true(repeats >= 1 && repeats <= CONTENDER_MAX_REPEATS);
        assert_true(repeats == 1 || fixed + (repeats * product) <= limit * 1.005);
    }
}

static void slow_rounds_are_fewer_but_always_have_a_middle(void **state)
{
    (void)state;
    assert_int_equal(race_default_rounds(0.1), 9);
    assert_int_equal(race_default_rounds(3), 5);
    assert_int_equal(race_default_rounds(600), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_product_is_warmed_up_and_timed_once),
        cmocka_unit_test(short_products_are_repeated),
        cmocka_unit_test(a_probe_that_reads_zero_grows_only_by_steps),
        cmocka_unit_test(repeats_never_take_a_submission_past_the_limit),
        cmocka_unit_test(slow_rounds_are_fewer_but_always_have_a_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
