/* The solvers for kernels/sm90/tma_specialized.cu and kernels/sm90/tma_multistage.cu. */
#include "cuda/solvers/tma.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "tiles.h"

#include <stdio.h>

enum {
    /* With fewer, a load has only one step's multiplying to hide behind. */
    LEAST_STAGES = 3,
    STREAM_K_AREA = 128 * 256,
    /* With these, the steps that stream-K shares out are fewer than 2^31. */
    MOST_STREAMED_DEPTH = 1 << 26,
    MOST_STREAMING_CLUSTERS = 1 << 9
};

/* ---- Shapes -------------------------------------------------------------------------------- */

static uint32_t shortcuts_of(const tg_product *product)
{
    const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
    const bool prescales =
        tg_has_weights(product) && in_blocks && product->b_scales.type == product->a.type;
    return product->shortcuts &
           ((product->a.type == TG_TYPE_F32 ? TG_ALLOW_TF32 : 0) |
            (tg_type_is_fp8(product->a.type) && !in_blocks ? TG_ALLOW_UNPROMOTED_FP8 : 0) |
            (prescales ? TG_ALLOW_PRESCALED_WEIGHTS : 0));
}

/* The modules for 16-bit inputs also have the loop for tf32, and those for integers have the one
 * that leaves fp8 in the tensor cores. */
static tg_input_kind kind_of(const tg_product *product)
{
    const uint32_t shortcuts = shortcuts_of(product);
    if (shortcuts & TG_ALLOW_TF32) {
        return TG_KIND_B16;
    }
    return shortcuts & TG_ALLOW_UNPROMOTED_FP8 ? TG_KIND_B8 : tg_cuda_kind_of(product);
}

/* Of every kind. The list ends with zeros. */
static const tg_tma_shape *shapes_of(const tg_solver *solver)
{
    static const tg_tma_shape specialized[] = TG_TILES_TMA_SPECIALIZED;
    static const tg_tma_shape multistage[] = TG_TILES_TMA_MULTISTAGE;
    return tg_tma_is_specialized(solver) ? specialized : multistage;
}

static tg_tma_shape shape_of(const tg_product *product, const tg_kernel *kernel)
{
    const uint32_t swap = kernel->values[TG_TMA_SWAP];
    return (tg_tma_shape){kind_of(product), kernel->values[TG_TILE_M + swap],
                          kernel->values[TG_TILE_N - swap], kernel->values[TG_TMA_PING_PONG]};
}

static uint32_t step_depth(const tg_product *product, tg_tma_shape shape)
{
    return tg_tma_panels(shape) * TG_TMA_STEP_BYTES / tg_type_bytes(product->a.type);
}

static uint32_t warpgroup_rows(const tg_solver *solver, tg_tma_shape shape)
{
    return tg_tma_is_specialized(solver) ? tg_tma_consumer_rows(shape) : shape.rows;
}

static void describe(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program)
{
    const bool specialized = tg_tma_is_specialized(kernel->solver);
    const tg_tma_shape shape = shape_of(product, kernel);
    snprintf(program->module, sizeof program->module, "tma_%s_%s_%ux%u%s",
             specialized ? "specialized" : "multistage", tg_cuda_kind_name(shape.kind), shape.rows,
             shape.columns, shape.is_ping_pong ? "_ping_pong" : "");
    program->stages = kernel->values[TG_TMA_STAGES];
    program->shape = shape;
    program->warp_staging_bytes =
        (kernel->shared_bytes - tg_tma_staging_offset(shape, program->stages)) /
        tg_tma_multiplying_warps(kernel->solver, shape);
    program->swapped = kernel->values[TG_TMA_SWAP];
    program->cluster_parts = tg_uses_workspace(kernel) ? 1 : TG_MAX(kernel->split_k, 1);
    program->persistent = specialized && program->cluster_parts == 1;
    program->launch_registers =
        specialized && tg_tma_moves_registers(shape) ? tg_tma_launch_registers(shape) : 0;
}

/* ---- Offers -------------------------------------------------------------------------------- */

