/* The solvers for kernels/sm90/tma_specialized.cu and kernels/sm90/tma_multistage.cu. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "cuda/kernels/sm90/arguments.h"
#include "cuda/solvers/program.h"
#include "tiles.h"

#include <math.h>
#include <stdio.h>

enum { STAGES = TG_FIRST_FAMILY_VALUE, SWAP, CLUSTER_M, CLUSTER_N };

enum {
    /* With fewer, a load has only one step's multiplying to hide behind. */
    LEAST_STAGES = 3,
    MOST_STAGES = 12,
    MOST_CLUSTER_BLOCKS = 8,
    LEAST_CLUSTERED_SIDE = 128 /* Smaller tiles are for products with too few of them to pair. */
};

/* A block in a cluster waits for the slowest of its peers, so multicast has to save more than this.
 */
static const double lockstep_penalty = 1.005;

/* Cycles from one group of wgmmas to the next that needs its registers. Assumed. */
static const double wgmma_latency = 128;

/* A kernel's own tile, in which the rows are wgmma's. Lists of these end with zeros. */
typedef struct shape {
    uint32_t rows, columns;
} shape;

static bool is_specialized(const tg_solver *solver)
{
    return solver == &tg_tma_specialized_solver.base;
}

/* Whether each step's sums are added to f32 totals, by kernels/sm90/promoting_multiplier.cuh. */
static bool promotes(const tg_product *product)
{
    return tg_cuda_kind_of(product) == TG_KIND_F8;
}

static const shape *shapes_of(const tg_query *query)
{
    static const shape specialized[] = TG_TILES_TMA_SPECIALIZED_PLAIN;
    static const shape specialized_promoting[] = TG_TILES_TMA_SPECIALIZED_PROMOTING;
    static const shape multistage[] = TG_TILES_TMA_MULTISTAGE_PLAIN;
    static const shape multistage_promoting[] = TG_TILES_TMA_MULTISTAGE_PROMOTING;
    if (promotes(query->product)) {
        return is_specialized(query->solver) ? specialized_promoting : multistage_promoting;
    }
    return is_specialized(query->solver) ? specialized : multistage;
}

/* Whether each of the kernel's columns has its own scale for each step. */
static bool scales_each_column(const tg_product *product, const tg_kernel *kernel)
{
    const tg_format *scales = kernel->values[SWAP] ? &product->a_scales : &product->b_scales;
    return scales->block[scales->outer] == 1 && scales->block[TG_AXIS_K] != TG_WHOLE;
}

static shape shape_of(const tg_kernel *kernel)
{
    const uint32_t m = kernel->values[TG_TILE_M];
    const uint32_t n = kernel->values[TG_TILE_N];
    return kernel->values[SWAP] ? (shape){n, m} : (shape){m, n};
}

/* ---- Shared memory ------------------------------------------------------------------------- */

static uint32_t pipeline_bytes(const tg_kernel *kernel, uint32_t stages)
{
    const shape tile = shape_of(kernel);
    return tg_tma_layout_of(tile.rows, tile.columns, stages, 0).end;
}

/* A swapped tile is stored by its threads, since it would have to be transposed for TMA. */
static uint32_t staged_tile_bytes(const tg_product *product, const tg_kernel *kernel)
{
    const shape tile = shape_of(kernel);
    return kernel->values[SWAP] ? 0 : tile.rows * tile.columns * tg_type_bytes(product->d.type);
}

/* What a block should keep to. A multistage one leaves room for a second. */
static uint32_t shared_budget(const tg_query *query)
{
    const tg_profile *profile = query->profile;
    const uint32_t half = profile->cuda.unit_shared_bytes / 2;
    const uint32_t of_half = half - TG_MIN(half, profile->cuda.reserved_shared_bytes);
    return is_specialized(query->solver) ? profile->shared_bytes
                                         : TG_MIN(of_half, profile->shared_bytes);
}

/* As many as leave room to stage a whole tile of D, so that no store is ever waited for. */
static uint32_t usual_stages(const tg_query *query, const tg_kernel *kernel)
{
    const uint32_t budget = shared_budget(query);
    const uint32_t room = budget - TG_MIN(budget, staged_tile_bytes(query->product, kernel));
    return TG_MIN(TG_MAX(room / pipeline_bytes(kernel, 1), LEAST_STAGES), MOST_STAGES);
}

