/* A CUDA driver with just enough in it for the cuBLASLt peer: host memory, one stream, graphs, and
 * a clock that moves only by what each product says it took. Misuse aborts. */
#ifndef TG_TESTS_TOOLS_BENCH_MOCK_MOCK_DRIVER_H
#define TG_TESTS_TOOLS_BENCH_MOCK_MOCK_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(condition)                                                                            \
    ((condition) ? (void)0 : (fprintf(stderr, "%s: broken: %s\n", __func__, #condition), abort()))

/* Element (i, j) is at data[i * steps[0] + j * steps[1]]. */
typedef struct mock_matrix {
    void *data;
    int type; /* A cudaDataType. */
    size_t steps[2];
    const float *scales; /* Or NULL. */
    int scale_mode;      /* A cublasLtMatmulMatrixScale_t. */
} mock_matrix;

typedef struct mock_product {
    void (*compute)(const struct mock_product *product);
    mock_matrix a, b, d;
    size_t rows, columns, depth;
    double alpha, milliseconds;
} mock_product;

/* Runs the product, or adds it to the graph being captured. */
void mock_submit(CUstream stream, const mock_product *product);

/* Whether these bytes are all in one allocation. */
bool mock_is_allocated(const void *address, size_t size);

/* Objects are counted: any that is left when the program ends aborts it. */
void *mock_object_create(size_t size);
void mock_object_destroy(void *object);

#endif
