#include "vulkan/solvers/register_tile.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/occupancy.h"
#include "vulkan/solvers/requirements.h"
#include "vulkan/solvers/tiling_cost.h"

#include <limits.h>

enum {
    /* Shared memory is near, so steps are short to save registers, and runs are short so that
     * neighbouring threads read neighbouring banks. */
    STAGED_STEP_FACTORS = 4,
    STAGED_RUN_LINES = 4,
    DIRECT_STEP_K = 16, /* Or a vector of weights, if that is more. */
    DEQUANTISING_PASS_K = 8,
    CACHED_SUMS = 512,
    MOST_SCALAR_ROWS = 2,
    STEP_CYCLES = 4 /* To advance the cursors and branch. */
};

typedef struct register_tile {
    tg_tiling tiling;
    uint32_t factor_k; /* Elements that a multiply-add takes from each operand. */
    uint32_t step_k;
    uint32_t scaled_k; /* How much of each block a thread sums. */
    uint32_t runs[TG_INPUT_COUNT];
} register_tile;

/* The largest power of two, up to the power of two `most`, that divides `value`. */
static uint32_t largest_run(uint32_t value, uint32_t most)
{
    const uint32_t lowest_bit = (uint32_t)tg_lowest_bit(value);
    return TG_MIN(TG_MAX(lowest_bit, 1), most);
}

static tg_type element_of(const tg_solver *solver, const tg_product *product)
{
    return tg_arithmetic_of(solver) == TG_QUANTISED_DOTS ? TG_TYPE_S8 : tg_register_type(product);
}

static uint32_t factor_k(const tg_solver *solver, const tg_product *product)
{
    const uint32_t bytes = tg_type_bytes(element_of(solver, product));
    return bytes == 1 || tg_arithmetic_of(solver) == TG_F16_DOTS ? TG_WORD_BYTES / bytes : 1;
}

uint32_t tg_least_step_k(const tg_solver *solver, const tg_product *product)
{
    if (tg_is_network(product)) { /* A vector of a resident layer. */
        return TG_VECTOR_BYTES / sizeof(float);
    }
    return tg_type_bytes(product->b.type) <= 1 ? TG_WORD_BITS / tg_strided_bits(product->b.type)
                                               : factor_k(solver, product);
}

/* Of an element, where a thread reads it. */
static uint32_t read_bits(const tg_tiling *tiling, tg_operand input)
{
    return tiling->stages ? tiling->element_bytes * CHAR_BIT
                          : tg_strided_bits(tiling->inputs[input].type);
}

static uint32_t run_bytes(const register_tile *tile, tg_operand input)
{
    return tile->runs[input] * read_bits(&tile->tiling, input) / CHAR_BIT;
}

static register_tile tile_of(const tg_profile *profile, const tg_product *product,
                             const tg_kernel *kernel, tg_register_flow flow)
{
    const uint32_t stages = flow.stages;
    const uint32_t slices = flow.slices;
    register_tile tile = {.tiling = tg_tiling_start(product, element_of(kernel->solver, product),
                                                    kernel, &kernel->values[TG_THREAD_M]),
                          .factor_k = factor_k(kernel->solver, product)};
    tg_tiling *tiling = &tile.tiling;
    tiling->stages = stages;
    tiling->slices = slices;
    tiling->subgroup_slices = flow.subgroup_slices;
    if (tg_is_network(product)) {
        const uint32_t owners = kernel->values[TG_TILE_N] / kernel->values[TG_THREAD_N];
        tg_tiling_hold_layers(tiling, product, TG_MAX(owners, 1), TG_MAX(owners, 1));
    }
    const uint32_t step_factors = STAGED_STEP_FACTORS / (tg_has_tiny_threads(profile) ? 2U : 1U);
    tile.step_k = largest_run(
        tiling->tile_k / slices,
        stages ? step_factors * tile.factor_k
               : TG_MIN(TG_MAX(DIRECT_STEP_K, tg_least_staged_k(product)), tiling->longest_run));
    tile.scaled_k = TG_MAX(tile.step_k, tiling->block_k / slices);

    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        struct tg_tiling_input *x = &tiling->inputs[input];
        const uint32_t vector = TG_VECTOR_BITS / read_bits(tiling, input);
        /* A CPU loses little by loading a few rows one by one, and a plan then needs no fallback
         * for an odd M. */
        const bool is_few_scalars =
            profile->kind == TG_KIND_CPU && input == TG_OPERAND_A && !x->k_contiguous &&
            slices == 1 && x->tile_lines == x->part_lines && x->tile_lines <= MOST_SCALAR_ROWS;
        if (stages == 0 && (!kernel->aligned || is_few_scalars) && !x->is_weights) {
            tile.runs[input] = 1;
        } else if (x->k_contiguous) {
            tile.runs[input] = TG_MIN(tile.step_k, vector);
            x->padding_bytes = tile.runs[input] * tiling->element_bytes;
        } else {
            tile.runs[input] = largest_run(x->part_lines, stages ? STAGED_RUN_LINES : vector);
            /* Loading a pair of bytes would need 16-bit storage, which int8 modules do without. */
            if (stages == 0 && run_bytes(&tile, input) < TG_WORD_BYTES) {
                tile.runs[input] = 1;
            }
        }
    }
    return tile;
}