/* What the pipeline leaves of the budget, in whole boxes for each warp: at least one, at most a
 * tile.
 */
static uint32_t choose_staging_bytes(const tg_query *query, const tg_kernel *kernel)
{
    if (kernel->values[SWAP]) {
        return 0;
    }
    const uint32_t rows = is_specialized(query->solver) ? shape_of(kernel).rows : TG_WGMMA_ROWS;
    const uint32_t granule = rows / TG_STORE_ROWS * TG_LARGEST_STORE_BYTES;
    const uint32_t budget = shared_budget(query);
    const uint32_t room = budget - TG_MIN(budget, pipeline_bytes(kernel, kernel->values[STAGES]));
    const uint32_t wanted =
        (uint32_t)tg_round_up(staged_tile_bytes(query->product, kernel), granule);
    return TG_MAX(TG_MIN(room / granule * granule, wanted), granule);
}

/* ---- Cost ---------------------------------------------------------------------------------- */

/* What promotion adds to a warpgroup's step: a warp issues an instruction a cycle, and integers
 * convert at half that rate. */
static double cycles_to_promote(const tg_product *product, const tg_kernel *kernel)
{
    const uint32_t columns = shape_of(kernel).columns;
    const double accumulators = (double)TG_WGMMA_ROWS * columns / TG_WARPGROUP_THREADS;
    const double for_each = 1 + (scales_each_column(product, kernel) ? 2 : 0) +
                            (tg_type_is_integer(product->a.type) ? 2 : 0);
    return (tg_promoted_parts(columns) * wgmma_latency) + (accumulators * for_each);
}

/* A step lasts as long as the busiest of the tensor cores, shared memory and the link to L2, or as
 * a warpgroup takes to multiply and then promote. */
static double cycles_per_step(const tg_query *query, const tg_kernel *kernel)
{
    const tg_rates *rates = &query->profile->rates;
    const shape tile = shape_of(kernel);
    const bool is_promoted = promotes(query->product);
    const double f16_depth =
        (double)TG_TMA_STEP_BYTES / sizeof(uint16_t); /* 8 bits go twice as fast. */
    const double loaded = (double)(tile.rows + tile.columns) * TG_TMA_STEP_BYTES;
    /* Each wgmma reads its own rows of A, and all of its part of B. */
    const double wgmmas_down = (double)tile.rows / TG_WGMMA_ROWS;
    const uint32_t parts = is_promoted ? tg_promoted_parts(tile.columns) : 1;
    const double read = wgmmas_down * ((parts * TG_WGMMA_ROWS) + tile.columns) * TG_TMA_STEP_BYTES;
    const double multiplying = (double)tile.rows * tile.columns * f16_depth / rates->matrix_fma;
    const double busiest =
        fmax(multiplying, fmax((loaded + read) / rates->shared_bytes, loaded / rates->load_bytes));
    if (!is_promoted) {
        return busiest;
    }
    const double blocks_on_a_unit = is_specialized(query->solver) ? 1 : 2;
    const double in_turn = (multiplying / wgmmas_down) + cycles_to_promote(query->product, kernel);
    return fmax(busiest, in_turn / blocks_on_a_unit);
}

/* The tensor cores wait while D is staged, and while any of it that does not fit there is written.
 */
static double cycles_per_tile(const tg_query *query, const tg_kernel *kernel,
                              uint32_t staging_bytes)
{
    const tg_rates *rates = &query->profile->rates;
    const shape tile = shape_of(kernel);
    const double bytes = (double)tile.rows * tile.columns * tg_type_bytes(query->product->d.type);
    const double staged = TG_MIN(bytes, staging_bytes);
    /* A block that does not persist also waits for its first loads and its last stores. */
    const double unhidden = is_specialized(query->solver) ? 0 : pipeline_bytes(kernel, 1) + staged;
    return (bytes / rates->shared_bytes) + ((bytes - staged + unhidden) / rates->load_bytes);
}

/* ---- Offers -------------------------------------------------------------------------------- */

