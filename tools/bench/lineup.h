/* Who races on each shape: our kernels in every layout, a baseline and a peer. */
#ifndef TILEGEMM_BENCH_LINEUP_H
#define TILEGEMM_BENCH_LINEUP_H

#include "bench/request.h"

/* For one form. Set the first four members. */
typedef struct lineup {
    request asked; /* Narrowed to that form. */
    tg_device *device;
    json_t *profile;
    tg_tuning *tuning;

    tg_problem problem; /* Of the form that was asked for, with no shape but its layers'. */
    void *peer_state;   /* If it is set, the caller closes it. */
    const char *peer_version;
} lineup;

/* Picks kernels if none were asked for, and opens the peer. Refuses now what would otherwise be
 * refused after minutes of timing. */
cli_exit lineup_prepare(lineup *self);

/* Races on one shape. Gives what results_from_race does, which the caller releases. If
 * `results` is NULL, it only checks that the race would not be refused. */
cli_exit lineup_race(const lineup *self, const shape_row *row, json_t **results);

#endif
