/* Chosen values that have caught out other kernels and drivers, on each kind of kernel. */
#include "backends/vulkan/product.h"
#include "conformance/kernels.h"
#include "conformance/reference.h"

#include <math.h>
#include <stdlib.h>

static vulkan_app app;
static kernel_list list;
static bool is_wide;

/* Visits one kernel, of those that take aligned row-major f16, for each distinct style. Styles are
 * compared as far as any of the characters in `stop`, so ":" visits families. */
static void for_each_style(const char *stop, void (*visit)(const char *kernel))
{
    enum { FORM = 1 };
    assert_true(form_problem(form_at(FORM)).a_type == TG_TYPE_F16 && form_at(FORM).aligned);
    int visited = 0;
    for (int i = 0; i < list.count; i++) {
        const found_kernel *kernel = &list.kernels[i];
        bool first = kernel->takes[FORM];
        for (int j = 0; first && j < i; j++) {
            first = !list.kernels[j].takes[FORM] || strncmp(kernel->style, list.kernels[j].style,
                                                            strcspn(kernel->style, stop) + 1) != 0;
        }
        if (first) {
            char name[KERNEL_NAME_SIZE];
            kernel_name_with_split(kernel->name, 1, name);
            visit(name);
            visited++;
        }
    }
    assert_true(visited > 0);
}

static void assert_extremes_saturate(const host_product *product)
{
    /* SiLU nears its limits more slowly than the GELUs do. */
    const double far = product->problem.activation == TG_ACTIVATION_SILU ? 120 : 14;
    for (int64_t i = 0; i < product->dispatch.m; i++) {
        const double x = reference_load(TG_TYPE_F16, product->memory[TG_OPERAND_A].bytes, i);
        const double result = product_result(product, i);
        if (isfinite(x) && fabs(x) >= far && !(x > 0 ? result == x : fabs(result) < 1e-32)) {
            fail_msg("%s: activation %u of %g is %.9g", product->problem.kernel,
                     product->problem.activation, x, result);
        }
    }
}

/* A holds every f16, B is 1, and alpha moves them to values that no f16 has. */
static void sweep_activations(const char *kernel)
{
    static const float alphas[] = {0.7312345F, 0x1p-100F, 0x1p110F, 1};
    for (tg_activation gate = TG_ACTIVATION_GELU; gate < TG_ACTIVATION_COUNT; gate++) {
        tg_problem problem = plain_problem(kernel, TG_TYPE_F16, UINT16_MAX + 1, 1, 1);
        problem.input_alignment = 0;
        problem.activation = gate;
        problem.slope = gate == TG_ACTIVATION_LEAKY_RELU ? -2.7F : 0;
        tg_plan *plan = plan_of(&app, &problem);
        host_product product = product_create(&app, &problem, plan, 0);
        for (size_t bits = 0; bits <= UINT16_MAX; bits++) {
            memcpy(product.memory[TG_OPERAND_A].bytes + 2 * bits, &(uint16_t){(uint16_t)bits}, 2);
        }
        product_set(&product, TG_OPERAND_B, 0, 1);
        for (size_t i = 0; i < sizeof alphas / sizeof alphas[0]; i++) {
            product.dispatch.alpha = alphas[i];
            product_run(&product, plan);
            product_verify(&product);
        }
        if (gate <= TG_ACTIVATION_SILU) { /* The reference holds the others to their limits. */
            assert_extremes_saturate(&product);
        }
        product_destroy(&product);
        tg_plan_destroy(plan);
    }
}

static void activations_hold_over_the_whole_range(void **state)
{
    (void)state;
    for_each_style(":", sweep_activations);
    sweep_activations(
        "portable:split-k=2"); /* The pass that adds the parts has its own epilogue. */
}

static void run_position_dependent_data(const char *kernel)
{
    assert_positions_kept(&app, kernel, TG_TYPE_NONE);
}

/* Drivers have mixed up matrix strides, lanes, and offsets into shared memory. */
static void each_result_comes_from_its_own_row_and_column(void **state)
{
    (void)state;
    for_each_style(is_wide ? "" : ":", run_position_dependent_data);
}

static void run_a_hundred_times(const char *kernel)
{
    assert_repeats(&app, kernel);
}

static void a_hundred_runs_give_the_same_bits(void **state)
{
    (void)state;
    for_each_style(is_wide ? "" : ":", run_a_hundred_times);
    run_a_hundred_times("portable:split-k=4");
}

/* Rows of 2, 4 or 8 bytes suit the aligned kernel, whose loads of them are no wider. */
static void a_narrow_input_needs_only_the_alignment_of_its_rows(void **state)
{
    (void)state;
    for (int64_t lines = 1; lines <= 4; lines *= 2) {
        tg_problem problem = plain_problem("skinny", TG_TYPE_F16, 40, lines, 72);
        problem.input_alignment = 0;
        assert_computes(&app, &problem);

        problem.min_m = problem.max_m = lines;
        problem.n = 40;
        problem.a_layout = problem.b_layout = TG_COLUMN_MAJOR;
        assert_computes(&app, &problem);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        validated_test(activations_hold_over_the_whole_range),
        validated_test(each_result_comes_from_its_own_row_and_column),
        validated_test(a_hundred_runs_give_the_same_bits),
        validated_test(a_narrow_input_needs_only_the_alignment_of_its_rows),
    };
    is_wide = has_argument(argc, argv, "--wide");
    if (is_wide) {
        cmocka_set_skip_filter("activations_*"); /* It would do nothing more. */
    }
    app_start(&app);
    app_open_extended(&app);
    app_require(kernel_list_of_feature(tg_device_profile(app.device), NULL, FEATURE_PLAIN, true,
                                       &list) == CLI_SUCCESS &&
                    list.count > 0,
                "listing the kernels");
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(list.kernels);
    return app_stop(&app, failures);
}
