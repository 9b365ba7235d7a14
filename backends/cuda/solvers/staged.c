#include "cuda/solvers/staged.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* mma.sync of fp8 on sm_89, as Xie and others measured it (MMA-Sim, arXiv 2511.10909): it adds each
 * half of its K in turn. That of sm_120 keeps 25 bits, which is as good as f32. */
enum { ADA_FP8_FRACTION_BITS = 13, ADA_FP8_DEPTH = 16 };

const tg_key tg_staged_keys[] = {{"stages", TG_STAGED_STAGES, 1, TG_LEAST_STAGES}, {0}};

static const tg_staged_solver *solver_of(const tg_query *query)
{
    return (const tg_staged_solver *)query->solver;
}

static uint32_t threads_of(tg_staged_warps warps)
{
    return warps.down * warps.across * warps.along_k * TG_WARP_THREADS;
}

/* Tiles of one family differ in nothing but the depth of their steps. That matters where the last
 * step comes first, or where warps share one. Exchanging A and B changes no product. */
static uint32_t summation_of(const tg_staged_solver *solver, const tg_staged_tile *tile)
{
    if (tg_kind_sums_integers(tile->kind)) {
        return TG_ORDER_EXACT;
    }
    const bool depth_matters = !tg_kind_is_scaled(tile->kind) || solver->warps(tile).along_k > 1;
    return solver->order + (depth_matters ? tile->depth * TG_ORDER_END : 0);
}

/* A warp promotes its share of each step. */
static tg_fp8_accumulator accumulator_of(const tg_profile *profile, const tg_staged_tile *tile,
                                         tg_staged_warps warps)
{
    return profile->cuda.architecture == TG_ADA
               ? (tg_fp8_accumulator){ADA_FP8_FRACTION_BITS, ADA_FP8_DEPTH,
                                      tile->depth / warps.along_k}
               : (tg_fp8_accumulator){0};
}

/* ---- Shared memory ------------------------------------------------------------------------- */

tg_staged_panels tg_staged_panels_of(const tg_staged_tile *tile, tg_staged_warps warps)
{
    const uint32_t depth = tg_part_depth(tile->kind, tile->depth, threads_of(warps));
    return (tg_staged_panels){tg_a_panel(tile->kind, tile->rows, depth),
                              tg_b_panel(tile->kind, tile->columns, depth), tile->depth / depth};
}

uint32_t tg_staged_stage_bytes(const tg_staged_tile *tile, tg_staged_warps warps, bool skewed)
{
    const tg_staged_panels panels = tg_staged_panels_of(tile, warps);
    return panels.parts * (tg_panel_bytes(panels.a, skewed) +
                           tg_panel_bytes(panels.b, skewed && !tg_kind_has_weights(tile->kind)));
}

