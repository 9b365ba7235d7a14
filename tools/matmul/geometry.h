/* How arrays of rank 0 to 3 become the matrices of one batched product, by NumPy's rules. */
#ifndef TILEGEMM_MATMUL_GEOMETRY_H
#define TILEGEMM_MATMUL_GEOMETRY_H

#include "cli/options.h"
#include "files/array.h"

typedef struct view_axis {
    int64_t size;
    int64_t stride;  /* In elements; 0 repeats one, as on every axis of size 1. */
    int64_t repeats; /* Of each element, before the next. */
} view_axis;

/* An array seen as a batch of matrices. One that every product shares has a batch of size 1. */
typedef struct matrix_view {
    view_axis batch, rows, columns;
    tg_layout layout;   /* How the device gets it, packed. */
    bool is_transposed; /* The file of A or B, that is. */
} matrix_view;

typedef struct product_geometry {
    cli_shape shape;
    int64_t batch_count;
    int64_t group_count; /* 0, or the matrices of B, which are then no batch. */
    bool is_folded;      /* The batch runs as one product, of all the rows of A. */
    array_shape result;  /* Without the axes that vectors and single matrices lack. */
    matrix_view views[TG_OPERAND_COUNT];
} product_geometry;

/* All but A and B may be NULL. It leaves the views of scales and zeros to scales_resolve. */
cli_exit geometry_resolve(const file_array *const arrays[TG_OPERAND_COUNT], bool transpose_a,
                          bool transpose_b, product_geometry *geometry);

/* Then refuses offsets unless they ascend from 0 to M, and notes rows that are in no group. The
 * library would survive any, but a file gets told what is wrong. */
cli_exit geometry_check_groups(const file_array *offsets, int64_t m);

/* An array's last two axes as rows and columns, or the other way round. */
matrix_view view_of(const file_array *array, bool transpose);

/* The bytes of a packed view, or SIZE_MAX where they are too many to count. */
size_t view_bytes(const matrix_view *view, size_t element_size);

/* Whether the array is already packed in that layout. */
bool view_lies_in(const matrix_view *view, tg_layout layout);

/* Where an element is in the array. */
size_t view_index(const matrix_view *view, int64_t batch, int64_t row, int64_t column);

/* Packs a view of `from` in row-major order. */
void view_copy(const matrix_view *view, size_t element_size, const void *from, void *to);

#endif
