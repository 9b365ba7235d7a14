#include "conformance/reference.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The relative error of one f32 operation that may truncate, which is twice that of rounding. */
static const double ulp = 0x1p-23;

/* ---- Number formats ------------------------------------------------------------------------ */

static inline double f32_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double f16_from_bits(uint32_t bits)
{
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t rest = (bits & 0x7FFFU) << 13;
    if ((bits & 0x7C00U) == 0x7C00U) {
        return f32_from_bits(sign | 0x7F800000U | rest);
    }
    return f32_from_bits(sign | rest) * 0x1p112; /* The exponent biases are 127 and 15. */
}

static inline double load(tg_type type, const unsigned char *bytes, int64_t index)
{
    uint16_t half;
    int32_t word;
    switch (type) {
    case TG_TYPE_F16: memcpy(&half, bytes + index * 2, 2); return f16_from_bits(half);
    case TG_TYPE_BF16:
        memcpy(&half, bytes + index * 2, 2);
        return f32_from_bits((uint32_t)half << 16);
    case TG_TYPE_F32: memcpy(&word, bytes + index * 4, 4); return f32_from_bits((uint32_t)word);
    case TG_TYPE_S32: memcpy(&word, bytes + index * 4, 4); return word;
    case TG_TYPE_S8: return (int8_t)bytes[index];
    case TG_TYPE_U8: return bytes[index];
    default: return NAN;
    }
}

double reference_load(tg_type type, const void *elements, int64_t index)
{
    return load(type, elements, index);
}

/* To nearest even, in a binary format with subnormals and infinities. */
static double round_to_format(double value, int digits, int max_exponent)
{
    if (value == 0 || !isfinite(value)) {
        return value;
    }
    const int exponent = ilogb(value) > 1 - max_exponent ? ilogb(value) : 1 - max_exponent;
    const double step = ldexp(1, exponent - (digits - 1));
    const double rounded = nearbyint(value / step) * step;
    return ilogb(rounded) > max_exponent ? copysign(INFINITY, value) : rounded;
}

static double round_to_type(tg_type type, double value)
{
    if (type == TG_TYPE_F16) {
        return round_to_format(value, 11, 15);
    }
    return round_to_format(value, type == TG_TYPE_BF16 ? 8 : 24, 127);
}

static double wrap_to_s32(double integer)
{
    return integer - 0x1p32 * floor((integer + 0x1p31) / 0x1p32);
}

/* ---- Sums in f32, in any order ------------------------------------------------------------- */

typedef struct sum {
    double value;
    double magnitude; /* Of the terms' absolute values. */
    double flushable; /* The part of `magnitude` with a factor that f32 may flush to zero. */
    int64_t terms;    /* That are not zero. */
    int grid;         /* Every term is a multiple of 2^grid. */
} sum;

static const sum empty_sum = {.grid = FLT_MAX_EXP};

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
    /* On a grid, and within 24 bits of it, every partial sum is an f32. */
    if (total->grid >= FLT_MIN_EXP - 1 && total->magnitude < ldexp(1, total->grid + FLT_MANT_DIG)) {
        return total->flushable;
    }
    /* Each term is cut once as it is formed or aligned, and there is at most one addition for each.
     * The step left over covers the f64 arithmetic here. */
    const double steps = 2 * (double)total->terms + 1;
    return expm1(steps * log1p(ulp)) * total->magnitude + steps * FLT_MIN + total->flushable;
}

/* ---- The product --------------------------------------------------------------------------- */

/* Where a matrix's elements are, in elements. */
typedef struct placement {
    int64_t first, row_step, column_step;
} placement;

static placement place(const tg_matrix *matrix, tg_layout layout, int64_t rows, int64_t columns,
                       int64_t batch)
{
    const int64_t first = batch * matrix->batch_stride;
    const int64_t leading = matrix->leading_dimension;
    if (layout == TG_ROW_MAJOR) {
        return (placement){first, leading ? leading : columns, 1};
    }
    return (placement){first, 1, leading ? leading : rows};
}

