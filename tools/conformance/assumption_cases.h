/* Cases that each aim at one assumption. The paired cases meet most of them too, but by the luck of
 * the draw, and would not say which had failed. */
#ifndef TILEGEMM_CONFORMANCE_ASSUMPTION_CASES_H
#define TILEGEMM_CONFORMANCE_ASSUMPTION_CASES_H

#include "conformance/assumptions.h"
#include "conformance/cases.h"

typedef struct assumption_case {
    assumption about; /* For ASSUMPTION_OVERLAP_IN_GRAPHS, its subcases are those of chain.h. */
    conformance_case product;
} assumption_case;

int assumption_case_count(void);

/* Makes one for a CUDA device, unless it has no such kernel: then `about` is ASSUMPTION_NONE. */
cli_exit assumption_case_make(const tg_profile *profile, int index, assumption_case *made);

product_subcase assumption_subcase(const assumption_case *which, uint64_t seed, int index);

#endif
