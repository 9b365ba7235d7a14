/* The paths of networks, convolutions and the epilogues of training that only the CUDA kernels
 * have, one by one, on the simulator. The conformance cases draw them at random. */
#include "backends/cuda/kernels/tma_app.h"

#include <string.h>

static void assert_passes(product_subcase subcase)
{
    subcase.data_seed = app.seed;
    assert_true(cuda_app_passes(&app, &subcase));
}

/* ---- Networks ------------------------------------------------------------------------------ */

/* `widths` are those of the input and of each layer, and end with 0. */
static product_subcase network(const char *kernel, int64_t m, const uint32_t *widths)
{
    uint32_t hidden = 0;
    while (widths[hidden + 2] != 0) {
        hidden++;
    }
    product_subcase subcase = simple_subcase(kernel, m, widths[hidden + 1], widths[0]);
    subcase.problem.input_alignment = 0;
    subcase.problem.bias_type = TG_TYPE_F16;
    subcase.problem.hidden_count = hidden;
    for (uint32_t i = 0; i < hidden; i++) {
        subcase.problem.hidden[i] = (tg_hidden_layer){widths[i + 1], TG_ACTIVATION_RELU};
    }
    return subcase;
}

/* Each block takes several tiles, and an odd count of layers ends at the other place of a stream.
 */
static void layers_stay_or_stream(void **state)
{
    (void)state;
    static const char *const kernels[] = {"network:stream=0", "network:stream=1"};
    static const uint32_t shapes[][TG_MAX_LAYERS + 2] = {
        {32, 64, 64, 64, 4}, {3, 17, 40, 1}, {126, 128, 96, 127}};
    for (size_t i = 0; i < COUNT_OF(kernels) * COUNT_OF(shapes); i++) {
        product_subcase subcase = network(kernels[i % 2], 3200, shapes[i / 2]);
        subcase.problem.a_type = subcase.problem.b_type = i % 3 ? TG_TYPE_F16 : TG_TYPE_BF16;
        subcase.dense_layer = (uint32_t)i % 3;
        assert_passes(subcase);
    }
}

static void the_largest_network_runs(void **state)
{
    (void)state;
    assert_passes(
        network("", 300, (const uint32_t[]){128, 128, 128, 128, 128, 128, 128, 128, 128, 0}));
}

static void a_block_changes_its_group(void **state)
{
    (void)state;
    static const char *const kernels[] = {"network:tile=128x64x64,stream=0",
                                          "network:tile=128x64x64,stream=1"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        product_subcase subcase = network(kernels[i], 5000, (const uint32_t[]){8, 16, 24, 3, 0});
        subcase.problem.group_count = 5;
        subcase.problem.flags = TG_BIAS_PER_GROUP;
        assert_passes(subcase);
    }
}

/* The tensor cores do no work for the width that a module could take. */
static void a_narrow_layer_is_not_padded(void **state)
{
    (void)state;
    enum { ROWS = 128, ROWS_IN_MMA = 16, AREA_IN_MMA = 8 * 16 };
    assert_passes(
        network("network:tile=128x64x64", ROWS, (const uint32_t[]){32, 64, 64, 64, 4, 0}));
    const int area = (32 * 64) + (2 * 64 * 64) + (64 * 16);
    assert_int_equal(tg_simulator_last_counters().mmas, ROWS / ROWS_IN_MMA * area / AREA_IN_MMA);
}

/* ---- Convolutions -------------------------------------------------------------------------- */

static product_subcase convolution(const char *kernel, tg_convolution its, int64_t channels)
{
    enum { IMAGES = 3, OUTPUTS = 72 };
    const int64_t pixels = tg_convolution_output(&its, 0) * tg_convolution_output(&its, 1);
    product_subcase subcase =
        simple_subcase(kernel, IMAGES * pixels, OUTPUTS, channels * its.window[0] * its.window[1]);
    subcase.problem.convolution = its;
    subcase.problem.input_alignment = 0;
    return subcase;
}

static const tg_convolution geometries[] = {{{9, 11}, {3, 3}, {1, 1}, {1, 1}, {1, 1}},
                                            {{17, 14}, {2, 3}, {2, 3}, {0, 4}, {3, 2}},
                                            {{1, 1}, {1, 2}, {1, 8}, {2, 127}, {1, 254}}};

static void every_size_of_piece_is_gathered(void **state)
{
    (void)state;
    static const int64_t channels[] = {24, 12, 6, 3};
    for (size_t i = 0; i < 2 * COUNT_OF(channels); i++) {
        const bool is_f32 = i >= COUNT_OF(channels);
        product_subcase subcase =
            convolution(is_f32 ? "portable" : "mma:tile=128x64x64,stages=2",
                        geometries[i % COUNT_OF(geometries)], channels[i % COUNT_OF(channels)]);
        subcase.problem.a_type = subcase.problem.b_type = is_f32 ? TG_TYPE_F32 : TG_TYPE_F16;
        assert_passes(subcase);
    }
}

static void im2col_feeds_either_side_of_any_cluster(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:tile=128x64x64,swap=0,cluster=1x1",
                                          "tma-specialized:tile=128x64x64,swap=0,cluster=2x2",
                                          "tma-specialized:tile=64x128x64,swap=1,cluster=1x2",
                                          "tma-specialized:tile=64x128x64,swap=1,split-k=3"};
    for (size_t i = 0; i < COUNT_OF(kernels) * COUNT_OF(geometries); i++) {
        product_subcase subcase = convolution(kernels[i % COUNT_OF(kernels)],
                                              geometries[i / COUNT_OF(kernels)], i % 3 ? 64 : 128);
        subcase.problem.input_alignment = 16;
        subcase.problem.b_layout = i % 5 ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
        assert_passes(subcase);
    }
}

