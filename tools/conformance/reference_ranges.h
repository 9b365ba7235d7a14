/* f32 arithmetic on the reference's ranges, for the steps that follow an activation. Each step may
 * round either way, and may flush a subnormal. A range whose value is NaN also allows a NaN. */
#ifndef TILEGEMM_CONFORMANCE_REFERENCE_RANGES_H
#define TILEGEMM_CONFORMANCE_REFERENCE_RANGES_H

#include "conformance/number_formats.h"
#include "conformance/reference.h"

static const reference_value any_value = {NAN, -INFINITY, INFINITY};

static inline reference_value only_value(double value)
{
    return (reference_value){value, value, value};
}

/* The greatest f32, of those that are not subnormal, that is not above the value. */
static inline double f32_below(double value)
{
    if (is_subnormal(value)) {
        return value > 0 ? 0 : -FLT_MIN;
    }
    const double nearest = round_to_type(TG_TYPE_F32, value);
    return nearest > value ? nextafterf((float)nearest, -INFINITY) : nearest;
}

/* The same for a sum, which an f64 may itself have to round. */
static inline double f32_below_sum(double x, double y)
{
    const double total = x + y;
    const double share_of_y = total - x;
    const double rest = (x - (total - share_of_y)) + (y - share_of_y);
    return f32_below(rest < 0 ? nextafter(total, -INFINITY) : total);
}

/* Whether it holds an infinity and other values too, so that nothing is known of the next step. */
static inline bool is_open_ended(reference_value x)
{
    return x.least < x.most && isinf(x.most - x.least);
}

static inline bool holds_zero(reference_value x)
{
    return x.least <= 0 && x.most >= 0;
}

static inline reference_value range_times(reference_value x, reference_value y)
{
    if (is_open_ended(x) || is_open_ended(y)) {
        return any_value;
    }
    const double ends[] = {x.least * y.least, x.least * y.most, x.most * y.least, x.most * y.most};
    const bool may_be_nan = (isinf(x.most) && holds_zero(y)) || (isinf(y.most) && holds_zero(x));
    return (reference_value){may_be_nan ? NAN : x.value * y.value,
                             f32_below(fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3]))),
                             -f32_below(-fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3])))};
}

static inline reference_value range_plus(reference_value x, reference_value y)
{
    if (is_open_ended(x) || is_open_ended(y)) {
        return any_value;
    }
    const double least = f32_below_sum(x.least, y.least);
    return (reference_value){isnan(least) ? NAN : x.value + y.value, least,
                             -f32_below_sum(-x.most, -y.most)};
}

/* Rounding is monotonic, so the ends of a range round to the ends of the result's. */
static inline reference_value range_rounded(tg_type type, reference_value x)
{
    return (reference_value){x.value, round_to_type(type, x.least), round_to_type(type, x.most)};
}

#endif
