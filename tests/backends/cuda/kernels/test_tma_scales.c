/* fp8 and scaled integers in the TMA kernels, on the simulator. */
#include "backends/cuda/kernels/tma_app.h"
#include "cli/random.h"

#include <stdio.h>

enum { BLOCK = 128 };

/* e4m3, with the blocks that DeepSeek-V3 has. */
static product_trial block_scaled_trial(const char *kernel, int64_t m, int64_t n, int64_t k)
{
    product_trial trial = simple_trial(kernel, m, n, k);
    trial.problem.a_type = trial.problem.b_type = TG_TYPE_E4M3;
    trial.problem.a_scaling = (tg_scaling){.scale_type = TG_TYPE_F32, .lines = 1, .depth = BLOCK};
    trial.problem.b_scaling =
        (tg_scaling){.scale_type = TG_TYPE_F32, .lines = BLOCK, .depth = BLOCK};
    trial.problem.workspace_limit = 0;
    return trial;
}

static void the_headline_kernel_sums_in_two_parts(void **state)
{
    (void)state;
    enum { TILES = 2 * MULTIPROCESSORS, STEPS = 2, WARPGROUPS = 2, PARTS = 2, SLICES = 4 };
    product_trial trial = block_scaled_trial("tma-specialized:tile=128x256x128,cluster=2x1",
                                             INT64_C(128) * TILES / 2, 512, INT64_C(128) * STEPS);
    trial.problem.d_type = TG_TYPE_BF16;
    assert_true(cuda_app_passes(&app, &trial));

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
        product_trial trial = simple_trial(
            kernels[i % 2 + 2 * (size_t)random_between(&random, 0, 1)], 21, 136, 5 * BLOCK + 16);
        tg_problem *problem = &trial.problem;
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
        trial.data_seed = i * ROLE_COUNT;
        assert_true(cuda_app_passes(&app, &trial));
    }
}

/* A tile of 96 or 192 columns starts anywhere in a block, and ends in another. */
static void tiles_may_straddle_blocks_of_columns(void **state)
{
    (void)state;
    for (int width = 96; width <= 192; width *= 2) {
        product_trial trial = block_scaled_trial("", 17, 4 * width + 8, INT64_C(2) * BLOCK);
        snprintf(trial.kernel, sizeof trial.kernel, "tma-specialized:tile=128x%dx128", width);
        trial.problem.bias_type = TG_TYPE_BF16;
        assert_true(cuda_app_passes(&app, &trial));
    }
}

/* The widest tiles load their bias late. Swapped, it is far shorter than their columns. */
static void wide_tiles_take_a_bias_either_way_round(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:tile=128x256x128,stages=4",
                                          "tma-specialized:tile=256x128x128"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        product_trial trial = block_scaled_trial(kernels[i], 300, 168, BLOCK);
        trial.problem.a_scaling.depth = TG_WHOLE;
        trial.problem.bias_type = TG_TYPE_F16;
        assert_true(cuda_app_passes(&app, &trial));
    }
}

/* Six blocks in four splits leave the last with none, and nothing at the end of the scales to read.
 */
static void a_split_starts_at_its_own_scales(void **state)
{
    (void)state;
    for (int splits = 2; splits <= 4; splits++) {
        product_trial trial = block_scaled_trial("", 40, 72, INT64_C(6) * BLOCK);
        snprintf(trial.kernel, sizeof trial.kernel, "tma-specialized:split-k=%d", splits);
        trial.problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
        assert_true(cuda_app_passes(&app, &trial));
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
