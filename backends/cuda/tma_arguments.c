#include "cuda/tma_arguments.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "product/convolution.h"

#include <limits.h>

/* What a block has L2 fetch of B before the previous kernel ends. From all the units together, that
 * keeps memory busy for about as long as one kernel takes to hand over to the next. */
enum { PREFETCHED_BYTES = 64 << 10 };

/* One of the kernel's inputs, as its tiles are loaded. */
typedef struct tiled_input {
    const tg_cuda_input *input;
    uint32_t lines, tile_lines;
    uint32_t sharers, rank_spacing; /* The blocks that need the same tile. */
    uint32_t readers;               /* The clusters that need it. */
} tiled_input;

/* TMA is slow on lines outside a matrix, so boxes leave out those that no tile has. Sharers divide
 * a tile wherever its swizzle starts afresh. */
static tg_tma_loads loads_of(const tiled_input *tiled, uint32_t step_depth, uint32_t batch_count)
{
    const tg_cuda_input *input = tiled->input;
    const uint32_t lines = TG_MIN(tiled->lines, tiled->tile_lines);
    tg_tma_loads loads = {.is_streamed = tiled->readers == 1 &&
                                         (batch_count == 1 || input->batch_stride != 0)};
    if (input->k_is_contiguous) {
        const uint32_t share =
            (uint32_t)tg_round_up(tg_divide_up(lines, tiled->sharers), TG_SWIZZLE_ROWS);
        const bool divides = share < lines && tg_round_up(lines, share) <= tiled->tile_lines;
        loads.box_lines = divides ? share : lines;
        loads.inner_step = tg_type_bits(input->type) < CHAR_BIT ? step_depth / 2 : step_depth;
    } else {
        loads.box_lines = tg_transposed_box_lines(tiled->tile_lines);
        loads.outer_step = step_depth;
    }
    loads.lines = (uint32_t)tg_round_up(lines, loads.box_lines);
    for (uint32_t i = 0; i < tiled->sharers; i++) {
        loads.sharers |= 1U << (i * tiled->rank_spacing);
    }
    return loads;
}

static void describe_loads(const tg_launch *launch, tg_tma_arguments *arguments)
{
    const tg_tma_shape shape = tg_cuda_executable_of(launch)->program.shape;
    const tg_cuda_arguments *call = &arguments->call;
    const tg_cuda_grid *grid = &call->grid;
    tiled_input a = {&call->a,           call->m,      shape.rows, grid->cluster_columns,
                     grid->cluster_rows, grid->columns};
    tiled_input b = {&call->b, call->n, shape.columns, grid->cluster_rows, 1, grid->rows};
    if (call->groups.count > 0) { /* A group's own clusters read its matrix. Take an average one. */
        (call->groups.are_columns ? &a : &b)->readers = (uint32_t)tg_divide_up(
            launch->m, (uint64_t)call->groups.count * call->groups.slot_lines.value);
    }
    const uint32_t depth = launch->kernel->values[TG_TILE_K];
    arguments->a_loads = loads_of(&a, depth, launch->batch_count);
    arguments->b_loads = loads_of(&b, depth, launch->batch_count);
    arguments->loaded_bytes = (arguments->a_loads.lines * tg_tma_row_bytes(shape)) +
                              (arguments->b_loads.lines * tg_tma_panels(shape) * TG_TMA_STEP_BYTES);
    while (1U << arguments->step_shift < depth) {
        arguments->step_shift++;
    }
    const uint32_t a_bytes = shape.rows * tg_tma_row_bytes(shape);
    const uint32_t early_bytes =
        arguments->is_swapped ? a_bytes : tg_tma_stage_bytes(shape) - a_bytes;
    arguments->preloaded_steps = launch->product->has_constant_weights ? call->stages : 0;
    arguments->prefetched_steps = PREFETCHED_BYTES / early_bytes;
}

static tg_stream_k stream_k_of(const tg_launch *launch, const tg_cuda_arguments *call)
{
    const tg_tma_shape shape = tg_cuda_executable_of(launch)->program.shape;
    const uint32_t clusters = launch->kernel->stream_k_clusters;
    const uint32_t item_steps = tg_tiles_over(call->k, launch->kernel->values[TG_TILE_K]);
    if (clusters == 0 || item_steps == 0 || call->grid.items % clusters == 0) {
        return (tg_stream_k){.whole_items = call->grid.items};
    }
    const uint32_t whole_items = call->grid.items / clusters * clusters;
    const uint32_t steps = (call->grid.items - whole_items) * item_steps;
    return (tg_stream_k){.workspace = launch->workspace.address,
                         .whole_items = whole_items,
                         .steps = steps,
                         .item_steps = tg_divisor_of(item_steps),
                         .stretch = tg_divisor_of(TG_MAX(tg_tiles_over(steps, clusters), 1)),
                         .tile_rows = shape.rows,
                         .tile_columns = shape.columns};
}

