#include "conformance/reference.h"

#include "conformance/number_formats.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The relative error of one f32 operation that may truncate, which is twice that of rounding. */
static const double ulp = 0x1p-23;

enum { QUANTISED_BLOCK = 32 }; /* Elements of a row of A. */

double reference_load(tg_type type, const void *elements, int64_t index)
{
    return load(type, elements, index);
}

/* ---- Sums in f32, in any order ------------------------------------------------------------- */

typedef struct sum {
    double value;
    double magnitude; /* Of the terms' absolute values. */
    double flushable; /* The part of `magnitude` with a factor that f32 may flush to zero. */
    int64_t terms;    /* That are not zero. */
    int grid;         /* Every term is a multiple of 2^grid. */
    int scalings;     /* How often scaling may round a term. */
    double lost;      /* At most, by factors or sums that were narrower than f32. */
    bool any_range;   /* Nothing underflows, however small. */
    bool may_be_anything;
} sum;

static const sum empty_sum = {.grid = 3 * FLT_MAX_EXP}; /* Coarser than any scaled term's. */

/* The largest e for which `term`, a normal f64, is a multiple of 2^e. */
static inline int lowest_bit(double term)
{
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    return (int)(bits >> 52 & 0x7FF) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
}

static inline void add_product(sum *total, double left, double right)
{
    const double term = left * right;
    if (term == 0) {
        return;
    }
    total->value += term;
    total->magnitude += fabs(term);
    total->terms++;
    if (fabs(left) < FLT_MIN || fabs(right) < FLT_MIN) {
        total->flushable += fabs(term);
    }
    const int grid = lowest_bit(term);
    total->grid = grid < total->grid ? grid : total->grid;
}

static double sum_error(const sum *total)
{
    /* On a grid, and within 24 bits of it, every partial sum is an f32, scaled or not. */
    const double flushed = total->any_range ? 0 : total->flushable;
    if (total->lost == 0 && (total->any_range || total->grid >= FLT_MIN_EXP - 1) &&
        total->magnitude < ldexp(1, total->grid + FLT_MANT_DIG)) {
        return flushed;
    }
    /* Each term is cut once as it is formed or aligned, and there is at most one addition for each.
     * The step left over covers the f64 arithmetic here. */
    const double steps = 2 * (double)total->terms + total->scalings + 1;
    return expm1(steps * log1p(ulp)) * (total->magnitude + total->lost) + total->lost +
           (total->any_range ? 0 : steps * FLT_MIN) + flushed;
}

/* ---- The product --------------------------------------------------------------------------- */

/* A row of A or a column of B. */
typedef struct line {
    tg_type type;
    const void *elements;
    int64_t first, step;
    const tg_scaling *scaling;
    const void *scales;
    int64_t first_block;
} line;

/* Row `index` of A, or that column of B, in the input's matrix `batch`. */
static line line_of(const reference_product *product, bool of_a, int64_t batch, int64_t index)
{
    const tg_problem *problem = product->problem;
    const tg_matrix *matrix = of_a ? &product->dispatch->a : &product->dispatch->b;
    const int64_t batch_stride = of_a ? matrix->batch_stride : b_matrix_stride(problem, matrix);
    const int64_t count = of_a ? product->dispatch->m : problem->n;
    const bool along_k = k_is_contiguous(problem, of_a);
    const int64_t packed = along_k ? round_up(problem->k, of_a ? 1 : b_grain(problem)) : count;
    const int64_t leading = matrix->leading_dimension ? matrix->leading_dimension : packed;
    const tg_scaling *scaling = of_a ? &problem->a_scaling : &problem->b_scaling;
    const int64_t blocks_before = batch_stride ? batch * block_count(count, scaling->lines) : 0;
    return (line){.type = of_a ? problem->a_type : problem->b_type,
                  .elements = of_a ? product->a : product->b,
                  .first = batch * batch_stride + index * (along_k ? leading : 1),
                  .step = along_k ? 1 : leading,
                  .scaling = scaling,
                  .scales = of_a ? product->a_scales : product->b_scales,
                  .first_block = (blocks_before + block_index(index, scaling->lines)) *
                                 block_count(problem->k, scaling->depth)};
}

