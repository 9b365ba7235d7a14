/* What the bench command was asked to do. */
#ifndef TILEGEMM_BENCH_REQUEST_H
#define TILEGEMM_BENCH_REQUEST_H

#include "bench/peer.h"
#include "inspect/planning.h"
#include "inspect/shape_list.h"

enum { REQUEST_MAX_KERNELS = 64, REQUEST_MAX_TYPES = 16 /* More than there are. */ };

typedef struct request {
    shape_list shapes;                        /* None stands for the default benchmark. */
    const char *kernels[REQUEST_MAX_KERNELS]; /* "auto" is the planner's choice. */
    size_t kernel_count;
    tg_type in_types[REQUEST_MAX_TYPES]; /* Each is a run of its own. There is at least one. */
    size_t type_count;
    product_recipe recipe;
    planning_options planning;
    const char *baseline; /* Its name, or NULL. */
    product_recipe baseline_recipe;
    bool times_layers_singly; /* That is the baseline, which then has no recipe of its own. */
    const char *device, *tuning, *report;
    const peer *peer;
    const char *peer_folder;
    int64_t rounds;      /* 0: not given. */
    float limit_seconds; /* 0: not given. */
    bool has_default_shapes;
    bool cached, no_ceilings, list, json;
} request;

/* Its shapes are to be released whatever the outcome. */
cli_exit request_parse(int argc, char **argv, request *asked);

/* Once the device is known: adds the suites, and the shapes and limit that were not given. */
void request_apply_defaults(request *asked, bool cpu);

/* Sets the recipes for one of the types of input. They start as those of the first. */
cli_exit request_narrow(request *asked, tg_type in_type);

#endif
