/* The solver for shaders/coopmat2.comp. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "vulkan/solvers/requirements.h"
#include "vulkan/solvers/tiling_cost.h"

#include <inttypes.h>

enum { THREADS = TG_FIRST_FAMILY_VALUE, UNROLL };
enum { MAX_UNROLL = 16, STAGES_IN_DRIVER = 2, MOST_THREAD_SUMS = 128 /* Half of its registers. */ };

static const tg_key keys[] = {{"threads", THREADS, 1, 1}, {"unroll", UNROLL, 1, 1}, {0}};

typedef struct preset {
    uint32_t tile_m, tile_n;
    uint32_t depth_bytes;
    uint32_t threads;
    uint32_t unroll;
} preset;

static const preset presets[] = {
    {128, 256, 128, 256, 8}, {256, 128, 128, 256, 8}, {128, 256, 64, 256, 8},
    {128, 128, 128, 256, 4}, {128, 128, 64, 128, 8},  {64, 128, 128, 128, 4},
    {64, 64, 128, 128, 4},   {32, 64, 256, 128, 2},
};

static const tg_embedded_file *module(const tg_product *product, uint32_t shortcuts, bool is_whole)
{
    const tg_type element = product->a.type;
    return tg_find_module("coopmat2_%s%s%s%s", tg_type_name(element),
                          tg_dequantising_suffix(product, element), tg_sums_suffix(shortcuts),
                          is_whole ? "_whole" : "");
}

static bool has_tile(const tg_profile *profile, const uint32_t *values, tg_type input, tg_type sum)
{
    const tg_matrix_shape tile = {values[TG_TILE_M], values[TG_TILE_N], values[TG_TILE_K], input,
                                  sum};
    return tg_has_flexible_shape(profile, &tile, values[THREADS]);
}

/* Otherwise a 16-bit D is rounded and stored an element at a time. bf16 leaves as a matrix A, whose
 * K is the tile's N. */
static bool stores_16_bits_whole(const tg_profile *profile, const tg_product *product,
                                 const uint32_t *values)
{
    const uint32_t as_factor[] = {[TG_TILE_M] = values[TG_TILE_M],
                                  [TG_TILE_N] = values[TG_TILE_N],
                                  [TG_TILE_K] = values[TG_TILE_N],
                                  [THREADS] = values[THREADS]};
    if (product->d.type != product->a.type) {
        return false;
    }
    return product->d.type == TG_TYPE_F16
               ? profile->matrices2.rounds_f16_exactly &&
                     has_tile(profile, values, TG_TYPE_F16, TG_TYPE_F16)
               : (profile->features & TG_FEATURE_BIT(TG_FEATURE_MATRIX_CONVERSIONS)) &&
                     has_tile(profile, as_factor, TG_TYPE_BF16, TG_TYPE_F32);
}

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    const uint32_t *values = kernel->values;
    uint32_t *constants = program->constants;
    constants[TG_ID_THREADS] = values[THREADS];
    constants[TG_ID_TILE_M] = constants[TG_ID_PART_M] = values[TG_TILE_M];
    constants[TG_ID_TILE_N] = constants[TG_ID_PART_N] = values[TG_TILE_N];
    constants[TG_ID_TILE_K] = values[TG_TILE_K];
    constants[TG_ID_STEP_K] = values[TG_TILE_K] * values[UNROLL];
    constants[TG_ID_ALIGNED] = kernel->aligned;
    program->subgroup_size = profile->subgroup_size;
    program->module =
        module(product, kernel->shortcuts, stores_16_bits_whole(profile, product, values));
}

static bool check_workgroup(tg_query *query, const uint32_t *values)
{
    const tg_profile *profile = query->profile;
    const uint32_t most = TG_MIN(profile->max_threads, profile->matrices2.max_threads);
    if (!tg_is_power_of_two(values[THREADS]) || values[THREADS] < profile->subgroup_size ||
        values[THREADS] > most) {
        return tg_decline(query, "threads is %u, but must be a power of two from %u to %u",
                          values[THREADS], profile->subgroup_size, most);
    }
    if (profile->matrices2.reserved_shared_bytes > profile->shared_bytes) {
        return tg_decline(query, "needs %u bytes of shared memory; the device has %u",
                          profile->matrices2.reserved_shared_bytes, profile->shared_bytes);
    }
    return tg_require_subgroups(query, values[THREADS] / profile->subgroup_size,
                                profile->subgroup_size);
}

