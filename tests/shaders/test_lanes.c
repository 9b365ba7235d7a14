/* The kernels without matrices, at a subgroup size that lavapipe's environment sets. It lists
 * matrices at those sizes too, but crashes on them. */
#include "backends/vulkan/product.h"
#include "shaders/styles.h"

static vulkan_app app;

static void every_style_passes(void **state)
{
    (void)state;
    guarded_harness harness = guarded_harness_create(&app);
    assert_styles_pass(&harness.base, "portable", 1);
    assert_styles_pass(&harness.base, "skinny", 1);
    tg_problem decoding =
        plain_problem("skinny:tile=1x32x512,thread=1x4,slices=16", TG_TYPE_F16, 0, 0, 0);
    take_u4_weights(&decoding);
    const conformance_case which = case_of(app.device, &decoding);
    assert_true(subcases_pass(&harness.base, &which, DEFAULT_SEED));
    guarded_harness_destroy(&harness);
}

/* Another project's small tile had more subgroups than parts at 16 lanes, and they raced. */
static void a_hundred_runs_give_the_same_bits(void **state)
{
    (void)state;
    assert_repeats(&app, "portable:stages=2");
    assert_repeats(&app, "skinny:slices=8");
}

static long subgroup_size(void)
{
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &subgroups};
    app.GetPhysicalDeviceProperties2(app.context.physical_device, &all);
    return subgroups.subgroupSize;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {validated_test(a_hundred_runs_give_the_same_bits),
                                       validated_test(every_style_passes)};
    app_require(argc >= 2, "the first argument is the subgroup size");
    if (!has_argument(argc, argv, "--wide")) {
        cmocka_set_test_filter("a_hundred_runs_*");
    }
    app_start(&app);
    if (subgroup_size() != strtol(argv[1], NULL, 10)) {
        app_skip(&app, "only lavapipe can be given another subgroup size");
    }
    app_open_extended(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