/* By the steps that the kernel's own epilogue is left with. Long sums reach it as floats, and
 * scales take the power of two in alpha with them. */
static uint32_t classify_epilogue(const tg_launch *launch, const tg_cuda_arguments *call)
{
    const bool has_weights = tg_has_weights(launch->product);
    const uint32_t linear =
        TG_STEP_ALPHA | TG_STEP_BIAS | TG_STEP_RELU | (has_weights ? 0U : TG_STEP_ROW_BIAS);
    tg_epilogue epilogue = tg_epilogue_with(launch->epilogue, call->alpha, call->beta);
    epilogue.steps &= ~(uint32_t)TG_STEP_TRANSPOSE;
    epilogue.steps &= call->integer_sums ? ~0U : ~(uint32_t)TG_STEP_TO_FLOAT;
    if (tg_leaves_sums(launch->kernel) || tg_epilogue_needs_only(&epilogue, 0)) {
        return TG_EPILOGUE_NONE;
    }
    if (call->integer_sums || !tg_epilogue_needs_only(&epilogue, linear | TG_STEP_ACTIVATION)) {
        return TG_EPILOGUE_ANY;
    }
    return tg_epilogue_needs_only(&epilogue, linear) ? TG_EPILOGUE_LINEAR : TG_EPILOGUE_ACTIVATED;
}

/* TMA would write on past a row that ends within 16 bytes, so it is kept from that row's last box.
 */
static uint32_t count_stored_columns(const tg_tensor *d, uint32_t box_width)
{
    const uint64_t bytes = tg_type_bytes(d->type);
    if ((d->address | d->batch_stride | (d->leading_dimension * bytes)) % TG_FAST_ALIGNMENT != 0 ||
        d->batch_stride >= TG_TMA_STRIDE_LIMIT) {
        return 0;
    }
    return d->inner * bytes % TG_FAST_ALIGNMENT == 0 ? d->inner : d->inner / box_width * box_width;
}

/* Returns what TMA stores of D, or of the workspace, as it lies in memory. */
static tg_tensor describe_stores(const tg_launch *launch, tg_tma_arguments *arguments)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const tg_cuda_program *program = &executable->program;
    const tg_cuda_arguments *call = &arguments->call;
    const uint32_t box_columns = tg_store_box_columns(program->shape.columns);
    const uint32_t box_bytes = TG_WARP_ROWS * box_columns * tg_type_bytes(call->d.type);
    const bool is_column_major = tg_stores_column_major(launch->product, launch->kernel);
    const bool is_transposed = program->swapped != is_column_major;
    tg_tensor d = {.address = call->d.address,
                   .type = call->d.type,
                   .inner = is_column_major ? launch->m : launch->n,
                   .outer = is_column_major ? launch->n : launch->m,
                   .batches = launch->batch_count * call->grid.splits.value,
                   .leading_dimension = is_transposed ? call->d.column_stride : call->d.row_stride,
                   .batch_stride = call->d.batch_stride};
    /* L2 should let go first of a D too large to be still there for the next kernel. */
    const double bytes = (double)d.inner * d.outer * launch->batch_count * tg_type_bytes(d.type);
    /* A group may start anywhere in a column, and a kernel for weights stages only rows. */
    const bool needs_threads =
        call->is_gated ||
        (is_column_major && (call->groups.count > 0 || tg_has_weights(launch->product)));
    d.inner = program->warp_staging_bytes > 0 && !needs_threads
                  ? count_stored_columns(&d, is_transposed ? TG_WARP_ROWS : box_columns)
                  : 0;
    arguments->stores = (tg_tma_stores){
        .epilogue = classify_epilogue(launch, call),
        .staging = tg_tma_staging_offset(program->shape, program->stages),
        .warp_bytes = program->warp_staging_bytes,
        .box_bytes = box_bytes,
        .round_boxes = program->warp_staging_bytes / box_bytes,
        .columns = d.inner,
        .is_transposed = is_transposed,
        .bias_is_by_row =
            program->swapped != tg_epilogue_needs(&launch->epilogue, TG_STEP_ROW_BIAS),
        .is_streamed = 2 * bytes > (double)executable->device->base.profile.memory.l2_bytes};
    return d;
}

