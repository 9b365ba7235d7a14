/* Draws all of a subcase but its sizes: its split, where its operands lie, and what they hold. */
#ifndef TILEGEMM_CONFORMANCE_DRAWING_H
#define TILEGEMM_CONFORMANCE_DRAWING_H

#include "conformance/case.h"

/* Unless `aligned`, A or B is not. */
product_subcase draw_subcase(const conformance_case *which, random_source *random,
                             const tg_problem *problem, int64_t m, int64_t batch_count,
                             bool aligned);

#endif
