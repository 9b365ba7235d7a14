#include "matmul/geometry.h"

#include <inttypes.h>
#include <string.h>

static const view_axis single = {1, 0, 1};

/* Axes are counted from the end, as broadcasting lines them up, and missing ones have size 1. */
static view_axis axis_from_end(const file_array *array, int place)
{
    int64_t sizes[ARRAY_MAX_RANK] = {1, 1, 1};
    const size_t rank = (size_t)array->shape.rank;
    memcpy(sizes + (ARRAY_MAX_RANK - rank), array->shape.sizes, rank * sizeof sizes[0]);
    const int axis = ARRAY_MAX_RANK - 1 - place;
    int64_t stride = 1;
    for (int other = 0; other < ARRAY_MAX_RANK; other++) {
        if (array->is_fortran_order ? other < axis : other > axis) {
            stride *= sizes[other];
        }
    }
    return sizes[axis] == 1 ? single : (view_axis){sizes[axis], stride, 1};
}

matrix_view view_of(const file_array *array, bool transpose)
{
    return (matrix_view){.batch = axis_from_end(array, 2),
                         .rows = axis_from_end(array, transpose ? 0 : 1),
                         .columns = axis_from_end(array, transpose ? 1 : 0)};
}

static bool has_stride(view_axis axis, int64_t stride)
{
    return axis.size == 1 || (axis.stride == stride && axis.repeats == 1);
}

bool view_lies_in(const matrix_view *view, tg_layout layout)
{
    const view_axis inner = layout == TG_ROW_MAJOR ? view->columns : view->rows;
    const view_axis outer = layout == TG_ROW_MAJOR ? view->rows : view->columns;
    return view_bytes(view, 1) == 0 || (has_stride(inner, 1) && has_stride(outer, inner.size) &&
                                        has_stride(view->batch, inner.size * outer.size));
}

/* A single row or column lies in both layouts, and is best read along its length. */
static tg_layout input_layout(const matrix_view *view)
{
    const bool prefers_columns = view->columns.size == 1 || !view_lies_in(view, TG_ROW_MAJOR);
    return prefers_columns && view_lies_in(view, TG_COLUMN_MAJOR) ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
}

static bool stretch(view_axis *axis, int64_t size)
{
    axis->size = axis->size == 1 ? size : axis->size;
    return axis->size == size;
}

static cli_exit refuse_inner_sizes(const file_array *a, const file_array *b,
                                   const matrix_view *a_view, const matrix_view *b_view,
                                   bool transpose_b)
{
    const char *hint = "";
    if (b->shape.rank > 1 && a_view->columns.size == b_view->columns.size) {
        hint = transpose_b ? "; they would agree without --transpose-b"
                           : "; if B's file holds N x K, as PyTorch weights do, add --transpose-b";
    }
    return CLI_REFUSE("K differs: %s with shape %s gives %" PRId64 ", but %s with shape %s gives "
                      "%" PRId64 "%s",
                      a->name, shape_to_text(&a->shape).string, a_view->columns.size, b->name,
                      shape_to_text(&b->shape).string, b_view->rows.size, hint);
}

static cli_exit resolve_inputs(const file_array *a, const file_array *b, bool transpose_a,
                               bool transpose_b, product_geometry *geometry)
{
    if (a->shape.rank == 0 || b->shape.rank == 0) {
        return CLI_REFUSE("%s: is a scalar, but A and B need rank 1 to 3",
                          a->shape.rank == 0 ? a->name : b->name);
    }
    /* A vector is a row on the left and a column on the right, transposed or not. */
    matrix_view *left = &geometry->views[TG_OPERAND_A];
    matrix_view *right = &geometry->views[TG_OPERAND_B];
    *left = view_of(a, transpose_a && a->shape.rank > 1);
    *right = view_of(b, transpose_b || b->shape.rank == 1);
    if (left->columns.size != right->rows.size) {
        return refuse_inner_sizes(a, b, left, right, transpose_b);
    }
    left->is_transposed = transpose_a && a->shape.rank > 1;
    right->is_transposed = transpose_b && b->shape.rank > 1;
    const int64_t b_batches = geometry->group_count > 0 ? 1 : right->batch.size;
    if (left->batch.size != b_batches && left->batch.size != 1 && b_batches != 1) {
        return CLI_REFUSE("batch counts differ: %s has shape %s, but %s has shape %s", a->name,
                          shape_to_text(&a->shape).string, b->name,
                          shape_to_text(&b->shape).string);
    }
    /* The library takes groups of whole rows. */
    left->layout = geometry->group_count > 0 ? TG_ROW_MAJOR : input_layout(left);
    right->layout = input_layout(right);
    geometry->shape = (cli_shape){left->rows.size, right->columns.size, left->columns.size};
    geometry->batch_count = left->batch.size != 1 ? left->batch.size : b_batches;
    return CLI_SUCCESS;
}

