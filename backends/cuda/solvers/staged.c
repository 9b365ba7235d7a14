#include "cuda/solvers/staged.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "planner/cost.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Assumed: what a unit cannot hide of a step's barrier, and of its branching copies. */
    BARRIER_CYCLES = 32,
    UNALIGNED_CYCLES = 96
};

const tg_key tg_staged_keys[] = {{"stages", TG_STAGED_STAGES, 1, TG_LEAST_STAGES}, {0}};

static const tg_staged_solver *solver_of(const tg_query *query)
{
    return (const tg_staged_solver *)query->solver;
}

static bool is_swapped(const tg_kernel *kernel)
{
    return kernel->values[TG_TILE_M] > kernel->values[TG_TILE_N];
}

static uint32_t threads_of(tg_staged_warps warps)
{
    return warps.down * warps.across * warps.along_k * TG_WARP_THREADS;
}

/* Tiles of one family differ in nothing but the depth of their steps. That matters where the last
 * step comes first, or where warps share one. Exchanging A and B changes no product. */
static uint32_t summation_of(const tg_staged_solver *solver, const tg_staged_tile *tile)
{
    if (tile->kind == TG_KIND_B8) {
        return TG_ORDER_EXACT;
    }
    const bool depth_matters = !tg_kind_is_scaled(tile->kind) || solver->warps(tile).along_k > 1;
    return solver->order + (depth_matters ? tile->depth * TG_ORDER_END : 0);
}

/* ---- Shared memory ------------------------------------------------------------------------- */

static bool may_be_skewed(const tg_product *product)
{
    return TG_MAX(tg_type_bytes(product->a.type), product->input_alignment) < TG_LEAST_COPY_BYTES;
}

tg_staged_panels tg_staged_panels_of(const tg_staged_tile *tile, tg_staged_warps warps)
{
    const uint32_t depth = tg_part_depth(tile->kind, tile->depth, threads_of(warps));
    return (tg_staged_panels){tg_a_panel(tile->kind, tile->rows, depth),
                              tg_b_panel(tile->kind, tile->columns, depth), tile->depth / depth};
}

static uint32_t stage_bytes(const tg_staged_tile *tile, tg_staged_warps warps, bool skewed)
{
    const tg_staged_panels panels = tg_staged_panels_of(tile, warps);
    return panels.parts * (tg_panel_bytes(panels.a, skewed) +
                           tg_panel_bytes(panels.b, skewed && !tg_kind_has_weights(tile->kind)));
}

static uint32_t table_bytes(const tg_staged_tile *tile, tg_staged_warps warps)
{
    if (!tg_kind_is_scaled(tile->kind)) {
        return 0;
    }
    const uint32_t threads = threads_of(warps);
    const tg_scale_table a = tg_scale_table_of(tile->kind, tile->rows, tile->depth, threads);
    const tg_scale_table b = tg_scale_table_of(tile->kind, tile->columns, tile->depth, threads);
    return (tg_kind_has_weights(tile->kind) ? 0 : tg_scale_tables_bytes(a)) +
           tg_scale_tables_bytes(b);
}

static uint32_t usual_stages(const tg_profile *profile, const tg_staged_tile *tile, uint32_t stage,
                             uint32_t tables)
{
    for (uint32_t blocks = tile->blocks; blocks > 0; blocks--) {
        const uint32_t share = profile->cuda.unit_shared_bytes / blocks;
        const uint32_t room = TG_MIN(share - TG_MIN(share, profile->cuda.reserved_shared_bytes),
                                     profile->shared_bytes);
        const uint32_t stages = (room - TG_MIN(room, tables)) / stage;
        if (stages >= TG_LEAST_STAGES) {
            return TG_MIN(stages, tile->stages);
        }
    }
    return TG_LEAST_STAGES;
}

/* ---- Cost ---------------------------------------------------------------------------------- */

/* Cycles of a compute unit for each k. */
typedef struct inner_loop {
    double multiplying, reading;
} inner_loop;

/* Cycles for each k of a tile's dequantising and scaling, and of the multiplications that they
 * share the four schedulers with. The counts are those of the machine code. */
static double issuing(const tg_query *query, const tg_staged_tile *tile, tg_staged_warps warps)
{
    enum { THREADS_A_CYCLE = 4 * TG_WARP_THREADS, MMA_THREAD_FMAS = 16 * 8 * 16 / TG_WARP_THREADS };
    const double accumulators = (double)tile->rows * tile->columns;
    const double a_elements = tile->rows * warps.across;
    const double b_elements = tile->columns * warps.down;
    /* Slots for each element. e4m3 without its conversion takes 3 on units of half the rate. */
    const double weight_slots = 1.5;
    const double byte_to_bf16_slots = 2.75;
    const double fp8_slots = query->profile->cuda.architecture < TG_HOPPER ? 2 * 3 : 1;
    const double scaling_slots = 3; /* An addition, and a product of scales to multiply by. */

    double instructions = accumulators / MMA_THREAD_FMAS;
    if (tg_kind_has_weights(tile->kind)) {
        const bool through_f32 = tile->kind == TG_KIND_W8 && query->product->a.type == TG_TYPE_BF16;
        instructions += (accumulators / TG_SPAN_DEPTH) +
                        (b_elements * (through_f32 ? byte_to_bf16_slots : weight_slots));
    } else {
        const double block = TG_MIN(tile->depth / warps.along_k, TG_BYTE_BLOCK_DEPTH);
        const double dequantised =
            tg_type_is_fp8(query->product->a.type) ? a_elements + b_elements : 0;
        instructions += (scaling_slots * accumulators / block) + (fp8_slots * dequantised);
    }
    return instructions / THREADS_A_CYCLE;
}

