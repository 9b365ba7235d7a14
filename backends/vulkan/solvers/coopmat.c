/* The solvers for shaders/coopmat.comp, in its builds for KHR's matrices and for NVIDIA's. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "product/network.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/coopmat_presets.h"
#include "vulkan/solvers/occupancy.h"
#include "vulkan/solvers/requirements.h"
#include "vulkan/solvers/tiling_cost.h"

enum {
    SUBGROUPS_M = TG_FIRST_FAMILY_VALUE,
    SUBGROUPS_N,
    MATRIX_M,
    MATRIX_N,
    MATRIX_K,
    STAGES,
    LANES,
    SLICES
};
enum {
    MAX_SUBGROUPS_SIDE = 32,
    MOST_USEFUL_STAGES = 2,
    TAP_REGISTERS = 24,
    MAX_SLICES = 16, /* One thread adds them all up. */
    REQUEST_LATITUDE =
        4, /* How far a requested tile may take subgroups, or sums, beyond the best. */
    MAX_MATRIX_SIDE = 128 /* What the shader's MAX_MATRIX_STRIDE leaves room for. */
};

static const tg_key keys[] = {{"subgroups", SUBGROUPS_M, 2, 1}, {"matrix", MATRIX_M, 3, 1},
                              {"stages", STAGES, 1, 0},         {"lanes", LANES, 1, 1},
                              {"slices", SLICES, 1, 1},         {0}};

static bool is_nv(const tg_solver *solver)
{
    return solver == &tg_coopmat_nv_solver.base;
}

/* A side of 0 stands for any. */
static bool lists_matrices(const tg_profile *profile, tg_matrix_shape wanted)
{
    bool listed = false;
    for (const tg_matrix_shape *x = profile->matrices;
         x < profile->matrices + profile->matrix_count; x++) {
        listed |= x->input == wanted.input && x->sum == wanted.sum &&
                  (wanted.m == 0 || (x->m == wanted.m && x->n == wanted.n && x->k == wanted.k));
    }
    return listed;
}

/* The type of the matrices. fp8 is dequantised unless the device multiplies it as it is, into full
 * f32 sums. */
static tg_type element_type(const tg_profile *profile, const tg_product *product,
                            const tg_solver *solver)
{
    const tg_features fp8 =
        TG_FEATURE_BIT(TG_FEATURE_FP8) | TG_FEATURE_BIT(TG_FEATURE_FP8_MATRICES);
    const bool is_native =
        !is_nv(solver) && product->a.type == product->b.type && (profile->features & fp8) == fp8 &&
        lists_matrices(profile, (tg_matrix_shape){.input = product->a.type, .sum = TG_TYPE_F32}) &&
        !tg_truncates_fp8_sums(profile);
    return is_native ? product->a.type : tg_dequantised_type(product);
}

/* NVIDIA's extension has only f16: it has no bf16, and leaves undefined the integer overflow that
 * must wrap. */
static const tg_embedded_file *module(const tg_solver *solver, const tg_product *product,
                                      tg_type element, uint32_t shortcuts)
{
    return tg_find_module("coopmat%s_%s%s%s", is_nv(solver) ? "_nv" : "", tg_type_name(element),
                          tg_is_network(product) ? "_network"
                                                 : tg_dequantising_suffix(product, element),
                          tg_sums_suffix(shortcuts));
}

/* Sums of f16 become f32 ones of the same shape for the epilogue, so the device must have both. */
static uint32_t shortcuts_of(const tg_query *query, tg_matrix_shape matrix)
{
    matrix.sum = TG_TYPE_F16;
    return tg_matrix_shortcuts(
        query->product, !is_nv(query->solver) &&
                            (lists_matrices(query->profile, matrix) ||
                             tg_has_flexible_shape(query->profile, &matrix, TG_SUBGROUP_SCOPE)));
}

