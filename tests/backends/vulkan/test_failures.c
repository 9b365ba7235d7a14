/* Each host allocation and each Vulkan call of a whole use of the library fails in turn. The use
 * must end in a fitting status or in its usual result, and leave nothing behind. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 16 };

static vulkan_app app;

/* Uses the library, and releases everything whatever happens. */
typedef tg_status scenario(tg_error *error);

static tg_problem small_problem(void)
{
    /* Hundreds of uses each build it anew, and no kernel with two passes compiles sooner. */
    const char *kernel = "skinny:tile=1x8x4,thread=1x1,slices=1,split-k=2";
    return plain_problem(kernel, TG_TYPE_F32, SIZE, SIZE, SIZE);
}

/* What a call returns is NULL exactly when it fails. */
static tg_status returned(tg_status status, const void *object)
{
    if ((status == TG_OK) != (object != NULL)) {
        fail_msg("failing %s gave status %d and object %p", spy.failed, status, object);
    }
    return status;
}

/* ---- Scenarios ----------------------------------------------------------------------------- */

/* Text must be what it was when nothing failed. This releases it. */
static tg_status returned_text(tg_status status, char *text, uint64_t *usual_hash)
{
    if (returned(status, text) == TG_OK) {
        uint64_t hash = 1;
        for (const char *at = text; *at != '\0'; at++) {
            hash = hash * 31 + (unsigned char)*at;
        }
        if (spy.failed == NULL) {
            *usual_hash = hash;
        } else if (hash != *usual_hash) {
            fail_msg("failing %s changed the text, and was not reported: %s", spy.failed, text);
        }
    }
    tg_free(text);
    return status;
}

static tg_status list_devices(tg_error *error)
{
    static uint64_t usual;
    char *text = NULL;
    const tg_status status = tg_device_list(&text, error);
    if (status == TG_OK && spy.failing_call != 0 && spy.failed != NULL) {
        /* A device that fails is listed as unusable, by the call that failed. */
        assert_contains(text, spy.failed);
        tg_free(text);
        return TG_OK;
    }
    return returned_text(status, text, &usual);
}

static tg_status explain(const tg_profile *profile, const tg_problem *problem, tg_error *error)
{
    static uint64_t usual[2];
    tg_schedule *schedule = NULL;
    char *text = NULL;
    tg_status status = tg_schedule_create(profile, problem, &schedule, error);
    if (returned(status, schedule) == TG_OK) {
        status = tg_schedule_explain(schedule, &text, error);
        returned_text(status, text, &usual[0]);
    }
    if (status == TG_OK) {
        uint32_t *words = NULL;
        size_t word_count = 0;
        status = tg_schedule_spirv(schedule, 0, &text, &words, &word_count, error);
        returned(status, words);
        returned_text(status, text, &usual[1]);
        tg_free(words);
    }
    tg_schedule_destroy(schedule);
    return status;
}

static tg_status plan_without_a_device(tg_error *error)
{
    static uint64_t usual[2];
    const tg_problem problem = small_problem();
    tg_profile *profile = NULL;
    char *text = NULL;
    tg_status status = tg_profile_to_json(tg_device_profile(app.device), &text, error);
    if (returned_text(status, text, &usual[0]) == TG_OK) {
        status = tg_profile_from_name("lavapipe", &profile, error);
        returned(status, profile);
    }
    if (status == TG_OK) {
        status = tg_profile_list_candidates(profile, &problem, &text, error);
        returned_text(status, text, &usual[1]);
    }
    if (status == TG_OK) {
        status = explain(profile, &problem, error);
    }
    tg_profile_destroy(profile);
    return status;
}

/* Squares a matrix of twos, with the buffers for input, output and workspace. */
static tg_status square(const tg_plan *plan, tg_buffer *const buffers[3], tg_error *error)
{
    float values[SIZE * SIZE];
    for (int i = 0; i < SIZE * SIZE; i++) {
        values[i] = 2;
    }
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = SIZE;
    dispatch.a.memory = dispatch.b.memory = tg_buffer_span(buffers[0]);
    dispatch.d.memory = tg_buffer_span(buffers[1]);
    dispatch.workspace = tg_buffer_span(buffers[2]);
    const tg_dispatch *timed = &dispatch;
    double seconds = 0;
    tg_status status = tg_buffer_write(buffers[0], 0, values, sizeof values, error);
    status = status ? status : tg_plan_run(plan, &dispatch, error);
    status = status ? status : tg_plan_time(plan, &timed, 1, 2, &seconds, error);
    status = status ? status : tg_buffer_read(buffers[1], 0, values, sizeof values, error);
    for (int i = 0; status == TG_OK && i < SIZE * SIZE; i++) {
        assert_true(values[i] == 4 * SIZE);
    }
    return status;
}

