/* Division by a number that the host knows, as a multiplication and a shift. A GPU has no divider,
 * and a block's tensor cores idle while it finds its next tile. */
#ifndef TG_CUDA_KERNELS_COMMON_DIVISOR_H
#define TG_CUDA_KERNELS_COMMON_DIVISOR_H

#include <stdint.h>

/* For a calculation that the host and the kernels must agree on. */
#ifdef __CUDACC__
#define TG_EITHER_SIDE __host__ __device__ constexpr
#else
#define TG_EITHER_SIDE static inline
#endif

enum { TG_DIVIDEND_BITS = 31 };

typedef struct tg_divisor {
    uint32_t value, multiplier, shift;
} tg_divisor;

/* `value` is from 1 to 2^31. The multiplier exceeds 2^shift / value by less than 1, which adds less
 * than 1 / value to a quotient: never enough to reach the next whole number. */
TG_EITHER_SIDE tg_divisor tg_divisor_of(uint32_t value)
{
    uint32_t shift = TG_DIVIDEND_BITS;
    while (UINT64_C(1) << (shift - TG_DIVIDEND_BITS) < value) {
        shift++;
    }
    const tg_divisor divisor = {value, (uint32_t)(((UINT64_C(1) << shift) + value - 1) / value),
                                shift};
    return divisor;
}

typedef struct tg_division {
    uint32_t quotient, remainder;
} tg_division;

/* `dividend` is below 2^31. */
TG_EITHER_SIDE tg_division tg_divide(uint32_t dividend, tg_divisor divisor)
{
    const uint32_t quotient = (uint32_t)((uint64_t)dividend * divisor.multiplier >> divisor.shift);
    const tg_division division = {quotient, dividend - (quotient * divisor.value)};
    return division;
}

#endif
