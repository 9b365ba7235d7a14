/* Putting a checked launch on a stream. Everything that a kernel needs is copied with its
 * arguments, so a launch leaves no state behind, and a graph that captures it keeps its own. */
#include "base/arithmetic.h"
#include "base/types.h"
#include "cuda/arguments.h"
#include "cuda/device.h"

#include <inttypes.h>

CUlaunchConfig tg_cuda_config_of(const tg_kernel *kernel, uint32_t clusters,
                                 CUlaunchAttribute *attributes)
{
    const uint32_t blocks = kernel->cluster[TG_TILE_M] * kernel->cluster[TG_TILE_N];
    attributes[0] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        .value.clusterDim = {blocks, 1, 1}};
    return (CUlaunchConfig){.gridDimX = clusters * blocks,
                            .gridDimY = 1,
                            .gridDimZ = 1,
                            .blockDimX = kernel->threads,
                            .blockDimY = 1,
                            .blockDimZ = 1,
                            .sharedMemBytes = kernel->shared_bytes,
                            .attrs = attributes,
                            .numAttrs = blocks > 1 ? 1 : 0};
}

static tg_status launch_pass(const tg_cuda_device *device, CUstream stream, CUfunction function,
                             const tg_kernel *kernel, uint32_t clusters, void *arguments,
                             tg_error *error)
{
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = tg_cuda_config_of(kernel, clusters, attributes);
    config.hStream = stream;
    if (device->base.profile.cuda.architecture >= TG_HOPPER) {
        /* The kernel's set-up overlaps the end of the one before; see await_previous_kernel. */
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    }
    return TG_CU(&device->cu, error, LaunchKernelEx, &config, function, &arguments, NULL);
}

/* L2 should let go first of an input that only one cluster reads, and of a D too large to be still
 * there for the next kernel. */
static void choose_cache_hints(const tg_cuda_device *device, uint32_t batch_count,
                               tg_tma_arguments *arguments)
{
    const tg_cuda_arguments *call = &arguments->call;
    uint64_t rows = call->grid.rows;
    uint64_t columns = call->grid.columns;
    if (call->groups.count > 0) { /* A group's own clusters read its matrix. Take an average one. */
        const uint32_t lines = call->groups.are_columns ? call->n : call->m;
        *(call->groups.are_columns ? &columns : &rows) =
            tg_divide_up(lines, (uint64_t)call->groups.count * call->groups.slot_lines.value);
    }
    arguments->a_is_streamed = columns == 1 && (batch_count == 1 || call->a.batch_stride != 0);
    arguments->b_is_streamed = rows == 1 && (batch_count == 1 || call->b.batch_stride != 0);
    const double d_bytes = (double)call->m * call->n * batch_count * tg_type_bytes(call->d.type);
    arguments->d_is_streamed = 2 * d_bytes > (double)device->base.profile.memory.l2_bytes;
}

/* By the steps that the kernel's own epilogue is left with. Long sums reach it as floats, and
 * scales take the power of two in alpha with them. */
static uint32_t classify_epilogue(const tg_launch *launch, const tg_cuda_arguments *call)
{
    tg_epilogue epilogue = tg_epilogue_with(launch->epilogue, call->alpha, call->beta);
    epilogue.steps &= call->integer_sums ? ~0U : ~(uint32_t)TG_STEP_TO_FLOAT;
    if (launch->kernel->split_k > 1 || tg_epilogue_needs_only(&epilogue, 0)) {
        return TG_EPILOGUE_NONE;
    }
    if (tg_epilogue_needs_only(&epilogue, TG_STEP_ALPHA | TG_STEP_BIAS | TG_STEP_RELU) &&
        !call->integer_sums && !tg_cuda_executable_of(launch)->program.swapped) {
        return TG_EPILOGUE_LINEAR;
    }
    return TG_EPILOGUE_ANY;
}

static tg_status launch_gemm(const tg_launch *launch, CUstream stream, tg_error *error)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const tg_cuda_device *device = executable->device;
    const tg_cuda_program *program = &executable->program;
    const tg_kernel *kernel = launch->kernel;
    const uint32_t limit = launch->resident_limit ? launch->resident_limit : UINT32_MAX;
    const uint32_t resident = TG_MIN(executable->resident_clusters, limit);
    tg_cuda_arguments call = tg_cuda_gemm_arguments(launch, program, resident);
    const uint32_t clusters =
        program->persistent ? TG_MIN(call.grid.items, resident) : call.grid.items;
    if (!program->uses_tma) {
        return launch_pass(device, stream, executable->gemm, kernel, clusters, &call, error);
    }
    tg_tma_arguments arguments = {.call = call,
                                  .epilogue = classify_epilogue(launch, &call),
                                  .staging_bytes = program->staging_bytes};
    choose_cache_hints(device, launch->batch_count, &arguments);
    TG_TRY(tg_tensor_maps_encode(&executable->maps, &device->cu, launch->batch_count, &arguments,
                                 error));
    return launch_pass(device, stream, executable->gemm, kernel, clusters, &arguments, error);
}

static tg_status launch_reduction(const tg_launch *launch, CUstream stream, tg_error *error)
{
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    tg_cuda_arguments call = tg_cuda_reduction_arguments(launch);
    const tg_kernel shape = {.cluster = {1, 1}, .threads = TG_REDUCE_THREADS};
    return launch_pass(executable->device, stream, executable->reduction, &shape, call.grid.items,
                       &call, error);
}

tg_status tg_cuda_enqueue(const tg_launch *launch, CUstream stream, tg_error *error)
{
    if (tg_launch_is_empty(launch)) {
        return TG_OK;
    }
    const uint64_t blocks = tg_cuda_blocks_in_batch(launch);
    if (blocks > TG_MAX_ITEMS) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "m", launch->m, 0,
                             "this kernel needs %" PRIu64
                             " blocks for one product, but a grid holds %d",
                             blocks, TG_MAX_ITEMS);
    }
    /* Batches are sliced when a grid cannot hold them, or a map cannot step between them. */
    const tg_cuda_executable *executable = tg_cuda_executable_of(launch);
    const bool too_far_apart =
        executable->program.uses_tma &&
        TG_MAX(launch->a.batch_stride, launch->b.batch_stride) >= TG_TMA_STRIDE_LIMIT;
    if (too_far_apart && launch->product->group_count > 0) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "b.batch_stride", launch->b.batch_stride,
                             TG_TMA_STRIDE_LIMIT - 1,
                             "the groups' matrices are %" PRIu64
                             " bytes apart, but TMA steps less than 2^40",
                             launch->b.batch_stride);
    }
    const uint32_t most[TG_AXIS_COUNT] = {[TG_AXIS_BATCH] =
                                              too_far_apart ? 1 : (uint32_t)(TG_MAX_ITEMS / blocks),
                                          [TG_AXIS_OUTER_BATCH] = 1};
    for (tg_slice box = {{0}, {0}}; tg_next_slice(launch, most, &box);) {
        const tg_launch slice = tg_launch_slice(launch, &box);
        TG_TRY(launch_gemm(&slice, stream, error));
        if (executable->reduction != NULL) {
            TG_TRY(launch_reduction(&slice, stream, error));
        }
    }
    return TG_OK;
}
