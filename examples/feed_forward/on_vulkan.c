/* The block on the application's Vulkan device. Recording is cheap, so each call records its own
 * count of tokens. */
#include "block.h"
#include "gpu.h"

#include <stdlib.h>
#include <string.h>

struct block_runner {
    gpu_context gpu;
    planned_block block;
    gpu_arena device_arena, host_arena;
    gpu_slice slices[SLOT_COUNT], staging;
    gpu_job job;
};

tg_plan *runner_plan(const block_runner *runner, const tg_problem *problem)
{
    return gpu_plan(&runner->gpu, problem);
}

block_runner *runner_create(const linear_layer layers[LAYER_COUNT])
{
    block_runner *runner = allocate(1, sizeof *runner);
    const gpu_context *gpu = &runner->gpu;
    planned_block *block = &runner->block;
    runner->gpu = gpu_create(VK_QUEUE_COMPUTE_BIT);
    runner->block = block_plan(runner, layers);

    runner->device_arena =
        gpu_arena_create(gpu, ON_DEVICE, SLOT_COUNT, block->sizes, runner->slices);
    for (int i = 0; i < SLOT_COUNT; i++) {
        block->slots[i] = runner->slices[i].span;
        if (block->contents[i] != NULL) {
            gpu_upload(gpu, runner->slices[i], block->contents[i]);
        }
    }
    runner->host_arena = gpu_arena_create(gpu, ON_HOST, 1, &block->sizes[INPUT], &runner->staging);
    runner->job = gpu_job_create(gpu);
    return runner;
}

void runner_run(const block_runner *runner, int64_t tokens, const uint16_t *input, uint16_t *output)
{
    const uint64_t size = block_token_bytes(&runner->block, tokens);
    const VkPipelineStageFlags2 copy = VK_PIPELINE_STAGE_2_COPY_BIT;
    const VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT;
    memcpy(runner->staging.mapped, input, size);

    VkCommandBuffer commands = gpu_job_begin(&runner->gpu, runner->job);
    gpu_copy(commands, runner->staging, runner->slices[INPUT], size);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        gpu_barrier(commands, layer == UP ? copy : compute, compute);
        const tg_dispatch dispatch = block_dispatch(&runner->block, layer, tokens);
        CHECK_TG(tg_vulkan_record(runner->block.plans[layer], commands, &dispatch, &error));
    }
    gpu_barrier(commands, compute, copy);
    gpu_copy(commands, runner->slices[OUTPUT], runner->staging, size);
    gpu_barrier(commands, copy, VK_PIPELINE_STAGE_2_HOST_BIT);
    gpu_job_submit(&runner->gpu, runner->job);

    gpu_job_wait(&runner->gpu, runner->job);
    memcpy(output, runner->staging.mapped, size);
}

void runner_destroy(block_runner *runner)
{
    gpu_job_destroy(&runner->gpu, runner->job);
    gpu_arena_destroy(&runner->gpu, runner->host_arena);
    gpu_arena_destroy(&runner->gpu, runner->device_arena);
    block_destroy(&runner->block);
    gpu_destroy(&runner->gpu);
    free(runner);
}
