/* Several products in one call, on the backend that the argument names. */
#include "api/backend.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { NARROW = 4, WIDE = 8, CALLS = 6 };

static tg_device *device;
static tg_backend counting;
static const tg_backend *real;
static int submissions;

static tg_status count_and_run(tg_device *on, const tg_sequence *products, double *seconds,
                               tg_error *error)
{
    submissions++;
    return real->run(on, products, seconds, error);
}

/* Layers that widen and narrow one row in turn, by matrices of ones. The device destroys it all. */
typedef struct chain {
    tg_buffer *rows[CALLS + 1];
    tg_dispatch dispatches[CALLS];
    tg_call calls[CALLS];
} chain;

static tg_plan *layer_on(tg_device *on, int64_t n, int64_t k)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, n, k);
    problem.min_m = problem.max_m = 1;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(on, &problem, &plan, &error), error);
    return plan;
}

static tg_buffer *ones(void)
{
    float values[NARROW * WIDE];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = 1;
    }
    tg_buffer *buffer = NULL;
    assert_int_equal(tg_buffer_create(device, sizeof values, values, &buffer, NULL), TG_OK);
    return buffer;
}

static void build(chain *made)
{
    const tg_plan *plans[] = {layer_on(device, WIDE, NARROW), layer_on(device, NARROW, WIDE)};
    const tg_span weights = tg_buffer_span(ones());
    made->rows[0] = ones();
    for (int i = 0; i < CALLS; i++) {
        made->rows[i + 1] = ones();
        made->dispatches[i] = tg_dispatch_of(1, tg_buffer_span(made->rows[i]), weights,
                                             tg_buffer_span(made->rows[i + 1]));
        made->calls[i] = (tg_call){plans[i % 2], &made->dispatches[i]};
    }
}

static float first_of(const tg_buffer *row)
{
    float value = 0;
    assert_int_equal(tg_buffer_read(row, 0, &value, sizeof value, NULL), TG_OK);
    return value;
}

static void each_sees_the_last_and_all_wait_once(void **state)
{
    (void)state;
    chain layers;
    build(&layers);
    tg_error error = TG_ERROR_INIT;
    submissions = 0;
    device->backend = &counting;
    const tg_status status = tg_device_run(device, layers.calls, CALLS, &error);
    device->backend = real;
    assert_tg_ok(status, error);
    assert_int_equal(submissions, 1);
    assert_true(first_of(layers.rows[CALLS]) ==
                (float)(NARROW * WIDE * NARROW * WIDE * NARROW * WIDE));
    assert_int_equal(tg_device_run(device, NULL, 0, NULL), TG_OK);
}

static void one_bad_call_is_named_and_none_runs(void **state)
{
    chain layers;
    build(&layers);
    tg_error error = TG_ERROR_INIT;
    layers.dispatches[4].m = 2;
    assert_int_equal(tg_device_run(device, layers.calls, CALLS, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "call 4: m is 2");
    assert_string_equal(error.field, "m");

    tg_device *other = NULL;
    assert_tg_ok(tg_device_open(*state, &other, &error), error);
    layers.calls[2].plan = layer_on(other, WIDE, NARROW);
    assert_int_equal(tg_device_run(device, layers.calls, CALLS, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "call 2: the plan is another device's");
    tg_device_destroy(other);

    layers.calls[1].plan = NULL;
    assert_int_equal(tg_device_run(device, layers.calls, CALLS, NULL), TG_INVALID_ARGUMENT);
    assert_true(first_of(layers.rows[1]) == 1);
}

int main(int argc, char **argv)
{
    char *selector = argv[argc - 1];
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(selector, &device, &error) != TG_OK) {
        printf("Skipped: %s\n", error.message);
        return error.status == TG_NO_DEVICE ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    real = device->backend;
    counting = *real;
    counting.run = count_and_run;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sees_the_last_and_all_wait_once),
        cmocka_unit_test_prestate(one_bad_call_is_named_and_none_runs, selector),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
