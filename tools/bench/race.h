/* Times contenders against each other on one shape, and verifies what they computed. */
#ifndef TILEGEMM_BENCH_RACE_H
#define TILEGEMM_BENCH_RACE_H

#include "bench/contender.h"
#include "cli/host.h"

typedef struct race {
    contender *contenders; /* Those that share a workload are next to each other. */
    double limit_seconds;  /* For one submission. */
    int rounds;            /* 0 leaves it to race_run, which stores its choice. */
    bool is_quiet;         /* It says nothing of its progress. */
    bool host_clock; /* Set by race_run: some contender has no device clock, so none is used. */
} race;

/* Warms a contender up, and finds from timed probes how often a round should repeat its product. */
cli_exit race_probe(const race *event, contender *entrant);

/* Times every probed contender once in each round, so that drift reaches all alike. The last round
 * starts from a poisoned D and is verified. So is one more, untimed, on the workload's exact twin,
 * whose inputs the contenders then keep. A wrong result is reported, and is not a failure here. */
cli_exit race_run(race *event);

/* An odd number of rounds: fewer when one round of every contender takes long. */
int race_default_rounds(double round_seconds);

/* Sorts the samples. */
timing timing_of(double *samples, int count);

#endif
