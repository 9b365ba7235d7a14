/* What the bench command was asked to do. */
#ifndef TILEGEMM_BENCH_REQUEST_H
#define TILEGEMM_BENCH_REQUEST_H

#include "bench/peer.h"
#include "inspect/planning.h"
#include "inspect/shape_list.h"

enum { REQUEST_MAX_KERNELS = 64, REQUEST_MAX_TYPES = 32, REQUEST_NAME_SIZE = 32 };

/* The names that an option was given, each once. */
typedef struct type_names {
    char names[REQUEST_MAX_TYPES][REQUEST_NAME_SIZE];
    size_t count;
} type_names;

typedef struct request {
    shape_list shapes;                        /* None stands for the default benchmark. */
    const char *kernels[REQUEST_MAX_KERNELS]; /* "auto" is the planner's choice. */
    size_t kernel_count;
    type_names in_types, b_types; /* Each pair is a form, and a run of its own. */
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
    bool prints_table;
    bool is_overview; /* The table is the short one, and nothing is said of progress. */
    bool cached, no_ceilings, list, json;
} request;

/* Its shapes are to be released whatever the outcome. */
cli_exit request_parse(int argc, char **argv, request *asked);

/* Once the device is known: adds the suites, and the shapes and limit that were not given. */
void request_apply_defaults(request *asked, bool cpu);

/* There is at least one. */
size_t request_form_count(const request *asked);

/* Sets the recipes for one of the forms. They start as those of the first, and point into `asked`.
 */
cli_exit request_narrow(request *asked, size_t form);

#endif
