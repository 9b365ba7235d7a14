/* Integer helpers. Sizes saturate instead of wrapping, so one comparison with a limit at the end of
 * a calculation catches an overflow anywhere in it. */
#ifndef TG_BASE_ARITHMETIC_H
#define TG_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>

#define TG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TG_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t tg_saturating_add(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t tg_saturating_multiply(uint64_t a, uint64_t b)
{
    const bool both_small = (a | b) <= UINT32_MAX; /* Spares the usual case a division. */
    return both_small || b == 0 || a <= UINT64_MAX / b ? a * b : UINT64_MAX;
}

static inline uint64_t tg_divide_up(uint64_t value, uint64_t divisor)
{
    return (value / divisor) + (value % divisor != 0);
}

/* tg_divide_up for sizes, which fit 31 bits: a 32-bit division is much the faster. */
static inline uint32_t tg_tiles_over(uint64_t size, uint32_t tile)
{
    return size == 0 ? 0 : (((uint32_t)size - 1) / tile) + 1;
}

static inline uint64_t tg_round_up(uint64_t value, uint64_t multiple)
{
    return tg_saturating_multiply(tg_divide_up(value, multiple), multiple);
}

static inline bool tg_is_power_of_two(uint64_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

/* The largest power of two that divides a value; 0 for 0. */
static inline uint64_t tg_lowest_bit(uint64_t value)
{
    return value & (~value + 1);
}

static inline uint64_t tg_greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        const uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* Well-mixed bits for each number: SplitMix64's finaliser. */
static inline uint64_t tg_scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

#endif
