/* A case fixes all that needs a kernel to be compiled, which is slow. Its subcases vary the rest.
 *
 * The cases depend on the device and on the request, and never on a seed: every run
 * on a device builds the same pipelines, and so finds them in the driver's cache. */
#ifndef TILEGEMM_CONFORMANCE_CASE_H
#define TILEGEMM_CONFORMANCE_CASE_H

#include "conformance/assumptions.h"
#include "conformance/kernels.h"

/* What --kernel and the reports call the transfer cases, and those that force no kernel. */
#define TRANSFER_NAME "transfer"
#define PLANNER_NAME "planner"

enum { MAX_PLANNED_ROWS = 64, ANY_SPLIT = -1, DEFAULT_SEED = 1 };
enum { HOPPER = 90 }; /* A CUDA architecture. */

typedef struct conformance_case {
    int number; /* From 1. It seeds the subcases. */
    case_feature feature;
    assumption about;
    bool is_transfer; /* It runs no product. Its number is one more than its form. */
    int subcase_count;
    tg_problem problem; /* All but its sizes, unless the kernel is left to the planner. */
    found_kernel kernel;
    int64_t split; /* A split-k; ANY_SPLIT for one above 1 that varies; 0 for the planner's. */
    bool full;     /* As in the request. */
    bool long_sum; /* One subcase has a very long K, or a great many groups. */
    bool
        plain; /* It has little or no epilogue, and its alpha is 1 unless the data needs another. */
    char baseline_kernel[KERNEL_NAME_SIZE]; /* As in a subcase. */
    int64_t compute_units;                  /* Of the device. */

    /* A case with these leaves the kernel to the planner, and runs M at the ends of its intervals.
     */
    int planned_row_count;
    int64_t planned_rows[MAX_PLANNED_ROWS];
} conformance_case;

typedef struct case_list {
    conformance_case *cases; /* From host_grow. Release with free, whatever the outcome. */
    int count;
} case_list;

typedef struct case_request {
    const char *kernel;      /* NULL, or a filter in the syntax of tg_problem.kernel. */
    unsigned features;       /* A bit for each case_feature, or 0 for all. */
    bool full;               /* Pair more options, and pair them with every kernel. */
    const tg_tuning *tuning; /* NULL, or the one for FEATURE_TUNED. */
    bool styles_only; /* For batch invariance, force one kernel of each style and not every one. */
} case_request;

/* The kernel that it forces, or PLANNER_NAME. */
const char *case_kernel(const conformance_case *which);

void case_describe(const conformance_case *which, char text[DESCRIPTION_SIZE]);

#endif
