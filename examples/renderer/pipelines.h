/* The renderer's own pipelines. Nothing here is special to Tilegemm. */
#ifndef RENDERER_PIPELINES_H
#define RENDERER_PIPELINES_H

#include "gpu.h"

/* The G-buffer. Its colour images are the compute passes' first bindings, and three buffers
 * follow: the features, the light and the picture. */
enum { POSITIONS, NORMALS, ALBEDOS, DEPTH, IMAGE_COUNT };
enum { COLOUR_COUNT = DEPTH, BUFFER_COUNT = 3, BINDING_COUNT = COLOUR_COUNT + BUFFER_COUNT };
extern const VkFormat image_formats[IMAGE_COUNT];

typedef struct pipeline_set {
    VkDescriptorSetLayout bindings;
    VkPipelineLayout layout; /* Its push constants are a scene_camera and a scene_shape. */
    VkPipeline g_buffer, encode, composite;
} pipeline_set;

pipeline_set pipelines_create(VkDevice device);
void pipelines_destroy(VkDevice device, const pipeline_set *pipelines);

#endif
