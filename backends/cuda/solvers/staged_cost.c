/* What the kernels of mma, skinny and portable cost a compute unit. */
#include "cuda/solvers/staged.h"

enum {
    /* Assumed: what a unit cannot hide of a step's barrier, and of its branching copies. */
    BARRIER_CYCLES = 32,
    UNALIGNED_CYCLES = 96
};

/* Cycles of a compute unit for each k. */
typedef struct inner_loop {
    double multiplying, reading;
} inner_loop;

/* The K of one mma.sync, as a multiple of that for f16. They all take as long. */
static double relative_depth(const tg_query *query)
{
    enum { TERMS_OF_A_SPLIT = 3 };
    if (query->product->a.type == TG_TYPE_F32 && query->product->b.type != TG_TYPE_F32) {
        return 1.0 / TERMS_OF_A_SPLIT;
    }
    const tg_type type = query->product->a.type;
    const bool is_widened = tg_type_is_fp8(type) && !tg_has_fp8_mma(query->profile);
    return is_widened ? 1 : (double)sizeof(uint16_t) / tg_type_bytes(type);
}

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
    const double prescaling_slots = 0.5;
    const double fp8_slots = query->profile->cuda.architecture < TG_HOPPER ? 2 * 3 : 1;
    const double scaling_slots = 3; /* An addition, and a product of scales to multiply by. */

    double instructions = accumulators / MMA_THREAD_FMAS / relative_depth(query);
    if (tg_kind_has_general_weights(tile->kind)) {
        const double code_slots = 5; /* With their share of the table. These two are assumed. */
        const double splitting_slots = tg_kind_splits_a(tile->kind) ? 7 : 0;
        const uint32_t block = tg_scale_depth(query->product);
        instructions += (b_elements * code_slots) + (a_elements * splitting_slots) +
                        (accumulators * (tg_is_present(&query->product->b_offsets) ? 2 : 1) /
                         (block == TG_LEAST_BLOCK_DEPTH ? block : TG_SPAN_DEPTH));
    } else if (tg_kind_has_weights(tile->kind)) {
        const bool through_f32 =
            tg_kind_b_bits(tile->kind) == CHAR_BIT && query->product->a.type == TG_TYPE_BF16;
        instructions += b_elements * (through_f32 ? byte_to_bf16_slots : weight_slots);
        instructions += tg_kind_prescales(tile->kind) ? b_elements * prescaling_slots
                                                      : accumulators / TG_SPAN_DEPTH;
    } else {
        const double block = TG_MIN(tile->depth / warps.along_k, TG_BYTE_BLOCK_DEPTH);
        const double dequantised = relative_depth(query) == 1 ? a_elements + b_elements : 0;
        instructions += (scaling_slots * accumulators / block) + (fp8_slots * dequantised);
    }
    return instructions / THREADS_A_CYCLE;
}

static inner_loop tensor_loop(const tg_query *query, const tg_staged_tile *tile,
                              tg_staged_warps warps)
{
    const tg_profile *profile = query->profile;
    const double rate = tg_mma_rate(profile) * relative_depth(query);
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
    const double decoding_slots = tile->kind == TG_KIND_D32 ? 16 : 0; /* For each element. */
    const double slots = (tile->rows * tile->columns * slowness) + (quads * TG_WARP_THREADS) +
                         ((tile->rows + tile->columns) * decoding_slots);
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
    const double shifted =
        !query->aligned && tg_staged_may_be_skewed(product) ? 3 * fetched / 2 : 0;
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
    const tg_product *product = query->product;
    const bool is_transposed =
        tg_staged_is_swapped(product, kernel) != tg_has_column_major_d(product);
    const double stored = accumulators * tg_type_bytes(product->d.type) * (is_transposed ? 3 : 2);
    const double exchanged =
        warps.along_k > 1 ? 2 * accumulators * warps.along_k * TG_SUM_BYTES : 0;
    return ((tg_staged_stage_bytes(tile, warps, false) + stored) / rates->load_bytes) +
           (exchanged / rates->shared_bytes);
}

void tg_staged_cost(const tg_query *query, const tg_staged_tile *tile, tg_staged_warps warps,
                    tg_kernel *kernel)
{
    kernel->cycles_per_k = cycles_per_k(query, tile, kernel, warps);
    kernel->cycles_per_tile = cycles_per_tile(query, tile, kernel, warps);
}
