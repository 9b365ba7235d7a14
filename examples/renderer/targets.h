/* All that depends on the window's size, and so all that a resize replaces. */
#ifndef RENDERER_TARGETS_H
#define RENDERER_TARGETS_H

#include "network.h"
#include "pipelines.h"

typedef struct render_targets {
    VkExtent2D size;

    /* Frames share these, because barriers order their work on the one queue. */
    VkImage images[IMAGE_COUNT];
    VkDeviceMemory image_memory[IMAGE_COUNT];
    VkImageView views[IMAGE_COUNT];
    gpu_arena device_arena;
    gpu_slice features, light;
    /* Each frame has its own, which it can clear without waiting for the frame before. */
    gpu_slice row_ranges[FRAMES_IN_FLIGHT];

    /* The host reads one picture while the next is drawn. They stand in for a swapchain. */
    gpu_arena host_arena;
    gpu_slice pictures[FRAMES_IN_FLIGHT];
    VkDescriptorPool pool;
    VkDescriptorSet descriptors[FRAMES_IN_FLIGHT];
} render_targets;

/* `lasting` has the buffers that outlive a resize at their bindings, and is otherwise zeros. */
render_targets targets_create(const gpu_context *gpu, const pipeline_set *pipelines,
                              VkExtent2D size, const gpu_slice lasting[BINDING_COUNT]);
void targets_destroy(const gpu_context *gpu, const render_targets *targets);

VkImageSubresourceRange whole_image(int image);

#endif
