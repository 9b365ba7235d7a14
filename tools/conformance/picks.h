/* Picks among the values of a problem's options. */
#ifndef TILEGEMM_CONFORMANCE_PICKS_H
#define TILEGEMM_CONFORMANCE_PICKS_H

#include "conformance/subcase.h"

static inline uint32_t one_of(random_source *random, const uint32_t *values, size_t bytes)
{
    return values[random_bits(random) % (bytes / sizeof *values)];
}

#define ONE_OF(random, ...)                                                                        \
    one_of(random, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static inline tg_type draw_float(random_source *random)
{
    return ONE_OF(random, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F32);
}

static inline tg_type draw_float_or_none(random_source *random)
{
    return one_in(random, 3) ? TG_TYPE_NONE : draw_float(random);
}

#endif
