/* A case fixes all that needs a kernel to be compiled, which is slow. Its subcases vary the rest.
 *
 * The cases depend on the device and on the request, and never on a seed: every run
 * on a device builds the same pipelines, and so finds them in the driver's cache. */
#ifndef TILEGEMM_CONFORMANCE_CASES_H
#define TILEGEMM_CONFORMANCE_CASES_H

#include "cli/options.h"
#include "cli/random.h"
#include "conformance/kernels.h"

enum { MAX_PLANNED_ROWS = 64, ANY_SPLIT = -1, DEFAULT_SEED = 1 };

typedef struct conformance_case {
    int number; /* From 1. */
    case_feature feature;
    int subcase_count;
    tg_problem problem; /* All but its sizes, unless the kernel is left to the planner. */
    found_kernel kernel;
    int64_t split; /* A split-k; ANY_SPLIT for one above 1 that varies; 0 for the planner's. */
    bool full;     /* As in the request. */
    bool long_sum; /* One subcase has a very long K, or a great many groups. */
    bool plain;    /* It has no epilogue, and its alpha is 1 unless the data needs another. */
    char baseline_kernel[KERNEL_NAME_SIZE]; /* As in a subcase. */
    int64_t compute_units;                  /* Of the device. */

    /* A case with these leaves the kernel to the planner, and runs M at the ends of its intervals.
     */
    int planned_row_count;
    int64_t planned_rows[MAX_PLANNED_ROWS];
} conformance_case;

typedef struct case_list {
    conformance_case *cases; /* Release with free, whatever the outcome. */
    int count;
} case_list;

typedef struct case_request {
    const char *kernel;      /* NULL, or a filter in the syntax of tg_problem.kernel. */
    unsigned features;       /* A bit for each case_feature, or 0 for all. */
    bool full;               /* Pair more options, and pair them with every kernel. */
    const tg_tuning *tuning; /* NULL, or the one for FEATURE_TUNED. */
    /* NULL, or one whose form alone is to be checked, on the one kernel that `kernel` names. */
    const tg_problem *product;
    bool styles_only; /* For batch invariance, force one kernel of each style and not every one. */
} case_request;

cli_parser cli_parse_feature; /* Adds one to case_request.features. */

/* docs/internals/testing.md says what the cases cover. Finding none is refused. */
cli_exit case_list_select(const tg_profile *profile, const case_request *request, case_list *list);

/* The same, for plain products alone. */
cli_exit case_list_create(const tg_profile *profile, const char *kernel, bool full,
                          case_list *list);

cli_exit read_compute_units(const tg_profile *profile, int64_t *count);

void case_describe(const conformance_case *which, char text[DESCRIPTION_SIZE]);

/* The subcase with an index below the case's subcase_count. */
product_subcase case_subcase(const conformance_case *which, uint64_t seed, int index);

/* A subcase of the case's kernel with the given sizes, and all else drawn from `random`. A grouped
 * case has one batch at most, and draws its groups. */
product_subcase case_subcase_of_size(const conformance_case *which, random_source *random,
                                     int64_t m, int64_t n, int64_t k, int64_t batch_count);

#endif
