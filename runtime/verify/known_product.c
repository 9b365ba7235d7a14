#include "verify/known_product.h"

#include "base/code_tables.h"
#include "base/error.h"
#include "product/convolution.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = TG_LEAST_BLOCK_SIDE, /* Elements of K that are drawn at a time; no block is shorter. */
    LARGEST_VALUE = 127,         /* Most input types hold the integers up to this, */
    LARGEST_NARROW_VALUE = 7,    /* and fp8 up to this, 128 squares of which fit an fp8 sum. */
    LARGEST_VALUE_FOR_F16 = 15,  /* Sums of these seldom need an alpha to fit an f16 D. */
    LARGEST_NETWORK_INPUT = 3,   /* Activations still bend here. */
    THIRD_LEAST_IQ4 = 13,
    LARGEST_SCALE = 3,
    LARGEST_GROUP_SHARE = 16,
    EXACT_F32_LOG2 = 24,
    EXACT_F16_LOG2 = 11,
    EXACT_FP8_SUM_LOG2 = 14, /* In tensor cores that keep 13 bits of fraction. */
    /* With an epilogue, no sum is larger than 2 to this power. That leaves room in an f32 to add C
     * and the bias exactly. */
    SUM_LOG2 = 21,
    TOP_BIT_TERMS = 1 << 16 /* At most what two terms gain from the top bit of a u8. */
};

tg_input tg_input_of(const tg_product *product, tg_operand input)
{
    const tg_type type = product->formats[input].type;
    const tg_extent extent = tg_extent_of(product, input, product->max_m, product->max_batch_count);
    const uint64_t lines_of_a = tg_is_k_contiguous(&product->a) ? extent.lines : extent.length;
    return (tg_input){
        .lines = input == TG_OPERAND_A ? lines_of_a : (uint64_t)product->n,
        .matrices = extent.matrices,
        .line_bytes = tg_are_weights(product->a.type, type)
                          ? tg_weights_size(type, product->k, 1)
                          : (uint64_t)product->k * tg_type_bytes(type),
    };
}

static bool has_epilogue(const tg_product *product)
{
    return !tg_epilogue_needs_only(&product->epilogue, TG_STEP_TO_FLOAT | TG_STEP_ALPHA);
}

/* ---- Values -------------------------------------------------------------------------------- */

static bool sums_in_f16(const tg_product *product)
{
    return product->shortcuts & TG_ALLOW_F16_SUMS;
}

/* The products of stored values that add up exactly, once zeros and scales have enlarged them. */
static uint64_t sum_budget(const tg_product *product)
{
    if (product->shortcuts & TG_ALLOW_UNPROMOTED_FP8) {
        return (1U << EXACT_FP8_SUM_LOG2) - 1; /* That leaves room for any scales and epilogue. */
    }
    const uint32_t f32_log2 = has_epilogue(product) ? SUM_LOG2 : EXACT_F32_LOG2;
    uint64_t budget = 1U << (sums_in_f16(product) ? EXACT_F16_LOG2 : f32_log2);
    budget /= tg_is_present(&product->a_scales) ? LARGEST_SCALE : 1;
    budget /= tg_is_present(&product->b_scales) ? LARGEST_SCALE : 1;
    budget /= tg_is_present(&product->a_zeros) ? 2 : 1;
    budget /= tg_is_present(&product->b_zeros) || tg_is_present(&product->b_offsets) ? 2 : 1;
    return budget - (sums_in_f16(product) ? 1 : TG_MIN(TOP_BIT_TERMS, budget / 2));
}

/* What the elements and zeros of an input may be. */
typedef struct value_range {
    uint64_t radius;
    bool is_signed;
} value_range;

