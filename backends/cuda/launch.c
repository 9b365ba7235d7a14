/* Putting a checked launch on a stream. Everything that a kernel needs is copied with its
 * arguments, so a launch leaves no state behind, and a graph that captures it keeps its own. */
#include "base/arithmetic.h"
#include "cuda/arguments.h"
#include "cuda/tma_arguments.h"
#include "product/routing.h"

#include <inttypes.h>

enum { MAX_GRID_HEIGHT = 65535 };

CUlaunchConfig tg_cuda_config_of(const tg_kernel *kernel, const tg_cuda_program *program,
                                 uint32_t clusters, CUlaunchAttribute *attributes)
{
    const uint32_t rows = kernel->cluster[program->swapped ? TG_TILE_N : TG_TILE_M];
    const uint32_t columns = kernel->cluster[program->swapped ? TG_TILE_M : TG_TILE_N];
    const uint32_t parts = TG_MAX(program->cluster_parts, 1);
    attributes[0] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        .value.clusterDim = {rows, columns, parts}};
    return (CUlaunchConfig){.gridDimX = clusters * rows,
                            .gridDimY = columns,
                            .gridDimZ = parts,
                            .blockDimX = kernel->threads,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .sharedMemBytes = kernel->shared_bytes,
                            .attrs = attributes,
                            .numAttrs = rows * columns * parts > 1 ? 1 : 0};
}

/* `config` has room for another attribute. */
static tg_status launch_pass(const tg_launch *launch, CUstream stream, CUfunction function,
                             CUlaunchConfig config, void *arguments, tg_error *error)
{
    const tg_cuda_device *device = tg_cuda_executable_of(launch)->device;
    config.hStream = stream;
    if (device->base.profile.cuda.architecture >= TG_HOPPER) {
        /* The kernel's set-up overlaps the end of the one before; see await_previous_kernel. */
        config.attrs[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    }
    return TG_CU(&device->cu, error, LaunchKernelEx, &config, function, &arguments, NULL);
}

static tg_status launch_second_pass(const tg_launch *launch, CUstream stream,
                                    const uint32_t grid[3], void *arguments, tg_error *error)
{
    CUlaunchAttribute attribute;
    const CUlaunchConfig config = {
        grid[0], grid[1], grid[2], TG_REDUCE_THREADS, 1, 1, .attrs = &attribute};
    return launch_pass(launch, stream, tg_cuda_executable_of(launch)->reduction, config, arguments,
                       error);
}

static tg_status launch_reduction(const tg_launch *launch, CUstream stream, tg_error *error)
{
    tg_cuda_arguments call = tg_cuda_reduction_arguments(launch);
    return launch_second_pass(launch, stream, (uint32_t[]){call.grid.items, 1, 1}, &call, error);
}

static tg_status launch_fix_up(const tg_launch *launch, CUstream stream,
                               const tg_tma_arguments *first_pass, tg_error *error)
{
    tg_fix_up_arguments arguments = {first_pass->call, first_pass->stream_k,
                                     first_pass->call.integer_sums ? TG_TYPE_S32 : TG_TYPE_F32};
    const tg_cuda_grid *grid = &arguments.call.grid;
    const uint32_t tile = arguments.stream_k.tile_rows * arguments.stream_k.tile_columns;
    const uint32_t blocks[] = {tile / (TG_REDUCE_ROWS * TG_REDUCE_COLUMNS),
                               grid->cluster_rows * grid->cluster_columns,
                               grid->items - arguments.stream_k.whole_items};
    return launch_second_pass(launch, stream, blocks, &arguments, error);
}

static tg_status launch_gemm(const tg_launch *launch, CUstream stream, tg_error *error)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const tg_cuda_program *program = &executable->program;
    const tg_kernel *kernel = launch->kernel;
    const uint32_t limit = launch->resident_limit ? launch->resident_limit : UINT32_MAX;
    const uint32_t resident = TG_MIN(executable->resident_clusters, limit);
    tg_cuda_arguments call = tg_cuda_gemm_arguments(launch, program, resident);
    const uint32_t for_items = TG_MIN(call.grid.items, program->persistent ? resident : UINT32_MAX);
    const uint32_t clusters = kernel->stream_k_clusters > 0 ? kernel->stream_k_clusters : for_items;
    CUlaunchAttribute attributes[2];
    const CUlaunchConfig config = tg_cuda_config_of(kernel, program, clusters, attributes);
    if (program->network.layer_count > 0) {
        tg_network_arguments arguments = {call, program->network};
        return launch_pass(launch, stream, executable->gemm, config, &arguments, error);
    }
    if (!tg_uses_tma(program)) {
        return launch_pass(launch, stream, executable->gemm, config, &call, error);
    }
    tg_tma_arguments arguments = {.call = call};
    TG_TRY(tg_tma_arguments_complete(launch, &arguments, error));
    TG_TRY(launch_pass(launch, stream, executable->gemm, config, &arguments, error));
    return arguments.stream_k.steps > 0 ? launch_fix_up(launch, stream, &arguments, error) : TG_OK;
}

