/* Values with bounds on their errors, and what a right kernel may do to them. */
#ifndef TG_VERIFY_ESTIMATE_H
#define TG_VERIFY_ESTIMATE_H

#include "product/epilogue.h"

/* A value, and how far from it a right kernel may be. */
typedef struct tg_estimate {
    double value, error;
} tg_estimate;

static const double tg_f32_error = 0x1p-23; /* Of one operation, even if it truncates. */

double tg_value_of(tg_type type, const void *element);
double tg_round_to(tg_type type, double value);

/* Of a sum of so many terms, whose sizes add up to `magnitude`. */
double tg_drift_of(double magnitude, int64_t terms);

tg_estimate tg_activated(const tg_epilogue *epilogue, tg_estimate x);

/* Times the activation's slope at `kept`. */
tg_estimate tg_times_slope(const tg_epilogue *epilogue, tg_estimate x, double kept);

tg_estimate tg_rounded(tg_type type, tg_estimate x);

/* Whether `actual` can come of rounding it to that type. */
bool tg_is_result(tg_type type, tg_estimate exact, double actual);

#endif
