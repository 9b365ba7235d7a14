/* The block in CUDA graphs, on the application's context and stream.
 *
 * A graph keeps the M, the kernels and the addresses that it was captured with. So there is one for
 * each power of two, all from the same plans and memory, and a call replays the smallest that holds
 * its tokens. The rows beyond them may hold anything, since no row affects another. */
#include "block.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/cuda.h>

#define CHECK_CU(call) check_cu(#call, call)

enum { GRAPH_COUNT = 7 };
_Static_assert(1 << (GRAPH_COUNT - 1) == MAX_TOKENS, "the last graph is for the most tokens");

struct block_runner {
    CUdevice gpu;
    CUstream stream;
    tg_device *tilegemm;
    planned_block block;
    CUgraphExec graphs[GRAPH_COUNT];
};

static void check_cu(const char *call, CUresult result)
{
    const char *name = NULL;
    if (result != CUDA_SUCCESS) {
        fail("%s gave %s", call, cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an error");
    }
}

static CUgraphExec capture(const block_runner *runner, int64_t tokens)
{
    CHECK_CU(cuStreamBeginCapture(runner->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        const tg_dispatch dispatch = block_dispatch(&runner->block, layer, tokens);
        CHECK_TG(tg_cuda_launch(runner->block.plans[layer], runner->stream, &dispatch, &error));
    }
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CHECK_CU(cuStreamEndCapture(runner->stream, &graph));
    CHECK_CU(cuGraphInstantiate(&executable, graph, 0));
    CHECK_CU(cuGraphDestroy(graph));
    return executable;
}

/* Tilegemm borrows the stream and some memory, to check the kernels that it picks. */
tg_plan *runner_plan(const block_runner *runner, const tg_problem *problem)
{
    CUdeviceptr scratch = 0;
    CHECK_CU(cuMemAlloc(&scratch, TG_SELF_CHECK_BYTES));
    tg_plan *plan = NULL;
    CHECK_TG(tg_cuda_plan_create(runner->tilegemm, problem, runner->stream,
                                 (tg_span){scratch, TG_SELF_CHECK_BYTES}, &plan, &error));
    CHECK_CU(cuMemFree(scratch));
    return plan;
}

block_runner *runner_create(const linear_layer layers[LAYER_COUNT])
{
    /* With the CUDA runtime, cudaSetDevice and cudaStreamCreateWithFlags do this much. */
    block_runner *runner = allocate(1, sizeof *runner);
    CUcontext primary = NULL;
    CHECK_CU(cuInit(0));
    CHECK_CU(cuDeviceGet(&runner->gpu, 0));
    CHECK_CU(cuDevicePrimaryCtxRetain(&primary, runner->gpu));
    CHECK_CU(cuCtxSetCurrent(primary));
    CHECK_CU(cuStreamCreate(&runner->stream, CU_STREAM_NON_BLOCKING));

    const tg_cuda_context current = TG_CUDA_CONTEXT_INIT;
    CHECK_TG(tg_cuda_import(&current, &runner->tilegemm, &error));
    printf("On %s\n", tg_profile_name(tg_device_profile(runner->tilegemm)));

    /* Plan and allocate before any capture begins. */
    planned_block *block = &runner->block;
    *block = block_plan(runner, layers);
    for (int i = 0; i < SLOT_COUNT; i++) {
        CUdeviceptr address = 0;
        if (block->sizes[i] > 0) {
            CHECK_CU(cuMemAlloc(&address, block->sizes[i]));
        }
        if (block->contents[i] != NULL) {
            CHECK_CU(
                cuMemcpyHtoDAsync(address, block->contents[i], block->sizes[i], runner->stream));
        }
        block->slots[i] = (tg_span){address, block->sizes[i]};
    }
    for (int i = 0; i < GRAPH_COUNT; i++) {
        runner->graphs[i] = capture(runner, 1 << i);
    }
    return runner;
}

void runner_run(const block_runner *runner, int64_t tokens, const uint16_t *input, uint16_t *output)
{
    const uint64_t size = block_token_bytes(&runner->block, tokens);
    int graph = 0;
    while (1 << graph < tokens) {
        graph++;
    }
    const tg_span *slots = runner->block.slots;
    CHECK_CU(cuMemcpyHtoDAsync(slots[INPUT].address, input, size, runner->stream));
    CHECK_CU(cuGraphLaunch(runner->graphs[graph], runner->stream));
    CHECK_CU(cuMemcpyDtoHAsync(output, slots[OUTPUT].address, size, runner->stream));
    CHECK_CU(cuStreamSynchronize(runner->stream));
}

void runner_destroy(block_runner *runner)
{
    /* The graphs hold Tilegemm's kernels, so they go first. */
    for (int i = 0; i < GRAPH_COUNT; i++) {
        CHECK_CU(cuGraphExecDestroy(runner->graphs[i]));
    }
    for (int i = 0; i < SLOT_COUNT; i++) {
        if (runner->block.slots[i].size > 0) {
            CHECK_CU(cuMemFree(runner->block.slots[i].address));
        }
    }
    block_destroy(&runner->block);
    tg_device_destroy(runner->tilegemm);
    CHECK_CU(cuStreamDestroy(runner->stream));
    CHECK_CU(cuDevicePrimaryCtxRelease(runner->gpu));
    free(runner);
}
