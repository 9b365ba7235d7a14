/* The renderer's own pipelines. Nothing here is special to Tilegemm. */
#ifndef RENDERER_PIPELINES_H
#define RENDERER_PIPELINES_H

#include "gpu.h"
#include "shaders/constants.h"

#include <stdbool.h>

enum { FRAMES_IN_FLIGHT = 2 };

/* The G-buffer. Its colour images are the compute passes' first bindings. */
enum { POSITIONS, NORMALS, ALBEDOS, DEPTH, IMAGE_COUNT };
enum { COLOUR_COUNT = DEPTH };
extern const VkFormat image_formats[IMAGE_COUNT];

typedef struct pipeline_set {
    VkDescriptorSetLayout bindings;
    VkPipelineLayout layout; /* Its push constants hold a scene_camera and a scene_shape. */
    VkPipeline g_buffer, encode, composite;
    VkPipeline trace, adam; /* Null unless it trains. */
} pipeline_set;

pipeline_set pipelines_create(VkDevice device, bool trains);
void pipelines_destroy(VkDevice device, const pipeline_set *pipelines);

#endif
