/* The submission policy, driven through race_probe against imaginary devices. */
#include "bench/race.h"
#include "cli/random.h"
#include "support/testing.h"

#include <math.h>

static const double limit_seconds = 0.25;

typedef struct imaginary_device {
    contender base;
    double row_seconds;
    double fixed_seconds;    /* Of each submission. */
    int64_t concurrent_rows; /* Fewer rows leave it partly idle, and take as long. */
    double longest;
    int submissions;
} imaginary_device;

static double duration(const imaginary_device *device, submission size)
{
    const double rows = fmax((double)size.rows, (double)device->concurrent_rows);
    return device->fixed_seconds + rows * size.repeats * device->row_seconds;
}

static cli_exit submit(contender *base, int64_t first_row, submission size, double *seconds)
{
    (void)first_row;
    imaginary_device *device = (imaginary_device *)base;
    *seconds = duration(device, size);
    device->longest = fmax(device->longest, *seconds);
    assert_true(++device->submissions < 40);
    return CLI_SUCCESS;
}

static const contender_functions functions = {.submit = submit, .has_device_clock = true};

static imaginary_device device_of(cli_shape shape, double flops_per_second, int64_t granule)
{
    return (imaginary_device){
        .base = {.functions = &functions, .row_granule = granule},
        .row_seconds = 2 * (double)shape.n * (double)shape.k / flops_per_second,
    };
}

static submission probe(imaginary_device *device, cli_shape shape)
{
    const workload work = {.shape = shape};
    const race event = {.limit_seconds = limit_seconds};
    device->base.work = &work;
    assert_int_equal(race_probe(&event, &device->base), CLI_SUCCESS);
    device->base.work = NULL;
    device->longest = fmax(device->longest, duration(device, device->base.size));
    return device->base.size;
}

static void a_product_that_would_trip_a_watchdog_is_cut_into_bands(void **state)
{
    (void)state;
    const cli_shape shape = {8192, 8192, 8192};
    imaginary_device device = device_of(shape, 1e12, 128);
    const submission size = probe(&device, shape);
    assert_int_equal(size.rows, 1792); /* 14 tiles take 0.24 s, and 15 would take 0.26 s. */
    assert_int_equal(size.repeats, 1);
    assert_true(device.longest <= limit_seconds);
    assert_true(fabs(device.base.probe_seconds - 1.0995) < 1e-4);
}

static void a_product_that_fits_stays_whole(void **state)
{
    (void)state;
    const cli_shape shape = {8192, 8192, 8192};
    imaginary_device device = device_of(shape, 5e12, 128);
    const submission size = probe(&device, shape);
    assert_int_equal(size.rows, 8192);
    assert_int_equal(size.repeats, 1);
}

static void short_products_are_repeated(void **state)
{
    (void)state;
    const cli_shape shape = {1024, 1024, 1024};
    imaginary_device device = device_of(shape, 1e13, 128);
    assert_int_equal(probe(&device, shape).repeats, 232); /* 0.05 s of 215 microseconds each. */

    const cli_shape tiny = {8, 8, 8};
    device = device_of(tiny, 1e13, 128);
    assert_int_equal(probe(&device, tiny).repeats, PACING_MAX_REPEATS);
}

static void a_probe_that_reads_zero_grows_only_by_steps(void **state)
{
    (void)state;
    const pacing pace = {1 << 20, 64, 1e9, limit_seconds};
    assert_int_equal(pacing_next(&pace, (submission){64, 1}, 0).rows, 512);
    assert_int_equal(pacing_next(&pace, (submission){1 << 20, 2}, 0).repeats, 16);
}

static void a_device_slower_than_assumed_gets_smaller_bands(void **state)
{
    (void)state;
    const pacing pace = {1000, 16, 1e3, limit_seconds};
    assert_int_equal(pacing_first(&pace).rows, 1000);
    assert_int_equal(pacing_next(&pace, (submission){1000, 1}, 1).rows, 240);
    assert_int_equal(pacing_next(&pace, (submission){1000, 1}, 1000).rows, 16);
}

static int64_t random_size(random_source *source)
{
    return random_between(source, 1, INT64_C(1) << random_between(source, 0, 17));
}

static void no_submission_passes_the_limit_unless_one_granule_does(void **state)
{
    (void)state;
    random_source source = {11};
    for (int i = 0; i < 5000; i++) {
        const cli_shape shape = {random_size(&source), random_size(&source), random_size(&source)};
        const int64_t granule = 16 * random_between(&source, 1, 16);
        imaginary_device device =
            device_of(shape, pow(10, 12.1 + 3 * random_real(&source)), granule);
        device.fixed_seconds = 1e-5 * (double)random_between(&source, 0, 100);
        device.concurrent_rows = granule * random_between(&source, 0, 8);
        const submission size = probe(&device, shape);

        const submission least = {granule < shape.m ? granule : shape.m, 1};
        assert_true(device.longest <= fmax(limit_seconds, duration(&device, least)) * 1.005);
        assert_true(size.rows >= 1 && size.repeats >= 1 && size.repeats <= PACING_MAX_REPEATS);
        assert_true(size.rows == shape.m ||
                    (size.rows < shape.m && size.rows % granule == 0 && size.repeats == 1));
    }
}

static void slow_rounds_are_fewer_but_always_have_a_middle(void **state)
{
    (void)state;
    assert_int_equal(pacing_rounds(0.1), 9);
    assert_int_equal(pacing_rounds(3), 5);
    assert_int_equal(pacing_rounds(600), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_that_would_trip_a_watchdog_is_cut_into_bands),
        cmocka_unit_test(a_product_that_fits_stays_whole),
        cmocka_unit_test(short_products_are_repeated),
        cmocka_unit_test(a_probe_that_reads_zero_grows_only_by_steps),
        cmocka_unit_test(a_device_slower_than_assumed_gets_smaller_bands),
        cmocka_unit_test(no_submission_passes_the_limit_unless_one_granule_does),
        cmocka_unit_test(slow_rounds_are_fewer_but_always_have_a_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
