#include "verify/known_result.h"

#include "verify/known_operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* An activation's error is at most this share of its argument or its result;
 * docs/internals/testing.md derives a bound that is under 25 / 2^23 of it. */
static const double activation_error = 0x1p-18;
static const double f32_error = 0x1p-23; /* Of one operation, even if it truncates. */
static const double steepest_slope = 1.14;
static const double least_normal_f16 = 0x1p-14;

static double value_of(tg_type type, const void *element)
{
    double value = 0;
    tg_convert(type, element, TG_TYPE_F64, &value, 1, NULL);
    return value;
}

static double round_to(tg_type type, double value)
{
    char element[sizeof(float)];
    tg_convert(TG_TYPE_F64, &value, type, element, 1, NULL);
    return value_of(type, element);
}

/* How far a sum that may drift can be off: by a truncation at every step, but never by so much that
 * a lost term would pass. */
static double drift_of(const tg_known_product *known, uint32_t a_line, uint32_t b_line)
{
    static const double truncation = 0x1p-23;
    static const double share_of_a_term = 0.25;
    const double k = (double)known->product.k;
    return known->magnitudes[a_line][b_line] *
           fmin(((2 * k) + 1) * truncation, share_of_a_term / k);
}

/* A value, and how far from it a right kernel may be. */
typedef struct estimate {
    double value, error;
} estimate;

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
    uint64_t group;
} row_lines;

static row_lines lines_of(judge *self, uint64_t row)
{
    const tg_known_product *known = self->known;
    const uint8_t *b = tg_known_lines_for_row(known, row, &self->group);
    return (row_lines){known->picks[TG_OPERAND_A][row / known->product.a.block[TG_AXIS_M]], b,
                       self->group};
}

static estimate before_activation(const judge *self, const row_lines *row, uint64_t column)
{
    const tg_known_product *known = self->known;
    const tg_product *product = &known->product;
    const uint32_t b_line = row->b[column];
    const double alpha = product->epilogue.alpha;
    return (estimate){
        (alpha * known->sums[row->a][b_line]) +
            (product->epilogue.beta * tg_known_c_value(product, row->a, b_line)) +
            tg_known_bias_value(product, tg_known_bias_index(known, row->group, column)),
        self->may_drift ? alpha * drift_of(known, row->a, b_line) : 0};
}

static estimate activated(const tg_epilogue *epilogue, estimate x)
{
    const double value = tg_activate(epilogue, x.value);
    return (estimate){value, tg_epilogue_needs(epilogue, TG_STEP_ACTIVATION)
                                 ? (fmax(steepest_slope, fabsf(epilogue->slope)) * x.error) +
                                       (fmax(fabs(x.value), fabs(value)) * activation_error)
                                 : x.error};
}

static estimate finished(const judge *self, const row_lines *row, uint64_t column)
{
    const tg_product *product = &self->known->product;
    if (!tg_is_gated(product)) {
        return activated(&product->epilogue, before_activation(self, row, column));
    }
    const estimate gate = activated(&product->epilogue, before_activation(self, row, 2 * column));
    const estimate up = before_activation(self, row, (2 * column) + 1);
    const double largest = (fabs(gate.value) + gate.error) * (fabs(up.value) + up.error);
    const double value = gate.value * up.value;
    return (estimate){value, (largest * (1 + f32_error)) - fabs(value)};
}

static estimate weighted_sum(judge *self, uint64_t token, uint64_t column)
{
    const tg_product *product = &self->known->product;
    const uint64_t choices = product->routing.choices;
    estimate sum = {0, 0};
    for (uint64_t choice = token * choices; choice < (token + 1) * choices; choice++) {
        const row_lines row = lines_of(self, choice);
        const estimate term = finished(self, &row, column);
        const double weight = tg_known_expert_weight(product, choice);
        sum.value += weight * term.value;
        sum.error += fabs(weight) * (term.error + ((fabs(term.value) + term.error) * f32_error));
        sum.error += (fabs(sum.value) + sum.error) * f32_error;
    }
    return sum;
}

/* Vulkan does not promise to keep f16 subnormals, and a device that flushes them should still have
 * kernels. */
static bool is_result(tg_type type, estimate exact, double actual)
{
    const bool may_flush =
        type == TG_TYPE_F16 && fabs(exact.value) - exact.error < least_normal_f16;
    return (actual >= round_to(type, exact.value - exact.error) &&
            actual <= round_to(type, exact.value + exact.error)) ||
           (may_flush && actual == 0);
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
    const uint32_t bias = tg_known_bias_index(self->known, row->group, column);
    uint32_t *accepted = &self->accepted[row->a][row->b[column]][bias];
    uint8_t *seen = &self->have_been_seen[row->a][row->b[column]];
    const bool is_same = (*seen >> bias & 1) && *accepted == bits;
    *accepted = bits;
    *seen |= (uint8_t)(1 << bias);
    return is_same;
}

bool tg_known_result_matches(const tg_known_product *known, bool may_drift, const char *d,
                             char *fault, size_t fault_size)
{
    const tg_product *product = &known->product;
    const tg_operand_shape shape = tg_known_shape(product, TG_OPERAND_D);
    const size_t bytes = tg_type_bytes(shape.type);
    const uint64_t row_bytes = (uint64_t)shape.leading_dimension * bytes;
    const bool is_weighted = tg_is_present(&product->expert_weights);
    const bool has_few_kinds = !is_weighted && !tg_is_gated(product);
    judge self = {.known = known, .may_drift = may_drift && !tg_type_is_integer(product->a.type)};
    for (uint64_t row = 0; row < (uint64_t)(shape.rows * shape.matrices); row++, d += row_bytes) {
        const row_lines lines = lines_of(&self, row);
        for (uint64_t column = 0; column < (uint64_t)shape.columns; column++) {
            const char *element = d + (column * bytes);
            if (has_few_kinds && is_as_before(&self, &lines, column, element)) {
                continue;
            }
            const estimate exact =
                is_weighted ? weighted_sum(&self, row, column) : finished(&self, &lines, column);
            const double actual = value_of(shape.type, element);
            if (!is_result(shape.type, exact, actual)) {
                snprintf(fault, fault_size, "D[%" PRIu64 "][%" PRIu64 "] is %.9g, not %.9g", row,
                         column, actual, round_to(shape.type, exact.value));
                return false;
            }
        }
        for (uint64_t at = (uint64_t)shape.columns * bytes; at < row_bytes; at++) {
            if ((unsigned char)d[at] != TG_POISON) {
                snprintf(fault, fault_size, "the padding after row %" PRIu64 " of D was written",
                         row);
                return false;
            }
        }
    }
    return true;
}
