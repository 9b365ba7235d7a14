#include "vulkan/solvers/arguments.h"

#include "product/convolution.h"
#include "product/operands.h"
#include "product/slices.h"
#include "shaders/interface.h"

#include <string.h>

static_assert(TG_ID_COUNT == TG_ID_OPERANDS + (2 * TG_OPERAND_COUNT), "two for each operand");

enum {
    WIDE_WORDS = 2,  /* Of an address or a batch stride. */
    IMAGE_WORDS = 4, /* As shaders/images.glsl reads them. */
    HALF_WORD_BITS = 16
};

/* Such a matrix has a leading dimension after its address, and a batch stride in bytes. Any other
 * operand is packed, and its stride is a count of its lines. */
static bool is_strided(tg_operand operand)
{
    return tg_takes_strides(operand) || operand == TG_OPERAND_WORKSPACE ||
           operand == TG_OPERAND_BIAS_GRADIENT;
}

static bool pass_has(const tg_product *product, tg_pass pass, tg_operand operand)
{
    if (pass == TG_PASS_SUM_COLUMNS) {
        return operand == TG_OPERAND_WORKSPACE || operand == TG_OPERAND_BIAS_GRADIENT;
    }
    switch (tg_roles[operand].phase) {
    case TG_PHASE_SUM_COLUMNS:
    case TG_PHASE_ROUTE: return false;
    case TG_PHASE_LOCATE:
    case TG_PHASE_MAIN_LOOP: return pass != TG_PASS_REDUCE;
    case TG_PHASE_SPLIT: return pass == TG_PASS_REDUCE || tg_sums_columns(product);
    case TG_PHASE_EPILOGUE: return pass != TG_PASS_PARTS || operand == TG_OPERAND_D;
    }
    return false;
}

static bool holds_parts(tg_pass pass, tg_operand operand)
{
    return operand == (pass == TG_PASS_PARTS ? TG_OPERAND_D : TG_OPERAND_WORKSPACE);
}

static bool has_images(const tg_product *product, const tg_argument_layout *layout)
{
    return tg_is_convolution(product) && (layout->operands >> TG_OPERAND_A & 1U);
}

static uint32_t place_of(const uint32_t pair[TG_IMAGE_AXES])
{
    return pair[TG_Y] << HALF_WORD_BITS | pair[TG_X];
}

static uint32_t size_of(const uint32_t *constants)
{
    return (uint32_t)(offsetof(tg_vulkan_arguments, operands) +
                      (constants[TG_ID_OPERAND_WORDS] * sizeof(uint32_t)));
}

static void place_operands(const tg_product *product, const tg_argument_layout *layout,
                           uint32_t *constants)
{
    uint32_t words = 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (!(layout->operands >> operand & 1U)) {
            continue;
        }
        const bool has_stride = (layout->has_batch_strides && tg_is_per_batch(product, operand)) ||
                                tg_is_per_group(product, operand) ||
                                holds_parts(layout->pass, operand);
        const uint32_t stride_words = is_strided(operand) ? WIDE_WORDS : 1;
        constants[TG_ID_ADDRESS_AT(operand)] = words;
        words += is_strided(operand) ? WIDE_WORDS + 1 : WIDE_WORDS;
        constants[TG_ID_STRIDE_AT(operand)] = has_stride ? words : 0;
        words += has_stride ? stride_words : 0;
    }
    if (has_images(product, layout)) {
        constants[TG_ID_IMAGE_AT] = words;
        words += IMAGE_WORDS;
    }
    constants[TG_ID_OPERAND_WORDS] = words;
}

uint32_t tg_argument_room(const tg_profile *profile)
{
    return TG_MIN(TG_MAX(profile->push_constant_bytes, TG_LEAST_PUSH_CONSTANT_BYTES),
                  (uint32_t)sizeof(tg_vulkan_arguments));
}

bool tg_arguments_fit(const tg_profile *profile, const uint32_t *constants)
{
    return size_of(constants) <= tg_argument_room(profile);
}

/* Strides are kept even for a single batch, so that it shares its pipelines with several. */
tg_argument_layout tg_lay_out_arguments(const tg_profile *profile, const tg_product *product,
                                        tg_pass pass, uint32_t *constants)
{
    tg_argument_layout layout = {pass, 0, .has_batch_strides = product->group_count == 0};
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (tg_is_present(&product->formats[operand]) && pass_has(product, pass, operand)) {
            layout.operands |= 1U << operand;
        }
    }
    place_operands(product, &layout, constants);
    if (!tg_arguments_fit(profile, constants)) {
        layout.has_batch_strides = false;
        place_operands(product, &layout, constants);
    }
    return layout;
}

uint32_t tg_pack_operands(const tg_argument_layout *layout, const uint32_t *constants,
                          const tg_launch *launch, uint32_t split_k, tg_vulkan_arguments *call)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (!(layout->operands >> operand & 1U)) {
            continue;
        }
        const tg_placement place = holds_parts(layout->pass, operand)
                                       ? tg_partial_sums(launch, split_k)
                                       : launch->placements[operand];
        uint32_t *words = &call->operands[constants[TG_ID_ADDRESS_AT(operand)]];
        const uint32_t stride_at = constants[TG_ID_STRIDE_AT(operand)];
        memcpy(words, &place.address, sizeof place.address);
        if (is_strided(operand)) {
            words[WIDE_WORDS] = place.leading_dimension;
        }
        if (stride_at != 0 && is_strided(operand)) {
            memcpy(&call->operands[stride_at], &place.batch_stride, sizeof place.batch_stride);
        } else if (stride_at != 0 && operand == TG_OPERAND_BIAS) {
            call->operands[stride_at] = place.leading_dimension;
        } else if (stride_at != 0) {
            const uint64_t line_bytes =
                tg_bytes_of(&launch->product->formats[operand], place.leading_dimension);
            call->operands[stride_at] = (uint32_t)(place.batch_stride / TG_MAX(line_bytes, 1));
        }
    }
    if (has_images(launch->product, layout)) {
        const tg_convolution *its = &launch->product->convolution;
        const uint32_t words[IMAGE_WORDS] = {place_of(its->image), place_of(its->padding),
                                             place_of(its->dilation), launch->first_row};
        memcpy(&call->operands[constants[TG_ID_IMAGE_AT]], words, sizeof words);
    }
    return size_of(constants);
}