static void offer(tg_query *query, tg_kernel kernel)
{
    const shape tile = shape_of(&kernel);
    const uint32_t stages = kernel.values[STAGES];
    const uint32_t staging_bytes = choose_staging_bytes(query, &kernel);
    kernel.shared_bytes = tg_tma_layout_of(tile.rows, tile.columns, stages, staging_bytes).end;
    if (kernel.shared_bytes > query->profile->shared_bytes) {
        tg_decline(query,
                   "%u stages of this tile need %u bytes of shared memory, and the device has %u",
                   stages, kernel.shared_bytes, query->profile->shared_bytes);
        return;
    }
    const uint32_t warpgroups = is_specialized(query->solver) ? 1 + (tile.rows / TG_WGMMA_ROWS) : 1;
    kernel.threads = warpgroups * TG_WARPGROUP_THREADS;
    kernel.cluster[TG_TILE_M] = kernel.values[CLUSTER_M];
    kernel.cluster[TG_TILE_N] = kernel.values[CLUSTER_N];
    kernel.cycles_per_k = cycles_per_step(query, &kernel) / kernel.values[TG_TILE_K];
    if (kernel.cluster[TG_TILE_M] * kernel.cluster[TG_TILE_N] > 1) {
        kernel.cycles_per_k *= lockstep_penalty;
    }
    kernel.cycles_per_tile = cycles_per_tile(query, &kernel, staging_bytes);
    tg_offer(query, &kernel);
}

static void offer_stages(tg_query *query, tg_kernel kernel)
{
    const uint32_t usual = usual_stages(query, &kernel);
    kernel.values[STAGES] = tg_requested_or(query->request, STAGES, usual);
    offer(query, kernel);
    /* A shallow pipeline may gain more from another stage than it loses by staging less of D. */
    if (!tg_is_requested(query->request, STAGES) && usual == LEAST_STAGES &&
        is_specialized(query->solver)) {
        kernel.values[STAGES]++;
        offer(query, kernel);
    }
}

static void offer_clusters(tg_query *query, tg_kernel kernel)
{
    static const uint32_t clusters[][2] = {{1, 1}, {2, 1}, {1, 2}};
    const bool pairs =
        is_specialized(query->solver) && !tg_is_requested(query->request, CLUSTER_M) &&
        TG_MIN(kernel.values[TG_TILE_M], kernel.values[TG_TILE_N]) >= LEAST_CLUSTERED_SIDE;
    for (size_t i = 0; i < (pairs ? TG_COUNT_OF(clusters) : 1); i++) {
        kernel.values[CLUSTER_M] = tg_requested_or(query->request, CLUSTER_M, clusters[i][0]);
        kernel.values[CLUSTER_N] = tg_requested_or(query->request, CLUSTER_N, clusters[i][1]);
        offer_stages(query, kernel);
    }
}

static uint32_t step_depth(const tg_query *query)
{
    return TG_TMA_STEP_BYTES / tg_type_bytes(query->product->a.type);
}

static uint32_t warpgroup_rows(const tg_query *query, shape tile)
{
    return is_specialized(query->solver) ? TG_WGMMA_ROWS : tile.rows;
}

/* Returns whether the request allows the shape. */
static bool offer_shape(tg_query *query, shape tile, uint32_t swap)
{
    const tg_kernel kernel = {.values = {[TG_TILE_M] = swap ? tile.columns : tile.rows,
                                         [TG_TILE_N] = swap ? tile.rows : tile.columns,
                                         [TG_TILE_K] = step_depth(query),
                                         [SWAP] = swap}};
    static const uint32_t fixed[] = {TG_TILE_M, TG_TILE_N, TG_TILE_K, SWAP};
    for (size_t i = 0; i < TG_COUNT_OF(fixed); i++) {
        if (tg_requested_or(query->request, fixed[i], kernel.values[fixed[i]]) !=
            kernel.values[fixed[i]]) {
            return false;
        }
    }
    if (scales_each_column(query->product, &kernel) && tile.columns > TG_MOST_SCALED_COLUMNS) {
        tg_decline(query, "a tile has registers for the block scales of %d %s, not %u",
                   TG_MOST_SCALED_COLUMNS, swap ? "swapped rows" : "columns", tile.columns);
    } else if (tg_has_long_sums(query->product) &&
               !tg_warpgroup_carries(warpgroup_rows(query, tile), tile.columns)) {
        tg_decline(query,
                   "K could wrap an s32, and a warpgroup has registers to prevent that for %d "
                   "sums, not %u",
                   TG_WGMMA_ROWS * TG_MOST_PROMOTED_COLUMNS,
                   warpgroup_rows(query, tile) * tile.columns);
    } else {
        offer_clusters(query, kernel);
    }
    return true;
}