static sum inner_product(const reference_product *product, int64_t batch, int64_t row,
                         int64_t column)
{
    const tg_problem *problem = product->problem;
    const tg_dispatch *dispatch = product->dispatch;
    const placement a = place(&dispatch->a, problem->a_layout, dispatch->m, problem->k, batch);
    const placement b = place(&dispatch->b, problem->b_layout, problem->k, problem->n, batch);
    const int64_t a_first = a.first + row * a.row_step;
    const int64_t b_first = b.first + column * b.column_step;
    sum total = empty_sum;
    for (int64_t i = 0; i < problem->k; i++) {
        add_product(&total, load(problem->a_type, product->a, a_first + i * a.column_step),
                    load(problem->b_type, product->b, b_first + i * b.row_step));
    }
    return total;
}

/* ---- The epilogue -------------------------------------------------------------------------- */

typedef struct interval {
    double middle, radius;
} interval;

/* GELU, its tanh form and SiLU are each x * gate(x), where the gate rises from 0 to 1 and its
 * distance from the nearer of those falls as exp(-exponent). */
static interval apply_gate(tg_activation activation, interval input)
{
    const double x = input.middle;
    double exponent = fabs(x);
    if (activation == TG_ACTIVATION_GELU) {
        exponent = x * x / 2;
    } else if (activation == TG_ACTIVATION_GELU_TANH) {
        exponent = 2 * sqrt(2 / M_PI) * fabs(x + 0.044715 * x * x * x);
    }
    const double tail =
        activation == TG_ACTIVATION_GELU ? erfc(fabs(x) / M_SQRT2) / 2 : 1 / (1 + exp(exponent));
    const double gate = x < 0 ? tail : 1 - tail;

    const double steepest_slope = 1.14;
    const double gate_error = tail * (32 + 8 * exponent) * ulp + gate * 5 * ulp + 2 * FLT_MIN;
    const double own_error = x == 0 ? 0 : fabs(x) * gate_error + FLT_MIN;
    return (interval){x * gate, steepest_slope * input.radius + own_error};
}

/* Infinities and NaN come out the same in any order of summation. */
static reference_value activate_non_finite(tg_activation activation, double x)
{
    if (activation == TG_ACTIVATION_NONE || !(x < 0)) {
        return (reference_value){x, x, x};
    }
    /* At minus infinity a gate's formula gives NaN and its limit is zero. Either will do. */
    return (reference_value){activation == TG_ACTIVATION_RELU ? 0 : NAN, 0, 0};
}

static reference_value activate(const tg_problem *problem, interval x)
{
    if (!isfinite(x.middle)) {
        return activate_non_finite(problem->activation, x.middle);
    }
    if (problem->activation != TG_ACTIVATION_NONE && problem->activation != TG_ACTIVATION_RELU) {
        x = apply_gate(problem->activation, x);
    }
    const double lowest = problem->activation == TG_ACTIVATION_RELU ? 0 : -INFINITY;
    /* Rounding is monotonic, so the ends of the range round to the ends of the result's. */
    return (reference_value){fmax(x.middle, lowest),
                             round_to_type(problem->d_type, fmax(x.middle - x.radius, lowest)),
                             round_to_type(problem->d_type, fmax(x.middle + x.radius, lowest))};
}

reference_value reference_element(const reference_product *product, int64_t batch, int64_t row,
                                  int64_t column)
{
    const tg_problem *problem = product->problem;
    const tg_dispatch *dispatch = product->dispatch;
    const bool integers = problem->a_type == TG_TYPE_S8 || problem->a_type == TG_TYPE_U8;
    const sum inner = inner_product(product, batch, row, column);

    /* An s32 sum's conversion to f32 is one of the steps that the epilogue's bound allows. */
    sum epilogue = empty_sum;
    add_product(&epilogue, dispatch->alpha, integers ? wrap_to_s32(inner.value) : inner.value);
    if (dispatch->beta != 0) {
        const placement c = place(&dispatch->c, TG_ROW_MAJOR, dispatch->m, problem->n, batch);
        add_product(&epilogue, dispatch->beta,
                    load(problem->c_type, product->c, c.first + row * c.row_step + column));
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
