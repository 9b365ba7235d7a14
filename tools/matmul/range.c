#include "matmul/range.h"

#include "matmul/staging.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Integers ------------------------------------------------------------------------------ */

/* The rows of A or the columns of B, through all their matrices, each with K contiguous. */
typedef struct integer_lines {
    int16_t *values;
    double *norms; /* Euclidean. */
    int64_t matrices, count;
} integer_lines;

/* The lines of A and B, and the other operands as s32, in their files' order. */
typedef struct integer_product {
    const product_request *request;
    integer_lines lines[TG_OPERAND_COUNT];
    staged_elements staged[TG_OPERAND_COUNT];
} integer_product;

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

static cli_exit load_lines(integer_product *product, tg_operand id)
{
    staged_elements *bytes = &product->staged[id];
    integer_lines *lines = &product->lines[id];
    const matrix_view *own = &product->request->geometry.views[id];
    const matrix_view view =
        id == TG_OPERAND_A ? *own
                           : (matrix_view){own->batch, own->columns, own->rows, .needs_copy = true};
    const int64_t k = view.columns.size;
    *lines = (integer_lines){.matrices = view.batch.size, .count = view.rows.size};
    CLI_TRY(staging_pack(bytes, &view));
    CLI_TRY(
        staging_allocate(bytes->name, view_bytes(&view, sizeof(int16_t)), (void **)&lines->values));
    CLI_TRY(staging_allocate(bytes->name, (size_t)(lines->matrices * lines->count) * sizeof(double),
                             (void **)&lines->norms));
    const int sign = bytes->span.type->kind == ELEMENT_SIGNED ? -INT8_MIN : 0;
    for (size_t i = 0; i < bytes->span.count; i++) {
        lines->values[i] = (int16_t)((bytes->span.bytes[i] ^ sign) - sign);
    }
    for (int64_t line = 0; line < lines->matrices * lines->count; line++) {
        const int16_t *values = lines->values + (line * k);
        lines->norms[line] = sqrt((double)dot(values, values, k));
    }
    return CLI_SUCCESS;
}

/* 0 for an operand that is absent. */
static int64_t element_of(const integer_product *product, tg_operand id, int64_t batch, int64_t row,
                          int64_t column)
{
    const matrix_view *view = &product->request->geometry.views[id];
    int32_t value = 0;
    if (product->request->arrays[id] != NULL) {
        const int64_t index = (batch % view->batch.size * view->batch.stride) +
                              (row % view->rows.size * view->rows.stride) +
                              (column * view->columns.stride);
        memcpy(&value, product->staged[id].span.bytes + ((size_t)index * sizeof value),
               sizeof value);
    }
    return value;
}

static cli_exit check_row(const integer_product *product, int64_t batch, int64_t row,
                          int64_t b_matrix)
{
    const integer_lines *a = &product->lines[TG_OPERAND_A];
    const integer_lines *b = &product->lines[TG_OPERAND_B];
    const int64_t k = product->request->geometry.shape.k;
    const int64_t a_line = (batch % a->matrices * a->count) + row;
    for (int64_t column = 0; column < b->count; column++) {
        const int64_t b_line = (b_matrix % b->matrices * b->count) + column;
        int64_t total = element_of(product, TG_OPERAND_C, batch, row, column) +
                        element_of(product, TG_OPERAND_BIAS, 0, 0, column);
        /* Cauchy and Schwarz's bound. Its rounding is far below the 1 that it has to spare. */
        if ((a->norms[a_line] * b->norms[b_line]) + fabs((double)total) <= INT32_MAX) {
            continue;
        }
        total += dot(a->values + (a_line * k), b->values + (b_line * k), k);
        if (total < INT32_MIN || total > INT32_MAX) {
            return CLI_REFUSE("element %" PRId64 " of the result comes to %" PRId64
                              ", which does not fit s32 and would wrap; use --out-type f32",
                              (((batch * a->count) + row) * b->count) + column, total);
        }
    }
    return CLI_SUCCESS;
}

static cli_exit check_rows(integer_product *product)
{
    const product_request *request = product->request;
    const product_geometry *geometry = &request->geometry;
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        const file_array *array = request->arrays[id];
        if (array != NULL) {
            product->staged[id] = (staged_elements){array->name, array->elements, NULL};
            CLI_TRY(staging_convert(&product->staged[id], request->types.operands[id].host, false));
            CLI_TRY(id <= TG_OPERAND_B ? load_lines(product, id) : CLI_SUCCESS);
        }
    }
    const bool is_grouped = geometry->group_count > 0;
    for (int64_t batch = 0; batch < geometry->batch_count; batch++) {
        for (int64_t group = 0; group < (is_grouped ? geometry->group_count : 1); group++) {
            int32_t rows[2] = {0, (int32_t)geometry->shape.m};
            if (is_grouped) {
                memcpy(rows,
                       product->staged[TG_OPERAND_GROUP_OFFSETS].span.bytes +
                           ((size_t)group * sizeof *rows),
                       sizeof rows);
            }
            for (int64_t row = rows[0]; row < rows[1]; row++) {
                CLI_TRY(check_row(product, batch, row, is_grouped ? group : batch));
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
    integer_product product = {.request = request};
    const cli_exit status = check_rows(&product);
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        free(product.staged[id].owned);
        free(product.lines[id].values);
        free(product.lines[id].norms);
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
            !request->types.operands[id].was_asked_for) {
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