/* Unasked, only for large tiles, since smaller ones fill their last wave well enough. */
static void offer_stream_k(tg_query *query, tg_kernel kernel)
{
    const tg_product *product = query->product;
    const tg_request *request = query->request;
    const bool may_pay = tg_tma_is_specialized(query->solver) && request->split_k == 0 &&
                         product->workspace_limit > 0 && !tg_parts_lose_exactness(product) &&
                         kernel.values[TG_TILE_M] * kernel.values[TG_TILE_N] == STREAM_K_AREA;
    if (!tg_requested_or(request, TG_TMA_STREAM_K, may_pay)) {
        return;
    }
    if (request->split_k > 1 || kernel.values[TG_TMA_PING_PONG]) {
        tg_decline(query, "stream-k=1 needs split-k=1 and ping-pong=0");
    } else if (!tg_may_split_k(product) || tg_has_long_sums(product) || tg_is_gated(product)) {
        tg_decline(query, "stream-K takes no groups or gate, and no K that could wrap an s32");
    } else if (product->k > MOST_STREAMED_DEPTH) {
        tg_decline(query, "stream-K takes a K of at most %d", MOST_STREAMED_DEPTH);
    } else {
        const uint32_t blocks = kernel.cluster[TG_TILE_M] * kernel.cluster[TG_TILE_N];
        kernel.values[TG_TMA_STREAM_K] = 1;
        kernel.stream_k_clusters =
            TG_MIN(TG_MAX(query->profile->compute_units / blocks, 1), MOST_STREAMING_CLUSTERS);
        tg_offer(query, &kernel);
    }
}

static void offer(tg_query *query, tg_kernel kernel, uint32_t stages)
{
    const tg_tma_shape shape = shape_of(query->product, &kernel);
    const uint32_t least = tg_tma_dequantises(shape) ? 2 : 1;
    kernel.values[TG_TMA_STAGES] = stages;
    kernel.shared_bytes = tg_tma_shared_bytes(query, shape, TG_MIN(stages, UINT8_MAX));
    if (kernel.shared_bytes > query->profile->shared_bytes) {
        tg_decline(query,
                   "%u stages of this tile need %u bytes of shared memory, and the device has %u",
                   stages, kernel.shared_bytes, query->profile->shared_bytes);
        return;
    }
    if (stages < least || stages > TG_MOST_STAGES) {
        tg_decline(query, "this tile takes %u to %d stages, not %u", least, TG_MOST_STAGES, stages);
        return;
    }
    kernel.threads =
        tg_tma_is_specialized(query->solver) ? tg_tma_threads(shape) : TG_WARPGROUP_THREADS;
    kernel.most_on_chip_parts = tg_tma_on_chip_parts(query, shape, &kernel);
    tg_cuda_program program = {0};
    describe(query->product, &kernel, &program);
    tg_tma_set_costs(query, &program, &kernel);
    if (tg_requested_or(query->request, TG_TMA_STREAM_K, 0) == 0) {
        tg_offer(query, &kernel);
    }
    offer_stream_k(query, kernel);
}

static void offer_stages(tg_query *query, tg_kernel kernel)
{
    const tg_tma_shape shape = shape_of(query->product, &kernel);
    if (tg_is_requested(query->request, TG_TMA_STAGES)) {
        offer(query, kernel, query->request->values[TG_TMA_STAGES]);
        return;
    }
    const uint32_t in_half = tg_tma_usual_stages(query, shape, 2);
    if (!tg_tma_is_specialized(query->solver)) {
        offer(query, kernel, TG_MAX(in_half, LEAST_STAGES));
        return;
    }
    const uint32_t alone = tg_tma_usual_stages(query, shape, 1);
    offer(query, kernel, TG_MAX(alone, LEAST_STAGES));
    /* A shallow pipeline may gain more from another stage than it loses by staging less of D. */
    if (alone <= LEAST_STAGES) {
        offer(query, kernel, LEAST_STAGES + 1);
    }
    if (tg_tma_is_light(shape) && in_half >= LEAST_STAGES) {
        offer(query, kernel, in_half);
    }
}

static void offer_clusters(tg_query *query, tg_kernel kernel)
{
    static const uint32_t clusters[][2] = {{1, 1}, {2, 1}, {1, 2}};
    const bool pairs =
        tg_tma_is_specialized(query->solver) && !tg_is_requested(query->request, TG_TMA_CLUSTER_M);
    for (size_t i = 0; i < (pairs ? TG_COUNT_OF(clusters) : 1); i++) {
        for (uint32_t side = TG_TILE_M; side <= TG_TILE_N; side++) {
            kernel.cluster[side] = kernel.values[TG_TMA_CLUSTER_M + side] =
                tg_requested_or(query->request, TG_TMA_CLUSTER_M + side, clusters[i][side]);
        }
        offer_stages(query, kernel);
    }
}

