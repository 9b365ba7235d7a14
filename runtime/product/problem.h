/* Checking a tg_problem, and lowering it. */
#ifndef TG_PRODUCT_PROBLEM_H
#define TG_PRODUCT_PROBLEM_H

#include "product/product.h"

/* Whether building a kernel may wait for the driver's compiler. */
typedef enum tg_compiling { TG_MAY_COMPILE, TG_MAY_NOT_COMPILE } tg_compiling;

/* A product, and how its kernels are to be chosen. The pointers are the caller's, as in
 * tg_problem, and last only as long as its call. */
typedef struct tg_order {
    tg_product product;
    const char *kernel;
    const tg_tuning *tuning;
    bool skips_self_check;
    tg_compiling compiling;
} tg_order;

tg_status tg_problem_lower(const tg_problem *theirs, tg_order *order, tg_error *error);

/* For what runs a product at its max_m and max_batch_count, and needs something to look at. */
tg_status tg_check_not_empty(const tg_product *product, tg_error *error);

#endif
