/* What makes a problem sound, on any device. */
#ifndef TG_PRODUCT_SOUNDNESS_H
#define TG_PRODUCT_SOUNDNESS_H

#include "product/product.h"

/* Copies and checks the caller's problem, and fills in its defaults. */
tg_status tg_problem_read(const tg_problem *theirs, tg_problem *problem, tg_error *error);

/* That a gated product has an even N. */
tg_status tg_check_pairs(bool is_gated, int64_t n, tg_error *error);

#endif
