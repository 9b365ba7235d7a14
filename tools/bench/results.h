/* A race's outcome as JSON, and that JSON as a table. */
#ifndef TILEGEMM_BENCH_RESULTS_H
#define TILEGEMM_BENCH_RESULTS_H

#include "bench/race.h"

/* An array with an entry for each contender of ours. In its "peers" is the fastest verified
 * contender of each peer path, with our ratio to it. NULL when out of memory. */
json_t *results_from_race(const race *event);

void results_print_heading(void);

/* Prints one race's array. */
void results_print(const json_t *results);

#endif
