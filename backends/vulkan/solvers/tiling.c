#include "vulkan/solvers/tiling.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "product/network.h"
#include "vulkan/solvers/architecture.h"

#include <inttypes.h>
#include <limits.h>

enum {
    /* Subtiles may grow to this, which every device has, even when the stages need less. */
    SUBTILE_BUDGET_BYTES = 16384
};

/* In words. */
typedef struct scratch_layout {
    uint64_t pitches[TG_INPUT_COUNT];
    uint64_t b_start, scale_starts[TG_INPUT_COUNT], stage;
    uint64_t resident_pitch, bias_start;
    uint64_t subtile_rows, subtile_pitch;
    uint64_t total;
} scratch_layout;

tg_tiling tg_tiling_start(const tg_product *product, tg_type element, const tg_kernel *kernel,
                          const uint32_t part_lines[TG_INPUT_COUNT])
{
    const bool prescales =
        (kernel->shortcuts & TG_ALLOW_PRESCALED_WEIGHTS) ||
        (element == TG_TYPE_F32 && tg_decodes_scales(product, kernel->values[TG_TILE_M]));
    const bool quantises = kernel->shortcuts & TG_ALLOW_QUANTISED_A;
    const uint32_t block_k = prescales ? TG_WHOLE : tg_scale_depth(product);
    tg_tiling tiling = {
        .element_bytes = tg_type_bytes(element),
        .tile_k = kernel->values[TG_TILE_K],
        .block_k = quantises ? TG_QUANTISED_BLOCK_K : block_k,
        .longest_run = tg_longest_run(product),
        .sums_rows = tg_is_present(&product->b_offsets) && !prescales,
        .result_lines = kernel->values[TG_TILE_N],
        .owner_threads = 1,
        .slices = 1,
        .subgroup_slices = 1,
        .subtile_granule = 1,
        .subtile_words = tg_has_long_sums(product) ? 2 : 1,
    };
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        tiling.inputs[input] = (struct tg_tiling_input){
            .type = product->formats[input].type,
            .is_weights = tg_are_weights(product->a.type, product->formats[input].type) ||
                          (input == TG_OPERAND_B && tg_is_network(product)),
            .has_block_scales =
                quantises ||
                (!prescales && tg_scales_of(product, input)->block[TG_AXIS_K] != TG_WHOLE),
            .k_contiguous = tg_is_k_contiguous(&product->formats[input]),
            .tile_lines = kernel->values[TG_TILE_M + input],
            .part_lines = part_lines[input]};
    }
    return tiling;
}

void tg_tiling_hold_layers(tg_tiling *tiling, const tg_product *product, uint32_t hidden_granule,
                           uint32_t last_granule)
{
    for (uint32_t layer = 0; layer < product->network.hidden_count; layer++) {
        const uint64_t stored = tg_round_up(product->network.hidden[layer].width, hidden_granule);
        tiling->resident_lines =
            TG_MAX(tiling->resident_lines, (uint32_t)tg_round_up(stored, tiling->tile_k));
    }
    tiling->result_lines = (uint32_t)tg_round_up((uint64_t)product->n, last_granule);
}

static uint32_t owners(const tg_tiling *tiling, tg_operand input)
{
    return tiling->inputs[input].tile_lines / tiling->inputs[input].part_lines;
}

static uint64_t count_threads(const tg_tiling *tiling)
{
    return (uint64_t)owners(tiling, TG_OPERAND_A) * owners(tiling, TG_OPERAND_B) * tiling->slices *
           tiling->owner_threads;
}

static uint32_t staged_row_length(const tg_tiling *tiling, tg_operand input)
{
    const struct tg_tiling_input *x = &tiling->inputs[input];
    return x->k_contiguous ? tiling->tile_k : x->tile_lines;
}

static uint64_t staged_bits(const tg_tiling *tiling, tg_operand input)
{
    const struct tg_tiling_input *x = &tiling->inputs[input];
    return (uint64_t)x->tile_lines * tiling->tile_k * tg_strided_bits(x->type);
}

/* All threads share the work of dequantising, as long as each gets a word. */
static uint32_t fetch_bytes(const tg_tiling *tiling, tg_operand input)
{
    const uint32_t bits = tg_strided_bits(tiling->inputs[input].type);
    uint32_t bytes = TG_MIN(TG_VECTOR_BYTES, tiling->longest_run * bits / CHAR_BIT);
    while (bits < tiling->element_bytes * CHAR_BIT && bytes > TG_WORD_BYTES &&
           2 * staged_bits(tiling, input) <= count_threads(tiling) * bytes * CHAR_BIT) {
        bytes /= 2;
    }
    return bytes;
}

/* An input that is quantised is not fetched ahead. */
static uint64_t count_fetches(const tg_tiling *tiling, tg_operand input)
{
    if (tg_type_bytes(tiling->inputs[input].type) > tiling->element_bytes) {
        return 0;
    }
    const uint64_t vectors = staged_bits(tiling, input) / CHAR_BIT / fetch_bytes(tiling, input);
    return tiling->stages ? tg_divide_up(vectors, count_threads(tiling)) : 1;
}

