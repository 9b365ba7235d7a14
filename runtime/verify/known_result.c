#include "verify/known_result.h"

#include "product/convolution.h"
#include "verify/known_operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct judge {
    const tg_known_product *known;
    bool may_drift;
    uint64_t group; /* As tg_known_lines_for_row wants it. */
    /* Bits that have been found right for each kind of element, which spares nearly all the rest
     * their arithmetic. */
    uint32_t accepted[TG_KNOWN_LINES][TG_KNOWN_LINES][TG_BIAS_VALUES];
    uint8_t have_been_seen[TG_KNOWN_LINES][TG_KNOWN_LINES]; /* A bit for each bias. */
} judge;

/* A row of the product, which in a routed one is a choice. */
typedef struct row_lines {
    uint32_t a;
    const uint8_t *b;
    uint64_t group, number;
    /* For each line of B. */
    const double *sums, *magnitudes;
    double of_taps[2][TG_KNOWN_LINES]; /* Where those two point in a convolution. */
} row_lines;

static void add_taps(const tg_known_product *known, row_lines *row)
{
    const tg_convolution *its = &known->product.convolution;
    const int64_t width = tg_convolution_output(its, TG_X);
    const uint64_t image = row->number / tg_output_pixels(its);
    const int64_t place = (int64_t)(row->number % tg_output_pixels(its));
    memset(row->of_taps, 0, sizeof row->of_taps);
    for (uint32_t tap = 0; tap < tg_taps_of(its); tap++) {
        const int64_t y = (place / width * its->stride[TG_Y]) - its->padding[TG_Y] +
                          ((int64_t)(tap / its->window[TG_X]) * its->dilation[TG_Y]);
        const int64_t x = (place % width * its->stride[TG_X]) - its->padding[TG_X] +
                          ((int64_t)(tap % its->window[TG_X]) * its->dilation[TG_X]);
        if (y >= 0 && y < its->image[TG_Y] && x >= 0 && x < its->image[TG_X]) {
            const uint64_t pixel =
                (((image * its->image[TG_Y]) + (uint64_t)y) * its->image[TG_X]) + (uint64_t)x;
            const uint8_t line = known->picks[TG_OPERAND_A][pixel];
            for (size_t i = 0; i < TG_KNOWN_LINES; i++) {
                row->of_taps[0][i] += known->sums[tap].of[line][i];
                row->of_taps[1][i] += known->sums[tap].magnitudes[line][i];
            }
        }
    }
    row->sums = row->of_taps[0];
    row->magnitudes = row->of_taps[1];
}

static void find_lines(judge *self, uint64_t number, row_lines *row)
{
    const tg_known_product *known = self->known;
    row->a = tg_known_line_of_row(known, number);
    row->b = tg_known_lines_for_row(known, number, &self->group);
    row->group = self->group;
    row->number = number;
    row->sums = known->sums->of[row->a];
    row->magnitudes = known->sums->magnitudes[row->a];
    if (tg_is_convolution(&known->product)) {
        add_taps(known, row);
    }
}

static uint32_t bias_index(const tg_known_product *known, const row_lines *row, uint64_t column)
{
    return tg_epilogue_needs(&known->product.epilogue, TG_STEP_ROW_BIAS)
               ? tg_known_row_bias_index(known, row->number)
               : tg_known_bias_index(known, row->group, column);
}

static tg_estimate before_activation(const judge *self, const row_lines *row, uint64_t column)
{
    const tg_known_product *known = self->known;
    const tg_product *product = &known->product;
    const uint32_t b_line = row->b[column];
    const double alpha = product->epilogue.alpha;
    return (tg_estimate){(alpha * row->sums[b_line]) +
                             (product->epilogue.beta * tg_known_c_value(product, row->a, b_line)) +
                             tg_known_bias_value(product, bias_index(known, row, column)),
                         self->may_drift ? alpha * tg_drift_of(row->magnitudes[b_line], product->k)
                                         : 0};
}

static tg_estimate finished(const judge *self, const row_lines *row, uint64_t column)
{
    const tg_product *product = &self->known->product;
    if (tg_is_network(product)) {
        return self->known->outputs[row->group % TG_KNOWN_NETWORKS][row->a][column];
    }
    if (tg_epilogue_needs(&product->epilogue, TG_STEP_GRADIENT)) {
        return tg_times_slope(&product->epilogue, before_activation(self, row, column),
                              tg_known_kept_value(row->a, row->b[column]));
    }
    if (!tg_is_gated(product)) {
        return tg_activated(&product->epilogue, before_activation(self, row, column));
    }
    const tg_estimate gate =
        tg_activated(&product->epilogue, before_activation(self, row, 2 * column));
    const tg_estimate up = before_activation(self, row, (2 * column) + 1);
    const double largest = (fabs(gate.value) + gate.error) * (fabs(up.value) + up.error);
    const double value = gate.value * up.value;
    return (tg_estimate){value, (largest * (1 + tg_f32_error)) - fabs(value)};
}

static tg_estimate weighted_sum(judge *self, uint64_t token, uint64_t column)
{
    const tg_product *product = &self->known->product;
    const uint64_t choices = product->routing.choices;
    tg_estimate sum = {0, 0};
    for (uint64_t choice = token * choices; choice < (token + 1) * choices; choice++) {
        row_lines row;
        find_lines(self, choice, &row);
        const tg_estimate term = finished(self, &row, column);
        const double weight = tg_known_expert_weight(product, choice);
        sum.value += weight * term.value;
        sum.error += fabs(weight) * (term.error + ((fabs(term.value) + term.error) * tg_f32_error));
        sum.error += (fabs(sum.value) + sum.error) * tg_f32_error;
    }
    return sum;
}