static const tg_embedded_file *module_of(const char *shader, const tg_solver *solver,
                                         const tg_product *product)
{
    const tg_type element = tg_register_type(product);
    if (tg_arithmetic_of(solver) == TG_QUANTISED_DOTS) {
        return tg_find_module("%s_int8_quantising", shader);
    }
    if (tg_is_network(product)) {
        return tg_find_module("%s_f32_network", shader);
    }
    if (tg_type_bits(element) == 16 || tg_decodes_to_f32(product)) {
        return tg_find_module("%s%s_%s%s", shader,
                              tg_arithmetic_of(solver) == TG_F16_DOTS ? "_dot" : "",
                              tg_type_name(element), tg_dequantising_suffix(product, element));
    }
    return tg_find_module("%s_%s%s", shader, tg_type_is_integer(element) ? "int8" : "f32",
                          tg_narrow_suffix(product));
}

static bool check_dots_are_wanted(tg_query *query)
{
    const tg_profile *profile = query->profile;
    if (query->request->solver != NULL) {
        return true;
    }
    if (tg_has_rdna3_arithmetic(profile)) {
        return tg_decline(query, "RDNA3's dot products may be as inexact as its matrices");
    }
    return profile->matrix_count == 0 || profile->matrix_doubt[0] != '\0' ||
           tg_decline(query, "is for devices whose matrices cannot be used");
}

bool tg_require_register_tile(tg_query *query, const char *shader)
{
    const tg_product *product = query->product;
    const tg_arithmetic arithmetic = tg_arithmetic_of(query->solver);
    if (arithmetic == TG_F16_DOTS && tg_register_type(product) != TG_TYPE_F16) {
        return tg_decline(query, "takes only an A of f16 or fp8, and no B that is decoded to f32");
    }
    if (arithmetic == TG_F16_DOTS && !check_dots_are_wanted(query)) {
        return false;
    }
    if (arithmetic == TG_QUANTISED_DOTS && !(product->shortcuts & TG_ALLOW_QUANTISED_A)) {
        return tg_decline(query, "needs the shortcut %s", tg_shortcut_name(TG_ALLOW_QUANTISED_A));
    }
    if (arithmetic == TG_QUANTISED_DOTS && !tg_is_k_contiguous(&product->a)) {
        return tg_decline(query, "takes only a row-major A");
    }
    return tg_require_features(query, tg_spirv_features(module_of(shader, query->solver, product)));
}