static void decline_tile(tg_query *query)
{
    char tiles[TG_REASON_SIZE] = "";
    for (const shape *tile = shapes_of(query); tile->rows > 0; tile++) {
        tg_append(tiles, sizeof tiles, " %ux%u", tile->rows, tile->columns);
    }
    tg_decline(query, "its tiles are%s, or the reverse with swap=1, and %u deep", tiles,
               step_depth(query));
}

static bool applies(tg_query *query)
{
    const tg_product *product = query->product;
    const uint32_t architecture = query->profile->cuda.architecture;
    const uint32_t blocks = tg_requested_or(query->request, CLUSTER_M, 1) *
                            tg_requested_or(query->request, CLUSTER_N, 1);
    if (!tg_cuda_handles_types(query)) {
        return false;
    }
    if (architecture != TG_HOPPER) {
        return tg_decline(query, "wgmma needs sm_90, and the device is sm_%u", architecture);
    }
    const tg_input_kind kind = tg_cuda_kind_of(product);
    if (kind != TG_KIND_B16 && kind != TG_KIND_B8 && kind != TG_KIND_F8) {
        return tg_decline(query, kind == TG_KIND_B32 ? "wgmma would cut f32 inputs down to tf32"
                                                     : "it has no main loop for these inputs");
    }
    if (tg_type_bytes(product->a.type) == 1 &&
        (!tg_is_k_contiguous(&product->a) || !tg_is_k_contiguous(&product->b))) {
        return tg_decline(
            query,
            "wgmma takes 8-bit inputs only with K contiguous: a row-major A and a column-major B");
    }
    if (!query->aligned) {
        return tg_decline(query,
                          "TMA needs the addresses and strides of A and B to be multiples of %d "
                          "bytes, and input_alignment does not promise that",
                          TG_FAST_ALIGNMENT);
    }
    if (blocks > MOST_CLUSTER_BLOCKS) {
        return tg_decline(query, "a cluster has at most %d blocks, not %u", MOST_CLUSTER_BLOCKS,
                          blocks);
    }
    return tg_requested_or(query->request, SWAP, 0) <= 1 ||
           tg_decline(query, "swap must be 0 or 1");
}

static void enumerate(tg_query *query)
{
    if (!applies(query)) {
        return;
    }
    const shape *shapes = shapes_of(query);
    bool found = false;
    for (const shape *tile = shapes; tile->rows > 0; tile++) {
        found |= offer_shape(query, *tile, 0);
    }
    /* Swapping puts the weights in wgmma's rows, which a short M cannot fill. */
    const bool only_short = found;
    for (const shape *tile = shapes; tile->rows > 0; tile++) {
        if (!only_short || tile->columns <= TG_WGMMA_ROWS) {
            found |= offer_shape(query, *tile, 1);
        }
    }
    if (!found) {
        decline_tile(query);
    }
}

static void describe(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program)
{
    const bool specialized = is_specialized(kernel->solver);
    const shape tile = shape_of(kernel);
    snprintf(program->module, sizeof program->module, "tma_%s_%s_%ux%u",
             specialized ? "specialized" : "multistage", promotes(product) ? "promoting" : "plain",
             tile.rows, tile.columns);
    program->stages = kernel->values[STAGES];
    program->staging_bytes = kernel->shared_bytes - pipeline_bytes(kernel, program->stages);
    program->swapped = kernel->values[SWAP];
    program->persistent = specialized;
    program->uses_tma = true;
    program->launch_registers = specialized ? TG_SPECIALIZED_REGISTERS : 0;
}

enum { ABILITIES = TG_TAKES_FP8 | TG_TAKES_SCALES | TG_TAKES_GROUPS };

/* What wgmma keeps of fp8 sums. They are promoted after each step of K. */
enum { FP8_FRACTION_BITS = 13, FP8_WGMMA_DEPTH = 32, FP8_STEP_DEPTH = TG_TMA_STEP_BYTES };

static const tg_key specialized_keys[] = {
    {"stages", STAGES, 1, 1}, {"cluster", CLUSTER_M, 2, 1}, {"swap", SWAP, 1, 0}, {0}};
static const tg_key multistage_keys[] = {{"stages", STAGES, 1, 1}, {"swap", SWAP, 1, 0}, {0}};

const tg_cuda_solver tg_tma_specialized_solver = {
    .base = {.family = "tma-specialized",
             .keys = specialized_keys,
             .abilities = ABILITIES,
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
