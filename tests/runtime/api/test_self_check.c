/* The self-check on Vulkan, with a driver that spoils every matrix product. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"
#include "support/broken_matrices.h"
#include "support/spoiled_module.h"

enum { SIZE = 32 };

static vulkan_app app;
static guarded_memory scratch;

static const char matrix_kernel[] = "coopmat:tile=16x16x16,subgroups=1x1,stages=1";

static VKAPI_ATTR VkResult VKAPI_CALL spoil_products(VkDevice device,
                                                     const VkShaderModuleCreateInfo *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkShaderModule *module)
{
    return create_spoiled_module((PFN_vkCreateShaderModule)spy_stand_in("vkCreateShaderModule"),
                                 device, info, allocator, module);
}

static tg_vulkan_self_check lent_queue(void)
{
    return (tg_vulkan_self_check){sizeof(tg_vulkan_self_check), app.queue_info.queueFamilyIndex,
                                  app.queue, scratch.span, scratch.bytes};
}

static tg_status plan_on_lent_queue(tg_device *device, const tg_problem *problem, tg_plan **plan,
                                    tg_error *error)
{
    const tg_vulkan_self_check lent = lent_queue();
    return tg_vulkan_plan_create(device, problem, &lent, plan, error);
}

static tg_problem small_problem(const char *kernel)
{
    tg_problem problem = plain_problem(kernel, TG_TYPE_F16, SIZE, SIZE, SIZE);
    problem.workspace_limit = 0;
    return problem;
}

/* Also shows that the driver is broken: without the self-check, D is all zeros. */
static const char *whole_name(void)
{
    static char name[KERNEL_NAME_SIZE];
    const tg_problem problem = small_problem(matrix_kernel);
    tg_plan *plan = plan_of(&app, &problem);
    host_product product = product_create(&app, &problem, plan, 0);
    product_run(&product, plan);
    assert_true(product_result(&product, 0) == 0);
    const char *planned = NULL;
    assert_int_equal(tg_plan_check(plan, &product.dispatch, &planned, NULL), TG_OK);
    snprintf(name, sizeof name, "%s", planned);
    product_destroy(&product);
    tg_plan_destroy(plan);
    return name;
}

static void an_imported_device_drops_broken_matrices(void **state)
{
    (void)state;
    const tg_problem problem = small_problem(NULL);
    tg_plan *plan = assert_broken_kernel_is_dropped(app.device, plan_on_lent_queue, problem,
                                                    whole_name(), "coopmat");
    host_product product = product_create(&app, &problem, plan, 0);
    product_run(&product, plan);
    product_verify(&product);
    product_destroy(&product);
    tg_plan_destroy(plan);
}

static void an_opened_device_drops_broken_matrices(void **state)
{
    (void)state;
    const tg_problem problem = small_problem(NULL);
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    assert_tg_ok(tg_device_open("vulkan", &device, &error), error);
    const tg_plan *plan =
        assert_broken_kernel_is_dropped(device, tg_plan_create, problem, whole_name(), "coopmat");

    host_product product = product_create(&app, &problem, NULL, 0);
    const tg_operand roles[] = {TG_OPERAND_A, TG_OPERAND_B, TG_OPERAND_D};
    tg_buffer *buffer = NULL;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const guarded_memory *host = &product.memory[roles[i]];
        assert_tg_ok(tg_buffer_create(device, host->span.size, host->bytes, &buffer, &error),
                     error);
        *dispatch_span(&product.dispatch, roles[i]) = tg_buffer_span(buffer);
    }
    assert_tg_ok(tg_plan_run(plan, &product.dispatch, &error), error);
    assert_tg_ok(tg_buffer_read(buffer, 0, product.memory[TG_OPERAND_D].bytes,
                                tg_buffer_span(buffer).size, &error),
                 error);
    product_verify(&product);
    product_destroy(&product);
    tg_device_destroy(device);
}

static void assert_refused(tg_device *device, tg_vulkan_self_check lent, const char *field)
{
    const tg_problem problem = small_problem("portable:tile=8x8x8");
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    const long commands = spy.commands;
    assert_int_equal(tg_vulkan_plan_create(device, &problem, &lent, &plan, &error),
                     TG_INVALID_ARGUMENT);
    assert_contains(error.field, field);
    assert_int_equal(spy.commands, commands);
    assert_null(plan);
}

static void what_is_lent_is_checked(void **state)
{
    (void)state;
    tg_vulkan_self_check lent = lent_queue();
    lent.queue = VK_NULL_HANDLE;
    assert_refused(app.device, lent, "queue");
    lent = lent_queue();
    lent.mapped_scratch = NULL;
    assert_refused(app.device, lent, "mapped_scratch");
    lent = lent_queue();
    lent.scratch.address += 4;
    assert_refused(app.device, lent, "scratch.address");
    lent = lent_queue();
    lent.scratch.size = 256;
    assert_refused(app.device, lent, "scratch.size");

    tg_device *device = NULL;
    assert_int_equal(tg_device_open("vulkan", &device, NULL), TG_OK);
    assert_refused(device, lent_queue(), "device");
    tg_device_destroy(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(an_imported_device_drops_broken_matrices),
        validated_test(an_opened_device_drops_broken_matrices),
        validated_test(what_is_lent_is_checked),
    };
    static const struct spy_override broken[] = {SPY_OVERRIDE(CreateShaderModule, spoil_products),
                                                 {0}};
    spy.overrides = broken;
    spy_start(&app);
    app_open_extended(&app);
    const tg_problem problem = small_problem(matrix_kernel);
    tg_schedule *schedule = NULL;
    if (tg_schedule_create(tg_device_profile(app.device), &problem, &schedule, NULL) != TG_OK) {
        app_skip(&app, "the device has no f16 matrices to break");
    }
    tg_schedule_destroy(schedule);
    scratch = guarded_create(&app, TG_SELF_CHECK_BYTES);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    guarded_destroy(&app, &scratch);
    return app_stop(&app, failures);
}
