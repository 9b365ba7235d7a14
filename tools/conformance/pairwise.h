/* Chooses few rows of options that between them hold every pair of values that can go together. */
#ifndef TILEGEMM_CONFORMANCE_PAIRWISE_H
#define TILEGEMM_CONFORMANCE_PAIRWISE_H

#include "cli/random.h"

#include <stdbool.h>

enum { PAIRWISE_MAX_FACTORS = 48 };

typedef struct pairwise_row {
    int values[PAIRWISE_MAX_FACTORS];
} pairwise_row;

typedef struct pairwise_space {
    int factor_count;
    int value_counts[PAIRWISE_MAX_FACTORS];
    uint64_t partners[PAIRWISE_MAX_FACTORS]; /* Set by pairwise_pair. */
    /* Draws a legal row at random. Which pairs can go together is learned from this alone. */
    pairwise_row (*draw)(const void *context, random_source *random);
    const void *context;
} pairwise_space;

/* Asks for the values of each factor in one set to meet those of each in the other. A set has a bit
 * for each factor. A factor that is paired only with itself need only show each of its values. */
void pairwise_pair(pairwise_space *space, uint64_t these, uint64_t those);

/* Returns the rows, to be released with free. They depend on nothing
 * but the space. */
pairwise_row *pairwise_cover(const pairwise_space *space, int *count);

#endif
