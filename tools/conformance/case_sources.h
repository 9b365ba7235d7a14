/* Where the cases of a list come from. Each source appends its own. */
#ifndef TILEGEMM_CONFORMANCE_CASE_SOURCES_H
#define TILEGEMM_CONFORMANCE_CASE_SOURCES_H

#include "conformance/cases.h"

typedef struct case_builder {
    const tg_profile *profile;
    const case_request *request;
    int64_t compute_units;
    case_list *list;
} case_builder;

/* Gives the case its number, and what it needs to know of the device. */
cli_exit case_append(const case_builder *builder, const conformance_case *added);

/* Of a case that forces its kernel, and draws its sizes. */
int forced_subcase_count(const case_builder *builder, case_feature feature);

/* Cases that force these kernels, which are those of the feature. */
cli_exit add_forced_cases(const case_builder *builder, case_feature feature,
                          const kernel_list *kernels);

/* Cases that leave the kernel to the planner. */
cli_exit add_planned_cases(const case_builder *builder, case_feature feature);

cli_exit add_invariance_cases(const case_builder *builder);
cli_exit add_tuned_cases(const case_builder *builder);

/* The one case of the request's product. */
cli_exit add_product_case(const case_builder *builder);

#endif
