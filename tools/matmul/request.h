/* What is to be multiplied, once the files have been read and their shapes and types settled. */
#ifndef TILEGEMM_MATMUL_REQUEST_H
#define TILEGEMM_MATMUL_REQUEST_H

#include "matmul/scales.h"

typedef struct product_request {
    const file_array *arrays[TG_OPERAND_COUNT]; /* NULL for one that is absent. */
    product_geometry geometry;
    type_choice types[TG_OPERAND_COUNT]; /* TG_TYPE_NONE for one that is absent. */

    /* A gate has a twin of B, and of each of its scales, zeros, offsets and bias. */
    const file_array *gate_arrays[TG_OPERAND_COUNT];
    product_geometry gate_geometry;

    tg_problem problem; /* Its activation, slope, kernel, scalings and flags for speed; the rest is
                           above. */
    bool batch_invariant;
    float alpha, beta;
    const char *device, *tuning_path; /* Either may be NULL. */
} product_request;

/* What the options say about how to read the files. */
typedef struct request_wishes {
    bool transpose_a, transpose_b;
    type_wishes types;
    scale_wishes scales;
} request_wishes;

/* Settles the geometry, types and scalings of a request that has the rest. */
cli_exit request_resolve(product_request *request, request_wishes wishes);

/* clang-format off */
#define SLOPE_OPTION(target) \
    {"slope", "X", "of leaky-relu below zero (default 0.01)", cli_parse_float, target, 0}
/* clang-format on */

/* Makes that option's value, or NaN if it was not given, what a problem with those activations
 * takes. */
cli_exit request_settle_slope(float *slope, tg_activation *activations, int count);

static inline bool request_is_gated(const product_request *request)
{
    return request->gate_arrays[TG_OPERAND_B] != NULL;
}

#endif
