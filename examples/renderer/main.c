/* A deferred renderer whose shadows and bounced light come from a neural network. Each frame is
 * one command buffer: rasterise a G-buffer, encode it, run the network, composite. */
#include "lighting.h"
#include "scene.h"
#include "targets.h"

#include <stb_image_write.h>
#include <stdio.h>

enum { MIN_SIDE = 32, MAX_WIDTH = 1920, MAX_HEIGHT = 1080 };

typedef struct renderer {
    gpu_context gpu;
    pipeline_set pipelines;
    lighting_pass lighting;
    render_targets targets;
    gpu_job jobs[FRAMES_IN_FLIGHT];
} renderer;

/* ---- Recording a frame --------------------------------------------------------------------- */

static const VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT;
static const VkPipelineStageFlags2 attachments = VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT |
                                                 VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT |
                                                 VK_PIPELINE_STAGE_2_COLOR_ATTACHMENT_OUTPUT_BIT;

/* Discards the G-buffer, once the frame before has finished with it. */
static void reclaim_g_buffer(const render_targets *targets, VkCommandBuffer commands)
{
    VkImageMemoryBarrier2 barriers[IMAGE_COUNT];
    for (int i = 0; i < IMAGE_COUNT; i++) {
        barriers[i] = (VkImageMemoryBarrier2){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                              .srcStageMask = attachments | compute,
                                              .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
                                              .dstStageMask = attachments,
                                              .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT |
                                                               VK_ACCESS_2_MEMORY_WRITE_BIT,
                                              .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
                                              .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                              .image = targets->images[i],
                                              .subresourceRange = whole_image(i)};
    }
    const VkDependencyInfo dependency = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                         .imageMemoryBarrierCount = IMAGE_COUNT,
                                         .pImageMemoryBarriers = barriers};
    vkCmdPipelineBarrier2(commands, &dependency);
}

static void rasterise(const renderer *self, VkCommandBuffer commands, const scene_camera *camera)
{
    VkRenderingAttachmentInfo images[IMAGE_COUNT];
    for (int i = 0; i < IMAGE_COUNT; i++) {
        images[i] =
            (VkRenderingAttachmentInfo){.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = self->targets.views[i],
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                        .storeOp = VK_ATTACHMENT_STORE_OP_STORE};
    }
    images[DEPTH].clearValue.depthStencil.depth = 1;
    const VkExtent2D size = self->targets.size;
    const VkRenderingInfo rendering = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                       .renderArea.extent = size,
                                       .layerCount = 1,
                                       .colorAttachmentCount = COLOUR_COUNT,
                                       .pColorAttachments = images,
                                       .pDepthAttachment = &images[DEPTH]};
    const VkViewport viewport = {0, 0, (float)size.width, (float)size.height, 0, 1};
    VkPipelineLayout layout = self->pipelines.layout;

    vkCmdBeginRendering(commands, &rendering);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, self->pipelines.g_buffer);
    vkCmdSetViewport(commands, 0, 1, &viewport);
    vkCmdSetScissor(commands, 0, 1, &rendering.renderArea);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof *camera, camera);
    for (int i = 0; i < SHAPE_COUNT; i++) {
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, sizeof *camera,
                           sizeof scene_shapes[i], &scene_shapes[i]);
        vkCmdDraw(commands, 6 * GRID_SIDE * GRID_SIDE, 1, 0, 0);
    }
    vkCmdEndRendering(commands);
}

/* Sets the pipeline and the push constants each time, because a product overwrites both. */
static void for_each_pixel(const renderer *self, VkCommandBuffer commands, VkPipeline pipeline,
                           int slot, const scene_camera *camera)
{
    const VkExtent2D size = self->targets.size;
    VkPipelineLayout layout = self->pipelines.layout;
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                            &self->targets.descriptors[slot], 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof *camera, camera);
    vkCmdDispatch(commands, (size.width + WORKGROUP_SIDE - 1) / WORKGROUP_SIDE,
                  (size.height + WORKGROUP_SIDE - 1) / WORKGROUP_SIDE, 1);
}

