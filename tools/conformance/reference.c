#include "conformance/reference.h"

#include "conformance/reference_lines.h"
#include "conformance/reference_ranges.h"
#include "conformance/reference_sums.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { QUANTISED_BLOCK = 32 }; /* Elements of a row of A. */

double reference_load(tg_type type, const void *elements, int64_t index)
{
    return load(type, elements, index);
}

/* ---- The basic formats --------------------------------------------------------------------- */

/* Terms are aligned by their factors' exponents, in which a subnormal counts as the least normal.
 */
static double aligned_size(tg_type type, double value)
{
    return value == 0 ? 0 : fmax(fabs(value), type == TG_TYPE_E4M3 ? 0x1p-6 : 0x1p-14);
}

/* Of an unscaled run of fp8 terms between two promotions. An instruction cuts its terms and the sum
 * so far to the last place of the largest of them, and then its result to the last place of that.
 */
static double narrow_error(kernel_precision narrow, const line *a, const line *b, int64_t first,
                           int64_t end)
{
    sum run = empty_sum;
    double error = 0;
    for (int64_t step = first; step < end; step += narrow.instruction_depth) {
        const int64_t terms_before = run.terms;
        double largest = fabs(run.value) + error;
        for (int64_t k = step; k < end && k < step + narrow.instruction_depth; k++) {
            const double left = stored(a, k);
            const double right = stored(b, k);
            add_product(&run, left, right);
            largest = fmax(largest, aligned_size(a->type, left) * aligned_size(b->type, right));
        }
        if (error > 0 ||
            fmax(largest, fabs(run.value)) >= ldexp(1, run.grid + narrow.fraction_bits + 1)) {
            error += ldexp(largest, -narrow.fraction_bits) * (double)(run.terms - terms_before + 1);
            error += ldexp(fabs(run.value) + error, -narrow.fraction_bits);
        }
    }
    return error;
}

/* The same for all of K with no promotion, which a kernel may split and take out of order. Its sum
 * so far is then of at most two runs of consecutive instructions, and no run adds up to more than
 * the distance between the highest and the lowest that the sum reaches in order. */
static double unpromoted_error(kernel_precision narrow, const line *a, const line *b, int64_t depth)
{
    sum all = empty_sum;
    double highest = 0;
    double lowest = 0;
    double largest_term = 0;
    for (int64_t k = 0; k < depth; k++) {
        const double left = stored(a, k);
        const double right = stored(b, k);
        add_product(&all, left, right);
        largest_term =
            fmax(largest_term, aligned_size(a->type, left) * aligned_size(b->type, right));
        if ((k + 1) % narrow.instruction_depth == 0 || k + 1 == depth) {
            highest = fmax(highest, all.value);
            lowest = fmin(lowest, all.value);
        }
    }
    const double largest = fmax(largest_term, fmin(2 * (highest - lowest), all.magnitude));
    if (!isfinite(all.value) || largest < ldexp(1, all.grid + narrow.fraction_bits + 1)) {
        return 0;
    }
    /* Each term is cut once, and each instruction cuts the sum before and after. Every cut is of a
     * number that the earlier ones may have enlarged. None leaves a sum larger than its terms. */
    const double instructions = ceil((double)depth / (double)narrow.instruction_depth);
    const double cuts = (double)all.terms + 2 * instructions;
    return fmin(largest * expm1(cuts * log1p(ldexp(1, -narrow.fraction_bits))),
                all.magnitude + fabs(all.value));
}

/* Truncating an f32 to a tf32 takes off this much. Rounding it moves it by no more. */
static double tf32_remainder(double value)
{
    enum { DROPPED_BITS = 13 };
    const float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return fabs(value - f32_from_bits(bits >> DROPPED_BITS << DROPPED_BITS));
}