static tg_tiling tiling_of(const tg_product *product, tg_type element, const tg_kernel *kernel)
{
    const uint32_t *values = kernel->values;
    const uint32_t part_lines[] = {values[TG_TILE_M] / values[SUBGROUPS_M],
                                   values[TG_TILE_N] / values[SUBGROUPS_N]};
    tg_tiling tiling = tg_tiling_start(product, element, kernel, part_lines);
    tiling.owner_threads = values[LANES];
    tiling.slices = values[SLICES];
    tiling.stages = TG_MAX(values[STAGES], 1); /* Direct loads still stage the ragged edges. */
    tiling.subtile_granule = values[MATRIX_M];
    /* Matrices need rows that start on 16 bytes, so that is the least padding there can be. */
    tiling.inputs[TG_OPERAND_A].padding_bytes = TG_VECTOR_BYTES;
    tiling.inputs[TG_OPERAND_B].padding_bytes = TG_VECTOR_BYTES;
    tiling.subtile_padding_words = TG_VECTOR_BYTES / TG_WORD_BYTES;
    if (tg_is_network(product)) {
        const uint32_t granule = values[SUBGROUPS_N] * values[MATRIX_N];
        tg_tiling_hold_layers(&tiling, product, 2 * granule, granule);
    }
    return tiling;
}

/* The shader says what that is for. Sums of blocks start again from zero anyway. */
static bool multiplies_zeros(const tg_profile *profile, const tg_tiling *tiling,
                             const uint32_t *values)
{
    enum { MANY_MATRICES = 4 };
    const uint32_t sums =
        tiling->inputs[TG_OPERAND_A].part_lines * tiling->inputs[TG_OPERAND_B].part_lines;
    return tg_is_nvidia(profile) && values[STAGES] > 0 && tiling->block_k == TG_WHOLE &&
           sums >= MANY_MATRICES * values[MATRIX_M] * values[MATRIX_N];
}

static void describe(const tg_profile *profile, const tg_product *product, const tg_kernel *kernel,
                     tg_program *program)
{
    const tg_type element = element_type(profile, product, kernel->solver);
    const tg_tiling tiling = tiling_of(product, element, kernel);
    program->module = module(kernel->solver, product, element, kernel->shortcuts);
    tg_tiling_constants(profile, &tiling, kernel->aligned, program->constants);
    program->constants[TG_ID_STAGES] = kernel->values[STAGES];
    program->constants[TG_ID_MATRIX_M] = kernel->values[MATRIX_M];
    program->constants[TG_ID_MATRIX_N] = kernel->values[MATRIX_N];
    program->constants[TG_ID_MATRIX_K] = kernel->values[MATRIX_K];
    program->constants[TG_ID_MULTIPLIES_ZEROS] = multiplies_zeros(profile, &tiling, kernel->values);
    program->subgroup_size = kernel->values[LANES];
}

/* Elements that a compiler holds which loads a whole step's first. It holds those twice that it has
 * to transpose, or that were dequantised. */
static uint32_t hoisted_factors(const tg_tiling *tiling, tg_operand input)
{
    const struct tg_tiling_input *x = &tiling->inputs[input];
    const bool is_plain = x->k_contiguous && tg_type_bytes(x->type) == tiling->element_bytes;
    return x->part_lines * (tiling->tile_k / tiling->slices) * (is_plain ? 1 : 2);
}

/* A thread's share of the sums, and of the factors: a row of B's matrices and one of A's, unless
 * the compiler holds more. A byte that is being transposed takes a whole register. */