static value_range range_of(const tg_product *product, tg_type type)
{
    uint64_t largest = product->d.type == TG_TYPE_F16 ? LARGEST_VALUE_FOR_F16 : LARGEST_VALUE;
    const tg_type_traits *traits = tg_traits_of(type);
    if (tg_is_network(product)) {
        largest = LARGEST_NETWORK_INPUT;
    } else if (tg_type_is_fp8(type)) {
        largest = LARGEST_NARROW_VALUE;
    } else if (tg_type_is_integer(type)) {
        largest = TG_MIN(largest, (1U << (traits->bits - 1)) - 1);
    }
    const uint64_t exact = (uint64_t)sqrt((double)sum_budget(product) / (double)product->k);
    const bool is_signed = traits->is_signed || traits->table != NULL;
    /* Elements that were all alike would show nothing. */
    const uint64_t least_of_integers = is_signed ? 1 : 2;
    const uint64_t least = type == TG_TYPE_IQ4 ? THIRD_LEAST_IQ4 : least_of_integers;
    return (value_range){TG_MAX(least, TG_MIN(exact, largest)), is_signed};
}

/* Where even the narrowest ranges would add up to too much, A keeps one element in so many. */
static uint64_t step_of_a(const tg_product *product)
{
    const uint64_t largest_term =
        range_of(product, product->a.type).radius * range_of(product, product->b.type).radius;
    return tg_divide_up((uint64_t)product->k, sum_budget(product) / largest_term);
}

/* Never 0, so that every term counts. */
static double value_from(value_range range, uint64_t bits)
{
    const double size = (double)(1 + ((bits >> 1) % range.radius));
    return (bits & 1) && range.is_signed ? -size : size;
}

/* The first code, from a random one on, that stands for a whole number in the range other than 0.
 */
static uint8_t code_from(tg_type type, value_range range, uint64_t bits)
{
    for (;; bits++) {
        const uint8_t code = (uint8_t)(bits % TG_TABLE_VALUES);
        const float value = tg_code_value(type, code);
        if (value != 0 && value == truncf(value) && fabsf(value) <= (float)range.radius) {
            return code;
        }
    }
}

static uint64_t bits_at(tg_operand input, uint64_t line, uint64_t at)
{
    return tg_scramble(1 + input + (TG_INPUT_COUNT * ((at * TG_KNOWN_LINES) + line)));
}

/* Lines of an input that share each scale, or TG_WHOLE. */
static uint32_t block_lines(const tg_product *product, tg_operand input)
{
    const tg_format *blocks = tg_blocks_of(product, input);
    const tg_axis axis = tg_line_axis(input);
    return tg_is_present(blocks) ? blocks->block[axis] / product->formats[input].block[axis] : 1;
}

double tg_known_block_value(const tg_product *product, tg_operand operand, uint64_t line,
                            uint64_t block)
{
    const bool is_scale = operand == TG_OPERAND_A_SCALES || operand == TG_OPERAND_B_SCALES;
    const tg_type type = product->formats[operand].type;
    if (type == TG_TYPE_NONE) {
        return is_scale ? 1 : 0;
    }
    const tg_operand input = tg_roles[operand].owner;
    const uint64_t kin = block_lines(product, input) != 1 ? line % TG_LINE_CLASSES : line;
    const uint64_t bits = tg_scramble(bits_at(input, kin, block) + !is_scale);
    if (type == TG_TYPE_E8M0 || type == TG_TYPE_UE4M3) {
        return (double)(1 + (bits % 2));
    }
    const value_range range = range_of(product, product->formats[input].type);
    if (operand == TG_OPERAND_B_OFFSETS) {
        return value_from((value_range){TG_MIN(range.radius, LARGEST_NARROW_VALUE), true}, bits);
    }
    if (!is_scale) {
        return value_from(range, bits);
    }
    /* A bf16 holds any weight, but not three times that. */
    static const double powers_of_two[LARGEST_SCALE] = {1, 2, -2};
    return product->shortcuts & TG_ALLOW_PRESCALED_WEIGHTS ? powers_of_two[bits % LARGEST_SCALE]
                                                           : (double)(1 + (bits % LARGEST_SCALE));
}

/* These are about as large as the sums times alpha. */
static double addend(tg_type type, uint64_t seed)
{
    static const double unit = 1.0 / 32;
    const double units = (double)(tg_scramble(seed) % ((2 * LARGEST_VALUE) + 1)) - LARGEST_VALUE;
    if (type == TG_TYPE_NONE) {
        return 0;
    }
    return type == TG_TYPE_S32 ? units : units * unit;
}

