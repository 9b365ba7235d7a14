#include "verify/known_result.h"

#include "base/types.h"
#include "verify/known_inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    BIAS_VALUES = 4,
    LARGEST_ADDEND = 127, /* In units. bf16 holds the integers up to this. */
    /* alpha puts the largest sum between 2 to such a power and twice that. */
    CURVED_LOG2 = 2, /* Where the activations bend. */
    F16_LOG2 = 14
};

/* Of C and the bias, which are then about as large as the scaled sums. */
static const double addend_unit = 1.0 / 32;

/* An activation's error is at most this share of its argument; docs/internals/testing.md derives a
 * bound that is under 25 / 2^23 of it. */
static const double activation_error = 0x1p-18;
static const double steepest_slope = 1.14;
static const double least_normal_f16 = 0x1p-14;

/* ---- The epilogue's operands --------------------------------------------------------------- */

/* A power of two. It is 1 where it can be, because kernels have code of their own for that. */
static float alpha_of(const tg_known_product *known)
{
    const tg_problem *problem = &known->problem;
    double largest = 1;
    for (size_t row = 0; row < TG_KNOWN_LINES; row++) {
        for (size_t column = 0; column < TG_KNOWN_LINES; column++) {
            largest = fmax(largest, fabs(known->sums[row][column]));
        }
    }
    if (problem->d_type != TG_TYPE_S32 && tg_has_epilogue(problem)) {
        return ldexpf(1, CURVED_LOG2 - ilogb(largest));
    }
    return problem->d_type == TG_TYPE_F16 ? fminf(1, ldexpf(1, F16_LOG2 - ilogb(largest))) : 1;
}

tg_dispatch tg_known_dispatch(const tg_known_product *known)
{
    const tg_problem *problem = &known->problem;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = problem->max_m;
    dispatch.batch_count = problem->max_batch_count;
    dispatch.alpha = alpha_of(known);
    if (problem->c_type != TG_TYPE_NONE) {
        dispatch.beta = problem->d_type == TG_TYPE_S32 ? 1 : -0.5F;
    }
    return dispatch;
}

static double addend(tg_type type, uint64_t seed)
{
    const double units = (double)(tg_scramble(seed) % ((2 * LARGEST_ADDEND) + 1)) - LARGEST_ADDEND;
    if (type == TG_TYPE_NONE) {
        return 0;
    }
    return type == TG_TYPE_S32 ? units : units * addend_unit;
}

static double c_value(const tg_problem *problem, uint32_t a_line, uint32_t b_line)
{
    return addend(problem->c_type, 1 + BIAS_VALUES + (a_line * TG_KNOWN_LINES) + b_line);
}

static double bias_value(const tg_problem *problem, uint32_t index)
{
    return addend(problem->bias_type, 1 + index);
}

/* Every batch and group has the same bias, so it goes by the lines of the first. */
static uint32_t bias_index(const tg_known_product *known, uint64_t column)
{
    return known->picks[TG_SIDE_B][column] / TG_LINE_CLASSES % BIAS_VALUES;
}

/* The lines of B that a row meets. Rows are numbered on through the batches, and are asked about in
 * order, with `*group` starting at 0. */
static const uint8_t *lines_for_row(const tg_known_product *known, uint64_t row, uint64_t *group)
{
    const tg_problem *problem = &known->problem;
    while (problem->group_count > 0 && (uint64_t)known->group_offsets[*group + 1] <= row) {
        (*group)++;
    }
    const uint64_t matrix = *group + (row / (uint64_t)problem->max_m); /* One of the two is 0. */
    return known->picks[TG_SIDE_B] + (matrix * (uint64_t)problem->n);
}

static uint64_t count_rows(const tg_problem *problem)
{
    return (uint64_t)(problem->max_m * problem->max_batch_count);
}

void tg_known_c_write(const tg_known_product *known, uint64_t leading_dimension, char *to)
{
    const tg_problem *problem = &known->problem;
    const size_t bytes = tg_type_bytes(problem->c_type);
    char stored[TG_KNOWN_LINES][TG_KNOWN_LINES][sizeof(float)];
    for (uint32_t a_line = 0; bytes > 0 && a_line < TG_KNOWN_LINES; a_line++) {
        for (uint32_t b_line = 0; b_line < TG_KNOWN_LINES; b_line++) {
            const double value = c_value(problem, a_line, b_line);
            tg_convert(TG_TYPE_F64, &value, problem->c_type, stored[a_line][b_line], 1, NULL);
        }
    }
    uint64_t group = 0;
    for (uint64_t row = 0; bytes > 0 && row < count_rows(problem); row++) {
        const uint8_t *b_lines = lines_for_row(known, row, &group);
        for (uint64_t column = 0; column < (uint64_t)problem->n; column++) {
            memcpy(to + (((row * leading_dimension) + column) * bytes),
                   stored[known->picks[TG_SIDE_A][row]][b_lines[column]], bytes);
        }
    }
}

