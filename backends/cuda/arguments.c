#include "cuda/arguments.h"

#include "product/convolution.h"

#include <math.h>

static_assert(1 << TG_SUPERBLOCK_SHIFT == TG_SUPERBLOCK, "kernels know the records of scales");

static tg_cuda_input input_of(const tg_format *format, const tg_placement *place)
{
    return (tg_cuda_input){.address = place->address,
                           .batch_stride = place->batch_stride,
                           .leading_dimension = place->leading_dimension,
                           .type = format->type,
                           .k_is_contiguous = tg_is_k_contiguous(format),
                           .alignment = tg_alignment_of(format, place)};
}

static uint32_t shift_of(uint32_t block_side)
{
    uint32_t shift = 0;
    while (shift < TG_WHOLE_SHIFT && block_side != 1U << shift) {
        shift++;
    }
    return shift;
}

/* Of scales, or of offsets or bare zeros in their place. */
static tg_cuda_scaling blocks_of(const tg_format *format, const tg_placement *blocks)
{
    if (blocks->address == 0) { /* There are none, or K is 0. */
        return (tg_cuda_scaling){.line_shift = TG_WHOLE_SHIFT, .depth_shift = TG_WHOLE_SHIFT};
    }
    return (tg_cuda_scaling){
        .scales = blocks->address,
        .batch_stride = blocks->batch_stride / tg_type_bytes(format->type),
        .line_stride = blocks->leading_dimension,
        .line_shift = shift_of(format->block[format->outer]),
        .depth_shift = shift_of(format->block[TG_AXIS_K]),
        .scale_type = format->type,
    };
}

static tg_cuda_scaling scaling_of(const tg_launch *launch, tg_operand scales, tg_operand zeros)
{
    const tg_format *formats = launch->product->formats;
    const tg_placement *places = launch->placements;
    const tg_operand first = tg_is_present(&formats[scales]) ? scales : zeros;
    tg_cuda_scaling scaling = blocks_of(&formats[first], &places[first]);
    scaling.scale_type = first == scales ? scaling.scale_type : TG_TYPE_NONE;
    scaling.zeros = places[zeros].address;
    scaling.zero_type = scaling.zeros != 0 ? formats[zeros].type : TG_TYPE_NONE;
    return scaling;
}

/* An operand that the launch does not use has no type, and so is not read. */
static tg_cuda_matrix matrix_of(const tg_format *format, const tg_placement *place, bool is_swapped)
{
    const bool lies_along_rows = (format->inner == TG_AXIS_N) != is_swapped;
    return (tg_cuda_matrix){.address = place->address,
                            .batch_stride = place->batch_stride,
                            .row_stride = lies_along_rows ? place->leading_dimension : 1,
                            .column_stride = lies_along_rows ? 1 : place->leading_dimension,
                            .type = place->address != 0 ? format->type : TG_TYPE_NONE,
                            .alignment = lies_along_rows ? tg_alignment_of(format, place) : 0};
}

static tg_cuda_column_sums column_sums_of(const tg_placement *place)
{
    return (tg_cuda_column_sums){place->address, place->batch_stride, place->leading_dimension};
}

static tg_cuda_images images_of(const tg_launch *launch)
{
    const tg_convolution *its = &launch->product->convolution;
    return (tg_cuda_images){
        .y = {its->image[TG_Y], its->stride[TG_Y], its->dilation[TG_Y], its->padding[TG_Y]},
        .x = {its->image[TG_X], its->stride[TG_X], its->dilation[TG_X], its->padding[TG_X]},
        .outputs = tg_divisor_of(tg_output_pixels(its)),
        .output_width = tg_divisor_of((uint32_t)tg_convolution_output(its, TG_X)),
        .channels = tg_divisor_of(tg_pixel_length(&launch->product->a)),
        .window_width = tg_divisor_of(its->window[TG_X]),
        .first_row = launch->first_row};
}

