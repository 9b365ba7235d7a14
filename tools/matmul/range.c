#include "matmul/range.h"

#include "matmul/staging.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* ---- Integers ------------------------------------------------------------------------------ */

/* The rows of A or the columns of B, through all their matrices, each with K contiguous and
 * less its zero. */
typedef struct integer_lines {
    int16_t *values;
    double *norms; /* Euclidean. */
} integer_lines;

static double largest_magnitude(const file_array *array)
{
    const value_range range = array ? elements_census(&array->elements).range : (value_range){0, 0};
    return fmax(-range.least, range.most);
}

/* The types alone clear nearly every product, with no pass over A and B. A value less its zero has
 * no more magnitude than a u8. */
static bool cannot_wrap(const product_request *request)
{
    const file_array *const *arrays = request->arrays;
    const double room = INT32_MAX - largest_magnitude(arrays[TG_OPERAND_C]) -
                        largest_magnitude(arrays[TG_OPERAND_BIAS]);
    const double k = (double)request->geometry.shape.k;
    return k * UINT8_MAX * UINT8_MAX <= room ||
           k *
                   (largest_magnitude(arrays[TG_OPERAND_A]) +
                    largest_magnitude(arrays[TG_OPERAND_A_ZEROS])) *
                   (largest_magnitude(arrays[TG_OPERAND_B]) +
                    largest_magnitude(arrays[TG_OPERAND_B_ZEROS])) <=
               room;
}

static int64_t dot(const int16_t *a, const int16_t *b, int64_t k)
{
    enum { STRETCH = 256 }; /* A fixed length and a narrow sum let the compiler vectorise. */
    int64_t total = 0;
    for (; k >= STRETCH; k -= STRETCH, a += STRETCH, b += STRETCH) {
        int32_t sum = 0;
        for (int i = 0; i < STRETCH; i++) {
            sum += a[i] * b[i];
        }
        total += sum;
    }
    for (int64_t i = 0; i < k; i++) {
        total += (int64_t)a[i] * b[i];
    }
    return total;
}

/* 0 for an operand that is absent. */
static int64_t element_of(const product_request *request, tg_operand id, int64_t batch, int64_t row,
                          int64_t column)
{
    const file_array *array = request->arrays[id];
    const matrix_view *view = &request->geometry.views[id];
    return array ? (int64_t)element_at(&array->elements, view_index(view, batch, row, column)) : 0;
}

static cli_exit load_lines(const product_request *request, tg_operand id, integer_lines *lines)
{
    const bool is_a = id == TG_OPERAND_A;
    const char *name = request->arrays[id]->name;
    const matrix_view *view = &request->geometry.views[id];
    const int64_t depth = request->geometry.shape.k;
    const int64_t each = is_a ? view->rows.size : view->columns.size;
    const int64_t count = view_matrices(view) * each;
    CLI_TRY(
        staging_allocate(name, (size_t)(count * depth) * sizeof(int16_t), (void **)&lines->values));
    CLI_TRY(staging_allocate(name, (size_t)count * sizeof(double), (void **)&lines->norms));
    for (int64_t line = 0; line < count; line++) {
        const int64_t matrix = line / each;
        const int64_t zero = element_of(request, is_a ? TG_OPERAND_A_ZEROS : TG_OPERAND_B_ZEROS,
                                        matrix, line % each, 0);
        int16_t *values = lines->values + (line * depth);
        for (int64_t k = 0; k < depth; k++) {
            values[k] = (int16_t)((is_a ? element_of(request, id, matrix, line % each, k)
                                        : element_of(request, id, matrix, k, line % each)) -
                                  zero);
        }
        lines->norms[line] = sqrt((double)dot(values, values, depth));
    }
    return CLI_SUCCESS;
}

/* Where a row of the result comes from. */
typedef struct row_source {
    int64_t a_line, b_matrix; /* The second is below 0 for a row that is in no group. */
    int64_t c_matrix, c_row;
} row_source;