static uint32_t operand_registers(const tg_query *query, const tg_tiling *tiling,
                                  const uint32_t *values)
{
    const tg_unit_limits *unit = tg_architecture_of(query->profile)->unit;
    const uint32_t rows = tiling->inputs[TG_OPERAND_A].part_lines;
    const uint32_t columns = tiling->inputs[TG_OPERAND_B].part_lines;
    const bool transposes_bytes = tg_transposes_bytes(query->product, tiling->element_bytes);
    const uint32_t in_turn =
        (columns + values[MATRIX_M]) * values[MATRIX_K] * (transposes_bytes ? TG_WORD_BYTES : 1);
    const uint32_t factors = unit->hoists_loads ? hoisted_factors(tiling, TG_OPERAND_A) +
                                                      hoisted_factors(tiling, TG_OPERAND_B)
                                                : in_turn;
    const uint32_t sums =
        (columns * tg_registers_per_accumulator(query->product, tiling->block_k)) +
        (tiling->sums_rows ? values[MATRIX_N] : 0);
    /* Each element of unaligned images has a tap and an address of its own. */
    const uint32_t taps = tg_is_convolution(query->product) && !query->aligned ? TAP_REGISTERS : 0;
    return taps + (rows * sums / values[LANES]) +
           (factors * tiling->element_bytes / TG_WORD_BYTES /
            TG_MIN(values[LANES], unit->factor_lanes));
}

static void set_cost(const tg_query *query, const tg_tiling *tiling, tg_kernel *kernel)
{
    const tg_rates *rates = &query->profile->rates;
    const uint32_t *values = kernel->values;
    const double bytes = tiling->element_bytes;
    const double reads = bytes * ((values[TG_TILE_M] * values[SUBGROUPS_N]) +
                                  (values[TG_TILE_N] * values[SUBGROUPS_M]));
    kernel->cycles_per_k = tg_matrix_cycles(rates, tiling);
    if (values[STAGES] == 0 && query->aligned) {
        kernel->cycles_per_k += reads / rates->load_bytes;
    } else {
        kernel->cycles_per_k +=
            (reads / rates->shared_bytes) + tg_staging_cycles(rates, tiling, query->aligned);
        tg_add_stalls(query->profile, tiling, operand_registers(query, tiling, values), kernel);
    }
    kernel->cycles_per_tile = tg_epilogue_cycles(rates, tiling);
    if (tg_is_network(query->product)) {
        tg_add_layers_cost(query, tiling, values[SUBGROUPS_N] * values[MATRIX_N], kernel);
    }
}

static bool check_matrices_cover_tile(tg_query *query, const uint32_t *values)
{
    if (tg_scale_depth(query->product) % values[MATRIX_K] != 0) {
        return tg_decline(query, "a matrix is %u deep, which does not divide a block of %u",
                          values[MATRIX_K], tg_scale_depth(query->product));
    }
    const uint32_t m = values[SUBGROUPS_M] * values[MATRIX_M];
    const uint32_t n = values[SUBGROUPS_N] * values[MATRIX_N];
    if (values[SLICES] > MAX_SLICES) {
        return tg_decline(query, "slices is %u, but may be at most %d", values[SLICES], MAX_SLICES);
    }
    const uint32_t k = values[SLICES] * values[MATRIX_K];
    if (values[TG_TILE_M] % m != 0 || values[TG_TILE_N] % n != 0 || values[TG_TILE_K] % k != 0) {
        return tg_decline(query,
                          "the tile is %ux%ux%u, but %ux%u subgroups of the device's matrices need "
                          "a multiple of %ux%ux%u%s",
                          values[TG_TILE_M], values[TG_TILE_N], values[TG_TILE_K],
                          values[SUBGROUPS_M], values[SUBGROUPS_N], m, n, k,
                          values[SLICES] > 1 ? " in that many slices" : "");
    }
    return true;
}

/* Matrices cannot be dequantised or scaled on their way from device memory. */
static bool check_direct_loads(tg_query *query, tg_type element, const uint32_t *values)
{
    const bool needs_stages = query->product->b.type != element ||
                              tg_scale_depth(query->product) != TG_WHOLE ||
                              tg_is_convolution(query->product);
    if (values[STAGES] == 0 && values[SLICES] > 1) {
        return tg_decline(query, "stages is 0, but slices share a stage");
    }
    return values[STAGES] > 0 || !needs_stages ||
           tg_decline(query, "stages is 0, but images, and inputs that are dequantised or scaled "
                             "by blocks, must be staged");
}