static inner_loop tensor_loop(const tg_query *query, const tg_staged_tile *tile,
                              tg_staged_warps warps)
{
    const tg_profile *profile = query->profile;
    /* Hopper's rate is that of wgmma. Integers go twice as fast. */
    const double share = profile->cuda.architecture == TG_HOPPER ? 0.6 : 1;
    const double rate =
        profile->rates.matrix_fma * share * (tg_type_is_integer(query->product->a.type) ? 2 : 1);
    const double multiplying = tile->rows * tile->columns / rate;
    const double bytes =
        (tile->rows * warps.across * tg_kind_a_bytes(tile->kind)) +
        ((double)tile->columns * warps.down * tg_kind_b_bits(tile->kind) / CHAR_BIT);
    return (inner_loop){
        TG_MAX(multiplying, tg_kind_is_scaled(tile->kind) ? issuing(query, tile, warps) : 0),
        bytes / profile->rates.shared_bytes};
}

/* A warp's load takes the slot of a multiply-add, and a cycle of shared memory for each half. */
static inner_loop fma_loop(const tg_profile *profile, const tg_staged_tile *tile,
                           tg_staged_warps warps)
{
    const double quads = (double)(tile->rows * warps.across) / TG_QUAD_LINES / TG_QUADS_DOWN +
                         (double)(tile->columns * warps.down) / TG_QUAD_LINES / TG_QUADS_ACROSS;
    /* Widening costs nearly as much as multiplying, and integers multiply at half the rate. */
    const double slowness = (double)sizeof(float) / tg_kind_a_bytes(tile->kind);
    const double slots = (tile->rows * tile->columns * slowness) + (quads * TG_WARP_THREADS);
    return (inner_loop){slots / profile->rates.fma,
                        2 * quads * TG_ALL_BANKS_BYTES / profile->rates.shared_bytes};
}

/* A step lasts as long as the busiest of the multipliers, shared memory and the link to L2. */
static double cycles_per_k(const tg_query *query, const tg_staged_tile *tile,
                           const tg_kernel *kernel, tg_staged_warps warps)
{
    const tg_product *product = query->product;
    const tg_rates *rates = &query->profile->rates;
    const inner_loop loop = warps.use_tensor_cores ? tensor_loop(query, tile, warps)
                                                   : fma_loop(query->profile, tile, warps);
    /* Lines beyond the matrix are not fetched. */
    const int64_t rows =
        TG_MIN(kernel->values[TG_TILE_M], tg_rows_in_group(product, product->max_m));
    const int64_t columns = TG_MIN(kernel->values[TG_TILE_N], product->n);
    const double fetched = (double)((rows * tg_type_bits(product->a.type)) +
                                    (columns * tg_type_bits(product->b.type))) /
                           CHAR_BIT;
    /* A skewed input is read twice more and written again. One of the two is taken to be so. */
    const double shifted = !query->aligned && may_be_skewed(product) ? 3 * fetched / 2 : 0;
    const double shared = loop.reading + ((fetched + shifted) / rates->shared_bytes);
    const double unhidden = BARRIER_CYCLES + (query->aligned ? 0 : UNALIGNED_CYCLES);
    return TG_MAX(loop.multiplying, TG_MAX(shared, fetched / rates->load_bytes)) +
           (unhidden / tile->depth);
}

/* A block waits for its first stage, and for D. Threads store that themselves, filling half of each
 * sector at a time, or less when it is transposed. */
static double cycles_per_tile(const tg_query *query, const tg_staged_tile *tile,
                              const tg_kernel *kernel, tg_staged_warps warps)
{
    const tg_rates *rates = &query->profile->rates;
    const double accumulators = (double)tile->rows * tile->columns;
    const double stored =
        accumulators * tg_type_bytes(query->product->d.type) * (is_swapped(kernel) ? 3 : 2);
    const double exchanged =
        warps.along_k > 1 ? 2 * accumulators * warps.along_k * TG_SUM_BYTES : 0;
    return ((stage_bytes(tile, warps, false) + stored) / rates->load_bytes) +
           (exchanged / rates->shared_bytes);
}

/* ---- Offers -------------------------------------------------------------------------------- */

/* A name must fit both the aligned kernel and its fallback, so both count the room for skewed rows
 * unless the product rules those out. */
