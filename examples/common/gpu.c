#include "gpu.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_DEVICES = 16,
    MAX_QUEUE_FAMILIES = 16,
    SLICE_ALIGNMENT = 256 /* Enough for any descriptor, and more than TG_FAST_ALIGNMENT. */
};

/* ---- The device ---------------------------------------------------------------------------- */

static VkInstance create_instance(void)
{
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_3};
    const char *const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application,
                                       .enabledExtensionCount = 1,
                                       .ppEnabledExtensionNames = &extension};
    VkInstance instance = VK_NULL_HANDLE;
    CHECK_VK(vkCreateInstance(&info, NULL, &instance));
    return instance;
}

/* A discrete GPU if there is one, and a CPU only if there is nothing else. */
static VkPhysicalDevice choose_physical_device(VkInstance instance)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    CHECK_VK(vkEnumeratePhysicalDevices(instance, &count, devices));
    VkPhysicalDevice best = VK_NULL_HANDLE;
    int best_rank = -1;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        const int rank = (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) +
                         (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU);
        if (properties.apiVersion >= VK_API_VERSION_1_3 && rank > best_rank) {
            best = devices[i];
            best_rank = rank;
        }
    }
    if (best == VK_NULL_HANDLE) {
        fail("no device has Vulkan 1.3");
    }
    return best;
}

static uint32_t choose_queue_family(VkPhysicalDevice device, VkQueueFlags flags)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if ((families[i].queueFlags & flags) == flags) {
            return i;
        }
    }
    fail("the device has no queue with the flags 0x%x", flags);
}

gpu_context gpu_create(VkQueueFlags queue_flags)
{
    gpu_context gpu = {.instance = create_instance()};
    gpu.physical_device = choose_physical_device(gpu.instance);
    const uint32_t family = choose_queue_family(gpu.physical_device, queue_flags);

    /* What the application wants for itself. */
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    VkPhysicalDeviceVulkan13Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .synchronization2 = VK_TRUE,
        .dynamicRendering = VK_TRUE};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};

    /* Tilegemm adds what its kernels can use, and then borrows the device. */
    tg_vulkan_context context = TG_VULKAN_CONTEXT_INIT;
    context.get_instance_proc_addr = vkGetInstanceProcAddr;
    context.instance = gpu.instance;
    context.physical_device = gpu.physical_device;
    context.flags = TG_VULKAN_DEBUG_UTILS; /* Each product gets a label in a frame debugger. */
    tg_vulkan_additions *additions = NULL;
    CHECK_TG(tg_vulkan_extend_create_info(&context, &info, &additions, &error));
    CHECK_VK(vkCreateDevice(gpu.physical_device, &info, NULL, &gpu.device));
    context.device = gpu.device;
    context.create_info = &info;
    CHECK_TG(tg_vulkan_import(&context, &gpu.tilegemm, &error));
    tg_vulkan_additions_destroy(additions);
    printf("On %s\n", tg_profile_name(tg_device_profile(gpu.tilegemm)));

    gpu.queue_family = family;
    vkGetDeviceQueue(gpu.device, family, 0, &gpu.queue);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = family};
    CHECK_VK(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.command_pool));
    return gpu;
}