/* Whether the shape can multiply the product with its operands that way round. Declines if not. */
static bool suits(tg_query *query, tg_tma_shape shape, bool swap)
{
    const tg_product *product = query->product;
    const tg_operand of_columns = swap ? TG_OPERAND_A : TG_OPERAND_B;
    const tg_format *scales = tg_scales_of(product, of_columns);
    const uint32_t rows = warpgroup_rows(query->solver, shape);
    const bool in_blocks = tg_scale_depth(product) != TG_WHOLE;
    const bool scales_each_column =
        scales->block[scales->outer] == 1 && scales->block[TG_AXIS_K] != TG_WHOLE;
    const bool promotes_weights = tg_tma_dequantises(shape) && in_blocks && !shortcuts_of(product);
    if (tg_tma_dequantises(shape) && !swap) {
        return tg_decline(query, "wgmma takes only its A from registers, so weights need swap=1");
    }
    const bool needs_neural_tile = tg_is_convolution(product) || tg_sums_columns(product) ||
                                   tg_is_present(&product->pre_activation);
    if (needs_neural_tile && !tg_tma_is_neural(shape)) {
        return tg_decline(query,
                          "images, a pre-activation and a bias gradient need f16, bf16 or tf32, "
                          "and a tile whose %s is 64, 128 or 256",
                          swap ? "M" : "N");
    }
    if (tg_sums_columns(product) && !swap) {
        return tg_decline(query, "one warp sums a tile's column, so a bias gradient needs swap=1");
    }
    if ((scales_each_column || promotes_weights) && shape.columns > TG_MOST_SCALED_COLUMNS) {
        return tg_decline(query, "a tile has registers for the block scales of %d %s, not %u",
                          TG_MOST_SCALED_COLUMNS, swap ? "swapped rows" : "columns", shape.columns);
    }
    if (tg_has_long_sums(product) && !tg_warpgroup_carries(rows, shape.columns)) {
        return tg_decline(query,
                          "K could wrap an s32, and a warpgroup has registers to prevent that for "
                          "%d sums, not %u",
                          TG_WGMMA_ROWS * TG_MOST_PROMOTED_COLUMNS, rows * shape.columns);
    }
    if (shape.columns % TG_WARP_ROWS != 0 && !tg_is_k_contiguous(&product->formats[of_columns])) {
        return tg_decline(query, "a side of %u needs K to be contiguous in %s", shape.columns,
                          swap ? "A" : "B");
    }
    return true;
}

/* Returns whether the request allows the shape. */
static bool offer_shape(tg_query *query, tg_tma_shape shape, bool swap)
{
    const tg_kernel kernel = {
        .solver = query->solver,
        .values = {[TG_TILE_M] = swap ? shape.columns : shape.rows,
                   [TG_TILE_N] = swap ? shape.rows : shape.columns,
                   [TG_TILE_K] = step_depth(query->product, shape),
                   [TG_TMA_SWAP] = swap,
                   [TG_TMA_PING_PONG] = shape.is_ping_pong},
        .shortcuts = shortcuts_of(query->product) &
                     ~(shape.columns > TG_MOST_SCALED_COLUMNS ? 0U : TG_ALLOW_PRESCALED_WEIGHTS)};
    static const uint32_t fixed[] = {TG_TILE_M, TG_TILE_N, TG_TILE_K, TG_TMA_SWAP,
                                     TG_TMA_PING_PONG};
    for (size_t i = 0; i < TG_COUNT_OF(fixed); i++) {
        if (tg_requested_or(query->request, fixed[i], kernel.values[fixed[i]]) !=
            kernel.values[fixed[i]]) {
            return false;
        }
    }
    if (suits(query, shape, swap)) {
        offer_clusters(query, kernel);
    }
    return true;
}

static void decline_tile(tg_query *query)
{
    const tg_input_kind kind = kind_of(query->product);
    const bool is_ping_pong = tg_requested_or(query->request, TG_TMA_PING_PONG, 0);
    char tiles[TG_REASON_SIZE] = "";
    tg_tma_shape last = {0};
    for (const tg_tma_shape *shape = shapes_of(query->solver); shape->rows > 0; shape++) {
        if (shape->kind == kind && shape->is_ping_pong == is_ping_pong) {
            shape->rows == last.rows
                ? tg_append(tiles, sizeof tiles, "|%u", shape->columns)
                : tg_append(tiles, sizeof tiles, " %ux%u", shape->rows, shape->columns);
            last = *shape;
        }
    }
    if (last.rows == 0) {
        tg_decline(query, "it has no %smain loop for these inputs",
                   is_ping_pong ? "ping-pong " : "");
    } else {
        tg_decline(query, "its tiles are%s, or the reverse with swap=1, and %u deep", tiles,
                   step_depth(query->product, last));
    }
}