double tg_known_c_value(const tg_product *product, uint32_t a_line, uint32_t b_line)
{
    return addend(product->c.type, 1 + TG_BIAS_VALUES + (a_line * TG_KNOWN_LINES) + b_line);
}

double tg_known_bias_value(const tg_product *product, uint32_t bias_index)
{
    return addend(product->bias.type, 1 + bias_index);
}

double tg_known_kept_value(uint32_t a_line, uint32_t b_line)
{
    return addend(TG_TYPE_F32, ~(uint64_t)((a_line * TG_KNOWN_LINES) + b_line));
}

uint32_t tg_known_expert(const tg_product *product, uint64_t choice)
{
    return (uint32_t)(tg_scramble(choice + 1) % (uint64_t)product->group_count);
}

/* A token's add up to at most 1, so that their sum fits D as its rows would. */
double tg_known_expert_weight(const tg_product *product, uint64_t choice)
{
    static const double weights[] = {1, 0.5, -0.75};
    return ldexp(weights[tg_scramble(~choice) % TG_COUNT_OF(weights)],
                 -1 - ilogb(product->routing.choices));
}

/* ---- Lines --------------------------------------------------------------------------------- */

/* Stores `count` elements of a line from `first` on, and gives the values that they stand for.
 * Codes of weights take a byte each, until they are packed. */
static void draw_chunk(tg_known_product *known, tg_operand input, uint32_t line, uint64_t first,
                       size_t count, double values[CHUNK])
{
    const tg_product *product = &known->product;
    const tg_type type = product->formats[input].type;
    const value_range range = range_of(product, type);
    const uint64_t step = input == TG_OPERAND_A ? step_of_a(product) : 1;
    for (size_t i = 0; i < count; i++) {
        const bool is_kept = (first + i + line) % step == 0;
        values[i] = is_kept ? value_from(range, bits_at(input, line, first + i)) : 0;
    }
    /* One element has its top bit set, so that taking the type for a signed one shows. An f16
     * sum has no room for it. */
    if (!range.is_signed && first == 0 && input < count && !sums_in_f16(product)) {
        values[input] += 1 << (tg_type_bits(type) - 1);
    }
    const bool are_codes = tg_are_weights(product->a.type, type);
    const tg_type byte_type = range.is_signed ? TG_TYPE_S8 : TG_TYPE_U8;
    const tg_type stored = are_codes ? byte_type : type;
    char *to =
        known->lines[input] + (((line * (uint64_t)product->k) + first) * tg_type_bytes(stored));
    if (tg_type_has_table(type)) {
        for (size_t i = 0; i < count; i++) {
            const uint8_t code = code_from(type, range, bits_at(input, line, first + i));
            to[i] = (char)code;
            values[i] = tg_code_value(type, code);
        }
    } else {
        tg_convert(TG_TYPE_F64, values, stored, to, count, NULL);
    }
    const bool is_a = input == TG_OPERAND_A;
    const uint64_t block = tg_element_at(tg_scales_of(product, input), TG_AXIS_K, (uint32_t)first);
    const double scale = tg_known_block_value(
        product, is_a ? TG_OPERAND_A_SCALES : TG_OPERAND_B_SCALES, line, block);
    const double zero =
        tg_known_block_value(product, is_a ? TG_OPERAND_A_ZEROS : TG_OPERAND_B_ZEROS, line, block);
    const double offset =
        is_a ? 0 : tg_known_block_value(product, TG_OPERAND_B_OFFSETS, line, block);
    for (size_t i = 0; i < count; i++) {
        values[i] = ((values[i] - zero) * scale) + offset;
    }
}

/* Returns false when out of memory. */
static bool pack_weights(tg_known_product *known, uint32_t line_count)
{
    const tg_product *product = &known->product;
    char *codes = known->lines[TG_OPERAND_B];
    char *packed = malloc(tg_weights_size(product->b.type, product->k, line_count));
    if (packed != NULL) {
        tg_weights_pack(product->b.type, product->k, line_count, TG_COLUMN_MAJOR, codes, packed,
                        NULL);
    }
    free(codes);
    known->lines[TG_OPERAND_B] = packed;
    return packed != NULL;
}

