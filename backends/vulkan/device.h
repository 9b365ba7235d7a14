/* The Vulkan backend's objects, and what its files call in one another. */
#ifndef TG_VULKAN_DEVICE_H
#define TG_VULKAN_DEVICE_H

#include "api/backend.h"
#include "base/platform.h"
#include "vulkan/functions.h"
#include "vulkan/labels.h"
#include "vulkan/solvers/program.h"
#include "vulkan/submitter.h"

/* A buffer with memory of its own. */
typedef struct tg_allocation {
    VkBuffer buffer;
    VkDeviceMemory memory;
} tg_allocation;

typedef struct tg_vulkan_buffer {
    tg_buffer base;
    tg_allocation allocation;
    uint64_t offset; /* Of the span, in the VkBuffer. */
} tg_vulkan_buffer;

typedef struct tg_memory_use {
    VkBufferUsageFlags usage;
    VkMemoryPropertyFlags required, preferred;
} tg_memory_use;

/* What an opened device has, and an imported one leaves to the application. */
typedef struct tg_queue {
    tg_mutex *lock; /* Guards all that follows. */
    tg_submitter submitter;
    VkQueryPool timestamps; /* Null if the queue has no clock. */
    uint32_t timestamp_bits;
    double tick_seconds;
    tg_allocation staging; /* Made when first needed. */
    void *staging_memory;
} tg_queue;

typedef struct tg_vulkan_device {
    tg_device base;
    tg_vulkan_functions vk;
    tg_library *loader; /* NULL if imported, in which case the next four are borrowed. */
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice handle;
    VkPipelineCache pipeline_cache;
    const VkAllocationCallbacks *allocator; /* NULL, or the copy below of the application's. */
    VkAllocationCallbacks callbacks;
    tg_labels labels;

    VkPipelineLayout layout;
    /* Pipelines depend on no size, so a network's layers share a few. They last as long as the
     * device. The lock guards the list and the cache's handle, and is never held while compiling.
     */
    tg_mutex *pipeline_lock;
    struct tg_pipeline *pipelines;
    bool cache_is_in_use; /* It can no longer be replaced. */

    tg_queue queue;
} tg_vulkan_device;

struct tg_executable {
    const tg_vulkan_device *device;
    uint32_t pass_count; /* 2 if K is split, or if the product is routed. */
    tg_program programs[TG_MAX_PASSES];
    VkPipeline pipelines[TG_MAX_PASSES]; /* The device's. */
};

/* open.c */
tg_status tg_vulkan_list(tg_device_visitor *visit, void *context, tg_error *error);
tg_status tg_vulkan_open(tg_device *base, int64_t index, tg_error *error);
void tg_vulkan_destroy(tg_device *device);

/* pipeline.c */
tg_status tg_vulkan_pipelines_start(tg_vulkan_device *device, tg_error *error);
void tg_vulkan_pipelines_destroy(tg_vulkan_device *device);
tg_status tg_vulkan_build(tg_device *device, const tg_product *product, const tg_kernel *kernel,
                          tg_compiling compiling, tg_executable **executable, tg_error *error);

/* pipeline_cache.c. Only the first is for imported devices too. */
VkPipelineCache tg_vulkan_use_cache(tg_vulkan_device *device);
tg_status tg_vulkan_load_cache(tg_device *device, const void *bytes, size_t size, tg_error *error);
tg_status tg_vulkan_save_cache(tg_device *device, size_t headroom, void **bytes, size_t *size,
                               tg_error *error);

/* record.c */
void tg_vulkan_record_launch(VkCommandBuffer commands, const tg_launch *launch);
void tg_vulkan_record_compute_barrier(const tg_vulkan_functions *vk, VkCommandBuffer commands);

/* queue.c */
tg_status tg_vulkan_queue_start(tg_vulkan_device *device, uint32_t family, uint32_t timestamp_bits,
                                tg_error *error);
void tg_vulkan_queue_destroy(tg_vulkan_device *device);
tg_status tg_vulkan_run(tg_device *device, const tg_sequence *products, double *seconds,
                        tg_error *error);

/* allocation.c. The caller destroys an allocation even if making it fails. */
tg_status tg_vulkan_allocate(const tg_vulkan_device *device, uint64_t size, tg_memory_use use,
                             tg_allocation *allocation, tg_error *error);
void tg_vulkan_allocation_destroy(const tg_vulkan_device *device, tg_allocation *allocation);

/* buffer.c */
tg_status tg_vulkan_buffer_create(tg_buffer *buffer, tg_error *error);
void tg_vulkan_buffer_destroy(tg_buffer *buffer);
tg_status tg_vulkan_buffer_copy(const tg_buffer *buffer, uint64_t offset, const void *from,
                                void *to, uint64_t size, tg_error *error);

#endif