void tg_register_tile_describe(const char *shader, const tg_profile *profile,
                               const tg_product *product, const tg_kernel *kernel,
                               tg_register_flow flow, tg_program *program)
{
    uint32_t *constants = program->constants;
    program->module = module_of(shader, kernel->solver, product);
    program->subgroup_size = flow.subgroup_slices > 1 ? flow.subgroup_slices : 0;
    const register_tile tile = tile_of(profile, product, kernel, flow);
    const tg_tiling *tiling = &tile.tiling;
    const bool dequantises = read_bits(tiling, TG_OPERAND_B) < tiling->element_bytes * CHAR_BIT;
    tg_tiling_constants(profile, tiling, kernel->aligned, constants);
    constants[TG_ID_PRESCALES] = tg_decodes_scales(product, kernel->values[TG_TILE_M]);
    constants[TG_ID_STEP_K] = tile.step_k;
    constants[TG_ID_PASS_K] = dequantises ? TG_MIN(tile.step_k, DEQUANTISING_PASS_K) : tile.step_k;
    constants[TG_ID_A_RUN] = tile.runs[TG_OPERAND_A];
    constants[TG_ID_B_RUN] = tile.runs[TG_OPERAND_B];
}

/* Lines of one input that all threads read between them. Threads of a subgroup that read the same
 * address share one load. */
static double lines_read(const tg_profile *profile, const tg_tiling *tiling, tg_operand input)
{
    const struct tg_tiling_input *x = &tiling->inputs[input];
    const struct tg_tiling_input *other = &tiling->inputs[TG_OPERAND_A + TG_OPERAND_B - input];
    const double readers = (double)other->tile_lines / other->part_lines;
    const bool is_uniform = x->tile_lines == x->part_lines && tiling->slices == 1;
    return x->tile_lines * (is_uniform ? TG_MAX(1, readers / profile->subgroup_size) : readers);
}

/* Cycles for each k, to bring one input into registers. */
static double reading_cycles(const tg_profile *profile, const register_tile *tile, tg_operand input)
{
    const tg_rates *rates = &profile->rates;
    const tg_tiling *tiling = &tile->tiling;
    const double lines = lines_read(profile, tiling, input);
    /* A narrow load takes as long as a word. */
    double bytes = (double)TG_MAX(run_bytes(tile, input), TG_WORD_BYTES) / tile->runs[input];
    if (tiling->inputs[input].has_block_scales) {
        bytes += (double)TG_WORD_BYTES / tile->scaled_k;
    }
    return tiling->stages ? lines * bytes / rates->shared_bytes
                          : lines * ((bytes / rates->load_bytes) +
                                     tg_dequantisation_cycles(rates, tiling, input));
}

/* With direct loads each tap starts afresh, and what whole steps leave of its channels is taken an
 * element at a time. */
static double slowdown_by_taps(const tg_product *product, const register_tile *tile)
{
    enum { START_DEPTH = 4, SINGLE_SLOWDOWN = 3 }; /* A start costs as much as so many k. */
    const uint32_t channels = product->a.fixed_length;
    const uint32_t slices = tile->tiling.slices;
    const uint32_t singles = channels % TG_MAX(tile->step_k * slices, 1);
    const uint64_t extra =
        ((uint64_t)START_DEPTH * slices) + (SINGLE_SLOWDOWN * tg_round_up(singles, slices));
    return (double)(channels - singles + extra) / channels;
}

