/* A deferred renderer whose shadows and bounced light come from a neural network. Each frame is
 * one command buffer: rasterise a G-buffer, encode it, run the network, composite. With --train it
 * also traces paths from a few of its pixels, and teaches the network what they found. */
#include "lighting.h"
#include "scene.h"
#include "targets.h"
#include "training.h"

#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_SIDE = 32, MAX_WIDTH = 1920, MAX_HEIGHT = 1080 };
enum { MAX_FRAMES = 10000000, PIXELS_PER_SAMPLE = 64 };

typedef struct renderer {
    int frame_count; /* The camera goes round its FRAME_COUNT places as often as that takes. */
    bool trains;
    gpu_context gpu;
    pipeline_set pipelines;
    lighting_pass lighting;
    training_pass training;
    render_targets targets;
    gpu_job jobs[FRAMES_IN_FLIGHT];
} renderer;

/* ---- Training's schedule ------------------------------------------------------------------- */

/* The push constants of lesson.glsl. */
typedef struct lesson {
    uint32_t batch, frame;
    float learning_rate;
} lesson;

_Static_assert(MIN_BATCH *PIXELS_PER_SAMPLE <= MIN_SIDE * MIN_SIDE, "Every window has a batch");

/* The batch grows with the window. The rate falls along a cosine, to 0 in the last frame. */
static lesson lesson_of(const renderer *self, int frame)
{
    const float first_rate = 0.008F;
    const float angle = 3.14159265F * (float)frame / (float)(self->frame_count - 1);
    const uint32_t batch = self->targets.size.width * self->targets.size.height / PIXELS_PER_SAMPLE;
    return (lesson){batch < MAX_BATCH ? batch : MAX_BATCH, (uint32_t)frame,
                    first_rate * (1 + cosf(angle)) / 2};
}

/* ---- Recording a frame --------------------------------------------------------------------- */

/* To synchronisation, a product is one more compute shader. */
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
static void prepare(const renderer *self, VkCommandBuffer commands, VkPipeline pipeline, int slot,
                    const void *constants, uint32_t size)
{
    VkPipelineLayout layout = self->pipelines.layout;
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                            &self->targets.descriptors[slot], 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, 0, size, constants);
}

static void for_each_pixel(const renderer *self, VkCommandBuffer commands, VkPipeline pipeline,
                           int slot, const scene_camera *camera)
{
    const VkExtent2D size = self->targets.size;
    prepare(self, commands, pipeline, slot, camera, sizeof *camera);
    vkCmdDispatch(commands, (size.width + WORKGROUP_SIDE - 1) / WORKGROUP_SIDE,
                  (size.height + WORKGROUP_SIDE - 1) / WORKGROUP_SIDE, 1);
}

