/* A race's outcome as JSON. */
#ifndef TILEGEMM_BENCH_RESULTS_H
#define TILEGEMM_BENCH_RESULTS_H

#include "bench/race.h"

/* An array with an entry for each kernel and layout that was asked for. In its "peers" is the
 * fastest verified contender of each peer path, with our ratio to it, and in its "baseline" the
 * same for our own. */
json_t *results_from_race(const race *event);

#endif