/* B's offsets take the place of A's scales. */
static uint64_t count_staged_scales(const tg_tiling *tiling, tg_operand input)
{
    const struct tg_tiling_input *x = &tiling->inputs[tiling->sums_rows ? TG_OPERAND_B : input];
    return x->has_block_scales && tiling->stages > 0
               ? (uint64_t)x->tile_lines * (tiling->tile_k / tg_span_k(tiling))
               : 0;
}

static scratch_layout lay_out_with(const tg_tiling *tiling, bool padded, uint64_t limit_words)
{
    scratch_layout layout = {0};
    /* A layer's results take the place of A's stage. */
    if (tiling->resident_lines > 0) {
        layout.resident_pitch =
            ((tiling->resident_lines * tiling->element_bytes) + (padded ? TG_VECTOR_BYTES : 0)) /
            TG_WORD_BYTES;
    }
    const uint64_t resident = layout.resident_pitch * tiling->inputs[TG_OPERAND_A].tile_lines;
    for (tg_operand input = 0; input < TG_INPUT_COUNT && tiling->stages > 0; input++) {
        const struct tg_tiling_input *x = &tiling->inputs[input];
        const uint32_t row_bytes = staged_row_length(tiling, input) * tiling->element_bytes;
        layout.pitches[input] = (row_bytes + (padded ? x->padding_bytes : 0)) / TG_WORD_BYTES;
        layout.b_start = layout.stage;
        layout.stage += layout.pitches[input] * (x->k_contiguous ? x->tile_lines : tiling->tile_k);
        layout.stage = TG_MAX(layout.stage, resident);
    }
    if (resident > 0 && tiling->stages > 0) {
        layout.bias_start = layout.stage;
        layout.stage += tiling->inputs[TG_OPERAND_B].tile_lines;
    }
    for (tg_operand input = 0; input < TG_INPUT_COUNT && tiling->block_k != TG_WHOLE; input++) {
        layout.scale_starts[input] = layout.stage;
        layout.stage += count_staged_scales(tiling, input);
    }
    const uint64_t stages = TG_MAX(layout.stage * tiling->stages, resident);

    /* The fewest subtiles that take no extra room. */
    const uint64_t budget =
        TG_MAX(stages, TG_MIN(SUBTILE_BUDGET_BYTES / TG_WORD_BYTES, limit_words));
    const uint32_t granules = tiling->inputs[TG_OPERAND_A].part_lines / tiling->subtile_granule;
    layout.subtile_pitch = tiling->result_lines + (padded ? tiling->subtile_padding_words : 0);
    uint64_t subtile = 0;
    for (uint32_t subtiles = 1; subtiles <= granules && (subtile == 0 || subtile > budget);
         subtiles++) {
        if (granules % subtiles == 0) {
            layout.subtile_rows = tiling->inputs[TG_OPERAND_A].tile_lines / subtiles;
            subtile = layout.subtile_rows * layout.subtile_pitch *
                      (tiling->slices / tiling->subgroup_slices) * tiling->subtile_words;
        }
    }
    layout.total = TG_MAX(stages, subtile);
    return layout;
}

bool tg_tiling_is_padded(const tg_profile *profile, const tg_tiling *tiling)
{
    const uint64_t limit_words = profile->shared_bytes / TG_WORD_BYTES;
    return lay_out_with(tiling, true, limit_words).total <= limit_words;
}

uint32_t tg_tiling_fetches(const tg_tiling *tiling)
{
    return (uint32_t)(count_fetches(tiling, TG_OPERAND_A) + count_fetches(tiling, TG_OPERAND_B));
}

/* Padding is only for speed, so a tile that fits only without it goes without. */
static scratch_layout lay_out(const tg_profile *profile, const tg_tiling *tiling)
{
    return lay_out_with(tiling, tg_tiling_is_padded(profile, tiling),
                        profile->shared_bytes / TG_WORD_BYTES);
}

static bool check_stages(tg_query *query, const tg_tiling *tiling)
{
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        const uint32_t vector = TG_VECTOR_BITS / tg_strided_bits(tiling->inputs[input].type);
        if (staged_row_length(tiling, input) % vector != 0) {
            return tg_decline(query,
                              "a staged row of %c has %u elements, but must be a multiple of %u",
                              "AB"[input], staged_row_length(tiling, input), vector);
        }
    }
    const uint32_t share = tiling->tile_k / tiling->slices;
    if (share % tg_span_k(tiling) != 0 || tiling->block_k % tg_span_k(tiling) != 0) {
        return tg_decline(
            query, "%s K is %u, but must divide a block of %u or be a multiple of one",
            tiling->slices > 1 ? "each slice's" : "the tile's", share, tiling->block_k);
    }
    const uint64_t fetches = tg_tiling_fetches(tiling);
    return fetches <= TG_MAX_THREAD_FETCHES ||
           tg_decline(query, "each thread would hold %" PRIu64 " vectors in registers; %d fit",
                      fetches, TG_MAX_THREAD_FETCHES);
}