/* How far the shortcuts that narrow a term's factors can move it. What is not finite stays so. */
static double factors_error(tg_flags shortcuts, tg_type a_type, double left, double right)
{
    if (!isfinite(left * right)) {
        return 0;
    }
    if (shortcuts & TG_ALLOW_TF32) {
        return (tf32_remainder(left) * (fabs(right) + tf32_remainder(right))) +
               (fabs(left) * tf32_remainder(right));
    }
    return shortcuts & TG_ALLOW_PRESCALED_WEIGHTS && left != 0
               ? fabs(left * (round_to_type(a_type, right) - right))
               : 0;
}

/* What rounding A's block that starts at `k` to bytes makes them multiples of. It is not finite
 * unless the block is. */
static double quantisation_step(const line *a, int64_t k, int64_t depth)
{
    const double past_a_byte = 127.5;
    double largest = 0;
    for (int64_t at = k; at < depth && at < k + QUANTISED_BLOCK; at++) {
        largest = isfinite(stored(a, at)) ? fmax(largest, fabs(stored(a, at))) : INFINITY;
    }
    return largest == 0 || isinf(largest) ? largest + 1 : ldexp(2, ilogb(largest / past_a_byte));
}

/* Makes a sum one that is formed in f16, in any order, where each step may truncate or flush. */
static void sum_in_f16(sum *total)
{
    const double step_error = 0x1p-10;
    const double least_normal = 0x1p-14;
    const double largest = 65504;
    const int digits = 11;
    const bool is_exact = total->lost == 0 && ldexp(1, total->grid) >= least_normal &&
                          total->magnitude <= ldexp(1, total->grid + digits);
    const double steps = is_exact ? 0 : 2 * (double)total->terms;
    const double flushed = steps * least_normal;
    total->lost +=
        flushed + (expm1(steps * log1p(step_error)) * (total->magnitude + total->lost + flushed));
    total->may_be_anything |= total->magnitude + total->lost > largest;
}

/* Whether prescaling could overflow with some weight, be it one in the padding. */
static bool is_too_large_to_prescale(tg_type a_type, double scale)
{
    const double farthest_from_its_zero = 255;
    return isinf(round_to_type(a_type, farthest_from_its_zero * scale));
}

/* A block may be scaled in any parts, so each term is taken to be scaled alone. */
static sum basic_product(const reference_product *product, const line *a, const line *b)
{
    const tg_problem *problem = product->problem;
    const kernel_precision narrow = product->precision;
    const tg_flags shortcuts = narrow.shortcuts & allowed_shortcuts(problem);
    const bool narrowly = narrow.fraction_bits > 0 && type_is_fp8(problem->a_type) &&
                          narrow.promotion_depth != TG_WHOLE;
    /* A promotion applies the scales, so none spans two blocks. */
    const int64_t depth = narrowly ? narrow.promotion_depth : scale_depth(problem);
    double step = 1;
    sum total = empty_sum;
    total.scalings = has_scales(problem) ? 3 : 0; /* From s32, and by each input's scale. */
    /* Scaling keeps its range, but the sums of a bf16 A can leave that of f32 before it. */
    total.any_range = has_scales(problem) && problem->a_type != TG_TYPE_BF16;
    for (int64_t first = 0, end = 0; first < problem->k; first = end) {
        end = depth == TG_WHOLE || first + depth > problem->k ? problem->k : first + depth;
        const block of_a = block_at(a, first);
        const block of_b = block_at(b, first);
        const double scale = of_a.scale * of_b.scale;
        total.any_range &= !is_subnormal(of_a.scale) && !is_subnormal(of_b.scale);
        for (int64_t k = first; k < end; k++) {
            const double left = stored(a, k) - of_a.zero;
            const double right = (stored(b, k) - of_b.zero) * scale;
            add_product(&total, left, right);
            total.lost += shortcuts ? factors_error(shortcuts, problem->a_type, left, right) : 0;
            if (shortcuts & TG_ALLOW_QUANTISED_A) {
                step = k % QUANTISED_BLOCK == 0 ? quantisation_step(a, k, problem->k) : step;
                total.lost += fabs(right * remainder(left, step));
                total.may_be_anything |= isinf(step);
            }
        }
        if (narrowly) {
            total.lost += fabs(scale) * narrow_error(narrow, a, b, first, end);
        } else if (shortcuts & TG_ALLOW_UNPROMOTED_FP8 && narrow.fraction_bits > 0) {
            total.lost += fabs(scale) * unpromoted_error(narrow, a, b, end);
        } else if (shortcuts & TG_ALLOW_PRESCALED_WEIGHTS) {
            total.may_be_anything |= is_too_large_to_prescale(problem->a_type, scale);
        }
    }
    if (shortcuts & TG_ALLOW_F16_SUMS) {
        sum_in_f16(&total);
    }
    return total;
}