static int64_t group_of(const element_span *offsets, int64_t row)
{
    size_t passed = 0; /* Offsets that are at most the row. */
    for (size_t end = offsets->count; passed < end;) {
        const size_t middle = (passed + end) / 2;
        if (element_at(offsets, middle) <= (double)row) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    return passed < offsets->count ? (int64_t)passed - 1 : -1;
}

static row_source source_of(const product_request *request, int64_t row)
{
    const product_geometry *geometry = &request->geometry;
    if (geometry->choices > 0) {
        const int64_t token = row / geometry->choices;
        return (row_source){.a_line = geometry->has_row_per_choice ? row : token,
                            .b_matrix = element_of(request, TG_OPERAND_EXPERT_IDS, 0, token,
                                                   row % geometry->choices)};
    }
    const file_array *offsets = request->arrays[TG_OPERAND_GROUP_OFFSETS];
    const int64_t m = geometry->shape.m;
    return (row_source){(geometry_matrix_of(geometry, TG_OPERAND_A, row / m) * m) + (row % m),
                        offsets != NULL ? group_of(&offsets->elements, row % m)
                                        : geometry_matrix_of(geometry, TG_OPERAND_B, row / m),
                        geometry_matrix_of(geometry, TG_OPERAND_C, row / m), row % m};
}

static cli_exit check_row(const product_request *request, const integer_lines *a,
                          const integer_lines *b, int64_t row)
{
    const cli_shape shape = request->geometry.shape;
    const row_source from = source_of(request, row);
    for (int64_t column = 0; column < shape.n && from.b_matrix >= 0; column++) {
        const int64_t b_line = (from.b_matrix * shape.n) + column;
        int64_t total = element_of(request, TG_OPERAND_C, from.c_matrix, from.c_row, column) +
                        element_of(request, TG_OPERAND_BIAS, from.b_matrix, 0, column);
        /* Cauchy and Schwarz's bound. Its rounding is far below the 1 that it has to spare. */
        if ((a->norms[from.a_line] * b->norms[b_line]) + fabs((double)total) <= INT32_MAX) {
            continue;
        }
        total += dot(a->values + (from.a_line * shape.k), b->values + (b_line * shape.k), shape.k);
        if (total < INT32_MIN || total > INT32_MAX) {
            return CLI_REFUSE("element %" PRId64 " of the result comes to %" PRId64
                              ", which does not fit s32 and would wrap; use --out-type f32",
                              (row * shape.n) + column, total);
        }
    }
    return CLI_SUCCESS;
}

static cli_exit check_rows(const product_request *request, integer_lines *a, integer_lines *b)
{
    CLI_TRY(load_lines(request, TG_OPERAND_A, a));
    CLI_TRY(load_lines(request, TG_OPERAND_B, b));
    const product_geometry *geometry = &request->geometry;
    const int64_t rows = (int64_t)shape_bytes(&geometry->result, 1) / geometry->shape.n;
    for (int64_t row = 0; row < rows; row++) {
        CLI_TRY(check_row(request, a, b, row));
    }
    return CLI_SUCCESS;
}

cli_exit range_check_integers(const product_request *request)
{
    if (shape_bytes(&request->geometry.result, 1) == 0 || cannot_wrap(request)) {
        return CLI_SUCCESS;
    }
    integer_lines lines[2] = {{NULL, NULL}};
    const cli_exit status = check_rows(request, &lines[0], &lines[1]);
    for (int i = 0; i < 2; i++) {
        free(lines[i].values);
        free(lines[i].norms);
    }
    return status;
}

/* ---- Floats -------------------------------------------------------------------------------- */

enum { FILE_COUNT = 2 * TG_OPERAND_COUNT }; /* The gate's come after the others. */

/* NULL unless that file is there, and its elements are values. */
static const file_array *file_of_values(const product_request *request, tg_operand file)
{
    const tg_operand id = file % TG_OPERAND_COUNT;
    const file_array *array = file == id ? request->arrays[id] : request->gate_arrays[id];
    return array != NULL && array->block_format == NULL && holds_values(id) ? array : NULL;
}

/* The name of an f64 file that runs as f32 though nobody asked for that, or NULL. */
static const char *narrowed_file(const product_request *request)
{
    for (tg_operand file = 0; file < FILE_COUNT; file++) {
        const file_array *array = file_of_values(request, file);
        if (array != NULL && array->elements.type->type == TG_TYPE_F64 &&
            !request->types[file % TG_OPERAND_COUNT].was_asked_for) {
            return array->name;
        }
    }
    return NULL;
}

cli_exit range_check_floats(const product_request *request, const element_span *result)
{
    const char *narrowed = narrowed_file(request);
    const element_census found = elements_census(result);
    const bool has_tiny = narrowed != NULL && (found.zeros > 0 || found.smallest < FLT_MIN);
    if (found.not_finite == 0 && !has_tiny) {
        return CLI_SUCCESS;
    }
    bool is_all_finite = true; /* Otherwise the result need not be. */
    double least_term = request->alpha != 0 ? fmin(fabs((double)request->alpha), 1) : INFINITY;
    for (tg_operand file = 0; file < FILE_COUNT; file++) {
        const file_array *array = file_of_values(request, file);
        const tg_operand id = file % TG_OPERAND_COUNT;
        if (array != NULL) {
            const element_census census = elements_census(&array->elements);
            const bool is_factor =
                id != TG_OPERAND_C && id != TG_OPERAND_BIAS && id != TG_OPERAND_B_OFFSETS;
            is_all_finite &= census.not_finite == 0;
            least_term *= is_factor ? census.smallest : 1;
        }
    }
    const size_t overflowed = is_all_finite ? found.not_finite : 0;
    if (narrowed != NULL && (overflowed > 0 || (has_tiny && least_term < FLT_MIN))) {
        return CLI_REFUSE("%s: f64 runs as f32, in which some of the products %s; rescale it",
                          narrowed, overflowed > 0 ? "overflow" : "vanish");
    }
    if (overflowed > 0) { /* GGUF's scales were not looked at, and may be the cause. */
        cli_say("note: the result: %zu of %zu values %sare not finite", overflowed, result->count,
                request->arrays[TG_OPERAND_B]->block_format ? "" : "overflow and ");
    }
    return CLI_SUCCESS;
}
