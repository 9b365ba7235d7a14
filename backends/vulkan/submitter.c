#include "vulkan/submitter.h"

tg_status tg_submitter_start(tg_submitter *submitter, uint32_t family, tg_error *error)
{
    const tg_vulkan_functions *vk = submitter->vk;
    VkDevice device = submitter->device;
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = family};
    TG_TRY(TG_VK_CREATE(vk, error, CreateCommandPool, &submitter->pool, device, &pool,
                        submitter->allocator));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = submitter->pool,
        .commandBufferCount = 1};
    TG_TRY(TG_VK(vk, error, AllocateCommandBuffers, device, &commands, &submitter->commands));
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return TG_VK_CREATE(vk, error, CreateFence, &submitter->fence, device, &fence,
                        submitter->allocator);
}

void tg_submitter_destroy(const tg_submitter *submitter)
{
    submitter->vk->DestroyFence(submitter->device, submitter->fence, submitter->allocator);
    submitter->vk->DestroyCommandPool(submitter->device, submitter->pool, submitter->allocator);
}

static void record_full_barrier(const tg_submitter *submitter, VkPipelineStageFlags before,
                                VkAccessFlags access)
{
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = access};
    submitter->vk->CmdPipelineBarrier(submitter->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      before, 0, 1, &barrier, 0, NULL, 0, NULL);
}

tg_status tg_submitter_begin(const tg_submitter *submitter, tg_error *error)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    TG_TRY(TG_VK(submitter->vk, error, ResetCommandPool, submitter->device, submitter->pool, 0));
    TG_TRY(TG_VK(submitter->vk, error, BeginCommandBuffer, submitter->commands, &info));
    record_full_barrier(submitter, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    return TG_OK;
}

tg_status tg_submitter_finish(const tg_submitter *submitter, tg_error *error)
{
    const tg_vulkan_functions *vk = submitter->vk;
    record_full_barrier(submitter, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    TG_TRY(TG_VK(vk, error, EndCommandBuffer, submitter->commands));
    TG_TRY(TG_VK(vk, error, ResetFences, submitter->device, 1, &submitter->fence));
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &submitter->commands};
    TG_TRY(TG_VK(vk, error, QueueSubmit, submitter->queue, 1, &info, submitter->fence));
    const tg_status status = TG_VK(vk, error, WaitForFences, submitter->device, 1,
                                   &submitter->fence, VK_TRUE, UINT64_MAX);
    if (status != TG_OK) {
        /* The work may still be running, and the caller is about to free what it uses. */
        vk->QueueWaitIdle(submitter->queue);
    }
    return status;
}
