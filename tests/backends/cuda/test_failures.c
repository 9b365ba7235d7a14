/* Each driver call and each host allocation fails in turn. The failure must be reported as what it
 * was, and must leave nothing behind. */
#include "backends/cuda/device_product.h"
#include "backends/vulkan/spy.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 32, DEPTH = 128 };

typedef tg_status scenario(tg_error *error);

static cuda_app app;
static product_subcase subcase;
static tg_problem problem;
static device_product product;
static tg_span scratch = {.size = TG_SELF_CHECK_BYTES};

/* ---- Failing ------------------------------------------------------------------------------- */

static struct {
    long calls, failing_call;
    CUresult result;
    char failed[64];
} driver;

/* If letting go of something fails, no one can do anything about it. */
static bool is_release(const char *name)
{
    return strstr(name, "Destroy") || strstr(name, "Release") || strstr(name, "Unload") ||
           strstr(name, "Free") || strstr(name, "PopCurrent") || strstr(name, "EndCapture");
}

static bool is_tearing_down;

static int fail_in_turn(const char *name)
{
    if (is_tearing_down || is_release(name) || ++driver.calls != driver.failing_call) {
        return CUDA_SUCCESS;
    }
    snprintf(driver.failed, sizeof driver.failed, "%s", name);
    return (int)driver.result;
}

static tg_status run_without_leaks(scenario *run, tg_error *error)
{
    const long allocations = spy.live_allocations;
    const uint32_t objects = tg_simulator_live_objects();
    is_tearing_down = false;
    const tg_status status = run(error);
    is_tearing_down = true;
    CUcontext current = NULL;
    assert_cuda_ok(cuCtxGetCurrent(&current));
    if (spy.live_allocations != allocations || tg_simulator_live_objects() != objects ||
        current != app.context) {
        fail_msg("something was left behind after \"%s\"", error->message);
    }
    return status;
}

static void fail_each_driver_call(scenario *run)
{
    static const struct {
        CUresult result;
        tg_status status;
    } failures[] = {{CUDA_ERROR_OUT_OF_MEMORY, TG_OUT_OF_DEVICE_MEMORY},
                    {CUDA_ERROR_ILLEGAL_ADDRESS, TG_DEVICE_LOST},
                    {CUDA_ERROR_UNKNOWN, TG_DRIVER_ERROR}};
    tg_simulator_set_hooks((tg_simulator_hooks){.on_call = fail_in_turn});
    int unreported = 0;
    for (long turn = 1;; turn++) {
        const size_t kind = (size_t)turn % COUNT_OF(failures);
        driver.calls = 0;
        driver.failing_call = turn;
        driver.result = failures[kind].result;
        tg_error error = TG_ERROR_INIT;
        const tg_status status = run_without_leaks(run, &error);
        if (driver.calls < turn) {
            assert_tg_ok(status, error);
            assert_true(turn > 1);
            break;
        }
        /* The context is entered once to free the self-check's buffer, which is a release too. */
        if (status == TG_OK && strcmp(driver.failed, "cuCtxPushCurrent") == 0 &&
            ++unreported == 1) {
            continue;
        }
        assert_int_equal(status, failures[kind].status);
        assert_int_equal(error.driver_code, driver.result);
        assert_contains(error.message, driver.failed);
    }
    tg_simulator_set_hooks((tg_simulator_hooks){0});
}

static void fail_each_allocation(scenario *run)
{
    for (long turn = 1;; turn++) {
        spy.failed = NULL;
        spy.failing_allocation = spy.allocations + turn;
        tg_error error = TG_ERROR_INIT;
        const tg_status status = run_without_leaks(run, &error);
        spy.failing_allocation = 0;
        if (spy.failed == NULL) {
            assert_tg_ok(status, error);
            assert_true(turn > 1);
            break;
        }
        assert_int_equal(status, TG_OUT_OF_HOST_MEMORY);
    }
}

/* ---- Scenarios ----------------------------------------------------------------------------- */

static tg_status import_and_launch(tg_error *error)
{
    const tg_cuda_context context = TG_CUDA_CONTEXT_INIT;
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_status status = tg_cuda_import(&context, &device, error);
    status = status ? status : tg_cuda_plan_create(device, &problem, NULL, scratch, &plan, error);
    status = status ? status : tg_cuda_launch(plan, NULL, &product.dispatch, error);
    is_tearing_down = true;
    assert_int_equal(device_product_take_result(&product), status == TG_OK);
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    return status;
}