void tg_known_bias_write(const tg_known_product *known, char *to)
{
    const tg_problem *problem = &known->problem;
    const size_t bytes = tg_type_bytes(problem->bias_type);
    for (uint64_t column = 0; bytes > 0 && column < (uint64_t)problem->n; column++) {
        const double value = bias_value(problem, bias_index(known, column));
        tg_convert(TG_TYPE_F64, &value, problem->bias_type, to + (column * bytes), 1, NULL);
    }
}

/* ---- Judging D ----------------------------------------------------------------------------- */

static double activate(tg_activation activation, double x)
{
    static const double root_of_half = 0.70710678118654752;
    static const double root_of_two_over_pi = 0.79788456080286536;
    static const double cubic_weight = 0.044715;
    switch (activation) {
    case TG_ACTIVATION_RELU: return fmax(x, 0);
    case TG_ACTIVATION_GELU: return x / 2 * erfc(-x * root_of_half);
    case TG_ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(root_of_two_over_pi * (x + (cubic_weight * x * x * x))));
    case TG_ACTIVATION_SILU: return x / (1 + exp(-x));
    default: return x;
    }
}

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
    const double k = (double)known->problem.k;
    return known->magnitudes[a_line][b_line] *
           fmin(((2 * k) + 1) * truncation, share_of_a_term / k);
}

/* Whether `actual` may be what the epilogue makes of a value within `drift` of `x`. Vulkan does not
 * promise to keep f16 subnormals, and a device that flushes them should still have kernels. */
static bool is_result(const tg_problem *problem, double x, double drift, double actual)
{
    const double exact = activate(problem->activation, x);
    const double error = problem->activation > TG_ACTIVATION_RELU
                             ? (steepest_slope * drift) + (fabs(x) * activation_error)
                             : drift;
    const bool may_flush = problem->d_type == TG_TYPE_F16 && fabs(exact) - error < least_normal_f16;
    return (actual >= round_to(problem->d_type, exact - error) &&
            actual <= round_to(problem->d_type, exact + error)) ||
           (may_flush && actual == 0);
}

typedef struct judge {
    const tg_known_product *known;
    tg_dispatch dispatch;
    size_t element_bytes;
    bool may_drift;
    /* Bits that have been found right for each kind of element, which spares nearly all the rest
     * their arithmetic. */
    uint32_t accepted[TG_KNOWN_LINES][TG_KNOWN_LINES][BIAS_VALUES];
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

    const tg_problem *problem = &self->known->problem;
    const double x = (self->dispatch.alpha * self->known->sums[a_line][b_line]) +
                     (self->dispatch.beta * c_value(problem, a_line, b_line)) +
                     bias_value(problem, bias);
    self->actual = value_of(problem->d_type, element);
    self->expected = round_to(problem->d_type, activate(problem->activation, x));
    const double drift = self->may_drift ? drift_of(self->known, a_line, b_line) : 0;
    return is_result(problem, x, self->dispatch.alpha * drift, self->actual);
}

bool tg_known_result_matches(const tg_known_product *known, const tg_solver *family, const char *d,
                             uint64_t leading_dimension, char *fault, size_t fault_size)
{
    const tg_problem *problem = &known->problem;
    const uint64_t n = (uint64_t)problem->n;
    const size_t bytes = tg_type_bytes(problem->d_type);
    judge self = {.known = known,
                  .dispatch = tg_known_dispatch(known),
                  .element_bytes = bytes,
                  .may_drift = family->sums_may_drift && !tg_type_is_integer(problem->a_type)};
    uint64_t group = 0;
    for (uint64_t row = 0; row < count_rows(problem); row++, d += leading_dimension * bytes) {
        const uint8_t *b_lines = lines_for_row(known, row, &group);
        for (uint64_t column = 0; column < n; column++) {
            if (!accepts(&self, known->picks[TG_SIDE_A][row], b_lines[column],
                         bias_index(known, column), d + (column * bytes))) {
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