/* `has_axis` says which of batch, rows and columns are axes of the result. */
static array_shape result_shape(const product_geometry *geometry, const bool has_axis[3])
{
    const int64_t sizes[] = {geometry->batch_count, geometry->shape.m, geometry->shape.n};
    array_shape shape = {.rank = 0};
    for (int axis = 0; axis < ARRAY_MAX_RANK; axis++) {
        if (has_axis[axis]) {
            shape.sizes[shape.rank++] = sizes[axis];
        }
    }
    return shape;
}

static bool broadcast_c(const file_array *c, const bool has_axis[3], product_geometry *geometry)
{
    matrix_view *view = &geometry->views[TG_OPERAND_C];
    int place = 0;
    view->columns = has_axis[2] ? axis_from_end(c, place++) : single;
    view->rows = has_axis[1] ? axis_from_end(c, place++) : single;
    view->batch = has_axis[0] ? axis_from_end(c, place++) : single;
    return c->shape.rank <= place && stretch(&view->columns, geometry->shape.n) &&
           stretch(&view->rows, geometry->shape.m) &&
           (view->batch.size == 1 || view->batch.size == geometry->batch_count);
}

/* `could_be_c` says that it would broadcast as one, and that there is no other. */
static cli_exit resolve_bias(const file_array *bias, bool could_be_c, product_geometry *geometry)
{
    matrix_view *view = &geometry->views[TG_OPERAND_BIAS];
    *view = view_of(bias, false);
    if (view->batch.size != 1 || view->rows.size != 1 ||
        !stretch(&view->columns, geometry->shape.n)) {
        return CLI_REFUSE("%s: has shape %s, but a bias has one value for each column, and N is "
                          "%" PRId64 "%s",
                          bias->name, shape_to_text(&bias->shape).string, geometry->shape.n,
                          could_be_c ? "; give it as --c instead" : "");
    }
    return CLI_SUCCESS;
}

static cli_exit count_groups(const file_array *groups, const file_array *b,
                             product_geometry *geometry)
{
    const matrix_view view = view_of(groups, false);
    const int64_t count = (int64_t)shape_bytes(&groups->shape, 1) - 1;
    if (count < 1 || (view.columns.size != count + 1 && view.rows.size != count + 1)) {
        return CLI_REFUSE("%s: has shape %s, but the offsets of G groups are a vector of G + 1",
                          groups->name, shape_to_text(&groups->shape).string);
    }
    if (count != view_of(b, false).batch.size) {
        return CLI_REFUSE("%s: its %" PRId64 " offsets make %" PRId64
                          " groups, but %s has shape %s, "
                          "and needs a matrix for each",
                          groups->name, count + 1, count, b->name, shape_to_text(&b->shape).string);
    }
    geometry->group_count = count;
    geometry->views[TG_OPERAND_GROUP_OFFSETS] = view;
    return CLI_SUCCESS;
}

cli_exit geometry_check_groups(const file_array *offsets, int64_t m)
{
    const element_span *elements = &offsets->elements;
    if (elements->count > TG_MAX_GROUP_COUNT + 1) {
        return CLI_REFUSE("%s: makes %zu groups, but the limit is %d", offsets->name,
                          elements->count - 1, TG_MAX_GROUP_COUNT);
    }
    CLI_TRY(elements_check_whole(offsets->name, elements, (value_range){0, (double)m},
                                 "offsets into the rows of A"));
    for (size_t i = 1; i < elements->count; i++) {
        if (element_at(elements, i) < element_at(elements, i - 1)) {
            return CLI_REFUSE("%s: element %zu is %.0f, after %.0f, but offsets must ascend; they "
                              "are the running sum of the groups' sizes",
                              offsets->name, i, element_at(elements, i),
                              element_at(elements, i - 1));
        }
    }
    const int64_t rows =
        (int64_t)(element_at(elements, elements->count - 1) - element_at(elements, 0));
    if (rows < m) {
        cli_say("note: %s: %" PRId64 " of %" PRId64 " rows are in no group, and are zeros in D",
                offsets->name, m - rows, m);
    }
    return CLI_SUCCESS;
}