static bool applies(tg_query *query)
{
    const tg_product *product = query->product;
    const uint32_t architecture = query->profile->cuda.architecture;
    const uint64_t blocks = (uint64_t)tg_requested_or(query->request, TG_TMA_CLUSTER_M, 1) *
                            tg_requested_or(query->request, TG_TMA_CLUSTER_N, 1);
    if (!tg_cuda_handles_types(query)) {
        return false;
    }
    if (architecture != TG_HOPPER) {
        return tg_decline(query, "wgmma needs sm_90, and the device is sm_%u", architecture);
    }
    if (kind_of(product) == TG_KIND_B32) {
        return tg_decline(query, "wgmma would cut f32 inputs down to tf32");
    }
    if (!tg_is_k_contiguous(&product->a) || !tg_is_k_contiguous(&product->b)) {
        if (tg_type_bits(product->a.type) != 16 || tg_has_weights(product)) {
            const char *inputs = product->a.type == TG_TYPE_F32 ? "tf32" : "8-bit inputs";
            return tg_decline(query,
                              "wgmma takes %s only with K contiguous: a row-major A and a "
                              "column-major B",
                              tg_has_weights(product) ? "weights" : inputs);
        }
    }
    if (!query->aligned) {
        return tg_decline(query,
                          "TMA needs the addresses and strides of A and B to be multiples of %d "
                          "bytes, and input_alignment does not promise that",
                          TG_FAST_ALIGNMENT);
    }
    if (blocks > TG_MOST_CLUSTER_BLOCKS) {
        return tg_decline(query, "a cluster has at most %d blocks, not %llu",
                          TG_MOST_CLUSTER_BLOCKS, (unsigned long long)blocks);
    }
    for (const tg_key *key = query->solver->keys; key->name != NULL; key++) {
        if (key->least == 0 && tg_requested_or(query->request, key->first, 0) > 1) {
            return tg_decline(query, "%s must be 0 or 1", key->name);
        }
    }
    return !tg_is_convolution(product) || tg_tma_takes_images(query);
}

static void enumerate(tg_query *query)
{
    if (!applies(query)) {
        return;
    }
    const tg_input_kind kind = kind_of(query->product);
    const bool weights_first = tg_has_weights(query->product);
    bool found = false;
    for (int turn = 0; turn < 2; turn++) {
        for (const tg_tma_shape *shape = shapes_of(query->solver); shape->rows > 0; shape++) {
            found |= shape->kind == kind && offer_shape(query, *shape, turn != weights_first);
        }
    }
    if (!found) {
        decline_tile(query);
    }
}

enum {
    ABILITIES =
        TG_TAKES_FP8 | TG_TAKES_SCALES | TG_TAKES_GROUPS | TG_TAKES_GATES | TG_TAKES_TRAINING
};

/* What wgmma keeps of fp8 sums. They are promoted after each step of K. */
enum { FP8_FRACTION_BITS = 13, FP8_WGMMA_DEPTH = 32, FP8_STEP_DEPTH = TG_TMA_STEP_BYTES };

static const tg_key specialized_keys[] = {
    {"stages", TG_TMA_STAGES, 1, 1},     {"cluster", TG_TMA_CLUSTER_M, 2, 1},
    {"swap", TG_TMA_SWAP, 1, 0},         {"ping-pong", TG_TMA_PING_PONG, 1, 0},
    {"stream-k", TG_TMA_STREAM_K, 1, 0}, {0}};
static const tg_key multistage_keys[] = {
    {"stages", TG_TMA_STAGES, 1, 1}, {"swap", TG_TMA_SWAP, 1, 0}, {0}};

const tg_cuda_solver tg_tma_specialized_solver = {
    .base = {.family = "tma-specialized",
             .keys = specialized_keys,
             .abilities = ABILITIES | TG_TAKES_WEIGHTS | TG_TAKES_IMAGES,
             .fp8_accumulator = {FP8_FRACTION_BITS, FP8_WGMMA_DEPTH, FP8_STEP_DEPTH},
             .enumerate = enumerate},
    .describe = describe,
};

const tg_cuda_solver tg_tma_multistage_solver = {
    .base = {.family = "tma-multistage",
             .keys = multistage_keys,
             .abilities = ABILITIES,
             .fp8_accumulator = {FP8_FRACTION_BITS, FP8_WGMMA_DEPTH, FP8_STEP_DEPTH},
             .enumerate = enumerate},
    .describe = describe,
};
