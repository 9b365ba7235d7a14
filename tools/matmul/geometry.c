#include "matmul/geometry.h"

#include "matmul/groups.h"

#include <inttypes.h>

enum { OUTER, BATCH, ROWS, COLUMNS };

/* A single row or column lies in both layouts, and is best read along its length. */
static tg_layout input_layout(const matrix_view *view)
{
    const bool prefers_columns = view->columns.size == 1 || !view_lies_in(view, TG_ROW_MAJOR);
    return prefers_columns && view_lies_in(view, TG_COLUMN_MAJOR) ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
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
        return CLI_REFUSE("%s: is a scalar, but A and B need rank 1 to %d",
                          a->shape.rank == 0 ? a->name : b->name, ARRAY_MAX_RANK);
    }
    if (b->block_format != NULL && b->shape.rank > 1 && !transpose_b) {
        return CLI_REFUSE("%s: its %s blocks run along its last axis, which must be K; add "
                          "--transpose-b",
                          b->name, b->block_format);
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
    left->layout = input_layout(left);
    right->layout = input_layout(right);
    geometry->shape = (cli_shape){left->rows.size, right->columns.size, left->columns.size};
    geometry->views[TG_OPERAND_D] = (matrix_view){.outer = SINGLE_AXIS, .batch = SINGLE_AXIS};
    return CLI_SUCCESS;
}

/* Beyond NumPy's rules, B's count may divide A's. */
static bool join_axes(view_axis a, view_axis b, view_axis *joint)
{
    joint->size = a.size != 1 ? a.size : b.size;
    return a.size == 1 || b.size == 1 || a.size == b.size ||
           (b.size > 0 && a.size > b.size && a.size % b.size == 0);
}

static cli_exit resolve_batch(const file_array *a, const file_array *b, product_geometry *geometry)
{
    matrix_view *views = geometry->views;
    const matrix_view *right = &views[geometry->group_count > 0 ? TG_OPERAND_D : TG_OPERAND_B];
    if (!join_axes(views[TG_OPERAND_A].outer, right->outer, &views[TG_OPERAND_D].outer) ||
        !join_axes(views[TG_OPERAND_A].batch, right->batch, &views[TG_OPERAND_D].batch)) {
        return CLI_REFUSE(
            "batch counts differ: %s has shape %s, but %s has shape %s; on each batch "
            "axis, A's count must be 1 or a multiple of B's",
            a->name, shape_to_text(&a->shape).string, b->name, shape_to_text(&b->shape).string);
    }
    return CLI_SUCCESS;
}

/* `has_axis` says which of OUTER to COLUMNS are axes of the result. */
static array_shape result_shape(const product_geometry *geometry, const bool has_axis[])
{
    const matrix_view *d = &geometry->views[TG_OPERAND_D];
    const int64_t sizes[] = {d->outer.size, d->batch.size, geometry->shape.m, geometry->shape.n};
    array_shape shape = {.rank = 0};
    for (int axis = OUTER; axis <= COLUMNS; axis++) {
        if (has_axis[axis]) {
            shape.sizes[shape.rank++] = sizes[axis];
        }
    }
    return shape;
}

static bool broadcast_c(const file_array *c, const bool has_axis[], product_geometry *geometry)
{
    const matrix_view *d = &geometry->views[TG_OPERAND_D];
    matrix_view *view = &geometry->views[TG_OPERAND_C];
    view_axis *const axes[] = {&view->outer, &view->batch, &view->rows, &view->columns};
    int place = 0;
    for (int axis = COLUMNS; axis >= OUTER; axis--) {
        *axes[axis] = has_axis[axis] ? view_axis_from_end(c, place++) : SINGLE_AXIS;
    }
    return c->shape.rank <= place && view_stretch(&view->columns, geometry->shape.n) &&
           view_stretch(&view->rows, geometry->shape.m) &&
           (view->batch.size == 1 || view->batch.size == d->batch.size) &&
           (view->outer.size == 1 || view->outer.size == d->outer.size);
}

