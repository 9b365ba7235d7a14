/* The answers of every solver to one problem. None of them depends on M. */
#ifndef TG_PLANNER_SURVEY_H
#define TG_PLANNER_SURVEY_H

#include "planner/cost.h"

enum { TG_MAX_SOLVERS = 8 };

typedef struct tg_survey {
    const tg_solver *const *solvers; /* Ends with NULL. */
    tg_request request;
    uint32_t summation; /* That of all its kernels, if the problem is batch-invariant. */

    tg_kernel *kernels; /* Owned. */
    size_t count, capacity;
    bool out_of_memory;

    char reasons[TG_MAX_SOLVERS][TG_REASON_SIZE]; /* Empty for a solver that made an offer. */
} tg_survey;

/* `problem` has been through tg_problem_read. Release the survey whether or not this succeeds. */
tg_status tg_survey_take(tg_survey *survey, const tg_solver *const *solvers,
                         const tg_profile *profile, const tg_problem *problem, bool aligned,
                         tg_error *error);
void tg_survey_release(tg_survey *survey);

/* Whether the kernel sums as the problem requires. */
bool tg_survey_admits(const tg_survey *survey, const tg_problem *problem, const tg_kernel *kernel);

/* Gives the cheapest kernel with its split, and returns its cost; infinity if there is none. */
double tg_survey_choose(const tg_survey *survey, const tg_workload *workload, tg_kernel *chosen);

bool tg_kernels_equal(const tg_kernel *a, const tg_kernel *b);

#endif
