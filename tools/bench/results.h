/* A race's outcome as JSON, and that JSON as a table. */
#ifndef TILEGEMM_BENCH_RESULTS_H
#define TILEGEMM_BENCH_RESULTS_H

#include "bench/race.h"

/* An array with an entry for each kernel and layout that was asked for. In its "peers" is the
 * fastest verified contender of each peer path, with our ratio to it, and in its "baseline" the
 * same for our own. NULL when out of memory. */
json_t *results_from_race(const race *event);

#define RESULTS_CPU_NOTE "This device is a CPU, so the figures say nothing about a GPU."

/* `run` is as summary.h has it, and needs no results yet. */
void results_print_heading(const json_t *run);

/* Prints the array of one race, or of several. */
void results_print(const json_t *results);

#endif