static uint32_t taps_of(const tg_product *product)
{
    return tg_is_convolution(product) ? tg_taps_of(&product->convolution) : 1;
}

/* Draws the lines over one tap, and sums the product of each pair. */
static void draw_tap(tg_known_product *known, const uint32_t line_counts[TG_INPUT_COUNT],
                     uint32_t tap)
{
    const uint64_t depth = (uint64_t)known->product.k / taps_of(&known->product);
    const uint64_t starts[TG_INPUT_COUNT] = {0, tap * depth};
    tg_known_sums *sums = &known->sums[tap];
    double values[TG_INPUT_COUNT][TG_KNOWN_LINES][CHUNK] = {0};
    for (uint64_t first = 0; first < depth; first += CHUNK) {
        const size_t count = TG_MIN(depth - first, CHUNK);
        for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
            for (uint32_t line = 0; line < line_counts[input]; line++) {
                draw_chunk(known, input, line, starts[input] + first, count, values[input][line]);
            }
        }
        for (uint32_t row = 0; row < line_counts[TG_OPERAND_A]; row++) {
            for (size_t i = 0; i < count; i++) {
                for (uint32_t column = 0; column < line_counts[TG_OPERAND_B]; column++) {
                    const double term =
                        values[TG_OPERAND_A][row][i] * values[TG_OPERAND_B][column][i];
                    sums->of[row][column] += term;
                    sums->magnitudes[row][column] += fabs(term);
                }
            }
        }
    }
}

/* `lines` are those of one matrix, and `height` those of a block. */
static uint8_t pick_line(tg_operand input, uint64_t lines, uint32_t height, uint64_t number)
{
    const uint64_t line =
        number < TG_KNOWN_LINES ? number : tg_scramble((2 * number) + input) % TG_KNOWN_LINES;
    if (height == 1) {
        return (uint8_t)line;
    }
    const uint64_t in_matrix = number % lines;
    const uint64_t first = number - (height == TG_WHOLE ? in_matrix : in_matrix % height);
    return (uint8_t)((line / TG_LINE_CLASSES * TG_LINE_CLASSES) +
                     (tg_scramble(first + 1) % TG_LINE_CLASSES));
}

const uint8_t *tg_known_lines_for_row(const tg_known_product *known, uint64_t row, uint64_t *group)
{
    const tg_product *product = &known->product;
    if (product->routing.choices > 0) {
        *group = tg_known_expert(product, row);
    }
    while (tg_is_present(&product->group_offsets) &&
           (uint64_t)known->group_offsets[*group + 1] <= row) {
        (*group)++;
    }
    const uint64_t matrix = *group + (row / (uint64_t)product->max_m); /* One of the two is 0. */
    return known->picks[TG_OPERAND_B] + (matrix * (uint64_t)product->n);
}

/* ---- The whole ----------------------------------------------------------------------------- */

static void draw_groups(const tg_product *product, int32_t *offsets)
{
    const size_t count = (size_t)product->group_count;
    for (size_t group = 1; group <= count; group++) {
        const int32_t share = 1 + (int32_t)(tg_scramble(group) % LARGEST_GROUP_SHARE);
        offsets[group] = offsets[group - 1] + share;
    }
    const int64_t total = offsets[count];
    for (size_t group = 1; group <= count; group++) {
        offsets[group] = (int32_t)(offsets[group] * product->max_m / total);
    }
}

/* A power of two. It is 1 where it can be, because kernels have code of their own for that. */
static float alpha_of(const tg_known_product *known)
{
    /* It puts the largest sum between 2 to such a power and twice that. */
    enum { CURVED_LOG2 = 2 /* Where the activations bend. */, F16_LOG2 = 14 };
    const tg_product *product = &known->product;
    if (tg_is_network(product)) {
        return 1;
    }
    double largest = 0;
    for (uint32_t tap = 0; tap < taps_of(product); tap++) {
        double of_tap = 1;
        for (size_t row = 0; row < TG_KNOWN_LINES; row++) {
            for (size_t column = 0; column < TG_KNOWN_LINES; column++) {
                of_tap = fmax(of_tap, fabs(known->sums[tap].of[row][column]));
            }
        }
        largest += of_tap;
    }
    if (product->d.type != TG_TYPE_S32 && has_epilogue(product)) {
        return ldexpf(1, CURVED_LOG2 - ilogb(largest));
    }
    return product->d.type == TG_TYPE_F16 ? fminf(1, ldexpf(1, F16_LOG2 - ilogb(largest))) : 1;
}

