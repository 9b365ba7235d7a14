#include "verify/known_operands.h"

#include "product/routing.h"

#include <float.h>
#include <math.h>
#include <string.h>

tg_product tg_with_padded_inputs(tg_product product)
{
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        tg_format *format = &product.formats[input];
        const uint64_t elements =
            product.input_alignment * CHAR_BIT / tg_strided_bits(format->type);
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
            memcpy(start, lines + (picks[outer] * input.line_bytes),
                   tg_pixel_length(to->format) ? to->extent.length * bytes : input.line_bytes);
            continue;
        }
        const char *at_k = lines + (outer % to->extent.lines * bytes);
        const uint8_t *in_matrix = picks + (outer / to->extent.lines * input.lines);
        for (uint64_t i = 0; i < input.lines; i++) {
            copy_element(start + (i * bytes), at_k + (in_matrix[i] * input.line_bytes), bytes);
        }
    }
}

/* The f16 of each record differs from its neighbours'. */
static void put_in_two_levels(const target *to, uint64_t line, uint64_t block, double value)
{
    const uint64_t blocks = TG_SUPERBLOCK / to->format->block[TG_AXIS_K];
    const double factor = (line + (block / blocks)) % 2 == 0 ? 0.5 : -0.25;
    char *record = element_at(to, line, block / blocks * (sizeof(uint16_t) + blocks));
    tg_convert(TG_TYPE_F64, &factor, TG_TYPE_F16, record, 1, NULL);
    record[sizeof(uint16_t) + (block % blocks)] = (char)(int8_t)(value / factor);
}

static void put_for_block(const target *to, uint64_t line, uint64_t block, double value)
{
    if (to->format->type == TG_TYPE_S8_F16) {
        put_in_two_levels(to, line, block, value);
    } else if (to->format->type == TG_TYPE_E8M0) {
        *element_at(to, line, block) = (char)(ilogb(value) + FLT_MAX_EXP - 1);
    } else if (to->format->type == TG_TYPE_UE4M3) { /* The sign is there to be ignored. */
        tg_convert(TG_TYPE_F64, &(double){line % 2 ? -value : value}, TG_TYPE_E4M3,
                   element_at(to, line, block), 1, NULL);
    } else {
        put(to, line, block, value);
    }
}

static void write_blocks(const target *to)
{
    const tg_product *product = &to->known->product;
    const tg_operand owner = tg_roles[to->operand].owner;
    const uint64_t rows = to->extent.lines;
    const tg_axis axis = to->format->outer;
    for (uint64_t row = 0; row < rows * to->extent.matrices; row++) {
        const uint64_t first =
            (row / rows * tg_input_of(product, owner).lines) +
            (row % rows * to->format->block[axis] / product->formats[owner].block[axis]);
        for (uint64_t block = 0; block < to->extent.length; block++) {
            put_for_block(
                to, row, block,
                tg_known_block_value(product, to->operand, to->known->picks[owner][first], block));
        }
    }
}

/* C, or a pre-activation. */
static void write_like_d(const target *to)
{
    const tg_known_product *known = to->known;
    const tg_product *product = &known->product;
    const uint64_t m = (uint64_t)product->max_m;
    const uint64_t n = (uint64_t)product->n;
    uint64_t group = 0;
    for (uint64_t row = 0; row < to->extent.matrices * m; row++) {
        const uint32_t a_line = tg_known_line_of_row(known, row);
        const uint8_t *b_lines = tg_known_lines_for_row(known, row, &group);
        for (uint64_t column = 0; column < n; column++) {
            const double value = to->operand == TG_OPERAND_C
                                     ? tg_known_c_value(product, a_line, b_lines[column])
                                     : tg_known_kept_value(a_line, b_lines[column]);
            if (to->format->inner == TG_AXIS_N) {
                put(to, row, column, value);
            } else {
                put(to, (row / m * n) + column, row % m, value);
            }
        }
    }
}

static void write_bias(const target *to)
{
    const tg_known_product *known = to->known;
    for (uint64_t group = 0; group < to->extent.matrices; group++) {
        for (uint64_t at = 0; at < to->extent.length; at++) {
            const uint32_t index = to->format->inner == TG_AXIS_M
                                       ? tg_known_row_bias_index(known, at)
                                       : tg_known_bias_index(known, group, at);
            put(to, group, at, tg_known_bias_value(&known->product, index));
        }
    }
}

/* Its weights, or its biases. */
static void write_layers(const target *to)
{
    const tg_product *product = &to->known->product;
    for (uint64_t group = 0; group < to->extent.matrices; group++) {
        for (uint32_t layer = 0; layer < tg_layer_count(product); layer++) {
            const tg_known_layer known = tg_known_layer_of(product, group, layer);
            const tg_layer_place *place = &known.place;
            for (int64_t output = 0; output < place->outputs; output++) {
                const int64_t first = place->weights + (output * place->leading_dimension);
                for (int64_t input = 0; to->operand == TG_OPERAND_B && input < place->inputs;
                     input++) {
                    put(to, group, (uint64_t)(first + input),
                        tg_known_weight(&known, input, output));
                }
                if (to->operand == TG_OPERAND_BIAS) {
                    put(to, group, (uint64_t)(place->bias + output),
                        tg_known_layer_bias(&known, output));
                }
            }
        }
    }
}

static void write_choices(const target *to)
{
    const tg_product *product = &to->known->product;
    for (uint64_t choice = 0; choice < to->extent.lines; choice++) {
        put(to, choice, 0,
            to->operand == TG_OPERAND_EXPERT_IDS ? tg_known_expert(product, choice)
                                                 : tg_known_expert_weight(product, choice));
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
    [TG_OPERAND_C] = write_like_d,
    [TG_OPERAND_BIAS] = write_bias,
    [TG_OPERAND_A_SCALES] = write_blocks,
    [TG_OPERAND_B_SCALES] = write_blocks,
    [TG_OPERAND_B_ZEROS] = write_blocks,
    [TG_OPERAND_GROUP_OFFSETS] = write_group_offsets,
    [TG_OPERAND_A_ZEROS] = write_blocks,
    [TG_OPERAND_B_OFFSETS] = write_blocks,
    [TG_OPERAND_EXPERT_IDS] = write_choices,
    [TG_OPERAND_EXPERT_WEIGHTS] = write_choices,
    [TG_OPERAND_PRE_ACTIVATION] = write_like_d,
    [TG_OPERAND_BIAS_GRADIENT] = NULL,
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
    const bool has_layers =
        tg_is_network(product) && (operand == TG_OPERAND_B || operand == TG_OPERAND_BIAS);
    if (!tg_is_written(product, operand)) {
        (has_layers ? write_layers : writers[operand])(&(target){
            known, operand, &product->formats[operand],
            tg_extent_of(product, operand, product->max_m, product->max_batch_count), to});
    }
}

void tg_known_product_dispatch(const tg_known_product *known, tg_dispatch *dispatch)
{
    if (known != NULL && dispatch != NULL) {
        dispatch->m = known->product.max_m / tg_rows_of(&known->product, 1);
        if (known->product.variable_axes != 0 &&
            dispatch->struct_size >= offsetof(tg_dispatch, outer)) {
            dispatch->n = known->product.n;
            dispatch->k = known->product.k;
        }
        dispatch->batch_count = known->product.max_batch_count;
        dispatch->alpha = known->product.epilogue.alpha;
        dispatch->beta = known->product.epilogue.beta;
    }
}
