/* A queue, with what it takes to submit one command buffer at a time and wait for it. */
#ifndef TG_VULKAN_SUBMITTER_H
#define TG_VULKAN_SUBMITTER_H

#include "vulkan/functions.h"

/* Start with the first four set, and the rest zero. */
typedef struct tg_submitter {
    const tg_vulkan_functions *vk;
    VkDevice device;
    const VkAllocationCallbacks *allocator;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} tg_submitter;

/* Destroy it whether or not this succeeds. */
tg_status tg_submitter_start(tg_submitter *submitter, uint32_t family, tg_error *error);
void tg_submitter_destroy(const tg_submitter *submitter);

/* Between these two the caller records into `commands`. What it records follows all earlier work on
 * the queue, and is complete and visible to the host when the second returns. */
tg_status tg_submitter_begin(const tg_submitter *submitter, tg_error *error);
tg_status tg_submitter_finish(const tg_submitter *submitter, tg_error *error);

#endif
