/* Grouped products in the TMA kernels, on the simulator. */
#include "backends/cuda/device_product.h"
#include "backends/cuda/kernels/tma_app.h"

#include <stdio.h>

static product_subcase grouped_subcase(const char *kernel, int64_t groups, int64_t m, int64_t n)
{
    product_subcase subcase = simple_subcase(kernel, m, n, 32);
    subcase.problem.group_count = groups;
    subcase.dispatch.b.batch_stride = n * subcase.problem.k;
    return subcase;
}

/* C is D, so a row that two groups' tiles both stored would have C added twice. */
static void clusters_take_every_kind_of_offsets(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:tile=64x32x64,cluster=2x1",
                                          "tma-specialized:tile=128x64x64,cluster=1x2",
                                          "tma-specialized:tile=64x64x64,cluster=3x2",
                                          "tma-specialized:tile=32x64x64,cluster=2x1",
                                          "tma-specialized:tile=32x64x64,cluster=1x2",
                                          "tma-multistage:tile=128x64x64,swap=0",
                                          "tma-multistage:tile=32x64x64"};
    for (size_t i = 0; i < COUNT_OF(kernels) * GROUPS_KIND_COUNT; i++) {
        product_subcase subcase = grouped_subcase(kernels[i / GROUPS_KIND_COUNT], 5, 300, 136);
        subcase.groups = i % GROUPS_KIND_COUNT;
        subcase.tile_rows = 64;
        subcase.data_seed = i * TG_OPERAND_COUNT;
        subcase.problem.b_layout = i % 3 ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
        if ((i + i / GROUPS_KIND_COUNT) % 2 == 1) {
            subcase.problem.c_type = subcase.problem.d_type;
            subcase.dispatch.beta = 1;
            subcase.in_place = true;
        }
        assert_true(cuda_app_passes(&app, &subcase));
    }
}

/* A persistent block looks at 32 slots at a time, of which none, some or all have rows. */
static void only_slots_with_rows_are_multiplied(void **state)
{
    (void)state;
    enum { GROUPS = 100, ROWS = 64, TILES_ACROSS = 3, SLICES = 4 };
    static const char *const kernels[] = {"tma-specialized:tile=64x32x64",
                                          "tma-multistage:tile=64x32x64"};
    static const subcase_groups kinds[] = {GROUPS_RANDOM, GROUPS_MOSTLY_EMPTY, GROUPS_ALL_EMPTY,
                                           GROUPS_ONE_HAS_ALL};
    for (size_t i = 0; i < COUNT_OF(kernels) * COUNT_OF(kinds); i++) {
        product_subcase subcase = grouped_subcase(kernels[i % 2], GROUPS, 2200, 72);
        subcase.groups = kinds[i / 2];
        assert_true(cuda_app_passes(&app, &subcase));

        int32_t offsets[GROUPS + 1];
        subcase_fill_offsets(&subcase, offsets);
        int tiles = 0;
        for (int group = 0; group < GROUPS; group++) {
            tiles += (offsets[group + 1] - offsets[group] + ROWS - 1) / ROWS * TILES_ACROSS;
        }
        assert_int_equal(tg_simulator_last_counters().wgmmas, tiles * SLICES);
    }
}

/* The host reads no offset, so a captured launch has none in it. */
static void a_graph_follows_the_offsets_at_each_replay(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:cluster=2x1", "tma-multistage"};
    static const subcase_groups kinds[] = {GROUPS_ONE_HAS_ALL, GROUPS_INSET, GROUPS_ALL_EMPTY,
                                           GROUPS_RANDOM};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const product_subcase subcase = grouped_subcase(kernels[i], 6, 200, 64);
        tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
        device_product product = device_product_create(&subcase, plan, 1);
        tg_error error = TG_ERROR_INIT;
        CUgraph graph = NULL;
        CUgraphExec executable = NULL;
        assert_cuda_ok(cuStreamBeginCapture(app.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        assert_tg_ok(tg_cuda_launch(plan, app.stream, &product.dispatch, &error), error);
        assert_cuda_ok(cuStreamEndCapture(app.stream, &graph));
        assert_cuda_ok(cuGraphInstantiate(&executable, graph, 0));
        tg_plan_destroy(plan);

        for (size_t replay = 0; replay < COUNT_OF(kinds); replay++) {
            device_product_regroup(&product, kinds[replay]);
            assert_cuda_ok(cuGraphLaunch(executable, app.stream));
            assert_cuda_ok(cuStreamSynchronize(app.stream));
            assert_true(device_product_take_result(&product));
        }
        device_product_destroy(&product);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_take_every_kind_of_offsets),
        cmocka_unit_test(only_slots_with_rows_are_multiplied),
        cmocka_unit_test(a_graph_follows_the_offsets_at_each_replay),
    };
    return cmocka_run_group_tests(tests, start_app, stop_app);
}
