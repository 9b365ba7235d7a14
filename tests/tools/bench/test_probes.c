/* The probes behind tg_device_peaks, on the device that the argument selects. No time is judged.
 */
#include "support/testing.h"

#include "api/ceilings.h"

#include <stdio.h>

static tg_device *device;

static void each_probe_does_all_the_work_that_it_is_credited_with(void **state)
{
    (void)state;
    const tg_profile *profile = &device->profile;
    tg_probe probes[TG_MAX_PROBES];
    const uint32_t count = device->backend->list_probes(profile, probes);
    assert_int_equal(probes[0].unit, TG_UNIT_MEMORY);
    assert_int_equal(probes[1].unit, TG_UNIT_VECTOR);
    uint32_t matrices = 0;
    for (uint32_t i = 0; i < count; i++) {
        tg_error error = TG_ERROR_INIT;
        if (tg_probe_check(device, &probes[i], &error) != TG_OK) {
            fail_msg("probe %u: %s", i, error.message);
        }
        matrices += probes[i].unit == TG_UNIT_MATRIX;
    }
    assert_true(matrices >= profile->matrix_count);
}

static const tg_backend *real_backend;

static tg_status run_one_step_short(tg_device *on, const tg_sequence *products, double *seconds,
                                    tg_error *error)
{
    tg_launch launch = *products->launches;
    launch.k -= launch.kernel->values[TG_TILE_K];
    const tg_sequence product = tg_sequence_of(&launch);
    return real_backend->run(on, &product, seconds, error);
}

static void a_probe_that_does_less_is_caught(void **state)
{
    (void)state;
    real_backend = device->backend;
    tg_backend lazy = *real_backend;
    lazy.run = run_one_step_short;
    device->backend = &lazy;
    tg_probe probes[TG_MAX_PROBES];
    const uint32_t count = lazy.list_probes(&device->profile, probes);
    uint32_t caught = 0;
    for (uint32_t i = 0; i < count; i++) {
        caught += tg_probe_check(device, &probes[i], NULL) == TG_DRIVER_ERROR;
    }
    device->backend = real_backend;
    assert_int_equal(caught, count);
}

static void only_real_devices_are_measured(void **state)
{
    (void)state;
    double operations = -1;
    double bytes = -1;
    const tg_status status = tg_device_measure(device, TG_TYPE_S8, &operations, &bytes, NULL);
    assert_int_equal(status, device->profile.simulated ? TG_UNSUPPORTED : TG_OK);
    assert_true(device->profile.simulated || (operations > 0 && bytes > 0));
    operations = -1;
    assert_int_equal(tg_device_measure(device, TG_TYPE_S8, &operations, NULL, NULL), status);
    assert_true(device->profile.simulated || operations > 0);
}

int main(int argc, char **argv)
{
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(argv[argc - 1], &device, &error) != TG_OK) {
        printf("Skipped: %s\n", error.message);
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_probe_does_all_the_work_that_it_is_credited_with),
        cmocka_unit_test(a_probe_that_does_less_is_caught),
        cmocka_unit_test(only_real_devices_are_measured),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