void gpu_destroy(const gpu_context *gpu)
{
    tg_device_destroy(gpu->tilegemm);
    vkDestroyCommandPool(gpu->device, gpu->command_pool, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

tg_plan *gpu_plan(const gpu_context *gpu, const tg_problem *problem)
{
    const uint64_t size = TG_SELF_CHECK_BYTES;
    gpu_slice scratch;
    const gpu_arena arena = gpu_arena_create(gpu, ON_HOST, 1, &size, &scratch);
    tg_vulkan_self_check self_check = TG_VULKAN_SELF_CHECK_INIT;
    self_check.queue_family_index = gpu->queue_family;
    self_check.queue = gpu->queue;
    self_check.scratch = scratch.span;
    self_check.mapped_scratch = scratch.mapped;
    tg_plan *plan = NULL;
    CHECK_TG(tg_vulkan_plan_create(gpu->tilegemm, problem, &self_check, &plan, &error));
    gpu_arena_destroy(gpu, arena);
    return plan;
}

/* ---- Memory -------------------------------------------------------------------------------- */

VkDeviceMemory gpu_allocate(const gpu_context *gpu, gpu_place place, VkMemoryRequirements needs)
{
    const VkMemoryPropertyFlags wanted = place == ON_HOST ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                                VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                                          : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    VkPhysicalDeviceMemoryProperties properties;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &properties);
    for (uint32_t type = 0; type < properties.memoryTypeCount; type++) {
        if ((needs.memoryTypeBits >> type & 1) &&
            (properties.memoryTypes[type].propertyFlags & wanted) == wanted) {
            const VkMemoryAllocateFlagsInfo flags = {
                .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
            const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                               needs.size, type};
            VkDeviceMemory memory = VK_NULL_HANDLE;
            CHECK_VK(vkAllocateMemory(gpu->device, &info, NULL, &memory));
            return memory;
        }
    }
    fail("the device has no memory with the properties 0x%x", wanted);
}

gpu_arena gpu_arena_create(const gpu_context *gpu, gpu_place place, size_t count,
                           const uint64_t *sizes, gpu_slice *slices)
{
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    for (size_t i = 0; i < count; i++) {
        slices[i].offset = info.size;
        info.size += (sizes[i] + SLICE_ALIGNMENT - 1) / SLICE_ALIGNMENT * SLICE_ALIGNMENT;
    }
    gpu_arena arena;
    CHECK_VK(vkCreateBuffer(gpu->device, &info, NULL, &arena.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, arena.buffer, &needs);
    arena.memory = gpu_allocate(gpu, place, needs);
    CHECK_VK(vkBindBufferMemory(gpu->device, arena.buffer, arena.memory, 0));

    void *mapped = NULL;
    if (place == ON_HOST) {
        CHECK_VK(vkMapMemory(gpu->device, arena.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    }
    const VkBufferDeviceAddressInfo of_buffer = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                                 arena.buffer};
    const VkDeviceAddress address = vkGetBufferDeviceAddress(gpu->device, &of_buffer);
    for (size_t i = 0; i < count; i++) {
        slices[i].buffer = arena.buffer;
        slices[i].span = (tg_span){address + slices[i].offset, sizes[i]};
        slices[i].mapped = place == ON_HOST ? (char *)mapped + slices[i].offset : NULL;
    }
    return arena;
}

void gpu_arena_destroy(const gpu_context *gpu, gpu_arena arena)
{
    vkDestroyBuffer(gpu->device, arena.buffer, NULL);
    vkFreeMemory(gpu->device, arena.memory, NULL);
}

tg_span gpu_part(gpu_slice slice, size_t element_size, int64_t first, int64_t count)
{
    return (tg_span){slice.span.address + ((uint64_t)first * element_size),
                     (uint64_t)count * element_size};
}

static void copy_and_wait(const gpu_context *gpu, gpu_slice from, gpu_slice to)
{
    const gpu_job job = gpu_job_create(gpu);
    VkCommandBuffer commands = gpu_job_begin(gpu, job);
    gpu_copy(commands, from, to, to.span.size);
    gpu_barrier(commands, VK_PIPELINE_STAGE_2_COPY_BIT, VK_PIPELINE_STAGE_2_HOST_BIT);
    gpu_job_submit(gpu, job);
    gpu_job_wait(gpu, job);
    gpu_job_destroy(gpu, job);
}

void gpu_upload(const gpu_context *gpu, gpu_slice to, const void *contents)
{
    gpu_slice staging;
    const gpu_arena arena = gpu_arena_create(gpu, ON_HOST, 1, &to.span.size, &staging);
    memcpy(staging.mapped, contents, to.span.size);
    copy_and_wait(gpu, staging, to);
    gpu_arena_destroy(gpu, arena);
}

void *gpu_download(const gpu_context *gpu, gpu_slice from)
{
    gpu_slice staging;
    const gpu_arena arena = gpu_arena_create(gpu, ON_HOST, 1, &from.span.size, &staging);
    copy_and_wait(gpu, from, staging);
    void *contents = memcpy(allocate(from.span.size, 1), staging.mapped, from.span.size);
    gpu_arena_destroy(gpu, arena);
    return contents;
}

/* ---- Commands ------------------------------------------------------------------------------ */

gpu_job gpu_job_create(const gpu_context *gpu)
{
    const VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  NULL, gpu->command_pool,
                                                  VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    gpu_job job;
    CHECK_VK(vkAllocateCommandBuffers(gpu->device, &commands, &job.commands));
    CHECK_VK(vkCreateFence(gpu->device, &fence, NULL, &job.finished));
    return job;
}

void gpu_job_destroy(const gpu_context *gpu, gpu_job job)
{
    vkDestroyFence(gpu->device, job.finished, NULL);
    vkFreeCommandBuffers(gpu->device, gpu->command_pool, 1, &job.commands);
}

VkCommandBuffer gpu_job_begin(const gpu_context *gpu, gpu_job job)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK_VK(vkResetFences(gpu->device, 1, &job.finished));
    CHECK_VK(vkBeginCommandBuffer(job.commands, &info));
    return job.commands;
}

void gpu_job_submit(const gpu_context *gpu, gpu_job job)
{
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &job.commands};
    CHECK_VK(vkEndCommandBuffer(job.commands));
    CHECK_VK(vkQueueSubmit(gpu->queue, 1, &info, job.finished));
}

void gpu_job_wait(const gpu_context *gpu, gpu_job job)
{
    CHECK_VK(vkWaitForFences(gpu->device, 1, &job.finished, VK_TRUE, UINT64_MAX));
}

void gpu_copy(VkCommandBuffer commands, gpu_slice from, gpu_slice to, uint64_t size)
{
    const VkBufferCopy region = {from.offset, to.offset, size};
    vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
}

void gpu_barrier(VkCommandBuffer commands, VkPipelineStageFlags2 earlier,
                 VkPipelineStageFlags2 later)
{
    const VkMemoryBarrier2 barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2,
                                      .srcStageMask = earlier,
                                      .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
                                      .dstStageMask = later,
                                      .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT |
                                                       VK_ACCESS_2_MEMORY_WRITE_BIT};
    const VkDependencyInfo dependency = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                         .memoryBarrierCount = 1,
                                         .pMemoryBarriers = &barrier};
    vkCmdPipelineBarrier2(commands, &dependency);
}
