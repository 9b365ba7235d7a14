/* The library uses only the features that an application enabled, and helps it enable the rest. */
#include "backends/vulkan/product.h"

#include <stdlib.h>

static vulkan_app app;

static int close_device(void **state)
{
    app_close(&app);
    return expect_no_messages(state);
}

/* The aggregate structs, chained, with nothing enabled. */
typedef struct feature_chain {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
} feature_chain;

static VkDeviceCreateInfo info_with_chain(feature_chain *chain)
{
    *chain = (feature_chain){
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &chain->v11},
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &chain->v12},
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &chain->v13},
        {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES}};
    VkDeviceCreateInfo info = app_create_info(&app);
    info.pNext = chain;
    return info;
}

/* ---- Devices with few features ------------------------------------------------------------- */

static tg_status open_with(VkBool32 addresses, VkBool32 maintenance4, tg_error *error)
{
    feature_chain chain;
    const VkDeviceCreateInfo info = info_with_chain(&chain);
    chain.v12.bufferDeviceAddress = addresses;
    chain.v13.maintenance4 = maintenance4;
    return app_open(&app, &info, error);
}

static void a_missing_required_feature_is_named(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(open_with(VK_FALSE, VK_TRUE, &error), TG_UNSUPPORTED);
    assert_contains(error.message, "bufferDeviceAddress");
    app_close(&app);
    assert_int_equal(open_with(VK_TRUE, VK_FALSE, &error), TG_UNSUPPORTED);
    assert_contains(error.message, "maintenance4");
}

static void f32_needs_only_the_required_features(void **state)
{
    (void)state;
    static const char *const kernels[] = {NULL, "portable", "portable:stages=2", "skinny",
                                          "portable:split-k=3"};
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(open_with(VK_TRUE, VK_TRUE, &error), error);
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0]; i++) {
        tg_problem problem = plain_problem(kernels[i], TG_TYPE_F32, 37, 21, 45);
        problem.input_alignment = 0;
        problem.c_type = problem.bias_type = TG_TYPE_F32;
        problem.activation = TG_ACTIVATION_GELU;
        assert_computes(&app, &problem);
    }
}

static void assert_declined(const tg_problem *problem, const char *feature)
{
    tg_error error = TG_ERROR_INIT;
    tg_plan *plan = NULL;
    assert_int_equal(tg_plan_create(app.device, problem, &plan, &error), TG_UNSUPPORTED);
    assert_contains(error.message, feature);
}

static void narrower_types_are_declined_by_naming_the_feature(void **state)
{
    (void)state;
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(open_with(VK_TRUE, VK_TRUE, &error), error);
    for (tg_type narrow = TG_TYPE_F16; narrow <= TG_TYPE_BF16; narrow++) {
        for (int operand = 0; operand < 4; operand++) {
            tg_problem problem = plain_problem(NULL, operand == 0 ? narrow : TG_TYPE_F32, 9, 9, 9);
            problem.d_type = operand == 1 ? narrow : TG_TYPE_F32;
            problem.c_type = operand == 2 ? narrow : TG_TYPE_NONE;
            problem.bias_type = operand == 3 ? narrow : TG_TYPE_NONE;
            assert_declined(&problem, "storageBuffer16BitAccess");
        }
    }
    for (tg_type narrow = TG_TYPE_S8; narrow <= TG_TYPE_U8; narrow++) {
        const tg_problem problem = plain_problem(NULL, narrow, 9, 9, 9);
        assert_declined(&problem, "storageBuffer8BitAccess");
    }
}

enum { FAMILY_COUNT = 3, TYPE_COUNT = TG_TYPE_U8, COMBINATIONS = FAMILY_COUNT * TYPE_COUNT };