/* `could_be_c` says that it would broadcast as one, and that there is no other. */
static cli_exit resolve_bias(const file_array *bias, bool could_be_c, product_geometry *geometry)
{
    const int64_t groups = geometry->group_count;
    matrix_view *view = &geometry->views[TG_OPERAND_BIAS];
    *view = view_of(bias, false);
    if (bias->shape.rank == 2) {
        view->batch = view->rows;
        view->rows = SINGLE_AXIS;
    }
    if (view->outer.size == 1 && view->rows.size == 1 &&
        (view->batch.size == 1 || (groups > 0 && view->batch.size == groups)) &&
        view_stretch(&view->columns, geometry->shape.n)) {
        return CLI_SUCCESS;
    }
    const cli_text rows =
        cli_format(", in one row or in one for each of B's %" PRId64 " matrices", groups);
    return CLI_REFUSE("%s: has shape %s, but a bias has one value for each column%s, and N is "
                      "%" PRId64 "%s",
                      bias->name, shape_to_text(&bias->shape).string, groups > 0 ? rows.string : "",
                      geometry->shape.n, could_be_c ? "; give it as --c instead" : "");
}

/* Batches that share B, and whose rows of A and of C follow on, are the rows of one product. */
static bool can_fold(const product_geometry *geometry, bool has_c)
{
    const matrix_view *views = geometry->views;
    const int64_t count = geometry_batch_count(geometry);
    return count > 1 && geometry->group_count == 0 && geometry->shape.m <= TG_MAX_SIZE / count &&
           view_matrices(&views[TG_OPERAND_A]) == count &&
           views[TG_OPERAND_A].layout == TG_ROW_MAJOR && view_matrices(&views[TG_OPERAND_B]) == 1 &&
           (!has_c || view_matrices(&views[TG_OPERAND_C]) == count);
}

/* One product may be added to each of a batch of C. */
static void take_batch_of_c(const file_array *c, bool has_axis[], product_geometry *geometry)
{
    matrix_view *d = &geometry->views[TG_OPERAND_D];
    view_axis *const axes[] = {&d->outer, &d->batch};
    for (int axis = OUTER; axis <= BATCH && has_axis[ROWS] && has_axis[COLUMNS]; axis++) {
        has_axis[axis] |= c->shape.rank > COLUMNS - axis;
        view_stretch(axes[axis], view_axis_from_end(c, COLUMNS - axis).size);
    }
}

static cli_exit resolve_result(const file_array *const arrays[TG_OPERAND_COUNT],
                               product_geometry *geometry)
{
    const file_array *c = arrays[TG_OPERAND_C];
    const int a_rank = arrays[TG_OPERAND_A]->shape.rank;
    const int b_rank = arrays[TG_OPERAND_B]->shape.rank;
    const bool is_grouped = geometry->group_count > 0;
    const int rank = is_grouped || a_rank > b_rank ? a_rank : b_rank;
    bool has_axis[] = {rank > 3, rank > 2, a_rank > 1, b_rank > 1};
    if (c != NULL) {
        take_batch_of_c(c, has_axis, geometry);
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
    const int64_t count = geometry->views[TG_OPERAND_D].batch.size;
    const bool may_be_misread =
        is_grouped || (bias->shape.rank == 2 && count > 1 && bias->shape.sizes[0] == count);
    product_geometry scratch = *geometry;
    return resolve_bias(bias, c == NULL && !may_be_misread && broadcast_c(bias, has_axis, &scratch),
                        geometry);
}

cli_exit geometry_resolve(const file_array *const arrays[TG_OPERAND_COUNT], bool transpose_a,
                          bool transpose_b, product_geometry *geometry)
{
    const file_array *a = arrays[TG_OPERAND_A];
    const file_array *b = arrays[TG_OPERAND_B];
    const file_array *bias = arrays[TG_OPERAND_BIAS];
    *geometry = (product_geometry){.group_count = 0};
    CLI_TRY(resolve_inputs(a, b, transpose_a, transpose_b, geometry));
    CLI_TRY(groups_resolve(arrays, geometry));
    if (geometry->choices > 0) {
        return bias != NULL ? resolve_bias(bias, false, geometry) : CLI_SUCCESS;
    }
    CLI_TRY(resolve_batch(a, b, geometry));
    return resolve_result(arrays, geometry);
}

int64_t geometry_batch_count(const product_geometry *geometry)
{
    return view_matrices(&geometry->views[TG_OPERAND_D]);
}

int64_t geometry_matrix_of(const product_geometry *geometry, tg_operand id, int64_t batch)
{
    const matrix_view *all = &geometry->views[TG_OPERAND_D];
    const matrix_view *own = &geometry->views[id];
    const int64_t outer = batch / all->batch.size * own->outer.size / all->outer.size;
    const int64_t inner = batch % all->batch.size * own->batch.size / all->batch.size;
    return (outer * own->batch.size) + inner;
}
