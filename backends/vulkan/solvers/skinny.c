/* The solvers for shaders/skinny.comp. One thread takes the whole of the narrow side, so that the
 * wide operand is read only once. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/register_tile.h"
#include "vulkan/solvers/requirements.h"

#include <limits.h>

enum { SLICES = TG_REGISTER_TILE_VALUES };
enum {
    NARROW_SIDE = 16,
    LINES_ALONG_K = 4, /* In a thread's part, when each is read along K. */

    GPU_THREADS = 128,
    GPU_THREAD_SUMS = 64,
    GPU_STEP_K = 4,
    CROWDED_RUN = 8,
    UNSLICED_THREADS = 64,
    COALESCED_BYTES = 256, /* What neighbouring threads read together of the wide operand. */
    UNIT_WORKGROUPS = 3,   /* With so many, a compute unit has enough loads in flight. */
    SHORT_K = 1024,
    MOST_SUBGROUP_SUMS = 8, /* More take fewer instructions through shared memory. */
    NARROWING = 4,          /* From one width of tile to the next. */

    CPU_THREAD_SUMS = 128,
    CPU_STEP_BYTES = 32,
    CPU_STEP_K = 16,
    CPU_STEP_ACROSS_K = 2,
    CPU_FEW_LINES = 2,
    CPU_STEP_PRODUCTS = 512, /* With narrow inputs. A longer step only takes longer to compile. */
    CACHE_LINE_BYTES = 64
};

static const tg_key keys[] = {{"thread", TG_THREAD_M, 2, 1}, {"slices", SLICES, 1, 1}, {0}};

typedef struct preset {
    uint32_t wide_lines; /* In a thread's part. */
    uint32_t owners;     /* Along the wide side. */
    uint32_t slices;
    uint32_t step_k;
} preset;

static bool are_slices_adjacent(const tg_product *product, const uint32_t *values)
{
    return tg_is_k_contiguous(values[TG_TILE_M] > values[TG_THREAD_M] ? &product->a : &product->b);
}

static tg_register_flow flow_of(const tg_profile *profile, const tg_product *product,
                                const uint32_t *values)
{
    const uint32_t lanes = tg_preferred_lanes(profile);
    const uint64_t sums = (uint64_t)values[TG_THREAD_M] * values[TG_THREAD_N];
    const uint64_t parts = (uint64_t)values[TG_TILE_M] * values[TG_TILE_N] / sums;
    const uint64_t subgroups = TG_MIN(parts * values[SLICES] / lanes, UINT32_MAX);
    const bool sums_subgroups = !tg_doubts_lane_indices(profile) &&
                                are_slices_adjacent(product, values) &&
                                values[SLICES] % lanes == 0 && sums <= MOST_SUBGROUP_SUMS &&
                                tg_has_subgroups(profile, (uint32_t)subgroups, lanes);
    return (tg_register_flow){0, values[SLICES], sums_subgroups ? lanes : 1};
}

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    tg_register_tile_describe("skinny", profile, product, kernel,
                              flow_of(profile, product, kernel->values), program);
    program->constants[TG_ID_SLICES_ADJACENT] = are_slices_adjacent(product, kernel->values);
}

static void offer(tg_query *query, tg_operand wide, uint32_t narrow_lines, preset base)
{
    const tg_operand narrow = TG_OPERAND_A + TG_OPERAND_B - wide;
    /* Slices share each tap of a convolution, which should have a step for all of them. */
    const uint32_t channels = tg_pixel_length(&query->product->a);
    for (; channels != 0 && base.slices > 1 && base.slices * base.step_k > channels;
         base.slices /= 2) {
        base.owners *= 2;
    }
    tg_kernel kernel = {0};
    uint32_t *values = kernel.values;
    values[TG_THREAD_M + narrow] = values[TG_TILE_M + narrow] = narrow_lines;
    values[TG_THREAD_M + wide] = base.wide_lines;
    values[TG_TILE_M + wide] = base.wide_lines * base.owners;
    values[SLICES] = tg_requested_or(query->request, SLICES, base.slices);
    values[TG_TILE_K] =
        values[SLICES] * TG_MAX(base.step_k, tg_least_step_k(query->solver, query->product));
    tg_register_tile_apply(query->request, &kernel);
    if (tg_register_tile_check(query, flow_of(query->profile, query->product, values), &kernel)) {
        tg_offer(query, &kernel);
    }
}

/* What decides a preset. */
typedef struct sides {
    uint32_t narrow_lines;
    bool k_contiguous; /* These two are of the wide operand. */
    uint32_t bits;
    bool dequantises;
    uint32_t block_k; /* That shares a scale. */
} sides;

/* Each unaligned element takes a register and an address, for which small threads have little room.
 * The budget of a compiler that hoists loads allows for them already. */
static bool is_crowded_by_elements(const tg_query *query)
{
    return !query->aligned && tg_has_small_threads(query->profile) &&
           !tg_architecture_of(query->profile)->unit->hoists_loads;
}

