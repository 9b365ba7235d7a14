#include "cuda/tensor_maps.h"

#include "base/arithmetic.h"
#include "base/types.h"

_Static_assert(sizeof(tg_tensor_map) == sizeof(CUtensorMap) &&
                   alignof(tg_tensor_map) >= alignof(CUtensorMap),
               "The driver encodes into a tg_tensor_map.");

/* A descriptor's dimensions run the other way from a map's. */
enum { BATCH, OUTER, INNER, RANK };

static tg_transfer open_transfer(tg_type type, uint32_t box_outer, uint32_t box_inner)
{
    tg_transfer transfer = TG_TRANSFER_INIT;
    transfer.flags = TG_TRANSFER_CACHE_HINT;
    transfer.element = TG_ELEMENT_UNSIGNED(tg_type_bits(type));
    transfer.address = TG_OPEN_ADDRESS;
    transfer.sizes = (tg_list){RANK, {TG_OPEN, TG_OPEN, TG_OPEN}};
    transfer.strides = (tg_list){RANK, {TG_OPEN, TG_OPEN, 1}};
    transfer.tile = (tg_list){RANK, {1, box_outer, box_inner}};
    /* Every box is as wide as its swizzle. */
    transfer.swizzle =
        box_inner * tg_type_bytes(type) == TG_TMA_STEP_BYTES ? TG_SWIZZLE_128 : TG_SWIZZLE_64;
    return transfer;
}

tg_status tg_tensor_maps_fold(tg_tensor_maps *maps, const tg_product *product,
                              const tg_kernel *kernel, const tg_cuda_program *program,
                              tg_error *error)
{
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        const tg_type type = product->formats[input].type;
        const bool k_is_contiguous = tg_is_k_contiguous(&product->formats[input]);
        const uint32_t sharers = kernel->cluster[TG_TILE_N - input];
        const uint32_t lines =
            tg_tma_box_lines(kernel->values[TG_TILE_M + input], k_is_contiguous, sharers);
        const uint32_t depth = TG_TMA_STEP_BYTES / tg_type_bytes(type);
        tg_transfer load =
            k_is_contiguous ? open_transfer(type, lines, depth) : open_transfer(type, depth, lines);
        load.l2_promotion = TG_L2_256; /* A row's next box comes from memory along with this one. */
        const bool is_first = input == (program->swapped ? TG_OPERAND_B : TG_OPERAND_A);
        TG_TRY(tg_folded_transfer_init(is_first ? &maps->a : &maps->b, &load, TG_TARGET_SM_90A,
                                       error));
    }
    const tg_type stored = kernel->split_k > 1 ? tg_sum_type(product) : product->d.type;
    tg_transfer store = open_transfer(stored, TG_STORE_ROWS, TG_STORE_COLUMNS);
    store.direction = TG_DIRECTION_STORE;
    return tg_folded_transfer_init(&maps->d, &store, TG_TARGET_SM_90A, error);
}

typedef struct tensor {
    uint64_t address;
    tg_type type;
    uint32_t inner, outer, batches;
    uint32_t leading_dimension; /* Elements. */
    uint64_t batch_stride;      /* Bytes; 0 to use one matrix for every batch. */
} tensor;

/* A dimension of size 1 still needs a stride that TMA takes. It gets a packed one. */
static tg_transfer_values values_of(const tensor *matrix)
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
    return values;
}

static tg_status encode(const tg_folded_transfer *folded, const tg_cuda_driver *cu,
                        const tensor *matrix, tg_tensor_map *map, tg_error *error)
{
    const tg_transfer_values values = values_of(matrix);
    tg_lowering lowering = TG_LOWERING_INIT;
    TG_TRY(tg_transfer_bind(folded, &values, &lowering, error));
    const tg_tensor_map_arguments *lowered = &lowering.tensor_map;
    return TG_CU(cu, error, TensorMapEncodeTiled, (CUtensorMap *)map,
                 (CUtensorMapDataType)lowered->data_type, lowered->rank,
                 (void *)(uintptr_t)lowered->global_address, lowered->global_dim,
                 lowered->global_strides, lowered->box_dim, lowered->element_strides,
                 (CUtensorMapInterleave)lowered->interleave, (CUtensorMapSwizzle)lowered->swizzle,
                 (CUtensorMapL2promotion)lowered->l2_promotion,
                 (CUtensorMapFloatOOBfill)lowered->oob_fill);
}

static tensor input_tensor(const tg_cuda_input *input, uint32_t lines, uint32_t k,
                           uint32_t batch_count)
{
    return (tensor){.address = input->address,
                    .type = input->type,
                    .inner = input->k_is_contiguous ? k : lines,
                    .outer = input->k_is_contiguous ? lines : k,
                    .batches = batch_count,
                    .leading_dimension = input->leading_dimension,
                    .batch_stride = input->batch_stride};
}

/* TMA would write on past a row that ends within 16 bytes, so it is kept from that row's last box.
 */
static uint32_t count_stored_columns(const tg_cuda_arguments *call)
{
    if (call->d.alignment < TG_FAST_ALIGNMENT || call->d.batch_stride >= TG_TMA_STRIDE_LIMIT) {
        return 0;
    }
    const bool ends_cleanly =
        (uint64_t)call->n * tg_type_bytes(call->d.type) % TG_FAST_ALIGNMENT == 0;
    return ends_cleanly ? call->n : call->n / TG_STORE_COLUMNS * TG_STORE_COLUMNS;
}

tg_status tg_tensor_maps_encode(const tg_tensor_maps *maps, const tg_cuda_driver *cu,
                                uint32_t batch_count, tg_tma_arguments *arguments, tg_error *error)
{
    const tg_cuda_arguments *call = &arguments->call;
    if (call->k > 0) {
        const uint32_t matrices = TG_MAX(batch_count, call->groups.count);
        const tensor a = input_tensor(&call->a, call->m, call->k, matrices);
        const tensor b = input_tensor(&call->b, call->n, call->k, matrices);
        TG_TRY(encode(&maps->a, cu, &a, &arguments->a, error));
        TG_TRY(encode(&maps->b, cu, &b, &arguments->b, error));
    }
    arguments->stored_columns = count_stored_columns(call);
    const tensor d = {.address = call->d.address,
                      .type = call->d.type,
                      .inner = arguments->stored_columns,
                      .outer = call->m,
                      .batches = batch_count * call->grid.splits.value,
                      .leading_dimension = call->d.row_stride,
                      .batch_stride = call->d.batch_stride};
    return d.inner > 0 ? encode(&maps->d, cu, &d, &arguments->d, error) : TG_OK;
}