/* All but the inputs and the grid, for the pass that writes D. */
static tg_cuda_arguments with_epilogue(const tg_launch *launch, bool is_swapped)
{
    const tg_product *product = launch->product;
    const tg_epilogue *epilogue = &launch->epilogue;
    tg_placement bias = launch->bias;
    bias.leading_dimension = 0; /* Every row has the same, or every column. */
    return (tg_cuda_arguments){
        .c = matrix_of(&product->c, &launch->c, is_swapped),
        .bias = matrix_of(&product->bias, &bias, is_swapped),
        .d = matrix_of(&product->d, &launch->d, is_swapped),
        .pre_activation = matrix_of(&product->pre_activation, &launch->pre_activation, is_swapped),
        .matrices_read =
            (launch->c.address != 0 ? 1U << TG_MATRIX_C : 0U) |
            (bias.address != 0 ? 1U << TG_MATRIX_BIAS : 0U) |
            (tg_epilogue_needs(epilogue, TG_STEP_GRADIENT) ? 1U << TG_MATRIX_PRE_ACTIVATION : 0U),
        .column_sums = tg_sums_columns(product) ? column_sums_of(&launch->workspace)
                                                : (tg_cuda_column_sums){0},
        .m = launch->m,
        .n = launch->n,
        .alpha = epilogue->alpha / tg_alpha_power(product, epilogue->alpha),
        .beta = epilogue->beta,
        .activation = epilogue->activation,
        .activation_parameter = epilogue->slope,
        .is_gated = tg_is_gated(product),
        .integer_sums = tg_sum_type(product) == TG_TYPE_S32 && !tg_has_long_sums(product),
    };
}

/* The same for a pass that leaves its sums in the workspace. */
static tg_cuda_arguments without_epilogue(const tg_launch *launch, bool is_swapped)
{
    const tg_placement sums = tg_partial_sums(launch, launch->kernel->split_k);
    return (tg_cuda_arguments){
        .d = matrix_of(&launch->product->workspace, &sums, is_swapped),
        .m = launch->m,
        .n = launch->n,
        .alpha = 1,
        .integer_sums = tg_sum_type(launch->product) == TG_TYPE_S32,
    };
}

static void exchange(uint32_t *a, uint32_t *b)
{
    const uint32_t first = *a;
    *a = *b;
    *b = first;
}

/* The matrices of the epilogue are turned already. */
static void swap_operands(tg_cuda_arguments *call)
{
    const tg_cuda_input a = call->a;
    call->a = call->b;
    call->b = a;
    exchange(&call->m, &call->n);
    exchange(&call->grid.rows, &call->grid.columns);
    exchange(&call->grid.cluster_rows, &call->grid.cluster_columns);
    call->groups.are_columns = true;
    /* A group's tiles then start at any column, so no run is known to be aligned. */
    for (size_t i = 0; call->groups.count > 0 && i < TG_MATRIX_COUNT; i++) {
        call->matrices[i].alignment = 0;
    }
}

static tg_cuda_grid gemm_grid(const tg_launch *launch)
{
    const tg_kernel *kernel = launch->kernel;
    const tg_product *product = launch->product;
    const uint32_t splits = tg_workspace_parts(kernel, kernel->split_k);
    return (tg_cuda_grid){
        .rows = (uint32_t)tg_row_slots(product, launch->m, tg_cluster_extent(kernel, TG_TILE_M)),
        .columns = (uint32_t)tg_divide_up(launch->n, tg_cluster_extent(kernel, TG_TILE_N)),
        .cluster_rows = kernel->cluster[TG_TILE_M],
        .cluster_columns = kernel->cluster[TG_TILE_N],
        .splits = tg_divisor_of(splits),
        .cluster_parts = tg_divisor_of(kernel->split_k / splits),
        .split_depth = (uint32_t)tg_split_depth(product, launch->k, kernel->values[TG_TILE_K],
                                                kernel->split_k),
    };
}

static tg_cuda_grid reduction_grid(const tg_launch *launch)
{
    return (tg_cuda_grid){
        .rows = (uint32_t)tg_divide_up(launch->m, TG_REDUCE_ROWS),
        .columns = (uint32_t)tg_divide_up(launch->n, TG_REDUCE_COLUMNS),
        .cluster_rows = 1,
        .cluster_columns = 1,
        .splits = tg_divisor_of(1),
    };
}

