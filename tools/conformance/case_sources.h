/* Where the cases of a list come from. Each source appends its own. */
#ifndef TILEGEMM_CONFORMANCE_CASE_SOURCES_H
#define TILEGEMM_CONFORMANCE_CASE_SOURCES_H

#include "conformance/case.h"

/* Cases that force these kernels, which are those of the feature. */
void add_forced_cases(const case_builder *builder, case_feature feature,
                      const kernel_list *kernels);

/* Cases that leave the kernel to the planner. */
cli_exit add_planned_cases(const case_builder *builder, case_feature feature);

cli_exit add_invariance_cases(const case_builder *builder);
product_subcase invariance_subcase(const conformance_case *which, random_source *random, int index);

cli_exit add_tuned_cases(const case_builder *builder);

/* For a CUDA device, which gets those whose kernels it has. Of a subcase for
 * ASSUMPTION_OVERLAP_IN_GRAPHS, chain.h takes only the kernel and the seed. */
cli_exit add_assumption_cases(const case_builder *builder);
product_subcase assumption_subcase(const conformance_case *which, uint64_t seed, int index);

/* The one case of the request's product. */
cli_exit add_product_case(const case_builder *builder);

#endif
