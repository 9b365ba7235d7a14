/* What an application may rely on when it lends its context and streams. */
#include "backends/cuda/device_product.h"
#include "backends/vulkan/spy.h"

#include <pthread.h>

enum { THREADS = 4, LAUNCHES = 2 };

/* One of each way to launch: with maps and without, in clusters, and in two passes. */
static const char *const kernels[] = {
    "tma-specialized:tile=128x128x64,cluster=2x1,split-k=1",
    "tma-multistage:tile=64x64x64,split-k=2",
    "mma:tile=64x64x64,split-k=1",
};

static cuda_app app;
static tg_error error;

static int start(void **state)
{
    (void)state;
    error = (tg_error)TG_ERROR_INIT;
    cuda_app_start(&app, 0);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    tg_simulator_set_hooks((tg_simulator_hooks){0});
    cuda_app_stop(&app);
    return tg_simulator_live_objects() == 0 ? 0 : -1;
}

static CUcontext current_context(void)
{
    CUcontext context = NULL;
    assert_cuda_ok(cuCtxGetCurrent(&context));
    return context;
}

static void the_current_context_is_left_as_it_was(void **state)
{
    (void)state;
    const product_subcase subcase = simple_subcase("", 40, 32, 64);
    CUcontext other = NULL;
    assert_cuda_ok(cuCtxCreate(&other, NULL, 0, 0));

    tg_cuda_context context = TG_CUDA_CONTEXT_INIT;
    context.context = app.context;
    tg_device *device = NULL;
    assert_tg_ok(tg_cuda_import(&context, &device, &error), error);
    tg_plan *plan = plan_for_subcase(device, &subcase);
    assert_ptr_equal(current_context(), other);

    assert_cuda_ok(cuCtxPushCurrent(app.context));
    device_product product = device_product_create(&subcase, plan, 0);
    assert_cuda_ok(cuCtxPopCurrent(NULL));
    /* The default stream is that of the plan's context, not of the current one. */
    assert_tg_ok(tg_cuda_launch(plan, NULL, &product.dispatch, &error), error);
    assert_cuda_ok(cuCtxSynchronize_v2(app.context));
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    assert_ptr_equal(current_context(), other);

    assert_cuda_ok(cuCtxDestroy(other));
    assert_true(device_product_take_result(&product));
    device_product_destroy(&product);
}

static void no_context_means_the_current_one(void **state)
{
    (void)state;
    const tg_cuda_context context = TG_CUDA_CONTEXT_INIT;
    tg_device *device = NULL;
    assert_cuda_ok(cuCtxPopCurrent(NULL));
    assert_int_equal(tg_cuda_import(&context, &device, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "none current");

    assert_cuda_ok(cuCtxPushCurrent(app.context));
    tg_device_destroy(app.harness.device);
    assert_tg_ok(tg_cuda_import(&context, &app.harness.device, &error), error);
    const product_subcase subcase = simple_subcase("", 40, 32, 64);
    assert_true(cuda_app_passes(&app, &subcase));
}

typedef struct worker {
    pthread_t thread;
    const tg_plan *plan;
    CUstream stream;
    device_product product;
    tg_status status;
} worker;

static void *launch_repeatedly(void *argument)
{
    worker *self = argument;
    for (int i = 0; i < LAUNCHES && self->status == TG_OK; i++) {
        self->status = tg_cuda_launch(self->plan, self->stream, &self->product.dispatch, NULL);
    }
    return NULL;
}

/* The threads have no current context, and each has its own M, buffers and stream. */
static void launch_from_threads(const char *kernel)
{
    product_subcase subcase = simple_subcase(kernel, 100, 48, 200);
    subcase.problem.min_m = 1;
    tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        subcase.dispatch.m = 100 - 30 * i;
        workers[i] =
            (worker){.plan = plan, .product = device_product_create(&subcase, plan, (uint64_t)i)};
        assert_cuda_ok(cuStreamCreate(&workers[i].stream, CU_STREAM_NON_BLOCKING));
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&workers[i].thread, NULL, launch_repeatedly, &workers[i]),
                         0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
        assert_int_equal(workers[i].status, TG_OK);
    }
    tg_plan_destroy(plan);
    /* The simulator runs a stream only when it is waited for, so each launch was on its own. */
    for (int i = 0; i < THREADS; i++) {
        assert_false(device_product_take_result(&workers[i].product));
        assert_cuda_ok(cuStreamSynchronize(workers[i].stream));
        assert_true(device_product_take_result(&workers[i].product));
    }
    for (int i = 0; i < THREADS; i++) {
        device_product_destroy(&workers[i].product);
    }
}

static void one_plan_serves_several_threads_and_streams(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        launch_from_threads(kernels[i]);
    }
}

