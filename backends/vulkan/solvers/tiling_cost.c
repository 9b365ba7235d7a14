#include "vulkan/solvers/tiling_cost.h"

#include "product/network.h"

#include <limits.h>

double tg_matrix_cycles(const tg_rates *rates, const tg_tiling *tiling)
{
    const double f16_bytes = 2;
    return tg_tile_elements(tiling) * tiling->element_bytes / (rates->matrix_fma * f16_bytes);
}

double tg_dequantisation_cycles(const tg_rates *rates, const tg_tiling *tiling, tg_operand input)
{
    enum { QUANTISING_INSTRUCTIONS = 4 };
    /* For each element, beyond the two that an integer takes. */
    static const uint8_t further_instructions[] = {
        [TG_TYPE_E4M3] = 3, [TG_TYPE_S5] = 1,   [TG_TYPE_U5] = 1,  [TG_TYPE_S6] = 1,
        [TG_TYPE_U6] = 1,   [TG_TYPE_E2M1] = 4, [TG_TYPE_IQ4] = 7, [TG_TYPE_NF4] = 18};
    const tg_type type = tiling->inputs[input].type;
    if (tg_type_bytes(type) == tiling->element_bytes) {
        return 0;
    }
    if (tg_type_bytes(type) > tiling->element_bytes) {
        return QUANTISING_INSTRUCTIONS / rates->fma;
    }
    return (tg_type_is_wide_float(type) ? 1 : 2 + further_instructions[type]) / rates->fma;
}

/* Each sum is cleared, and takes an instruction for each input's scale. */
double tg_scaling_cycles(const tg_rates *rates, const tg_tiling *tiling)
{
    const struct tg_tiling_input *a = &tiling->inputs[TG_OPERAND_A];
    const struct tg_tiling_input *b = &tiling->inputs[TG_OPERAND_B];
    const double instructions = 1.0 + a->has_block_scales + b->has_block_scales + tiling->sums_rows;
    return instructions * a->tile_lines * b->tile_lines / rates->fma;
}

double tg_staging_cycles(const tg_rates *rates, const tg_tiling *tiling, bool aligned)
{
    enum { BARRIER_CYCLES = 32 };
    const double barriers = tiling->stages > 1 ? 1 : 2;
    double cycles = barriers * BARRIER_CYCLES / tiling->tile_k;
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        const struct tg_tiling_input *x = &tiling->inputs[input];
        const double stored = (double)tg_type_bits(x->type) / CHAR_BIT;
        const double scales = x->has_block_scales ? (double)TG_WORD_BYTES / tg_span_k(tiling) : 0;
        const double loaded = scales + (aligned || x->is_weights ? stored : 2 * TG_WORD_BYTES);
        cycles += x->tile_lines * ((loaded / rates->load_bytes) +
                                   ((tiling->element_bytes + scales) / rates->shared_bytes) +
                                   tg_dequantisation_cycles(rates, tiling, input));
    }
    return cycles +
           (tiling->block_k == TG_WHOLE ? 0 : tg_scaling_cycles(rates, tiling) / tiling->block_k);
}

double tg_epilogue_cycles(const tg_rates *rates, const tg_tiling *tiling)
{
    const double bytes =
        (double)tiling->inputs[TG_OPERAND_A].tile_lines * tiling->result_lines * TG_WORD_BYTES;
    const double stored_slices = (double)tiling->slices / tiling->subgroup_slices;
    return (2 * bytes * stored_slices / rates->shared_bytes) + (bytes / rates->load_bytes);
}

void tg_add_layers_cost(const tg_query *query, const tg_tiling *tiling, uint32_t granule,
                        tg_kernel *kernel)
{
    enum { HIDDEN_INSTRUCTIONS = 16 }; /* To bias, activate, round and store a sum. */
    const tg_product *product = query->product;
    const double rows = tiling->inputs[TG_OPERAND_A].tile_lines;
    const double per_term = kernel->cycles_per_k / tiling->inputs[TG_OPERAND_B].tile_lines;
    for (uint32_t layer = 0; layer < tg_layer_count(product); layer++) {
        const tg_layer_place place = tg_place_of_layer(product, layer);
        const double columns = (double)tg_round_up((uint64_t)place.outputs, granule);
        if (layer == 0) {
            kernel->cycles_per_k = columns * per_term;
        } else {
            kernel->cycles_per_tile +=
                (columns * per_term * (double)tg_round_up((uint64_t)place.inputs, tiling->tile_k)) +
                (rows * (double)place.inputs * HIDDEN_INSTRUCTIONS / query->profile->rates.fma);
        }
    }
}
