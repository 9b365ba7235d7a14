#include "cuda/tensor_maps.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "cuda/solvers/tma.h"
#include "product/convolution.h"

#include <limits.h>

_Static_assert(sizeof(tg_tensor_map) == sizeof(CUtensorMap) &&
                   alignof(tg_tensor_map) >= alignof(CUtensorMap),
               "The driver encodes into a tg_tensor_map.");

/* A descriptor's dimensions run the other way from a map's. */
enum { BATCH, OUTER, INNER, RANK };

static tg_swizzle swizzle_of(uint32_t span_bytes)
{
    switch (span_bytes) {
    case 32: return TG_SWIZZLE_32;
    case 64: return TG_SWIZZLE_64;
    case 128: return TG_SWIZZLE_128;
    default: return TG_SWIZZLE_NONE;
    }
}

/* Every box is as wide as its swizzle. */
static tg_transfer open_transfer(uint32_t element_bytes, int64_t box_outer, uint32_t span)
{
    tg_transfer transfer = TG_TRANSFER_INIT;
    transfer.flags = TG_TRANSFER_CACHE_HINT;
    transfer.element = TG_ELEMENT_UNSIGNED(element_bytes * CHAR_BIT);
    transfer.address = TG_OPEN_ADDRESS;
    transfer.sizes = (tg_list){RANK, {TG_OPEN, TG_OPEN, TG_OPEN}};
    transfer.strides = (tg_list){RANK, {TG_OPEN, TG_OPEN, 1}};
    transfer.tile = (tg_list){RANK, {1, box_outer, span / element_bytes}};
    transfer.swizzle = swizzle_of(span);
    return transfer;
}

static tg_status fold_load(tg_folded_transfer *folded, const tg_product *product, tg_operand input,
                           uint32_t lines, uint32_t line_bytes, tg_error *error)
{
    if (tg_holds_images(product, input)) {
        return TG_OK;
    }
    const tg_format *format = &product->formats[input];
    const uint32_t bytes = TG_MAX(tg_type_bits(format->type) / CHAR_BIT, 1);
    tg_transfer load =
        tg_is_k_contiguous(format)
            ? open_transfer(bytes, TG_OPEN, line_bytes)
            : open_transfer(bytes, line_bytes / bytes, tg_transposed_box_lines(lines) * bytes);
    load.l2_promotion = TG_L2_256; /* A row's next box comes from memory along with this one. */
    return tg_folded_transfer_init(folded, &load, TG_TARGET_SM_90A, error);
}

tg_status tg_tensor_maps_fold(tg_tensor_maps *maps, const tg_product *product,
                              const tg_kernel *kernel, const tg_cuda_program *program,
                              tg_error *error)
{
    const tg_tma_shape shape = program->shape;
    const bool swapped = program->swapped;
    TG_TRY(fold_load(&maps->a, product, swapped ? TG_OPERAND_B : TG_OPERAND_A, shape.rows,
                     tg_tma_row_bytes(shape), error));
    TG_TRY(fold_load(&maps->b, product, swapped ? TG_OPERAND_A : TG_OPERAND_B, shape.columns,
                     TG_TMA_STEP_BYTES, error));
    const uint32_t bytes =
        tg_type_bytes(tg_leaves_sums(kernel) ? tg_sum_type(product) : product->d.type);
    const uint32_t columns = tg_store_box_columns(shape.columns);
    tg_transfer store = swapped != tg_stores_column_major(product, kernel)
                            ? open_transfer(bytes, columns, TG_WARP_ROWS * bytes)
                            : open_transfer(bytes, TG_WARP_ROWS, columns * bytes);
    store.direction = TG_DIRECTION_STORE;
    return tg_folded_transfer_init(&maps->d, &store, TG_TARGET_SM_90A, error);
}