static bool check_layers(tg_query *query, const uint32_t *values)
{
    return !tg_is_network(query->product) ||
           (values[STAGES] == 1 && values[SLICES] == 1 &&
            values[TG_TILE_N] % (2 * values[SUBGROUPS_N] * values[MATRIX_N]) == 0) ||
           tg_decline(query, "a network needs one stage, one slice, and each subgroup's columns in "
                             "pairs of matrices");
}

/* Every tile with no slices takes the same matrices along K in the same order. How a device sums
 * within one may depend on anything about it. */
static uint32_t summation_of(const tg_query *query, const uint32_t *values)
{
    enum { SIDE_POWERS = 8 }; /* Each of these values is a power of two up to 128. */
    const bool is_integer = tg_type_is_integer(query->product->a.type);
    if (values[SLICES] > 1 && (!is_integer || tg_scale_depth(query->product) != TG_WHOLE)) {
        return 0;
    }
    if (is_integer) {
        return TG_SUMS_IN_ORDER;
    }
    const uint32_t sides[] = {values[MATRIX_M], values[MATRIX_N], values[MATRIX_K], values[LANES]};
    uint32_t kind = is_nv(query->solver);
    for (size_t i = 0; i < TG_COUNT_OF(sides); i++) {
        kind *= SIDE_POWERS;
        for (uint32_t side = sides[i]; side > 1; side /= 2) {
            kind++;
        }
    }
    return TG_SUMS_BY_MATRICES + kind;
}

/* Declines a kernel that cannot run. */
static bool make_kernel(tg_query *query, const tg_matrix_shape *matrix, tg_coopmat_preset base,
                        tg_kernel *kernel)
{
    const tg_profile *profile = query->profile;
    const tg_request *request = query->request;
    const uint32_t slices = tg_requested_or(request, SLICES, base.slices);
    const uint32_t depth =
        TG_MAX(TG_MAX(base.matrices_k, slices) * matrix->k, tg_least_staged_k(query->product));
    const uint32_t lanes = base.lanes ? base.lanes : tg_preferred_lanes(profile);
    *kernel = (tg_kernel){
        .values = {[TG_TILE_K] = tg_requested_or(request, TG_TILE_K, depth),
                   [SUBGROUPS_M] = tg_requested_or(request, SUBGROUPS_M, base.subgroups_m),
                   [SUBGROUPS_N] = tg_requested_or(request, SUBGROUPS_N, base.subgroups_n),
                   [MATRIX_M] = matrix->m,
                   [MATRIX_N] = matrix->n,
                   [MATRIX_K] = matrix->k,
                   [STAGES] = tg_requested_or(request, STAGES, base.stages),
                   [LANES] = tg_requested_or(request, LANES, lanes),
                   [SLICES] = slices},
        .shortcuts = shortcuts_of(query, *matrix),
    };
    uint32_t *values = kernel->values;
    values[TG_TILE_M] =
        tg_requested_or(request, TG_TILE_M, values[SUBGROUPS_M] * base.matrices_m * matrix->m);
    values[TG_TILE_N] =
        tg_requested_or(request, TG_TILE_N, values[SUBGROUPS_N] * base.matrices_n * matrix->n);
    if (!check_matrices_cover_tile(query, values) || !check_layers(query, values) ||
        !check_direct_loads(query, matrix->input, values) ||
        !tg_require_subgroups(query, values[SUBGROUPS_M] * values[SUBGROUPS_N] * slices,
                              values[LANES])) {
        return false;
    }
    const tg_tiling tiling = tiling_of(query->product, matrix->input, kernel);
    if (!tg_tiling_check(query, &tiling, kernel)) {
        return false;
    }
    kernel->summation = summation_of(query, values);
    set_cost(query, &tiling, kernel);
    return true;
}

