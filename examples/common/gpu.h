/* The Vulkan that an application has already: a device, a queue, and buffers that it divides up
 * itself. Only gpu_create and gpu_plan have anything to do with Tilegemm. */
#ifndef EXAMPLES_GPU_H
#define EXAMPLES_GPU_H

#include "support.h"

#include <tilegemm/vulkan.h>

#define CHECK_VK(call)                                                                             \
    do {                                                                                           \
        const VkResult vk_result = (call);                                                         \
        if (vk_result < VK_SUCCESS) {                                                              \
            fail("%s gave VkResult %d", #call, vk_result);                                         \
        }                                                                                          \
    } while (0)

typedef struct gpu_context {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    uint32_t queue_family;
    VkQueue queue;
    VkCommandPool command_pool;
    tg_device *tilegemm;
} gpu_context;

gpu_context gpu_create(VkQueueFlags queue_flags);
void gpu_destroy(const gpu_context *gpu);

/* Lends Tilegemm the queue and some memory, so that it can check the kernels that it picks. */
tg_plan *gpu_plan(const gpu_context *gpu, const tg_problem *problem);

/* ---- Memory -------------------------------------------------------------------------------- */

typedef enum gpu_place { ON_DEVICE, ON_HOST } gpu_place;

typedef struct gpu_arena {
    VkBuffer buffer;
    VkDeviceMemory memory;
} gpu_arena;

/* Part of an arena: as descriptors and copies name it, as Tilegemm does, and as the host does. */
typedef struct gpu_slice {
    VkBuffer buffer;
    VkDeviceSize offset;
    tg_span span;
    void *mapped; /* NULL unless it is ON_HOST. */
} gpu_slice;

VkDeviceMemory gpu_allocate(const gpu_context *gpu, gpu_place place, VkMemoryRequirements needs);

/* Makes one buffer, and cuts it into `count` slices of these sizes in bytes. */
gpu_arena gpu_arena_create(const gpu_context *gpu, gpu_place place, size_t count,
                           const uint64_t *sizes, gpu_slice *slices);
void gpu_arena_destroy(const gpu_context *gpu, gpu_arena arena);

/* `count` elements of a slice, from `first`. */
tg_span gpu_part(gpu_slice slice, size_t element_size, int64_t first, int64_t count);

/* Fills a slice and waits, so later submissions need no barrier to read it. */
void gpu_upload(const gpu_context *gpu, gpu_slice to, const void *contents);

/* Returns a copy of a slice, for free(). Whatever wrote it must have finished. */
void *gpu_download(const gpu_context *gpu, gpu_slice from);

/* ---- Commands ------------------------------------------------------------------------------ */

/* A command buffer that is recorded again for each submission. */
typedef struct gpu_job {
    VkCommandBuffer commands;
    VkFence finished;
} gpu_job;

gpu_job gpu_job_create(const gpu_context *gpu);
void gpu_job_destroy(const gpu_context *gpu, gpu_job job);
VkCommandBuffer gpu_job_begin(const gpu_context *gpu, gpu_job job);
void gpu_job_submit(const gpu_context *gpu, gpu_job job);
void gpu_job_wait(const gpu_context *gpu, gpu_job job);

void gpu_copy(VkCommandBuffer commands, gpu_slice from, gpu_slice to, uint64_t size);

/* Orders the later stage's reads and writes of memory after the earlier one's. */
void gpu_barrier(VkCommandBuffer commands, VkPipelineStageFlags2 earlier,
                 VkPipelineStageFlags2 later);

#endif
