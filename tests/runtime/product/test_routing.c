/* The workspace and the passes of a routed product, on addresses alone. */
#include "conformance/model_problems.h"
#include "product/dispatch.h"
#include "product/operands.h"
#include "product/routing.h"
#include "product/slices.h"
#include "runtime/product/far_apart.h"
#include "support/invented.h"
#include "support/lowered.h"

static tg_problem small_routed_problem(random_source *random)
{
    tg_problem problem = random_model_problem(random, true);
    problem.min_m = 0;
    problem.max_m = random_between(random, 1, 300);
    problem.n = 2 * random_between(random, 1, 150);
    problem.k = random_between(random, 1, 300);
    problem.input_alignment = 0;
    return problem;
}

static tg_dispatch dispatch_within(random_source *random, const tg_problem *problem)
{
    tg_dispatch dispatch = dispatch_far_apart(random_between(random, 1, problem->max_m));
    dispatch.n = problem->flags & TG_VARIABLE_N ? 2 * random_between(random, 1, problem->n / 2) : 0;
    dispatch.k = problem->flags & TG_VARIABLE_K ? random_between(random, 1, problem->k) : 0;
    return dispatch;
}

/* Of the parts of the workspace that the launch uses. Returns how many there are. */
static size_t parts_of(const tg_launch *launch, tg_span parts[TG_OPERAND_COUNT])
{
    const tg_product *product = launch->product;
    size_t count = 0;
    parts[count++] = (tg_span){launch->routes.positions, sizeof(uint32_t) * launch->m};
    parts[count++] = (tg_span){launch->group_offsets.address,
                               sizeof(int32_t) * (uint64_t)(product->group_count + 1)};
    const tg_operand by_rows[] = {TG_OPERAND_A, TG_OPERAND_A_SCALES, TG_OPERAND_A_ZEROS,
                                  TG_OPERAND_D};
    for (size_t i = 0; i < COUNT_OF(by_rows); i++) {
        const tg_format *format = &product->formats[by_rows[i]];
        const tg_placement *place = &launch->placements[by_rows[i]];
        if (tg_is_present(format) && format->block[TG_AXIS_M] != TG_WHOLE) {
            assert_true(place->leading_dimension >=
                        tg_extent_at(product, by_rows[i], launch->sizes).width);
            parts[count++] =
                (tg_span){place->address,
                          tg_bytes_of(format, (uint64_t)launch->m * place->leading_dimension)};
        }
    }
    return count;
}

static void the_parts_of_the_workspace_lie_apart_within_what_the_plan_asks_for(void **state)
{
    (void)state;
    random_source random = {22};
    for (int trial = 0; trial < 500; trial++) {
        const tg_profile profile = random_capabilities(&random);
        const tg_problem problem = small_routed_problem(&random);
        tg_schedule *schedule = schedule_for(&profile, &problem);
        tg_dispatch dispatch = dispatch_within(&random, &problem);
        const int64_t choices = dispatch.m * problem.experts_per_token;
        const tg_span given = {dispatch.workspace.address,
                               tg_schedule_workspace(schedule, choices, choices, 1)};
        assert_true(given.size <= tg_schedule_workspace(schedule, 0, TG_MAX_SIZE, 1));
        dispatch.workspace = given;
        tg_launch launch;
        tg_error error = TG_ERROR_INIT;
        assert_tg_ok(tg_schedule_launch(schedule, &dispatch, &launch, &error), error);
        assert_int_equal(launch.m, choices);
        assert_int_equal(tg_alignment_of(&launch.product->a, &launch.a), TG_FAST_ALIGNMENT);

        tg_span parts[TG_OPERAND_COUNT];
        const size_t count = parts_of(&launch, parts);
        for (size_t i = 0; i < count; i++) {
            assert_true(parts[i].address >= given.address &&
                        parts[i].address + parts[i].size <= given.address + given.size);
            for (size_t j = 0; j < i; j++) {
                assert_true(parts[i].address + parts[i].size <= parts[j].address ||
                            parts[j].address + parts[j].size <= parts[i].address);
            }
        }
        tg_schedule_destroy(schedule);
    }
}

static tg_problem layer_of_experts(void)
{
    tg_problem problem = typical_problem(FEATURE_ROUTED);
    problem.n = 96;
    problem.k = 40;
    problem.group_count = 4;
    problem.d_type = TG_TYPE_F16;
    problem.workspace_limit = 0;
    return problem;
}

