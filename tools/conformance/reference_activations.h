/* The reference's activations and their slopes, and how far a correct kernel may be from them. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_ACTIVATIONS_H
#define TILEGEMM_CONFORMANCE_REFERENCE_ACTIVATIONS_H

#include "conformance/reference_ranges.h"
#include "conformance/reference_sums.h"

/* ---- Activations --------------------------------------------------------------------------- */

typedef struct interval {
    double middle, radius;
} interval;

/* An activation says what it makes of a range, before the rounding to D's type. The range is never
 * NaN, but may be a single infinity. */
static inline reference_value identity(interval x)
{
    return (reference_value){x.middle, x.middle - x.radius, x.middle + x.radius};
}

static inline reference_value relu(interval x)
{
    const reference_value y = identity(x);
    return (reference_value){fmax(y.value, 0), fmax(y.least, 0), fmax(y.most, 0)};
}

/* Of a gate that rises from 0 to 1. `tail` is its distance from the nearer of those, and falls as
 * exp(-exponent). Working it out may cost `steps` roundings besides those of the exponential. */
static inline interval gate_at(double x, double exponent, double tail, double steps)
{
    const double gate = x < 0 ? tail : 1 - tail;
    return (interval){gate, tail * (steps + 8 * exponent) * ulp + gate * 5 * ulp + 2 * FLT_MIN};
}

/* x * gate(x). */
static inline reference_value gated(interval input, double exponent, double tail)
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

static inline reference_value gelu(interval x)
{
    return gated(x, x.middle * x.middle / 2, erfc(fabs(x.middle) / M_SQRT2) / 2);
}

static inline reference_value gelu_tanh(interval input)
{
    const double x = input.middle;
    const double exponent = 2 * sqrt(2 / M_PI) * fabs(x + 0.044715 * x * x * x);
    return gated(input, exponent, 1 / (1 + exp(exponent)));
}

static inline reference_value silu(interval x)
{
    return gated(x, fabs(x.middle), 1 / (1 + exp(fabs(x.middle))));
}

static inline reference_value sigmoid(interval x)
{
    const double exponent = fmin(fabs(x.middle), DBL_MAX_EXP); /* The tail is 0 from there on. */
    const interval gate = gate_at(x.middle, exponent, 1 / (1 + exp(exponent)), 8);
    return identity((interval){gate.middle, (x.radius / 4) + gate.radius});
}

static inline reference_value hyperbolic_tangent(interval x)
{
    const double y = tanh(x.middle);
    return identity((interval){y, x.radius + (y == 0 ? 0 : (12 * ulp * fabs(y)) + FLT_MIN)});
}

/* Leaky ReLU is this, and then the identity. */
static inline interval leak(interval x, double slope)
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

static inline double leaky_slope(const tg_problem *problem)
{
    return problem->slope != 0 ? problem->slope : 0.01F;
}

static inline reference_value activate(const tg_problem *problem, tg_activation activation,
                                       interval x)
{
    if (!isfinite(x.middle)) { /* These come out the same in any order of summation. */
        x.radius = 0;
    }
    if (activation == TG_ACTIVATION_LEAKY_RELU) {
        x = leak(x, leaky_slope(problem));
    }
    return isnan(x.middle) ? identity(x) : activations[activation](x);
}

/* ---- Slopes -------------------------------------------------------------------------------- */

static inline double logistic(double z)
{
    return 1 / (1 + exp(-z));
}

static inline double slope_of_sigmoid(double z)
{
    return logistic(z) * logistic(-z);
}

static inline double slope_of_tanh(double z)
{
    return 4 * slope_of_sigmoid(2 * z);
}

static inline double slope_of_silu(double z)
{
    return logistic(z) + z * slope_of_sigmoid(z);
}

static inline double slope_of_gelu(double z)
{
    return erfc(-z / M_SQRT2) / 2 + z * exp(-z * z / 2) / sqrt(2 * M_PI);
}

static inline double slope_of_gelu_tanh(double z)
{
    const double linear = 2 * sqrt(2 / M_PI) * z;
    const double cubic = 0.044715 * linear * z * z;
    return logistic(linear + cubic) + (linear + 3 * cubic) * slope_of_sigmoid(linear + cubic);
}

/* In the order of tg_activation. Those that are made of straight lines have none. */
static double (*const curved_slopes[])(double z) = {
    NULL,          NULL, slope_of_gelu, slope_of_gelu_tanh, slope_of_silu, slope_of_sigmoid,
    slope_of_tanh, NULL};
_Static_assert(sizeof curved_slopes / sizeof *curved_slopes == TG_ACTIVATION_COUNT,
               "each activation needs a slope");

/* x times the slope of the problem's activation at z. */
static inline reference_value times_slope(const tg_problem *problem, reference_value x, double z)
{
    const double slope_error = 0x1p-19;
    const double flat = 1000; /* From here on, a slope has reached its limit. */
    if (curved_slopes[problem->activation] != NULL) {
        const double slope =
            curved_slopes[problem->activation](fabs(z) > flat ? copysign(flat, z) : z);
        return range_times(x, identity((interval){slope, slope_error}));
    }
    if (problem->activation == TG_ACTIVATION_RELU) {
        return z <= 0 ? only_value(0) : x;
    }
    const bool leaks = problem->activation == TG_ACTIVATION_LEAKY_RELU && !(z > 0);
    return leaks ? range_times(x, only_value(leaky_slope(problem))) : x;
}

#endif