/* The most elements of the wide operand that a thread takes together. */
static uint32_t longest_run(const tg_query *query, sides x)
{
    const uint32_t vector = TG_VECTOR_BITS / x.bits;
    return is_crowded_by_elements(query) ? TG_MIN(vector, CROWDED_RUN) : vector;
}

/* A step's vectors take as many registers as a small thread's sums could. */
static uint32_t thread_sums(const tg_query *query)
{
    const uint32_t most = tg_thread_sums(query->profile);
    return (most >= GPU_THREAD_SUMS && !is_crowded_by_elements(query) ? GPU_THREAD_SUMS
                                                                      : most / 2) /
           tg_registers_per_accumulator(query->product, tg_register_block_k(query->product));
}

/* Scales of blocks take registers for every line. A GPU is short of them if A has those too, or if
 * its threads are small. Like one that elements crowd, it then gets smaller parts each way. */
static bool is_short_of_registers(const tg_query *query)
{
    const tg_product *product = query->product;
    return is_crowded_by_elements(query) ||
           (query->profile->kind != TG_KIND_CPU && tg_scale_depth(product) != TG_WHOLE &&
            (tg_has_small_threads(query->profile) ||
             product->a_scales.block[TG_AXIS_K] != TG_WHOLE));
}

/* A compiler starts all of a step's loads at once. A vector of narrow elements is a long step, so
 * the other operand's share has to fit the registers, of which unaligned elements take one each.
 * So do those of a column-major A. */
static uint32_t longest_step(const tg_query *query, sides x)
{
    const uint32_t elements = tg_thread_sums(query->profile) / (query->aligned ? 1 : 2);
    const uint32_t vector = longest_run(query, x);
    const bool holds_columns =
        !tg_is_k_contiguous(&query->product->a) &&
        (tg_has_tiny_threads(query->profile) ||
         (tg_architecture_of(query->profile)->unit->hoists_loads && x.narrow_lines == NARROW_SIDE));
    return x.dequantises || holds_columns || is_short_of_registers(query)
               ? TG_MIN(vector, TG_MAX(elements / x.narrow_lines, GPU_STEP_K))
               : vector;
}

/* NVK keeps all of a step's factors at once. Several rows of them in f32 leave room for half the
 * lines, as do the most rows with the sums that their zero points need. */
static uint32_t lines_along_k(const tg_query *query, sides x)
{
    const tg_product *product = query->product;
    const bool is_crowded = tg_decodes_to_f32(product)
                                ? x.narrow_lines >= TG_QUAD
                                : tg_has_zero_points(product) && x.narrow_lines == NARROW_SIDE;
    return is_crowded && tg_is_nvidia(query->profile) ? LINES_ALONG_K / 2 : LINES_ALONG_K;
}

static preset gpu_preset(const tg_query *query, sides x)
{
    const uint32_t vector = longest_run(query, x);
    const uint32_t neighbours = COALESCED_BYTES / TG_VECTOR_BYTES;
    const uint32_t most_lines = TG_MAX(1, thread_sums(query) / x.narrow_lines);
    if (x.k_contiguous) {
        const uint32_t few_lines =
            tg_has_tiny_threads(query->profile) ? 1 : TG_MAX(1, most_lines / 2);
        const uint32_t lines =
            TG_MIN(lines_along_k(query, x), is_short_of_registers(query) ? few_lines : most_lines);
        return (preset){lines, GPU_THREADS / neighbours, neighbours, longest_step(query, x)};
    }
    return (preset){TG_MIN(vector, most_lines), neighbours, GPU_THREADS / neighbours, GPU_STEP_K};
}

static bool fills_device(const tg_query *query, preset tile)
{
    const double lines = (double)query->product->n * (double)query->product->max_batch_count;
    return lines / (tile.wide_lines * tile.owners) >=
           (double)UNIT_WORKGROUPS * query->profile->compute_units;
}

/* The widest of three tiles that fills the device, or else the narrowest. A narrower one has more
 * slices, but no more than a short K has steps for. Across K the narrowest still has the two
 * vectors that memory moves together. */
static preset narrowed(const tg_query *query, sides x, preset tile)
{
    if (fills_device(query, tile)) {
        return tile;
    }
    tile.owners /= NARROWING;
    tile.slices = TG_MIN(tile.slices * NARROWING, SHORT_K / tile.step_k);
    if (fills_device(query, tile)) {
        return tile;
    }
    return x.k_contiguous
               ? (preset){1, tile.owners, tile.slices, tile.step_k}
               : (preset){tile.wide_lines, tile.owners / 2, 2 * tile.slices, tile.step_k};
}

/* For batch invariance, where slices would sum in an order of their own. With all of K to each
 * thread, only short lines make enough threads. */
static preset unsliced_preset(const tg_query *query, sides x)
{
    return x.k_contiguous ? (preset){1, UNSLICED_THREADS, 1, longest_step(query, x)}
                          : (preset){TG_WORD_BITS / x.bits, UNSLICED_THREADS, 1, 2 * GPU_STEP_K};
}