/* Packed weights are mapped as bytes, with the padding of their columns. */
static tg_tensor input_tensor(const tg_launch *launch, const tg_cuda_input *input, uint32_t lines,
                              bool is_packed)
{
    tg_tensor tensor = {.address = input->address,
                        .type = input->type,
                        .inner = input->k_is_contiguous ? launch->k : lines,
                        .outer = input->k_is_contiguous ? lines : launch->k,
                        .batches =
                            TG_MAX(launch->batch_count, (uint32_t)launch->product->group_count),
                        .leading_dimension = input->leading_dimension,
                        .batch_stride = input->batch_stride};
    if (is_packed && tg_type_bits(input->type) < CHAR_BIT) {
        tensor.type = TG_TYPE_U8;
        tensor.inner = (uint32_t)tg_weights_size(input->type, launch->k, 1);
        tensor.leading_dimension /= 2;
    }
    return tensor;
}

/* From the first image, through the last that the launch's first batch reads. */
static uint64_t images_in_batch(const tg_launch *launch)
{
    return tg_divide_up((uint64_t)launch->first_row + launch->m,
                        tg_output_pixels(&launch->product->convolution));
}

/* A map of images has no dimension for batches, so theirs must be the same images or the next. */
bool tg_tma_spans_batches(const tg_launch *launch)
{
    const tg_product *product = launch->product;
    if (tg_is_convolution(product) && launch->a.batch_stride != 0) {
        const uint64_t pixels =
            tg_input_pixels(&product->convolution, (uint64_t)launch->first_row + launch->m);
        if (launch->a.batch_stride !=
                tg_bytes_of(&product->a, pixels * launch->a.leading_dimension) ||
            images_in_batch(launch) * launch->batch_count > INT32_MAX) {
            return false;
        }
    }
    return TG_MAX(launch->a.batch_stride, launch->b.batch_stride) < TG_TMA_STRIDE_LIMIT;
}

/* Of the kernel's A or B. */
static tg_status encode_input(const tg_launch *launch, tg_tma_arguments *arguments, bool is_a,
                              tg_error *error)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const tg_cuda_driver *cu = &executable->device->cu;
    const tg_cuda_arguments *call = &arguments->call;
    const tg_folded_transfer *folded = is_a ? &executable->maps.a : &executable->maps.b;
    const tg_cuda_input *input = is_a ? &call->a : &call->b;
    const uint32_t box_lines = (is_a ? &arguments->a_loads : &arguments->b_loads)->box_lines;
    tg_tensor_map *map = is_a ? &arguments->a : &arguments->b;
    if (tg_is_convolution(launch->product) && is_a != executable->program.swapped) {
        const uint64_t images = images_in_batch(launch);
        arguments->batch_images = input->batch_stride != 0 ? (uint32_t)images : 0;
        return tg_tensor_map_encode_images(
            cu, launch, images + ((uint64_t)arguments->batch_images * (launch->batch_count - 1)),
            box_lines, map, error);
    }
    tg_tensor tensor = input_tensor(launch, input, is_a ? call->m : call->n,
                                    is_a && tg_has_weights(launch->product));
    tensor.box_outer = input->k_is_contiguous ? box_lines : 0;
    return tg_tensor_map_encode(folded, cu, &tensor, map, error);
}

tg_status tg_tma_arguments_complete(const tg_launch *launch, tg_tma_arguments *arguments,
                                    tg_error *error)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const tg_tensor_maps *maps = &executable->maps;
    const tg_cuda_driver *cu = &executable->device->cu;
    const tg_cuda_arguments *call = &arguments->call;
    arguments->is_swapped = executable->program.swapped;
    arguments->cluster_rows = tg_divisor_of(call->grid.cluster_rows);
    arguments->stream_k = stream_k_of(launch, call);
    describe_loads(launch, arguments);
    if (call->k > 0) {
        TG_TRY(encode_input(launch, arguments, true, error));
        TG_TRY(encode_input(launch, arguments, false, error));
    }
    const tg_tensor d = describe_stores(launch, arguments);
    return d.inner > 0 ? tg_tensor_map_encode(&maps->d, cu, &d, &arguments->d, error) : TG_OK;
}