static void offer(tg_query *query, const tg_matrix_shape *matrix, tg_coopmat_preset base)
{
    tg_kernel kernel;
    if (make_kernel(query, matrix, base, &kernel)) {
        tg_offer(query, &kernel);
    }
}

/* Makes `best` the cheapest of itself and the preset with each depth and number of stages. */
static void try_stages(tg_query *query, const tg_matrix_shape *matrix, tg_coopmat_preset base,
                       tg_kernel *best)
{
    const bool may_deepen = 2 * base.matrices_m * base.matrices_n * base.matrices_k / base.slices <=
                            TG_MOST_UNROLLED_PRODUCTS;
    const uint32_t depths[] = {base.matrices_k, TG_MAX(base.matrices_k / 2, 1),
                               base.matrices_k * (may_deepen ? 2 : 1)};
    for (size_t i = 0; i < TG_COUNT_OF(depths); i++) {
        base.matrices_k = depths[i];
        for (base.stages = MOST_USEFUL_STAGES; base.stages > 0; base.stages--) {
            tg_kernel kernel;
            if (make_kernel(query, matrix, base, &kernel) &&
                (best->threads == 0 || kernel.cycles_per_k < best->cycles_per_k)) {
                *best = kernel;
            }
        }
    }
}

/* How a GPU's tile is best shared and staged depends on occupancy, and on no size. So each is
 * offered in only one way. */
static void offer_best_form(tg_query *query, const tg_matrix_shape *matrix, tg_coopmat_preset base)
{
    tg_query trial = *query; /* That some form does not fit is no reason to report. */
    trial.reason = (char[TG_REASON_SIZE]){""};
    tg_kernel best = {0};
    try_stages(&trial, matrix, base, &best);
    if (!tg_is_requested(query->request, SUBGROUPS_M) && tg_coopmat_halve_parts(&base, matrix)) {
        try_stages(&trial, matrix, base, &best);
    }
    if (best.threads != 0) {
        tg_offer(query, &best);
    } else {
        tg_decline(query, "%s", trial.reason);
    }
}

/* Shares a requested tile among the fewest subgroups that hold it in `thread_sums` registers. */
static void offer_requested_tile(tg_query *query, const tg_matrix_shape *matrix,
                                 uint32_t thread_sums)
{
    const uint32_t *tile = query->request->values;
    const uint32_t lanes =
        tg_requested_or(query->request, LANES, tg_preferred_lanes(query->profile));
    const uint64_t least =
        tg_divide_up((uint64_t)tile[TG_TILE_M] * tile[TG_TILE_N], (uint64_t)thread_sums * lanes);
    /* On a GPU each row of a matrix that is loaded directly wastes most of a cache line. */
    const uint32_t least_stages = query->profile->kind == TG_KIND_CPU ? 0 : 1;
    for (uint32_t m = 1; m <= MAX_SUBGROUPS_SIDE; m++) {
        for (uint32_t n = 1; n <= MAX_SUBGROUPS_SIDE; n++) {
            const uint64_t count = (uint64_t)m * n;
            const bool suits = count >= least && count <= REQUEST_LATITUDE * least &&
                               tile[TG_TILE_M] % (m * matrix->m) == 0 &&
                               tile[TG_TILE_N] % (n * matrix->n) == 0;
            for (uint32_t stages = least_stages; suits && stages <= MOST_USEFUL_STAGES; stages++) {
                offer(query, matrix,
                      (tg_coopmat_preset){
                          .subgroups_m = m, .subgroups_n = n, .stages = stages, .slices = 1});
            }
        }
    }
}

/* Subgroups share a layer's columns only as far as their registers need. The more rows a tile has,
 * the less often weights are staged for each. */
