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

/* Whether no form describes it. */
bool has_options_of_models(const tg_problem *problem);

#endif
