/* One product of arrays from files, run on a device. */
#ifndef TILEGEMM_MATMUL_PRODUCT_H
#define TILEGEMM_MATMUL_PRODUCT_H

#include "matmul/request.h"
#include "matmul/staging.h"

/* To be released even after a failure. A zeroed one may be too. */
typedef struct product_result {
    staged_elements d;   /* In C order. */
    json_t *explanation; /* Of the plan's schedule. */
    char kernel[256];
    char device[256];
} product_result;

/* The product as the files have it, before any batch is folded. */
tg_problem product_problem(const product_request *request);

/* Opens the device, and closes it again before it returns. */
cli_exit product_run(const product_request *request, product_result *result);
void product_result_release(product_result *result);

#endif
