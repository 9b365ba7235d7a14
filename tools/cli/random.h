/* Seeded random numbers (SplitMix64) that are the same on every machine. Any state is a seed. */
#ifndef TILEGEMM_CLI_RANDOM_H
#define TILEGEMM_CLI_RANDOM_H

#include <stdint.h>

typedef struct random_source {
    uint64_t state;
} random_source;

static inline uint64_t random_bits(random_source *source)
{
    uint64_t bits = source->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

/* One of the unrelated sequences that a seed has, by a pair of numbers below 2^32. */
static inline random_source random_sequence(uint64_t seed, int64_t major, int64_t minor)
{
    return (random_source){random_bits(&(random_source){seed}) + ((uint64_t)major << 32) +
                           (uint64_t)minor};
}

/* From `least` to `most`, both included. */
static inline int64_t random_between(random_source *source, int64_t least, int64_t most)
{
    return least + (int64_t)(random_bits(source) % ((uint64_t)(most - least) + 1));
}

/* Uniform in [-1, 1). */
static inline double random_real(random_source *source)
{
    return ((double)(random_bits(source) >> 11) * 0x1p-52) - 1.0;
}

#endif