static uint32_t table_bytes(const tg_staged_tile *tile, tg_staged_warps warps)
{
    if (!tg_kind_is_scaled(tile->kind)) {
        return tile->takes_images ? tile->rows * TG_PATCH_ROW_BYTES : 0;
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
    const bool skewed =
        tg_staged_may_be_skewed(query->product) && !tg_kind_has_general_weights(tile->kind);
    const tg_staged_warps warps = solver_of(query)->warps(tile);
    const uint32_t stage = tg_staged_stage_bytes(tile, warps, skewed);
    const uint32_t tables = table_bytes(tile, warps);
    const uint32_t stages = tg_requested_or(query->request, TG_STAGED_STAGES,
                                            usual_stages(profile, tile, stage, tables));
    const uint64_t needed = ((uint64_t)stages * stage) + tables;
    const uint64_t least = ((uint64_t)stages * tg_staged_stage_bytes(tile, warps, false)) + tables;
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
    kernel.values[TG_STAGED_KIND] = tile->kind;
    kernel.fp8_accumulator = accumulator_of(profile, tile, warps);
    kernel.summation = summation_of(solver_of(query), tile);
    kernel.threads = threads_of(warps);
    kernel.shared_bytes = (uint32_t)(query->aligned ? least : needed);
    tg_staged_cost(query, tile, warps, &kernel);
    tg_offer(query, &kernel);
}

/* Whether A and B may change places. */
static bool is_reversible(const tg_product *product)
{
    const bool has_narrower_b =
        tg_type_is_wide_float(product->a.type) && !tg_type_is_wide_float(product->b.type);
    return !has_narrower_b && !tg_is_gated(product) && !tg_sums_columns(product) &&
           !tg_is_convolution(product);
}

/* A square tile is turned so that its threads store along D's lines. */
bool tg_staged_is_swapped(const tg_product *product, const tg_kernel *kernel)
{
    const uint32_t m = kernel->values[TG_TILE_M];
    const uint32_t n = kernel->values[TG_TILE_N];
    return is_reversible(product) && (m == n ? tg_has_column_major_d(product) : m > n);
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
           !is_reversible(query->product) ||
           (tg_staged_is_swapped(query->product, kernel) ? narrow_n : !narrow_n || narrow_m);
}

/* A name has only the shape, so a tile of the faster kind takes the place of its usual twin. */
static bool serves(const tg_query *query, const tg_staged_tile *tile, tg_input_kind faster)
{
    const bool takes_images = tg_is_convolution(query->product);
    if (tile->takes_images != takes_images) {
        return false;
    }
    for (const tg_staged_tile *twin = solver_of(query)->tiles; twin->rows > 0; twin++) {
        if (twin->kind == faster && twin->rows == tile->rows && twin->columns == tile->columns &&
            twin->depth == tile->depth && twin->takes_images == takes_images) {
            return twin == tile;
        }
    }
    return tile->kind == tg_cuda_kind_of(query->product);
}

/* What keeps A and B in their places. */
static const char *obstacle_to_swapping(const tg_product *product)
{
    if (tg_is_convolution(product)) {
        return "images";
    }
    if (tg_sums_columns(product)) {
        return "with a bias gradient";
    }
    return tg_is_gated(product) ? "with a gate" : "weights";
}

void tg_staged_enumerate(tg_query *query)
{
    if (!tg_cuda_handles_types(query)) {
        return;
    }
    const tg_type type = query->product->a.type;
    const bool reversible = is_reversible(query->product);
    const tg_staged_loop faster = tg_staged_faster_loop(query);
    char compiled[TG_REASON_SIZE] = "";
    for (const tg_staged_tile *tile = solver_of(query)->tiles; tile->rows > 0; tile++) {
        if (!serves(query, tile, faster.kind)) {
            continue;
        }
        tg_append(compiled, sizeof compiled, " %ux%ux%u", tile->rows, tile->columns, tile->depth);
        const uint32_t shortcuts = tile->kind == faster.kind ? faster.shortcuts : 0;
        const tg_kernel ways[] = {
            {.values = {tile->rows, tile->columns, tile->depth}, .shortcuts = shortcuts},
            {.values = {tile->columns, tile->rows, tile->depth}, .shortcuts = shortcuts}};
        for (size_t i = 0; i < (reversible ? TG_COUNT_OF(ways) : 1); i++) {
            if (is_wanted(query, &ways[i])) {
                offer(query, tile, ways[i]);
            }
        }
    }
    if (compiled[0] == '\0') {
        tg_decline(query,
                   tg_cuda_kind_of(query->product) == TG_KIND_B32 && faster.kind == TG_KIND_NONE
                       ? "tensor cores would cut %s inputs down to tf32, which was not allowed"
                       : "it has no tile for these %s inputs",
                   tg_type_name(type));
    } else if (reversible) {
        const bool blocks = tg_scale_depth(query->product) != TG_WHOLE;
        tg_decline(query, "its tiles for %s%s are%s, or those with M and N exchanged",
                   tg_type_name(type), blocks ? " in blocks" : "", compiled);
    } else {
        tg_decline(query, "its tiles for %s %s are%s", tg_type_name(query->product->b.type),
                   obstacle_to_swapping(query->product), compiled);
    }
}

void tg_staged_describe(const tg_product *product, const tg_kernel *kernel,
                        tg_cuda_program *program)
{
    program->swapped = tg_staged_is_swapped(product, kernel);
    const uint32_t m = kernel->values[TG_TILE_M];
    const uint32_t n = kernel->values[TG_TILE_N];
    snprintf(program->module, sizeof program->module, "%s_%s_%ux%ux%u%s", kernel->solver->family,
             tg_cuda_kind_name(kernel->values[TG_STAGED_KIND]), program->swapped ? n : m,
             program->swapped ? m : n, kernel->values[TG_TILE_K],
             tg_is_convolution(product) ? "_images" : "");
    program->stages = kernel->values[TG_STAGED_STAGES];
}