static uint64_t items_in_batch(tg_cuda_grid grid)
{
    return tg_saturating_multiply((uint64_t)grid.rows * grid.columns, grid.splits.value);
}

uint64_t tg_cuda_blocks_in_batch(const tg_launch *launch)
{
    const tg_cuda_grid grid = gemm_grid(launch);
    const uint64_t gemm = tg_saturating_multiply(
        items_in_batch(grid),
        (uint64_t)grid.cluster_rows * grid.cluster_columns * grid.cluster_parts.value);
    const uint64_t reduction = grid.splits.value > 1 ? items_in_batch(reduction_grid(launch)) : 0;
    return TG_MAX(gemm, reduction);
}

/* Numbers the items, in raster groups of about `raster_rows`. */
static void order_items(tg_cuda_grid *grid, uint32_t batch_count, uint32_t raster_rows)
{
    raster_rows = TG_MIN(TG_MAX(raster_rows, 1), grid->rows);
    grid->items = (uint32_t)items_in_batch(*grid) * batch_count;
    grid->layer_items = tg_divisor_of(grid->rows * grid->columns);
    grid->raster_items = tg_divisor_of(raster_rows * grid->columns);
    grid->raster_rows = tg_divisor_of(raster_rows);
    grid->last_raster_rows = tg_divisor_of(((grid->rows - 1) % raster_rows) + 1);
}

tg_cuda_arguments tg_cuda_gemm_arguments(const tg_launch *launch, const tg_cuda_program *program,
                                         uint32_t resident_clusters)
{
    const tg_product *product = launch->product;
    tg_cuda_arguments call = tg_leaves_sums(launch->kernel)
                                 ? without_epilogue(launch, program->swapped)
                                 : with_epilogue(launch, program->swapped);
    call.a = input_of(&product->a, &launch->a);
    call.b = input_of(&product->b, &launch->b);
    call.a.scaling = scaling_of(launch, TG_OPERAND_A_SCALES, TG_OPERAND_A_ZEROS);
    call.b.scaling = scaling_of(launch, TG_OPERAND_B_SCALES, TG_OPERAND_B_ZEROS);
    call.offsets = blocks_of(&product->b_offsets, &launch->b_offsets);
    call.alpha_power = tg_alpha_power(product, launch->epilogue.alpha);
    call.images = tg_is_convolution(product) ? images_of(launch) : (tg_cuda_images){0};
    call.k = launch->k;
    call.stages = program->stages;
    call.grid = gemm_grid(launch);

    uint32_t height = tg_cluster_extent(launch->kernel, TG_TILE_M);
    uint32_t width = tg_cluster_extent(launch->kernel, TG_TILE_N);
    call.groups = (tg_cuda_groups){.offsets = launch->group_offsets.address,
                                   .count = (uint32_t)product->group_count,
                                   .by_line = tg_slots_are_rows(product, launch->m, height),
                                   .slot_lines = tg_divisor_of(height)};
    if (program->swapped) {
        swap_operands(&call);
        exchange(&height, &width);
    }
    /* Clusters that run together load least when they cover a square of D. */
    const double raster_rows = sqrt((double)resident_clusters * width / height);
    order_items(&call.grid, launch->batch_count, (uint32_t)lround(raster_rows));
    return call;
}

tg_cuda_arguments tg_cuda_reduction_arguments(const tg_launch *launch)
{
    const tg_placement sums = tg_partial_sums(launch, launch->kernel->split_k);
    tg_cuda_arguments call = with_epilogue(launch, false);
    call.a = input_of(&launch->product->workspace, &sums);
    call.k = launch->kernel->split_k;
    call.grid = reduction_grid(launch);
    order_items(&call.grid, launch->batch_count, 1);
    return call;
}

tg_column_sum_arguments tg_cuda_column_sum_arguments(const tg_launch *launch, uint32_t m)
{
    return (tg_column_sum_arguments){.sums = column_sums_of(&launch->workspace),
                                     .gradient = column_sums_of(&launch->bias_gradient),
                                     .rows = tg_tiles_over(m, launch->kernel->values[TG_TILE_M]),
                                     .columns = launch->n};
}
