#include "conformance/reference.h"

#include "conformance/reference_activations.h"
#include "conformance/reference_lines.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { QUANTISED_BLOCK = 32 }; /* Elements of a row of A. */
enum { RUN = 128 };            /* Elements of a line that are decoded together. */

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

static tg_flags shortcuts_taken(const reference_product *product)
{
    const tg_flags stated = product->precision.shortcuts;
    return stated ? stated & allowed_shortcuts(product->problem) : 0;
}

/* Adds the terms of two lines. A block may be scaled in any parts, so each term is taken to be
 * scaled alone. */
static sum plus_basic_terms(sum total, const reference_product *product, const line *a,
                            const line *b)
{
    const tg_problem *problem = product->problem;
    const kernel_precision narrow = product->precision;
    const tg_flags shortcuts = shortcuts_taken(product);
    const bool narrowly = narrow.fraction_bits > 0 && type_is_fp8(problem->a_type) &&
                          narrow.promotion_depth != TG_WHOLE;
    /* A promotion applies the scales, so none spans two blocks. */
    const int64_t depth = narrowly ? narrow.promotion_depth : scale_depth(problem);
    double step = 1;
    total.scalings = has_scales(problem) ? 3 : 0; /* From s32, and by each input's scale. */
    /* Scaling keeps its range, but the sums of a bf16 A can leave that of f32 before it. */
    total.any_range = has_scales(problem) && problem->a_type != TG_TYPE_BF16;
    for (int64_t first = 0, end = 0; first < a->length; first = end) {
        end = depth == TG_WHOLE || first + depth > a->length ? a->length : first + depth;
        const block of_a = block_at(a, first);
        const block of_b = block_at(b, first);
        const double scale = of_a.scale * of_b.scale;
        total.any_range &= !is_subnormal(of_a.scale) && !is_subnormal(of_b.scale);
        for (int64_t k = first; k < end; k += RUN) {
            const int count = end - k < RUN ? (int)(end - k) : RUN;
            double left[RUN];
            double right[RUN];
            stored_run(a, k, count, left);
            stored_run(b, k, count, right);
            for (int i = 0; i < count; i++) {
                left[i] -= of_a.zero;
                right[i] = (right[i] - of_b.zero) * scale;
            }
            add_products(&total, left, right, count);
            for (int i = 0; shortcuts && i < count; i++) {
                total.lost += factors_error(shortcuts, problem->a_type, left[i], right[i]);
                if (shortcuts & TG_ALLOW_QUANTISED_A) {
                    const bool starts_block = (k + i) % QUANTISED_BLOCK == 0;
                    step = starts_block ? quantisation_step(a, k + i, problem->k) : step;
                    total.lost += fabs(right[i] * remainder(left[i], step));
                    total.may_be_anything |= isinf(step);
                }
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

/* ---- The sum of a row and a column ---------------------------------------------------------- */

/* A row of A, and the batch or group whose B it meets. */
typedef struct pairing {
    int64_t batch, row;
} pairing;

/* The padding is zeros that are multiplied like any pixel. */
static sum sum_over_window(const reference_product *product, pairing at, line b)
{
    static const float zero;
    const tg_problem *problem = product->problem;
    sum total = empty_sum;
    for (int64_t tap = 0; tap < window_pixels(problem); tap++) {
        const int64_t pixel = pixel_under(problem, at.row, tap);
        line a = line_of(product, true, at.batch, pixel);
        a.length = channel_count(problem);
        if (pixel == IN_THE_PADDING) {
            a.elements = (const unsigned char *)&zero;
            a.first = a.step = 0;
        }
        total = plus_basic_terms(total, product, &a, &b);
        b.first += a.length * b.step;
    }
    return total;
}

static sum inner_product(const reference_product *product, pairing at, int64_t column)
{
    /* As in BLAS, nothing in A or B or their scales can matter when alpha is 0. */
    if (product->dispatch->alpha == 0) {
        return empty_sum;
    }
    const line a = line_of(product, true, at.batch, at.row);
    const line b = line_of(product, false, at.batch, column);
    if (is_in_general_formats(product->problem)) {
        return general_product(product->problem, &a, &b);
    }
    sum total = has_images(product->problem) ? sum_over_window(product, at, b)
                                             : plus_basic_terms(empty_sum, product, &a, &b);
    if (shortcuts_taken(product) & TG_ALLOW_F16_SUMS) {
        sum_in_f16(&total);
    }
    return total;
}

/* ---- The epilogue -------------------------------------------------------------------------- */

/* Of C or the pre-activation, which have D's layout. */
static int64_t index_beside_d(const reference_product *product, tg_operand operand, pairing at,
                              int64_t column)
{
    const tg_dispatch *dispatch = product->dispatch;
    const tg_matrix *matrix = operand == TG_OPERAND_C ? &dispatch->c : &dispatch->pre_activation;
    return matrix_of(product, operand, at.batch).first +
           (product->problem->d_layout == TG_ROW_MAJOR
                ? at.row * stride_of_lines(matrix, product->problem->n) + column
                : column * stride_of_lines(matrix, dispatch->m) + at.row);
}

static void add_bias(const reference_product *product, int64_t group, int64_t index, sum *total)
{
    const tg_problem *problem = product->problem;
    if (problem->bias_type != TG_TYPE_NONE) {
        const int64_t first =
            problem->flags & TG_BIAS_PER_GROUP ? group * bias_length(problem, 0) : 0;
        add_product(total, 1, load(problem->bias_type, product->bias, first + index));
    }
}

static void add_c_and_bias(const reference_product *product, pairing at, int64_t column, sum *total)
{
    const tg_problem *problem = product->problem;
    if (product->dispatch->beta != 0) {
        const int64_t index = index_beside_d(product, TG_OPERAND_C, at, column);
        add_product(total, product->dispatch->beta, load(problem->c_type, product->c, index));
    }
    add_bias(product, at.batch, problem->flags & TG_BIAS_PER_ROW ? at.row : column, total);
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
    const tg_problem *problem = product->problem;
    if (problem->flags & TG_ACTIVATION_GRADIENT) {
        const int64_t index = index_beside_d(product, TG_OPERAND_PRE_ACTIVATION, at, column);
        return times_slope(problem, activated(product, at, column, TG_ACTIVATION_NONE),
                           load(problem->pre_activation_type, product->pre_activation, index));
    }
    return problem->flags & TG_GATED
               ? range_times(activated(product, at, 2 * column, problem->activation),
                             activated(product, at, 2 * column + 1, TG_ACTIVATION_NONE))
               : activated(product, at, column, problem->activation);
}

/* Of a sum whose terms are earlier results, and so may be of any size. */
static reference_value activated_sum(const tg_problem *problem, tg_activation activation,
                                     const sum *total)
{
    const bool may_overflow = isfinite(total->value) && total->magnitude > FLT_MAX / 2;
    return total->may_be_anything || may_overflow
               ? any_value
               : activate(problem, activation, (interval){total->value, sum_error(total)});
}

static reference_value bias_gradient(const reference_product *product, int64_t batch,
                                     int64_t column)
{
    sum total = empty_sum;
    for (int64_t row = 0; row < product->dispatch->m; row++) {
        add_range_times(&total, finished(product, (pairing){batch, row}, column), 1);
    }
    return range_rounded(TG_TYPE_F32, activated_sum(product->problem, TG_ACTIVATION_NONE, &total));
}

/* ---- Networks ------------------------------------------------------------------------------ */

static void run_network(const reference_product *product, int64_t group, int64_t row,
                        reference_value outputs[TG_MAX_LAYER_WIDTH])
{
    const tg_problem *problem = product->problem;
    const line a = line_of(product, true, group, row);
    const line weights = line_of(product, false, group, 0);
    for (int64_t k = 0; k < problem->k; k++) {
        outputs[k] = only_value(stored(&a, k));
    }
    for (uint32_t layer = 0; layer <= problem->hidden_count; layer++) {
        const tg_layer_place place = place_of_layer(problem, layer);
        const tg_type type = layer < problem->hidden_count ? problem->a_type : problem->d_type;
        reference_value inputs[TG_MAX_LAYER_WIDTH];
        memcpy(inputs, outputs, (size_t)place.inputs * sizeof *inputs);
        for (int64_t output = 0; output < place.outputs; output++) {
            const int64_t first = place.weights + output * place.leading_dimension;
            sum total = empty_sum;
            add_bias(product, group, place.bias + output, &total);
            for (int64_t input = 0; input < place.inputs; input++) {
                add_range_times(&total, inputs[input], stored(&weights, first + input));
            }
            outputs[output] = range_rounded(
                type, activated_sum(problem, activation_of_layer(problem, layer), &total));
        }
    }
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
    if (has_hidden_layers(problem)) {
        reference_value outputs[TG_MAX_LAYER_WIDTH];
        run_network(product, batch, row, outputs);
        return outputs[column];
    }
    if (problem->expert_weight_type != TG_TYPE_NONE) {
        return range_rounded(problem->d_type, weighted_sum(product, row, column));
    }
    const pairing at =
        problem->experts_per_token > 0 ? pairing_of_choice(product, row) : (pairing){batch, row};
    const reference_value result = finished(product, at, column);
    return problem->d_type == TG_TYPE_S32 ? result : range_rounded(problem->d_type, result);
}

void reference_row(const reference_product *product, tg_operand result, int64_t batch, int64_t row,
                   int64_t columns, reference_value *values)
{
    const tg_problem *problem = product->problem;
    if (has_hidden_layers(problem)) {
        reference_value outputs[TG_MAX_LAYER_WIDTH];
        run_network(product, batch, row, outputs);
        memcpy(values, outputs, (size_t)columns * sizeof *values);
        return;
    }
    for (int64_t column = 0; column < columns; column++) {
        if (result == TG_OPERAND_PRE_ACTIVATION) {
            values[column] = range_rounded(
                problem->pre_activation_type,
                activated(product, (pairing){batch, row}, column, TG_ACTIVATION_NONE));
        } else {
            values[column] = result == TG_OPERAND_D ? reference_element(product, batch, row, column)
                                                    : bias_gradient(product, batch, column);
        }
    }
}

bool reference_accepts(reference_value expected, double actual)
{
    if (isnan(actual)) {
        return isnan(expected.value);
    }
    return expected.least <= actual && actual <= expected.most;
}
