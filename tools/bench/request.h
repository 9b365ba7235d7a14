/* What the bench command was asked to do. */
#ifndef TILEGEMM_BENCH_REQUEST_H
#define TILEGEMM_BENCH_REQUEST_H

#include "bench/peer.h"
#include "inspect/shape_list.h"

enum { REQUEST_MAX_KERNELS = 64 };

typedef struct request {
    shape_list shapes;                        /* None stands for the default benchmark. */
    const char *kernels[REQUEST_MAX_KERNELS]; /* "auto" is the planner's choice. */
    size_t kernel_count;
    product_recipe recipe;
    const char *baseline; /* Its name, or NULL. */
    product_recipe baseline_recipe;
    const char *device, *tuning, *report;
    const peer *peer;
    const char *peer_folder;
    int64_t rounds;      /* 0: not given. */
    float limit_seconds; /* 0: not given. */
    bool cached, no_ceilings, list, json;
} request;

/* The request is to be released whatever the outcome. */
cli_exit request_parse(int argc, char **argv, request *asked);
void request_release(request *asked);

#endif