static bool check_tile(tg_query *query, const uint32_t *values)
{
    const tg_product *product = query->product;
    if (!has_tile(query->profile, values, product->a.type, tg_sum_type(product))) {
        return tg_decline(query, "the device has no %ux%ux%u %s matrices for %u threads",
                          values[TG_TILE_M], values[TG_TILE_N], values[TG_TILE_K],
                          tg_type_name(product->a.type), values[THREADS]);
    }
    /* So that every tile starts as well aligned as its operand. */
    const uint32_t vector = TG_VECTOR_BYTES / tg_type_bytes(product->a.type);
    if ((values[TG_TILE_M] | values[TG_TILE_N] | values[TG_TILE_K]) % vector != 0) {
        return tg_decline(query, "each side of the tile must be a multiple of %u", vector);
    }
    const uint32_t least_k = tg_least_staged_k(product);
    if (values[TG_TILE_K] % least_k != 0) {
        return tg_decline(query, "the tile's K is %u, but must be a multiple of %u",
                          values[TG_TILE_K], least_k);
    }
    if (tg_staged_block_k(product) % values[TG_TILE_K] != 0) {
        return tg_decline(query, "the tile's K is %u, but must divide a block of %u",
                          values[TG_TILE_K], tg_staged_block_k(product));
    }
    const uint64_t sums = (uint64_t)values[TG_TILE_M] * values[TG_TILE_N] / values[THREADS];
    if (sums > TG_MAX_THREAD_ACCUMULATORS) {
        return tg_decline(query, "each thread would hold %" PRIu64 " sums in registers; %d fit",
                          sums, TG_MAX_THREAD_ACCUMULATORS);
    }
    return values[UNROLL] <= MAX_UNROLL ||
           tg_decline(query, "unroll is %u, but may be at most %d", values[UNROLL], MAX_UNROLL);
}

/* As for a staged kernel, whose subgroups take parts about as wide as a pair of them has lanes. */
static void set_cost(const tg_query *query, tg_kernel *kernel)
{
    const tg_rates *rates = &query->profile->rates;
    tg_tiling tiling =
        tg_tiling_start(query->product, query->product->a.type, kernel, &kernel->values[TG_TILE_M]);
    tiling.stages = STAGES_IN_DRIVER;
    const double part_side = 2.0 * query->profile->subgroup_size;
    const double reads = 2 * tg_tile_elements(&tiling) / part_side * tiling.element_bytes;
    kernel->cycles_per_k = tg_matrix_cycles(rates, &tiling) + (reads / rates->shared_bytes) +
                           tg_staging_cycles(rates, &tiling, query->aligned);
    kernel->cycles_per_tile = tg_epilogue_cycles(rates, &tiling);
}

static void offer(tg_query *query, preset base)
{
    const tg_request *request = query->request;
    const uint32_t block_k = tg_staged_block_k(query->product);
    const uint32_t depth =
        block_k != TG_WHOLE ? block_k : base.depth_bytes / tg_type_bytes(query->product->a.type);
    tg_kernel kernel = {
        .values = {[TG_TILE_M] = tg_requested_or(request, TG_TILE_M, base.tile_m),
                   [TG_TILE_N] = tg_requested_or(request, TG_TILE_N, base.tile_n),
                   [TG_TILE_K] = tg_requested_or(request, TG_TILE_K, depth),
                   [THREADS] = tg_requested_or(request, THREADS, base.threads),
                   [UNROLL] = tg_requested_or(request, UNROLL, base.unroll)},
        .shared_bytes = query->profile->matrices2.reserved_shared_bytes,
        /* The driver chooses the order of a sum of floats. */
        .summation = tg_type_is_integer(query->product->a.type) ? TG_SUMS_IN_ORDER : 0,
    };
    kernel.threads = kernel.values[THREADS];
    kernel.shortcuts = tg_matrix_shortcuts(
        query->product, has_tile(query->profile, kernel.values, TG_TYPE_F16, TG_TYPE_F16));
    if (check_workgroup(query, kernel.values) && check_tile(query, kernel.values)) {
        set_cost(query, &kernel);
        tg_offer(query, &kernel);
    }
}

static void enumerate(tg_query *query)
{
    const tg_features needed = TG_FEATURE_BIT(TG_FEATURE_WORKGROUP_MATRICES) |
                               TG_FEATURE_BIT(TG_FEATURE_FLEXIBLE_MATRICES);
    if (!tg_require_matrices(query, needed, module(query->product, 0, false))) {
        return;
    }
    /* A block's sums are held beside the totals. */
    const uint32_t most_sums =
        MOST_THREAD_SUMS / (tg_staged_block_k(query->product) == TG_WHOLE ? 1U : 2U);
    for (const preset *x = presets; x < presets + TG_COUNT_OF(presets); x++) {
        if (x->tile_m * x->tile_n / x->threads <= most_sums) {
            offer(query, *x);
        }
    }
}

const tg_vulkan_solver tg_coopmat2_solver = {
    .base = {.family = "coopmat2",
             .keys = keys,
             .abilities = TG_TAKES_WEIGHTS | TG_TAKES_GROUPS,
             .by_name_only = true,
             .sums_may_drift = true,
             .enumerate = enumerate},
    .describe = describe,
};
