/* Plans and devices shared between threads, under thread-safety validation; and what recording
 * must never do. cmocka cannot fail on another thread, so workers only note what they saw. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

#include <pthread.h>

enum { RECORDERS = 8, PRODUCTS_EACH = 12, N = 40, K = 64 };

static vulkan_app app;
static pthread_barrier_t starting_line;

static void run_together(void *(*work)(void *), void *workers, size_t worker_size, unsigned count)
{
    pthread_t threads[RECORDERS];
    assert_int_equal(pthread_barrier_init(&starting_line, NULL, count), 0);
    for (unsigned i = 0; i < count; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, (char *)workers + i * worker_size),
                         0);
    }
    for (unsigned i = 0; i < count; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    pthread_barrier_destroy(&starting_line);
}

typedef struct recorder {
    const tg_plan *plan;
    app_commands commands;
    host_product products[PRODUCTS_EACH];
    tg_error error;
} recorder;

static void *record_products(void *argument)
{
    recorder *self = argument;
    pthread_barrier_wait(&starting_line);
    for (int i = 0; i < PRODUCTS_EACH; i++) {
        (void)tg_vulkan_record(self->plan, self->commands.buffer, &self->products[i].dispatch,
                               &self->error);
        sched_yield();
    }
    return NULL;
}

static void record_from_eight_threads(const char *kernel)
{
    tg_problem problem = plain_problem(kernel, TG_TYPE_F16, 100, N, K);
    problem.min_m = 1;
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_plan_create(app.device, &problem, &plan, &error), error);
    static recorder recorders[RECORDERS];
    for (int i = 0; i < RECORDERS; i++) {
        recorders[i] = (recorder){plan, app_begin(&app), .error = TG_ERROR_INIT};
        for (int j = 0; j < PRODUCTS_EACH; j++) {
            const int number = j * RECORDERS + i;
            recorders[i].products[j] = product_create(&app, &problem, plan, (uint64_t)number);
            recorders[i].products[j].dispatch.m = 1 + number;
            recorders[i].products[j].dispatch.alpha = (float)(1 + number);
        }
    }

    const long allocations = spy.allocations;
    const long locks = spy.locks;
    const long calls_but_commands = spy.calls - spy.commands;
    assert_true(allocations > 0 && locks > 0 && calls_but_commands > 0); /* Planning made each. */
    run_together(record_products, recorders, sizeof recorders[0], RECORDERS);
    assert_int_equal(spy.allocations, allocations);
    assert_int_equal(spy.locks, locks);
    assert_int_equal(spy.calls - spy.commands, calls_but_commands);

    for (int i = 0; i < RECORDERS; i++) {
        assert_string_equal(recorders[i].error.message, "");
        app_finish(&app, recorders[i].commands);
        for (int j = 0; j < PRODUCTS_EACH; j++) {
            product_verify(&recorders[i].products[j]);
            product_destroy(&recorders[i].products[j]);
        }
    }
    tg_plan_destroy(plan);
}

static void eight_threads_record_one_plan_and_only_record(void **state)
{
    (void)state;
    record_from_eight_threads(NULL);
    record_from_eight_threads("portable:split-k=2");
}

enum { SIZE = 16, ROUNDS = 1000 };

typedef struct submitter {
    tg_device *device;
    const tg_problem *problem;
    const tg_plan *shared_plan;
    float value;
    int right_results;
    tg_error error;
} submitter;

/* Squares a matrix whose elements are all `value`, with buffers of its own and now and then with a
 * plan of its own. */
static bool square_once(submitter *self, int round)
{
    float values[SIZE * SIZE];
    for (int i = 0; i < SIZE * SIZE; i++) {
        values[i] = self->value;
    }
    tg_error *error = &self->error;
    tg_buffer *input = NULL;
    tg_buffer *output = NULL;
    tg_plan *own_plan = NULL;
    bool right =
        tg_buffer_create(self->device, sizeof values, values, &input, error) == TG_OK &&
        tg_buffer_create(self->device, sizeof values, NULL, &output, error) == TG_OK &&
        (round % 10 != 0 || tg_plan_create(self->device, self->problem, &own_plan, error) == TG_OK);
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = SIZE;
    dispatch.alpha = (float)round;
    dispatch.a.memory = dispatch.b.memory = tg_buffer_span(input);
    dispatch.d.memory = tg_buffer_span(output);
    const tg_plan *plan = own_plan ? own_plan : self->shared_plan;
    const tg_dispatch *timed = &dispatch;
    double seconds = 0;
    right = right &&
            (round % 7 == 0 ? tg_plan_time(plan, &timed, 1, 2, &seconds, error)
                            : tg_plan_run(plan, &dispatch, error)) == TG_OK &&
            tg_buffer_read(output, 0, values, sizeof values, error) == TG_OK;
    for (int i = 0; i < SIZE * SIZE; i++) {
        right = right && values[i] == dispatch.alpha * SIZE * self->value * self->value;
    }
    tg_plan_destroy(own_plan);
    tg_buffer_destroy(input);
    tg_buffer_destroy(output);
    return right;
}

static void *submit_products(void *argument)
{
    submitter *self = argument;
    pthread_barrier_wait(&starting_line);
    for (int round = 1; round <= ROUNDS; round++) {
        self->right_results += square_once(self, round);
    }
    return NULL;
}

static void two_threads_share_an_opened_device(void **state)
{
    (void)state;
    tg_problem problem = plain_problem(NULL, TG_TYPE_F32, SIZE, SIZE, SIZE);
    problem.workspace_limit = 0;
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    assert_tg_ok(tg_device_open("vulkan", &device, &error), error);
    assert_tg_ok(tg_plan_create(device, &problem, &plan, &error), error);
    submitter submitters[] = {{device, &problem, plan, 2, 0, TG_ERROR_INIT},
                              {device, &problem, plan, 3, 0, TG_ERROR_INIT}};
    run_together(submit_products, submitters, sizeof submitters[0], 2);
    for (int i = 0; i < 2; i++) {
        assert_string_equal(submitters[i].error.message, "");
        assert_int_equal(submitters[i].right_results, ROUNDS);
    }
    tg_plan_destroy(plan);
    tg_device_destroy(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(eight_threads_record_one_plan_and_only_record),
        validated_test(two_threads_share_an_opened_device),
    };
    spy_start(&app);
    app_open_extended(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