static tg_status try_to_plan(int combination, tg_error *error)
{
    static const char *const families[FAMILY_COUNT] = {"coopmat", "portable", "skinny"};
    const tg_type input = (tg_type)(TG_TYPE_F16 + combination % TYPE_COUNT);
    const tg_problem problem = plain_problem(families[combination / TYPE_COUNT], input, 8, 8, 8);
    tg_plan *plan = NULL;
    const tg_status status = tg_plan_create(app.device, &problem, &plan, error);
    tg_plan_destroy(plan);
    return status;
}

/* Opens a device with all that the library adds, but for the feature at that offset of the chain.
 */
static void open_without(const size_t *offset)
{
    feature_chain chain;
    VkDeviceCreateInfo info = info_with_chain(&chain);
    tg_error error = TG_ERROR_INIT;
    tg_vulkan_additions *additions = NULL;
    assert_tg_ok(tg_vulkan_extend_create_info(&app.context, &info, &additions, &error), error);
    if (offset != NULL) {
        memset((char *)&chain + *offset, 0, sizeof(VkBool32));
    }
    assert_tg_ok(app_open(&app, &info, &error), error);
    tg_vulkan_additions_destroy(additions);
}

/* Validation objects to any pipeline that uses the feature anyway. */
static void each_feature_is_done_without_or_named(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t offset;
    } features[] = {
        {"shaderInt16", offsetof(feature_chain, core.features.shaderInt16)},
        {"storageBuffer16BitAccess", offsetof(feature_chain, v11.storageBuffer16BitAccess)},
        {"storageBuffer8BitAccess", offsetof(feature_chain, v12.storageBuffer8BitAccess)},
        {"shaderFloat16", offsetof(feature_chain, v12.shaderFloat16)},
        {"shaderInt8", offsetof(feature_chain, v12.shaderInt8)},
        {"vulkanMemoryModel", offsetof(feature_chain, v12.vulkanMemoryModel)},
        {"vulkanMemoryModelDeviceScope", offsetof(feature_chain, v12.vulkanMemoryModelDeviceScope)},
        {"subgroupSizeControl", offsetof(feature_chain, v13.subgroupSizeControl)},
        {"computeFullSubgroups", offsetof(feature_chain, v13.computeFullSubgroups)},
        {"shaderIntegerDotProduct", offsetof(feature_chain, v13.shaderIntegerDotProduct)},
    };
    bool possible[COMBINATIONS];
    open_without(NULL);
    for (int i = 0; i < COMBINATIONS; i++) {
        possible[i] = try_to_plan(i, NULL) == TG_OK;
    }
    int declined = 0;
    for (size_t feature = 0; feature < sizeof features / sizeof features[0]; feature++) {
        app_close(&app);
        open_without(&features[feature].offset);
        for (int i = 0; i < COMBINATIONS; i++) {
            tg_error error = TG_ERROR_INIT;
            if (possible[i] && try_to_plan(i, &error) != TG_OK) {
                assert_int_equal(error.status, TG_UNSUPPORTED);
                assert_contains(error.message, features[feature].name);
                declined++;
            }
        }
    }
    assert_true(declined > 0);
}

/* ---- Extending a create-info --------------------------------------------------------------- */

/* Extends `info`, opens the device and returns its profile, to be released with tg_free. Validation
 * objects to a struct that appears twice, or both alone and in an aggregate. */
static char *profile_after_extending(VkDeviceCreateInfo *info, tg_vulkan_additions **additions)
{
    tg_error error = TG_ERROR_INIT;
    char *profile = NULL;
    assert_tg_ok(tg_vulkan_extend_create_info(&app.context, info, additions, &error), error);
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        for (uint32_t j = 0; j < i; j++) {
            assert_string_not_equal(info->ppEnabledExtensionNames[i],
                                    info->ppEnabledExtensionNames[j]);
        }
    }
    assert_tg_ok(app_open(&app, info, &error), error);
    assert_tg_ok(tg_profile_to_json(tg_device_profile(app.device), &profile, &error), error);
    const tg_problem problem = plain_problem(NULL, TG_TYPE_F32, 16, 16, 16);
    assert_computes(&app, &problem); /* Also needs the application's own extension. */
    app_close(&app);
    return profile;
}