static void set_cost(const tg_query *query, const register_tile *tile, tg_kernel *kernel)
{
    const tg_profile *profile = query->profile;
    const tg_rates *rates = &profile->rates;
    const tg_tiling *tiling = &tile->tiling;
    const double lanes_used =
        (double)kernel->threads / (double)tg_round_up(kernel->threads, profile->subgroup_size);
    kernel->cycles_per_k = (tg_tile_elements(tiling) / (rates->fma * tile->factor_k * lanes_used)) +
                           reading_cycles(profile, tile, TG_OPERAND_A) +
                           reading_cycles(profile, tile, TG_OPERAND_B);
    if (tiling->stages > 0) {
        kernel->cycles_per_k += tg_staging_cycles(rates, tiling, query->aligned);
    } else if (tiling->block_k != TG_WHOLE) {
        kernel->cycles_per_k += tg_scaling_cycles(rates, tiling) / (tile->scaled_k * lanes_used);
    }
    kernel->cycles_per_k += (double)STEP_CYCLES / (tile->step_k * tiling->slices);
    const uint32_t rows = kernel->values[TG_THREAD_M];
    const uint32_t columns = kernel->values[TG_THREAD_N];
    const uint32_t sums =
        rows * columns * tg_registers_per_accumulator(query->product, tiling->block_k);
    /* On a CPU they live in the cache. */
    if (sums > (profile->kind == TG_KIND_CPU ? CACHED_SUMS : tg_thread_sums(profile))) {
        kernel->cycles_per_k *= TG_SPILL_SLOWDOWN;
    } else if (tiling->stages > 0) {
        const uint32_t factors = (TG_MIN(rows, columns) + 1) * (tile->step_k / tile->factor_k);
        tg_add_stalls(profile, tiling, sums + factors, kernel);
    }
    kernel->cycles_per_tile = tg_epilogue_cycles(rates, tiling);
    if (tg_is_convolution(query->product) && tiling->stages == 0) {
        kernel->cycles_per_k *= slowdown_by_taps(query->product, tile);
    } else if (tg_is_network(query->product)) {
        tg_add_layers_cost(query, tiling, kernel->values[TG_TILE_N] / columns, kernel);
    }
}

/* The divisor of `lines` that comes nearest to giving `owners` parts, from above if possible. */
static uint32_t part_for(uint32_t lines, uint32_t owners)
{
    while (lines % owners != 0) {
        owners--;
    }
    return lines / owners;
}

/* If the request gives only one of tile and thread, the other is chosen to keep the preset's number
 * of threads. */
void tg_register_tile_apply(const tg_request *request, tg_kernel *kernel)
{
    uint32_t *values = kernel->values;
    for (uint32_t side = 0; side < TG_INPUT_COUNT; side++) {
        uint32_t *lines = &values[TG_TILE_M + side];
        uint32_t *part = &values[TG_THREAD_M + side];
        const uint32_t owners = *lines / *part;
        *part = tg_requested_or(request, TG_THREAD_M + side, *part);
        *lines = tg_requested_or(request, TG_TILE_M + side, *part * owners);
        *part = tg_requested_or(request, TG_THREAD_M + side, part_for(*lines, owners));
    }
    values[TG_TILE_K] = tg_requested_or(request, TG_TILE_K, values[TG_TILE_K]);
}

bool tg_register_tile_check(tg_query *query, tg_register_flow flow, tg_kernel *kernel)
{
    const uint32_t stages = flow.stages;
    const uint32_t slices = flow.slices;
    const tg_arithmetic arithmetic = tg_arithmetic_of(query->solver);
    kernel->solver = query->solver;
    kernel->aligned = query->aligned;
    const register_tile tile = tile_of(query->profile, query->product, kernel, flow);
    const tg_tiling *tiling = &tile.tiling;
    const uint32_t multiple = arithmetic == TG_QUANTISED_DOTS
                                  ? TG_QUANTISED_BLOCK_K
                                  : slices * tg_least_step_k(query->solver, query->product);
    if (tiling->tile_k % multiple != 0) {
        return tg_decline(query, "the tile's K is %u, but must be a multiple of %u", tiling->tile_k,
                          multiple);
    }
    if (tiling->sums_rows && stages > 0) {
        return tg_decline(query, "a tile of so few rows takes offsets only with stages=0");
    }
    if (!tg_tiling_check(query, tiling, kernel)) {
        return false;
    }
    /* So a packed vector that is stored across K does not slow down the matrix that it multiplies.
     */
    for (tg_operand input = 0; input < TG_INPUT_COUNT && stages == 0; input++) {
        kernel->alignments[input] = run_bytes(&tile, input);
    }
    const bool is_exact = tg_type_is_integer(query->product->a.type) && tiling->block_k == TG_WHOLE;
    const bool is_in_order = arithmetic == TG_USUAL_ARITHMETIC && (slices == 1 || is_exact);
    kernel->summation = is_in_order ? TG_SUMS_IN_ORDER : 0;
    set_cost(query, &tile, kernel);
    return true;
}
