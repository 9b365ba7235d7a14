/* The solvers for shaders/portable.comp, one for each of its kinds of arithmetic. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "product/network.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/register_tile.h"

enum { STAGES = TG_REGISTER_TILE_VALUES };
enum {
    STAGED_THREAD_SUMS = 64,
    MOST_FALLBACK_OWNERS = 32,
    TINY_FETCH_BYTES = TG_VECTOR_BYTES,         /* Of each input. */
    QUANTISED_TILE_K = 2 * TG_QUANTISED_BLOCK_K /* A block for each thread of the largest tile. */
};

static const tg_key keys[] = {{"thread", TG_THREAD_M, 2, 1}, {"stages", STAGES, 1, 0}, {0}};

typedef struct preset {
    uint32_t thread_m, thread_n;
    uint32_t owners_m, owners_n;
    uint32_t depth_bytes;
    uint32_t stages;
} preset;

static const preset staged_presets[] = {
    {8, 8, 16, 16, 32, 2},
    {8, 8, 8, 16, 32, 2},
    {4, 4, 16, 16, 64, 2},
    {4, 4, 8, 8, 64, 1},
};

/* A CPU runs a subgroup as one vector, and gathers each lane's loads separately. With all lanes on
 * the same rows, A is a scalar load, and each gather of B feeds a tall column of sums. Here
 * owners_n counts subgroups. */
static const preset cpu_presets[] = {
    {32, 4, 1, 1, 16, 0},
    {32, 2, 1, 1, 16, 0},
    {16, 4, 1, 1, 16, 0},
};

/* Each f16 of A has to be converted, and then serves twice the sums. That pays only where
 * B's loads are long ones along K. */
static const preset wide_cpu_preset = {32, 8, 1, 1, 16, 0};

static tg_register_flow flow_of(const tg_kernel *kernel)
{
    return (tg_register_flow){kernel->values[STAGES], 1, 1};
}

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    tg_register_tile_describe("portable", profile, product, kernel, flow_of(kernel), program);
}

static bool quantises(const tg_query *query)
{
    return tg_arithmetic_of(query->solver) == TG_QUANTISED_DOTS;
}

/* Declines a kernel that cannot run. */
static bool make_kernel(tg_query *query, preset base, tg_kernel *kernel)
{
    const tg_product *product = query->product;
    const uint32_t stages = tg_requested_or(query->request, STAGES, base.stages);
    const uint32_t depth = base.depth_bytes / tg_type_bytes(tg_register_type(product));
    *kernel = (tg_kernel){
        .values = {[TG_TILE_M] = base.thread_m * base.owners_m,
                   [TG_TILE_N] = base.thread_n * base.owners_n,
                   [TG_TILE_K] = TG_MAX(depth, stages ? tg_least_staged_k(product)
                                                      : tg_least_step_k(query->solver, product)),
                   [TG_THREAD_M] = base.thread_m,
                   [TG_THREAD_N] = base.thread_n,
                   [STAGES] = stages},
        .shortcuts = stages > 0 && tg_prescales(product) ? TG_ALLOW_PRESCALED_WEIGHTS : 0,
    };
    if (quantises(query)) {
        kernel->values[TG_TILE_K] = QUANTISED_TILE_K;
        kernel->shortcuts = TG_ALLOW_QUANTISED_A;
    }
    if (quantises(query) && stages == 0) {
        return tg_decline(query, "stages is 0, but A is quantised on its way into a stage");
    }
    if (tg_is_network(product) && stages > 0) {
        return tg_decline(query, "stages is %u, but a network's weights are loaded directly",
                          stages);
    }
    tg_register_tile_apply(query->request, kernel);
    return tg_register_tile_check(query, flow_of(kernel), kernel);
}

/* A second stage saves a barrier, but on a GPU it may leave room for fewer workgroups. */
static void offer(tg_query *query, preset base)
{
    tg_kernel kernel;
    tg_kernel single;
    const bool fits = make_kernel(query, base, &kernel);
    const bool may_be_single = base.stages > 1 && query->profile->kind != TG_KIND_CPU;
    base.stages = 1;
    if (may_be_single && make_kernel(query, base, &single) &&
        (!fits || single.cycles_per_k < kernel.cycles_per_k)) {
        tg_offer(query, &single);
    } else if (fits) {
        tg_offer(query, &kernel);
    }
}

/* Whether a thread keeps more than usual beside its sums: scales, zero points, or the addresses of
 * a column-major A. */
static bool holds_extras(const tg_product *product)
{
    return !tg_is_k_contiguous(&product->a) || tg_prescales(product) ||
           tg_decodes_to_f32(product) || tg_has_zeros(product);
}

/* The largest parts are halved until their sums, and any totals, fit the registers. Factors of dot
 * products stay packed, which leaves room for totals beside the most sums. Tiny threads also
 * need room for each input's scales and for their fetches, and have none to count stages in. */
static preset leave_room(const tg_query *query, preset base)
{
    const uint32_t scaled_k =
        tg_prescales(query->product) ? TG_WHOLE : tg_register_block_k(query->product);
    const uint32_t block_k = quantises(query) ? TG_QUANTISED_BLOCK_K : scaled_k;
    const uint32_t each = tg_registers_per_accumulator(query->product, block_k);
    const bool is_packed = tg_arithmetic_of(query->solver) != TG_USUAL_ARITHMETIC;
    uint32_t most =
        TG_MIN(STAGED_THREAD_SUMS * (is_packed ? each : 1), tg_thread_sums(query->profile)) / each;
    if (tg_has_tiny_threads(query->profile)) {
        const bool adjusts_a = query->product->a_scales.block[TG_AXIS_K] != TG_WHOLE ||
                               tg_is_present(&query->product->a_zeros);
        most /= each * (adjusts_a ? 2 : 1);
        most /= holds_extras(query->product) ? 2 : 1;
        base.stages = 1;
        base.depth_bytes = TG_MIN(base.depth_bytes, TINY_FETCH_BYTES * base.owners_m / TG_QUAD);
    }
    if (quantises(query) && tg_architecture_of(query->profile)->unit->hoists_loads) {
        most /= 2; /* A whole block of A then waits beside them. */
    }
    while (base.thread_m * base.thread_n > most) {
        *(base.thread_m > base.thread_n ? &base.thread_m : &base.thread_n) /= 2;
    }
    return base;
}

