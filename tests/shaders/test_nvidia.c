/* The library on a device that nvidia_layer.c dresses up: its extensions are read and enabled, and
 * the validation layer accepts every pipeline that needs them. Nothing is compiled or run. */
#include "api/backend.h"
#include "backends/vulkan/product.h"
#include "conformance/kernels.h"
#include "shaders/styles.h"

static vulkan_app app;

static int open_device(void **state)
{
    (void)state;
    app_open_extended(&app);
    return 0;
}

static int close_device(void **state)
{
    app_close(&app);
    return expect_no_messages(state);
}

static void the_extensions_are_read(void **state)
{
    (void)state;
    const tg_profile *profile = tg_device_profile(app.device);
    assert_int_equal(profile->features, TG_FEATURE_BIT(TG_FEATURE_COUNT) - 1 -
                                            TG_FEATURE_BIT(TG_FEATURE_F16_DOT_PRODUCT));
    assert_int_equal(profile->matrices[4].input, TG_TYPE_BF16);
    assert_int_equal(profile->matrices[5].input, TG_TYPE_E4M3);
    assert_int_equal(profile->nv_matrix_count, 1);
    assert_int_equal(profile->nv_matrices[0].n, 8);
    const tg_matrices2 *limits = &profile->matrices2;
    assert_true(limits->max_threads == 256 && limits->max_side == 1024 &&
                limits->reserved_shared_bytes == 8192 && limits->rounds_f16_exactly);
    const tg_matrix_granule last = {{32, 32, 32, TG_TYPE_E5M2, TG_TYPE_F32}, 256};
    assert_memory_equal(&limits->granules[limits->granule_count - 1], &last, sizeof last);
}

static void build(const char *kernel, tg_type input, tg_type d)
{
    tg_problem problem = plain_problem(kernel, input, 512, 512, 512);
    problem.d_type = problem.c_type = problem.bias_type = d;
    problem.workspace_limit = 0;
    tg_plan_destroy(plan_of(&app, &problem));
}

static void build_each_tile(const char *family, tg_type input, tg_type d)
{
    kernel_list list;
    assert_int_equal(
        kernel_list_of_feature(tg_device_profile(app.device), family, FEATURE_PLAIN, true, &list),
        CLI_SUCCESS);
    assert_true(list.count > 0);
    int form = 0;
    while (form_problem(form_at(form)).a_type != input) {
        form++;
    }
    int built = 0;
    for (int i = 0; i < list.count; i++) {
        if (list.kernels[i].takes[form]) {
            build(list.kernels[i].name, input, d);
            built++;
        }
    }
    free(list.kernels);
    assert_true(built > 1);
}

static void every_tile_is_valid(void **state)
{
    (void)state;
    build_each_tile("coopmat-nv", TG_TYPE_F16, TG_TYPE_F32);
    build_each_tile("coopmat2", TG_TYPE_F16, TG_TYPE_F16);
    build_each_tile("coopmat2", TG_TYPE_S8, TG_TYPE_S32);
    build("coopmat2", TG_TYPE_F16, TG_TYPE_F32);
    build("coopmat2", TG_TYPE_BF16, TG_TYPE_BF16);
    build("coopmat2", TG_TYPE_U8, TG_TYPE_F16);
    build("coopmat", TG_TYPE_BF16, TG_TYPE_F32);
}

static void matrices_for_inference_are_valid(void **state)
{
    (void)state;
    static const char *const products[][2] = {{"coopmat", "matrix=16x16x32"},
                                              {"coopmat-nv", "matrix=16x8x16"}};
    for (size_t i = 0; i < 2 * sizeof products / sizeof products[0]; i++) {
        tg_problem problem =
            plain_problem(products[i / 2][0], i % 2 ? TG_TYPE_E5M2 : TG_TYPE_E4M3, 512, 512, 512);
        scale_by_blocks(&problem);
        tg_plan *plan = plan_of(&app, &problem);
        char *explanation = NULL;
        assert_int_equal(tg_schedule_explain(tg_plan_schedule(plan), &explanation, NULL), TG_OK);
        assert_contains(explanation, products[i / 2][1]);
        tg_free(explanation);
        tg_plan_destroy(plan);
    }
}

static void coopmat2_is_valid_with_weights_and_shortcuts(void **state)
{
    (void)state;
    static const struct {
        tg_type a, d;
        tg_flags flags;
    } products[] = {{TG_TYPE_F16, TG_TYPE_F32, 0},
                    {TG_TYPE_F16, TG_TYPE_F16, TG_ALLOW_PRESCALED_WEIGHTS | TG_ALLOW_F16_SUMS},
                    {TG_TYPE_BF16, TG_TYPE_BF16, TG_ALLOW_PRESCALED_WEIGHTS}};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        tg_problem problem = plain_problem("coopmat2", products[i].a, 512, 512, 512);
        take_u4_weights(&problem);
        problem.b_scaling.scale_type = products[i].a;
        problem.d_type = products[i].d;
        problem.flags |= products[i].flags;
        tg_plan_destroy(plan_of(&app, &problem));
    }
}

/* The library is misled about the device, and the layer is not. */
static void validation_objects_to_a_shape_that_is_not_listed(void **state)
{
    (void)state;
    tg_profile *profile = &app.device->profile;
    profile->nv_matrices[0].k = 8;
    build("coopmat-nv", TG_TYPE_F16, TG_TYPE_F32);
    assert_true(validation_take_message_count() > 0);
    for (uint32_t i = 0; i < profile->matrices2.granule_count; i++) {
        profile->matrices2.granules[i].shape.n = 16;
    }
    build("coopmat2:tile=32x48x16,threads=256", TG_TYPE_F16, TG_TYPE_F32);
    assert_true(validation_take_message_count() > 0);
}

#define device_test(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(the_extensions_are_read),
        device_test(every_tile_is_valid),
        device_test(matrices_for_inference_are_valid),
        device_test(coopmat2_is_valid_with_weights_and_shortcuts),
        device_test(validation_objects_to_a_shape_that_is_not_listed),
    };
    app_start(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