static void offer(tg_query *query, const tg_staged_tile *tile, tg_kernel kernel)
{
    if (tg_has_long_sums(query->product) &&
        !tg_tile_carries(tile->kind, tile->rows, tile->columns)) {
        tg_decline(
            query,
            "K could wrap an s32, and only tiles of up to %d sums have registers to prevent that",
            TG_MOST_CARRIED_ACCUMULATORS);
        return;
    }
    const tg_profile *profile = query->profile;
    const bool skewed = may_be_skewed(query->product);
    const tg_staged_warps warps = solver_of(query)->warps(tile);
    const uint32_t stage = stage_bytes(tile, warps, skewed);
    const uint32_t tables = table_bytes(tile, warps);
    const uint32_t stages = tg_requested_or(query->request, TG_STAGED_STAGES,
                                            usual_stages(profile, tile, stage, tables));
    const uint64_t needed = ((uint64_t)stages * stage) + tables;
    const uint64_t least = ((uint64_t)stages * stage_bytes(tile, warps, false)) + tables;
    if (needed > profile->shared_bytes) {
        tg_decline(query,
                   "%u stages of this tile need %" PRIu64
                   " bytes of shared memory, and the device has %u%s",
                   stages, needed, profile->shared_bytes,
                   least <= profile->shared_bytes
                       ? "; they would fit with an input_alignment of 4 or more"
                       : "");
        return;
    }
    kernel.values[TG_STAGED_STAGES] = stages;
    kernel.summation = summation_of(solver_of(query), tile);
    kernel.threads = threads_of(warps);
    kernel.shared_bytes = (uint32_t)(query->aligned ? least : needed);
    kernel.cycles_per_k = cycles_per_k(query, tile, &kernel, warps);
    kernel.cycles_per_tile = cycles_per_tile(query, tile, &kernel, warps);
    tg_offer(query, &kernel);
}

/* Unless a tile is named, a family for narrow products turns its narrow side to the product's. */
static bool is_wanted(const tg_query *query, const tg_kernel *kernel)
{
    if (tg_is_requested(query->request, TG_TILE_M)) {
        return memcmp(query->request->values, kernel->values,
                      TG_FIRST_FAMILY_VALUE * sizeof *kernel->values) == 0;
    }
    const uint32_t narrow = query->solver->narrow_side;
    const bool narrow_n = query->product->n <= narrow;
    const bool narrow_m = tg_rows_in_group(query->product, query->product->min_m) <= narrow;
    return narrow == 0 || kernel->values[TG_TILE_M] == kernel->values[TG_TILE_N] ||
           tg_has_weights(query->product) ||
           (is_swapped(kernel) ? narrow_n : !narrow_n || narrow_m);
}

void tg_staged_enumerate(tg_query *query)
{
    if (!tg_cuda_handles_types(query)) {
        return;
    }
    const tg_type type = query->product->a.type;
    const bool reversible = !tg_has_weights(query->product);
    char compiled[TG_REASON_SIZE] = "";
    for (const tg_staged_tile *tile = solver_of(query)->tiles; tile->rows > 0; tile++) {
        if (tile->kind != tg_cuda_kind_of(query->product)) {
            continue;
        }
        tg_append(compiled, sizeof compiled, " %ux%ux%u", tile->rows, tile->columns, tile->depth);
        const tg_kernel ways[] = {{.values = {tile->rows, tile->columns, tile->depth}},
                                  {.values = {tile->columns, tile->rows, tile->depth}}};
        for (size_t i = 0; i < (reversible ? TG_COUNT_OF(ways) : 1); i++) {
            if (is_wanted(query, &ways[i])) {
                offer(query, tile, ways[i]);
            }
        }
    }
    if (compiled[0] == '\0') {
        tg_decline(query,
                   type == TG_TYPE_F32 ? "tensor cores would cut %s inputs down to tf32"
                                       : "it has no tile for these %s inputs",
                   tg_type_name(type));
    } else if (reversible) {
        const bool blocks = tg_scale_depth(query->product) != TG_WHOLE;
        tg_decline(query, "its tiles for %s%s are%s, or those with M and N exchanged",
                   tg_type_name(type), blocks ? " in blocks" : "", compiled);
    } else {
        tg_decline(query, "its tiles for %s weights are%s", tg_type_name(query->product->b.type),
                   compiled);
    }
}

void tg_staged_describe(const tg_product *product, const tg_kernel *kernel,
                        tg_cuda_program *program)
{
    static const char *const kinds[] = {[TG_KIND_B32] = "b32", [TG_KIND_B16] = "b16",
                                        [TG_KIND_B8] = "b8",   [TG_KIND_F8] = "f8",
                                        [TG_KIND_W8] = "w8",   [TG_KIND_W4] = "w4"};
    const uint32_t m = kernel->values[TG_TILE_M];
    const uint32_t n = kernel->values[TG_TILE_N];
    snprintf(program->module, sizeof program->module, "%s_%s_%ux%ux%u", kernel->solver->family,
             kinds[tg_cuda_kind_of(product)], TG_MIN(m, n), TG_MAX(m, n),
             kernel->values[TG_TILE_K]);
    program->stages = kernel->values[TG_STAGED_STAGES];
    program->swapped = is_swapped(kernel);
}
