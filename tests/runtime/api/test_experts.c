/* A grouped product of scaled inputs, as an application records it: its offsets come from an
 * earlier command, and its scales, zeros and offsets are checked as the other operands are. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"

enum { M = 24, N = 40, K = 160, GROUPS = 3, D_BYTES = M * N * 4 };

typedef struct planned_product {
    tg_plan *plan;
    host_product product;
} planned_product;

static vulkan_app app;
static planned_product weights, fp8; /* Between them they have every operand of scales. */

static planned_product planned_product_create(problem_form form)
{
    tg_problem problem = form_problem(form);
    problem.kernel = "portable";
    problem.max_m = M;
    problem.n = N;
    problem.k = K;
    problem.group_count = GROUPS;
    problem.input_alignment = 0;
    if (form.input == INPUT_F16_U4) {
        problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_U8, 1, 64};
    }
    tg_error error = TG_ERROR_INIT;
    planned_product made = {0};
    app_require(tg_plan_create(app.device, &problem, &made.plan, &error) == TG_OK, error.message);
    made.product = product_create(&app, &problem, made.plan, 0);
    return made;
}

/* ---- Offsets from the device --------------------------------------------------------------- */

static void assert_groups_computed(const host_product *product, const int32_t *offsets)
{
    const reference_product inputs = product_inputs(product);
    for (int group = 0; group < GROUPS; group++) {
        for (int64_t i = (int64_t)offsets[group] * N; i < (int64_t)offsets[group + 1] * N; i++) {
            assert_true(reference_accepts(reference_element(&inputs, group, i / N, i % N),
                                          product_result(product, i)));
        }
    }
    for (int64_t i = (int64_t)offsets[GROUPS] * N; i < (int64_t)M * N; i++) {
        assert_true(product_result(product, i) == 0);
    }
}

/* A product with a triangle of ones turns the groups' sizes into their offsets. The sizes are not
 * known until everything is recorded. */
static void offsets_may_come_from_an_earlier_command(void **state)
{
    (void)state;
    static const int32_t offsets[][GROUPS + 1] = {{0, 7, 7, M}, {0, 1, 18, 20}};
    tg_problem problem = tg_problem_of(TG_TYPE_U8, GROUPS + 1, GROUPS);
    problem.d_type = TG_TYPE_S32;
    problem.max_m = 1;
    tg_plan *plan = plan_of(&app, &problem);
    host_product router = product_create(&app, &problem, plan, 0);
    for (int i = 0; i < GROUPS * (GROUPS + 1); i++) {
        product_set(&router, TG_OPERAND_B, i, i / (GROUPS + 1) < i % (GROUPS + 1));
    }
    tg_dispatch experts = weights.product.dispatch;
    experts.group_offsets = router.dispatch.d.memory;

    for (size_t run = 0; run < sizeof offsets / sizeof offsets[0]; run++) {
        tg_error error = TG_ERROR_INIT;
        const app_commands commands = app_begin(&app);
        const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                         VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT};
        assert_tg_ok(tg_vulkan_record(plan, commands.buffer, &router.dispatch, &error), error);
        app.CmdPipelineBarrier(commands.buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                               VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0,
                               NULL);
        assert_tg_ok(tg_vulkan_record(weights.plan, commands.buffer, &experts, &error), error);
        for (int group = 0; group < GROUPS; group++) {
            product_set(&router, TG_OPERAND_A, group,
                        offsets[run][group + 1] - offsets[run][group]);
        }
        memset(weights.product.memory[TG_OPERAND_D].bytes, 0, D_BYTES);
        app_finish(&app, commands);
        assert_groups_computed(&weights.product, offsets[run]);
    }
    product_destroy(&router);
    tg_plan_destroy(plan);
}

/* ---- Refusals ------------------------------------------------------------------------------ */

static const struct new_operand {
    const planned_product *of;
    tg_operand role;
    uint64_t bytes, alignment;
    const char *size, *address;
} operands[] = {
    {&weights, TG_OPERAND_B, GROUPS * N * K / 2, 16, "b.memory.size", "b.memory.address"},
    {&weights, TG_OPERAND_B_SCALES, UINT64_C(2) * GROUPS * N * 3, 2, "b_scales.size",
     "b_scales.address"},
    {&weights, TG_OPERAND_B_ZEROS, UINT64_C(1) * GROUPS * N * 3, 1, "b_zeros.size",
     "b_zeros.address"},
    {&weights, TG_OPERAND_GROUP_OFFSETS, UINT64_C(4) * (GROUPS + 1), 4, "group_offsets.size",
     "group_offsets.address"},
    {&fp8, TG_OPERAND_A_SCALES, UINT64_C(4) * M * 2, 4, "a_scales.size", "a_scales.address"},
    {&fp8, TG_OPERAND_B_SCALES, UINT64_C(4) * GROUPS * 2, 4, "b_scales.size", "b_scales.address"}};

