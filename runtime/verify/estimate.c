#include "verify/estimate.h"

#include <math.h>

/* An activation's error is at most this share of its argument or its result;
 * docs/internals/testing.md derives a bound that is under 25 / 2^23 of it. */
static const double activation_error = 0x1p-18;
static const double steepest_slope = 1.14;
static const double least_normal_f16 = 0x1p-14;

double tg_value_of(tg_type type, const void *element)
{
    double value = 0;
    tg_convert(type, element, TG_TYPE_F64, &value, 1, NULL);
    return value;
}

double tg_round_to(tg_type type, double value)
{
    char element[sizeof(float)];
    tg_convert(TG_TYPE_F64, &value, type, element, 1, NULL);
    return tg_value_of(type, element);
}

/* How far a sum that may drift can be off: by a truncation at every step, but never by so much that
 * a lost term would pass. */
double tg_drift_of(double magnitude, int64_t terms)
{
    static const double truncation = 0x1p-23;
    static const double share_of_a_term = 0.25;
    const double k = (double)terms;
    return magnitude * fmin(((2 * k) + 1) * truncation, share_of_a_term / k);
}

tg_estimate tg_activated(const tg_epilogue *epilogue, tg_estimate x)
{
    const double value = tg_activate(epilogue, x.value);
    return (tg_estimate){value, tg_epilogue_needs(epilogue, TG_STEP_ACTIVATION)
                                    ? (fmax(steepest_slope, fabsf(epilogue->slope)) * x.error) +
                                          (fmax(fabs(x.value), fabs(value)) * activation_error)
                                    : x.error};
}

/* A slope's error is as large as an activation's at 1. */
tg_estimate tg_times_slope(const tg_epilogue *epilogue, tg_estimate x, double kept)
{
    const double slope = tg_activation_slope(epilogue, kept);
    const double size = fabs(x.value) + x.error;
    return (tg_estimate){x.value * slope, (x.error * fabs(slope)) +
                                              (size * fmax(fabs(slope), 1) * activation_error)};
}

/* Values between layers may be rounded from anywhere within their bounds. */
tg_estimate tg_rounded(tg_type type, tg_estimate x)
{
    double low = tg_round_to(type, x.value - x.error);
    double high = tg_round_to(type, x.value + x.error);
    if (type == TG_TYPE_F16 &&
        fabs(x.value) - x.error < least_normal_f16) { /* It may be flushed. */
        low = fmin(low, 0);
        high = fmax(high, 0);
    }
    return (tg_estimate){(low + high) / 2, (high - low) / 2};
}

/* Vulkan does not promise to keep f16 subnormals, and a device that flushes them should still have
 * kernels. */
bool tg_is_result(tg_type type, tg_estimate exact, double actual)
{
    const bool may_flush =
        type == TG_TYPE_F16 && fabs(exact.value) - exact.error < least_normal_f16;
    return (actual >= tg_round_to(type, exact.value - exact.error) &&
            actual <= tg_round_to(type, exact.value + exact.error)) ||
           (may_flush && actual == 0);
}