static tg_status use_an_opened_device(tg_error *error)
{
    static const float zeros[2 * SIZE * SIZE];
    const tg_problem problem = small_problem();
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_buffer *buffers[3] = {NULL};
    tg_status status = tg_device_open("vulkan", &device, error);
    if (returned(status, device) == TG_OK) {
        status = tg_plan_create(device, &problem, &plan, error);
        returned(status, plan);
    }
    for (int i = 0; status == TG_OK && i < 3; i++) {
        status = tg_buffer_create(device, sizeof zeros, i == 0 ? zeros : NULL, &buffers[i], error);
        returned(status, buffers[i]);
    }
    if (status == TG_OK) {
        status = square(plan, buffers, error);
        if (status != TG_OK) { /* The failure has passed, unless it took the device with it. */
            assert_int_equal(square(plan, buffers, NULL),
                             status == TG_DEVICE_LOST ? status : TG_OK);
        }
    }
    for (int i = 0; i < 3; i++) {
        tg_buffer_destroy(buffers[i]);
    }
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    return status;
}

/* Destroys only the first, a middle and the last of its objects. */
static tg_status leave_objects_to_the_device(tg_error *error)
{
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_buffer *buffers[5] = {NULL};
    const tg_problem problem = small_problem();
    tg_status status = tg_device_open("vulkan", &device, error);
    for (size_t i = 0; i < COUNT_OF(buffers) && status == TG_OK; i++) {
        status = tg_buffer_create(device, SIZE, NULL, &buffers[i], error);
        if (status == TG_OK && i == 1) {
            status = tg_plan_create(device, &problem, &plan, error);
        }
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i += 2) {
        tg_buffer_destroy(buffers[i]);
    }
    tg_device_destroy(device);
    return status;
}

static tg_status use_an_imported_device(tg_error *error)
{
    const tg_problem problem = small_problem();
    VkDeviceCreateInfo info = app_create_info(&app);
    tg_vulkan_context context = app.context;
    context.create_info = &info;
    tg_vulkan_additions *additions = NULL;
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_status status = tg_vulkan_extend_create_info(&context, &info, &additions, error);
    if (returned(status, additions) == TG_OK) {
        status = tg_vulkan_import(&context, &device, error);
        returned(status, device);
    } else {
        assert_true(info.pNext == NULL && info.enabledExtensionCount == 1);
    }
    if (status == TG_OK) {
        guarded_memory scratch = guarded_create(&app, TG_SELF_CHECK_BYTES);
        const tg_vulkan_self_check lent = {sizeof lent, app.queue_info.queueFamilyIndex, app.queue,
                                           scratch.span, scratch.bytes};
        status = tg_vulkan_plan_create(device, &problem, &lent, &plan, error);
        guarded_destroy(&app, &scratch);
        if (returned(status, plan) != TG_OK) { /* No half-built pipeline may be kept for reuse. */
            assert_int_equal(tg_plan_create(device, &problem, &plan, NULL), TG_OK);
        }
        host_product product = product_create(&app, &problem, plan, 0);
        assert_int_equal(app_run(&app, plan, &product.dispatch, NULL), TG_OK);
        product_verify(&product);
        product_destroy(&product);
    }
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    tg_vulkan_additions_destroy(additions);
    return status;
}

/* ---- Injection ----------------------------------------------------------------------------- */

typedef struct fault {
    VkResult result; /* VK_SUCCESS: fail a host allocation rather than a Vulkan call. */
    tg_status status;
} fault;

