/* Products with scales or groups whose grids are recorded in several pieces. Each piece has to find
 * its own scales and zeros, and its own slots of the groups. */
#include "backends/vulkan/product.h"
#include "shaders/styles.h"

enum { BEYOND_ONE_GRID = 65537 }; /* Tiles, along one side. */

static vulkan_app app;

static const char smallest_tile[] = "skinny:tile=1x1x8,thread=1x1,slices=1";

static void assert_pieces_pass(const tg_problem *problem, int64_t k)
{
    guarded_harness harness = guarded_harness_create(&app);
    const conformance_case which = case_of(app.device, problem);
    random_source random = {DEFAULT_SEED};
    for (int tall = 0; tall < 2; tall++) {
        product_subcase subcase = case_subcase_of_size(&which, &random, tall ? BEYOND_ONE_GRID : 3,
                                                       tall ? 1 : BEYOND_ONE_GRID, k, 1);
        if (problem->group_count > 0) {
            subcase.problem.group_count = 3;
            subcase.groups = GROUPS_RANDOM;
        }
        assert_true(subcase_passes(&harness.base, &subcase));
    }
    guarded_harness_destroy(&harness);
}

static void scales_follow_their_rows_and_columns(void **state)
{
    (void)state;
    tg_problem problem = plain_problem(smallest_tile, TG_TYPE_S8, 0, 0, 0);
    scale_by_blocks(&problem);
    assert_pieces_pass(&problem, 1);
}

static void groups_keep_their_rows_scales_and_zeros(void **state)
{
    (void)state;
    tg_problem problem = plain_problem(smallest_tile, TG_TYPE_F16, 0, 0, 0);
    take_u4_weights(&problem);
    problem.group_count = 1;
    assert_pieces_pass(&problem, 33); /* Two blocks. */
}

/* Each row then has a slot, of which only those that start a tile may work. */
static void few_rows_find_their_places_among_many_groups(void **state)
{
    (void)state;
    guarded_harness harness = guarded_harness_create(&app);
    tg_problem problem =
        plain_problem("skinny:tile=2x8x8,thread=2x1,slices=1", TG_TYPE_F16, 0, 0, 0);
    problem.group_count = 1;
    problem.c_type = problem.d_type; /* In place, a row that is written twice comes out wrong. */
    const conformance_case which = case_of(app.device, &problem);
    random_source random = {DEFAULT_SEED};
    for (int i = 0; i < 8 * GROUPS_KIND_COUNT; i++) {
        product_subcase subcase =
            case_subcase_of_size(&which, &random, random_between(&random, 1, 24), 9, 9, 1);
        subcase.problem.group_count = i % 2 ? 256 : random_between(&random, 1, 16);
        subcase.groups = (subcase_groups)(i / 8);
        assert_true(subcase_passes(&harness.base, &subcase));
    }
    guarded_harness_destroy(&harness);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        validated_test(scales_follow_their_rows_and_columns),
        validated_test(groups_keep_their_rows_scales_and_zeros),
        validated_test(few_rows_find_their_places_among_many_groups)};
    app_start(&app);
    app_open_extended(&app);
    return app_stop(&app, cmocka_run_group_tests(tests, NULL, NULL));
}