static void the_workspace_is_needed_whatever_the_limit_and_is_clear_of_the_ids(void **state)
{
    (void)state;
    const tg_problem problem = layer_of_experts();
    const tg_product *product = LOWERED(&problem);
    /* Five offsets and six positions, each padded; six rows of f16 A; six of 48 f32. */
    const uint64_t bytes = 32 + 32 + 6 * 40 * 2 + 6 * 48 * 4;
    tg_dispatch dispatch = dispatch_far_apart(2);
    tg_launch launch;
    tg_footprint footprint;
    tg_error error = TG_ERROR_INIT;
    dispatch.workspace.size = bytes - 1;
    tg_dispatch_lower(product, &dispatch, &launch, &footprint, &error);
    assert_string_equal(error.field, "workspace.size");
    assert_int_equal(error.limit, bytes);

    dispatch.workspace.size = bytes;
    dispatch.expert_ids.address = dispatch.workspace.address + bytes - 4;
    tg_dispatch_lower(product, &dispatch, &launch, &footprint, &error);
    assert_string_equal(error.message, "workspace overlaps expert_ids");
    dispatch.expert_ids.address += 4;
    assert_tg_ok(tg_dispatch_lower(product, &dispatch, &launch, &footprint, &error), error);

    dispatch.expert_weights.address = dispatch.d.memory.address;
    tg_dispatch_lower(product, &dispatch, &launch, &footprint, &error);
    assert_string_equal(error.message, "d overlaps expert_weights");
}

static void the_workspace_of_a_huge_product_saturates(void **state)
{
    (void)state;
    tg_problem problem = layer_of_experts();
    problem.a_type = TG_TYPE_F32;
    problem.flags = 0;
    assert_int_equal(tg_routing_workspace(LOWERED(&problem), TG_MAX_SIZE, TG_MAX_SIZE, TG_MAX_SIZE),
                     UINT64_MAX);
}

static void a_slice_of_a_gated_layer_finishes_its_own_half_columns(void **state)
{
    (void)state;
    const tg_problem problem = layer_of_experts();
    const tg_dispatch dispatch = dispatch_far_apart(2);
    tg_launch launch;
    assert_int_equal(
        tg_dispatch_lower(LOWERED(&problem), &dispatch, &launch, &(tg_footprint){0}, NULL), TG_OK);
    assert_int_equal(tg_slice_grain(&launch, TG_AXIS_M, 4), launch.m);

    const tg_slice box = {.start = {0, 64}, .size = {6, 32, 40, 1, TG_ONE_BATCH_AXIS}};
    const tg_launch part = tg_launch_slice(&launch, &box);
    tg_routing_pass passes[TG_MOST_ROUTING_PASSES];
    assert_int_equal(tg_routing_passes(&part, passes), 3);
    assert_int_equal(passes[1].columns, 40);
    assert_int_equal(passes[2].action, TG_ROUTE_SUM);
    assert_int_equal(passes[2].rows, 2);
    assert_int_equal(passes[2].columns, 16);
    assert_int_equal(passes[2].callers, dispatch.d.memory.address + 32 * sizeof(uint16_t));
    assert_int_equal(passes[2].grouped, launch.d.address + 32 * sizeof(float));
    assert_int_equal(part.bias.address, dispatch.bias.address + 64 * sizeof(float));
    assert_int_equal(part.bias.batch_stride, 96 * sizeof(float));
}

static void an_alpha_of_zero_gathers_nothing(void **state)
{
    (void)state;
    const tg_problem problem = layer_of_experts();
    tg_dispatch dispatch = dispatch_far_apart(2);
    dispatch.alpha = 0;
    dispatch.a.memory = dispatch.b.memory = dispatch.b_scales = (tg_span){0};
    tg_launch launch;
    assert_int_equal(
        tg_dispatch_lower(LOWERED(&problem), &dispatch, &launch, &(tg_footprint){0}, NULL), TG_OK);
    tg_routing_pass passes[TG_MOST_ROUTING_PASSES];
    assert_int_equal(tg_routing_passes(&launch, passes), 2);
    assert_int_equal(passes[1].action, TG_ROUTE_SUM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_of_the_workspace_lie_apart_within_what_the_plan_asks_for),
        cmocka_unit_test(the_workspace_is_needed_whatever_the_limit_and_is_clear_of_the_ids),
        cmocka_unit_test(the_workspace_of_a_huge_product_saturates),
        cmocka_unit_test(a_slice_of_a_gated_layer_finishes_its_own_half_columns),
        cmocka_unit_test(an_alpha_of_zero_gathers_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
