/* One way to compute a workload: a kernel of ours in one layout, or one of a peer's paths. */
#ifndef TILEGEMM_BENCH_CONTENDER_H
#define TILEGEMM_BENCH_CONTENDER_H

#include "bench/pacing.h"
#include "bench/workload.h"

enum { CONTENDER_MAX_ROUNDS = 999 };

typedef struct contender contender;

typedef struct contender_functions {
    /* Computes `size.rows` rows from `first_row` on, `size.repeats` times, and waits. One with a
     * device clock stores the time taken. */
    cli_exit (*submit)(contender *self, int64_t first_row, submission size, double *seconds);
    /* Copy the whole of D, packed, to and from the device. */
    cli_exit (*write_d)(contender *self, const void *d);
    cli_exit (*read_d)(contender *self, void *d);
    /* Replaces the inputs on the device, once `work` has become the workload's twin. */
    cli_exit (*write_inputs)(contender *self);
    void (*destroy)(contender *self);
    bool has_device_clock;
} contender_functions;

/* Seconds for one product. */
typedef struct timing {
    double median, least, most;
} timing;

/* The first member of each implementation's own struct. */
struct contender {
    const contender_functions *functions;
    contender *next;
    const workload *work;

    const tg_plan *plan; /* Ours. */
    const char *peer;    /* NULL for ours. */
    const char *name; /* Our kernel, or the peer's path. Of a path's contenders the best counts. */
    const char
        *detail; /* What was asked of our planner, or how this way differs within its path. */
    const char *baseline;        /* Its name, if this is ours on another form of the product. */
    fp8_accumulator accumulator; /* It sets the error bound. */
    bool tuned;
    bool may_round_a; /* To 8 bits. */
    cli_layout layout;
    int64_t row_granule; /* M, if it cannot work in bands. */

    /* Filled by the race. */
    submission size;
    double probe_seconds; /* For one product. */
    double samples[CONTENDER_MAX_ROUNDS];
    timing seconds;
    bool verified;
    bool rounded_a; /* It passed only by the bound that allows for that. */
};

/* Adds to the end of a list. */
static inline void contender_append(contender **list, contender *entrant)
{
    while (*list != NULL) {
        list = &(*list)->next;
    }
    *list = entrant;
}

static inline void contender_destroy_all(contender *list)
{
    while (list != NULL) {
        contender *next = list->next;
        list->functions->destroy(list);
        list = next;
    }
}

#endif
