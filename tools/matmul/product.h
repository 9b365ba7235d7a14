/* One product of arrays from files, run on a device. */
#ifndef TILEGEMM_MATMUL_PRODUCT_H
#define TILEGEMM_MATMUL_PRODUCT_H

#include "matmul/request.h"
#include "matmul/staging.h"

/* Starts zeroed. The caller releases both members, even after a failure. */
typedef struct product_result {
    staged_elements d; /* In C order. */
    json_t *run; /* Its "kernel" and "device_name", and the plan's "self_checked" and "dropped". */
} product_result;

/* The product as the files have it, before any batch is folded. */
tg_problem product_problem(const product_request *request);

/* Opens the device, and closes it again before it returns. */
cli_exit product_run(const product_request *request, product_result *result);

#endif
