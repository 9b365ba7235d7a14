/* Runs the two test GEMMs on small integers, whose products are exact. */
#ifndef TG_SIMULATOR_PRODUCTS_H
#define TG_SIMULATOR_PRODUCTS_H

#include "harness.h"

typedef struct product {
    const char *kernel; /* "wgmma_gemm" or "mma_gemm". */
    int m, n, k;
    unsigned clusters;              /* Of the persistent kernel. */
    const char *mark, *replacement; /* An edit of the PTX, or NULL. */
} product;

/* If the kernel finishes, `wrong` counts the elements of C that differ from the host's. */
CUresult run_product(product p, size_t *wrong);

#endif