/* One subgroup and no slices, so that the narrow operand is a scalar load. Across K, every step
 * lands on new pages, so a thread takes a long run of lines and few k. */
static preset cpu_preset(sides x, uint32_t lanes)
{
    if (x.k_contiguous) {
        const uint32_t step_k = x.dequantises
                                    ? TG_MIN(TG_VECTOR_BITS / x.bits,
                                             CPU_STEP_PRODUCTS / (LINES_ALONG_K * x.narrow_lines))
                                    : TG_MIN(CPU_STEP_BYTES * CHAR_BIT / x.bits, CPU_STEP_K);
        /* Blocks cut a step short, and more lines make up for that. */
        const bool has_short_steps =
            x.block_k != TG_WHOLE && x.block_k < step_k && x.narrow_lines <= CPU_FEW_LINES;
        return (preset){LINES_ALONG_K * (has_short_steps ? 2 : 1), lanes, 1, step_k};
    }
    const uint32_t lines =
        TG_MIN(CACHE_LINE_BYTES * CHAR_BIT / x.bits, CPU_THREAD_SUMS / x.narrow_lines);
    return (preset){lines, lanes, 1, CPU_STEP_ACROSS_K};
}

static void offer_side(tg_query *query, tg_operand wide, uint32_t narrow_lines)
{
    const tg_product *product = query->product;
    const int halvings = is_short_of_registers(query) + tg_has_tiny_threads(query->profile);
    narrow_lines = TG_MIN(narrow_lines, (uint32_t)NARROW_SIDE >> halvings);
    const sides x = {
        .narrow_lines = narrow_lines,
        .k_contiguous = tg_is_k_contiguous(&product->formats[wide]),
        .bits = tg_strided_bits(product->formats[wide].type),
        .dequantises = tg_has_weights(product) || tg_type_is_fp8(product->b.type),
        .block_k = tg_scale_depth(product),
    };
    if (query->profile->kind == TG_KIND_CPU) {
        const uint32_t lanes = query->profile->subgroup_size;
        const preset base = cpu_preset(x, lanes);
        offer(query, wide, narrow_lines, base);
        /* Long runs of lines leave cores idle when there are few lines. */
        if (wide == TG_OPERAND_B && !x.k_contiguous && base.wide_lines > LINES_ALONG_K &&
            product->n < (int64_t)base.wide_lines * lanes * query->profile->compute_units) {
            offer(query, wide, narrow_lines, (preset){LINES_ALONG_K, lanes, 1, GPU_STEP_K});
        }
    } else if (product->is_batch_invariant) {
        offer(query, wide, narrow_lines, unsliced_preset(query, x));
    }
    const preset base = gpu_preset(query, x);
    /* A tile of the most rows is no better than two of half as many, once it is narrow. */
    const bool narrows =
        query->profile->kind != TG_KIND_CPU && wide == TG_OPERAND_B && narrow_lines < NARROW_SIDE;
    offer(query, wide, narrow_lines, narrows ? narrowed(query, x, base) : base);
}

/* The power of two that holds `lines`, or as many as a thread takes. */
static uint32_t narrow_tile(int64_t lines)
{
    uint32_t tile = 1;
    while (tile < lines && tile < NARROW_SIDE) {
        tile *= 2;
    }
    return tile;
}

static void enumerate(tg_query *query)
{
    const tg_product *product = query->product;
    if (query->profile->lacks_subgroup_sums) {
        tg_decline(query, "needs arithmetic across a subgroup, which the device lacks");
        return;
    }
    if (!tg_require_register_tile(query, "skinny")) {
        return;
    }
    for (uint32_t rows = narrow_tile(tg_rows_in_group(product, product->min_m));
         rows <= narrow_tile(product->max_m); rows *= 2) {
        offer_side(query, TG_OPERAND_B, rows);
    }
    if (product->n <= NARROW_SIDE) {
        offer_side(query, TG_OPERAND_A, narrow_tile(product->n));
    }
    /* For a request that no preset suits. */
    for (uint32_t owners = GPU_THREADS; owners > 0 && query->offered == 0; owners /= 2) {
        offer(query, TG_OPERAND_B, 1, (preset){1, owners, 1, GPU_STEP_K});
        offer(query, TG_OPERAND_A, 1, (preset){1, owners, 1, GPU_STEP_K});
    }
}

const tg_vulkan_solver tg_skinny_solver = {
    .base = {.family = "skinny",
             .keys = keys,
             .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES,
             .narrow_side = NARROW_SIDE,
             .enumerate = enumerate},
    .describe = describe,
};

const tg_vulkan_solver tg_skinny_dot_solver = {
    .base = {.family = "skinny-dot",
             .keys = keys,
             .abilities = TG_TAKES_MATRICES | TG_TAKES_TRAINING | TG_TAKES_IMAGES,
             .narrow_side = NARROW_SIDE,
             .sums_may_drift = true,
             .enumerate = enumerate},
    .arithmetic = TG_F16_DOTS,
    .describe = describe,
};
