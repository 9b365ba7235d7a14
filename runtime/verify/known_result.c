#include "verify/known_result.h"

#include "verify/known_operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* An activation's error is at most this share of its argument or its result;
 * docs/internals/testing.md derives a bound that is under 25 / 2^23 of it. */
static const double activation_error = 0x1p-18;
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

/* Whether `actual` may be what the epilogue makes of a value within `drift` of `x`. Vulkan does not
 * promise to keep f16 subnormals, and a device that flushes them should still have kernels. */
static bool is_result(const tg_product *product, double x, double drift, double actual)
{
    const double exact = tg_activate(&product->epilogue, x);
    const double error = tg_epilogue_needs(&product->epilogue, TG_STEP_ACTIVATION)
                             ? (fmax(steepest_slope, fabsf(product->epilogue.slope)) * drift) +
                                   (fmax(fabs(x), fabs(exact)) * activation_error)
                             : drift;
    const bool may_flush = product->d.type == TG_TYPE_F16 && fabs(exact) - error < least_normal_f16;
    return (actual >= round_to(product->d.type, exact - error) &&
            actual <= round_to(product->d.type, exact + error)) ||
           (may_flush && actual == 0);
}

typedef struct judge {
    const tg_known_product *known;
    size_t element_bytes;
    bool may_drift;
    /* Bits that have been found right for each kind of element, which spares nearly all the rest
     * their arithmetic. */
    uint32_t accepted[TG_KNOWN_LINES][TG_KNOWN_LINES][TG_BIAS_VALUES];
    uint8_t have_been_seen[TG_KNOWN_LINES][TG_KNOWN_LINES]; /* A bit for each bias. */
    double actual, expected;                                /* Of the last that was worked out. */
} judge;

static bool accepts(judge *self, uint32_t a_line, uint32_t b_line, uint32_t bias,
                    const char *element)
{
    uint32_t bits = 0;
    if (self->element_bytes == sizeof bits) { /* Constant sizes become single moves. */
        memcpy(&bits, element, sizeof bits);
    } else {
        memcpy(&bits, element, sizeof(uint16_t));
    }
    uint32_t *accepted = &self->accepted[a_line][b_line][bias];
    uint8_t *seen = &self->have_been_seen[a_line][b_line];
    if ((*seen >> bias & 1) && *accepted == bits) {
        return true;
    }
    *accepted = bits;
    *seen |= (uint8_t)(1 << bias);

    const tg_product *product = &self->known->product;
    const double x = (product->epilogue.alpha * self->known->sums[a_line][b_line]) +
                     (product->epilogue.beta * tg_known_c_value(product, a_line, b_line)) +
                     tg_known_bias_value(product, bias);
    self->actual = value_of(product->d.type, element);
    self->expected = round_to(product->d.type, tg_activate(&product->epilogue, x));
    const double drift = self->may_drift ? drift_of(self->known, a_line, b_line) : 0;
    return is_result(product, x, product->epilogue.alpha * drift, self->actual);
}

bool tg_known_result_matches(const tg_known_product *known, bool may_drift, const char *d,
                             char *fault, size_t fault_size)
{
    const tg_product *product = &known->product;
    const uint64_t n = (uint64_t)product->n;
    const uint64_t leading_dimension =
        (uint64_t)tg_known_shape(product, TG_OPERAND_D).leading_dimension;
    const size_t bytes = tg_type_bytes(product->d.type);
    judge self = {.known = known,
                  .element_bytes = bytes,
                  .may_drift = may_drift && !tg_type_is_integer(product->a.type)};
    uint64_t group = 0;
    for (uint64_t row = 0; row < (uint64_t)(product->max_m * product->max_batch_count);
         row++, d += leading_dimension * bytes) {
        const uint8_t *b_lines = tg_known_lines_for_row(known, row, &group);
        for (uint64_t column = 0; column < n; column++) {
            if (!accepts(&self, known->picks[TG_OPERAND_A][row], b_lines[column],
                         tg_known_bias_index(known, column), d + (column * bytes))) {
                snprintf(fault, fault_size, "D[%" PRIu64 "][%" PRIu64 "] is %.9g, not %.9g", row,
                         column, self.actual, self.expected);
                return false;
            }
        }
        for (uint64_t at = n * bytes; at < leading_dimension * bytes; at++) {
            if ((unsigned char)d[at] != TG_POISON) {
                snprintf(fault, fault_size, "the padding after row %" PRIu64 " of D was written",
                         row);
                return false;
            }
        }
    }
    return true;
}
