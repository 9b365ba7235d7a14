/* One product of arrays from files, run on a device. */
#ifndef TILEGEMM_MATMUL_PRODUCT_H
#define TILEGEMM_MATMUL_PRODUCT_H

#include "matmul/staging.h"

/* Starts zeroed. The caller releases both members, even after a failure. */
typedef struct product_result {
    staged_elements d; /* In C order. */
    json_t *report;    /* What --json prints. */
} product_result;

/* Opens the device, and closes it again before it returns. */
cli_exit product_run(const product_request *request, product_result *result);

#endif
