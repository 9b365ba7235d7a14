/* Views whose lines repeat or overlap, worked out by hand, on the backend that the argument names.
 * A stride of 0, which tensor libraries give an expanded axis, is TG_REPEATED here. */
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/tilegemm.h>

static tg_device *device; /* It destroys the plans and buffers. */

static tg_span span_of(const float *values, size_t bytes)
{
    tg_buffer *buffer = NULL;
    assert_int_equal(tg_buffer_create(device, bytes, values, &buffer, NULL), TG_OK);
    return tg_buffer_span(buffer);
}

/* [1, 10] times a 2 x 2 view of `b`. */
static void assert_product(tg_layout layout, tg_matrix b, float first, float second)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 2, 2);
    problem.max_m = 1;
    problem.b_layout = layout;
    problem.flags = TG_SKIP_SELF_CHECK; /* It would compile kernels that nothing here runs. */
    const float a[] = {1, 10};
    float d[2] = {0};
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    tg_buffer *result = NULL;
    assert_tg_ok(tg_plan_create(device, &problem, &plan, &error), error);
    assert_tg_ok(tg_buffer_create(device, sizeof d, d, &result, &error), error);
    tg_dispatch dispatch =
        tg_dispatch_of(1, span_of(a, sizeof a), b.memory, tg_buffer_span(result));
    dispatch.b = b;
    assert_tg_ok(tg_plan_run(plan, &dispatch, &error), error);
    assert_tg_ok(tg_buffer_read(result, 0, d, sizeof d, &error), error);
    assert_true(d[0] == first && d[1] == second);
}

static void a_column_or_a_row_may_be_expanded(void **state)
{
    (void)state;
    const float line[] = {2, 3};
    const tg_matrix expanded = {span_of(line, sizeof line), TG_REPEATED, 0};
    assert_product(TG_COLUMN_MAJOR, expanded, 32, 32);
    assert_product(TG_ROW_MAJOR, expanded, 22, 33);
}

static void lines_may_be_windows_of_one_signal(void **state)
{
    (void)state;
    const float signal[] = {2, 3, 5};
    assert_product(TG_COLUMN_MAJOR, (tg_matrix){span_of(signal, sizeof signal), 1, 0}, 32, 53);
}

int main(int argc, char **argv)
{
    tg_error error = TG_ERROR_INIT;
    if (tg_device_open(argv[argc - 1], &device, &error) != TG_OK) {
        printf("Skipped: %s\n", error.message);
        return error.status == TG_NO_DEVICE ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_or_a_row_may_be_expanded),
        cmocka_unit_test(lines_may_be_windows_of_one_signal),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tg_device_destroy(device);
    return failures;
}
