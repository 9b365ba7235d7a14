/* The cases of products that a device gets, and their subcases. */
#ifndef TILEGEMM_CONFORMANCE_CASES_H
#define TILEGEMM_CONFORMANCE_CASES_H

#include "cli/options.h"
#include "conformance/case.h"

cli_parser cli_parse_feature; /* Adds one to case_request.features. */

/* docs/internals/testing.md says what the cases cover. Finding none is refused. */
cli_exit case_list_select(const tg_profile *profile, const case_request *request, case_list *list);

/* The one case of the kernel that a product would run on packed operands. The product has no
 * epilogue, and leaves its kernel and its tuning to the request. */
cli_exit case_list_of_product(const tg_profile *profile, const case_request *request,
                              tg_problem product, case_list *list);

/* The subcase with an index below the case's subcase_count. */
product_subcase case_subcase(const conformance_case *which, uint64_t seed, int index);

/* A subcase of the case's kernel with the given sizes, and all else drawn from `random`. A grouped
 * case has one batch at most, and draws its groups. */
product_subcase case_subcase_of_size(const conformance_case *which, random_source *random,
                                     int64_t m, int64_t n, int64_t k, int64_t batch_count);

#endif