/* A tensor map that was rewritten in place would give both launches the second's buffers. */
static void replay_two_launches(const char *kernel)
{
    const product_subcase subcase = simple_subcase(kernel, 128, 128, 128);
    tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
    device_product products[] = {device_product_create(&subcase, plan, 1),
                                 device_product_create(&subcase, plan, 2)};
    tg_dispatch sharing_a_workspace = products[1].dispatch;
    sharing_a_workspace.workspace = products[0].dispatch.workspace;

    /* The plan's first launches are the captured ones. */
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    assert_cuda_ok(cuStreamBeginCapture(app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_tg_ok(tg_cuda_launch(plan, app.stream, &products[0].dispatch, &error), error);
    assert_tg_ok(tg_cuda_launch(plan, app.stream, &sharing_a_workspace, &error), error);
    assert_cuda_ok(cuStreamEndCapture(app.stream, &graph));
    assert_cuda_ok(cuGraphInstantiate(&executable, graph, 0));
    tg_plan_destroy(plan);

    assert_cuda_ok(cuStreamSynchronize(app.stream));
    assert_false(device_product_take_result(&products[0]));
    for (int replay = 0; replay < 2; replay++) {
        assert_cuda_ok(cuGraphLaunch(executable, app.stream));
        assert_cuda_ok(cuStreamSynchronize(app.stream));
        assert_true(device_product_take_result(&products[0]));
        assert_true(device_product_take_result(&products[1]));
    }
    device_product_destroy(&products[0]);
    device_product_destroy(&products[1]);
}

static void each_launch_in_a_graph_keeps_its_own_buffers(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        replay_two_launches(kernels[i]);
    }
}

static struct {
    int launches, loads, others;
} seen;

static int tally_call(const char *name)
{
    if (strcmp(name, "cuLaunchKernelEx") == 0) {
        seen.launches++;
    } else if (strcmp(name, "cuModuleLoadData") == 0) {
        seen.loads++;
    } else if (strcmp(name, "cuCtxPushCurrent") != 0 && strcmp(name, "cuCtxPopCurrent") != 0 &&
               strcmp(name, "cuTensorMapEncodeTiled") != 0) {
        seen.others++;
    }
    return CUDA_SUCCESS;
}

static void watch_calls(void)
{
    seen.launches = seen.loads = seen.others = 0;
    tg_simulator_set_hooks((tg_simulator_hooks){.on_call = tally_call});
}

static void a_launch_never_allocates_locks_loads_or_waits(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const product_subcase subcase = simple_subcase(kernels[i], 20, 32, 256);
        const long unplanned = spy.allocations;
        tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
        assert_true(spy.allocations > unplanned);
        device_product product = device_product_create(&subcase, plan, 0);

        const long allocations = spy.allocations;
        const long locks = spy.locks;
        watch_calls();
        assert_tg_ok(tg_cuda_launch(plan, app.stream, &product.dispatch, &error), error);
        assert_int_equal(seen.launches, product.dispatch.workspace.size > 0 ? 2 : 1);
        assert_int_equal(seen.loads + seen.others, 0);
        assert_int_equal(spy.allocations, allocations);
        assert_int_equal(spy.locks, locks);

        device_product_destroy(&product);
        tg_plan_destroy(plan);
    }
}

static void a_refused_launch_reaches_no_stream(void **state)
{
    (void)state;
    const product_subcase subcase = simple_subcase(kernels[1], 20, 32, 256);
    tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
    device_product product = device_product_create(&subcase, plan, 0);
    product.dispatch.workspace.size--;
    watch_calls();
    assert_int_equal(tg_cuda_launch(plan, app.stream, &product.dispatch, &error),
                     TG_INVALID_ARGUMENT);
    assert_contains(error.message, "workspace");
    assert_int_equal(tg_cuda_launch(NULL, app.stream, &product.dispatch, &error),
                     TG_INVALID_ARGUMENT);
    assert_int_equal(tg_plan_run(plan, &product.dispatch, &error), TG_UNSUPPORTED);
    assert_int_equal(seen.launches, 0);
    device_product_destroy(&product);
    tg_plan_destroy(plan);
}

/* The second plan needs less shared memory, and must not lower the first one's limit. */
static void plans_share_a_module_whatever_their_shared_memory(void **state)
{
    (void)state;
    const product_subcase deep =
        simple_subcase("tma-multistage:tile=64x64x64,stages=12,split-k=1", 64, 64, 64);
    const product_subcase shallow =
        simple_subcase("tma-multistage:tile=64x64x64,stages=1,split-k=1", 64, 64, 64);
    watch_calls();
    tg_plan *plan = plan_for_subcase(app.harness.device, &deep);
    assert_true(cuda_app_passes(&app, &shallow));
    assert_int_equal(seen.loads, 1);

    device_product product = device_product_create(&deep, plan, 0);
    assert_tg_ok(tg_cuda_launch(plan, NULL, &product.dispatch, &error), error);
    assert_true(device_product_take_result(&product));
    device_product_destroy(&product);
    tg_plan_destroy(plan);
}

#define EMBEDDED(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        EMBEDDED(the_current_context_is_left_as_it_was),
        EMBEDDED(no_context_means_the_current_one),
        EMBEDDED(one_plan_serves_several_threads_and_streams),
        EMBEDDED(each_launch_in_a_graph_keeps_its_own_buffers),
        EMBEDDED(a_launch_never_allocates_locks_loads_or_waits),
        EMBEDDED(a_refused_launch_reaches_no_stream),
        EMBEDDED(plans_share_a_module_whatever_their_shared_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