/* ---- The general formats ------------------------------------------------------------------- */

/* Of a scale or a decoded value. What was not finite to begin with stays so. */
static bool leaves_f32(double value)
{
    return is_subnormal(value) || (isfinite(value) && fabs(value) > FLT_MAX);
}

static bool is_beyond_promise(block of_a, block of_b)
{
    const double scale = of_a.scale * of_b.scale;
    return isinf(of_a.scale) || isinf(of_b.scale) || isinf(of_b.offset) || leaves_f32(scale) ||
           leaves_f32(of_a.scale) || leaves_f32(of_b.scale) || leaves_f32(of_b.offset);
}

/* A kernel may add an offset to each weight, or multiply it by a block's sum of A, so it makes a
 * term of its own. Beside an infinite element of A those two ways have no one result. */
static sum general_product(const tg_problem *problem, const line *a, const line *b)
{
    const int64_t depth = scale_depth(problem);
    const bool is_decoded = has_scales(problem);
    sum total = empty_sum;
    total.scalings = is_decoded ? 3 : 0;
    for (int64_t first = 0, end = 0; first < problem->k; first = end) {
        end = depth == TG_WHOLE || first + depth > problem->k ? problem->k : first + depth;
        const block of_a = block_at(a, first);
        const block of_b = block_at(b, first);
        total.may_be_anything |= is_beyond_promise(of_a, of_b);
        for (int64_t k = first; k < end; k++) {
            const double left = stored(a, k) * of_a.scale;
            const double right = (stored(b, k) - of_b.zero) * of_b.scale;
            add_product(&total, left, right);
            total.may_be_anything |= is_decoded && (leaves_f32(left) || leaves_f32(right));
            if (b->offset_type != TG_TYPE_NONE) {
                add_product(&total, left, of_b.offset);
                total.may_be_anything |= isinf(left) || leaves_f32(right + of_b.offset);
            }
        }
    }
    if (a->type == TG_TYPE_F32 && !type_is_wide_float(b->type)) {
        /* As three bf16. If the first is rounded up, the second takes the excess off again. */
        total.terms *= 3;
        total.magnitude *= 1 + 0x1p-6;
    }
    total.may_be_anything |= isfinite(total.magnitude) && total.magnitude > FLT_MAX / 2;
    return total;
}

/* ---- The epilogue -------------------------------------------------------------------------- */

typedef struct interval {
    double middle, radius;
} interval;

/* An activation says what it makes of a range, before the rounding to D's type. The range is never
 * NaN, but may be a single infinity. */
static reference_value identity(interval x)
{
    return (reference_value){x.middle, x.middle - x.radius, x.middle + x.radius};
}

static reference_value relu(interval x)
{
    const reference_value y = identity(x);
    return (reference_value){fmax(y.value, 0), fmax(y.least, 0), fmax(y.most, 0)};
}

/* Of a gate that rises from 0 to 1. `tail` is its distance from the nearer of those, and falls as
 * exp(-exponent). Working it out may cost `steps` roundings besides those of the exponential. */
static interval gate_at(double x, double exponent, double tail, double steps)
{
    const double gate = x < 0 ? tail : 1 - tail;
    return (interval){gate, tail * (steps + 8 * exponent) * ulp + gate * 5 * ulp + 2 * FLT_MIN};
}

