#include "matmul/view.h"

#include <string.h>

view_axis view_axis_from_end(const file_array *array, int place)
{
    const array_shape *shape = &array->shape;
    const int axis = shape->rank - 1 - place;
    if (axis < 0 || shape->sizes[axis] == 1) {
        return SINGLE_AXIS;
    }
    uint64_t stride = 1; /* It wraps only in an array that is empty. */
    for (int other = 0; other < shape->rank; other++) {
        if (array->is_fortran_order ? other < axis : other > axis) {
            stride *= (uint64_t)shape->sizes[other];
        }
    }
    return (view_axis){shape->sizes[axis], (int64_t)stride, 1};
}

matrix_view view_of(const file_array *array, bool transpose)
{
    return (matrix_view){.outer = view_axis_from_end(array, 3),
                         .batch = view_axis_from_end(array, 2),
                         .rows = view_axis_from_end(array, transpose ? 0 : 1),
                         .columns = view_axis_from_end(array, transpose ? 1 : 0)};
}

bool view_stretch(view_axis *axis, int64_t size)
{
    axis->size = axis->size == 1 ? size : axis->size;
    return axis->size == size;
}

int64_t view_matrices(const matrix_view *view)
{
    return view->outer.size * view->batch.size;
}

size_t view_bytes(const matrix_view *view, size_t element_size)
{
    const array_shape shape = {3, {view_matrices(view), view->rows.size, view->columns.size}};
    return shape_bytes(&shape, element_size);
}

bool view_lies_in(const matrix_view *view, tg_layout layout)
{
    const bool by_rows = layout == TG_ROW_MAJOR;
    const view_axis axes[] = {by_rows ? view->columns : view->rows,
                              by_rows ? view->rows : view->columns, view->batch, view->outer};
    uint64_t stride = 1;
    bool is_packed = true;
    for (size_t i = 0; i < sizeof axes / sizeof *axes; i++) {
        is_packed &=
            axes[i].size == 1 || ((uint64_t)axes[i].stride == stride && axes[i].repeats == 1);
        stride *= (uint64_t)axes[i].size;
    }
    return is_packed || view_bytes(view, 1) == 0;
}

static size_t along(view_axis axis, int64_t index)
{
    return (size_t)(index / axis.repeats * axis.stride);
}

size_t view_index(const matrix_view *view, int64_t matrix, int64_t row, int64_t column)
{
    return along(view->outer, matrix / view->batch.size) +
           along(view->batch, matrix % view->batch.size) + along(view->rows, row) +
           along(view->columns, column);
}

void view_copy(const matrix_view *view, size_t element_size, const void *from, void *to)
{
    const view_axis lines = view->layout == TG_ROW_MAJOR ? view->rows : view->columns;
    const view_axis within = view->layout == TG_ROW_MAJOR ? view->columns : view->rows;
    char *next = to;
    for (int64_t matrix = 0; matrix < view_matrices(view); matrix++) {
        for (int64_t line = 0; line < lines.size; line++) {
            const size_t first = view_index(view, matrix, 0, 0) + along(lines, line);
            for (int64_t i = 0; i < within.size; i++, next += element_size) {
                memcpy(next, (const char *)from + ((first + along(within, i)) * element_size),
                       element_size);
            }
        }
    }
}