/* Returns false when out of memory. */
static bool run_networks(tg_known_product *known, uint32_t line_count)
{
    const uint64_t line_bytes = tg_input_of(&known->product, TG_OPERAND_A).line_bytes;
    known->outputs = calloc(TG_KNOWN_NETWORKS, sizeof *known->outputs);
    const uint32_t networks = known->product.group_count > 1 ? TG_KNOWN_NETWORKS : 1;
    for (uint32_t i = 0; known->outputs != NULL && i < networks * line_count; i++) {
        tg_known_network_run(&known->product, i / line_count,
                             known->lines[TG_OPERAND_A] + (i % line_count * line_bytes),
                             known->outputs[i / line_count][i % line_count]);
    }
    return known->outputs != NULL;
}

/* Returns false when out of memory. */
static bool draw(tg_known_product *known, const int32_t *group_offsets)
{
    tg_product *product = &known->product;
    uint32_t line_counts[TG_INPUT_COUNT];
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        const tg_input extent = tg_input_of(product, input);
        const uint64_t count = extent.matrices * extent.lines;
        /* No more than the input has, since K may then be very long. */
        line_counts[input] = (uint32_t)TG_MIN(tg_round_up(count, TG_LINE_CLASSES), TG_KNOWN_LINES);
        known->lines[input] =
            calloc(line_counts[input], TG_MAX(extent.line_bytes, (uint64_t)product->k));
        known->picks[input] = malloc(count);
        if (known->lines[input] == NULL || known->picks[input] == NULL) {
            return false;
        }
        for (uint64_t number = 0; number < count; number++) {
            known->picks[input][number] =
                pick_line(input, extent.lines, block_lines(product, input), number);
        }
    }
    known->sums = calloc(taps_of(product), sizeof *known->sums);
    if (known->sums == NULL) {
        return false;
    }
    for (uint32_t tap = 0; tap < taps_of(product); tap++) {
        draw_tap(known, line_counts, tap);
    }
    if (tg_has_weights(product) && !pack_weights(known, line_counts[TG_OPERAND_B])) {
        return false;
    }
    if (tg_is_network(product) && !run_networks(known, line_counts[TG_OPERAND_A])) {
        return false;
    }
    const float beta = product->d.type == TG_TYPE_S32 ? 1 : -0.5F;
    product->epilogue =
        tg_epilogue_with(product->epilogue, alpha_of(known), tg_is_present(&product->c) ? beta : 0);

    const size_t offset_count = (size_t)product->group_count + 1;
    known->group_offsets = calloc(offset_count, sizeof(int32_t));
    if (known->group_offsets != NULL && group_offsets != NULL) {
        memcpy(known->group_offsets, group_offsets, offset_count * sizeof(int32_t));
    } else if (known->group_offsets != NULL) {
        draw_groups(product, known->group_offsets);
    }
    return known->group_offsets != NULL;
}

tg_status tg_known_product_make(const tg_product *product, const int32_t *group_offsets,
                                tg_known_product **known, tg_error *error)
{
    *known = calloc(1, sizeof **known);
    if (*known != NULL) {
        (*known)->product = *product;
        if (draw(*known, group_offsets)) {
            return TG_OK;
        }
    }
    tg_known_product_destroy(*known);
    *known = NULL;
    return TG_FAIL_MEMORY(error, "the product that kernels are checked against");
}

void tg_known_product_destroy(tg_known_product *known)
{
    if (known != NULL) {
        for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
            free(known->lines[input]);
            free(known->picks[input]);
        }
        free(known->group_offsets);
        free(known->sums);
        free(known->outputs);
        free(known);
    }
}