/* x * gate(x). */
static reference_value gated(interval input, double exponent, double tail)
{
    const double x = input.middle;
    if (isinf(x)) { /* Below, the formula gives NaN and its limit is zero. Either will do. */
        return x > 0 ? identity(input) : (reference_value){NAN, 0, 0};
    }
    const interval gate = gate_at(x, exponent, tail, 32);
    const double steepest_slope = 1.14;
    const double own_error = x == 0 ? 0 : fabs(x) * gate.radius + FLT_MIN;
    return identity((interval){x * gate.middle, steepest_slope * input.radius + own_error});
}

static reference_value gelu(interval x)
{
    return gated(x, x.middle * x.middle / 2, erfc(fabs(x.middle) / M_SQRT2) / 2);
}

static reference_value gelu_tanh(interval input)
{
    const double x = input.middle;
    const double exponent = 2 * sqrt(2 / M_PI) * fabs(x + 0.044715 * x * x * x);
    return gated(input, exponent, 1 / (1 + exp(exponent)));
}

static reference_value silu(interval x)
{
    return gated(x, fabs(x.middle), 1 / (1 + exp(fabs(x.middle))));
}

static reference_value sigmoid(interval x)
{
    const double exponent = fmin(fabs(x.middle), DBL_MAX_EXP); /* The tail is 0 from there on. */
    const interval gate = gate_at(x.middle, exponent, 1 / (1 + exp(exponent)), 8);
    return identity((interval){gate.middle, (x.radius / 4) + gate.radius});
}

static reference_value hyperbolic_tangent(interval x)
{
    const double y = tanh(x.middle);
    return identity((interval){y, x.radius + (y == 0 ? 0 : (12 * ulp * fabs(y)) + FLT_MIN)});
}

/* Leaky ReLU is this, and then the identity. */
static interval leak(interval x, double slope)
{
    const double y = x.middle < 0 ? slope * x.middle : x.middle;
    if (x.middle >= x.radius || !isfinite(x.middle)) {
        return (interval){y, x.radius};
    }
    const double steepest = x.middle + x.radius < 0 ? fabs(slope) : fmax(1, fabs(slope));
    const double lost = is_subnormal(slope) ? 1 : ulp; /* Such a slope may be flushed to zero. */
    const double rounding = (lost * fabs(slope * (x.middle - x.radius))) + FLT_MIN;
    return (interval){y, (steepest * x.radius) + rounding};
}

/* In the order of tg_activation. */
static reference_value (*const activations[])(interval x) = {
    identity, relu, gelu, gelu_tanh, silu, sigmoid, hyperbolic_tangent, identity};
_Static_assert(sizeof activations / sizeof *activations == TG_ACTIVATION_COUNT,
               "each activation needs a bound");

static reference_value activate(const tg_problem *problem, tg_activation activation, interval x)
{
    if (!isfinite(x.middle)) { /* These come out the same in any order of summation. */
        x.radius = 0;
    }
    if (activation == TG_ACTIVATION_LEAKY_RELU) {
        x = leak(x, problem->slope != 0 ? problem->slope : 0.01F);
    }
    return isnan(x.middle) ? identity(x) : activations[activation](x);
}

/* A row of A, and the batch or group whose B it meets. */
typedef struct pairing {
    int64_t batch, row;
} pairing;

static sum inner_product(const reference_product *product, pairing at, int64_t column)
{
    /* As in BLAS, nothing in A or B or their scales can matter when alpha is 0. */
    if (product->dispatch->alpha == 0) {
        return empty_sum;
    }
    const line a = line_of(product, true, at.batch, at.row);
    const line b = line_of(product, false, at.batch, column);
    return is_in_general_formats(product->problem) ? general_product(product->problem, &a, &b)
                                                   : basic_product(product, &a, &b);
}

static void add_c_and_bias(const reference_product *product, pairing at, int64_t column, sum *total)
{
    const tg_problem *problem = product->problem;
    const tg_dispatch *dispatch = product->dispatch;
    if (dispatch->beta != 0) {
        const int64_t row = matrix_of(product, TG_OPERAND_C, at.batch).first +
                            at.row * stride_of_lines(&dispatch->c, problem->n);
        add_product(total, dispatch->beta, load(problem->c_type, product->c, row + column));
    }
    if (problem->bias_type != TG_TYPE_NONE) {
        const int64_t first = problem->flags & TG_BIAS_PER_GROUP ? at.batch * problem->n : 0;
        add_product(total, 1, load(problem->bias_type, product->bias, first + column));
    }
}

