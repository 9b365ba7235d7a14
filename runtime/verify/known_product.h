/* Inputs whose product is known exactly, in every element, at the cost of a much smaller one.
 *
 * Each row of A is one of a few random lines, picked by a hash of its number, and so is each column
 * of B. A sum is then one of the few products of two lines. The values are small integers, so that
 * they add up exactly in any order and every kernel must give the same sums. So are scales and
 * zeros, which each line has of its own; lines that share a block have the same. No shortcut
 * that the product allows changes a sum.
 *
 * In a convolution each pixel picks a line of A, and has that line's first elements as its
 * channels. A sum is then one such product for each tap. A network's weights are in
 * known_network.h. */
#ifndef TG_VERIFY_KNOWN_PRODUCT_H
#define TG_VERIFY_KNOWN_PRODUCT_H

#include "product/operands.h"
#include "verify/known_network.h"

enum {
    TG_KNOWN_LINES = 32,
    TG_LINE_CLASSES = 2, /* The lines of a block of several are all alike modulo this. */
    TG_BIAS_VALUES = 4
};

/* Of the products of two lines, over one tap of a convolution or else over all of K. */
typedef struct tg_known_sums {
    double of[TG_KNOWN_LINES][TG_KNOWN_LINES];         /* By the line of A, and then that of B. */
    double magnitudes[TG_KNOWN_LINES][TG_KNOWN_LINES]; /* The same, of the terms' sizes. */
} tg_known_sums;

struct tg_known_product {
    /* The caller's view. It has its max_m and max_batch_count, and its epilogue has the alpha and
     * beta to use. */
    tg_product product;
    /* Of K elements each, in the input's type, and packed if weights. */
    char *lines[TG_INPUT_COUNT];
    /* Which line each row of A or column of B is. They are numbered on through the matrices. */
    uint8_t *picks[TG_INPUT_COUNT];
    int32_t *group_offsets; /* group_count + 1. */
    tg_known_sums *sums;    /* For each tap. */
    /* Of each known network, for each line of A. NULL unless the product is one. */
    tg_estimate (*outputs)[TG_KNOWN_LINES][TG_MAX_LAYER_WIDTH];
};

/* Of a product that is not empty. `group_offsets` rise from 0 to M; NULL draws uneven groups. */
tg_status tg_known_product_make(const tg_product *product, const int32_t *group_offsets,
                                tg_known_product **known, tg_error *error);

/* One input of a product. */
typedef struct tg_input {
    uint64_t lines;      /* In one matrix. Those of images are pixels. */
    uint64_t matrices;   /* Batches or groups. */
    uint64_t line_bytes; /* Of K elements, with the padding of weights. */
} tg_input;

tg_input tg_input_of(const tg_product *product, tg_operand input);

/* An element of scales, zeros or offsets: that of a line, in that block along K. */
double tg_known_block_value(const tg_product *product, tg_operand operand, uint64_t line,
                            uint64_t block);

/* Elements of C and the bias, by the lines that meet there. 0 if the product has none. */
double tg_known_c_value(const tg_product *product, uint32_t a_line, uint32_t b_line);
double tg_known_bias_value(const tg_product *product, uint32_t bias_index);

/* Of a pre-activation that is read. */
double tg_known_kept_value(uint32_t a_line, uint32_t b_line);

/* In a routed product. */
uint32_t tg_known_expert(const tg_product *product, uint64_t choice);
double tg_known_expert_weight(const tg_product *product, uint64_t choice);

/* A bias goes by the lines of the first matrix of B that has it. */
static inline uint32_t tg_known_bias_index(const tg_known_product *known, uint64_t group,
                                           uint64_t column)
{
    const uint64_t first =
        known->product.has_bias_per_group ? group * (uint64_t)known->product.n : 0;
    return known->picks[TG_OPERAND_B][first + column] / TG_LINE_CLASSES % TG_BIAS_VALUES;
}

/* One for each row goes by the row. */
static inline uint32_t tg_known_row_bias_index(const tg_known_product *known, uint64_t row)
{
    return (uint32_t)(tg_scramble(row % (uint64_t)known->product.max_m) % TG_BIAS_VALUES);
}

/* The line that stands for a row of A wherever C or a pre-activation needs one. */
static inline uint32_t tg_known_line_of_row(const tg_known_product *known, uint64_t row)
{
    const tg_product *product = &known->product;
    return tg_is_convolution(product)
               ? (uint32_t)(tg_scramble(row) % TG_KNOWN_LINES)
               : known->picks[TG_OPERAND_A][row / product->a.block[TG_AXIS_M]];
}

/* The lines of B that a row meets. Rows are numbered on through the batches, and are asked about in
 * order, with `*group` starting at 0. */
const uint8_t *tg_known_lines_for_row(const tg_known_product *known, uint64_t row, uint64_t *group);

#endif