static tg_status launch_routed(const tg_launch *launch, CUstream stream, tg_error *error)
{
    tg_routing_pass passes[TG_MOST_ROUTING_PASSES];
    const uint32_t count = tg_routing_passes(launch, passes);
    for (uint32_t i = 0; i < count; i++) {
        if (i + 1 == count) {
            TG_TRY(launch_gemm(launch, stream, error));
        }
        CUlaunchAttribute attribute;
        const CUlaunchConfig config = {passes[i].rows,
                                       TG_MIN(passes[i].across, MAX_GRID_HEIGHT),
                                       1,
                                       TG_ROUTE_THREADS,
                                       1,
                                       1,
                                       .attrs = &attribute};
        TG_TRY(launch_pass(launch, stream, tg_cuda_executable_of(launch)->routing, config,
                           &passes[i], error));
    }
    return TG_OK;
}

/* There may be no rows to add up, but the gradient always has one. */
static tg_status launch_column_sums(const tg_launch *launch, CUstream stream, tg_error *error)
{
    const uint32_t most[TG_AXIS_COUNT] = {[TG_AXIS_BATCH] = MAX_GRID_HEIGHT, TG_ONE_BATCH_AXIS};
    tg_launch gradient = *launch;
    gradient.m = 1;
    for (tg_slice box = {{0}, {0}}; tg_next_slice(&gradient, most, &box);) {
        const tg_launch slice = tg_launch_slice(&gradient, &box);
        tg_column_sum_arguments arguments = tg_cuda_column_sum_arguments(&slice, launch->m);
        CUlaunchAttribute attribute;
        const CUlaunchConfig config = {tg_tiles_over(slice.n, TG_COLUMN_SUM_COLUMNS),
                                       slice.batch_count,
                                       1,
                                       TG_COLUMN_SUM_THREADS,
                                       1,
                                       1,
                                       .attrs = &attribute};
        TG_TRY(launch_pass(launch, stream, tg_cuda_executable_of(launch)->sum_columns, config,
                           &arguments, error));
    }
    return TG_OK;
}

/* All that writes D, for a launch that has rows. */
static tg_status launch_product(const tg_launch *launch, CUstream stream, tg_error *error)
{
    const uint64_t blocks = tg_cuda_blocks_in_batch(launch);
    if (blocks > TG_MAX_ITEMS) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "m", launch->m, 0,
                             "this kernel needs %" PRIu64
                             " blocks for one product, but a grid holds %d",
                             blocks, TG_MAX_ITEMS);
    }
    /* Batches are sliced when a grid cannot hold them, or a map cannot step between them. */
    const bool too_far_apart =
        tg_uses_tma(&tg_cuda_executable_of(launch)->program) && !tg_tma_spans_batches(launch);
    if (too_far_apart && launch->product->group_count > 0) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "b.batch_stride", launch->b.batch_stride,
                             TG_TMA_STRIDE_LIMIT - 1,
                             "the groups' matrices are %" PRIu64
                             " bytes apart, but TMA steps less than 2^40",
                             launch->b.batch_stride);
    }
    if (tg_is_routed(launch->product)) {
        return launch_routed(launch, stream, error);
    }
    const uint32_t most[TG_AXIS_COUNT] = {
        [TG_AXIS_BATCH] = too_far_apart ? 1 : (uint32_t)(TG_MAX_ITEMS / blocks), TG_ONE_BATCH_AXIS};
    for (tg_slice box = {{0}, {0}}; tg_next_slice(launch, most, &box);) {
        tg_launch slice = tg_launch_slice(launch, &box);
        if (launch->kernel->stream_k_clusters > 0) { /* Each slice in turn needs all of it. */
            slice.workspace = launch->workspace;
        }
        TG_TRY(launch_gemm(&slice, stream, error));
        if (tg_leaves_sums(launch->kernel)) {
            TG_TRY(launch_reduction(&slice, stream, error));
        }
    }
    return TG_OK;
}

tg_status tg_cuda_enqueue(const tg_launch *launch, CUstream stream, tg_error *error)
{
    if (tg_launch_is_empty(launch)) {
        return TG_OK;
    }
    if (launch->m > 0) {
        TG_TRY(launch_product(launch, stream, error));
    }
    return tg_sums_columns(launch->product) ? launch_column_sums(launch, stream, error) : TG_OK;
}
