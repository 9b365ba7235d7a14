#include "targets.h"

#include <string.h>

/* The device arena. The hidden layers need no memory, because they never leave the chip. */
enum { FEATURES, LIGHT, ROWS, ROW_RANGES };
enum { SLICE_COUNT = ROW_RANGES + FRAMES_IN_FLIGHT };

VkImageSubresourceRange whole_image(int image)
{
    return (VkImageSubresourceRange){
        image == DEPTH ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
}

static void create_image(const gpu_context *gpu, render_targets *targets, int i)
{
    const VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = image_formats[i],
        .extent = {targets->size.width, targets->size.height, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = i == DEPTH ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                            : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_STORAGE_BIT};
    CHECK_VK(vkCreateImage(gpu->device, &image, NULL, &targets->images[i]));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu->device, targets->images[i], &needs);
    targets->image_memory[i] = gpu_allocate(gpu, ON_DEVICE, needs);
    CHECK_VK(vkBindImageMemory(gpu->device, targets->images[i], targets->image_memory[i], 0));
    const VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                        .image = targets->images[i],
                                        .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                        .format = image.format,
                                        .subresourceRange = whole_image(i)};
    CHECK_VK(vkCreateImageView(gpu->device, &view, NULL, &targets->views[i]));
}

static VkDescriptorSet describe(VkDevice device, const pipeline_set *pipelines,
                                const render_targets *targets,
                                const gpu_slice buffers[BINDING_COUNT])
{
    const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                              targets->pool, 1, &pipelines->bindings};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .descriptorCount = 1};
    CHECK_VK(vkAllocateDescriptorSets(device, &info, &write.dstSet));
    for (int i = 0; i < COLOUR_COUNT; i++, write.dstBinding++) {
        const VkDescriptorImageInfo image = {VK_NULL_HANDLE, targets->views[i],
                                             VK_IMAGE_LAYOUT_GENERAL};
        write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
        write.pImageInfo = &image;
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    }
    for (int i = COLOUR_COUNT; i < BINDING_COUNT && buffers[i].span.size > 0;
         i++, write.dstBinding++) {
        const VkDescriptorBufferInfo range = {buffers[i].buffer, buffers[i].offset,
                                              buffers[i].span.size};
        write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        write.pImageInfo = NULL;
        write.pBufferInfo = &range;
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    }
    return write.dstSet;
}

render_targets targets_create(const gpu_context *gpu, const pipeline_set *pipelines,
                              VkExtent2D size, const gpu_slice lasting[BINDING_COUNT])
{
    render_targets targets = {.size = size};
    for (int i = 0; i < IMAGE_COUNT; i++) {
        create_image(gpu, &targets, i);
    }

    const uint64_t pixels = (uint64_t)size.width * size.height;
    const uint64_t column = pixels * sizeof(uint16_t);
    const uint64_t sizes[SLICE_COUNT] = {column * FEATURE_COUNT, column * OUTPUT_COUNT,
                                         pixels * sizeof(uint32_t), 2 * sizeof(int32_t),
                                         2 * sizeof(int32_t)};
    gpu_slice slices[SLICE_COUNT];
    targets.device_arena = gpu_arena_create(gpu, ON_DEVICE, SLICE_COUNT, sizes, slices);
    targets.features = slices[FEATURES];
    targets.light = slices[LIGHT];

    const uint64_t picture_sizes[FRAMES_IN_FLIGHT] = {pixels * 4, pixels * 4};
    targets.host_arena =
        gpu_arena_create(gpu, ON_HOST, FRAMES_IN_FLIGHT, picture_sizes, targets.pictures);

    const VkDescriptorPoolSize counts[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, COLOUR_COUNT * FRAMES_IN_FLIGHT},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, (BINDING_COUNT - COLOUR_COUNT) * FRAMES_IN_FLIGHT}};
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = FRAMES_IN_FLIGHT,
                                             .poolSizeCount = 2,
                                             .pPoolSizes = counts};
    CHECK_VK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &targets.pool));
    gpu_slice buffers[BINDING_COUNT];
    memcpy(buffers, lasting, sizeof buffers);
    buffers[BIND_ROWS] = slices[ROWS];
    buffers[BIND_FEATURES] = targets.features;
    buffers[BIND_LIGHT] = targets.light;
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        buffers[BIND_ROW_RANGE] = targets.row_ranges[i] = slices[ROW_RANGES + i];
        buffers[BIND_PICTURE] = targets.pictures[i];
        targets.descriptors[i] = describe(gpu->device, pipelines, &targets, buffers);
    }
    return targets;
}

void targets_destroy(const gpu_context *gpu, const render_targets *targets)
{
    vkDestroyDescriptorPool(gpu->device, targets->pool, NULL);
    gpu_arena_destroy(gpu, targets->host_arena);
    gpu_arena_destroy(gpu, targets->device_arena);
    for (int i = 0; i < IMAGE_COUNT; i++) {
        vkDestroyImageView(gpu->device, targets->views[i], NULL);
        vkDestroyImage(gpu->device, targets->images[i], NULL);
        vkFreeMemory(gpu->device, targets->image_memory[i], NULL);
    }
}