static tg_status run_and_time(const tg_plan *plan, tg_buffer *const buffers[3], tg_error *error)
{
    tg_dispatch dispatch = subcase.dispatch;
    dispatch.a.memory = dispatch.b.memory = tg_buffer_span(buffers[0]);
    dispatch.d.memory = tg_buffer_span(buffers[1]);
    dispatch.workspace = tg_buffer_span(buffers[2]);
    const tg_dispatch *timed = &dispatch;
    double seconds = 0;
    float corner = 0;
    tg_status status = tg_plan_run(plan, &dispatch, error);
    status = status ? status : tg_plan_time(plan, &timed, 1, 1, &seconds, error);
    status = status ? status : tg_buffer_read(buffers[1], 0, &corner, sizeof corner, error);
    assert_true(status != TG_OK || corner == DEPTH);
    return status;
}

static tg_status open_and_run(tg_error *error)
{
    static uint16_t ones[SIZE * DEPTH];
    for (size_t i = 0; i < COUNT_OF(ones); i++) {
        ones[i] = 0x3C00;
    }
    const uint64_t sizes[] = {sizeof ones, product.dispatch.d.memory.size,
                              product.dispatch.workspace.size};
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_buffer *buffers[3] = {NULL};
    tg_status status = tg_device_open("cuda", &device, error);
    status = status ? status : tg_plan_create(device, &problem, &plan, error);
    for (int i = 0; i < 3 && status == TG_OK; i++) {
        status = tg_buffer_create(device, sizes[i], NULL, &buffers[i], error);
    }
    status = status ? status : tg_buffer_write(buffers[0], 0, ones, sizeof ones, error);
    status = status ? status : run_and_time(plan, buffers, error);
    is_tearing_down = true;
    for (int i = 0; i < 3; i++) {
        tg_buffer_destroy(buffers[i]);
    }
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    return status;
}

static tg_status list_devices(tg_error *error)
{
    char *text = NULL;
    const tg_status status = tg_device_list(&text, error);
    if (status == TG_OK) {
        assert_contains(text, "cuda:0");
    }
    tg_free(text);
    return status;
}

/* ---- Tests --------------------------------------------------------------------------------- */

static void importing_planning_and_launching(void **state)
{
    (void)state;
    fail_each_driver_call(import_and_launch);
    fail_each_allocation(import_and_launch);
}

static void opening_copying_running_and_timing(void **state)
{
    (void)state;
    fail_each_driver_call(open_and_run);
    fail_each_allocation(open_and_run);
}

static void listing(void **state)
{
    (void)state;
    fail_each_allocation(list_devices);
}

/* The simulator's hook, whose text is not the spy's to count. */
static char *make_it_trap(char *text)
{
    for (char *wait = text; (wait = strstr(wait, "griddepcontrol.wait")) != NULL;) {
        memcpy(wait, "trap;//", strlen("trap;//")); /* NOLINT(bugprone-not-null-terminated-result):
                                                       it overwrites the middle of a string. */
    }
    return text;
}

static void a_kernel_fault_loses_the_device_and_leaks_nothing(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    tg_simulator_set_hooks((tg_simulator_hooks){.on_ptx = make_it_trap});
    assert_int_equal(run_without_leaks(open_and_run, &error), TG_DEVICE_LOST);
    tg_simulator_set_hooks((tg_simulator_hooks){0});
    assert_tg_ok(run_without_leaks(open_and_run, &error), error);
}

static int start(void **state)
{
    (void)state;
    json_set_alloc_funcs(malloc, free); /* The spy's, by the time that this is linked. */
    spy.no_loader = true;
    cuda_app_start(&app, 0);
    subcase = simple_subcase("tma-multistage:tile=64x32x64,split-k=2", SIZE, SIZE, DEPTH);
    problem = subcase.problem;
    problem.kernel = subcase.kernel;
    tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
    product = device_product_create(&subcase, plan, 0);
    tg_plan_destroy(plan);
    CUdeviceptr memory = 0;
    assert_cuda_ok(cuMemAlloc(&memory, scratch.size));
    scratch.address = memory;
    return 0;
}

static int finish(void **state)
{
    (void)state;
    cuMemFree(scratch.address);
    device_product_destroy(&product);
    cuda_app_stop(&app);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(importing_planning_and_launching),
        cmocka_unit_test(opening_copying_running_and_timing),
        cmocka_unit_test(listing),
        cmocka_unit_test(a_kernel_fault_loses_the_device_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, start, finish);
}
