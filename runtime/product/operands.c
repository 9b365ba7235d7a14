#include "product/operands.h"

#include "base/error.h"
#include "base/sized_struct.h"
#include "product/convolution.h"
#include "product/routing.h"

#include <string.h>

#define MATRIX(x)                                                                                  \
    #x, #x ".memory.address", #x ".memory.size", #x ".leading_dimension", #x ".batch_stride",      \
        offsetof(tg_dispatch, x)
#define SPAN(x) #x, #x ".address", #x ".size", NULL, NULL, offsetof(tg_dispatch, x)
#define ROW(NAME, spelling, rows, columns, stacking, OWNER, phase, is_written)                     \
    [TG_OPERAND_##NAME] = {spelling,           TG_AXIS_##rows,   TG_AXIS_##columns, TG_##stacking, \
                           TG_OPERAND_##OWNER, TG_PHASE_##phase, is_written}

/* clang-format off */
const tg_role tg_roles[TG_OPERAND_COUNT] = {
    ROW(A,              MATRIX(a),            M, K, PER_BATCH, A,              MAIN_LOOP, false),
    ROW(B,              MATRIX(b),            K, N, PER_GROUP, B,              MAIN_LOOP, false),
    ROW(C,              MATRIX(c),            M, N, PER_BATCH, C,              EPILOGUE,  false),
    ROW(D,              MATRIX(d),            M, N, PER_BATCH, D,              EPILOGUE,  true),
    ROW(BIAS,           SPAN(bias),           M, N, BIAS_LIKE, BIAS,           EPILOGUE,  false),
    ROW(WORKSPACE,      SPAN(workspace),      M, N, PER_BATCH, WORKSPACE,      SPLIT,     true),
    ROW(A_SCALES,       SPAN(a_scales),       M, K, PER_BATCH, A,              MAIN_LOOP, false),
    ROW(B_SCALES,       SPAN(b_scales),       N, K, PER_GROUP, B,              MAIN_LOOP, false),
    ROW(B_ZEROS,        SPAN(b_zeros),        N, K, PER_GROUP, B,              MAIN_LOOP, false),
    ROW(GROUP_OFFSETS,  SPAN(group_offsets),  M, N, SINGLE,    GROUP_OFFSETS,  LOCATE,    false),
    ROW(A_ZEROS,        SPAN(a_zeros),        M, K, PER_BATCH, A,              MAIN_LOOP, false),
    ROW(B_OFFSETS,      SPAN(b_offsets),      N, K, PER_GROUP, B,              MAIN_LOOP, false),
    ROW(EXPERT_IDS,     SPAN(expert_ids),     M, N, SINGLE,    EXPERT_IDS,     ROUTE,     false),
    ROW(EXPERT_WEIGHTS, SPAN(expert_weights), M, N, SINGLE,    EXPERT_WEIGHTS, ROUTE,     false),
    ROW(PRE_ACTIVATION, MATRIX(pre_activation), M, N, PER_BATCH, PRE_ACTIVATION, EPILOGUE, true),
    ROW(BIAS_GRADIENT,  SPAN(bias_gradient),  M, N, PER_BATCH, BIAS_GRADIENT,  SUM_COLUMNS, true),
};
/* clang-format on */

const char *tg_operand_name(tg_operand operand)
{
    return operand < TG_OPERAND_COUNT ? tg_roles[operand].name : NULL;
}

tg_extent tg_extent_at(const tg_product *product, tg_operand operand, const uint32_t *sizes)
{
    const tg_format *format = &product->formats[operand];
    const uint32_t batches = tg_is_per_batch(product, operand) ? sizes[TG_AXIS_BATCH] : 1;
    const uint64_t length = format->fixed_length != 0
                                ? format->fixed_length
                                : tg_elements_over(format, format->inner, sizes[format->inner]);
    return (tg_extent){
        .matrices = tg_is_per_group(product, operand) ? (uint64_t)product->group_count : batches,
        .lines = tg_holds_images(product, operand)
                     ? tg_input_pixels(&product->convolution, sizes[TG_AXIS_M])
                     : tg_elements_over(format, format->outer, sizes[format->outer]),
        .length = length,
        .width = tg_width_of(format, length),
    };
}

tg_extent tg_extent_of(const tg_product *product, tg_operand operand, int64_t m,
                       int64_t batch_count)
{
    const uint32_t sizes[] = {(uint32_t)m, (uint32_t)product->n, (uint32_t)product->k,
                              (uint32_t)batch_count};
    return tg_extent_at(product, operand, sizes);
}

tg_operand_shape tg_shape_of(const tg_product *product, tg_operand operand, int64_t m,
                             int64_t batch_count)
{
    const tg_format *format = &product->formats[operand];
    if (!tg_is_present(format) || operand == TG_OPERAND_WORKSPACE) {
        return (tg_operand_shape){0};
    }
    const tg_extent extent = tg_extent_of(product, operand, m, batch_count);
    const bool is_row_major = format->inner == tg_roles[operand].columns;
    const uint64_t elements = extent.lines * extent.width;
    return (tg_operand_shape){
        .type = format->type,
        .layout = is_row_major ? TG_ROW_MAJOR : TG_COLUMN_MAJOR,
        .matrices = (int64_t)extent.matrices,
        .rows = (int64_t)(is_row_major ? extent.lines : extent.length),
        .columns = (int64_t)(is_row_major ? extent.length : extent.lines),
        .leading_dimension = (int64_t)extent.width,
        .batch_stride = (int64_t)elements,
        .size = tg_saturating_multiply(tg_bytes_of(format, elements), extent.matrices),
    };
}

tg_status tg_check_m(const tg_product *product, int64_t m, tg_error *error)
{
    const int64_t choices = tg_rows_of(product, 1);
    TG_TRY(tg_check_range("m", m, product->min_m / choices, product->max_m / choices, error));
    return tg_is_convolution(product) ? tg_check_images(&product->convolution, "m", m, error)
                                      : TG_OK;
}

tg_status tg_operand_describe(const tg_product *product, tg_operand operand, int64_t m,
                              int64_t batch_count, uint64_t workspace_bytes,
                              tg_operand_shape *shape, tg_error *error)
{
    TG_TRY(tg_sized_struct_check(shape, TG_SIZE_THROUGH(tg_operand_shape, size), sizeof *shape,
                                 "shape", error));
    TG_TRY(tg_check_range("operand", operand, 0, TG_OPERAND_COUNT - 1, error));
    TG_TRY(tg_check_m(product, m, error));
    TG_TRY(tg_check_range("batch_count", batch_count, 0, product->max_batch_count, error));
    const tg_product view = tg_callers_view(product);
    tg_operand_shape ours = tg_shape_of(&view, operand, tg_rows_of(product, m), batch_count);
    if (operand == TG_OPERAND_WORKSPACE && workspace_bytes > 0) {
        ours = (tg_operand_shape){
            .type = TG_TYPE_U8, .matrices = 1, .rows = 1, .size = workspace_bytes};
        ours.columns = ours.leading_dimension = ours.batch_stride = (int64_t)workspace_bytes;
    }
    tg_sized_struct_write(shape, shape->struct_size, &ours, sizeof ours);
    return TG_OK;
}

void tg_dispatch_bind(tg_dispatch *dispatch, tg_operand operand, tg_span memory,
                      const tg_operand_shape *shape)
{
    if (dispatch == NULL || operand >= TG_OPERAND_COUNT) {
        return;
    }
    const bool has_strides = shape != NULL && tg_takes_strides(operand);
    const tg_matrix matrix = {memory, has_strides ? shape->leading_dimension : 0,
                              has_strides ? shape->batch_stride : 0};
    const size_t size = has_strides ? sizeof matrix : sizeof memory;
    if (tg_roles[operand].offset + size <= dispatch->struct_size) {
        memcpy((char *)dispatch + tg_roles[operand].offset, &matrix, size);
    }
}