static void offer_for_network(tg_query *query, const tg_matrix_shape *matrix)
{
    enum { MOST_SUBGROUPS = 8, MOST_PART_ROWS = 32, DEPTH = 32 };
    const tg_profile *profile = query->profile;
    const bool hoists_loads = tg_architecture_of(profile)->unit->hoists_loads;
    const uint32_t lanes = tg_requested_or(query->request, LANES, tg_preferred_lanes(profile));
    /* A hidden layer's epilogue holds biases and words beside the sums. */
    const uint32_t most_sums = tg_thread_sums(profile) / 2 * lanes;
    const uint32_t pairs = tg_tiles_over(tg_widest_layer(query->product), 2 * matrix->n);
    const uint32_t most_pairs = TG_MAX(most_sums / (2 * matrix->m * matrix->n), 1);
    tg_coopmat_preset base = {.matrices_k = hoists_loads ? 1 : TG_MAX(DEPTH / matrix->k, 1),
                              .subgroups_n = tg_requested_or(query->request, SUBGROUPS_N,
                                                             tg_tiles_over(pairs, most_pairs)),
                              .stages = 1,
                              .slices = 1};
    base.matrices_n = 2 * tg_tiles_over(pairs, base.subgroups_n);
    base.matrices_m =
        TG_MAX(TG_MIN(most_sums / (base.matrices_n * matrix->n), MOST_PART_ROWS) / matrix->m, 1);
    for (base.subgroups_m = MOST_SUBGROUPS; base.subgroups_m > 0; base.subgroups_m /= 2) {
        offer(query, matrix, base);
    }
}

static void offer_shape(tg_query *query, const tg_matrix_shape *matrix)
{
    if (tg_is_network(query->product)) {
        offer_for_network(query, matrix);
        return;
    }
    if (tg_is_requested(query->request, TG_TILE_M)) {
        for (uint32_t sums =
                 tg_thread_sums(query->profile) /
                 tg_registers_per_accumulator(query->product, tg_staged_block_k(query->product));
             sums <= REQUEST_LATITUDE * TG_PRESET_THREAD_SUMS && !query->offered; sums *= 2) {
            offer_requested_tile(query, matrix, sums);
        }
    } else {
        tg_coopmat_preset presets[TG_MAX_COOPMAT_PRESETS];
        const size_t count =
            tg_coopmat_presets(query->profile, query->product, matrix,
                               tg_requested_or(query->request, LANES, 0), query->aligned, presets);
        for (size_t i = 0; i < count; i++) {
            (query->profile->kind == TG_KIND_CPU ? offer : offer_best_form)(query, matrix,
                                                                            presets[i]);
        }
    }
    if (query->offered == 0) {
        offer(query, matrix, (tg_coopmat_preset){1, 1, 1, 1, 1, 1, 1, 0});
    }
}

/* Shared memory is addressed in words, so every side of a matrix must be whole words. A power of
 * two of them also keeps each matrix aligned to its own rows, as Vulkan requires. No matrix
 * may be in two blocks of scales. */
static bool is_usable(const tg_query *query, const tg_matrix_shape *matrix, tg_type element)
{
    const tg_product *product = query->product;
    const uint32_t sides[] = {matrix->m, matrix->n, matrix->k};
    bool usable = matrix->input == element && matrix->sum == tg_unscaled_sum_type(product) &&
                  (tg_scale_depth(product) == TG_WHOLE || matrix->k <= tg_scale_depth(product));
    for (uint32_t i = 0; i < TG_COUNT_OF(sides); i++) {
        usable = usable && tg_is_power_of_two(sides[i]) && sides[i] >= TG_QUAD &&
                 sides[i] <= MAX_MATRIX_SIDE &&
                 sides[i] == tg_requested_or(query->request, MATRIX_M + i, sides[i]);
    }
    return usable;
}

/* Tries the usable shapes that have at most `most_sums`, largest first, until one gives a kernel.
 */
