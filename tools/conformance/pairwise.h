/* Chooses few rows of options that between them hold every pair of values that can go together. */
#ifndef TILEGEMM_CONFORMANCE_PAIRWISE_H
#define TILEGEMM_CONFORMANCE_PAIRWISE_H

#include "cli/random.h"

#include <stdbool.h>

enum { PAIRWISE_MAX_FACTORS = 16 };

typedef struct pairwise_row {
    int values[PAIRWISE_MAX_FACTORS];
} pairwise_row;

typedef struct pairwise_space {
    int factor_count;
    int value_counts[PAIRWISE_MAX_FACTORS];
    bool unpaired[PAIRWISE_MAX_FACTORS]; /* Each of this factor's values need only appear. */
    /* Draws a legal row at random. Which pairs can go together is learned from this alone. */
    pairwise_row (*draw)(const void *context, random_source *random);
    const void *context;
} pairwise_space;

/* Returns the rows, to be released with free, or NULL when out of memory. They depend on nothing
 * but the space. */
pairwise_row *pairwise_cover(const pairwise_space *space, int *count);

#endif
