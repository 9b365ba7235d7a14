/* One way to compute a workload: a kernel of ours in one layout, or one of a peer's paths. */
#ifndef TILEGEMM_BENCH_CONTENDER_H
#define TILEGEMM_BENCH_CONTENDER_H

#include "bench/workload.h"

enum { CONTENDER_MAX_ROUNDS = 999, CONTENDER_MAX_REPEATS = 1024 };

typedef struct contender contender;

typedef struct contender_functions {
    /* Computes the product `repeats` times, and waits. One with a device clock stores the time. */
    cli_exit (*run)(contender *self, uint32_t repeats, double *seconds);
    /* Sets each of the device's copies of an operand, from bytes in the contender's layout. */
    cli_exit (*write)(contender *self, tg_operand operand, const void *bytes);
    cli_exit (*read_d)(contender *self, void *d);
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

    const tg_plan *plan; /* Ours; of layers that run singly, the last. */
    tg_problem planned;  /* What our plan is for. */
    const char *peer;    /* NULL for ours. */
    const char *name; /* Our kernel, or the peer's path. Of a path's contenders the best counts. */
    const char *detail;   /* What our planner was asked for, or the variant of a peer's path. */
    const char *baseline; /* Its name, if this is ours on another form of the product. */
    kernel_precision precision; /* It sets the error bound. */
    bool tuned;
    bool may_round_a; /* To 8 bits, or to more. */
    bool takes_gguf;  /* The workload's blocks, in place of B and its scales. */
    cli_layout layout;
    uint64_t slices; /* Of ours: the submissions that each product took when it last ran. */

    /* Filled by the race. */
    uint32_t repeats;     /* In a round. */
    double probe_seconds; /* For one product. */
    double samples[CONTENDER_MAX_ROUNDS];
    timing seconds;
    bool verified;
    bool rounded_a; /* It passed only by the bound that allows for that. */
};

/* Adds to the end of a list. */
void contender_append(contender **list, contender *entrant);
void contender_destroy_all(contender *list);

/* Swaps the axes of one matrix of so many lines, each of `k` elements of `size` bytes. */
void contender_transpose(size_t lines, size_t k, size_t size, const char *from, char *to);

/* Writes all the inputs of its workload to the device. */
cli_exit contender_upload(contender *entrant);

#endif
