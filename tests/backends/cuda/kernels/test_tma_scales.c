/* fp8 and scaled integers in the TMA kernels, on the simulator. */
#include "backends/cuda/kernels/tma_app.h"
#include "cli/random.h"

#include <stdio.h>

enum { BLOCK = 128 };

/* e4m3, with the blocks that DeepSeek-V3 has. */
static product_subcase block_scaled_subcase(const char *kernel, int64_t m, int64_t n, int64_t k)
{
    product_subcase subcase = simple_subcase(kernel, m, n, k);
    subcase.problem.a_type = subcase.problem.b_type = TG_TYPE_E4M3;
    subcase.problem.a_scaling = (tg_scaling){.scale_type = TG_TYPE_F32, .lines = 1, .depth = BLOCK};
    subcase.problem.b_scaling =
        (tg_scaling){.scale_type = TG_TYPE_F32, .lines = BLOCK, .depth = BLOCK};
    subcase.problem.workspace_limit = 0;
    return subcase;
}

static void the_headline_kernel_sums_in_two_parts(void **state)
{
    (void)state;
    enum { TILES = 2 * MULTIPROCESSORS, STEPS = 2, WARPGROUPS = 2, PARTS = 2, SLICES = 4 };
    product_subcase subcase =
        block_scaled_subcase("tma-specialized:tile=128x256x128,cluster=2x1",
                             INT64_C(128) * TILES / 2, 512, INT64_C(128) * STEPS);
    subcase.problem.d_type = TG_TYPE_BF16;
    assert_true(cuda_app_passes(&app, &subcase));

    const tg_simulator_counters counted = tg_simulator_last_counters();
    assert_int_equal(counted.blocks, MULTIPROCESSORS);
    assert_int_equal(counted.wgmmas, TILES * STEPS * WARPGROUPS * PARTS * SLICES);
    assert_int_equal(counted.multicast_loads, TILES * STEPS);
}

/* Scales are loaded four steps at a time, and K has five and a bit. */
static void every_pair_of_scalings_works_either_way_round(void **state)
{
    (void)state;
    static const tg_scaling scalings[] = {
        {0},
        {.scale_type = TG_TYPE_F32},
        {.scale_type = TG_TYPE_F32, .depth = BLOCK},
        {.scale_type = TG_TYPE_F32, .lines = 1},
        {.scale_type = TG_TYPE_F32, .lines = 1, .depth = BLOCK},
        {.scale_type = TG_TYPE_F32, .lines = BLOCK},
        {.scale_type = TG_TYPE_F32, .lines = BLOCK, .depth = BLOCK}};
    enum { FOR_A = 5, FOR_B = COUNT_OF(scalings) };
    static const char *const kernels[] = {
        "tma-specialized:tile=128x96x128", "tma-specialized:tile=32x128x128",
        "tma-multistage:tile=64x128x128", "tma-multistage:tile=32x64x128"};
    static const tg_type inputs[] = {TG_TYPE_E4M3, TG_TYPE_E5M2, TG_TYPE_S8, TG_TYPE_U8};
    static const tg_type scales[] = {TG_TYPE_F32, TG_TYPE_F16, TG_TYPE_BF16};
    random_source random = {1};
    for (size_t i = 0; i < (size_t)2 * FOR_A * FOR_B; i++) {
        product_subcase subcase = simple_subcase(
            kernels[i % 2 + 2 * (size_t)random_between(&random, 0, 1)], 21, 136, 5 * BLOCK + 16);
        tg_problem *problem = &subcase.problem;
        const int64_t a_type = random_between(&random, 0, 3);
        problem->a_type = inputs[a_type];
        problem->b_type = inputs[a_type ^ random_between(&random, 0, 1)];
        problem->a_scaling = scalings[i / 2 % FOR_A];
        problem->b_scaling = scalings[i / 2 / FOR_A];
        tg_scaling *both[] = {&problem->a_scaling, &problem->b_scaling};
        for (size_t j = 0; j < COUNT_OF(both); j++) {
            if (both[j]->scale_type != TG_TYPE_NONE) {
                both[j]->scale_type = scales[random_between(&random, 0, 2)];
            }
        }
        problem->workspace_limit = 0;
        subcase.data_seed = i * TG_OPERAND_COUNT;
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

/* A tile of 96 or 192 columns starts anywhere in a block, and ends in another. */
static void tiles_may_straddle_blocks_of_columns(void **state)
{
    (void)state;
    for (int width = 96; width <= 192; width *= 2) {
        product_subcase subcase = block_scaled_subcase("", 17, 4 * width + 8, INT64_C(2) * BLOCK);
        snprintf(subcase.kernel, sizeof subcase.kernel, "tma-specialized:tile=128x%dx128", width);
        subcase.problem.bias_type = TG_TYPE_BF16;
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

/* The widest tiles load their bias late. Swapped, it is far shorter than their columns. */
static void wide_tiles_take_a_bias_either_way_round(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:tile=128x256x128,stages=4",
                                          "tma-specialized:tile=256x128x128"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        product_subcase subcase = block_scaled_subcase(kernels[i], 300, 168, BLOCK);
        subcase.problem.a_scaling.depth = TG_WHOLE;
        subcase.problem.bias_type = TG_TYPE_F16;
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

/* Six blocks in four splits leave the last with none, and nothing at the end of the scales to read.
 */
static void a_split_starts_at_its_own_scales(void **state)
{
    (void)state;
    for (int splits = 2; splits <= 4; splits++) {
        product_subcase subcase = block_scaled_subcase("", 40, 72, INT64_C(6) * BLOCK);
        snprintf(subcase.kernel, sizeof subcase.kernel, "tma-specialized:split-k=%d", splits);
        subcase.problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_headline_kernel_sums_in_two_parts),
        cmocka_unit_test(every_pair_of_scalings_works_either_way_round),
        cmocka_unit_test(tiles_may_straddle_blocks_of_columns),
        cmocka_unit_test(wide_tiles_take_a_bias_either_way_round),
        cmocka_unit_test(a_split_starts_at_its_own_scales),
    };
    return cmocka_run_group_tests(tests, start_app, stop_app);
}