static void offer_for_cpu(tg_query *query)
{
    const tg_product *product = query->product;
    const uint32_t lanes = query->profile->subgroup_size;
    const bool has_long_loads =
        query->aligned && tg_is_k_contiguous(&product->a) && tg_is_k_contiguous(&product->b);
    for (size_t i = 0; i < TG_COUNT_OF(cpu_presets); i++) {
        preset base = cpu_presets[i];
        base.owners_n *= lanes;
        base.depth_bytes *= has_long_loads && product->a.type == TG_TYPE_F32 ? 2 : 1;
        /* The last tile of a group skips its empty rows, so a shorter one would save nothing. */
        if (product->group_count == 0 || base.thread_m == cpu_presets[0].thread_m) {
            offer(query, base);
        }
    }
    if (has_long_loads && product->a.type == TG_TYPE_F16) {
        preset base = wide_cpu_preset;
        base.owners_n *= lanes;
        offer(query, base);
    }
}

/* The tile is as wide as the widest layer, and as tall as shared memory allows. */
static void offer_for_network(tg_query *query)
{
    enum {
        THREAD_M = 8,
        THREAD_N = 4,
        THREADS = 128,
        CPU_SUMS = 256,
        CPU_MOST_ROWS = 32,
        DEPTH_BYTES = 32
    };
    const uint32_t widest = tg_widest_layer(query->product);
    preset base = leave_room(query, (preset){THREAD_M, THREAD_N, 1, 1, DEPTH_BYTES, 0});
    base.stages = 0;
    if (tg_architecture_of(query->profile)->unit->hoists_loads ||
        (!query->aligned && tg_has_small_threads(query->profile))) {
        base.thread_m /= 2;
    }
    base.thread_n /= tg_has_tiny_threads(query->profile) ? 2 : 1; /* Each has its own address. */
    /* Short steps spare small threads registers, and keep a CPU's loop in its decoded cache. */
    const bool is_cpu = query->profile->kind == TG_KIND_CPU;
    base.depth_bytes = tg_thread_sums(query->profile) < STAGED_THREAD_SUMS || is_cpu
                           ? DEPTH_BYTES / 2
                           : DEPTH_BYTES;
    base.owners_n = (uint32_t)tg_divide_up(widest, base.thread_n);
    base.owners_m = TG_MAX(THREADS / base.owners_n, 1);
    if (is_cpu) {
        base.owners_m = 1;
        base.owners_n = query->profile->subgroup_size;
        base.thread_n = (uint32_t)tg_divide_up(widest, base.owners_n);
        base.thread_m = TG_MIN(CPU_SUMS / base.thread_n, CPU_MOST_ROWS);
    }
    while (query->offered == 0 && base.thread_m > 0) {
        offer(query, base);
        *(base.owners_m > 1 ? &base.owners_m : &base.thread_m) /= 2;
    }
}

static void enumerate(tg_query *query)
{
    if (!tg_require_register_tile(query, "portable")) {
        return;
    }
    if (quantises(query) && tg_has_tiny_threads(query->profile) && query->request->solver == NULL) {
        tg_decline(query, "a thread has too few registers to quantise a block of A");
        return;
    }
    if (tg_is_network(query->product)) {
        offer_for_network(query);
        return;
    }
    for (size_t i = 0; i < TG_COUNT_OF(staged_presets); i++) {
        offer(query, leave_room(query, staged_presets[i]));
    }
    if (query->profile->kind == TG_KIND_CPU) {
        offer_for_cpu(query);
    }
    /* For a requested tile or thread that no preset suits: fewer stages, and then any threads. */
    for (uint32_t side = MOST_FALLBACK_OWNERS; side > 0 && query->offered == 0; side /= 2) {
        offer(query, (preset){TG_QUAD, TG_QUAD, side, side, TG_VECTOR_BYTES, 1});
        offer(query, (preset){TG_QUAD, TG_QUAD, side, side, TG_VECTOR_BYTES, 0});
    }
}

const tg_vulkan_solver tg_portable_solver = {
    .base = {.family = "portable",
             .keys = keys,
             .abilities =
                 TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES | TG_TAKES_NETWORKS,
             .enumerate = enumerate},
    .describe = describe,
};

const tg_vulkan_solver tg_portable_dot_solver = {
    .base = {.family = "portable-dot",
             .keys = keys,
             .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES,
             .sums_may_drift = true,
             .enumerate = enumerate},
    .arithmetic = TG_F16_DOTS,
    .describe = describe,
};

const tg_vulkan_solver tg_portable_int8_solver = {
    .base = {.family = "portable-int8",
             .keys = keys,
             .abilities = TG_TAKES_WEIGHTS | TG_TAKES_GROUPS | TG_TAKES_GATES | TG_TAKES_TRAINING,
             .enumerate = enumerate},
    .arithmetic = TG_QUANTISED_DOTS,
    .describe = describe,
};