bool tg_tiling_check(tg_query *query, const tg_tiling *tiling, tg_kernel *kernel)
{
    const tg_profile *profile = query->profile;
    const struct tg_tiling_input *a = &tiling->inputs[TG_OPERAND_A];
    const struct tg_tiling_input *b = &tiling->inputs[TG_OPERAND_B];
    if (a->tile_lines % a->part_lines != 0 || b->tile_lines % b->part_lines != 0) {
        return tg_decline(query, "a %ux%u tile does not divide into parts of %ux%u", a->tile_lines,
                          b->tile_lines, a->part_lines, b->part_lines);
    }
    if (tg_is_gated(query->product) && b->tile_lines % 2 != 0) {
        return tg_decline(query, "a gated tile needs its columns in pairs, and has %u",
                          b->tile_lines);
    }
    if (tg_is_network(query->product) && b->tile_lines < tg_widest_layer(query->product)) {
        return tg_decline(query, "the tile has %u columns, but a layer has %u", b->tile_lines,
                          tg_widest_layer(query->product));
    }
    const uint64_t threads = count_threads(tiling);
    if (threads > profile->max_threads) {
        return tg_decline(query, "needs %" PRIu64 " threads in a workgroup; the device allows %u",
                          threads, profile->max_threads);
    }
    const uint64_t sums = (uint64_t)a->part_lines * b->part_lines / tiling->owner_threads;
    if (sums > TG_MAX_THREAD_ACCUMULATORS) {
        return tg_decline(query, "each thread would hold %" PRIu64 " sums in registers; %d fit",
                          sums, TG_MAX_THREAD_ACCUMULATORS);
    }
    const uint64_t shared_bytes = lay_out(profile, tiling).total * TG_WORD_BYTES;
    if (shared_bytes > profile->shared_bytes) {
        return tg_decline(query, "needs %" PRIu64 " bytes of shared memory; the device has %u",
                          shared_bytes, profile->shared_bytes);
    }
    kernel->threads = (uint32_t)threads;
    kernel->shared_bytes = (uint32_t)shared_bytes;
    return tiling->stages == 0 || check_stages(query, tiling);
}

void tg_tiling_constants(const tg_profile *profile, const tg_tiling *tiling, bool aligned,
                         uint32_t *constants)
{
    const scratch_layout layout = lay_out(profile, tiling);
    uint64_t most_scales = 1;
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        uint32_t *own = tg_constants_of(constants, input);
        constants[TG_ID_TILE_M + input] = tiling->inputs[input].tile_lines;
        constants[TG_ID_PART_M + input] = tiling->inputs[input].part_lines;
        own[TG_ID_A_PITCH] = (uint32_t)layout.pitches[input];
        own[TG_ID_A_FETCHES] = (uint32_t)count_fetches(tiling, input);
        own[TG_ID_A_FETCH_BYTES] = fetch_bytes(tiling, input);
        own[TG_ID_A_SCALES_START] = (uint32_t)layout.scale_starts[input];
        most_scales = TG_MAX(most_scales, count_staged_scales(tiling, input));
    }
    constants[TG_ID_THREADS] = (uint32_t)count_threads(tiling);
    constants[TG_ID_TILE_K] = tiling->tile_k;
    constants[TG_ID_STAGES] = tiling->stages;
    constants[TG_ID_SLICES] = tiling->slices;
    constants[TG_ID_SUBGROUP_SLICES] = tiling->subgroup_slices;
    constants[TG_ID_ALIGNED] = aligned;
    constants[TG_ID_FETCHES_AHEAD] = !tg_has_tiny_threads(profile);
    constants[TG_ID_EDGE_COMES_FIRST] = tg_is_nvidia(profile);
    constants[TG_ID_B_START] = (uint32_t)layout.b_start;
    constants[TG_ID_SPAN_K] = tg_span_k(tiling);
    constants[TG_ID_SCALE_FETCHES] = (uint32_t)tg_divide_up(most_scales, count_threads(tiling));
    constants[TG_ID_STAGE_WORDS] = (uint32_t)layout.stage;
    constants[TG_ID_RESULT_N] = tiling->result_lines;
    constants[TG_ID_RESIDENT_PITCH] = (uint32_t)layout.resident_pitch;
    constants[TG_ID_STAGED_BIAS_START] = (uint32_t)layout.bias_start;
    constants[TG_ID_SUBTILE_ROWS] = (uint32_t)layout.subtile_rows;
    constants[TG_ID_SUBTILE_PITCH] = (uint32_t)layout.subtile_pitch;
    constants[TG_ID_SCRATCH_WORDS] = (uint32_t)layout.total;
}
