/* How arrays of rank 0 to 3 become the matrices of one batched product, by NumPy's rules. */
#ifndef TILEGEMM_MATMUL_GEOMETRY_H
#define TILEGEMM_MATMUL_GEOMETRY_H

#include "cli/options.h"
#include "files/array.h"

typedef enum operand_id { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_BIAS, OPERAND_COUNT } operand_id;

typedef struct view_axis {
    int64_t size;
    int64_t stride; /* In elements; 0 repeats one. */
} view_axis;

/* An array seen as a batch of matrices. One that every product shares has a batch of size 1. */
typedef struct matrix_view {
    view_axis batch, rows, columns;
    tg_layout layout; /* How the device gets it, packed. */
    bool needs_copy;  /* The array does not lie in that layout as it is. */
} matrix_view;

typedef struct product_geometry {
    cli_shape shape;
    int64_t batch_count;
    array_shape result; /* Without the axes that vectors and single matrices lack. */
    matrix_view views[OPERAND_COUNT];
} product_geometry;

/* C and bias may be NULL. */
cli_exit geometry_resolve(const file_array *const arrays[OPERAND_COUNT], bool transpose_a,
                          bool transpose_b, product_geometry *geometry);

/* Elements between the packed rows or columns, and between the packed matrices, of a view. */
int64_t view_leading_dimension(const matrix_view *view);
int64_t view_batch_stride(const matrix_view *view);

/* The bytes of a packed view, or SIZE_MAX where they are too many to count. */
size_t view_bytes(const matrix_view *view, size_t element_size);

/* Packs a view of `from` in row-major order. */
void view_copy(const matrix_view *view, size_t element_size, const void *from, void *to);

#endif
