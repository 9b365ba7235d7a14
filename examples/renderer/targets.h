/* All that depends on the window's size, and so all that a resize replaces. */
#ifndef RENDERER_TARGETS_H
#define RENDERER_TARGETS_H

#include "network.h"
#include "pipelines.h"

enum { FRAMES_IN_FLIGHT = 2 };

typedef struct render_targets {
    VkExtent2D size;

    /* Frames share these, because barriers order their work on the one queue. */
    VkImage images[IMAGE_COUNT];
    VkDeviceMemory image_memory[IMAGE_COUNT];
    VkImageView views[IMAGE_COUNT];
    gpu_arena device_arena;
    tg_span values[LAYER_COUNT + 1]; /* The features, then each layer's outputs. */

    /* The host reads one picture while the next is drawn. They stand in for a swapchain. */
    gpu_arena host_arena;
    gpu_slice pictures[FRAMES_IN_FLIGHT];
    VkDescriptorPool pool;
    VkDescriptorSet descriptors[FRAMES_IN_FLIGHT];
} render_targets;

render_targets targets_create(const gpu_context *gpu, const pipeline_set *pipelines,
                              VkExtent2D size);
void targets_destroy(const gpu_context *gpu, const render_targets *targets);

VkImageSubresourceRange whole_image(int image);

#endif
