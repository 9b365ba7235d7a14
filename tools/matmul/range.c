#include "matmul/range.h"

#include "matmul/staging.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* ---- Integers ------------------------------------------------------------------------------ */

/* The rows of A or the columns of B, through all their matrices, each with K contiguous. */
typedef struct integer_lines {
    int16_t *values;
    double *norms; /* Euclidean. */
} integer_lines;

static double largest_magnitude(const file_array *array)
{
    const value_range range = array ? elements_census(&array->elements).range : (value_range){0, 0};
    return fmax(-range.least, range.most);
}

/* The types alone clear nearly every product, with no pass over A and B. */
static bool cannot_wrap(const product_request *request)
{
    const file_array *const *arrays = request->arrays;
    const double room = INT32_MAX - largest_magnitude(arrays[TG_OPERAND_C]) -
                        largest_magnitude(arrays[TG_OPERAND_BIAS]);
    const double k = (double)request->geometry.shape.k;
    return k * UINT8_MAX * UINT8_MAX <= room ||
           k * largest_magnitude(arrays[TG_OPERAND_A]) * largest_magnitude(arrays[TG_OPERAND_B]) <=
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
    const char *name = request->arrays[id]->name;
    const cli_shape shape = request->geometry.shape;
    const int64_t each = id == TG_OPERAND_A ? shape.m : shape.n;
    const int64_t count = request->geometry.views[id].batch.size * each;
    CLI_TRY(staging_allocate(name, (size_t)(count * shape.k) * sizeof(int16_t),
                             (void **)&lines->values));
    CLI_TRY(staging_allocate(name, (size_t)count * sizeof(double), (void **)&lines->norms));
    for (int64_t line = 0; line < count; line++) {
        int16_t *values = lines->values + (line * shape.k);
        for (int64_t k = 0; k < shape.k; k++) {
            values[k] = (int16_t)(id == TG_OPERAND_A
                                      ? element_of(request, id, line / each, line % each, k)
                                      : element_of(request, id, line / each, k, line % each));
        }
        lines->norms[line] = sqrt((double)dot(values, values, shape.k));
    }
    return CLI_SUCCESS;
}

static cli_exit check_row(const product_request *request, const integer_lines *a,
                          const integer_lines *b, int64_t batch, int64_t row, int64_t b_matrix)
{
    const matrix_view *views = request->geometry.views;
    const cli_shape shape = request->geometry.shape;
    const int64_t a_line = (batch % views[TG_OPERAND_A].batch.size * shape.m) + row;
    for (int64_t column = 0; column < shape.n; column++) {
        const int64_t b_line = (b_matrix % views[TG_OPERAND_B].batch.size * shape.n) + column;
        int64_t total = element_of(request, TG_OPERAND_C, batch, row, column) +
                        element_of(request, TG_OPERAND_BIAS, 0, 0, column);
        /* Cauchy and Schwarz's bound. Its rounding is far below the 1 that it has to spare. */
        if ((a->norms[a_line] * b->norms[b_line]) + fabs((double)total) <= INT32_MAX) {
            continue;
        }
        total += dot(a->values + (a_line * shape.k), b->values + (b_line * shape.k), shape.k);
        if (total < INT32_MIN || total > INT32_MAX) {
            return CLI_REFUSE("element %" PRId64 " of the result comes to %" PRId64
                              ", which does not fit s32 and would wrap; use --out-type f32",
                              (((batch * shape.m) + row) * shape.n) + column, total);
        }
    }
    return CLI_SUCCESS;
}

static cli_exit check_rows(const product_request *request, integer_lines *a, integer_lines *b)
{
    CLI_TRY(load_lines(request, TG_OPERAND_A, a));
    CLI_TRY(load_lines(request, TG_OPERAND_B, b));
    const product_geometry *geometry = &request->geometry;
    const file_array *offsets = request->arrays[TG_OPERAND_GROUP_OFFSETS];
    for (int64_t batch = 0; batch < geometry->batch_count; batch++) {
        for (size_t group = 0; group < (offsets ? offsets->elements.count - 1 : 1); group++) {
            const int64_t first = offsets ? (int64_t)element_at(&offsets->elements, group) : 0;
            const int64_t end =
                offsets ? (int64_t)element_at(&offsets->elements, group + 1) : geometry->shape.m;
            for (int64_t row = first; row < end; row++) {
                CLI_TRY(check_row(request, a, b, batch, row, offsets ? (int64_t)group : batch));
            }
        }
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

/* The name of an f64 file that runs as f32 though nobody asked for that, or NULL. */
static const char *narrowed_file(const product_request *request)
{
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const file_array *array = request->arrays[id];
        if (array != NULL && holds_values(id) && array->elements.type->type == TG_TYPE_F64 &&
            !request->types[id].was_asked_for) {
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
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        if (request->arrays[id] != NULL && holds_values(id)) {
            const element_census census = elements_census(&request->arrays[id]->elements);
            is_all_finite &= census.not_finite == 0;
            least_term *= id != TG_OPERAND_C && id != TG_OPERAND_BIAS ? census.smallest : 1;
        }
    }
    const size_t overflowed = is_all_finite ? found.not_finite : 0;
    if (narrowed != NULL && (overflowed > 0 || (has_tiny && least_term < FLT_MIN))) {
        return CLI_REFUSE("%s: f64 runs as f32, in which some of the products %s; rescale it",
                          narrowed, overflowed > 0 ? "overflow" : "vanish");
    }
    if (overflowed > 0) {
        cli_say("note: the result: %zu of %zu values overflow and are not finite", overflowed,
                result->count);
    }
    return CLI_SUCCESS;
}