/* Fails the `nth` allocation or call; none if that is 0. Returns whether there were that many. */
static bool survives(scenario *use, fault injected, long nth)
{
    const long live[] = {spy.live_allocations, spy.live_objects, spy.live_libraries};
    spy.failed = NULL;
    spy.failure = injected.result;
    spy.failing_allocation = nth && injected.result == VK_SUCCESS ? spy.allocations + nth : 0;
    spy.failing_call = nth && injected.result != VK_SUCCESS ? spy.fallible_calls + nth : 0;
    tg_error error = TG_ERROR_INIT;
    const tg_status status = use(&error);
    spy.failing_allocation = spy.failing_call = 0;
    spy.failure = VK_SUCCESS;

    const char *failed = spy.failed ? spy.failed : "nothing";
    if (live[0] != spy.live_allocations || live[1] != spy.live_objects ||
        live[2] != spy.live_libraries || validation_take_message_count() > 0) {
        fail_msg("failing %s (number %ld) leaked %ld allocations, %ld Vulkan objects and %ld "
                 "libraries, or drew a message",
                 failed, nth, spy.live_allocations - live[0], spy.live_objects - live[1],
                 spy.live_libraries - live[2]);
    }
    /* Only a listing may carry on after Vulkan fails. Jansson may do without an allocation. */
    const bool may_succeed = !spy.failed || injected.result == VK_SUCCESS || use == list_devices;
    const bool explained = spy.failed && status == injected.status && error.status == status &&
                           error.driver_code == injected.result && error.message[0] != '\0';
    if (status == TG_OK ? !may_succeed : !explained) {
        fail_msg("failing %s (number %ld) with %d gave status %d, driver code %d: %s", failed, nth,
                 injected.result, status, (int)error.driver_code, error.message);
    }
    return spy.failed != NULL;
}

static void fail_each_in_turn(scenario *use, fault injected)
{
    survives(use, injected, 0);
    long nth = 1;
    while (survives(use, injected, nth)) {
        nth++;
    }
    print_message("%ld failures of kind '%s'\n", nth - 1, tg_status_name(injected.status));
    assert_true(nth > 1);
}

static const fault no_host_memory = {VK_SUCCESS, TG_OUT_OF_HOST_MEMORY};

static void fail_everything_in_turn(scenario *use)
{
    fail_each_in_turn(use, no_host_memory);
    fail_each_in_turn(use, (fault){VK_ERROR_OUT_OF_HOST_MEMORY, TG_OUT_OF_HOST_MEMORY});
    fail_each_in_turn(use, (fault){VK_ERROR_OUT_OF_DEVICE_MEMORY, TG_OUT_OF_DEVICE_MEMORY});
    fail_each_in_turn(use, (fault){VK_ERROR_DEVICE_LOST, TG_DEVICE_LOST});
}

static void listing_survives(void **state)
{
    (void)state;
    fail_everything_in_turn(list_devices);
}

static void planning_survives(void **state)
{
    (void)state;
    fail_each_in_turn(plan_without_a_device, no_host_memory);
}

static void an_opened_device_survives(void **state)
{
    (void)state;
    fail_everything_in_turn(use_an_opened_device);
}

static void a_device_destroys_what_is_left(void **state)
{
    (void)state;
    fail_each_in_turn(leave_objects_to_the_device, no_host_memory);
}

static void an_imported_device_survives(void **state)
{
    (void)state;
    fail_everything_in_turn(use_an_imported_device);
    fail_each_in_turn(use_an_imported_device, (fault){VK_ERROR_UNKNOWN, TG_DRIVER_ERROR});
}

static void a_missing_loader_is_explained(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    char *text = NULL;
    spy.no_loader = true;
    const tg_status opened = tg_device_open(NULL, &device, &error);
    const tg_status listed = tg_device_list(&text, NULL);
    spy.no_loader = false;
    assert_int_equal(opened, TG_NO_DEVICE);
    assert_contains(error.message, "libabsent.so.1");
    assert_int_equal(listed, TG_OK);
    assert_contains(text, "libabsent.so.1");
    tg_free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(a_missing_loader_is_explained),
        validated_test(listing_survives),
        validated_test(planning_survives),
        validated_test(an_opened_device_survives),
        validated_test(a_device_destroys_what_is_left),
        validated_test(an_imported_device_survives),
    };
    spy_start(&app);
    app_open_extended(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