static void for_each_of(const renderer *self, VkCommandBuffer commands, VkPipeline pipeline,
                        int slot, const lesson *step, uint32_t count)
{
    prepare(self, commands, pipeline, slot, step, sizeof *step);
    vkCmdDispatch(commands, (count + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE, 1, 1);
}

static void submit_frame(const renderer *self, int frame)
{
    const int slot = frame % FRAMES_IN_FLIGHT;
    const render_targets *targets = &self->targets;
    const VkExtent2D size = targets->size;
    const gpu_slice row_range = targets->row_ranges[slot];
    const lesson step = lesson_of(self, frame);
    const scene_camera camera =
        scene_camera_at((float)(frame % FRAME_COUNT), (float)size.width / (float)size.height);

    VkCommandBuffer commands = gpu_job_begin(&self->gpu, self->jobs[slot]);
    vkCmdFillBuffer(commands, row_range.buffer, row_range.offset, row_range.span.size, 0);
    reclaim_g_buffer(targets, commands);
    rasterise(self, commands, &camera);
    gpu_barrier(commands, attachments | VK_PIPELINE_STAGE_2_TRANSFER_BIT, compute);

    for_each_pixel(self, commands, self->pipelines.encode, slot, &camera);
    if (self->trains) {
        for_each_of(self, commands, self->pipelines.trace, slot, &step, step.batch);
    }
    gpu_barrier(commands, compute, compute);

    lighting_record(&self->lighting, commands, (int64_t)size.width * size.height, row_range.span,
                    targets->features.span, targets->light.span);
    gpu_barrier(commands, compute, compute);
    for_each_pixel(self, commands, self->pipelines.composite, slot, &camera);

    /* The barriers above serve training too. They follow this frame's samples, and they will
     * follow the new parameters in the next. */
    if (self->trains) {
        training_record(&self->training, commands, slot, step.batch);
        gpu_barrier(commands, compute, compute);
        for_each_of(self, commands, self->pipelines.adam, slot, &step, PARAMETER_COUNT / 2);
    }
    gpu_barrier(commands, compute, VK_PIPELINE_STAGE_2_HOST_BIT);
    gpu_job_submit(&self->gpu, self->jobs[slot]);
}

/* ---- The loop ------------------------------------------------------------------------------ */

static void present_frame(const renderer *self, int frame)
{
    const int slot = frame % FRAMES_IN_FLIGHT;
    gpu_job_wait(&self->gpu, self->jobs[slot]);
    if (self->trains) {
        const uint32_t batch = lesson_of(self, frame).batch;
        printf("Frame %d: the error is %.4f over %u samples\n", frame,
               training_error(&self->training, slot, batch), batch);
    }
    if (frame < self->frame_count - FRAME_COUNT) {
        return; /* A later frame has the same camera. */
    }

    char path[32];
    snprintf(path, sizeof path, "frame-%d.png", frame % FRAME_COUNT);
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
    const gpu_slice *learning = self->training.slices;
    const gpu_slice lasting[BINDING_COUNT] = {[BIND_SHAPES] = learning[SHAPES],
                                              [BIND_SAMPLE_FEATURES] = learning[INPUTS],
                                              [BIND_TRUE_LIGHT] = learning[TRUE_LIGHT],
                                              [BIND_GRADIENTS] = learning[GRADIENTS],
                                              [BIND_MOMENTS] = learning[MOMENTS],
                                              [BIND_MASTERS] = learning[MASTERS],
                                              [BIND_PARAMETERS] = self->training.parameters};
    self->targets = targets_create(&self->gpu, &self->pipelines, size, lasting);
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

/* Makes every plan and pipeline that the frames will need. */
static void start(renderer *self, const uint16_t *parameters)
{
    self->gpu = gpu_create(VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
    self->lighting = lighting_create(&self->gpu, parameters, (int64_t)MIN_SIDE * MIN_SIDE,
                                     (int64_t)MAX_WIDTH * MAX_HEIGHT);
    if (self->trains) {
        self->training = training_create(&self->gpu, &self->lighting, parameters);
    }
    self->pipelines = pipelines_create(self->gpu.device, self->trains);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        self->jobs[i] = gpu_job_create(&self->gpu);
    }
}

static void stop(const renderer *self)
{
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        gpu_job_destroy(&self->gpu, self->jobs[i]);
    }
    pipelines_destroy(self->gpu.device, &self->pipelines);
    if (self->trains) {
        training_destroy(&self->gpu, &self->training);
    }
    lighting_destroy(&self->gpu, &self->lighting);
    gpu_destroy(&self->gpu);
}

int main(int argc, char **argv)
{
    renderer self = {.frame_count = FRAME_COUNT};
    const char *output = NULL;
    if (argc > 3 && strcmp(argv[1], "--train") == 0) {
        self.trains = true;
        self.frame_count = (int)parse_number("FRAMES", argv[2], FRAME_COUNT, MAX_FRAMES);
        output = argv[3];
        argc -= 3;
        argv += 3;
    }
    if (argc == 2 || argc > 4 || (argc > 1 && strncmp(argv[1], "--", 2) == 0)) {
        fail("usage: renderer [--train FRAMES OUTPUT] [WIDTH HEIGHT [WEIGHTS]]");
    }
    VkExtent2D size = {800, 340};
    if (argc > 2) {
        size.width = parse_number("WIDTH", argv[1], 2 * MIN_SIDE, MAX_WIDTH);
        size.height = parse_number("HEIGHT", argv[2], 2 * MIN_SIDE, MAX_HEIGHT);
    }
    uint16_t *parameters = self.trains && argc < 4
                               ? network_untrained()
                               : network_load(argc == 4 ? argv[3] : DEFAULT_WEIGHTS);
    start(&self, parameters);
    free(parameters);

    /* The window starts at half its size. The plans outlive the resize. */
    draw_frames(&self, (VkExtent2D){size.width / 2, size.height / 2}, 0, self.frame_count / 2);
    draw_frames(&self, size, self.frame_count / 2, self.frame_count);

    if (self.trains) {
        parameters = gpu_download(&self.gpu, self.lighting.parameters);
        network_save(output, parameters);
        free(parameters);
    }
    stop(&self);
    return 0;
}
