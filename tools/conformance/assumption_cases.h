/* Cases that each aim at one assumption. The paired cases meet most of them too, but by the luck of
 * the draw, and would not say which had failed. */
#ifndef TILEGEMM_CONFORMANCE_ASSUMPTION_CASES_H
#define TILEGEMM_CONFORMANCE_ASSUMPTION_CASES_H

#include "conformance/case.h"

/* For a CUDA device, which gets those whose kernels it has. */
cli_exit add_assumption_cases(const case_builder *builder);

/* For ASSUMPTION_OVERLAP_IN_GRAPHS, only its kernel and seed count: see chain.h. */
product_subcase assumption_subcase(const conformance_case *which, uint64_t seed, int index);

#endif