/* A dimension of size 1 still needs a stride that TMA takes. It gets a packed one. */
static tg_transfer_values values_of(const tg_tensor *matrix)
{
    const uint64_t bytes = tg_type_bytes(matrix->type);
    const uint64_t row_stride = matrix->outer > 1
                                    ? matrix->leading_dimension * bytes
                                    : tg_round_up(matrix->inner * bytes, TG_FAST_ALIGNMENT);
    const uint64_t packed = tg_saturating_multiply(row_stride, matrix->outer);
    const bool is_batched = matrix->batches > 1 && matrix->batch_stride != 0;
    const uint64_t batch_stride =
        is_batched ? matrix->batch_stride : TG_MIN(packed, TG_TMA_STRIDE_LIMIT - TG_FAST_ALIGNMENT);

    tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
    values.address = matrix->address;
    values.sizes[BATCH] = is_batched ? matrix->batches : 1;
    values.sizes[OUTER] = matrix->outer;
    values.sizes[INNER] = matrix->inner;
    values.strides[BATCH] = (int64_t)(batch_stride / bytes);
    values.strides[OUTER] = (int64_t)(row_stride / bytes);
    values.tile[OUTER] = matrix->box_outer > 0 ? matrix->box_outer : TG_OPEN;
    return values;
}

static tg_status encode(const tg_lowering *lowering, const tg_cuda_driver *cu, tg_tensor_map *map,
                        tg_error *error)
{
    const tg_tensor_map_arguments *lowered = &lowering->tensor_map;
    if (lowering->encoding == TG_ENCODING_IM2COL) {
        return TG_CU(cu, error, TensorMapEncodeIm2col, (CUtensorMap *)map,
                     (CUtensorMapDataType)lowered->data_type, lowered->rank,
                     (void *)(uintptr_t)lowered->global_address, lowered->global_dim,
                     lowered->global_strides, lowered->lower_corner, lowered->upper_corner,
                     lowered->channels_per_pixel, lowered->pixels_per_column,
                     lowered->element_strides, (CUtensorMapInterleave)lowered->interleave,
                     (CUtensorMapSwizzle)lowered->swizzle,
                     (CUtensorMapL2promotion)lowered->l2_promotion,
                     (CUtensorMapFloatOOBfill)lowered->oob_fill);
    }
    return TG_CU(cu, error, TensorMapEncodeTiled, (CUtensorMap *)map,
                 (CUtensorMapDataType)lowered->data_type, lowered->rank,
                 (void *)(uintptr_t)lowered->global_address, lowered->global_dim,
                 lowered->global_strides, lowered->box_dim, lowered->element_strides,
                 (CUtensorMapInterleave)lowered->interleave, (CUtensorMapSwizzle)lowered->swizzle,
                 (CUtensorMapL2promotion)lowered->l2_promotion,
                 (CUtensorMapFloatOOBfill)lowered->oob_fill);
}

tg_status tg_tensor_map_encode(const tg_folded_transfer *folded, const tg_cuda_driver *cu,
                               const tg_tensor *matrix, tg_tensor_map *map, tg_error *error)
{
    const tg_transfer_values values = values_of(matrix);
    tg_lowering lowering = TG_LOWERING_INIT;
    TG_TRY(tg_transfer_bind(folded, &values, &lowering, error));
    return encode(&lowering, cu, map, error);
}

tg_status tg_tensor_map_encode_images(const tg_cuda_driver *cu, const tg_launch *launch,
                                      uint64_t images, uint32_t box_rows, tg_tensor_map *map,
                                      tg_error *error)
{
    const int64_t height = launch->product->convolution.image[TG_Y];
    const int64_t width = launch->product->convolution.image[TG_X];
    const int64_t channels = tg_pixel_length(&launch->product->a);
    /* A lone pixel has no leading dimension. */
    const int64_t pixel = launch->a.leading_dimension != 0 ? launch->a.leading_dimension : channels;
    tg_transfer transfer = tg_tma_patch_transfer(launch->product);
    transfer.address = launch->a.address;
    transfer.sizes = (tg_list){TG_IMAGES_RANK, {(int64_t)images, height, width, channels}};
    transfer.strides = (tg_list){TG_IMAGES_RANK, {height * width * pixel, width * pixel, pixel, 1}};
    transfer.tile.values[0] = box_rows;
    tg_lowering lowering = TG_LOWERING_INIT;
    TG_TRY(tg_transfer_lower(&transfer, TG_TARGET_SM_90A, &lowering, error));
    return encode(&lowering, cu, map, error);
}
