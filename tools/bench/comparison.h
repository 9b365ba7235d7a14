/* Two files of benchmarks, product by product. */
#ifndef TILEGEMM_BENCH_COMPARISON_H
#define TILEGEMM_BENCH_COMPARISON_H

#include <jansson.h>

#define COMPARISON_RULE                                                                            \
    "Speed is old time over new. A change counts if it passes both runs' spreads."

/* Takes two of what saved_load gives, and returns the document that docs/command-line.md describes.
 * A slowdown of over `most_percent` is a regression, unless that is below 0. */
json_t *comparison_make(const json_t *older, const json_t *newer, double most_percent);

/* The new result of one of its products, or else the old. */
const json_t *comparison_either(const json_t *product);

#endif