/* Batches that share B, and whose rows of A and of C follow on, are the rows of one product. */
static bool can_fold(const product_geometry *geometry, bool has_c)
{
    const matrix_view *views = geometry->views;
    const int64_t count = geometry->batch_count;
    return count > 1 && geometry->group_count == 0 && count * geometry->shape.m <= TG_MAX_SIZE &&
           views[TG_OPERAND_A].batch.size == count && views[TG_OPERAND_A].layout == TG_ROW_MAJOR &&
           views[TG_OPERAND_B].batch.size == 1 &&
           (!has_c || views[TG_OPERAND_C].batch.size == count);
}

cli_exit geometry_resolve(const file_array *const arrays[TG_OPERAND_COUNT], bool transpose_a,
                          bool transpose_b, product_geometry *geometry)
{
    const file_array *a = arrays[TG_OPERAND_A];
    const file_array *b = arrays[TG_OPERAND_B];
    const file_array *c = arrays[TG_OPERAND_C];
    *geometry = (product_geometry){.batch_count = 1};
    CLI_TRY(arrays[TG_OPERAND_GROUP_OFFSETS]
                ? count_groups(arrays[TG_OPERAND_GROUP_OFFSETS], b, geometry)
                : CLI_SUCCESS);
    CLI_TRY(resolve_inputs(a, b, transpose_a, transpose_b, geometry));
    const bool is_grouped = geometry->group_count > 0;
    bool has_axis[] = {a->shape.rank == 3 || (b->shape.rank == 3 && !is_grouped), a->shape.rank > 1,
                       b->shape.rank > 1};
    if (c != NULL && c->shape.rank == 3 && has_axis[1] && has_axis[2] &&
        geometry->batch_count == 1) {
        has_axis[0] = true; /* One product is added to each of a batch of C. */
        geometry->batch_count = c->shape.sizes[0];
    }
    geometry->result = result_shape(geometry, has_axis);
    if (c != NULL && !broadcast_c(c, has_axis, geometry)) {
        return CLI_REFUSE("%s: has shape %s, which does not broadcast to the result's %s", c->name,
                          shape_to_text(&c->shape).string, shape_to_text(&geometry->result).string);
    }
    geometry->is_folded = can_fold(geometry, c != NULL);
    const file_array *bias = arrays[TG_OPERAND_BIAS];
    if (bias == NULL) {
        return CLI_SUCCESS;
    }
    /* Rows that may be meant for groups or for a batch's matrices would, as C, go to rows of D. */
    const bool may_be_misread = is_grouped || (bias->shape.rank == 2 && geometry->batch_count > 1 &&
                                               bias->shape.sizes[0] == geometry->batch_count);
    product_geometry scratch = *geometry;
    return resolve_bias(bias, c == NULL && !may_be_misread && broadcast_c(bias, has_axis, &scratch),
                        geometry);
}

size_t view_bytes(const matrix_view *view, size_t element_size)
{
    const array_shape shape = {3, {view->batch.size, view->rows.size, view->columns.size}};
    return shape_bytes(&shape, element_size);
}

size_t view_index(const matrix_view *view, int64_t batch, int64_t row, int64_t column)
{
    return (size_t)((batch * view->batch.stride) + (row / view->rows.repeats * view->rows.stride) +
                    (column / view->columns.repeats * view->columns.stride));
}

void view_copy(const matrix_view *view, size_t element_size, const void *from, void *to)
{
    char *next = to;
    for (int64_t batch = 0; batch < view->batch.size; batch++) {
        for (int64_t row = 0; row < view->rows.size; row++) {
            const size_t first = view_index(view, batch, row, 0);
            for (int64_t column = 0; column < view->columns.size; column++) {
                const size_t index = first + view_index(view, 0, 0, column);
                memcpy(next, (const char *)from + (index * element_size), element_size);
                next += element_size;
            }
        }
    }
}
