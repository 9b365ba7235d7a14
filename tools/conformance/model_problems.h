/* The problems of the features that models need. They have too many options to list as forms, so
 * they are drawn. None has a limit on its workspace, or any sizes but a network's N and K and a
 * convolution's K. Any groups number one. */
#ifndef TILEGEMM_CONFORMANCE_MODEL_PROBLEMS_H
#define TILEGEMM_CONFORMANCE_MODEL_PROBLEMS_H

#include "conformance/forms.h"
#include "conformance/subcase.h"

/* One that has the feature, and any of the others that go with it. */
tg_problem draw_model_problem(random_source *random, case_feature feature);

/* One that a real model has. */
tg_problem typical_problem(case_feature feature);

/* Gives a problem these sizes, or the nearest above that its gate, groups, layers and images allow.
 */
tg_problem problem_resized(tg_problem problem, int64_t m, int64_t n, int64_t k,
                           int64_t batch_count);

/* Whether no form describes it. */
bool has_options_of_models(const tg_problem *problem);

#endif
