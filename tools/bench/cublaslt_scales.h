/* The scales of an fp8 workload, as cuBLASLt takes them. */
#ifndef TILEGEMM_BENCH_CUBLASLT_SCALES_H
#define TILEGEMM_BENCH_CUBLASLT_SCALES_H

#include "bench/workload.h"

typedef struct lt_scales {
    int32_t mode;
    float *values; /* The caller frees them. */
    size_t size;   /* Bytes. */
} lt_scales;

/* Whether its blocks along K, if it has any, are made of cuBLASLt's. */
bool lt_scales_fit(const tg_problem *problem);

/* For TG_OPERAND_A or TG_OPERAND_B. cuBLASLt wants both scaled alike: whole, by lines or by blocks.
 * The coarser one's scales are repeated to suit, or are ones if it has none. */
cli_exit lt_scales_make(const workload *work, tg_operand operand, lt_scales *scales);

#endif
