/* An array seen as a stack of matrices, which may be transposed or stretched without a copy. */
#ifndef TILEGEMM_MATMUL_VIEW_H
#define TILEGEMM_MATMUL_VIEW_H

#include "files/array.h"

typedef struct view_axis {
    int64_t size;
    int64_t stride;  /* In elements; 0 repeats one, as on every axis of size 1. */
    int64_t repeats; /* Of each element, before the next. */
} view_axis;

#define SINGLE_AXIS ((view_axis){1, 0, 1})

/* A batch axis along which every product shares a matrix has size 1. */
typedef struct matrix_view {
    view_axis outer, batch, rows, columns;
    tg_layout layout;   /* How the device gets it, packed. */
    bool is_transposed; /* The file of A or B, that is. */
} matrix_view;

/* Axes are counted from the end, as broadcasting lines them up, and missing ones have size 1. */
view_axis view_axis_from_end(const file_array *array, int place);

/* An array's last two axes as rows and columns, or the other way round. */
matrix_view view_of(const file_array *array, bool transpose);

/* Gives an axis of size 1 that size. Returns whether it then has it. */
bool view_stretch(view_axis *axis, int64_t size);

/* Through both batch axes. */
int64_t view_matrices(const matrix_view *view);

/* The bytes of a packed view, or SIZE_MAX where they are too many to count. */
size_t view_bytes(const matrix_view *view, size_t element_size);

/* Whether the array is already packed in that layout. */
bool view_lies_in(const matrix_view *view, tg_layout layout);

/* Where an element is in the array. A view of one matrix has it for any `matrix`. */
size_t view_index(const matrix_view *view, int64_t matrix, int64_t row, int64_t column);

/* Packs a view of `from` in its layout. */
void view_copy(const matrix_view *view, size_t element_size, const void *from, void *to);

#endif
