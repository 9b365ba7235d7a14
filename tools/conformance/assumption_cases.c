/* Cases that each aim at one assumption. The paired cases meet most of them too, but by the luck of
 * the draw, and would not say which had failed. */
#include "conformance/case_sources.h"

#include <stdlib.h>

#define SPECIALIZED(tile, cluster)                                                                 \
    "tma-specialized:swap=0,ping-pong=0,stream-k=0,tile=" tile ",cluster=" cluster
#define SWAPPED(tile) "tma-specialized:swap=1,cluster=1x1,stream-k=0,tile=" tile
#define MULTISTAGE(tile) "tma-multistage:swap=0,tile=" tile

static const struct aim {
    assumption about;
    form_input input;
    const char *kernel;
    int layout;
    /* A product spans this many tiles each way, so that every block of a cluster has one. */
    int tiles;
    int split;
    bool unaligned;
    int shortcut;
} aims[] = {
    {ASSUMPTION_UNSIGNED_WGMMA, INPUT_U8, MULTISTAGE("64x64x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_UNSIGNED_WGMMA, INPUT_S8_U8, MULTISTAGE("64x64x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_UNSIGNED_WGMMA, INPUT_U8_S8, MULTISTAGE("64x64x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_UNSIGNED_MMA, INPUT_U8, "mma:tile=32x64x128", .layout = LAYOUT_NT},
    {ASSUMPTION_UNSIGNED_MMA, INPUT_S8_U8, "mma:tile=32x64x128", .layout = LAYOUT_NT},
    {ASSUMPTION_UNSIGNED_MMA, INPUT_U8_S8, "mma:tile=32x64x128", .layout = LAYOUT_NT},
    {ASSUMPTION_E5M2_AS_A, INPUT_E5M2, MULTISTAGE("64x32x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_E5M2_AS_A, INPUT_E5M2_E4M3, MULTISTAGE("64x32x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_BF16, SPECIALIZED("128x96x64", "1x1"), .layout = LAYOUT_NT},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_F16, SPECIALIZED("128x160x64", "1x1"), .layout = LAYOUT_NN},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_BF16, SPECIALIZED("128x192x64", "1x1"), .layout = LAYOUT_NN},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_F16, SPECIALIZED("128x224x64", "1x1"), .layout = LAYOUT_NT},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_BF16, SPECIALIZED("64x8x64", "1x1"), .layout = LAYOUT_NT},
    {ASSUMPTION_WGMMA_WIDTHS, INPUT_BF16, SPECIALIZED("64x48x64", "1x1"), .layout = LAYOUT_NN},
    {ASSUMPTION_WGMMA_FROM_REGISTERS, INPUT_F16_U4, SWAPPED("16x128x256"), .layout = LAYOUT_NT},
    {ASSUMPTION_WGMMA_FROM_REGISTERS, INPUT_BF16_S8, SWAPPED("64x128x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_TF32_WGMMA, INPUT_F32, SPECIALIZED("64x64x32", "1x1"), LAYOUT_NT,
     .shortcut = SHORTCUT_USUAL},
    {ASSUMPTION_TRANSPOSED_STORES, INPUT_BF16, SWAPPED("8x64x64"), .layout = LAYOUT_NT},
    {ASSUMPTION_TRANSPOSED_STORES, INPUT_F16, SWAPPED("64x64x64"), .layout = LAYOUT_NT},
    {ASSUMPTION_CLUSTER_SUMS, INPUT_BF16, SWAPPED("16x64x64"), LAYOUT_NT, .split = 3},
    {ASSUMPTION_CLUSTER_SUMS, INPUT_BF16, SPECIALIZED("128x128x64", "2x1"), LAYOUT_NT, .tiles = 2,
     .split = 2},
    {ASSUMPTION_MN_MAJOR_MULTICAST, INPUT_BF16, SPECIALIZED("128x128x64", "2x1"), LAYOUT_TN,
     .tiles = 2},
    {ASSUMPTION_MN_MAJOR_MULTICAST, INPUT_BF16, SPECIALIZED("128x128x64", "1x2"), LAYOUT_TN,
     .tiles = 2},
    {ASSUMPTION_LARGE_CLUSTERS, INPUT_BF16, SPECIALIZED("64x32x64", "2x2"), LAYOUT_NT, .tiles = 2},
    {ASSUMPTION_LARGE_CLUSTERS, INPUT_BF16, SPECIALIZED("64x32x64", "4x2"), LAYOUT_NT, .tiles = 4},
    {ASSUMPTION_PARTIAL_COPIES, INPUT_BF16, "mma:tile=32x64x64", .layout = LAYOUT_NT},
    {ASSUMPTION_PARTIAL_COPIES, INPUT_S8, "skinny:tile=16x32x256", LAYOUT_NT, .unaligned = true},
    {ASSUMPTION_PARTIAL_COPIES, INPUT_F32, "portable:tile=32x64x32", LAYOUT_TN, .unaligned = true},
    {ASSUMPTION_CLUSTER_COUNT, INPUT_BF16, SPECIALIZED("64x32x64", "1x1"), .layout = LAYOUT_NT},
    /* A split's reduction is launched to overlap the product whose sums it reads. */
    {ASSUMPTION_OVERLAP_IN_STREAMS, INPUT_BF16, MULTISTAGE("64x64x64"), LAYOUT_NT, .split = 2},
    {ASSUMPTION_OVERLAP_IN_STREAMS, INPUT_BF16, "mma:tile=32x64x64", LAYOUT_NT, .split = 2},
    {ASSUMPTION_OVERLAP_IN_GRAPHS, INPUT_BF16, SPECIALIZED("64x64x64", "1x1"), .layout = LAYOUT_NT},
    {ASSUMPTION_OVERLAP_IN_GRAPHS, INPUT_BF16, SPECIALIZED("64x64x64", "2x1"), LAYOUT_NT,
     .split = 2},
    {ASSUMPTION_OVERLAP_IN_GRAPHS, INPUT_BF16, MULTISTAGE("64x64x64"), .layout = LAYOUT_NT},
    {ASSUMPTION_OVERLAP_IN_GRAPHS, INPUT_BF16, "mma:tile=64x64x64", .layout = LAYOUT_NT},
    {ASSUMPTION_FP8_SUMS, INPUT_E4M3, MULTISTAGE("64x32x128"), .layout = LAYOUT_NT},
    {ASSUMPTION_FP8_SUMS, INPUT_E4M3, SPECIALIZED("128x96x128", "1x1"), .layout = LAYOUT_NT},
    /* This stands for a case of each activation after ReLU. */
    {ASSUMPTION_APPROXIMATIONS, INPUT_F16, "mma:tile=64x64x64", .layout = LAYOUT_NN},
    /* The second of these has its operands the other way round from the baseline's. */
    {ASSUMPTION_MMA_INVARIANCE, INPUT_F16, "mma:tile=128x128x64", .layout = LAYOUT_NT},
    {ASSUMPTION_MMA_INVARIANCE, INPUT_BF16, "mma:tile=64x32x64", .layout = LAYOUT_NT},
    {ASSUMPTION_FP8_MMA, INPUT_E4M3, "mma:tile=32x64x128", .layout = LAYOUT_NT},
    {ASSUMPTION_FP8_MMA, INPUT_E5M2_E4M3, "skinny:tile=16x32x256", .layout = LAYOUT_NT},
    {ASSUMPTION_FP8_MMA, INPUT_E4M3_E5M2, "mma:tile=128x128x128", LAYOUT_NT,
     .shortcut = SHORTCUT_USUAL},
    {ASSUMPTION_TF32_MMA, INPUT_F32, "mma:tile=32x64x32", LAYOUT_NN, .shortcut = SHORTCUT_USUAL}};

/* Whole tiles on every bit of the inputs; ragged ones on exact sums; and sums of many digits. */
enum { ALL_BITS_SUBCASE, RAGGED_SUBCASE, WIDE_SUBCASE, SUBCASES };

static cli_exit add_aim(const case_builder *builder, const struct aim *aim,
                        tg_activation activation, int number)
{
    const problem_form form = {(int)aim->input, aim->layout, .aligned = !aim->unaligned,
                               .shortcut = aim->shortcut};
    conformance_case added = {number,
                              FEATURE_ASSUMPTIONS,
                              aim->about,
                              .subcase_count = SUBCASES,
                              .problem = form_problem(form),
                              .split = larger(aim->split, 1)};
    added.problem.activation = activation;
    added.problem.n = 136;
    added.problem.k = 331;
    if (aim->about == ASSUMPTION_MMA_INVARIANCE) {
        added.feature = FEATURE_INVARIANCE;
        added.problem.flags = TG_BATCH_INVARIANT;
        snprintf(added.baseline_kernel, KERNEL_NAME_SIZE, "mma:tile=32x64x64");
    }
    kernel_list kernels;
    const cli_exit status =
        kernel_list_of_problem(builder->profile, &added.problem, aim->kernel, &kernels);
    if (kernels.count > 0 && assumption_is_made_of(aim->about, builder->architecture) &&
        kernel_name_matches(kernels.kernels[0].name, builder->request->kernel)) {
        added.kernel = kernels.kernels[0];
        added.kernel.tile[0] *= larger(aim->tiles, 1);
        added.kernel.tile[1] *= larger(aim->tiles, 1);
        case_append(builder, added);
    }
    free(kernels.kernels);
    return status;
}

cli_exit add_assumption_cases(const case_builder *builder)
{
    int number = 0;
    for (const struct aim *aim = aims; aim < aims + sizeof aims / sizeof *aims; aim++) {
        const bool activates = aim->about == ASSUMPTION_APPROXIMATIONS;
        tg_activation activation = activates ? TG_ACTIVATION_RELU + 1 : TG_ACTIVATION_NONE;
        do {
            CLI_TRY(add_aim(builder, aim, activation, ++number));
        } while (activates && ++activation < TG_ACTIVATION_COUNT);
    }
    return CLI_SUCCESS;
}

product_subcase assumption_subcase(const conformance_case *which, random_source *random, int index)
{
    const int64_t *tile = which->kernel.tile;
    const int64_t edge = index == RAGGED_SUBCASE;
    /* A persistent block then has to step by the number of clusters. */
    const bool has_many_tiles = which->about == ASSUMPTION_CLUSTER_COUNT && index == WIDE_SUBCASE;
    const int64_t m = has_many_tiles ? 1 : tile[0] + edge;
    const int64_t batches = has_many_tiles ? (2 * which->compute_units) + 3 : 1;
    product_subcase subcase =
        case_subcase_of_size(which, random, m, tile[1] + edge, (2 * tile[2]) + edge, batches);

    static const subcase_data data[SUBCASES] = {DATA_ALL_BITS, DATA_SMALL_INTEGERS, DATA_TIES};
    /* These spread the sums over the range in which the activations bend. */
    static const float spreads[SUBCASES] = {1, 0x1p-5F, 0x1p-11F};
    subcase.data = data[index];
    subcase.dispatch.alpha = which->about == ASSUMPTION_APPROXIMATIONS ? spreads[index] : 1;
    return subcase;
}
