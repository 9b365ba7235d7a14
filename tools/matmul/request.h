/* What is to be multiplied, once the files have been read and their shapes and types settled. */
#ifndef TILEGEMM_MATMUL_REQUEST_H
#define TILEGEMM_MATMUL_REQUEST_H

#include "matmul/groups.h"
#include "matmul/types.h"

typedef struct product_request {
    const file_array *arrays[TG_OPERAND_COUNT]; /* NULL for one that is absent. */
    product_geometry geometry;
    product_types types;
    tg_scaling a_scaling, b_scaling;
    row_range grouped_rows; /* The rest of D is zeros. */
    bool batch_invariant;
    float alpha, beta, slope;
    tg_activation activation;
    const char *device, *kernel; /* NULL leaves the choice to the library. */
    const char *tuning_path;     /* Or NULL. */
} product_request;

#endif
