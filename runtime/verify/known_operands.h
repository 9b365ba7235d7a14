/* A known product's operands as they lie in memory: packed, but for lines that are padded to their
 * formats' grains. tg_known_product_write, in the public header, writes them. */
#ifndef TG_VERIFY_KNOWN_OPERANDS_H
#define TG_VERIFY_KNOWN_OPERANDS_H

#include "verify/known_product.h"

enum {
    TG_KNOWN_ALIGNMENT = 256, /* Bytes, for operands that share a buffer. */
    TG_POISON = 0xFF          /* NaN in every floating-point type. */
};

/* The product with its inputs' lines padded as far as its input_alignment promises. */
tg_product tg_with_padded_inputs(tg_product product);

static inline tg_operand_shape tg_known_shape(const tg_product *product, tg_operand operand)
{
    return tg_shape_of(product, operand, product->max_m, product->max_batch_count);
}

#endif