static inline double stored(const line *input, int64_t k)
{
    return load(input->type, input->elements, input->first + k * input->step);
}

/* The scale or the zero that goes with element `k`. */
static double of_block(const line *input, tg_type type, const void *array, int64_t k, double none)
{
    return type == TG_TYPE_NONE
               ? none
               : load(type, array, input->first_block + block_index(k, input->scaling->depth));
}

static double scale_at(const line *input, int64_t k)
{
    return of_block(input, input->scaling->scale_type, input->scales, k, 1);
}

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
static sum inner_product(const reference_product *product, const line *a, const line *b)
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
        const double scale = scale_at(a, first) * scale_at(b, first);
        total.any_range &= !is_subnormal(scale_at(a, first)) && !is_subnormal(scale_at(b, first));
        const double zero = of_block(b, b->scaling->zero_type, product->b_zeros, first, 0);
        for (int64_t k = first; k < end; k++) {
            const double left = stored(a, k);
            const double right = (stored(b, k) - zero) * scale;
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

static reference_value activate(const tg_problem *problem, interval x)
{
    if (!isfinite(x.middle)) { /* These come out the same in any order of summation. */
        x.radius = 0;
    }
    if (problem->activation == TG_ACTIVATION_LEAKY_RELU) {
        x = leak(x, problem->slope != 0 ? problem->slope : 0.01F);
    }
    const reference_value y = isnan(x.middle) ? identity(x) : activations[problem->activation](x);
    /* Rounding is monotonic, so the ends of the range round to the ends of the result's. */
    return (reference_value){y.value, round_to_type(problem->d_type, y.least),
                             round_to_type(problem->d_type, y.most)};
}

reference_value reference_element(const reference_product *product, int64_t batch, int64_t row,
                                  int64_t column)
{
    const tg_problem *problem = product->problem;
    const tg_dispatch *dispatch = product->dispatch;
    const bool integers = has_integer_total(problem);
    const int64_t row_batch = problem->group_count > 0 ? 0 : batch;
    const line a = line_of(product, true, row_batch, row);
    const line b = line_of(product, false, batch, column);
    /* As in BLAS, nothing in A or B or their scales can matter when alpha is 0. */
    const sum inner = dispatch->alpha == 0 ? empty_sum : inner_product(product, &a, &b);
    if (inner.may_be_anything) {
        return (reference_value){NAN, -INFINITY, INFINITY};
    }

    /* An exact sum's conversion to f32 is one of the steps that the epilogue's bound allows. */
    sum epilogue = empty_sum;
    if (inner.any_range) {
        add_product(&epilogue, dispatch->alpha * inner.value, 1);
    } else {
        add_product(&epilogue, dispatch->alpha, inner.value);
    }
    if (dispatch->beta != 0) {
        const tg_matrix *c = &dispatch->c;
        const int64_t leading = c->leading_dimension ? c->leading_dimension : problem->n;
        add_product(&epilogue, dispatch->beta,
                    load(problem->c_type, product->c,
                         row_batch * c->batch_stride + row * leading + column));
    }
    if (problem->bias_type != TG_TYPE_NONE) {
        add_product(&epilogue, 1, load(problem->bias_type, product->bias, column));
    }

    if (problem->d_type == TG_TYPE_S32) {
        const double wrapped = wrap_to_s32(epilogue.value);
        const double exact = problem->activation == TG_ACTIVATION_RELU ? fmax(wrapped, 0) : wrapped;
        return (reference_value){exact, exact, exact};
    }
    const double inherited = integers ? 0 : fabs((double)dispatch->alpha) * sum_error(&inner);
    if (inherited > 0) {
        /* The kernel's sum is not ours: it may be larger, on no grid, or not zero when ours is. */
        epilogue.magnitude += inherited;
        epilogue.grid = DBL_MIN_EXP;
        epilogue.terms++;
    }
    return activate(problem, (interval){epilogue.value, inherited + sum_error(&epilogue)});
}

bool reference_accepts(reference_value expected, double actual)
{
    if (isnan(actual)) {
        return isnan(expected.value);
    }
    return expected.least <= actual && actual <= expected.most;
}