/* For a column of B, and before any rounding to a 16-bit D. */
static reference_value activated(const reference_product *product, pairing at, int64_t column,
                                 tg_activation activation)
{
    const tg_problem *problem = product->problem;
    const double alpha = product->dispatch->alpha;
    const sum inner = inner_product(product, at, column);
    if (inner.may_be_anything) {
        return any_value;
    }

    /* An exact sum's conversion to f32 is one of the steps that the epilogue's bound allows. */
    sum epilogue = empty_sum;
    if (inner.any_range) {
        add_product(&epilogue, alpha * inner.value, 1);
    } else {
        add_product(&epilogue, alpha, inner.value);
    }
    add_c_and_bias(product, at, column, &epilogue);

    if (problem->d_type == TG_TYPE_S32) {
        const double wrapped = wrap_to_s32(epilogue.value);
        return only_value(activation == TG_ACTIVATION_RELU ? fmax(wrapped, 0) : wrapped);
    }
    const double inherited = has_integer_total(problem) ? 0 : fabs(alpha) * sum_error(&inner);
    if (inherited > 0) {
        /* The kernel's sum is not ours: it may be larger, on no grid, or not zero when ours is. */
        epilogue.magnitude += inherited;
        epilogue.grid = DBL_MIN_EXP;
        epilogue.terms++;
    }
    return activate(problem, activation,
                    (interval){epilogue.value, inherited + sum_error(&epilogue)});
}

/* For a column of D. */
static reference_value finished(const reference_product *product, pairing at, int64_t column)
{
    const tg_activation activation = product->problem->activation;
    return product->problem->flags & TG_GATED
               ? range_times(activated(product, at, 2 * column, activation),
                             activated(product, at, 2 * column + 1, TG_ACTIVATION_NONE))
               : activated(product, at, column, activation);
}

/* ---- Routed products ----------------------------------------------------------------------- */

static pairing pairing_of_choice(const reference_product *product, int64_t choice)
{
    const tg_problem *problem = product->problem;
    return (pairing){(int64_t)load(TG_TYPE_S32, product->expert_ids, choice),
                     problem->flags & TG_ROW_PER_CHOICE ? choice
                                                        : choice / problem->experts_per_token};
}

static reference_value weighted_sum(const reference_product *product, int64_t token, int64_t column)
{
    const tg_problem *problem = product->problem;
    const int64_t choices = problem->experts_per_token;
    reference_value total = only_value(0);
    for (int64_t choice = token * choices; choice < (token + 1) * choices; choice++) {
        const pairing at = pairing_of_choice(product, choice);
        if (names_an_expert(problem, at.batch)) {
            const double weight =
                load(problem->expert_weight_type, product->expert_weights, choice);
            const reference_value term = range_rounded(TG_TYPE_F32, finished(product, at, column));
            total = range_plus(total, range_times(only_value(weight), term));
        }
    }
    return total;
}

bool reference_writes_row(const reference_product *product, int64_t row)
{
    return product->problem->expert_weight_type != TG_TYPE_NONE ||
           names_an_expert(product->problem, pairing_of_choice(product, row).batch);
}

reference_value reference_element(const reference_product *product, int64_t batch, int64_t row,
                                  int64_t column)
{
    const tg_problem *problem = product->problem;
    if (problem->expert_weight_type != TG_TYPE_NONE) {
        return range_rounded(problem->d_type, weighted_sum(product, row, column));
    }
    const pairing at =
        problem->experts_per_token > 0 ? pairing_of_choice(product, row) : (pairing){batch, row};
    const reference_value result = finished(product, at, column);
    return problem->d_type == TG_TYPE_S32 ? result : range_rounded(problem->d_type, result);
}

bool reference_accepts(reference_value expected, double actual)
{
    if (isnan(actual)) {
        return isnan(expected.value);
    }
    return expected.least <= actual && actual <= expected.most;
}