/* Any create-info must end with the abilities of one that began empty; and extending it again, when
 * it has everything already, must change none. */
static void assert_extends(VkDeviceCreateInfo *info)
{
    VkDeviceCreateInfo empty = app_create_info(&app);
    tg_vulkan_additions *additions[3];
    char *profiles[3];
    for (int i = 0; i < 3; i++) {
        profiles[i] = profile_after_extending(i == 0 ? &empty : info, &additions[i]);
        assert_string_equal(profiles[i], profiles[0]);
    }
    for (int i = 0; i < 3; i++) {
        tg_free(profiles[i]);
        tg_vulkan_additions_destroy(additions[i]);
    }
}

static void aggregate_structs_are_switched_on_in_place(void **state)
{
    (void)state;
    feature_chain chain;
    VkDeviceCreateInfo info = info_with_chain(&chain);
    chain.v12.timelineSemaphore = VK_TRUE;
    assert_extends(&info);
    assert_true(chain.v12.timelineSemaphore && chain.v12.bufferDeviceAddress);
    assert_true(chain.v13.maintenance4);
    assert_false(chain.core.features.robustBufferAccess);
}

static void standalone_structs_are_switched_on_in_place(void **state)
{
    (void)state;
    /* The library has no use for this one, but it too rules out an aggregate. */
    VkPhysicalDeviceMultiviewFeatures unrelated = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES, .multiview = VK_TRUE};
    VkPhysicalDeviceMaintenance4Features maintenance = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, .pNext = &unrelated};
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
        .pNext = &maintenance};
    VkDeviceCreateInfo info = app_create_info(&app);
    info.pNext = &addresses;
    assert_extends(&info);
    assert_true(addresses.bufferDeviceAddress && maintenance.maintenance4 && unrelated.multiview);
}

static void a_chain_may_have_one_aggregate_alone(void **state)
{
    (void)state;
    feature_chain chain;
    VkDeviceCreateInfo info = info_with_chain(&chain);
    info.pNext = &chain.v12;
    chain.v12.pNext = NULL;
    assert_extends(&info);
    assert_true(chain.v12.bufferDeviceAddress);
}

static void enabled_features_are_kept_and_not_written(void **state)
{
    (void)state;
    static const VkPhysicalDeviceFeatures read_only = {.fullDrawIndexUint32 = VK_TRUE};
    VkDeviceCreateInfo info = app_create_info(&app);
    info.pEnabledFeatures = &read_only;
    tg_error error = TG_ERROR_INIT;
    tg_vulkan_additions *additions = NULL;
    assert_tg_ok(tg_vulkan_extend_create_info(&app.context, &info, &additions, &error), error);
    assert_true(info.pEnabledFeatures->fullDrawIndexUint32);
    assert_extends(&info);
    tg_vulkan_additions_destroy(additions);
}

#define feature_test(test) cmocka_unit_test_teardown(test, close_device)

int main(void)
{
    const struct CMUnitTest tests[] = {
        feature_test(a_missing_required_feature_is_named),
        feature_test(f32_needs_only_the_required_features),
        feature_test(narrower_types_are_declined_by_naming_the_feature),
        feature_test(aggregate_structs_are_switched_on_in_place),
        feature_test(standalone_structs_are_switched_on_in_place),
        feature_test(a_chain_may_have_one_aggregate_alone),
        feature_test(enabled_features_are_kept_and_not_written),
    };
    app_start(&app);
    const int status = app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));

    /* This one builds over a hundred pipelines, and runs none. */
    const struct CMUnitTest hollow_tests[] = {feature_test(each_feature_is_done_without_or_named)};
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation:VK_LAYER_TILEGEMM_hollow", 1);
    app_start(&app);
    return app_stop(&app, status + cmocka_run_group_tests(hollow_tests, NULL, NULL));
}