/* They may be the same images, or follow each other, or lie apart and so take a launch each. */
static void im2col_takes_batches(void **state)
{
    (void)state;
    const int64_t packed = INT64_C(3) * 9 * 11 * 64;
    const int64_t strides[] = {0, packed, packed + 8};
    for (size_t i = 0; i < COUNT_OF(strides); i++) {
        product_subcase subcase =
            convolution("tma-specialized:tile=128x64x64,swap=0,split-k=1", geometries[0], 64);
        subcase.problem.input_alignment = 16;
        subcase.problem.max_batch_count = subcase.dispatch.batch_count = 2;
        subcase.dispatch.a.batch_stride = strides[i];
        subcase.dispatch.b.batch_stride = subcase.problem.n * subcase.problem.k;
        subcase.dispatch.d.batch_stride = subcase.problem.n * subcase.dispatch.m;
        assert_passes(subcase);
    }
}

/* ---- Training ------------------------------------------------------------------------------ */

static const char *const training_kernels[] = {"tma-specialized:tile=64x128x64,swap=1",
                                               "mma:tile=64x64x64", "skinny:tile=16x32x256",
                                               "portable:tile=32x64x32"};

static product_subcase training(const char *kernel, int64_t m)
{
    product_subcase subcase = simple_subcase(kernel, m, 136, 40);
    if (strncmp(kernel, "portable", strlen("portable")) == 0) {
        subcase.problem.a_type = subcase.problem.b_type = TG_TYPE_F32;
    }
    subcase.problem.pre_activation_type = subcase.problem.d_type = TG_TYPE_F16;
    return subcase;
}

static void every_family_sums_its_columns(void **state)
{
    (void)state;
    static const int64_t rows[] = {0, 133, 150};
    for (size_t i = 0; i < COUNT_OF(training_kernels) * COUNT_OF(rows); i++) {
        product_subcase subcase = training(training_kernels[i / COUNT_OF(rows)], 150);
        subcase.problem.min_m = subcase.dispatch.m = rows[i % COUNT_OF(rows)];
        subcase.problem.flags = TG_BIAS_GRADIENT | TG_ACTIVATION_GRADIENT;
        subcase.problem.activation = TG_ACTIVATION_RELU;
        assert_passes(subcase);
    }
}

static void every_slope_is_taken(void **state)
{
    (void)state;
    for (tg_activation activation = 0; activation < TG_ACTIVATION_COUNT; activation++) {
        product_subcase subcase = training(training_kernels[activation % 2], 70);
        subcase.problem.flags = TG_ACTIVATION_GRADIENT;
        subcase.problem.activation = activation;
        subcase.problem.pre_activation_type = subcase.problem.d_type = TG_TYPE_F32;
        assert_passes(subcase);
    }
}

/* Swapping and a column-major D each turn the boxes, and TMA stores them either way. */
static void tma_stores_a_column_major_d(void **state)
{
    (void)state;
    static const char *const kernels[] = {"tma-specialized:tile=128x64x64,swap=0",
                                          "tma-specialized:tile=64x128x64,swap=1"};
    for (size_t i = 0; i < 2 * COUNT_OF(kernels); i++) {
        product_subcase subcase = training(kernels[i % 2], 152);
        subcase.problem.d_layout = TG_COLUMN_MAJOR;
        subcase.problem.bias_type = TG_TYPE_F32;
        subcase.problem.flags = TG_BIAS_PER_ROW;
        subcase.problem.activation = TG_ACTIVATION_RELU;
        subcase.problem.pre_activation_type = i / 2 ? TG_TYPE_BF16 : TG_TYPE_NONE;
        assert_passes(subcase);
        assert_true(tg_simulator_last_counters().bulk_stores > 0);
    }
}

/* Swapped, a group starts at any column of the kernel's, along which these matrices lie. */
static void groups_start_anywhere_in_a_column_major_d(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        product_subcase subcase = training(training_kernels[i], 400);
        subcase.problem.group_count = 5;
        subcase.problem.d_layout = TG_COLUMN_MAJOR;
        subcase.problem.bias_type = TG_TYPE_F32;
        subcase.problem.flags = TG_BIAS_PER_ROW;
        assert_passes(subcase);
    }
}

/* An argument names the one test to run. */
int main(int argc, char **argv)
{
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_stay_or_stream),
        cmocka_unit_test(the_largest_network_runs),
        cmocka_unit_test(a_block_changes_its_group),
        cmocka_unit_test(a_narrow_layer_is_not_padded),
        cmocka_unit_test(every_size_of_piece_is_gathered),
        cmocka_unit_test(im2col_feeds_either_side_of_any_cluster),
        cmocka_unit_test(im2col_takes_batches),
        cmocka_unit_test(every_family_sums_its_columns),
        cmocka_unit_test(every_slope_is_taken),
        cmocka_unit_test(tma_stores_a_column_major_d),
        cmocka_unit_test(groups_start_anywhere_in_a_column_major_d),
    };
    return cmocka_run_group_tests(tests, start_app, stop_app);
}
