/* Cutting a launch along every axis, on addresses alone. */
#include "cli/random.h"
#include "product/slices.h"
#include "support/lowered.h"

static void slices_cover_every_place_once(void **state)
{
    (void)state;
    enum { MOST = 3, PLACES = 2187 /* MOST for each axis. */ };
    random_source random = {5};
    for (int round = 0; round < 60; round++) {
        tg_launch launch = {.product = NULL};
        uint32_t most[TG_AXIS_COUNT];
        for (tg_axis axis = 0; axis < TG_AXIS_COUNT; axis++) {
            launch.sizes[axis] = (uint32_t)random_between(&random, 1, MOST);
            most[axis] = (uint32_t)random_between(&random, 0, MOST);
        }
        int covers[PLACES] = {0};
        for (tg_slice box = {{0}, {0}}; tg_next_slice(&launch, most, &box);) {
            for (uint32_t place = 0; place < PLACES; place++) {
                bool is_inside = true;
                for (uint32_t axis = 0, rest = place; axis < TG_AXIS_COUNT; axis++, rest /= MOST) {
                    assert_true(most[axis] == 0 || box.size[axis] <= most[axis]);
                    is_inside &= (rest % MOST) - box.start[axis] < box.size[axis];
                }
                covers[place] += is_inside;
            }
        }
        for (uint32_t place = 0; place < PLACES; place++) {
            bool is_inside = true;
            for (uint32_t axis = 0, rest = place; axis < TG_AXIS_COUNT; axis++, rest /= MOST) {
                is_inside &= rest % MOST < launch.sizes[axis];
            }
            assert_int_equal(covers[place], is_inside);
        }
    }
}

static void a_launch_with_no_k_is_one_slice(void **state)
{
    (void)state;
    const tg_launch launch = {.sizes = {3, 3, 0, 1, TG_ONE_BATCH_AXIS}};
    const uint32_t no_limit[TG_AXIS_COUNT] = {0};
    tg_slice box = {{0}, {0}};
    assert_true(tg_next_slice(&launch, no_limit, &box));
    assert_false(tg_next_slice(&launch, no_limit, &box));
}

static void each_operand_moves_along_its_own_axes(void **state)
{
    (void)state;
    tg_problem problem = tg_problem_of(TG_TYPE_F16, 1024, 512);
    problem.a_layout = problem.b_layout = TG_COLUMN_MAJOR;
    problem.b_type = TG_TYPE_S4;
    problem.b_scaling = (tg_scaling){TG_TYPE_F16, TG_TYPE_NONE, 128, 64};
    problem.bias_type = TG_TYPE_BF16;
    problem.c_type = TG_TYPE_F32;
    const tg_launch launch = {.product = LOWERED(&problem),
                              .a = {1, 100, 0, {{10000, 1000000}}},
                              .b = {1, 512, 0, {{0, 3000000}}},
                              .d = {1, 1030, 0, {{20000, 0}}},
                              .bias = {.address = 1},
                              .b_scales = {1, 8, 0, {{0, 128}}}};
    const tg_slice box = {.start = {16, 256, 128, 2, 3}, .size = {1, 2, 3, 4, 5}};
    const tg_launch part = tg_launch_slice(&launch, &box);
    assert_memory_equal(part.sizes, box.size, sizeof box.size);
    assert_int_equal(part.a.address, 1 + (2 * ((128 * 100) + 16)) + 20000 + 3000000);
    assert_int_equal(part.b.address, 1 + (((256 * 512) + 128) / 2) + 9000000);
    assert_int_equal(part.d.address, 1 + (4 * ((16 * 1030) + 256)) + 40000);
    assert_int_equal(part.bias.address, 1 + (2 * 256));
    assert_int_equal(part.b_scales.address, 1 + (2 * ((2 * 8) + 2)) + 384);
    assert_int_equal(part.c.address, 0); /* It is not used. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_cover_every_place_once),
        cmocka_unit_test(a_launch_with_no_k_is_one_slice),
        cmocka_unit_test(each_operand_moves_along_its_own_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