static void offer_largest(tg_query *query, tg_type element, const tg_matrix_shape *shapes,
                          uint32_t count, uint32_t most_sums)
{
    enum { MOST_VOLUME = MAX_MATRIX_SIDE * MAX_MATRIX_SIDE * MAX_MATRIX_SIDE };
    for (uint32_t volume = MOST_VOLUME; volume > 0; volume /= 2) {
        for (const tg_matrix_shape *x = shapes; x < shapes + count && query->offered == 0; x++) {
            if (x->m * x->n * x->k == volume && x->m * x->n <= most_sums &&
                is_usable(query, x, element)) {
                offer_shape(query, x);
            }
        }
    }
}

/* A shape that overflows the registers on its own is the last resort. */
static void offer_shapes(tg_query *query, tg_type element, const tg_matrix_shape *shapes,
                         uint32_t count)
{
    const tg_profile *profile = query->profile;
    offer_largest(query, element, shapes, count,
                  tg_thread_sums(profile) * tg_preferred_lanes(profile));
    offer_largest(query, element, shapes, count, UINT32_MAX);
    /* This reason stands only if no shape was tried. */
    tg_decline(query, "the device has no %s matrices%s with %s sums", tg_type_name(element),
               tg_is_requested(query->request, MATRIX_M) ? " of that shape" : "",
               tg_type_name(tg_unscaled_sum_type(query->product)));
}

/* Whether both inputs are exact in the type of A, and any offsets change along K. */
static bool check_formats(tg_query *query)
{
    const tg_product *product = query->product;
    const tg_type b = product->b.type;
    if (!tg_decodes_to_f32(product)) {
        return true;
    }
    if (product->a.type == TG_TYPE_F32 || tg_type_is_wide_float(b) || b == TG_TYPE_NF4) {
        return tg_decline(query, "no 16-bit matrices hold both %s and %s exactly",
                          tg_type_name(product->a.type), tg_type_name(b));
    }
    return !tg_is_present(&product->b_offsets) || tg_scale_depth(product) != TG_WHOLE ||
           tg_decline(query, "takes offsets only for blocks of K");
}

static void enumerate(tg_query *query)
{
    if (!check_formats(query)) {
        return;
    }
    const tg_profile *profile = query->profile;
    const tg_product *product = query->product;
    const tg_type element = element_type(profile, product, query->solver);
    const tg_feature extension =
        is_nv(query->solver) ? TG_FEATURE_NV_MATRICES : TG_FEATURE_MATRICES;
    if (!tg_require_matrices(query, TG_FEATURE_BIT(extension),
                             module(query->solver, product, element, 0))) {
        return;
    }
    const uint32_t *values = query->request->values;
    const tg_matrix_shape requested = {values[MATRIX_M], values[MATRIX_N], values[MATRIX_K],
                                       element, tg_unscaled_sum_type(product)};
    if (is_nv(query->solver)) {
        offer_shapes(query, element, profile->nv_matrices, profile->nv_matrix_count);
    } else if (tg_is_requested(query->request, MATRIX_M) &&
               tg_has_flexible_shape(profile, &requested, TG_SUBGROUP_SCOPE)) {
        offer_shapes(query, element, &requested, 1);
    } else {
        offer_shapes(query, element, profile->matrices, profile->matrix_count);
    }
}

enum {
    ABILITIES = (TG_TAKES_MATRICES & ~TG_TAKES_ZERO_POINTS) | TG_TAKES_TRAINING | TG_TAKES_IMAGES
};

const tg_vulkan_solver tg_coopmat_solver = {
    .base = {.family = "coopmat",
             .keys = keys,
             .abilities = ABILITIES | TG_TAKES_NETWORKS,
             .sums_may_drift = true,
             .enumerate = enumerate},
    .describe = describe,
};

const tg_vulkan_solver tg_coopmat_nv_solver = {
    .base = {.family = "coopmat-nv",
             .keys = keys,
             .abilities = ABILITIES,
             .by_name_only = true,
             .sums_may_drift = true,
             .enumerate = enumerate},
    .describe = describe,
};
