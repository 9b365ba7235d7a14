#include "verify/known_operands.h"

#include <string.h>

tg_product tg_with_padded_inputs(tg_product product)
{
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        tg_format *format = &product.formats[input];
        const uint64_t elements = product.input_alignment * CHAR_BIT / tg_type_bits(format->type);
        format->grain = (uint32_t)TG_MAX(format->grain, elements);
    }
    return product;
}

/* Where an operand is written. */
typedef struct target {
    const tg_known_product *known;
    tg_operand operand;
    const tg_format *format;
    tg_extent extent;
    char *start;
} target;

/* `line` is numbered on through the matrices. */
static char *element_at(const target *to, uint64_t line, uint64_t element)
{
    return to->start + tg_bytes_of(to->format, (line * to->extent.width) + element);
}

static void put(const target *to, uint64_t line, uint64_t element, double value)
{
    tg_convert(TG_TYPE_F64, &value, to->format->type, element_at(to, line, element), 1, NULL);
}

static void copy_element(char *to, const char *from, size_t bytes)
{
    switch (bytes) { /* Constant sizes become single moves. */
    case 1: *to = *from; break;
    case 2: memcpy(to, from, 2); break;
    default: memcpy(to, from, 4); break;
    }
}

static void write_input(const target *to)
{
    const tg_input input = tg_input_of(&to->known->product, to->operand);
    const char *lines = to->known->lines[to->operand];
    const uint8_t *picks = to->known->picks[to->operand];
    const size_t bytes = tg_type_bytes(to->format->type);
    for (uint64_t outer = 0; outer < to->extent.matrices * to->extent.lines; outer++) {
        char *start = element_at(to, outer, 0);
        if (tg_is_k_contiguous(to->format)) {
            memcpy(start, lines + (picks[outer] * input.line_bytes), input.line_bytes);
            continue;
        }
        const char *at_k = lines + (outer % to->extent.lines * bytes);
        const uint8_t *in_matrix = picks + (outer / to->extent.lines * input.lines);
        for (uint64_t i = 0; i < input.lines; i++) {
            copy_element(start + (i * bytes), at_k + (in_matrix[i] * input.line_bytes), bytes);
        }
    }
}

static void write_blocks(const target *to)
{
    const tg_product *product = &to->known->product;
    const tg_operand owner = tg_roles[to->operand].owner;
    const uint64_t rows = to->extent.lines;
    for (uint64_t row = 0; row < rows * to->extent.matrices; row++) {
        const uint64_t first = (row / rows * tg_input_of(product, owner).lines) +
                               (row % rows * to->format->block[to->format->outer]);
        for (uint64_t block = 0; block < to->extent.length; block++) {
            put(to, row, block,
                tg_known_block_value(product, to->operand, to->known->picks[owner][first], block));
        }
    }
}

static void write_c(const target *to)
{
    const tg_known_product *known = to->known;
    uint64_t group = 0;
    for (uint64_t row = 0; row < to->extent.matrices * to->extent.lines; row++) {
        const uint8_t *b_lines = tg_known_lines_for_row(known, row, &group);
        for (uint64_t column = 0; column < to->extent.length; column++) {
            put(to, row, column,
                tg_known_c_value(&known->product, known->picks[TG_OPERAND_A][row],
                                 b_lines[column]));
        }
    }
}

static void write_bias(const target *to)
{
    for (uint64_t column = 0; column < to->extent.length; column++) {
        put(to, 0, column,
            tg_known_bias_value(&to->known->product, tg_known_bias_index(to->known, column)));
    }
}

static void write_group_offsets(const target *to)
{
    memcpy(to->start, to->known->group_offsets, to->extent.length * sizeof(int32_t));
}

/* What a product writes is left as poison. */
static void (*const writers[])(const target *to) = {
    [TG_OPERAND_A] = write_input,
    [TG_OPERAND_B] = write_input,
    [TG_OPERAND_C] = write_c,
    [TG_OPERAND_BIAS] = write_bias,
    [TG_OPERAND_A_SCALES] = write_blocks,
    [TG_OPERAND_B_SCALES] = write_blocks,
    [TG_OPERAND_B_ZEROS] = write_blocks,
    [TG_OPERAND_GROUP_OFFSETS] = write_group_offsets,
};
static_assert(TG_COUNT_OF(writers) == TG_OPERAND_COUNT, "a new operand needs known values");

void tg_known_product_write(const tg_known_product *known, tg_operand operand, void *to)
{
    const bool is_sound = known != NULL && to != NULL && operand < TG_OPERAND_COUNT;
    const uint64_t size = is_sound ? tg_known_shape(&known->product, operand).size : 0;
    if (size == 0) {
        return;
    }
    const tg_product *product = &known->product;
    memset(to, TG_POISON, size);
    if (!tg_roles[operand].is_written) {
        writers[operand](&(target){
            known, operand, &product->formats[operand],
            tg_extent_of(product, operand, product->max_m, product->max_batch_count), to});
    }
}

void tg_known_product_dispatch(const tg_known_product *known, tg_dispatch *dispatch)
{
    if (known != NULL && dispatch != NULL) {
        dispatch->m = known->product.max_m;
        dispatch->batch_count = known->product.max_batch_count;
        dispatch->alpha = known->product.epilogue.alpha;
        dispatch->beta = known->product.epilogue.beta;
    }
}
