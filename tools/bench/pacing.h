/* How much work goes into one submission, and how many rounds are timed. Pure functions.
 *
 * Drivers reset a GPU when a submission runs for a second or two, so sizes come from probes: start
 * with pacing_first, time it, and follow pacing_next until pacing_grew says no. */
#ifndef TILEGEMM_BENCH_PACING_H
#define TILEGEMM_BENCH_PACING_H

#include <stdbool.h>
#include <stdint.h>

enum { PACING_MAX_REPEATS = 1024 };

typedef struct pacing {
    int64_t m;
    int64_t row_granule; /* A band that is not all of M is a multiple of this many rows. */
    double row_flops;
    double limit_seconds; /* What no submission should pass. */
} pacing;

/* Either some whole products, or one band of a product's rows. */
typedef struct submission {
    int64_t rows;
    uint32_t repeats;
} submission;

/* What even the slowest device finishes within the limit, or else one granule. */
submission pacing_first(const pacing *pace);

/* The size to use, given that `probe` took `seconds`. */
submission pacing_next(const pacing *pace, submission probe, double seconds);

/* Whether `next` is so far beyond `probe` that it should be timed in turn. */
bool pacing_grew(submission probe, submission next);

/* An odd number of rounds: fewer when one round of every contender takes long. */
int pacing_rounds(double round_seconds);

#endif