static void submit_frame(const renderer *self, int frame)
{
    const int slot = frame % FRAMES_IN_FLIGHT;
    const VkExtent2D size = self->targets.size;
    const scene_camera camera =
        scene_camera_at((float)frame, (float)size.width / (float)size.height);

    VkCommandBuffer commands = gpu_job_begin(&self->gpu, self->jobs[slot]);
    reclaim_g_buffer(&self->targets, commands);
    rasterise(self, commands, &camera);
    gpu_barrier(commands, attachments, compute);
    for_each_pixel(self, commands, self->pipelines.encode, slot, &camera);
    lighting_record(&self->lighting, commands, (int64_t)size.width * size.height,
                    self->targets.values);
    for_each_pixel(self, commands, self->pipelines.composite, slot, &camera);
    gpu_barrier(commands, compute, VK_PIPELINE_STAGE_2_HOST_BIT);
    gpu_job_submit(&self->gpu, self->jobs[slot]);
}

/* ---- The loop ------------------------------------------------------------------------------ */

static void present_frame(const renderer *self, int frame)
{
    const int slot = frame % FRAMES_IN_FLIGHT;
    gpu_job_wait(&self->gpu, self->jobs[slot]);

    char path[32];
    snprintf(path, sizeof path, "frame-%d.png", frame);
    const VkExtent2D size = self->targets.size;
    if (!stbi_write_png(path, (int)size.width, (int)size.height, 4,
                        self->targets.pictures[slot].mapped, 0)) {
        fail("cannot write %s", path);
    }
    printf("%s: %u x %u\n", path, size.width, size.height);
}

/* Draws the frames from `first` up to `end` at one size, and leaves none in flight. */
static void draw_frames(renderer *self, VkExtent2D size, int first, int end)
{
    self->targets = targets_create(&self->gpu, &self->pipelines, size);
    for (int frame = first; frame < end + FRAMES_IN_FLIGHT; frame++) {
        if (frame - FRAMES_IN_FLIGHT >= first) {
            present_frame(self, frame - FRAMES_IN_FLIGHT);
        }
        if (frame < end) {
            submit_frame(self, frame);
        }
    }
    targets_destroy(&self->gpu, &self->targets);
}

int main(int argc, char **argv)
{
    if (argc == 2 || argc > 4) {
        fail("usage: renderer [WIDTH HEIGHT [WEIGHTS]]");
    }
    VkExtent2D size = {800, 340};
    if (argc > 2) {
        size.width = parse_number("WIDTH", argv[1], 2 * MIN_SIDE, MAX_WIDTH);
        size.height = parse_number("HEIGHT", argv[2], 2 * MIN_SIDE, MAX_HEIGHT);
    }
    renderer self = {.gpu = gpu_create(VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)};
    self.lighting = lighting_create(&self.gpu, argc == 4 ? argv[3] : DEFAULT_WEIGHTS,
                                    (int64_t)MIN_SIDE * MIN_SIDE, (int64_t)MAX_WIDTH * MAX_HEIGHT);
    self.pipelines = pipelines_create(self.gpu.device);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        self.jobs[i] = gpu_job_create(&self.gpu);
    }

    /* The window starts at half its size. The plans outlive the resize. */
    draw_frames(&self, (VkExtent2D){size.width / 2, size.height / 2}, 0, FRAME_COUNT / 2);
    draw_frames(&self, size, FRAME_COUNT / 2, FRAME_COUNT);

    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        gpu_job_destroy(&self.gpu, self.jobs[i]);
    }
    pipelines_destroy(self.gpu.device, &self.pipelines);
    lighting_destroy(&self.gpu, &self.lighting);
    gpu_destroy(&self.gpu);
    return 0;
}