/* Whether an element has the bits of the last one of its kind, which was right. If it does not, it
 * becomes that last one. */
static bool is_as_before(judge *self, const row_lines *row, uint64_t column, const char *element)
{
    uint32_t bits = 0;
    if (self->known->product.d.type == TG_TYPE_F16 || self->known->product.d.type == TG_TYPE_BF16) {
        memcpy(&bits, element, sizeof(uint16_t));
    } else {
        memcpy(&bits, element, sizeof bits);
    }
    const uint32_t bias = bias_index(self->known, row, column);
    uint32_t *accepted = &self->accepted[row->a][row->b[column]][bias];
    uint8_t *seen = &self->have_been_seen[row->a][row->b[column]];
    const bool is_same = (*seen >> bias & 1) && *accepted == bits;
    *accepted = bits;
    *seen |= (uint8_t)(1 << bias);
    return is_same;
}

/* A result as it lies in memory. */
typedef struct written {
    tg_operand operand;
    tg_operand_shape shape;
    const char *start;
    char *fault;
    size_t fault_size;
} written;

/* Rows are numbered on through the batches. */
static const char *element_of(const written *result, uint64_t row, uint64_t column)
{
    const tg_operand_shape *shape = &result->shape;
    const uint64_t rows = (uint64_t)shape->rows;
    const uint64_t stride = (uint64_t)shape->leading_dimension;
    const uint64_t at =
        shape->layout == TG_ROW_MAJOR
            ? (row * stride) + column
            : (row / rows * (uint64_t)shape->batch_stride) + (column * stride) + (row % rows);
    return result->start + (at * tg_type_bytes(shape->type));
}

static const char *name_of(const written *result)
{
    return result->operand == TG_OPERAND_D ? "D" : tg_roles[result->operand].name;
}

static bool element_matches(const written *result, uint64_t row, uint64_t column, tg_estimate exact)
{
    const tg_type type = result->shape.type;
    const double actual = tg_value_of(type, element_of(result, row, column));
    if (!tg_is_result(type, exact, actual)) {
        snprintf(result->fault, result->fault_size,
                 "%s[%" PRIu64 "][%" PRIu64 "] is %.9g, not %.9g", name_of(result), row, column,
                 actual, tg_round_to(type, exact.value));
        return false;
    }
    return true;
}

static bool matrix_matches(judge *self, const written *result)
{
    const tg_product *product = &self->known->product;
    const tg_operand_shape *shape = &result->shape;
    const bool is_d = result->operand == TG_OPERAND_D;
    const bool is_weighted = tg_is_present(&product->expert_weights);
    const bool has_few_kinds = is_d && !is_weighted && !tg_is_gated(product) &&
                               !tg_is_convolution(product) && !tg_is_network(product);
    for (uint64_t row = 0; row < (uint64_t)(shape->rows * shape->matrices); row++) {
        row_lines lines;
        find_lines(self, row, &lines);
        for (uint64_t column = 0; column < (uint64_t)shape->columns; column++) {
            if (has_few_kinds &&
                is_as_before(self, &lines, column, element_of(result, row, column))) {
                continue;
            }
            tg_estimate exact;
            if (is_d) {
                exact =
                    is_weighted ? weighted_sum(self, row, column) : finished(self, &lines, column);
            } else {
                exact = before_activation(self, &lines, column);
            }
            if (!element_matches(result, row, column, exact)) {
                return false;
            }
        }
    }
    return true;
}

/* They may be added in any order. */
static bool column_sums_match(judge *self, const written *result)
{
    const uint64_t m = (uint64_t)self->known->product.max_m;
    for (uint64_t batch = 0; batch < (uint64_t)result->shape.matrices; batch++) {
        for (uint64_t column = 0; column < (uint64_t)result->shape.columns; column++) {
            tg_estimate sum = {0, 0};
            double magnitude = 0;
            for (uint64_t row = batch * m; row < (batch + 1) * m; row++) {
                row_lines lines;
                find_lines(self, row, &lines);
                const tg_estimate term = finished(self, &lines, column);
                sum = (tg_estimate){sum.value + term.value, sum.error + term.error};
                magnitude += fabs(term.value) + term.error;
            }
            sum.error += magnitude * (double)m * tg_f32_error;
            if (!element_matches(result, batch, column, sum)) {
                return false;
            }
        }
    }
    return true;
}

static bool padding_is_poison(const written *result)
{
    const tg_operand_shape *shape = &result->shape;
    const bool is_row_major = shape->layout == TG_ROW_MAJOR;
    const uint64_t bytes = tg_type_bytes(shape->type);
    const uint64_t line_bytes = (uint64_t)shape->leading_dimension * bytes;
    for (uint64_t line = 0; line < shape->size / line_bytes; line++) {
        for (uint64_t at = (uint64_t)(is_row_major ? shape->columns : shape->rows) * bytes;
             at < line_bytes; at++) {
            if ((unsigned char)result->start[(line * line_bytes) + at] != TG_POISON) {
                snprintf(result->fault, result->fault_size,
                         "the padding after %s %" PRIu64 " of %s was written",
                         is_row_major ? "row" : "column", line, name_of(result));
                return false;
            }
        }
    }
    return true;
}

bool tg_known_result_matches(const tg_known_product *known, bool may_drift, tg_operand operand,
                             const char *result, char *fault, size_t fault_size)
{
    const tg_product *product = &known->product;
    const written its = {operand, tg_known_shape(product, operand), result, fault, fault_size};
    judge self = {.known = known, .may_drift = may_drift && !tg_type_is_integer(product->a.type)};
    const bool matches =
        (operand == TG_OPERAND_BIAS_GRADIENT ? column_sums_match : matrix_matches)(&self, &its);
    return matches && padding_is_poison(&its);
}