enum { OPERAND_COUNT = sizeof operands / sizeof operands[0] };

static void assert_refused(const planned_product *of, const tg_dispatch *dispatch,
                           const char *field)
{
    tg_error error = TG_ERROR_INIT;
    const long commands = spy.commands;
    assert_int_equal(app_run(&app, of->plan, dispatch, &error), TG_INVALID_ARGUMENT);
    assert_int_equal(spy.commands, commands);
    assert_string_equal(error.field, field);
    assert_contains(error.message, field);
}

static void assert_accepted(const planned_product *of, const tg_dispatch *dispatch)
{
    tg_error error = TG_ERROR_INIT;
    assert_tg_ok(tg_plan_check(of->plan, dispatch, NULL, &error), error);
}

static void short_null_and_misaligned_memory_is_refused(void **state)
{
    (void)state;
    for (const struct new_operand *it = operands; it < operands + OPERAND_COUNT; it++) {
        tg_dispatch dispatch = it->of->product.dispatch;
        tg_span *span = dispatch_span(&dispatch, it->role);
        const uint64_t address = span->address;
        *span = (tg_span){address - it->alignment, it->bytes};
        assert_accepted(it->of, &dispatch);
        *span = (tg_span){address, it->bytes - 1};
        assert_refused(it->of, &dispatch, it->size);
        *span = (tg_span){0, 0};
        assert_refused(it->of, &dispatch, it->size);
        *span = (tg_span){0, it->bytes};
        assert_refused(it->of, &dispatch, it->address);
        if (it->alignment > 1) {
            *span = (tg_span){address + it->alignment / 2, it->bytes};
            assert_refused(it->of, &dispatch, it->address);
        }
    }
}

static void an_operand_may_touch_d_but_not_overlap_it(void **state)
{
    (void)state;
    for (const struct new_operand *it = operands; it < operands + OPERAND_COUNT; it++) {
        tg_dispatch dispatch = it->of->product.dispatch;
        tg_span *span = dispatch_span(&dispatch, it->role);
        const uint64_t neighbours[] = {dispatch.d.memory.address - it->bytes,
                                       dispatch.d.memory.address + D_BYTES};
        for (int side = 0; side < 2; side++) {
            span->address = neighbours[side];
            assert_accepted(it->of, &dispatch);
            span->address += side == 0 ? it->alignment : -it->alignment;
            assert_refused(it->of, &dispatch, "d");
        }
    }
}

static void the_strides_of_weights_are_whole_vectors(void **state)
{
    (void)state;
    tg_dispatch dispatch = weights.product.dispatch;
    dispatch.b.memory = (tg_span){dispatch.d.memory.address + D_BYTES, 1 << 20};
    dispatch.b.leading_dimension = K + 16;
    assert_refused(&weights, &dispatch, "b.leading_dimension");
    dispatch.b.leading_dimension = K - 32;
    assert_refused(&weights, &dispatch, "b.leading_dimension");
    dispatch.b.leading_dimension = K + 32;
    dispatch.b.batch_stride = N * (K + 32) + 16;
    assert_refused(&weights, &dispatch, "b.batch_stride");
    dispatch.b.batch_stride += 16;
    /* Its span is invented, and may hold the other inputs, which does no harm. */
    assert_accepted(&weights, &dispatch);
}

static void groups_have_one_batch_and_an_empty_d_needs_nothing(void **state)
{
    (void)state;
    tg_dispatch dispatch = weights.product.dispatch;
    dispatch.batch_count = 2;
    assert_refused(&weights, &dispatch, "batch_count");
    dispatch = (tg_dispatch)TG_DISPATCH_INIT;
    assert_accepted(&weights, &dispatch);
    assert_accepted(&fp8, &dispatch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(offsets_may_come_from_an_earlier_command),
        validated_test(short_null_and_misaligned_memory_is_refused),
        validated_test(an_operand_may_touch_d_but_not_overlap_it),
        validated_test(the_strides_of_weights_are_whole_vectors),
        validated_test(groups_have_one_batch_and_an_empty_d_needs_nothing),
    };
    spy_start(&app);
    app_open_extended(&app);
    weights = planned_product_create((problem_form){INPUT_F16_U4, LAYOUT_NT, .depth = DEPTH_64});
    fp8 = planned_product_create(
        (problem_form){INPUT_E4M3, LAYOUT_NT, .depth = DEPTH_128, .coarse_sides = SIDE_B});
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    product_destroy(&weights.product);
    product_destroy(&fp8.product);
    tg_plan_destroy(weights.plan);
    tg_plan_destroy(fp8.plan);
    return app_stop(&app, failures);
}
