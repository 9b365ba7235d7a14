/* A routed product, as an application records it. The validation layer cannot see races through
 * device addresses, so the barriers between its passes are inspected. */
#include "backends/vulkan/product.h"
#include "backends/vulkan/spy.h"
#include "conformance/model_problems.h"

enum { TOKENS = 7, CHOICES = 3, EXPERTS = 4, N = 12, K = 48 };

static vulkan_app app;
static tg_plan *plan;
static host_product product; /* A has scales and zeros, so that there are three rows to gather. */

static char recorded[16]; /* A 'd' for each dispatch, and a '|' for each barrier. */

static void note(char command)
{
    const size_t length = strlen(recorded);
    assert_true(length + 1 < sizeof recorded);
    recorded[length] = command;
}

static void note_dispatch(void)
{
    note('d');
}

static void note_barrier(VkPipelineStageFlags from, VkPipelineStageFlags to,
                         const VkMemoryBarrier *barrier)
{
    assert_true(from & to & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    assert_true(barrier->srcAccessMask & VK_ACCESS_SHADER_WRITE_BIT);
    assert_true(barrier->dstAccessMask & VK_ACCESS_SHADER_READ_BIT);
    note('|');
}

static void record(app_commands commands, const tg_dispatch *dispatch, tg_status expected)
{
    memset(recorded, 0, sizeof recorded);
    spy.on_dispatch = note_dispatch;
    spy.on_barrier = note_barrier;
    const long calls = spy.calls - spy.commands;
    const long allocations = spy.allocations;
    const long locks = spy.locks;
    assert_int_equal(tg_vulkan_record(plan, commands.buffer, dispatch, NULL), expected);
    assert_int_equal(spy.calls - spy.commands, calls);
    assert_int_equal(spy.allocations, allocations);
    assert_int_equal(spy.locks, locks);
    spy.on_dispatch = NULL;
    spy.on_barrier = NULL;
}

static void assert_computed(const tg_dispatch *dispatch)
{
    reference_product inputs = product_inputs(&product);
    inputs.dispatch = dispatch;
    for (int64_t i = 0; i < (int64_t)TOKENS * N; i++) {
        assert_true(reference_accepts(reference_element(&inputs, 0, i / N, i % N),
                                      product_result(&product, i)));
    }
}

static void the_ids_need_not_be_known_until_it_runs(void **state)
{
    (void)state;
    random_source random = {1};
    for (int run = 0; run < 3; run++) {
        const app_commands commands = app_begin(&app);
        record(commands, &product.dispatch, TG_OK);
        assert_string_equal(recorded, "d|ddd|d|d");
        int32_t ids[TOKENS * CHOICES];
        for (size_t choice = 0; choice < COUNT_OF(ids); choice++) {
            ids[choice] = (int32_t)random_between(&random, -1, EXPERTS);
        }
        memcpy(product.memory[TG_OPERAND_EXPERT_IDS].bytes, ids, sizeof ids);
        app_finish(&app, commands);
        assert_computed(&product.dispatch);
    }
}

static void with_nothing_to_gather_the_product_still_waits_for_the_sort(void **state)
{
    (void)state;
    tg_dispatch dispatch = product.dispatch;
    dispatch.alpha = 0;
    const app_commands commands = app_begin(&app);
    record(commands, &dispatch, TG_OK);
    assert_string_equal(recorded, "d|d|d");
    app_finish(&app, commands);
    assert_computed(&dispatch);
}

static void a_refused_or_empty_call_records_no_pass(void **state)
{
    (void)state;
    const app_commands commands = app_begin(&app);
    tg_dispatch dispatch = product.dispatch;
    dispatch.workspace.size = tg_plan_workspace_size(plan, TOKENS, 1) - 1;
    record(commands, &dispatch, TG_INVALID_ARGUMENT);
    assert_string_equal(recorded, "");
    record(commands, &(tg_dispatch)TG_DISPATCH_INIT, TG_OK);
    assert_string_equal(recorded, "");
    app_finish(&app, commands);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(the_ids_need_not_be_known_until_it_runs),
        validated_test(with_nothing_to_gather_the_product_still_waits_for_the_sort),
        validated_test(a_refused_or_empty_call_records_no_pass),
    };
    spy_start(&app);
    app_open_extended(&app);
    tg_problem problem = typical_problem(FEATURE_ZERO_POINTS);
    problem.kernel = "portable:tile=8x8x32,thread=1x1,stages=1";
    problem.max_m = TOKENS;
    problem.n = N;
    problem.k = K;
    problem.group_count = EXPERTS;
    problem.experts_per_token = CHOICES;
    problem.bias_type = problem.expert_weight_type = TG_TYPE_F16;
    problem.flags = TG_BIAS_PER_GROUP;
    tg_error error = TG_ERROR_INIT;
    app_require(tg_plan_create(app.device, &problem, &plan, &error) == TG_OK, error.message);
    product = product_create(&app, &problem, plan, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    product_destroy(&product);
    tg_plan_destroy(plan);
    return app_stop(&app, failures);
}
